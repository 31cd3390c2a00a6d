"""Jumps, branches and switches. The first two get their code in `arrangement`, once the edges have theirs."""

from __future__ import annotations

from larva.backend.x64 import encoding as x
from larva.backend.x64.assembler import TABLE
from larva.backend.x64.conventions import SCRATCH, SIZES
from larva.backend.x64.rules.conditions import select_test
from larva.backend.x64.rules.integers import extend
from larva.ir import ops
from larva.ir.types import BOOL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.backend.x64.allocator import Allocator
    from larva.backend.x64.flow import Edge
    from larva.backend.x64.selector import Emit, Rule, Selector
    from larva.ir import Instr
    from larva.ir.ops import Op

_MOST_COMPARED = 3  # cases that are tried one by one
_SPARSEST = 10  # entries of a jump table for each case
_TABLE_ADDRESS = x.encode(x.LEA, 8, SCRATCH, (x.RIP, x.NO_INDEX, 1, 0))[:-4]


def _nothing(machine: Allocator) -> None:
    pass


def _unreachable(selector: Selector, instr: Instr) -> Emit:
    return lambda machine: machine.emit(x.TRAP)


def _branch(selector: Selector, instr: Instr) -> Emit:
    node = selector.node
    if len(node.edges) == 1:
        return _nothing
    test, node.condition = select_test(selector, instr.args[0])
    return test


def _switch(selector: Selector, instr: Instr) -> Emit:
    node, type = selector.node, instr.args[0].type
    if len(node.edges) == 1:
        return _nothing
    edge_to = {edge.target.block: edge for edge in node.edges}
    cases = sorted(zip(instr.data, [edge_to[block] for block in node.block.targets[1:]], strict=True))
    operand = selector.operand(instr.args[0])

    def emit(machine: Allocator) -> None:
        source, number = machine.operand(operand), machine.temporary()
        extend(machine, number, source, SIZES[type], signed=type is not BOOL)
        _choose(machine, number, cases, node.edges[0])

    return emit


def _choose(machine: Allocator, number: int, cases: list[tuple[int, Edge]], default: Edge) -> None:
    """A search that halves the cases until they are few, or dense enough for a table."""
    lowest, span = cases[0][0], cases[-1][0] - cases[0][0]
    if len(cases) <= _MOST_COMPARED:
        for case, edge in cases:
            _with_number(machine, x.CMP, number, case)
            machine.jump(x.EQUAL, edge)
        machine.jump(x.ALWAYS, default)
    elif span < _SPARSEST * len(cases):
        if lowest:
            _with_number(machine, x.SUB, number, lowest)
        _with_number(machine, x.CMP, number, span)
        machine.jump(x.ABOVE, default)
        edges = dict(cases)
        machine.code += (_TABLE_ADDRESS, (TABLE, [edges.get(lowest + step, default) for step in range(span + 1)]))
        machine.emit(x.SIGN_EXTEND[4], 8, number, (SCRATCH, number, 4, 0))
        machine.emit(x.ADD.into_register, 8, number, SCRATCH)
        machine.emit(x.JUMP_INDIRECT, 4, 0, number)
    else:
        middle, upper_half = len(cases) // 2, object()
        _with_number(machine, x.CMP, number, cases[middle][0])
        machine.jump(x.GREATER_OR_EQUAL, upper_half)
        _choose(machine, number, cases[:middle], default)
        machine.label(upper_half)
        _choose(machine, number, cases[middle:], default)


def _with_number(machine: Allocator, arithmetic: x.Arithmetic, register: int, number: int) -> None:
    if -1 << 31 <= number < 1 << 31:
        machine.emit_with_immediate(arithmetic, 8, register, number)
    else:
        machine.load_number(SCRATCH, number)
        machine.emit(arithmetic.into_register, 8, register, SCRATCH)


RULES: dict[Op, Rule] = {
    ops.JUMP: lambda selector, instr: _nothing,
    ops.BRANCH: _branch,
    ops.SWITCH: _switch,
    ops.UNREACHABLE: _unreachable,
}
