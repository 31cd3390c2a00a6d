"""Counts are exact however threads and processes share the code."""

import pytest
from rewrite_support import build, calls, instrumented, needs, profile_of, run

from larva.rewrite.instrument import instrument

pytestmark = needs("gcc")

# How the workers run, how many there are, and how many calls each makes. There are slots for 255 threads at a time,
# and none for a thread that cannot open the profile.
CASES = [
    ("together", 3, 3_000_000),
    ("fork", 3, 3_000_000),
    ("in-turn", 400, 100),
    ("together", 300, 10_000),
    ("no-files together", 2, 1_000_000),
    ("no-files fork", 2, 1_000_000),
]


@pytest.fixture(scope="module", params=["dynamic", "static", "locked"])
def workers(request, tmp_path_factory):
    flags = ["-static"] if request.param == "static" else []
    original = build(tmp_path_factory.mktemp("workers"), "workers.c", "-pthread", *flags)
    return instrumented(original, locked=request.param == "locked")


@pytest.mark.parametrize(("how", "count", "each"), CASES)
def test_no_call_is_lost(workers, how, count, each):
    path = workers.with_name(f"{workers.name}.lprof")
    path.unlink(missing_ok=True)
    assert run(workers, how, count, each).returncode == 0
    profile = profile_of(workers)
    assert (calls(profile)["work"], calls(profile)["loop"], profile.is_exact) == ((count + 1) * each, count + 1, True)
    if how == "in-turn":
        assert region_count(path) < 100, "the regions of threads that have ended are used again"


def region_count(path):
    return int.from_bytes(path.read_bytes()[40:48], "little")


@pytest.mark.parametrize("flags", [[], ["-nostartfiles"]], ids=["with an initialiser", "without"])
def test_a_library_and_its_program_count_side_by_side(tmp_path, flags):
    original = build(tmp_path, "library.c", "-shared", "-fPIC", *flags)
    library = instrumented(original, output=tmp_path / "libwork.so")
    linking = ["-pthread", "-DIN_LIBRARY", f"-L{tmp_path}", "-lwork", f"-Wl,-rpath,{tmp_path}"]
    plain = build(tmp_path, "workers.c", *linking)
    program = instrumented(plain, "calls")
    for binary in (plain, program):
        for how in ("together", "fork"):
            assert run(binary, how, 3, 1_000_000).returncode == 0
    assert calls(profile_of(library))["work"] == 4 * 4_000_000
    assert calls(profile_of(program))["loop"] == 2 * 4


def test_only_a_program_that_cannot_share_gets_plain_increments(tmp_path):
    def sharing(source, *flags):
        return instrument(str(build(tmp_path, source, *flags)), str(tmp_path / "out")).sharing

    assert sharing("awkward.c") == "single-threaded"
    assert sharing("workers.c", "-pthread") == sharing("library.c", "-shared") == "per-thread"
