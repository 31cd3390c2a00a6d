"""A finished executable or shared object, read the way the loader reads it: section headers are optional."""

from __future__ import annotations

import struct

from larva.rewrite import elf
from larva.rewrite.elf import SectionHeader, Segment, Symbol
from larva.source import LarvaError

# Is in the last read-only segment of every rewritten file, where even removing the section headers leaves it.
MARK = b"\x7frewritten by larva\0"


class Binary:
    """All addresses are the file's own virtual addresses. A malformed table raises one of `elf.MALFORMED`."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path = path
        self.data = data
        self.header = header = elf.read_header(path, data)
        if header.type not in (elf.ET_EXEC, elf.ET_DYN):
            raise LarvaError(f"{path} is not an executable or a shared object")
        table = elf.piece(data, header.segments_offset, header.segment_count * elf.SEGMENT.size)
        self.segments = [Segment._make(row) for row in elf.SEGMENT.iter_unpack(table)]
        self.loads = [segment for segment in self.segments if segment.type == elf.PT_LOAD]
        if any(load.offset + load.file_size > len(data) or load.file_size > load.size for load in self.loads):
            raise ValueError("a segment lies outside the file")
        self.end = max(load.address + load.size for load in self.loads)
        self.sections, self.section_names = elf.read_sections(data, header)
        self.code_ranges = self._find_code()
        self.dynamic = self._read_dynamic()
        self.tags = dict(self.dynamic)
        self._strings = self.read(self.tags[elf.DT_STRTAB], self.tags[elf.DT_STRSZ]) if self.dynamic else b""
        self.needed = [elf.string_at(self._strings, value) for tag, value in self.dynamic if tag == elf.DT_NEEDED]
        self.relocations = self._read_relocations()
        self.dynamic_symbols = self._read_dynamic_symbols()
        self.symbol_table = next((s for s in self.sections if s.type == elf.SHT_SYMTAB), None)
        self.symbols = self._read_symbol_table()
        # The table slots that the loader fills with a symbol's address, and that symbol's index.
        self.import_slots = {
            place: index for place, kind, index, _ in self.relocations if kind in (elf.R_GLOB_DAT, elf.R_JUMP_SLOT)
        }

        has_loader = self.segment(elf.PT_INTERP) is not None
        self.is_position_independent = header.type == elf.ET_DYN
        self.is_library = (
            self.is_position_independent
            and not self.tags.get(elf.DT_FLAGS_1, 0) & elf.DF_1_PIE
            and (elf.DT_SONAME in self.tags or not has_loader)
        )
        self.is_static = not self.is_library and not has_loader
        if reason := self._obstacle():
            raise LarvaError(f"cannot rewrite {path}: {reason}")

    def segment(self, kind: int) -> Segment | None:
        return next((segment for segment in self.segments if segment.type == kind), None)

    def section(self, name: str) -> SectionHeader | None:
        return self.sections[self.section_names.index(name)] if name in self.section_names else None

    def offset(self, address: int, size: int = 1) -> int:
        for load in self.loads:
            if load.address <= address <= load.address + load.file_size - size:
                return address - load.address + load.offset
        raise ValueError(f"{address:#x} is not in the file")

    def read(self, address: int, size: int) -> bytes:
        return elf.piece(self.data, self.offset(address, size), size)

    def view(self, address: int) -> memoryview:
        """The bytes from `address` to the end of its segment; empty where the file holds none."""
        for load in self.loads:
            if load.address <= address < load.address + load.file_size:
                return memoryview(self.data)[address - load.address + load.offset : load.offset + load.file_size]
        return memoryview(b"")

    def defined_symbols(self) -> list[Symbol]:
        return [
            symbol
            for symbol in self.symbols + self.dynamic_symbols
            if symbol.section != elf.SHN_UNDEF and symbol.name and symbol.type not in (elf.STT_SECTION, elf.STT_FILE)
        ]

    def stored_addresses(self) -> list[int]:
        """Every value in the data that may be an address in this file."""
        found = []
        for _, kind, index, addend in self.relocations:
            if kind in (elf.R_RELATIVE, elf.R_IRELATIVE):
                found.append(addend)
            elif kind == elf.R_64 and self.dynamic_symbols[index].section != elf.SHN_UNDEF:
                found.append(self.dynamic_symbols[index].value + addend)
        if not self.is_position_independent:
            # A fixed-address file needs no relocations, so any aligned word may be a pointer.
            low, high = self.code_ranges[0][0], self.code_ranges[-1][1]
            for load in self.loads:
                start = load.offset + -load.address % 8
                size = max(0, load.offset + load.file_size - start) & ~7
                words = memoryview(self.data)[start : start + size].cast("Q")
                found += [word for word in words if low <= word < high]
        return found

    def start_addresses(self) -> list[int]:
        """The functions that the kernel, the loader or the C library call unasked."""
        found = [self.header.entry, self.tags.get(elf.DT_INIT, 0), self.tags.get(elf.DT_FINI, 0)]
        arrays = [(s.address, s.size) for s in map(self.section, (".init_array", ".fini_array")) if s]
        for tag, size_tag in ((elf.DT_INIT_ARRAY, elf.DT_INIT_ARRAYSZ), (elf.DT_FINI_ARRAY, elf.DT_FINI_ARRAYSZ)):
            if tag in self.tags:
                arrays.append((self.tags[tag], self.tags[size_tag]))
        for start, size in dict.fromkeys(arrays):
            found += memoryview(self.read(start, size & ~7)).cast("Q")
            found += [addend for place, _, _, addend in self.relocations if start <= place < start + size]
        return found

    def glibc_imports(self) -> set[int]:
        """The indices of the dynamic symbols that glibc supplies."""
        if elf.DT_VERNEED not in self.tags or elf.DT_VERSYM not in self.tags:
            return set()
        versions = set()
        table, step = self.view(self.tags[elf.DT_VERNEED]), 1
        while step:
            _, count, _, offset, step = struct.unpack_from("<HHIII", table)
            for _ in range(count):
                _, _, version, name, following = struct.unpack_from("<IHHII", table, offset)
                if elf.string_at(self._strings, name).startswith("GLIBC_"):
                    versions.add(version)
                offset += following
            table = table[step:]
        chosen = memoryview(self.read(self.tags[elf.DT_VERSYM], 2 * len(self.dynamic_symbols))).cast("H")
        return {index for index, version in enumerate(chosen) if version in versions}

    def change_tag(self, data: bytearray, tag: int, value: int) -> None:
        """In a copy of the file, give a new value to an entry of the dynamic section."""
        if table := self.segment(elf.PT_DYNAMIC):
            index = [other for other, _ in self.dynamic].index(tag)
            elf.DYNAMIC.pack_into(data, self.offset(table.address) + index * elf.DYNAMIC.size, tag, value)

    def change_stored_addresses(self, data: bytearray, changes: dict[int, int]) -> None:
        """In a copy of the file, give new values to the relative relocations at some places."""
        for place, value in changes.items():
            struct.pack_into("<Q", data, self.offset(place, 8), value)
        if changes and self.tags.get(elf.DT_RELASZ):
            start, size = self.offset(self.tags[elf.DT_RELA]), elf.RELOCATION.size
            for index, (place, kind, _, _) in enumerate(self.relocations[: self.tags[elf.DT_RELASZ] // size]):
                if place in changes:
                    elf.RELOCATION.pack_into(data, start + index * size, place, kind, 0, changes[place])

    def _find_code(self) -> list[tuple[int, int]]:
        """The address ranges of the program's own code, in order. The loader's linkage tables are not among them."""
        executable = [(s.address, s.address + s.file_size) for s in self.loads if s.flags & elf.PF_X]
        sections = [
            (section.address, section.address + section.size)
            for section, name in zip(self.sections, self.section_names, strict=True)
            if section.flags & elf.SHF_EXECINSTR
            and not name.startswith((".plt", ".iplt"))
            and any(low <= section.address < section.address + section.size <= high for low, high in executable)
        ]
        return sorted(sections or executable)

    def _read_dynamic(self) -> list[tuple[int, int]]:
        segment = self.segment(elf.PT_DYNAMIC)
        entries = []
        if segment:
            for tag, value in elf.DYNAMIC.iter_unpack(self.read(segment.address, segment.file_size)):
                if tag == elf.DT_NULL:
                    break
                entries.append((tag, value))
        return entries

    def _read_relocations(self) -> list[tuple[int, int, int, int]]:
        found: list[tuple[int, int, int, int]] = []
        for tag, size_tag in ((elf.DT_RELA, elf.DT_RELASZ), (elf.DT_JMPREL, elf.DT_PLTRELSZ)):
            if self.tags.get(size_tag):
                found += elf.RELOCATION.iter_unpack(self.read(self.tags[tag], self.tags[size_tag]))
        if self.tags.get(elf.DT_RELRSZ):
            # Packed relocations: an address, then bitmaps (odd) that each cover the next 63 words.
            following = 0
            for (word,) in struct.iter_unpack("<Q", self.read(self.tags[elf.DT_RELR], self.tags[elf.DT_RELRSZ])):
                places = [following + 8 * bit for bit in range(63) if word >> bit & 2] if word & 1 else [word]
                following = following + 8 * 63 if word & 1 else word + 8
                found += [(at, elf.R_RELATIVE, 0, int.from_bytes(self.read(at, 8), "little")) for at in places]
        return found

    def _read_dynamic_symbols(self) -> list[Symbol]:
        if elf.DT_SYMTAB not in self.tags:
            return []
        count = 1 + max((index for _, _, index, _ in self.relocations), default=0)
        if elf.DT_HASH in self.tags:
            count = max(count, struct.unpack("<II", self.read(self.tags[elf.DT_HASH], 8))[1])
        elif elf.DT_GNU_HASH in self.tags:
            # Nothing states the count: it is where the chain of the last bucket ends.
            table = self.view(self.tags[elf.DT_GNU_HASH])
            buckets, first, filter_words = struct.unpack_from("<III", table)
            chains = 16 + 8 * filter_words + 4 * buckets
            last = max(struct.unpack_from(f"<{buckets}I", table, 16 + 8 * filter_words), default=0)
            while last and not table[chains + 4 * (last - first)] & 1:
                last += 1
            count = max(count, last + 1)
        return elf.read_symbols(self.read(self.tags[elf.DT_SYMTAB], count * elf.SYMBOL.size), self._strings)

    def _read_symbol_table(self) -> list[Symbol]:
        if self.symbol_table is None:
            return []
        names = elf.contents(self.data, self.sections[self.symbol_table.link])
        return elf.read_symbols(elf.contents(self.data, self.symbol_table), names)

    def _obstacle(self) -> str:
        soname = elf.string_at(self._strings, self.tags[elf.DT_SONAME]) if elf.DT_SONAME in self.tags else ""
        if len(self.loads) > 3 and MARK in bytes(self.view(self.loads[-2].address)):
            return "it is already instrumented or injected; start from the original"
        if not self.code_ranges:
            return "it holds no code"
        if elf.DT_TEXTREL in self.tags or self.tags.get(elf.DT_FLAGS, 0) & elf.DF_TEXTREL:
            return "the loader modifies its code (text relocations)"
        if any(load.flags & elf.PF_X and load.flags & elf.PF_W for load in self.loads):
            return "it has a writable and executable segment, so its code may change as it runs"
        if any(name.startswith((".gopclntab", ".go.buildinfo", ".note.go.")) for name in self.section_names):
            return "it is a Go program, whose runtime finds stack frames by the addresses of the original code"
        if any(symbol.name == "caml_frametable" for symbol in self.symbols + self.dynamic_symbols):
            return "it is an OCaml program, whose runtime finds stack frames by the addresses of the original code"
        if soname.startswith(("ld-linux", "ld-musl")):
            return "it is the dynamic loader"
        if self.is_library and any(name == "libc.so" or name.startswith("libc.musl") for name in self.needed):
            return "it is a library for musl, whose loader passes no arguments to initialisers"
        if self.is_library and not self.dynamic:
            return "it is a shared object without a dynamic section"
        if self.end - self.loads[0].address >= 1 << 30:
            return "it spans more than 1 GB of addresses"
        return ""
