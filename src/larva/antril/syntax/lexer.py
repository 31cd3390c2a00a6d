"""Text to tokens, as four parallel lists: kinds, texts, starts and ends.

A reserved word or a punctuation mark is its own kind. The others are `name`, `primitive`, `number`, `string`,
`character`, `end`, and `error` for what has been reported already. An interpolation is `$"`, then any of `text` and
`hole` TOKENS [`format`] `hole end`, then `"`.

No Python code runs for an ordinary token: one `re.split` cuts the text, and each distinct text is classified once.
"""

from __future__ import annotations

import re
from itertools import accumulate, islice

from larva.source import Report, SourceFile, Span

MAX_NESTING = 512
MAX_ERRORS = 1000

INTEGER_TYPES = frozenset(sign + bits for sign in "iu" for bits in ("8", "16", "32", "64", "128", "256"))
FLOAT_TYPES = frozenset(("f16", "f32", "f64", "f128", "f256"))


def words(text: str) -> frozenset[str]:
    return frozenset(text.split())


RESERVED = words(
    """import into namespace public friendly internal inherited fixed readonly class interface enum bitflag new static
    virtual override if else loop do in switch try catch finally throw return break continue true false null typeof
    sizeof is as void declbits allbits"""
)
_PUNCTUATION = words(
    """( ) [ ] { } ; , . : ? @ # $ .. ..= ... => -> ?. ?? + - * / % & | ^ ~ ! = == != < <= > >= << && || ++ -- += -=
    *= /= %= &= |= ^= <<="""
)
_FIXED_KINDS = {text: text for text in RESERVED | _PUNCTUATION}
_FIXED_KINDS.update(dict.fromkeys(INTEGER_TYPES | FLOAT_TYPES | words("bool iptr uptr"), "primitive"))

_COMMENT = r"//.*|/\*(?s:.*?)\*/"
_QUOTED = r""""[^"\\\n]*(?:\\.[^"\\\n]*)*["\\]?|'[^'\\\n]*(?:\\.[^'\\\n]*)*['\\]?"""
_OPEN_COMMENT = r"/\*(?s:.*)"
# A word takes in all that is not ASCII, combining marks included; `_Kinds` checks it. Some alternative always
# matches, so the engine never backtracks into the space before a token.
_TOKEN = re.compile(
    rf"(\s*(?:(?:{_COMMENT})\s*)*)"
    r"([(){}\[\];,]|[^\0-@\[-^`{-\x7f][^\0-/:-@\[-^`{-\x7f\s]*|\.(?:\.[.=]?)?|=[=>]?"
    r"|0[xXbB]\w*|[0-9]\w*(?:\.[0-9]\w*)?(?:(?<=[eE])[-+][0-9]\w*)?"
    rf"|{_QUOTED}|{_OPEN_COMMENT}|<<?=?|\+\+|-[->]|&&|\|\||\?[.?]|[-+*/%&|^!>]=?|.|\Z)"
)
# These are compiled when a file first needs them.
_UNTIL_INTERPOLATION = rf"""(?:[^"'/$]+|{_COMMENT}|{_QUOTED}|{_OPEN_COMMENT}|/|\$(?!"))*"""
_INTERPOLATED_TEXT = r'(?:[^"{\\\n]+|\\.|\{\{)*'
_FORMAT = r':[^"}\n]*'


class _Kinds(dict[str, str]):
    """The kind of each token text, worked out when first met."""

    def __missing__(self, text: str) -> str:
        if text.isidentifier():
            kind = "name"
        elif "0" <= text[0] <= "9":
            kind = "number"
        elif text[0] in "\"'" and _is_closed(text):
            kind = "string" if text[0] == '"' else "character"
        else:
            kind = "error"
        self[text] = kind
        return kind


def _is_closed(quoted: str) -> bool:
    inside = quoted[:-1]
    backslashes = len(inside) - len(inside.rstrip("\\"))
    return len(quoted) > 1 and quoted[-1] == quoted[0] and backslashes % 2 == 0


class _BrokenInterpolation(Exception):
    """Reported already; the rest of the line is lost."""


class Lexer:
    """The tokens of `file.text[start:end]`. `lost_text` says that an unclosed literal or comment swallowed some."""

    __slots__ = ("_known", "ends", "file", "kinds", "lost_text", "report", "starts", "texts")

    def __init__(self, file: SourceFile, report: Report, start: int, end: int) -> None:
        self.file = file
        self.report = report
        self.kinds: list[str] = []
        self.texts: list[str] = []
        self.starts: list[int] = []
        self.ends: list[int] = []
        self.lost_text = False
        self._known = _Kinds(_FIXED_KINDS)

        text = file.text
        while text.find('$"', start, end) >= 0:
            stop = _match_end(_UNTIL_INTERPOLATION, text, start, end)
            self._add_plain(start, stop)
            start = self._add_outer_interpolation(stop, end) if stop < end else end
        self._add_plain(start, end)
        if "error" in self._known.values():
            broken = (index for index, kind in enumerate(self.kinds) if kind == "error")
            for index in islice(broken, MAX_ERRORS):
                self._explain(self.texts[index], self.starts[index])
        last = self.ends[-1] if self.ends else end
        for _ in range(4):  # so that the parser may look ahead without checking
            self._add("end", last, last)

    def _add(self, kind: str, start: int, end: int) -> int:
        self.kinds.append(kind)
        self.texts.append(self.file.text[start:end])
        self.starts.append(start)
        self.ends.append(end)
        return end

    def _add_plain(self, start: int, end: int) -> None:
        """Add the tokens of a stretch without interpolations."""
        pieces = _TOKEN.split(self.file.text[start:end])
        del pieces[::3]  # the empty gaps between matches, which leaves space and token in turn
        while pieces and not pieces[-1]:
            del pieces[-2:]
        offsets = list(accumulate(map(len, pieces), initial=start))
        texts = pieces[1::2]
        self.texts += texts
        self.kinds += map(self._known.__getitem__, texts)
        self.starts += offsets[1::2]
        self.ends += offsets[2::2]

    def _add_outer_interpolation(self, start: int, end: int) -> int:
        count = len(self.kinds)
        try:
            return self._add_interpolation(start, end, 1)
        except _BrokenInterpolation:
            del self.kinds[count:], self.texts[count:], self.starts[count:], self.ends[count:]
            self.lost_text = True
            line_end = self.file.text.find("\n", start, end)
            return self._add("error", start, end if line_end < 0 else line_end)

    def _add_interpolation(self, start: int, end: int, depth: int) -> int:
        text = self.file.text
        if depth > MAX_NESTING:
            self._error(start, 2, 40, f"nesting is deeper than {MAX_NESTING} levels")
            raise _BrokenInterpolation
        at = self._add('$"', start, start + 2)
        while True:
            stop = _match_end(_INTERPOLATED_TEXT, text, at, end)
            if stop > at:
                self._add("text", at, stop)
            if text.startswith('"', stop):
                return self._add('"', stop, stop + 1)
            if not text.startswith("{", stop):
                self._explain('"', start + 1)
                raise _BrokenInterpolation
            at = self._add_hole(stop, end, depth)

    def _add_hole(self, start: int, end: int, depth: int) -> int:
        text = self.file.text
        at = self._add("hole", start, start + 1)
        brackets = braces = 0
        while True:
            match = _TOKEN.match(text, at, end)
            assert match
            space, token = match.groups()
            at += len(space)
            is_interpolation = text.startswith('$"', at)
            is_outermost = brackets <= 0 and braces == 0
            if not token or "\n" in space or (is_outermost and (token[0] == '"' or is_interpolation)):
                help = "close it with `}` or write `{{` for a brace; a string inside a hole needs parentheses around it"
                self._error(start, 1, 7, "this `{` opens a hole that is not closed", help)
                raise _BrokenInterpolation
            if is_interpolation:
                at = self._add_interpolation(at, end, depth + 1)
            elif token == "}" and braces == 0:
                return self._add("hole end", at, at + 1)
            elif token == ":" and is_outermost:
                at = self._add("format", at + 1, _match_end(_FORMAT, text, at, end))
            else:
                brackets += (token in ("(", "[")) - (token in (")", "]"))
                braces += (token == "{") - (token == "}")
                at = self._add(self._known[token], at, at + len(token))

    def _explain(self, token: str, start: int) -> None:
        """Report why a token is of the kind `error`."""
        if token.startswith('$"'):
            return
        if token.startswith("/*"):
            self._error(start, 2, 2, "this comment is not closed", "end it with `*/`")
        elif token[0] == '"':
            self._error(
                start, 1, 4, "this string is not closed", 'end it with `"` on the same line; `\\n` breaks a line'
            )
        elif token[0] == "'":
            self._error(start, 1, 5, "this character literal is not closed", "end it with `'`")
        else:
            at = next(at for at, letter in enumerate(token) if not (("_" if at else "") + letter).isidentifier())
            help = "use a plain quote, `\"` or `'`" if token[at] in "\u2018\u2019\u201c\u201d`" else None
            self._error(start + at, 1, 1, f"illegal character `{token[at]}` (U+{ord(token[at]):04X})", help)
            return
        self.lost_text = True

    def _error(self, start: int, length: int, code: int, message: str, help: str | None = None) -> None:
        self.report.error(Span(self.file, start, start + length), code, message, help=help)


def _match_end(pattern: str, text: str, start: int, end: int) -> int:
    match = re.compile(pattern).match(text, start, end)
    assert match
    return match.end()
