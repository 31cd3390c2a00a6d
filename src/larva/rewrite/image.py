"""Writes the output: the original file, whose code and data stay put, followed by new segments and headers."""

from __future__ import annotations

import struct

from larva.rewrite import elf
from larva.rewrite.binary import Binary
from larva.rewrite.code import Function
from larva.rewrite.elf import SectionHeader, Segment
from larva.rewrite.headers import ProgramHeaders
from larva.rewrite.linker import Linker
from larva.rewrite.objects import BSS, DATA, READ_ONLY, TEXT, Object, Section
from larva.rewrite.unwind import UnwindTables

_SECTION_FLAGS = {TEXT: elf.SHF_EXECINSTR, READ_ONLY: 0, DATA: elf.SHF_WRITE, BSS: elf.SHF_WRITE}
_SEGMENT_FLAGS = {TEXT: elf.PF_R | elf.PF_X, READ_ONLY: elf.PF_R, DATA: elf.PF_R | elf.PF_W}
# Older kernels find program headers that moved only if their offset matches their address. Up to this much padding is
# spent on that.
_MOST_PADDING = 32 << 10


class Image:
    """Made before anything else is added to the program's object, since the program headers start their segment."""

    def __init__(self, binary: Binary, program: Object) -> None:
        self.binary = binary
        self.data = bytearray(binary.data)
        origin = binary.loads[0].address - binary.loads[0].offset
        self.base = elf.align(max(binary.end, origin + len(binary.data)), elf.PAGE)
        self._matching_offset = self.base - origin

        self._headers = ProgramHeaders(binary, program)
        self.unwind = UnwindTables(program)
        self._dynamic = None
        if binary.is_library and elf.DT_INIT not in binary.tags:
            # The table has to grow by one entry, so it moves.
            self._dynamic = program.add(Section(".dynamic", DATA, bytes((len(binary.dynamic) + 2) * elf.DYNAMIC.size)))

        self._sections = list(binary.sections) or [SectionHeader(*[0] * 10)]
        self._names = list(binary.section_names) or [""]
        self._placed: dict[str, int] = {}  # the header of each group's last section

    def drop_debug_information(self) -> None:
        """It describes code that no longer runs; a breakpoint set through it would land inside a jump."""
        for index, name in enumerate(self._names):
            if name.startswith((".debug_", ".gnu_debuglink", ".gnu_debugaltlink", ".gdb_index")):
                self._names[index] = ".larva.old" + name
                self._sections[index] = self._sections[index]._replace(size=0, flags=0)

    def finish(self, linker: Linker, start: int, moved: list[Function]) -> bytearray:
        binary, data = self.binary, self.data
        # GNU `strip` puts the program headers right after the code, wherever that ends: so it ends with its page.
        last = linker.groups[TEXT][-1]
        last.data += b"\xcc" * (-(last.address + last.size) % elf.PAGE)
        last.size = len(last.data)
        header = binary.header if binary.is_library else binary.header._replace(entry=start)
        if binary.is_library:
            self._set_initializer(start)
        for index, name in enumerate(self._names):
            if name in (".eh_frame", ".eh_frame_hdr") or (name == ".dynamic" and self._dynamic):
                self._names[index] = ".larva.old" + name
                self._sections[index] = self._sections[index]._replace(type=elf.SHT_PROGBITS, link=0)

        is_near = self._matching_offset - len(data) <= _MOST_PADDING
        shift = (self._matching_offset if is_near else elf.align(len(data), elf.PAGE)) - self.base
        loads: list[Segment] = []
        for group, sections in linker.groups.items():
            low, high = sections[0].address, sections[-1].address + sections[-1].size
            if group == BSS:
                loads[-1] = loads[-1]._replace(size=high - loads[-1].address)
            else:
                for section in sections:
                    data += (b"\xcc" if group == TEXT else b"\0") * (section.address + shift - len(data))
                    data += section.data
                loads.append(
                    Segment(elf.PT_LOAD, _SEGMENT_FLAGS[group], low + shift, low, low, high - low, high - low, elf.PAGE)
                )
            self._add_section_headers(group, sections, shift)

        tables = {elf.PT_GNU_EH_FRAME: self.unwind.index} | ({elf.PT_DYNAMIC: self._dynamic} if self._dynamic else {})
        headers_offset = self._headers.write(data, self._sections, shift, loads, tables)
        self._add_symbol_table(linker, moved)
        names_index = self._add_section_names()
        data += bytes(-len(data) % 8)
        header = header._replace(
            segments_offset=headers_offset,
            segment_count=self._headers.count,
            sections_offset=len(data),
            section_size=elf.SECTION.size,
            section_count=len(self._sections),
            names_section=names_index,
        )
        data += b"".join(elf.SECTION.pack(*section) for section in self._sections)
        elf.HEADER.pack_into(data, 0, *header)
        return data

    def _set_initializer(self, address: int) -> None:
        if self._dynamic:
            entries = [*self.binary.dynamic, (elf.DT_INIT, address), (elf.DT_NULL, 0)]
            self._dynamic.data[:] = b"".join(elf.DYNAMIC.pack(*entry) for entry in entries)
        else:
            self.binary.change_tag(self.data, elf.DT_INIT, address)

    def _add_section_headers(self, group: str, sections: list[Section], shift: int) -> None:
        """One header for each section that tools look up by name, and one for all the rest of the group."""
        named = [s for s in sections if s in (self._headers.mark, self.unwind.index, self.unwind.frames, self._dynamic)]
        rest = sections[sections.index(named[-1]) + 1 :] if named else sections
        spans = [(section.name, section.address, section.address + section.size) for section in named]
        spans.append((f".larva.{group}", rest[0].address, rest[-1].address + rest[-1].size))
        for name, low, high in spans:
            kind, link = elf.SHT_NOBITS if group == BSS else elf.SHT_PROGBITS, 0
            if name == ".dynamic":
                kind = elf.SHT_DYNAMIC
                link = next((s.link for s in self._sections if s.type == elf.SHT_DYNSYM), 0)
            flags = elf.SHF_ALLOC | _SECTION_FLAGS[group]
            header = SectionHeader(0, kind, flags, low, low + shift, high - low, link, 0, min(low & -low, 16), 0)
            self._placed[group] = self._set_section(None, name, header)

    def _set_section(self, index: int | None, name: str, header: SectionHeader) -> int:
        if index:
            self._sections[index] = header
            return index
        self._sections.append(header)
        self._names.append(name)
        return len(self._sections) - 1

    def _append(self, kind: int, contents: bytes | bytearray) -> SectionHeader:
        self.data += bytes(-len(self.data) % 8) + contents
        return SectionHeader(0, kind, 0, 0, len(self.data) - len(contents), len(contents), 0, 0, 1, 0)

    def _add_symbol_table(self, linker: Linker, moved: list[Function]) -> None:
        """Point function symbols at the copies and name the added code, for debuggers and profilers."""
        binary, old = self.binary, self.binary.symbol_table
        table = bytearray(elf.contents(binary.data, old) if old else bytes(elf.SYMBOL.size))
        names = bytearray(elf.contents(binary.data, binary.sections[old.link]) if old else b"\0")

        def add(name: str, kind: int, group: str, address: int, size: int) -> None:
            table.extend(elf.SYMBOL.pack(len(names), elf.STB_GLOBAL << 4 | kind, 0, self._placed[group], address, size))
            names.extend(name.encode() + b"\0")

        by_start = {function.start: function for function in moved}
        renamed = set()
        for index, symbol in enumerate(binary.symbols):
            if symbol.type == elf.STT_FUNC and (function := by_start.get(symbol.value)):
                place = (self._placed[TEXT], function.new_start, function.new_end - function.new_start)
                struct.pack_into("<HQQ", table, index * elf.SYMBOL.size + 6, *place)
                renamed.add(function)
        for function in moved:
            if function.name and function not in renamed:
                add(function.name, elf.STT_FUNC, TEXT, function.new_start, function.new_end - function.new_start)
        for linked in linker.objects:
            for key, definition in (linked.locals | linked.exports).items():
                if definition.section and definition.type in (elf.STT_FUNC, elf.STT_OBJECT):
                    name = key.partition("\0")[0]
                    if name:
                        add(name, definition.type, definition.section.group, definition.address, definition.size)

        names_index = self._set_section(old.link if old else None, ".strtab", self._append(elf.SHT_STRTAB, names))
        header = self._append(elf.SHT_SYMTAB, table)
        header = header._replace(link=names_index, info=old.info if old else 1, alignment=8, entry_size=elf.SYMBOL.size)
        self._set_section(binary.sections.index(old) if old else None, ".symtab", header)

    def _add_section_names(self) -> int:
        index = self.binary.header.names_section if self.binary.sections else None
        if self.binary.symbol_table and self.binary.symbol_table.link == index:
            index = None  # one table held both kinds of name, and now holds the symbols'
        index = self._set_section(index, ".shstrtab", SectionHeader(*[0] * 10))
        names = bytearray()
        offsets = []
        for name in self._names:
            offsets.append(len(names))
            names += name.encode() + b"\0"
        self._sections[index] = self._append(elf.SHT_STRTAB, names)
        self._sections = [s._replace(name_offset=offset) for s, offset in zip(self._sections, offsets, strict=True)]
        return index
