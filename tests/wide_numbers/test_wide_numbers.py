"""i256, u256, f16 and f128 against Python's integers, fractions and decimals."""

import math
import operator
import random
import struct
from decimal import Decimal, localcontext
from fractions import Fraction
from pathlib import Path

from larva.source import SourceFile

CALCULATOR = Path(__file__).with_name("calculator.ant")
ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}


class Format:
    def __init__(self, name, width, fraction_bits):
        self.name, self.width, self.fraction_bits = name, width, fraction_bits
        self.bias = (1 << width - fraction_bits - 2) - 1
        self.infinity = (2 * self.bias + 1) << fraction_bits

    def value(self, bits):
        sign, size = divmod(bits, 1 << self.width - 1)
        biased, fraction = divmod(size, 1 << self.fraction_bits)
        significand = fraction + (bool(biased) << self.fraction_bits)
        return (-1) ** sign * significand * Fraction(2) ** (max(biased, 1) - self.bias - self.fraction_bits)

    def bits(self, value):
        size = abs(Fraction(value))
        exponent = size.numerator.bit_length() - size.denominator.bit_length()
        exponent = max(exponent - (size < Fraction(2) ** exponent), 1 - self.bias) if size else 1 - self.bias
        steps = round(size / Fraction(2) ** (exponent - self.fraction_bits))
        return (
            min(steps + (exponent + self.bias - 1 << self.fraction_bits), self.infinity) | (value < 0) << self.width - 1
        )

    def sample(self, chance, spread=None):
        """A finite float that is not zero; with `spread`, within that many binades of 1."""
        biased = self.bias + chance.randint(-spread, spread) if spread else chance.choice([0, 1, 2 * self.bias])
        fraction = chance.choice(
            [0 if biased else 1, chance.getrandbits(self.fraction_bits) | 1, 1 << chance.randrange(10)]
        )
        return chance.getrandbits(1) << self.width - 1 | biased << self.fraction_bits | fraction


HALF, QUAD = Format("f16", 16, 10), Format("f128", 128, 112)


def decimal(value):
    return Decimal(value.numerator) / Decimal(value.denominator)


def integer_cases(chance, name):
    low = -(1 << 255) if name == "i256" else 0
    high = low + (1 << 256) - 1

    def wrap(number):
        return (number - low) % (1 << 256) + low

    for text, answer in ((low, low), (high, high), (low - 1, "none"), (high + 1, "none"), ("1x", "none")):
        yield (name, "parse", text, 0), answer
    for _ in range(40):
        a, b = (
            wrap(chance.choice([1, -1]) * chance.getrandbits(chance.choice([7, 64, 129, 256]))) or high for _ in "ab"
        )
        quotient = math.trunc(Fraction(a, b))
        answers = {symbol: wrap(apply(a, b)) for symbol, apply in ARITHMETIC.items()}
        answers |= {"/": wrap(quotient), "%": a - quotient * b, "<<": wrap(a << b % 256), ">>": a >> b % 256}
        answers |= {"compare": (a > b) - (a < b), "root": math.isqrt(a) if a > 0 else a}
        answers |= {"hash": (a ^ a >> 64 ^ a >> 128 ^ a >> 192) % (1 << 64), "f128": QUAD.bits(a)}
        answers["f64"] = struct.unpack("<Q", struct.pack("<d", float(a)))[0]
        answers["checked*"] = a * b if low <= a * b <= high else "overflow"
        for operation, answer in answers.items():
            yield (name, operation, a, b), answer


def float_cases(chance, type):
    for index in range(40):
        a, b = (type.sample(chance, min(type.bias - 1, 200) if index % 20 else None) for _ in "ab")
        x, y = type.value(a), type.value(b)
        answers = {symbol: apply(x, y) for symbol, apply in ARITHMETIC.items()}
        answers |= {"/": x / y, "%": x - math.trunc(x / y) * y, "floor": math.floor(x), "round": round(x)}
        if index % 20:
            answers |= {"f64": Fraction(float(x)), "i256": math.trunc(x)}
        if x > 0:
            answers["sqrt"] = Fraction(decimal(x).sqrt())
        for operation, answer in answers.items():
            if answer:  # a fraction has no sign for zero
                yield (type.name, operation, a, b), type.bits(answer)
        halfway = decimal((x + type.value(a + 1)) / 2)
        for text in (f"{halfway:E}", f"{halfway:.45E}", f"{decimal(x):.3E}"):
            yield (type.name, "parse", text, 0), type.bits(Fraction(Decimal(text)))
        yield (type.name, "format", a, "F7"), f"{decimal(x):.7f}"
        yield (type.name, "format", a, "G"), shortest(type, a)


def shortest(type, bits):
    exact = decimal(type.value(bits))
    for digits in range(1, 40):
        with localcontext(prec=digits) as context:
            nearby = [+exact, context.next_plus(+exact), context.next_minus(+exact)]
        if fitting := [each for each in nearby if type.bits(Fraction(each)) == bits]:
            best = fitting[0].normalize()
            if -4 <= best.adjusted() < {16: 5, 128: 36}[type.width]:
                return f"{best:f}"
            return f"{best:E}".partition("E")[0] + f"E{best.adjusted():+03}"
    raise AssertionError


def answers_of(program, questions):
    lines = "".join(" ".join(map(str, question)) + "\n" for question in questions)
    return program.output(stdin=lines.encode()).splitlines()


def test_arithmetic_and_text_are_exact(build, configuration):
    chance = random.Random(8)
    with localcontext(prec=12_000):
        cases = [*integer_cases(chance, "i256"), *integer_cases(chance, "u256"), *float_cases(chance, HALF)]
        cases += float_cases(chance, QUAD)
    found = answers_of(build(CALCULATOR, configuration), [question for question, _ in cases])
    pairs = zip(cases, found, strict=True)
    assert [(question, answer, ours) for (question, answer), ours in pairs if str(answer) != ours] == []


def taylor(x, start):
    """The sine from term 1, or the cosine from term 0."""
    return sum((-1) ** n * x ** (2 * n + start) / math.factorial(2 * n + start) for n in range(60))


def test_functions_of_f128_keep_its_precision(build, configuration):
    chance = random.Random(9)
    points = [QUAD.bits(Fraction(chance.getrandbits(120), 1 << 120)) for _ in range(12)]
    names = ["sin", "cos", "exp", "log", "asin", "acos", "atan"]
    questions = [("f128", name, bits, 0) for bits in points for name in names]
    with localcontext(prec=60):
        for (_, name, bits, _), answer in zip(
            questions, answers_of(build(CALCULATOR, configuration), questions), strict=True
        ):
            x, y = decimal(QUAD.value(bits)), decimal(QUAD.value(int(answer)))
            sides = {
                "sin": (y, taylor(x, 1)),
                "cos": (y, taylor(x, 0)),
                "exp": (y, x.exp()),
                "log": (y, x.ln()),
                "asin": (taylor(y, 1), x),
                "acos": (taylor(y, 0), x),
                "atan": (taylor(y, 1) / taylor(y, 0), x),
            }[name]
            assert abs(sides[0] - sides[1]) < Decimal("1e-33"), (name, x)


def test_constants_are_folded_at_full_precision(build, configuration):
    third, tenth = QUAD.value(QUAD.bits(Fraction(1, 3))), QUAD.value(QUAD.bits(Fraction(1, 10)))
    expressions = {
        "0.1": tenth,
        "-(1.0 / 3)": -third,
        "1.0 / 3 * 0.1 + 7": QUAD.value(QUAD.bits(third * tenth)) + 7,
        "1e4000 % 0.1": QUAD.value(QUAD.bits(Fraction(10) ** 4000)) % tenth,
        "Kept.Third": third,
        "(f128)(f16)0.1f128": HALF.value(HALF.bits(tenth)),
        "(f128)i256.MaxValue": (1 << 255) - 1,
        "f128.MaxValue": QUAD.value(QUAD.infinity - 1),
        "f128.Epsilon": QUAD.value(1),
        "f16.MaxValue": 65504,
        "f16.Epsilon": Fraction(1, 1 << 24),
    }
    lines = "".join(f"Console.WriteLine(f128.Bits({text}));" for text in expressions)
    lines += 'Console.WriteLine($"{f128.NaN} {f16.NegativeInfinity} {i256.MinValue} {u256.MaxValue}");'
    source = f"import System; static class Kept {{ public: f128 Third = 1.0 / 3; }} Main() {{ {lines} }}"
    expected = [
        *(str(QUAD.bits(value)) for value in expressions.values()),
        f"NaN -Infinity {-(1 << 255)} {(1 << 256) - 1}",
    ]
    assert build(SourceFile("constants.ant", source), configuration).output().splitlines() == expected
