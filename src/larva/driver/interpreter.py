"""Python's settings while it compiles, and what becomes of a failure there."""

from __future__ import annotations

import gc
import os
import sys
from _thread import allocate_lock

from larva.source import LarvaError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import TracebackType

    from larva.driver.timings import Timings

RECURSION_LIMIT = 100_000
"""Front ends refuse nesting past 512 levels, and calls between Python functions take none of the machine's stack."""

_ONE_AT_A_TIME = allocate_lock()  # the settings belong to the whole process


class TunedInterpreter:
    """Nearly all that a compiler allocates lives to the end, so Python's cycle collector would only waste time."""

    __slots__ = ("_limit", "_timings", "_was_collecting")

    def __init__(self, timings: Timings) -> None:
        self._timings = timings

    def __enter__(self) -> None:
        _ONE_AT_A_TIME.acquire()
        self._limit, self._was_collecting = sys.getrecursionlimit(), gc.isenabled()
        sys.setrecursionlimit(max(self._limit, RECURSION_LIMIT))
        gc.disable()

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        sys.setrecursionlimit(self._limit)
        if self._was_collecting:
            gc.enable()
        _ONE_AT_A_TIME.release()
        if isinstance(error, Exception) and not isinstance(error, LarvaError):
            raise as_larva_error(error, self._timings.failed_in) from error


def as_larva_error(error: Exception, phases: tuple[str, ...] = ()) -> LarvaError:
    """Say what the machine refused, or else that the fault is Larva's and where it struck."""
    if isinstance(error, OSError) and error.strerror:
        return LarvaError(f"{error.filename}: {error.strerror}" if error.filename else error.strerror)
    if isinstance(error, MemoryError):
        return LarvaError("out of memory")
    function, line = _whereabouts(error.__traceback__)
    place = (f" in {' / '.join(phases)}" if phases else "") + (f", compiling {function}" if function else "")
    return LarvaError(
        f"internal error{place}: {type(error).__name__}: {error} ({line}). "
        "This is a fault in Larva, not in your program; LARVA_TRACEBACK=1 shows more"
    )


def _whereabouts(traceback: TracebackType | None) -> tuple[str, str]:
    """The IR function in the innermost frame that holds one, and the line of Python that failed."""
    from larva.ir import Function

    name = line = ""
    while traceback:
        frame = traceback.tb_frame
        line = f"{os.path.basename(frame.f_code.co_filename)}:{traceback.tb_lineno}"
        held = [*frame.f_locals.values(), getattr(frame.f_locals.get("self"), "function", None)]
        name = next((value.name for value in held if isinstance(value, Function) and value.blocks), name)
        traceback = traceback.tb_next
    return name, line
