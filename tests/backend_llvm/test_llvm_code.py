"""What the LLVM back end makes of calls, memory, symbols and settings."""

import contextlib
import os
import re
import subprocess
import sys

import pytest
from harness import need_tool

from larva.backend import Settings, llvm
from larva.backend.llvm import processors
from larva.ir import (
    F64,
    I32,
    I64,
    PTR,
    Builder,
    DebugVariable,
    Entry,
    Global,
    Layout,
    Module,
    Signature,
    address_of,
    c_signature,
    constant,
)
from larva.ir.parser import parse_module
from larva.objfile import read_exports
from larva.source import LarvaError, Report, SourceFile
from larva.targets import TARGETS

LINUX = TARGETS["linux-x64"]


def parse(text):
    report = Report("IR")
    module = parse_module(SourceFile("test.lir", "lir 1\n" + text), report)
    report.raise_if_errors()
    return module


def optimized(text, kind="llvm", target=LINUX):
    return llvm.emit_text(parse(text), Settings(target, 3), kind)


def generate(module, settings):
    return llvm.generate(module, settings, lambda name: contextlib.nullcontext())


def loads(text):
    return len(re.findall(r"= load ", text))


@pytest.mark.parametrize(
    ("type", "stored", "loaded", "may_overlap"),
    [
        ("i32", ', alias "x"', ', alias "y"', False),
        ("i32", ', alias "x"', ', alias "x"', True),
        ("i32", ', alias ""', ', alias "y"', True),
        ("i64", ', alias ""', ', alias ""', False),
        ("i64", "", ', alias "y"', True),
    ],
)
def test_alias_classes(type, stored, loaded, may_overlap):
    text = optimized(f"""
function @larva_f(%p: ptr, %q: ptr) -> i32 {{
start:
  %a: i32 = load %p{loaded}
  store %q, 1:{type}{stored}
  %b: i32 = load %p{loaded}
  %sum: i32 = add %a, %b
  return %sum
}}""")
    assert loads(text) == 1 + may_overlap


def test_a_length_outlasts_calls_and_is_not_negative():
    text = optimized("""
declare @work()
function @larva_f(%array: ref) -> i32 {
start:
  %a: i32 = length %array
  call @work()
  %b: i32 = length %array
  %half: i32 = sdiv %b, 2
  %sum: i32 = add %a, %half
  return %sum
}""")
    assert loads(text) == 1
    assert "sdiv" not in text


def test_the_store_of_a_length_stays_before_its_readers():
    text = optimized("""
function @larva_f(%memory: ptr, %array: ref) -> i32 {
start:
  %a: i32 = length %array
  store %memory, 5:i32, offset 8, alias "length"
  %b: i32 = length %array
  %sum: i32 = add %a, %b
  return %sum
}""")
    assert loads(text) == 2


def test_four_results_travel_in_registers():
    text = "function @larva_f(%a: i64, %b: f64) -> i64, i64, f64, f64, f64, i64, i64 {\nstart:\n"
    text += "  return %a, %a, %b, %b, %b, %a, %a\n}"
    assert not re.search(r"\(%r|fld", optimized(text, "asm"))
    assert not re.search(r"\b(str|stp)\b", optimized(text, "asm", TARGETS["linux-arm64"]))


@pytest.mark.parametrize("call", ["@down(%next)", "@other(%next)"])
def test_endless_recursion_overflows_the_stack(build, configuration, call):
    module = parse(f"""
entry @main() -> exit
function @other(%n: i32) -> i32 {{
start:
  %result: i32 = call @down(%n)
  return %result
}}
function @down(%n: i32) -> i32 {{
start:
  %next: i32 = add %n, 1
  %result: i32 = call {call}
  return %result
}}
function @main() -> i32 {{
start:
  %result: i32 = call @down(0)
  return %result
}}""")
    finished = build(module, configuration).run()
    assert (finished.returncode, b"stack overflow" in finished.stderr) == (101, True)


@pytest.mark.needs("native")
def test_a_huge_frame_cannot_jump_the_guard_page(build, configuration):
    module = Module("frame")
    module.entry = Entry(module.add_function("main", Signature()))
    builder = Builder(module.entry.function)
    write = module.add_function("larva_stdout_write", c_signature((PTR, I32), I32))
    builder.call(write, builder.slot(Layout(1 << 29)), constant(I32, 0))
    builder.ret()
    builder.finish()
    finished = build(module, configuration).run()
    assert (finished.returncode, b"stack overflow" in finished.stderr) == (101, True)


ODD_NAME = 'a "b" \\c é{0}*%@\n'


def odd_module():
    module = Module(ODD_NAME)
    text = module.add_global(Global(ODD_NAME + "text", Layout(8), b'"\\\0\xff', constant=True))
    table = module.add_global(Global(ODD_NAME + "table", Layout(32), b"x"))
    table.addresses[8] = text
    helper = module.add_function(ODD_NAME, Signature((), (PTR,)), "noinline")
    exported = module.add_function("größe", c_signature((), PTR))
    exported.exported = True
    for function in (helper, exported):
        function.location = (ODD_NAME + ".ant", 1, 100_000)
        builder = Builder(function)
        builder.ret(address_of(table) if function is helper else builder.call(helper))
        builder.finish()
    return module


@pytest.mark.parametrize("target", TARGETS.values(), ids=str)
@pytest.mark.parametrize("level", range(4))
def test_odd_names_on_every_target(target, level):
    (data,) = generate(odd_module(), Settings(target, level, debug=True, library=True))
    assert "größe".encode() in data


@pytest.mark.parametrize("target", ["linux-x64", "windows-x64", "macos-arm64", "wasm"])
def test_a_library_exports_only_what_it_says(build, target):
    module = odd_module()
    module.name = "odd"
    exports = read_exports(build(module, flags=["--dll", "--target", target]).path.read_bytes())
    assert [name for name in exports if name not in ("memory", "_initialize")] == ["größe"]


@pytest.mark.parametrize(("target", "cpu"), [("linux-x64", "haswel"), ("linux-x64", "i386"), ("wasm", "haswell")])
def test_an_unknown_processor_is_an_error(target, cpu):
    with pytest.raises(LarvaError, match=f"unknown CPU `{cpu}`"):
        generate(odd_module(), Settings(TARGETS[target], 3, cpu))


@pytest.mark.parametrize("name", ["linux-x64", "linux-arm64", "wasm"])
def test_llvm_knows_every_listed_processor(name, capfd):
    target = TARGETS[name]
    for cpu in ("native", "generic", *processors.names_for(target)):
        assert generate(odd_module(), Settings(target, 0, cpu))
    assert capfd.readouterr().err == ""


def test_dump(tmp_path):
    module = odd_module()
    module.name = "odd"
    plain = generate(module, Settings(LINUX, 3))
    assert generate(module, Settings(LINUX, 3, dump_folder=str(tmp_path / "new"))) == plain
    assert "define" in (tmp_path / "new" / "odd.ll").read_text()
    assert "retq" in (tmp_path / "new" / "odd.s").read_text()


def test_the_same_bytes_whatever_the_folder_and_hash_seed(tmp_path):
    script = (
        "import sys, test_llvm_code as t;"
        "sys.stdout.buffer.write(t.generate(t.debugged_module(), t.Settings(t.LINUX, 2, 'native', True))[0])"
    )
    results = set()
    for seed in ("1", "2"):
        (tmp_path / seed).mkdir()
        environment = {**os.environ, "PYTHONHASHSEED": seed, "PYTHONPATH": os.pathsep.join(sys.path)}
        results.add(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path / seed, env=environment))
    assert len(results) == 1


def debugged_module():
    """Line 2 of `Work` declares `ratio` and 3 `name`, which ends at line 4."""
    module = Module("debugged")
    text = module.add_global(Global("text", Layout(24), bytes(8) + b"\5\0\0\0hello, and more"[:16], constant=True))
    work = module.add_function("work", Signature((I64,)))
    work.source_name, work.location = "Demo.Work", ("demo.ant", 1, 1)
    builder = Builder(work)
    variables = [
        ("count", work.parameters[0], "i64", "signed", 9),
        ("ratio", constant(F64, 2.5), "f64", "float", 9),
        ("name", address_of(text), "str", "text", 4),
    ]
    for line, (name, value, type_name, encoding, last_line) in enumerate(variables, 1):
        builder.location = ("demo.ant", line, 1)
        slot = builder.slot(Layout(8))
        builder.store(slot, value)
        work.variables.append(
            DebugVariable(name, slot, type_name, encoding, builder.location, last_line, int(line == 1))
        )
    for line in (4, 5):
        builder.location = ("demo.ant", line, 1)
        builder.call(module.add_function("larva_stdout_flush", c_signature((), I32)))
    builder.ret()
    builder.finish()
    module.entry = Entry(module.add_function("main", Signature()))
    module.entry.function.source_name, module.entry.function.location = "Demo.Main", ("other.ant", 20, 1)
    builder = Builder(module.entry.function)
    builder.call(work, constant(I64, -7))
    builder.ret()
    builder.finish()
    return module


def test_gdb_shows_lines_names_and_variables(build):
    gdb = need_tool("gdb")
    commands = ["break demo.ant:4", "break demo.ant:5", "run", "backtrace", "info locals", "continue", "info locals"]
    words = [gdb, "-nx", "-batch", *(word for command in commands for word in ("-ex", command))]
    shown = subprocess.run([*words, build(debugged_module(), "O0").path], capture_output=True, text=True).stdout
    assert re.search(r"#0 +Demo.Work \(count=-7\) at demo.ant:4\n#1 .* Demo.Main \(\) at other.ant:20\n", shown), shown
    assert (shown.count('name = "hello"\n'), shown.count("name = "), shown.count("ratio = 2.5\n")) == (1, 1, 2), shown
