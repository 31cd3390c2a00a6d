"""`docs/diagnostics.md` lists exactly the codes that the compiler gives, and each of them has a test."""

import ast
import re

from harness import ROOT

PAGE = (ROOT / "docs" / "diagnostics.md").read_text(encoding="utf-8")
LISTED = [int(code) for code in re.findall(r"^\| AN(\d{4}) \|", PAGE, re.MULTILINE)]
REPORTERS = ("error", "_error", "fail", "fail_expecting")


def numbers(nodes):
    return [node.value for node in nodes if isinstance(node, ast.Constant) and type(node.value) is int]


def codes_in(path):
    """A code is the last number in a call that reports, or any other number from 1001 to 3999."""
    nodes = list(ast.walk(ast.parse(path.read_text(encoding="utf-8"))))
    for node in nodes:
        if isinstance(node, ast.Call) and getattr(node.func, "attr", None) in REPORTERS:
            yield from numbers(node.args)[-1:]
    if path.parent.name != "syntax":
        yield from (number for number in numbers(nodes) if 1000 < number < 4000)


def test_the_table_lists_each_code_once_and_in_order():
    given = {code for path in (ROOT / "src" / "larva" / "antril").rglob("*.py") for code in codes_in(path)}
    for path in (ROOT / "src" / "larva" / "passes").rglob("*.py"):
        given.update(map(int, re.findall(rb'"AN(\d{4})"', path.read_bytes())))
    assert sorted(given) == LISTED


def test_each_code_has_a_test():
    files = [*(ROOT / "tests" / "reject").rglob("*.ant"), *(ROOT / "tests").rglob("test_*.py")]
    tested = {int(code) for path in files for code in re.findall(rb"AN(\d{4})", path.read_bytes())}
    assert [code for code in LISTED if code not in tested] == []


def test_the_example_is_what_the_command_prints(tmp_path, larva_command):
    shown = re.search(r"```text\n(.*?)```", PAGE, re.DOTALL)[1]
    (tmp_path / "label.ant").write_text(re.search(r"1 \| (.*)", shown)[1])
    finished = larva_command("build", "--check", "label.ant")
    assert (finished.returncode, finished.stderr) == (1, shown)
