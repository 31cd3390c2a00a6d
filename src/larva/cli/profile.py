"""`larva profile`: report the counts of an instrumented binary."""

from __future__ import annotations

import sys

from larva.cli.options import Command, Option
from larva.rewrite.files import check_output, write_file
from larva.rewrite.profile import read_profile
from larva.rewrite.reports import DEFAULT_TOP, FORMATS, render_text

COMMAND = Command(
    "profile",
    "FILE.lprof [OPTION...]",
    "Show the hottest functions and blocks of a profile, or convert it for another tool.",
    [
        Option("--format", "the kind of report (default: text)", choices=FORMATS),
        Option("--top", f"how many functions and blocks the text shows (default: {DEFAULT_TOP})", "N"),
        Option("-o", "write the report to a file instead of standard output", "OUT"),
    ],
)


def main(arguments: list[str]) -> int:
    parsed = COMMAND.parse(arguments)
    if len(parsed.words) != 1:
        raise COMMAND.error("one profile is needed")
    top = parsed.get("--top") or str(DEFAULT_TOP)
    if not top.isdecimal() or len(top) > 18:
        raise COMMAND.error(f"--top takes a number, not `{top}`")
    output, kind = parsed.get("-o"), parsed.get("--format") or "text"
    if output:
        check_output(output, parsed.words)

    profile = read_profile(parsed.words[0])
    report = (render_text(profile, int(top)) if kind == "text" else FORMATS[kind](profile)).encode()
    if output:
        write_file(output, report)
    else:
        sys.stdout.buffer.write(report)
    return 0
