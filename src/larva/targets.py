"""The targets that Larva builds for, one row each."""

from __future__ import annotations

import os
import sys


class Target:
    __slots__ = ("arch", "name", "object_format", "os", "pointer_size", "triple")

    def __init__(self, name: str, os: str, arch: str, triple: str, object_format: str, pointer_size: int = 8) -> None:
        self.name = name
        self.os = os
        self.arch = arch
        self.triple = triple
        self.object_format = object_format
        self.pointer_size = pointer_size

    def __repr__(self) -> str:
        return self.name

    def executable_name(self, stem: str) -> str:
        return stem + {"windows": ".exe", "wasi": ".wasm"}.get(self.os, "")

    def library_name(self, stem: str) -> str:
        return {"linux": "lib{}.so", "macos": "lib{}.dylib", "windows": "{}.dll", "wasi": "{}.wasm"}[self.os].format(
            stem
        )

    def object_name(self, stem: str) -> str:
        return stem + (".obj" if self.os == "windows" else ".o")


TARGETS = {
    target.name: target
    for target in (
        Target("linux-x64", "linux", "x64", "x86_64-unknown-linux-gnu", "elf"),
        Target("linux-arm64", "linux", "arm64", "aarch64-unknown-linux-gnu", "elf"),
        Target("windows-x64", "windows", "x64", "x86_64-pc-windows-msvc", "coff"),
        Target("macos-x64", "macos", "x64", "x86_64-apple-macosx11.0.0", "macho"),
        Target("macos-arm64", "macos", "arm64", "arm64-apple-macosx11.0.0", "macho"),
        Target("wasm", "wasi", "wasm32", "wasm32-unknown-wasip1", "wasm", pointer_size=4),
    )
}

_SYSTEMS = {"linux": "linux", "darwin": "macos", "win32": "windows"}
_ARCHITECTURES = {"x86_64": "x64", "aarch64": "arm64", "arm64": "arm64"}


def host_name() -> str:
    """This machine, named as a target would be. It need not be one."""
    if sys.platform == "win32":
        return "windows-x64"  # Windows on Arm runs x64 programs too
    machine = os.uname().machine
    return f"{_SYSTEMS.get(sys.platform, sys.platform)}-{_ARCHITECTURES.get(machine, machine)}"


def host_target() -> Target:
    return find_target(host_name())


def find_target(name: str) -> Target:
    if name not in TARGETS:
        from larva.source import LarvaError

        raise LarvaError(f"{name} is not a target: choose one of {', '.join(TARGETS)}")
    return TARGETS[name]
