"""Finding and running compilers and linkers, and the cache of what they make."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.targets import Target

SUPPORT_FOLDER = os.path.join(os.path.dirname(__file__), "support")

# Each function imports its own code, since an unchanged `larva run` comes through this package for the cache alone.


def compile_c(source_path: str, target: Target, flags: Sequence[str] = ()) -> bytes:
    """A freestanding object, made by the bundled clang and cached."""
    from larva.toolchain.clang import compile_freestanding

    return compile_freestanding(source_path, target, flags).data


def run_clang(arguments: Sequence[str], target: Target, hosted: bool = True) -> bytes:
    """The standard output of the bundled clang. With `hosted` it sees the headers of the target's C library."""
    from larva.toolchain.clang import target_flags
    from larva.toolchain.zig import run_zig

    return run_zig(["clang", *target_flags(target, hosted), *arguments], "clang failed")


def find_library(name: str, target: Target, folders: Sequence[str] = ()) -> str:
    """The path of a library, given as a path, a file name or a name for `-l`. A linker script stands for its first."""
    from larva.toolchain.files import read_file
    from larva.toolchain.libraries import missing_library, named_by_script, search

    path = name if os.path.isfile(name) else search(name, target, folders, [])
    if path is None:
        raise missing_library(name, target, folders)
    for first in named_by_script(read_file(path))[:1]:
        return search(first, target, [os.path.dirname(path), *folders], []) or first
    return path
