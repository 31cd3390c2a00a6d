"""The runtime inside a shared library, and behind a callback."""

import ctypes
import shutil
from pathlib import Path

import pytest

from larva.source import SourceFile

PROGRAMS = Path(__file__).parent / "programs"
LIBRARY = PROGRAMS / "library.lir"


def load(path):
    library = ctypes.CDLL(str(path))
    library.triangle.argtypes = [ctypes.c_int64]
    library.triangle.restype = library.call_count.restype = ctypes.c_int64
    return library


@pytest.mark.needs("threads")
def test_threads_call_in_at_any_depth_and_from_callbacks(build, configuration):
    library = build(LIBRARY, configuration, ["--dll"]).path
    host = build(PROGRAMS / "host.c", configuration, ["-L", library.parent, "-l", "library"])
    shutil.copy(library, host.path.parent)
    rounds = 60 if configuration.stress else 4000
    assert host.output(rounds) == f"0 faults, {1000 + 5 * rounds} calls"


def test_two_libraries_keep_separate_heaps(build, tmp_path):
    path = build(LIBRARY, flags=["--dll"]).path
    first, second = load(path), load(shutil.copy(path, tmp_path / "copy.so"))
    for count in range(3000):
        assert first.triangle(count) == count * (count + 1) // 2
        assert second.triangle(2 * count) == count * (2 * count + 1)
    first.triangle(0)
    assert (first.call_count(), second.call_count()) == (4001, 4000)


@pytest.mark.needs("posix")
def test_a_program_waits_in_c_for_a_thread_that_calls_back(build, configuration):
    main = """
entry @main() -> signed exact_arguments
declare @pthread_create c(ptr, ptr, ptr, ptr) -> i32
declare @pthread_join c(i64, ptr) -> i32
declare @larva_gc_collect c()

function @work(%unused: ptr) c(ptr) -> ptr {
    call @larva_gc_collect()
    %sum: i64 = call @triangle(500)
    return null
}

function @main() -> i64 {
    %thread = slot layout(8)
    %list: ref = call @count_down(100)
    call @pthread_create(%thread, null, @work, null)
    %handle: i64 = load %thread
    call @pthread_join(%handle, null)
    %sum: i64 = call @total(%list)
    %calls: i64 = call @call_count()
    %result: i64 = add %sum, %calls
    return %result
}
"""
    program = build(SourceFile("callback.lir", LIBRARY.read_text().replace(" exported", "") + main), configuration)
    assert program.output() == f"{5050 + 1001}\n"
