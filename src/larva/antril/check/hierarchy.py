"""What a type inherits and implements, and which member answers a call."""

from __future__ import annotations

from larva.antril.check.symbols import FunctionSymbol, PropertySymbol, Symbol
from larva.antril.check.types import Named, Type, TypeParameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.antril.check.program import Program
    from larva.antril.check.types import Bindings


class Instance:
    """A function with all of its type arguments."""

    __slots__ = ("arguments", "function")

    def __init__(self, function: FunctionSymbol, arguments: tuple[Type, ...]) -> None:
        self.function = function
        self.arguments = arguments

    def substitute(self, bindings: Bindings) -> Instance:
        if not self.arguments:
            return self
        return Instance(self.function, tuple([type.substitute(bindings) for type in self.arguments]))

    @property
    def own_arguments(self) -> tuple[Type, ...]:
        return self.arguments[len(self.arguments) - len(self.function.scope.own_parameters) :]

    @property
    def parameters(self) -> tuple[Type, ...]:
        if not self.arguments:
            return self.function.parameters
        bindings = self.function.bindings(self.arguments)
        return tuple([type.substitute(bindings) for type in self.function.parameters])

    @property
    def result(self) -> Type:
        result = self.function.result
        return result.substitute(self.function.bindings(self.arguments)) if result.is_generic else result


def class_of(type: Type) -> Named | None:
    """The class that every value of `type` is an instance of, where `type` names one or is bounded by one."""
    if isinstance(type, TypeParameter):
        return type.bounds.base
    return type if isinstance(type, Named) and type.is_class else None


def interfaces_of(program: Program, type: Type) -> list[Named]:
    if not isinstance(type, TypeParameter):
        supplier = program.supplier(type)
        return supplier.interfaces if supplier else []
    bounds = type.bounds
    found = [each for bound in bounds.types for each in (bound, *bound.interfaces) if each.is_interface]
    if bounds.is_enum:
        found += program.system_type("Enum", type).interfaces
    if bounds.options:
        found += _shared_interfaces(program, type, bounds.options)
    return found


def _shared_interfaces(program: Program, parameter: TypeParameter, options: list[Type]) -> list[Named]:
    """The interfaces that every option has, such as `IComparable` of itself."""
    found = []
    for interface in interfaces_of(program, options[0]):
        general = interface.with_parts(tuple(parameter if part is options[0] else part for part in interface.parts))
        if all(general.specialise({parameter: option}) in interfaces_of(program, option) for option in options):
            found.append(general)
    return found


def is_subtype(program: Program, type: Type, other: Type) -> bool:
    if type is other:
        return True
    if not isinstance(other, Named):
        return False
    if other.is_interface:
        return other in interfaces_of(program, type)
    if other is program.any and isinstance(type, Named):
        return type.is_reference
    cls = class_of(type)
    return cls is not None and other in cls.ancestry


def member_holders(program: Program, type: Type) -> list[Named]:
    """The declared types whose members `type` has, nearest first."""
    if isinstance(type, Named):
        if type.is_interface:
            return [type, *type.interfaces, program.any]
        if type.is_enum:
            return [type, program.system_type("Enum", type)]
        return type.ancestry + type.interfaces if type.symbol.written_bases else type.ancestry
    if isinstance(type, TypeParameter):
        cls = type.bounds.base
        return (cls.ancestry if cls else []) + interfaces_of(program, type)
    supplier = program.supplier(type)
    return [supplier] if supplier else []


def find_members(program: Program, type: Type, name: str) -> list[tuple[Symbol, Named]]:
    """The nearest field, property or constant called `name`, or else all methods that no nearer one replaces."""
    found: list[tuple[Symbol, Named]] = []
    for holder in member_holders(program, type):
        nearer = found[:]
        for member in holder.symbol.members(name):
            if not isinstance(member, FunctionSymbol):
                if not found:
                    return [(member, holder)]
            elif not any(_replaces(other, other_holder, member, holder) for other, other_holder in nearer):
                found.append((member, holder))
    return found


def _replaces(near: Symbol, near_holder: Named, far: FunctionSymbol, far_holder: Named) -> bool:
    return isinstance(near, FunctionSymbol) and _match(near, near_holder, generic_instance(far, far_holder)) is not None


def generic_instance(function: FunctionSymbol, holder: Named) -> Instance:
    """A method of `holder`, with its own type parameters left as they are."""
    return Instance(function, holder.parts + function.scope.own_parameters)


def _match(function: FunctionSymbol, holder: Named, wanted: Instance) -> Instance | None:
    own = wanted.own_arguments
    if len(function.scope.own_parameters) != len(own):
        return None
    instance = Instance(function, holder.parts + own)
    return instance if instance.parameters == wanted.parameters else None


def same_signature(holder: Named, wanted: Instance) -> Instance | None:
    """The member of `holder` itself with the name and parameters of `wanted`."""
    function = wanted.function
    if function.property:
        for member in holder.symbol.members(function.property.name):
            if isinstance(member, PropertySymbol):
                accessor = member.getter if function.kind == "getter" else member.setter
                return Instance(accessor, holder.parts) if accessor else None
        return None
    name = "op " + function.name if function.kind == "operator" else function.name
    for candidate in holder.symbol.functions(name):
        found = _match(candidate, holder, wanted)
        if found:
            return found
    return None


def overridden(function: FunctionSymbol) -> Instance | None:
    """The nearest inherited method with the signature of `function`, in terms of its class's type parameters."""
    assert function.outer
    holder = function.outer.own_type
    wanted = Instance(function, function.type_parameters)
    for ancestor in holder.ancestry[1:]:
        found = same_signature(ancestor, wanted)
        if found and not found.function.is_static:
            return found
    return None


def introduction(instance: Instance) -> Instance:
    """The virtual method at the top of the chain of overrides that `instance` is in."""
    while not instance.function.in_interface:
        above = overridden(instance.function)
        if above is None or not above.function.is_virtual:
            break
        instance = above.substitute(instance.function.bindings(instance.arguments))
    return instance


def implementation(program: Program, type: Type, wanted: Instance) -> Instance | None:
    """What runs when `wanted`, a virtual or interface member, is called on something whose exact type is `type`."""
    supplier = program.supplier(type)
    if supplier is None:
        return None
    for holder in (*supplier.ancestry, *supplier.interfaces):
        found = same_signature(holder, wanted)
        if found and _answers(found, wanted) and (found.function.has_body or not holder.is_interface):
            return found
    return None


def _answers(found: Instance, wanted: Instance) -> bool:
    """Whether a namesake with the same parameters can stand in for `wanted`. An override's mistakes are its own."""
    if found.function.is_static != wanted.function.is_static:
        return False
    if "override" in found.function.modifiers and not wanted.function.in_interface:
        return True
    return (found.result is wanted.result or found.result.is_invalid) and found.parameters == wanted.parameters


def plain_method(program: Program, type: Type, name: str, *parameters: Type) -> Instance | None:
    """The instance method of `type` with this name and exactly these parameters."""
    for member, holder in find_members(program, type, name):
        if isinstance(member, FunctionSymbol) and not member.is_static and not member.scope.own_parameters:
            instance = Instance(member, holder.parts)
            if instance.parameters == parameters:
                return instance
    return None


def field_types(type: Named) -> list[Type]:
    return [field.type.substitute(type.bindings) for field in type.symbol.fields]
