"""Functions that contain `yield`. Each becomes a class whose `Next` goes on from where the last call stopped."""

from __future__ import annotations

from larva import ir
from larva.antril.check import typed
from larva.antril.check.hierarchy import Instance
from larva.antril.check.types import I32, Named, Type
from larva.antril.lower import locals
from larva.antril.lower.emitter import FALSE, TRUE, Emitter, executes
from larva.antril.lower.places import Memory, Value, field_of
from larva.antril.lower.shapes import ObjectLayout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.antril.lower.unit import Writer

# The state is one of these, or n to resume after the nth `yield`, or -n - 1 to leave from there through its `finally`s.
_NEW = 0
_DONE = -1


class Frame:
    """An iterator object: its state, its arguments, and the variables that outlive a `yield`."""

    def __init__(self, em: Emitter, body: typed.Body) -> None:
        assert body.result
        unit, type = em.unit, em.concrete(body.result)
        assert isinstance(type, Named)
        self.body = body
        self.name = em.function.name
        self.current = em.shapes.field(type, type.symbol.fields[0])
        self.layout = ObjectLayout(em.shapes, em.shapes.object_of(type))
        self.state = self.layout.add(I32, self.name + ".$state")
        self.inputs = [*([body.this] if body.this else []), *body.parameters]
        self.arguments = [self.layout.add(em.concrete(local.type), self._alias()) for local in self.inputs]
        self.cls = unit.classes.add(self.name + ".$iterator", self.layout, type)
        self.resumes = {statement: (state, ir.Block(), ir.Block()) for state, statement in enumerate(body.yields, 1)}
        self.next = self._method(em, type, "Next", self._write_next)
        self._method(em, type, "Dispose", self._write_dispose)
        unit.classes.register(self.cls, type, type.ancestry)

    def _alias(self) -> str:
        return f"{self.name}.{self.layout.end}"

    def _method(self, em: Emitter, type: Named, name: str, write: Writer) -> ir.Function:
        unit, declared = em.unit, Instance(type.symbol.functions(name)[0], type.parts)
        function = unit.add(f"{self.name}.${name}", unit.signature_of(declared), write, em.bindings)
        unit.describe(function, em.function.source_name, self.body.span)
        unit.classes.provide(self.cls, unit.classes.selector(declared), function)
        return function

    def add(self, em: Emitter, type: Type) -> Memory:
        place = field_of(em.function.parameters[0], self.layout.add(type, self._alias()))
        self.cls.layout = self.layout.layout
        return place

    def set_state(self, em: Emitter, state: ir.Instr | int) -> None:
        number = ir.constant(ir.I32, state) if isinstance(state, int) else state
        field_of(em.function.parameters[0], self.state).store(em, [number])

    def _write_next(self, em: Emitter) -> None:
        b, this = em.b, em.function.parameters[0]
        em.frame = self
        (state,) = field_of(this, self.state).load(em)
        self.set_state(em, _DONE)  # which it stays if an exception leaves
        start, done = ir.Block(), ir.Block()
        cases = {_NEW: start}
        for statement, (number, resume, abandon) in self.resumes.items():
            cases[number] = resume
            if statement.is_guarded:
                cases[_DONE - number] = abandon
        b.switch(state, cases, done)
        b.enter(start)
        for local, part in zip(self.inputs, self.arguments, strict=True):
            place = field_of(this, part)
            if local.is_captured and local is not self.body.this:
                local.outlives_yield = True
                locals.declare(em, local, place.load(em))
            else:
                em.homes[local] = locals.Home(place)
        em.execute(self.body.block)
        b.enter(done)
        b.ret(FALSE)
        for _, *blocks in self.resumes.values():  # those of a `yield` that cannot be reached
            for block in blocks:
                if not block.instrs:
                    b.enter(block)
                    b.unreachable()

    def _write_dispose(self, em: Emitter) -> None:
        b, this = em.b, em.function.parameters[0]
        guarded = [number for statement, (number, _, _) in self.resumes.items() if statement.is_guarded]
        if guarded:
            (state,) = field_of(this, self.state).load(em)
            pending, done = ir.Block(), ir.Block()
            b.switch(state, dict.fromkeys(guarded, pending), done)
            b.enter(pending)
            self.set_state(em, b.binary(ir.ops.SUB, ir.constant(ir.I32, _DONE), state))
            b.call(self.next, this)
            b.enter(done)
        self.set_state(em, _DONE)
        b.ret()


def write_creator(em: Emitter, body: typed.Body, this: Value, arguments: list[Value]) -> None:
    """The function itself, which only saves its arguments."""
    frame = Frame(em, body)
    if body.this:
        type = em.concrete(body.this.type)
        arguments = [Memory(type, this[0]).load(em) if type.is_value else this, *arguments]
    iterator = em.b.new(frame.cls)
    for part, value in zip(frame.arguments, arguments, strict=True):
        field_of(iterator, part).store(em, value)
    em.b.ret(iterator)


@executes(typed.Yield)
def _yield(em: Emitter, node: typed.Yield) -> None:
    frame, b = em.frame, em.b
    assert frame
    state, resume, abandon = frame.resumes[node]
    value = em.value(node.value)
    field_of(em.function.parameters[0], frame.current).store(em, value)
    frame.set_state(em, state)
    b.ret(TRUE)
    b.enter(abandon)
    finish(em)
    b.enter(resume)


def finish(em: Emitter) -> None:
    em.leave(0, _DONE, lambda: em.b.ret(FALSE))
