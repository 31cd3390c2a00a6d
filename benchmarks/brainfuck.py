"""Brainfuck's run time against a translation to C, its build times, and the size of hello.

    python benchmarks/brainfuck.py [--programs FOLDER] [--rounds N]

The folder holds NAME.b, NAME.out and, where there is input, NAME.in. The C has one statement for each command and is
compiled by `clang-19 -O3`. Both run in turns, and each one's best time counts.
"""

import argparse
import random
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean

ROOT = Path(__file__).resolve().parents[1]

# The goal for each program, and the best that other optimising compilers reached, as shares of the C's time.
SHARES = {
    "selfint": (0.17, 0.70),
    "mandelbrot": (0.45, 0.47),
    "collatz": (0.55, 0.59),
    "counter": (0.50, 0.57),
    "factor": (0.65, 0.71),
    "long": (0.19, 0.19),
    "prime8": (0.04, 0.04),
}
STATEMENTS = {
    "+": "++*p;",
    "-": "--*p;",
    ">": "++p;",
    "<": "--p;",
    "[": "while (*p) {",
    "]": "}",
    ".": "putchar(*p);",
    ",": "{ int c = getchar(); if (c != EOF) *p = c; }",
}


def timed(command, stdin=b""):
    start = time.perf_counter()
    output = subprocess.run(command, input=stdin, capture_output=True, check=True).stdout
    return time.perf_counter() - start, output


def build(source, output, *flags):
    return timed([sys.executable, "-m", "larva", "build", source, "-o", output, "--no-cache", *flags])[0]


def build_translation(source, output, compiler):
    statements = [STATEMENTS[command] for command in source.read_text("latin-1") if command in STATEMENTS]
    start = [
        "#include <stdio.h>",
        "static unsigned char tape[1 << 20];",
        "int main(void) {",
        "unsigned char *p = tape;",
    ]
    timed([compiler, "-O3", "-x", "c", "-", "-o", output], "\n".join([*start, *statements, "}"]).encode())


def compare(source, folder, compiler, rounds):
    """The best times of Larva's program and of the C."""
    programs = (folder / source.stem, folder / f"{source.stem}-c")
    build(source, programs[0], "--cpu", "native")
    build_translation(source, programs[1], compiler)
    stdin = source.with_suffix(".in").read_bytes() if source.with_suffix(".in").exists() else b""
    times = {program: [] for program in programs}
    for _ in range(rounds):
        for program in programs:
            seconds, output = timed([program], stdin)
            if output != source.with_suffix(".out").read_bytes():
                sys.exit(f"{program.name} printed the wrong output")
            times[program].append(seconds)
    return [min(each) for each in times.values()]


def generated_program(size):
    """Random loops, of which few are alike."""
    generator = random.Random(0)

    def piece(depth):
        distance, amount = generator.randint(1, 9), generator.randint(1, 9)
        inside = "".join(piece(depth - 1) for _ in range(generator.randint(0, 3))) if depth else ""
        return ">" * distance + "+" * amount + (f"[-{inside}]" if inside else generator.choice(".+-")) + "<" * distance

    pieces, length = [","], 0
    while length < size:
        pieces.append(piece(3))
        length += len(pieces[-1])
    return "".join(pieces)


def report_run_times(programs, folder, compiler, rounds):
    print(f"{'program':12}{'Larva ms':>10}{'C ms':>10}{'share':>8}{'goal':>8}{'peers':>8}")
    gains = []
    for name, (goal, peers) in SHARES.items():
        ours, theirs = compare(programs / f"{name}.b", folder, compiler, rounds)
        gains.append(peers / (ours / theirs))
        print(f"{name:12}{ours * 1000:10.1f}{theirs * 1000:10.1f}{ours / theirs:8.3f}{goal:8.2f}{peers:8.2f}")
    print(f"the peers' shares over Larva's, geometric mean: {geometric_mean(gains):.2f}\n")


def report_builds(programs, folder):
    (folder / "4 MB.b").write_text(generated_program(4 << 20))
    (folder / "100,000 nested loops.b").write_text("," + "[>+" * 100_000 + "<-]" * 100_000)
    for source in (programs / "mandelbrot.b", programs / "hanoi.b", *sorted(folder.glob("*.b"))):
        print(f"build {source.stem:24}{min(build(source, folder / 'built') for _ in range(2)):6.2f} s")
    build(ROOT / "examples" / "brainfuck" / "hello.b", folder / "hello", "--target", "linux-x64")
    print(f"size of hello on Linux: {(folder / 'hello').stat().st_size} bytes")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--programs", type=Path, default=ROOT.parent / "shared" / "brainfuck")
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    compiler = shutil.which("clang-19") or parser.error("clang-19 is not installed")
    for name in (*SHARES, "hanoi"):
        if not (arguments.programs / f"{name}.b").exists():
            parser.error(f"{arguments.programs} has no {name}.b")
    with tempfile.TemporaryDirectory() as folder:
        report_run_times(arguments.programs, Path(folder), compiler, arguments.rounds)
        report_builds(arguments.programs, Path(folder))


if __name__ == "__main__":
    main()
