"""Runs high-level IR directly, as an oracle that shares no code with the passes."""

import operator

from larva.ir import TUPLE, ops


class Panic(Exception):
    pass


class TooSlow(Exception):
    pass


def _signed(value, bits):
    return value - (1 << bits) if value >> bits - 1 else value


def _quotient(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


_UNSIGNED = {
    ops.ADD: operator.add,
    ops.SUB: operator.sub,
    ops.MUL: operator.mul,
    ops.AND: operator.and_,
    ops.OR: operator.or_,
    ops.XOR: operator.xor,
    ops.UDIV: operator.floordiv,
    ops.UREM: operator.mod,
    ops.EQ: operator.eq,
    ops.NE: operator.ne,
    ops.ULT: operator.lt,
    ops.ULE: operator.le,
    ops.TRUNC: int,
    ops.ZEXT: int,
    ops.BITCAST: int,
    ops.SELECT: lambda condition, a, b: a if condition else b,
}
_SIGNED = {
    ops.SLT: operator.lt,
    ops.SLE: operator.le,
    ops.SEXT: int,
    ops.SDIV: _quotient,
    ops.SREM: lambda a, b: a - b * _quotient(a, b),
}
_GARBAGE = 0xA5


class Interpreter:
    """Values are unsigned. A frame turns to garbage when its function returns."""

    def __init__(self, module, steps=200_000):
        self.steps = steps
        self.allocations = 0
        self.memory = bytearray(64)
        self.classes = {}
        self.addresses = {variable: self.reserve(variable.layout.size) for variable in module.globals.values()}
        for variable, address in self.addresses.items():
            self.memory[address : address + len(variable.data)] = variable.data
            self.classes[address] = variable.cls
            for offset, target in variable.addresses.items():
                self.write(address + offset, 8, self.addresses[target])

    def reserve(self, size, fill=0):
        self.memory += bytes([fill]) * (size + 8 - size % 8)
        return len(self.memory) - (size + 8 - size % 8)

    def read(self, address, size):
        assert 64 <= address <= len(self.memory) - size
        return int.from_bytes(self.memory[address : address + size], "little")

    def write(self, address, size, value):
        assert 64 <= address <= len(self.memory) - size
        self.memory[address : address + size] = value.to_bytes(size, "little")

    def call(self, function, args):
        """The results, and what was thrown or 0."""
        values = dict(zip(function.parameters, args, strict=True))
        values.update({slot: self.reserve(slot.data.size, _GARBAGE) for slot in function.slots})
        outcome = self._run(function, values)
        for slot in function.slots:
            self.memory[values[slot] : values[slot] + slot.data.size] = bytes([_GARBAGE]) * slot.data.size
            self.classes.pop(values[slot], None)
        return outcome

    def _value(self, value, values):
        if value.op is ops.ADDRESS:
            return self.addresses[value.data]
        if value.op is ops.CONST or value.op is ops.UNDEFINED:
            return (0x5A5A5A if value.data is None else value.data) % (1 << (value.type.bits or 64))
        return values[value]

    def _run(self, function, values):
        block, previous = function.blocks[0], None
        while True:
            self.steps -= len(block.instrs)
            if self.steps < 0:
                raise TooSlow
            values.update({phi: self._value(phi.args[phi.data.index(previous)], values) for phi in block.phis})
            thrown = 0
            for instr in block.instrs:
                op = instr.op
                if thrown and op is not ops.RESULT and op is not ops.CATCH:
                    return None, thrown
                args = [self._value(arg, values) for arg in instr.args]
                if op.is_call:
                    callee = instr.data if op is ops.CALL else self.classes[args[0]].methods[instr.data.selector]
                    results, thrown = self.call(callee, args)
                    results = results or [_GARBAGE] * 4
                    values[instr] = results if instr.type is TUPLE else results[0]
                elif op is ops.CATCH:
                    values[instr], thrown = thrown, 0
                elif op is ops.RETURN:
                    return args, 0
                elif op is ops.THROW:
                    return None, args[0]
                elif op.is_terminator:
                    previous, block = block, block.targets[_choice(instr, args)]
                else:
                    values[instr] = int(self._compute(instr, args) or 0) % (1 << (instr.type.bits or 64))

    def _compute(self, instr, args):
        op, data = instr.op, instr.data
        bits = instr.args[0].type.bits if args else 0
        if op in (ops.ADD, ops.SUB, ops.MUL) and data:
            exact = _UNSIGNED[op](*[_signed(arg, bits) for arg in args])
            assert -(1 << bits - 1) <= exact < 1 << bits - 1, "marked as not overflowing"
        if op in _UNSIGNED:
            return _UNSIGNED[op](*args)
        if op in _SIGNED:
            return _SIGNED[op](*[_signed(arg, bits) for arg in args])
        match op.name:
            case "shl":
                return args[0] << args[1] % bits
            case "ushr":
                return args[0] >> args[1] % bits
            case "sshr":
                return _signed(args[0], bits) >> args[1] % bits
            case "result":
                return args[0][data]
            case "offset":
                return args[0] + data
            case "index":
                return args[0] + _signed(args[1], 64) * data[0] + data[1]
            case "load":
                return self.read(args[0] + data[0], instr.type.size(8))
            case "length":
                return self.read(args[0] + data, 4)
            case "is_instance":
                cls = self.classes[args[0]]
                return data in cls.lineage() or data in cls.interfaces
            case "new" | "place":
                return self._construct(data, args.pop(0) if op is ops.PLACE else None, *args)
        return self._perform(instr, args)

    def _construct(self, cls, address, count=0):
        size = cls.layout.size + (count * cls.element.size if count else 0)
        if address is None:
            self.allocations += 1
            address = self.reserve(size)
        self.write(address, size, 0)
        if cls.element:
            self.write(address + cls.length_offset, 4, count)
        self.classes[address] = cls
        return address

    def _perform(self, instr, args):
        data = instr.data
        match instr.op.name:
            case "store":
                self.write(args[0] + data[0], instr.args[1].type.size(8), args[1])
            case "copy":
                self.write(args[0], data.size * args[2], self.read(args[1], data.size * args[2]))
            case "clear":
                self.write(args[0], data.size * args[1], 0)
            case "check_null" | "check_index" | "panic_if" as name:
                if {"check_null": not args[0], "check_index": args[0] >= args[-1], "panic_if": args[0]}[name]:
                    raise Panic(instr.location)
            case name:
                raise AssertionError(f"cannot run {name}")


def _choice(terminator, args):
    if terminator.op is ops.SWITCH:
        value = _signed(args[0], terminator.args[0].type.bits)
        return terminator.data.index(value) + 1 if value in terminator.data else 0
    assert terminator.op is not ops.UNREACHABLE
    return terminator.op is ops.BRANCH and not args[0]
