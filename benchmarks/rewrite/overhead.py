"""Measures how much instrumentation slows programs, and how fast and how large the rewriting is.

Usage: python benchmarks/rewrite/overhead.py [ROUNDS]. Needs Debian's gzip, lua5.4, pigz, xz-utils and perl.
Exits 1 if a limit is missed. Figures are the least CPU time of the rounds, which alternate between the variants.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from common import HERE, required, text

from larva.rewrite.instrument import instrument

LIMITS = {"calls": 1.05, "blocks": 1.2, "edges": 1.3}
THREADED_LIMITS = dict.fromkeys(LIMITS, 2.0)
LEAST_SPEED = 200_000

# The binary to instrument, the command that exercises it, and the limits.
RUNS = [
    ("gzip", ["gzip", "-c", "large"], LIMITS),
    ("lua5.4", ["lua5.4", HERE / "workload.lua", "12"], LIMITS),
    ("libz.so.1", ["pigz", "-p", "4", "-c", "large"], THREADED_LIMITS),
    ("liblzma.so.5", ["xz", "-1", "-T4", "--block-size=1MiB", "-c", "large"], THREADED_LIMITS),
]
REWRITTEN = ["gzip", "lua5.4", "perl", "libstdc++.so.6"]


def cpu_time(command, variant):
    environment = {"PATH": f"{variant}:/usr/bin", "LD_LIBRARY_PATH": str(variant), "LARVA_PROFILE": f"{variant}.lprof"}
    process = subprocess.Popen(command, cwd=variant.parent.parent, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = status
    if status:
        sys.exit(f"{command[0]} failed in {variant.name}")
    return usage.ru_utime + usage.ru_stime


def measure_slowdown(scratch, name, command, limits, rounds):
    variants = {mode: scratch / name / mode for mode in ("original", *limits)}
    for mode, folder in variants.items():
        folder.mkdir(parents=True)
        if mode != "original":
            instrument(str(required(name)), str(folder / name), mode)
    required(command[0])
    times = [{mode: cpu_time(command, folder) for mode, folder in variants.items()} for _ in range(rounds)]
    best = {mode: min(one_round[mode] for one_round in times) for mode in variants}
    ratios = {mode: best[mode] / best["original"] for mode in limits}
    cells = "".join(f"{ratio:8.2f}{' ' if ratio <= limits[mode] else '!'}" for mode, ratio in ratios.items())
    print(f"{command[0] + (f' ({name})' if name != command[0] else ''):22}{best['original']:8.3f} s{cells}", flush=True)
    return all(ratios[mode] <= limits[mode] for mode in limits)


def measure_rewriting(scratch, name):
    source, output = required(name), scratch / "rewritten"
    started = time.process_time()
    summary = instrument(str(source), str(output))
    speed = summary.instructions / (time.process_time() - started)
    before, after = source.stat().st_size, output.stat().st_size
    is_good = speed >= LEAST_SPEED and after <= 3 * before + 65536
    print(f"{name:22}{summary.instructions:12,}{speed:12,.0f}{after / before:8.2f}{'' if is_good else '!'}")
    return is_good


def main():
    rounds = int(sys.argv[1]) if len(sys.argv) > 1 else 5
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        (scratch / "large").write_text(text(100_000))
        print(f"{'slowdown':22}{'original':>10}" + "".join(f"{mode:>8} " for mode in LIMITS))
        results = [measure_slowdown(scratch, *run, rounds) for run in RUNS]
        print(f"\n{'rewriting':22}{'instructions':>12}{'a second':>12}{'size':>8}")
        results += [measure_rewriting(scratch, name) for name in REWRITTEN]
    print("\nevery limit is met" if all(results) else "\n! marks a missed limit")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
