"""Who calls whom."""

from __future__ import annotations

from larva.ir import Function, graph, ops
from larva.ir.dominance import blocks_in_loops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from larva.ir import Block, Module

STARTS = ("larva_main", "larva_entry", "larva_entry_f64", "larva_initialize")
"""The functions through which the runtime starts an image."""


def direct_callers(module: Module) -> dict[Function, list[Function]]:
    """The caller of each direct call, by its callee."""
    callers: dict[Function, list[Function]] = {}
    for function in module.functions.values():
        for block in function.blocks:
            for instr in block.instrs:
                if instr.op is ops.CALL:
                    callers.setdefault(instr.data, []).append(function)
    return callers


def with_callers(functions: Iterable[Function], callers: Mapping[Function, list[Function]]) -> set[Function]:
    """These functions, and all from which direct calls lead to one of them."""
    work = list(functions)
    found = set(work)
    while work:
        for caller in callers.get(work.pop(), ()):
            if caller not in found:
                found.add(caller)
                work.append(caller)
    return found


def blocks_run_once(
    starts: Iterable[Function], callers: Mapping[Function, list[Function]], taken: set[Function]
) -> set[Block]:
    """The blocks that one chain of calls leads to from a start, without passing a loop. Each start is run once."""
    listed = list(starts)
    work = [start for start in listed if listed.count(start) == 1 and start not in callers]
    found: set[Block] = set()
    while work:
        function = work.pop()
        if not function.blocks or function.exported or function in taken:
            continue
        order = graph.reverse_postorder(function)
        for block in set(order) - blocks_in_loops(order):
            found.add(block)
            callees = (instr.data for instr in block.instrs if instr.op is ops.CALL)
            work += [callee for callee in callees if len(callers[callee]) == 1 and callee not in listed]
    return found


def blocks_run_at_start(module: Module, callers: Mapping[Function, list[Function]]) -> set[Block]:
    """Those that run at most once, in a module that has its entry wrappers."""
    starts = [each for name in STARTS if (each := module.functions.get(name)) and each not in callers]
    return blocks_run_once(starts, callers, address_taken(module))


def address_taken(module: Module) -> set[Function]:
    """The functions that can be called other than by name."""
    symbols = [symbol for variable in module.globals.values() for symbol in variable.addresses.values()]
    for cls in module.classes.values():
        symbols += cls.methods.values()
        if cls.destructor:
            symbols.append(cls.destructor)
    for function in module.functions.values():
        symbols += [arg.data for instr in function.instrs() for arg in instr.args if arg.op is ops.ADDRESS]
    return {symbol for symbol in symbols if isinstance(symbol, Function)}
