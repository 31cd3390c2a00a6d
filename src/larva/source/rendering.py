"""The one place where diagnostics become text."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import TextIO

    from larva.source.diagnostics import Diagnostic
    from larva.source.files import Span

MAX_SHOWN = 100
_WINDOW = 160  # characters of a source line that are shown
_STYLES = {"error": "1;31", "warning": "1;33", "note": "1;32", "help": "1;36", "margin": "1;34"}


def print_diagnostics(diagnostics: Sequence[Diagnostic], stream: TextIO | None = None) -> None:
    """Write to `stream` (standard error by default), in colour if that is a terminal."""
    stream = stream or sys.stderr
    colour = stream.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    stream.write(render_all(diagnostics, colour=colour))


def render_all(diagnostics: Sequence[Diagnostic], *, colour: bool = False) -> str:
    """At most `MAX_SHOWN` diagnostics, then a count of the rest. Warnings never crowd out an error."""
    by_importance = sorted(range(len(diagnostics)), key=lambda index: diagnostics[index].severity != "error")
    text = "".join(render(diagnostics[index], colour=colour) + "\n" for index in sorted(by_importance[:MAX_SHOWN]))
    hidden = len(diagnostics) - MAX_SHOWN
    return text if hidden <= 0 else f"{text}... and {hidden} more\n"


def render(diagnostic: Diagnostic, *, colour: bool = False) -> str:
    """The heading, the source line with carets, the note and the help, without a final newline."""

    def paint(style: str, text: str) -> str:
        return f"\x1b[{_STYLES[style]}m{text}\x1b[0m" if colour else text

    span, severity = diagnostic.span, diagnostic.severity
    number = str(span.position()[0])
    before, marked, after = _excerpt(span)
    lines = [
        f"{_visible(str(span))}: {paint(severity, f'{severity} {diagnostic.code}')}: {_visible(diagnostic.message)}",
        f"  {paint('margin', number + ' |')} {before}{marked}{after}".rstrip(),
        f"  {' ' * len(number)} {paint('margin', '|')} {' ' * _width(before)}"
        + paint(severity, "^" * max(_width(marked), 1)),
    ]
    for place, text in [diagnostic.note, *diagnostic.route] if diagnostic.note else diagnostic.route:
        lines.append(f"{_visible(str(place))}: {paint('note', 'note')}: {_visible(text)}")
    if diagnostic.help:
        lines.append(f"{paint('help', 'help')}: {_visible(diagnostic.help)}")
    return "\n".join(lines)


def _excerpt(span: Span) -> tuple[str, str, str]:
    """The printable part of the span's first line: what is before the span, in it, and after it."""
    text, start = span.file.text, span.start
    line_start = span.file.locate(start)[1]
    line_end = text.find("\n", start)
    if line_end < 0:
        line_end = len(text)
    left = max(line_start, min(start - _WINDOW // 2, line_end - _WINDOW))
    right = min(line_end, left + _WINDOW)
    end = max(start, min(span.end, right))
    before = ("..." if left > line_start else "") + text[left:start]
    after = text[end:right] + ("..." if right < line_end else "")
    return _visible(before), _visible(text[start:end]), _visible(after)


def _visible(text: str) -> str:
    """Spell out what a terminal would obey or hide: controls, direction marks and the like."""
    return "".join(
        character if character.isprintable() else "    " if character == "\t" else f"<U+{ord(character):04X}>"
        for character in text
    )


def _width(text: str) -> int:
    """The number of terminal cells that printable text takes."""
    if text.isascii():
        return len(text)
    from unicodedata import category, east_asian_width

    spacing = [character for character in text if category(character) not in ("Mn", "Me")]
    return sum(2 if east_asian_width(character) in ("W", "F") else 1 for character in spacing)
