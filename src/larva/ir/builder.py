"""Writes the body of a function."""

from __future__ import annotations

from larva.ir import graph, ops
from larva.ir.fold import fold
from larva.ir.module import Alias, Block, Class, Function, Instr, Location, Method, constant
from larva.ir.ssa import SsaConstruction, Variable
from larva.ir.types import BOOL, I64, PTR, REF, TUPLE, VOID, Layout, Signature, Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.ir.ops import Op


class Builder:
    """Appends instructions to `block`; call `finish` at the end.

    After a terminator there is no current block until `enter` names one. Code written there is dropped, so a front end
    need not care whether it is reachable.
    """

    __slots__ = ("_dead", "_reached", "_ssa", "block", "function", "location")

    def __init__(self, function: Function) -> None:
        self.function = function
        self.block = Block()
        self.location: Location | None = function.location
        function.blocks.append(self.block)
        self._dead = Block()
        self._reached = {self.block}
        self._ssa = SsaConstruction()

    def finish(self) -> None:
        """Drop unreachable blocks and turn variables into SSA values."""
        self.unreachable()
        self.function.blocks = graph.reverse_postorder(self.function)
        self._ssa.finish(self.function)

    # Values

    def emit(self, op: Op, type: Type, args: list[Instr], data: object = None) -> Instr:
        instr = Instr(op, type, args, data, self.location)
        self.block.instrs.append(instr)
        return instr

    def compute(self, op: Op, type: Type, args: list[Instr]) -> Instr:
        """A pure operation, folded where its operands are constants."""
        return (args[0].op is ops.CONST and fold(op, type, args)) or self.emit(op, type, args)

    def binary(self, op: Op, left: Instr, right: Instr) -> Instr:
        return self.compute(op, left.type, [left, right])

    def compare(self, op: Op, left: Instr, right: Instr) -> Instr:
        return self.compute(op, BOOL, [left, right])

    def negate(self, condition: Instr) -> Instr:
        return self.binary(ops.XOR, condition, constant(BOOL, 1))

    def is_null(self, address: Instr) -> Instr:
        return self.compare(ops.EQ, address, constant(address.type, 0))

    def select(self, condition: Instr, if_true: Instr, if_false: Instr) -> Instr:
        if condition.op is ops.CONST:
            return if_true if condition.data else if_false
        return self.emit(ops.SELECT, if_true.type, [condition, if_true, if_false])

    def resize(self, value: Instr, type: Type, signed: bool) -> Instr:
        """Truncate or extend an integer to `type`."""
        if value.type is type:
            return value
        op = ops.TRUNC if type.bits < value.type.bits else ops.SEXT if signed else ops.ZEXT
        return self.compute(op, type, [value])

    def divide(self, left: Instr, right: Instr, signed: bool, remainder: bool = False) -> Instr:
        """Integer division that panics on a zero divisor, and wraps where the quotient does not fit."""
        type = left.type
        zero = constant(type, 0)
        self.panic_if(self.compare(ops.EQ, right, zero), "division by zero")
        if not signed:
            return self.binary(ops.UREM if remainder else ops.UDIV, left, right)
        op = ops.SREM if remainder else ops.SDIV
        if right.op is ops.CONST and right.data != -1:
            return self.binary(op, left, right)
        # No branch, so that equal divisions merge and an unchanging divisor is tested once, outside its loop.
        is_minus_one = self.compare(ops.EQ, right, constant(type, -1))
        result = self.binary(op, left, self.select(is_minus_one, constant(type, 1), right))
        return result if remainder else self.select(is_minus_one, self.binary(ops.SUB, zero, left), result)

    def read(self, variable: Variable) -> Instr:
        return self._ssa.read(variable, self.block)

    def write(self, variable: Variable, value: Instr) -> None:
        variable.at_end[self.block] = value

    # Memory

    def slot(self, layout: Layout) -> Instr:
        slot = Instr(ops.SLOT, PTR, [], layout)
        self.function.slots.append(slot)
        return slot

    def offset(self, base: Instr, offset: int) -> Instr:
        return base if offset == 0 and base.type is PTR else self.emit(ops.OFFSET, PTR, [base], offset)

    def index(self, base: Instr, index: Instr, scale: int, offset: int = 0) -> Instr:
        return self.emit(ops.INDEX, PTR, [base, index], (scale, offset))

    def load(self, type: Type, address: Instr, offset: int = 0, alias: Alias = None) -> Instr:
        return self.emit(ops.LOAD, type, [address], (offset, alias))

    def store(self, address: Instr, value: Instr, offset: int = 0, alias: Alias = None) -> None:
        self.emit(ops.STORE, VOID, [address, value], (offset, alias))

    def copy(self, to: Instr, source: Instr, layout: Layout, count: Instr | None = None) -> None:
        self.emit(ops.COPY, VOID, [to, source, count or constant(I64, 1)], layout)

    def clear(self, to: Instr, layout: Layout, count: Instr | None = None) -> None:
        self.emit(ops.CLEAR, VOID, [to, count or constant(I64, 1)], layout)

    def new(self, cls: Class, count: Instr | None = None) -> Instr:
        """A zeroed object; `count` is its number of elements, if its class has any."""
        return self.emit(ops.NEW, REF, [count] if count else [], cls)

    # Checks

    def check_null(self, reference: Instr) -> None:
        if reference.op not in (ops.NEW, ops.NEW_UNZEROED, ops.ADDRESS):
            self.emit(ops.CHECK_NULL, VOID, [reference])

    def check_index(self, index: Instr, length: Instr) -> None:
        self.emit(ops.CHECK_INDEX, VOID, [index, length])

    def panic_if(self, condition: Instr, reason: str, number: Instr | None = None) -> None:
        if condition.op is not ops.CONST or condition.data:
            self.emit(ops.PANIC_IF, VOID, [condition, number] if number else [condition], reason)

    # Calls

    def call(self, function: Function, *args: Instr) -> Instr:
        return self.emit(ops.CALL, function.signature.result_type, list(args), function)

    def call_indirect(self, signature: Signature, address: Instr, *args: Instr) -> Instr:
        return self.emit(ops.CALL_INDIRECT, signature.result_type, [address, *args], signature)

    def call_method(self, method: Method, *args: Instr) -> Instr:
        return self.emit(ops.CALL_METHOD, method.signature.result_type, list(args), method)

    def results(self, call: Instr) -> list[Instr]:
        """The values that the call just made gives, however many there are."""
        if call.type is not TUPLE:
            return [] if call.type is VOID else [call]
        types = signature_of(call).results
        return [self.emit(ops.RESULT, type, [call], index) for index, type in enumerate(types)]

    def catch(self, call: Instr) -> Instr:
        """What the call just made threw, or null."""
        return self.emit(ops.CATCH, REF, [call])

    # Control

    @property
    def is_reachable(self) -> bool:
        return self.block is not self._dead

    def enter(self, block: Block) -> None:
        """Go on in `block`, falling into it from the current one. If nothing leads there yet, its code is dropped."""
        self.jump(block)
        if block in self._reached:
            self.block = block

    def jump(self, target: Block) -> None:
        self._end(ops.JUMP, [], [target])

    def branch(self, condition: Instr, if_true: Block, if_false: Block, expect: bool | None = None) -> None:
        if condition.op is ops.CONST:
            self.jump(if_true if condition.data else if_false)
        else:
            self._end(ops.BRANCH, [condition], [if_true, if_false], expect)

    def switch(self, value: Instr, cases: dict[int, Block], default: Block) -> None:
        self._end(ops.SWITCH, [value], [default, *cases.values()], [value.type.wrap(case) for case in cases])

    def ret(self, *values: Instr) -> None:
        self._end(ops.RETURN, list(values))

    def throw(self, exception: Instr) -> None:
        self._end(ops.THROW, [exception])

    def unreachable(self) -> None:
        self._end(ops.UNREACHABLE, [])

    def _end(self, op: Op, args: list[Instr], targets: Sequence[Block] = (), data: object = None) -> None:
        if self.block is self._dead:
            return
        self.emit(op, VOID, args, data)
        self.block.targets = list(targets)
        self._reached.update(targets)
        self.block = self._dead


def signature_of(call: Instr) -> Signature:
    signature: Signature = call.data if call.op is ops.CALL_INDIRECT else call.data.signature
    return signature
