"""From text to commands, and from commands to a tree."""

from __future__ import annotations

import re

from larva.brainfuck.tree import Assign, Exit, Input, Loop, Node, Output
from larva.source import Report, SourceFile, Span

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.brainfuck.options import Options

BRACKET = re.compile(r"[][]")
RUN = re.compile(r"[-+]+|[<>]+|.")

_UNMATCHED_OPEN, _UNMATCHED_CLOSE = 1, 2
_MAX_ERRORS = 20


def check_brackets(file: SourceFile, report: Report) -> int | None:
    """How deeply the loops nest, or None after reporting brackets that have no partner."""
    opened, stray = [], []
    depth = 0
    for match in BRACKET.finditer(file.text):
        if match[0] == "[":
            opened.append(match.start())
            depth = max(depth, len(opened))
        elif opened:
            opened.pop()
        else:
            stray.append(match.start())
    help = "brackets are commands inside comments too"
    for start in stray[:_MAX_ERRORS]:
        report.error(Span(file, start, start + 1), _UNMATCHED_CLOSE, "this `]` has no `[` to close", help=help)
    for start in opened[:_MAX_ERRORS]:
        report.error(Span(file, start, start + 1), _UNMATCHED_OPEN, "this `[` is never closed", help=help)
    return None if stray or opened else depth


def strip_comments(text: str, options: Options) -> str:
    commands = b"+-<>[].," if options.exit_code is None else b"+-<>[].,e"
    comments = bytes(byte for byte in range(128) if byte not in commands)
    return text.encode("ascii", "ignore").translate(None, comments).decode()


def parse(commands: str, options: Options) -> list[Node]:
    """The tree for commands whose brackets match."""
    nodes: list[Node] = []
    around: list[tuple[list[Node], int]] = []
    offset = 0
    added: dict[int, int] = {}
    for run in [*RUN.findall(commands), "end"]:
        if run[0] in "<>":
            offset += 2 * run.count(">") - len(run)
            continue
        if run[0] in "+-":
            added[offset] = (added.get(offset, 0) + 2 * run.count("+") - len(run)) & options.mask
            continue
        if any(added.values()):
            nodes.append(Assign({at: {(at,): 1, (): amount} for at, amount in added.items() if amount}))
        added = {}
        if run == "[":
            around.append((nodes, offset))
            nodes = []
        elif run == "]":
            body, (nodes, start) = nodes, around.pop()
            nodes.append(Loop(start, body, offset - start))
            offset = start
        elif run == ".":
            nodes.append(Output(offset))
        elif run == ",":
            nodes.append(Input(offset))
        elif run == "e":
            nodes.append(Exit(options.exit_code or 0))
    return nodes
