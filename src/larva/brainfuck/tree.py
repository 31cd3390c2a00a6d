"""A program as a tree. There is no node for `<` and `>`: each node names its cells by their offset from the pointer,
and the pointer moves only at the end of a loop's body."""

from __future__ import annotations

from larva.brainfuck import polynomials

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.brainfuck.polynomials import Polynomial


class Assign:
    """Give cells new values all at once, each computed from the old ones."""

    __slots__ = ("changes",)

    def __init__(self, changes: dict[int, Polynomial]) -> None:
        self.changes = changes


class Input:
    __slots__ = ("offset",)

    def __init__(self, offset: int) -> None:
        self.offset = offset


class Output:
    __slots__ = ("offset",)

    def __init__(self, offset: int) -> None:
        self.offset = offset


class Text:
    """Output that is known at compile time."""

    __slots__ = ("data",)

    def __init__(self, data: bytes) -> None:
        self.data = bytearray(data)


class Exit:
    __slots__ = ("code",)

    def __init__(self, code: int) -> None:
        self.code = code


class Loop:
    """While the cell at `offset` is not 0: run `body`, then move the pointer by `shift`.

    `leaves` gives the cells whose values are known after any pass, relative to the moved pointer. The other fields sum
    up the body; `cells` (all that it names) and `writes` mean nothing if it `wanders`.
    """

    __slots__ = ("body", "cells", "communicates", "leaves", "offset", "shift", "size", "wanders", "writes")

    def __init__(self, offset: int, body: list[Node], shift: int, leaves: dict[int, int] | None = None) -> None:
        self.offset = offset
        self.body = body
        self.shift = shift
        self.leaves = leaves or {}
        self.size: int = 2 + sum(map(size_of, body))
        self.wanders = False  # a loop inside moves the pointer
        self.communicates = False
        self.cells = {offset}
        self.writes: set[int] = set()
        for node in body:
            if isinstance(node, Assign):
                self.writes.update(node.changes)
                for value in node.changes.values():
                    self.cells.update(polynomials.cells_of(value))
            elif isinstance(node, Loop):
                self.wanders |= node.moves
                self.communicates |= node.communicates
                if not self.wanders:
                    self.cells |= node.cells
                    self.writes |= node.writes
            else:
                self.communicates = True
                if isinstance(node, Input | Output):
                    (self.writes if isinstance(node, Input) else self.cells).add(node.offset)
        self.cells |= self.writes

    @property
    def moves(self) -> bool:
        return self.wanders or self.shift != 0

    @property
    def runs_once(self) -> bool:
        """Whether it is an `if`."""
        return self.leaves.get(self.offset) == 0

    @property
    def reach(self) -> int:
        """How far its furthest cell lies from the one that it tests."""
        return max(max(self.cells) - self.offset, self.offset - min(self.cells))


Node = Assign | Input | Output | Text | Exit | Loop


def size_of(node: Node) -> int:
    """Roughly, how many instructions the node becomes."""
    if isinstance(node, Assign):
        return len(node.changes) + sum(map(polynomials.size, node.changes.values()))
    return node.size if isinstance(node, Loop) else 2
