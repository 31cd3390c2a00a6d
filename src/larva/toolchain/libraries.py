"""Finding the library that `-l NAME` means."""

from __future__ import annotations

import os

from larva.source import LarvaError
from larva.targets import host_name
from larva.toolchain.zig import ARCHITECTURES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.targets import Target

_FILE_NAMES = {
    "linux": ("lib{}.so", "lib{}.a"),
    "macos": ("lib{}.dylib", "lib{}.a"),
    "windows": ("{}.lib", "lib{}.dll.a", "lib{}.a", "{}.dll", "lib{}.dll"),
    "wasi": ("lib{}.a",),
}
C_LIBRARY_PARTS = ("c", "m", "dl", "pthread", "rt", "util", "resolv", "System")
"""Names that `-l` may give but need not: the C library is linked when a symbol calls for it."""


def system_folders(target: Target) -> list[str]:
    is_host = target.name == host_name()
    if target.os == "linux":
        system = f"{ARCHITECTURES[target.arch]}-linux-gnu"
        any_host = [f"/usr/lib/{system}", f"/lib/{system}", f"/usr/{system}/lib"]
        return ["/usr/local/lib", *any_host, "/usr/lib64", "/usr/lib"] if is_host else any_host
    return ["/opt/homebrew/lib", "/usr/local/lib"] if is_host and target.os == "macos" else []


def search(
    name: str, target: Target, folders: Sequence[str], missed: list[str], with_system: bool = True
) -> str | None:
    """The first file that fits. Each path tried before it goes into `missed`: a file there would change the answer."""
    file_names = [pattern.format(name) for pattern in _FILE_NAMES[target.os]]
    if "." in name:
        file_names.append(name.removeprefix(":"))
    for folder in (*folders, *(system_folders(target) if with_system else ())):
        for file_name in file_names:
            path = os.path.join(folder, file_name)
            if os.path.isfile(path):
                return path
            missed.append(path)
    return None


def named_by_script(data: bytes) -> list[str]:
    """Some `.so` files are linker scripts that point at the real libraries: those, as `-l` would name them."""
    if not data[:4].isascii() or data.startswith((b"\x7fELF", b"!<arch>")):
        return []
    import re

    text = re.sub(r"/\*.*?\*/", "", data[:4096].decode(errors="replace"), flags=re.DOTALL)
    listed = re.search(r"\b(?:INPUT|GROUP)\s*\((.*)\)", text, re.DOTALL)
    return (
        [word.removeprefix("-l") for word in re.findall(r"[^\s(),]+", listed[1]) if word != "AS_NEEDED"]
        if listed
        else []
    )


def missing_library(name: str, target: Target, folders: Sequence[str]) -> LarvaError:
    file_names = " or ".join(pattern.format(name) for pattern in _FILE_NAMES[target.os][:2])
    places = ", ".join([*folders, *system_folders(target)])
    advice = f"there is no {file_names} in {places}" if places else f"name the folder of {file_names} with -L"
    return LarvaError(f"cannot find the library `{name}` for {target.name}: {advice}")
