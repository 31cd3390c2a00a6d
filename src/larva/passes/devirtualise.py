"""Turns dynamic calls into direct ones where the whole program has few functions that they could reach."""

from __future__ import annotations

from larva.ir import BOOL, REF, VOID, Block, Class, Function, Instr, constant, ops
from larva.ir.editor import Editor
from larva.passes.program import Program

MAX_TESTS = 3
"""The longest chain of class tests that stands in for a dynamic call."""

_SMALL_TARGET = 40
_DYNAMIC_CALLS = frozenset((ops.CALL_METHOD,))


def call_only_targets(program: Program) -> list[Function]:
    """Make each dynamic call with one possible target direct. Gives the functions that changed."""
    changed = []
    for function in program.definitions() if program.settings.whole_program else ():
        calls = [instr for block in function.blocks for instr in block.instrs if instr.op is ops.CALL_METHOD]
        calls = [call for call in calls if len(program.targets(call.data)) < 2]
        if not calls:
            continue
        changed.append(function)
        for call in calls:
            for target in program.targets(call.data):
                call.op, call.data = ops.CALL, target
        if any(call.op is ops.CALL_METHOD for call in calls):
            _remove_impossible_calls(program, function)
    return changed


def _remove_impossible_calls(program: Program, function: Function) -> None:
    """Where no class could receive a call, the receiver can only have been null."""
    editor = Editor(function)
    for call in editor.visit(_DYNAMIC_CALLS):
        if program.targets(call.data):
            editor.keep(call)
            continue
        editor.emit(ops.CHECK_NULL, VOID, [constant(REF, 0)])
        results = [Instr(ops.UNDEFINED, type, []) for type in call.data.signature.results]
        editor.replace_call(call, [*results, constant(REF, 0)])


def test_for_few_targets(program: Program, function: Function) -> bool:
    """Replace a call that has a few small targets by class tests and direct calls, which can then be inlined."""
    changed = False
    editor = Editor(function)
    for call in editor.visit(_DYNAMIC_CALLS):
        chain = _plan_chain(program, call)
        if not chain:
            editor.keep(call)
            continue
        changed = True
        done = Block()
        arrivals = []
        for cls, target in chain:
            otherwise = Block()
            if cls:
                matches = Block()
                editor.branch(editor.emit(ops.IS_INSTANCE, BOOL, [call.args[0]], cls), matches, otherwise)
                editor.enter(matches)
            direct = editor.call(target, *call.args)
            values = editor.results(direct)
            if editor.is_caught:
                values.append(editor.catch(direct))
            arrivals.append((editor.block, values))
            editor.jump(done)
            if cls:
                editor.enter(otherwise)
        editor.replace_call(call, editor.join(done, arrivals))
    return changed


def _plan_chain(program: Program, call: Instr) -> list[tuple[Class | None, Function]]:
    """The class to test for before each target; the last needs no test. Empty if a table is better."""
    targets = program.targets(call.data)
    if not 1 < len(targets) <= MAX_TESTS + 1:
        return []
    if any(sum(len(block.instrs) for block in target.blocks) > _SMALL_TARGET for target in targets):
        return []

    def cost(target: Function) -> int:
        # A test also accepts the subclasses, so only a class without any can have one.
        return sum(1 if len(program.instances[cls]) == 1 else MAX_TESTS + 1 for cls in targets[target])

    *tested, last = sorted(targets, key=cost)
    if sum(map(cost, tested)) > MAX_TESTS:
        return []
    return [*[(cls, target) for target in tested for cls in targets[target]], (None, last)]
