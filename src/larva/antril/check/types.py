"""Antril's types. Equal types are the same object, so they are compared with `is`."""

from __future__ import annotations

from functools import cached_property

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Container, Iterable

    from larva.antril.check.bounds import Bounds
    from larva.antril.check.symbols import TypeSymbol

    Bindings = dict["TypeParameter", "Type"]

# Types made of primitives alone are shared by all compilations. Any other is kept by its own, and dies with it.
_SHARED_TYPES: dict[tuple[object, ...], Type] = {}


_MOST_PARTS = 20_000
_MOST_INTERFACES = 5_000


class Runaway(Exception):
    """Generics have multiplied a type past any real use, and looking further would not end."""


class Type:
    parts: tuple[Type, ...] = ()
    table = _SHARED_TYPES
    size = 1  # how many types it is written with
    is_generic = False  # mentions a type parameter
    is_invalid = False  # mentions the type of an expression that was already reported
    is_reference = False
    is_integer = False
    is_float = False
    is_number = False
    is_enum = False
    is_value = False  # declared with `value`, or a tuple
    is_pointer = False

    def with_parts(self, parts: tuple[Type, ...]) -> Type:
        return self

    def substitute(self, bindings: Bindings) -> Type:
        if not self.is_generic:
            return self
        return self.with_parts(tuple([part.substitute(bindings) for part in self.parts]))

    def mentions(self, parameters: Container[Type]) -> bool:
        return self.is_generic and (self in parameters or any(part.mentions(parameters) for part in self.parts))

    def _adopt(self, parts: tuple[Type, ...]) -> None:
        self.parts = parts
        for part in parts:
            self.size += part.size
            if self.size > _MOST_PARTS:
                raise Runaway(f"this needs a type that is written with more than {_MOST_PARTS:,} types")
            self.is_generic |= part.is_generic
            self.is_invalid |= part.is_invalid

    def spell(self, qualified: bool) -> str:
        raise NotImplementedError

    def __str__(self) -> str:
        return self.spell(qualified=False)


def spell_all(types: Iterable[Type], qualified: bool = False) -> str:
    return ", ".join(type.spell(qualified) for type in types)


class Special(Type):
    """`void`, and the types of `null` and of a wrong expression."""

    def __init__(self, name: str) -> None:
        self.name = name

    def spell(self, qualified: bool) -> str:
        return self.name


class Primitive(Type):
    """`supplier` names the library value that holds its members."""

    def __init__(self, name: str, bits: int, supplier: str) -> None:
        self.name = name
        self.bits = bits
        self.supplier = supplier
        self.is_float = name[0] == "f"
        self.is_integer = name[0] in "iu"
        self.is_number = self.is_float or self.is_integer
        self.is_signed = name[0] in "if"
        self.minimum = -(1 << bits - 1) if self.is_signed else 0
        self.maximum = self.minimum + (1 << bits) - 1

    def holds(self, number: int) -> bool:
        return self.minimum <= number <= self.maximum

    def wrap(self, number: int) -> int:
        return (number - self.minimum) % (1 << self.bits) + self.minimum

    def spell(self, qualified: bool) -> str:
        return self.name


VOID = Special("void")
NULL = Special("null")
ERROR = Special("?")
ERROR.is_invalid = True

BOOL = Primitive("bool", 8, "Boolean")
I8, I16, I32, I64, I128, I256 = (Primitive(f"i{8 << n}", 8 << n, f"Int{8 << n}") for n in range(6))
U8, U16, U32, U64, U128, U256 = (Primitive(f"u{8 << n}", 8 << n, f"UInt{8 << n}") for n in range(6))
F16, F32, F64, F128, F256 = (Primitive(f"f{16 << n}", 16 << n, f"Float{16 << n}") for n in range(5))
PRIMITIVES = {
    type.name: type
    for type in (BOOL, I8, I16, I32, I64, I128, I256, U8, U16, U32, U64, U128, U256, F16, F32, F64, F128, F256)
} | {"iptr": I64, "uptr": U64}


class TypeParameter(Type):
    is_generic = True

    def __init__(
        self, name: str, table: dict[tuple[object, ...], Type], read_bounds: Callable[[TypeParameter], Bounds]
    ) -> None:
        self.name = name
        self.table = table
        self._read_bounds = read_bounds

    @cached_property
    def bounds(self) -> Bounds:
        return self._read_bounds(self)

    def substitute(self, bindings: Bindings) -> Type:
        return bindings.get(self, self)

    def spell(self, qualified: bool) -> str:
        return self.name


class Named(Type):
    """A class, value, interface or enum. Its parts are its type arguments, those of enclosing types first."""

    def __init__(self, symbol: TypeSymbol, arguments: tuple[Type, ...]) -> None:
        self._adopt(arguments)
        self.symbol = symbol
        self.table = symbol.program.types
        self.is_class = symbol.kind == "class"
        self.is_interface = symbol.kind == "interface"
        self.is_reference = self.is_class or self.is_interface
        self.is_value = symbol.kind == "value"
        self.is_enum = symbol.kind == "enum"
        self.bindings: Bindings = dict(zip(symbol.type_parameters, arguments, strict=True))

    def with_parts(self, parts: tuple[Type, ...]) -> Named:
        return self.symbol.instance(parts)

    @cached_property
    def base(self) -> Named | None:
        base = self.symbol.base
        return base and base.specialise(self.bindings)

    @cached_property
    def ancestry(self) -> list[Named]:
        """This type, then its base classes up to `any`."""
        return [self, *self.base.ancestry] if self.base else [self]

    @cached_property
    def interfaces(self) -> list[Named]:
        """Every interface that it has, each before those that it extends."""
        found: list[Named] = []
        for declared in self.symbol.interfaces:
            interface = declared.specialise(self.bindings)
            found += [interface, *interface.interfaces]
        if self.base:
            found += self.base.interfaces
        found = list(dict.fromkeys(reversed(found)))[::-1]
        if len(found) > _MOST_INTERFACES:
            raise Runaway(f"`{self.symbol.name}` has more than {_MOST_INTERFACES:,} interfaces")
        return found

    def specialise(self, bindings: Bindings) -> Named:
        return self.with_parts(tuple([part.substitute(bindings) for part in self.parts])) if self.is_generic else self

    def spell(self, qualified: bool) -> str:
        symbol = self.symbol
        if symbol.is_library and not qualified:
            if symbol.is_tuple:
                return f"({spell_all(self.parts)})"
            if symbol.name == "Any":
                return "any"
            if symbol.name == "String" and self.parts == (U8,):
                return "str"
        inherited = len(symbol.outer.type_parameters) if symbol.outer else 0
        if symbol.outer:
            prefix = symbol.outer.instance(self.parts[:inherited]).spell(qualified) + "."
        else:
            prefix = "".join(f"{part}." for part in symbol.namespace) if qualified else ""
        own = self.parts[inherited:]
        return prefix + symbol.name + (f"<{spell_all(own, qualified)}>" if own else "")


class Composite(Type):
    """A type built from others. `detail` is whatever else tells two of a kind apart."""

    def __init__(self, parts: tuple[Type, ...], detail: object) -> None:
        self._adopt(parts)
        self.detail = detail

    def with_parts(self, parts: tuple[Type, ...]) -> Type:
        return _composite(type(self), parts, self.detail)


def _composite(kind: type[Composite], parts: tuple[Type, ...], detail: object = None) -> Type:
    table = _SHARED_TYPES
    for part in parts:
        if part.table is not _SHARED_TYPES:
            table = part.table
            break
    key = (kind, parts, detail)
    found = table.get(key)
    if found is None:
        found = kind(parts, detail)
        found.table = table
        found = table.setdefault(key, found)
    return found


class Array(Composite):
    is_reference = True

    def __init__(self, parts: tuple[Type, ...], rank: int) -> None:
        super().__init__(parts, rank)
        self.element = parts[0]
        self.rank = rank

    def spell(self, qualified: bool) -> str:
        return f"{self.element.spell(qualified)}[{',' * (self.rank - 1)}]"


class FixedArray(Composite):
    """The type of a `fixed` field. Its length is `count` times the size of each of `measured`, or 0 for a tail."""

    def __init__(self, parts: tuple[Type, ...], count: int) -> None:
        super().__init__(parts, count)
        self.element = parts[0]
        self.measured = parts[1:]
        self.count = count

    def spell(self, qualified: bool) -> str:
        factors = [f"sizeof({type.spell(qualified)})" for type in self.measured]
        if self.count > 1 or (self.count == 1 and not factors):
            factors.insert(0, str(self.count))
        return f"fixed {self.element.spell(qualified)}[{' * '.join(factors)}]"


class Nullable(Composite):
    def __init__(self, parts: tuple[Type, ...], detail: None) -> None:
        super().__init__(parts, detail)
        self.target = parts[0]

    def spell(self, qualified: bool) -> str:
        return self.target.spell(qualified) + "?"


class Pointer(Composite):
    is_pointer = True

    def __init__(self, parts: tuple[Type, ...], detail: None) -> None:
        super().__init__(parts, detail)
        self.target = parts[0]

    def spell(self, qualified: bool) -> str:
        return self.target.spell(qualified) + "*"


class Borrow(Composite):
    def __init__(self, parts: tuple[Type, ...], is_mutable: bool) -> None:
        super().__init__(parts, is_mutable)
        self.target = parts[0]
        self.is_mutable = is_mutable

    def spell(self, qualified: bool) -> str:
        return ("&mut " if self.is_mutable else "&") + self.target.spell(qualified)


class Func(Composite):
    """`func`, or with `is_pointer` `func*`."""

    def __init__(self, parts: tuple[Type, ...], is_pointer: bool) -> None:
        super().__init__(parts, is_pointer)
        self.parameters = parts[:-1]
        self.result = parts[-1]
        self.is_pointer = is_pointer
        self.is_reference = not is_pointer

    def spell(self, qualified: bool) -> str:
        parameters = f"<{spell_all(self.parameters, qualified)}>" if self.parameters else ""
        result = "" if self.result is VOID else f" : {self.result.spell(qualified)}"
        return ("func*" if self.is_pointer else "func") + parameters + result


def array_of(element: Type, rank: int = 1) -> Type:
    return _composite(Array, (element,), rank)


def fixed_array_of(element: Type, count: int, measured: Iterable[Type] = ()) -> Type:
    return _composite(FixedArray, (element, *measured), count)


def nullable_of(target: Type) -> Type:
    """`target?`, or `target` itself if it is nullable already."""
    return target if isinstance(target, Nullable) else _composite(Nullable, (target,))


def pointer_to(target: Type) -> Type:
    return _composite(Pointer, (target,))


def borrow_of(target: Type, is_mutable: bool) -> Type:
    return _composite(Borrow, (target,), is_mutable)


def func_of(parameters: Iterable[Type], result: Type, is_pointer: bool = False) -> Type:
    return _composite(Func, (*parameters, result), is_pointer)


def non_null(type: Type) -> Type:
    return type.target if isinstance(type, Nullable) else type
