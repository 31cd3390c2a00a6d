"""Runs the start of a program at compile time, until it reads input or has taken too long."""

from __future__ import annotations

from larva.brainfuck.options import LEFT_ROOM, Options
from larva.brainfuck.polynomials import evaluate
from larva.brainfuck.tree import Assign, Loop, Node, Output, Text

MAX_STEPS = 30_000


class _LeftForRunTime(Exception):
    pass


class Evaluator:
    """`cells`, `pointer` and `output` are the state that the nodes not yet run start from."""

    __slots__ = ("_options", "_steps", "_undo", "cells", "output", "pointer")

    def __init__(self, options: Options) -> None:
        self.cells: dict[int, int] = {}
        self.pointer = 0
        self.output = bytearray()
        self._options = options
        self._steps = MAX_STEPS
        self._undo: dict[int, int] = {}

    def run(self, nodes: list[Node]) -> list[Node]:
        """Run as many whole nodes as possible, and give the others."""
        for position, node in enumerate(nodes):
            pointer, length = self.pointer, len(self.output)
            self._undo = {}
            try:
                self._run(node)
            except _LeftForRunTime:
                self.cells.update(self._undo)
                self.pointer = pointer
                del self.output[length:]
                return nodes[position:]
        return []

    def known(self, distance: int) -> dict[int, int]:
        """The cells of the tape within `distance` of the pointer, by their offsets."""
        positions = range(max(self.pointer - distance, -LEFT_ROOM), min(self.pointer + distance, self._options.tape))
        return {position - self.pointer: self.cells.get(position, 0) for position in positions}

    def _run(self, node: Node) -> None:
        if isinstance(node, Assign):
            values = [evaluate(value, self._read, self._options.mask) for value in node.changes.values()]
            for offset, value in zip(node.changes, values, strict=True):
                self._undo.setdefault(self.pointer + offset, self._read(offset))
                self.cells[self.pointer + offset] = value
        elif isinstance(node, Loop):
            while self._read(node.offset):
                for inner in node.body:
                    self._run(inner)
                self.pointer += node.shift
        elif isinstance(node, Output):
            self.output.append(self._read(node.offset) & 0xFF)
        elif isinstance(node, Text):
            self._steps -= len(node.data)
            self.output += node.data
        else:
            raise _LeftForRunTime

    def _read(self, offset: int) -> int:
        position = self.pointer + offset
        self._steps -= 1
        if self._steps < 0 or not -LEFT_ROOM <= position < self._options.tape:
            raise _LeftForRunTime
        return self.cells.get(position, 0)
