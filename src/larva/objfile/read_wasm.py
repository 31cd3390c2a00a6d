"""Symbols of WebAssembly objects, and exports of linked modules."""

from __future__ import annotations

from larva.objfile.leb128 import leb128_at
from larva.objfile.symbols import Symbols, table_at

_CUSTOM_SECTION, _IMPORT_SECTION, _EXPORT_SECTION = 0, 2, 7
_SYMBOL_TABLE = 8
_FUNCTION, _TABLE, _MEMORY, _GLOBAL, _TAG = range(5)  # kinds of import and export
_FUNCTION_SYMBOL, _DATA_SYMBOL, _GLOBAL_SYMBOL, _SECTION_SYMBOL = range(4)
_WEAK, _LOCAL, _UNDEFINED, _EXPLICIT_NAME = 0x01, 0x02, 0x10, 0x40


class _Cursor:
    __slots__ = ("data", "position")

    def __init__(self, data: bytes, position: int = 0) -> None:
        self.data = data
        self.position = position

    def number(self) -> int:
        value, self.position = leb128_at(self.data, self.position)
        return value

    def sized(self) -> bytes:
        size = self.number()
        self.position += size
        return table_at(self.data, self.position - size, size)

    def name(self) -> str:
        return self.sized().decode(errors="replace")

    def sections(self) -> list[tuple[int, _Cursor]]:
        found = []
        while self.position < len(self.data):
            found.append((self.number(), _Cursor(self.sized())))
        return found


def read(data: bytes) -> Symbols:
    imports: list[tuple[str, str]] = []
    image = Symbols("wasm", "wasm32", "image")
    for identifier, section in _Cursor(data, 8).sections():
        if identifier == _IMPORT_SECTION:
            imports = _imported_functions(section)
        elif identifier == _EXPORT_SECTION:
            for _ in range(section.number()):
                name, kind, _index = section.name(), section.number(), section.number()
                if kind == _FUNCTION and name not in ("_start", "_initialize"):
                    image.defined.append(name)
        elif identifier == _CUSTOM_SECTION and section.name() == "linking":
            return _read_object(section, imports)
    return image


def _imported_functions(section: _Cursor) -> list[tuple[str, str]]:
    functions = []
    for _ in range(section.number()):
        module, name, kind = section.name(), section.name(), section.number()
        if kind in (_TABLE, _GLOBAL, _TAG):
            section.number()  # the type or attribute
        first = section.number()
        if kind == _FUNCTION:
            functions.append((module, name))
        elif kind in (_TABLE, _MEMORY):
            for _ in range(1 + (first & 1)):  # the minimum size, and the maximum if there is one
                section.number()
    return functions


def _read_object(linking: _Cursor, imports: list[tuple[str, str]]) -> Symbols:
    symbols = Symbols("wasm", "wasm32", "object")
    linking.number()  # the version
    for identifier, table in linking.sections():
        for _ in range(table.number() if identifier == _SYMBOL_TABLE else 0):
            kind, flags = table.number(), table.number()
            name = _symbol_name(table, kind, flags, imports)
            if name and not flags & (_UNDEFINED | _LOCAL):
                symbols.defined.append(name)
            elif name and flags & (_UNDEFINED | _WEAK) == _UNDEFINED:
                symbols.undefined.append(name)
    return symbols


def _symbol_name(table: _Cursor, kind: int, flags: int, imports: list[tuple[str, str]]) -> str:
    """Read the rest of one symbol. The name is empty for what the linker or the host supplies."""
    if kind == _DATA_SYMBOL:
        name = table.name()
        for _ in range(0 if flags & _UNDEFINED else 3):  # segment, offset and size
            table.number()
        return name
    index = table.number()
    if kind == _SECTION_SYMBOL:
        return ""
    if not flags & _UNDEFINED:
        return table.name()
    if flags & _EXPLICIT_NAME:
        table.name()
        return ""
    return imports[index][1] if kind == _FUNCTION_SYMBOL and imports[index][0] == "env" else ""
