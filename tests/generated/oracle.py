"""Antril's rules, and `prelude.ant`, in plain Python. The twin of a generated program runs with these names."""

import ctypes
import math
import operator
import struct
from fractions import Fraction

MASK = (1 << 64) - 1
PLAIN = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "&": operator.and_,
    "|": operator.or_,
    "^": operator.xor,
}


class Thrown(Exception):
    def __init__(self, kind, code=0):
        self.kind, self.code = kind, code


class Value(dict):
    """The fields of a `value`, which is copied. Those of a class are a plain dict."""


def limits(type):
    bits = int(type[1:])
    return (-(1 << bits - 1), (1 << bits - 1) - 1) if type[0] == "i" else (0, (1 << bits) - 1)


def fit(type, number, checked=False):
    if type[0] == "f":
        return ctypes.c_float(number).value if type == "f32" else number
    low, high = limits(type)
    if checked and not low <= number <= high:
        raise Thrown("Overflow")
    return (number - low) % (high - low + 1) + low


def binary(type, symbol, a, b, checked=False):
    if symbol in PLAIN:
        return fit(type, PLAIN[symbol](a, b), checked)
    if symbol in ("<<", ">>"):
        count = b % int(type[1:])
        return fit(type, a << count if symbol == "<<" else a >> count)
    if type[0] == "f":
        if b == 0:
            return math.nan if a == 0 or a != a else math.copysign(math.inf, a) * math.copysign(1, b)
        return fit(type, a / b)
    quotient = math.trunc(Fraction(a, b))
    return fit(type, quotient if symbol == "/" else a - quotient * b)


def cast(type, number, checked=False):
    if type[0] == "f":
        if isinstance(number, int) and type == "f32":  # in one rounding, not by way of a double
            step = 1 << max(abs(number).bit_length() - 24, 0)
            number = round(Fraction(number, step)) * step
        return fit(type, float(number))
    if isinstance(number, int):
        return fit(type, number, checked)
    if checked:
        return fit(type, int(number) if math.isfinite(number) else 1 << 200, checked)
    low, high = limits(type)
    return 0 if number != number else int(max(low, min(high, number)))


def copy(value):
    return Value({name: copy(field) for name, field in value.items()}) if isinstance(value, Value) else value


def get(place):
    return copy(place[0][place[1]])


def put(place, value):
    """A value is overwritten where it lies, since a place inside it may have been located already."""
    old = place[0][place[1]]
    if isinstance(old, Value):
        for name, field in value.items():
            put((old, name), field)
    else:
        place[0][place[1]] = value
    return copy(value)


def inside(place, name):
    return place[0][place[1]], name


def update(place, change, gives_old=False):
    old = get(place)
    new = put(place, change(old))
    return old if gives_old else new


class Log:
    digest = 0

    def mix(self, bits):
        self.digest = (self.digest * 1099511628211 + bits + 1) & MASK

    def integer(self, number):
        self.mix(number & MASK)
        self.mix(number >> 64 & MASK)
        return number

    def float(self, number):
        self.mix(7 if number != number else struct.unpack("<Q", struct.pack("<d", number))[0])

    def text(self, text):
        digest = 0xCBF29CE484222325
        for byte in text.encode():
            digest = (digest ^ byte) * 0x100000001B3 & MASK
        self.mix(digest | 1)


def pair(a, b, name):
    return Value(A=a, B=b, Name=name)


def wide(inner, c, d, e, link):
    return Value(Inner=inner, C=c, D=d, E=e, Link=link)


def node(value, following, heavy=False):
    return {"Value": value, "Next": following, "Held": pair(value, 1, "n"), "heavy": heavy}


def bump(place, by):
    this = place[0][place[1]]
    this["A"], this["B"] = fit("i32", this["A"] + by), fit("u8", this["B"] + 1)
    return this["A"]


def pair_sum(place, more):
    this = get(place)
    return fit("i32", this["A"] + this["B"] + more)


def shift(place, by):
    this = place[0][place[1]]
    this["C"] ^= by
    bump((this, "Inner"), this["E"])
    return this["C"]


def weigh(this, x):
    if "By" in this:
        return x ^ update((this, "By"), lambda by: fit("i32", by + 1), gives_old=True)
    return fit("i32", x * 3 - this["Held"]["A"] - this["Value"] if this["heavy"] else x + this["Value"])


def weigh_twice(scale, x):
    return weigh(scale, weigh(scale, x))


def swap(first, second):
    kept = get(first)
    put(first, get(second))
    put(second, kept)


def short(text):
    return text[-20:] if len(text) > 40 else text


def fail(code):
    if code % 5 == 0:
        raise Thrown("Odder" if code % 2 else "Odd", code)
    return code


def grow(start, count):
    made = node(count, start)
    for index in range(count):
        made = node(index, made, heavy=index % 3 == 0)
    return made


def walk(at):
    total = 0
    for _ in range(100):
        if at is None:
            break
        total, at = weigh(at, total), at["Next"]
    return total


def output_of(twin):
    """What a program prints, given the source of its twin."""
    log = Log()
    names = {**globals(), "log": log}
    exec(twin, names)
    try:
        names["Run"]()
    except Thrown as thrown:
        log.integer(thrown.code)
    return log.digest
