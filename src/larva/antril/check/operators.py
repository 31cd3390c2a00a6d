"""Unary and binary operators."""

from __future__ import annotations

from larva.antril.check import (
    bounds,
    conversions,
    declared_operators,
    folding,
    lambdas,
    names,
    places,
    surprises,
    text,
    traits,
    typed,
)
from larva.antril.check.context import Context, checks
from larva.antril.check.declared_operators import BITWISE, COMPARISONS, SHIFTS, is_built_in
from larva.antril.check.hierarchy import class_of
from larva.antril.check.typed import INVALID, Constant, Expr
from larva.antril.check.types import (
    BOOL,
    I64,
    NULL,
    Borrow,
    Func,
    Nullable,
    Pointer,
    Primitive,
    Type,
    TypeParameter,
    borrow_of,
    non_null,
    pointer_to,
    spell_all,
)
from larva.antril.syntax import tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.source import Span


def operand_expectation(symbol: str, expected: Type | None) -> Type | None:
    if not isinstance(expected, Primitive):
        return None
    if symbol in surprises.ARITHMETIC:
        return expected if expected.is_number else None
    return expected if expected.is_integer and (symbol in BITWISE or symbol in SHIFTS) else None


def binary(cx: Context, node: tree.Binary, left: Expr, expected: Type | None) -> Expr:
    """The operation `node`, whose left operand is typed already."""
    symbol = node.operator
    if symbol in SHIFTS:
        right = cx.value(node.right)
    else:
        right = cx.value(node.right, expected or (None if left.is_operand else left.type))
    if left.is_operand and not right.is_operand and right.type is not left.type and not right.type.is_invalid:
        left = cx.value(node.left, _retyping_expectation(symbol, right.type))
    elif expected and right.is_operand and not (left.type.is_number or _is_declared(cx, symbol, [left, right])):
        right = cx.value(node.right)  # `f64 half = length / 2`, where the type of `length` divides only by integers
    result = apply(cx, symbol, left, right, expected, node.left.span, node.right.span, node.operator_span)
    if isinstance(result, typed.Operator | Constant) and not (cx.scope.is_library or cx.in_constant):
        surprises.warn(cx, node, left, right, result.type, expected)
    return result


def _retyping_expectation(symbol: str, other: Type) -> Type | None:
    """What a constant on the left expects, given the type of the operand on the right."""
    return other if symbol in COMPARISONS else operand_expectation(symbol, other)


def _is_declared(cx: Context, symbol: str, operands: list[Expr]) -> bool:
    types = [operand.type for operand in operands]
    return bool(declared_operators.applicable(cx.program, "op " + symbol, types, operands))


def apply(
    cx: Context,
    symbol: str,
    left: Expr,
    right: Expr,
    expected: Type | None,
    left_span: Span,
    right_span: Span,
    span: Span,
) -> Expr:
    """A binary operator on operands that are typed already."""
    first, second = left.type, right.type
    if first.is_invalid or second.is_invalid:
        return INVALID
    if not (isinstance(first, Primitive) and isinstance(second, Primitive)):
        special = _beyond_primitives(cx, symbol, left, right, left_span, right_span, span)
        if special:
            return special
    if symbol in SHIFTS:
        if not (traits.is_integer(first) and traits.is_integer(second)):
            return _undefined(cx, symbol, [first, second], span)
        left = _widened_in_constant(cx, left, expected, span)
        return _built_in(cx, symbol, left.type, left, right, span)
    type = _operation_type(cx, left, right, expected)
    if symbol in ("==", "!=") and not (type and is_built_in(symbol, type)):
        return _equality(cx, symbol, left, right, type, span)
    if type is None and (
        traits.is_number(first) and traits.is_number(second) or traits.is_enum(first) and traits.is_enum(second)
    ):
        return no_common_type(cx, first, second, span)
    if type is None or not is_built_in(symbol, type):
        return _undefined(cx, symbol, [first, second], span)
    return _built_in(cx, symbol, type, folding.converted(left, type, span), folding.converted(right, type, span), span)


def _widened_in_constant(cx: Context, operand: Expr, expected: Type | None, span: Span) -> Expr:
    """A constant's arithmetic is done in its type, also by the operators that elsewhere keep their operand's."""
    if cx.in_constant and expected and conversions.cost(cx.program, operand.type, expected) is not None:
        return cx.convert(operand, expected, span)
    return operand


def _operation_type(cx: Context, left: Expr, right: Expr, expected: Type | None) -> Type | None:
    if expected and (cx.in_constant or not (left.is_operand and right.is_operand)):
        costs = [conversions.value_cost(cx.program, operand, expected) for operand in (left, right)]
        pairs = zip(costs, (left, right), strict=True)
        if all(cost is not None and (cost < conversions.LAST_RESORT or each.is_operand) for cost, each in pairs):
            return expected
    return conversions.common_type(cx.program, left, right)


def no_common_type(cx: Context, first: Type, second: Type, span: Span) -> Expr:
    return cx.error(span, 2080, f"`{first}` and `{second}` have no common type", "cast one of them")


def _undefined(cx: Context, symbol: str, types: list[Type], span: Span) -> Expr:
    help = None
    if any(isinstance(type, Nullable) for type in types):
        help = "operators are not lifted to nullables: unwrap it first"
    elif any(isinstance(type, TypeParameter) for type in types):
        help = "give the type parameter a bound that has it, such as `number`"
    elif symbol in COMPARISONS and cx.program.string in types:
        help = "strings are ordered by `a.CompareTo(b)`"
    elif any(type.is_enum for type in types):
        help = "cast it to an integer first"
    operands = " and ".join(f"`{type}`" for type in types)
    return cx.error(span, 2076 if symbol in COMPARISONS else 2078, f"`{symbol}` is not defined for {operands}", help)


def _built_in(cx: Context, symbol: str, type: Type, left: Expr, right: Expr, span: Span) -> Expr:
    result_type = BOOL if symbol in COMPARISONS else type
    storage = folding.storage(type)
    if storage and isinstance(left, Constant) and isinstance(right, Constant):
        assert isinstance(left.value, int | float) and isinstance(right.value, int | float)
        origin = min(left.origin, right.origin)
        origin = origin if origin >= typed.WRITTEN and storage.is_integer else typed.COMPUTED
        count = right.value % storage.bits if symbol in SHIFTS and origin != typed.EXACT else right.value
        number = folding.binary(symbol, storage, left.value, count)
        if number is None and cx.in_constant:
            return cx.error(span, 1092, "this constant divides by zero")
        folded = None if number is None else _fitted(cx, number, result_type, origin, symbol, span)
        if folded:
            return folded
    return typed.Operator(result_type, symbol, [left, right], span, cx.is_checked)


def _fitted(cx: Context, number: float, type: Type, origin: int, symbol: str, span: Span) -> Expr | None:
    """The constant for an exact result. None if it has to overflow when the program runs."""
    if not isinstance(type, Primitive) or not type.is_integer or type.holds(int(number)):
        return Constant(type, number, origin)
    if cx.in_constant and not (symbol in SHIFTS and origin != typed.EXACT):
        return cx.error(span, 1092, f"this constant overflows `{type}`")
    if origin == typed.EXACT:
        return cx.error(span, 2028, f"the result does not fit `{type}`", "give an operand a suffix, such as `1i64`")
    return None if cx.is_checked and symbol in "+-*" else Constant(type, type.wrap(int(number)), origin)


def _beyond_primitives(
    cx: Context, symbol: str, left: Expr, right: Expr, left_span: Span, right_span: Span, span: Span
) -> Expr | None:
    first, second = left.type, right.type
    if symbol in ("==", "!=") and NULL in (first, second):
        return _null_test(cx, symbol, right if first is NULL else left, span)
    declared = declared_operator(cx, symbol, [left, right], span)
    if declared is None and symbol == "!=":
        equal = declared_operator(cx, "==", [left, right], span)
        declared = equal and negation(cx.convert(equal, BOOL, span), span)
    if declared:
        return declared
    if symbol == "+" and cx.program.string in (non_null(first), non_null(second)):
        return text.concatenate(cx, left, right, left_span, right_span)
    if first.is_pointer or second.is_pointer:
        return _pointer_operator(cx, symbol, left, right, span)
    return None


def negation(condition: Expr, span: Span) -> Expr:
    if isinstance(condition, Constant):
        return Constant(BOOL, not condition.value)
    return typed.Operator(BOOL, "!", [condition], span)


def declared_operator(cx: Context, symbol: str, operands: list[Expr], span: Span) -> Expr | None:
    """The operator that an operand's type declares, or that its bounds promise."""
    types = [operand.type for operand in operands]
    found = declared_operators.applicable(cx.program, "op " + symbol, types, operands)
    if len(found) > 1:
        return cx.error(span, 2058, f"several `op {symbol}` fit `({spell_all(types)})` equally well")
    if found:
        bounds.check_call(cx.scope, found[0], span)
        arguments = [cx.convert(*pair, span) for pair in zip(operands, found[0].parameters, strict=True)]
        return typed.Call(found[0], None, arguments, span)
    if all(traits.is_number(type) for type in types):
        return None
    for parameters, result in declared_operators.promised(cx.program, symbol, types):
        if len(parameters) == len(operands) and all(map(cx.converts, operands, parameters)):
            arguments = [cx.convert(*pair, span) for pair in zip(operands, parameters, strict=True)]
            return typed.Operator(result, symbol, arguments, span, cx.is_checked)
    return None


def _null_test(cx: Context, symbol: str, value: Expr, span: Span) -> Expr:
    if value.type is NULL:
        return Constant(BOOL, symbol == "==")
    if value.type.is_pointer:
        cx.require_unsafe(span, 2121, "comparing a pointer")
    elif not isinstance(value.type, Nullable):
        return cx.error(span, 2075, f"`{value.type}` is never null", f"use `{value.type}?` if it may be absent")
    present = typed.TypeTest(value, None)
    return present if symbol == "!=" else negation(present, span)


def _pointer_operator(cx: Context, symbol: str, left: Expr, right: Expr, span: Span) -> Expr | None:
    first, second = left.type, right.type
    shared = conversions.common_type(cx.program, left, right)
    if symbol in COMPARISONS and shared and shared.is_pointer:
        type: Type = BOOL
        left, right = cx.convert(left, shared, span), cx.convert(right, shared, span)
    elif symbol == "-" and isinstance(first, Pointer) and first is second:
        type = I64
    elif symbol in ("+", "-") and isinstance(first, Pointer) and traits.is_integer(second):
        type, right = first, folding.converted(right, I64, span)
    elif symbol == "+" and isinstance(second, Pointer) and traits.is_integer(first):
        type, left = second, folding.converted(left, I64, span)
    else:
        return None
    cx.require_unsafe(span, 2121, "an operator on a pointer")
    return typed.Operator(type, symbol, [left, right], span)


def _equality(cx: Context, symbol: str, left: Expr, right: Expr, type: Type | None, span: Span) -> Expr:
    sides = [non_null(left.type), non_null(right.type)]
    if type is None:
        return no_common_type(cx, left.type, right.type, span)
    if isinstance(type, Nullable) and traits.is_record(type.target):
        return cx.error(span, 2134, "nullable records cannot be compared", "unwrap them first, with `is`")
    is_comparable = all(traits.is_reference(side) and not isinstance(side, Func) for side in sides)
    if not is_comparable and not traits.is_record(type):
        help = f"declare `op ==` in `{type}`, or make it a `record value`" if type.is_value else None
        if isinstance(type, Nullable):
            help = "test it with a pattern, as in `x is 5`, or unwrap it first"
        elif isinstance(type, TypeParameter):
            help = f"give `{type}` the bound `IHashable<{type}>` and call `Equals`"
        return cx.error(span, 2077, f"`{symbol}` is not defined for `{left.type}` and `{right.type}`", help)
    if isinstance(type, TypeParameter):
        type = class_of(type) or type
    left, right = cx.convert(left, type, span), cx.convert(right, type, span)
    if isinstance(left, Constant) and isinstance(right, Constant):
        return Constant(BOOL, (left.value == right.value) == (symbol == "=="))
    return typed.Operator(BOOL, symbol, [left, right], span)


@checks(tree.Unary)
def _unary(cx: Context, node: tree.Unary, expected: Type | None) -> Expr:
    symbol, span = node.operator, node.span
    if symbol in ("&", "&mut"):
        return _address(cx, node, expected)
    if symbol == "*":
        return names.dereference(cx, cx.value(node.operand), span)
    passed = operand_expectation("&" if symbol == "~" else "+", expected) if symbol in "-~" else None
    operand = _widened_in_constant(cx, cx.value(node.operand, passed), passed, span)
    type = operand.type
    if type.is_invalid:
        return INVALID
    declared = None if isinstance(type, Primitive) else declared_operator(cx, symbol, [operand], span)
    if declared:
        return declared
    if symbol == "!":
        return negation(cx.convert(operand, BOOL, node.operand.span), span)
    if (
        symbol == "-"
        and isinstance(operand, Constant)
        and operand.origin == typed.EXACT
        and not is_built_in("-", type, 1)
    ):
        operand = cx.value(node.operand)  # a bare literal takes an unsigned type only where that helps
        type = operand.type
    if not is_built_in(symbol, type, 1):
        if symbol == "-" and traits.is_number(type):
            message = f"`{type}` {'may be' if type.is_generic else 'is'} unsigned, so it cannot be negated"
            return cx.error(span, 2063, message, "cast it to a signed type")
        return _undefined(cx, symbol, [type], span)
    if symbol == "+":
        return operand if isinstance(operand, Constant) else typed.Sequence([], operand)
    return _fold_unary(cx, symbol, operand, span) or typed.Operator(type, symbol, [operand], span, cx.is_checked)


def _fold_unary(cx: Context, symbol: str, operand: Expr, span: Span) -> Expr | None:
    storage = folding.storage(operand.type)
    if not isinstance(operand, Constant) or storage is None or not isinstance(operand.value, int | float):
        return None
    origin = operand.origin if operand.origin >= typed.WRITTEN else typed.COMPUTED
    if symbol == "~":
        return Constant(operand.type, storage.wrap(~int(operand.value)), origin)
    return _fitted(cx, -operand.value, operand.type, origin, symbol, span)


def _address(cx: Context, node: tree.Unary, expected: Type | None) -> Expr:
    is_argument, is_mutable = node is cx.argument, node.operator == "&mut"
    meaning = names.resolve(cx, node.operand, names.VALUE)
    if isinstance(meaning, names.Methods):
        return lambdas.address_of(cx, meaning, expected and non_null(expected))
    place = names.read(cx, meaning, node.operand.span)
    if place.type.is_invalid or (expected and expected.is_invalid):
        return INVALID
    if not places.is_place(place):
        message = "only a variable, field or element can be borrowed: this value would be gone before its borrow"
        return cx.error(node.operand.span, 2141, message, "put it in a variable first")
    is_pointer = cx.is_unsafe and not is_mutable and not isinstance(expected, Borrow)
    if not (is_pointer or is_argument or isinstance(expected, Borrow)):
        if isinstance(expected, Pointer):
            return cx.error(
                node.span, 2084, f"expected `{expected}`, found a borrow", "only unsafe code takes addresses"
            )
        message = "this borrow could outlive its variable: it can only be an argument, or initialise a borrow"
        return cx.error(node.span, 2140, message)
    if is_mutable and not places.write(cx, place, node.operand.span):
        return INVALID
    places.take_address(place, may_write=is_pointer)
    return typed.AddressOf(pointer_to(place.type) if is_pointer else borrow_of(place.type, is_mutable), place)
