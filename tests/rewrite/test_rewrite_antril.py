"""Larva's own executables, which are static, have no C library, and name their functions in Antril's terms."""

import subprocess

import pytest
from rewrite_support import calls, instrumented, needs, profile_of, run

from larva.cli import dispatch
from larva.rewrite.inject import inject

pytestmark = needs("strip")

SOURCE = """\
Fibonacci(i64 n) : i64 => n < 2 ? n : Fibonacci(n - 1) + Fibonacci(n - 2);
Twice(i32 n) : i32 => n * 2;
Twice(str text) : str => text + text;
Main() {
    System.Console.WriteLine(Fibonacci(15));
    i32 total = 0;
    loop (i32 i = 0; i < 300000; i++) total += Twice(i.ToString()).Length;
    System.Console.WriteLine(Twice(total));
}
"""
OUTPUT = f"610\n{4 * sum(len(str(i)) for i in range(300000))}\n"


def built(folder, *options):
    (folder / "demo.ant").write_text(SOURCE)
    assert dispatch(["build", str(folder / "demo.ant"), "-o", str(folder / "demo"), *options]) == 0
    return folder / "demo"


def test_names_and_lines(tmp_path):
    output = instrumented(built(tmp_path, "-O0", "-g"))
    assert run(output).stdout == OUTPUT
    profile = profile_of(output)
    assert (calls(profile)["demo::$Module.Fibonacci"], profile.uncounted) == (1973, [])
    overloads = [(f.line, f.calls, f.file) for f in profile.functions if "Twice" in f.name]
    assert sorted(overloads) == [(2, 1, overloads[0][2]), (3, 300000, overloads[0][2])]
    assert overloads[0][2].endswith("demo.ant")


@pytest.mark.parametrize("mode", ["calls", "edges"])
def test_optimised_and_stripped(tmp_path, mode):
    original = built(tmp_path)
    subprocess.run(["strip", original], check=True)
    output = instrumented(original, mode)
    subprocess.run(["strip", output], check=True)
    assert run(output).stdout == OUTPUT
    entry = int.from_bytes(original.read_bytes()[24:32], "little")
    assert [function.calls for function in profile_of(output).functions if function.address == entry] == [1]


def test_a_hook_by_its_antril_name(tmp_path):
    (tmp_path / "stop.c").write_text('void stop(long n) { __asm__ volatile("syscall" : : "a"(231), "D"(n)); }')
    hooks = [("demo::$Module.Fibonacci", "stop")]
    inject(str(built(tmp_path, "-O0")), [str(tmp_path / "stop.c")], str(tmp_path / "out"), hooks=hooks)
    assert run(tmp_path / "out").returncode == 15
