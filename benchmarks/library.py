"""Each library type beside .NET's, at a small and a large size.

python benchmarks/library.py [START_OF_A_CASE_NAME]
"""

import sys

import peers
from measuring import HERE, geometric_mean, print_table, run

SIZES = (100, 1_000_000)


def cases(command, size):
    lines = (line.split("|") for line in run(*command, size, *sys.argv[1:2]).splitlines())
    return {name: (float(nanoseconds), result) for name, nanoseconds, result in lines}


def main():
    ours, theirs = peers.larva(HERE / "library/main.ant"), peers.dotnet(HERE / "library/main.cs")
    rows, means = {}, []
    for size in SIZES:
        larva, dotnet = cases(ours, size), cases(theirs, size)
        if wrong := [name for name in larva if larva[name][1] != dotnet[name][1]]:
            sys.exit(f"the results differ from .NET's: {', '.join(wrong)}")
        ratios = {name: dotnet[name][0] / larva[name][0] for name in larva}
        for name, ratio in ratios.items():
            rows.setdefault(name, [name]).extend([f"{larva[name][0]:.2f}", f"{ratio:.2f}"])
        means += ["", f"{geometric_mean(ratios.values()):.2f}"]
    headings = [heading for size in SIZES for heading in (f"{size:,} items: ns each", ".NET / Larva")]
    print_table(["Case", *headings], [*rows.values(), ["geometric mean", *means]])


if __name__ == "__main__":
    main()
