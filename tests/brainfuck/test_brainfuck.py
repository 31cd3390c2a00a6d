"""Brainfuck programs mean what a plain interpreter says, on every back end and target."""

import os
import random
import subprocess
from math import comb

import pytest
from harness import ROOT, need_shared
from plain_interpreter import interpret
from random_programs import random_program

from larva import brainfuck
from larva.brainfuck import large
from larva.source import LarvaError, Report, SourceFile
from larva.targets import TARGETS

EXAMPLES = ROOT / "examples" / "brainfuck"
QUICK = ("bitwidth", "cristofd-30000", "cristofd-endtest", "cristofd-misctest", "numwarp", "long", "prime8")
LONG = ("collatz", "counter", "factor", "hanoi", "mandelbrot", "selfint")


def source(text):
    return SourceFile("program.b", text)


def agrees(build, configuration, seed, bits, pieces):
    program, stdin, stdout = random_program(seed, bits, pieces)
    finished = build(source(program), configuration, ["--cell-bits", bits]).run(stdin=stdin)
    assert (finished.returncode, finished.stdout) == (0, stdout)


@pytest.mark.parametrize("bits", [8, 16, 32])
def test_random_programs(build, configuration, bits):
    agrees(build, configuration, bits, bits, 150)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100, 112))
def test_more_random_programs(build, configuration, seed):
    agrees(build, configuration, seed, (8, 8, 16, 32)[seed % 4], 300)


@pytest.mark.parametrize("bits", [8, 16, 32])
def test_random_programs_with_interpreted_parts(build, configuration, monkeypatch, bits):
    monkeypatch.setattr(large, "MAX_COMPILED_RUNS", 600)
    agrees(build, configuration, bits + 1, bits, 100)


@pytest.mark.parametrize("name", [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in LONG)])
def test_other_peoples_programs(build, configuration, name):
    path = need_shared() / "brainfuck" / f"{name}.b"
    stdin = path.with_suffix(".in").read_bytes() if path.with_suffix(".in").exists() else b""
    assert build(path, configuration).run(stdin=stdin).stdout == path.with_suffix(".out").read_bytes()


def test_examples(build):
    assert build(EXAMPLES / "hello.b").output() == "Hello, world!\n"
    assert build(EXAMPLES / "reverse.b").output(stdin="stressed") == "desserts"
    rows = ("".join(" *"[comb(row, column) % 2] for column in range(row + 1)) for row in range(16))
    assert build(EXAMPLES / "triangle.b").output() == "".join(row + "\n" for row in rows)


def test_hello_is_tiny(build):
    assert build(EXAMPLES / "hello.b", flags=["--target", "linux-x64"]).path.stat().st_size <= 2048


def test_every_byte_passes_unchanged(build, configuration):
    data = bytes(range(256)) * 300 + b"\r\n\x1a"
    program = build(source(",+[-.,+]"), configuration, ["--cell-bits", "16", "--eof", "minus-one"])
    assert program.run(stdin=data).stdout == data


def test_comments_may_hold_any_bytes(build, tmp_path):
    path = tmp_path / "odd näme.bf"
    path.write_bytes(b"\xef\xbb\xbf\xff\xfe\0 e!#" + b"+" * 33 + b"\xe2.\r\n\xc3.")
    assert build(path).output() == "!!"


@pytest.mark.parametrize("bits", [8, 32])
def test_the_tape_ends_where_it_should(build, configuration, bits):
    flags = ["--tape", "1000", "--cell-bits", bits]
    assert build(source(f"{'<' * 4096}+.{'>' * 5095},+."), configuration, flags).output() == "\1\1"
    finished = build(source(f"+.{'>' * 1000}+."), configuration, flags).run()
    assert (finished.returncode, finished.stdout) == (101, b"\1")


def test_a_leap_cannot_clear_the_guard(build, configuration):
    for direction in "<>":
        finished = build(source(direction * 3_000_000 + "+"), configuration).run()
        assert (finished.returncode, b"the pointer left the tape" in finished.stderr) == (101, True)


def test_a_skipped_loop_does_not_fault(build, configuration):
    loops = "".join(f"[-{'>' * far}+{'<' * far}]," for far in (1, 200, 256, 257, 100_000))
    assert build(source(f"{'>' * 9},{loops}+."), configuration, ["--tape", "10"]).output() == "\1"


def test_a_scan_may_end_at_the_last_cell(build, configuration):
    program = source(">" + ",>" * 98 + "<[<]>[>]+.<[<]>[->]<.")
    assert build(program, configuration, ["--tape", "101"]).output(stdin="x" * 98) == "\1\0"


@pytest.mark.needs("host")
def test_output_is_flushed_before_waiting_for_input(build, configuration):
    path = build(source("+" * 63 + ".,."), configuration).path
    with subprocess.Popen([path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.read(1) == b"?"
        assert process.communicate(b"!")[0] == b"!"


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
def test_a_failed_write_ends_the_program(build):
    with open("/dev/full", "wb") as full:
        finished = subprocess.run([build(source("+[.]")).path], stdout=full, stderr=subprocess.PIPE, timeout=60)
    assert (finished.returncode, finished.stderr) == (1, b"larva: cannot write standard output\n")


@pytest.mark.parametrize("depth", [large.MAX_COMPILED_DEPTH - 1, 100_000])
def test_deep_nesting(build, depth):
    assert build(source("," + "[>+" * depth + ".[-]" + "<-]" * depth)).output(stdin="\1") == "\1"


@pytest.mark.slow
def test_a_program_of_four_megabytes(build):
    choose = random.Random(4).choices
    pieces = ("+", "-", "+++", ">+<", ">>-<<", ".", ">>>[-]++[-<+>]<<<", ">>>[-]+[<<<+>>>>[-]++[-<<<+>>>]<-]<<<")
    program = "".join(choose(pieces, k=480_000))
    assert len(program) > 4_000_000
    assert build(source(program)).run().stdout == interpret(program, [0] * 9, 0, None, steps=10**8)[1]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("+[\n é[-]", ["program.b(1,2): error BF0001: this `[` is never closed"]),
        (
            "[]\r\né ][",
            [
                "program.b(2,3): error BF0002: this `]` has no `[` to close",
                "program.b(2,4): error BF0001: this `[` is never closed",
            ],
        ),
    ],
)
def test_unmatched_brackets(text, expected):
    report = Report("BF")
    assert brainfuck.compile(source(text), report, TARGETS["wasm"], name="program") is None
    assert [str(diagnostic) for diagnostic in report.diagnostics] == expected


@pytest.mark.parametrize("option", [{"cell_bits": 12}, {"eof": "never"}, {"tape": 0}, {"exit_code": 256}])
def test_bad_options(option):
    with pytest.raises(LarvaError):
        brainfuck.compile(source(""), Report("BF"), TARGETS["wasm"], name="program", **option)
