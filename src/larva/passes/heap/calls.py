"""Who calls whom."""

from __future__ import annotations

from larva.ir import Function, ops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping

    from larva.ir import Module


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
