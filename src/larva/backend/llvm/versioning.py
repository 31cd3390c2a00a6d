"""Puts a copy without bounds checks in front of each counted loop, so that LLVM can vectorise and unroll it.

    count = the passes before an exit is taken
    if each index is in bounds in the first and the last of them:
        run `count` passes of the copy
    the original loop

The original takes over wherever the copy leaves off. So it still takes every exit, and makes every panic in its turn.
"""

from __future__ import annotations

from larva.backend.llvm.counted_loops import CountedLoop, Limit, find_counted_loops
from larva.ir import ops
from larva.ir.editor import Editor
from larva.ir.module import Block, Function, Instr, constant
from larva.ir.types import I32, I64, REF, VOID

_MIN_PASSES = 4  # fewer do not repay the tests
_WRAPPING = (ops.ADD, ops.SUB, ops.MUL)


def version_loops(function: Function) -> list[Instr]:
    """Gives the instruction that repeats each original loop, which will now seldom run for long."""
    loops = find_counted_loops(function)
    for loop in loops:
        _Versioning(function, loop).run()
    return [loop.latch.instrs[-1] for loop in loops]


class _Versioning:
    __slots__ = ("_early", "_editor", "_give_up", "_loop", "_not_null", "_slopes")

    def __init__(self, function: Function, loop: CountedLoop) -> None:
        self._loop = loop
        self._editor = Editor(function)
        self._give_up = Block()
        self._early: dict[Instr, Instr] = {}  # the invariant values, and the others with a slope in the first pass
        self._slopes: dict[Instr, Instr] = {}
        self._not_null: set[Instr] = set()

    def run(self) -> None:
        loop, editor = self._loop, self._editor
        header, start = loop.blocks[0], Block()
        loop.entry.targets = [start if target is header else target for target in loop.entry.targets]
        self._begin(start)
        count = self._compute_early()
        indices = self._test_ranges(count)
        last, copies = self._copy(count, indices)
        self._begin(self._give_up)
        editor.jump(header)
        for phi in header.phis:
            following = loop.from_latch(phi)
            phi.args = [loop.from_entry(phi), following, copies.get(following, following)]
            phi.data = [self._give_up, loop.latch, last]

    def _begin(self, block: Block) -> None:
        self._editor.function.blocks.append(block)
        self._editor.block = block

    def _require(self, condition: Instr, outcome: bool = True) -> None:
        editor, onward = self._editor, Block()
        editor.emit(ops.BRANCH, VOID, [condition], outcome)
        editor.leave([onward, self._give_up] if outcome else [self._give_up, onward])
        self._begin(onward)

    def _first(self, value: Instr) -> Instr:
        return self._early.get(value, value)

    def _compute_early(self) -> Instr:
        """Emit what can be known before the loop, in its order, and give the count of passes."""
        loop, editor = self._loop, self._editor
        for phi in loop.blocks[0].phis:
            if phi in loop.slopes:
                step = loop.from_latch(phi)
                self._early[phi] = loop.from_entry(phi)
                self._slopes[phi] = editor.binary(step.op, constant(I32, 0), step.args[1])
        count = None
        for instr in (instr for block in loop.blocks for instr in block.instrs):
            editor.location = instr.location or editor.location
            if instr in loop.invariant or instr in loop.slopes:
                self._hoist(instr)
            elif instr in loop.fixed:
                self._require(self._first(instr.args[0]), loop.fixed[instr])
            elif instr in loop.limits:
                passes = self._passes_within(loop.limits[instr])
                count = editor.select(editor.compare(ops.SLT, passes, count), passes, count) if count else passes
        assert count is not None
        return count

    def _hoist(self, instr: Instr) -> None:
        editor = self._editor
        args = [self._first(arg) for arg in instr.args]
        if instr.op in (ops.LOAD, ops.LENGTH) and instr in self._loop.speculative:
            # Its null check may be gone because of a test that stays in the loop.
            base = args[0].args[0] if args[0].op is ops.INDEX else args[0]
            if base.type is REF and base not in self._not_null:
                self._not_null.add(base)
                self._require(editor.is_null(base), outcome=False)
        # What was proved not to overflow inside the loop may do so here.
        self._early[instr] = editor.emit(instr.op, instr.type, args, None if instr.op in _WRAPPING else instr.data)
        if instr in self._loop.slopes:
            unchanging = args if instr.op in (ops.MUL, ops.SHL) else [constant(I32, 0)] * 2
            left, right = (self._slopes.get(arg, other) for arg, other in zip(instr.args, unchanging, strict=True))
            self._slopes[instr] = editor.binary(instr.op, left, right)

    def _passes_within(self, limit: Limit) -> Instr:
        editor = self._editor
        low, high = (editor.resize(self._first(side), I64, signed=True) for side in (limit.low, limit.high))
        gap = editor.binary(ops.SUB, high, low)
        rounded = editor.binary(ops.ADD, gap, constant(I64, limit.inclusive + limit.closing - 1))
        self._require(editor.compare(ops.SLE, constant(I64, _MIN_PASSES * limit.closing), rounded))
        return editor.binary(ops.UDIV, rounded, constant(I64, limit.closing))

    def _test_ranges(self, count: Instr) -> dict[Instr, tuple[Instr, Instr]]:
        """Gives the first value and the slope of each index, in 64 bits."""
        editor = self._editor
        steps = editor.binary(ops.SUB, count, constant(I64, 1))
        indices = {}
        for index, length in self._loop.ranges.values():
            first = editor.resize(self._first(index), I64, signed=False)
            slope = editor.resize(self._slopes[index], I64, signed=True)
            last = editor.binary(ops.ADD, first, editor.binary(ops.MUL, slope, steps))
            bound = editor.resize(self._first(length), I64, signed=False)
            self._require(editor.binary(ops.AND, *(editor.compare(ops.ULT, end, bound) for end in (first, last))))
            indices[index] = (first, slope)
        return indices

    def _copy(self, count: Instr, indices: dict[Instr, tuple[Instr, Instr]]) -> tuple[Block, dict[Instr, Instr]]:
        """Emit the copy. Gives the block from which it goes on to the original, and its version of each value."""
        loop, editor = self._loop, self._editor
        header, before, again = loop.blocks[0], editor.block, Block()
        blocks = {block: Block() for block in loop.blocks}
        copies = {instr: early for instr, early in self._early.items() if instr in loop.invariant}
        made = []
        passes = Instr(ops.PHI, I64, [constant(I64, 0)], [before, again])
        editor.jump(blocks[header])
        for block, copy in blocks.items():
            self._begin(copy)
            for phi in block.phis:
                if block is header:
                    args, sources = [loop.from_entry(phi), loop.from_latch(phi)], [before, again]
                else:
                    args, sources = phi.args, [blocks[source] for source in phi.data]
                copies[phi] = Instr(ops.PHI, phi.type, args, sources)
                copy.phis.append(copies[phi])
            made += copy.phis
            for instr in block.instrs:
                editor.location = instr.location
                if instr.op is ops.ZEXT and instr.type is I64 and instr.args[0] in indices:
                    # Spelt in 64 bits, so that LLVM need not wonder whether it wraps.
                    first, slope = indices[instr.args[0]]
                    advance = editor.emit(ops.MUL, I64, [slope, passes], True)
                    copies[instr] = editor.emit(ops.ADD, I64, [first, advance], True)
                elif instr not in copies and not loop.decides(instr):
                    copies[instr] = editor.emit(instr.op, instr.type, instr.args, instr.data)
                    made.append(copies[instr])
            if loop.decides(block.instrs[-1]):
                editor.emit(ops.JUMP, VOID, [])
            editor.leave([again if to is header else blocks[to] for to in block.targets if to in blocks])
        for instr in made:
            instr.args = [copies.get(arg, arg) for arg in instr.args]
        self._begin(again)
        blocks[header].phis.append(passes)
        passes.args.append(editor.emit(ops.ADD, I64, [passes, constant(I64, 1)], True))
        editor.branch(editor.compare(ops.SLT, passes.args[1], count), blocks[header], header)
        return again, copies
