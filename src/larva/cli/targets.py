"""larva targets"""

from __future__ import annotations

from larva.cli.options import Command
from larva.targets import TARGETS, host_name
from larva.toolchain.runners import find_runner, wanted_runner

COMMAND = Command("targets", "", "Show what this machine can build and run.")


def main(arguments: list[str]) -> int:
    if COMMAND.parse(arguments).words:
        raise COMMAND.error("this command takes no arguments")
    rows = [("target", "triple", "back ends", "runs here")]
    for target in TARGETS.values():
        runner = find_runner(target)
        runs = runner.name if runner else f"no, needs {wanted_runner(target)}"
        back_ends = "llvm, x64" if target.arch == "x64" else "llvm"
        rows.append(
            (target.name, target.triple, back_ends, runs + (" (default)" if target.name == host_name() else ""))
        )
    for name, triple, back_ends, runs in rows:
        print(f"{name:<13}{triple:<28}{back_ends:<11}{runs}")
    return 0
