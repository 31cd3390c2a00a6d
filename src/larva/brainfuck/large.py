"""Programs too large to compile whole in good time: the loops most likely to be hot are compiled, and the runtime's
interpreter runs the rest and calls them."""

from __future__ import annotations

from larva.brainfuck.parser import BRACKET

MAX_COMPILED_RUNS = 60_000
"""The most that is compiled. A run is a row of `+` and `-`, a row of `<` and `>`, or any other command."""

MAX_COMPILED_DEPTH = 300

_MAX_LOOP_LENGTH = 20_000
_MAX_LOOP_HEIGHT = 24
_COST_OF_A_FUNCTION = 30  # in runs
_DIGITS = 4


def split(commands: str) -> tuple[bytes, list[str]]:
    """The commands with `@` and a four-digit number in place of each chosen loop, and the text of those loops."""
    loops = _candidates(commands)
    chosen = _choose(loops)
    numbers: dict[str, int] = {}
    pieces = []
    position = 0
    for start, text, _ in sorted(loops):
        if start >= position and text in chosen:
            pieces += [commands[position:start], f"@{numbers.setdefault(text, len(numbers)):0{_DIGITS}}"]
            position = start + len(text)
    return "".join([*pieces, commands[position:]]).encode(), list(numbers)


def _candidates(commands: str) -> list[tuple[int, str, int]]:
    """The start, text and depth of each loop that is small enough to compile."""
    loops = []
    texts: dict[str, str] = {}
    starts, heights = [], [0]
    for match in BRACKET.finditer(commands):
        if match[0] == "[":
            starts.append(match.start())
            heights.append(0)
            continue
        start, height = starts.pop(), heights.pop() + 1
        if heights[-1] < height:
            heights[-1] = height
        if height <= _MAX_LOOP_HEIGHT and match.end() - start <= _MAX_LOOP_LENGTH:
            text = commands[start : match.end()]
            loops.append((start, texts.setdefault(text, text), len(starts) + height))
    return loops


def _choose(loops: list[tuple[int, str, int]]) -> set[str]:
    """Prefer loops that reach deep, occur often and are short."""
    worth: dict[str, int] = {}
    for _, text, depth in loops:
        worth[text] = worth.get(text, 0) + depth * depth
    chosen = set()
    budget = MAX_COMPILED_RUNS
    for text in sorted(worth, key=lambda text: -worth[text] / (len(text) + _COST_OF_A_FUNCTION) ** 0.5):
        budget -= count_runs(text) + _COST_OF_A_FUNCTION
        if budget < 0:
            break
        chosen.add(text)
    return chosen


def count_runs(commands: str) -> int:
    kinds = commands.replace("-", "+").replace("<", ">")
    others = len(kinds) - kinds.count("+") - kinds.count(">")
    run_starts = sum(kinds.count(before + kind) for kind in "+>" for before in "+>[].,e" if before != kind)
    return others + run_starts
