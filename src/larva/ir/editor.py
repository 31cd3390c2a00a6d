"""Replaces chosen instructions of a finished function by other code."""

from __future__ import annotations

from larva.ir import graph, ops
from larva.ir.builder import Builder
from larva.ir.module import Block, Function, Instr
from larva.ir.types import TUPLE, VOID

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence, Set

    from larva.ir.ops import Op


class Editor(Builder):
    """A builder that stands where an instruction stood.

        for instr in editor.visit({ops.CHECK_NULL}):
            editor.emit(...)

    The instruction is gone unless it is kept. The new code may branch, and the rest of the old block follows wherever
    it ends. It joins values with `join`, not with variables.
    """

    __slots__ = ("_replacements", "followers", "following", "original")

    def __init__(self, function: Function) -> None:
        self.function = function
        self.block = self.original = function.blocks[0]  # `original` held the instruction before any edit
        self.location = None
        self.followers: Sequence[Instr] = ()  # the `result`s and `catch` of a visited call, which share its fate
        self.following: Instr | None = None  # what comes after a visited call and those
        self._dead = Block()
        self._reached = set()
        self._replacements: dict[Instr, Instr] = {}

    def visit(self, wanted: Set[Op]) -> Iterator[Instr]:
        """Each instruction with one of these ops. Run it to the end."""
        function = self.function
        blocks, function.blocks = function.blocks, []
        last_parts = {}
        old_phis = []
        for block in blocks:
            function.blocks.append(block)
            old_phis += block.phis
            instrs = block.instrs
            positions = [position for position, instr in enumerate(instrs) if instr.op in wanted]
            if not positions:
                continue
            targets = block.targets
            self.block = self.original = block
            block.instrs = []
            done = 0
            for position in positions:
                instr = instrs[position]
                self.block.instrs += instrs[done:position]
                done = position + 1
                if instr.op.is_call:
                    while instrs[done].op is ops.RESULT or instrs[done].op is ops.CATCH:
                        done += 1
                    self.following = instrs[done]
                self.followers = instrs[position + 1 : done]
                self.location = instr.location
                yield instr
            self.block.instrs += instrs[done:]
            if self.block is not block and self.block is not self._dead:
                self.block.targets = targets
                last_parts[block] = self.block
        if last_parts:
            for phi in old_phis:
                phi.data = [last_parts.get(source, source) for source in phi.data]
        graph.substitute(function, self._replacements)

    def keep(self, instr: Instr) -> None:
        self.block.instrs.append(instr)
        self.block.instrs += self.followers

    def replace(self, old: Instr, new: Instr) -> None:
        self._replacements[old] = new

    def current(self, value: Instr) -> Instr:
        """What stands for `value` now. Only code written after a visit has ended needs to ask."""
        return graph.resolve(value, self._replacements)

    @property
    def is_caught(self) -> bool:
        """Whether the visited call has a `catch`."""
        return bool(self.followers) and self.followers[-1].op is ops.CATCH

    def replace_call(self, call: Instr, values: Sequence[Instr]) -> None:
        """Give the visited call's results and then, if it has a `catch`, what it threw."""
        if call.type is not VOID and call.type is not TUPLE:
            self._replacements[call] = values[0]
        for follower in self.followers:
            self._replacements[follower] = values[follower.data if follower.op is ops.RESULT else -1]

    def enter(self, block: Block) -> None:
        self.jump(block)
        self.function.blocks.append(block)
        self.block = block

    def leave(self, targets: list[Block]) -> None:
        """End the block, whose terminator the caller has added."""
        self.block.targets = targets
        self.block = self._dead

    def join(self, block: Block, arrivals: list[tuple[Block, list[Instr]]]) -> list[Instr]:
        """Go on in `block`, which each of `arrivals` leads to with its own version of the values."""
        self.block = self._dead
        self.enter(block)
        if len(arrivals) == 1:
            return arrivals[0][1]
        sources = [source for source, _ in arrivals]
        for versions in zip(*[values for _, values in arrivals], strict=True):
            block.phis.append(Instr(ops.PHI, versions[0].type, list(versions), list(sources)))
        return list(block.phis)
