"""Times commands side by side, and prints tables."""

import hashlib
import math
import os
import shutil
import statistics
import subprocess
import sys
from dataclasses import dataclass
from functools import cache
from pathlib import Path

HERE = Path(__file__).resolve().parent
WORK = HERE.parent / "build" / "benchmarks"
LARVA = str(Path(sys.executable).with_name("larva"))

# Python's own bytecode cache is part of any installation.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)


@dataclass
class Measurement:
    seconds: float
    megabytes: float
    output: str  # a digest


def tool(*names):
    for name in names:
        if path := shutil.which(name):
            return path
    sys.exit(f"the benchmarks need `{names[0]}` on PATH: see docs/performance.md")


def run(*command, **options):
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True, **options)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


@cache
def stopwatch():
    WORK.mkdir(parents=True, exist_ok=True)
    path = WORK / "stopwatch"
    if not path.exists():
        run(tool("clang-19", "clang", "cc"), "-O2", HERE / "stopwatch.c", "-o", path)
    return path


def measure(command, stdin=os.devnull, cpu_time=False):
    watch, report, output = stopwatch(), WORK / f"report-{os.getpid()}", WORK / f"output-{os.getpid()}"
    with open(stdin, "rb") as source, open(output, "wb") as sink:
        done = subprocess.run([watch, report, *map(str, command)], stdin=source, stdout=sink, stderr=subprocess.PIPE)
    if done.returncode:
        sys.exit(f"{' '.join(map(str, command))} failed:\n{done.stderr.decode()}")
    wall, cpu, kilobytes = map(float, report.read_text().split())
    digest = hashlib.sha256(output.read_bytes()).hexdigest()
    report.unlink()
    output.unlink()
    return Measurement(cpu if cpu_time else wall, kilobytes / 1024, digest)


def interleave(commands, runs, before=None, **options):
    """The fastest of `runs` runs of each named command. They take turns, so that drift in the machine hits them all."""
    found = {name: [] for name in commands}
    for _ in range(runs):
        for name, command in commands.items():
            if before:
                before(name)
            found[name].append(measure(command, **options))
    return {name: min(each, key=lambda measured: measured.seconds) for name, each in found.items()}


def geometric_mean(numbers):
    return math.exp(statistics.fmean(map(math.log, numbers)))


def print_table(headings, rows):
    """A Markdown table, aligned so that it also reads well in a terminal."""
    cells = [[str(cell) for cell in row] for row in (headings, *rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])])
    for row in cells:
        rest = (cell.rjust(width) for cell, width in zip(row[1:], widths[1:], strict=True))
        print("| " + " | ".join([row[0].ljust(widths[0]), *rest]) + " |")
    print(flush=True)
