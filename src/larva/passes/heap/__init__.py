"""The passes that know how objects are laid out and collected. Their other half is `runtime/heap`."""

from __future__ import annotations

from larva.passes.heap.boundaries import guard_boundaries, is_threaded
from larva.passes.heap.layout import DESCRIPTOR_SIZE, add_root_table, describe
from larva.passes.heap.objects import expand_objects
from larva.passes.heap.statics import make_allocations_static, needs_collector

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir import Class, Function, Global, Module
    from larva.passes import Settings

__all__ = [
    "DESCRIPTOR_SIZE",
    "describe",
    "expand",
    "guard_boundaries",
    "is_threaded",
    "make_allocations_static",
    "needs_collector",
]


def expand(module: Module, settings: Settings, descriptors: dict[Class, Global]) -> list[Function]:
    """Turn what is left of the object model into plain operations. Gives the fast paths, to be inlined."""
    functions = [function for function in module.functions.values() if function.blocks]
    is_wasm = settings.target.os == "wasi"
    collector = threads = None
    if needs_collector(module) or not settings.whole_program:
        from larva.passes.heap.collector import Collector
        from larva.passes.heap.roots import keep_roots_visible, store_roots_in_frame

        if is_threaded(module):
            from larva.passes.heap.threads import Threads

            threads = Threads(module)
            threads.add_polls()
        add_root_table(module, settings.target.pointer_size)
        collector = Collector(module, settings, descriptors)
        for function in functions:
            if function in collector.safepoints.collecting:
                collector.sink_allocations(function)
                if threads and function in threads.waiting:
                    threads.keep_arguments(function)
                    store_roots_in_frame(function, threads.waiting[function], collector.safepoints)
                keep_roots_visible(function, collector.safepoints, spill=is_wasm)
    for function in functions:
        expand_objects(function, collector)
    if threads:
        from larva.passes.heap.contexts import pass_contexts

        for function in threads.waiting:
            threads.add_transitions(function)
        pass_contexts(module)
    if is_wasm:
        from larva.passes.heap.depth import check_depth

        check_depth(module)
    return collector.paths.inlined if collector else []
