"""Checks a program against the rules of the language, and gives its functions typed bodies."""

from __future__ import annotations

from larva.antril.check import declarations
from larva.antril.check.mutation import Mutations
from larva.antril.check.types import Runaway

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.antril.check.program import Program


def check(program: Program) -> None:
    """Check the user's files in full. The library's functions are checked when lowering reaches them."""
    try:
        _check(program)
    except RecursionError:
        program.report_too_deep()
    except Runaway as error:
        program.report_runaway(error)


def _check(program: Program) -> None:
    for file in program.files:
        declarations.check_imports(file)
    for block, file in program.extension_blocks:
        declarations.check_extension(block, file)
    declarations.check_all(program.declarations)
    program.run_postponed()
    mutations = Mutations(program)
    for call, (code, reason) in program.readonly_calls:
        if mutations.changes_receiver(call, {}):
            program.report.error(call.span, code, f"`{call.callee.function.name}` changes its value, but {reason}")
