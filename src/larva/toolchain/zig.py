"""The bundled `zig` binary, which holds clang and the linkers."""

from __future__ import annotations

import os
import sys

from larva.toolchain.cache import file_stamp

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.targets import Target

GLIBC_MINOR_VERSION = 17
ARCHITECTURES = {"x64": "x86_64", "arm64": "aarch64", "wasm32": "wasm32"}
_SYSTEMS = {
    "linux": f"linux-gnu.2.{GLIBC_MINOR_VERSION}",
    "macos": "macos.11.0",
    "windows": "windows-msvc",
    "wasi": "wasi",
}
_KEPT_VARIABLES = ("PATH", "SYSTEMROOT", "TEMP", "TMP", "TMPDIR")  # CPATH, LIB and the like would change the output


def package_folder(name: str) -> str:
    """Where an installed package is, without importing it. Empty if it is missing."""
    for finder in sys.meta_path:
        spec = finder.find_spec(name, None)
        if spec and spec.origin:
            return os.path.dirname(spec.origin)
    return ""


FOLDER = package_folder("ziglang")
BINARY = os.path.join(FOLDER, "zig.exe" if sys.platform == "win32" else "zig")
STAMP = file_stamp(BINARY)


def library_path(*parts: str) -> str:
    return os.path.join(FOLDER, "lib", *parts)


def zig_triple(target: Target) -> str:
    return f"{ARCHITECTURES[target.arch]}-{_SYSTEMS[target.os]}"


def run_zig(arguments: Sequence[str], failure: str, own_cache: str = "") -> bytes:
    """Run `zig`. Its `build-` commands need the folder `own_cache`; clang and the linkers need none."""
    from larva.source import LarvaError
    from larva.toolchain.process import run_tool

    if not FOLDER:
        raise LarvaError("no C toolchain: the ziglang package is missing; install Larva again with pip")
    environment = {name: os.environ[name] for name in _KEPT_VARIABLES if name in os.environ}
    environment["SOURCE_DATE_EPOCH"] = "0"
    if own_cache:
        environment["ZIG_GLOBAL_CACHE_DIR"] = environment["ZIG_LOCAL_CACHE_DIR"] = own_cache
    return run_tool([BINARY, *arguments], failure, environment)
