"""What a call to a C function in a loop costs from Antril, beside the same loop in C.

    python benchmarks/c_call.py [--calls N] [--runs N]

Each figure is the least CPU time of its runs. The C loop is compiled by the system's clang or gcc at -O3.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import larva

CALLEES = """
typedef struct { double x, y; } Point;
long long step(long long total, int i) { return total + i; }
Point shift(Point point, double by) { return (Point){point.x + by, point.y - by}; }
"""
C_LOOPS = {
    "integers": """long long step(long long, int);
        int main(void) { long long sum = 0; for (int i = 0; i < CALLS; i++) sum = step(sum, i); return sum & 63; }""",
    "a struct": """typedef struct { double x, y; } Point; Point shift(Point, double);
        int main(void) { Point p = {0, 0}; for (int i = 0; i < CALLS; i++) p = shift(p, 1); return (int)p.x & 63; }""",
}
ANTRIL_LOOPS = {
    "integers": """[Import("LIBRARY")] step(i64 total, i32 i) : i64;
        Main() : i32 { i64 total = 0; loop (i32 i = 0..CALLS) total = step(total, i); return (i32)(total & 63); }""",
    "a struct": """value Point { public: f64 X, Y; } [Import("LIBRARY")] shift(Point point, f64 by) : Point;
        Main() : i32 { Point p; loop (i32 i = 0..CALLS) p = shift(p, 1); return (i32)p.X & 63; }""",
}
# With an export that allocates, any C function might call back, from any thread.
EXPORT = 'static class Kept { public: str Text = ""; } [Export] keep(i32 n) { Kept.Text = $"{n}"; }'


def cpu_seconds(program):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    status = subprocess.run([program]).returncode
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, status


def compare(ours, theirs, runs):
    timings = [(cpu_seconds(ours), cpu_seconds(theirs)) for _ in range(runs)]
    if len({status for pair in timings for _, status in pair}) != 1:
        sys.exit("the two loops gave different results")
    return (min(seconds for seconds, _ in side) for side in zip(*timings, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--calls", type=int, default=200_000_001)
    parser.add_argument("--runs", type=int, default=7)
    arguments = parser.parse_args()
    compiler = next(filter(None, map(shutil.which, ("clang-19", "clang", "gcc"))), None) or sys.exit("no C compiler")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        callees, library = folder / "callees.o", folder / "libcallees.so"

        def compile_c(text, output, *flags):
            (folder / "source.c").write_text(text.replace("CALLS", str(arguments.calls)))
            subprocess.run([compiler, "-O3", folder / "source.c", *flags, "-o", output], check=True)

        compile_c(CALLEES, callees, "-c", "-fPIC")
        compile_c(CALLEES, library, "-shared", "-fPIC")
        print(f"{'arguments':<11}{'callee':<36}{'Antril ns':>10}{'C ns':>8}{'ratio':>8}")
        for kind, loop in ANTRIL_LOOPS.items():
            for binding, our_inputs, c_input, more in (
                ("linked in", [callees], callees, ""),
                ("shared, bound at the first call", [], library, ""),
                ("linked in, and may call back", [callees], callees, EXPORT),
            ):
                text = loop.replace("CALLS", str(arguments.calls)).replace("LIBRARY", library.as_posix())
                (folder / "loop.ant").write_text(text + more)
                larva.build([folder / "loop.ant", *our_inputs], folder / "ours")
                compile_c(C_LOOPS[kind], folder / "theirs", c_input)
                ours, theirs = compare(folder / "ours", folder / "theirs", arguments.runs)
                scale = 1e9 / arguments.calls
                print(f"{kind:<11}{binding:<36}{ours * scale:>10.2f}{theirs * scale:>8.2f}{ours / theirs:>8.2f}")


if __name__ == "__main__":
    main()
