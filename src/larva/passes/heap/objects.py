"""Expands the operations on objects and on memory that holds references."""

from __future__ import annotations

from larva.ir import I8, I64, VOID, constant, ops
from larva.ir.editor import Editor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir import Function
    from larva.passes.heap.collector import Collector

# The last three mean nothing under a tracing collector.
_EXPANDED = frozenset((ops.NEW, ops.NEW_UNZEROED, ops.COPY, ops.CLEAR, ops.DELETE, ops.ENTER_REGION, ops.LEAVE_REGION))


def expand_objects(function: Function, collector: Collector | None) -> None:
    """Without a collector the program has no allocation, and needs no barrier."""
    plan = collector.plan(function) if collector else None
    code = Editor(function)
    for instr in code.visit(_EXPANDED | {ops.STORE} if plan and plan.barriers else _EXPANDED):
        op = instr.op
        if op is ops.STORE:
            code.keep(instr)
            if collector and plan and instr in plan.barriers:
                collector.remember_word(code, code.offset(instr.args[0], instr.data[0]))
        elif op is ops.COPY or op is ops.CLEAR:
            target, count = instr.args[0], instr.args[-1]
            size = code.binary(ops.MUL, count, constant(I64, instr.data.size))
            if op is ops.CLEAR:
                code.emit(ops.FILL_BYTES, VOID, [target, constant(I8, 0), size])
                continue
            code.emit(ops.MOVE_BYTES, VOID, [target, instr.args[1], size])
            if collector and plan and instr in plan.barriers:
                collector.remember_items(code, target, instr.data, size)
        elif op is ops.NEW or op is ops.NEW_UNZEROED:
            assert collector and plan
            code.replace(instr, collector.allocate(code, instr, plan.initialised[instr]))
