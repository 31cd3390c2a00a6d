"""Facts about a type that follow from what it is made of."""

from __future__ import annotations

from larva.antril.check.hierarchy import field_types
from larva.antril.check.types import (
    BOOL,
    U16,
    VOID,
    Array,
    FixedArray,
    Func,
    Named,
    Nullable,
    Pointer,
    Primitive,
    Type,
    TypeParameter,
    non_null,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from larva.antril.check.program import Program
    from larva.antril.check.symbols import TypeSymbol

MAXIMUM_TYPE_SIZE = 1000
"""How many types one type may be written with. Only runaway generics get near it."""


def contents(type: Type, into_nullables: bool = True, into_lengths: bool = False) -> list[Type]:
    """`type`, and the type of everything that is stored inside a value of it, each once."""
    found, seen = [type], {type}
    for type in found:
        inner: Sequence[Type] = ()
        if isinstance(type, Named) and type.is_value and not is_endless(type.symbol):
            inner = field_types(type)
        elif isinstance(type, FixedArray) or (isinstance(type, Nullable) and into_nullables):
            inner = type.parts if into_lengths else type.parts[:1]
        for each in inner:
            if each not in seen:
                seen.add(each)
                found.append(each)
    return found


def is_endless(value: TypeSymbol) -> bool:
    """Whether its size depends on that of a value which contains itself. `cycle` then names that value."""
    if not value.is_cycle_known:
        value.is_cycle_known, value.cycle = True, value  # which is right if the search below meets it again
        parts = [part for field in value.fields for part in contents(field.type, into_lengths=True)]
        cycles = [part.symbol.cycle for part in parts if isinstance(part, Named) and part.symbol.cycle]
        value.cycle = value if value in cycles else cycles[0] if cycles else None
    return value.cycle is not None


def has_zero(type: Type) -> bool:
    return not any(part.is_reference for part in contents(type, into_nullables=False))


def holds_reference(type: Type) -> bool:
    return any(part.is_reference for part in contents(type))


def is_reference(type: Type) -> bool:
    """Whether it is a reference whatever its type parameters stand for."""
    return type.is_reference or (isinstance(type, TypeParameter) and type.bounds.base is not None)


def number_options(type: Type) -> list[Primitive]:
    """The number types that `type` can be, or nothing if it can be something else."""
    options = type.bounds.options or [] if isinstance(type, TypeParameter) else [type]
    numbers = [option for option in options if isinstance(option, Primitive) and option.is_number]
    return numbers if len(numbers) == len(options) else []


def is_number(type: Type) -> bool:
    return type.is_number or (type.is_generic and bool(number_options(type)))


def is_integer(type: Type) -> bool:
    if not type.is_generic:
        return type.is_integer
    options = number_options(type)
    return bool(options) and all(option.is_integer for option in options)


def is_enum(type: Type) -> bool:
    return type.is_enum or (isinstance(type, TypeParameter) and type.bounds.is_enum)


def is_bitflag(type: Type) -> bool:
    if isinstance(type, TypeParameter):
        return "bitflag enum" in type.bounds.kinds
    return isinstance(type, Named) and type.symbol.is_bitflag


def is_record(type: Type) -> bool:
    return isinstance(type, Named) and type.symbol.is_record


def is_c_type(type: Type) -> bool:
    """Whether it can be an argument or the result of a C function."""
    for part in contents(type):
        if isinstance(part, Named):
            valid = (part.is_enum and part.symbol.storage.bits <= 64) or (part.is_value and bool(part.symbol.fields))
        elif isinstance(part, Primitive):
            valid = part is BOOL or (part.bits <= 64 and (part.is_integer or part.bits >= 32))
        elif isinstance(part, Func):
            valid = part.is_pointer
        else:
            valid = isinstance(part, Pointer | FixedArray) or part.is_invalid
        if not valid:
            return False
    return True


def is_c_result(type: Type) -> bool:
    return type is VOID or is_c_type(type)


def is_c_signature(parameters: Iterable[Type], result: Type) -> bool:
    return all(is_c_type(type) for type in parameters) and is_c_result(result)


def is_c_text(program: Program, type: Type) -> bool:
    """Whether an imported function gets it as a NUL-terminated copy."""
    return non_null(type) in (program.string, program.system_type("String", U16))


def has_kind(type: Type, kind: str) -> bool:
    """Whether `type` meets one of the one-word bounds that name a kind of type."""
    if isinstance(type, TypeParameter):
        bounds = type.bounds
        if bounds.options:
            return all(has_kind(option, kind) for option in bounds.options)
        implied = {*bounds.kinds, "fixedsize"}
        if bounds.is_enum:
            implied |= {"enum", "plain", "value"}
        if "plain" in implied:
            implied.add("copy")
        return kind in implied or (kind == "managed" and bounds.base is not None)
    if kind == "value":
        return isinstance(type, Primitive) or type.is_enum or type.is_value or type.is_pointer
    if kind == "enum":
        return type.is_enum
    if kind == "bitflag enum":
        return is_bitflag(type)
    parts = contents(type)
    parameters_have_it = [has_kind(part, kind) for part in parts if isinstance(part, TypeParameter)]
    if kind == "managed":
        return holds_reference(type) or any(parameters_have_it)
    if kind == "plain":
        return not holds_reference(type) and all(parameters_have_it)
    if kind == "copy":
        return not any(isinstance(part, Array) for part in parts) and all(parameters_have_it)
    return True  # `fixedsize`: every type has a size once it is specialised


def data_size(type: Type, known: dict[Type, int | None]) -> int | None:
    """The bytes in its fields, without padding; None if that depends on a type parameter."""
    if isinstance(type, Primitive):
        return type.bits // 8
    if isinstance(type, TypeParameter):
        return type.bounds.size
    if isinstance(type, Named) and type.is_enum:
        return type.symbol.storage.bits // 8
    if isinstance(type, FixedArray):
        total = type.count
        for part in type.parts:
            total *= data_size(part, known) or 0
        return total or None
    if isinstance(type, Named) and type.is_value and not is_endless(type.symbol):
        if type not in known:
            sizes = [data_size(field, known) for field in field_types(type)]
            known[type] = None if None in sizes else sum(size or 0 for size in sizes)
        return known[type]
    return 8 if type.is_reference or type.is_pointer else None
