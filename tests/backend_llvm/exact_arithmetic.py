"""What each operation gives, worked out with Python's unbounded numbers. Values are given as their bits."""

import math
import operator
from fractions import Fraction

FRACTION_BITS = {16: 10, 32: 23, 64: 52, 128: 112}


def signed(bits, width):
    return bits - (bits >> (width - 1) << width)


def decode(bits, width):
    """A float's value: a Fraction, or else a Python float that is 0, infinite or not a number."""
    point = FRACTION_BITS[width]
    top = (1 << (width - 1 - point)) - 1
    sign, exponent, fraction = -1 if bits >> (width - 1) else 1, bits >> point & top, bits % (1 << point)
    if exponent == top:
        return math.nan if fraction else sign * math.inf
    size = (fraction + (1 << point if exponent else 0)) * Fraction(2) ** (max(exponent, 1) - top // 2 - point)
    return sign * size or sign * 0.0


def encode(value, width):
    """The nearest float, ties to even. Every NaN gives the same bits."""
    point = FRACTION_BITS[width]
    top = (1 << (width - 1 - point)) - 1
    if value != value:
        return top << point | 1 << (point - 1)
    sign = (value < 0 or (value == 0 and math.copysign(1, value) < 0)) << (width - 1)
    if abs(value) in (0, math.inf):
        return sign | (top << point if value else 0)
    size = abs(Fraction(value))
    exponent = size.numerator.bit_length() - size.denominator.bit_length()
    exponent = max(exponent - (size < Fraction(2) ** exponent), 1 - top // 2)
    digits = round(size / Fraction(2) ** (exponent - point))
    return sign | min(((exponent + top // 2 - 1) << point) + digits, top << point)


def _quotient(a, b):
    return math.trunc(Fraction(a, b))


def _overflows(rule, is_signed):
    def overflows(width, a, b):
        if is_signed:
            return not -(1 << width - 1) <= rule(signed(a, width), signed(b, width)) < 1 << width - 1
        return rule(a, b) >> width != 0

    return overflows


INTEGER_RULES = {
    "add": lambda w, a, b: a + b,
    "sub": lambda w, a, b: a - b,
    "mul": lambda w, a, b: a * b,
    "sdiv": lambda w, a, b: _quotient(signed(a, w), signed(b, w)),
    "udiv": lambda w, a, b: a // b,
    "srem": lambda w, a, b: signed(a, w) - signed(b, w) * _quotient(signed(a, w), signed(b, w)),
    "urem": lambda w, a, b: a % b,
    "and": lambda w, a, b: a & b,
    "or": lambda w, a, b: a | b,
    "xor": lambda w, a, b: a ^ b,
    "shl": lambda w, a, b: a << b % w,
    "sshr": lambda w, a, b: signed(a, w) >> b % w,
    "ushr": lambda w, a, b: a >> b % w,
    "rotate_left": lambda w, a, b: a << b % w | a >> w - b % w,
    "leading_zeros": lambda w, a: w - a.bit_length(),
    "trailing_zeros": lambda w, a: (a & -a).bit_length() - 1 if a else w,
    "pop_count": lambda w, a: a.bit_count(),
    "byte_swap": lambda w, a: int.from_bytes(a.to_bytes(w // 8), "little"),
    "multiply_high": lambda w, a, b: a * b >> w,
    "sadd_overflows": _overflows(operator.add, True),
    "uadd_overflows": _overflows(operator.add, False),
    "ssub_overflows": _overflows(operator.sub, True),
    "smul_overflows": _overflows(operator.mul, True),
    "umul_overflows": _overflows(operator.mul, False),
    "eq": lambda w, a, b: a == b,
    "ne": lambda w, a, b: a != b,
    "slt": lambda w, a, b: signed(a, w) < signed(b, w),
    "sle": lambda w, a, b: signed(a, w) <= signed(b, w),
    "ult": lambda w, a, b: a < b,
    "ule": lambda w, a, b: a <= b,
    "trunc": lambda w, a: a,
    "zext": lambda w, a: a,
    "sext": lambda w, a: signed(a, w),
}


def _rounding(rule):
    return lambda a: a if isinstance(a, float) else rule(a) or (-0.0 if a < 0 else 0.0)


def _square_root(a):
    if isinstance(a, float) or a < 0:
        return math.nan if a < 0 else a
    scale = 1 << 9000
    return Fraction(math.isqrt(int(a * scale * scale)), scale)


# The first five are asked only about finite operands that are not 0.
FLOAT_RULES = {
    "fadd": operator.add,
    "fsub": operator.sub,
    "fmul": operator.mul,
    "fdiv": operator.truediv,
    "frem": lambda a, b: a - b * math.trunc(a / b) or (-0.0 if a < 0 else 0.0),
    "fneg": operator.neg,
    "fabs": abs,
    "sqrt": _square_root,
    "floor": _rounding(math.floor),
    "ceiling": _rounding(math.ceil),
    "ftruncate": _rounding(math.trunc),
    "round_even": _rounding(round),
    "fconvert": lambda a: a,
    "feq": operator.eq,
    "fne": operator.ne,
    "flt": operator.lt,
    "fle": operator.le,
}


def result_of(name, operand, result, values):
    """The bits that the operation gives."""
    mask = (1 << result.bits) - 1
    if name in INTEGER_RULES:
        return INTEGER_RULES[name](operand.bits, *values) & mask
    if name in ("stof", "utof"):
        return encode(signed(values[0], operand.bits) if name == "stof" else values[0], result.bits)
    numbers = [decode(value, operand.bits) for value in values]
    if name in ("ftos", "ftou"):
        low, high = (~(mask >> 1), mask >> 1) if name == "ftos" else (0, mask)
        return 0 if numbers[0] != numbers[0] else math.trunc(max(low, min(high, numbers[0]))) & mask
    exact = FLOAT_RULES[name](*numbers)
    return encode(exact, result.bits) if result.is_float else int(exact)
