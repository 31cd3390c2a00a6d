"""Keeps one of each set of identical functions, as specialised generics often are."""

from __future__ import annotations

from larva.ir import Function, Instr, Layout, Method, Signature, ops
from larva.passes.optimise.knowledge import callees_first
from larva.passes.program import Program, is_linkable
from larva.passes.reachability import functions_with_known_address

_REPORT_POSITION = frozenset((ops.CHECK_NULL, ops.CHECK_INDEX, ops.PANIC_IF))


def merge_identical_functions(program: Program) -> None:
    """Callees come first, so that functions which differ only in calling twins are twins too."""
    if not program.settings.whole_program or program.settings.debug:
        return
    module = program.module
    outlines: dict[object, list[Function]] = {}
    for function in program.definitions():
        if not function.signature.prototype and not is_linkable(function):
            outline = (function.signature.parameters, *[len(block.instrs) for block in function.blocks])
            outlines.setdefault(outline, []).append(function)
    candidates = {function for similar in outlines.values() if len(similar) > 1 for function in similar}
    if not candidates:
        return
    candidates.difference_update(functions_with_known_address(program))  # addresses can be compared
    candidates.difference_update((module.initializer, module.on_uncaught, module.entry and module.entry.function))
    firsts: dict[object, Function] = {}
    twins: dict[Function, Function] = {}
    for function in callees_first(program):
        if function in candidates:
            first = firsts.setdefault(_fingerprint(function, twins), function)
            if first is not function:
                twins[function] = first
                del module.functions[function.name]
    if not twins:
        return
    for function in program.definitions():
        for block in function.blocks:
            for instr in block.instrs:
                if instr.op is ops.CALL or instr.op is ops.GUARD:
                    instr.data = twins.get(instr.data, instr.data)
    for cls in program.instantiated:
        cls.methods = {selector: twins.get(method, method) for selector, method in cls.methods.items()}
        if cls.destructor:
            cls.destructor = twins.get(cls.destructor, cls.destructor)
    program.set_instantiated(program.instantiated)


def _fingerprint(function: Function, twins: dict[Function, Function]) -> object:
    values = [*function.parameters, *function.slots, *function.instrs()]
    numbers: dict[object, int] = {item: number for number, item in enumerate([*values, *function.blocks])}

    def operand(value: Instr) -> object:
        if value in numbers:
            return numbers[value]
        return (
            value.op,
            value.type,
            value.data.hex() if isinstance(value.data, float) and value.data == value.data else value.data,
        )

    def details(instr: Instr) -> object:
        data = instr.data
        if instr.op is ops.PHI:
            return tuple([numbers[source] for source in data])
        if instr.op in _REPORT_POSITION:
            return data, instr.location
        if isinstance(data, Function):
            return "itself" if data is function else twins.get(data, data)
        if isinstance(data, Layout):
            return data.size, data.align, tuple(data.references)
        if isinstance(data, Method):
            return data.owner, data.selector
        if isinstance(data, Signature):
            return data.parameters, data.results, data.prototype
        return tuple(data) if isinstance(data, list) else data

    return (
        function.signature.results,
        frozenset(function.attributes),
        *[(instr.op, instr.type, details(instr), *map(operand, instr.args)) for instr in values],
        *[tuple([numbers[target] for target in block.targets]) for block in function.blocks],
    )
