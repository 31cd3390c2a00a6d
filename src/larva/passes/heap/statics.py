"""Spares the collector to programs that allocate a fixed handful of objects."""

from __future__ import annotations

from larva.ir import Global, Layout, address_of, graph, ops
from larva.passes.heap.calls import address_taken, blocks_run_once, direct_callers
from larva.passes.heap.layout import object_size

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir import Function, Instr, Module
    from larva.passes import Settings

# Static objects take room in the file: past this the collector is the smaller choice.
_MOST_STATIC_BYTES = 8 << 10


def needs_collector(module: Module) -> bool:
    return _calls_collector(module) or any(_allocations(function) for function in module.functions.values())


def make_allocations_static(module: Module, settings: Settings) -> None:
    """If every allocation runs at most once and has a known size, give each its own piece of static memory."""
    if not settings.whole_program or _calls_collector(module):
        return
    sites = {function: found for function in module.functions.values() if (found := _allocations(function))}
    allocations = [new for found in sites.values() for new in found]
    if not allocations or any(
        new.data.destructor or (new.args and new.args[0].op is not ops.CONST) or _count(new) < 0 for new in allocations
    ):
        return
    if sum(object_size(new.data, _count(new)) for new in allocations) > _MOST_STATIC_BYTES:
        return
    if not _runs_once(module, list(sites)):
        return
    for function, found in sites.items():
        statics = {new: address_of(_add_static_object(module, new)) for new in found}
        for block in function.blocks:
            block.instrs = [instr for instr in block.instrs if instr not in statics]
        graph.substitute(function, statics)


def _calls_collector(module: Module) -> bool:
    # On WebAssembly native memory is carved from the heap.
    prefixes = ("larva_gc_", "larva_native_") if module.target == "wasm" else ("larva_gc_",)
    return any(name.startswith(prefixes) for name in module.functions)


def _allocations(function: Function) -> list[Instr]:
    new, unzeroed = ops.NEW, ops.NEW_UNZEROED
    return [instr for block in function.blocks for instr in block.instrs if instr.op is new or instr.op is unzeroed]


def _count(new: Instr) -> int:
    return int(new.args[0].data) if new.args else 0


def _runs_once(module: Module, allocating: list[Function]) -> bool:
    entry = module.entry.function if module.entry else None
    starts = [start for start in (module.initializer, entry, module.on_uncaught) if start]
    once = blocks_run_once(starts, direct_callers(module), address_taken(module))
    repeated = (block for function in allocating for block in function.blocks if block not in once)
    return not any(instr.op is ops.NEW or instr.op is ops.NEW_UNZEROED for block in repeated for instr in block.instrs)


def _add_static_object(module: Module, new: Instr) -> Global:
    cls, count = new.data, _count(new)
    references = cls.layout.references
    data = b""
    if cls.element:
        starts = (cls.layout.size + index * cls.element.size for index in range(count if cls.element.references else 0))
        references += tuple(start + offset for start in starts for offset in cls.element.references)
        data = bytes(cls.length_offset) + count.to_bytes(4, "little")
    layout = Layout(object_size(cls, count), 8, references)
    return module.add_global(Global(f"$object.{len(module.globals)}", layout, data, cls=cls))
