"""From the tree to IR."""

from __future__ import annotations

from larva.brainfuck import trails
from larva.brainfuck.machine import SCAN_WINDOW, Machine
from larva.brainfuck.options import MAX_REACH
from larva.brainfuck.polynomials import NOT_ZERO, Lookup
from larva.brainfuck.tree import Assign, Input, Loop, Node, Output, Text, size_of
from larva.ir import I8, I32, I64, PTR, VOID, Block, Builder, Function, Instr, Variable, constant, ops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.brainfuck.polynomials import Polynomial

# An optimiser's time grows faster than a function's size and depth, so code past these limits gets its own function.
_MAX_FUNCTION_SIZE = 1500
_MAX_FUNCTION_DEPTH = 24
_MAX_CELLS_IN_REGISTERS = 20
_PROBES = 3  # most scans are short, and for those a test of each cell beats starting on vectors
_MAX_VECTOR_STRIDE = SCAN_WINDOW // 2
_MAX_UNROLLED_SIZE = 24
_UNROLLING = 2


def lower_part(machine: Machine, nodes: list[Node]) -> Function:
    """A function that runs `nodes`."""
    function = machine.new_part()
    builder = Builder(function)
    lowering = _Lowering(machine, builder, function.parameters[0])
    lowering.sequence(nodes)
    builder.ret(builder.read(lowering.pointer))
    builder.finish()
    return function


class _Lowering:
    __slots__ = ("_bounds", "_builder", "_checked", "_depth", "_machine", "_registers", "_trails", "_values", "pointer")

    def __init__(self, machine: Machine, builder: Builder, pointer: Instr) -> None:
        self.pointer = Variable(PTR)
        builder.write(self.pointer, pointer)
        self._machine = machine
        self._builder = builder
        self._depth = 0
        self._registers: dict[int, Variable] = {}  # cells that are not in memory while a loop runs
        self._values: dict[int, Instr] = {}  # cells already loaded or stored on the way to here
        self._trails: list[trails.Trail] = []
        self._bounds = machine.bounds(builder) if machine.checks_bounds else None
        self._checked = range(0)  # offsets known to be on the tape

    def sequence(self, nodes: list[Node]) -> None:
        """Lower nodes in place; but if there are many, pack them into functions of a bounded size."""
        sizes = [size_of(node) for node in nodes]
        is_large = sum(sizes) > _MAX_FUNCTION_SIZE
        group: list[Node] = []
        total = 0
        for node, size in zip(nodes, sizes, strict=True):
            if total + size > _MAX_FUNCTION_SIZE:
                self._group(group, apart=len(group) > 1 or total <= _MAX_FUNCTION_SIZE)
                group, total = [], 0
            group.append(node)
            total += size
        self._group(group, apart=is_large and _MAX_FUNCTION_SIZE // 4 < total <= _MAX_FUNCTION_SIZE)

    def _group(self, nodes: list[Node], apart: bool) -> None:
        if nodes and not self._registers and (apart or self._depth > _MAX_FUNCTION_DEPTH):
            self._set_pointer(self._builder.call(lower_part(self._machine, nodes), self._builder.read(self.pointer)))
            self._trails = []
            return
        for node in nodes:
            self._node(node)

    def _node(self, node: Node) -> None:
        builder, machine = self._builder, self._machine
        if isinstance(node, Assign):
            lookups: dict[Lookup, Instr] = {}
            self._check(min(node.changes), max(node.changes))
            values = [self._polynomial(value, lookups) for value in node.changes.values()]
            for offset, value in zip(node.changes, values, strict=True):
                self._store(offset, value)
            self._trails = trails.after_writes(self._trails, node.changes)
        elif isinstance(node, Loop):
            self._loop(node)
        elif isinstance(node, Output):
            builder.call(machine.runtime("put"), builder.resize(self._load(node.offset), I8, signed=False))
        elif isinstance(node, Input):
            eof = machine.options.eof
            at_end = self._load(node.offset) if eof == "unchanged" else constant(I32, 0 if eof == "zero" else -1)
            byte = builder.call(machine.runtime("get"), builder.resize(at_end, I32, signed=False))
            self._store(node.offset, builder.resize(byte, machine.cell, signed=False))
            self._trails = trails.after_writes(self._trails, [node.offset])
        elif isinstance(node, Text):
            machine.write(builder, bytes(node.data))
        else:
            machine.exit(builder, node.code)

    # Cells

    def _load(self, offset: int) -> Instr:
        if offset in self._registers:
            return self._builder.read(self._registers[offset])
        if offset not in self._values:
            self._check(offset, offset)
            pointer, machine = self._builder.read(self.pointer), self._machine
            self._values[offset] = self._builder.load(machine.cell, pointer, offset * machine.cell_size, "")
        return self._values[offset]

    def _store(self, offset: int, value: Instr) -> None:
        if offset in self._registers:
            self._builder.write(self._registers[offset], value)
            return
        self._check(offset, offset)
        self._builder.store(self._builder.read(self.pointer), value, offset * self._machine.cell_size, "")
        self._values[offset] = value

    def _check(self, low: int, high: int) -> None:
        """Where there are no guard pages, panic unless these offsets are on the tape."""
        if self._bounds is None or self._registers:
            return
        builder = self._builder
        first, size = self._bounds
        for offset in (low, high):
            checked = self._checked
            if offset not in checked:
                distance = builder.binary(ops.SUB, builder.emit(ops.BITCAST, I64, [self._address(offset)]), first)
                builder.emit(
                    ops.GUARD, VOID, [builder.compare(ops.ULE, size, distance)], self._machine.runtime("off_tape")
                )
                known = [offset, checked[0], checked[-1]] if checked else [offset]
                self._checked = range(min(known), max(known) + 1)

    def _address(self, offset: int, pointer: Instr | None = None) -> Instr:
        return self._builder.offset(pointer or self._builder.read(self.pointer), offset * self._machine.cell_size)

    def _set_pointer(self, pointer: Instr) -> None:
        self._builder.write(self.pointer, pointer)
        self._values = {}
        self._checked = range(0)

    def _shift(self, shift: int) -> None:
        values, checked = self._values, self._checked
        self._set_pointer(self._address(shift))
        self._values = {offset - shift: value for offset, value in values.items()}
        self._checked = range(checked.start - shift, checked.stop - shift)

    # Arithmetic

    def _polynomial(self, polynomial: Polynomial, lookups: dict[Lookup, Instr]) -> Instr:
        builder, type = self._builder, self._machine.cell
        total = None
        for product, coefficient in polynomial.items():
            term = None
            for factor in product:
                if isinstance(factor, int):
                    value = self._load(factor)
                else:
                    value = lookups[factor] = lookups.get(factor) or self._lookup(factor, lookups)
                term = builder.binary(ops.MUL, term, value) if term else value
            if total and term and type.wrap(coefficient) == -1:
                total = builder.binary(ops.SUB, total, term)
                continue
            if term is None:
                term = constant(type, coefficient)
            elif coefficient != 1:
                term = builder.binary(ops.MUL, term, constant(type, coefficient))
            total = builder.binary(ops.ADD, total, term) if total else term
        return total or constant(type, 0)

    def _lookup(self, lookup: Lookup, lookups: dict[Lookup, Instr]) -> Instr:
        builder, machine, table = self._builder, self._machine, lookup.table
        type = machine.cell
        index = self._polynomial(lookup.index, lookups)
        if table == NOT_ZERO:
            return builder.resize(builder.compare(ops.NE, index, constant(type, 0)), type, signed=False)
        last = constant(type, len(table) - 1)
        index = builder.select(builder.compare(ops.ULT, index, last), index, last)
        if all(entry == position * table[1] & machine.options.mask for position, entry in enumerate(table)):
            return builder.binary(ops.MUL, index, constant(type, table[1]))
        address = builder.index(machine.cells(table), builder.resize(index, I64, signed=False), machine.cell_size)
        return builder.load(type, address, alias="")

    # Loops

    def _loop(self, loop: Loop) -> None:
        builder = self._builder
        start, before = builder.read(self.pointer), self._trails
        done = Block()
        if loop.shift and not loop.body:
            self._scan(loop, done)
        else:
            self._leave_if_zero(loop.offset, done)
            values, checked = dict(self._values), self._checked
            self._depth += 1
            if loop.runs_once:
                self._pass(loop)
            elif self._suits_registers(loop):
                self._repeat_in_registers(loop)
            else:
                self._repeat(loop, done)
            self._depth -= 1
        builder.enter(done)
        self._values, self._checked = {}, range(0)
        if not loop.moves:
            self._values = {offset: value for offset, value in values.items() if offset not in loop.writes}
            self._checked = checked
        self._trails = trails.after_loop(before, loop, start, builder.read(self.pointer))

    def _leave_if_zero(self, offset: int, done: Block, otherwise: Block | None = None) -> None:
        """Go to `done` if the cell is 0, and otherwise to that block or on."""
        builder = self._builder
        following = otherwise or Block()
        builder.branch(builder.compare(ops.NE, self._load(offset), constant(self._machine.cell, 0)), following, done)
        if otherwise is None:
            builder.enter(following)

    def _pass(self, loop: Loop) -> None:
        self.sequence(loop.body)
        if loop.shift:
            self._shift(loop.shift)

    def _repeat(self, loop: Loop, done: Block) -> None:
        """Run the loop, whose first test has passed."""
        top = Block()
        self._builder.enter(top)
        self._values, self._trails = {}, []
        if loop.moves:
            self._checked = range(loop.offset, loop.offset + 1)
        is_small_walk = loop.shift and not loop.wanders and loop.size <= _MAX_UNROLLED_SIZE
        for _ in range(_UNROLLING - 1 if is_small_walk else 0):
            self._pass(loop)
            self._leave_if_zero(loop.offset, done)
            self._trails = []
        self._pass(loop)
        self._leave_if_zero(loop.offset, done, top)

    def _suits_registers(self, loop: Loop) -> bool:
        if self._registers or loop.moves or loop.communicates or loop.size > _MAX_FUNCTION_SIZE:
            return False
        return len(loop.cells) <= _MAX_CELLS_IN_REGISTERS and loop.reach <= MAX_REACH

    def _repeat_in_registers(self, loop: Loop) -> None:
        """An optimiser may not do this by itself, since it touches cells that the loop might not."""
        builder, machine = self._builder, self._machine
        machine.needless_touches(loop.reach)
        registers = {offset: Variable(machine.cell) for offset in sorted(loop.cells)}
        self._check(min(registers), max(registers))
        for offset, variable in registers.items():
            builder.write(variable, self._load(offset))
        self._registers = registers
        done = Block()
        self._repeat(loop, done)
        builder.enter(done)
        self._registers = {}
        for offset in sorted(loop.writes):
            self._store(offset, builder.read(registers[offset]))

    def _scan(self, loop: Loop, done: Block) -> None:
        """`[>>]`: move to the next cell that is 0."""
        builder, machine = self._builder, self._machine
        trail = trails.leading_back(self._trails, loop)
        if trail:
            self._retrace(trail, loop, done)
        for _ in range(_PROBES):
            self._leave_if_zero(loop.offset, done)
            self._shift(loop.shift)
        stride = abs(loop.shift) * machine.cell_size
        if stride > _MAX_VECTOR_STRIDE:
            self._leave_if_zero(loop.offset, done)
            self._repeat(loop, done)
            return
        machine.needless_touches(SCAN_WINDOW // machine.cell_size)
        # A bit for the first byte of each cell in the window that the scan would test.
        starts = range(0, SCAN_WINDOW, stride)
        pattern = sum(1 << (start if loop.shift > 0 else SCAN_WINDOW - machine.cell_size - start) for start in starts)
        scan = machine.runtime("scan", f"_{'right' if loop.shift > 0 else 'left'}{machine.options.cell_bits}")
        found = builder.call(
            scan, self._address(loop.offset), constant(I64, pattern), constant(I32, len(starts) * stride)
        )
        self._set_pointer(self._address(-loop.offset, found))

    def _retrace(self, trail: trails.Trail, scan: Loop, done: Block) -> None:
        """If the scan comes to the last cell of the trail, go on from before its first."""
        builder = self._builder
        before_first = self._address(trail.offset - trail.stride - scan.offset, trail.start)
        if trail.pointer == "end":
            for _ in range((scan.offset - trail.offset) // trail.stride + 1):
                self._leave_if_zero(scan.offset, done)
                self._shift(scan.shift)
            self._set_pointer(before_first)
            return
        on_trail, onward = Block(), Block()
        last = self._address(trail.offset - trail.stride, trail.end)
        builder.branch(builder.compare(ops.EQ, self._address(scan.offset), last), on_trail, onward)
        builder.enter(on_trail)
        self._set_pointer(before_first)
        builder.enter(onward)
