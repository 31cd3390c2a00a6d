"""Writes an x86-64 ELF object, with DWARF call frames."""

from __future__ import annotations

from struct import pack

from larva.objfile import write_contents as contents
from larva.objfile.leb128 import unsigned_leb
from larva.objfile.write_contents import CODE, LOCAL, Definition, FrameEvent, Relocation, StringTable

_PROGBITS, _SYMTAB, _STRTAB, _RELA, _NOBITS, _UNWIND = 1, 2, 3, 4, 8, 0x70000001
_WRITE, _ALLOCATE, _EXECUTE, _INFO_LINK = 1, 2, 4, 0x40
_SECTIONS = {
    CODE: (".text", _PROGBITS, _ALLOCATE | _EXECUTE),
    contents.CONSTANT: (".rodata", _PROGBITS, _ALLOCATE),
    contents.LINKED: (".data.rel.ro", _PROGBITS, _ALLOCATE | _WRITE),
    contents.DATA: (".data", _PROGBITS, _ALLOCATE | _WRITE),
    contents.ZEROS: (".bss", _NOBITS, _ALLOCATE | _WRITE),
    **{kind: ("." + kind, _PROGBITS, 0) for kind in contents.DEBUG_KINDS},
}
# The type of each kind of relocation, and what to add because ELF measures from the start of a field.
_RELOCATIONS = {
    contents.CALL: (4, -4),
    contents.RELATIVE: (2, -4),
    contents.INDIRECT: (42, -4),
    contents.ABSOLUTE: (1, 0),
    contents.WITHIN_SECTION: (10, 0),
}
_OBJECT, _FUNCTION, _SECTION, _GLOBAL, _HIDDEN = 1, 2, 3, 0x10, 2
_HEADER_SIZE = 64
_SYMBOL_TABLE, _STRING_TABLE = 1, 2  # section numbers


class _File:
    __slots__ = ("body", "headers", "names")

    def __init__(self) -> None:
        self.body = bytearray(_HEADER_SIZE)
        self.headers = [bytes(64)] * 3
        self.names = StringTable()

    def header(
        self, name: str, type: int, flags: int, data: bytes | bytearray, align: int, *, size: int = 0, info: int = 0
    ) -> bytes:
        """Add a section's data, and give its header."""
        self.body += bytes(-len(self.body) % min(align, 16))
        offset = len(self.body)
        self.body += data
        link = {_RELA: _SYMBOL_TABLE, _SYMTAB: _STRING_TABLE}.get(type, 0)
        fields = (flags, 0, offset, size or len(data), link, info, align, 24 if link else 0)
        return pack("<IIQQQQIIQQ", self.names.add(name), type, *fields)

    def add_relocations(self, name: str, section: int, relocations: list[Relocation], numbers: dict[str, int]) -> None:
        entries = []
        for offset, kind, symbol, addend in relocations:
            type, adjustment = _RELOCATIONS[kind]
            entries.append(pack("<QIIq", offset, type, numbers[symbol], addend + adjustment))
        if entries:
            self.headers.append(self.header(".rela" + name, _RELA, _INFO_LINK, b"".join(entries), 8, info=section))


def write(definitions: list[Definition]) -> bytes:
    file = _File()
    placed: list[tuple[str, int, list[Relocation]]] = []
    symbols: list[tuple[Definition, int]] = []
    for section in contents.gather_sections(definitions, split_code=True):
        name, type, flags = _SECTIONS[section.kind]
        if section.kind is CODE:
            name += "." + section.definitions[0].name
        number = len(file.headers)
        file.headers.append(file.header(name, type, flags, section.data, section.align, size=section.size))
        placed.append((name, number, section.relocations))
        symbols += [(definition, number) for definition in section.definitions]

    symbols.sort(key=lambda symbol: symbol[0].visibility != LOCAL)
    undefined = contents.undefined_symbols(definitions)
    names = [*[definition.name for definition, _ in symbols], *undefined]
    numbers = {name: number for number, name in enumerate(names, start=1)}
    table = [bytes(24), *[_symbol(file.names, definition, number) for definition, number in symbols]]
    table += [pack("<IB19x", file.names.add(name), _GLOBAL) for name in undefined]

    frames, relocations = _call_frames([definition for definition in definitions if definition.kind is CODE])
    placed.append((".eh_frame", len(file.headers), relocations))
    file.headers.append(file.header(".eh_frame", _UNWIND, _ALLOCATE, frames, 8))
    for name, number, relocations in placed:
        file.add_relocations(name, number, relocations, numbers)
    file.headers.append(file.header(".note.GNU-stack", _PROGBITS, 0, b"", 1))
    local_count = 1 + sum([definition.visibility == LOCAL for definition in definitions])
    file.headers[_SYMBOL_TABLE] = file.header(".symtab", _SYMTAB, 0, b"".join(table), 8, info=local_count)
    file.headers[_STRING_TABLE] = file.header(".strtab", _STRTAB, 0, file.names.data + b".strtab\0", 1)

    body = file.body + bytes(-len(file.body) % 8)
    sizes = (_HEADER_SIZE, 0, 0, 64, len(file.headers), _STRING_TABLE)
    body[:_HEADER_SIZE] = pack("<16sHHIQQQI6H", b"\x7fELF\2\1\1", 1, 62, 1, 0, 0, len(body), 0, *sizes)
    return b"".join([body, *file.headers])


def _symbol(names: StringTable, definition: Definition, section: int) -> bytes:
    if definition.kind in contents.DEBUG_KINDS:
        return pack("<IBxH16x", 0, _SECTION, section)
    info = (_FUNCTION if definition.kind is CODE else _OBJECT) | (0 if definition.visibility == LOCAL else _GLOBAL)
    other = _HIDDEN if definition.visibility == contents.HIDDEN else 0
    return pack("<IBBHQQ", names.add(definition.name), info, other, section, definition.offset, definition.size)


_DWARF_REGISTERS = (0, 2, 1, 3, 7, 6, 4, 5, *range(8, 16))
_RSP = 4
_ADVANCE, _SAVED_AT, _ADVANCE_4, _REMEMBER, _RESTORE, _FRAME_IS, _FRAME_OFFSET = 0x40, 0x80, 4, 10, 11, 12, 14
# Version 1, with relative 32-bit addresses. A frame starts 8 above `rsp`, and the return address lies just below that.
_COMMON_ENTRY = b"\x14\0\0\0\0\0\0\0\1zR\0\1\x78\x10\1\x1b\x0c\7\x08\x90\1\0\0"


def _call_frames(functions: list[Definition]) -> tuple[bytearray, list[Relocation]]:
    data = bytearray(_COMMON_ENTRY)
    relocations = []
    for function in functions:
        program = b"\0" + _frame_program(function.frame)
        program += bytes(-len(program) % 4)
        relocations.append((len(data) + 8, contents.RELATIVE, function.name, 4))
        data += pack("<IIII", 12 + len(program), len(data) + 4, 0, function.size) + program
    return data, relocations


def _frame_program(events: list[FrameEvent]) -> bytearray:
    program = bytearray()
    position = 0
    depth = whole = 8
    for offset, event, register, amount in events:
        step, position = offset - position, offset
        if step:
            program += bytes([_ADVANCE | step]) if step < 64 else pack("<BI", _ADVANCE_4, step)
        if event == contents.PUSHED:
            depth += 8
            program += bytes([_FRAME_OFFSET, depth, _SAVED_AT | _DWARF_REGISTERS[register], depth // 8])
        elif event == contents.ANCHORED:
            program += bytes([_FRAME_IS, _DWARF_REGISTERS[register]]) + unsigned_leb(depth + amount)
        elif event == contents.ALLOCATED:
            depth += amount
            program += bytes([_FRAME_IS, _DWARF_REGISTERS[_RSP]]) + unsigned_leb(depth)
        elif event == contents.LEAVING:
            whole = depth
            program.append(_REMEMBER)
        elif event == contents.RELEASED:
            depth -= amount
            program += bytes([_FRAME_OFFSET, depth])
        elif event == contents.LEFT:
            depth = whole
            program.append(_RESTORE)
    return program
