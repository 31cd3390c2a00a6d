"""Which types convert to which, and at what cost in overload resolution."""

from __future__ import annotations

from larva.antril.check import traits, typed
from larva.antril.check.hierarchy import class_of, interfaces_of, is_subtype
from larva.antril.check.types import (
    F16,
    F32,
    F64,
    F128,
    F256,
    I32,
    NULL,
    VOID,
    Borrow,
    Func,
    Named,
    Nullable,
    Pointer,
    Primitive,
    Type,
    TypeParameter,
    non_null,
    nullable_of,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.antril.check.program import Program

_WIDE_COST = {128: 12, 256: 20}
_CONSTANT_TO_FLOAT_COST = {F64: 16, F32: 20, F16: 24, F128: 28, F256: 36}
LAST_RESORT = 1000
"""The cost of a conversion that is allowed, but never makes one of several overloads applicable."""


def cost(program: Program, source: Type, target: Type) -> int | None:
    """The cost of the implicit conversion, or None if there is none."""
    if source is target or source.is_invalid or target.is_invalid:
        return 0
    if isinstance(target, Primitive):
        return _widening_cost(source, target) if isinstance(source, Primitive) else None
    if source is NULL:
        return 4 if isinstance(target, Nullable) or target.is_pointer else None
    if isinstance(target, Nullable):
        if isinstance(source, Nullable):
            both_references = traits.is_reference(source.target) and traits.is_reference(target.target)
            is_boxing = isinstance(source.target, Func)
            return cost(program, source.target, target.target) if both_references and not is_boxing else None
        inner = cost(program, source, target.target)
        return None if inner is None else inner + 4
    if isinstance(target, Named):
        return _upcast_cost(program, source, target) if target.is_reference else None
    if isinstance(target, Pointer):
        return 4 if isinstance(source, Pointer) and target.target is VOID else None
    if isinstance(target, Borrow) and isinstance(source, Borrow) and source.target is target.target:
        return 4 if source.is_mutable else None
    return None


def _widening_cost(source: Primitive, target: Primitive) -> int | None:
    if source.is_integer and target.is_float:
        return 8 if source.bits <= 64 else None
    if not source.is_number or source.is_float != target.is_float or target.bits <= source.bits:
        return None
    if source.is_signed and not target.is_signed:
        return None
    skipped = (target.bits // source.bits).bit_length() - 2
    return 4 + min(skipped, 3) + _WIDE_COST.get(target.bits, 0)


def _upcast_cost(program: Program, source: Type, target: Named) -> int | None:
    if target.is_interface:
        return (4 if source.is_reference else 8) if target in interfaces_of(program, source) else None
    if target is program.any and not (isinstance(source, Named) and source.is_class):
        if isinstance(source, Named):
            return 4 if source.is_interface else 36
        if isinstance(source, Func | Pointer):
            return 12
        return 8 if isinstance(source, TypeParameter) else 36 if isinstance(source, Primitive) else None
    cls = class_of(source)
    if cls is None or target not in cls.ancestry:
        return None
    return 4 * (cls.ancestry.index(target) + (cls is not source))


def value_cost(program: Program, value: typed.Expr, target: Type) -> int | None:
    """As `cost`, but a constant converts to the number types that hold it."""
    source = value.type
    if source is target:
        return 0
    if not isinstance(value, typed.Constant) or not source.is_number:
        return cost(program, source, target)
    if isinstance(target, Nullable):
        inner = value_cost(program, value, target.target)
        return None if inner is None else inner + 4
    if not value.is_operand:
        found = cost(program, source, target)
        return LAST_RESORT if found is None and source.is_integer and _fits_all(value, target) else found
    if isinstance(target, TypeParameter):
        return 8 if _fits_all(value, target) else None
    if not isinstance(target, Primitive) or not target.is_number:
        return cost(program, source, target)
    if source.is_float:
        return cost(program, source, target) or (LAST_RESORT if source is F64 and target.is_float else None)
    if target.is_float:
        return _CONSTANT_TO_FLOAT_COST[target]
    if not _fits_all(value, target):
        return None
    return 4 if target is I32 else (8 if target.is_signed else 12) + _WIDE_COST.get(target.bits, 0)


def _fits_all(constant: typed.Constant, target: Type) -> bool:
    options, number = traits.number_options(target), constant.value
    return bool(options) and all(
        option.is_float or (isinstance(number, int) and option.holds(number)) for option in options
    )


def common_type(program: Program, left: typed.Expr, right: typed.Expr) -> Type | None:
    """The type that two operands meet in, when no expected type decides."""
    if left.type is right.type:
        return left.type
    forward, backward = value_cost(program, left, right.type), value_cost(program, right, left.type)
    if forward == LAST_RESORT and backward is not None and left.type.is_integer:
        forward = None
    if backward == LAST_RESORT and forward is not None and right.type.is_integer:
        backward = None
    if forward is not None and (left.is_operand or backward is None):
        return right.type
    if backward is not None:
        return left.type
    for one, other in ((left.type, right.type), (right.type, left.type)):
        if one is NULL and other is not VOID:
            return nullable_of(other)
    first, second = non_null(left.type), non_null(right.type)
    if not (traits.is_reference(first) and traits.is_reference(second)):
        return None
    cls = class_of(first)
    candidates = [first, second, *(cls.ancestry if cls else [program.any])]
    for candidate in candidates:
        if is_subtype(program, first, candidate) and is_subtype(program, second, candidate):
            return candidate if first is left.type and second is right.type else nullable_of(candidate)
    return None


def can_cast(program: Program, source: Type, target: Type) -> bool:
    """Whether the language itself defines the cast, in safe code."""
    if cost(program, source, target) is not None:
        return True
    if isinstance(source, Nullable) and not isinstance(target, Nullable):
        return can_cast(program, source.target, target)
    if isinstance(target, Nullable):
        return traits.is_number(source) and traits.is_number(target.target)
    if is_arithmetic(program, source) and is_arithmetic(program, target):
        return True
    for one, other in ((source, target), (target, source)):
        if traits.is_enum(one) and (traits.is_enum(other) or traits.is_integer(other)):
            return True
        if isinstance(one, Named) and one.is_enum and one.symbol.payload is other:
            return True
        if isinstance(one, TypeParameter) and (source, target) in one.bounds.casts:
            return True
    return may_hold(program, source, target)


def is_arithmetic(program: Program, type: Type) -> bool:
    """Whether numeric casts apply: to a number type, or a type parameter bounded by `number`."""
    if isinstance(type, TypeParameter):
        return traits.is_number(type) or is_subtype(program, type, program.system_type("INumber", type))
    return type.is_number


def may_hold(program: Program, source: Type, target: Type) -> bool:
    """Whether a reference of type `source` can turn out to be a `target`, or a boxed one."""
    if isinstance(source, TypeParameter):
        cls = source.bounds.base
        is_interface = isinstance(target, Named) and target.is_interface
        return is_interface or (cls is not None and may_hold(program, cls, target))
    if not isinstance(source, Named) or not source.is_reference:
        return False
    if cost(program, target, source) is not None:
        return not isinstance(target, Nullable) and target is not NULL
    if isinstance(target, TypeParameter):
        return source.is_interface
    if not isinstance(target, Named) or not target.is_reference:
        return False
    if source.is_interface:
        return not target.symbol.is_final
    return target.is_interface and not source.symbol.is_final


def may_be(program: Program, source: Type, target: Type) -> bool:
    """Whether a test of a `source` for the type `target` can succeed."""
    if source is target or isinstance(source, TypeParameter) or isinstance(target, TypeParameter):
        return True
    if isinstance(target, Named) and target.is_reference and cost(program, source, target) is not None:
        return True
    if may_hold(program, source, target):
        return True
    if source.is_generic or target.is_generic:  # they may be related once their type parameters are known
        classes = [class_of(source), class_of(target)]
        if classes[0] and classes[1]:
            symbols = [[ancestor.symbol for ancestor in cls.ancestry] for cls in classes if cls]
            return symbols[0][0] in symbols[1] or symbols[1][0] in symbols[0]
        return type(source) is type(target)
    return False
