"""How the command stops when it is told to. The Python API leaves signals to its caller."""

from __future__ import annotations

import _signal  # type: ignore[import-not-found]  # `signal` would import `enum`
import os
import sys

from larva.toolchain.files import remove_temporaries

_STOPS = (_signal.SIGINT, _signal.SIGTERM) + (() if sys.platform == "win32" else (_signal.SIGHUP,))
_received: list[int] = []


def unwind_on_stop() -> None:
    """Make each request to stop raise `KeyboardInterrupt`, so that temporary files are removed."""
    for number in _STOPS:
        if _signal.getsignal(number) != _signal.SIG_IGN:
            _signal.signal(number, _unwind)


def finish_stopping() -> None:
    """End by the signal that arrived, if one did: only then does a shell's loop, or Make, stop too."""
    remove_temporaries()
    if _received and sys.platform != "win32":
        _signal.signal(_received[0], _signal.SIG_DFL)
        os.kill(os.getpid(), _received[0])


def _unwind(number: int, frame: object) -> None:
    _received.append(number)
    if len(_received) == 1:  # a second one must not cut the cleaning short
        raise KeyboardInterrupt


class StopAtOnce:
    """Python runs no handler during a long call into LLVM, but then there is nothing to remove either."""

    __slots__ = ("_handled",)

    def __enter__(self) -> None:
        self._handled = [number for number in _STOPS if _signal.getsignal(number) is _unwind]
        for number in self._handled:
            _signal.signal(number, _signal.SIG_DFL)

    def __exit__(self, *exception: object) -> None:
        for number in self._handled:
            _signal.signal(number, _unwind)
