"""larva lib"""

from __future__ import annotations

import os
import sys

from larva.cli.building import OPTIONS, build_and_write, read_options
from larva.cli.options import Command, Option

_SHARED_FLAGS = ("--target", "--backend", "-O", "--cpu", "-g", "--gc", "-l", "-L", "--timings", "--no-cache")

COMMAND = Command(
    "lib",
    "FILE... -o DIR [OPTION...]",
    "Compile Antril sources into one shared library per namespace, each with its interface in a .lvo file. Other .lvo\n"
    "files name the libraries that they use.",
    (Option("-o", "the folder to write to", "DIR"), *(option for option in OPTIONS if option.flag in _SHARED_FLAGS)),
)


def main(arguments: list[str]) -> int:
    parsed = COMMAND.parse(arguments)
    folder = parsed.get("-o")
    if not folder:
        raise COMMAND.error("-o must name the folder for the libraries")
    parsed.add("--split", "")
    options = read_options(COMMAND, parsed, default_cpu="generic")
    if not options.inputs_of("antril"):
        raise COMMAND.error("libraries are made of .ant files, and none was given")
    options.libraries_only = True
    options.choose_output(os.path.join(folder, ""))
    product = build_and_write(options, parsed)
    if sys.stdout:
        sys.stdout.buffer.write(os.fsencode("".join(f"{name}\n" for name in product.files)))
    return 0
