"""How long each command and the Python API take on a small job, and a first build on an empty cache.

python benchmarks/commands.py
"""

import os
import sys
import tempfile

from measuring import HERE, LARVA, interleave, measure, print_table

from larva.targets import TARGETS

HELLO, MAZE = HERE.parent / "examples" / "hello.ant", HERE.parent / "examples" / "maze.ant"
FILES = {
    "sum.ant": "into namespace Sums { [Export] public Add(i32 a, i32 b) : i32 => a + b; }",
    "hook.c": "void start(void) {}",
    "hello.b": "++++++++[>++++++++<-]>+.",
}


def python(statement):
    return [sys.executable, "-c", f"import larva; {statement}"]


def commands():
    def build(*words):
        return [LARVA, "build", "--no-cache", *words]

    return {
        "`build`, 87 lines": build(MAZE),
        "`build --backend x64`, 87 lines": build(MAZE, "--backend", "x64"),
        "`build --split`, 87 lines": build(MAZE, "--split", "-o", "split-maze"),
        "`build`, Brainfuck": build("hello.b", "-o", "bf"),
        "`build --dll`": build("sum.ant", "--dll"),
        "`lib`": [LARVA, "lib", "sum.ant", "-o", "libraries", "--no-cache"],
        "`bind --list`": [LARVA, "bind", "--list", "libsum.so"],
        "`bind`, zlib": [LARVA, "bind", "z", "/usr/include/zlib.h", "-o", "zlib.ant"],
        "`abi`": [LARVA, "abi", "sum.ant"],
        "`inject`": [LARVA, "inject", "maze", "hook.c", "--init", "start", "-o", "injected"],
        "`instrument`": [LARVA, "instrument", "maze", "-o", "counted"],
        "the instrumented program": ["./counted"],
        "`profile`": [LARVA, "profile", "counted.lprof"],
        "`targets`": [LARVA, "targets"],
        "`larva.build`, unchanged": python(f"larva.build({str(HELLO)!r}, 'hello')"),
        "`larva.load`, unchanged": python("larva.load('sum.ant').Add(1, 2)"),
    }


def main():
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, text in FILES.items():
            with open(name, "w") as file:
                file.write(text)
        measured = interleave(commands(), 4)
        print_table(["Command", "ms"], [[name, f"{each.seconds * 1000:.0f}"] for name, each in measured.items()])
        rows = []
        for target in TARGETS:
            os.environ["LARVA_CACHE"] = os.path.join(folder, "cache-" + target)
            times = [measure([LARVA, "build", MAZE, "--target", target, "--no-cache"]).seconds for _ in range(2)]
            rows.append([target, *(f"{seconds:.2f}" for seconds in times)])
        print_table(["`examples/maze.ant` for", "First build, s", "Second, s"], rows)


if __name__ == "__main__":
    main()
