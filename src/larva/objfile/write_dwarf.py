"""DWARF 4 for any object format: the functions under their source names, and their lines."""

from __future__ import annotations

from struct import pack

from larva.objfile.leb128 import signed_leb, unsigned_leb
from larva.objfile.write_contents import ABSOLUTE, CODE, WITHIN_SECTION, Definition, Relocation

_UNIT, _FUNCTION = 1, 2
# Each is a number, a tag and whether it has children, and then pairs of an attribute and its form.
_ABBREVIATIONS = bytes(
    [
        *(_UNIT, 0x11, 1),
        *(0x25, 0x08, 0x13, 0x05, 0x03, 0x08, 0x1B, 0x08),  # producer, language, name, folder
        *(0x11, 0x01, 0x10, 0x17, 0x55, 0x17, 0, 0),  # base address, lines, address ranges
        *(_FUNCTION, 0x2E, 0),
        *(0x03, 0x08, 0x11, 0x01, 0x12, 0x06, 0x3F, 0x19, 0, 0),  # name, address, size, visible everywhere
        0,
    ]
)
_C11 = 0x1D
_COPY, _ADVANCE_ADDRESS, _ADVANCE_LINE, _SET_FILE, _SET_COLUMN, _PROLOGUE_END = 1, 2, 3, 4, 5, 10
_SET_ADDRESS, _END_SEQUENCE = b"\0\x09\2", b"\0\1\1"
_LINE_PARAMETERS = bytes([1, 1, 1, 0xFB, 14, 13, 0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1])


def describe(definitions: list[Definition]) -> list[Definition]:
    """The debug sections for the functions that have lines."""
    functions = [definition for definition in definitions if definition.kind is CODE and definition.lines]
    if not functions:
        return []
    ranges = [
        (16 * number + at, ABSOLUTE, function.name, addend)
        for number, function in enumerate(functions)
        for at, addend in ((0, 0), (8, function.size))
    ]
    return [
        _section("debug_abbrev", _ABBREVIATIONS, []),
        _unit(functions),
        _lines(functions),
        _section("debug_ranges", bytes(16 * len(functions) + 16), ranges),
    ]


def _section(kind: str, data: bytes | bytearray, relocations: list[Relocation]) -> Definition:
    section = Definition("." + kind, kind, bytes(data), len(data))
    section.relocations = relocations
    return section


def _text(text: str) -> bytes:
    return text.encode(errors="surrogateescape") + b"\0"


def _unit(functions: list[Definition]) -> Definition:
    data = bytearray(pack("<4xH4xBB", 4, 8, _UNIT))
    # Naming the working folder would make the output depend on it.
    data += _text("Larva") + pack("<H", _C11) + _text(functions[0].lines[0][1][0]) + _text(".") + bytes(8)
    relocations = [
        (6, WITHIN_SECTION, ".debug_abbrev", 0),
        (len(data), WITHIN_SECTION, ".debug_line", 0),
        (len(data) + 4, WITHIN_SECTION, ".debug_ranges", 0),
    ]
    data += bytes(8)
    for function in functions:
        data += bytes([_FUNCTION]) + _text(function.source_name)
        relocations.append((len(data), ABSOLUTE, function.name, 0))
        data += pack("<8xI", function.size)
    data.append(0)
    data[:4] = pack("<I", len(data) - 4)
    return _section("debug_info", data, relocations)


def _lines(functions: list[Definition]) -> Definition:
    paths = dict.fromkeys([place[0] for function in functions for _, place in function.lines])
    files = {path: number for number, path in enumerate(paths, start=1)}
    header = _LINE_PARAMETERS + b"\0" + b"".join([_text(path) + bytes(3) for path in files]) + b"\0"
    data = bytearray(pack("<4xHI", 4, len(header)) + header)
    relocations = []
    for function in functions:
        data += _SET_ADDRESS
        relocations.append((len(data), ABSOLUTE, function.name, 0))
        data += bytes(8)
        address, last_file, last_line = 0, 1, 1
        for row, (offset, (path, line, column)) in enumerate(function.lines):
            if files[path] != last_file:
                last_file = files[path]
                data += bytes([_SET_FILE]) + unsigned_leb(last_file)
            if row == 1:
                data.append(_PROLOGUE_END)
            data += bytes([_ADVANCE_ADDRESS]) + unsigned_leb(offset - address)
            data += bytes([_ADVANCE_LINE]) + signed_leb(line - last_line)
            data += bytes([_SET_COLUMN]) + unsigned_leb(column) + bytes([_COPY])
            address, last_line = offset, line
        data += bytes([_ADVANCE_ADDRESS]) + unsigned_leb(function.size - address) + _END_SEQUENCE
    data[:4] = pack("<I", len(data) - 4)
    return _section("debug_line", data, relocations)
