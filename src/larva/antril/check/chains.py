"""Chains of binary operators. They may be of any length, so loops walk them and their typed trees stay flat."""

from __future__ import annotations

from larva.antril.check import casts, conversions, operators, patterns, typed
from larva.antril.check.context import Context, checks
from larva.antril.check.typed import INVALID, Constant, Expr
from larva.antril.check.types import BOOL, NULL, Nullable, Type, non_null
from larva.antril.syntax import tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    Link = tree.Binary | tree.Is | tree.As

_LONGEST_NESTED = 32
_FLAT = (Constant, typed.Operator, typed.Logical, typed.Concatenation)  # lowering walks these in loops too


@checks(tree.Binary, tree.Is, tree.As)
def _chain(cx: Context, node: Link, expected: Type | None) -> Expr:
    if isinstance(node, tree.Binary) and node.operator == "??":
        return _coalescing_chain(cx, node, expected)
    links: list[tuple[Link, Type | None]] = []
    innermost: tree.Expr = node
    while True:
        if isinstance(innermost, tree.Binary) and innermost.operator != "??":
            expected = operators.operand_expectation(innermost.operator, expected)
            links.append((innermost, expected))
            innermost = innermost.left
        elif isinstance(innermost, tree.Is | tree.As):
            expected = None
            links.append((innermost, None))
            innermost = innermost.operand
        else:
            break
    value = cx.value(innermost, expected)
    steps: list[Expr] = []
    for link, expected in reversed(links):
        value = _link(cx, link, value, expected)
        if len(links) > _LONGEST_NESTED and link is not node and not isinstance(value, _FLAT):
            step, value = cx.bind(value, link.span)
            steps.append(step)
    return typed.Sequence(steps, value) if steps else value


def _link(cx: Context, node: Link, left: Expr, expected: Type | None) -> Expr:
    if isinstance(node, tree.Is):
        return patterns.match(cx, node.pattern, cx.require_type(left, node.operand.span))
    if isinstance(node, tree.As):
        return casts.cast_or_null(cx, node, left)
    return _logical(cx, node, left) if node.operator in ("&&", "||") else operators.binary(cx, node, left, expected)


def _logical(cx: Context, node: tree.Binary, left: Expr) -> Expr:
    is_and = node.operator == "&&"
    left, right = cx.convert(left, BOOL, node.left.span), cx.condition(node.right)
    if isinstance(left, Constant) and isinstance(right, Constant):
        return right if left.value == is_and else left
    if isinstance(left, typed.Logical) and left.is_and == is_and:
        left.operands.append(right)
        return left
    return typed.Logical(is_and, [left, right])


def _coalescing_chain(cx: Context, node: tree.Expr, expected: Type | None) -> Expr:
    """`a ?? b ?? c`, which groups to the right."""
    links = []
    while isinstance(node, tree.Binary) and node.operator == "??":
        left = cx.value(node.left, expected)
        if not isinstance(left.type, Nullable) and not left.type.is_invalid:
            left = cx.error(node.left.span, 2079, f"`??` needs a nullable on its left, not `{left.type}`")
        links.append((node, left, expected))
        node, expected = node.right, expected or non_null(left.type)
    value = cx.value(node, expected)
    for link, left, expected in reversed(links):
        value = _coalesce(cx, link, left, value, expected)
    return value


def _coalesce(cx: Context, node: tree.Binary, left: Expr, right: Expr, expected: Type | None) -> Expr:
    if not isinstance(left.type, Nullable):
        return INVALID
    bind, bound = cx.bind(left, node.span)
    present = typed.Convert(left.type.target, bound, node.span, is_proved=True)
    type: Type | None = present.type
    if right.type is NULL or isinstance(right.type, Nullable):
        type = left.type
    if type and not cx.converts(right, type):
        fits = expected is not None and cx.converts(present, expected) and cx.converts(right, expected)
        type = expected if fits else conversions.common_type(cx.program, present, right)
    if type is None:
        return cx.convert(right, present.type, node.right.span)
    then, otherwise = cx.convert(present, type, node.left.span), cx.convert(right, type, node.right.span)
    return typed.Conditional(type, typed.TypeTest(bind, None), then, otherwise)
