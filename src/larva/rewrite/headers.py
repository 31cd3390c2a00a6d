"""Finds a place for the longer table of program headers, and writes it.

Kernels before 5.18, and emulators, assume that an executable's table is in its first segment. So where what follows
the table is known only to the loader (its name, notes, symbol tables), that moves instead. Otherwise the table starts
the new read-only segment.
"""

from __future__ import annotations

from larva.rewrite import elf
from larva.rewrite.binary import MARK, Binary
from larva.rewrite.elf import SectionHeader, Segment
from larva.rewrite.objects import READ_ONLY, Object, Section

_NEW_SEGMENTS = 4  # code, read-only data, data, and the index of the unwind table
_MOVABLE = (".interp", ".note.", ".hash", ".gnu.hash", ".dynsym", ".dynstr", ".gnu.version")
_TAGS_OF_MOVABLE = (
    elf.DT_HASH,
    elf.DT_GNU_HASH,
    elf.DT_SYMTAB,
    elf.DT_STRTAB,
    elf.DT_VERSYM,
    elf.DT_VERNEED,
    elf.DT_VERDEF,
)


class ProgramHeaders:
    def __init__(self, binary: Binary, program: Object) -> None:
        self._binary = binary
        self._kept = [segment for segment in binary.segments if segment.type != elf.PT_GNU_EH_FRAME]
        self.count = len(self._kept) + _NEW_SEGMENTS
        self._size = self.count * elf.SEGMENT.size
        self._displaced = self._find_displaced()  # file offsets
        self._lead = self._displaced.start % 16  # keeps what moves aligned
        if self._displaced:
            first = bytes(self._lead) + binary.data[self._displaced.start : self._displaced.stop]
        else:
            first = bytes(self._size)
        self._first = program.add(Section(".headers", READ_ONLY, first, alignment=16))
        self.mark = program.add(Section(".larva.mark", READ_ONLY, MARK, alignment=1))

    def _find_displaced(self) -> range:
        """The bytes that must move for the table to grow where it is; empty if they cannot."""
        binary = self._binary
        start = binary.header.segments_offset
        if binary.is_library or binary.is_static or start != elf.HEADER.size:
            return range(0)
        spans = [(s.offset, s.file_size) for s in self._kept if s.type not in (elf.PT_LOAD, elf.PT_PHDR)]
        named = [
            (s, name) for s, name in zip(binary.sections, binary.section_names, strict=True) if s.flags & elf.SHF_ALLOC
        ]
        spans += [(section.offset, section.size) for section, _ in named]
        low, high = start + binary.header.segment_count * elf.SEGMENT.size, start + self._size
        for offset, size in sorted(spans):
            if offset < high:
                high = max(high, offset + size)
        inside = [name for section, name in named if section.offset < high]
        is_movable = bool(inside) and all(name.startswith(_MOVABLE) for name in inside)
        return range(low, high) if is_movable and high <= binary.loads[0].file_size else range(0)

    def write(
        self,
        data: bytearray,
        sections: list[SectionHeader],
        shift: int,
        loads: list[Segment],
        tables: dict[int, Section],
    ) -> int:
        """Gives the table's offset. `shift` turns new addresses into offsets; `tables` replace segments, by type."""
        binary, displaced = self._binary, self._displaced

        def placed(segment: Segment, address: int, size: int) -> Segment:
            return Segment(
                segment.type, segment.flags, address + shift, address, address, size, size, segment.alignment
            )

        def new_address(offset: int) -> int:
            return self._first.address + self._lead + offset - displaced.start

        segments = []
        for segment in [*self._kept, Segment(elf.PT_GNU_EH_FRAME, elf.PF_R, 0, 0, 0, 0, 0, 4)]:
            if segment.type == elf.PT_PHDR and displaced:
                segments.append(segment._replace(file_size=self._size, size=self._size))
            elif segment.type == elf.PT_PHDR:
                segments.append(placed(segment, self._first.address, self._size))
            elif segment.type in tables:
                segments.append(placed(segment, tables[segment.type].address, tables[segment.type].size))
            elif segment.type != elf.PT_LOAD and segment.offset in displaced:
                segments.append(placed(segment, new_address(segment.offset), segment.size))
            else:
                segments.append(segment)
            if segment is binary.loads[-1]:
                segments += loads

        for index, section in enumerate(binary.sections):
            if section.offset in displaced:
                address = new_address(section.offset)
                sections[index] = section._replace(address=address, offset=address + shift)
                for tag in _TAGS_OF_MOVABLE:
                    if binary.tags.get(tag) == section.address:
                        binary.change_tag(data, tag, address)

        offset = binary.header.segments_offset if displaced else self._first.address + shift
        data[offset : offset + self._size] = b"".join(elf.SEGMENT.pack(*segment) for segment in segments)
        return offset
