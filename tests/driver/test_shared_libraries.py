"""`--dll`: exports, the header, and calls from C and Python."""

import ctypes
import shutil
import subprocess

import pytest
from harness import need_tool

from larva.targets import TARGETS

EXPORTS = ["add_numbers", "Square", "churn", "remember", "fail"]
MILLION_CALLS = "0 wrong, 5 2.25 123\n"
FILES = {
    "linux": {"libmathlib.so"},
    "macos": {"libmathlib.dylib"},
    "windows": {"mathlib.dll", "mathlib.lib"},
    "wasi": {"mathlib.wasm"},
}


@pytest.mark.parametrize("target", TARGETS.values(), ids=str)
def test_only_the_exports_are_visible(cli, here, target):
    name = target.library_name("mathlib")
    closing = cli("build", "mathlib.ant", "--dll", "--target", target, "-o", "out/").stdout
    assert closing == f"{name} (llvm back end, O3, exports {', '.join(EXPORTS)})\n"
    assert {path.name for path in (here / "out").iterdir()} == {*FILES[target.os], "mathlib.h"}
    assert cli("bind", "--list", f"out/{name}").stdout.split() == sorted(EXPORTS)


def test_only_a_generated_header_is_replaced(cli, here):
    for _ in range(2):
        cli("build", "mathlib.ant", "--dll")
    (here / "mathlib.h").write_text("int mine(void);")
    assert "mathlib.h" in cli("build", "mathlib.ant", "--dll", status=1).stderr
    assert (here / "mathlib.h").read_text() == "int mine(void);"


@pytest.mark.parametrize("backend", ["llvm", "x64"])
def test_gcc_calls_a_million_times_from_several_threads(cli, here, execute, backend):
    cli("build", "mathlib.ant", "--dll", "--backend", backend)
    subprocess.run([need_tool("g++"), "-Wall", "-Werror", "-fsyntax-only", "-x", "c++", "mathlib.h"], check=True)
    flags = ["-O1", "-Wall", "-Werror", "-pthread", "-L.", "-lmathlib", "-Wl,-rpath,$ORIGIN"]
    subprocess.run([need_tool("gcc"), "million.c", "-o", "million", *flags], check=True)
    assert execute("million") == MILLION_CALLS


@pytest.mark.parametrize(
    ("target", "library"),
    [("windows-x64", "mathlib.lib"), pytest.param("linux-arm64", "libmathlib.so", marks=pytest.mark.slow)],
)
def test_c_calls_a_million_times_on_other_targets(cli, execute, target, library):
    cli("build", "mathlib.ant", "--dll", "--target", target)
    cli("build", "million.c", library, "--target", target, "-o", "million.exe")
    assert execute("million.exe", target=target) == MILLION_CALLS


@pytest.mark.slow
@pytest.mark.parametrize("target", ["linux-x64", "windows-x64", "wasm"])
def test_a_c_main_links_the_exports_in(cli, execute, target):
    cli("build", "mathlib.ant", "--dll", "--target", target)  # for the header
    cli("build", "million.c", "mathlib.ant", "--target", target, "-o", "million.exe")
    assert execute("million.exe", target=target) == MILLION_CALLS


def test_ctypes_calls_a_million_times_and_two_copies_keep_apart(cli, here):
    cli("build", "mathlib.ant", "--dll")
    first, second = (
        ctypes.CDLL(str(path)) for path in (here / "libmathlib.so", shutil.copy("libmathlib.so", here / "b.so"))
    )
    assert (first.remember(1), second.remember(20)) == (101, 120)
    assert all(first.churn(10) == 57 for _ in range(1_000_000))
    assert (first.remember(2), second.remember(30)) == (103, 150)


def test_an_exception_ends_the_process_without_unwinding_into_c(cli, here):
    cli("build", "mathlib.ant", "--dll")
    (here / "host.c").write_text('#include "mathlib.h"\nint main(void) { fail(); return 7; }')
    cli("build", "host.c", "libmathlib.so")
    finished = subprocess.run([here / "host"], capture_output=True, text=True)
    assert finished.returncode == 1 and "unhandled exception (System.ArgumentError): no" in finished.stderr


def test_node_requires_a_library(cli, here):
    cli("build", "mathlib.ant", "--dll", "--target", "wasm", "-o", "mathlib.js")
    script = "require('./mathlib.js').then(m => console.log(m.add_numbers(2, 3), m.churn(10), m.remember(1n)))"
    assert subprocess.check_output([need_tool("node"), "-e", script], text=True) == "5 57n 101n\n"
