"""The values of number, character and string tokens."""

from __future__ import annotations

import re

from larva.antril.syntax.lexer import FLOAT_TYPES, INTEGER_TYPES
from larva.antril.syntax.tree import FloatLiteral, IntegerLiteral, StringLiteral
from larva.source import Report, Span

_MAX_DIGITS = 2000  # far beyond 256 bits, and within what Python converts
_NUMBER = (
    r"(?:0[xX](?P<hex>_*[0-9a-fA-F][0-9a-fA-F_]*)|0[bB](?P<binary>_*[01][01_]*)"
    r"|(?P<decimal>[0-9][0-9_]*(?P<fraction>(?:\.[0-9][0-9_]*)?(?:[eE][-+]?[0-9]+_*)?)))(?P<suffix>.*)"
)
_ESCAPE = r"\\(?:u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)"
_ESCAPE_OR_BRACES = _ESCAPE + r"|\{\{|\}\}"
_SHORT_ESCAPES = {
    "\\n": "\n",
    "\\t": "\t",
    "\\r": "\r",
    "\\0": "\0",
    "\\\\": "\\",
    '\\"': '"',
    "\\'": "'",
    "{{": "{",
    "}}": "}",
}


def number(text: str, span: Span, report: Report) -> IntegerLiteral | FloatLiteral:
    if len(text) > _MAX_DIGITS:
        return _bad_number(span, report, f"this number is longer than {_MAX_DIGITS} digits")
    if text.isdecimal() and text.isascii():
        return IntegerLiteral(span, int(text), None, False)
    match = re.match(_NUMBER, text)
    assert match
    suffix = match["suffix"] or None
    digits = (match["hex"] or match["binary"] or match["decimal"]).replace("_", "")
    if match["decimal"] and (suffix in FLOAT_TYPES or (match["fraction"] and not suffix)):
        return FloatLiteral(span, float(digits), suffix, digits)
    if match["fraction"] and suffix in INTEGER_TYPES:
        return _bad_number(span, report, f"a float cannot have the integer suffix `{suffix}`")
    if suffix and suffix not in INTEGER_TYPES:
        help = "numbers look like `42`, `0xFF`, `0b101` or `2.5e3`; a suffix names a sized type: `9u8`, `1i64`, `6f32`"
        return _bad_number(span, report, f"`{text}` is not a number", help)
    return IntegerLiteral(span, int(digits, 16 if match["hex"] else 2 if match["binary"] else 10), suffix, False)


def negated(literal: IntegerLiteral | FloatLiteral, span: Span) -> IntegerLiteral | FloatLiteral:
    if isinstance(literal, IntegerLiteral):
        return IntegerLiteral(span, -literal.value, literal.suffix, False)
    return FloatLiteral(span, -literal.value, literal.suffix, "-" + literal.digits)


def character(text: str, span: Span, report: Report) -> IntegerLiteral:
    errors = report.error_count
    value = _unescape(text[1:-1], _ESCAPE, span, 1, report)
    if len(value) == 1:
        return IntegerLiteral(span, ord(value), None, True)
    if report.error_count == errors:
        message = f"a character literal holds one code point, not {len(value)}"
        report.error(span, 5, message, help='a string is written between double quotes: `"text"`')
    return IntegerLiteral(span, 0, None, True)


def string(text: str, span: Span, report: Report) -> StringLiteral:
    return StringLiteral(span, _encode(_unescape(text[1:-1], _ESCAPE, span, 1, report)))


def interpolated_text(text: str, span: Span, report: Report) -> StringLiteral:
    return StringLiteral(span, _encode(_unescape(text, _ESCAPE_OR_BRACES, span, 0, report)))


def _bad_number(span: Span, report: Report, message: str, help: str | None = None) -> IntegerLiteral:
    report.error(span, 3, message, help=help)
    return IntegerLiteral(span, 0, None, False)


def _encode(text: str) -> bytes:
    """UTF-8, in which two escapes that form a surrogate pair are one code point and a lone one is U+FFFD."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.encode()


def _unescape(text: str, pattern: str, span: Span, offset: int, report: Report) -> str:
    """Replace what `pattern` finds in `text`, which stands `offset` characters into `span`."""
    if "\\" not in text and "{{" not in text and "}}" not in text:
        return text

    def replace(match: re.Match[str]) -> str:
        escape = match[0]
        if escape in _SHORT_ESCAPES:
            return _SHORT_ESCAPES[escape]
        place = Span(span.file, span.start + offset + match.start(), span.start + offset + match.end())
        if len(escape) == 2:
            help = r"""the escapes are \n \t \r \0 \\ \" \' \uXXXX and \UXXXXXXXX"""
            report.error(place, 8, f"invalid escape `{escape}`", help=help)
        elif (code_point := int(escape[2:], 16)) > 0x10FFFF:
            report.error(place, 8, f"`{escape}` is beyond the last code point, 10FFFF")
        else:
            return chr(code_point)
        return ""

    return re.sub(pattern, replace, text)
