"""Reads a C or C++ header with the bundled clang.

Clang's syntax tree names the declarations, and its preprocessor the macros. Their types and values come from probes:
one-line definitions compiled after the header, whose debug metadata and initial values clang then prints.
"""

from __future__ import annotations

import contextlib
import json
import os
import re
import struct
import tempfile
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from larva.abi.foreign import MethodPrototype
from larva.interop.debug_types import Enum, Metadata, Node, Record, TypeReader, unescape
from larva.ir.types import BOOL, I8, CArray, CScalar, CType, Prototype
from larva.source import LarvaError
from larva.targets import Target
from larva.toolchain import run_clang, zig
from larva.toolchain.clang import header_in_use
from larva.toolchain.files import read_file

CPP_SUFFIXES = (".hpp", ".hh", ".hxx", ".h++", ".cpp", ".cc", ".cxx", ".H")

_CPP_LIBRARY = (
    *("-I", zig.library_path("libcxx", "include"), "-I", zig.library_path("libcxxabi", "include")),
    *("-D_LIBCPP_ABI_VERSION=1", "-D_LIBCPP_ABI_NAMESPACE=__1", "-D_LIBCPP_HARDENING_MODE=_LIBCPP_HARDENING_MODE_NONE"),
    *("-D_LIBCPP_PSTL_BACKEND_SERIAL", "-D_LIBCPP_HAS_MONOTONIC_CLOCK", "-D_LIBCPP_HAS_WIDE_CHARACTERS"),
    "-D_LIBCPP_ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
)
_PROBE_FILE = "larva-probes"
_LINE_MARKER = re.compile(r'# \d+ ("(?:[^"\\]|\\.)*")((?: \d)*)')
_DEFINITION = re.compile(r"#(define|undef) (\w+)(\(?)(.*)")
_LITERAL = re.compile(r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""")
_INITIAL_VALUE = re.compile(
    r"^@\S*larva_probe_(\d+)\S* = .*?constant (\[\d+ x i8\]|\w+) (c\".*\"|[^ ,]+)", re.MULTILINE
)

Tree = dict[str, Any]


@dataclass
class HeaderFunction:
    name: str
    symbol: str
    prototype: Prototype
    spellings: list[str]  # of each parameter's type, then of the result's


@dataclass
class Header:
    functions: list[HeaderFunction] = field(default_factory=list)
    types: list[Record | Enum] = field(default_factory=list)  # those that the header itself defines
    constants: dict[str, tuple[CType, int | float | bytes]] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)  # the reason for each name


@dataclass
class _Declaration:
    name: str
    namespaces: tuple[str, ...]
    tree: Tree

    @property
    def file(self) -> str:
        location = self.tree["loc"]
        return os.path.normpath(str(location.get("expansionLoc", location).get("file", "")))

    @property
    def parameters(self) -> list[Tree]:
        return [child for child in self.tree.get("inner", ()) if child.get("kind") == "ParmVarDecl"]


def read_header(
    path: str, target: Target, flags: Sequence[str] = (), *, is_cpp: bool = False, symbols: Collection[str] = ()
) -> Header:
    """What the header at `path` declares, with the files that it includes from outside the system's folders.

    A system header counts too if it declares one of `symbols`.
    """
    try:
        is_binary = b"\0" in read_file(path)
    except OSError as error:
        raise LarvaError(f"cannot read {path}: {error.strerror}") from None
    if is_binary:
        raise LarvaError(f"{path} is not a header: it is not UTF-8 text")
    with tempfile.TemporaryDirectory() as folder:
        reader = _Reader(header_in_use(os.path.abspath(path), target), target, flags, is_cpp, folder)
        if is_cpp and target.os == "windows":
            # Microsoft's rules for classes apply unless the header needs the bundled C library, which is MinGW's.
            with contextlib.suppress(LarvaError):
                return reader.read(symbols, hosted=False)
        try:
            return reader.read(symbols, hosted=True)
        except LarvaError as error:
            complaints = re.sub(r"^clang failed:\n|In file included from <built-in>.*\n", "", error.message)
            complaints = complaints.replace(reader.probe_path, "<after the header>")
            raise LarvaError(f"cannot compile {path} for {target.name}:\n{complaints}") from None


class _Reader:
    def __init__(self, path: str, target: Target, flags: Sequence[str], is_cpp: bool, folder: str) -> None:
        self.path = path
        self.target = target
        self.is_cpp = is_cpp
        self.hosted = True
        self.system_includes: list[str] = []
        self.probe_path = os.path.join(folder, _PROBE_FILE)
        language = ["-x", "c++", "-std=c++20", "-fno-access-control"] if is_cpp else ["-x", "c"]
        # Without builtins, `strlen` and its like keep the types that the header gives them.
        self.flags = [*language, "-w", "-fno-builtin", "-fno-color-diagnostics", *flags]

    def read(self, symbols: Collection[str], hosted: bool) -> Header:
        self.hosted, self.system_includes = hosted, []
        header = Header()
        own_files, macros = self._preprocess()
        # In C a later declaration may give a name another symbol.
        latest = {self._symbol(each) if self.is_cpp else each.name: each for each in self._declarations()}
        declarations = {self._symbol(each): each for each in latest.values()}
        own_files |= {each.file for symbol, each in declarations.items() if symbol in symbols}
        declarations = {symbol: each for symbol, each in declarations.items() if each.file in own_files}
        functions = [each for each in declarations.values() if each.tree["kind"] != "VarDecl"]
        macros = {name: macro for name, macro in macros.items() if macro[0] in own_files}
        constants = [each.name for each in declarations.values() if each.tree["kind"] == "VarDecl"]
        header.skipped = dict.fromkeys(constants, "a variable")
        for name, (_, has_parameters, body) in macros.items():
            if has_parameters:
                header.skipped[name] = "a macro with parameters"
            elif body:
                header.skipped[name] = "a macro that is not a number or a string"
                if _is_balanced(body):
                    constants.append(name)

        probes = [self._function_probe(each, index) for index, each in enumerate(functions)]
        probes += [_constant_probe(name, len(functions) + index) for index, name in enumerate(constants)]
        if self.is_cpp:
            probes += dict.fromkeys(probe for each in functions for probe in _instantiations(each))
        llvm = self._compile(probes, "-gdwarf-5", "-fstandalone-debug", "-fno-eliminate-unused-debug-types")
        metadata, values = Metadata(llvm), _initial_values(llvm)
        variables = {node.get("linkageName", ""): node for node in metadata.nodes.values()}
        variables |= {node["name"]: node for node in metadata.nodes.values() if node["kind"] == "DIGlobalVariable"}

        def convert(reader: TypeReader) -> None:
            header.functions, header.types = [], []
            for index, each in enumerate(functions):
                if node := variables.get(f"larva_probe_{index}") or variables.get(self._symbol(each)):
                    header.functions.append(self._function(each, node, reader))
                    header.skipped.pop(each.name, None)
                else:
                    header.skipped[each.name] = "clang gives no type for it"
            for index, name in enumerate(constants, len(functions)):
                if index in values and (node := variables.get(f"larva_probe_{index}")):
                    type = reader.value(metadata.get(node, "type"))
                    if (value := _constant(type, values[index])) is not None:
                        header.constants[name] = type, value
                        header.skipped.pop(name, None)
            nodes = [node for node in metadata.nodes.values() if node["kind"] == "DICompositeType"]
            for node in sorted(nodes, key=lambda node: (metadata.file_of(node), int(node.get("line", 0)))):
                if metadata.file_of(node) in own_files and isinstance(type := reader.value(node), Record | Enum):
                    header.types.append(type)
            reader.finish()

        # The first reading only finds the records whose alignments are needed.
        reader = TypeReader(metadata, self.target, self.is_cpp, {})
        convert(reader)
        convert(TypeReader(metadata, self.target, self.is_cpp, self._alignments(reader)))
        return header

    def _clang(self, lines: Sequence[str], *flags: str, reads_header: bool = True) -> str:
        path = self.probe_path + ("" if reads_header else ".h")
        with open(path, "w", encoding="utf-8") as file:
            file.write("\n".join(lines) + "\n")
        library = _CPP_LIBRARY if self.is_cpp and self.hosted else ()
        arguments = [*library, *self.flags, *flags, *(["-include", self.path] if reads_header else []), path]
        return run_clang(arguments, self.target, self.hosted).decode(errors="replace")

    def _compile(self, probes: list[str], *flags: str) -> str:
        """LLVM text for those of the probes that compile."""
        while True:
            try:
                return self._clang(
                    probes, "-S", "-emit-llvm", "-o", "-", "-ferror-limit=0", "-fno-caret-diagnostics", *flags
                )
            except LarvaError as error:
                failed = {int(line) - 1 for line in re.findall(_PROBE_FILE + r":(\d+):\d+: ", error.message)}
                kept = [probe for index, probe in enumerate(probes) if index not in failed]
                if len(kept) == len(probes):
                    raise
                probes = kept

    def _preprocess(self) -> tuple[set[str], dict[str, tuple[str, bool, str]]]:
        """The files that are not system headers; and for each macro its file, whether it has parameters, its text."""
        own_files, macros, file, include = {self.path}, {}, "", ""
        for line in self._clang([], "-E", "-dD", "-dI").splitlines():
            if marker := _LINE_MARKER.match(line):
                file = os.path.normpath(marker[1][1:-1].encode().decode("unicode_escape").encode("latin-1").decode())
                if "3" not in marker[2] and not file.startswith(("<", zig.FOLDER)) and file != self.probe_path:
                    own_files.add(file)
                elif "1" in marker[2] and include:
                    self.system_includes.append(include)
                include = "" if "1" in marker[2] else include
            elif line.startswith("#include"):
                include = line if file in own_files and line.startswith("#include <") else ""
            elif definition := _DEFINITION.match(line):
                macros[definition[2]] = file, bool(definition[3]), definition[4].strip()
                if definition[1] == "undef":
                    del macros[definition[2]]
        return own_files, macros

    def _declarations(self) -> Iterator[_Declaration]:
        last_file = ""

        def name_file(item: Tree) -> Tree:
            """Clang names a location's file only where it changes."""
            nonlocal last_file
            if "offset" in item:
                last_file = item.setdefault("file", last_file)
            return item

        flags = ["-fsyntax-only", "-Xclang", "-ast-dump=json"]
        if self.is_cpp and self.system_includes:
            # The tree leaves out a precompiled header, and that of `<string>` alone is hundreds of megabytes.
            compiled = self.probe_path + ".pch"
            self._clang(self.system_includes, "-x", "c++-header", "-o", compiled, reads_header=False)
            flags += ["-include-pch", compiled]
        unit = json.loads(self._clang([], *flags), object_hook=name_file)
        return _declarations_in(unit, "", ())

    def _symbol(self, declaration: _Declaration) -> str:
        symbol: str = declaration.tree["mangledName"].removeprefix("\x01")
        return symbol.removeprefix("_") if self.target.os == "macos" else symbol

    def _function_probe(self, function: _Declaration, index: int) -> str:
        if function.tree["kind"] == "CXXMethodDecl":
            return ""  # its class describes it
        if self.is_cpp:
            return _within(function, f"__typeof__({function.tree['type']['qualType']}) *larva_probe_{index};")
        return f"__typeof__({function.name}) *larva_probe_{index};"

    def _function(self, declaration: _Declaration, node: Node, reader: TypeReader) -> HeaderFunction:
        metadata = reader.metadata
        type = metadata.get(node, "type")
        while type and type["kind"] != "DISubroutineType":
            type = metadata.get(type, "baseType")
        assert type
        prototype = reader.prototype(type)
        result, *parameters = metadata.listed(type, "types")
        names = [parameter.get("name", "") for parameter in declaration.parameters]
        spellings = [metadata.spell(parameter) for parameter in parameters if parameter]
        if len(spellings) > len(names) and declaration.tree["kind"] == "CXXMethodDecl":
            prototype = MethodPrototype(prototype.parameters, prototype.result, prototype.fixed_count)
            names.insert(0, "this")
        else:
            # Metadata shows a `va_list` or an array only as the pointer that it becomes.
            written = [parameter["type"]["qualType"] for parameter in declaration.parameters]
            spellings = written if len(written) == len(spellings) else spellings
        if not declaration.tree.get("variadic"):
            prototype.fixed_count = None  # an old `f()` takes nothing
        names += [""] * (len(spellings) - len(names))
        prototype.parameter_names = tuple(name or f"arg{position}" for position, name in enumerate(names, 1))
        return HeaderFunction(
            declaration.name, self._symbol(declaration), prototype, [*spellings, metadata.spell(result)]
        )

    def _alignments(self, reader: TypeReader) -> dict[str, int]:
        keys = [key for key, type in reader.named.items() if isinstance(type, Record) and type.size]
        names = {index: name for index, key in enumerate(keys) if (name := reader.source_name(key))}
        probes = [_constant_probe(f"__alignof__({name})", index) for index, name in names.items()]
        values = _initial_values(self._compile(probes)) if probes else {}
        return {keys[index]: int(value) for index, value in values.items()}


def _declarations_in(parent: Tree, prefix: str, namespaces: tuple[str, ...]) -> Iterator[_Declaration]:
    for tree in parent.get("inner", ()):
        kind, name = tree.get("kind"), tree.get("name", "")
        # One with a parent elsewhere defines a member that was declared before.
        if tree.get("isImplicit") or tree.get("explicitlyDeleted") or "parentDeclContextId" in tree:
            continue
        if kind == "LinkageSpecDecl":
            yield from _declarations_in(tree, prefix, namespaces)
        elif kind in ("NamespaceDecl", "CXXRecordDecl") and name:
            yield from _declarations_in(
                tree, f"{prefix}{name}::", (*namespaces, name)[: len(namespaces) + (kind[0] == "N")]
            )
        elif kind in ("FunctionDecl", "CXXMethodDecl", "VarDecl") and "mangledName" in tree:
            yield _Declaration(prefix + name, namespaces, tree)


def _within(declaration: _Declaration, probe: str) -> str:
    return (
        "".join(f"namespace {name} {{ " for name in declaration.namespaces) + probe + " }" * len(declaration.namespaces)
    )


def _instantiations(function: _Declaration) -> Iterator[str]:
    """A template has no members until something asks for its size."""
    result = function.tree["type"]["qualType"].partition("(")[0]
    for type in (result, *(parameter["type"]["qualType"] for parameter in function.parameters)):
        yield _within(function, f"static_assert(sizeof({type}) >= 0);")


def _constant_probe(expression: str, index: int) -> str:
    return f"extern const __typeof__({expression}) larva_probe_{index} = {expression};"


def _is_balanced(body: str) -> bool:
    """Whether a macro could be an expression; one that is not might derail the probes after it."""
    body = _LITERAL.sub("", body)
    return not re.search(r"""[{};,"']|_Pragma""", body) and all(body.count(a) == body.count(b) for a, b in ("()", "[]"))


def _initial_values(llvm: str) -> dict[int, str]:
    return {int(index): value for index, _, value in _INITIAL_VALUE.findall(llvm)}


def _constant(type: CType, text: str) -> int | float | bytes | None:
    if isinstance(type, CArray) and isinstance(type.element, CScalar) and type.element.type is I8:
        whole = bytes(type.count) if text == "zeroinitializer" else unescape(text[2:-1])
        return whole[:-1] if whole.endswith(b"\0") else None
    if not isinstance(type, CScalar):
        return None
    if type.type.is_integer and re.fullmatch(r"-?\d+", text):
        return int(text) if type.signed or type.type is BOOL else type.type.unsigned(int(text))
    if type.type.is_float and type.type.bits in (32, 64):
        return float(struct.unpack(">d", bytes.fromhex(text[2:].zfill(16)))[0] if text.startswith("0x") else text)
    return None
