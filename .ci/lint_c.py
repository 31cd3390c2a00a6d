"""Checks all of Larva's C with -Wall -Wextra -Werror, for every target and every variant of the runtime."""

import itertools
import re
import sys
from functools import partial
from pathlib import Path

from larva import runtime
from larva.source import LarvaError
from larva.targets import TARGETS
from larva.toolchain import SUPPORT_FOLDER, run_clang
from larva.toolchain.process import in_parallel

STRICT = ["-Wall", "-Wextra", "-Werror", "-fsyntax-only"]
RUNTIME = Path(runtime.FOLDER)
WORDS = {
    prefix + word
    for prefix in ("", "larva_")
    for path in RUNTIME.rglob("*.c")
    for word in re.findall(r"\w+", path.read_text())
}
# Files outside `Runtime`, and the systems that each is for.
OTHER_FILES = {
    **dict.fromkeys(RUNTIME.glob("profile/*.c"), ("linux-x64",)),
    Path(SUPPORT_FOLDER, "round_even.c"): tuple(TARGETS),
    Path(SUPPORT_FOLDER, "start_program.c"): ("windows-x64", "wasm"),
    Path(SUPPORT_FOLDER, "wasi_main.c"): ("wasm",),
    **dict.fromkeys(Path(SUPPORT_FOLDER).glob("windows_*.c"), ("windows-x64",)),
}


def jobs():
    """Each distinct (target, flags, files)."""
    for target in TARGETS.values():
        for libc, library, diagnostics, threaded in itertools.product((False, True), repeat=4):
            variant = runtime.Runtime(target, libc=libc, library=library, diagnostics=diagnostics, threaded=threaded)
            yield target, variant.flags, tuple(sorted({*variant.roots, *filter(None, map(variant.source_of, WORDS))}))
        for diagnostics, threaded in itertools.product((False, True), repeat=2):
            flags = runtime.Runtime(target, diagnostics=diagnostics, threaded=threaded).flags
            yield target, flags, tuple(map(str, RUNTIME.glob("modes/*.c")))
        if target.os != "wasi":
            yield target, runtime.Runtime(target, threaded=True).flags, tuple(map(str, RUNTIME.glob("images/*.c")))
    for path, names in OTHER_FILES.items():
        yield from ((TARGETS[name], ("-ffreestanding",), (str(path),)) for name in names)


def check(target, flags, files):
    try:
        run_clang([*flags, *STRICT, *files], target, hosted=False)
    except LarvaError as error:
        return f"{target.name} {' '.join(flags)}: {error}"
    return None


def main():
    distinct = list(dict.fromkeys(jobs()))
    problems = list(filter(None, in_parallel([partial(check, *job) for job in distinct])))
    checked = {Path(file) for _, _, files in distinct for file in files}
    everything = {*RUNTIME.rglob("*.c"), *Path(SUPPORT_FOLDER).glob("*.c")}
    problems += [f"{path} belongs to no target" for path in sorted(everything - checked)]
    print("\n".join(problems) or f"{len(checked)} C files are clean")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
