"""Manual memory: `delete` destroys and frees, and a diagnostics build checks each use of an object."""

from __future__ import annotations

from larva.ir import I8, PTR, REF, VOID, Builder, c_signature, constant, ops
from larva.ir.editor import Editor
from larva.passes.checks import panic_function, position_of
from larva.passes.modes.blocks import Blocks

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.passes.program import Program

_POISON = 0xDB
_USES = frozenset((ops.LOAD, ops.STORE, ops.LENGTH, ops.OFFSET, ops.INDEX))


def expand(program: Program) -> None:
    heap = Blocks(program)

    def write_check(code: Builder) -> None:
        reference, where = code.function.parameters
        heap.require_in_heap(code, reference)
        is_freed = code.compare(ops.EQ, code.load(I8, reference), constant(I8, _POISON))
        reason = program.text("use after delete")
        code.emit(ops.GUARD, VOID, [is_freed, reason, where], panic_function(program, "larva_panic"))

    for function in program.definitions():
        code = Editor(function)
        for instr in code.visit(_USES | {ops.DELETE} if program.settings.diagnostics else {ops.DELETE}):
            subject = instr.args[0]
            if instr.op is ops.DELETE:
                heap.service(code, "delete", [subject, position_of(program, instr.location)])
                continue
            if subject.type is REF and subject.op is not ops.ADDRESS:
                heap.inline(code, "check", write_check, [subject, position_of(program, instr.location)], is_rare=True)
            code.keep(instr)
    heap.expand_objects()
    heap.add_destroyer("larva_destroy", c_signature((PTR,)))
