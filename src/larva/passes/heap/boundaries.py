"""Tells the runtime where C calls in and where it is called, so that it knows each stretch of stack that can hold a
reference, and lets one thread at a time use the heap. A program that C cannot call is left as it is.

    exported(x):  larva_enter(&here); result = exported$body(x); larva_leave(); return result
    $call.puts(s):  larva_suspend(&saved); result = puts(s); larva_resume(&saved); return result
"""

from __future__ import annotations

from larva.ir import PTR, REF, VOID, Builder, Global, Layout, Signature, c_signature, ops
from larva.passes.heap.calls import address_taken, direct_callers, with_callers
from larva.passes.heap.layout import SUSPENSION_SIZE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir import Function, Instr, Module
    from larva.passes import Settings

# The main thread enters through one of these and stays until the process ends.
_PROGRAM_ENTRIES = ("larva_main", "larva_entry", "larva_entry_f64")


def guard_boundaries(module: Module, settings: Settings) -> None:
    if settings.target.os == "wasi":  # one thread, and one stack that the collector sees whole
        return
    doors = callable_from_c(module)
    if not doors:
        return
    defined = [function for function in module.functions.values() if function.blocks]
    sharing = with_callers(filter(_uses_shared_state, defined), direct_callers(module))
    doors = [function for function in doors if function in sharing]
    if not doors and not settings.library:
        return
    doors += [function for function in defined if function.name in (*_PROGRAM_ENTRIES, "larva_initialize")]
    bodies = {door: _wrap(module, door) for door in doors}
    thunks: dict[object, Function] = {}
    for function in defined:
        for instr in bodies.get(function, function).instrs():
            if instr.op is ops.CALL and instr.data in bodies:
                instr.data = bodies[instr.data]
            elif _calls_c(instr):
                if instr.data not in thunks:
                    thunks[instr.data] = _add_thunk(module, instr, len(thunks))
                instr.op, instr.data = ops.CALL, thunks[instr.data]


def callable_from_c(module: Module) -> list[Function]:
    """The exports and callbacks."""
    found = [each for each in module.functions.values() if each.blocks and each.signature.prototype]
    found = [function for function in found if not _is_runtime(function)]
    taken = address_taken(module) if found else set()
    return [function for function in found if function.exported or function in taken]


def _is_runtime(function: Function) -> bool:
    return function.name.startswith("larva_") and not function.exported


def _calls_c(instr: Instr) -> bool:
    if instr.op is ops.CALL_INDIRECT:
        return instr.data.prototype is not None
    if instr.op is not ops.CALL:
        return False
    callee = instr.data
    is_foreign = not callee.blocks and callee.signature.prototype is not None and not _is_runtime(callee)
    return is_foreign and "pure" not in callee.attributes


def _uses_shared_state(function: Function) -> bool:
    """Code that only computes needs no lock."""
    for instr in function.instrs():
        if instr.op in (ops.NEW, ops.NEW_UNZEROED, ops.CALL_INDIRECT):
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
    code.call(module.add_function("larva_enter", c_signature((PTR,))), code.slot(Layout(8)))
    results = code.results(code.call(body, *door.parameters))
    if door.name not in _PROGRAM_ENTRIES:
        code.call(module.add_function("larva_leave", c_signature(())))
    code.ret(*results)
    code.finish()
    return body


def _add_thunk(module: Module, call: Instr, number: int) -> Function:
    """A frame of its own leaves the caller's frame untouched while another thread scans it."""
    is_direct = call.op is ops.CALL
    target = call.data.signature if is_direct else call.data
    signature = Signature(target.parameters if is_direct else (PTR, *target.parameters), target.results)
    code = Builder(module.add_function(f"$call.{call.data.name if is_direct else number}", signature, "noinline"))
    saved = code.slot(Layout(SUSPENSION_SIZE))
    code.call(module.add_function("larva_suspend", c_signature((PTR,))), saved)
    result = code.emit(call.op, call.type, list(code.function.parameters), call.data)
    code.call(module.add_function("larva_resume", c_signature((PTR,))), saved)
    for parameter in code.function.parameters:
        if parameter.type is REF:
            code.emit(ops.KEEP_ALIVE, VOID, [parameter])
    code.ret(*code.results(result))
    code.finish()
    return code.function
