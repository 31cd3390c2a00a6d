"""Expressions that spell out a value: literals, arrays, tuples, `with` and the queries about types."""

from __future__ import annotations

from larva.antril.check import access, folding, names, traits, typed
from larva.antril.check.context import Context, checks
from larva.antril.check.scope import did_you_mean
from larva.antril.check.typed import INVALID, Constant, Expr
from larva.antril.check.types import (
    BOOL,
    ERROR,
    F64,
    I32,
    I64,
    I128,
    NULL,
    PRIMITIVES,
    U16,
    U32,
    U64,
    Array,
    Named,
    Primitive,
    Type,
    array_of,
    non_null,
    nullable_of,
)
from larva.antril.syntax import tree


@checks(tree.IntegerLiteral)
def _integer(cx: Context, node: tree.IntegerLiteral, expected: Type | None) -> Expr:
    number = node.value
    if node.suffix:
        type = cx.scope.primitive(node.suffix, node.span)
        if not isinstance(type, Primitive):
            return INVALID
        if type.is_integer and not type.holds(number):
            return cx.error(node.span, 2028, f"this number does not fit `{type}`")
        return Constant(type, folding.cast_number(number, type), typed.WRITTEN)
    if isinstance(expected, Primitive):
        if expected.is_integer and expected.holds(number):
            return Constant(expected, number, typed.EXACT)
        if expected.is_float and not node.is_character:
            return Constant(expected, folding.to_float(number, expected), typed.EXACT)
    for type in (U16, U32) if node.is_character else (I32, I64, U64, I128):
        if type.holds(number):
            return Constant(type, number, typed.EXACT)
    return cx.error(node.span, 2028, "this number is too large for `i128`", "give it a suffix, such as `u128`")


@checks(tree.FloatLiteral)
def _float(cx: Context, node: tree.FloatLiteral, expected: Type | None) -> Expr:
    type = expected if expected and expected.is_float else F64
    if node.suffix:
        type = cx.scope.primitive(node.suffix, node.span)
    if not isinstance(type, Primitive):
        return INVALID
    if not type.is_float:
        return cx.error(node.span, 2028, f"a fraction does not fit `{type}`")
    origin = typed.WRITTEN if node.suffix else typed.EXACT
    if type.bits in (32, 64):
        return Constant(type, folding.to_float(node.value, type), origin)
    from larva.antril.check import quads

    return Constant(type, quads.literal(node.digits, type.bits), origin)


@checks(tree.StringLiteral)
def _string(cx: Context, node: tree.StringLiteral, expected: Type | None) -> Expr:
    return Constant(cx.program.string, node.value)


@checks(tree.BoolLiteral)
def _bool(cx: Context, node: tree.BoolLiteral, expected: Type | None) -> Expr:
    return Constant(BOOL, node.value)


@checks(tree.NullLiteral)
def _null(cx: Context, node: tree.NullLiteral, expected: Type | None) -> Expr:
    return Constant(NULL, None)


@checks(tree.Range)
def _stray_range(cx: Context, node: tree.Range, expected: Type | None) -> Expr:
    return cx.error(node.span, 2030, "a range can stand only in a `loop` header or a pattern")


@checks(tree.TypeQuery)
def _type_query(cx: Context, node: tree.TypeQuery, expected: Type | None) -> Expr:
    if node.keyword == "nameof":
        return _name_of(cx, node.type)
    if node.keyword == "typeof":
        return cx.error(node.span, 900, "`typeof` is not supported outside attributes")
    type = cx.scope.type(node.type)
    if node.keyword == "default":
        return typed.Default(type)
    storage = folding.storage(type)
    return Constant(U64, storage.bits // 8) if storage else typed.SizeOf(U64, type)


def _name_of(cx: Context, written: tree.TypeExpr) -> Expr:
    if isinstance(written, tree.PrimitiveType) and written.name in PRIMITIVES:
        return Constant(cx.program.string, PRIMITIVES[written.name].supplier.encode())
    if not isinstance(written, tree.NamedType):
        return cx.error(written.span, 2031, "`nameof` needs a name")
    names.require_path(cx, written)
    return Constant(cx.program.string, written.path[-1].encode())


@checks(tree.TupleExpr)
def _tuple(cx: Context, node: tree.TupleExpr, expected: Type | None) -> Expr:
    wanted = expected and non_null(expected)
    if isinstance(wanted, Named) and wanted.symbol.is_tuple and len(wanted.parts) == len(node.elements):
        items = [cx.expect(*pair) for pair in zip(node.elements, wanted.parts, strict=True)]
    else:
        items = [cx.typed_value(element) for element in node.elements]
    type = cx.program.tuple_of([item.type for item in items])
    if type.is_invalid:
        return INVALID
    return typed.Record(type, None, list(zip(type.symbol.fields, items, strict=True)), node.span)


@checks(tree.With)
def _with(cx: Context, node: tree.With, expected: Type | None) -> Expr:
    original = cx.value(node.target)
    type = original.type
    if not isinstance(type, Named) or not type.symbol.is_record:
        for change in node.fields:
            cx.check(change.value, ERROR)
        return INVALID if type.is_invalid else cx.error(node.target.span, 2132, f"`with` needs a record, not `{type}`")
    by_name = {field.name: field for field in type.symbol.fields}
    changes = {}
    for change in node.fields:
        field = by_name.get(change.name)
        if field is None:
            cx.error(
                change.name_span, 2039, f"`{type}` has no field `{change.name}`", did_you_mean(change.name, by_name)
            )
            cx.check(change.value, ERROR)
            continue
        if field in changes:
            cx.error(change.name_span, 2133, f"`{change.name}` is set twice")
        access.require(cx.scope, field, change.name_span)
        changes[field] = cx.expect(change.value, field.type.substitute(type.bindings))
    return typed.Record(type, original, list(changes.items()), node.span)


@checks(tree.NewArray)
def _new_array(cx: Context, node: tree.NewArray, expected: Type | None) -> Expr:
    element = cx.scope.type(node.element)
    lengths = [cx.expect(length, I32) for length in node.lengths]
    type = cx.scope.array_type(element, len(lengths), node.span)
    if not traits.has_zero(element):
        help = f"use `{nullable_of(element)}` as the element, an array literal or a `List<{element}>`"
        cx.error(node.element.span, 2022, f"`{element}` has no zero value to fill the array with", help)
    return INVALID if type.is_invalid else typed.NewArray(type, lengths, None, node.span)


@checks(tree.ArrayLiteral)
def _array_literal(cx: Context, node: tree.ArrayLiteral, expected: Type | None) -> Expr:
    type = expected and non_null(expected)
    if type and type.is_invalid:
        for element in node.elements:
            cx.check(element, ERROR)
        return INVALID
    if not isinstance(type, Array):
        return _array_of_first(cx, node)
    rows: list[tree.Expr] = [node]
    lengths: list[Expr] = []
    for _ in range(type.rank):
        inner: list[tree.Expr] = []
        length = None
        for row in rows:
            if not isinstance(row, tree.ArrayLiteral):
                return cx.error(row.span, 2025, f"expected a row of the `{type}`, in brackets")
            if length not in (None, len(row.elements)):
                return cx.error(row.span, 2025, f"this row has {len(row.elements)} elements, the first has {length}")
            length = len(row.elements)
            inner += row.elements
        lengths.append(Constant(I32, length or 0))
        rows = inner
    return typed.NewArray(type, lengths, [cx.expect(item, type.element) for item in rows], node.span)


def _array_of_first(cx: Context, node: tree.ArrayLiteral) -> Expr:
    """An array literal whose element type is that of its first element that is not null."""
    element = None
    items = []
    for written in node.elements:
        item = cx.value(written, element)
        if element is None and item.type is not NULL:
            element = item.type
        items.append(item)
    if element is None:
        return cx.error(node.span, 2024, "nothing tells the element type", "cast it, as in `(i32[])[]`")
    if any(item.type is NULL for item in items) and not element.is_pointer:
        element = nullable_of(element)
    items = [cx.convert(item, element, written.span) for item, written in zip(items, node.elements, strict=True)]
    if element.is_invalid:
        return INVALID
    return typed.NewArray(array_of(element), [Constant(I32, len(items))], items, node.span)
