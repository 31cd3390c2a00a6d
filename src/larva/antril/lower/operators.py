"""Operators, decided once the types of their operands are concrete."""

from __future__ import annotations

from larva import ir
from larva.antril.check import declared_operators, folding, traits, typed
from larva.antril.check.conversions import common_type
from larva.antril.check.declared_operators import COMPARISONS, SHIFTS
from larva.antril.check.hierarchy import plain_method
from larva.antril.check.types import BOOL, Named, Pointer, Primitive, Type, non_null
from larva.antril.lower import calls, conversions, strings, structural
from larva.antril.lower.emitter import Emitter, computes, tests
from larva.antril.lower.places import Place, Value
from larva.ir import ops

_MIRRORED = {">": "<", ">=": "<="}

# Each row is the operation on signed integers, unsigned ones and floats.
_OPERATIONS = {
    "+": (ops.ADD, ops.ADD, ops.FADD),
    "-": (ops.SUB, ops.SUB, ops.FSUB),
    "*": (ops.MUL, ops.MUL, ops.FMUL),
    "/": (ops.SDIV, ops.UDIV, ops.FDIV),
    "%": (ops.SREM, ops.UREM, ops.FREM),
    "&": (ops.AND, ops.AND),
    "|": (ops.OR, ops.OR),
    "^": (ops.XOR, ops.XOR),
    "<<": (ops.SHL, ops.SHL),
    ">>": (ops.SSHR, ops.USHR),
    "==": (ops.EQ, ops.EQ, ops.FEQ),
    "!=": (ops.NE, ops.NE, ops.FNE),
    "<": (ops.SLT, ops.ULT, ops.FLT),
    "<=": (ops.SLE, ops.ULE, ops.FLE),
}
_OVERFLOW_TESTS = {
    "+": (ops.SADD_OVERFLOWS, ops.UADD_OVERFLOWS),
    "-": (ops.SSUB_OVERFLOWS, ops.ULT),
    "*": (ops.SMUL_OVERFLOWS, ops.UMUL_OVERFLOWS),
}


@computes(typed.Operator)
def _operator_chain(em: Emitter, node: typed.Operator) -> Value:
    """Walks down the left operands in a loop, since a flat chain may be of any length."""
    chain = [node]
    while isinstance(first := chain[-1].operands[0], typed.Operator):
        chain.append(first)
    value = em.value(first)
    for link in reversed(chain):
        left = em.concrete(link.operands[0].type)
        storage = folding.storage(left)
        if len(link.operands) == 1:
            value = [_unary(em, link, storage, value[0])] if storage else _declared(em, link, [em.holding(left, value)])
            continue
        right, other = em.concrete(link.operands[1].type), em.value(link.operands[1])
        if (
            storage
            and (right is left or link.symbol in SHIFTS)
            and (link.type is BOOL or em.concrete(link.type) is left)
        ):
            value = [_binary(em, link, storage, value[0], other[0])]
        else:
            value = _mixed(em, link, em.holding(left, value), em.holding(right, other))
    return value


@tests(typed.Operator)
def _test_operator(em: Emitter, node: typed.Operator, if_true: ir.Block, if_false: ir.Block) -> None:
    if node.symbol == "!" and node.operands[0].type is BOOL:
        em.test(node.operands[0], if_false, if_true)
    else:
        em.b.branch(em.scalar(node), if_true, if_false)


def _unary(em: Emitter, node: typed.Operator, type: Primitive, operand: ir.Instr) -> ir.Instr:
    if node.symbol in ("!", "~"):
        return em.b.binary(ops.XOR, operand, ir.constant(operand.type, -1))
    if node.symbol != "-":
        return operand
    if type.is_float:
        return em.b.compute(ops.FNEG, operand.type, [operand])
    return _binary(em, node, type, ir.constant(operand.type, 0), operand)


def _binary(em: Emitter, node: typed.Operator, type: Primitive, left: ir.Instr, right: ir.Instr) -> ir.Instr:
    b, symbol = em.b, node.symbol
    if symbol in _MIRRORED:
        symbol, left, right = _MIRRORED[symbol], right, left
    column = 2 if type.is_float else 0 if type.is_signed else 1
    op = _OPERATIONS[symbol][column]
    if symbol in COMPARISONS:
        return b.compare(op, left, right)
    if type.is_float:
        return b.binary(op, left, right)
    if symbol in ("/", "%"):
        em.at(node.span)
        return b.divide(left, right, type.is_signed, remainder=symbol == "%")
    if node.cannot_wrap and type.is_signed:
        return b.emit(op, left.type, [left, right], True)
    if node.is_checked and symbol in _OVERFLOW_TESTS:
        conversions.require_fit(em, b.compare(_OVERFLOW_TESTS[symbol][column], left, right))
    return b.binary(op, left, b.resize(right, left.type, signed=False))


def _mixed(em: Emitter, node: typed.Operator, left: Place, right: Place) -> Value:
    """A binary operator on anything but two numbers of the result's type."""
    if left.type.is_pointer or right.type.is_pointer:
        return [_on_pointers(em, node.symbol, left, right)]
    is_promised = any(operand.type.is_generic for operand in node.operands)
    if is_promised and (found := _find_declared(em, node, node.symbol, [left, right])) is not None:
        return found
    shared = (
        left.type
        if node.symbol in SHIFTS
        else common_type(em.program, typed.Default(left.type), typed.Default(right.type))
    )
    storage = folding.storage(shared) if shared else None
    if shared and storage:
        first, second = (conversions.convert(em, side, shared)[0] for side in (left, right))
        result = [_binary(em, node, storage, first, second)]
        return _as_result(em, node, BOOL if node.symbol in COMPARISONS else shared, result)
    if node.symbol == "+":
        return _as_result(em, node, em.program.string, [strings.join(em, [left.load(em)[0], right.load(em)[0]])])
    em.at(node.span)
    same = _equal(em, left, right)
    return [same if node.symbol == "==" else em.b.negate(same)]


def _as_result(em: Emitter, node: typed.Operator, type: Type, value: Value) -> Value:
    return conversions.convert(em, em.holding(type, value), em.concrete(node.type))


def _declared(em: Emitter, node: typed.Operator, operands: list[Place]) -> Value:
    found = _find_declared(em, node, node.symbol, operands)
    assert found is not None
    return found


def _find_declared(em: Emitter, node: typed.Operator, symbol: str, operands: list[Place]) -> Value | None:
    """Apply the operator that a bound promised, or the ones that it is derived from."""
    b, callee = em.b, declared_operators.operator(em.program, symbol, [operand.type for operand in operands])
    if callee:
        pairs = zip(operands, callee.parameters, strict=True)
        arguments = [scalar for operand, type in pairs for scalar in conversions.convert(em, operand, type)]
        return _as_result(em, node, callee.result, calls.call(em, callee, arguments))
    if symbol == "!=":
        same = _find_declared(em, node, "==", operands)
        return same and [b.negate(same[0])]
    if symbol in _MIRRORED:
        return _find_declared(em, node, _MIRRORED[symbol], operands[::-1])
    if symbol == "<=" and (less := _find_declared(em, node, "<", operands)):
        return em.either(BOOL, less[0], lambda: less, lambda: _find_declared(em, node, "==", operands) or less)
    return None


def _equal(em: Emitter, left: Place, right: Place) -> ir.Instr:
    type = non_null(left.type)
    is_string = isinstance(type, Named) and type.symbol is em.program.string.symbol
    if not is_string and not traits.is_record(type):
        return em.b.compare(ops.EQ, left.load(em)[0], right.load(em)[0])

    def compare(first: Place, second: Place) -> ir.Instr:
        if not is_string:
            return structural.equal_fields(em, first, second)
        equals = plain_method(em.program, type, "Equals", type)
        assert equals
        return calls.call(em, equals, first.load(em) + second.load(em))[0]

    if type is not left.type:
        return structural.equal_or_both_null(em, left, right, compare)
    for side in (left, right) if type.is_reference else ():
        em.b.check_null(side.load(em)[0])
    return compare(left, right)


def _on_pointers(em: Emitter, symbol: str, left: Place, right: Place) -> ir.Instr:
    b, (first,), (second,) = em.b, left.load(em), right.load(em)
    if symbol in COMPARISONS:
        sides = (second, first) if symbol in _MIRRORED else (first, second)
        return b.compare(_OPERATIONS[_MIRRORED.get(symbol, symbol)][1], *sides)
    pointer = left.type if left.type.is_pointer else right.type
    assert isinstance(pointer, Pointer)
    size = max(em.shapes.of(pointer.target).size, 1)
    if left.type is right.type:
        distance = b.binary(ops.SUB, b.emit(ops.BITCAST, ir.I64, [first]), b.emit(ops.BITCAST, ir.I64, [second]))
        return distance if size == 1 else b.binary(ops.SDIV, distance, ir.constant(ir.I64, size))
    base, count = (first, second) if left.type.is_pointer else (second, first)
    return b.index(base, b.binary(ops.SUB, ir.constant(ir.I64, 0), count) if symbol == "-" else count, size)
