"""Command lines as tables, from which come parsing, help and usage errors. Importing `argparse` costs too much."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence


class UsageError(Exception):
    """The command line is wrong; the command exits with 2."""


class HelpShown(Exception):
    """`--help` has been answered; the command exits with 0."""


class Option:
    """A switch, or with `value` (its name in the help) or `choices` an option that takes one.

    A value follows as the next word, after `=`, or directly after a one-letter flag. With `implied` the value may be
    left out, and so can only follow `=`.
    """

    __slots__ = ("choices", "flag", "help", "implied", "value")

    def __init__(
        self, flag: str, help: str, value: str = "", choices: Iterable[str] = (), implied: str | None = None
    ) -> None:
        self.flag = flag
        self.help = help
        self.choices = tuple(choices)
        self.value = value or "|".join(self.choices)
        self.implied = implied

    def synopsis(self) -> str:
        return f"{self.flag}[={self.value}]" if self.implied is not None else f"{self.flag} {self.value}".strip()


class Arguments:
    """A parsed command line: the `words` that are not options, and the `rest` that follows `--`."""

    __slots__ = ("_values", "rest", "words")

    def __init__(self) -> None:
        self._values: dict[str, list[str]] = {}
        self.words: list[str] = []
        self.rest: list[str] = []

    def add(self, flag: str, value: str) -> None:
        self._values.setdefault(flag, []).append(value)

    def has(self, flag: str) -> bool:
        return flag in self._values

    def get(self, flag: str) -> str | None:
        """The last value given."""
        return self._values[flag][-1] if flag in self._values else None

    def all(self, flag: str) -> list[str]:
        return self._values.get(flag, [])


class Command:
    """`usage` is what follows the command's name. Without `keeps_rest`, whatever follows `--` counts as words."""

    __slots__ = ("keeps_rest", "name", "options", "summary", "usage")

    def __init__(
        self, name: str, usage: str, summary: str, options: Iterable[Option] = (), keeps_rest: bool = False
    ) -> None:
        self.name = name
        self.usage = f"usage: larva {name} {usage}".strip()
        self.summary = summary
        self.options = {option.flag: option for option in options}
        self.keeps_rest = keeps_rest

    def parse(self, arguments: Sequence[str]) -> Arguments:
        parsed = Arguments()
        remaining = iter(arguments)
        for word in remaining:
            if word == "--":
                (parsed.rest if self.keeps_rest else parsed.words).extend(remaining)
            elif word in ("-h", "--help"):
                print(self.help(), end="")
                raise HelpShown
            elif not word.startswith("-") or word == "-":
                parsed.words.append(word)
            else:
                option, value = self._split(word)
                if option.value and value is None:
                    value = next(remaining, None) if option.implied is None else option.implied
                parsed.add(option.flag, self._checked(option, value))
        return parsed

    def help(self) -> str:
        rows = [(option.synopsis(), option.help) for option in self.options.values()]
        return f"{self.usage}\n\n{self.summary}\n\n{two_columns([*rows, ('-h, --help', 'show this help')])}"

    def error(self, problem: str) -> UsageError:
        return UsageError(f"{problem}\n{self.usage}\n`larva {self.name} --help` lists the options.")

    def _split(self, word: str) -> tuple[Option, str | None]:
        flag, has_value, value = word.partition("=") if word.startswith("--") else (word[:2], word[2:], word[2:])
        if flag not in self.options or (has_value and not word.startswith("--") and not self.options[flag].value):
            raise self.error(with_suggestion(f"unknown option {word}", word.partition("=")[0], self.options))
        return self.options[flag], value if has_value else None

    def _checked(self, option: Option, value: str | None) -> str:
        if not option.value:
            if value is not None:
                raise self.error(f"{option.flag} takes no value")
            return ""
        if not value:
            raise self.error(f"{option.flag} needs a value: {option.value}")
        if option.choices and value not in option.choices:
            raise self.error(f"{option.flag} takes one of {', '.join(option.choices)}, not `{value}`")
        return value


def with_suggestion(problem: str, word: str, known: Iterable[str]) -> str:
    from larva.source import closest

    nearest = closest(word, known)
    return f"{problem}; did you mean `{nearest}`?" if nearest else problem


def two_columns(rows: Sequence[tuple[str, str]], widest: int = 26) -> str:
    """A first cell that is too wide gets a line of its own."""
    width = max((len(left) for left, _ in rows if len(left) <= widest), default=0)
    indent = "\n" + " " * (width + 2)
    return "".join(f"  {left + indent if len(left) > width else left.ljust(width)}  {right}\n" for left, right in rows)
