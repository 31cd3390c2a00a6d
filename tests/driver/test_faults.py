"""Whatever goes wrong around a build, its output is whole or as it was, and the next build works."""

import errno
import os
import random
import resource
import shutil
import signal
import subprocess
import sys
import time

import pytest
from harness import ROOT

from larva.targets import TARGETS
from larva.toolchain import files

LARVA = [sys.executable, "-m", "larva"]


@pytest.fixture
def temporary(here, monkeypatch):
    """The folder for temporary files, which starts empty."""
    (here / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(here / "tmp"))
    return here / "tmp"


@pytest.fixture
def cold_cache(here, monkeypatch):
    monkeypatch.setenv("LARVA_CACHE", str(here / "cåche folder"))
    return here / "cåche folder"


def test_a_failed_build_leaves_the_earlier_output_and_no_temporary_file(cli, here, execute, temporary):
    cli("build", "hello.lir", "-o", "program", "--no-cache")
    assert "`twice`" in cli("build", "calls_c.lir", "-o", "program", status=1).stderr
    assert execute("program") == "hello\n" and not list(temporary.iterdir())


@pytest.mark.slow
def test_twenty_builds_share_a_cold_cache(here, cold_cache, execute):
    builds = [subprocess.Popen([*LARVA, "build", "hello.lir", "-o", f"out{number % 10}"]) for number in range(20)]
    assert [build.wait() for build in builds] == [0] * 20
    assert len({(here / f"out{number}").read_bytes() for number in range(10)}) == 1
    assert execute("out0") == "hello\n"


def test_damaged_cache_entries_are_rebuilt(here, cold_cache, larva_command):
    damage = [
        lambda data: data[: len(data) // 2],
        lambda data: b"",
        lambda data: data[:-9] + bytes([data[-9] ^ 1]) + data[-8:],
    ]
    assert larva_command("run", "hello.lir").stdout == "hello\n"
    for number, path in enumerate(sorted(path for path in cold_cache.rglob("*") if path.is_file())):
        path.write_bytes(damage[number % 3](path.read_bytes()))
    assert larva_command("run", "hello.lir").stdout == "hello\n"


@pytest.mark.slow
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_a_build_stopped_at_any_moment_spoils_nothing(here, cold_cache, temporary, execute, number):
    command = [*LARVA, "build", "hello.lir", "--no-cache"]
    started = time.monotonic()
    subprocess.run(command, check=True)
    duration, whole, generator = time.monotonic() - started, (here / "hello").read_bytes(), random.Random(number)
    for _ in range(6):
        shutil.rmtree(cold_cache)
        with subprocess.Popen(command, start_new_session=True, stderr=subprocess.PIPE) as build:
            while not cold_cache.exists():  # Python itself has started
                time.sleep(0.002)
            time.sleep(generator.uniform(0, duration * 0.8))
            os.killpg(build.pid, number)
            errors = build.stderr.read()
        assert (here / "hello").read_bytes() == whole
        if number != signal.SIGKILL:
            assert errors == b"" and not list(temporary.iterdir())
        subprocess.run(command, check=True)
        assert (here / "hello").read_bytes() == whole


def test_ctrl_c_is_quiet_and_cleans_up(cli, here, temporary, monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("larva.toolchain.bundled.Bundled.run_linker", interrupt)
    assert cli("build", "hello.lir", "--no-cache", status=130)[1:] == ("", "")
    assert not list(temporary.iterdir()) and not (here / "hello").exists()


def test_a_disk_that_fills_at_any_write_changes_no_output(cli, here, temporary, monkeypatch):
    cli("build", "hello.lir")
    write_new_file, outcomes = files.write_new_file, set()
    for room in range(12):
        writes = iter(range(100))

        def write_until_full(path, data, executable=False, writes=writes, room=room):
            is_full = next(writes) >= room
            write_new_file(path, data[: len(data) // 2] if is_full else data, executable)
            if is_full:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), path)

        (here / "hello").write_text("earlier")
        before = set(here.iterdir())
        monkeypatch.setattr(files, "write_new_file", write_until_full)
        finished = cli("build", "hello.lir", "--no-cache", "--depfile", "hello.d", status=None)
        outcomes.add(finished.status)
        if finished.status == 0:
            break
        assert "No space left" in finished.stderr and "internal" not in finished.stderr
        assert (here / "hello").read_text() == "earlier" and set(here.iterdir()) == before
        assert not list(temporary.iterdir())
    assert outcomes == {0, 1}


def test_a_linker_that_cannot_write_is_reported(here, larva_command):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    (here / "big.c").write_text("char big[12000] = {1}; int main(int n) { return big[n]; }")
    larva_command("build", "big.c", "--target", "macos-arm64", "-o", "warm")
    finished = larva_command("build", "big.c", "--target", "macos-arm64", preexec_fn=limit_file_size)
    assert finished.returncode == 1 and finished.stderr.startswith("larva: ") and "internal" not in finished.stderr
    assert not (here / "big").exists()


@pytest.mark.parametrize("home", ["missing", "hello.lir"])
def test_without_a_usable_home_the_cache_is_among_the_temporary_files(here, temporary, larva_command, home):
    environment = {"HOME": str(here / home), "XDG_CACHE_HOME": None, "LARVA_CACHE": None}
    (here / "nothing.c").write_text("void _start(void) { for (;;); }")
    assert larva_command("build", "nothing.c", env=environment).returncode == 0
    assert [path.name for path in temporary.iterdir()] == [f"larva-cache-{os.geteuid()}"]
    assert not (here / "missing").exists()


def test_a_cache_that_cannot_be_written_only_costs_time(here, temporary, larva_command):
    finished = larva_command("run", "hello.lir", env={"LARVA_CACHE": str(here / "hello.lir" / "cache")})
    assert (finished.stdout, finished.stderr) == ("hello\n", "")


@pytest.mark.parametrize("words", [["--help"], ["build", "hello.lir", "--emit", "llvm"]])
def test_a_closed_pipe_is_quiet(here, words):
    read_end, write_end = os.pipe()
    os.close(read_end)
    finished = subprocess.run([*LARVA, *words], stdout=write_end, stderr=subprocess.PIPE)
    os.close(write_end)
    assert (finished.returncode, finished.stderr) == (1, b"")


def test_a_program_that_is_run_gets_the_usual_signals(here, larva_command):
    (here / "signals.c").write_text(
        "#include <signal.h>\nint main(void) { return signal(SIGPIPE, SIG_IGN) != SIG_DFL; }"
    )
    assert larva_command("run", "signals.c").returncode == 0


@pytest.mark.parametrize("target", TARGETS)
def test_builds_from_two_folders_are_identical(here, larva_command, target):
    results = []
    for seed, name in enumerate(("a", "another földer")):
        (here / name).mkdir()
        shutil.copy(here / "calls_c.lir", here / name)
        (here / name / "twice.c").write_text("int twice(int n) { return n + __FILE__[n]; }")
        words = ["build", "calls_c.lir", "twice.c", "-g", "--target", target, "-o", "out", "--no-cache"]
        finished = larva_command(*words, cwd=here / name, env={"PYTHONHASHSEED": str(seed)})
        assert finished.returncode == 0, finished.stderr
        results.append((here / name / "out").read_bytes())
    assert results[0] == results[1]


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_a_larger_antril_program_is_reproducible_too(here, larva_command, target):
    results = []
    for seed, name in enumerate(("a", "another földer")):
        (here / name).mkdir()
        shutil.copy(ROOT / "examples" / "maze.ant", here / name)
        environment = {"PYTHONHASHSEED": str(seed), "TMPDIR": str(here / name)}
        larva_command("build", "maze.ant", "--target", target, "-o", "out", cwd=here / name, env=environment)
        results.append((here / name / "out").read_bytes())
    assert results[0] == results[1]


@pytest.mark.parametrize("target", ["linux-x64", "windows-x64", "macos-arm64", "wasm"])
def test_odd_names_are_never_flags_or_commands(cli, here, target):
    names = ["-o é $(x);'q'.LIR", "@list,a=b #.c"]
    shutil.copy("calls_c.lir", here / names[0])
    (here / names[1]).write_text("int twice(int n) { return 2 * n; }")
    before = set(here.iterdir())
    cli("build", "--target", target, "-o", "-out @é", "--", *names)
    assert set(here.iterdir()) - before == {here / "-out @é"}


def test_an_internal_error_says_so_and_names_the_pass_and_function(cli, monkeypatch):
    def broken(module, settings, timed, until=None):
        with timed("folding"):
            for function in module.functions.values():
                assert not function.blocks, "too many blocks"

    monkeypatch.setattr("larva.passes.run", broken)
    errors = cli("build", "hello.lir", "--no-cache", status=1).stderr
    assert errors.startswith("larva: internal error in passes / folding, compiling main: AssertionError: too many")
    assert "Traceback" not in errors


@pytest.mark.parametrize(("opening", "closing"), [("(", ")"), ("Same(", ")"), ("-(1 + ", ")"), ("n > 0 ? 1 : (", ")")])
def test_the_deepest_nesting_that_is_allowed_builds(here, larva_command, opening, closing):
    for depth in (500, 250, 160, 120):  # some forms take several levels each
        text = f"Same(i32 n) : i32 => n;\nMain(i32 n) : i32 => {opening * depth}n{closing * depth};"
        (here / "deep.ant").write_text(text)
        finished = larva_command("build", "deep.ant", "-O0")
        if "AN0040" not in finished.stderr:
            break
    assert (finished.returncode, finished.stderr) == (0, "")
