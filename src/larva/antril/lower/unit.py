"""Lowers the functions that a program reaches, one specialisation at a time."""

from __future__ import annotations

from larva import ir
from larva.antril.check import traits
from larva.antril.check.bodies import has_tail
from larva.antril.check.hierarchy import Instance
from larva.antril.check.mutation import Mutations
from larva.antril.check.types import VOID, Named, Type, borrow_of
from larva.antril.lower.c_types import CTypes
from larva.antril.lower.classes import Classes
from larva.antril.lower.data import StaticData
from larva.antril.lower.emitter import Emitter
from larva.antril.lower.naming import Names
from larva.antril.lower.shapes import Shapes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Hashable, Iterable

    from larva.antril.check.program import Program
    from larva.antril.check.symbols import FunctionSymbol, TypeSymbol
    from larva.antril.check.types import Bindings
    from larva.source import Span
    from larva.targets import Target

    Writer = Callable[[Emitter], None]
    UserCall = tuple[Span, FunctionSymbol]

_MOST_COPIES = 10_000
ATTRIBUTES = {
    "Inline": "inline",
    "NoInline": "noinline",
    "Cold": "cold",
    "Pure": "pure",
    "ReadOnly": "readonly",
    "NoReturn": "noreturn",
    "Blocking": "blocking",
    "Lasting": "lasting",
    "Late": "late",
}


class CannotLower(Exception):
    """Lowering has reported an error that only specialisation could find."""


class Unit:
    def __init__(
        self,
        program: Program,
        target: Target,
        name: str,
        debug: bool,
        write_function: Callable[[Emitter, Instance], None],
    ) -> None:
        self.program = program
        self.target = target
        self.debug = debug
        self.is_located = debug or program.has_regions  # whether all code has a position: routes of escapes show them
        self.module = ir.Module(name, target.name)
        self.names = Names(name)
        self.shapes = Shapes(target.pointer_size, self.names)
        self.classes = Classes(self)
        self.data = StaticData(self)
        self.c_types = CTypes(self.shapes, target)
        self.c_entries: dict[FunctionSymbol, ir.Function] = {}
        self.declarers: dict[ir.Function, FunctionSymbol] = {}  # whose prototype each C function was declared with
        self.mutations = Mutations(program)
        self.owners: dict[ir.Function | ir.Global, TypeSymbol] = {}  # of what needs its type's statics to be ready
        self.initializers: dict[TypeSymbol, list[ir.Function]] = {}  # a generic type has one for each instance
        self.has_type_punning = False
        self.race_checks: dict[ir.Block, set[ir.Instr]] = {}
        self.user_call: UserCall | None = None  # the call into the library that led to the present function
        self.write_function = write_function
        self._functions: dict[Hashable, ir.Function] = {}
        self._copies: dict[FunctionSymbol, int] = {}
        self._spans: dict[ir.Function, Span] = {}
        self._reached: set[tuple[TypeSymbol, tuple[Type, ...]]] = set()
        self._work: list[tuple[ir.Function, Bindings, Writer, UserCall | None]] = []

    def fail(self, span: Span, code: int, message: str, help: str | None = None) -> CannotLower:
        self.program.report.error(span, code, message, help=help)
        return CannotLower()

    def run(self) -> None:
        while self._work:  # newest first, so that runaway generics hit their limit at once
            function, bindings, write, self.user_call = self._work.pop()
            self.program.working_on = self._spans.get(function) or self.program.working_on
            em = Emitter(self, function, bindings)
            write(em)
            em.b.finish()

    def signature(self, parameters: Iterable[Type], result: Type) -> ir.Signature:
        types = [scalar for type in parameters for scalar in self.shapes.of(type).types]
        shape = self.shapes.of(result)
        return ir.Signature((*types, ir.PTR), ()) if shape.is_large else ir.Signature(tuple(types), shape.types)

    def signature_of(self, instance: Instance) -> ir.Signature:
        function, receiver = instance.function, receiver_type(instance)
        result = function.owner_type(instance.arguments) if allocates(function) else instance.result
        return self.signature((receiver, *instance.parameters), result)

    def function(self, instance: Instance) -> ir.Function:
        symbol = instance.function
        function = self._functions.get((symbol, instance.arguments))
        if function is None:
            if any(type.size > traits.MAXIMUM_TYPE_SIZE for type in instance.arguments):
                help = "a generic function or type must not use itself with ever larger type arguments"
                raise self.fail(symbol.span, 2150, f"the type arguments of `{symbol.title}` grow without end", help)
            copies = self._copies[symbol] = self._copies.get(symbol, 0) + 1
            if copies > _MOST_COPIES:
                message = f"`{symbol.title}` is used with more than {_MOST_COPIES:,} sets of type arguments"
                raise self.fail(symbol.span, 2150, message)
            function = self._functions[symbol, instance.arguments] = self.define(
                instance, self.signature_of(instance), lambda em: self.write_function(em, instance)
            )
        return function

    def define(self, instance: Instance, signature: ir.Signature, write: Writer) -> ir.Function:
        symbol = instance.function
        function = self.add(self.names.function(instance), signature, write, symbol.bindings(instance.arguments))
        function.attributes.update(hints(symbol))
        self.describe(function, ".".join((*symbol.namespace, symbol.title)), symbol.span)
        if symbol.outer:
            self.reach(symbol.outer, function)
        return function

    def add(self, name: str, signature: ir.Signature, write: Writer, bindings: Bindings | None = None) -> ir.Function:
        function = self.module.functions[name] = ir.Function(name, signature)
        self._work.append((function, bindings or {}, write, self.user_call))
        return function

    def describe(self, function: ir.Function, source_name: str, span: Span) -> None:
        function.source_name = source_name
        self._spans[function] = span
        if self.is_located:
            function.location = (span.file.path, *span.position())

    def helper(self, name: str, signature: ir.Signature, write: Writer) -> ir.Function:
        """A function that no source declares. It is written once, however often it is asked for."""
        function = self._functions.get(name)
        if function is None:
            function = self._functions[name] = self.add(
                self.names.unique(self.names.in_assembly(name)), signature, write
            )
        return function

    def hook(self, name: str, *arguments: Type) -> Instance:
        return Instance(self.program.hook(name), arguments)

    def reach(self, type: TypeSymbol, member: ir.Function | ir.Global) -> None:
        """Note that the program uses a member of `type`, so that its statics have to be initialised."""
        self.owners[member] = type
        if not type.type_parameters:
            self.initialize(type, ())

    def initialize(self, type: TypeSymbol, arguments: tuple[Type, ...]) -> None:
        if (type, arguments) not in self._reached:
            self._reached.add((type, arguments))
            initializer = self.data.initializer(type)
            if initializer:
                self.initializers.setdefault(type, []).append(self.function(Instance(initializer, arguments)))


def hints(function: FunctionSymbol) -> list[str]:
    names = [attribute.name.path[-1] for attribute in function.decl.attributes]
    return [ATTRIBUTES[name] for name in names if name in ATTRIBUTES and (function.is_library or "Inline" in name)]


def allocates(function: FunctionSymbol) -> bool:
    """Whether it is a constructor that makes its object and gives it back, since it decides the object's size."""
    return function.kind == "constructor" and function.outer is not None and has_tail(function.outer)


def receiver_type(instance: Instance) -> Type:
    """What is passed for `this`: void if nothing is, and for a value its address."""
    function = instance.function
    if function.is_static or allocates(function):
        return VOID
    owner = function.owner_type(instance.arguments)
    return borrow_of(owner, is_mutable=True) if isinstance(owner, Named) and owner.is_value else owner
