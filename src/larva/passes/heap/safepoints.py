"""Finds the instructions during which a collection can happen."""

from __future__ import annotations

from larva.ir import PTR, ops
from larva.passes.heap.boundaries import is_threaded, waits
from larva.passes.heap.calls import with_callers

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir import Function, Instr, Module

# C code reaches the collector only through these, unless it can call back or another thread runs.
_COLLECTING_SERVICES = ("larva_gc_collect", "larva_native_allocate", "larva_unwritten_for_file")
_STOPPING_SERVICES = ("larva_poll", "larva_gc_object_count")


class Safepoints:
    """`collecting` has the functions that contain a safepoint, and `indexing` those that compute addresses which an
    optimiser might move out of their object."""

    __slots__ = ("_c_may_collect", "_is_threaded", "collecting", "indexing")

    def __init__(self, module: Module, callers: dict[Function, list[Function]], c_may_collect: bool) -> None:
        self._c_may_collect = c_may_collect
        self._is_threaded = is_threaded(module)
        self.collecting = {function for function in module.functions.values() if self._collects_unseen(function)}
        defined = [function for function in module.functions.values() if function.blocks]
        self.collecting = with_callers([*self.collecting, *filter(self._has_safepoint, defined)], callers)
        self.indexing = with_callers(filter(_indexes, defined), callers)

    def includes(self, instr: Instr) -> bool:
        op = instr.op
        if self._is_threaded and waits(instr):
            return True
        if op is ops.CALL:
            return instr.data in self.collecting
        if op is ops.CALL_INDIRECT:
            return self._c_may_collect or instr.data.prototype is None
        return op is ops.NEW or op is ops.NEW_UNZEROED

    def _has_safepoint(self, function: Function) -> bool:
        return any(self.includes(instr) for block in function.blocks for instr in block.instrs if not instr.op.is_pure)

    def _collects_unseen(self, function: Function) -> bool:
        if function.blocks or "pure" in function.attributes or "noreturn" in function.attributes:
            return False
        if function.name.startswith("larva_"):
            return function.name in _COLLECTING_SERVICES or (self._is_threaded and function.name in _STOPPING_SERVICES)
        return self._c_may_collect or function.signature.prototype is None


def _indexes(function: Function) -> bool:
    for block in function.blocks:
        if any(phi.type is PTR for phi in block.phis):
            return True
        for instr in block.instrs:
            if instr.op is ops.INDEX:
                return True
    return False
