"""What `larva build` and `larva run` share: their options, and the build itself."""

from __future__ import annotations

import sys

from larva.cli.options import Arguments, Command, Option
from larva.driver.build import build
from larva.driver.options import BACKENDS, EMITS, LEVELS, MEMORY_MODES, TOOLCHAINS, Input, Options, is_switched_on
from larva.driver.timings import Timings
from larva.source import print_diagnostics
from larva.targets import TARGETS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.driver.product import Product

OPTIONS = (
    Option("-o", "where to write the result; a name ending in .js adds a loader for WebAssembly", "OUT"),
    Option("--target", f"{', '.join(TARGETS)} (default: this machine)", "T", TARGETS),
    Option("--backend", "llvm makes the fastest code (default), x64 builds soonest", choices=BACKENDS),
    Option("-O", "how hard to optimise (default: 3)", choices=map(str, LEVELS)),
    Option("--cpu", "the processor: generic (default for build), native (default for run) or its name", "CPU"),
    Option("-g", "add debug information"),
    Option("--dll", "make a shared library of the exported functions, with a C header"),
    Option("--split", "make one shared library per namespace"),
    Option("--gc", "how memory is managed (default: tracing)", choices=MEMORY_MODES),
    Option("--toolchain", "whose C compiler and linker to use (default: bundled)", choices=TOOLCHAINS),
    Option("-l", "link a library", "NAME"),
    Option("-L", "look for libraries in a folder", "DIR"),
    Option("--emit", "stop early; text goes to standard output unless -o is given", choices=EMITS),
    Option("--check", "report errors and build nothing"),
    Option("--timings", "show how long each phase took"),
    Option("--no-cache", "compile the program even if nothing changed"),
    Option("--depfile", "write the files that were read as a rule for Make or Ninja", "FILE"),
    Option("--cell-bits", "Brainfuck: the size of a cell (default: 8)", choices=("8", "16", "32")),
    Option("--eof", "Brainfuck: a cell read at the end of input", choices=("unchanged", "zero", "minus-one")),
    Option("--tape", "Brainfuck: the number of cells", "N"),
    Option("--exit-op", "Brainfuck: make `e` end the program (default code: 0)", "CODE", implied="0"),
)
_BRAINFUCK_NUMBERS = (
    ("--cell-bits", "cell_bits", 8, 32),
    ("--tape", "tape", 1, 1 << 28),
    ("--exit-op", "exit_code", 0, 255),
)


def read_options(command: Command, arguments: Arguments, default_cpu: str, more: Sequence[Input] = ()) -> Options:
    if not arguments.words and not more:
        raise command.error("no file was given")
    brainfuck: dict[str, int | str] = {"eof": eof} if (eof := arguments.get("--eof")) else {}
    for flag, name, least, most in _BRAINFUCK_NUMBERS:
        if value := arguments.get(flag):
            if not (value.isdecimal() and len(value) < 20 and least <= int(value) <= most):
                raise command.error(f"{flag} takes a number from {least} to {most}, not `{value}`")
            brainfuck[name] = int(value)
    return Options(
        [*more, *map(Input, arguments.words)],
        target=arguments.get("--target"),
        backend=arguments.get("--backend") or "llvm",
        optimization=int(arguments.get("-O") or 3),
        cpu=arguments.get("--cpu") or default_cpu,
        debug=arguments.has("-g"),
        dll=arguments.has("--dll"),
        split=arguments.has("--split"),
        memory=arguments.get("--gc") or "tracing",
        toolchain=arguments.get("--toolchain") or "bundled",
        libraries=arguments.all("-l"),
        library_folders=arguments.all("-L"),
        emit=arguments.get("--emit"),
        check_only=arguments.has("--check"),
        use_cache=not arguments.has("--no-cache"),
        brainfuck=brainfuck,
    )


def build_and_write(options: Options, arguments: Arguments) -> Product:
    """Build, show the warnings and timings, and write the files if the options have an output."""
    timings = Timings()
    product = build(options, timings)
    if product.warnings:
        print_diagnostics(product.warnings)
    if options.output is not None and not options.check_only:
        from larva.driver.outputs import write_outputs

        with timings("write"):
            write_outputs(product, options, arguments.get("--depfile"))
    with_parts = is_switched_on("LARVA_TIMINGS")
    if with_parts or arguments.has("--timings"):
        sys.stderr.write(timings.table(with_parts))
    return product
