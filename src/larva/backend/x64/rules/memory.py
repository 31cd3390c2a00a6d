"""Addresses, loads, stores, and runs of bytes."""

from __future__ import annotations

from larva.backend.x64 import encoding as x
from larva.backend.x64.assembler import displaced
from larva.backend.x64.conventions import SCRATCH, SIZES
from larva.backend.x64.rules.calls import select_call
from larva.backend.x64.rules.integers import ARITHMETIC, extend, multiply
from larva.backend.x64.selector import immediate
from larva.ir import ops
from larva.ir.module import Function, address_of
from larva.ir.types import BOOL, I8, I64, PTR, CScalar, c_signature

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.backend.x64.allocator import Allocator
    from larva.backend.x64.assembler import Assembler
    from larva.backend.x64.selector import Emit, Rule, Selector
    from larva.ir import Instr
    from larva.ir.ops import Op

_LONGEST_MOVE, _LONGEST_FILL = 96, 160  # bytes that are worth doing inline
_LIBRARY = {
    ops.MOVE_BYTES: Function("memmove", c_signature((PTR, PTR, I64))),
    ops.FILL_BYTES: Function("memset", c_signature((PTR, CScalar(I8, signed=False), I64))),
}


def _load_bytes(machine: Assembler, register: int, source: x.Memory, size: int) -> None:
    if register < x.XMM0:
        extend(machine, register, source, size, signed=False)
    elif size == 16:
        machine.emit(x.LOAD_VECTOR, 4, register, source)
    else:
        machine.emit(x.LOAD_FLOAT, size, register, source)


def _store_bytes(machine: Assembler, register: int, to: x.Memory, size: int) -> None:
    if size == 16:
        machine.emit(x.STORE_VECTOR, 4, register, to)
    else:
        machine.emit(x.STORE if register < x.XMM0 else x.STORE_FLOAT, size, register, to)


def _address(selector: Selector, instr: Instr) -> Emit:
    if instr.op is ops.INDEX and instr.data[0] not in (1, 2, 4, 8) and instr.args[1].op is not ops.CONST:
        return _scaled_address(selector, instr)
    address = selector.address(instr, 0)
    selector.prefer_same(address.base, instr)

    def emit(machine: Allocator) -> int:
        memory = machine.memory(address)
        result = machine.result(instr)
        machine.emit(x.LEA, 8, result, memory)
        return result

    return emit


def _scaled_address(selector: Selector, instr: Instr) -> Emit:
    """Multiplies by what the addressing mode's own scale leaves over."""
    step, offset = instr.data
    scale = min(step & -step, 8) or 1
    factor = step // scale
    address = selector.address(instr.args[0], offset, instr.args[1], scale)

    def emit(machine: Allocator) -> int:
        base, index, _, displacement = machine.memory(address)
        if -1 << 31 <= factor < 1 << 31:
            multiply(machine, 8, SCRATCH, index, factor)
        else:
            machine.load_number(SCRATCH, factor)
            machine.emit(x.IMUL, 8, SCRATCH, index)
        result = machine.result(instr)
        machine.emit(x.LEA, 8, result, (base, SCRATCH, scale, displacement))
        return result

    return emit


def _load(selector: Selector, instr: Instr) -> Emit:
    address, size = selector.loaded_from(instr), SIZES[instr.type]

    def emit(machine: Allocator) -> int:
        memory = machine.memory(address)
        result = machine.result(instr)
        _load_bytes(machine, result, memory, size)
        return result

    return emit


def _store(selector: Selector, instr: Instr) -> Emit:
    base, stored = instr.args
    size = SIZES[stored.type]
    address = selector.address(base, instr.data[0])
    arithmetic = None
    if stored.op in ARITHMETIC and selector.uses[stored] == 1 and stored.type is not BOOL and stored.type.is_integer:
        for old, change in (stored.args, stored.args[::-1]) if stored.op.commutes else (stored.args,):
            if old.op is ops.LOAD and old.args[0] is base and old.data[0] == instr.data[0] and selector.can_fold(old):
                arithmetic, stored = ARITHMETIC[stored.op], change
                break
    value = selector.value(stored)
    number = immediate(value, size)

    def emit(machine: Allocator) -> None:
        memory = machine.memory(address)
        if arithmetic is None:
            if number is None:
                _store_bytes(machine, machine.register(value), memory, size)
            else:
                machine.emit(x.STORE_IMMEDIATE, size, 0, memory, number)
        elif number is None:
            machine.emit(arithmetic.into_memory, size, machine.register(value), memory)
        else:
            machine.emit_with_immediate(arithmetic, size, memory, number)

    return emit


def _pieces(count: int) -> tuple[int, list[int]]:
    """A size, and the offsets of pieces of that size that cover `count` bytes. The last may overlap another."""
    size = min(16, 1 << count.bit_length() - 1) if count else 1
    return size, [min(offset, count - size) for offset in range(0, count, size)]


def _call_library(selector: Selector, instr: Instr) -> Emit:
    function = _LIBRARY[instr.op]
    return select_call(selector, instr, function.signature, address_of(function), instr.args)


def _move_bytes(selector: Selector, instr: Instr) -> Emit:
    count = instr.args[2]
    if count.op is not ops.CONST or not 0 <= count.data <= _LONGEST_MOVE:
        return _call_library(selector, instr)
    to, source = selector.address(instr.args[0], 0), selector.address(instr.args[1], 0)
    size, offsets = _pieces(count.data)

    def emit(machine: Allocator) -> None:
        """Loads everything before it stores anything, since the two may overlap."""
        start, target = machine.memory(source), machine.memory(to)
        registers = [machine.registers.vector_scratch if size == 16 else SCRATCH]
        registers += [machine.temporary(is_float=size == 16) for _ in offsets[1:]]
        for register, offset in zip(registers, offsets, strict=False):
            _load_bytes(machine, register, displaced(start, offset), size)
        for register, offset in zip(registers, offsets, strict=False):
            _store_bytes(machine, register, displaced(target, offset), size)

    return emit


def _fill_bytes(selector: Selector, instr: Instr) -> Emit:
    _, byte, count = instr.args
    if count.op is not ops.CONST or byte.op is not ops.CONST or not 0 <= count.data <= _LONGEST_FILL:
        return _call_library(selector, instr)
    to = selector.address(instr.args[0], 0)
    size, offsets = _pieces(count.data)
    pattern = bytes([byte.data & 0xFF]) * 16

    def emit(machine: Allocator) -> None:
        target, vector = machine.memory(to), machine.registers.vector_scratch
        if size < 8 or (size == 8 and not byte.data):
            for offset in offsets:
                machine.emit(x.STORE_IMMEDIATE, size, 0, displaced(target, offset), int.from_bytes(pattern[:4]))
            return
        if byte.data:
            machine.emit(x.LOAD_VECTOR, 4, vector, machine.pooled(pattern))
        else:
            machine.emit(x.VECTOR_XOR, 4, vector, vector)
        for offset in offsets:
            _store_bytes(machine, vector, displaced(target, offset), size)

    return emit


def _keep_alive(selector: Selector, instr: Instr) -> Emit:
    selector.keep_alive(instr.args[0])
    return lambda machine: None


RULES: dict[Op, Rule] = {
    ops.OFFSET: _address,
    ops.INDEX: _address,
    ops.LOAD: _load,
    ops.LENGTH: _load,
    ops.STORE: _store,
    ops.MOVE_BYTES: _move_bytes,
    ops.FILL_BYTES: _fill_bytes,
    ops.KEEP_ALIVE: _keep_alive,
}
