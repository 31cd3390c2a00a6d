"""The readers of object files, against llvm-nm and against damage."""

import random
import subprocess

import pytest
from harness import need_tool

from larva.objfile import read_exports, read_symbols
from larva.source import LarvaError
from larva.targets import TARGETS
from larva.toolchain import compile_c, zig

SOURCE = """
extern int outer_data, outer_function_with_a_long_name(void);
int data = 1, zeroed;
static __attribute__((noinline)) int local(void) { return outer_data; }
int function(void) { return local() + outer_function_with_a_long_name(); }
"""


@pytest.fixture(params=TARGETS.values(), ids=str)
def sample(request, here):
    (here / "sample.c").write_text(SOURCE)
    (here / "sample.o").write_bytes(compile_c("sample.c", request.param))
    subprocess.run([zig.BINARY, "ar", "rcs", "sample.a", "sample.o"], check=True)
    return request.param


def test_objects_and_archives_read_as_llvm_nm_reads_them(sample, here):
    def listed(flag):
        names = subprocess.check_output(
            [need_tool("llvm-nm-19", "llvm-nm"), "-gj", flag, "sample.o"], text=True
        ).split()
        return {name.removeprefix("_") if sample.os == "macos" else name for name in names} - {"__stack_pointer"}

    symbols = read_symbols((here / "sample.o").read_bytes())
    assert (symbols.object_format, symbols.arch, symbols.kind) == (sample.object_format, sample.arch, "object")
    assert set(symbols.defined) == listed("--defined-only") >= {"data", "zeroed", "function"}
    assert set(symbols.undefined) == listed("--undefined-only") >= {"outer_data"}
    assert read_exports((here / "sample.a").read_bytes()) == sorted(symbols.defined)


def test_a_system_library_reads_as_llvm_nm_reads_it():
    path = subprocess.check_output([need_tool("gcc"), "-print-file-name=libz.so"], text=True).strip()
    listing = subprocess.check_output([need_tool("llvm-nm-19", "llvm-nm"), "-D", "--defined-only", path], text=True)
    expected = {line.split()[2].partition("@")[0] for line in listing.splitlines() if line.split()[1] != "A"}
    with open(path, "rb") as library:
        assert read_exports(library.read()) == sorted(expected)


def test_damaged_files_are_read_or_refused(sample, here, cli):
    (here / "library.c").write_text("int exported(void) { return 1; }")
    cli("build", "library.c", "--dll", "--target", sample, "-o", "library")
    assert read_exports((here / "library").read_bytes()) == ["exported"]
    generator, refused = random.Random(sample.name), 0
    for name in ("sample.o", "sample.a", "library"):
        whole = (here / name).read_bytes()
        for _ in range(500):
            data = bytearray(whole[: generator.randrange(8, len(whole))] if generator.random() < 0.2 else whole)
            for _ in range(generator.randrange(1, 9)):
                data[generator.randrange(min(len(data), generator.choice((200, 1 << 20))))] = generator.choice(
                    (0, 255, generator.randrange(256))
                )
            try:
                read_symbols(bytes(data))
            except LarvaError:
                refused += 1
    assert 0 < refused < 1500
