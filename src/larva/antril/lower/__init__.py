"""Turns a checked program into IR, starting from its roots and specialising generics as they are reached."""

from __future__ import annotations

from larva import ir
from larva.antril.check.types import Runaway

# The last three only register the rules for some kinds of node.
from larva.antril.lower import foreign, functions, intrinsics, operators, startup, statements  # noqa: F401, I001
from larva.antril.lower.races import drop_checks_unless_threaded
from larva.antril.lower.shapes import TooLarge
from larva.antril.lower.unit import CannotLower, Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from larva.antril.check.program import Program
    from larva.antril.check.symbols import FunctionSymbol
    from larva.targets import Target


def lower(program: Program, main: FunctionSymbol | None, target: Target, name: str, debug: bool) -> ir.Module | None:
    """The module, or None if specialisation found an error."""
    unit = Unit(program, target, name, debug, functions.write_function)
    module = unit.module

    def work() -> None:
        for function in program.exports.values():
            foreign.entry_from_c(unit, function)
        module.entry = startup.entry(unit, main) if main else None
        module.on_uncaught = unit.function(unit.hook("Unhandled"))
        unit.run()
        module.initializer = startup.initializer(unit)
        unit.run()

    if not within_limits(program, work):
        return None
    drop_checks_unless_threaded(unit)
    if unit.has_type_punning:
        forget_aliases(module)
    return module


def within_limits(program: Program, work: Callable[[], None]) -> bool:
    """Do some lowering, and say whether it came to its end. If not, the report says why."""
    try:
        work()
        return True
    except CannotLower:
        pass
    except RecursionError:
        program.report_too_deep()
    except Runaway as error:
        program.report_runaway(error)
    except TooLarge as error:
        assert program.working_on
        program.report.error(error.span or program.working_on, 2152, str(error), help="hold the data in an array")
    return False


def forget_aliases(module: ir.Module) -> None:
    """A borrow has reached into a union or raw memory, so what a borrow could touch may overlap anything."""
    fields = {alias for cls in module.classes.values() for alias in cls.fields.values()}
    for function in module.functions.values():
        for instr in function.instrs():
            if instr.op in (ir.ops.LOAD, ir.ops.STORE) and instr.data[1] not in fields and instr.data[1] != "length":
                instr.data = (instr.data[0], None)
