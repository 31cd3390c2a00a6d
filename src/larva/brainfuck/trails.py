"""Programs walk along an array and then scan back to its start. The way back need not be searched: the walk has just
found all those cells not to be 0. A trail remembers such a stretch for as long as nothing can have written to it."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from larva.brainfuck.tree import Loop
    from larva.ir import Instr

_MAX_TRAILS = 4


class Trail:
    """A loop that tests the cell at `offset` took the pointer from `start` to `end`, in steps of `stride`.

    `pointer` says where the pointer is now: still at the "end", somewhere "beyond" it, or "lost".
    """

    __slots__ = ("end", "offset", "pointer", "start", "stride")

    def __init__(self, start: Instr, end: Instr, offset: int, stride: int, pointer: str = "end") -> None:
        self.start = start
        self.end = end
        self.offset = offset
        self.stride = stride
        self.pointer = pointer

    def survives(self, writes: Collection[int]) -> bool:
        """Whether writing the cells at these offsets leaves the trail alone."""
        if self.pointer == "lost":
            return not writes
        behind = (write - self.offset for write in writes if (write - self.offset) * self.stride < 0)
        return all(self.pointer == "end" and distance % self.stride for distance in behind)

    def moved(self, shift: int) -> Trail:
        is_beyond = self.pointer != "lost" and shift * self.stride > 0
        return Trail(self.start, self.end, self.offset, self.stride, "beyond" if is_beyond else "lost")


def after_writes(trails: list[Trail], writes: Collection[int]) -> list[Trail]:
    return [trail for trail in trails if trail.survives(writes)]


def after_loop(trails: list[Trail], loop: Loop, start: Instr, end: Instr) -> list[Trail]:
    """The trails that are left when `loop` has taken the pointer from `start` to `end`, the newest last."""
    if loop.wanders:
        return []
    if not loop.shift:
        return after_writes(trails, loop.writes)
    trails = after_writes([trail.moved(loop.shift) for trail in trails[-_MAX_TRAILS:]], loop.writes)
    # A cell that the loop writes before it gets there is tested afterwards.
    passed = (write - loop.offset for write in loop.writes if (write - loop.offset) * loop.shift <= 0)
    if all(distance % loop.shift for distance in passed):
        trails.append(Trail(start, end, loop.offset, loop.shift))
    return trails


def leading_back(trails: list[Trail], scan: Loop) -> Trail | None:
    """The newest trail that `scan` may be about to retrace."""
    for trail in reversed(trails):
        steps, aside = divmod(scan.offset - trail.offset, trail.stride)
        if trail.stride == -scan.shift and (trail.pointer != "end" or (not aside and -1 <= steps <= 1)):
            return trail
    return None
