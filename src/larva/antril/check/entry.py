"""Finds `Main`, and what its form means for the command line and the exit code."""

from __future__ import annotations

from larva.antril.check.symbols import FunctionSymbol, Symbol
from larva.antril.check.types import BOOL, VOID, Primitive, Type, array_of
from larva.source import Report, SourceFile, Span

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.antril.check.program import Program

_MOST_PARAMETERS = 4


def scalar_kind(type: Type) -> str | None:
    """How the runtime reads or prints a value of this type, if it can."""
    if not isinstance(type, Primitive) or type.bits > 64 or (type.is_float and type.bits < 32):
        return None
    return "bool" if type is BOOL else "float" if type.is_float else "signed" if type.is_signed else "unsigned"


def gives_exit_code(main: FunctionSymbol) -> bool:
    """Whether it accepts any arguments, and its result, if any, is the exit code."""
    takes_any = main.parameters in ((), (array_of(main.program.string),))
    return takes_any and (main.result is VOID or main.result.is_integer)


def report_no_main(report: Report, file: SourceFile) -> None:
    help = "add `Main() { }` outside any type, or build a library with `--dll`"
    report.error(Span(file, 0, 0), 1031, "the program has no `Main`", help=help)


def find_main(program: Program, among: list[Symbol] | None = None) -> FunctionSymbol | None:
    found = [
        symbol
        for symbol in (program.declarations if among is None else among)
        if isinstance(symbol, FunctionSymbol) and symbol.name == "Main" and not symbol.extension
    ]
    for other in found[1:]:
        program.report.error(other.span, 1035, "a program has one `Main`", note=(found[0].span, "the first is here"))
    if not found:
        return None
    main = found[0]
    types = [*main.parameters, *([] if main.result is VOID else [main.result])]
    is_numeric = len(main.parameters) <= _MOST_PARAMETERS and all(scalar_kind(type) for type in types)
    is_wrong = main.type_parameters or main.is_external or not (gives_exit_code(main) or is_numeric)
    if is_wrong and not any(type.is_invalid for type in types):
        help = (
            "use `Main()`, `Main(str[] args)`, or up to four numbers of at most 64 bits; it gives nothing or a number"
        )
        program.report.error(main.span, 1032, "a program cannot start at a `Main` of this form", help=help)
    return main
