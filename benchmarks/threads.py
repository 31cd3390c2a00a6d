"""What `Parallel.For` gains on two cores, and the example HTTP server under `wrk` on loopback, both beside Go.

python benchmarks/threads.py [loops] [server]
"""

import os
import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import peers
from measuring import HERE, interleave, print_table, run, tool

FOLDER = HERE / "threads"
REQUESTS = 1_000_000
MOST_ROUNDS = 20


def loops():
    programs = {"Larva": peers.larva(FOLDER / "loops.ant"), "Go": peers.go(FOLDER / "loops.go")}
    rows = []
    for work in ("collatz", "trees"):
        commands = {(name, how): [*programs[name], work, how] for name in programs for how in ("serial", "parallel")}
        found = interleave(commands, runs=3)
        if len({measured.output for measured in found.values()}) != 1:
            sys.exit(f"the results of `{work}` differ")
        for name in programs:
            serial, parallel = found[name, "serial"].seconds, found[name, "parallel"].seconds
            rows.append((f"{work}, {name}", f"{serial:.2f}", f"{parallel:.2f}", f"{serial / parallel:.2f}"))
    print_table(("Loop", "Serial s", "Parallel s", "Gain"), rows)


@contextmanager
def serving(command):
    with subprocess.Popen([*command, "0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process.pid, int(process.stdout.readline().split()[-1])
        finally:
            process.kill()


def load(port):
    """The requests of one second, and their rate."""
    report = run(tool("wrk"), "--threads", 1, "--connections", 32, "--duration", "1s", f"http://127.0.0.1:{port}/")
    if "Non-2xx" in report or "Socket errors" in report:
        sys.exit(f"some requests failed:\n{report}")
    return int(re.search(r"(\d+) requests in", report)[1]), float(re.search(r"Requests/sec: *(\S+)", report)[1])


def resident_megabytes(pid):
    return int(re.search(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def server():
    ours, theirs = peers.larva(HERE.parent / "examples" / "http_server.ant"), peers.go(FOLDER / "server.go")
    with serving(ours) as our_server, serving(theirs) as their_server:
        servers = {"Larva": our_server, "Go": their_server}
        rounds = {name: [] for name in servers}
        for _ in range(MOST_ROUNDS):  # they take turns, so that drift in the machine hits both
            for name, (pid, port) in servers.items():
                if sum(count for count, _, _ in rounds[name]) < REQUESTS:
                    rounds[name].append((*load(port), resident_megabytes(pid)))
    rows = []
    for name, found in rounds.items():
        counts, rates, sizes = zip(*found, strict=True)
        megabytes = (f"{size:.1f}" for size in (sizes[0], sizes[len(sizes) // 2], sizes[-1]))
        rows.append((name, f"{sum(counts):,}", f"{sum(rates) / len(rates):,.0f}", *megabytes))
    print_table(("Server", "Requests", "A second", "MB after 1 s", "MB halfway", "MB at the end"), rows)


def main():
    parts = {"loops": loops, "server": server}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(__doc__)
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    for name in sys.argv[1:] or parts:
        parts[name]()


if __name__ == "__main__":
    main()
