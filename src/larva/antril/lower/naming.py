"""The linked names of a program's types and functions."""

from __future__ import annotations

from larva.antril.check.types import Named, Type, spell_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.antril.check.hierarchy import Instance
    from larva.antril.check.symbols import FieldSymbol, FunctionSymbol

LIBRARY_ASSEMBLY = "System.Core"


class Names:
    def __init__(self, assembly: str) -> None:
        self.assembly = assembly
        self._types: dict[Type, str] = {}
        self._uses: dict[str, int] = {}

    def unique(self, name: str) -> str:
        """`name`, numbered if it was asked for before, as it is for `file` declarations and lambdas."""
        count = self._uses[name] = self._uses.get(name, 0) + 1
        return name if count == 1 else f"{name}${count}"

    def type(self, type: Type) -> str:
        name = self._types.get(type)
        if name is None:
            name = self._types[type] = self.unique(type.spell(qualified=True))
        return name

    def field(self, owner: Named, field: FieldSymbol) -> str:
        return f"{self.type(owner)}.{field.name}"

    def in_assembly(self, name: str, is_library: bool = False) -> str:
        return f"{LIBRARY_ASSEMBLY if is_library else self.assembly}::{name}"

    def function(self, instance: Instance) -> str:
        """Such as `hello::Hello.$Module.Main`. An overload or operator has its parameters too."""
        function = instance.function
        if function.outer:
            holder = self.type(function.outer.instance(instance.arguments[: len(function.outer.type_parameters)]))
            arguments = instance.own_arguments
        else:
            holder, arguments = ".".join((*function.namespace, "$Module")), instance.arguments
        name = f"{holder}.{function.name}" + (f"<{spell_all(arguments, qualified=True)}>" if arguments else "")
        if _is_overloaded(function):
            name += f"({spell_all(instance.parameters, qualified=True)})"
        return self.unique(self.in_assembly(name, function.is_library))


def _is_overloaded(function: FunctionSymbol) -> bool:
    if function.kind in ("operator", "conversion") or function.extension:
        return True
    if function.outer:
        return len(function.outer.members(function.name)) > 1
    return len(function.program.members(function.namespace, function.name, function.is_library)) > 1
