"""Hands the running thread's record from function to function, as a last parameter.

Other passes ask for it by calling `larva_current_thread`. That call stays only where a signature cannot change.
"""

from __future__ import annotations

from larva.ir import PTR, Instr, Signature, c_signature, graph, ops
from larva.passes.heap.calls import address_taken, direct_callers
from larva.passes.program import is_linkable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir import Function, Module


def current_thread(module: Module) -> Function:
    return module.add_function("larva_current_thread", c_signature((), PTR))


def pass_contexts(module: Module) -> None:
    service = current_thread(module)
    defined = [function for function in module.functions.values() if function.blocks]
    taken = address_taken(module)
    guards = {instr.data for function in defined for instr in function.instrs() if instr.op is ops.GUARD}
    fixed = {each for each in defined if each.signature.prototype or is_linkable(each) or each in guards}
    callers = direct_callers(module)
    work = [*callers.get(service, ()), *(each for each in defined if any(map(_calls_own_pointer, each.instrs())))]
    work += [function for function in defined if function in taken and function not in fixed]
    needing = set(work)
    while work:
        callee = work.pop()
        more = [] if callee in fixed else [caller for caller in callers.get(callee, ()) if caller not in needing]
        needing.update(more)
        work += dict.fromkeys(more)
    receiving = needing - fixed
    for function in defined:
        if function not in needing:
            continue
        first = function.blocks[0].instrs
        entered = [instr for instr in first if instr.op is ops.CALL and instr.data.name == "larva_enter"]
        if function in receiving:
            thread = Instr(ops.PARAMETER, PTR, [], len(function.parameters))
            function.parameters.append(thread)
            function.signature = _extended(function.signature)
        elif entered:
            thread = entered[0]
        else:
            thread = Instr(ops.CALL, PTR, [], service, first[0].location)
            first.insert(0, thread)
        _use(function, thread, service, receiving)


def _use(function: Function, thread: Instr, service: Function, receiving: set[Function]) -> None:
    requests = {}
    for block in function.blocks:
        for instr in block.instrs:
            if _calls_own_pointer(instr):
                instr.args, instr.data = [*instr.args, thread], _extended(instr.data)
            elif instr.op is ops.CALL and instr.data in receiving:
                instr.args = [*instr.args, thread]
            elif instr.op is ops.CALL and instr.data is service and instr is not thread:
                requests[instr] = thread
        block.instrs = [instr for instr in block.instrs if instr not in requests]
    graph.substitute(function, requests)


def _calls_own_pointer(instr: Instr) -> bool:
    return instr.op is ops.CALL_INDIRECT and instr.data.prototype is None


def _extended(signature: Signature) -> Signature:
    return Signature((*signature.parameters, PTR), signature.results)
