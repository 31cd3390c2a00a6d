"""What the modes have in common: making objects, calling destructors, and reaching the runtime."""

from __future__ import annotations

from larva.ir import (
    HEADER_SIZE,
    I8,
    I32,
    I64,
    PTR,
    REF,
    VOID,
    Block,
    Builder,
    Function,
    Global,
    Layout,
    Signature,
    address_of,
    c_signature,
    constant,
    ops,
)
from larva.ir.editor import Editor
from larva.passes.heap import is_threaded
from larva.passes.heap.calls import blocks_run_at_start, direct_callers
from larva.passes.heap.layout import size_of_new

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from larva.ir import Class, Instr, Type
    from larva.passes.program import Program

_LARGEST_ZEROED_INLINE = 128
_DESTRUCTOR_FIELD = 20  # in a descriptor
_EXPANDED = frozenset((ops.NEW, ops.NEW_UNZEROED, ops.COPY, ops.CLEAR))


class Heap:
    """A mode's way of getting memory. With `is_shared` several threads may use it at once.

    `once` has the blocks that run at most once.
    """

    __slots__ = ("is_shared", "module", "once", "pointer_size", "program")

    def __init__(self, program: Program) -> None:
        self.program = program
        self.module = program.module
        self.pointer_size = program.settings.target.pointer_size
        self.is_shared = is_threaded(program.module)
        self.once = blocks_run_at_start(self.module, direct_callers(self.module))

    def reserve(self, code: Builder, cls: Class, size: Instr, zeroed: bool) -> Instr:
        """The address at which to make an object."""
        raise NotImplementedError

    def service(self, code: Builder, name: str, args: list[Instr], result: Type | None = None) -> Instr:
        """Call a function of the runtime."""
        args = [code.offset(arg, 0) if arg.type is REF else arg for arg in args]
        signature = c_signature(tuple(arg.type for arg in args), result)
        return code.call(self.module.add_function("larva_" + name, signature), *args)

    def external(self, name: str) -> Instr:
        """The address of a variable of the runtime."""
        name = "larva_" + name
        if name not in self.module.globals:
            self.module.add_global(Global(name, Layout(1024))).external = True
        return address_of(self.module.globals[name])

    def inline(
        self,
        code: Builder,
        name: str,
        write: Callable[[Builder], object],
        args: list[Instr],
        result: Type | None = None,
        is_rare: bool = False,
    ) -> Instr:
        """Call a helper that `write` defines at its first use. It will be inlined unless speed cannot matter."""
        is_rare = is_rare or not self.program.settings.optimization
        is_rare = is_rare or code.block in self.once or "cold" in code.function.attributes
        signature = Signature(tuple(arg.type for arg in args), (result,) if result else ())
        helper = self.module.add_function(
            f"$heap.{name}{'_call' * is_rare}", signature, "noinline" if is_rare else "inline"
        )
        if not helper.blocks:
            inner = Builder(helper)
            write(inner)
            inner.ret()
            inner.finish()
        return code.call(helper, *args)

    def expand_objects(self) -> None:
        """Turn allocations, copies and clears into plain operations."""
        for function in self.program.definitions():
            initialised = _initialised_bytes(function, self.pointer_size)
            code = Editor(function)
            for instr in code.visit(_EXPANDED):
                if instr in initialised:
                    code.replace(instr, self._allocate(code, instr, initialised[instr]))
                    continue
                size = code.binary(ops.MUL, instr.args[-1], constant(I64, instr.data.size))
                if instr.op is ops.CLEAR:
                    code.emit(ops.FILL_BYTES, VOID, [instr.args[0], constant(I8, 0), size])
                else:
                    code.emit(ops.MOVE_BYTES, VOID, [*instr.args[:2], size])

    def _allocate(self, code: Builder, new: Instr, initialised: int) -> Instr:
        cls = new.data
        count = new.args[0] if new.args else None
        size = size_of_new(code, new)
        is_small = size.op is ops.CONST and size.data <= _LARGEST_ZEROED_INLINE
        memory = self.reserve(code, cls, size, zeroed=new.op is ops.NEW and not is_small)
        if new.op is ops.NEW and is_small:
            for offset in range(HEADER_SIZE, size.data, 8):
                if initialised >> offset & 0xFF != 0xFF:
                    code.store(memory, constant(I64, 0), offset)
        code.store(memory, address_of(self.program.descriptors[cls]), 0, "header")
        if count:
            code.store(memory, count, cls.length_offset, "length")
        return code.emit(ops.BITCAST, REF, [memory])

    def add_destroyer(self, name: str, signature: Signature) -> Function:
        """Number the destructors in the descriptors, and add a function that runs that of the object given."""
        numbers: dict[Function, int] = {}
        for cls, descriptor in self.program.descriptors.items():
            if cls.destructor:
                field = numbers.setdefault(cls.destructor, len(numbers) + 1).to_bytes(4, "little")
                data = descriptor.data
                descriptor.data = data[:_DESTRUCTOR_FIELD] + field + data[_DESTRUCTOR_FIELD + 4 :]
        code = Builder(self.module.add_function(name, signature))
        if numbers:
            (address,) = code.function.parameters
            cases, done = {number: Block() for number in numbers.values()}, Block()
            code.switch(code.load(I32, code.load(PTR, address, 0, "header"), _DESTRUCTOR_FIELD), cases, done)
            for destructor, number in numbers.items():
                code.enter(cases[number])
                code.call(destructor, code.emit(ops.BITCAST, REF, [address]))
                code.jump(done)
            code.enter(done)
        code.ret()
        code.finish()
        return code.function


def _initialised_bytes(function: Function, pointer_size: int) -> dict[Instr, int]:
    """For each allocation, a bit for each byte that is stored before anything can look at the object."""
    found: dict[Instr, int] = {}
    for block in function.blocks:
        unseen: set[Instr] = set()
        for instr in block.instrs:
            if instr.op is ops.NEW or instr.op is ops.NEW_UNZEROED:
                found[instr] = 0
                if not instr.data.destructor:
                    unseen.add(instr)
            elif instr.op is ops.STORE and instr.args[0] in unseen and 0 <= instr.data[0] < _LARGEST_ZEROED_INLINE:
                found[instr.args[0]] |= (1 << instr.args[1].type.size(pointer_size)) - 1 << instr.data[0]
                unseen.discard(instr.args[1])
            elif unseen:
                unseen.difference_update(instr.args)
    return found
