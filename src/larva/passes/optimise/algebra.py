"""Identities that need no more than a look at an instruction and its operands.

A rule gives the value that stands for the instruction, or None; it may then have rewritten the instruction in place.
A constant operand of a commutative operation is already on the right.
"""

from __future__ import annotations

from larva.ir import BOOL, PTR, Instr, constant, ops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from larva.ir.ops import Op

_CONST = ops.CONST
_EXTENSIONS = (ops.SEXT, ops.ZEXT)
# Each is the other's negation once the operands have traded places.
_OPPOSITES = {ops.EQ: ops.NE, ops.NE: ops.EQ, ops.SLT: ops.SLE, ops.SLE: ops.SLT, ops.ULT: ops.ULE, ops.ULE: ops.ULT}
MAX_OFFSET = 1 << 30


def _add(instr: Instr) -> Instr | None:
    left, right = instr.args
    if right.op is not _CONST:
        return None
    if left.op is ops.ADD and left.args[1].op is _CONST:
        total = left.args[1].data + right.data
        left, right = instr.args = [left.args[0], constant(instr.type, total)]
        instr.data = None
    return None if right.data else left


def _subtract(instr: Instr) -> Instr | None:
    left, right = instr.args
    if right.op is _CONST:
        negated = constant(instr.type, -right.data)
        instr.op, instr.args = ops.ADD, [left, negated]
        if negated.data == right.data:  # the least number is its own negation
            instr.data = None
        return _add(instr)
    return constant(instr.type, 0) if left is right else None


def _multiply(instr: Instr) -> Instr | None:
    left, right = instr.args
    return None if right.op is not _CONST else left if right.data == 1 else None if right.data else right


def _divide(instr: Instr) -> Instr | None:
    left, right = instr.args
    if right.op is not _CONST:
        return None
    divisor = instr.type.unsigned(right.data)
    if divisor == 1:
        return left if instr.op in (ops.SDIV, ops.UDIV) else constant(instr.type, 0)
    if divisor.bit_count() == 1:
        if instr.op is ops.UDIV:
            instr.op, instr.args = ops.USHR, [left, constant(instr.type, divisor.bit_length() - 1)]
        elif instr.op is ops.UREM:
            instr.op, instr.args = ops.AND, [left, constant(instr.type, divisor - 1)]
    return None


def _and_or(instr: Instr) -> Instr | None:
    left, right = instr.args
    if right.op is _CONST and right.data in (0, instr.type.wrap(-1)):
        return left if bool(right.data) == (instr.op is ops.AND) else right
    return left if left is right else None


def _xor(instr: Instr) -> Instr | None:
    left, right = instr.args
    if right.op is not _CONST:
        return constant(instr.type, 0) if left is right else None
    if not right.data:
        return left
    if left.op in _OPPOSITES:
        instr.op = _OPPOSITES[left.op]
        instr.args = left.args[:] if instr.op.commutes else left.args[::-1]
    elif left.op is ops.XOR and left.args[1].op is _CONST and left.args[1].data == right.data:
        return left.args[0]
    return None


def _shift(instr: Instr) -> Instr | None:
    left, right = instr.args
    return left if right.op is _CONST and not right.data % instr.type.bits else None


def _equality(instr: Instr) -> Instr | None:
    left, right = instr.args
    is_equal = instr.op is ops.EQ
    if left is right:
        return constant(BOOL, is_equal)
    if right.op is not _CONST:
        return None
    if left.op is _CONST:  # addresses, which folding leaves alone
        return constant(BOOL, is_equal) if left.data == right.data else None
    if left.op is ops.ZEXT and left.args[0].type is BOOL and right.data in (0, 1):
        left = left.args[0]
    if left.type is not BOOL:
        return None
    instr.op, instr.args = ops.XOR, [left, constant(BOOL, is_equal != right.data)]
    return _xor(instr)


def _resize(instr: Instr) -> Instr | None:
    inner = instr.args[0]
    if inner.op not in _EXTENSIONS:
        return None
    source = inner.args[0]
    if source.type is instr.type:
        return source
    if instr.op is ops.TRUNC:
        instr.op, instr.args = ops.TRUNC if source.type.bits > instr.type.bits else inner.op, [source]
    elif inner.op is ops.ZEXT or instr.op is ops.SEXT:
        instr.op, instr.args = inner.op, [source]
    return None


def _bitcast(instr: Instr) -> Instr | None:
    source = instr.args[0]
    return source if source.type is instr.type else None


def _select(instr: Instr) -> Instr | None:
    condition, if_true, if_false = instr.args
    if condition.op is _CONST:
        return if_true if condition.data else if_false
    return if_true if if_true is if_false else None


def _offset(instr: Instr) -> Instr | None:
    base = instr.args[0]
    if base.op is ops.OFFSET and 0 <= base.data + instr.data < MAX_OFFSET:
        instr.data += base.data
        base = instr.args[0] = base.args[0]
    return base if not instr.data and base.type is PTR else None


def _index(instr: Instr) -> Instr | None:
    base, index = instr.args
    scale, offset = instr.data
    if index.op is _CONST and 0 <= offset + index.data * scale < MAX_OFFSET:
        instr.op, instr.args, instr.data = ops.OFFSET, [base], offset + index.data * scale
        return _offset(instr)
    if base.op is ops.OFFSET and 0 <= base.data + offset < MAX_OFFSET:
        instr.args, instr.data = [base.args[0], index], (scale, base.data + offset)
    return None


RULES: dict[Op, Callable[[Instr], Instr | None]] = {
    ops.ADD: _add,
    ops.SUB: _subtract,
    ops.MUL: _multiply,
    **dict.fromkeys((ops.SDIV, ops.UDIV, ops.SREM, ops.UREM), _divide),
    ops.AND: _and_or,
    ops.OR: _and_or,
    ops.XOR: _xor,
    **dict.fromkeys((ops.SHL, ops.SSHR, ops.USHR, ops.ROTATE_LEFT), _shift),
    ops.EQ: _equality,
    ops.NE: _equality,
    **dict.fromkeys((ops.TRUNC, *_EXTENSIONS), _resize),
    ops.BITCAST: _bitcast,
    ops.SELECT: _select,
    ops.OFFSET: _offset,
    ops.INDEX: _index,
}
