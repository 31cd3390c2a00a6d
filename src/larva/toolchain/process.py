"""Running tools. No shell is ever involved."""

from __future__ import annotations

import os
import sys

from larva.source import LarvaError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping, Sequence
    from typing import TypeVar

    T = TypeVar("T")

_SIGTERM = 15


class ToolError(LarvaError):
    """A tool failed; `output` is all that it said."""

    def __init__(self, failure: str, output: str) -> None:
        super().__init__(f"{failure}:\n{output}")
        self.output = output


def run_tool(command: Sequence[str], failure: str, environment: Mapping[str, str] | None = None) -> bytes:
    """The standard output of a program, given by its path. If it fails, the error starts with `failure`."""
    try:
        code, output, errors = _capture(command, os.environ if environment is None else environment)
    except OSError as error:
        raise LarvaError(f"cannot run {command[0]}: {error.strerror}") from None
    if code != 0:
        said = (errors or output).decode(errors="replace").strip()
        raise ToolError(failure, said or f"{os.path.basename(command[0])} ended with status {code}")
    return output


def in_parallel(jobs: Sequence[Callable[[], T]]) -> list[T]:
    """The results of jobs that spend their time waiting for a tool."""
    if len(jobs) < 2:
        return [job() for job in jobs]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda job: job(), jobs))


def _capture(command: Sequence[str], environment: Mapping[str, str]) -> tuple[int, bytes, bytes]:
    if sys.platform == "win32":
        import subprocess

        finished = subprocess.run(command, env=environment, stdin=subprocess.DEVNULL, capture_output=True)
        return finished.returncode, finished.stdout, finished.stderr

    # Importing `subprocess` takes about as long as the link that it would start.
    output, errors = os.pipe(), os.pipe()
    with open(output[0], "rb", buffering=0), open(errors[0], "rb", buffering=0):
        actions = [
            (os.POSIX_SPAWN_DUP2, output[1], 1),
            (os.POSIX_SPAWN_DUP2, errors[1], 2),
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
        ]
        try:
            process = os.posix_spawn(command[0], list(command), environment, file_actions=actions)
        finally:
            os.close(output[1])
            os.close(errors[1])
        try:
            captured = _read_all([output[0], errors[0]])
        except BaseException:
            os.kill(process, _SIGTERM)
            raise
        finally:
            status = os.waitpid(process, 0)[1]
    return os.waitstatus_to_exitcode(status), captured[0], captured[1]


def _read_all(pipes: list[int]) -> list[bytes]:
    import select

    pieces: dict[int, list[bytes]] = {pipe: [] for pipe in pipes}
    waiting = select.poll()
    for pipe in pipes:
        waiting.register(pipe, select.POLLIN)
    open_count = len(pipes)
    while open_count:
        for pipe, _ in waiting.poll():
            pieces[pipe].append(os.read(pipe, 1 << 16))
            if not pieces[pipe][-1]:
                waiting.unregister(pipe)
                open_count -= 1
    return [b"".join(pieces[pipe]) for pipe in pipes]
