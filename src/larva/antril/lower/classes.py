"""The IR's classes, and which functions their dynamic calls reach.

A method is lowered only once some class that is instantiated meets some call that could reach it.
"""

from __future__ import annotations

from larva import ir
from larva.antril.check.hierarchy import Instance, implementation, interfaces_of, introduction
from larva.antril.check.types import VOID, Array, Func, Named, Type, spell_all
from larva.antril.lower.places import field_of
from larva.antril.lower.shapes import ObjectLayout, Part

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from larva.antril.lower.emitter import Emitter
    from larva.antril.lower.unit import Unit

_CLASS_NAME = "$name"
_NAME_SIGNATURE = ir.Signature((ir.REF,), (ir.REF,))


class Classes:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.targets: dict[str, list[ir.Function]] = {}  # by selector
        self._classes: dict[Type, ir.Class] = {}
        self._boxes: dict[Type, tuple[ir.Class, Part]] = {}
        self._instantiated: set[ir.Class] = set()
        self._instances: dict[Type, list[tuple[ir.Class, Type]]] = {}  # by supertype: each class, and what it holds
        self._calls: dict[Type, dict[str, Instance | None]] = {}  # by the receiver's type

    def add(
        self, name: str, layout: ObjectLayout | None, base: Named | None = None, interfaces: Iterable[Type] = ()
    ) -> ir.Class:
        cls = ir.Class(self.unit.names.unique("class " + name).removeprefix("class "))
        if layout:
            cls.layout, cls.element, cls.length_offset = layout.layout, layout.element, layout.length_offset
        cls.base = self.of(base) if base else None
        cls.interfaces = [self.of(interface) for interface in interfaces]
        return self.unit.module.add_class(cls)

    def of(self, type: Type) -> ir.Class:
        """The class of a reference type. For a `func` it is an interface, which each closure implements."""
        cls = self._classes.get(type)
        if cls is None:
            unit, name = self.unit, self.unit.names.type(type)
            if isinstance(type, Named) and type.is_class:
                layout = unit.shapes.object_of(type)
                cls = self.add(name, layout, type.base, type.interfaces)
                for part in layout.fields.values():
                    if part.type.is_reference and part.alias:
                        cls.fields[part.offset] = part.alias
            elif isinstance(type, Array):
                cls = self.add(name, unit.shapes.object_of(type))
            else:
                cls = self.add(name, None, None, type.interfaces if isinstance(type, Named) else ())
            self._classes[type] = cls
        return cls

    def instantiate(self, type: Named) -> ir.Class:
        cls = self.of(type)
        if cls not in self._instantiated:
            cls.destructor = self._destructor(type)
            self.register(cls, type, [*type.ancestry, *type.interfaces])
        return cls

    def array_as_any(self, type: Array) -> ir.Class:
        """Only generic code turns an array into an `any`, so only then does its class get a base."""
        cls = self.of(type)
        if cls not in self._instantiated:
            cls.base = self.of(self.unit.program.any)
            self.register(cls, type, [self.unit.program.any])
        return cls

    def box(self, type: Type, is_made: bool = False) -> tuple[ir.Class, Part]:
        """The class that carries a `type` in an `any`, and where in it."""
        unit = self.unit
        if isinstance(type, Func) or type.is_pointer:
            boxed = unit.program.system_type("Boxed", type)
            return self.instantiate(boxed) if is_made else self.of(boxed), unit.shapes.field(
                boxed, boxed.symbol.fields[0]
            )
        interfaces = interfaces_of(unit.program, type)
        if type not in self._boxes:
            layout = ObjectLayout(unit.shapes)
            part = layout.add(type, "")
            self._boxes[type] = self.add(f"$Box<{unit.names.type(type)}>", layout, unit.program.any, interfaces), part
        cls, part = self._boxes[type]
        if is_made and cls not in self._instantiated:
            self.register(cls, type, [unit.program.any, *interfaces])
        return cls, part

    def register(self, cls: ir.Class, type: Type, supertypes: Iterable[Type]) -> None:
        """Note that instances of `cls` exist, and that they answer calls as a `type` does."""
        self._instantiated.add(cls)
        for supertype in supertypes:
            self._instances.setdefault(supertype, []).append((cls, type))
            for selector, callee in list(self._calls.get(supertype, {}).items()):
                self._bind(cls, type, selector, callee)

    def provide(self, cls: ir.Class, selector: str, function: ir.Function) -> None:
        cls.methods[selector] = function
        self.targets.setdefault(selector, []).append(function)

    # Dynamic calls

    def selector(self, callee: Instance) -> str:
        callee = introduction(callee)
        function = callee.function
        owner = self.unit.names.type(function.owner_type(callee.arguments))
        own = spell_all(callee.own_arguments, qualified=True)
        return f"{owner}.{function.name}{own and f'<{own}>'}({spell_all(function.parameters, qualified=True)})"

    def method(self, receiver: Type, callee: Instance) -> ir.Method:
        return self._call(receiver, self.selector(callee), callee, self.unit.signature_of(callee))

    def name_method(self) -> ir.Method:
        return self._call(self.unit.program.any, _CLASS_NAME, None, _NAME_SIGNATURE)

    def invoke_method(self, type: Func) -> ir.Method:
        return ir.Method(
            self.of(type), self.unit.names.type(type), self.unit.signature((type, *type.parameters), type.result)
        )

    def _call(self, receiver: Type, selector: str, callee: Instance | None, signature: ir.Signature) -> ir.Method:
        calls = self._calls.setdefault(receiver, {})
        if selector not in calls:
            calls[selector] = callee
            for cls, type in list(self._instances.get(receiver, ())):
                self._bind(cls, type, selector, callee)
        is_on_any = (
            callee is not None
            and isinstance(receiver, Named)
            and receiver.is_interface
            and not callee.function.in_interface
        )
        return ir.Method(self.of(self.unit.program.any if is_on_any else receiver), selector, signature)

    def _bind(self, cls: ir.Class, type: Type, selector: str, callee: Instance | None) -> None:
        if selector in cls.methods:
            return
        unit = self.unit
        if callee is None:
            shown = type if isinstance(type, Named) else unit.program.supplier(type)
            name = (shown or type).spell(qualified=True).encode()
            function = unit.helper(
                f"{cls.name}.{_CLASS_NAME}", _NAME_SIGNATURE, lambda em: em.b.ret(unit.data.string(name))
            )
        else:
            found = implementation(unit.program, type, callee) or callee
            is_boxed = (
                not type.is_reference and found.function.outer is not None and found.function.outer.kind == "value"
            )
            function = self._unboxing(type, found, selector, callee) if is_boxed else unit.function(found)
        self.provide(cls, selector, function)

    def _unboxing(self, type: Type, target: Instance, selector: str, callee: Instance) -> ir.Function:
        """A method of a box, which calls that of the value inside."""

        def write(em: Emitter) -> None:
            box, *rest = em.function.parameters
            inside = field_of(box, self.box(type)[1])
            this = [inside.address(em)] if type.is_value else inside.load(em)
            em.b.ret(*em.results(em.b.call(self.unit.function(target), *this, *rest)))

        return self.unit.helper(f"$Box<{self.unit.names.type(type)}>.{selector}", self.unit.signature_of(callee), write)

    def _destructor(self, type: Named) -> ir.Function | None:
        """Runs each `destroy()` of the class and its bases, also after one has thrown."""
        unit = self.unit
        chain = [
            unit.function(Instance(function, ancestor.parts))
            for ancestor in type.ancestry
            for function in ancestor.symbol.functions("destroy")
            if function.kind == "destructor"
        ]
        if len(chain) <= 1:
            return chain[0] if chain else None

        def write(em: Emitter) -> None:
            b, thrown = em.b, ir.constant(ir.REF, 0)
            for function in chain:
                caught = b.catch(b.call(function, em.function.parameters[0]))
                thrown = b.select(b.is_null(caught), thrown, caught)
            returned, failed = ir.Block(), ir.Block()
            b.branch(b.is_null(thrown), returned, failed)
            b.enter(failed)
            b.throw(thrown)
            b.enter(returned)
            b.ret()

        return unit.helper(f"{unit.names.type(type)}.$destroy", unit.signature([type], VOID), write)
