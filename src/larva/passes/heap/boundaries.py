"""Tells the runtime where C calls in, so that it knows each thread and each stretch of stack that can hold a
reference. That makes an image threaded; one that C cannot call, and that starts no thread, is left as it is.

    exported(x):  thread = larva_enter(&entry); result = exported$body(x); larva_leave(&entry, thread); return result
"""

from __future__ import annotations

from larva.ir import PTR, Builder, Function, Global, Layout, Signature, c_signature, ops
from larva.passes.heap.calls import STARTS, address_taken, direct_callers, with_callers
from larva.passes.heap.layout import ENTRY_SIZE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir import Instr, Module
    from larva.passes import Settings

# These wait when a pipe is full, whichever front end declares them.
_OUTPUT_SERVICES = ("larva_stdout_write", "larva_stdout_write_line", "larva_stdout_put", "larva_stdout_flush")


def is_threaded(module: Module) -> bool:
    """Whether several threads may run the module's code at once. Known once `guard_boundaries` has run."""
    return "larva_enter" in module.functions


def guard_boundaries(module: Module, settings: Settings) -> None:
    if settings.target.os == "wasi":  # one thread, and one stack that the collector sees whole
        return
    doors = callable_from_c(module)
    if not doors and settings.whole_program:  # images that are built apart must agree, so all are threaded
        return
    defined = [function for function in module.functions.values() if function.blocks]
    sharing = with_callers(filter(_uses_shared_state, defined), direct_callers(module))
    doors = [function for function in doors if function in sharing]
    if not doors and not settings.library and settings.whole_program:
        return
    module.add_function("larva_enter", c_signature((PTR,), PTR))  # a library of a split program may have no door
    doors += [function for function in defined if function.name in STARTS]
    bodies = {door: _wrap(module, door) for door in doors}
    for function in defined:
        for instr in bodies.get(function, function).instrs():
            if instr.op is ops.CALL and instr.data in bodies:
                instr.data = bodies[instr.data]


def callable_from_c(module: Module) -> list[Function]:
    """The exports and callbacks."""
    found = [each for each in module.functions.values() if each.blocks and each.signature.prototype]
    found = [function for function in found if not _is_runtime(function)]
    taken = address_taken(module) if found else set()
    return [function for function in found if function.exported or function in taken]


def _is_runtime(function: Function) -> bool:
    return function.name.startswith("larva_") and not function.exported


def waits(instr: Instr) -> bool:
    """Whether this calls C code, or a service that may take long."""
    if instr.op is ops.CALL:
        callee = instr.data
    elif instr.op is not ops.CALL_INDIRECT or instr.data.prototype is None:
        return False
    elif instr.args[0].op is ops.ADDRESS and isinstance(instr.args[0].data, Function) and not instr.args[0].data.blocks:
        callee = instr.args[0].data
    else:
        return True
    if callee.blocks or callee.signature.prototype is None or "pure" in callee.attributes:
        return False
    return not _is_runtime(callee) or "blocking" in callee.attributes or callee.name in _OUTPUT_SERVICES


def _uses_shared_state(function: Function) -> bool:
    """Code that only computes needs no entry."""
    for instr in function.instrs():
        if instr.op in (ops.NEW, ops.NEW_UNZEROED, ops.CALL_INDIRECT, ops.ENTER_REGION):
            return True
        if instr.op is ops.CALL and not instr.data.blocks and "pure" not in instr.data.attributes:
            return True
        for arg in instr.args:
            if arg.op is ops.ADDRESS and isinstance(arg.data, Global) and not arg.data.constant:
                return True
    return False


def _wrap(module: Module, door: Function) -> Function:
    """Move the code into a function whose frames lie wholly below the address that the wrapper reports."""
    signature = Signature(door.signature.parameters, door.signature.results)
    body = module.add_function("$body." + door.name, signature, *door.attributes - {"inline"}, "noinline")
    body.parameters, door.parameters = door.parameters, body.parameters
    body.blocks, door.blocks = door.blocks, []
    body.slots, door.slots = door.slots, []
    body.variables, door.variables = door.variables, []
    body.source_name, body.location = door.source_name, door.location
    code = Builder(door)
    entry = code.slot(Layout(ENTRY_SIZE))
    thread = code.call(module.add_function("larva_enter", c_signature((PTR,), PTR)), entry)
    results = code.results(code.call(body, *door.parameters))
    code.call(module.add_function("larva_leave", c_signature((PTR, PTR))), entry, thread)
    code.ret(*results)
    code.finish()
    return body
