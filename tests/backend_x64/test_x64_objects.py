"""The object files and the listing, as other tools read them."""

import io
import re
import subprocess

import pytest
from elftools.elf.elffile import ELFFile
from harness import ROOT, need_tool

from larva.source import SourceFile

SAMPLE = ROOT / "tests" / "run" / "ir" / "dispatch.lir"
NESTED = """\
[NoInline] Inner(i32 n) : i32 {
    System.Console.WriteLine(n);
    return n + 1;
}
[NoInline] Outer(i32 n) : i32 {
    return Inner(n) * Inner(n + 1);
}
Main() { System.Console.WriteLine(Outer(System.Environment.ProcessorCount)); }
"""
LARGE_FRAME = """\
lir 1
entry @main() -> exit
function @main() -> i32 noinline {
  %room = slot layout(3000000, 8)
start:
  store %room, 1:i32 alias "volatile"
  %n: i32 = call @main()
  %m: i32 = load %room alias "volatile"
  %sum: i32 = add %n, %m
  return %sum
}
"""


@pytest.fixture
def emit(larva_command, tmp_path):
    def run(kind, target, *flags, seed="1"):
        path = tmp_path / f"out.{kind}"
        words = ("build", SAMPLE, "--backend", "x64", "--target", target, "--emit", kind, "--no-cache", "-o", path)
        finished = larva_command(*words, *flags, env={"PYTHONHASHSEED": seed})
        assert finished.returncode == 0, finished.stderr
        return path

    return run


@pytest.mark.parametrize("target", ["linux-x64", "windows-x64", "macos-x64"])
def test_bytes_do_not_depend_on_the_hash_seed(emit, target):
    assert emit("obj", target, "-g").read_bytes() == emit("obj", target, "-g", seed="2").read_bytes()


def test_each_elf_function_has_a_section_and_a_call_frame(emit):
    file = ELFFile(io.BytesIO(emit("obj", "linux-x64", "-O0").read_bytes()))
    symbols = file.get_section_by_name(".symtab").iter_symbols()
    functions = [symbol for symbol in symbols if symbol["st_info"]["type"] == "STT_FUNC"]
    frames = [entry for entry in file.get_dwarf_info().EH_CFI_entries() if "address_range" in entry.header]
    assert len({symbol["st_shndx"] for symbol in functions}) == len(functions) > 1
    assert sorted(frame["address_range"] for frame in frames) == sorted(symbol["st_size"] for symbol in functions)


def test_mach_o_has_an_unwind_entry_for_each_function(emit):
    tool, path = need_tool("llvm-objdump-19", "llvm-objdump"), emit("obj", "macos-x64", "-O0")
    read = subprocess.run([tool, "--syms", "--unwind-info", "-dr", path], capture_output=True, text=True, check=True)
    functions = re.findall(r"F __TEXT,__text (?:\.hidden )?(\S+)", read.stdout)
    described = re.findall(r"start: +0x\w+ (\S+)", read.stdout)
    assert functions and sorted(described) == sorted(functions)
    assert "X86_64_RELOC_BRANCH" in read.stdout and not read.stderr


def test_windows_unwind_codes_match_the_prologues(emit):
    tool, path = need_tool("llvm-objdump-19", "llvm-objdump"), emit("obj", "windows-x64", "-O0")
    code = subprocess.run([tool, "-d", path], capture_output=True, text=True, check=True).stdout
    reader = need_tool("llvm-readobj-19", "llvm-readobj")
    tables = subprocess.run([reader, "--unwind", path], capture_output=True, text=True, check=True).stdout.lower()
    pushed = re.findall(r"pushq\s+%(\w+)", code)
    assert pushed and sorted(pushed) == sorted(re.findall(r"push_nonvol reg=(\w+)", tables))
    allocated = [int(size, 16) for size in re.findall(r"subq\s+\$(\w+), %rsp", code)]
    assert sorted(allocated) == sorted(map(int, re.findall(r"alloc_\w+ size=(\d+)", tables)))


def test_the_listing_names_what_is_called(emit):
    text = emit("asm", "linux-x64", "-O0").read_text()
    assert "larva_main:" in text and re.search(r"call +larva\.main\n", text)


@pytest.mark.needs("x64-backend", "host", "linux")
def test_gdb_finds_lines_and_callers(build, configuration):
    program = build(SourceFile("nested.ant", NESTED), configuration, ["-g"])
    commands = ["-ex", "break nested.ant:3", "-ex", "run", "-ex", "backtrace"]
    words = [need_tool("gdb"), "-nx", "-batch", "-iex", "set debuginfod enabled off", *commands, program.path]
    text = subprocess.run(words, capture_output=True, text=True, timeout=60).stdout
    assert re.search(r"#0 .*Inner.*nested.ant:3\n#1 .*Outer.*nested.ant:6\n#2 .*nested.ant:8", text), text


@pytest.mark.needs("x64-backend")
def test_large_frames_overflow_the_stack_cleanly(build, configuration):
    finished = build(SourceFile("large.lir", LARGE_FRAME), configuration).run()
    assert finished.returncode == 101 and b"stack overflow" in finished.stderr
