"""Patterns, and the heads of switch arms."""

from __future__ import annotations

from larva.antril.syntax import expressions, lookahead, primaries, tree, types
from larva.antril.syntax.cursor import Cursor
from larva.antril.syntax.lexer import words

_ARM_ARROW = "arm =>"
_RELATIONS = words("< <= > >= !=")
_CONNECTIVES = words("and or when")
_PATTERN_STARTS = lookahead.OPERAND_STARTS | _RELATIONS | words("{ - +")


def parse_arm_head(cursor: Cursor) -> tuple[tree.Pattern, tree.Expr | None]:
    """arm = pattern ["when" expr] "=>" """
    kinds, arrow = cursor.kinds, cursor.at
    while kinds[arrow] not in ("=>", ";", "}", "end"):
        arrow = cursor.partners.get(arrow, arrow) + 1
    if kinds[arrow] == "=>":
        kinds[arrow] = _ARM_ARROW  # so that what precedes it is not taken for a lambda's parameters
    pattern = parse_pattern(cursor)
    guard = expressions.parse_expression(cursor) if cursor.accept_word("when") else None
    if not cursor.accept(_ARM_ARROW):
        cursor.fail_expecting("`=>`")
    return pattern, guard


def parse_pattern(cursor: Cursor) -> tree.Pattern:
    """pattern = pand {"or" pand}"""
    first = cursor.at
    options = [_parse_conjunction(cursor)]
    while cursor.accept_word("or"):
        options.append(_parse_conjunction(cursor))
    return options[0] if len(options) == 1 else tree.OrPattern(cursor.span_from(first), options)


def _parse_conjunction(cursor: Cursor) -> tree.Pattern:
    """pand = pnot {"and" pnot}"""
    first = cursor.at
    parts = [_parse_negation(cursor)]
    while cursor.accept_word("and"):
        parts.append(_parse_negation(cursor))
    return parts[0] if len(parts) == 1 else tree.AndPattern(cursor.span_from(first), parts)


def _parse_negation(cursor: Cursor) -> tree.Pattern:
    """pnot = {"not"} patom"""
    first = cursor.at
    if cursor.texts[first] != "not" or cursor.kinds[first + 1] not in _PATTERN_STARTS:
        return _parse_atom(cursor)
    cursor.at += 1
    cursor.descend()
    pattern = _parse_negation(cursor)
    cursor.depth -= 1
    return tree.NotPattern(cursor.span_from(first), pattern)


def _parse_atom(cursor: Cursor) -> tree.Pattern:
    first, kind, text = cursor.at, cursor.kind, cursor.text
    if text == "_":
        cursor.at += 1
        return tree.AnyPattern(cursor.span_of(first), None, cursor.span_of(first))
    if text == "var" and _is_binding(cursor, first + 1):
        cursor.at += 1
        name, name_span = cursor.expect_name()
        return tree.AnyPattern(cursor.span_from(first), name, name_span)
    if kind in _RELATIONS:
        cursor.at += 1
        value = expressions.parse_binary(cursor, expressions.SHIFT)
        return tree.RelationalPattern(cursor.span_from(first), kind, value)
    if kind == "{":
        return _finish_typed(cursor, first, None)
    if kind not in _PATTERN_STARTS and kind != '$"':
        cursor.fail_expecting("a pattern", 19)
    end = lookahead.skip_type(cursor, first, in_pattern=True)
    if kind == "(" and not (end and (_is_binding(cursor, end) or cursor.kinds[end - 1] == "]")):
        after = cursor.after_brackets(first)
        is_cast = lookahead.is_cast(cursor, first) and cursor.kinds[after] in _PATTERN_STARTS
        if not _continues_constant(cursor, after) and not (is_cast and cursor.texts[after] not in _CONNECTIVES):
            cursor.at += 1
            elements = cursor.separated(parse_pattern)
            cursor.expect(")")
            return (
                elements[0] if len(elements) == 1 else tree.PositionalPattern(cursor.span_from(first), None, elements)
            )
    elif end and not _continues_constant(cursor, end):
        if kind == "name" and cursor.kinds[end] == "<" and cursor.kinds[end - 1] == "name":
            return _finish_typed(cursor, first, types.parse_named_type(cursor, with_arguments=False))
        if not (text in primaries.WORDS_WITH_OPERAND and cursor.kinds[first + 1] == "("):
            return _finish_typed(cursor, first, types.parse_type(cursor, in_pattern=True))
    return _parse_constant(cursor)


def _parse_constant(cursor: Cursor) -> tree.Pattern:
    """shift [(".." | "..=") shift]"""
    first = cursor.at
    cursor.descend()
    low = expressions.parse_binary(cursor, expressions.SHIFT)
    cursor.depth -= 1
    operator = cursor.kind
    if operator not in ("..", "..="):
        return tree.ConstantPattern(cursor.span_from(first), low)
    cursor.at += 1
    high = expressions.parse_binary(cursor, expressions.SHIFT)
    return tree.RangePattern(cursor.span_from(first), low, high, operator == "..=")


def _finish_typed(cursor: Cursor, first: int, type: tree.TypeExpr | None) -> tree.Pattern:
    """[type] "{" (ID ":" pattern),* [","] "}" | type "(" pattern,* ")" | type [ID]"""
    if type is None or cursor.kind == "{":
        fields = cursor.enclosed("{", _parse_field, "}", trailing_comma=True)
        return tree.PropertyPattern(cursor.span_from(first), type, fields)
    if cursor.kind == "(":
        elements = cursor.enclosed("(", parse_pattern, ")")
        return tree.PositionalPattern(cursor.span_from(first), type, elements)
    if _is_binding(cursor, cursor.at):
        name, name_span = cursor.expect_name()
        return tree.TypePattern(cursor.span_from(first), type, None if name == "_" else name, name_span)
    if isinstance(type, tree.NamedType) and not type.arguments:
        return tree.NamePattern(type.span, type, _as_expression(type))
    return tree.TypePattern(type.span, type, None, type.span)


def _parse_field(cursor: Cursor) -> tree.FieldPattern:
    first = cursor.at
    name, name_span = cursor.expect_name()
    cursor.expect(":")
    pattern = parse_pattern(cursor)
    return tree.FieldPattern(cursor.span_from(first), name, name_span, pattern)


def _as_expression(type: tree.NamedType) -> tree.Expr:
    value: tree.Expr = tree.Name(type.path_spans[0], type.path[0], ())
    for name, span in zip(type.path[1:], type.path_spans[1:], strict=True):
        value = tree.Member(value.span.to(span), value, ".", name, span, ())
    return value


def _is_binding(cursor: Cursor, at: int) -> bool:
    return cursor.kinds[at] == "name" and cursor.texts[at] not in _CONNECTIVES


def _continues_constant(cursor: Cursor, at: int) -> bool:
    kind = cursor.kinds[at]
    if kind == ">":
        return cursor.kinds[at + 1] == ">" and cursor.touches_next(at)
    return kind == "." or expressions.LEVELS.get(kind, 0) >= expressions.RANGE
