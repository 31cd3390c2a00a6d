"""The expressions that operators apply to, by their first token."""

from __future__ import annotations

from larva.antril.syntax import expressions, literals, lookahead, statements, tree, types
from larva.antril.syntax.cursor import Cursor

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn

WORDS_WITH_OPERAND = ("default", "nameof", "checked", "unchecked")


def fail(cursor: Cursor) -> NoReturn:
    cursor.fail_expecting("an expression", 19)


def _quoted(cursor: Cursor) -> tree.Expr:
    at = cursor.at
    cursor.at = at + 1
    read = literals.string if cursor.kinds[at] == "string" else literals.character
    return read(cursor.texts[at], cursor.span_of(at), cursor.report)


def _constant_word(cursor: Cursor) -> tree.Expr:
    word, span = cursor.kind, cursor.span_of(cursor.at)
    cursor.at += 1
    return tree.NullLiteral(span) if word == "null" else tree.BoolLiteral(span, word == "true")


def _interpolation(cursor: Cursor) -> tree.Expr:
    first = cursor.at
    cursor.at += 1
    parts: list[tree.StringLiteral | tree.Hole] = []
    while not cursor.accept('"'):
        parts.append(_interpolated_text(cursor) if cursor.kind == "text" else _hole(cursor))
    return tree.Interpolation(cursor.span_from(first), parts)


def _interpolated_text(cursor: Cursor) -> tree.StringLiteral:
    at = cursor.at
    cursor.at = at + 1
    return literals.interpolated_text(cursor.texts[at], cursor.span_of(at), cursor.report)


def _hole(cursor: Cursor) -> tree.Hole:
    """hole = "{" expr ["," expr] [":" FORMAT] "}" """
    first = cursor.at
    cursor.at += 1
    value = expressions.parse_expression(cursor)
    width = expressions.parse_expression(cursor) if cursor.accept(",") else None
    format = _interpolated_text(cursor) if cursor.kind == "format" else None
    cursor.expect("hole end")
    return tree.Hole(cursor.span_from(first), value, width, format)


def _name(cursor: Cursor) -> tree.Expr:
    first = cursor.at
    name, following = cursor.texts[first], cursor.kinds[first + 1]
    if following == "=>":
        return _finish_lambda(cursor, first, [_lambda_parameter(cursor)])
    if following == "(" and name in WORDS_WITH_OPERAND:
        return _checked(cursor) if name.endswith("checked") else _type_query(cursor)
    cursor.at = first + 1
    is_generic = following == "<" and lookahead.has_type_arguments(cursor, first + 1)
    type_arguments = types.parse_type_arguments(cursor) if is_generic else ()
    return tree.Name(cursor.span_from(first), name, type_arguments)


def _primitive(cursor: Cursor) -> tree.Expr:
    at = cursor.at
    if cursor.kinds[at + 1] != ".":
        help = f"a cast is written `({cursor.text})value`" if cursor.kinds[at + 1] == "(" else None
        cursor.fail_expecting("an expression", 19, help)
    cursor.at = at + 1
    return tree.Name(cursor.span_of(at), cursor.texts[at], ())


def _type_query(cursor: Cursor) -> tree.Expr:
    first = cursor.at
    cursor.at += 1
    cursor.expect("(")
    type = types.parse_type(cursor)
    cursor.expect(")")
    return tree.TypeQuery(cursor.span_from(first), cursor.texts[first], type)


def _checked(cursor: Cursor) -> tree.Expr:
    first = cursor.at
    cursor.at += 2
    operand = expressions.parse_expression(cursor)
    cursor.expect(")")
    return tree.CheckedExpr(cursor.span_from(first), cursor.texts[first] == "checked", operand)


def _parenthesised(cursor: Cursor) -> tree.Expr:
    first = cursor.at
    if cursor.kinds[cursor.after_brackets(first)] == "=>":
        return _finish_lambda(cursor, first, cursor.enclosed("(", _lambda_parameter, ")"))
    cursor.at += 1
    elements = cursor.separated(expressions.parse_expression)
    cursor.expect(")")
    return elements[0] if len(elements) == 1 else tree.TupleExpr(cursor.span_from(first), elements)


def _lambda_parameter(cursor: Cursor) -> tree.LambdaParameter:
    first = cursor.at
    type = None if cursor.kinds[first + 1] in (",", ")", "=>") else types.parse_type(cursor)
    name, name_span = cursor.expect_name()
    return tree.LambdaParameter(cursor.span_from(first), type, name, name_span)


def _finish_lambda(cursor: Cursor, first: int, parameters: list[tree.LambdaParameter]) -> tree.Expr:
    cursor.expect("=>")
    cursor.descend()
    body = statements.parse_block(cursor) if cursor.kind == "{" else expressions.parse_expression(cursor)
    cursor.depth -= 1
    return tree.Lambda(cursor.span_from(first), parameters, body)


def _array(cursor: Cursor) -> tree.Expr:
    first = cursor.at
    elements = cursor.enclosed("[", expressions.parse_expression, "]", trailing_comma=True)
    return tree.ArrayLiteral(cursor.span_from(first), elements)


def _new(cursor: Cursor) -> tree.Expr:
    """creation = "new" core [args] | "new" core {suffix} "[" expr,+ "]" {"[" {","} "]"}"""
    first = cursor.at
    cursor.at += 1
    if cursor.kind == "[" or (cursor.kind == "(" and not lookahead.skip_type(cursor, cursor.at)):
        cursor.fail_expecting("a type", help="`new` always names its type; an array of given elements is `[a, b]`")
    type = types.parse_core(cursor)
    after = cursor.at
    while cursor.kinds[after] in ("?", "*"):
        after += 1
    if cursor.kinds[after] in ("[", "("):
        type = types.parse_suffixes(cursor, first + 1, type, operators_end=False, lengths_end=True)
    if cursor.accept("["):
        lengths = cursor.separated(expressions.parse_expression)
        cursor.expect("]")
        type = types.parse_suffixes(cursor, first + 1, type, operators_end=True, lengths_end=True)
        return tree.NewArray(cursor.span_from(first), type, lengths)
    if isinstance(type, tree.ArrayType):
        cursor.fail_expecting("a length", help="write `new T[length]`, or `[a, b]` for an array of given elements")
    arguments = cursor.enclosed("(", expressions.parse_expression, ")") if cursor.kind == "(" else []
    return tree.New(cursor.span_from(first), type, arguments)


PARSERS: dict[str, Callable[[Cursor], tree.Expr]] = {
    "string": _quoted,
    "character": _quoted,
    "true": _constant_word,
    "false": _constant_word,
    "null": _constant_word,
    '$"': _interpolation,
    "name": _name,
    "primitive": _primitive,
    "typeof": _type_query,
    "sizeof": _type_query,
    "(": _parenthesised,
    "[": _array,
    "new": _new,
}
