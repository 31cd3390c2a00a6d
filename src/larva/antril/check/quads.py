"""Constants of `f128`, which Python's floats cannot hold. Imported only by programs that have one."""

from __future__ import annotations

import math
import operator
import sys
from fractions import Fraction

_FRACTION_BITS = 112
_LEAST_EXPONENT = -16494  # of the last bit
_GREATEST_BIASED = 0x7FFF
_LARGEST_POWER_OF_TEN = 10_000  # beyond every format's range, with room for a long literal's digits
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


class Quad(float):
    """A finite f128 that is no double. As a float it is a double nearby, so that its sign and class are right."""

    exact: Fraction

    def __new__(cls, exact: Fraction) -> Quad:
        nearby = float(max(min(abs(exact), Fraction(sys.float_info.max)), Fraction(math.ulp(0))))
        quad = super().__new__(cls, -nearby if exact < 0 else nearby)
        quad.exact = exact
        return quad

    def __neg__(self) -> Quad:
        return Quad(-self.exact)


def exact(number: float) -> Fraction | float:
    """Its value without rounding. Infinities and NaN stay floats."""
    if isinstance(number, Quad):
        return number.exact
    return Fraction(number) if isinstance(number, int) or math.isfinite(number) else number


def _split(size: Fraction, fraction_bits: int, least_exponent: int) -> tuple[int, int]:
    """The nearest significand and exponent in a binary format, ties to even."""
    top = size.numerator.bit_length() - size.denominator.bit_length()
    top -= size < Fraction(2) ** top
    exponent = max(top - fraction_bits, least_exponent)
    return round(size / Fraction(2) ** exponent), exponent


def nearest(value: Fraction, bits: int) -> float:
    """The float of that width nearest to `value`."""
    fraction_bits = {16: 10, 32: 23, 64: 52, 128: _FRACTION_BITS}[bits]
    bias = (1 << bits - fraction_bits - 2) - 1
    significand, exponent = _split(abs(value), fraction_bits, 1 - bias - fraction_bits)
    sign = -1 if value < 0 else 1
    if significand.bit_length() + exponent > bias + 1:
        return sign * math.inf
    if significand == 0:
        return sign * 0.0
    rounded = Quad(sign * significand * Fraction(2) ** exponent)
    return float(rounded) if Fraction(float(rounded)) == rounded.exact else rounded


def literal(digits: str, bits: int) -> float:
    mantissa, _, power = digits.lower().partition("e")
    if Fraction(mantissa) == 0:
        return float(mantissa)
    power_of_ten = max(-_LARGEST_POWER_OF_TEN, min(int(power or 0), _LARGEST_POWER_OF_TEN))
    return nearest(Fraction(mantissa) * Fraction(10) ** power_of_ten, bits)


def arithmetic(symbol: str, left: float, right: float) -> float | None:
    """The rounded result. None where an operand is zero or not finite, and a double's arithmetic gives the same."""
    first, second = exact(left), exact(right)
    if not isinstance(first, Fraction) or not isinstance(second, Fraction):
        return left if symbol == "%" and isinstance(first, Fraction) and math.isinf(right) else None
    if not (first and second) and not (symbol in "+-" and (first or second)):
        return None
    if symbol == "%":
        remainder = first - math.trunc(first / second) * second
        return nearest(remainder, 128) if remainder else math.copysign(0, left)
    return nearest(_ARITHMETIC[symbol](first, second), 128)


def encoding(number: float) -> int:
    """The bits of an f128."""
    value, sign = exact(number), (math.copysign(1, number) < 0) << 127
    if not isinstance(value, Fraction):
        return sign | _GREATEST_BIASED << _FRACTION_BITS | math.isnan(number) << _FRACTION_BITS - 1
    significand, exponent = _split(abs(value), _FRACTION_BITS, _LEAST_EXPONENT)
    return sign | (significand and significand + (exponent - _LEAST_EXPONENT << _FRACTION_BITS))
