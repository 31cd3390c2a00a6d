"""Writes a module as LLVM text: its globals, its functions, and the declarations of what they use."""

from __future__ import annotations

from larva.backend.llvm import own_calls
from larva.backend.llvm.c_calls import CFunction
from larva.backend.llvm.function_text import FunctionWriter
from larva.backend.llvm.metadata import Metadata
from larva.backend.llvm.spelling import quote, quote_bytes
from larva.ir.module import Function, Global, Module

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.backend import Settings
    from larva.backend.llvm.debug_info import DebugInfo
    from larva.backend.llvm.partition import Part, Symbol
    from larva.backend.llvm.processors import Processor
    from larva.ir import Instr, Prototype, Type
    from larva.ir.ops import Op

_ATTRIBUTES = {
    "cold": "cold optsize",
    "inline": "alwaysinline",
    "noinline": "noinline",
    "noreturn": "noreturn",
    "pure": "memory(none) willreturn",
    "readonly": "memory(read) willreturn",
    "scalar": "noimplicitfloat",
}


class ModuleWriter:
    """Writes each definition once; `text` then puts together any part of the module."""

    __slots__ = (
        "_c_functions",
        "_definitions",
        "_module",
        "_required",
        "_symbols",
        "_used",
        "debug",
        "metadata",
        "processor",
        "settings",
        "short_loops",
        "templates",
        "uses",
    )

    def __init__(self, module: Module, settings: Settings, processor: Processor, short_loops: set[Instr]) -> None:
        self.short_loops = short_loops  # the jumps that repeat loops which are not worth vectorising
        self.settings = settings
        self.processor = processor
        self.metadata = Metadata()
        self.templates: dict[tuple[Op, Type, Type], str] = {}
        self.debug: DebugInfo | None = None
        if settings.debug:
            from larva.backend.llvm import debug_info

            self.debug = debug_info.DebugInfo(module, settings, self.metadata)
        self._module = module
        self._symbols: dict[Symbol, str] = {}
        self._c_functions: dict[Prototype, CFunction] = {}
        self._required: dict[str, str] = {}
        self._definitions: dict[Symbol, tuple[str, str]] = {}  # the text before and after the linkage
        self._used: dict[Symbol, int] = {}
        self.uses: dict[Symbol, dict[Symbol, int]] = {}  # for each definition, how often it names each symbol
        items: list[Symbol] = [*module.globals.values(), *module.functions.values()]
        for item in items:
            if bool(item.blocks) if isinstance(item, Function) else not item.external:
                self._used = self.uses[item] = {}
                self._definitions[item] = self._function(item) if isinstance(item, Function) else self._global(item)
        self._used = {}

    def text(self, part: Part) -> bytes:
        lines = [f"source_filename = {quote(self._module.name)}"]
        present = dict.fromkeys([*part.own, *part.copies])
        for item in present:
            before, after = self._definitions[item]
            lines.append(before + self._linkage(item, part) + after)
        used = dict.fromkeys([each for item in present for each in self.uses[item]])
        lines += [self._declaration(item) for item in used if item not in present]
        names = {item.symbol for item in (*present, *used)} if self._required else ()
        lines += [text for name, text in self._required.items() if name not in names]
        lines.append(f"attributes #0 = {{{self._shared_attributes()}}}")
        if self.debug:
            lines += self.debug.named_metadata()
        return "\n".join([*lines, *self.metadata.nodes, ""]).encode()

    def symbol(self, item: Symbol) -> str:
        self._used[item] = self._used.get(item, 0) + 1
        name = self._symbols.get(item)
        if name is None:
            name = self._symbols[item] = "@" + quote(item.symbol)
        return name

    def c_function(self, prototype: Prototype) -> CFunction:
        found = self._c_functions.get(prototype)
        if found is None:
            found = self._c_functions[prototype] = CFunction(prototype, self.settings.target)
        return found

    def require(self, name: str, count: int) -> None:
        """Declare a library function from `count` quads to a quad."""
        self._required[name] = f"declare fp128 @{name}({', '.join(['fp128'] * count)}) nounwind {_ATTRIBUTES['pure']}"

    def _linkage(self, item: Symbol, part: Part) -> str:
        if item in part.copies:
            return "available_externally hidden "
        if isinstance(item, Function) and item.exported:
            return "dllexport " if self.settings.library and self.settings.target.os == "windows" else ""
        return "hidden " if item.name.startswith("larva_") or item in part.shared else "internal "

    def _function(self, function: Function) -> tuple[str, str]:
        attributes = "#0" + _attributes_of(function)
        if function.signature.prototype:
            attributes += ' "disable-tail-calls"="true"'  # endless recursion must overflow the stack
        if function.exported and self.settings.library and self.settings.target.arch == "wasm32":
            attributes += f' "wasm-export-name"={quote(function.name)}'
        return "define ", FunctionWriter(self, function).write(attributes)

    def _declaration(self, item: Symbol) -> str:
        # The runtime and the module's other parts are in the same image.
        locality = "dso_local " if item.name.startswith("larva_") or item in self.uses else ""
        if isinstance(item, Global):
            kind = "constant" if item.constant else "global"
            shape = f"[{item.layout.size} x i8], align {item.layout.align}"
            return f"{self.symbol(item)} = external {locality}{kind} {shape}"
        signature = item.signature
        if signature.prototype:
            header = self.c_function(signature.prototype).declaration(self.symbol(item))
        else:
            types = [own_calls.PARAMETER_TYPES[type] for type in signature.parameters]
            header = own_calls.application(signature, self.settings.target, self.symbol(item), types)
        return f"declare {locality}{header} nounwind{_attributes_of(item)}"

    def _global(self, variable: Global) -> tuple[str, str]:
        pieces = []
        position = 0
        for offset in sorted(variable.addresses):
            pieces += _data_pieces(variable.data, position, offset)
            pieces.append(("ptr", self.symbol(variable.addresses[offset])))
            position = offset + self.settings.target.pointer_size
        pieces += _data_pieces(variable.data, position, max(variable.layout.size, len(variable.data), 1))
        types = ", ".join([type for type, _ in pieces])
        values = ", ".join([f"{type} {value}" for type, value in pieces])
        kind = "constant" if variable.constant else "global"
        return f"{self.symbol(variable)} = ", f"{kind} <{{{types}}}> <{{{values}}}>, align {variable.layout.align}"

    def _shared_attributes(self) -> str:
        target = self.settings.target
        # There may be no C library, so loops must not turn into calls of it.
        attributes = ["nounwind", '"no-builtin-strlen"', '"no-builtin-wcslen"', '"no-trapping-math"="true"']
        if target.arch != "wasm32":
            attributes += ["uwtable", '"probe-stack"="inline-asm"', f'"tune-cpu"="{self.processor.tuning}"']
        if target.os == "windows":
            attributes.remove('"probe-stack"="inline-asm"')  # it probes by calling `__chkstk`
        if target.arch == "arm64" or target.os == "macos":
            attributes.append('"frame-pointer"="non-leaf"')
        return " ".join(attributes)


def _attributes_of(function: Function) -> str:
    names = function.attributes
    if "noinline" in names:
        names = names - {"inline"}
    if "pure" in names:
        names = names - {"readonly"}
    return "".join([" " + text for name, text in _ATTRIBUTES.items() if name in names])


def _data_pieces(data: bytes, start: int, end: int) -> list[tuple[str, str]]:
    """The types and values that cover these bytes of `data`, which is zero beyond its end."""
    content = data[start:end].rstrip(b"\0")
    zeros = end - start - len(content)
    pieces = [(f"[{len(content)} x i8]", "c" + quote_bytes(content))] if content else []
    return [*pieces, (f"[{zeros} x i8]", "zeroinitializer")] if zeros > 0 else pieces
