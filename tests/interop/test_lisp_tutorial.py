"""The front end of the tutorial works on every configuration, and the tutorial quotes it faithfully."""

import re
import runpy
import subprocess
import sys

import pytest
from harness import ROOT

from larva import LarvaError
from larva.source import SourceFile

FOLDER = ROOT / "examples/lisp"
LISP = runpy.run_path(FOLDER / "lisp.py")


def compiled(text):
    return LISP["Compiler"](LISP["parse"](SourceFile("test.lisp", text))).module


def test_trees(configuration, build):
    rounds, depth = (5, 5) if configuration.stress else (300, 12)
    program = build([compiled((FOLDER / "trees.lisp").read_text())], configuration)
    assert program.output(rounds, depth) == f"{(rounds + 1) * (2**depth - 1)}\n"


def test_a_wrong_operand_panics_with_its_position(configuration, build):
    program = build([compiled("(define (main n)\n  (if (< n 0) (car n) (/ 84 n)))")], configuration)
    assert program.output(2) == "42\n"
    finished = program.run(-1)
    assert finished.returncode == 101
    assert b"expected a pair" in finished.stderr and b"test.lisp(2,15)" in finished.stderr


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(define (main) x)", "test.lisp(1,16): error LI0001: unknown name `x`"),
        ("(define (main) (cons 1))", "`cons` takes 2 operands"),
        ("(define (main) 1", "this is never closed"),
        ("", "there is no `main`"),
    ],
)
def test_mistakes(text, message):
    with pytest.raises(LarvaError, match=re.escape(message)):
        compiled(text)


def test_as_a_command(tmp_path):
    subprocess.run([sys.executable, FOLDER / "lisp.py", FOLDER / "trees.lisp", tmp_path / "trees"], check=True)
    assert subprocess.run([tmp_path / "trees", "2", "3"], capture_output=True).stdout == b"21\n"


@pytest.mark.parametrize(
    ("page", "example"), [("front-end-tutorial", "lisp/lisp.py"), ("interop", "llvmlite/structs.py")]
)
def test_the_docs_quote_the_example(page, example):
    lines = {line.strip() for line in (ROOT / "examples" / example).read_text().splitlines()}
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / f"{page}.md").read_text(), re.S)
    assert blocks
    assert [line for block in blocks for line in block.splitlines() if line.strip() not in lines] == []
