"""Constants, fields, assignment and records."""

from __future__ import annotations

from larva import ir
from larva.antril.check import typed
from larva.antril.check.folding import is_quad
from larva.antril.check.types import Named
from larva.antril.lower import calls, locals
from larva.antril.lower.emitter import Emitter, computes, fills, locates, tests
from larva.antril.lower.places import Memory, Place, Value, field_of


def evaluate(em: Emitter, node: typed.Expr) -> None:
    """Run an expression for its effects, without copying its value anywhere."""
    if isinstance(node, typed.Bind):
        locals.declare(em, node.local, node.value)
    elif isinstance(node, typed.Assign) and node.old is None and em.shapes.of(em.concrete(node.type)).is_large:
        place = em.place(node.place)
        place.store(em, [em.place(node.value).address(em)])
    elif isinstance(node, typed.Sequence):
        for part in (*node.effects, node.result):
            evaluate(em, part)
    elif not isinstance(node, typed.Variable):
        em.place(node)


@computes(typed.Constant)
def _constant(em: Emitter, node: typed.Constant) -> Value:
    type = em.concrete(node.type)
    value = em.zero(type) if node.value is None else em.unit.data.constant(type, node.value)
    if is_quad(node.value):
        value[0] = em.b.emit(ir.ops.BITCAST, ir.F128, [value[0]])
    return value


@computes(typed.Default)
def _default(em: Emitter, node: typed.Default) -> Value:
    return em.zero(em.concrete(node.type))


@fills(typed.Default)
def _fill_default(em: Emitter, node: typed.Default, place: Place) -> None:
    em.b.clear(place.address(em), em.shapes.of(place.type).layout)


@computes(typed.SizeOf)
def _size_of(em: Emitter, node: typed.SizeOf) -> Value:
    return [ir.constant(ir.I64, em.shapes.of(em.concrete(node.measured)).size)]


@locates(typed.Field)
def _field(em: Emitter, node: typed.Field) -> Place:
    owner = node.owner.specialise(em.bindings)
    if node.target is None:
        variable = em.unit.data.static(owner, node.field)
        return Memory(em.concrete(node.type), ir.address_of(variable), alias=variable.name)
    part = em.shapes.field(owner, node.field)
    if owner.is_value:
        return em.place(node.target).part(part)
    return field_of(calls.instance(em, node.target, node.span), part)


@computes(typed.AddressOf)
def _address_of(em: Emitter, node: typed.AddressOf) -> Value:
    place, field = em.place(node.place), node.place
    if isinstance(field, typed.Field) and field.target and field.owner.is_reference:
        # Its value can now change behind the optimiser's back.
        owner = field.owner.specialise(em.bindings)
        em.unit.classes.of(owner).fields.pop(em.shapes.field(owner, field.field).offset, None)
    return [place.address(em) if node.type.is_pointer else calls.borrow(em, place)]


@computes(typed.Assign)
def _assign(em: Emitter, node: typed.Assign) -> Value:
    place = em.place(node.place)
    old = place.load(em) if node.old else []
    if node.old:
        locals.declare(em, node.old, old)
    value = em.value(node.value)
    place.store(em, value)
    return old if node.gives_old else value


@computes(typed.Bind)
def _bind(em: Emitter, node: typed.Bind) -> Value:
    locals.declare(em, node.local, node.value)
    return locals.place_of(em, node.local).load(em)


@computes(typed.Sequence)
def _sequence(em: Emitter, node: typed.Sequence) -> Value:
    for effect in node.effects:
        evaluate(em, effect)
    return em.value(node.result)


@tests(typed.Sequence)
def _test_sequence(em: Emitter, node: typed.Sequence, if_true: ir.Block, if_false: ir.Block) -> None:
    for effect in node.effects:
        evaluate(em, effect)
    em.test(node.result, if_true, if_false)


@fills(typed.Record)
def _record(em: Emitter, node: typed.Record, place: Place) -> None:
    type = place.type
    assert isinstance(type, Named)
    if type.is_value:
        if node.original:
            em.fill(place, node.original)
        for field, value in node.fields:
            em.fill(place.part(em.shapes.field(type, field)), value)
        return
    assert node.original
    original = calls.instance(em, node.original, node.span)
    changes = {field: em.value(value) for field, value in node.fields}
    copy = em.b.new(em.unit.classes.instantiate(type))
    for field in type.symbol.fields:
        part = em.shapes.field(type, field)
        field_of(copy, part).store(em, changes[field] if field in changes else field_of(original, part).load(em))
    place.store(em, [copy])
