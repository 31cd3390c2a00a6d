"""Start-up, the entry rules, output, panics and the other services of the runtime."""

import fcntl
import os
import pty
import random
import subprocess
import time
from dataclasses import replace
from pathlib import Path

import pytest
from harness import CONFIGURATIONS, runner_for

from larva import runtime
from larva.source import SourceFile
from larva.targets import TARGETS
from larva.toolchain.clang import compile_freestanding

PROGRAMS = Path(__file__).parent / "programs"

HELLO = """
global @text layout(6, 1) constant data "hello\\n"
declare @larva_stdout_write c(ptr, i32) -> i32
function @hello() {
    call @larva_stdout_write(@text, 6)
    return
}
"""


def lir(text):
    return SourceFile("program.lir", "lir 1\n" + text)


def identity(type, kind):
    return lir(
        f"entry @main({kind}) -> {kind} exact_arguments\nfunction @main(%x: {type}) -> {type} {{\nreturn %x\n}}\n"
    )


def with_c(tmp_path, body):
    """A program whose exit code is that of a C function's body, which sees the runtime's header."""
    source = tmp_path / "body.c"
    source.write_text(f'#include "{Path(runtime.FOLDER).as_posix()}/larva.h"\nint body(void) {{ {body} }}\n')
    main = "function @main() -> i32 {\n%code: i32 = call @body()\nreturn %code\n}\n"
    return [lir("entry @main() -> exit\ndeclare @body c() -> i32\n" + main), source]


@pytest.mark.parametrize(
    ("type", "kind", "accepted", "refused"),
    [
        ("i8", "signed", {"-128": "-128", "+127": "127", "True": "1"}, ["128", "-129", "", "-", "1x", "2.5", " 1"]),
        ("i16", "unsigned", {"65535": "65535", "-0": "0", "false": "0"}, ["65536", "-1", "TRUE"]),
        ("i64", "signed", {str(-(2**63)): str(-(2**63))}, [str(2**63), str(2**64), "9" * 30]),
        ("i64", "unsigned", {str(2**64 - 1): str(2**64 - 1)}, [str(2**64)]),
        ("bool", "bool", {"true": "True", "False": "False", "0": "False", "256": "True"}, ["yes"]),
        ("f64", "float", {"2.5": "2.5", "0.1": f"{0.1:.17g}", "-3": "-3", "true": "1"}, ["x", ""]),
    ],
)
def test_an_entry_reads_and_prints_its_numbers(build, type, kind, accepted, refused):
    program = build(identity(type, kind), "O0")
    for word, printed in accepted.items():
        assert program.output(word) == printed + "\n"
    for words in ([], ["1", "1"], *([word] for word in refused)):
        finished = program.run(*words)
        assert (finished.returncode, finished.stdout) == (2, b""), words
        assert finished.stderr == b"usage: <program> <arguments> (1 integer arguments)\n"


@pytest.mark.parametrize("name", ["O3", "arm64", "windows", "wasm"])
def test_a_program_that_only_prints_is_small(build, name):
    program = build(lir("entry @hello()" + HELLO), replace(CONFIGURATIONS[name], stress=False))
    assert program.path.stat().st_size <= 8192


def test_deep_recursion_panics_after_flushing(build, configuration):
    recursion = """
entry @main()
global @sink layout(8)
function @descend(%depth: i64) noinline {
    %deeper: i64 = add %depth, 1
    call @descend(%deeper)
    store @sink, %depth, alias "volatile"
    return
}
function @main() {
    call @hello()
    call @descend(0)
    return
}
"""
    large_frames = recursion.replace(
        "    %deeper", '    %frame = slot layout(100000)\n    store @sink, %frame, alias "volatile"\n    %deeper'
    )
    for text in (recursion, large_frames):
        finished = build(lir(text + HELLO), configuration).run()
        assert (finished.returncode, finished.stdout) == (101, b"hello\n"), finished.stderr
        assert finished.stderr == b"larva panic: stack overflow\n"


def test_an_impossible_array_is_out_of_memory(build, configuration):
    text = """
entry @main()
class $Huge layout(16) element layout(1048576)
global @kept layout(8, 8, [0])
function @main() {
    %array: ref = new 2147483647, $Huge
    store @kept, %array, alias "volatile"
    return
}
"""
    finished = build(lir(text), configuration).run()
    assert (finished.returncode, finished.stderr) == (101, b"larva panic: out of memory\n")


@pytest.mark.needs("native")
def test_a_wild_pointer_panics(build, configuration, tmp_path):
    finished = build(with_c(tmp_path, "return *(volatile int *)16;"), configuration).run()
    assert (finished.returncode, finished.stderr) == (101, b"larva panic: invalid memory access\n")


def test_memory_functions_agree_with_byte_loops(build, configuration, tmp_path):
    sources = [*with_c(tmp_path, "int count_faults(void); return count_faults() != 0;"), PROGRAMS / "bytes.c"]
    assert build(sources, configuration).run().returncode == 0


ECHO = """
    for (int i = 0; i <= larva_argument_count(); i++) {
        bool is_argument = i < larva_argument_count();
        const uint8_t *word = is_argument ? larva_argument(i) : larva_environment((const uint8_t *)"GREETING");
        while (word && *word) larva_stdout_put(*word++);
        larva_stdout_put('|');
    }
    return larva_environment((const uint8_t *)"GREET") != NULL;
"""


def test_arguments_and_environment_arrive_unchanged(build, configuration, tmp_path):
    program = build(with_c(tmp_path, ECHO), configuration)
    chance = random.Random(3)
    words = ["".join(chance.choices('a \t\\\\""é日😀', k=chance.randrange(7))) for _ in range(200)]
    output = program.output(*words, env={"GREETING": "grüß=dich", "LC_ALL": "C.UTF-8"})
    assert output.split("|") == [*words, "grüß=dich", ""]


def test_windows_splits_a_command_line_as_the_c_library_does(build, tmp_path):
    """The cases, and what they give, are those of Microsoft's "Parsing C command-line arguments"."""
    cases = {
        r'"a b c" d e': ["a b c", "d", "e"],
        r'"ab\"c" "\\" d': ['ab"c', "\\", "d"],
        r'a\\\b d"e f"g h': [r"a\\\b", "de fg", "h"],
        r"a\\\"b c d": [r"a\"b", "c", "d"],
        r'a\\\\"b c" d e': [r"a\\b c", "d", "e"],
        r'a"b"" c d': ['ab" c d'],
    }
    program = build(with_c(tmp_path, ECHO), "windows")
    # Only a batch file gets a line past Wine without its being quoted again.
    lines = [f"@{program.path.name} {line}\r\n" for line in cases]
    (program.path.parent / "cases.bat").write_text("".join(lines))
    runner = runner_for(program.configuration.target)
    command = [*runner.prefix, "cmd", "/c", "cases.bat"]
    finished = subprocess.run(command, cwd=program.path.parent, env=runner.environment_for(()), capture_output=True)
    assert finished.stdout.decode() == "".join("|".join(words) + "||" for words in cases.values())


def test_clocks_and_processors_agree_with_python(build, configuration, tmp_path):
    body = """
        int64_t start = larva_monotonic_ns(), wall = larva_wall_clock_ns();
        while (larva_monotonic_ns() - start < 30000000) {}
        int64_t numbers[] = {wall, larva_wall_clock_ns() - wall, larva_processor_count()};
        for (int i = 0; i < 3; i++) larva_report_number(numbers[i]), larva_report(" ");
        return 0;
    """
    program = build(with_c(tmp_path, body), configuration)
    before = time.time_ns()
    wall, waited, processors = map(int, program.run().stderr.split())
    assert before - 10**7 <= wall <= wall + waited <= time.time_ns()
    assert waited >= 20_000_000
    assert processors == (1 if configuration.target.os == "wasi" else len(os.sched_getaffinity(0)))


def test_native_memory_is_zeroed_aligned_and_left_alone(build, configuration):
    text = """
entry @main() -> signed exact_arguments
declare @larva_native_allocate c(i64) -> ptr
declare @larva_native_free c(ptr)
declare @larva_gc_collect c()
global @hidden layout(8)
function @make() noinline {
    %dropped: ptr = call @larva_native_allocate(100)
    %kept: ptr = call @larva_native_allocate(100)
    store %kept, 7:i64, offset 92
    store @hidden, %kept, alias "volatile"
    call @larva_native_free(%dropped)
    return
}
function @main() -> i64 {
    call @make()
    call @larva_gc_collect()
    %fresh: ptr = call @larva_native_allocate(100)
    %kept: ptr = load @hidden, alias "volatile"
    %seven: i64 = load %kept, offset 92
    %zero: i64 = load %fresh, offset 92
    %address: i64 = bitcast %fresh
    %misalignment: i64 = and %address, 15
    %faults: i64 = or %zero, %misalignment
    %result: i64 = add %seven, %faults
    return %result
}
"""
    assert build(lir(text), configuration).output() == "7\n"


@pytest.mark.needs("native")
def test_a_missing_import_is_named(build, configuration, tmp_path):
    system = "kernel32" if configuration.target.os == "windows" else "c"
    body = f'larva_bind_import(larva_argument_count() ? "{system}" : "no-such-library", "no_such_function"); return 0;'
    program = build(with_c(tmp_path, body), configuration)
    expected = "larva panic: cannot load library 'no-such-library' for function 'no_such_function'\n"
    assert program.run().stderr.decode() == expected
    assert (
        program.run(1).stderr.decode()
        == f"larva panic: cannot find function 'no_such_function' in library '{system}'\n"
    )


def test_a_failed_write_is_reported_at_exit(build):
    program = build(lir("entry @hello()" + HELLO))
    with open("/dev/full", "wb") as full:
        finished = subprocess.run([program.path], stdout=full, stderr=subprocess.PIPE)
    assert (finished.returncode, finished.stderr) == (1, b"larva: cannot write standard output\n")


def test_output_waits_for_a_full_non_blocking_pipe(build, tmp_path):
    program = build(with_c(tmp_path, "for (int i = 0; i < 1 << 20; i++) larva_stdout_put(i % 251); return 0;"))
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETFL, os.O_NONBLOCK)
    with subprocess.Popen([program.path], stdout=writer) as process, open(reader, "rb") as pipe:
        os.close(writer)
        assert pipe.read() == bytes(i % 251 for i in range(1 << 20))
    assert process.returncode == 0


def test_output_is_buffered_except_on_a_terminal_and_before_a_read(build, tmp_path):
    body = """
        uint8_t byte;
        larva_stdout_write((const uint8_t *)"prompt", 6);
        if (larva_argument_count()) larva_read(larva_standard_handle(STANDARD_INPUT), &byte, 1);
        __builtin_trap();
    """
    program = build(with_c(tmp_path, body))
    assert program.run().stdout == b""
    assert program.run("read").stdout == b"prompt"
    screen, terminal = pty.openpty()
    subprocess.run([program.path], stdout=terminal, cwd=tmp_path)
    os.set_blocking(screen, False)
    time.sleep(0.05)
    assert os.read(screen, 100) == b"prompt"
    os.close(screen)
    os.close(terminal)


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS.values(), ids=TARGETS)
@pytest.mark.parametrize(
    "variant", [{}, {"libc": True, "diagnostics": True}, {"library": True}, {"threaded": True}], ids=str
)
def test_every_file_compiles_cleanly_and_defines_what_the_table_says(target, variant):
    chosen = runtime.Runtime(target, **variant)
    objects = {
        path: compile_freestanding(path, target, (*chosen.flags, "-Werror"))
        for path in (*chosen.roots, *sorted(set(map(chosen.source_of, chosen.symbols()))))
    }
    for symbol in chosen.symbols():
        assert symbol in objects[chosen.source_of(symbol)].defined
    from_program = {"larva_entry", "larva_entry_f64", "larva_entry_info", "larva_initialize", "larva_roots"}
    findable = {symbol for path in chosen.roots for symbol in objects[path].defined} | {
        *chosen.symbols(),
        *from_program,
    }
    needed = {symbol for each in objects.values() for symbol in each.undefined if symbol.startswith("larva_")}
    assert needed <= findable
