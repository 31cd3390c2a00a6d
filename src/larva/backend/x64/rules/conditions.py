"""Comparisons. Each is made where it is needed, so that a branch, a guard or a `cmov` goes straight by the flags."""

from __future__ import annotations

from larva.backend.x64 import encoding as x
from larva.backend.x64.conventions import SCRATCH, SIZES
from larva.backend.x64.selector import immediate
from larva.ir import ops
from larva.ir.types import BOOL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from larva.backend.x64.allocator import Allocator
    from larva.backend.x64.selector import Emit, Rule, Selector
    from larva.ir import Instr
    from larva.ir.ops import Op

    Test = tuple[Callable[[Allocator], None], int]
    """What sets the flags, and the condition that then means true."""

# The condition of each comparison, and what it is with the operands exchanged.
_CONDITIONS = {
    ops.EQ: (x.EQUAL, x.EQUAL),
    ops.NE: (x.NOT_EQUAL, x.NOT_EQUAL),
    ops.SLT: (x.LESS, x.GREATER),
    ops.SLE: (x.LESS_OR_EQUAL, x.GREATER_OR_EQUAL),
    ops.ULT: (x.BELOW, x.ABOVE),
    ops.ULE: (x.BELOW_OR_EQUAL, x.ABOVE_OR_EQUAL),
}
_SIGNED_BOOL_CONDITIONS = {ops.SLT: (x.ABOVE, x.BELOW), ops.SLE: (x.ABOVE_OR_EQUAL, x.BELOW_OR_EQUAL)}  # true is -1
_OVERFLOWS = {
    ops.SADD_OVERFLOWS: (x.ADD.into_register, x.OVERFLOW),
    ops.UADD_OVERFLOWS: (x.ADD.into_register, x.BELOW),
    ops.SSUB_OVERFLOWS: (x.SUB.into_register, x.OVERFLOW),
    ops.SMUL_OVERFLOWS: (x.IMUL, x.OVERFLOW),
}
_MASK_PREDICATES = {ops.FEQ: 0, ops.FLT: 1, ops.FLE: 2, ops.FNE: 4}


def select_test(selector: Selector, condition: Instr) -> Test:
    negated = 0
    while True:
        if condition.op is ops.XOR and condition.args[1].op is ops.CONST:
            negated ^= condition.args[1].data
        elif condition.op is not ops.BITCAST:
            break
        condition = condition.args[0]
    test, code = _TESTS.get(condition.op, _test_bool)(selector, condition)
    return test, code ^ negated


def _test_bool(selector: Selector, condition: Instr) -> Test:
    value = selector.operand(condition)
    return lambda machine: _compare_with_number(machine, 1, machine.operand(value), 0), x.NOT_EQUAL


def _compare_with_number(machine: Allocator, size: int, place: int | x.Memory, number: int) -> None:
    if number == 0 and isinstance(place, int):
        machine.emit(x.TEST, size, place, place)
    else:
        machine.emit_with_immediate(x.CMP, size, place, number)


def _test_integers(selector: Selector, comparison: Instr) -> Test:
    first, second = comparison.args
    size = SIZES[first.type]
    codes = _CONDITIONS[comparison.op]
    if first.type is BOOL:
        codes = _SIGNED_BOOL_CONDITIONS.get(comparison.op, codes)
    code = codes[0]
    if first.op is ops.CONST or (second.op is not ops.CONST and selector.can_fold(first)):
        first, second, code = second, first, codes[1]
    number = immediate(second, size)
    if number is None:
        left, right = selector.value(first), selector.operand(second)
        return lambda machine: machine.emit(
            x.CMP.into_register, size, machine.register(left), machine.operand(right)
        ), code
    if number == 0 and first.op is ops.AND and selector.uses[first] == 1:
        return _test_bits(selector, first, size), code
    operand = selector.operand(first)
    return lambda machine: _compare_with_number(machine, size, machine.operand(operand), number), code


def _test_bits(selector: Selector, conjunction: Instr, size: int) -> Callable[[Allocator], None]:
    operand = selector.operand(conjunction.args[0])
    mask = selector.value(conjunction.args[1])
    number = immediate(mask, size)
    if number is None:
        return lambda machine: machine.emit(x.TEST, size, machine.register(mask), machine.operand(operand))
    size = 1 if 0 <= number < 128 else size
    return lambda machine: machine.emit(x.TEST_IMMEDIATE, size, 0, machine.operand(operand), number)


def _test_overflow(selector: Selector, instr: Instr) -> Test:
    form, code = _OVERFLOWS[instr.op]
    size = SIZES[instr.args[0].type]
    left, right = selector.value(instr.args[0]), selector.value(instr.args[1])

    def test(machine: Allocator) -> None:
        other = machine.operand(right)
        machine.move(SCRATCH, machine.locate(left), left.type)
        machine.emit(form, size, SCRATCH, other)

    return test, code


def _test_float_order(selector: Selector, comparison: Instr) -> Test:
    """Asked the other way round, since a NaN counts as below."""
    form = x.FLOAT_COMPARE[SIZES[comparison.args[0].type]]
    left, right = selector.operand(comparison.args[0]), selector.value(comparison.args[1])
    code = x.ABOVE if comparison.op is ops.FLT else x.ABOVE_OR_EQUAL
    return lambda machine: machine.emit(form, 4, machine.register(right), machine.operand(left)), code


def _test_float_equality(selector: Selector, comparison: Instr) -> Test:
    """Goes by a mask, since `ucomisd` would leave two flags to ask."""
    make_mask = _select_mask(selector, comparison)

    def test(machine: Allocator) -> None:
        machine.emit(x.FROM_VECTOR[4], 4, make_mask(machine), SCRATCH)
        machine.emit(x.TEST, 4, SCRATCH, SCRATCH)

    return test, x.NOT_EQUAL


def _select_mask(selector: Selector, comparison: Instr) -> Callable[[Allocator], int]:
    size = SIZES[comparison.args[0].type]
    left, right = selector.value(comparison.args[0]), selector.operand(comparison.args[1])

    def make_mask(machine: Allocator) -> int:
        other, mask = machine.operand(right), machine.registers.vector_scratch
        machine.move(mask, machine.locate(left), left.type)
        machine.emit(x.FLOAT_MASK, size, mask, other, _MASK_PREDICATES[comparison.op])
        return mask

    return make_mask


def _comparison(selector: Selector, instr: Instr) -> Emit:
    test, code = select_test(selector, instr)

    def emit(machine: Allocator) -> int:
        test(machine)
        result = machine.result(instr)
        machine.emit(x.SET[code], 4, 0, result)
        return result

    return emit


def _select(selector: Selector, instr: Instr) -> Emit:
    if instr.type.is_float:
        return _select_float(selector, instr)
    test, code = select_test(selector, instr.args[0])
    if_true, if_false = selector.value(instr.args[1]), selector.value(instr.args[2])
    size = max(SIZES[instr.type], 4)

    def emit(machine: Allocator) -> int:
        kept, other, condition = if_false, if_true, code
        if machine.dies(other) and not machine.dies(kept):
            kept, other, condition = other, kept, condition ^ 1
        source = machine.operand(other)
        result = machine.overwrite(instr, kept)
        test(machine)
        machine.emit(x.CMOV[condition], size, result, source)
        return result

    return emit


def _select_float(selector: Selector, instr: Instr) -> Emit:
    condition, first, second = instr.args
    size = SIZES[instr.type]
    if_true, if_false = selector.value(first), selector.value(second)
    if condition.op is ops.FLT and condition.args in ([first, second], [second, first]):
        form = x.FLOAT_MIN if condition.args[0] is first else x.FLOAT_MAX

        def emit_extreme(machine: Allocator) -> int:
            other = machine.operand(if_false)
            result = machine.overwrite(instr, if_true)
            machine.emit(form, size, result, other)
            return result

        return emit_extreme
    if condition.op in _MASK_PREDICATES and size <= SIZES[condition.args[0].type]:
        make_mask = _select_mask(selector, condition)

        def emit_blend(machine: Allocator) -> int:
            mask = make_mask(machine)
            other = machine.register(if_false)
            result = machine.overwrite(instr, if_true)
            if result != other:
                machine.emit(x.VECTOR_AND, 4, result, mask)
                machine.emit(x.VECTOR_AND_NOT, 4, mask, other)
                machine.emit(x.VECTOR_OR, 4, result, mask)
            return result

        return emit_blend
    test, code = select_test(selector, condition)

    def emit_branch(machine: Allocator) -> int:
        source = machine.register(if_true)
        result = machine.overwrite(instr, if_false)
        test(machine)
        copy = x.encode(x.COPY_VECTOR, 4, result, source)
        machine.code.append(x.encode(x.SHORT_JUMP[code ^ 1], immediate=len(copy)) + copy)
        return result

    return emit_branch


_TESTS: dict[Op, Callable[[Selector, Instr], Test]] = {
    **dict.fromkeys(_CONDITIONS, _test_integers),
    **dict.fromkeys(_OVERFLOWS, _test_overflow),
    **dict.fromkeys((ops.FLT, ops.FLE), _test_float_order),
    **dict.fromkeys((ops.FEQ, ops.FNE), _test_float_equality),
}
RULES: dict[Op, Rule] = {**dict.fromkeys(_TESTS, _comparison), ops.SELECT: _select}
