"""String concatenation and interpolation."""

from __future__ import annotations

from larva.antril.check import calls, folding, names, typed
from larva.antril.check.context import Context, checks
from larva.antril.check.hierarchy import plain_method
from larva.antril.check.typed import INVALID, Constant, Expr
from larva.antril.check.types import I32, I64, U64, Nullable, Primitive, Type, TypeParameter
from larva.antril.syntax import tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.source import Span

_LONGEST_FOLDED = 4096  # joining a long chain's literals one by one would take quadratic time
_LONGEST_CONSTANT = 64 << 20


def to_text(cx: Context, value: Expr, span: Span) -> Expr:
    type, string = value.type, cx.program.string
    if type is string or type.is_invalid:
        return value
    method = plain_method(cx.program, type, "ToString")
    if method and method.result is string:
        return names.make_call(cx, method, value, [], type, span)
    if isinstance(type, Nullable):
        return cx.error(span, 2097, f"this `{type}` may be null, so it has no text", "unwrap it, as in `x ?? fallback`")
    help = f"give `{type}` the bound `IToString`" if isinstance(type, TypeParameter) else None
    if type.is_value:
        help = f"declare `ToString() : str` in `{type}`, or make it a `record value`"
    return cx.error(span, 2097, f"`{type}` has no `ToString()`, so it cannot be joined to a string", help)


def _pieces(cx: Context, value: Expr, span: Span) -> list[Expr]:
    type = value.type
    if isinstance(value, typed.Concatenation):
        return value.pieces
    if isinstance(type, Primitive) and type.is_integer and type.bits <= 64 and type is not U64:
        if isinstance(value, Constant):
            return [Constant(cx.program.string, str(value.value).encode())]
        return [folding.converted(value, I64, span)]
    return [to_text(cx, value, span)]


def concatenate(cx: Context, left: Expr, right: Expr, left_span: Span, right_span: Span) -> Expr:
    pieces = _pieces(cx, left, left_span)
    pieces += _pieces(cx, right, right_span)
    return _joined(cx, pieces, right_span)


def _joined(cx: Context, pieces: list[Expr], span: Span) -> Expr:
    texts = [piece.value for piece in pieces[:2] if isinstance(piece, Constant) and isinstance(piece.value, bytes)]
    length = sum(map(len, texts))
    if len(texts) == len(pieces) and (cx.in_constant or length <= _LONGEST_FOLDED):
        if length > _LONGEST_CONSTANT:
            return cx.error(span, 2152, f"this constant is longer than {_LONGEST_CONSTANT >> 20} MB")
        return Constant(cx.program.string, b"".join(texts))
    return typed.Concatenation(cx.program.string, pieces, span)


@checks(tree.Interpolation)
def _interpolation(cx: Context, node: tree.Interpolation, expected: Type | None) -> Expr:
    pieces = []
    for part in node.parts:
        pieces += (
            [cx.check(part)] if isinstance(part, tree.StringLiteral) else _pieces(cx, _hole(cx, part), part.value.span)
        )
    return _joined(cx, pieces, node.span)


def _hole(cx: Context, hole: tree.Hole) -> Expr:
    value, span, width = cx.value(hole.value), hole.value.span, hole.width
    if hole.format:
        value = calls.call_member(cx, value, "ToString", [hole.format], span)
    if width is None:
        return value
    method, count = "PadLeft", cx.expect(width, I32)
    if isinstance(width, tree.IntegerLiteral) and width.value < 0:
        method, count = "PadRight", Constant(I32, min(-width.value, I32.maximum))
    return calls.call_member(cx, to_text(cx, value, span), method, [count], span) if count is not INVALID else INVALID
