"""The text of a source file, and ranges within it."""

from __future__ import annotations

from bisect import bisect_right
from itertools import accumulate

from larva.source.diagnostics import LarvaError

MAX_SOURCE_BYTES = 64 << 20


class SourceFile:
    """A file's path as the user gave it, and its text with LF line ends and no byte-order mark."""

    __slots__ = ("_line_starts", "_text", "path")

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self._text = _normalise(text)
        self._line_starts: list[int] | None = None

    @staticmethod
    def read(path: str) -> SourceFile:
        """Read a UTF-8 file, or raise `LarvaError` saying why that is impossible."""
        try:
            with open(path, "rb") as stream:
                data = stream.read(MAX_SOURCE_BYTES + 1)
        except OSError as error:
            raise LarvaError(f"cannot read {path}: {error.strerror}") from None
        if len(data) > MAX_SOURCE_BYTES:
            raise LarvaError(f"{path} is too large: a source file may hold {MAX_SOURCE_BYTES >> 20} MB")
        try:
            return SourceFile(path, data.decode())
        except UnicodeDecodeError as error:
            valid = SourceFile(path, data[: error.start].decode())
            line, column = valid.position(len(valid.text))
            problem = f"the file is not UTF-8 (byte 0x{data[error.start]:02X}); save it as UTF-8"
            raise LarvaError(f"{path}({line},{column}): {problem}") from None

    @property
    def text(self) -> str:
        return self._text

    def locate(self, offset: int) -> tuple[int, int]:
        """The number of the line that holds `offset`, and the offset at which that line starts."""
        starts = self._line_starts
        if starts is None:
            lines = self.text.split("\n")[:-1]
            starts = self._line_starts = list(accumulate([len(line) + 1 for line in lines], initial=0))
        line = bisect_right(starts, offset)
        return line, starts[line - 1]

    def position(self, offset: int) -> tuple[int, int]:
        """The line and column of `offset`, both from 1. Columns count UTF-16 units, as editors do."""
        line, line_start = self.locate(offset)
        text = self.text
        if text.isascii():
            return line, offset - line_start + 1
        return line, len(text[line_start:offset].encode("utf-16-le", "surrogatepass")) // 2 + 1


class Span:
    """The characters of `file.text` from `start` up to, but not including, `end`."""

    __slots__ = ("end", "file", "start")

    def __init__(self, file: SourceFile, start: int, end: int) -> None:
        self.file = file
        self.start = start
        self.end = end

    @property
    def text(self) -> str:
        return self.file.text[self.start : self.end]

    def position(self) -> tuple[int, int]:
        """The line and column at which the span starts."""
        return self.file.position(self.start)

    def to(self, other: Span) -> Span:
        """The span from the start of this one to the end of `other`."""
        return Span(self.file, self.start, other.end)

    def __reduce__(self) -> tuple[type[Span], tuple[SourceFile, int, int]]:
        return Span, (self.file, self.start, self.end)

    def __str__(self) -> str:
        line, column = self.position()
        return f"{self.file.path}({line},{column})"


def _normalise(text: str) -> str:
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
