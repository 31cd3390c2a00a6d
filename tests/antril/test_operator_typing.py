"""Random arithmetic, against a direct reading of the rules for expected types, constant operands and folding."""

import math
import operator
import random
from typing import NamedTuple

import pytest

from larva.source import SourceFile

INTEGERS = ["i8", "u8", "i16", "u16", "i32", "u32", "i64", "u64", "i128"]
TYPES = [*INTEGERS, "f64"]
LITERALS = [1, 2, 3, 7, 100, 200, 255, 300, 40_000, 70_000, 2_000_000_000, 3_000_000_000, 5_000_000_000, -1, -9, -200]
VARIABLES = dict(
    zip(TYPES, [-100, 250, -30_000, 60_000, 7, 4_000_000_000, -(1 << 40), 1 << 63, 1 << 100, 2.5], strict=True)
)
PLAIN = {"+": operator.add, "-": operator.sub, "*": operator.mul, "&": operator.and_, "^": operator.xor}


class Invalid(Exception):
    """The rules reject the expression, it panics, or they leave it open."""


class Typed(NamedTuple):
    type: str
    value: float
    is_constant: bool = False  # a constant operand
    is_exact: bool = False  # made of unsuffixed literals alone


def require(condition):
    if not condition:
        raise Invalid


def bits(type):
    return int(type[1:])


def wrap(value, type):
    lowest = -(1 << bits(type) - 1) if type[0] == "i" else 0
    return (value - lowest) % (1 << bits(type)) + lowest


def fits(value, type):
    return wrap(value, type) == value


def converts(operand, type):
    source = operand.type
    if source == type or source == "f64":
        return source == type
    if operand.is_constant:
        return type == "f64" or fits(operand.value, type)
    if type == "f64":
        return bits(source) <= 64
    return bits(type) > bits(source) and not (source[0] == "i" and type[0] == "u")


def cast(value, type):
    if type == "f64":
        return float(value)
    require(isinstance(value, int) or fits(int(value), type))
    return wrap(int(value), type)


def evaluate(node, expected):
    match node:
        case int():
            if expected == "f64":
                return Typed("f64", float(node), True)
            return Typed(next(type for type in (expected, "i32", "i64") if type and fits(node, type)), node, True, True)
        case ("suffixed", type, number):
            require(fits(number, type))
            return Typed(type, number, True)
        case ("variable", type):
            return Typed(type, VARIABLES[type])
        case ("cast", type, inner):
            operand = evaluate(inner, type)
            require(isinstance(inner, int) or not operand.is_constant)
            value = cast(operand.value, type)
            return Typed(type, value, operand.is_constant and value == operand.value)
    symbol, left, right = node
    if symbol == "<":
        expected = None
    a = evaluate(left, expected)
    b = evaluate(right, None if symbol in ("<<", ">>") else expected or (None if a.is_constant else a.type))
    if a.is_constant and not b.is_constant:
        a = evaluate(left, b.type)
    return operate(symbol, a, b, a.type if symbol in ("<<", ">>") else operation_type(a, b, expected))


def operation_type(a, b, expected):
    if expected and converts(a, expected) and converts(b, expected) and not (a.is_constant and b.is_constant):
        return expected
    if converts(a, b.type) and (a.is_constant or not converts(b, a.type)):
        return b.type
    require(converts(b, a.type))
    return a.type


def operate(symbol, a, b, type):
    is_exact = a.is_exact and b.is_exact
    x, y = cast(a.value, type), b.value if symbol in ("<<", ">>") else cast(b.value, type)
    if symbol == "<":
        return Typed("bool", x < y)
    require(y != 0 or symbol not in "/%")
    if type == "f64":
        require(symbol in ("+", "-", "*", "/", "%"))
        return Typed(type, x / y if symbol == "/" else math.fmod(x, y) if symbol == "%" else PLAIN[symbol](x, y))
    if symbol in ("<<", ">>"):
        require(b.type != "f64" and (not is_exact or 0 <= y < bits(type)))
        result = x << y % bits(type) if symbol == "<<" else x >> y % bits(type)
    elif symbol in PLAIN:
        result = PLAIN[symbol](x, y)
    else:
        quotient = abs(x) // abs(y) * (1 if (x < 0) == (y < 0) else -1)
        result = quotient if symbol == "/" else x - quotient * y
    require(not is_exact or fits(result, type))
    return Typed(type, wrap(result, type), a.is_constant and b.is_constant, is_exact)


def random_node(rng, depth):
    roll = rng.random()
    if depth and roll < 0.7:
        symbol = rng.choice([*PLAIN, "+", "*", "/", "%", "<<", ">>"])
        return symbol, random_node(rng, depth - 1), random_node(rng, depth - 1)
    if depth and roll < 0.85:
        return "cast", rng.choice(TYPES), random_node(rng, depth - 1)
    number = rng.choice(LITERALS)
    return rng.choices(
        [number, ("suffixed", rng.choice(INTEGERS), number), ("variable", rng.choice(TYPES))], [3, 1, 5]
    )[0]


def spell(node):
    match node:
        case int():
            return str(node)
        case ("suffixed", type, number):
            return f"{number}{type}"
        case ("variable", type):
            return f"v{type}"
        case ("cast", type, inner):
            return f"({type})({spell(inner)})"
    return f"({spell(node[1])} {node[0]} {spell(node[2])})"


def random_case(rng):
    """A statement that shows a type and a value, and that type and value."""
    node, declared = random_node(rng, rng.randint(1, 3)), rng.choice([*TYPES, *[None] * 5])
    if rng.random() < 0.1:
        node, declared = ("<", node, random_node(rng, 1)), None
    result = evaluate(node, declared)
    if declared is None:
        return f"Show({spell(node)});", result.type, result.value
    require(converts(result, declared))
    return f"{{ {declared} x = {spell(node)}; Show(x); }}", declared, cast(result.value, declared)


@pytest.mark.parametrize("seed", [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(1, 20))])
def test_arithmetic_follows_the_rules(build, seed):
    rng, cases = random.Random(seed), []
    while len(cases) < 1000:
        try:
            cases.append(random_case(rng))
        except Invalid:
            continue
    lines = [f'Show({type} x) => System.Console.WriteLine("{type} " + x);' for type in (*TYPES, "bool")]
    lines += ["Main() {", *(f"{type} v{type} = {value};" for type, value in VARIABLES.items())]
    lines += [*(statement for statement, *_ in cases), "}"]
    printed = build(SourceFile("arithmetic.ant", "\n".join(lines)), "O0").output().splitlines()
    for line, (statement, type, value) in zip(printed, cases, strict=True):
        shown_type, text = line.split()
        shown = text == "true" if shown_type == "bool" else float(text) if shown_type == "f64" else int(text)
        assert (shown_type, shown) == (type, value), statement
