"""Refuses what the library marks `[NativeOnly]` when the target is WebAssembly, at the user's call that leads to it."""

from __future__ import annotations

from larva.antril.library_index import LibraryFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.antril.check.symbols import FunctionSymbol, Symbol
    from larva.antril.lower.unit import Unit
    from larva.source import Span


def note_call(unit: Unit, callee: FunctionSymbol, span: Span) -> None:
    """`unit.user_call` passes from each function to those that it reaches first."""
    if unit.target.os != "wasi" or not callee.is_library:
        return
    if not isinstance(span.file, LibraryFile):
        unit.user_call = (span, callee)
    missing = _missing(callee) or (callee.outer and _missing(callee.outer))
    if missing:
        span, callee = unit.user_call or (span, callee)
        name = f"new {callee.outer.name}" if callee.outer and callee.kind == "constructor" else callee.title
        help = "build for a native target, or keep this call out of what the program reaches"
        raise unit.fail(span, 2160, f"`{name}` needs {missing}, which WebAssembly does not have", help)


def _missing(symbol: Symbol) -> str | None:
    return symbol.attribute_text("NativeOnly")
