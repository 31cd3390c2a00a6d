"""Random programs against a plain evaluation in Python: many live values, calls, and control flow of any shape."""

import random
import struct
import sys

import pytest
from harness import ROOT

from larva import ir
from larva.ir import BOOL, F64, I8, I16, I32, I64, I128, Block, Builder, Variable, constant, ops

sys.path.append(str(ROOT / "tests" / "backend_llvm"))
from exact_arithmetic import result_of

TYPES = (BOOL, I8, I16, I32, I32, I32, I64, I64, I64, I128, F64, F64)
BINARY = ("add", "add", "sub", "mul", "and", "or", "xor", "shl", "sshr", "ushr", "rotate_left")
DIVISIONS = ("sdiv", "udiv", "srem", "urem")
COMPARISONS = ("eq", "ne", "slt", "sle", "ult", "ule")
FUEL, MEMORY_SIZE = 150, 512


class Program:
    """Each piece is written as IR, and given as a function that does the same to `values` and `memory`."""

    def __init__(self, module, seed):
        self.module, self.random = module, random.Random(seed)
        self.function = module.add_function(f"program{seed}", ir.Signature(), "noinline")
        self.code = Builder(self.function)
        self.memory = bytearray(self.random.randbytes(MEMORY_SIZE))
        self.data = ir.address_of(module.add_global(ir.Global(f"data{seed}", ir.Layout(1024), bytes(self.memory))))
        self.variables = [Variable(type) for type in (*TYPES, *self.random.choices(TYPES, k=self.random.randrange(30)))]
        self.active = self.variables
        self.values = {}

    def variable(self, type):
        near = [variable for variable in self.active if variable.type is type]
        return self.random.choice(near or [variable for variable in self.variables if variable.type is type])

    def apply(self, name, type, *operands):
        value = self.code.emit(ops.OPS[name], type, [value for value, _ in operands])
        return value, lambda: result_of(name, operands[0][0].type, type, [get() for _, get in operands])

    def float_arithmetic(self, name, left, right):
        def compute():
            a, b = struct.unpack("<2d", struct.pack("<2Q", left[1](), right[1]()))
            return int.from_bytes(struct.pack("<d", a + b if name == "fadd" else a - b), "little")

        return self.code.binary(ops.OPS[name], left[0], right[0]), compute

    def number(self, type, bits=None):
        if bits is None:
            bits = self.random.choice([0, 1, 2, 7, 255, -1, -9, self.random.getrandbits(128)])
        return constant(type, bits), lambda: type.unsigned(bits)

    def address(self):
        index, get = self.apply("zext", I64, self.apply("and", I32, self.expression(I32, 0), self.number(I32, 7)))
        scale, offset = self.random.choice((1, 4, 8, 12, 24)), self.random.randrange(160)
        return self.code.index(self.data, index, scale, offset), lambda: get() * scale + offset

    def load(self, type, address, at):
        return self.code.load(type, address), lambda: int.from_bytes(self.memory[at() :][: type.bits // 8], "little")

    def expression(self, type, depth=2):
        choose, roll = self.random.choice, self.random.random()
        if depth == 0 or roll < 0.15:
            variable = self.variable(type)
            return self.code.read(variable), lambda: self.values[variable]
        depth -= 1
        if roll < 0.25:
            parts = self.expression(BOOL, 1), self.expression(type, depth), self.expression(type, depth)
            return self.code.select(*[value for value, _ in parts]), lambda: parts[1 if parts[0][1]() else 2][1]()
        if type is F64:
            converted = self.apply("stof", F64, self.expression(choose((I8, I32, I64)), depth))
            if roll < 0.6:
                return converted
            return self.float_arithmetic(choose(("fadd", "fsub")), self.expression(F64, depth), converted)
        if type is BOOL and roll < 0.8:
            other = choose(TYPES)
            names = ("feq", "fne", "flt", "fle") if other is F64 else COMPARISONS
            return self.apply(choose(names), BOOL, self.expression(other, depth), self.operand(other, depth))
        if roll < 0.4:
            other = choose([other for other in TYPES if other is not type])
            name = "ftos" if other is F64 else "trunc" if other.bits > type.bits else choose(("sext", "zext"))
            return self.apply(name, type, self.expression(other, depth))
        if roll < 0.5:
            return self.load(type, *self.address())
        if roll < 0.62:
            odd = self.apply("or", type, self.expression(type, depth), self.number(type, 1))
            divisor = self.number(type, choose((2, 3, 7, 10, 16, 125, -4, -7, self.random.getrandbits(64) & ~1 | 2)))
            divisor = choose((divisor, divisor, self.apply("and", type, odd, self.number(type, 127))))
            return self.apply(choose(DIVISIONS), type, self.expression(type, depth), divisor)
        return self.apply(choose(BINARY), type, self.expression(type, depth), self.operand(type, depth))

    def operand(self, type, depth):
        return self.number(type) if type is not F64 and self.random.random() < 0.3 else self.expression(type, depth)

    def assign(self, targets, values, getters):
        for target, value in zip(targets, values, strict=True):
            self.code.write(target, value)
        return lambda: self.values.update(zip(targets, [get() for get in getters], strict=True))

    def statement(self):
        roll = self.random.random()
        if roll < 0.15:
            type, (address, at) = self.random.choice((I8, I16, I32, I64)), self.address()
            value, get = self.operand(type, 1)
            if roll < 0.07:
                value, get = self.apply("sub", type, self.load(type, address, at), (value, get))
            self.code.store(address, value)
            return lambda: self.put(at(), get().to_bytes(type.bits // 8, "little"))
        if roll < 0.2:
            (to, at), (source, start), count = self.address(), self.address(), self.random.randrange(120)
            self.code.emit(ops.MOVE_BYTES, ir.VOID, [to, source, constant(I64, count)])
            return lambda: self.put(at(), self.memory[start() :][:count])
        if roll > 0.8:
            return self.choice()
        targets = self.random.sample(self.active, self.random.randint(1, len(self.active)) if roll < 0.4 else 1)[:12]
        values, getters = zip(*[self.expression(each.type, 0 if roll < 0.4 else 2) for each in targets], strict=True)
        if roll < 0.3:
            values = self.code.results(self.code.call(self.reverser(targets), *values))[::-1]
        return self.assign(targets, values, getters)

    def choice(self):
        """An `if` with small arms, and maybe no `else`."""
        (condition, get), arms, done = self.expression(BOOL), [Block(), Block()], Block()
        actions = [lambda: None] * 2
        count = self.random.randint(1, 2)
        self.code.branch(condition, *self.random.choice([arms] if count == 2 else [(arms[0], done), (done, arms[1])]))
        for position, arm in enumerate(arms):
            self.code.enter(arm)
            if self.code.is_reachable:
                target = self.random.choice(self.active)
                value, compute = self.expression(target.type, self.random.randrange(2))
                actions[position] = self.assign([target], [value], [compute])
                self.code.jump(done)
        self.code.enter(done)
        return lambda: actions[0 if get() else 1]()

    def put(self, at, data):
        self.memory[at : at + len(data)] = data

    def reverser(self, variables):
        types = tuple(variable.type for variable in variables)
        name = f"reverse{len(self.module.functions)}"
        code = Builder(self.module.add_function(name, ir.Signature(types, types[::-1]), "noinline"))
        code.ret(*code.function.parameters[::-1])
        code.finish()
        return code.function

    def terminator(self, blocks, position):
        """Mostly leads a little way forward or back, which makes nests of loops as well as tangles."""
        steps = self.random.choices((1, 1, 2, 3, 0, -1, -3), k=9)
        targets = [(position + step) % len(blocks) for step in (1, *steps)]
        if self.random.random() < 0.8:
            condition, get = self.expression(BOOL)
            expected = self.random.choice((None, None, None, True, False))
            self.code.branch(condition, blocks[targets[0]], blocks[targets[1]], expected)
            return lambda: targets[0 if get() else 1]
        type = self.random.choice((I8, I32, I64, I128))
        value, get = self.apply("and", type, self.expression(type), self.number(type, 0x47))
        cases = dict(zip(self.random.sample([*range(8), 0x40, 0x45], 8), targets[1:], strict=False))
        self.code.switch(value, {case: blocks[target] for case, target in cases.items()}, blocks[targets[0]])
        return lambda: cases.get(get(), targets[0])

    def write_and_evaluate(self):
        """What the program prints: its memory, and then each variable."""
        code, fuel, done = self.code, Variable(I32), Block()
        for variable in self.variables:
            value, get = self.load(I128, code.offset(self.data, at := self.random.randrange(400)), lambda at=at: at)
            if variable.type is not I128:
                value, get = self.apply("stof" if variable.type is F64 else "trunc", variable.type, (value, get))
            self.assign([variable], [value], [get])()
        code.write(fuel, constant(I32, FUEL))
        blocks = [Block() for _ in range(self.random.randint(2, 14))]
        meanings = []
        for position, block in enumerate(blocks):
            self.active = self.random.sample(self.variables, self.random.randint(3, len(self.variables)))
            code.enter(block)
            code.write(fuel, code.binary(ops.SUB, code.read(fuel), constant(I32, 1)))
            code.branch(code.compare(ops.SLT, code.read(fuel), constant(I32, 0)), done, body := Block())
            code.enter(body)
            statements = [self.statement() for _ in range(self.random.randrange(5))]
            meanings.append((statements, self.terminator(blocks, position)))
        code.enter(done)
        for number, variable in enumerate(self.variables):
            value = code.read(variable)
            code.store(self.data, self.fold(value) if variable.type is I128 else value, MEMORY_SIZE + 12 * number)
        write = self.module.add_function("larva_stdout_write", ir.c_signature((ir.PTR, I32), I32))
        code.call(write, self.data, constant(I32, MEMORY_SIZE + 12 * len(self.variables)))
        code.ret()
        code.finish()

        position = 0
        for _ in range(FUEL):
            statements, follow = meanings[position]
            for statement in statements:
                statement()
            position = follow()
        results = [self.values[variable] for variable in self.variables]
        return bytes(self.memory) + b"".join(struct.pack("<Q4x", (bits ^ bits >> 64) % 2**64) for bits in results)

    def fold(self, wide):
        code = self.code
        return code.resize(code.binary(ops.XOR, wide, code.binary(ops.USHR, wide, constant(I128, 64))), I64, False)


@pytest.mark.needs("x64-backend")
@pytest.mark.parametrize("first", [0, *(pytest.param(first, marks=pytest.mark.slow) for first in range(25, 250, 25))])
def test_random_programs(build, configuration, first):
    module = ir.Module("programs")
    module.entry = ir.Entry(module.add_function("main", ir.Signature()))
    main = Builder(module.entry.function)
    expected = {}
    for seed in range(first, first + 25):
        program = Program(module, seed)
        expected[seed] = program.write_and_evaluate()
        main.call(program.function)
    main.ret()
    main.finish()

    finished = build(module, configuration).run()
    assert finished.returncode == 0, finished.stderr
    output = finished.stdout
    for seed, printed in expected.items():
        assert output[: len(printed)] == printed, f"seed {seed}"
        output = output[len(printed) :]
