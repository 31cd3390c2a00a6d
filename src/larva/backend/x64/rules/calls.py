"""Calls, guards and returns."""

from __future__ import annotations

from larva.backend.x64 import encoding as x
from larva.backend.x64.assembler import LEAVE, LINE, REFERENCE
from larva.backend.x64.conventions import SCRATCH, STACK
from larva.backend.x64.encoding import NO_INDEX, R10, RAX, RSP
from larva.backend.x64.rules.conditions import select_test
from larva.backend.x64.rules.integers import extend
from larva.ir import ops
from larva.ir.module import Instr
from larva.ir.types import PTR
from larva.objfile.write_contents import CALL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.backend.x64.allocator import Allocator
    from larva.backend.x64.assembler import Move, Place
    from larva.backend.x64.conventions import Convention
    from larva.backend.x64.selector import Emit, Rule, Selector
    from larva.ir import Signature
    from larva.ir.ops import Op

_CALL_OPCODE = x.CALL.opcode


def _call(selector: Selector, instr: Instr) -> Emit:
    return select_call(selector, instr, instr.data.signature, Instr(ops.ADDRESS, PTR, [], instr.data), instr.args)


def _call_indirect(selector: Selector, instr: Instr) -> Emit:
    return select_call(selector, instr, instr.data, instr.args[0], instr.args[1:])


def select_call(selector: Selector, instr: Instr, signature: Signature, callee: Instr, args: list[Instr]) -> Emit:
    convention = selector.unit.convention(signature)
    results = [(result, convention.results[0 if result is instr else result.data]) for result in selector.results]
    selector.results = []
    selector.note_call(convention)
    callee = selector.value(callee)
    values = [selector.value(arg) for arg in args]
    if not selector.node.is_cold:
        selector.hints.update(zip(values, convention.arguments, strict=True))

    def emit(machine: Allocator) -> None:
        moves = _argument_moves(machine, convention, values)
        if callee.op is not ops.ADDRESS:
            moves.append((R10, machine.locate(callee), PTR))
        machine.clear_for_call(moves)
        _pass_arguments(machine, convention, moves)
        if callee.op is ops.ADDRESS:
            machine.code += (_CALL_OPCODE, (REFERENCE, CALL, machine.unit.name_of(callee.data), 0))
        else:
            machine.emit(x.CALL_INDIRECT, 4, 0, R10)
        machine.define_results(results)

    return emit


def _argument_moves(machine: Allocator, convention: Convention, values: list[Instr]) -> list[Move]:
    return [
        (place if place < STACK else _on_stack(place), machine.locate(value), value.type)
        for place, value in zip(convention.arguments, values, strict=True)
    ]


def _on_stack(place: int) -> Place:
    return (RSP, NO_INDEX, 1, place - STACK)


def _pass_arguments(machine: Allocator, convention: Convention, moves: list[Move]) -> None:
    machine.move_all(moves)
    for position, (size, signed) in convention.widened.items():
        place = convention.arguments[position]
        if place < STACK:
            extend(machine, place, place, size, signed)
        else:
            extend(machine, SCRATCH, _on_stack(place), size, signed)
            machine.move(_on_stack(place), SCRATCH, PTR)
    for general, vector in convention.twins:
        machine.emit(x.FROM_VECTOR[8], 8, vector, general)
    if convention.vector_count is not None:
        machine.load_number(RAX, convention.vector_count)


def _guard(selector: Selector, instr: Instr) -> Emit:
    """The call lies in a stub after the function. It never returns, so it takes its arguments from where they are."""
    convention = selector.unit.convention(instr.data.signature)
    selector.note_call(convention, returns=False)
    test, condition = select_test(selector, instr.args[0])
    values = [selector.value(arg) for arg in instr.args[1:]]

    def emit(machine: Allocator) -> None:
        test(machine)
        machine.jump(condition, instr)
        code, machine.code = machine.code, machine.stubs
        machine.label(instr)
        if instr.location and machine.unit.settings.debug:
            machine.code.append((LINE, instr.location))
        _pass_arguments(machine, convention, _argument_moves(machine, convention, values))
        machine.code += (_CALL_OPCODE, (REFERENCE, CALL, machine.unit.name_of(instr.data), 0))
        machine.code = code

    return emit


def _return(selector: Selector, instr: Instr) -> Emit:
    convention = selector.convention
    values = [selector.value(arg) for arg in instr.args]
    places = [place for place in convention.results if place < STACK]
    selector.hints.update(zip(values, places, strict=True))

    def emit(machine: Allocator) -> None:
        machine.move_all(
            [(place, machine.locate(value), value.type) for place, value in zip(places, values, strict=True)]
        )
        if convention.widened_result:
            extend(machine, RAX, RAX, *convention.widened_result)
        machine.code.append((LEAVE,))

    return emit


RULES: dict[Op, Rule] = {ops.CALL: _call, ops.CALL_INDIRECT: _call_indirect, ops.GUARD: _guard, ops.RETURN: _return}
