"""Turns running out of stack into a panic on WebAssembly, where the engine would trap."""

from __future__ import annotations

from larva.ir import I32, I64, PTR, VOID, Global, Instr, Layout, address_of, c_signature, constant, ops
from larva.ir.editor import Editor
from larva.passes.heap.boundaries import callable_from_c
from larva.passes.heap.calls import address_taken

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir import Function, Module

_LARGEST_UNCHECKED_FRAME = 16 << 10  # in linear memory
_LINEAR_STACK_SIZE = 8 << 20
_FRAME_ALIGNMENT = 16


def check_depth(module: Module) -> None:
    """A function that may recurse takes its frame's size from `larva_stack_room` while it runs."""
    recursive = _possibly_recursive(module)
    for function in list(module.functions.values()):
        if function.blocks and (function in recursive or _slot_bytes(function) > _LARGEST_UNCHECKED_FRAME):
            _check(module, function)


def _possibly_recursive(module: Module) -> set[Function | None]:
    """What is left of the call graph once callers of nothing, and functions that nothing calls, are peeled off.

    None stands for the callee of an indirect call.
    """
    callees: dict[Function | None, set[Function | None]] = {None: set(address_taken(module))}
    callbacks = callable_from_c(module)
    for function in module.functions.values():
        calls = (instr for block in function.blocks for instr in block.instrs if instr.op.is_call)
        callees[function] = {call.data if call.op is ops.CALL else None for call in calls}
        if not function.blocks and not function.name.startswith("larva_"):
            callees[function] = set(callbacks)
    callers: dict[Function | None, set[Function | None]] = {node: set() for node in callees}
    for node, targets in callees.items():
        targets &= callers.keys()
        for target in targets:
            callers[target].add(node)
    left = set(callees)
    work = list(callees)
    while work:
        node = work.pop()
        if node in left and not (callees[node] and callers[node]):
            left.remove(node)
            for neighbours, their_edges in ((callees[node], callers), (callers[node], callees)):
                for neighbour in neighbours:
                    their_edges[neighbour].discard(node)
                    work.append(neighbour)
    return left


def _slot_bytes(function: Function) -> int:
    return sum(slot.data.size for slot in function.slots)


def _estimate_frame(function: Function) -> int:
    """At worst the engine's frame holds each parameter and address, and each value that outlives a block or call."""
    shared = set(function.parameters)
    for block in function.blocks:
        shared.update(block.phis)
        recent: set[Instr] = set()
        for instr in block.instrs:
            shared.update(arg for arg in instr.args if arg not in recent and arg.op is not ops.CONST)
            if instr.op.is_call:
                recent.clear()
            recent.add(instr)
    return 64 + 8 * len(shared)


def _check(module: Module, function: Function) -> None:
    panic = module.add_function("larva_panic_stack_overflow", c_signature(()), "noreturn", "cold")
    room = _runtime_word(module, "larva_stack_room")
    cost, slot_bytes = _estimate_frame(function), _slot_bytes(function)
    entry = function.blocks[0]
    body, entry.instrs = entry.instrs, []
    code = Editor(function)
    code.location = function.location
    before = code.load(I32, room, alias="stack.room")
    after = code.binary(ops.SUB, before, constant(I32, cost))
    code.emit(ops.GUARD, VOID, [code.compare(ops.SLT, after, constant(I32, 0))], panic)
    code.store(room, after, alias="stack.room")
    if slot_bytes > cost - _FRAME_ALIGNMENT:  # a smaller frame in linear memory cannot run out first
        here = code.emit(ops.BITCAST, I64, [code.slot(Layout(1, 1))])
        limit = code.emit(ops.BITCAST, I64, [code.load(PTR, _runtime_word(module, "larva_stack_limit"))])
        spare = code.binary(ops.SUB, code.binary(ops.SUB, here, limit), constant(I64, slot_bytes))
        code.emit(ops.GUARD, VOID, [code.compare(ops.ULT, constant(I64, _LINEAR_STACK_SIZE), spare)], panic)
    entry.instrs += body
    for block in function.blocks:
        if block.instrs[-1].op is ops.RETURN:
            block.instrs.insert(
                -1, Instr(ops.STORE, VOID, [room, before], (0, "stack.room"), block.instrs[-1].location)
            )


def _runtime_word(module: Module, name: str) -> Instr:
    if name not in module.globals:
        module.add_global(Global(name, Layout(4, 4))).external = True
    return address_of(module.globals[name])
