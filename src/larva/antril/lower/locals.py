"""Decides where each variable lives: in SSA values, a stack slot, a box shared with lambdas, or an iterator's frame."""

from __future__ import annotations

from larva import ir
from larva.antril.check import folding, typed
from larva.antril.check.types import BOOL, Type
from larva.antril.lower import scopes
from larva.antril.lower.emitter import Emitter, locates
from larva.antril.lower.places import Computed, Memory, Place, Value, field_of
from larva.antril.lower.shapes import ObjectLayout, Part


class Home:
    """Where a variable is. With `inside`, the place holds a reference to a box, and the variable is that part of it."""

    __slots__ = ("inside", "place")

    def __init__(self, place: Place, inside: Part | None = None) -> None:
        self.place = place
        self.inside = inside


@locates(typed.Variable)
def _variable(em: Emitter, node: typed.Variable) -> Place:
    return place_of(em, node.local)


def place_of(em: Emitter, local: typed.Local) -> Place:
    home = em.homes[local]
    return field_of(home.place.load(em)[0], home.inside) if home.inside else home.place


def declare(em: Emitter, local: typed.Local, initial: typed.Expr | Value, position: int = 0) -> None:
    """Give a variable a fresh home, and its first value. `position` counts parameters from 1."""
    type = em.concrete(local.type)
    is_changed = local.is_assigned or (bool(local.calls) and em.unit.mutations.changes_local(local, em.bindings))
    is_shown = em.unit.debug and bool(local.name)
    in_frame = local.outlives_yield and em.frame is not None
    if local.borrow:
        em.homes[local] = Home(Memory(type, em.scalar(initial) if isinstance(initial, typed.Expr) else initial[0]))
        return
    if isinstance(initial, typed.Expr) and not (
        (is_changed or local is em.result_local) and em.shapes.of(type).is_large
    ):
        initial = em.value(initial)  # otherwise it is built in its home
    if local is em.result_local:
        home = Home(Memory(type, em.function.parameters[-1]))
    elif local.is_captured and is_changed:
        home = _boxed(em, local, type, in_frame)
    elif em.frame and in_frame:
        home = Home(em.frame.add(em, type))
    elif (
        scopes.must_hold(em, local, type)
        or is_shown
        or local.is_addressed
        or (is_changed and (local.calls or em.shapes.of(type).is_large))
    ):
        place = em.temporary(type)
        place.is_stable = not is_changed
        home = Home(place)
        if is_shown:
            _describe(em, local, place, position)
    elif is_changed:
        home = Home(em.scratch(type))
    else:
        assert not isinstance(initial, typed.Expr)
        em.homes[local] = Home(em.holding(type, initial))
        return
    em.homes[local] = home
    if isinstance(initial, typed.Expr):
        em.fill(place_of(em, local), initial)
    else:
        place_of(em, local).store(em, initial)


def declare_hoisted(em: Emitter, hoisted: list[typed.Local]) -> None:
    for local in hoisted:
        declare(em, local, typed.Default(local.type))


def _boxed(em: Emitter, local: typed.Local, type: Type, in_frame: bool) -> Home:
    layout = ObjectLayout(em.shapes)
    name = em.unit.names.unique(f"{em.function.name}.${local.name}")
    inside = layout.add(type, name)
    box = [em.b.new(em.unit.classes.add(name, layout))]
    if em.frame and in_frame:
        place = em.frame.add(em, em.program.any)
    elif scopes.must_hold(em, local, type):
        place = em.temporary(em.program.any)
    else:
        return Home(Computed(em.program.any, box), inside)
    place.store(em, box)
    return Home(place, inside)


def _describe(em: Emitter, local: typed.Local, place: Memory, position: int) -> None:
    type, storage = place.type, folding.storage(place.type)
    if storage:
        encoding = (
            "bool" if type is BOOL else "float" if type.is_float else "signed" if storage.is_signed else "unsigned"
        )
    elif type.is_reference or type.is_pointer:
        encoding = "text" if type is em.program.string else "address"
    else:
        return
    span, scope = local.span, em.block_span or local.body.block.span
    location = (span.file.path, *span.position())
    last_line = scope.file.position(scope.end)[0]
    em.function.variables.append(
        ir.DebugVariable(local.name, place.base, str(type), encoding, location, last_line, position)
    )
