"""Finds the innermost loops whose count of passes, and whose bounds checks, can be worked out before they start."""

from __future__ import annotations

from larva.ir import graph, ops
from larva.ir.module import Block, Function, Instr
from larva.ir.types import BOOL, I32, REF

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

_MAX_INSTRUCTIONS = 400
_MAY_TRAP = (ops.SDIV, ops.UDIV, ops.SREM, ops.UREM)
_HARMLESS = (ops.LOAD, ops.STORE, ops.GUARD, ops.JUMP, ops.BRANCH, ops.SWITCH)


class Limit:
    """The loop goes on while `low < high`, or `low <= high` if `inclusive`. Each pass brings them `closing` nearer."""

    __slots__ = ("closing", "high", "inclusive", "low")

    def __init__(self, low: Instr, high: Instr, inclusive: bool, closing: int) -> None:
        self.low = low
        self.high = high
        self.inclusive = inclusive
        self.closing = closing


class CountedLoop:
    """`blocks` start with the header, which is entered from `entry` and repeated from `latch`.

    `invariant` values are the same in each pass, and safe to compute early in their order; a pass may skip those that
    are `speculative`. `slopes` has the i32 values that change by the same amount in each pass, with that amount if it
    is a constant. The guards and exits that can be decided early are `limits`, `ranges` (an index and a length) and
    `fixed` (the value that their condition must have).
    """

    __slots__ = (
        "blocks",
        "defined",
        "entry",
        "fixed",
        "invariant",
        "latch",
        "limits",
        "ranges",
        "slopes",
        "speculative",
    )

    def __init__(self, blocks: list[Block], entry: Block, latch: Block) -> None:
        self.blocks = blocks
        self.entry = entry
        self.latch = latch
        self.defined = {instr for block in blocks for instr in (*block.phis, *block.instrs)}
        self.invariant: set[Instr] = set()
        self.speculative: set[Instr] = set()
        self.slopes: dict[Instr, int | None] = {}
        self.limits: dict[Instr, Limit] = {}
        self.ranges: dict[Instr, tuple[Instr, Instr]] = {}
        self.fixed: dict[Instr, bool] = {}

    def is_invariant(self, value: Instr) -> bool:
        return value in self.invariant or value not in self.defined

    def decides(self, test: Instr) -> bool:
        return test in self.limits or test in self.ranges or test in self.fixed

    def from_latch(self, phi: Instr) -> Instr:
        position: int = phi.data.index(self.latch)
        return phi.args[position]

    def from_entry(self, phi: Instr) -> Instr:
        position: int = phi.data.index(self.entry)
        return phi.args[position]


def find_counted_loops(function: Function) -> list[CountedLoop]:
    return [loop for loop in _innermost_loops(function) if _Analysis(loop).run()]


def _innermost_loops(function: Function) -> Iterator[CountedLoop]:
    """The small loops that hold no other, and have one way in and one way round."""
    positions = {block: position for position, block in enumerate(graph.reverse_postorder(function))}
    back_edges = [(block, to) for block in positions for to in block.targets if positions[to] <= positions[block]]
    if not back_edges or len(positions) != len(function.blocks):
        return
    sources = graph.predecessors(function)
    headers = {header for _, header in back_edges}
    for latch, header in back_edges:
        if len(sources[header]) != 2:
            continue
        members, work, size = {header}, [latch], len(header.instrs)
        while work and size <= _MAX_INSTRUCTIONS:
            block = work.pop()
            if block not in members:
                members.add(block)
                work += sources[block]
                is_foreign = block in headers or positions[block] < positions[header]
                size += _MAX_INSTRUCTIONS if is_foreign else len(block.instrs)
        entry = sources[header][sources[header][0] is latch]
        if size <= _MAX_INSTRUCTIONS and entry not in members and latch.targets.count(header) == 1:
            yield CountedLoop(sorted(members, key=positions.__getitem__), entry, latch)


class _Analysis:
    __slots__ = ("_checked", "_may_speculate", "_stores", "loop")

    def __init__(self, loop: CountedLoop) -> None:
        self.loop = loop
        self._stores = [instr for block in loop.blocks for instr in block.instrs if instr.op is ops.STORE]
        self._checked: set[Instr] = set()  # invariant indices whose bounds are checked early
        self._may_speculate = True

    def run(self) -> bool:
        """Fill in the loop, and tell whether a copy without its checks is possible and worth having."""
        loop = self.loop
        if not all(_is_harmless(instr) for block in loop.blocks for instr in block.instrs):
            return False
        for phi in loop.blocks[0].phis:
            self._find_induction(phi)
        certain: Block | None = loop.blocks[0]  # the next block that each pass runs
        guards_left = 0
        for block in loop.blocks:
            for instr in block.instrs[:-1]:
                if instr.op is ops.GUARD:
                    guards_left += not self._decide(instr, passes_if=False)
                else:
                    self._classify(instr, is_certain=block is certain and not guards_left)
            end = block.instrs[-1]
            inside = [target for target in block.targets if target in loop.blocks]
            if len(inside) < len(block.targets):
                if end.op is not ops.BRANCH or not self._decide(end, passes_if=block.targets[0] in inside):
                    return False
            elif end.args and loop.is_invariant(end.args[0]):
                self._may_speculate = False
            if block is certain:
                certain = inside[0] if len(inside) == 1 else None
        return bool(loop.limits) and len(loop.ranges) > guards_left

    def _find_induction(self, phi: Instr) -> None:
        following = self.loop.from_latch(phi)
        if phi.type is I32 and following.op in (ops.ADD, ops.SUB) and following.args[0] is phi:
            step = following.args[1]
            if step.op is ops.CONST:
                self.loop.slopes[phi] = step.data if following.op is ops.ADD else -step.data
            elif step not in self.loop.defined:
                self.loop.slopes[phi] = None

    def _classify(self, instr: Instr, is_certain: bool) -> None:
        loop = self.loop
        if instr.op is ops.LOAD and instr.data[1] == "header":  # what follows may rely on the object's class
            self._may_speculate = False
        if all(map(loop.is_invariant, instr.args)):
            if self._can_compute_early(instr, is_certain):
                loop.invariant.add(instr)
                if not is_certain:
                    loop.speculative.add(instr)
        elif instr.type is I32 and all(loop.is_invariant(arg) or arg in loop.slopes for arg in instr.args):
            self._find_slope(instr)
        if instr not in loop.invariant and any(map(self._is_invariant_test, instr.args)):
            self._may_speculate = False

    def _is_invariant_test(self, value: Instr) -> bool:
        return value.type is BOOL and value.op is not ops.CONST and self.loop.is_invariant(value)

    def _can_compute_early(self, instr: Instr, is_certain: bool) -> bool:
        if instr.op is ops.LOAD:
            return not self._may_change(instr) and (is_certain or self._is_always_readable(instr.args[0]))
        if instr.op is ops.LENGTH:
            return is_certain or self._is_always_readable(instr.args[0])
        return instr.op.is_pure and (is_certain or instr.op not in _MAY_TRAP)

    def _is_always_readable(self, address: Instr) -> bool:
        """A field or a checked element of an object, unless some test in the loop may be about the object's class."""
        if address.op is ops.INDEX and address in self.loop.defined:
            base, index = address.args
            return self._is_always_readable(base) and index.op is ops.ZEXT and index.args[0] in self._checked
        return self._may_speculate and (address.type is REF or address.op is ops.ADDRESS)

    def _may_change(self, load: Instr) -> bool:
        alias = load.data[1]
        for store in self._stores:
            other = store.data[1]
            if alias is None or other is None or other == "atomic":
                return True
            if store.args[1].type is load.type and (alias == other or "" in (alias, other)):
                return True
        return bool(alias == "volatile")

    def _find_slope(self, instr: Instr) -> None:
        slopes = self.loop.slopes
        if instr.op in (ops.ADD, ops.SUB):
            left, right = (slopes.get(arg, 0) for arg in instr.args)
            if left is None or right is None:
                slopes[instr] = None
            else:
                slopes[instr] = I32.wrap(left + right if instr.op is ops.ADD else left - right)
        elif instr.op in (ops.MUL, ops.SHL):
            left_varies, right_varies = (arg in slopes for arg in instr.args)
            if not right_varies or (instr.op is ops.MUL and not left_varies):
                slopes[instr] = None

    def _decide(self, test: Instr, passes_if: bool) -> bool:
        """Note how a guard or an exit can be decided early, if it can."""
        loop, condition = self.loop, test.args[0]
        if loop.is_invariant(condition):
            loop.fixed[test] = passes_if
            if condition.op is ops.ULE and not passes_if:
                self._checked.add(condition.args[1])
            return True
        if condition.op not in (ops.SLT, ops.SLE, ops.ULT, ops.ULE):
            return False
        low, high = condition.args if passes_if else reversed(condition.args)
        inclusive = (condition.op in (ops.SLE, ops.ULE)) == passes_if
        if condition.op in (ops.ULT, ops.ULE):
            if not inclusive and low in loop.slopes and loop.is_invariant(high):
                loop.ranges[test] = (low, high)
        else:
            rise, fall = (0 if loop.is_invariant(side) else loop.slopes.get(side) for side in (low, high))
            # Both sides stay between their first values, so neither wraps.
            if rise is not None and fall is not None and rise >= 0 >= fall and rise != fall:
                loop.limits[test] = Limit(low, high, inclusive, rise - fall)
        return loop.decides(test)


def _is_harmless(instr: Instr) -> bool:
    if instr.op is ops.CALL:
        return "pure" in instr.data.attributes
    return instr.op.is_pure or instr.op in _HARMLESS
