"""Source files, positions in them, and the diagnostics that point there. Every front end shares these."""

from larva.source.diagnostics import Diagnostic, LarvaError, Report
from larva.source.files import SourceFile, Span
from larva.source.rendering import print_diagnostics, render, render_all
from larva.source.suggestions import closest

__all__ = [
    "Diagnostic",
    "LarvaError",
    "Report",
    "SourceFile",
    "Span",
    "closest",
    "print_diagnostics",
    "render",
    "render_all",
]
