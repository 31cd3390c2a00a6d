"""Tells the user by which route an object escapes from its region."""

from __future__ import annotations

from larva.source import Diagnostic, LarvaError, Span

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from larva.ir import Instr, Location
    from larva.passes.modes.flow import Step
    from larva.passes.program import Program
    from larva.source import SourceFile

_CODE = "AN2170"
_HELP = "make the object before the region begins, or take only numbers and other plain values out of it"


def report_escapes(program: Program, escapes: list[tuple[Instr, Step]]) -> None:
    """Raise an error for the first escape at each place, given with the start of its region."""
    found: dict[tuple[str, int], Diagnostic] = {}
    for enter, last in escapes:
        steps = [last]
        while steps[-1].before:
            steps.append(steps[-1].before)
        message = f"an object could outlive its region: it is {last.what}"
        notes = [(enter.location, "the region begins here")]
        notes += [(step.location, _describe(step)) for step in reversed(steps)]
        route = [(span, text) for place, text in notes if (span := _span(program.settings.sources, place))]
        if not route:
            raise LarvaError(f"{message} ({'; '.join(text for _, text in notes[1:])})")
        diagnostic = Diagnostic("error", route[-1][0], _CODE, message, help=_HELP)
        diagnostic.route = list({(str(span), text): (span, text) for span, text in route}.values())
        found.setdefault((diagnostic.span.file.path, diagnostic.span.start), diagnostic)
    if found:
        diagnostics = [found[place] for place in sorted(found)]
        raise LarvaError(str(diagnostics[0]), diagnostics)


def _describe(step: Step) -> str:
    return f"it is {step.what} here" if step.before else f"{step.what} here"


def _span(sources: Mapping[str, SourceFile], location: Location | None) -> Span | None:
    """None unless the place is in one of the user's files."""
    if location is None or location[0] not in sources:
        return None
    path, line, column = location
    file = sources[path]
    lines = file.text.split("\n", line)
    if len(lines) < line:
        return None
    before = lines[line - 1].encode("utf-16-le")[: 2 * column - 2].decode("utf-16-le", "ignore")
    start = sum(map(len, lines[: line - 1])) + line - 1 + len(before)
    return Span(file, start, start + 1)
