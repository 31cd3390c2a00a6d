"""What the readers give, and the decoding that they share."""

from __future__ import annotations


class Symbols:
    """The global names of a file, as C spells them: without Mach-O's underscore or COFF's `__imp_`.

    `kind` is "object", "archive" or "image" (linked already). `undefined` leaves out weak references, which need no
    definition. An archive has `members`, and `defined` holds the names of them all. `arch` is "" where none is stated.
    """

    __slots__ = ("arch", "defined", "kind", "members", "object_format", "undefined")

    def __init__(self, object_format: str, arch: str, kind: str) -> None:
        self.object_format = object_format
        self.arch = arch
        self.kind = kind
        self.defined: list[str] = []
        self.undefined: list[str] = []
        self.members: list[Symbols] = []


def text_at(data: bytes, start: int) -> str:
    """The NUL-terminated name at `start`."""
    return data[start : data.index(0, start)].decode(errors="replace")


def table_at(data: bytes, start: int, size: int) -> bytes:
    """Exactly `size` bytes, so that a count from a damaged file never drives a loop."""
    if start < 0 or start + size > len(data):
        raise ValueError("table outside the file")
    return data[start : start + size]
