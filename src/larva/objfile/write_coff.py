"""Writes an x86-64 COFF object, with Windows's unwind tables."""

from __future__ import annotations

from struct import pack, pack_into

from larva.objfile import write_contents as contents
from larva.objfile.write_contents import CODE, LOCAL, Definition, FrameEvent, Relocation, Section, StringTable

_READ_ONLY, _COMDAT, _MANY_RELOCATIONS = 0x40000040, 0x1000, 0x1000000
_SECTIONS = {
    CODE: (".text", 0x60000020 | _COMDAT),
    contents.CONSTANT: (".rdata", _READ_ONLY),
    contents.LINKED: (".rdata", _READ_ONLY),
    contents.DATA: (".data", 0xC0000040),
    contents.ZEROS: (".bss", 0xC0000080),
    "xdata": (".xdata", _READ_ONLY),
    "pdata": (".pdata", _READ_ONLY | _COMDAT),
    **{kind: ("." + kind, 0x42000040) for kind in contents.DEBUG_KINDS},
}
_IN_IMAGE = -1  # a kind of relocation that only unwind tables have
_RELOCATIONS = {contents.CALL: 4, contents.RELATIVE: 4, contents.ABSOLUTE: 1, contents.WITHIN_SECTION: 11, _IN_IMAGE: 3}
_EXTERNAL, _STATIC, _FUNCTION = 2, 3, 0x20
_NO_DUPLICATES, _ASSOCIATIVE = 1, 5
_UNWIND_CODES = "$unwind"


def write(definitions: list[Definition]) -> bytes:
    sections = contents.gather_sections(definitions, split_code=True)
    owners = _add_unwind_tables(sections)
    strings = StringTable(bytes(4))
    symbols: list[bytes] = []
    numbers: dict[str, int] = {}

    def add_symbol(name: str, value: int, section: int, type: int, storage: int, extra: int = 0) -> None:
        field = name.encode()
        if len(field) > 8:
            field = pack("<II", 0, strings.add(name))
        numbers[name] = len(symbols)
        symbols.append(pack("<8sIHHBB", field, value, section, type, storage, extra))

    for number, section in enumerate(sections, start=1):
        name, flags = _SECTIONS[section.kind]
        if flags & _COMDAT:
            add_symbol(name, 0, number, 0, _STATIC, extra=1)
            choice = _ASSOCIATIVE if number in owners else _NO_DUPLICATES
            count = min(len(section.relocations), 0xFFFF)
            symbols.append(pack("<IH6xHB3x", section.size, count, owners.get(number, 0), choice))
        for definition in section.definitions if number not in owners else ():
            storage = _STATIC if definition.visibility == LOCAL else _EXTERNAL
            add_symbol(definition.name, definition.offset, number, _FUNCTION if section.kind is CODE else 0, storage)
    for name in contents.undefined_symbols(definitions):
        add_symbol(name, 0, 0, 0, _EXTERNAL)

    start = 20 + 40 * len(sections)
    headers, body = [], bytearray()
    for section in sections:
        name, flags = _SECTIONS[section.kind]
        flags |= section.align.bit_length() << 20
        entries = _relocate(section, numbers)
        if len(entries) >= 0xFFFF:
            flags |= _MANY_RELOCATIONS
            entries.insert(0, pack("<I6x", len(entries) + 1))
        data_at = start + len(body) if section.data else 0
        body += section.data
        entries_at = start + len(body) if entries else 0
        body += b"".join(entries)
        field = (name if len(name) <= 8 else f"/{strings.add(name)}").encode()
        headers.append(
            pack("<8s8xIII4xH2xI", field, section.size, data_at, entries_at, min(len(entries), 0xFFFF), flags)
        )
    pack_into("<I", strings.data, 0, len(strings.data))
    header = pack("<HHIII4x", 0x8664, len(sections), 0, start + len(body), len(symbols))
    return b"".join([header, *headers, body, *symbols, strings.data])


def _relocate(section: Section, numbers: dict[str, int]) -> list[bytes]:
    """The section's relocation entries. Their addends go into its data."""
    entries = []
    for offset, kind, symbol, addend in section.relocations:
        if addend:
            pack_into("<q" if kind == contents.ABSOLUTE else "<i", section.data, offset, addend)
        entries.append(pack("<IIH", offset, numbers[symbol], _RELOCATIONS[kind]))
    return entries


def _add_unwind_tables(sections: list[Section]) -> dict[int, int]:
    """Gives, by section number, the code that each new table describes and is dropped with."""
    codes = bytearray()
    offsets: dict[bytes, int] = {}
    owners = {}
    for number, section in enumerate(list(sections), start=1):
        relocations: list[Relocation] = []
        for function in section.definitions:
            if function.frame:
                info = _unwind_info(function.frame)
                if info not in offsets:
                    offsets[info] = len(codes)
                    codes += info
                for symbol, addend in (
                    (function.name, 0),
                    (function.name, function.size),
                    (_UNWIND_CODES, offsets[info]),
                ):
                    relocations.append((4 * len(relocations), _IN_IMAGE, symbol, addend))
        if relocations:
            table = Definition("", "pdata", b"", 4 * len(relocations), 4)
            table.relocations = relocations
            sections.append(Section("pdata", [table]))
            owners[len(sections)] = number
    if codes:
        sections.append(Section("xdata", [Definition(_UNWIND_CODES, "xdata", bytes(codes), len(codes), 4)]))
    return owners


def _unwind_info(events: list[FrameEvent]) -> bytes:
    """The prologue's steps, last first. Windows recognises an epilogue by its instructions."""
    codes = b""
    end = 0
    for offset, event, register, amount in events:
        if event == contents.PUSHED:
            code = bytes([offset, register << 4])
        elif event == contents.SAVED:
            code = pack("<BBI", offset, 9 | register << 4, amount)
        elif event != contents.ALLOCATED:
            break
        elif amount <= 128:
            code = bytes([offset, 2 | (amount // 8 - 1) << 4])
        else:
            code = pack("<BBH", offset, 1, amount // 8) if amount < 1 << 19 else pack("<BBI", offset, 0x11, amount)
        codes, end = code + codes, offset
    return bytes([1, end, len(codes) // 2, 0]) + codes + bytes(len(codes) % 4)
