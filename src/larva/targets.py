"""The targets that Larva builds for, one row each."""

from __future__ import annotations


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
