"""Nullables: a reference that may be null, or a payload and a flag."""

from __future__ import annotations

from larva import ir
from larva.antril.check.types import Nullable
from larva.antril.lower.emitter import TRUE, Emitter
from larva.antril.lower.places import Place, Value
from larva.antril.lower.shapes import is_null_pointer
from larva.ir import ops


def is_present(em: Emitter, place: Place) -> ir.Instr:
    type = place.type
    if is_null_pointer(type) or type.is_reference or type.is_pointer:
        (address,) = place.load(em)
        return TRUE if address.op is ops.ADDRESS else em.b.compare(ops.NE, address, ir.constant(address.type, 0))
    return place.part(em.shapes.of(type).parts[1]).load(em)[0] if isinstance(type, Nullable) else TRUE


def payload(em: Emitter, place: Place) -> Place:
    """What a nullable holds, if it holds anything. Any other place is its own payload."""
    type = place.type
    if not isinstance(type, Nullable):
        return place
    return em.holding(type.target, place.load(em)) if is_null_pointer(type) else place.part(em.shapes.of(type).parts[0])


def wrap(em: Emitter, type: Nullable, value: Value) -> Value:
    if is_null_pointer(type):
        return value
    shape = em.shapes.of(type)
    if not shape.is_large:
        return [*value, TRUE]
    place = em.temporary(type)
    for part, content in zip(shape.parts, (value, [TRUE]), strict=True):
        place.part(part).store(em, content)
    return place.load(em)
