"""The choices on which Brainfuck programs disagree."""

from __future__ import annotations

from larva.source import LarvaError

DEFAULT_TAPE = 1 << 20
MAX_TAPE = 1 << 28
LEFT_ROOM = 4096
"""The cells to the left of the first."""

MAX_REACH = 256
"""How far from a cell that the program touches the compiled code may touch another, leaving it as it was."""


class Options:
    """`exit_code` is None unless the letter `e` is a command."""

    __slots__ = ("cell_bits", "eof", "exit_code", "mask", "tape")

    def __init__(self, cell_bits: int, eof: str, tape: int, exit_code: int | None) -> None:
        if cell_bits not in (8, 16, 32):
            raise LarvaError(f"a cell has 8, 16 or 32 bits, not {cell_bits}")
        if eof not in ("unchanged", "zero", "minus-one"):
            raise LarvaError(f"the end of input gives unchanged, zero or minus-one, not `{eof}`")
        if not 1 <= tape <= MAX_TAPE:
            raise LarvaError(f"the tape has from 1 to {MAX_TAPE} cells, not {tape}")
        if exit_code is not None and not 0 <= exit_code <= 255:
            raise LarvaError(f"an exit code is from 0 to 255, not {exit_code}")
        self.cell_bits = cell_bits
        self.mask = (1 << cell_bits) - 1
        self.eof = eof
        self.tape = tape
        self.exit_code = exit_code
