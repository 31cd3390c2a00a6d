"""A terse way to write straight-line IR in place of an instruction."""

from __future__ import annotations

from larva.ir import graph, ops
from larva.ir.fold import fold
from larva.ir.module import Function, Instr, constant
from larva.ir.types import BOOL, I64, PTR, VOID, Layout, Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from larva.ir import Location
    from larva.ir.ops import Op

_KEEP_WITH_ZERO = frozenset((ops.ADD, ops.SUB, ops.OR, ops.XOR, ops.SHL, ops.SSHR, ops.USHR))


class Writer:
    __slots__ = ("function", "location", "written")

    def __init__(self, function: Function) -> None:
        self.function = function
        self.location: Location | None = function.location
        self.written: list[Instr] = []

    def visit(self) -> Iterator[Instr]:
        """Each instruction, definitions before their uses. It is gone unless it is written again."""
        self.function.blocks = graph.reverse_postorder(self.function)
        for block in self.function.blocks:
            for instr in block.instrs:
                self.location = instr.location
                yield instr
            block.instrs, self.written = self.written, []

    def replace(self, instr: Instr, value: Instr) -> None:
        """Make it a copy of the value, which costs no code and spares finding its uses."""
        instr.op, instr.args, instr.data = ops.BITCAST, [value], None
        self.written.append(instr)

    def add(self, instr: Instr) -> Instr:
        self.written.append(instr)
        return instr

    def emit(self, op: Op, type: Type, *args: Instr, data: object = None) -> Instr:
        folded = fold(op, type, list(args)) if op.is_pure else None
        return folded or self.add(Instr(op, type, list(args), data, self.location))

    def binary(self, op: Op, left: Instr, right: Instr | float) -> Instr:
        if not isinstance(right, Instr):
            right = constant(left.type, right)
        if op.commutes and left.op is ops.CONST:
            left, right = right, left
        if right.op is ops.CONST and right.data == 0 and left.type.is_integer:
            if op in _KEEP_WITH_ZERO:
                return left
            if op is ops.AND or op is ops.MUL or op is ops.MULTIPLY_HIGH:
                return right
        return self.emit(op, left.type, left, right)

    def unary(self, op: Op, value: Instr) -> Instr:
        return self.emit(op, value.type, value)

    def negate(self, value: Instr) -> Instr:
        return self.binary(ops.SUB, constant(value.type, 0), value)

    def compare(self, op: Op, left: Instr, right: Instr | float) -> Instr:
        return self.emit(op, BOOL, left, right if isinstance(right, Instr) else constant(left.type, right))

    def select(self, condition: Instr, if_true: Instr, if_false: Instr) -> Instr:
        if condition.op is ops.CONST:
            return if_true if condition.data else if_false
        return self.emit(ops.SELECT, if_true.type, condition, if_true, if_false)

    def resize(self, value: Instr, type: Type, signed: bool = False) -> Instr:
        if value.type is type:
            return value
        return self.emit(ops.TRUNC if type.bits < value.type.bits else ops.SEXT if signed else ops.ZEXT, type, value)

    def slot(self, size: int, align: int = 16) -> Instr:
        return Instr(ops.SLOT, PTR, [], Layout(size, align))

    def aligned_slot(self, size: int, align: int) -> Instr:
        """Memory with any alignment, even one beyond the stack's."""
        if align <= 16:
            return self.slot(size)
        number = self.emit(ops.BITCAST, I64, self.slot(size + align))
        return self.emit(ops.BITCAST, PTR, self.binary(ops.AND, self.binary(ops.ADD, number, align - 1), -align))

    def load(self, type: Type, address: Instr, offset: int = 0) -> Instr:
        return self.emit(ops.LOAD, type, address, data=(offset, None))

    def store(self, address: Instr, value: Instr, offset: int = 0) -> None:
        self.emit(ops.STORE, VOID, address, value, data=(offset, None))
