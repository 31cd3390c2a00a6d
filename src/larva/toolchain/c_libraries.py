"""The C libraries of Linux and WASI, which zig builds on first use, for the programs that need one."""

from __future__ import annotations

import os

from larva.objfile import read_symbols
from larva.toolchain import cache, zig
from larva.toolchain.files import Scratch, read_file
from larva.toolchain.objects import Object

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.targets import Target

_PARTS = {
    "linux": (
        *("libc.so.6", "libc_nonshared.a", "libm.so.6", "libpthread.so.0", "libdl.so.2", "librt.so.1"),
        *("libresolv.so.2", "libutil.so.1", "libld.so.2"),
    ),
    "wasi": ("libc.a", "libzigc.a"),
}
_START_FILES = {"linux": "crt1.o", "wasi": "crt1-command.o"}


class CLibrary:
    """`start` calls `main`. Each of `parts` is an archive, or a stub that stands for a shared library.

    `members` has the symbols of everything in them, each under the name of its part.
    """

    __slots__ = ("members", "parts", "start")

    def __init__(self, target: Target) -> None:
        files, members = cache.remember(cache.key_of("C library", zig.STAMP, target.name), lambda: _build(target))
        self.start = Object.read(*files[0])
        self.parts = [Object(name, data, ()) for name, data in files[1:]]
        self.members = [Object(name, b"", defined.split(), undefined) for name, defined, undefined in members]


def _build(target: Target) -> tuple[list[tuple[str, bytes]], list[tuple[str, str, list[str]]]]:
    """Have zig link an empty program, and keep what it made for that."""
    with Scratch() as scratch:
        command = ["build-exe", "-target", zig.zig_triple(target), "-mcpu", "baseline", "-OReleaseFast", "-fstrip"]
        command += ["-lc", "-fno-compiler-rt", "-fno-ubsan-rt", "-femit-bin=" + scratch.path("empty")]
        source = scratch.write("empty.c", b"int main(void) { return 0; }")
        zig.run_zig([*command, source], f"cannot build the C library for {target.name}", scratch.path("cache"))
        made = {name: os.path.join(at, name) for at, _, names in os.walk(scratch.path("cache")) for name in names}
        files = [(name, read_file(made[name])) for name in (_START_FILES[target.os], *_PARTS[target.os])]
    members = []
    for name, data in files[1:]:
        symbols = read_symbols(data, name)
        members += [(name, " ".join(member.defined), member.undefined) for member in symbols.members or [symbols]]
    return files, members
