"""A progress bar that appears only on a terminal, and only once the work has proved long."""

from __future__ import annotations

import contextlib
import sys
import time
from collections.abc import Callable, Iterator

Progress = Callable[[float], None]  # is told what fraction is done

_PATIENCE = 0.7  # seconds
_WIDTH = 30


def no_progress(fraction: float) -> None:
    pass


@contextlib.contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    if not (sys.stderr and sys.stderr.isatty()):
        yield no_progress
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(_WIDTH),
        progress.TaskProgressColumn(),
    )
    bar = progress.Progress(*columns, console=Console(stderr=True), transient=True, auto_refresh=False)
    task = bar.add_task(label, total=1)
    due = time.monotonic() + _PATIENCE

    def update(fraction: float) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + 0.1
            bar.start()
            bar.update(task, completed=fraction, refresh=True)

    try:
        yield update
    finally:
        if bar.live.is_started:
            bar.stop()
