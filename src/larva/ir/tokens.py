"""The tokens of `.lir` text, and the small phrases that every part of it uses."""

from __future__ import annotations

import re

from larva.ir.module import Location
from larva.ir.shapes import TYPES
from larva.ir.types import Layout, Type
from larva.source import SourceFile, Span, closest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Iterator
    from typing import TypeVar

    Item = TypeVar("Item")

SYNTAX, UNKNOWN_NAME, DUPLICATE_NAME, INVALID, VERSION = 1, 2, 3, 4, 5

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_TOKEN = re.compile(
    rf"[ \t]*+(?://.*)?+([@$#]?{_STRING}|[@$#%][\w.]+|-?\d(?:[eE][-+]\d|[\w.])*+|-?[A-Za-z_][\w.]*|->|\.\.\.|[^ \t]|\Z)"
)
_ESCAPE = re.compile(rb"\\(x[0-9a-fA-F]{2}|.)")
_ESCAPED = {b"n": b"\n", b"t": b"\t", b"0": b"\0", b'"': b'"', b"\\": b"\\"}


class ParseError(Exception):
    def __init__(self, span: Span, code: int, message: str, help: str | None = None) -> None:
        super().__init__(message)
        self.span = span
        self.code = code
        self.message = message
        self.help = help


def unknown(span: Span, kind: str, name: str, known: Iterable[str]) -> ParseError:
    meant = closest(name, known)
    return ParseError(span, UNKNOWN_NAME, f"unknown {kind} `{name}`", meant and f"did you mean `{meant}`?")


class Tokens:
    """A cursor. `current` is a newline at the end of a line, and empty at the end of the file."""

    __slots__ = ("_file", "_starts", "_texts", "current", "position")

    def __init__(self, file: SourceFile) -> None:
        matches = list(_TOKEN.finditer(file.text + "\n"))
        self._file = file
        self._texts = [match[1] for match in matches] + [""]
        self._starts = [match.start(1) for match in matches] + [len(file.text)]
        self.seek(0)

    def seek(self, position: int) -> None:
        self.position = position
        self.current = self._texts[position]

    def peek(self) -> str:
        return self._texts[self.position + 1] if self.current else ""

    def take(self) -> str:
        text = self.current
        if text:
            self.seek(self.position + 1)
        return text

    def accept(self, text: str) -> bool:
        return self.current == text and bool(self.take())

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.expected("the end of the line" if text == "\n" else f"`{text}`")

    def skip_line(self) -> None:
        while self.take() not in ("\n", ""):
            pass

    def span(self, position: int | None = None) -> Span:
        position = self.position if position is None else position
        start, end = self._starts[position], len(self._file.text)
        return Span(self._file, min(start, end), min(start + len(self._texts[position]), end))

    def expected(self, what: str) -> ParseError:
        found = {"\n": "the end of the line", "": "the end of the file"}.get(self.current, f"`{self.current[:40]}`")
        return ParseError(self.span(), SYNTAX, f"expected {what}, found {found}")

    def listed(self, opening: str = "(", closing: str = ")") -> Iterator[None]:
        """Stop once before each item of a bracketed list."""
        self.expect(opening)
        if not self.accept(closing):
            yield
            while self.accept(","):
                yield
            self.expect(closing)

    def optional(self, keyword: str, read: Callable[[], Item]) -> Item | None:
        return read() if self.accept(keyword) else None

    def integer(self) -> int:
        try:
            number = int(self.current[:100], 0)
        except ValueError:
            raise self.expected("an integer") from None
        self.take()
        return number

    def data(self, skip: int = 0) -> bytes:
        """A quoted string, which starts `skip` characters into the token."""
        if self.current[skip : skip + 1] != '"' or len(self.current) < skip + 2:
            raise self.expected("a quoted string")
        data = _ESCAPE.sub(self._unescape, self.current[skip + 1 : -1].encode(errors="surrogateescape"))
        self.take()
        return data

    def _unescape(self, match: re.Match[bytes]) -> bytes:
        if len(match[1]) == 3:
            return bytes([int(match[1][1:], 16)])
        if match[1] not in _ESCAPED:
            raise ParseError(self.span(), SYNTAX, "unknown escape", r"the escapes are \n \t \0 \" \\ and \xHH")
        return _ESCAPED[match[1]]

    def string(self) -> str:
        return self.data().decode(errors="surrogateescape")

    def name(self, sigil: str = "") -> str:
        """A bare or quoted name, after its sigil."""
        rest = self.current[len(sigil) :]
        if self.current.startswith(sigil) and rest:
            if rest[0] == '"':
                return self.data(len(sigil)).decode(errors="surrogateescape")
            if sigil or rest[0].isalpha() or rest[0] == "_":
                self.take()
                return rest
        raise self.expected(f"a `{sigil}name`" if sigil else "a name")

    def type(self) -> Type:
        if self.current not in TYPES:
            raise self.expected("a type")
        return TYPES[self.take()]

    def layout(self) -> Layout:
        self.expect("layout")
        self.expect("(")
        layout = Layout(self.integer())
        if self.accept(","):
            layout.align = self.integer()
            if self.accept(","):
                layout.references = tuple(self.integer() for _ in self.listed("[", "]"))
        self.expect(")")
        return layout

    def location(self) -> Location:
        path = self.string()
        self.expect(":")
        line = self.integer()
        self.expect(":")
        return path, line, self.integer()
