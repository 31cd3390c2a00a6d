"""The name by which an `[Import]` finds a library when the program runs."""

from __future__ import annotations

import io
import os

from larva.targets import Target
from larva.toolchain.libraries import system_folders


def import_name(path: str, data: bytes, target: Target) -> str:
    """An installed library goes by the name that it gives itself, since `libz.so` only comes with the headers.

    The system would not find any other on Linux or macOS, so that keeps its path.
    """
    is_installed = os.path.dirname(os.path.abspath(path)) in system_folders(target)
    if is_installed or target.os not in ("linux", "macos"):
        return _soname(data) or os.path.basename(path)
    return os.path.join(os.path.dirname(path) or ".", os.path.basename(path)).replace(os.sep, "/")


def _soname(data: bytes) -> str | None:
    from elftools.elf.dynamic import DynamicSegment
    from elftools.elf.elffile import ELFFile

    if not data.startswith(b"\x7fELF"):
        return None
    segments = (segment for segment in ELFFile(io.BytesIO(data)).iter_segments() if isinstance(segment, DynamicSegment))
    return next((str(vars(tag)["soname"]) for segment in segments for tag in segment.iter_tags("DT_SONAME")), None)
