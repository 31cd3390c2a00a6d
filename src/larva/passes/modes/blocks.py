"""Objects as blocks from free lists, for `refcount` and `manual`. The other half is `runtime/modes/blocks.h`."""

from __future__ import annotations

from larva.ir import BOOL, I32, I64, PTR, Block, Builder, Variable, constant, ops
from larva.passes.modes.objects import Heap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir import Class, Instr

STATE = -8
"""Where an object's word of state is, which holds `ONE` for each reference."""
ONE = 2

_LARGEST_EXACT = 256
_BASE, _SPAN, _FREE_LISTS = range(3)  # the words of `larva_blocks`


class Blocks(Heap):
    __slots__ = ()

    def reserve(self, code: Builder, cls: Class, size: Instr, zeroed: bool) -> Instr:
        size = code.binary(ops.SUB, size, constant(I64, STATE))
        if size.op is ops.CONST and size.data <= _LARGEST_EXACT and not zeroed and not self.is_shared:
            block = self.inline(code, f"take.{size.data}", lambda inner: self._write_take(inner, size), [], PTR)
        else:
            block = self.service(code, "block_take", [size, constant(BOOL, zeroed)], PTR)
        code.store(block, constant(I64, ONE), alias="count")
        return code.offset(block, -STATE)

    def require_in_heap(self, code: Builder, reference: Instr) -> None:
        """Return from the function being written unless this is an object in the heap."""
        word = I64 if self.pointer_size == 8 else I32
        state = self.external("blocks")
        base, span = (code.load(word, state, at * self.pointer_size, "blocks.range") for at in (_BASE, _SPAN))
        address = code.resize(code.emit(ops.BITCAST, I64, [reference]), word, signed=False)
        inside, outside = Block(), Block()
        code.branch(code.compare(ops.ULT, code.binary(ops.SUB, address, base), span), inside, outside)
        code.enter(outside)
        code.ret()
        code.enter(inside)

    def _write_take(self, code: Builder, size: Instr) -> None:
        state, head = self.external("blocks"), (_FREE_LISTS + size.data // 8) * self.pointer_size
        block, reuse, refill, done = Variable(PTR), Block(), Block(), Block()
        first = code.load(PTR, state, head, "blocks.free")
        code.branch(code.is_null(first), refill, reuse, expect=False)
        code.enter(reuse)
        code.store(state, code.load(PTR, first), head, "blocks.free")
        code.write(block, first)
        code.jump(done)
        code.enter(refill)
        code.write(block, self.service(code, "block_take", [size, constant(BOOL, 0)], PTR))
        code.enter(done)
        code.ret(code.read(block))
