"""Reading inputs, and writing outputs so that a failure loses nothing."""

from __future__ import annotations

import os
import stat
from collections.abc import Iterable

from larva.source import LarvaError
from larva.toolchain import files


def read_file(path: str) -> bytes:
    try:
        if not stat.S_ISREG(os.stat(path).st_mode):
            raise LarvaError(f"cannot read {path}: not a regular file")
        return files.read_file(path)
    except OSError as error:
        raise LarvaError(f"cannot read {path}: {error.strerror}") from None


def check_output(path: str, inputs: Iterable[str]) -> None:
    """Refuse an output that is one of the inputs under any name, or that a rename must not replace."""
    if not os.path.exists(path):
        return
    if not os.path.isfile(path):
        raise LarvaError(f"cannot write {path}: not a regular file")
    for source in inputs:
        if os.path.exists(source) and os.path.samefile(source, path):
            raise LarvaError(f"the output {path} would replace the input {source}")


def write_file(path: str, data: bytes | bytearray, executable: bool = False) -> None:
    try:
        files.replace_files([(path, bytes(data), executable)])
    except OSError as error:
        raise LarvaError(f"cannot write {path}: {error.strerror}") from None
