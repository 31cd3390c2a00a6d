"""Warnings for operations whose type is not the one that their text suggests."""

from __future__ import annotations

from larva.antril.check import typed
from larva.antril.check.types import Primitive, Type
from larva.antril.syntax import tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.antril.check.context import Context
    from larva.antril.check.typed import Expr

ARITHMETIC = ("+", "-", "*", "/", "%")


def note_float_cast(cx: Context, operand: tree.Expr) -> None:
    """Remember the divisions that a cast to a float passes its type into."""
    work = [operand]
    while work:
        node = work.pop()
        if isinstance(node, tree.Binary) and node.operator in ARITHMETIC:
            work += [node.left, node.right]
            if node.operator == "/":
                cx.cast_divisions.add(node)
        elif isinstance(node, tree.Unary) and node.operator == "-":
            work.append(node.operand)


def warn(cx: Context, node: tree.Binary, left: Expr, right: Expr, type: Type, expected: Type | None) -> None:
    """`type` is that of the result."""
    if not isinstance(type, Primitive) or not type.is_number:
        return
    symbol = node.operator
    if symbol == "<<" and isinstance(expected, Primitive) and expected.bits > type.bits:
        message = f"this shift is done in `{type}`, and only then widened to `{expected}`"
        cx.warn(node.operator_span, 3002, message, f"cast the left side first: `({expected})x << n`")
    for operand, written in ((left, node.left), (right, node.right)):
        if _is_narrowed(operand, symbol, type):
            message = f"this `{operand.type}` constant is narrowed, and the operation is done in `{type}`"
            cx.warn(written.span, 3001, message, f"cast the other operand to `{operand.type}`")
    if node in cx.cast_divisions and type.is_float and _is_whole(left, node.left) and _is_whole(right, node.right):
        message = f"the cast makes this a division of `{type}`s, which keeps the fraction"
        cx.warn(node.operator_span, 3003, message, "cast one operand instead, or divide into an integer variable first")


def _is_narrowed(operand: Expr, symbol: str, type: Primitive) -> bool:
    wide = operand.type
    if not (isinstance(operand, typed.Constant) and isinstance(wide, Primitive)):
        return False
    if wide.is_float != type.is_float or wide.bits <= type.bits:
        return False
    if operand.origin == typed.NAMED:  # its use says nothing of its type, so only a likely overflow is worth a word
        return symbol == "*" and type.is_integer
    return operand.origin == typed.WRITTEN and symbol in ARITHMETIC


def _is_whole(value: Expr, node: tree.Expr) -> bool:
    return value.type.is_integer or isinstance(node, tree.IntegerLiteral)
