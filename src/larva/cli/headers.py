"""The options of the commands that read a C header."""

from __future__ import annotations

import os

from larva.cli.options import Arguments, Option

HEADER_OPTIONS = (
    Option("-I", "also look for included headers in this folder", "DIR"),
    Option("-D", "define a macro", "NAME[=TEXT]"),
)


def header_flags(parsed: Arguments) -> list[str]:
    folders = ["-I" + os.path.abspath(folder) for folder in parsed.all("-I")]
    return folders + ["-D" + macro for macro in parsed.all("-D")]
