"""Symbols of Mach-O objects and dynamic libraries."""

from __future__ import annotations

from struct import iter_unpack, unpack_from

from larva.objfile.symbols import Symbols, table_at, text_at

_ARCHITECTURES = {0x1000007: "x64", 0x100000C: "arm64"}
_MAGIC, _UNIVERSAL_MAGIC = 0xFEEDFACF, b"\xca\xfe\xba\xbe"
_OBJECT = 1
_SYMTAB = 2
_DEBUGGING, _PRIVATE, _TYPE, _EXTERNAL = 0xE0, 0x10, 0x0E, 0x01
_WEAK_REFERENCE = 0x40
_LINKER_NAMES = ("__mh_dylib_header", "__mh_execute_header", "___dso_handle")


def read(data: bytes) -> Symbols:
    if not data.startswith(_UNIVERSAL_MAGIC):
        return _read_one(data)
    symbols = _read_one(table_at(data, *unpack_from(">II", data, 16)))
    symbols.arch = ""  # the linker picks its own slice, and all of them offer the same names
    return symbols


def _read_one(data: bytes) -> Symbols:
    magic, cpu, file_type, command_count = unpack_from("<II4xII", data)
    if magic != _MAGIC:
        raise ValueError("not 64-bit little-endian")
    is_object = file_type == _OBJECT
    symbols = Symbols("macho", _ARCHITECTURES.get(cpu, "other"), "object" if is_object else "image")
    for name, kind, description, value in _symbol_table(data, command_count):
        if kind & _DEBUGGING or not kind & _EXTERNAL or (kind & _PRIVATE and not is_object) or name in _LINKER_NAMES:
            continue
        if kind & _TYPE or value:
            symbols.defined.append(name.removeprefix("_"))
        elif not description & _WEAK_REFERENCE:
            symbols.undefined.append(name.removeprefix("_"))
    return symbols


def _symbol_table(data: bytes, command_count: int) -> list[tuple[str, int, int, int]]:
    position = 32
    for _ in range(command_count):
        command, size = unpack_from("<II", data, position)
        if size < 8:
            raise ValueError("empty load command")
        if command == _SYMTAB:
            offset, count, names = unpack_from("<III", data, position + 8)
            entries = iter_unpack("<IBxHQ", table_at(data, offset, 16 * count))
            return [(text_at(data, names + name), kind, flags, value) for name, kind, flags, value in entries]
        position += size
    return []


def addresses(data: bytes) -> list[tuple[int, str]]:
    """Every defined symbol of an image, local ones too, in the order of its address."""
    table = _symbol_table(data, unpack_from("<I", data, 16)[0])
    return sorted((value, name) for name, kind, _, value in table if kind & _TYPE and not kind & _DEBUGGING)
