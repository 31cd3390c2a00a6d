"""From the tree to IR."""

from __future__ import annotations

from larva.brainfuck import scans, trails
from larva.brainfuck.cells import Cells
from larva.brainfuck.options import MAX_REACH
from larva.brainfuck.tree import Assign, Input, Loop, Node, Output, Text, size_of
from larva.ir import I8, I32, Block, Builder, Function, Variable, constant

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.brainfuck.machine import Machine

# An optimiser's time grows faster than a function's size and depth, so code past these limits gets its own function.
_MAX_FUNCTION_SIZE = 600
_MAX_FUNCTION_DEPTH = 24
_MAX_CELLS_IN_REGISTERS = 20


def lower_part(machine: Machine, nodes: list[Node]) -> Function:
    """A function that runs `nodes`."""
    function = machine.new_part()
    builder = Builder(function)
    cells = Cells(machine, builder, function.parameters[0])
    _Lowering(cells).sequence(nodes)
    builder.ret(cells.pointer)
    builder.finish()
    return function


class _Lowering:
    __slots__ = ("_builder", "_cells", "_depth", "_machine", "_trails")

    def __init__(self, cells: Cells) -> None:
        self._cells = cells
        self._machine = cells.machine
        self._builder = cells.builder
        self._depth = 0
        self._trails: list[trails.Trail] = []

    def sequence(self, nodes: list[Node]) -> None:
        """Lower nodes in place; but if there are many, pack them into functions of a bounded size."""
        groups: list[list[Node]] = [[]]
        sizes = [0]
        for node in nodes:
            size = size_of(node)
            if sizes[-1] + size > _MAX_FUNCTION_SIZE and groups[-1]:
                groups.append([])
                sizes.append(0)
            groups[-1].append(node)
            sizes[-1] += size
        for group, size in zip(groups, sizes, strict=True):
            is_worth_a_call = len(groups) > 1 and _MAX_FUNCTION_SIZE // 4 < size <= _MAX_FUNCTION_SIZE
            if group and not self._cells.registers and (is_worth_a_call or self._depth > _MAX_FUNCTION_DEPTH):
                self._cells.move_to(self._builder.call(lower_part(self._machine, group), self._cells.pointer))
                self._trails = []
            else:
                for node in group:
                    self._node(node)

    def _node(self, node: Node) -> None:
        builder, machine, cells = self._builder, self._machine, self._cells
        if isinstance(node, Assign):
            cells.assign(node.changes)
            self._trails = trails.after_writes(self._trails, node.changes)
        elif isinstance(node, Loop):
            self._loop(node)
        elif isinstance(node, Output):
            builder.call(machine.runtime("put"), builder.resize(cells.load(node.offset), I8, signed=False))
        elif isinstance(node, Input):
            eof = machine.options.eof
            at_end = cells.load(node.offset) if eof == "unchanged" else constant(I32, 0 if eof == "zero" else -1)
            byte = builder.call(machine.runtime("get"), builder.resize(at_end, I32, signed=False))
            cells.store(node.offset, builder.resize(byte, machine.cell, signed=False))
            self._trails = trails.after_writes(self._trails, [node.offset])
        elif isinstance(node, Text):
            machine.write(builder, bytes(node.data))
        else:
            machine.exit(builder, node.code)

    def _loop(self, loop: Loop) -> None:
        cells = self._cells
        start, trails_before = cells.pointer, self._trails
        done = Block()
        amount = scans.added_in_passing(loop, self._machine)
        if amount is not None:
            scans.lower_scan(cells, loop, amount, trails.leading_back(self._trails, loop), done)
            self._builder.enter(done)
            cells.forget(loop.offset)
        else:
            cells.leave_if_zero(loop.offset, done)
            values, checked = dict(cells.values), cells.checked
            self._depth += 1
            self._passes(loop)
            self._depth -= 1
            self._builder.enter(done)
            cells.forget()
            if not loop.moves:
                cells.values = {offset: value for offset, value in values.items() if offset not in loop.writes}
                cells.checked = checked
        self._trails = trails.after_loop(trails_before, loop, start, cells.pointer)

    def _passes(self, loop: Loop) -> None:
        """Run a loop whose first test has found a cell that is not 0."""
        match loop.body:
            case _ if loop.runs_once:
                self._pass(loop)
            case [Assign() as assignment] if loop.shift:
                self._walk(loop, assignment)
            case _ if self._suits_registers(loop):
                self._repeat_in_registers(loop)
            case _:
                self._repeat(loop)

    def _pass(self, loop: Loop) -> None:
        self.sequence(loop.body)
        if loop.shift:
            self._cells.move_by(loop.shift)

    def _repeat(self, loop: Loop) -> None:
        top, done = Block(), Block()
        self._builder.enter(top)
        self._trails = []
        if loop.moves:
            self._cells.forget(loop.offset)
        else:
            self._cells.values = {}
        self._pass(loop)
        self._cells.leave_if_zero(loop.offset, done, top)
        self._builder.enter(done)

    def _walk(self, loop: Loop, assignment: Assign) -> None:
        """A cell that one pass writes and the next one uses stays in a register in between."""
        builder, cells = self._builder, self._cells
        carried = self._load_variables({offset - loop.shift for offset in loop.writes} & loop.cells)
        rewritten = [offset for offset in carried if offset in loop.writes]
        top, done = Block(), Block()
        builder.enter(top)
        cells.forget(loop.offset)
        cells.values = {offset: builder.read(variable) for offset, variable in carried.items()}
        for offset, value in cells.compute(assignment.changes).items():
            if offset - loop.shift in rewritten:
                cells.values[offset] = value
            else:
                cells.store(offset, value)
        cells.move_by(loop.shift)
        for offset, variable in carried.items():
            builder.write(variable, cells.values[offset])
        cells.leave_if_zero(loop.offset, done, top)
        builder.enter(done)
        for offset in rewritten:
            cells.store(offset, builder.read(carried[offset]))

    def _suits_registers(self, loop: Loop) -> bool:
        if self._cells.registers or loop.moves or loop.communicates or loop.size > _MAX_FUNCTION_SIZE:
            return False
        return len(loop.cells) <= _MAX_CELLS_IN_REGISTERS and loop.reach <= MAX_REACH

    def _repeat_in_registers(self, loop: Loop) -> None:
        """A back end may not do this by itself, since it touches cells that the loop might not."""
        cells = self._cells
        self._machine.needless_touches(loop.reach)
        cells.check(*loop.cells)
        cells.registers = registers = self._load_variables(loop.cells)
        self._repeat(loop)
        cells.registers = {}
        for offset in sorted(loop.writes):
            cells.store(offset, self._builder.read(registers[offset]))

    def _load_variables(self, offsets: set[int]) -> dict[int, Variable]:
        variables = {offset: Variable(self._machine.cell) for offset in sorted(offsets)}
        for offset, variable in variables.items():
            self._builder.write(variable, self._cells.load(offset))
        return variables
