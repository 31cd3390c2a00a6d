"""Reads and writes large files beside Go: python benchmarks/system.py [--megabytes N] [--runs N] [--cpu-time]"""

import argparse
import os
import random
import string
import sys

import peers
from measuring import HERE, WORK, interleave, print_table

EXAMPLES, PROGRAMS = HERE.parent / "examples", HERE / "system"


def write_text(path, megabytes):
    """Lines of up to 16 random words. A block of 4 MB repeats, which is too long for a branch predictor to learn."""
    chance = random.Random(1)
    words = ["".join(chance.choices(string.ascii_lowercase, k=chance.randint(1, 10))) for _ in range(20_000)]
    lines = (" ".join(chance.choices(words, k=chance.randint(0, 16))) for _ in range(80_000))
    block = "\n".join(lines).encode()
    with open(path, "wb") as stream:
        for written in range(0, megabytes << 20, len(block)):
            stream.write(block[: (megabytes << 20) - written])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1024)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy with other work")
    options = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    text = WORK / f"text-{os.getpid()}"
    jobs = (
        (f"count lines and words, {options.megabytes} MB", EXAMPLES / "wc.ant", [text]),
        (f"count matching lines, {options.megabytes} MB", EXAMPLES / "grep.ant", ["-c", "ant", text]),
        ("write 20 million lines", PROGRAMS / "write_lines.ant", [text]),
    )
    rows = []
    try:
        write_text(text, options.megabytes)
        for title, source, arguments in jobs:
            programs = {"Larva": peers.larva(source), "Go": peers.go(PROGRAMS / f"{source.stem}.go")}
            commands = {name: [*command, *arguments] for name, command in programs.items()}
            ours, go = interleave(commands, options.runs, cpu_time=options.cpu_time).values()
            if ours.output != go.output:
                sys.exit(f"{title}: the two programs disagree")
            times = [f"{ours.seconds:.2f}", f"{go.seconds:.2f}", f"{go.seconds / ours.seconds:.2f}"]
            rows.append([title, *times, f"{ours.megabytes:.1f}", f"{go.megabytes:.1f}"])
    finally:
        text.unlink(missing_ok=True)
    print_table(["Work", "Larva s", "Go s", "Go / Larva", "Larva MB", "Go MB"], rows)


if __name__ == "__main__":
    main()
