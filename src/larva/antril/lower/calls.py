"""Calls, and `new`."""

from __future__ import annotations

from larva import ir
from larva.antril.check import constants, places, typed
from larva.antril.check.bounds import exact_constructor
from larva.antril.check.hierarchy import Instance, find_members, implementation
from larva.antril.check.symbols import ConstantSymbol, FieldSymbol
from larva.antril.check.types import Func, Named, Type
from larva.antril.lower import foreign, native_only
from larva.antril.lower.emitter import Emitter, computes, fills, tests
from larva.antril.lower.places import Computed, Memory, Place, Value, field_of
from larva.antril.lower.unit import allocates

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from larva.antril.lower.unit import Writer
    from larva.source import Span

INTRINSICS: dict[str, Callable[[Emitter, Instance, list[Value]], Value]] = {}
"""What the library's `extern("intrinsic.NAME")` functions do. `intrinsics` fills it."""

_EFFECTLESS = (typed.Variable, typed.Constant)


def instance(em: Emitter, node: typed.Expr, span: Span) -> ir.Instr:
    """A reference that is about to be used."""
    reference = em.scalar(node)
    _require_instance(em, node, reference, span)
    return reference


def _require_instance(em: Emitter, node: typed.Expr, reference: ir.Instr, span: Span) -> None:
    if not (isinstance(node, typed.Variable) and node.local is node.local.body.this):
        em.at(span)
        em.b.check_null(reference)


def borrow(em: Emitter, place: Place) -> ir.Instr:
    """The address of a place, for code that will reach it under its own type's aliases."""
    em.unit.has_type_punning |= isinstance(place, Memory) and place.alias is None
    return place.address(em)


def _finish(em: Emitter, emit: Callable[[Value], ir.Instr], result: Type, into: Place | None) -> Value:
    """Make a call, with the address for a large result as its last argument."""
    if not em.shapes.of(result).is_large:
        return em.results(emit([]))
    address = (into or em.temporary(result)).address(em)
    em.results(emit([address]))
    return [address]


def call(em: Emitter, callee: Instance, arguments: Value, into: Place | None = None) -> Value:
    function = em.unit.function(callee)
    return _finish(em, lambda rest: em.b.call(function, *arguments, *rest), callee.result, into)


def call_helper(em: Emitter, name: str, parameters: list[Type], result: Type, write: Writer, arguments: Value) -> Value:
    function = em.unit.helper(name, em.unit.signature(parameters, result), write)
    return _finish(em, lambda rest: em.b.call(function, *arguments, *rest), result, None)


def call_on(em: Emitter, receiver: Place, callee: Instance, arguments: Value, into: Place | None = None) -> Value:
    """Call whatever `callee` means for the receiver's type, which if it is a reference is not null."""
    type, unit = receiver.type, em.unit
    if callee.function.is_virtual:
        found = implementation(em.program, type, callee)
        is_open = isinstance(type, Named) and type.is_reference and not type.symbol.is_final
        if found is None or (is_open and "final" not in found.function.modifiers):
            method, (this,) = unit.classes.method(type, callee), receiver.load(em)
            return _finish(em, lambda rest: em.b.call_method(method, this, *arguments, *rest), callee.result, into)
        callee = found
    if callee.function.in_interface and not type.is_reference:
        return call(em, callee, [box(em, type, receiver.load(em)), *arguments], into)
    return call(
        em, callee, [borrow(em, receiver), *arguments] if type.is_value else receiver.load(em) + arguments, into
    )


def box(em: Emitter, type: Type, value: Value) -> ir.Instr:
    cls, inside = em.unit.classes.box(type, is_made=True)
    made = em.b.new(cls)
    field_of(made, inside).store(em, value)
    return made


def throw_new(em: Emitter, hook: str) -> None:
    if em.b.is_reachable:
        em.throw(call(em, em.unit.hook(hook), [])[0])


def _arguments(em: Emitter, nodes: list[typed.Expr]) -> Value:
    scalars: Value = []
    for position, node in enumerate(nodes, 1):
        if _is_own_large_local(em, node) and all(isinstance(later, _EFFECTLESS) for later in nodes[position:]):
            scalars.append(em.place(node).address(em))  # a callee only reads it
        else:
            scalars += em.value(node)
    return scalars


def _is_own_large_local(em: Emitter, node: typed.Expr) -> bool:
    """Whether it is a large variable that no callee could change."""
    if not isinstance(node, typed.Variable) or not em.shapes.of(em.concrete(node.type)).is_large:
        return False
    local = node.local
    is_shared = local.borrow or local.is_captured or local.is_addressed or local is local.body.this
    return not is_shared and em.frame is None and not any(node in call.arguments for call in local.calls)


@computes(typed.Call)
@fills(typed.Call)
def _call(em: Emitter, node: typed.Call, into: Place | None = None) -> Value:
    callee = node.callee.substitute(em.bindings)
    function = callee.function
    if function.is_external:
        intrinsic = INTRINSICS.get(function.syntax.extern_name or "")
        if intrinsic is None:
            native_only.note_call(em.unit, function, node.span)
            return _stored(em, foreign.call_function(em, node), into)
        values = [em.value(argument) for argument in node.arguments]
        em.at(node.span)
        return _stored(em, intrinsic(em, callee, values), into)
    if node.receiver is None:
        arguments = _arguments(em, node.arguments)
        native_only.note_call(em.unit, function, node.span)
        if em.unit.is_located:
            em.at(node.span)
        if node.through:
            return static_member(em, em.concrete(node.through), callee, arguments, into)
        return call(em, callee, arguments, into)
    type = em.concrete(node.receiver.type)
    receiver = Computed(type, em.value(node.receiver)) if type.is_reference else em.place(node.receiver)
    arguments = _arguments(em, node.arguments)
    native_only.note_call(em.unit, function, node.span)
    if em.unit.is_located:
        em.at(node.span)
    if type.is_reference:
        _require_instance(em, node.receiver, receiver.load(em)[0], node.span)
        if node.through is None:
            return call(em, callee, receiver.load(em) + arguments, into)
    elif (node.on_copy or not places.is_place(node.receiver)) and em.unit.mutations.changes_receiver(node, em.bindings):
        copy = em.temporary(type)
        copy.store(em, receiver.load(em))
        receiver = copy
    return call_on(em, receiver, callee, arguments, into)


def _stored(em: Emitter, value: Value, into: Place | None) -> Value:
    if into:
        into.store(em, value)
    return value


@tests(typed.Call)
def _test_call(em: Emitter, node: typed.Call, if_true: ir.Block, if_false: ir.Block) -> None:
    if node.callee.function.syntax.extern_name == "intrinsic.unlikely":
        em.b.branch(em.scalar(node.arguments[0]), if_true, if_false, expect=False)
    else:
        em.b.branch(em.scalar(node), if_true, if_false)


def static_member(em: Emitter, type: Type, required: Instance, arguments: Value, into: Place | None = None) -> Value:
    """`T.Name`: what `type` has for a static member of one of its interfaces."""
    found = implementation(em.program, type, required)
    property = required.function.property
    for member, holder in find_members(em.program, type, property.name) if property else ():
        if isinstance(member, ConstantSymbol):
            return _stored(em, em.value(constants.value_of(member)), into)
        if isinstance(member, FieldSymbol):
            return _stored(em, em.value(typed.Field(None, member, holder, member.span)), into)
    return call(em, found or required, arguments, into)


@computes(typed.Invoke)
@fills(typed.Invoke)
def _invoke(em: Emitter, node: typed.Invoke, into: Place | None = None) -> Value:
    type = em.concrete(node.target.type)
    assert isinstance(type, Func)
    if type.is_pointer:
        return _stored(em, foreign.call_pointer(em, node, type), into)
    closure, arguments = em.scalar(node.target), _arguments(em, node.arguments)
    _require_instance(em, node.target, closure, node.span)
    method = em.unit.classes.invoke_method(type)
    return _finish(em, lambda rest: em.b.call_method(method, closure, *arguments, *rest), type.result, into)


@computes(typed.New)
@fills(typed.New)
def _new(em: Emitter, node: typed.New, into: Place | None = None) -> Value:
    type, arguments = em.concrete(node.type), _arguments(em, node.arguments)
    if node.constructor:
        constructor: Instance | None = node.constructor.substitute(em.bindings)
    else:
        constructor = exact_constructor(type, tuple(em.concrete(argument.type) for argument in node.arguments))
    if constructor is None or not isinstance(type, Named):
        return _stored(em, em.zero(type), into)
    native_only.note_call(em.unit, constructor.function, node.span)
    if em.unit.is_located:
        em.at(node.span)
    if allocates(constructor.function):
        return em.results(em.b.call(em.unit.function(constructor), *arguments))
    if type.is_reference:
        made = em.b.new(em.unit.classes.instantiate(type))
        call(em, constructor, [made, *arguments])
        return [made]
    place = into or em.temporary(type)
    em.fill(place, typed.Default(type))
    call(em, constructor, [place.address(em), *arguments])
    return [place.address(em)] if into else place.load(em)
