"""Symbols of ELF objects and shared libraries."""

from __future__ import annotations

from struct import iter_unpack, unpack_from

from larva.objfile.symbols import Symbols, table_at, text_at

_ARCHITECTURES = {62: "x64", 183: "arm64"}
_RELOCATABLE = 1
_SYMTAB, _DYNSYM = 2, 11
_LOCAL, _WEAK = 0, 2
_UNDEFINED, _ABSOLUTE = 0, 0xFFF1


def read(data: bytes) -> Symbols:
    if data[4:6] != b"\2\1":
        raise ValueError("not 64-bit little-endian")
    file_type, machine = unpack_from("<HH", data, 16)
    is_object = file_type == _RELOCATABLE
    symbols = Symbols("elf", _ARCHITECTURES.get(machine, "other"), "object" if is_object else "image")
    table_offset, count = unpack_from("<Q12xH", data, 40)
    if table_offset and not count:  # too many for the header: the first section holds the count
        (count,) = unpack_from("<Q", data, table_offset + 32)
    sections = list(iter_unpack("<4xI16xQQI20x", table_at(data, table_offset, 64 * count)))
    for section_type, offset, size, link in sections:
        if section_type != (_SYMTAB if is_object else _DYNSYM):
            continue
        names = sections[link][1]
        for name, info, section, value in iter_unpack("<IBxHQ8x", table_at(data, offset, size)):
            binding = info >> 4
            is_version_name = not is_object and section == _ABSOLUTE and value == 0
            if binding == _LOCAL or is_version_name:
                continue
            if section != _UNDEFINED:
                symbols.defined.append(text_at(data, names + name))
            elif binding != _WEAK:
                symbols.undefined.append(text_at(data, names + name))
        break
    return symbols
