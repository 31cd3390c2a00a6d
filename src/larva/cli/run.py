"""larva run"""

from __future__ import annotations

import os

from larva.cli.building import OPTIONS, build_and_write, read_options
from larva.cli.options import Command
from larva.driver.outputs import place_for_running
from larva.source import LarvaError
from larva.toolchain.runners import find_runner, wanted_runner

COMMAND = Command(
    "run",
    "FILE... [OPTION...] [-- ARGUMENT...]",
    "Build a program, unless nothing has changed, and run it. Its exit code becomes the command's.",
    (option for option in OPTIONS if option.flag not in ("--dll", "--emit")),
    keeps_rest=True,
)


def main(arguments: list[str]) -> int:
    parsed = COMMAND.parse(arguments)
    if parsed.has("--depfile") and not parsed.has("-o"):
        raise COMMAND.error("--depfile needs -o")
    for word in parsed.words[1:]:
        if not os.path.exists(word) and not os.path.splitext(word)[1][1:].isalpha():
            raise COMMAND.error(f"`{word}` is not a file; the program's own arguments go after `--`")
    options = read_options(COMMAND, parsed, default_cpu="native")
    if parsed.has("-o"):
        options.choose_output(parsed.get("-o"))
    if options.check_only:
        build_and_write(options, parsed)
        return 0
    runner = find_runner(options.target)
    if runner is None:
        raise LarvaError(f"cannot run a {options.target} program here: that needs {wanted_runner(options.target)}")
    product = build_and_write(options, parsed)
    if options.output is None:
        program = place_for_running(product)
    else:
        program = os.path.abspath(os.path.join(os.path.dirname(options.output), options.file_name))
    return runner.take_over(program, parsed.rest, product.library_folders)
