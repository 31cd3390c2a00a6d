"""Lets one thread collect while the others run: they stop at polls, and count as stopped while they wait for C.

The runtime's half, with the reason why this is safe, is `runtime/heap/threads.c`.

    larva_save_registers(&suspension)          once, outside any loop
    thread.waiting = &suspension
    result = puts(s)
    thread.waiting = null
    if larva_world.checks_returns: larva_resume(&suspension, thread)

A function that does this is never inlined, and stores the references that it needs afterwards in its frame. Those of
its callers are on the stack or among the saved registers, so nothing that the collector must see changes during a call.
"""

from __future__ import annotations

from larva.ir import (
    I32,
    PTR,
    REF,
    VOID,
    Block,
    Builder,
    Global,
    Instr,
    Layout,
    Signature,
    address_of,
    c_signature,
    constant,
    graph,
    ops,
)
from larva.ir.dominance import blocks_in_loops, immediate_dominators
from larva.ir.editor import Editor
from larva.passes.heap import layout
from larva.passes.heap.boundaries import waits
from larva.passes.heap.calls import address_taken
from larva.passes.heap.contexts import current_thread

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir import Function, Module, Type

_ORDERINGS = (ops.SLT, ops.SLE, ops.ULT, ops.ULE)


class Threads:
    """`waiting` has, for each function that makes any, the calls during which it counts as stopped."""

    __slots__ = ("_module", "_poll", "_resume", "_world", "waiting")

    def __init__(self, module: Module) -> None:
        self._module = module
        world = module.add_global(Global("larva_world", Layout(8, 4)))
        world.external = True
        self._world = address_of(world)
        defined = [function for function in module.functions.values() if function.blocks]
        self.waiting = {each: calls for each in defined if (calls := set(filter(waits, each.instrs())))}
        self._poll = self._add_check("$poll", layout.IS_STOPPING, "volatile", "larva_poll", ())
        self._resume = self._add_check("$resume", layout.CHECKS_RETURNS, "atomic", "larva_resume", (PTR, PTR))

    def _add_check(self, name: str, flag: int, alias: str, service: str, parameters: tuple[Type, ...]) -> Function:
        code = Builder(self._module.add_function(name, Signature(parameters), "inline"))
        raised, done = Block(), Block()
        is_raised = code.compare(ops.NE, code.load(I32, self._world, flag, alias), constant(I32, 0))
        code.branch(is_raised, raised, done, expect=False)
        code.enter(raised)
        code.call(self._module.add_function(service, c_signature(parameters), "cold"), *code.function.parameters)
        code.enter(done)
        code.ret()
        code.finish()
        return code.function

    def add_polls(self) -> None:
        """Put a safepoint in each loop and each cycle of calls that might otherwise run for long without one."""
        recursive = _cycle_heads(self._module)
        for function in self._module.functions.values():
            if function.blocks:
                for block in _loop_heads(function) + function.blocks[: function in recursive]:
                    block.instrs.insert(0, Instr(ops.CALL, VOID, [], self._poll, block.instrs[0].location))

    def keep_arguments(self, function: Function) -> None:
        """C cannot be relied on to keep a reference where the collector looks."""
        calls = self.waiting[function]
        code = Editor(function)
        for instr in code.visit({ops.CALL, ops.CALL_INDIRECT}):
            code.keep(instr)
            for arg in instr.args if instr in calls else ():
                if arg.type is REF:
                    code.emit(ops.KEEP_ALIVE, VOID, [arg])

    def add_transitions(self, function: Function) -> None:
        calls = self.waiting[function]
        function.attributes = function.attributes - {"inline"} | {"noinline"}
        code = Editor(function)
        suspension = code.slot(Layout(layout.SUSPENSION_SIZE))
        save = self._module.add_function("larva_save_registers", c_signature((PTR,)))
        for block, position in _places_to_save(function, calls):
            block.instrs.insert(position, Instr(ops.CALL, VOID, [suspension], save, block.instrs[position].location))
        for instr in code.visit({ops.CALL, ops.CALL_INDIRECT}):
            if instr not in calls:
                code.keep(instr)
                continue
            thread = code.call(current_thread(self._module))
            code.store(thread, suspension, layout.WAITING, "atomic")
            code.keep(instr)
            code.store(thread, constant(PTR, 0), layout.WAITING, "atomic")
            code.call(self._resume, suspension, thread)


def _places_to_save(function: Function, calls: set[Instr]) -> list[tuple[Block, int]]:
    """Before the first call of a block, or before the loop that holds it, unless an earlier place is always passed."""
    order = graph.reverse_postorder(function)
    parents = immediate_dominators(order, graph.predecessors(function))
    looping = blocks_in_loops(order)
    outside = list(range(len(order)))  # each block's closest dominator that is in no loop
    positions: dict[int, int] = {}
    for number, block in enumerate(order):
        if block in looping:
            outside[number] = outside[parents[number]]
        first = next((position for position, instr in enumerate(block.instrs) if instr in calls), None)
        if first is not None:
            positions.setdefault(outside[number], len(order[outside[number]].instrs) - 1 if block in looping else first)
    is_saved = [False] * len(order)
    places = []
    for number, block in enumerate(order):
        is_saved[number] = is_saved[parents[number]]
        if number in positions and not is_saved[number]:
            is_saved[number] = True
            places.append((block, positions[number]))
    return places


def _loop_heads(function: Function) -> list[Block]:
    """The first blocks of the loops that need a poll."""
    order = graph.reverse_postorder(function)
    numbers = {block: number for number, block in enumerate(order)}
    edges = [(numbers[to], end) for end, block in enumerate(order) for to in block.targets if numbers[to] <= end]
    if not edges:
        return []
    parents = immediate_dominators(order, graph.predecessors(function))
    # For each block, its closest dominator with a safepoint that is sure to notice a stop.
    stopping = [-1] * len(order)
    for number, block in enumerate(order):
        stops = any(instr.op is ops.NEW or instr.op is ops.NEW_UNZEROED or waits(instr) for instr in block.instrs)
        stopping[number] = number if stops else stopping[parents[number]]
    starts = {start for start, _ in edges}
    heads: dict[Block, None] = {}
    for start, end in edges:
        is_innermost = not any(number in starts for number in range(start + 1, end + 1))
        if stopping[end] < start and not (is_innermost and _walks_an_array(order[start : end + 1])):
            heads[order[start]] = None
    return list(heads)


def _walks_an_array(blocks: list[Block]) -> bool:
    """Whether a loop counts an i32 up to a limit, indexes and calls nothing. It is as brief as a copy of the array, and
    a poll would keep it from being vectorised."""
    head, latch = blocks[0], blocks[-1]
    instrs = [instr for block in blocks for instr in block.instrs]
    if any(instr.op.is_call and not (instr.op is ops.CALL and "pure" in instr.data.attributes) for instr in instrs):
        return False
    counters = set()
    for phi in head.phis:
        following = phi.args[phi.data.index(latch)]
        steps = phi.type is I32 and following.op in (ops.ADD, ops.SUB) and following.args[0] is phi
        if steps and following.args[1].op is ops.CONST and following.args[1].data:
            counters |= {phi, following}
    exits = [block.instrs[-1] for block in (head, latch) if any(target not in blocks for target in block.targets)]
    tests = [end.args[0] for end in exits if end.op is ops.BRANCH and end.args[0].op in _ORDERINGS]
    return any(not counters.isdisjoint(test.args) for test in tests) and any(each.op is ops.INDEX for each in instrs)


def _cycle_heads(module: Module) -> set[Function]:
    """Some functions, such that each cycle of calls passes through one. None stands for any indirect call."""
    taken = address_taken(module)
    callees: dict[Function | None, list[Function | None]] = {
        function: [
            instr.data if instr.op is ops.CALL else None
            for instr in function.instrs()
            if instr.op is ops.CALL or (instr.op is ops.CALL_INDIRECT and not instr.data.prototype)
        ]
        for function in module.functions.values()
    }
    callees[None] = [each for each in module.functions.values() if each in taken and not each.signature.prototype]
    is_open: dict[Function | None, bool] = {}
    heads = set()
    for root in callees:
        if root in is_open:
            continue
        is_open[root] = True
        path = [(root, iter(callees[root]))]
        while path:
            caller, rest = path[-1]
            for callee in rest:
                if callee not in is_open:
                    is_open[callee] = True
                    path.append((callee, iter(callees[callee])))
                    break
                if is_open[callee] and (head := callee or caller):
                    heads.add(head)
            else:
                is_open[path.pop()[0]] = False
    return heads
