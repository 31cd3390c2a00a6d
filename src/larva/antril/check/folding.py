"""Arithmetic and conversions on constants."""

from __future__ import annotations

import math
import operator
import struct

from larva.antril.check import typed
from larva.antril.check.typed import Constant, Expr
from larva.antril.check.types import F128, NULL, Borrow, Named, Nullable, Primitive, Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from larva.source import Span

_FLOAT_FORMATS = {16: ("e", 11), 32: ("f", 24), 64: ("d", 53)}  # struct's letter, and the significant bits

_PLAIN: dict[str, Callable[[Any, Any], Any]] = {
    "+": operator.add, "-": operator.sub, "*": operator.mul, "&": operator.and_, "|": operator.or_, "^": operator.xor,
    "==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge,
}  # fmt: skip


def is_quad(number: object) -> bool:
    """Whether it is a constant that no double can hold."""
    return isinstance(number, float) and type(number) is not float


def _exact(number: float) -> Any:
    return getattr(number, "exact", number)


def to_float(number: float, type: Primitive) -> float:
    """The value of `type` nearest to `number`."""
    if type is F128 or is_quad(number):
        from larva.antril.check import quads

        value = quads.exact(number)
        return quads.nearest(value, type.bits) if value and not isinstance(value, float) else float(number)
    letter, precision = _FLOAT_FORMATS[type.bits]
    if isinstance(number, int):  # rounded here in one step, since going through a double would round twice
        number = _round_to_bits(number, precision)
    try:
        result: float = struct.unpack("<" + letter, struct.pack("<" + letter, float(number)))[0]
    except OverflowError:
        return math.inf if number > 0 else -math.inf
    return result


def _round_to_bits(number: int, precision: int) -> int:
    dropped = abs(number).bit_length() - precision
    if dropped <= 0:
        return number
    kept, rest = divmod(number, 1 << dropped)
    half = 1 << dropped - 1
    return kept + (rest > half or (rest == half and kept & 1)) << dropped


def storage(type: Type) -> Primitive | None:
    """The primitive that holds a number, bool or enum."""
    if isinstance(type, Named) and type.is_enum:
        return type.symbol.storage
    return type if isinstance(type, Primitive) else None


def cast_number(number: float, type: Primitive) -> float:
    if type.is_float:
        return to_float(number, type)
    if isinstance(number, int):
        return type.wrap(number)
    return 0 if math.isnan(number) else int(max(type.minimum, min(type.maximum, _exact(number))))


def converted(value: Expr, type: Type, span: Span, is_checked: bool = False) -> Expr:
    """`value` as a `type`, which it is known to convert to. A constant stays one where it can."""
    if value.type is type:
        return value
    if isinstance(value, typed.AddressOf) and isinstance(type, Borrow):
        return typed.AddressOf(type, value.place)
    if isinstance(value, Constant):
        if value.type is NULL:
            return Constant(type, None)
        if isinstance(type, Nullable) and not isinstance(value.type, Nullable):
            value = converted(value, type.target, span, is_checked)
            if isinstance(value, Constant):
                return Constant(type, value.value)
        else:
            target = storage(type)
            if target and storage(value.type) and isinstance(value.value, int | float):
                number = cast_number(value.value, target)
                if not is_checked or target.is_float or _exact(number) == _exact(value.value):
                    return Constant(
                        type, number, value.origin if _exact(number) == _exact(value.value) else typed.COMPUTED
                    )
    return typed.Convert(type, value, span, is_checked)


def binary(symbol: str, type: Primitive, left: float, right: float) -> float | None:
    """The exact result for integers, or the rounded one for floats. None for an integer division by zero."""
    if type is F128 and symbol in "+-*/%":
        from larva.antril.check import quads

        if (rounded := quads.arithmetic(symbol, left, right)) is not None:
            return rounded
        left, right = float(left), float(right)
    if symbol in _PLAIN:
        result: float = _PLAIN[symbol](_exact(left), _exact(right))
        return to_float(result, type) if isinstance(result, float) else result
    if isinstance(left, int) and isinstance(right, int):
        if symbol == "<<":
            return left << (right if 0 <= right <= 512 else right % type.bits)
        if symbol == ">>":
            return left >> right % type.bits
        if right == 0:
            return None
        quotient = abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
        return quotient if symbol == "/" else left - quotient * right
    if symbol == "%":
        return math.nan if right == 0 or math.isinf(left) else math.fmod(left, right)
    if right != 0:
        return to_float(left / right, type)
    return math.nan if left == 0 or math.isnan(left) else math.copysign(math.inf, left) * math.copysign(1, right)
