"""Integer arithmetic. Narrow integers are worked on as 32 bits, wherever the upper ones cannot spoil the lower."""

from __future__ import annotations

from larva.backend.x64 import encoding as x
from larva.backend.x64.conventions import SCRATCH, SIZES
from larva.backend.x64.encoding import NO_INDEX, RAX, RCX, RDX
from larva.backend.x64.rules import floats
from larva.backend.x64.selector import Address, immediate
from larva.ir import ops
from larva.ir.module import Instr
from larva.ir.types import BOOL, I64

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.backend.x64.allocator import Allocator
    from larva.backend.x64.assembler import Assembler, Place
    from larva.backend.x64.selector import Emit, Rule, Selector
    from larva.ir.ops import Op

ARITHMETIC = {ops.ADD: x.ADD, ops.SUB: x.SUB, ops.AND: x.AND, ops.OR: x.OR, ops.XOR: x.XOR}
_BOOL_ARITHMETIC = {ops.ADD: ops.XOR, ops.SUB: ops.XOR, ops.MUL: ops.AND}
_SHIFTS = {
    ops.SHL: (x.SHL, x.SHL_CL),
    ops.USHR: (x.SHR, x.SHR_CL),
    ops.SSHR: (x.SAR, x.SAR_CL),
    ops.ROTATE_LEFT: (x.ROL, x.ROL_CL),
}
_RAX_AND_RDX = 1 << RAX | 1 << RDX


def _arithmetic(selector: Selector, instr: Instr) -> Emit:
    op, type = instr.op, instr.type
    if type.is_float:
        return floats.bitwise(selector, instr)
    if type is BOOL:
        op = _BOOL_ARITHMETIC.get(op, op)
    size = 8 if type is I64 else 4
    first, second = instr.args
    if op.commutes and (first.op is ops.CONST or (second.op is not ops.CONST and selector.can_fold(first))):
        first, second = second, first
    if second.op is ops.CONST:
        number = immediate(second, size)
        if number is not None:
            if op is ops.MUL:
                return _multiply_by(selector, instr, first, size, number)
            return _with_number(selector, instr, op, first, size, number)
    elif op is ops.SUB and first.op is ops.CONST and first.data == 0:
        return _in_place(selector, instr, second, x.NEG, size)
    left = selector.value(first)
    right = selector.operand(second) if type.bits >= 32 else selector.value(second)
    selector.prefer_same(left, instr)
    form = x.IMUL if op is ops.MUL else ARITHMETIC[op].into_register

    def emit(machine: Allocator) -> int:
        kept, other = (right, left) if op.commutes and machine.is_better_target(instr, right, left) else (left, right)
        source = machine.operand(other)
        if op is ops.ADD and isinstance(source, int) and not machine.dies(kept) and isinstance(kept, Instr):
            base = machine.locate(kept)
            if isinstance(base, int):
                address = (machine.register(kept), source, 1, 0)
                result = machine.result(instr)
                machine.emit(x.LEA, size, result, address)
                return result
        result = machine.overwrite(instr, kept)
        machine.emit(form, size, result, source)
        return result

    return emit


def _with_number(selector: Selector, instr: Instr, op: Op, first: Instr, size: int, number: int) -> Emit:
    if op is ops.XOR and number == -1:
        return _in_place(selector, instr, first, x.NOT, size)
    if op is ops.SUB and number > -1 << 31:
        op, number = ops.ADD, -number
    if op is ops.AND and number in (0xFF, 0xFFFF):
        return _unary(instr, selector.value(first), x.ZERO_EXTEND[number.bit_length() // 8], 4)
    left = selector.value(first)
    selector.prefer_same(left, instr)

    def emit(machine: Allocator) -> int:
        if op is ops.ADD and not machine.dies(left) and isinstance(machine.locate(left), int):
            address = (machine.register(left), NO_INDEX, 1, number)
            result = machine.result(instr)
            machine.emit(x.LEA, size, result, address)
        else:
            result = machine.overwrite(instr, left)
            machine.emit_with_immediate(ARITHMETIC[op], size, result, number)
        return result

    return emit


def _multiply_by(selector: Selector, instr: Instr, first: Instr, size: int, number: int) -> Emit:
    factor = selector.value(first)

    def emit(machine: Allocator) -> int:
        source = machine.register(factor)
        result = machine.result(instr)
        multiply(machine, size, result, source, number)
        return result

    return emit


def multiply(machine: Assembler, size: int, result: int, source: int, number: int) -> None:
    if number in (2, 3, 5, 9):
        machine.emit(x.LEA, size, result, (source, source, number - 1, 0))
    elif number > 1 and number.bit_count() == 1:
        if result != source:
            machine.emit(x.LOAD, size, result, source)
        machine.emit(x.SHL, size, 0, result, number.bit_length() - 1)
    else:
        machine.emit(x.IMUL_SMALL if -128 <= number < 128 else x.IMUL_IMMEDIATE, size, result, source, number)


def _in_place(selector: Selector, instr: Instr, operand: Instr, form: x.Form, size: int, number: int = 0) -> Emit:
    value = selector.value(operand)
    selector.prefer_same(value, instr)

    def emit(machine: Allocator) -> int:
        result = machine.overwrite(instr, value)
        machine.emit(form, size, 0, result, number)
        return result

    return emit


def _unary(instr: Instr, operand: Instr | Address, form: x.Form, size: int) -> Emit:
    def emit(machine: Allocator) -> int:
        source = machine.operand(operand)
        result = machine.result(instr)
        machine.emit(form, size, result, source)
        return result

    return emit


def _shift(selector: Selector, instr: Instr) -> Emit:
    by_number, by_cl = _SHIFTS[instr.op]
    size, bits = SIZES[instr.type], instr.type.bits
    if instr.args[1].op is ops.CONST:
        return _in_place(selector, instr, instr.args[0], by_number, size, instr.args[1].data % bits)
    value, count = selector.value(instr.args[0]), selector.value(instr.args[1])
    selector.hints[count] = RCX

    def emit(machine: Allocator) -> int:
        _put_in(machine, RCX, count, 1 << RCX, keeps_it=size >= 4 and value is not count)
        if size < 4:
            machine.emit_with_immediate(x.AND, 4, RCX, bits - 1)
        result = machine.overwrite(instr, value)
        machine.emit(by_cl, size, 0, result)
        return result

    return emit


def _put_in(machine: Allocator, register: int, value: Instr, mask: int, keeps_it: bool) -> None:
    """Claim the registers in `mask`, and get the value into one of them. With `keeps_it` its own copy may serve."""
    is_there = machine.locate(value) == register
    machine.claim(mask, value if is_there and keeps_it else None)
    if not is_there:
        machine.move(register, machine.locate(value), value.type)


def _through_rax_and_rdx(selector: Selector, instr: Instr) -> Emit:
    """Division, and the upper half of a product, which `data` makes signed."""
    op, size = instr.op, SIZES[instr.type]
    left, right = selector.value(instr.args[0]), selector.value(instr.args[1])
    if op is ops.MULTIPLY_HIGH and right.op is ops.CONST:
        left, right = right, left
    selector.hints[left] = RAX

    def emit(machine: Allocator) -> int:
        _put_in(machine, RAX, left, _RAX_AND_RDX, keeps_it=machine.dies(left) and left is not right)
        other = machine.operand(right)
        if op is ops.MULTIPLY_HIGH:
            machine.emit(x.IMUL_WIDE if instr.data else x.MUL_WIDE, size, 0, other)
        elif op is ops.SDIV or op is ops.SREM:
            machine.emit(x.CQO if size == 8 else x.CDQ, size)
            machine.emit(x.IDIV, size, 0, other)
        else:
            machine.emit(x.XOR.into_register, 4, RDX, RDX)
            machine.emit(x.DIV, size, 0, other)
        return RAX if op is ops.SDIV or op is ops.UDIV else RDX

    return emit


def _count_zeros(selector: Selector, instr: Instr) -> Emit:
    """A bit scan finds nothing in 0, and then says so in the flags."""
    size, bits, is_leading = SIZES[instr.type], instr.type.bits, instr.op is ops.LEADING_ZEROS
    value = selector.value(instr.args[0])

    def emit(machine: Allocator) -> int:
        result = machine.overwrite(instr, value)
        machine.load_number(SCRATCH, 2 * bits - 1 if is_leading else bits)
        machine.emit(x.BSR if is_leading else x.BSF, size, result, result)
        machine.emit(x.CMOV[x.EQUAL], 4, result, SCRATCH)
        if is_leading:
            machine.emit_with_immediate(x.XOR, 4, result, bits - 1)
        return result

    return emit


def _byte_swap(selector: Selector, instr: Instr) -> Emit:
    return _in_place(selector, instr, instr.args[0], x.BSWAP, SIZES[instr.type])


def _truncate_to_bool(selector: Selector, instr: Instr) -> Emit:
    """Any other truncation is free."""
    return _with_number(selector, instr, ops.AND, instr.args[0], 4, 1)


def extend(machine: Assembler, register: int, source: Place, size: int, signed: bool) -> None:
    """Widen `size` bytes to all of a register."""
    if size == 8:
        machine.emit(x.LOAD, 8, register, source)
    elif signed:
        machine.emit(x.SIGN_EXTEND[size], 8, register, source)
    else:
        machine.emit(x.ZERO_EXTEND[size], 4, register, source)


def _extension(selector: Selector, instr: Instr) -> Emit:
    type, signed = instr.args[0].type, instr.op is ops.SEXT
    operand = selector.operand(instr.args[0])

    def emit(machine: Allocator) -> int:
        source = machine.operand(operand)
        result = machine.result(instr)
        extend(machine, result, source, SIZES[type], signed and type is not BOOL)
        if signed and type is BOOL:
            machine.emit(x.NEG, 8, 0, result)
        return result

    return emit


RULES: dict[Op, Rule] = {
    **dict.fromkeys((*ARITHMETIC, ops.MUL), _arithmetic),
    **dict.fromkeys(_SHIFTS, _shift),
    **dict.fromkeys((ops.SDIV, ops.UDIV, ops.SREM, ops.UREM, ops.MULTIPLY_HIGH), _through_rax_and_rdx),
    ops.LEADING_ZEROS: _count_zeros,
    ops.TRAILING_ZEROS: _count_zeros,
    ops.BYTE_SWAP: _byte_swap,
    ops.TRUNC: _truncate_to_bool,
    ops.SEXT: _extension,
    ops.ZEXT: _extension,
}
