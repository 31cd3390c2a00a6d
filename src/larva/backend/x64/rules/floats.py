"""Floating-point arithmetic and conversions, in SSE2. An `f16` or `f128` is only ever moved or masked."""

from __future__ import annotations

from larva.backend.x64 import encoding as x
from larva.backend.x64.conventions import SIZES
from larva.ir import ops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.backend.x64.allocator import Allocator
    from larva.backend.x64.selector import Emit, Rule, Selector
    from larva.ir import Instr
    from larva.ir.ops import Op

_ARITHMETIC = {ops.FADD: x.FLOAT_ADD, ops.FSUB: x.FLOAT_SUB, ops.FMUL: x.FLOAT_MUL, ops.FDIV: x.FLOAT_DIV}
_BITWISE = {ops.OR: x.VECTOR_OR, ops.XOR: x.VECTOR_XOR}


def _arithmetic(selector: Selector, instr: Instr) -> Emit:
    form, size = _ARITHMETIC[instr.op], SIZES[instr.type]
    commutes = instr.op is ops.FADD or instr.op is ops.FMUL
    first, second = instr.args
    if commutes and (first.op is ops.CONST or (second.op is not ops.CONST and selector.can_fold(first))):
        first, second = second, first
    left, right = selector.value(first), selector.operand(second)
    selector.prefer_same(left, instr)

    def emit(machine: Allocator) -> int:
        kept, other = (right, left) if commutes and machine.is_better_target(instr, right, left) else (left, right)
        source = machine.operand(other)
        result = machine.overwrite(instr, kept)
        machine.emit(form, size, result, source)
        return result

    return emit


def bitwise(selector: Selector, instr: Instr) -> Emit:
    """Only legalising applies `or` and `xor` to floats."""
    left, right = selector.value(instr.args[0]), selector.value(instr.args[1])

    def emit(machine: Allocator) -> int:
        source = machine.register(right)
        result = machine.overwrite(instr, left)
        machine.emit(_BITWISE[instr.op], 4, result, source)
        return result

    return emit


def _change_sign(selector: Selector, instr: Instr) -> Emit:
    value, sign = selector.value(instr.args[0]), 1 << instr.type.bits - 1
    form, mask = (x.VECTOR_XOR, sign) if instr.op is ops.FNEG else (x.VECTOR_AND, sign - 1)

    def emit(machine: Allocator) -> int:
        result = machine.overwrite(instr, value)
        machine.emit(form, 4, result, machine.pooled(mask.to_bytes(16, "little")))
        return result

    return emit


def _in_place(selector: Selector, instr: Instr) -> Emit:
    """These keep the rest of their target, and would wait for whatever last wrote another one."""
    value, size = selector.value(instr.args[0]), SIZES[instr.args[0].type]
    form, size = (x.FLOAT_SQRT, size) if instr.op is ops.SQRT else (x.TO_OTHER_FLOAT[size], 4)

    def emit(machine: Allocator) -> int:
        result = machine.overwrite(instr, value)
        machine.emit(form, size, result, result)
        return result

    return emit


def _convert(selector: Selector, instr: Instr) -> Emit:
    """Between the two banks. What is left of `ftos` need not saturate."""
    op, before, after = instr.op, SIZES[instr.args[0].type], SIZES[instr.type]
    operand = selector.operand(instr.args[0]) if before >= 4 else selector.value(instr.args[0])
    if op is ops.STOF:
        form, size = x.FROM_INTEGER[after], before
    elif op is ops.FTOS:
        form, size = x.TO_INTEGER[before], after
    else:
        size = max(after, 4)
        form = x.TO_VECTOR[size]

    def emit(machine: Allocator) -> int:
        source = machine.operand(operand)
        result = machine.result(instr)
        if op is ops.STOF:
            machine.emit(x.VECTOR_XOR, 4, result, result)
        if op is not ops.BITCAST or instr.type.is_float:
            machine.emit(form, size, result, source)
        elif isinstance(source, int):
            machine.emit(x.FROM_VECTOR[size], size, source, result)
        else:
            machine.emit(x.LOAD, size, result, source)
        return result

    return emit


RULES: dict[Op, Rule] = {
    **dict.fromkeys(_ARITHMETIC, _arithmetic),
    **dict.fromkeys((ops.FNEG, ops.FABS), _change_sign),
    **dict.fromkeys((ops.SQRT, ops.FCONVERT), _in_place),
    **dict.fromkeys((ops.STOF, ops.FTOS, ops.BITCAST), _convert),
}
