"""The Antril front end: source files to IR."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from contextlib import AbstractContextManager

    from larva import ir
    from larva.antril.check.program import Program
    from larva.source import Report, SourceFile
    from larva.targets import Target

    Timed = Callable[[str], AbstractContextManager[object]]


def compile(
    files: Sequence[SourceFile],
    report: Report,
    target: Target,
    *,
    name: str,
    library: bool,
    debug: bool,
    cache_folder: str | None,
    check_only: bool,
    timed: Timed,
) -> ir.Module | None:
    """The program's IR. None if `report` has errors, or only a check was asked for."""
    with timed("parse"):
        program = _parse(files, report, cache_folder)
    if program is None:
        return None
    with timed("check"):
        from larva.antril.check import check
        from larva.antril.check.entry import find_main, report_no_main

        check(program)
        main = find_main(program)
    if main is None and not library and not check_only and not report.has_errors:
        report_no_main(report, files[0])
    if report.has_errors or check_only:
        return None
    with timed("lower"):
        from larva.antril.lower import lower

        return lower(program, None if library else main, target, name, debug)


def c_prototypes(
    files: Sequence[SourceFile], report: Report, target: Target, cache_folder: str | None
) -> list[tuple[str, ir.Prototype, list[str], list[str]]]:
    """For each function that C could call or be: its name, prototype, parameters' names, and types, the result last."""
    from larva.antril.check import check
    from larva.antril.lower.c_types import prototypes

    program = _parse(files, report, cache_folder)
    if program:
        check(program)
    return [] if program is None or report.has_errors else prototypes(program, target)


def _parse(files: Sequence[SourceFile], report: Report, cache_folder: str | None) -> Program | None:
    from larva.antril.check.program import Program
    from larva.antril.library_index import LibraryIndex
    from larva.antril.syntax import parse

    trees = [parse(file, report) for file in files]
    return None if report.has_errors else Program(trees, LibraryIndex(cache_folder), report)
