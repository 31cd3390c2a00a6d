"""Which library each declaration belongs to, and names for types that are the same in every build."""

from __future__ import annotations

import os

from larva.antril.check.symbols import FunctionSymbol, Symbol, TypeSymbol
from larva.antril.check.types import Named, Type
from larva.antril.lower.naming import Names
from larva.antril.split.interface import compiled_once, symbols_in

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.antril.split.interface import Interface
    from larva.source import SourceFile


class Library:
    """The declarations of one image. Their positions identify them, since images agree on the interface's digest."""

    __slots__ = ("declarations", "files", "functions", "interface", "name", "types")

    def __init__(self, name: str, declarations: list[Symbol], interface: Interface | None = None) -> None:
        self.name = name
        self.declarations = declarations
        self.interface = interface  # given, or made once the source has been checked
        self.files: list[SourceFile] = list(dict.fromkeys(symbol.span.file for symbol in declarations))
        symbols = list(symbols_in(declarations))
        self.types = [symbol for symbol in symbols if isinstance(symbol, TypeSymbol)]
        self.functions = compiled_once(symbols)


def library_key(declaration: Symbol) -> object:
    """What the declarations of one library have in common."""
    return declaration.namespace


def library_name(first: Symbol) -> str:
    """That of the namespace. What stands outside any is called after its file."""
    stem = os.path.splitext(os.path.basename(first.span.file.path))[0]
    return ".".join(first.namespace) or "".join(letter if letter.isalnum() else "_" for letter in stem) + ".Global"


class Homes:
    """The library and position of each type that users declare, and of each function that is compiled once."""

    __slots__ = ("functions", "libraries", "types")

    def __init__(self, libraries: list[Library]) -> None:
        self.libraries = {library.name: library for library in libraries}
        self.types = {type: (library, at) for library in libraries for at, type in enumerate(library.types)}
        self.functions: dict[FunctionSymbol, tuple[Library, int]] = {
            function: (library, at) for library in libraries for at, function in enumerate(library.functions)
        }


class SharedNames(Names):
    """Tells namesakes apart by where they are declared, not by which was met first."""

    def __init__(self, assembly: str, homes: Homes) -> None:
        super().__init__(assembly)
        self._homes = homes

    def type(self, type: Type) -> str:
        name = self._types.get(type)
        if name is None:
            name = self._types[type] = type.spell(qualified=True) + self._marks(type)
        return name

    def _marks(self, type: Type) -> str:
        marks, work = [], [type]
        while work:
            part = work.pop()
            work += part.parts
            if isinstance(part, Named) and _may_have_namesake(part.symbol):
                library, position = self._homes.types[part.symbol]
                marks.append(f"${library.name}.{position}.{len(work)}")
        return "".join(marks)


def _may_have_namesake(symbol: TypeSymbol) -> bool:
    while symbol.outer:
        symbol = symbol.outer
    return not symbol.is_library and (symbol.access == "file" or symbol.namespace[:1] == ("System",))
