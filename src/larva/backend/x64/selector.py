"""Chooses machine instructions, from each function's end to its start, and learns on the way which values are live.

A rule looks at one instruction, names the operands that it will read, and gives a function that emits the code once
registers are known. An instruction that every user has folded into itself is never live, and so gets no code.
"""

from __future__ import annotations

from larva.backend.x64.conventions import SIZES
from larva.ir import ops
from larva.ir.module import Global, Instr
from larva.ir.types import BOOL, I32

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from larva.backend.x64.allocator import Allocator
    from larva.backend.x64.conventions import Convention
    from larva.backend.x64.flow import Node
    from larva.backend.x64.unit import Unit
    from larva.ir import Function
    from larva.ir.ops import Op

    Emit = Callable[[Allocator], int | None]
    """Emits an instruction, and gives the register of its value."""

    Rule = Callable[["Selector", Instr], Emit]

    Step = tuple[Instr, Emit, list[Instr], list[Instr]]
    """An instruction, its emitter, the values that it reads, and those that nothing later in the block reads.
    The last may include its own."""

MADE_WHEN_NEEDED = frozenset((ops.CONST, ops.UNDEFINED, ops.ADDRESS, ops.SLOT))
"""Such a value has no place of its own."""

_CONVERSIONS = frozenset((ops.BITCAST, ops.TRUNC, ops.ZEXT, ops.SEXT))
_CLEARS_UPPER_HALF = frozenset((ops.ADD, ops.SUB, ops.MUL, ops.AND, ops.OR, ops.XOR, ops.SELECT, ops.LOAD, ops.LENGTH))
_WRITES = frozenset(op for op in ops.OPS.values() if op.must_keep and op is not ops.GUARD)


class Address:
    """`base + index * scale + offset`, or as an operand the memory there."""

    __slots__ = ("base", "index", "offset", "scale")

    def __init__(self, base: Instr, index: Instr | None, scale: int, offset: int) -> None:
        self.base = base
        self.index = index
        self.scale = scale
        self.offset = offset


class Survey:
    """How often each value is used, and the era of each load: a new one starts at each block and each write."""

    __slots__ = ("eras", "last_era", "uses")

    def __init__(self, function: Function) -> None:
        self.uses: dict[Instr, int] = {}
        self.eras: dict[Instr, tuple[object, int]] = {}
        self.last_era: dict[object, int] = {}
        uses, eras = self.uses, self.eras
        for block in function.blocks:
            for phi in block.phis:
                for arg in phi.args:
                    uses[arg] = 2
            era = 0
            for instr in block.instrs:
                for arg in instr.args:
                    uses[arg] = 2 if arg in uses else 1
                op = instr.op
                if op in _WRITES:
                    era += 1
                elif op is ops.LOAD and instr.data[1] == "volatile":
                    uses[instr] = 2
                elif op is ops.LOAD or op is ops.LENGTH:
                    eras[instr] = (block, era)
            self.last_era[block] = era


class Selector:
    """`hints` has for some values the register, or the phi whose register, would save a move."""

    __slots__ = (
        *("_era", "_eras", "_last", "_last_era", "_reads", "convention", "crossing", "hints", "live", "makes_calls"),
        *("node", "outgoing_size", "results", "unit", "uses"),
    )

    def __init__(self, unit: Unit, convention: Convention, survey: Survey, entry: Node) -> None:
        self.unit = unit
        self.convention = convention
        self.uses = survey.uses  # 1, or 2 for more
        self.node = entry
        self.live: set[Instr] = set()
        self.crossing: set[Instr] = set()  # the values that outlive a call that is not cold
        self.hints: dict[Instr, int | Instr] = {}
        self.results: list[Instr] = []  # the live values of the call that comes next
        self.makes_calls = False
        self.outgoing_size = 0
        self._eras = survey.eras
        self._last_era = survey.last_era
        self._era = 0
        self._reads: list[Instr] = []
        self._last: list[Instr] = []

    def select(self, nodes: list[Node], rules: dict[Op, Rule]) -> None:
        backward = []
        for node in reversed(nodes):
            self.node = node
            self.live = live = set()
            for edge in node.edges:
                target = edge.target
                if target.index > node.index:
                    live |= target.live_in.difference(target.block.phis)
                else:
                    backward.append(edge)
            self._reads, self._last = [], []
            for edge in node.edges:
                if edge.copies:
                    edge.copies = [(phi, self.value(value)) for phi, value in edge.copies]
                    for phi, value in edge.copies:
                        self.hints[value] = phi
            node.live_out = set(live)
            self._select_block(node, rules)
            node.live_in = live
        for edge in reversed(backward):
            self._keep_live(edge.source, edge.target.live_in.difference(edge.target.block.phis))

    def _select_block(self, node: Node, rules: dict[Op, Rule]) -> None:
        live, steps = self.live, node.steps
        self._era = self._last_era[node.block]
        for instr in reversed(node.block.instrs):
            op = instr.op
            if op in _WRITES:
                self._era -= 1
                if instr in live:
                    live.remove(instr)
                    self.results.append(instr)
            elif instr in live:
                live.remove(instr)
                if op is ops.RESULT:
                    self.results.append(instr)
                    continue
            elif op is ops.LOAD and instr.data[1] == "volatile":
                self._last.append(instr)
            elif op is not ops.GUARD:
                continue
            steps.append((instr, rules[op](self, instr), self._reads, self._last))
            self._reads, self._last = [], []
        steps.reverse()

    def _keep_live(self, start: Node, needed: set[Instr]) -> None:
        """Carry what a backward edge needs up to where it is defined."""
        work = [(start, needed)]
        while work:
            node, values = work.pop()
            values = values - node.live_out
            if values:
                node.live_out |= values
                values = values.difference(node.block.instrs)
                if node.calls and not node.is_cold:
                    self.crossing |= values
                values -= node.live_in
                node.live_in |= values
                values = values.difference(node.block.phis)
                if values:
                    work += [(edge.source, values) for edge in node.incoming]

    # What rules ask for

    def value(self, value: Instr) -> Instr:
        """Read a value. What comes back may be another with the same bits, so take sizes from the original."""
        if value.op in _CONVERSIONS:
            value = _original(value)
        if value.op not in MADE_WHEN_NEEDED:
            self._reads.append(value)
            if value not in self.live:
                self.live.add(value)
                self._last.append(value)
        return value

    def keep_alive(self, value: Instr) -> None:
        """Have a value somewhere up to here, be it in memory."""
        self.value(value)
        self._reads.clear()

    def can_fold(self, value: Instr) -> bool:
        """Whether this is a load that may as well happen here."""
        return value in self._eras and self.uses[value] == 1 and self._eras[value] == (self.node.block, self._era)

    def operand(self, value: Instr) -> Instr | Address:
        """Read a value, from memory if it is a load that can be folded."""
        return self.loaded_from(value) if self.can_fold(value) else self.value(value)

    def loaded_from(self, load: Instr) -> Address:
        return self.address(load.args[0], load.data if load.op is ops.LENGTH else load.data[0])

    def address(self, base: Instr, offset: int, index: Instr | None = None, scale: int = 1) -> Address:
        """Read an address, taking in as much of its computation as an addressing mode can."""
        while True:
            op = base.op
            if op is ops.OFFSET:
                offset += base.data
            elif op is ops.INDEX:
                step, count = base.data[0], base.args[1]
                if count.op is ops.CONST:
                    offset += count.data * step
                elif index is None and step in (1, 2, 4, 8):
                    index, scale = count, step
                    if count.op is ops.ADD and count.args[1].op is ops.CONST and self.uses[count] == 1:
                        index = count.args[0]
                        offset += count.args[1].data * step
                else:
                    break
                offset += base.data[1]
            elif op is not ops.BITCAST or base.args[0].type.is_float:
                break
            base = base.args[0]
        return Address(self.value(base), index and self.value(index), scale, offset)

    def prefer_same(self, operand: Instr, instr: Instr) -> None:
        """The instruction overwrites this operand, which had best be where the result is wanted."""
        if instr in self.hints and operand in self._last:
            self.hints[operand] = self.hints[instr]

    def note_call(self, convention: Convention, returns: bool = True) -> None:
        """Comes before the arguments are read."""
        self.makes_calls = True
        self.outgoing_size = max(self.outgoing_size, convention.stack_size)
        if returns:
            self.node.calls += 1
            if not self.node.is_cold:
                self.crossing |= self.live


def immediate(value: Instr | Address, size: int) -> int | None:
    """The value as the immediate of an instruction of this size, if it is a constant that fits."""
    if not isinstance(value, Instr) or value.op is not ops.CONST or value.type.is_float:
        return None
    half = 1 << 8 * size - 1
    number: int = (value.data + half) % (2 * half) - half
    return number if -0x8000_0000 <= number < 0x8000_0000 else None


def is_inside(symbol: object, offset: int) -> bool:
    return isinstance(symbol, Global) and 0 <= offset <= symbol.layout.size


def _original(value: Instr) -> Instr:
    """Look through the conversions that leave a register as it is."""
    while value.op in _CONVERSIONS:
        op, source = value.op, value.args[0]
        if op is ops.BITCAST:
            is_free = source.type.is_float == value.type.is_float
        elif op is ops.TRUNC:
            is_free = value.type is not BOOL
        elif op is ops.SEXT:
            is_free = source.op is ops.LENGTH
        else:
            is_free = source.op is ops.LOAD or (source.type is I32 and _has_clear_upper_half(source))
        if not is_free or source.type not in SIZES:
            break
        value = source
    return value


def _has_clear_upper_half(value: Instr) -> bool:
    if value.op is ops.PHI and len(value.args) <= 3:
        return all(arg.op in _CLEARS_UPPER_HALF or arg.op is ops.CONST for arg in value.args)
    return value.op in _CLEARS_UPPER_HALF
