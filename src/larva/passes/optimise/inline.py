"""Copies the body of a function in place of a call to it. Callers of this module choose the calls."""

from __future__ import annotations

from larva.ir import BOOL, REF, Block, Function, Instr, constant, graph, ops
from larva.ir.editor import Editor
from larva.ir.fold import fold
from larva.passes.optimise.cleanup import remove_unreachable_blocks
from larva.passes.optimise.facts import null_test

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Set

_DIRECT_CALLS = frozenset((ops.CALL,))


def inline_calls(function: Function, calls: Set[Instr], may_throw: Callable[[Instr], bool]) -> None:
    editor = Editor(function)
    all_return = True
    for call in editor.visit(_DIRECT_CALLS):
        if call in calls:
            all_return &= _inline(editor, call, may_throw)
        else:
            editor.keep(call)
    if not all_return:
        remove_unreachable_blocks(function)


def _inline(editor: Editor, call: Instr, may_throw: Callable[[Instr], bool]) -> bool:
    """Gives whether the code after the call can still be reached.

    If the call has a `catch`, whatever the copy throws or lets through goes to the code after it too.
    """
    callee: Function = call.data
    is_caught = editor.is_caught
    values = dict(zip(callee.parameters, call.args, strict=True))
    for slot in callee.slots:
        values[slot] = editor.slot(slot.data)
    originals = graph.reverse_postorder(callee) if len(callee.blocks) > 1 else callee.blocks
    copies = {block: Block() for block in originals[1:]}
    last_parts = {}
    done = Block()
    arrivals: list[tuple[Block, list[Instr]]] = []
    returning = set()
    no_results = [Instr(ops.UNDEFINED, type, []) for type in callee.signature.results]
    for block in originals:
        if block in copies:
            editor.enter(copies[block])
            for phi in block.phis:
                values[phi] = Instr(ops.PHI, phi.type, [])
                editor.block.phis.append(values[phi])
        unguarded = None  # a call whose exception must be caught once its results are read
        for instr in block.instrs:
            op = instr.op
            if unguarded and op is not ops.RESULT:
                if op is not ops.CATCH:
                    thrown, rest = editor.catch(unguarded), Block()
                    arrivals.append((editor.block, [*no_results, thrown]))
                    editor.branch(editor.is_null(thrown), rest, done, expect=True)
                    editor.enter(rest)
                unguarded = None
            args = [values.get(arg, arg) for arg in instr.args]
            if op is ops.RETURN:
                arrivals.append((editor.block, [*args, constant(REF, 0)] if is_caught else args))
                returning.add(editor.block)
                if not copies and len(arrivals) == 1:
                    editor.replace_call(call, arrivals[0][1])
                    return True
                editor.jump(done)
            elif op is ops.THROW and is_caught:
                arrivals.append((editor.block, [*no_results, *args]))
                editor.jump(done)
            elif op.is_pure and args[0].op is ops.CONST and (folded := fold(op, instr.type, args)):
                values[instr] = folded
            else:
                copy = values[instr] = Instr(op, instr.type, args, instr.data, instr.location or call.location)
                editor.block.instrs.append(copy)
                if op.is_terminator:
                    last_parts[block] = editor.block
                    editor.leave([copies[target] for target in block.targets])
                elif is_caught and op.is_call and may_throw(instr):
                    unguarded = copy
    for block in originals:
        for phi in block.phis:
            values[phi].args = [values.get(arg, arg) for arg in phi.args]
            values[phi].data = [last_parts[source] for source in phi.data]
    editor.replace_call(call, editor.join(done, arrivals) or [*no_results, constant(REF, 0)])
    test = editor.following
    if is_caught and len(arrivals) > 1 and test and null_test(test) is editor.followers[-1]:
        # Each arrival knows how the handler's test turns out, which jump threading can use.
        outcomes = [constant(BOOL, (source in returning) == (test.op is ops.EQ)) for source, _ in arrivals]
        done.phis.append(Instr(ops.PHI, BOOL, outcomes, [source for source, _ in arrivals]))
        editor.replace(test, done.phis[-1])
    return bool(arrivals)
