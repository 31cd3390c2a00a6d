"""The collector, driven from C and from the IR."""

import re
import resource
import subprocess
from pathlib import Path

import pytest

PROGRAMS = Path(__file__).parent / "programs"
RANDOM_HEAP = [PROGRAMS / "random_heap.lir", PROGRAMS / "random_heap.c"]
MEGABYTE = 1 << 20


def statistics_of(program, *arguments, **switches):
    finished = program.run(*arguments, env={"LARVA_STATS": "1", **switches})
    assert finished.returncode == 0, finished.stderr
    found = {name: int(value) for name, value in re.findall(r"larva gc: (.*): (\d+)", finished.stderr.decode())}
    return {**found, "result": int(finished.stdout)}


def run_limited(program, limit, megabytes, *arguments):
    def restrict():
        resource.setrlimit(limit, (megabytes * MEGABYTE,) * 2)

    return subprocess.run([program.path, *map(str, arguments)], preexec_fn=restrict, capture_output=True, text=True)


def test_a_random_heap_matches_its_model(build):
    program = build(RANDOM_HEAP)
    for seed in range(3):
        assert program.output(seed, 400_000) == "1\n"


@pytest.mark.needs("stress")
def test_a_random_heap_survives_stress(build, configuration):
    program = build(RANDOM_HEAP, configuration)
    assert program.output(1, 20_000) == "1\n"
    assert program.output(2, 200_000, env={"LARVA_GC_STRESS": "0"}) == "1\n"


def test_each_switch_has_its_effect(build):
    program = build(RANDOM_HEAP, diagnostics=True)

    def under(**switches):
        named = {f"LARVA_GC_{name.upper()}": value for name, value in switches.items()}
        found = statistics_of(program, 7, 100_000, LARVA_GC_VERIFY="1", **named)
        assert found["result"] == 1
        return found

    usual = under(nursery="1M")
    assert usual["minor collections"] > 0
    assert under(nursery="1M", generations="0")["minor collections"] == 0
    assert under(nursery="64K")["minor collections"] > 5 * usual["minor collections"]
    assert under(nursery="1M", threshold="1K")["major collections"] > 2 * usual["major collections"]
    assert under(nursery="1M", quarantine="1")["peak heap bytes"] > 2 * usual["peak heap bytes"]
    assert under(nursery="1M", nosmall="1")["peak heap bytes"] > usual["peak heap bytes"]
    assert under(stress="50")["minor collections"] > 1000


def test_verification_notices_a_missing_barrier(build, tmp_path):
    source = RANDOM_HEAP[1].read_text().replace("larva_remember(slot, WORD);", "")
    broken = tmp_path / "broken.c"
    broken.write_text(source.replace('"../', f'"{PROGRAMS.as_posix()}/../'))
    finished = build([RANDOM_HEAP[0], broken], "O3-stress").run(1, 20_000)
    assert finished.returncode == 101
    assert b"heap verification failed: a reference to a freed object" in finished.stderr


def test_ordinary_builds_carry_no_diagnostics(build):
    image = build(RANDOM_HEAP).path.read_bytes()
    assert b"LARVA_" not in image
    assert b"verification" not in image


@pytest.mark.parametrize("megabytes", [200, pytest.param(1024, marks=pytest.mark.slow)])
def test_minor_work_stays_flat_as_the_old_heap_grows(build, megabytes):
    program = build(PROGRAMS / "old_heap.lir", diagnostics=True)
    small, large = (statistics_of(program, size, "false") for size in (10, megabytes))
    assert large["result"] >= megabytes * MEGABYTE // 64
    assert large["old bytes"] >= megabytes * MEGABYTE
    assert 0 < large["latest minor work"] <= 1.5 * small["latest minor work"]


def test_memory_is_given_back(build):
    found = statistics_of(build(PROGRAMS / "old_heap.lir", diagnostics=True), 200, "true")
    assert found["result"] < 100
    assert found["peak heap bytes"] >= 200 * MEGABYTE
    assert found["heap bytes"] < 24 * MEGABYTE


@pytest.mark.parametrize("limit", [resource.RLIMIT_AS, resource.RLIMIT_DATA])
def test_limits_on_memory_are_used_well_and_end_in_a_panic(build, limit):
    program = build(PROGRAMS / "old_heap.lir")
    assert run_limited(program, limit, 16, 1, "false").returncode == 0
    assert run_limited(program, limit, 200, 120, "false").returncode == 0
    finished = run_limited(program, limit, 200, 300, "false")
    assert (finished.returncode, finished.stderr) == (101, "larva panic: out of memory\n")
