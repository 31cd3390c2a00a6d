"""Binary trees under each memory mode, beside C with malloc and C with a bump arena.

python benchmarks/memory_modes.py [--cpu-time]
"""

import sys

import peers
from measuring import HERE, interleave, print_table

FOLDER = HERE / "programs" / "binary_trees"
DEPTH = 18
RUNS = 7
PEERS = {"tracing": "C, malloc", "refcount": "C, malloc", "arena": "C, bump arena"}


def main():
    commands = {"C, malloc": peers.c(FOLDER / "main.c"), "C, bump arena": peers.c(FOLDER / "arena.c")}
    commands |= {mode: peers.larva(FOLDER / "main.ant", "--gc", mode) for mode in PEERS}
    commands = {name: [*command, DEPTH] for name, command in commands.items()}
    found = interleave(commands, RUNS, cpu_time="--cpu-time" in sys.argv)
    if len({measured.output for measured in found.values()}) != 1:
        sys.exit("the programs disagree")
    rows = []
    for name, measured in found.items():
        peer = PEERS.get(name)
        ratio = f"{measured.seconds / found[peer].seconds:.2f}x {peer}" if peer else ""
        rows.append((name, f"{measured.seconds:.3f}", f"{measured.megabytes:.0f}", ratio))
    print_table((f"Depth {DEPTH}", "Seconds", "MB", "Against"), rows)


if __name__ == "__main__":
    main()
