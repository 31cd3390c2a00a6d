"""Calling and defining C functions from llvmlite. `tests/abi` checks the bytes of random signatures."""

import subprocess
import sys

import pytest
from harness import ROOT
from llvmlite import ir

from larva import LarvaError
from larva.interop.llvm_calls import CDeclarations
from larva.toolchain import run_clang

I32 = ir.IntType(32)
PINNED = """
struct Cursor { char text[8]; char *at; Cursor(const Cursor &); };
extern "C" { Cursor open(int start); int offset(Cursor cursor); int main(); }
"""


def test_the_example(tmp_path):
    subprocess.run([sys.executable, ROOT / "examples/llvmlite/structs.py", tmp_path / "structs"], check=True)
    assert subprocess.run([tmp_path / "structs"], capture_output=True).stdout.split() == [b"2", b"9"]


@pytest.mark.needs("native", "llvm-backend")
def test_a_class_that_points_to_itself_is_never_moved(configuration, build, tmp_path):
    source = tmp_path / "cursor.cpp"
    source.write_text(
        PINNED.replace("Cursor(const", "Cursor(int start) : at(text + start) {} Cursor(const")
        + "Cursor open(int start) { return Cursor(start); }"
        + "int offset(Cursor cursor) { return cursor.at - cursor.text; }"
    )
    run_clang(["-O1", "-c", str(source), "-o", str(tmp_path / "cursor.o")], configuration.target, hosted=False)
    module = ir.Module()
    c = CDeclarations(module, PINNED, configuration.target.name, cpp=True)
    main = c.function("main").define()
    room = main.builder.alloca(c.type("Cursor"))
    cursor = c.function("open").call(main.builder, I32(5), into=room)
    main.ret(c.function("offset").call(main.builder, cursor))
    assert build([module, tmp_path / "cursor.o"], configuration).run().returncode == 5


@pytest.fixture(scope="module")
def c():
    return CDeclarations(ir.Module(), "struct P { int x, y; }; int sum(struct P); int print(const char *, ...);")


def builder_in(module):
    function = ir.Function(module, ir.FunctionType(I32, []), module.get_unique_name("test"))
    return ir.IRBuilder(function.append_basic_block())


def test_a_call_in_a_loop_does_not_grow_the_stack(c):
    builder = builder_in(c.module)
    loop = builder.append_basic_block()
    builder.branch(loop)
    builder.position_at_end(loop)
    c.function("sum").call(builder, c.type("P")([1, 2]))
    assert "alloca" in str(builder.function.entry_basic_block.instructions[0])
    assert not any(instruction.opname == "alloca" for instruction in loop.instructions)


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("smu", [], "no function `smu` is declared"),
        ("sum", [], "`sum` takes 1 arguments, but is given 0"),
        ("sum", [I32(1)], "expected a value of type {i32, i32}, found i32"),
        ("print", [ir.PointerType()(None), ir.IntType(8)(1)], "must first be extended"),
    ],
)
def test_mistakes(c, name, arguments, message):
    with pytest.raises(LarvaError) as raised:
        c.function(name).call(builder_in(c.module), *arguments)
    assert message in raised.value.message
