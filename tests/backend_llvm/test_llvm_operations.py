"""Every computing operation, at every width, against exact arithmetic."""

import functools
import math
import random
from fractions import Fraction

from exact_arithmetic import FLOAT_RULES, INTEGER_RULES, decode, encode, result_of

from larva.ir import (
    BOOL,
    I32,
    I64,
    PTR,
    Block,
    Builder,
    Entry,
    Global,
    Layout,
    Module,
    Signature,
    Variable,
    address_of,
    c_signature,
    constant,
    ops,
)
from larva.ir.types import FLOATS, INTEGERS

SIZE = 32  # of each operand and result in memory
WIDTHS = {"I": INTEGERS, "J": INTEGERS, "T": INTEGERS, "F": FLOATS, "G": FLOATS, "i64": {64: I64}, "bool": {1: BOOL}}


def forms():
    for name in (*INTEGER_RULES, *FLOAT_RULES, "stof", "utof", "ftos", "ftou"):
        *operands, _, gives = ops.OPS[name].shape.split()
        for operand in WIDTHS[operands[0]].values():
            for result in [operand] if gives == operands[0] else WIDTHS[gives].values():
                fits = {"trunc": result.bits < operand.bits, "fconvert": result is not operand}
                if fits.get(name, name not in ("sext", "zext") or result.bits > operand.bits):
                    yield name, operand, result, len(operands)


@functools.cache
def interesting(type):
    generator, width = random.Random(type.bits), type.bits
    noise = [generator.getrandbits(width) for _ in range(4)]
    if type.is_integer:
        top = 1 << width - 1
        # Those with three bits set lie just past halfway between two floats.
        past_halfway = [(top >> 1 | top >> digits + 1 | 1) for digits in (11, 24, 53, 113)]
        return [0, 1, 3, width, top - 1, top, 2 * top - 1, 2 * top - 3, *noise, *past_halfway, noise[0] >> width // 3]
    sizes = [0.0, 0.25, 0.5, 1, 1.5, 2.5, 2.75, 127.5, 256, Fraction(1, 3), Fraction(10**40, 7), math.inf]
    sizes += [Fraction(2 ** (power + 1) - 1, 2) for power in (10, 23, 52, 112)] + [
        2**n for n in (31, 63, 127, 255, 256)
    ]
    return [1, *noise, *(encode(value, width) for value in (math.nan, *sizes, *(-size for size in sizes)))]


def operands_for(name, type, count):
    values = interesting(type)
    if name in ("fadd", "fsub", "fmul", "fdiv", "frem"):
        values = [value for value in values if isinstance(decode(value, type.bits), Fraction)]
    if count == 1:
        return [(value,) for value in values]
    pairs = random.Random(name).sample([(a, b) for a in values for b in values], 40) + [(a, a) for a in values[:8]]
    if name in ("sdiv", "udiv", "srem", "urem"):
        return [(a, b) for a, b in pairs if b and (a, b) != (1 << type.bits - 1, (1 << type.bits) - 1)]
    return pairs


def add_loop(module, main, name, operand, result, cases):
    """A function that overwrites each case with its result, and prints them."""
    data = b"".join(value.to_bytes(SIZE, "little") for case in cases for value in (*case, 0)[:2])
    label = f"{name}.{operand}.{result}"
    table = address_of(module.add_global(Global(label + ".cases", Layout(len(data)), data)))
    function = module.add_function(label, Signature(), "noinline")
    builder, position, top, done = Builder(function), Variable(I64), Block(), Block()
    builder.enter(top)
    address = builder.index(table, builder.read(position), 2 * SIZE)
    args = [builder.load(operand, address, SIZE * index, "volatile") for index in range(len(cases[0]))]
    builder.store(address, builder.emit(ops.OPS[name], result, args))
    builder.write(position, builder.binary(ops.ADD, builder.read(position), constant(I64, 1)))
    builder.branch(builder.compare(ops.ULT, builder.read(position), constant(I64, len(cases))), top, done)
    builder.enter(done)
    builder.call(
        module.add_function("larva_stdout_write", c_signature((PTR, I32), I32)), table, constant(I32, len(data))
    )
    builder.ret()
    builder.finish()
    main.call(function)


def test_operations(build, configuration):
    module = Module("operations")
    module.entry = Entry(module.add_function("main", Signature()))
    main = Builder(module.entry.function)
    cases = []
    for name, operand, result, count in forms():
        operands = operands_for(name, operand, count)
        add_loop(module, main, name, operand, result, operands)
        cases += [(name, operand, result, values) for values in operands]
    main.ret()
    main.finish()

    output = build(module, configuration).run().stdout
    assert len(output) == len(cases) * 2 * SIZE
    wrong = {}
    for number, (name, operand, result, values) in enumerate(cases):
        found = int.from_bytes(output[number * 2 * SIZE : number * 2 * SIZE + result.size(8)], "little")
        if result.is_float:
            found = encode(decode(found, result.bits), result.bits)
        if found != (expected := result_of(name, operand, result, values)):
            wrong[f"{name} {operand} -> {result}"] = f"of {[*map(hex, values)]}: {found:#x}, not {expected:#x}"
    assert not wrong, "\n".join(f"{form} {problem}" for form, problem in wrong.items())
