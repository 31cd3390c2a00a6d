"""larva build"""

from __future__ import annotations

import os
import sys

from larva.cli.building import OPTIONS, build_and_write, read_options
from larva.cli.options import Command

COMMAND = Command(
    "build",
    "FILE... [OPTION...]",
    "Compile Antril (.ant), Brainfuck (.b), Larva IR (.lir), LLVM (.ll, .bc) or C sources, and link them with any\n"
    "objects and libraries into an executable or a shared library.",
    OPTIONS,
)


def main(arguments: list[str]) -> int:
    parsed = COMMAND.parse(arguments)
    options = read_options(COMMAND, parsed, default_cpu="generic")
    output = parsed.get("-o")
    to_standard_output = output == "-" or (output is None and options.emit in ("ir", "llvm", "asm"))
    if to_standard_output and (parsed.has("--depfile") or not options.emit):
        raise COMMAND.error("-o must name a file here")
    if not to_standard_output:
        options.choose_output(output)
    product = build_and_write(options, parsed)
    if options.check_only:
        return 0
    if to_standard_output:
        sys.stdout.buffer.write(product.main_file)
    elif sys.stdout:
        sys.stdout.buffer.write(os.fsencode(f"{options.file_name} ({product.details})\n"))
    return 0
