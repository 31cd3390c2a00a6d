"""How long builds take, beside `go build`, and how that grows with the program.

    python benchmarks/build_time.py [--runs N] [--small]

Toolchain caches are warm. Larva builds with `--no-cache`, and Go after an edit.
"""

import argparse
import itertools
import sys

import peers  # noqa: F401 (it sets the peers' environment)
from measuring import LARVA, WORK, interleave, print_table, tool

HELLO = 'import System;\nMain() { Console.WriteLine("Hello"); }\n'
GO_HELLO = 'package main\nimport "fmt"\nfunc main() { fmt.Println("Hello %d") }\n'

# One part of a generated program. Its numbers differ from part to part, so that no two functions merge.
PART = """
record value Reading@ { public: i32 Level; f64 Weight; new(i32 level, f64 weight); }

final class Station@ : IStation
{
    readonly List<i32> history = new List<i32>();
    readonly str name;
    Reading@ last;

public:
    i32 Alarms { get; private set; }

    new(str name) { this.name = name; }

    Record(i32 level)
    {
        if (level < 0)
            throw new ArgumentError($"{name}: level {level} is negative");
        history.Add(level % (@ + 100));
        last = new Reading@(level, level * 0.5 + @);
        if (level > last.Weight || history.Count % (@ + 3) == 0)
            Alarms++;
    }

    Score() : i64
    {
        i64 total = @;
        loop (i32 i = 1..history.Count)
        {
            i32 change = history[i] - history[i - 1];
            total += change switch { < 0 => -change, 0 => @, _ => change * 2 };
        }
        return total + last.Level;
    }
}

Survey@(i32 count) : i64
{
    Station@ station = new Station@("station @");
    u32 seed = @;
    loop (i32 i = 0..count)
    {
        seed = seed * 1664525 + 1013904223;
        try { station.Record((i32)(seed >> 20) - @ % 7); }
        catch (ArgumentError) { seed++; }
    }
    IStation general = station;
    return general.Score() + station.Alarms;
}
"""


def program(lines):
    parts = range(lines // (PART.count("\n") + 1))
    calls = "".join(f"    total += Survey{part}(count);\n" for part in parts)
    return (
        "import System;\ninterface IStation { Score() : i64; }\n"
        + "".join(PART.replace("@", str(part)) for part in parts)
        + f"Main(i32 count) : i64\n{{\n    i64 total = 0;\n{calls}    return total;\n}}\n"
    )


def write(name, text):
    path = WORK / "builds" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def build(source, *flags):
    return [LARVA, "build", source, "-o", source.with_suffix(""), "--no-cache", *flags]


def hello(runs):
    source, twin, edits = write("hello.ant", HELLO), write("hello.go", ""), itertools.count()
    commands = {
        "go build, after an edit": [tool("go"), "build", "-o", twin.with_name("hello-go"), twin],
        "larva build --backend x64": build(source, "--backend", "x64"),
        "larva build (LLVM -O3)": build(source),
        "larva run, nothing changed": [LARVA, "run", source],
        "python -c pass": [sys.executable, "-c", "pass"],
    }
    salt = WORK.joinpath("builds").stat().st_mtime_ns
    measured = interleave(commands, runs, before=lambda _: write(twin.name, GO_HELLO % (salt + next(edits))))
    go = measured["go build, after an edit"].seconds
    rows = [[name, f"{each.seconds * 1000:.0f}", f"{each.seconds / go:.2f}"] for name, each in measured.items()]
    print_table(["Hello", "ms", "Share of go build"], rows)


def growth(sizes):
    modes = {"--check": ["--check"], "--backend x64": ["--backend", "x64"], "LLVM -O3": []}
    sources = [write(f"lines{size}.ant", program(size)) for size in sizes]
    results = [
        interleave({name: build(source, *flags) for name, flags in modes.items()}, 3 if size < 10_000 else 1)
        for size, source in zip(sizes, sources, strict=True)
    ]
    rows = []
    for name in modes:
        first, last = results[0][name], results[-1][name]
        cells = [f"{each[name].seconds:.2f} s, {each[name].megabytes:.0f} MB" for each in results]
        rows.append([name, *cells, f"{last.seconds / first.seconds:.1f}, {last.megabytes / first.megabytes:.1f}"])
    print_table(["Generated program", *(f"{size:,} lines" for size in sizes), "Growth: time, memory"], rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=15)
    parser.add_argument("--small", action="store_true", help="leave out the program of 50,000 lines")
    options = parser.parse_args()
    hello(options.runs)
    growth([5000] if options.small else [5000, 50_000])


if __name__ == "__main__":
    main()
