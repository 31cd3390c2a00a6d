"""Conversions and type tests, decided once the types on both sides are concrete."""

from __future__ import annotations

from larva import ir
from larva.antril.check import declared_operators, folding, typed
from larva.antril.check.conversions import may_hold
from larva.antril.check.hierarchy import Instance, is_subtype
from larva.antril.check.types import BOOL, F64, U64, Array, Named, Nullable, Primitive, Type, TypeParameter
from larva.antril.lower import calls, enums
from larva.antril.lower.emitter import FALSE, TRUE, Emitter, computes
from larva.antril.lower.nullables import is_present, payload, wrap
from larva.antril.lower.places import Place, Value, field_of
from larva.ir import ops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_FAILED = "null reference"  # the reason given for any cast that fails


# Type tests


@computes(typed.TypeTest)
def _type_test(em: Emitter, node: typed.TypeTest) -> Value:
    place = em.place(node.operand)
    return [holds(em, place, em.concrete(node.tested)) if node.tested else is_present(em, place)]


def holds(em: Emitter, place: Place, tested: Type) -> ir.Instr:
    source, present = place.type, is_present(em, place)
    if source is tested:
        return TRUE if source.is_pointer else present
    if isinstance(source, Nullable):
        inside = payload(em, place)
        if inside.type.is_reference:
            return holds(em, inside, tested)
        return em.b.binary(ops.AND, present, holds(em, inside, tested))
    if isinstance(tested, Nullable):
        return holds(em, place, tested.target)
    if tested is em.program.any or is_subtype(em.program, source, tested):
        return present
    if not isinstance(source, Named) or not source.is_reference:
        return FALSE
    (reference,) = place.load(em)
    return em.either(BOOL, present, lambda: [is_instance(em, reference, source, tested)], lambda: [FALSE])[0]


def is_instance(em: Emitter, reference: ir.Instr, source: Type, tested: Type) -> ir.Instr:
    """Whether an object is a `tested`, or the box of one."""
    program, classes = em.program, em.unit.classes
    if is_subtype(program, source, tested):
        return TRUE
    if source is not program.any and not may_hold(program, source, tested):
        return FALSE
    is_own_object = isinstance(tested, Named | Array) and tested.is_reference
    return em.b.emit(
        ops.IS_INSTANCE, ir.BOOL, [reference], classes.of(tested) if is_own_object else classes.box(tested)[0]
    )


# Conversions


@computes(typed.Convert)
def _convert(em: Emitter, node: typed.Convert) -> Value:
    place, target = em.place(node.operand), em.concrete(node.type)
    if place.type is target:
        return place.load(em)
    if node.is_checked or not (place.type.is_number and target.is_number):
        em.at(node.span)
    if isinstance(place.type, Nullable) and isinstance(node.operand.type, TypeParameter) and not node.is_proved:
        return _unless_null(em, place, target, lambda: convert(em, payload(em, place), target))  # null stays null
    return convert(em, place, target, node.is_checked, node.is_proved)


def _unless_null(em: Emitter, place: Place, target: Type, then: Callable[[], Value]) -> Value:
    return em.either(target, is_present(em, place), then, lambda: em.zero(target))


def convert(em: Emitter, place: Place, target: Type, is_checked: bool = False, is_proved: bool = False) -> Value:
    source, program = place.type, em.program
    if source is target:
        return place.load(em)
    if isinstance(target, Nullable):
        inside = place if source is target.target else payload(em, place)
        if target.target.is_reference and is_subtype(program, inside.type, target.target) and inside.type.is_reference:
            return inside.load(em)

        def wrapped() -> Value:
            return wrap(em, target, convert(em, inside, target.target, is_checked, is_proved))

        may_be_null = inside is not place or source is program.any
        return _unless_null(em, place, target, wrapped) if may_be_null else wrapped()
    if isinstance(source, Nullable):
        if not is_proved:
            em.b.panic_if(em.b.negate(is_present(em, place)), _FAILED)
        return convert(em, payload(em, place), target, is_checked, is_proved)
    if isinstance(source, Named) and source.is_enum and source.symbol.payload is target:
        return enums.payload_of(em, source, place.load(em))
    if isinstance(target, Named) and target.is_enum and target.symbol.payload is source:
        return enums.member_with(em, target, place.load(em))
    if (folding.storage(source) or source.is_pointer) and (folding.storage(target) or target.is_pointer):
        return [_scalar(em, place.load(em)[0], source, target, is_checked)]
    if target is program.any or is_subtype(program, source, target):
        if isinstance(source, Array):
            em.unit.classes.array_as_any(source)
        is_object = isinstance(source, Named | Array) and source.is_reference
        return place.load(em) if is_object else [calls.box(em, source, place.load(em))]
    declared = None if is_proved else _declared(em, place, target)
    return _downcast(em, place, target, is_proved) if declared is None else declared


def _downcast(em: Emitter, place: Place, target: Type, is_proved: bool) -> Value:
    if not is_proved:
        em.b.panic_if(em.b.negate(holds(em, place, target)), _FAILED)
    if not place.type.is_reference:
        return em.zero(target)  # the test always fails
    (reference,) = place.load(em)
    if isinstance(target, Named | Array) and target.is_reference:
        return [reference]
    return field_of(reference, em.unit.classes.box(target)[1]).load(em)


def _declared(em: Emitter, place: Place, target: Type) -> Value | None:
    """A cast that only a bound promised: one that a type declares, or a `number`'s way through f64."""
    program, source = em.program, place.type
    cast = declared_operators.cast(program, source, target)
    if cast:
        return calls.call(em, cast, convert(em, place, cast.parameters[0]))
    numbers = [program.system_type("INumber", type) for type in (source, target)]
    if not all(is_subtype(program, number.parts[0], number) for number in numbers):
        return None
    to_float, from_float = (
        Instance(number.symbol.functions(name)[0], number.parts)
        for number, name in zip(numbers, ("ToF64", "FromF64"), strict=True)
    )
    between = em.holding(F64, calls.static_member(em, source, to_float, place.load(em)))
    return calls.static_member(em, target, from_float, between.load(em))


def _scalar(em: Emitter, value: ir.Instr, source: Type, target: Type, is_checked: bool) -> ir.Instr:
    b = em.b
    if source.is_pointer:
        value = b.emit(ops.BITCAST, ir.I64, [value]) if not target.is_pointer else value
    if source.is_pointer and target.is_pointer:
        return value
    number = convert_number(
        em, value, folding.storage(source) or U64, folding.storage(target) or U64, is_checked and not target.is_pointer
    )
    return b.emit(ops.BITCAST, ir.PTR, [number]) if target.is_pointer else number


def convert_number(
    em: Emitter, value: ir.Instr, source: Primitive, target: Primitive, is_checked: bool = False
) -> ir.Instr:
    b, type = em.b, em.shapes.scalar(target)
    if source is target:
        return value
    if target.is_float:
        op = ops.FCONVERT if source.is_float else ops.STOF if source.is_signed else ops.UTOF
        return b.compute(op, type, [value])
    if is_checked:
        require_fit(em, _is_outside(em, value, source, target))
    if source.is_float:
        return b.compute(ops.FTOS if target.is_signed else ops.FTOU, type, [value])
    return b.resize(value, type, source.is_signed)


def _is_outside(em: Emitter, value: ir.Instr, source: Primitive, target: Primitive) -> ir.Instr:
    b, type = em.b, value.type
    if source.is_float:
        below = folding.to_float(target.minimum - 1, source)  # the fraction is dropped first, so -0.5 fits a u8
        is_above_low = b.compare(ops.FLE if below == target.minimum else ops.FLT, ir.constant(type, below), value)
        is_below_high = b.compare(ops.FLT, value, ir.constant(type, folding.to_float(target.maximum + 1, source)))
        return b.negate(b.binary(ops.AND, is_above_low, is_below_high))
    low, high = max(source.minimum, target.minimum), min(source.maximum, target.maximum)
    if (low, high) == (source.minimum, source.maximum):
        return FALSE
    return b.compare(ops.ULT, ir.constant(type, high - low), b.binary(ops.SUB, value, ir.constant(type, low)))


def require_fit(em: Emitter, overflows: ir.Instr) -> None:
    failed, fits = ir.Block(), ir.Block()
    em.b.branch(overflows, failed, fits, expect=False)
    em.b.enter(failed)
    calls.throw_new(em, "Overflow")
    em.b.enter(fits)
