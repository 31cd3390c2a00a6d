"""The printer, the parser and the verifier."""

import random
import re
from pathlib import Path

import pytest

from larva.ir import I8, I32, Builder, Function, Instr, Module, Signature, constant, ops
from larva.ir.parser import parse_module
from larva.ir.printer import print_module
from larva.ir.verifier import VerificationError, verify
from larva.source import Report, SourceFile

EVERYTHING = (Path(__file__).parent / "everything.lir").read_text()


def read(text):
    report = Report("IR")
    return parse_module(SourceFile("test.lir", text), report), report.diagnostics


def test_every_feature_round_trips():
    module, diagnostics = read(EVERYTHING)
    assert not diagnostics
    assert print_module(module) == EVERYTHING


def test_text_as_editors_save_it():
    module, _ = read("\ufeff" + EVERYTHING.rstrip().replace("\n", " // note\r\n"))
    assert print_module(module) == EVERYTHING


def test_documented_example_is_valid():
    page = (Path(__file__).parents[2] / "docs/ir.md").read_text()
    module, diagnostics = read(re.search(r"```\n(lir 1.*?)```", page, re.DOTALL)[1])
    assert not diagnostics
    assert module.entry


@pytest.mark.parametrize(
    ("body", "line", "message"),
    [
        ("%y: i32 = ad %x, 1", 1, "unknown operation `ad`"),
        ("%y = add %x, 1", 1, "needs a type"),
        ("%y: i32 = add %x, %z", 1, "unknown value `z`"),
        ("%x: i32 = add 1, 1", 1, "`%x` is defined twice"),
        ("%y: i8 = add 1, 256", 1, "`256` is not a value of `i8`"),
        ("%y: f16 = fneg 1e9", 1, "`1e9` is not a value of `f16`"),
        ("store null:ptr, 1", 1, "constant needs a type"),
        ("%y: i64 = add %x, %x", 1, "in function `f`: `add`: the result must be `i32`, not `i64`"),
        ("%y: i32 = fadd %x, %x", 1, "operand 1 must be a float"),
        ("%y: i32 = add %x", 1, "expected 2 operands, found 1"),
        ("%y: i32 = add %y, 1", 1, "not defined on every path"),
        ("%y: i64 = trunc %x", 1, "must be narrower"),
        ("%y: f64 = bitcast %x", 1, "differ in size"),
        ("call @f()", 1, "expected 1 operands, found 0"),
        ("call @g(%x)", 1, "unknown function `g`"),
        ("%c: void = call @f(%x)\ncall @f(%x)\n%e: ref = catch %c", 3, "directly follow its call"),
        ("return\nlost:", 2, "nothing leads to a block"),
        ("a:\njump a\nb:", 2, "nothing may jump to the first block"),
        ("a:\ncall @f(%x)\nb:", 1, "does not end in a terminator"),
        ("switch %x, a, 1: a, 1: a\na:", 1, "a case is listed twice"),
        ("s:\nbranch true, a, b\na:\njump b\nb:\n%y: i32 = phi a: 1", 6, "one operand for each block"),
        ("branch true, a, b\na:\n%y: i32 = add %x, 1\njump b\nb:\ncall @f(%y)", 6, "not defined on every path"),
    ],
)
def test_mistake_is_reported_on_its_line(body, line, message):
    module, (diagnostic,) = read(f"lir 1\nfunction @f(%x: i32) {{\n{body}\nreturn\n}}\n")
    assert module is None
    assert message in diagnostic.message
    assert diagnostic.span.position()[0] == line + 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "expected `lir 1`"),
        ("lir 2", "this is IR format 2"),
        ("lir 1\nfunction @f() {\nreturn", "no closing `}`"),
        ("lir 1\ndeclare @f()\nglobal @f layout(1)", "declared twice"),
        ("lir 1\nglobal @g layout(8, 3)", "power of two"),
        ('lir 1\nglobal @g layout(1) data "ab"', "larger than its layout"),
        ("lir 1\nglobal @g layout(2000000000)", "at most 1 GB"),
        (
            "lir 1\nclass $A layout(16)\nglobal @g layout(16) class $A addresses(3 = @g)",
            "overlaps another, or the header",
        ),
        ("lir 1\nclass $A layout(8) base $A", "its own base"),
        ("lir 1\ndeclare @llvm.trap()", "no symbol has this name"),
        ("lir 1\nentry @f(float)\ndeclare @f(i32)", "do not describe"),
        ("lir 1\nfunction @f() exported {\nreturn\n}", "an export needs a C signature"),
    ],
)
def test_bad_declaration(text, message):
    _, (diagnostic,) = read(text)
    assert message in diagnostic.message


def test_independent_errors_are_all_reported():
    _, diagnostics = read("lir 1\nfunction @f() {\nretrun\n}\nfunction @g() {\ncall @ff()\nreturn ,\n}")
    assert [each.span.position()[0] for each in diagnostics] == [3, 6, 7]
    assert diagnostics[0].help == "did you mean `return`?"


def test_damaged_text_gives_diagnostics_or_a_module():
    generator = random.Random(1)
    pieces = re.findall(r'"[^"\n]*"|[\w.%@$#]+|\s+|.', EVERYTHING)
    for _ in range(300):
        damaged = list(pieces)
        damaged[generator.randrange(len(pieces))] = generator.choice([*pieces, '"', "\\", "-", "9" * 30])
        module, diagnostics = read("".join(damaged))
        assert (module is None) == bool(diagnostics)


@pytest.mark.parametrize(
    ("write", "message"),
    [
        (lambda code: code.call(Function("stray", Signature())), "`stray` is not in the module"),
        (lambda code: code.emit(ops.POP_COUNT, I8, [Instr(ops.CONST, I8, [], 200)]), "200 is not a value of `i8`"),
        (lambda code: code.emit(ops.ADD, I32, [constant(I32, 1), 2]), "of the wrong kind"),
    ],
)
def test_mistakes_of_a_python_front_end(write, message):
    module = Module("test")
    builder = Builder(module.add_function("f", Signature()))
    write(builder)
    builder.finish()
    with pytest.raises(VerificationError, match=f"in function `f`: .*{message}"):
        verify(module)
