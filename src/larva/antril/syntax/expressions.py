"""Operators: precedence climbing over operands, with a loop, not recursion, for each chain."""

from __future__ import annotations

from larva.antril.syntax import literals, lookahead, patterns, primaries, tree, types
from larva.antril.syntax.cursor import Cursor
from larva.antril.syntax.lexer import words
from larva.source import Span

COALESCE, RANGE, SHIFT = 30, 110, 120
LEVELS = {
    operator: level
    for level, operators in {
        COALESCE: "??",
        40: "||",
        50: "&&",
        60: "|",
        70: "^",
        80: "&",
        90: "== !=",
        100: "< <= > >= is as",
        105: "switch",
        RANGE: ".. ..=",
        SHIFT: "<< >>",
        130: "+ -",
        140: "* / %",
    }.items()
    for operator in operators.split()
}
_IRREGULAR = words("?? is as switch .. ..=")
_ASSIGNMENTS = {operator + "=": operator for operator in words("+ - * / % & | ^ << >>")} | {"=": None}
_CLOSERS = words("; , ) ]")
_PREFIXES = words("- + ! ~ * & ++ --")
_POSTFIXES = words("( [ . ?. -> ++ -- name")
_NAME_EXTENDERS = ("<", "=>", "(")  # after which a name may be more than a variable


def parse_expression(cursor: Cursor) -> tree.Expr:
    """expr = cond [ASSIGNOP expr]"""
    first = cursor.at
    left = parse_operand(cursor)
    kinds = cursor.kinds
    kind = kinds[cursor.at]
    if kind in _CLOSERS:
        return left
    if kind in LEVELS or kind == "?":
        left = _finish_conditional(cursor, first, left)
        kind = kinds[cursor.at]
        if kind == ">":  # which `_finish_binary` leaves only as the start of `>>=`
            kind = ">>="
            cursor.at += 1
    if kind not in _ASSIGNMENTS:
        return left
    cursor.at += 1
    cursor.descend()
    value = parse_expression(cursor)
    cursor.depth -= 1
    return tree.Assign(cursor.span_from(first), _ASSIGNMENTS[kind], left, value)


def parse_binary(cursor: Cursor, lowest: int) -> tree.Expr:
    """Operands joined by operators of the level `lowest` or above."""
    first = cursor.at
    return _finish_binary(cursor, first, parse_operand(cursor), lowest)


def _finish_conditional(cursor: Cursor, first: int, operand: tree.Expr) -> tree.Expr:
    """cond = binary ["?" expr ":" cond]"""
    condition = _finish_binary(cursor, first, operand, COALESCE)
    if cursor.kinds[cursor.at] != "?":
        return condition
    cursor.at += 1
    cursor.descend()
    then = parse_expression(cursor)
    cursor.expect(":")
    start = cursor.at
    otherwise = _finish_conditional(cursor, start, parse_operand(cursor))
    cursor.depth -= 1
    return tree.Conditional(cursor.span_from(first), condition, then, otherwise)


def _finish_binary(cursor: Cursor, first: int, left: tree.Expr, lowest: int) -> tree.Expr:
    kinds = cursor.kinds
    while True:
        at = last = cursor.at
        operator = kinds[at]
        if operator not in LEVELS:
            return left
        if operator == ">" and kinds[at + 1] in (">", ">=") and cursor.touches_next(at):
            if kinds[at + 1] == ">=":
                return left
            operator, last = ">>", at + 1
        level = LEVELS[operator]
        if level < lowest:
            return left
        if operator in _IRREGULAR:
            left = _finish_irregular(cursor, first, left)
            continue
        cursor.at = last + 1
        right = parse_operand(cursor)
        if kinds[cursor.at] in LEVELS:
            right = _finish_binary(cursor, last + 1, right, level + 1)
        file, starts, ends = cursor.file, cursor.starts, cursor.ends
        span = Span(file, starts[first], ends[cursor.at - 1])
        left = tree.Binary(span, operator, Span(file, starts[at], ends[last]), left, right)


def _finish_irregular(cursor: Cursor, first: int, left: tree.Expr) -> tree.Expr:
    operator = cursor.kind
    if operator == "??":
        return _finish_coalescing(cursor, first, left)
    cursor.at += 1
    if operator == "is":
        pattern = patterns.parse_pattern(cursor)
        return tree.Is(cursor.span_from(first), left, pattern)
    if operator == "as":
        type = types.parse_type(cursor)
        return tree.As(cursor.span_from(first), left, type)
    if operator == "switch":
        if cursor.kind == "(" and cursor.starts_line(cursor.at - 1):  # a statement, after a forgotten `;`
            cursor.at -= 1
            cursor.fail_expecting("`;`")
        arms = cursor.enclosed("{", _parse_arm, "}", trailing_comma=True)
        if not arms:
            cursor.error(cursor.at - 1, 19, "expected a pattern, found `}`", help="a `switch` expression needs an arm")
        return tree.SwitchExpr(cursor.span_from(first), left, arms)
    high = parse_binary(cursor, RANGE + 1)
    return tree.Range(cursor.span_from(first), left, high, operator == "..=")


def _finish_coalescing(cursor: Cursor, first: int, operand: tree.Expr) -> tree.Expr:
    """Read all of `a ?? b ?? c`, then join it from the right."""
    pending = []
    while cursor.accept("??"):
        pending.append((first, operand, cursor.at - 1))
        first = cursor.at
        operand = parse_binary(cursor, COALESCE + 1)
    for start, left, operator in reversed(pending):
        operand = tree.Binary(cursor.span_from(start), "??", cursor.span_of(operator), left, operand)
    return operand


def _parse_arm(cursor: Cursor) -> tree.ExprArm:
    first = cursor.at
    pattern, guard = patterns.parse_arm_head(cursor)
    value = parse_expression(cursor)
    return tree.ExprArm(cursor.span_from(first), pattern, guard, value)


def parse_operand(cursor: Cursor) -> tree.Expr:
    """unary = PREFIX unary | "(" type ")" unary | primary {postfix}"""
    first = cursor.at
    kinds = cursor.kinds
    kind = kinds[first]
    operand: tree.Expr
    if kind == "name" and kinds[first + 1] not in _NAME_EXTENDERS:  # the commonest operands come first
        cursor.at = first + 1
        operand = tree.Name(Span(cursor.file, cursor.starts[first], cursor.ends[first]), cursor.texts[first], ())
    elif kind == "number":
        cursor.at = first + 1
        span = Span(cursor.file, cursor.starts[first], cursor.ends[first])
        operand = literals.number(cursor.texts[first], span, cursor.report)
    elif kind in _PREFIXES:
        return _parse_prefixed(cursor)
    elif kind == "(" and kinds[cursor.after_brackets(first)] != "=>" and lookahead.is_cast(cursor, first):
        return _parse_cast(cursor)
    else:
        operand = primaries.PARSERS.get(kind, primaries.fail)(cursor)
    return _finish_postfix(cursor, first, operand) if kinds[cursor.at] in _POSTFIXES else operand


def _parse_prefixed(cursor: Cursor) -> tree.Expr:
    first, operator = cursor.at, cursor.kind
    if operator == "&" and lookahead.is_mutable_borrow(cursor, first):
        operator = "&mut"
        cursor.at += 1
    cursor.at += 1
    cursor.descend()
    operand = parse_operand(cursor)
    cursor.depth -= 1
    span = cursor.span_from(first)
    if operator == "-" and cursor.at == first + 2 and isinstance(operand, (tree.IntegerLiteral, tree.FloatLiteral)):
        return literals.negated(operand, span)
    if operator in ("++", "--"):
        return tree.Increment(span, operator, operand, True)
    return tree.Unary(span, operator, operand)


def _parse_cast(cursor: Cursor) -> tree.Cast:
    first = cursor.at
    cursor.at += 1
    type = types.parse_type(cursor)
    cursor.expect(")")
    cursor.descend()
    operand = parse_operand(cursor)
    cursor.depth -= 1
    return tree.Cast(cursor.span_from(first), type, operand)


def _finish_postfix(cursor: Cursor, first: int, operand: tree.Expr) -> tree.Expr:
    """postfix = args | "[" expr,+ "]" | ("." | "?." | "->") ID [targs] | "++" | "--" | "with" "{" ... "}" """
    kinds, file, start, ends = cursor.kinds, cursor.file, cursor.starts[first], cursor.ends
    while True:
        kind = kinds[cursor.at]
        if kind not in _POSTFIXES:
            return operand
        if kind == "(":
            arguments = cursor.enclosed("(", parse_expression, ")")
            operand = tree.Call(Span(file, start, ends[cursor.at - 1]), operand, arguments)
        elif kind in (".", "?.", "->"):
            cursor.at += 1
            name, name_span = cursor.expect_name()
            is_generic = kinds[cursor.at] == "<" and lookahead.has_type_arguments(cursor, cursor.at)
            type_arguments = types.parse_type_arguments(cursor) if is_generic else ()
            span = Span(file, start, ends[cursor.at - 1])
            operand = tree.Member(span, operand, kind, name, name_span, type_arguments)
        elif kind == "[":
            cursor.at += 1
            arguments = cursor.separated(parse_expression)
            cursor.expect("]")
            operand = tree.Index(Span(file, start, ends[cursor.at - 1]), operand, arguments)
        elif kind != "name" and kinds[cursor.at + 1] not in lookahead.OPERAND_STARTS:
            cursor.at += 1
            operand = tree.Increment(cursor.span_from(first), kind, operand, False)
        elif lookahead.is_with(cursor, cursor.at):
            cursor.at += 1
            fields = cursor.enclosed("{", parse_named_value, "}", trailing_comma=True)
            operand = tree.With(cursor.span_from(first), operand, fields)
        else:
            return operand


def parse_named_value(cursor: Cursor) -> tree.NamedValue:
    """ID "=" expr"""
    first = cursor.at
    name, name_span = cursor.expect_name()
    cursor.expect("=")
    value = parse_expression(cursor)
    return tree.NamedValue(cursor.span_from(first), name, name_span, value)
