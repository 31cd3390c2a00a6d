"""Division of narrow and wide integers, and by constants.

To divide by a constant is to multiply by its reciprocal, rounded up and scaled by a power of two that is large enough
for the error never to reach the quotient (Granlund and Montgomery).
"""

from __future__ import annotations

from larva.ir import ops
from larva.ir.module import Instr, constant
from larva.ir.types import I32, I64, I128

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.backend.x64.legalise.operations import Expander

_HELPERS = {ops.SDIV: "__div", ops.UDIV: "__udiv", ops.SREM: "__mod", ops.UREM: "__umod"}


def expand(code: Expander, instr: Instr) -> Instr:
    op, type = instr.op, instr.type
    left, right = instr.args
    signed, is_remainder = op is ops.SDIV or op is ops.SREM, op is ops.SREM or op is ops.UREM
    if type.bits < 32:
        return code.resize(code.binary(op, code.resize(left, I32, signed), code.resize(right, I32, signed)), type)
    divisor = 0 if right.op is not ops.CONST else abs(right.data) if signed else type.unsigned(right.data)
    if divisor.bit_count() == 1:
        if is_remainder and not signed:
            return code.binary(ops.AND, left, divisor - 1)
        quotient = _by_power_of_two(code, left, divisor.bit_length() - 1, signed)
    elif type.bits > 64:
        return _call_helper(code, instr)
    else:
        quotient = _signed_by(code, left, divisor) if signed else _unsigned_by(code, left, divisor)
    if is_remainder:
        return code.binary(ops.SUB, left, code.binary(ops.MUL, quotient, divisor))
    return code.negate(quotient) if signed and right.data < 0 else quotient


def _call_helper(code: Expander, instr: Instr) -> Instr:
    if instr.type is I128:
        return code.call(_HELPERS[instr.op] + "ti3", I128, *instr.args)
    result, *operands = [code.slot(32) for _ in range(3)]
    for slot, value in zip(operands, instr.args, strict=True):
        code.store(slot, value)
    code.call(_HELPERS[instr.op] + "ei4", None, result, *operands, constant(I64, 256))
    return code.load(instr.type, result)


def _by_power_of_two(code: Expander, value: Instr, power: int, signed: bool) -> Instr:
    if not signed or not power:
        return code.binary(ops.USHR, value, power)
    bits = value.type.bits
    bias = code.binary(ops.USHR, code.binary(ops.SSHR, value, bits - 1) if power > 1 else value, bits - power)
    return code.binary(ops.SSHR, code.binary(ops.ADD, value, bias), power)


def _reciprocal(divisor: int, bits: int, least_power: int) -> tuple[int, int]:
    """A multiplier and the power of two that scales it, exact for magnitudes up to `2 ** bits`."""
    power = least_power
    while -(1 << power) % divisor > 1 << power - bits:
        power += 1
    return (1 << power) // divisor + 1, power


def _unsigned_by(code: Expander, value: Instr, divisor: int) -> Instr:
    bits = value.type.bits
    multiplier, power = _reciprocal(divisor, bits, bits)
    if bits == 32:
        wide = code.resize(value, I64)
        if multiplier >> 32:
            return code.resize(code.binary(ops.MULTIPLY_HIGH, wide, multiplier << 64 - power), I32)
        return code.resize(code.binary(ops.USHR, code.binary(ops.MUL, wide, multiplier), power), I32)
    high = code.binary(ops.MULTIPLY_HIGH, value, multiplier)
    if multiplier >> 64:  # its top bit adds the value once more, and halving first keeps that sum in range
        high = code.binary(ops.ADD, code.binary(ops.USHR, code.binary(ops.SUB, value, high), 1), high)
        power -= 1
    return code.binary(ops.USHR, high, power - 64)


def _signed_by(code: Expander, value: Instr, divisor: int) -> Instr:
    bits = value.type.bits
    multiplier, power = _reciprocal(divisor, bits - 1, bits)
    if bits == 32:
        product = code.binary(ops.MUL, code.resize(value, I64, signed=True), multiplier)
        floor = code.resize(code.binary(ops.SSHR, product, power), I32)
    else:
        high = code.emit(ops.MULTIPLY_HIGH, I64, value, constant(I64, multiplier), data=True)
        floor = code.binary(ops.SSHR, code.binary(ops.ADD, high, value) if multiplier >> 63 else high, power - 64)
    return code.binary(ops.ADD, floor, code.binary(ops.USHR, value, bits - 1))
