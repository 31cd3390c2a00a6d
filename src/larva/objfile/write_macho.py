"""Writes an x86-64 Mach-O object, with compact unwind entries. The linker cuts its sections at the symbols."""

from __future__ import annotations

from struct import pack, pack_into

from larva.objfile import write_contents as contents
from larva.objfile.write_contents import CODE, LOCAL, Definition, Section, StringTable

_DEBUG = 0x02000000
_SECTIONS = {
    CODE: (b"__text", b"__TEXT", 0x80000400),
    contents.CONSTANT: (b"__const", b"__TEXT", 0),
    contents.LINKED: (b"__const", b"__DATA", 0),
    contents.DATA: (b"__data", b"__DATA", 0),
    contents.ZEROS: (b"__bss", b"__DATA", 1),
    "unwind": (b"__compact_unwind", b"__LD", _DEBUG),
    **{kind: (b"__" + kind.encode(), b"__DWARF", _DEBUG) for kind in contents.DEBUG_KINDS},
}
# The upper byte of an entry: its type, then whether it names a symbol, the log of its size and whether it is relative.
_RELOCATIONS = {contents.CALL: 0x2D, contents.RELATIVE: 0x1D, contents.INDIRECT: 0x3D, contents.ABSOLUTE: 0x0E}
_TO_SECTION = 0x06
_EXTERNAL, _IN_SECTION, _PRIVATE = 1, 0xE, 0x10
_SYMBOL_TYPES = {
    LOCAL: _IN_SECTION,
    contents.HIDDEN: _IN_SECTION | _EXTERNAL | _PRIVATE,
    contents.EXPORTED: _IN_SECTION | _EXTERNAL,
}
_SEGMENT, _SYMBOLS, _SYMBOL_GROUPS, _BUILD_VERSION = 0x19, 2, 0xB, 0x32
_SUBSECTIONS_VIA_SYMBOLS = 0x2000
_MACOS_11 = 11 << 16
_RBP_FRAME = 1 << 24
_UNWIND_REGISTERS = {3: 1, 12: 2, 13: 3, 14: 4, 15: 5}


def write(definitions: list[Definition]) -> bytes:
    sections = contents.gather_sections(definitions, split_code=False)
    entries = [_unwind_entry(definition) for definition in definitions if definition.kind is CODE]
    if entries:
        sections.append(Section("unwind", entries))
    sections.sort(key=lambda section: section.kind is contents.ZEROS)

    addresses = []
    symbols: list[tuple[Definition, int, int]] = []
    end = 0
    for number, section in enumerate(sections, start=1):
        address = end + -end % section.align
        addresses.append(address)
        end = address + section.size
        if not _SECTIONS[section.kind][2] & _DEBUG:
            symbols += [(definition, number, address + definition.offset) for definition in section.definitions]
    symbols.sort(key=lambda symbol: "" if symbol[0].visibility == LOCAL else symbol[0].name)
    undefined = contents.undefined_symbols(definitions)
    numbers = {name: number for number, name in enumerate([*[symbol[0].name for symbol in symbols], *undefined])}
    places = {definition.name: (number, address) for definition, number, address in symbols}
    strings = StringTable()
    table = [
        pack("<IBBHQ", strings.add("_" + definition.name), _SYMBOL_TYPES[definition.visibility], number, 0, address)
        for definition, number, address in symbols
    ]
    table += [pack("<IB11x", strings.add("_" + name), _EXTERNAL) for name in undefined]
    strings.data += bytes(-len(strings.data) % 8)

    segment_size = 72 + 80 * len(sections)
    start = 32 + segment_size + 24 + 24 + 80
    relocations = [_relocate(section, numbers, places) for section in sections]
    body = bytearray()
    for section, address in zip(sections, addresses, strict=True):
        if section.data:
            body += bytes(address - len(body)) + section.data
    data_size = len(body)
    body += bytes(-data_size % 8)
    commands = [pack("<II16xQQQQIIII", _SEGMENT, segment_size, 0, end, start, data_size, 7, 7, len(sections), 0)]
    for section, address, listed in zip(sections, addresses, relocations, strict=True):
        name, segment, flags = _SECTIONS[section.kind]
        offsets = (start + address if section.data else 0, section.align.bit_length() - 1, start + len(body))
        commands.append(pack("<16s16sQQ5I12x", name, segment, address, section.size, *offsets, len(listed), flags))
        body += b"".join(listed)
    table_at = start + len(body)
    local_count = sum([symbol[0].visibility == LOCAL for symbol in symbols])
    groups = (0, local_count, local_count, len(symbols) - local_count, len(symbols), len(undefined))
    commands += [
        pack("<6I", _BUILD_VERSION, 24, 1, _MACOS_11, 0, 0),
        pack("<6I", _SYMBOLS, 24, table_at, len(table), table_at + 16 * len(table), len(strings.data)),
        pack("<8I48x", _SYMBOL_GROUPS, 80, *groups),
    ]
    header = pack("<7I4x", 0xFEEDFACF, 0x01000007, 3, 1, 4, start - 32, _SUBSECTIONS_VIA_SYMBOLS)
    return b"".join([header, *commands, body, *table, strings.data])


def _relocate(section: Section, numbers: dict[str, int], places: dict[str, tuple[int, int]]) -> list[bytes]:
    """The section's relocation entries, last first. Their addends go into its data."""
    entries = []
    for offset, kind, symbol, addend in reversed(section.relocations):
        if kind == contents.WITHIN_SECTION:
            continue  # debuggers read each object by itself
        if _SECTIONS[section.kind][2] & _DEBUG:
            number, address = places[symbol]
            addend += address
            entries.append(pack("<II", offset, number | _TO_SECTION << 24))
        else:
            entries.append(pack("<II", offset, numbers[symbol] | _RELOCATIONS[kind] << 24))
        if addend:
            pack_into("<q" if kind == contents.ABSOLUTE else "<i", section.data, offset, addend)
    return entries


def _unwind_entry(function: Definition) -> Definition:
    """Every function here keeps a frame pointer, and pushes what it saves directly below that."""
    pushed = [register for _, event, register, _ in function.frame if event == contents.PUSHED][1:]
    encoding = _RBP_FRAME | len(pushed) << 16
    for position, register in enumerate(reversed(pushed)):
        encoding |= _UNWIND_REGISTERS[register] << 3 * position
    entry = Definition("", "unwind", pack("<8xII16x", function.size, encoding), 32, 8)
    entry.relocations.append((0, contents.ABSOLUTE, function.name, 0))
    return entry
