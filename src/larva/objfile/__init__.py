"""Object files and libraries: reading their symbols, and writing them."""

from __future__ import annotations

import struct

from larva.objfile.symbols import Symbols
from larva.source import LarvaError

__all__ = ["Symbols", "read_exports", "read_symbols"]


def read_symbols(data: bytes, name: str = "the file") -> Symbols:
    """The link-time symbols of an object, archive or shared library in any format. `name` is for the error."""
    try:
        if data.startswith(b"\x7fELF"):
            from larva.objfile.read_elf import read
        elif data.startswith((b"MZ", b"\x64\x86", b"\x64\xaa", b"\x4c\x01", b"\0\0\xff\xff")):
            from larva.objfile.read_coff import read
        elif data.startswith((b"\xcf\xfa\xed\xfe", b"\xca\xfe\xba\xbe")):
            from larva.objfile.read_macho import read
        elif data.startswith(b"\0asm"):
            from larva.objfile.read_wasm import read
        elif data.startswith(b"!<arch>\n"):
            from larva.objfile.read_archive import read
        else:
            raise LarvaError(f"{name} is not an ELF, PE, COFF, Mach-O or WebAssembly file, or an archive of them")
        return read(data)
    except (struct.error, IndexError, ValueError, OverflowError):
        raise LarvaError(f"{name} is damaged, or not a 64-bit little-endian file") from None


def read_exports(data: bytes, name: str = "the file") -> list[str]:
    """The names that a library offers, sorted."""
    return sorted(set(read_symbols(data, name).defined))
