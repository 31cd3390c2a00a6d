"""A function's prologue and epilogue.

From the stack pointer up, a frame holds the stack arguments of calls, slots and homes, saved vector registers, pushed
registers and the return address.
"""

from __future__ import annotations

from larva.backend.x64 import encoding as x
from larva.backend.x64.conventions import SCRATCH
from larva.backend.x64.encoding import NO_INDEX, RAX, RBP, RSP, XMM0, encode
from larva.objfile import write_contents as contents
from larva.source import LarvaError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.backend.x64.unit import Unit
    from larva.objfile.write_contents import FrameEvent, Relocation

_PAGE = 4096
_LARGEST = 1 << 30


class Frame:
    """`depth` is the distance from the stack pointer up to where it was at the call."""

    __slots__ = ("depth", "epilogue", "epilogue_events", "events", "prologue", "relocations")

    def __init__(self, unit: Unit, size: int, touched: int, makes_calls: bool) -> None:
        self.prologue = self.epilogue = b""
        self.events: list[FrameEvent] = []
        self.epilogue_events: list[FrameEvent] = []
        self.relocations: list[Relocation] = []
        touched &= unit.registers.preserved
        saved = [register for register in range(touched.bit_length()) if touched >> register & 1]
        pushed = [RBP] * unit.registers.has_frame_pointer + [register for register in saved if register < XMM0]
        vectors = []
        for register in saved:
            if register >= XMM0:
                size += -size % 16
                vectors.append((register, size))
                size += 16
        if size or makes_calls:
            size += -(size + 8 * len(pushed) + 8) % 16
        if size > _LARGEST:
            raise LarvaError(f"a function's variables take {size} bytes of stack, and the most is {_LARGEST}")
        self.depth = size + 8 * len(pushed) + 8

        for register in pushed:
            self._enter(encode(x.PUSH, other=register), contents.PUSHED, register, 0)
            if register == RBP and unit.registers.has_frame_pointer:
                self._enter(encode(x.LOAD, 8, RBP, RSP), contents.FRAMED, RBP, 0)
        if size:
            self._allocate(size, unit.settings.target.os == "windows")
        for register, offset in vectors:
            place = (RSP, NO_INDEX, 1, offset)
            self._enter(encode(x.STORE_VECTOR, 4, register, place), contents.SAVED, register - XMM0, offset)
            self.epilogue += encode(x.LOAD_VECTOR, 4, register, place)
        if self.events:
            self._leave(b"", contents.LEAVING, 0)
            if size:
                self._leave(_adjust(x.ADD, size), contents.RELEASED, size)
            for register in reversed(pushed):
                self._leave(encode(x.POP, other=register), contents.RELEASED, 8)
            self._leave(encode(x.RET), contents.LEFT, 0)
        else:
            self.epilogue = encode(x.RET)

    def _enter(self, code: bytes, event: int, register: int, amount: int) -> None:
        self.prologue += code
        self.events.append((len(self.prologue), event, register, amount))

    def _leave(self, code: bytes, event: int, amount: int) -> None:
        self.epilogue += code
        self.epilogue_events.append((len(self.epilogue), event, 0, amount))

    def _allocate(self, size: int, is_windows: bool) -> None:
        """A large frame touches each of its pages in turn, so that it cannot step over the stack's guard page."""
        if size < _PAGE:
            self._enter(_adjust(x.SUB, size), contents.ALLOCATED, 0, size)
        elif is_windows:
            self.prologue += encode(x.LOAD_IMMEDIATE, 4, 0, RAX, size) + encode(x.CALL)
            self.relocations.append((len(self.prologue) - 4, contents.CALL, "__chkstk", 0))
            self._enter(encode(x.SUB.into_register, 8, RSP, RAX), contents.ALLOCATED, 0, size)
        else:
            pages = size - size % _PAGE
            self._enter(encode(x.LEA, 8, SCRATCH, (RSP, NO_INDEX, 1, -pages)), contents.ANCHORED, SCRATCH, pages)
            loop = _adjust(x.SUB, _PAGE) + encode(x.TEST, 4, RAX, (RSP, NO_INDEX, 1, 0))
            loop += encode(x.CMP.into_register, 8, RSP, SCRATCH)
            self.prologue += loop + encode(x.SHORT_JUMP[x.NOT_EQUAL], immediate=-len(loop) - 2)
            self._enter(_adjust(x.SUB, size - pages), contents.ALLOCATED, 0, size)


def _adjust(arithmetic: x.Arithmetic, amount: int) -> bytes:
    return encode(arithmetic.small if amount < 128 else arithmetic.immediate, 8, 0, RSP, amount)
