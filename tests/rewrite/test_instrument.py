"""Instrumented programs behave as before, and count what their source says they do."""

import random
import resource
import signal
import subprocess

import pytest
from elftools.elf.elffile import ELFFile
from rewrite_support import addresses, build, calls, instrumented, needs, profile_of, run

from larva.rewrite.instrument import instrument
from larva.rewrite.profile import MODES, read_profile
from larva.source import LarvaError

pytestmark = needs("gcc", "g++", "nm", "strip")

CONTROL_CALLS = {"main": 1, "fibonacci": 1973, "tail": 1000, "leaf": 1125, "pointed": 1000, "chosen": 1000}
CONTROL_CALLS |= {"rare": 125, "handler": 3, "compare": 1, "jumps_out": 5, "by_pointers": 1, "by_differences": 1}
STYLES = {
    "pie": ["-fPIE", "-pie"],
    "fixed": ["-fno-pie", "-no-pie"],
    "static": ["-static"],
    "static-pie": ["-static-pie"],
    "unoptimised": ["-O0"],
    "marked": ["-fcf-protection=full", "-fno-plt", "-Wl,-z,pack-relative-relocs"],
    "no unwind tables": ["-fno-asynchronous-unwind-tables"],
    "small": ["-Os", "-Wl,-z,noseparate-code"],
}


@pytest.fixture(scope="module")
def control(tmp_path_factory):
    return build(tmp_path_factory.mktemp("control"), "control.c")


@pytest.fixture
def counting(control, tmp_path):
    return instrumented(control, output=tmp_path / "counting")


def stripped(binary):
    subprocess.run(["strip", binary, "-o", f"{binary}-stripped"], check=True, capture_output=True)
    return binary.with_name(f"{binary.name}-stripped")


@pytest.mark.parametrize("style", STYLES)
def test_stripped_program_behaves_and_counts_even_when_stripped_again(tmp_path, style):
    original = build(tmp_path, "control.c", *STYLES[style])
    output = instrumented(stripped(original))
    expected = run(original).stdout
    assert run(output).stdout == expected
    assert run(stripped(output)).stdout == expected
    by_address = {function.address: function.calls for function in profile_of(output).functions}
    where = addresses(original)
    assert {name: by_address[where[name]] for name in CONTROL_CALLS} == {n: 2 * c for n, c in CONTROL_CALLS.items()}
    with open(output, "rb") as file:
        assert all(segment["p_flags"] & 3 != 3 for segment in ELFFile(file).iter_segments())
    assert output.stat().st_size <= 3 * stripped(original).stat().st_size + 65536


@needs("qemu-x86_64")
def test_a_loader_that_expects_the_program_headers_at_the_start(control, counting):
    result = subprocess.run(["qemu-x86_64", stripped(counting)], cwd=counting.parent, capture_output=True, text=True)
    assert result.stdout == run(control).stdout


def test_file_without_section_headers(control, tmp_path):
    data = bytearray(control.read_bytes())
    data[40:48], data[60:64] = bytes(8), bytes(4)
    (tmp_path / "bare").write_bytes(data)
    output = instrumented(tmp_path / "bare")
    assert run(output).stdout == run(control).stdout
    assert {f.address: f.calls for f in profile_of(output).functions}[addresses(control)["leaf"]] == 1125


@pytest.mark.parametrize("mode", MODES)
def test_every_mode_counts_calls(control, tmp_path, mode):
    output = instrumented(control, mode, tmp_path / "out")
    assert run(output).stdout == run(control).stdout
    assert CONTROL_CALLS.items() <= calls(profile_of(output)).items()


def test_edges_add_up_to_blocks(control, tmp_path):
    output = instrumented(control, "edges", tmp_path / "out")
    run(output)
    function = next(function for function in profile_of(output).functions if function.name == "fibonacci")
    arrivals = {function.address: function.calls}
    for block in function.blocks:
        for target, count in block.edges():
            arrivals[target] = arrivals.get(target, 0) + count
    assert arrivals == {block.address: block.count for block in function.blocks}
    # Of the 1973 calls, 987 find that `n < 2`.
    first_branch = next(block for block in function.blocks if block.ending == "branch")
    assert sorted(count for _, count in first_branch.edges()) == [986, 987]


@pytest.mark.parametrize(
    "flags", [["-pie"], ["-fno-pie", "-no-pie"], pytest.param(["-static"], marks=pytest.mark.slow)]
)
def test_exceptions(tmp_path, flags):
    output = instrumented(build(tmp_path, "exceptions.cpp", "-std=c++14", "-w", *flags), "edges")
    assert run(output).stdout == run(stripped(output)).stdout == "1225 25 25 200\n"
    assert {"thrower": 200, "middle": 200, "cleanup": 400}.items() <= calls(profile_of(output)).items()


@pytest.mark.parametrize("mode", MODES)
def test_handwritten_assembly(tmp_path, mode):
    output = instrumented(build(tmp_path, "awkward.c", "-fno-toplevel-reorder"), mode)
    assert run(output).stdout == "-7 0 7 -7\n1 0 0 55\n6 2 3 4\n9090909090909090 5 8 21\n30 20\n"
    profile = profile_of(output)
    expected = {"order": 4, "reads_flags": 2, "counts_down": 1, "run_into": 1, "one_byte": 1, "three_bytes": 1}
    assert expected.items() <= calls(profile).items()
    reasons = {code.name: code.reason for code in profile.uncounted}
    assert list(reasons) == ["holds_data", "finds_itself"]
    assert "used as data" in reasons["holds_data"]
    assert "its own address" in reasons["finds_itself"]
    if mode != "calls":
        blocks = {function.name: [block.count for block in function.blocks] for function in profile.functions}
        assert (blocks["counts_down"], blocks["looping"], blocks["computed"]) == ([50, 1], [2, 10, 2], [2, 0, 1, 1])


@needs("gdb")
def test_gdb_shows_a_backtrace(tmp_path):
    output = instrumented(build(tmp_path, "control.c", "-g"))
    commands = ["-ex", "break rare", "-ex", "run", "-ex", "backtrace"]
    shown = subprocess.run(["gdb", "-nx", "-batch", *commands, output], cwd=tmp_path, capture_output=True, text=True)
    frames = [line.split()[3].removesuffix("[cold]") for line in shown.stdout.splitlines() if line.startswith("#")]
    assert frames == ["rare", "chosen", "main"]


@pytest.mark.parametrize(("ending", "status"), [("_exit", 3), ("kill", -signal.SIGKILL), ("crash", -signal.SIGSEGV)])
def test_counts_survive_any_ending(counting, ending, status):
    assert run(counting, ending).returncode == status
    assert CONTROL_CALLS.items() <= calls(profile_of(counting)).items()


def test_runs_add_up_until_another_binary_takes_the_file(control, counting, tmp_path):
    chosen = tmp_path / "counts é.lprof"
    chosen.touch()
    for _ in range(3):
        run(counting, env={"LARVA_PROFILE": str(chosen)})
    assert (read_profile(str(chosen)).runs, calls(read_profile(str(chosen)))["tail"]) == (3, 3000)
    run(instrumented(control, "calls", tmp_path / "other"), env={"LARVA_PROFILE": str(chosen)})
    assert (read_profile(str(chosen)).mode, read_profile(str(chosen)).runs) == ("calls", 1)


def test_a_profile_in_use_is_shared_with_the_same_binary_and_kept_from_others(control, counting, tmp_path):
    chosen = {"LARVA_PROFILE": str(tmp_path / "p")}
    with subprocess.Popen([counting, "wait"], env=chosen, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as waiting:
        waiting.stdout.readline()
        run(counting, env=chosen)
        run(instrumented(control, "calls", tmp_path / "other"), env=chosen)
    assert calls(read_profile(str(tmp_path / "p")))["tail"] == 2000
    assert calls(read_profile(str(tmp_path / "p.other.lprof")))["tail"] == 1000


def test_a_profile_that_cannot_be_written_breaks_nothing(control, counting, tmp_path):
    expected = run(control).stdout
    notes = tmp_path / "notes"
    notes.write_text("not to be lost")
    for path in (tmp_path / "no" / "folder", tmp_path, notes, "x" * 5000):
        result = run(counting, env={"LARVA_PROFILE": str(path)})
        assert (result.returncode, result.stdout) == (0, expected)
        assert result.stderr.startswith("larva: not counting: ")
    assert notes.read_text() == "not to be lost"
    assert run(counting, env={"LARVA_PROFILE": "/dev/null"}).stderr == ""
    for limit in (0, 100, 5000, 9000):
        result = run(counting, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))  # noqa: B023
        assert (result.returncode, result.stdout) == (0, expected)


def test_bad_inputs_get_one_line(control, counting, tmp_path):
    data = control.read_bytes()
    cases = {
        b"": "is not an ELF file",
        b"#!/bin/sh\n": "is not an ELF file",
        data[:40]: "is truncated or damaged",
        data[:-1]: "is truncated or damaged",
        data[:18] + b"\xb7\0" + data[20:]: "is not for x86-64",
        data[:16] + b"\1\0" + data[18:]: "is not an executable or a shared object",
        counting.read_bytes(): "already instrumented",
        stripped(counting).read_bytes(): "already instrumented",
    }
    output = tmp_path / "out"
    output.write_text("earlier")
    for contents, message in cases.items():
        (tmp_path / "in").write_bytes(contents)
        with pytest.raises(LarvaError, match=message):
            instrument(str(tmp_path / "in"), str(output))
        assert output.read_text() == "earlier"


def test_the_output_never_replaces_the_input(control, tmp_path):
    before = control.read_bytes()
    (tmp_path / "link").symlink_to(control)
    for source, output in ((control, control), (tmp_path / "link", control), (control, tmp_path / "link")):
        with pytest.raises(LarvaError, match="would replace the input"):
            instrument(str(source), str(output))
    assert control.read_bytes() == before


def test_random_damage_is_refused_or_harmless(control, tmp_path):
    data, chance = control.read_bytes(), random.Random(7)
    refused = 0
    for _ in range(100):
        damaged = bytearray(data)
        for _ in range(6):
            damaged[chance.randrange(-2000, 0x900) if chance.random() < 0.5 else chance.randrange(len(data))] ^= (
                1 << chance.randrange(8)
            )
        (tmp_path / "in").write_bytes(damaged)
        try:
            instrument(str(tmp_path / "in"), str(tmp_path / "out"))
        except LarvaError:
            refused += 1
    assert 0 < refused < 100


def test_output_is_reproducible(control, counting, tmp_path):
    first = counting.read_bytes()
    assert instrumented(control, output=counting).read_bytes() == first
