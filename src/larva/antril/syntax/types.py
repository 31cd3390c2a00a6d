"""Types."""

from __future__ import annotations

from larva.antril.syntax import expressions, lookahead, tree
from larva.antril.syntax.cursor import Cursor

_SUFFIX_STARTS = ("[", "?", "*")


def parse_type(cursor: Cursor, in_pattern: bool = False) -> tree.TypeExpr:
    """type = "&" ["mut"] type | core {suffix}"""
    first = cursor.at
    if cursor.kinds[first] == "&":
        is_mutable = lookahead.is_mutable_borrow(cursor, first)
        cursor.at += 1 + is_mutable
        target = _parse_inner(cursor)
        return tree.BorrowType(cursor.span_from(first), target, is_mutable)
    core = parse_core(cursor)
    if cursor.kinds[cursor.at] not in _SUFFIX_STARTS:
        return core
    return parse_suffixes(cursor, first, core, operators_end=in_pattern, lengths_end=False)


def parse_core(cursor: Cursor) -> tree.TypeExpr:
    """core = PRIMITIVE | "void" | qname [targs] | "(" type "," type,+ ")" | "func" ["*"] [targs] [":" type]"""
    first = cursor.at
    kind = cursor.kinds[first]
    if kind == "primitive" or kind == "void":
        cursor.at = first + 1
        return tree.PrimitiveType(cursor.span_of(first), cursor.texts[first])
    if kind == "name":
        if not lookahead.is_function_type(cursor, first):
            return parse_named_type(cursor)
        cursor.at += 1
        is_pointer = cursor.accept("*")
        parameters = parse_type_arguments(cursor) if cursor.kind == "<" else ()
        result = _parse_inner(cursor) if cursor.accept(":") else None
        return tree.FunctionType(cursor.span_from(first), parameters, result, is_pointer)
    if kind != "(":
        cursor.fail_expecting("a type")
    cursor.at += 1
    elements = cursor.separated(parse_type)
    if len(elements) < 2 or cursor.kind == "name":
        cursor.fail_expecting("`,`", help="a tuple type has two or more types and no names: `(i32, str)`")
    cursor.expect(")")
    return tree.TupleType(cursor.span_from(first), elements)


def parse_suffixes(
    cursor: Cursor, first: int, type: tree.TypeExpr, *, operators_end: bool, lengths_end: bool
) -> tree.TypeExpr:
    """suffix = "[" {","} "]" | "[" expr "]" | "?" | "*". The flags name the suffixes that end the type instead."""
    kinds, depth = cursor.kinds, cursor.depth
    while True:
        kind = kinds[cursor.at]
        if kind == "[" and kinds[cursor.at + 1] in ("]", ","):
            cursor.at += 1
            rank = 1
            while cursor.accept(","):
                rank += 1
            cursor.expect("]")
            type = tree.ArrayType(cursor.span_from(first), type, rank)
        elif kind == "[" and not lengths_end and lookahead.is_array_suffix(cursor, cursor.at):
            cursor.at += 1
            length = expressions.parse_expression(cursor)
            cursor.expect("]")
            type = tree.FixedArrayType(cursor.span_from(first), type, length)
        elif kind in ("?", "*") and not operators_end:
            cursor.at += 1
            type = (tree.NullableType if kind == "?" else tree.PointerType)(cursor.span_from(first), type)
        else:
            cursor.depth = depth
            return type
        cursor.descend()


def parse_named_type(cursor: Cursor, with_arguments: bool = True) -> tree.NamedType:
    """qname [targs]"""
    kinds, first = cursor.kinds, cursor.at
    name, span = cursor.expect_name()
    if kinds[first + 1] != "." and kinds[first + 1] != "<":
        return tree.NamedType(span, (name,), (span,), ())
    path, spans = [name], [span]
    while cursor.accept("."):
        name, span = cursor.expect_name()
        path.append(name)
        spans.append(span)
    arguments = parse_type_arguments(cursor) if with_arguments and cursor.kind == "<" else ()
    return tree.NamedType(cursor.span_from(first), tuple(path), tuple(spans), arguments)


def parse_type_arguments(cursor: Cursor) -> list[tree.TypeExpr]:
    """targs = "<" type,* ">" """
    return cursor.enclosed("<", _parse_inner, ">")


def _parse_inner(cursor: Cursor) -> tree.TypeExpr:
    cursor.descend()
    type = parse_type(cursor)
    cursor.depth -= 1
    return type
