"""Reads `.lir` text: the declarations here, the bodies of functions in `body_parser.py`."""

from __future__ import annotations

import os

from larva.ir.body_parser import BodyParser
from larva.ir.module import Class, Entry, Function, Global, Instr, Module
from larva.ir.ops import PARAMETER
from larva.ir.printer import FORMAT_VERSION
from larva.ir.tokens import DUPLICATE_NAME, INVALID, SYNTAX, VERSION, ParseError, Tokens, unknown
from larva.ir.types import INTEGERS, CArray, CField, CRecord, CScalar, CType, Layout, Signature, c_signature
from larva.ir.verifier import ATTRIBUTES, VerificationError, verify
from larva.source import Report, SourceFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import TypeVar

    Item = TypeVar("Item")

_UNSIGNED = {f"u{bits}": type for bits, type in INTEGERS.items()}
_MAX_NESTING = 64


def parse_module(file: SourceFile, report: Report) -> Module | None:
    """The verified module that `file` spells, or None after reporting why there is none."""
    parser = ModuleParser(file)
    for error in parser.parse():
        report.error(error.span, error.code, error.message, help=error.help)
    return None if parser.errors else parser.module


class ModuleParser:
    """Reads in three sweeps, so that order does not matter: the names, their declarations, the bodies."""

    __slots__ = ("_bodies", "_records", "errors", "module", "positions", "tokens")

    def __init__(self, file: SourceFile) -> None:
        self.tokens = Tokens(file)
        self.module = Module(os.path.splitext(os.path.basename(file.path))[0])
        self.errors: list[ParseError] = []
        self.positions: dict[object, int] = {}  # of each thing's first token, for the verifier's complaints
        self._records: dict[str, CRecord] = {}
        self._bodies: list[tuple[Function, list[str], int]] = []

    def parse(self) -> list[ParseError]:
        if not self.attempt(self._version):
            return self.errors
        for position in self._find_declarations():
            self.tokens.seek(position)
            self.attempt(self._declaration)
        if self.errors:
            return self.errors
        for function, parameter_names, position in self._bodies:
            self.tokens.seek(position)
            BodyParser(self, function, parameter_names).parse()
        if not self.errors:
            try:
                verify(self.module)
            except VerificationError as error:
                position = self.positions.get(error.instr) or self.positions.get(error.owner, 0)
                self.errors.append(ParseError(self.tokens.span(position), INVALID, error.message))
        return self.errors

    def attempt(self, read_line: Callable[[], object]) -> bool:
        """Read one line; after an error, go on with the next."""
        start = self.tokens.position
        try:
            read_line()
            self.tokens.expect("\n")
        except ParseError as error:
            self.errors.append(error)
            self.tokens.seek(start)
            self.tokens.skip_line()
            return False
        return True

    def _version(self) -> None:
        tokens = self.tokens
        while tokens.accept("\n"):
            pass
        if not tokens.accept("lir"):
            raise tokens.expected(f"`lir {FORMAT_VERSION}`, which starts every IR file")
        span = tokens.span()
        version = tokens.integer()
        if version != FORMAT_VERSION:
            raise ParseError(span, VERSION, f"this is IR format {version}; this Larva reads format {FORMAT_VERSION}")

    def _find_declarations(self) -> list[int]:
        """Make an object for each name, and give where the lines outside bodies start, those of records first."""
        tokens = self.tokens
        records: list[int] = []
        others: list[int] = []
        while tokens.current:
            keyword, position = tokens.current, tokens.position
            if keyword != "\n" and self.attempt(self._introduce):
                (records if keyword == "record" else others).append(position)
            elif keyword == "\n":
                tokens.take()
            if keyword == "function":
                while tokens.current not in ("}", "") and (tokens.current != "function" or tokens.peek() == ":"):
                    tokens.skip_line()
                if tokens.current == "}":
                    tokens.skip_line()
                else:
                    self.errors.append(ParseError(tokens.span(position), SYNTAX, "this function has no closing `}`"))
        return records + others

    def _introduce(self) -> None:
        tokens, module = self.tokens, self.module
        keyword = tokens.take()
        position = tokens.position
        if keyword in ("function", "declare", "global", "class", "interface"):
            is_class = keyword in ("class", "interface")
            name = tokens.name("$" if is_class else "@")
            if name in module.classes if is_class else name in module.functions or name in module.globals:
                raise ParseError(tokens.span(position), DUPLICATE_NAME, f"`{name}` is declared twice")
            if is_class:
                self.positions[module.add_class(Class(name))] = position
            elif keyword == "global":
                self.positions[module.add_global(Global(name, Layout(0)))] = position
            else:
                self.positions[module.add_function(name, Signature())] = position
        while tokens.current not in ("\n", ""):
            tokens.take()

    # Declarations

    def _declaration(self) -> None:
        tokens, module = self.tokens, self.module
        position = tokens.position
        match tokens.take():
            case "module":
                module.name = tokens.string()
            case "target":
                module.target = tokens.string()
            case "entry":
                module.entry = self._entry()
                self.positions[module.entry] = position
            case "initializer":
                module.initializer = self.function()
            case "on_uncaught":
                module.on_uncaught = self.function()
            case "record":
                self._record()
            case "class" | "interface" as keyword:
                self._class(has_layout=keyword == "class")
            case "global":
                self._global()
            case "function" | "declare" as keyword:
                self._function(has_body=keyword == "function")
            case _:
                tokens.seek(position)
                raise tokens.expected("a declaration")

    def _entry(self) -> Entry:
        tokens = self.tokens
        function = self.function()
        parameters = [tokens.name() for _ in tokens.listed()]
        result = tokens.optional("->", tokens.name) or "none"
        return Entry(function, parameters, result, reads_command_line=not tokens.accept("exact_arguments"))

    def _record(self) -> None:
        tokens = self.tokens
        span = tokens.span()
        name = tokens.name("#")
        if name in self._records:
            raise ParseError(span, DUPLICATE_NAME, f"`{name}` is declared twice")
        source_name = tokens.optional("source", tokens.string)
        layout = tokens.layout()
        is_union, trivial = tokens.accept("union"), not tokens.accept("nontrivial")
        fields = []
        for _ in tokens.listed() if tokens.accept("fields") else ():
            field_name = tokens.name()
            tokens.expect(":")
            type = self._c_type()
            tokens.expect("at")
            fields.append(CField(field_name, tokens.integer(), type))
        self._records[name] = CRecord(
            name if source_name is None else source_name, tuple(fields), layout.size, layout.align, is_union, trivial
        )

    def _class(self, has_layout: bool) -> None:
        tokens = self.tokens
        cls = self.cls()
        cls.layout = tokens.layout() if has_layout else None
        while tokens.current != "\n":
            if tokens.accept("base"):
                cls.base = self.cls()
            elif tokens.accept("element"):
                cls.element = tokens.layout()
            elif tokens.accept("length"):
                cls.length_offset = tokens.integer()
            elif tokens.accept("interfaces"):
                cls.interfaces = [self.cls() for _ in tokens.listed()]
            elif tokens.accept("fields"):
                cls.fields = {self._key(tokens.integer): tokens.string() for _ in tokens.listed()}
            elif tokens.accept("methods"):
                cls.methods = {self._key(tokens.name): self.function() for _ in tokens.listed()}
            elif tokens.accept("destructor"):
                cls.destructor = self.function()
            else:
                raise tokens.expected("`base`, `element`, `length`, `interfaces`, `fields`, `methods` or `destructor`")

    def _global(self) -> None:
        tokens = self.tokens
        variable = self.module.globals[tokens.name("@")]
        variable.layout = tokens.layout()
        while tokens.current != "\n":
            if tokens.accept("constant"):
                variable.constant = True
            elif tokens.accept("external"):
                variable.external = True
            elif tokens.accept("class"):
                variable.cls = self.cls()
            elif tokens.accept("data"):
                variable.data = tokens.data()
            elif tokens.accept("addresses"):
                variable.addresses = {self._key(tokens.integer): self.symbol() for _ in tokens.listed()}
            else:
                raise tokens.expected("`constant`, `external`, `class`, `data` or `addresses`")

    def _key(self, read: Callable[[], Item]) -> Item:
        key = read()
        self.tokens.expect("=")
        return key

    def _function(self, has_body: bool) -> None:
        tokens = self.tokens
        function = self.function()
        span = tokens.span()
        names: list[str] = []
        if has_body and tokens.current == "(":
            types = []
            for _ in tokens.listed():
                names.append(tokens.name("%"))
                tokens.expect(":")
                types.append(tokens.type())
            signature = self.signature() if tokens.current == "c" else self._own_signature(Signature(tuple(types)))
        else:
            signature = self.signature()
            types = [] if has_body else list(signature.parameters)
        if tuple(types) != signature.parameters:
            wanted = ", ".join(type.name for type in signature.parameters)
            raise ParseError(span, INVALID, f"this C signature needs the parameters ({wanted})")
        if len(set(names)) != len(names):
            raise ParseError(span, DUPLICATE_NAME, "two parameters have the same name")
        function.signature = signature
        function.parameters = [Instr(PARAMETER, type, [], index) for index, type in enumerate(types)]
        while tokens.current not in ("{", "\n"):
            if tokens.current in ATTRIBUTES:
                function.attributes.add(tokens.take())
            elif tokens.accept("exported"):
                function.exported = True
            elif tokens.accept("library"):
                function.library = tokens.string()
            elif tokens.accept("source"):
                function.source_name = tokens.string()
            elif tokens.accept("at"):
                function.location = tokens.location()
            else:
                raise tokens.expected("an attribute")
        if has_body:
            tokens.expect("{")
            self._bodies.append((function, names, tokens.position))

    # Types

    def signature(self) -> Signature:
        tokens = self.tokens
        if not tokens.accept("c"):
            return self._own_signature(Signature(tuple(tokens.type() for _ in tokens.listed())))
        parameters: list[CType] = []
        names = []
        fixed_count = None
        for _ in tokens.listed():
            if fixed_count is None and tokens.accept("..."):
                fixed_count = len(parameters)
                continue
            parameters.append(self._c_type())
            if tokens.current.startswith('"'):
                names.append(tokens.string())
        signature = c_signature(tuple(parameters), tokens.optional("->", self._c_type), fixed_count)
        if signature.prototype and len(names) == len(parameters):
            signature.prototype.parameter_names = tuple(names)
        return signature

    def _own_signature(self, signature: Signature) -> Signature:
        """Add the results."""
        separator = "->"
        while self.tokens.accept(separator):
            signature.results += (self.tokens.type(),)
            separator = ","
        return signature

    def _c_type(self, depth: int = 0) -> CType:
        tokens = self.tokens
        if tokens.current in _UNSIGNED:
            return CScalar(_UNSIGNED[tokens.take()], signed=False)
        if tokens.current.startswith("#"):
            return self._look_up("#", "record", self._records)
        if depth < _MAX_NESTING and tokens.accept("["):
            count = tokens.integer()
            tokens.expect("x")
            array = CArray(self._c_type(depth + 1), count)
            tokens.expect("]")
            return array
        return CScalar(tokens.type())

    # Names

    def function(self) -> Function:
        return self._look_up("@", "function", self.module.functions)

    def cls(self) -> Class:
        return self._look_up("$", "class", self.module.classes)

    def symbol(self) -> Function | Global:
        tokens, module = self.tokens, self.module
        position = tokens.position
        name = tokens.name("@")
        symbol = module.functions.get(name) or module.globals.get(name)
        if symbol is None:
            raise unknown(tokens.span(position), "function or global", name, [*module.functions, *module.globals])
        return symbol

    def _look_up(self, sigil: str, kind: str, known: dict[str, Item]) -> Item:
        position = self.tokens.position
        name = self.tokens.name(sigil)
        if name not in known:
            raise unknown(self.tokens.span(position), kind, name, known)
        return known[name]
