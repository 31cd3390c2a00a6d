"""Lowers one image: its own functions, and its own copy of the generic and standard code that they reach."""

from __future__ import annotations

from larva import ir
from larva.antril.check.entry import gives_exit_code
from larva.antril.check.hierarchy import Instance, interfaces_of
from larva.antril.check.symbols import FunctionSymbol, PropertySymbol, TypeSymbol
from larva.antril.check.types import VOID, Named, Type
from larva.antril.lower import calls, foreign, functions, startup
from larva.antril.lower.classes import Classes
from larva.antril.lower.unit import Unit
from larva.antril.split.libraries import SharedNames
from larva.ir.image import Image

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from larva.antril.check.program import Program
    from larva.antril.lower.emitter import Emitter
    from larva.antril.lower.unit import Writer
    from larva.antril.split.libraries import Homes, Library
    from larva.targets import Target


class OpenClasses(Classes):
    """Other images may call any method of an object made here, so a class gets them all, but for the generic ones."""

    def __init__(self, unit: Unit) -> None:
        super().__init__(unit)
        self.generic_calls: dict[tuple[Type, str], Instance] = {}
        self.generic_receivers: dict[Type, None] = {}  # the types made here that have generic virtual methods
        self._waiting: list[Type] = []
        self._virtuals: dict[Type, list[FunctionSymbol]] = {}

    def register(self, cls: ir.Class, type: Type, supertypes: Iterable[Type]) -> None:
        supertypes = list(supertypes)
        for supertype in supertypes:
            if supertype not in self._virtuals:
                self._virtuals[supertype] = _virtual_methods(supertype)
                self._waiting.append(supertype)
            if any(method.scope.own_parameters for method in self._virtuals[supertype]):
                self.generic_receivers[type] = None
        super().register(cls, type, supertypes)

    def method(self, receiver: Type, callee: Instance) -> ir.Method:
        method = super().method(receiver, callee)
        if callee.own_arguments:
            self.generic_calls[receiver, method.selector] = callee
        return method

    def complete(self) -> bool:
        """Bind the methods that nothing here has called. Says whether there may be more to lower."""
        waiting, self._waiting = self._waiting, []
        for supertype in waiting:
            for method in self._virtuals[supertype]:
                if not method.scope.own_parameters:
                    self.method(supertype, Instance(method, supertype.parts))
        return bool(waiting)

    def adopt(self, type: Type) -> None:
        """Supply methods for the instances of `type` that another image makes."""
        if isinstance(type, Named) and type.is_class:
            self.instantiate(type)
        elif interfaces_of(self.unit.program, type):
            self.box(type, is_made=True)

    def shared(self) -> list[ir.Class]:
        """Those that a type stands for. The classes of closures, iterators and captured variables are private."""
        return [*self._classes.values(), *(cls for cls, _ in self._boxes.values())]


def _virtual_methods(type: Type) -> list[FunctionSymbol]:
    if not isinstance(type, Named):
        return []

    symbol = type.symbol
    names = dict.fromkeys([*symbol.member_names, *(("Hash", "ToString") if symbol.is_record else ())])
    members = [member for name in names for member in symbol.members(name)]
    members += [accessor for each in members if isinstance(each, PropertySymbol) for accessor in each.accessors]
    return [
        each for each in members if isinstance(each, FunctionSymbol) and each.is_virtual and each.kind != "destructor"
    ]


class ImageUnit(Unit):
    classes: OpenClasses

    def __init__(self, program: Program, target: Target, name: str, debug: bool, own: Library, homes: Homes) -> None:
        super().__init__(program, target, name, debug, functions.write_function)
        self.names = self.shapes.names = SharedNames(name, homes)
        self.classes = OpenClasses(self)
        self.own = own
        self.image = Image(own.name)
        self._homes = homes

    def start(self, main: FunctionSymbol | None) -> None:
        """Ask for all that the image offers."""
        for function in self.own.functions if self.own.name else ():
            self.function(Instance(function, ()))
        for type in self.own.types if self.own.name else ():
            if not type.type_parameters:
                self.initialize(type, ())
        for function in self.program.exports.values():
            if function in self.own.functions:
                foreign.entry_from_c(self, function)
        self.module.entry = self._entry(main) if main else None
        self.module.on_uncaught = self.function(self.hook("Unhandled"))
        self.classes.name_method()

    def _entry(self, main: FunctionSymbol) -> ir.Entry:
        if not (main.parameters and gives_exit_code(main)):
            return startup.entry(self, main)

        def write(em: Emitter) -> None:
            arguments = calls.call(em, self.hook("Arguments"), [])
            em.b.ret(*em.results(em.b.call(self.function(Instance(main, ())), *arguments)))

        function = self.helper("$Module.$main", self.signature((), main.result), write)
        return ir.Entry(function, result="none" if main.result is VOID else "exit")

    def run(self) -> None:
        super().run()
        while self.classes.complete():
            super().run()

    def define(self, instance: Instance, signature: ir.Signature, write: Writer) -> ir.Function:
        symbol = instance.function
        home, key = self._home_of(instance)
        if home in (None, self.own):
            function = super().define(instance, signature, write)
            if symbol.kind == "static_initializer":
                assert symbol.outer
                self.image.initializers[function] = self._rank(symbol.outer)
        else:
            function = self.module.add_function(self.names.function(instance), signature)
        if key:
            self.image.keys[function] = key
        return function

    def _home_of(self, instance: Instance) -> tuple[Library | None, str]:
        """The library that alone holds the function, if one does, and its key, if images share it."""
        symbol = instance.function
        if symbol.kind == "static_initializer":
            assert symbol.outer
            is_copied = symbol.is_library or instance.arguments
            key = self.names.type(symbol.outer.instance(instance.arguments)) + ".$statics"
            return None if is_copied else self._homes.types[symbol.outer][0], key
        library, position = self._homes.functions.get(symbol, (None, 0))
        return library, f"{library.name}#{position} {symbol.title}" if library and library.name else ""

    def _rank(self, type: TypeSymbol) -> str:
        if type.is_library:
            return f"0 {type.span.file.path} {type.span.start:010}"
        return f"{1 if self.own.name else 2} {self.program.files.index(type.outside.file):010} {type.span.start:010}"

    def finish(self) -> Image:
        image = self.image
        image.keys.update((cls, cls.name) for cls in self.classes.shared())
        for (owner, field), variable in self.data.statics.items():
            image.keys[variable] = self.names.field(owner, field)
        for member, type in self.owners.items():
            if type in self.initializers and (isinstance(member, ir.Global) or not type.type_parameters):
                image.needs[member] = self.initializers[type]
        image.open_selectors = {selector for _, selector in self.classes.generic_calls}
        return image
