"""Generic virtual methods, which exist only for the type arguments that somebody calls them with.

A library records its calls of them and its classes that have some, so that whoever is built against it later can
compile what is missing. A type is written as the name of a primitive, or as `[kind, detail, type arguments]`.
"""

from __future__ import annotations

from larva.antril.check import types
from larva.antril.check.hierarchy import Instance
from larva.antril.check.symbols import TypeSymbol
from larva.antril.check.types import Array, Func, Named, Nullable, Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from larva.antril.check.program import Program
    from larva.antril.split.libraries import Homes

_SCALARS: dict[str, Type] = {**types.PRIMITIVES, "void": types.VOID}
_LARGEST_RANK = 32


class Records:
    """Reading raises `ValueError`, `TypeError` or `LookupError` for what no library would have written."""

    __slots__ = ("_homes", "_program")

    def __init__(self, program: Program, homes: Homes) -> None:
        self._program = program
        self._homes = homes

    def write_call(self, receiver: Type, callee: Instance) -> object:
        function = callee.function
        assert function.outer
        position = function.outer.functions(function.name).index(function)
        arguments = [self.write_type(type) for type in callee.arguments]
        return [self.write_type(receiver), self._write_symbol(function.outer), function.name, position, arguments]

    def read_call(self, record: Any) -> tuple[Type, Instance]:
        receiver, owner, name, position, arguments = record
        function = self._read_symbol(owner).functions(name)[position]
        if not function.is_virtual or len(arguments) != len(function.type_parameters):
            raise ValueError(name)
        return self.read_type(receiver), Instance(function, tuple(map(self.read_type, arguments)))

    def read_class(self, record: Any) -> Type:
        type = self.read_type(record)
        if not isinstance(type, Named) or type.is_interface or type.symbol.is_abstract:
            raise ValueError(type)
        return type

    def write_type(self, type: Type) -> object:
        parts = [self.write_type(part) for part in type.parts]
        if isinstance(type, Named):
            if type.symbol.is_library and type.symbol.name in ("Tuple", "ValueTuple") and parts:
                return ["tuple", type.symbol.name, parts]
            return ["named", self._write_symbol(type.symbol), parts]
        if isinstance(type, Array):
            return ["array", type.rank, parts]
        if isinstance(type, Func):
            return ["func", type.is_pointer, parts]
        return ["nullable" if isinstance(type, Nullable) else "pointer", None, parts] if parts else str(type)

    def read_type(self, record: Any) -> Type:
        if isinstance(record, str):
            return _SCALARS[record]
        kind, detail, written = record
        parts = tuple(map(self.read_type, written))
        if kind == "named" and len((symbol := self._read_symbol(detail)).type_parameters) == len(parts):
            return symbol.instance(parts)
        if kind == "tuple" and parts:
            return self._program.tuple_symbol(len(parts), detail).instance(parts)
        if kind == "func":
            return types.func_of(parts[:-1], parts[-1], bool(detail))
        (target,) = parts
        if kind == "array" and detail in range(1, _LARGEST_RANK + 1):
            return types.array_of(target, int(detail))
        return {"nullable": types.nullable_of, "pointer": types.pointer_to}[kind](target)

    def _write_symbol(self, symbol: TypeSymbol) -> object:
        if not symbol.is_library:
            library, position = self._homes.types[symbol]
            return [library.name, position]
        return [
            self._write_symbol(symbol.outer) if symbol.outer else ".".join(symbol.namespace),
            symbol.name,
            symbol.arity,
        ]

    def _read_symbol(self, record: Any) -> TypeSymbol:
        if len(record) == 2:
            found: TypeSymbol = self._homes.libraries[record[0]].types[record[1]]
            return found
        holder, name, arity = record
        if isinstance(holder, str):
            namesakes = self._program.library_members(tuple(holder.split(".")), name)
        else:
            namesakes = self._read_symbol(holder).members(name)
        (found,) = (symbol for symbol in namesakes if isinstance(symbol, TypeSymbol) and symbol.arity == arity)
        return found
