"""C, LLVM modules, objects and libraries as inputs, and the helpers that the linker adds."""

import math
import shutil
import subprocess

import pytest
from harness import need_tool

from larva.targets import TARGETS
from larva.toolchain import run_clang, zig

NATIVE = ["linux-x64", "linux-arm64", "windows-x64"]
RUNNABLE = [*NATIVE, "wasm"]
WITH_C_LIBRARY = [*NATIVE, pytest.param("wasm", marks=pytest.mark.slow)]  # wasi-libc takes long to build, once
TWICE = "int twice(int n) { return 2 * n; }"
PRINTF = """
@format = private constant [7 x i8] c"%d %s\\0A\\00"
declare i32 @printf(ptr, ...)
define i32 @main(i32 %count, ptr %words) {
  %second = getelementptr ptr, ptr %words, i32 1
  %word = load ptr, ptr %second
  call i32 (ptr, ...) @printf(ptr @format, i32 %count, ptr %word)
  ret i32 0
}
"""


@pytest.mark.parametrize("target", RUNNABLE)
def test_c_objects_and_archives_are_linked(cli, here, execute, target):
    (here / "twice.c").write_text("int add(int, int); int twice(int n) { return add(n, n); }")
    (here / "add.c").write_text("int add(int a, int b) { return a + b; }")
    (here / "unused.c").write_text("int nowhere(void); int unused(void) { return nowhere(); }")
    for name in ("twice", "add", "unused"):
        cli("build", f"{name}.c", "--emit", "obj", "--target", target, "-o", f"{name}.o")
    subprocess.run([zig.BINARY, "ar", "rcs", "libparts.a", "add.o", "unused.o", "twice.o"], check=True)
    for inputs in ("twice.c add.c", "twice.o add.o", "libparts.a", "-L . -l parts"):
        cli("build", "calls_c.lir", *inputs.split(), "--target", target, "-o", "program.exe")
        assert execute("program.exe", 21, target=target) == "42\n"


@pytest.mark.parametrize("target", NATIVE)
def test_a_shared_library_is_found_beside_the_program_after_both_move(cli, here, execute, target):
    (here / "twice.c").write_text(TWICE)
    cli("build", "twice.c", "--dll", "--target", target, "-o", "made/")
    for inputs in (f"made/{TARGETS[target].library_name('twice')}", "-Lmade -ltwice"):
        cli("build", "calls_c.lir", *inputs.split(), "--target", target, "-o", "made/program.exe")
        shutil.move("made", "moved")
        assert execute("moved/program.exe", 4, target=target) == "8\n"
        shutil.move("moved", "made")


def test_run_finds_a_shared_library(cli, here, larva_command):
    (here / "twice.c").write_text(TWICE)
    cli("build", "twice.c", "--dll", "-o", "libs/")
    assert larva_command("run", "calls_c.lir", "-Llibs", "-ltwice", "--", "5").stdout == "10\n"


def test_installed_libraries_and_their_headers_are_found(cli, here, execute):
    import zlib

    (here / "sum.c").write_text(
        '#include <stdio.h>\n#include <zlib.h>\nint main(void) { printf("%lu", crc32(0, (Bytef *)"abc", 3)); }'
    )
    (here / "libscripted.so").write_text("/* a linker script */\nINPUT(AS_NEEDED(-lz))\n")
    for flags in ("-lz -lm -lpthread", "-L. -lscripted"):
        cli("build", "sum.c", *flags.split())
        assert execute("sum") == str(zlib.crc32(b"abc"))


def test_the_libraries_of_windows_need_no_sdk(cli, here, execute):
    (here / "twice.c").write_text("int IsCharAlphaA(char); int twice(int n) { return !!IsCharAlphaA(n); }")
    cli("build", "calls_c.lir", "twice.c", "-luser32", "--target", "windows-x64")
    assert execute("calls_c.exe", ord("x"), target="windows-x64") == "1\n"


@pytest.mark.parametrize("target", TARGETS)
def test_what_is_missing_is_named(cli, target):
    assert cli("build", "calls_c.lir", "--target", target, status=1).stderr.startswith(
        "larva: undefined symbol `twice` (used by calls_c)"
    )
    assert "the library `absent`" in cli("build", "calls_c.lir", "-labsent", "--target", target, status=1).stderr


def test_unfit_inputs_are_explained(cli, here):
    (here / "twice.c").write_text(TWICE)
    cli("build", "twice.c", "--emit", "obj", "--target", "linux-arm64")
    (here / "cut.o").write_bytes((here / "twice.o").read_bytes()[:100])
    (here / "text.a").write_text("not an archive")
    (here / "bad.c").write_text("int twice(int n) { return m; }")
    for inputs, message in {
        "calls_c.lir twice.o": "twice.o is elf code for arm64, not for linux-x64",
        "calls_c.lir cut.o": "cut.o is damaged",
        "calls_c.lir text.a": "text.a is not an ELF",
        "calls_c.lir bad.c": "undeclared identifier 'm'",
        "twice.c": "no input defines `main`",
        "calls_c.lir hello.lir": "two modules define `main`",
    }.items():
        assert message in cli("build", *inputs.split(), "--target", "linux-x64", status=1).stderr


@pytest.mark.parametrize("target", WITH_C_LIBRARY)
def test_an_llvm_main_calls_printf(cli, here, execute, target):
    (here / "text.ll").write_text(PRINTF)
    (here / "binary.bc").write_bytes(
        run_clang(["-w", "-c", "-emit-llvm", "text.ll", "-o", "-"], TARGETS[target], False)
    )
    for source in ("text.ll", "binary.bc"):
        cli("build", source, "--target", target, "-o", "program.exe")
        assert execute("program.exe", "word", target=target) == "2 word\n"


@pytest.mark.parametrize("target", WITH_C_LIBRARY)
def test_a_c_program_has_its_whole_library(cli, here, execute, target):
    (here / "whole.c").write_text(r"""
        #include <math.h>
        #include <stdio.h>
        #include <stdlib.h>
        static int made;
        __attribute__((constructor)) static void make(void) { made = getenv("MADE") ? atoi(getenv("MADE")) : -1; }
        static void finish(void) { puts("end"); }
        int main(void) {
            char large[100000], *text = malloc(40);
            double x;
            atexit(finish);
            if (scanf("%lf", &x) != 1) return 1;
            snprintf(large, sizeof large, "%.3f", pow(x, 1.5));
            sprintf(text, "%s %d %zu", large, made, (size_t)3);
            fprintf(stdout, "%s\n", text);
        }""")
    cli("build", "whole.c", "--target", target, "-o", "whole.exe")
    assert execute("whole.exe", stdin="2", env={"MADE": "7"}, target=target) == "2.828 7 3\nend\n"


def test_inline_system_calls_build_for_the_module_s_own_target(cli, here, execute):
    (here / "raw.ll").write_text("""
        target triple = "aarch64-unknown-linux-gnu"
        @text = constant [3 x i8] c"raw"
        define void @_start() {
          call i64 asm sideeffect "svc 0", "={x0},{x8},{x0},{x1},{x2}"(i64 64, i64 1, ptr @text, i64 3)
          call i64 asm sideeffect "svc 0", "={x0},{x8},{x0}"(i64 93, i64 0)
          unreachable
        }""")
    cli("build", "raw.ll")
    assert execute("raw", target="linux-arm64") == "raw"
    assert "cannot compile raw.ll" in cli("build", "raw.ll", "--target", "linux-x64", status=1).stderr


def test_modules_of_ir_are_joined(cli, here, execute):
    (here / "twice.lir").write_text(
        "lir 1\nfunction @twice(%n: i32) c(i32) -> i32 {\n %sum: i32 = add %n, %n\n return %sum\n}\n"
    )
    cli("build", "calls_c.lir", "twice.lir")
    assert execute("calls_c", 8) == "16\n"


def is_static(path):
    return b"INTERP" not in subprocess.run([need_tool("readelf"), "-l", path], capture_output=True).stdout


@pytest.mark.parametrize("target", RUNNABLE)
def test_wide_integers_and_rounding_need_no_c_library(cli, here, execute, target):
    (here / "twice.c").write_text("""
        int twice(int n) {
            __int128 wide = (__int128)n << 100;
            double parts = __builtin_fmod(n * 3, n - 6) + __builtin_roundeven(n / 4.0) + __builtin_floor(n / 3.0);
            return wide / (wide / 7 + n) + wide % (n + 1) + (double)wide / 0x1p100 + parts;
        }""")
    cli("build", "calls_c.lir", "twice.c", "--target", target, "-o", "program.exe")
    wide = 10 << 100
    assert int(execute("program.exe", 10, target=target)) == wide // (wide // 7 + 10) + wide % 11 + 10 + 2 + 2 + 3
    assert not target.startswith("linux") or is_static("program.exe")


@pytest.mark.parametrize("target", RUNNABLE)
def test_transcendental_functions_are_linked(cli, here, execute, target):
    unary = ["sin", "cos", "tan", "asin", "acos", "atan", "exp", "log", "log10"]
    calls = [*(f"larva_{name}(x)" for name in unary), "larva_pow(x, 2.5)", "larva_atan2(x, -1)"]
    (here / "twice.c").write_text(
        "".join(f"double larva_{name}(double);" for name in unary)
        + "double larva_pow(double, double), larva_atan2(double, double);"
        + f"int twice(int n) {{ double x = n / 10.0; return 1e6 * ({' + '.join(calls)}); }}"
    )
    cli("build", "calls_c.lir", "twice.c", "--target", target, "-o", "program.exe")
    expected = sum(getattr(math, name)(0.7) for name in unary) + 0.7**2.5 + math.atan2(0.7, -1)
    assert int(execute("program.exe", 7, target=target)) == int(1e6 * expected)
