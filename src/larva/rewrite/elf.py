"""The records of 64-bit little-endian ELF, shared by the readers and the writer.

They are unpacked with `struct` because a large binary has a million relocations and symbols.
"""

from __future__ import annotations

import struct
from typing import NamedTuple

from larva.source import LarvaError

ET_REL, ET_EXEC, ET_DYN = 1, 2, 3
EM_X86_64 = 62
PAGE = 4096

PT_LOAD, PT_DYNAMIC, PT_INTERP, PT_PHDR, PT_GNU_EH_FRAME = 1, 2, 3, 6, 0x6474E550
PF_X, PF_W, PF_R = 1, 2, 4

SHT_PROGBITS, SHT_SYMTAB, SHT_STRTAB, SHT_RELA, SHT_DYNAMIC, SHT_NOTE, SHT_NOBITS, SHT_REL = 1, 2, 3, 4, 6, 7, 8, 9
SHT_DYNSYM, SHT_INIT_ARRAY, SHT_GROUP = 11, 14, 17
SHF_WRITE, SHF_ALLOC, SHF_EXECINSTR, SHF_TLS = 1, 2, 4, 0x400
SHN_UNDEF, SHN_ABS, SHN_COMMON = 0, 0xFFF1, 0xFFF2

STB_LOCAL, STB_GLOBAL, STB_WEAK = 0, 1, 2
STT_NOTYPE, STT_OBJECT, STT_FUNC, STT_SECTION, STT_FILE, STT_TLS, STT_GNU_IFUNC = 0, 1, 2, 3, 4, 6, 10

DT_NULL, DT_NEEDED, DT_PLTRELSZ, DT_HASH, DT_STRTAB, DT_SYMTAB, DT_RELA, DT_RELASZ = 0, 1, 2, 4, 5, 6, 7, 8
DT_STRSZ, DT_INIT, DT_FINI, DT_SONAME, DT_TEXTREL, DT_JMPREL, DT_FLAGS = 10, 12, 13, 14, 22, 23, 30
DT_INIT_ARRAY, DT_FINI_ARRAY, DT_INIT_ARRAYSZ, DT_FINI_ARRAYSZ, DT_RELRSZ, DT_RELR = 25, 26, 27, 28, 35, 36
DT_GNU_HASH, DT_VERSYM, DT_FLAGS_1, DT_VERNEED = 0x6FFFFEF5, 0x6FFFFFF0, 0x6FFFFFFB, 0x6FFFFFFE
DT_VERDEF = 0x6FFFFFFC
DF_TEXTREL, DF_1_PIE = 4, 0x8000000

R_NONE, R_64, R_PC32, R_PLT32, R_GLOB_DAT, R_JUMP_SLOT, R_RELATIVE, R_GOTPCREL = 0, 1, 2, 4, 6, 7, 8, 9
R_32, R_32S, R_PC64, R_IRELATIVE, R_GOTPCRELX, R_REX_GOTPCRELX = 10, 11, 24, 37, 41, 42

HEADER = struct.Struct("<16sHHIQQQIHHHHHH")
SEGMENT = struct.Struct("<IIQQQQQQ")
SECTION = struct.Struct("<IIQQQQIIQQ")
SYMBOL = struct.Struct("<IBBHQQ")
RELOCATION = struct.Struct("<QIIq")  # place, type, symbol index, addend
DYNAMIC = struct.Struct("<qQ")

# What reading a table raises when an offset or a count in the file is wrong.
MALFORMED = (struct.error, IndexError, KeyError, ValueError, OverflowError)


class Header(NamedTuple):
    identity: bytes
    type: int
    machine: int
    version: int
    entry: int
    segments_offset: int
    sections_offset: int
    flags: int
    size: int
    segment_size: int
    segment_count: int
    section_size: int
    section_count: int
    names_section: int


class Segment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    physical_address: int
    file_size: int
    size: int
    alignment: int


class SectionHeader(NamedTuple):
    name_offset: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int
    alignment: int
    entry_size: int


class Symbol(NamedTuple):
    name: str
    binding: int
    type: int
    section: int
    value: int
    size: int


def align(value: int, alignment: int) -> int:
    return -(-value // alignment) * alignment


def read_header(name: str, data: bytes) -> Header:
    if not data.startswith(b"\x7fELF"):
        raise LarvaError(f"{name} is not an ELF file")
    header = Header._make(HEADER.unpack_from(data))
    if data[4:6] != b"\2\1" or header.machine != EM_X86_64:
        raise LarvaError(f"{name} is not for x86-64")
    return header


def piece(data: bytes, offset: int, size: int) -> bytes:
    if offset + size > len(data):
        raise ValueError("past the end of the file")
    return data[offset : offset + size]


def string_at(table: bytes, offset: int) -> str:
    return table[offset : table.index(0, offset)].decode(errors="replace")


def read_sections(data: bytes, header: Header) -> tuple[list[SectionHeader], list[str]]:
    """The section headers and their names."""
    table = piece(data, header.sections_offset, header.section_count * SECTION.size)
    sections = [SectionHeader._make(row) for row in SECTION.iter_unpack(table)]
    if not sections:
        return [], []
    if any(s.type != SHT_NOBITS and s.offset + s.size > len(data) for s in sections):
        raise ValueError("past the end of the file")
    names = contents(data, sections[header.names_section])
    return sections, [string_at(names, section.name_offset) for section in sections]


def contents(data: bytes, section: SectionHeader) -> bytes:
    return piece(data, section.offset, section.size)


def read_symbols(table: bytes, names: bytes) -> list[Symbol]:
    return [
        Symbol(string_at(names, name), info >> 4, info & 15, section, value, size)
        for name, info, _, section, value, size in SYMBOL.iter_unpack(table)
    ]
