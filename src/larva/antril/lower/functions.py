"""The bodies of functions and lambdas, and the closures that lambdas make."""

from __future__ import annotations

from larva import ir
from larva.antril.check import typed
from larva.antril.check.bodies import body_of
from larva.antril.check.hierarchy import Instance
from larva.antril.check.types import VOID, Func
from larva.antril.lower import iterators, locals, structural
from larva.antril.lower.emitter import TRUE, Emitter, computes
from larva.antril.lower.places import Computed, Memory, Value, field_of
from larva.antril.lower.shapes import ObjectLayout, Part
from larva.antril.lower.unit import CannotLower, allocates, receiver_type
from larva.source import Span


def write_function(em: Emitter, instance: Instance, arguments: list[Value] | None = None) -> None:
    """`arguments` stand in for the parameters, where the IR function has none for them."""
    function = instance.function
    if function.kind == "record_member":
        structural.write_record_member(em, instance)
        return
    body = body_of(function)
    if body is None:
        raise em.unit.fail(function.span, 2048, f"`{function.title}` has no body, yet generic code calls it")
    if em.program.report.has_errors:
        raise CannotLower
    receiver = receiver_type(instance)
    this = em.parameter(receiver)
    arguments = arguments or [em.parameter(type) for type in instance.parameters]
    if body.element:
        iterators.write_creator(em, body, this, arguments)
        return
    if body.this and receiver is not VOID:
        if body.this.type.is_value:
            em.homes[body.this] = locals.Home(Memory(em.concrete(body.this.type), this[0]))
        else:
            locals.declare(em, body.this, this, position=1)
    em.made = body.this if allocates(function) else None
    _write_body(em, body, arguments, first_position=1 + len(this))


def _write_body(em: Emitter, body: typed.Body, arguments: list[Value], first_position: int) -> None:
    for position, (local, value) in enumerate(zip(body.parameters, arguments, strict=True), first_position):
        locals.declare(em, local, value, position)
    em.result_local = _result_local(em, body)
    em.execute(body.block)
    if not em.b.is_reachable:
        return
    if body.result is VOID:
        span = body.block.span
        em.execute(typed.Return(Span(span.file, span.end - 1, span.end), None))
    else:  # a `break` can leave a switch that the rules take to end
        em.at(body.span)
        em.b.panic_if(TRUE, "the function ended without a result")


def _result_local(em: Emitter, body: typed.Body) -> typed.Local | None:
    """The large variable that every `return` gives, if it is declared once and nothing else can reach it."""
    first = body.returned[0] if body.returned else None
    if not isinstance(first, typed.Variable) or not em.shapes.of(em.concrete(first.type)).is_large:
        return None
    local, written = first.local, body.block.statements[-1]
    outermost = written.statements if isinstance(written, typed.Block) else []
    is_own = any(isinstance(statement, typed.Declare) and statement.local is local for statement in outermost)
    is_only = all(isinstance(value, typed.Variable) and value.local is local for value in body.returned)
    return local if is_own and is_only and not (local.borrow or local.is_captured) else None


class Closure:
    """The class of one lambda's objects: a field for each captured variable, or for the box that holds it."""

    def __init__(self, em: Emitter, node: typed.Lambda) -> None:
        unit, type = em.unit, em.concrete(node.type)
        assert isinstance(type, Func)
        name = unit.names.unique(em.function.name + ".$lambda")
        layout = ObjectLayout(em.shapes)
        self.body = node.body
        self.type = type
        self.captures: list[tuple[typed.Local, Part, Part | None]] = []
        for index, local in enumerate(node.body.captures):
            home = em.homes[local]
            self.captures.append((local, layout.add(home.place.type, f"{name}.{index}"), home.inside))
        self.cls = unit.classes.add(name, layout, None, [type])
        self.cls.fields = {
            part.offset: part.alias for _, part, _ in self.captures if part.type.is_reference and part.alias
        }
        method = unit.classes.invoke_method(type)
        function = unit.add(name, method.signature, self._write, em.bindings)
        unit.describe(function, em.function.source_name + ".lambda", node.body.span)
        unit.classes.provide(self.cls, method.selector, function)
        self.shared = None if self.captures else unit.data.stateless_object(self.cls)

    def _write(self, em: Emitter) -> None:
        (closure,) = em.parameter(self.type)
        for local, part, inside in self.captures:
            place = field_of(closure, part)
            place.is_stable = True
            is_large = em.shapes.of(part.type).is_large
            em.homes[local] = locals.Home(place if is_large else Computed(part.type, place.load(em)), inside)
        _write_body(em, self.body, [em.parameter(type) for type in self.type.parameters], first_position=1)

    def make(self, em: Emitter) -> ir.Instr:
        if self.shared:
            return self.shared
        closure = em.b.new(self.cls)
        for local, part, _ in self.captures:
            field_of(closure, part).store(em, em.homes[local].place.load(em))
        return closure


@computes(typed.Lambda)
def _lambda(em: Emitter, node: typed.Lambda) -> Value:
    if node not in em.closures:
        em.closures[node] = Closure(em, node)
    return [em.closures[node].make(em)]
