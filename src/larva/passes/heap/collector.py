"""What compiled code does for the tracing collector: allocate, initialise, and report stores into old objects."""

from __future__ import annotations

from larva.ir import BOOL, HEADER_SIZE, I8, I64, REF, VOID, address_of, constant, graph, ops
from larva.passes.heap.boundaries import callable_from_c, is_threaded
from larva.passes.heap.calls import blocks_run_at_start, direct_callers
from larva.passes.heap.fast_paths import FastPaths
from larva.passes.heap.layout import CARD_SIZE, size_of_new
from larva.passes.heap.safepoints import Safepoints

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir import Block, Builder, Class, Function, Global, Instr, Layout, Module
    from larva.ir.editor import Editor
    from larva.passes import Settings

_LARGEST_ZEROED_INLINE = 256
_MOST_ZERO_STORES = 6


class Plan:
    """`barriers` has the stores and copies that need one. `initialised` has, for each allocation, a bit for each byte
    that the program stores before anything can look at the object."""

    __slots__ = ("barriers", "initialised")

    def __init__(self) -> None:
        self.barriers: set[Instr] = set()
        self.initialised: dict[Instr, int] = {}


class Collector:
    __slots__ = ("_descriptors", "_is_threaded", "_once", "_optimize", "_pointer_size", "paths", "safepoints")

    def __init__(self, module: Module, settings: Settings, descriptors: dict[Class, Global]) -> None:
        self._descriptors = descriptors
        self._is_threaded = is_threaded(module)
        self._optimize = settings.optimization > 0
        self._pointer_size = settings.target.pointer_size
        # Elsewhere an image that C can call is threaded.
        c_may_collect = settings.target.os == "wasi" and bool(callable_from_c(module))
        callers = direct_callers(module)
        self.safepoints = Safepoints(module, callers, c_may_collect)
        self._once = blocks_run_at_start(module, callers) if self._optimize else set()
        self.paths = FastPaths(module, self._pointer_size)

    def sink_allocations(self, function: Function) -> None:
        """Allocate just before the first use in the block, so that an object comes after those that it is filled with,
        and needs neither zeros nor barriers."""
        if not self._optimize:
            return
        for block in function.blocks:
            waiting: dict[Instr, None] = {}
            instrs = []
            for instr in block.instrs:
                if instr.op is ops.NEW and not instr.args:
                    waiting[instr] = None
                    continue
                if waiting:
                    for new in list(waiting) if instr.op.is_terminator else instr.args:
                        if new in waiting:
                            del waiting[new]
                            instrs.append(new)
                instrs.append(instr)
            block.instrs = instrs

    def plan(self, function: Function) -> Plan:
        plan = Plan()
        # The object allocated since the latest safepoint is still young, as it stands at the start of each block.
        newest_at: dict[Block, Instr | None] = {}
        source_counts = None
        for block in function.blocks:
            newest = newest_at.get(block)
            unseen = None  # `newest`, until anything but a store to it uses it
            for instr in block.instrs:
                op = instr.op
                if op is ops.STORE:
                    target, value = instr.args
                    if value.type is REF and _may_be_in_heap(value) and _may_be_old(target, newest):
                        plan.barriers.add(instr)
                    if self._is_threaded and value.type is REF and _may_be_in_heap(value):
                        _publish(instr, is_private=target is unseen)
                    if target is unseen and value is not unseen:
                        if 0 <= instr.data[0] < _LARGEST_ZEROED_INLINE:
                            plan.initialised[target] |= (1 << value.type.size(self._pointer_size)) - 1 << instr.data[0]
                        continue
                elif op is ops.COPY:
                    if instr.data.references and _may_be_old(instr.args[0], newest):
                        plan.barriers.add(instr)
                elif op is ops.NEW or op is ops.NEW_UNZEROED:
                    newest = unseen = instr
                    plan.initialised[instr] = 0
                elif newest and self.safepoints.includes(instr):
                    newest = unseen = None
                if unseen and unseen in instr.args:
                    unseen = None
            if newest:
                source_counts = source_counts or graph.predecessors(function)
                newest_at.update((target, newest) for target in block.targets if len(source_counts[target]) == 1)
        return plan

    def allocate(self, code: Editor, new: Instr, initialised: int) -> Instr:
        cls = new.data
        count = new.args[0] if new.args else None
        size = size_of_new(code, new)
        is_small = size.op is ops.CONST and size.data <= _LARGEST_ZEROED_INLINE
        if cls.destructor:
            destroy = address_of(self.paths.destroyer(cls.destructor))
            is_late = constant(BOOL, "late" in cls.destructor.attributes)
            memory = code.call(self.paths.allocate_destructible(), size, destroy, is_late)
        elif new.op is ops.NEW and not is_small:
            memory = self.paths.ask_runtime(code, "larva_allocate_zeroed", size)
        else:
            memory = code.call(self.paths.allocate(self._inlines(code)), size)
            if new.op is ops.NEW:
                _zero(code, memory, size.data, initialised | (0xF << cls.length_offset if count else 0))
        code.store(memory, address_of(self._descriptors[cls]), 0, "header")
        if count:
            code.store(memory, count, cls.length_offset, "length")
        return code.emit(ops.BITCAST, REF, [memory])

    def remember_word(self, code: Editor, address: Instr) -> None:
        code.call(self.paths.barrier(self._inlines(code)), address)

    def remember_items(self, code: Editor, target: Instr, item: Layout, size: Instr) -> None:
        first, last = min(item.references), max(item.references)
        if size.op is ops.CONST and size.data == item.size and last - first <= CARD_SIZE:
            for offset in dict.fromkeys((first, last)):
                self.remember_word(code, code.offset(target, offset))
        else:
            code.call(self.paths.range_barrier(), code.offset(target, 0), size)

    def _inlines(self, code: Editor) -> bool:
        """Where speed cannot matter, a call is smaller and quicker to compile."""
        return self._optimize and "cold" not in code.function.attributes and code.original not in self._once


def _zero(code: Builder, memory: Instr, size: int, initialised: int) -> None:
    offsets = [offset for offset in range(HEADER_SIZE, size, 8) if initialised >> offset & 0xFF != 0xFF]
    if len(offsets) > _MOST_ZERO_STORES:
        span = constant(I64, offsets[-1] + 8 - offsets[0])
        code.emit(ops.FILL_BYTES, VOID, [code.offset(memory, offsets[0]), constant(I8, 0), span])
    else:
        for offset in offsets:
            code.store(memory, constant(I64, 0), offset)


def _publish(store: Instr, is_private: bool) -> None:
    """A thread that gets a reference through a data race must still find the object's header, length and fields."""
    if not is_private and _origin(store.args[0]).op is not ops.SLOT:
        store.data = (store.data[0], "atomic")


def _origin(address: Instr) -> Instr:
    while address.op is ops.OFFSET or address.op is ops.INDEX or address.op is ops.BITCAST:
        address = address.args[0]
    return address


def _may_be_in_heap(address: Instr) -> bool:
    return _origin(address).op not in (ops.SLOT, ops.ADDRESS, ops.CONST, ops.UNDEFINED)


def _may_be_old(address: Instr, newest: Instr | None) -> bool:
    origin = _origin(address)
    return origin is not newest and _may_be_in_heap(origin)
