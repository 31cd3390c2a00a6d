"""Where and how often values are read: what the allocator goes by when it has to choose among them."""

from __future__ import annotations

from bisect import bisect_left

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.backend.x64.flow import Loop, Node
    from larva.ir import Instr

_FAR = 1 << 30
_UNREAD: tuple[list[int], list[float], int] = ([], [0.0], 0)


class Usage:
    """Steps are numbered through the function. Many functions ask nothing more, so the rest waits to be asked."""

    __slots__ = ("_calls", "_nodes", "_reads")

    def __init__(self, nodes: list[Node]) -> None:
        self._nodes = nodes
        # For each value its positions, the running total of their frequencies, and a number that breaks ties.
        self._reads: dict[Instr, tuple[list[int], list[float], int]] = {}
        self._calls = [0.0]  # a running total, by node
        position = 0
        for node in nodes:
            node.start = position
            position += len(node.steps)
            self._calls.append(self._calls[-1] + (0 if node.is_cold else node.calls * node.frequency))

    def _of(self, value: Instr) -> tuple[list[int], list[float], int]:
        reads = self._reads
        if not reads:
            for node in self._nodes:
                for position, step in enumerate(node.steps, node.start):
                    for read in step[2]:
                        if read in reads:
                            positions, totals, _ = reads[read]
                            positions.append(position)
                            totals.append(totals[-1] + node.frequency)
                        else:
                            reads[read] = ([position], [0.0, node.frequency], len(reads))
        return reads.get(value, _UNREAD)

    def is_read(self, value: Instr, first: int, last: int) -> bool:
        positions = self._of(value)[0]
        index = bisect_left(positions, first)
        return index < len(positions) and positions[index] <= last

    def distance(self, value: Instr, position: int, loop: Loop | None) -> int:
        """How many steps lie before the value's next use, going round the loop before leaving it."""
        positions = self._of(value)[0]
        index = bisect_left(positions, position)
        following = positions[index] if index < len(positions) else _FAR
        if loop is None or following < _end(loop):
            return following - position
        index = bisect_left(positions, loop.header.start)
        if index < len(positions) and positions[index] < position:
            return _end(loop) - position + positions[index] - loop.header.start
        return _FAR + following

    def weight(self, value: Instr, loop: Loop) -> float:
        """How often the loop reads the value."""
        positions, totals, _ = self._of(value)
        return totals[bisect_left(positions, _end(loop))] - totals[bisect_left(positions, loop.header.start)]

    def ranked(self, loop: Loop) -> dict[Instr, float]:
        """The weights of the values that enter the loop and are read in it, heaviest first."""
        rows = [(-self.weight(value, loop), self._of(value)[2], value) for value in loop.header.live_in]
        return {value: -weight for weight, _, value in sorted([row for row in rows if row[0]])}

    def calls_in(self, loop: Loop) -> float:
        return self._calls[loop.last.index + 1] - self._calls[loop.header.index]


def _end(loop: Loop) -> int:
    return loop.last.start + len(loop.last.steps)
