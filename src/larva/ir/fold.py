"""Computes operations whose operands are constants."""

from __future__ import annotations

from larva.ir import ops
from larva.ir.module import Instr, constant
from larva.ir.types import BOOL, F64

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from larva.ir.ops import Op
    from larva.ir.types import Type

# Each takes the operands' type and their values.
_INTEGER_RULES: dict[Op, Callable[..., int]] = {
    ops.ADD: lambda type, a, b: a + b,
    ops.SUB: lambda type, a, b: a - b,
    ops.MUL: lambda type, a, b: a * b,
    ops.SDIV: lambda type, a, b: abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1),
    ops.SREM: lambda type, a, b: abs(a) % abs(b) * (-1 if a < 0 else 1),
    ops.UDIV: lambda type, a, b: type.unsigned(a) // type.unsigned(b),
    ops.UREM: lambda type, a, b: type.unsigned(a) % type.unsigned(b),
    ops.AND: lambda type, a, b: a & b,
    ops.OR: lambda type, a, b: a | b,
    ops.XOR: lambda type, a, b: a ^ b,
    ops.SHL: lambda type, a, b: a << b % type.bits,
    ops.SSHR: lambda type, a, b: a >> b % type.bits,
    ops.USHR: lambda type, a, b: type.unsigned(a) >> b % type.bits,
    ops.EQ: lambda type, a, b: a == b,
    ops.NE: lambda type, a, b: a != b,
    ops.SLT: lambda type, a, b: a < b,
    ops.SLE: lambda type, a, b: a <= b,
    ops.ULT: lambda type, a, b: type.unsigned(a) < type.unsigned(b),
    ops.ULE: lambda type, a, b: type.unsigned(a) <= type.unsigned(b),
    ops.TRUNC: lambda type, a: a,
    ops.SEXT: lambda type, a: -a if type.bits == 1 else a,
    ops.ZEXT: lambda type, a: type.unsigned(a),
}
_SIGNED = (ops.SLT, ops.SLE)  # to which a true bool is -1


def fold(op: Op, type: Type, args: list[Instr]) -> Instr | None:
    """The constant that `op` gives for `args`, if they are constants and it is known."""
    for arg in args:
        if arg.op is not ops.CONST:
            return None
    source = args[0].type
    if op is ops.STOF and type is F64 and 1 < source.bits <= 64:
        return constant(type, args[0].data)
    rule = _INTEGER_RULES.get(op)
    if rule is None or not source.is_integer or (source is BOOL and op in _SIGNED):
        return None
    try:
        return constant(type, rule(source, *[arg.data for arg in args]))
    except ZeroDivisionError:  # in code that a check keeps from running
        return None
