"""The number and pointer encodings of unwind and exception tables."""

from __future__ import annotations

import struct

from larva.objfile.leb128 import leb128_at
from larva.rewrite.binary import Binary

OMITTED = 0xFF
ULEB128, SLEB128, SIGNED_4 = 0x01, 0x09, 0x0B
RELATIVE, INDIRECT = 0x10, 0x80

FIXED_FORMATS = {
    code: struct.Struct("<" + letter)
    for code, letter in {0x00: "Q", 0x02: "H", 0x03: "I", 0x04: "Q", 0x0A: "h", 0x0B: "i", 0x0C: "q"}.items()
}


class Reader:
    """Reads forward from an address of the binary."""

    __slots__ = ("at", "base", "data")

    def __init__(self, binary: Binary, address: int) -> None:
        self.data = binary.view(address)
        self.base = address
        self.at = 0

    def byte(self) -> int:
        self.at += 1
        return self.data[self.at - 1]

    def unsigned(self) -> int:
        value, self.at = leb128_at(self.data, self.at)
        return value

    def signed(self) -> int:
        start = self.at
        value = self.unsigned()
        return value - (1 << 7 * (self.at - start)) if self.data[self.at - 1] & 0x40 else value

    def number(self, encoding: int) -> int:
        form = encoding & 0x0F
        if form in (ULEB128, SLEB128):
            return self.unsigned() if form == ULEB128 else self.signed()
        layout = FIXED_FORMATS[form]
        value: int = layout.unpack_from(self.data, self.at)[0]
        self.at += layout.size
        return value

    def pointer(self, encoding: int) -> int:
        """An address; for an indirect pointer, that of its slot. Zero stays zero."""
        if encoding & 0x70 not in (0, RELATIVE):
            raise ValueError(f"unknown pointer encoding {encoding:#x}")
        place = self.base + self.at
        value = self.number(encoding)
        return value + place if value and encoding & RELATIVE else value
