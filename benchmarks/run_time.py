"""How fast Larva's programs run beside their twins in C, Go and C#.

    python benchmarks/run_time.py [PROGRAM...] [--runs N] [--cpu-time] [--variants] [--chart FILE]

Each figure is the whole process, the least of its runs. All twins must print the same bytes. Go and .NET are left
out unless they are on PATH.
"""

import argparse
import math
import random
import shutil
import sys
from functools import cache
from pathlib import Path

import chart
import peers
from measuring import HERE, WORK, geometric_mean, interleave, print_table

COMPUTE = {
    "nbody": (6_000_000, 5),
    "matrix": (300, 100),
    "heat": (300, 10_000),
    "sieve": (1_000_000, 400),
    "queens": (13,),
    "edit_distance": (20_000,),
    "interpreter": (150_000,),
    "rays": (2000, 64),
    "sorting": (5_000_000,),
    "dispatch": (1000, 150_000),
    "checksum": (100_000, 2000),
}
ALLOCATION = {
    "binary_trees": (18,),
    "cache": (200_000, 10_000_000),
    "derivative": (400_000,),
    "strings": (8_000_000,),
    "word_count": (),
    "grouping": (100_000, 200),
    "closures": (8_000_000,),
    "pipeline": (8_000_000,),
    "number_text": (4_000_000,),
    "report": (4_000_000,),
}
EXCEPTIONS = {"exceptions": (300_000,)}
PROGRAMS = COMPUTE | ALLOCATION | EXCEPTIONS


def words_file():
    path = WORK / "words.txt"
    if not path.exists():
        chance = random.Random(1)
        words = ["".join(chance.choices("etaoinshrdlucmfwypvbgk", k=chance.randint(2, 10))) for _ in range(50_000)]
        chosen = chance.choices(words, [1 / rank for rank in range(1, len(words) + 1)], k=1_000_000)
        path.write_text("".join(" ".join(chosen[at : at + 10]) + "\n" for at in range(0, len(chosen), 10)) * 20)
    return path


def installed_peers():
    rows = {"C": ("clang-19", peers.c, ".c"), "Go": ("go", peers.go, ".go"), ".NET": ("dotnet", peers.dotnet, ".cs")}
    return {who: row for who, (command, *row) in rows.items() if shutil.which(command) or who == "C"}


@cache
def wasm_start():
    """What Python and the engine take before a module runs."""
    return interleave({"": peers.wasm(HERE.parent / "examples" / "hello.ant")}, 5)[""].seconds


def contenders(name, variants):
    source = HERE / "programs" / name / "main.ant"
    if variants:
        return {
            "Larva": peers.larva(source),
            "-O0": peers.larva(source, "-O0"),
            "x64": peers.larva(source, "--backend", "x64"),
            "wasm": peers.wasm(source),
        }
    twins = {who: build(source.with_suffix(suffix)) for who, (build, suffix) in installed_peers().items()}
    return {"Larva": peers.larva(source), **twins}


def measure_program(name, options):
    commands = {who: [*command, *PROGRAMS[name]] for who, command in contenders(name, options.variants).items()}
    stdin = {"stdin": words_file()} if name == "word_count" else {}
    measured = interleave(commands, options.runs, cpu_time=options.cpu_time, **stdin)
    if len({each.output for each in measured.values()}) != 1:
        sys.exit(f"the twins of {name} print different things")
    if options.variants:
        measured["wasm"].seconds = max(measured["wasm"].seconds - wasm_start(), 0.001)
    return measured


def times_larva(measured, *rivals):
    """How many times as long as Larva the fastest of the rivals takes."""
    fastest = min((measured[rival].seconds for rival in rivals if rival in measured), default=math.nan)
    return fastest / measured["Larva"].seconds


def report_peers(results):
    def seconds(measured):
        return [f"{each.seconds:.3f}" for each in measured.values()]

    names = ["Larva", *installed_peers()]
    compute = {name: 1 / times_larva(results[name], *names[1:]) for name in COMPUTE if name in results}
    if compute:
        rows = [[name, *seconds(results[name]), f"{ratio:.2f}"] for name, ratio in compute.items()]
        mean = ["geometric mean", *[""] * len(names), f"{geometric_mean(compute.values()):.2f}"]
        print_table(["Compute (seconds)", *names, "Larva / fastest"], [*rows, mean])
    allocation = {name: results[name] for name in ALLOCATION if name in results}
    if allocation:
        ratios = {name: (times_larva(each, "Go", ".NET"), times_larva(each, "C")) for name, each in allocation.items()}
        rows = [
            [name, *seconds(each), *(f"{ratio:.2f}" for ratio in ratios[name])]
            + [" / ".join(f"{each[who].megabytes:.0f}" for who in names if who != "C")]
            for name, each in allocation.items()
        ]
        means = [f"{geometric_mean(column):.2f}" for column in zip(*ratios.values(), strict=True)]
        headings = ["Allocation (seconds)", *names, "Go or .NET / Larva", "C / Larva", "MB: Larva / Go / .NET"]
        print_table(headings, [*rows, ["geometric mean", *[""] * len(names), *means, ""]])
    rows = [
        [name, *seconds(results[name]), f"{times_larva(results[name], '.NET'):.0f}"]
        for name in EXCEPTIONS
        if name in results
    ]
    if rows:
        print_table(["Exceptions (seconds)", *names, ".NET / Larva"], rows)


def report_variants(results):
    variants = ["-O0", "x64", "wasm"]
    rows = [
        [name, f"{each['Larva'].seconds:.3f}", *(f"{times_larva(each, who):.2f}" for who in variants)]
        for name, each in results.items()
    ]
    means = [f"{geometric_mean(times_larva(each, who) for each in results.values()):.2f}" for who in variants]
    print_table(["Time as a multiple of -O3", "-O3 (seconds)", *variants], [*rows, ["geometric mean", "", *means]])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("programs", nargs="*", metavar="PROGRAM", help=", ".join(PROGRAMS))
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine; it counts all threads")
    parser.add_argument("--variants", action="store_true", help="compare -O0, the x64 back end and wasm with -O3")
    parser.add_argument("--chart", type=Path, help="write an SVG chart")
    options = parser.parse_args()
    if unknown := set(options.programs) - set(PROGRAMS):
        parser.error(f"unknown programs: {', '.join(sorted(unknown))}")
    default = COMPUTE | ALLOCATION if options.variants else PROGRAMS  # Larva's exceptions end too soon to compare
    results = {name: measure_program(name, options) for name in options.programs or default}
    (report_variants if options.variants else report_peers)(results)
    if options.chart:
        shown = {name: each for name, each in results.items() if name not in EXCEPTIONS}
        options.chart.write_text(chart.relative_times(shown))


if __name__ == "__main__":
    main()
