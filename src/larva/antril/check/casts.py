"""Casts, `as`, `checked(...)` and `?:`."""

from __future__ import annotations

from larva.antril.check import bounds, conversions, declared_operators, folding, operators, surprises, traits, typed
from larva.antril.check.context import Context, checks
from larva.antril.check.typed import INVALID, Constant, Expr
from larva.antril.check.types import BOOL, NULL, VOID, Borrow, Named, Nullable, Primitive, Type, non_null, nullable_of
from larva.antril.syntax import tree


@checks(tree.Cast)
def _cast(cx: Context, node: tree.Cast, expected: Type | None) -> Expr:
    target, span = cx.scope.type(node.type), node.span
    if target.is_float:
        surprises.note_float_cast(cx, node.operand)
    value = cx.value(node.operand, _operand_expectation(cx, target, expected))
    source = value.type
    if source.is_invalid or target.is_invalid:
        return INVALID if target.is_invalid else typed.Default(target)
    if source is target and not isinstance(value, Constant):
        return typed.Sequence([], value)  # no longer a place
    if _is_pointer_cast(source, target) and not cx.converts(value, target):
        cx.require_unsafe(span, 2121, "casting a pointer")
        return typed.Convert(target, value, span)
    declared = None if cx.converts(value, target) else _declared_cast(cx, value, target, node)
    if declared:
        return declared
    if cx.converts(value, target) or conversions.can_cast(cx.program, source, target):
        if _involves_payload(source, target):
            return typed.Convert(target, value, span)
        result = folding.converted(value, target, span, cx.is_checked and not cx.in_constant)
        if isinstance(result, Constant) and result.origin >= typed.NAMED:
            is_literal = isinstance(value, Constant) and value.origin >= typed.WRITTEN
            return Constant(target, result.value, typed.WRITTEN if is_literal else typed.COMPUTED)
        return result
    if source is NULL:
        return cx.convert(value, target, node.operand.span)
    if isinstance(target, Nullable) and conversions.can_cast(cx.program, non_null(source), target.target):
        return cx.error(span, 2082, f"cannot cast `{source}` to `{target}`", f"use `x as {target.target}`")
    help = "compare it, or use `x ? 1 : 0`" if BOOL in (source, target) else None
    return cx.error(span, 2084, f"cannot cast `{source}` to `{target}`", help)


def _operand_expectation(cx: Context, target: Type, expected: Type | None) -> Type:
    """A constant's arithmetic is done in the constant's type, so a narrower cast only wraps the result."""
    if not (cx.in_constant and isinstance(target, Primitive) and isinstance(expected, Primitive)):
        return target
    return expected if target.is_integer and expected.is_integer and expected.bits > target.bits else target


def _involves_payload(source: Type, target: Type) -> bool:
    pairs = ((source, target), (target, source))
    return any(isinstance(one, Named) and one.is_enum and one.symbol.payload is other for one, other in pairs)


def _is_pointer_cast(source: Type, target: Type) -> bool:
    sides = (source, target)
    return any(side.is_pointer for side in sides) and all(side.is_pointer or traits.is_integer(side) for side in sides)


def _declared_cast(cx: Context, value: Expr, target: Type, node: tree.Cast) -> Expr | None:
    found = declared_operators.applicable(cx.program, "op", [value.type, target], [value], target)
    if len(found) > 1:
        return cx.error(node.span, 2058, f"several casts from `{value.type}` to `{target}` fit equally well")
    if not found:
        return None
    bounds.check_call(cx.scope, found[0], node.span)
    return typed.Call(found[0], None, [cx.convert(value, found[0].parameters[0], node.span)], node.span)


def cast_or_null(cx: Context, node: tree.As, value: Expr) -> Expr:
    source, target = non_null(value.type), non_null(cx.scope.type(node.type))
    if source.is_invalid or target.is_invalid:
        return INVALID
    for side, span in ((source, node.operand.span), (target, node.type.span)):
        if not traits.is_reference(side) and not (side.is_generic and traits.has_kind(side, "managed")):
            return cx.error(span, 2020, f"`as` is for references, and `{side}` is none", f"use `x is {target} y`")
    if not conversions.may_be(cx.program, source, target):
        return cx.error(node.span, 2088, f"`{source}` is never `{target}`")
    bind, bound = cx.bind(value, node.span)
    type = nullable_of(target)
    found = typed.Convert(type, typed.Convert(target, bound, node.span, is_proved=True), node.span)
    return typed.Conditional(type, typed.TypeTest(bind, target), found, typed.Default(type))


@checks(tree.CheckedExpr)
def _checked(cx: Context, node: tree.CheckedExpr, expected: Type | None) -> Expr:
    was_checked, cx.is_checked = cx.is_checked, node.is_checked
    value = cx.check(node.operand, expected)
    cx.is_checked = was_checked
    return value


def arm_expectation(expected: Type | None) -> Type | None:
    """What the arms of `?:` and `switch` expect. A borrow has to name its variable outright."""
    return None if isinstance(expected, Borrow) or expected is VOID else expected


@checks(tree.Conditional)
def _conditional(cx: Context, node: tree.Conditional, expected: Type | None) -> Expr:
    condition, expected = cx.condition(node.condition), arm_expectation(expected)
    then = cx.check(node.then, expected)
    otherwise = cx.check(node.otherwise, expected or (None if then.type in (NULL, VOID) else then.type))
    if then.type.is_invalid or otherwise.type.is_invalid:
        return INVALID
    fits = expected is not None and cx.converts(then, expected) and cx.converts(otherwise, expected)
    type = expected if fits else conversions.common_type(cx.program, then, otherwise)
    if type is None:
        return operators.no_common_type(cx, then.type, otherwise.type, node.span)
    if type is NULL:
        return cx.error(node.span, 2081, "both arms are `null`, so nothing tells their type")
    then, otherwise = cx.convert(then, type, node.then.span), cx.convert(otherwise, type, node.otherwise.span)
    if isinstance(condition, Constant) and isinstance(then, Constant) and isinstance(otherwise, Constant):
        return Constant(type, (then if condition.value else otherwise).value)
    if isinstance(condition, Constant) and cx.in_constant:
        return then if condition.value else otherwise
    return typed.Conditional(type, condition, then, otherwise)
