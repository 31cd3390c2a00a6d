"""The few instructions of allocation and of the write barrier, each written once as a function to be inlined."""

from __future__ import annotations

from larva.ir import (
    BOOL,
    I8,
    I32,
    I64,
    PTR,
    REF,
    Block,
    Builder,
    Function,
    Global,
    Layout,
    Signature,
    Variable,
    address_of,
    c_signature,
    constant,
    ops,
)
from larva.passes.heap import layout
from larva.passes.heap.boundaries import is_threaded
from larva.passes.heap.contexts import current_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir import Instr, Module, Type


class FastPaths:
    """Adds each function to the module when it is first asked for."""

    __slots__ = ("_heap", "_is_threaded", "_module", "_pointer_size", "inlined")

    def __init__(self, module: Module, pointer_size: int) -> None:
        self._module = module
        self._pointer_size = pointer_size
        self._is_threaded = is_threaded(module)
        self.inlined: list[Function] = []
        state = module.add_global(Global("larva_heap", Layout(6 * pointer_size, pointer_size)))
        state.external = True
        self._heap = address_of(state)

    def allocate(self, inline: bool) -> Function:
        """Takes a size in whole granules and gives memory that is not zeroed."""
        name = "$heap.allocate" if inline else "$heap.allocate_call"
        if name in self._module.functions:
            return self._module.functions[name]
        code = self._begin(name, Signature((I64,), (PTR,)), inline)
        size = code.function.parameters[0]
        hole = code.call(current_thread(self._module)) if self._is_threaded else self._heap
        start = self._load(code, PTR, layout.CURSOR, hole)
        limit = self._load(code, PTR, layout.LIMIT, hole)
        end = code.index(start, size, 1)
        if self._pointer_size == 8:
            fits = code.compare(ops.ULE, end, limit)
        else:  # the end of a long array could wrap
            room = code.resize(code.binary(ops.SUB, _number(code, limit), _number(code, start)), I32, signed=False)
            fits = code.compare(ops.ULE, size, code.resize(room, I64, signed=False))
        result = Variable(PTR)
        bump, refill, done = Block(), Block(), Block()
        code.branch(fits, bump, refill, expect=True)
        code.enter(bump)
        self._store(code, layout.CURSOR, end, hole)
        code.write(result, start)
        code.jump(done)
        code.enter(refill)
        code.write(result, self.ask_runtime(code, "larva_allocate", size))
        code.enter(done)
        code.ret(code.read(result))
        code.finish()
        return code.function

    def ask_runtime(self, code: Builder, service: str, size: Instr) -> Instr:
        """Call `larva_allocate` or `larva_allocate_zeroed`."""
        if not self._is_threaded:
            return code.call(self._module.add_function(service, c_signature((I64,), PTR)), size)
        thread = code.call(current_thread(self._module))
        return code.call(self._module.add_function(service + "_on", c_signature((I64, PTR), PTR)), size, thread)

    def allocate_destructible(self) -> Function:
        return self._module.add_function("larva_allocate_destructible", c_signature((I64, PTR, BOOL), PTR))

    def destroyer(self, destructor: Function) -> Function:
        """The destructor as a function that the collector's C can call."""
        function = self._module.add_function("$destroy." + destructor.name, c_signature((PTR,)))
        if not function.blocks:
            code = Builder(function)
            code.call(destructor, code.emit(ops.BITCAST, REF, list(function.parameters)))
            code.ret()
            code.finish()
        return function

    def barrier(self, inline: bool) -> Function:
        """Takes the address that a reference was stored at, which need not be in the heap. It never collects."""
        name = "$heap.barrier" if inline else "$heap.barrier_call"
        if name in self._module.functions:
            return self._module.functions[name]
        code = self._begin(name, Signature((PTR,)), inline)
        word = I64 if self._pointer_size == 8 else I32
        address = code.resize(_number(code, code.function.parameters[0]), word, signed=False)
        offset = code.binary(ops.SUB, address, self._load(code, word, layout.BASE))
        number = code.binary(ops.USHR, offset, constant(word, layout.CARD_SIZE.bit_length() - 1))
        in_heap, is_old, done = Block(), Block(), Block()
        code.branch(
            code.compare(ops.ULT, number, self._load(code, word, layout.CARD_COUNT)), in_heap, done, expect=True
        )
        code.enter(in_heap)
        card = code.index(self._load(code, PTR, layout.CARDS), code.resize(number, I64, signed=False), 1)
        state = code.load(I8, card, alias="heap.card")
        code.branch(code.compare(ops.EQ, state, constant(I8, layout.OLD_CARD)), is_old, done, expect=False)
        code.enter(is_old)
        if self._is_threaded:  # listing the card takes atomic operations
            code.call(self.range_barrier(), code.function.parameters[0], constant(I64, 1))
        else:
            code.store(card, constant(I8, layout.DIRTY_CARD), alias="heap.card")
            entry = self._load(code, PTR, layout.DIRTY_END)
            code.store(entry, code.resize(number, I32, signed=False), alias="heap.dirty")
            self._store(code, layout.DIRTY_END, code.offset(entry, 4))
        code.enter(done)
        code.ret()
        code.finish()
        return code.function

    def range_barrier(self) -> Function:
        return self._module.add_function("larva_remember", c_signature((PTR, I64)))

    def _begin(self, name: str, signature: Signature, inline: bool) -> Builder:
        function = self._module.add_function(name, signature, "inline" if inline else "noinline")
        if inline:
            self.inlined.append(function)
        return Builder(function)

    def _load(self, code: Builder, type: Type, word: int, holder: Instr | None = None) -> Instr:
        return code.load(type, holder or self._heap, word * self._pointer_size, f"heap.{word}")

    def _store(self, code: Builder, word: int, value: Instr, holder: Instr | None = None) -> None:
        code.store(holder or self._heap, value, word * self._pointer_size, f"heap.{word}")


def _number(code: Builder, address: Instr) -> Instr:
    return code.emit(ops.BITCAST, I64, [address])
