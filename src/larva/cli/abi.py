"""larva abi"""

from __future__ import annotations

import shutil
import sys

from larva.cli.headers import HEADER_OPTIONS, header_flags
from larva.cli.options import Command, Option
from larva.source import LarvaError
from larva.targets import TARGETS, find_target, host_target

COMMAND = Command(
    "abi",
    "FILE [--target T]",
    "Show how each function's arguments and result travel, for an Antril file or a C or C++ header.",
    [
        Option(
            "--target", "the target, or `all` for each side by side (default: this machine)", "T", [*TARGETS, "all"]
        ),
        Option("-x", "the header's language (default: by its extension, or else whichever compiles)", "", ("c", "c++")),
        *HEADER_OPTIONS,
    ],
)
_UNLIMITED_WIDTH = 1000  # so that a pipe gets one line for each row


def main(arguments: list[str]) -> int:
    parsed = COMMAND.parse(arguments)
    if len(parsed.words) != 1:
        raise COMMAND.error("one file is needed")
    from larva.driver.interpreter import TunedInterpreter
    from larva.driver.pipeline import library_cache
    from larva.driver.timings import Timings
    from larva.interop import explain

    path, name = parsed.words[0], parsed.get("--target")
    targets = list(TARGETS.values()) if name == "all" else [find_target(name) if name else host_target()]
    interfaces, failures = [], []
    for target in targets:
        try:
            if path.lower().endswith(".ant"):
                with TunedInterpreter(Timings()):
                    interfaces.append(explain.read_antril_interface(path, target, library_cache()))
            else:
                interfaces.append(explain.read_c_interface(path, target, header_flags(parsed), parsed.get("-x")))
        except LarvaError as error:
            failures.append((target, error))
    if not interfaces:
        raise failures[0][1]
    text = explain.explain(interfaces, shutil.get_terminal_size((_UNLIMITED_WIDTH, 0)).columns)
    print(text or f"{path} has no record, and no function with only C types\n", end="")
    for target, failure in failures:
        print(f"larva: {target.name} is left out: {failure.message}", file=sys.stderr)
    return 0
