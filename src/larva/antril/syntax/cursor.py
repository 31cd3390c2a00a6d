"""The parser's place among the tokens, and how it reports an error and carries on."""

from __future__ import annotations

from itertools import compress, count

from larva.antril.syntax.lexer import MAX_ERRORS, MAX_NESTING, RESERVED, Lexer, words
from larva.source import Report, SourceFile, Span

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import NoReturn, TypeVar

    Item = TypeVar("Item")

_OPENER_OF = {")": "(", "]": "[", "}": "{", '"': '$"'}
_BRACKETS = frozenset((*_OPENER_OF, *_OPENER_OF.values()))
_DESCRIPTIONS = {"end": "the end of the file", "name": "a name", "string": "a string", "number": "a number"}
_DESCRIPTIONS["hole end"] = "`}`"
_STARTS_AFRESH = words("if loop do switch try throw return break continue class interface enum into public static")
_CONTINUES_AFTER_BRACE = words("else catch finally ; , ) ] . ?. = ? : ?? + == != && ||")


class Mismatch(Exception):
    """An error has been reported, and the statement or member that holds it is to be skipped."""


class Abandoned(Exception):
    """An error has been reported, and the rest of the file is not worth reading."""


class Cursor:
    """The tokens of a file, and the index `at` of the next one."""

    __slots__ = (
        "_last_error",
        "_muted_from",
        "angle_partners",
        "at",
        "depth",
        "ends",
        "error_limit",
        "file",
        "in_arm",
        "kinds",
        "partners",
        "report",
        "starts",
        "texts",
        "type_list_ends",
    )

    def __init__(self, file: SourceFile, report: Report, start: int, end: int) -> None:
        self.file = file
        self.report = report
        self.error_limit = report.error_count + MAX_ERRORS
        lexer = Lexer(file, report, start, end)
        self.kinds, self.texts, self.starts, self.ends = lexer.kinds, lexer.texts, lexer.starts, lexer.ends
        self.at = 0
        self.depth = 0  # of the nesting that needs no brackets; `_match_brackets` limits the rest
        self.in_arm = False  # whether a statement may end before `,` or `}` without its `;`
        self.partners: dict[int, int] = {}  # from each opening bracket that is closed to its closing one
        self.angle_partners: dict[int, int] = {}  # what `lookahead` has found out, so that it never scans twice
        self.type_list_ends: dict[int, int] = {}
        self._last_error = -1
        self._muted_from = len(self.kinds)
        self._match_brackets(lexer.lost_text)

    # Reading

    @property
    def kind(self) -> str:
        return self.kinds[self.at]

    @property
    def text(self) -> str:
        return self.texts[self.at]

    def accept(self, kind: str) -> bool:
        if self.kinds[self.at] == kind:
            self.at += 1
            return True
        return False

    def accept_word(self, word: str) -> bool:
        return self.texts[self.at] == word and self.accept("name")

    def expect(self, kind: str) -> None:
        if self.kinds[self.at] != kind:
            self.fail_expecting(_DESCRIPTIONS.get(kind) or f"`{kind}`")
        self.at += 1

    def expect_name(self) -> tuple[str, Span]:
        at = self.at
        if self.kinds[at] != "name":
            is_reserved = self.kind in RESERVED or self.kind == "primitive"
            self.fail_expecting("a name", help=f"`{self.text}` is a reserved word" if is_reserved else None)
        self.at = at + 1
        return self.texts[at], Span(self.file, self.starts[at], self.ends[at])

    def expect_semicolon(self) -> None:
        """A `;` that is missing at the end of a line is reported there, and nothing is skipped."""
        at = self.at
        kind = self.kinds[at]
        if kind == ";":
            self.at = at + 1
        elif self.in_arm and kind in (",", "}"):
            pass
        elif kind in ("}", "end") or (self.starts_line(at) and kind not in ("{", "error")):
            gap = Span(self.file, self.ends[at - 1], self.ends[at - 1])
            self.error(at, 10, f"expected `;`, found {self.describe(at)}", span=gap, help="add `;` here")
        else:
            self.fail_expecting("`;`")

    def separated(self, parse_item: Callable[[Cursor], Item]) -> list[Item]:
        """item {"," item}"""
        items = [parse_item(self)]
        while self.kinds[self.at] == ",":
            self.at += 1
            items.append(parse_item(self))
        return items

    def enclosed(
        self, opener: str, parse_item: Callable[[Cursor], Item], closer: str, trailing_comma: bool = False
    ) -> list[Item]:
        """opener [item {"," item}] closer"""
        kinds = self.kinds
        if kinds[self.at] != opener:
            self.fail_expecting(f"`{opener}`")
        self.at += 1
        items: list[Item] = []
        if kinds[self.at] != closer:
            items.append(parse_item(self))
            while kinds[self.at] == ",":
                self.at += 1
                if trailing_comma and kinds[self.at] == closer:
                    break
                items.append(parse_item(self))
            if kinds[self.at] != closer:
                self.fail_expecting(f"`,` or `{closer}`")
        self.at += 1
        return items

    def descend(self) -> None:
        """Enter a level of nesting. The caller leaves it with `depth -= 1`."""
        self.depth += 1
        if self.depth > MAX_NESTING:
            self.refuse_nesting(self.at)

    # Places

    def span_of(self, index: int) -> Span:
        return Span(self.file, self.starts[index], self.ends[index])

    def span_from(self, first: int) -> Span:
        """From the token `first` to the last one read."""
        return Span(self.file, self.starts[first], self.ends[self.at - 1])

    def starts_line(self, index: int) -> bool:
        return index == 0 or self.file.text.find("\n", self.ends[index - 1], self.starts[index]) >= 0

    def touches_next(self, index: int) -> bool:
        return self.ends[index] == self.starts[index + 1]

    def after_brackets(self, opener: int) -> int:
        """The token after the partner of `opener`; the end of the file if it has none."""
        return self.partners.get(opener, len(self.kinds) - 4) + 1

    # Errors

    def describe(self, index: int) -> str:
        kind = self.kinds[index]
        if kind in ("end", "string"):
            return _DESCRIPTIONS[kind]
        return "`:`" if kind == "format" else f"`{self.texts[index][:40]}`"

    def error(self, index: int, code: int, message: str, *, span: Span | None = None, help: str | None = None) -> None:
        """Report an error at a token, unless it follows from another."""
        if self.report.error_count >= self.error_limit:
            raise Abandoned
        if index != self._last_error and index < self._muted_from and self.kinds[index] != "error":
            self._last_error = index
            self.report.error(span or self.span_of(index), code, message, help=help)

    def fail(self, code: int, message: str, help: str | None = None) -> NoReturn:
        self.error(self.at, code, message, help=help)
        raise Mismatch

    def fail_expecting(self, expected: str, code: int = 10, help: str | None = None) -> NoReturn:
        from larva.antril.syntax import habits

        if feature := habits.unsupported_feature(self):
            self.fail_unsupported(feature)
        self.fail(code, f"expected {expected}, found {self.describe(self.at)}", help or habits.hint(self))

    def fail_unsupported(self, feature: str) -> NoReturn:
        self.fail(900, f"{feature} is not supported")

    def refuse_nesting(self, index: int) -> NoReturn:
        message = f"nesting is deeper than {MAX_NESTING} levels"
        self.report.error(self.span_of(index), 40, message, help="move the inner part into a variable or a function")
        raise Abandoned

    def skip_construct(self, first: int) -> None:
        """After a `Mismatch`, move past the statement or member that starts at the token `first`."""
        kinds, failed, at = self.kinds, self.at, first
        while kinds[at] not in ("}", "end"):
            kind = kinds[at]
            at = self.partners.get(at, at) + 1
            if at < failed or kinds[at] == "else":
                continue
            if at > failed and (kind == ";" or (kind == "{" and kinds[at] not in _CONTINUES_AFTER_BRACE)):
                break
            if self.starts_line(at) and (kinds[at] in _STARTS_AFRESH or (kind == "error" and kinds[at] != "{")):
                break
        self.at = at

    def skip_parentheses(self, opener: int) -> None:
        """After a `Mismatch` in a header, move past its `)`, so that the body is still read."""
        if self.kinds[opener] != "(" or self.partners.get(opener, -1) < self.at:
            raise Mismatch
        self.at = self.partners[opener] + 1

    # Brackets

    def _match_brackets(self, lost_text: bool) -> None:
        kinds, partners = self.kinds, self.partners
        unclosed: list[int] = []
        stray_brace = None
        for index in compress(count(), map(_BRACKETS.__contains__, kinds)):
            opener = _OPENER_OF.get(kinds[index])
            if opener is None:
                unclosed.append(index)
                if len(unclosed) > MAX_NESTING:
                    self.refuse_nesting(index)
            elif unclosed and kinds[unclosed[-1]] == opener:
                partners[unclosed.pop()] = index
            elif opener in ("{", '$"'):  # the parser reports the round and square brackets left open inside
                while unclosed and kinds[unclosed[-1]] != opener:
                    unclosed.pop()
                if unclosed:
                    partners[unclosed.pop()] = index
                elif stray_brace is None:
                    stray_brace = index
        open_braces = [index for index in unclosed if kinds[index] == "{"]
        if stray_brace is not None:
            self._report_unbalanced(stray_brace, lost_text)
        elif open_braces:
            self._report_unbalanced(open_braces[-1], lost_text)

    def _report_unbalanced(self, brace: int, lost_text: bool) -> None:
        """Report a brace without a partner, and mute the errors from where the indentation shows the mistake."""
        is_stray = self.kinds[brace] == "}"
        suspects = (
            opener
            for opener, closer in self.partners.items()
            if self.kinds[opener] == "{"
            and (closer < brace if is_stray else opener > brace)
            and self.starts_line(closer)
            and self._indentation(opener) != self._indentation(closer)
        )
        suspect = next(suspects, brace)
        self._muted_from = suspect
        if lost_text:
            self._muted_from = min(suspect, self.kinds.index("error"))
        elif is_stray:
            note = (
                (self.span_of(self.partners[suspect]), "a `{` may be missing before this") if suspect != brace else None
            )
            self.report.error(self.span_of(brace), 12, "this `}` closes nothing", note=note)
        else:
            note = (self.span_of(suspect), "this `{` is not closed")
            self.report.error(self.span_of(-1), 10, "expected `}`, found the end of the file", note=note)

    def _indentation(self, index: int) -> int:
        start = self.starts[index]
        line = self.file.text[self.file.locate(start)[1] : start].expandtabs(4)
        return len(line) - len(line.lstrip())
