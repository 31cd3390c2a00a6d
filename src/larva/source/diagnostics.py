"""Diagnostics as data, and the report that collects them."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from larva.source.files import Span


class Diagnostic:
    """One error or warning. `severity` is "error" or "warning", and `code` reads like "AN2084"."""

    __slots__ = ("code", "help", "message", "note", "route", "severity", "span")

    def __init__(
        self,
        severity: str,
        span: Span,
        code: str,
        message: str,
        note: tuple[Span, str] | None = None,
        help: str | None = None,
    ) -> None:
        self.severity = severity
        self.span = span
        self.code = code
        self.message = message
        self.note = note
        self.help = help
        self.route: Sequence[tuple[Span, str]] = ()  # further notes, in the order in which things happen

    def __str__(self) -> str:
        return f"{self.span}: {self.severity} {self.code}: {self.message}"

    def __repr__(self) -> str:
        return f"<{self}>"


class LarvaError(Exception):
    """Something that the user did or lacks. A command prints the diagnostics, or else the message."""

    def __init__(self, message: str, diagnostics: Iterable[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.message = message
        self.diagnostics = tuple(diagnostics)


class Report:
    """The diagnostics of one compilation, whose codes start with `prefix`."""

    __slots__ = ("_found", "error_count", "prefix")

    def __init__(self, prefix: str = "AN") -> None:
        self.prefix = prefix
        self.error_count = 0  # counts repeats too, so that a caller can tell whether a step reported anything
        self._found: dict[tuple[str, int, int, str], Diagnostic] = {}

    def error(
        self, span: Span, code: int, message: str, *, note: tuple[Span, str] | None = None, help: str | None = None
    ) -> None:
        self.error_count += 1
        self._add("error", span, code, message, note, help)

    def warning(
        self, span: Span, code: int, message: str, *, note: tuple[Span, str] | None = None, help: str | None = None
    ) -> None:
        self._add("warning", span, code, message, note, help)

    @property
    def has_errors(self) -> bool:
        return self.error_count > 0

    @property
    def diagnostics(self) -> list[Diagnostic]:
        """Each distinct diagnostic, by file and position."""
        return sorted(self._found.values(), key=lambda found: (found.span.file.path, found.span.start))

    def raise_if_errors(self) -> None:
        if self.has_errors:
            diagnostics = self.diagnostics
            raise LarvaError(next(str(found) for found in diagnostics if found.severity == "error"), diagnostics)

    def _add(
        self, severity: str, span: Span, code: int, message: str, note: tuple[Span, str] | None, help: str | None
    ) -> None:
        diagnostic = Diagnostic(severity, span, f"{self.prefix}{code:04}", message, note, help)
        self._found.setdefault((span.file.path, span.start, code, message), diagnostic)
