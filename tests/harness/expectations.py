"""What a test program's comments, and the `.in` and `.out` files beside it, say about it."""

import re
import shlex
from dataclasses import dataclass, field
from pathlib import Path

SOURCE_SUFFIXES = (".ant", ".b", ".lir", ".ll", ".c")
_RUN_MARK = re.compile(r"// (out|err|exit|args|in|env|needs|flags|leaves):(?: |$)(.*)")
_DIAGNOSTIC_MARK = re.compile(
    r"// (?:(error|warning) ([A-Z]{2}\d{4})(?:: (.*?))?|help: (.*?))\s*(?=// (?:error|warning|help)\b|$)"
)


def find_tests(folder):
    """Each test under `folder`: a source file, or a folder `NAME.d` that holds one program."""
    for path in sorted(folder.iterdir()) if folder.is_dir() else ():
        if path.suffix in (".d", *SOURCE_SUFFIXES):
            yield path
        elif path.is_dir():
            yield from find_tests(path)


def sources_of(test):
    return sorted(path for path in test.rglob("*") if path.suffix in SOURCE_SUFFIXES) if test.is_dir() else [test]


def _numbered_lines(test):
    for path in sources_of(test):
        for number, line in enumerate(re.split(r"\r\n|\r|\n", path.read_bytes().decode(errors="replace")), 1):
            yield path, number, line


@dataclass
class Run:
    stdout: bytes = b""
    stdin: bytes = b""
    stderr_pieces: list[str] = field(default_factory=list)
    exit_code: int = 0
    arguments: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    needs: set[str] = field(default_factory=set)
    flags: list[str] = field(default_factory=list)
    leaves: set[str] = field(default_factory=set)  # see `Program.run_counted`


def read_run(test):
    run = Run()
    for _, _, line in _numbered_lines(test):
        if mark := _RUN_MARK.search(line):
            _apply(run, *mark.groups())
    if test.with_suffix(".in").exists():
        run.stdin = test.with_suffix(".in").read_bytes()
    if test.with_suffix(".out").exists():
        run.stdout = test.with_suffix(".out").read_bytes()
    return run


def _apply(run, kind, text):
    match kind:
        case "out":
            run.stdout += text.encode() + b"\n"
        case "in":
            run.stdin += text.encode() + b"\n"
        case "err":
            run.stderr_pieces.append(text)
        case "exit":
            run.exit_code = int(text)
        case "args":
            run.arguments += shlex.split(text)
        case "env":
            run.environment.update([text.split("=", 1)])
        case "needs":
            run.needs.update(text.split())
        case "leaves":
            run.leaves.update(text.split())
        case "flags":
            run.flags += shlex.split(text)


def diagnostic_mismatches(test, diagnostics):
    """A line of text for each mark that no diagnostic meets, and for each diagnostic that no mark expects."""
    found = {}
    for diagnostic in diagnostics:
        found.setdefault((Path(diagnostic.span.file.path), diagnostic.span.position()[0]), []).append(diagnostic)
    unmarked = list(diagnostics)
    problems = []
    for path, number, line in _numbered_lines(test):
        here = found.get((path, number), [])
        marks = sorted(_DIAGNOSTIC_MARK.findall(line), key=lambda mark: -len(mark[2]))  # the choosiest first
        for severity, code, piece, help in marks:
            if help:
                if not any(help in (diagnostic.help or "") for diagnostic in here):
                    helps = [diagnostic.help for diagnostic in here]
                    problems.append(f"{path}({number}): no help contains {help!r}; found {helps}")
                continue
            fitting = [
                d for d in here if d in unmarked and (d.severity, d.code) == (severity, code) and piece in d.message
            ]
            if fitting:
                unmarked.remove(fitting[0])
            else:
                problems.append(f"{path}({number}): missing {severity} {code} {piece}".rstrip())
    return problems + [f"unexpected: {diagnostic}" for diagnostic in unmarked]
