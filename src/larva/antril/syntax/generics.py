"""Type parameters and their bounds."""

from __future__ import annotations

from larva.antril.syntax import literals, tree, types
from larva.antril.syntax.cursor import Cursor
from larva.antril.syntax.lexer import words

_WORDS = words(
    "exception attribute int uint integer float numeric number snumber value plain unmanaged managed copy fixedsize"
)
_OPERATORS = words("+ - * / % & | ^ == != < <= > >= ! ~ ++ -- << >>")
_SYMBOL_CHARACTERS = frozenset("+-*/%&|^~!<>=?@#$")


def parse_type_parameters(cursor: Cursor) -> list[tree.TypeParameter]:
    """tparams = "<" (ID [":" bound,+]),+ ">", or nothing"""
    if not cursor.accept("<"):
        return []
    parameters = cursor.separated(_parse_type_parameter)
    cursor.expect(">")
    return parameters


def is_operator(cursor: Cursor, at: int) -> bool:
    """Whether the tokens from `at` are `op` and a symbol, perhaps after `left` or `right`."""
    at += cursor.texts[at] in ("left", "right")
    return cursor.texts[at] == "op" and _is_symbol(cursor, at + 1)


def parse_operator_symbol(cursor: Cursor) -> str:
    """symbol = "op" SYMBOL"""
    if cursor.text != "op":
        cursor.fail_unsupported(f"`{cursor.text} op`")
    first = last = cursor.at = cursor.at + 1
    while cursor.touches_next(last) and _is_symbol(cursor, last + 1):
        if cursor.kinds[last + 1 : last + 3] == ["<", "name"]:  # its type parameters
            break
        last += 1
    symbol = "".join(cursor.texts[first : last + 1])
    if symbol not in _OPERATORS:
        cursor.fail_unsupported(f"declaring the operator `{symbol}`")
    cursor.at = last + 1
    return symbol


def _is_symbol(cursor: Cursor, at: int) -> bool:
    return cursor.kinds[at] != "end" and _SYMBOL_CHARACTERS.issuperset(cursor.texts[at])


def _parse_type_parameter(cursor: Cursor) -> tree.TypeParameter:
    name, span = cursor.expect_name()
    bounds = []
    if cursor.accept(":"):
        bounds.append(_parse_bound(cursor))
        while cursor.kind == "," and _continues_bounds(cursor, cursor.at + 1):
            cursor.at += 1
            bounds.append(_parse_bound(cursor))
    return tree.TypeParameter(span, name, bounds)


def _continues_bounds(cursor: Cursor, at: int) -> bool:
    """Whether what follows a comma is another bound, and not the next type parameter."""
    starts_bound = cursor.kinds[at] in ("class", "enum", "bitflag", "new", "fixed", "(", "[")
    return starts_bound or _is_word(cursor, at) or is_operator(cursor, at)


def _is_word(cursor: Cursor, at: int) -> bool:
    return cursor.texts[at] in _WORDS and cursor.kinds[at + 1] in (",", ">")


def _parse_bound(cursor: Cursor) -> tree.Bound:
    first, kind = cursor.at, cursor.kind
    if kind in ("class", "enum") or _is_word(cursor, first):
        cursor.at += 1
        return tree.WordBound(cursor.span_of(first), cursor.texts[first])
    if cursor.accept("bitflag"):
        cursor.expect("enum")
        return tree.WordBound(cursor.span_from(first), "bitflag enum")
    if cursor.accept("["):
        listed = cursor.separated(types.parse_type)
        cursor.expect("]")
        return tree.ListBound(cursor.span_from(first), listed)
    if cursor.accept("new"):
        parameters = cursor.enclosed("(", types.parse_type, ")")
        return tree.NewBound(cursor.span_from(first), parameters)
    if cursor.accept("fixed"):
        cursor.expect("(")
        size = _parse_size(cursor)
        cursor.expect(")")
        return tree.SizeBound(cursor.span_from(first), size)
    if cursor.accept("("):
        target = types.parse_type(cursor)
        cursor.expect(")")
        source = types.parse_named_type(cursor, with_arguments=False) if cursor.kind == "name" else None
        return tree.CastBound(cursor.span_from(first), target, source)
    if is_operator(cursor, first):
        symbol = parse_operator_symbol(cursor)
        cursor.expect("(")
        parameters = cursor.separated(types.parse_type)
        cursor.expect(")")
        cursor.expect(":")
        result = types.parse_type(cursor)
        return tree.OperatorBound(cursor.span_from(first), symbol, parameters, result)
    type = types.parse_type(cursor)
    return tree.TypeBound(type.span, type)


def _parse_size(cursor: Cursor) -> int:
    size = literals.number(cursor.text, cursor.span_of(cursor.at), cursor.report) if cursor.kind == "number" else None
    if not isinstance(size, tree.IntegerLiteral):
        cursor.fail_expecting("an integer")
    cursor.at += 1
    return size.value
