"""Expands the operations that have no instruction into others, or into calls of the usual helper functions."""

from __future__ import annotations

from larva.backend.x64.legalise import DIVISIONS, division, floats, is_legal
from larva.backend.x64.legalise.writer import Writer
from larva.ir import ops
from larva.ir.module import Function, Instr, constant
from larva.ir.types import BOOL, F16, I16, I32, I64, INTEGERS, VOID, Type, c_signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from larva.backend.x64.unit import Unit
    from larva.ir.ops import Op


class Expander(Writer):
    """What it is given to write is expanded in turn, so a rule need only take one step."""

    __slots__ = ("unit",)

    def __init__(self, unit: Unit, function: Function) -> None:
        super().__init__(function)
        self.unit = unit

    def add(self, instr: Instr) -> Instr:
        return super().add(instr) if is_legal(instr) else _RULES[instr.op](self, instr)

    def call(self, name: str, result: Type | None, *args: Instr) -> Instr:
        helper = self.unit.helpers.get(name)
        if helper is None:
            helper = self.unit.helpers[name] = Function(name, c_signature(tuple([arg.type for arg in args]), result))
        return self.emit(ops.CALL, result or VOID, *args, data=helper)


def expand(unit: Unit, function: Function, overaligned: list[Instr]) -> None:
    code = Expander(unit, function)
    for slot in overaligned:
        code.replace(slot, code.aligned_slot(slot.data.size, slot.data.align))
    for instr in code.visit():
        value = code.add(instr)
        if value is not instr and instr.type is not VOID:
            code.replace(instr, value)


def _shift(code: Expander, instr: Instr) -> Instr:
    value, count = instr.args
    if value.type is BOOL:
        return value
    return code.binary(ops.OR, code.binary(ops.SHL, value, count), code.binary(ops.USHR, value, code.negate(count)))


def _count_zeros(code: Expander, instr: Instr) -> Instr:
    value, bits = code.resize(instr.args[0], I32), instr.type.bits
    if instr.op is ops.LEADING_ZEROS:
        count = code.binary(ops.SUB, code.unary(instr.op, value), 32 - bits)
    else:
        count = code.unary(instr.op, code.binary(ops.OR, value, 1 << bits))
    return code.resize(count, instr.type)


def _byte_swap(code: Expander, instr: Instr) -> Instr:
    return code.binary(ops.ROTATE_LEFT, instr.args[0], 8) if instr.type is I16 else instr.args[0]


def _pop_count(code: Expander, instr: Instr) -> Instr:
    """Sums neighbouring groups of 1, 2 and 4 bits, and then the bytes with a multiplication."""
    value, type = instr.args[0], instr.type
    if type.bits > 64:
        half = INTEGERS[type.bits // 2]
        low, high = code.resize(value, half), code.resize(code.binary(ops.USHR, value, half.bits), half)
        total = code.binary(ops.ADD, code.unary(ops.POP_COUNT, low), code.unary(ops.POP_COUNT, high))
        return code.resize(total, type)
    value = code.resize(value, I64 if type is I64 else I32)
    ones = (1 << value.type.bits) // 255  # one in each byte

    def upper(width: int, mask: int) -> Instr:
        return code.binary(ops.AND, code.binary(ops.USHR, value, width), ones * mask)

    value = code.binary(ops.SUB, value, upper(1, 0x55))
    value = code.binary(ops.ADD, code.binary(ops.AND, value, ones * 0x33), upper(2, 0x33))
    value = code.binary(ops.AND, code.binary(ops.ADD, value, code.binary(ops.USHR, value, 4)), ones * 0x0F)
    return code.resize(code.binary(ops.USHR, code.binary(ops.MUL, value, ones), value.type.bits - 8), type)


_CHECKED = {
    ops.SADD_OVERFLOWS: (ops.ADD, True),
    ops.UADD_OVERFLOWS: (ops.ADD, False),
    ops.SSUB_OVERFLOWS: (ops.SUB, True),
    ops.SMUL_OVERFLOWS: (ops.MUL, True),
    ops.UMUL_OVERFLOWS: (ops.MUL, False),
}


def _overflows(code: Expander, instr: Instr) -> Instr:
    op, signed = _CHECKED[instr.op]
    left, right = instr.args
    type = left.type
    if type.bits < 64:
        exact = code.binary(op, code.resize(left, I64, signed), code.resize(right, I64, signed))
        return code.compare(ops.NE, exact, code.resize(code.resize(exact, type), I64, signed))
    result = code.binary(op, left, right)
    if op is not ops.MUL:
        if not signed:
            return code.compare(ops.ULT, result, left)
        disagreement = code.binary(ops.XOR, right, result if op is ops.ADD else left)
        return code.compare(ops.SLT, code.binary(ops.AND, code.binary(ops.XOR, left, result), disagreement), 0)
    high = code.binary(ops.MULTIPLY_HIGH, left, right)
    if not signed:
        return code.compare(ops.NE, high, 0)
    for one, other in ((left, right), (right, left)):
        high = code.binary(ops.SUB, high, code.binary(ops.AND, code.binary(ops.SSHR, one, type.bits - 1), other))
    return code.compare(ops.NE, high, code.binary(ops.SSHR, result, type.bits - 1))


def _load_half(code: Expander, instr: Instr) -> Instr:
    return code.emit(ops.BITCAST, F16, code.emit(ops.LOAD, I16, instr.args[0], data=instr.data))


def _store_half(code: Expander, instr: Instr) -> Instr:
    return code.emit(ops.STORE, VOID, instr.args[0], code.emit(ops.BITCAST, I16, instr.args[1]), data=instr.data)


def _switch_on_wide(code: Expander, instr: Instr) -> Instr:
    """Switches on the position of the case instead."""
    position = constant(I32, -1)
    for number, case in enumerate(instr.data):
        position = code.select(code.compare(ops.EQ, instr.args[0], case), constant(I32, number), position)
    return code.emit(ops.SWITCH, VOID, position, data=list(range(len(instr.data))))


_RULES: dict[Op, Callable[[Expander, Instr], Instr]] = {
    **floats.RULES,
    **dict.fromkeys(DIVISIONS, division.expand),
    **dict.fromkeys((ops.SHL, ops.SSHR, ops.USHR, ops.ROTATE_LEFT), _shift),
    **dict.fromkeys((ops.LEADING_ZEROS, ops.TRAILING_ZEROS), _count_zeros),
    **dict.fromkeys(_CHECKED, _overflows),
    ops.BYTE_SWAP: _byte_swap,
    ops.POP_COUNT: _pop_count,
    ops.LOAD: _load_half,
    ops.STORE: _store_half,
    ops.SWITCH: _switch_on_wide,
}
