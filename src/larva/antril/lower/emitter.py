"""The state of lowering one function, and the entry points that every kind of node goes through."""

from __future__ import annotations

from larva import ir
from larva.antril.check import typed
from larva.antril.lower.places import Computed, Memory, Place, Value, Variables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable
    from typing import Any, TypeVar

    from larva.antril.check.types import Bindings, Type
    from larva.antril.lower.functions import Closure
    from larva.antril.lower.iterators import Frame
    from larva.antril.lower.locals import Home
    from larva.antril.lower.unit import Unit
    from larva.source import Span

    Rule = TypeVar("Rule", bound=Callable[..., Any])


class Rules(dict[type, "Callable[..., Any]"]):
    """The function that deals with each kind of node. Used as a decorator to register one."""

    def __call__(self, *kinds: type) -> Callable[[Rule], Rule]:
        def register(rule: Rule) -> Rule:
            self.update(dict.fromkeys(kinds, rule))
            return rule

        return register


# Each expression has a rule among the first four, which says what it is best at. The emitter derives the others.
computes = Rules()  # (em, node) -> Value
locates = Rules()  # (em, node) -> Place
fills = Rules()  # (em, node, place): stores its value in a place that nothing else can see yet
tests = Rules()  # (em, node, if_true, if_false)
executes = Rules()  # (em, statement)


class Lowered(typed.Expr):
    """A value that is in the IR already, standing in the typed tree."""

    __slots__ = ("value",)

    def __init__(self, type: Type, value: Value) -> None:
        self.type = type
        self.value = value


computes[Lowered] = lambda em, node: node.value


class Handler:
    """Where an exception goes."""

    __slots__ = ("block", "exception")

    def __init__(self) -> None:
        self.block = ir.Block()
        self.exception = ir.Variable(ir.REF)


class Guard:
    """Code that runs on every way out of a block. It exists once, and `route` says how to go on after it."""

    __slots__ = ("block", "route", "routes")

    def __init__(self) -> None:
        self.block = ir.Block()
        self.route = ir.Variable(ir.I32)
        self.routes: dict[Hashable, tuple[int, Callable[[], None]]] = {}


class Emitter:
    def __init__(self, unit: Unit, function: ir.Function, bindings: Bindings) -> None:
        self.unit = unit
        self.shapes = unit.shapes
        self.program = unit.program
        self.function = function
        self.bindings = bindings
        self.b = ir.Builder(function)
        self.homes: dict[typed.Local, Home] = {}
        self.closures: dict[typed.Lambda, Closure] = {}
        self.frame: Frame | None = None
        self.made: typed.Local | None = None  # the object that a constructor allocates and returns
        self.result_local: typed.Local | None = None  # a large value that lives where the caller wants the result
        self.handler: Handler | None = None
        self.guards: list[Guard] = []
        self.exits: dict[typed.Stmt, tuple[int, ir.Block, ir.Block]] = {}  # guards outside, `break`, `continue`
        self.block_span: Span | None = None
        self.holds_variables = False  # see `scopes`
        self._unread = iter(function.parameters)

    def concrete(self, type: Type) -> Type:
        return type.substitute(self.bindings) if type.is_generic else type

    def at(self, span: Span) -> None:
        """Name the source of what follows, for panics and debuggers."""
        self.b.location = (span.file.path, *span.position())

    def parameter(self, type: Type) -> Value:
        """The function's next parameter."""
        return [next(self._unread) for _ in self.shapes.of(type).types]

    # Nodes

    def value(self, node: typed.Expr) -> Value:
        rule = computes.get(type(node))
        if rule:
            result: Value = rule(self, node)
            return result
        return self.place(node).load(self)

    def scalar(self, node: typed.Expr) -> ir.Instr:
        return self.value(node)[0]

    def place(self, node: typed.Expr) -> Place:
        """Where the expression's value is. For one that names no variable, that is a temporary."""
        kind = type(node)
        rule = locates.get(kind)
        if rule:
            found: Place = rule(self, node)
            return found
        node_type = self.concrete(node.type)
        rule = computes.get(kind)
        if rule:
            return self.holding(node_type, rule(self, node))
        place = self.scratch(node_type)
        if kind in fills:
            fills[kind](self, node, place)
        else:
            self.choose(place, lambda *blocks: tests[kind](self, node, *blocks), lambda: [TRUE], lambda: [FALSE])
        return place

    def fill(self, place: Place, node: typed.Expr) -> None:
        """Store a value in a place that evaluating it cannot touch."""
        if not self.shapes.of(place.type).is_large:
            place.store(self, self.value(node))
        elif type(node) in fills:
            fills[type(node)](self, node, place)
        else:
            place.store(self, [self.place(node).address(self)])

    def test(self, node: typed.Expr, if_true: ir.Block, if_false: ir.Block) -> None:
        rule = tests.get(type(node))
        if rule:
            rule(self, node, if_true, if_false)
        else:
            self.b.branch(self.scalar(node), if_true, if_false)

    def execute(self, statement: typed.Stmt) -> None:
        if self.b.is_reachable:
            if self.unit.is_located and not isinstance(statement, typed.Block):
                self.at(statement.span)
            executes[type(statement)](self, statement)

    # Storage

    def temporary(self, type: Type) -> Memory:
        return Memory(type, self.b.slot(self.shapes.of(type).layout), is_stable=True)

    def scratch(self, type: Type) -> Place:
        """A place that can be assigned on several paths and read where they meet."""
        shape = self.shapes.of(type)
        return self.temporary(type) if shape.is_large else Variables(type, [ir.Variable(each) for each in shape.types])

    def holding(self, type: Type, value: Value) -> Place:
        return Memory(type, value[0], is_stable=True) if self.shapes.of(type).is_large else Computed(type, value)

    def zero(self, type: Type) -> Value:
        shape = self.shapes.of(type)
        if not shape.is_large:
            return [ir.constant(scalar, 0) for scalar in shape.types]
        address = self.temporary(type).base
        self.b.clear(address, shape.layout)
        return [address]

    # Control

    def choose(
        self,
        place: Place,
        test: ir.Instr | Callable[[ir.Block, ir.Block], None],
        then: Callable[[], Value | None],
        otherwise: Callable[[], Value | None],
    ) -> Place:
        """Store what one side gives, unless it has done so itself. A side that cannot be reached is not lowered."""
        blocks, done = (ir.Block(), ir.Block()), ir.Block()
        if isinstance(test, ir.Instr):
            self.b.branch(test, *blocks)
        else:
            test(*blocks)
        for block, side in zip(blocks, (then, otherwise), strict=True):
            self.b.enter(block)
            if self.b.is_reachable:
                value = side()
                if value is not None:
                    place.store(self, value)
                self.b.jump(done)
        self.b.enter(done)
        return place

    def either(self, type: Type, test: ir.Instr, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        return self.choose(self.scratch(type), test, then, otherwise).load(self)

    def results(self, call: ir.Instr) -> Value:
        """What a call gives. What it throws goes to the current handler."""
        b = self.b
        results = b.results(call)
        if self.handler:
            exception, returned = b.catch(call), ir.Block()
            b.write(self.handler.exception, exception)
            b.branch(b.is_null(exception), returned, self.handler.block, expect=True)
            b.enter(returned)
        return results

    def throw(self, exception: ir.Instr) -> None:
        if self.handler:
            self.b.write(self.handler.exception, exception)
            self.b.jump(self.handler.block)
        else:
            self.b.throw(exception)

    def leave(self, depth: int, destination: Hashable, arrive: Callable[[], None]) -> None:
        """Run the guards beyond the first `depth`, innermost first, and then `arrive`."""
        if len(self.guards) <= depth:
            arrive()
        elif self.b.is_reachable:
            guard = self.guards[-1]
            route = len(guard.routes), lambda: self.leave(depth, destination, arrive)
            self.b.write(guard.route, ir.constant(ir.I32, guard.routes.setdefault(destination, route)[0]))
            self.b.jump(guard.block)

    def give(self, type: Type, value: Value) -> None:
        """Return from the function. A large result goes where its last parameter points."""
        if self.shapes.of(type).is_large:
            Memory(type, self.function.parameters[-1]).store(self, value)
            value = []
        self.b.ret(*value)


TRUE = ir.constant(ir.BOOL, 1)
FALSE = ir.constant(ir.BOOL, 0)
