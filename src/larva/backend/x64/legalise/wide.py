"""Replaces every integer of one type by its two halves. Done for `i256` and then `i128`, it leaves only words."""

from __future__ import annotations

from larva.backend.x64.legalise.writer import Writer
from larva.ir import ops
from larva.ir.module import Function, Instr, constant
from larva.ir.types import F128, INTEGERS, VOID, Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from larva.ir.ops import Op

    Pair = tuple[Instr, Instr]
    """The low half and the high one."""

_STRICT = {ops.SLT: ops.SLT, ops.SLE: ops.SLT, ops.ULT: ops.ULT, ops.ULE: ops.ULT}


def halve(function: Function, type: Type) -> None:
    code = _Halver(function, type)
    phis = []
    for block in function.blocks:
        wide = [phi for phi in block.phis if phi.type is type]
        for phi in wide:
            code.halves[phi] = (Instr(ops.PHI, code.half, [], phi.data), Instr(ops.PHI, code.half, [], phi.data))
        block.phis = [part for phi in block.phis for part in code.halves.get(phi, (phi,))]
        phis += wide
    for instr in code.visit():
        if instr.type is type:
            code.halves[instr] = _RULES[instr.op](code, instr)
        elif instr.args and (instr.args[0].type is type or instr.args[-1].type is type):
            code.consume(instr)
        else:
            code.add(instr)
    for phi in phis:
        for arg in phi.args:
            for part, value in zip(code.halves[phi], code.of(arg), strict=True):
                part.args.append(value)


class _Halver(Writer):
    __slots__ = ("half", "halves", "zero")

    def __init__(self, function: Function, type: Type) -> None:
        super().__init__(function)
        self.half = INTEGERS[type.bits // 2]
        self.zero = constant(self.half, 0)
        self.halves: dict[Instr, Pair] = {}

    def of(self, value: Instr) -> Pair:
        if value.op is ops.CONST:
            return constant(self.half, value.data), constant(self.half, value.data >> self.half.bits)
        return self.halves.get(value, (self.zero, self.zero))  # otherwise it is undefined, or never reached

    def consume(self, instr: Instr) -> None:
        """Rewrite an instruction that reads a wide value, and gives none."""
        op = instr.op
        low, high = self.of(instr.args[-1])
        if op is ops.STORE:
            offset, alias = instr.data
            self.emit(op, VOID, instr.args[0], low, data=instr.data)
            self.emit(op, VOID, instr.args[0], high, data=(offset + self.half.bits // 8, alias))
        elif op is ops.TRUNC:
            self.replace(instr, self.resize(low, instr.type))
        elif op is ops.BITCAST:
            slot = self.slot(16)
            self.store(slot, low)
            self.store(slot, high, 8)
            self.replace(instr, self.load(F128, slot))
        else:
            self.replace(instr, self._compare(op, self.of(instr.args[0]), (low, high)))

    def _compare(self, op: Op, left: Pair, right: Pair) -> Instr:
        if op is ops.EQ or op is ops.NE:
            lows, highs = self.binary(ops.XOR, left[0], right[0]), self.binary(ops.XOR, left[1], right[1])
            return self.compare(op, self.binary(ops.OR, lows, highs), 0)
        by_low = self.compare(ops.ULT if _STRICT[op] is op else ops.ULE, left[0], right[0])
        return self.select(
            self.compare(ops.EQ, left[1], right[1]), by_low, self.compare(_STRICT[op], left[1], right[1])
        )

    def sum(self, left: Pair, right: Pair) -> Pair:
        low = self.binary(ops.ADD, left[0], right[0])
        carry = self.resize(self.compare(ops.ULT, low, left[0]), self.half)
        return low, self.binary(ops.ADD, self.binary(ops.ADD, left[1], right[1]), carry)

    def product(self, left: Instr, right: Instr) -> Pair:
        return self.binary(ops.MUL, left, right), self.binary(ops.MULTIPLY_HIGH, left, right)

    def choose(self, condition: Instr, if_true: Pair, if_false: Pair) -> Pair:
        return self.select(condition, if_true[0], if_false[0]), self.select(condition, if_true[1], if_false[1])


def _add(code: _Halver, instr: Instr) -> Pair:
    return code.sum(code.of(instr.args[0]), code.of(instr.args[1]))


def _subtract(code: _Halver, instr: Instr) -> Pair:
    left, right = map(code.of, instr.args)
    borrow = code.resize(code.compare(ops.ULT, left[0], right[0]), code.half)
    return code.binary(ops.SUB, left[0], right[0]), code.binary(
        ops.SUB, code.binary(ops.SUB, left[1], right[1]), borrow
    )


def _multiply(code: _Halver, instr: Instr) -> Pair:
    left, right = map(code.of, instr.args)
    low, high = code.product(left[0], right[0])
    crossed = code.binary(ops.ADD, code.binary(ops.MUL, left[0], right[1]), code.binary(ops.MUL, left[1], right[0]))
    return low, code.binary(ops.ADD, high, crossed)


def _multiply_high(code: _Halver, instr: Instr) -> Pair:
    left, right = map(code.of, instr.args)
    first = code.sum(code.product(left[1], right[0]), (code.binary(ops.MULTIPLY_HIGH, left[0], right[0]), code.zero))
    second = code.sum(code.product(left[0], right[1]), (first[0], code.zero))
    return code.sum(code.sum(code.product(left[1], right[1]), (first[1], code.zero)), (second[1], code.zero))


def _bitwise(code: _Halver, instr: Instr) -> Pair:
    left, right = map(code.of, instr.args)
    return code.binary(instr.op, left[0], right[0]), code.binary(instr.op, left[1], right[1])


def _shift(code: _Halver, instr: Instr) -> Pair:
    """Shifts by the count modulo a half's width, and then by a whole half if the count says so."""
    op, bits = instr.op, code.half.bits
    (low, high), (count, _) = map(code.of, instr.args)
    giver, taker, away, back = (low, high, ops.SHL, ops.USHR) if op is ops.SHL else (high, low, ops.USHR, ops.SHL)
    if count.op is not ops.CONST:
        handed = code.binary(back, code.binary(back, giver, 1), code.binary(ops.XOR, count, -1))
    else:
        handed = code.binary(back, giver, -count.data % bits) if count.data % bits else code.zero
    within = code.binary(ops.AND, count, bits - 1) if count.op is ops.CONST else count
    shifted = code.binary(op, giver, within)
    joined = code.binary(ops.OR, code.binary(away, taker, within), handed)
    filling = code.binary(ops.SSHR, high, bits - 1) if op is ops.SSHR else code.zero
    is_far = code.compare(ops.NE, code.binary(ops.AND, count, bits), 0)
    if op is ops.SHL:
        return code.choose(is_far, (filling, shifted), (shifted, joined))
    return code.choose(is_far, (shifted, filling), (joined, shifted))


def _count_zeros(code: _Halver, instr: Instr) -> Pair:
    low, high = code.of(instr.args[0])
    first, second = (high, low) if instr.op is ops.LEADING_ZEROS else (low, high)
    beyond = code.binary(ops.ADD, code.unary(instr.op, second), code.half.bits)
    return code.select(code.compare(ops.EQ, first, 0), beyond, code.unary(instr.op, first)), code.zero


def _byte_swap(code: _Halver, instr: Instr) -> Pair:
    low, high = code.of(instr.args[0])
    return code.unary(ops.BYTE_SWAP, high), code.unary(ops.BYTE_SWAP, low)


def _extend(code: _Halver, instr: Instr) -> Pair:
    signed = instr.op is ops.SEXT
    low = code.resize(instr.args[0], code.half, signed)
    return low, code.binary(ops.SSHR, low, code.half.bits - 1) if signed else code.zero


def _select(code: _Halver, instr: Instr) -> Pair:
    return code.choose(instr.args[0], code.of(instr.args[1]), code.of(instr.args[2]))


def _load(code: _Halver, instr: Instr) -> Pair:
    offset, alias = instr.data
    low = code.emit(ops.LOAD, code.half, instr.args[0], data=instr.data)
    return low, code.emit(ops.LOAD, code.half, instr.args[0], data=(offset + code.half.bits // 8, alias))


def _bitcast(code: _Halver, instr: Instr) -> Pair:
    if instr.args[0].type is not F128:
        return code.of(instr.args[0])
    slot = code.slot(16)
    code.store(slot, instr.args[0])
    return code.load(code.half, slot), code.load(code.half, slot, 8)


_RULES: dict[Op, Callable[[_Halver, Instr], Pair]] = {
    ops.ADD: _add,
    ops.SUB: _subtract,
    ops.MUL: _multiply,
    ops.MULTIPLY_HIGH: _multiply_high,
    **dict.fromkeys((ops.AND, ops.OR, ops.XOR), _bitwise),
    **dict.fromkeys((ops.SHL, ops.SSHR, ops.USHR), _shift),
    **dict.fromkeys((ops.LEADING_ZEROS, ops.TRAILING_ZEROS), _count_zeros),
    **dict.fromkeys((ops.SEXT, ops.ZEXT), _extend),
    ops.BYTE_SWAP: _byte_swap,
    ops.SELECT: _select,
    ops.LOAD: _load,
    ops.BITCAST: _bitcast,
}
