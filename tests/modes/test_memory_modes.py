"""The memory modes, on programs that were not written for them, and what only a command can show."""

import re

import pytest
from generated.programs import batch
from harness import ROOT, need_shared
from harness.expectations import read_run

from larva.source import LarvaError, SourceFile, render_all

RUN = ROOT / "tests" / "run"
LIBRARY_TESTS = ("hash_tables", "lists", "queues", "sorted_collections", "sorting", "strings", "number_formats")


def with_main(text, body, declarations=""):
    """The program with its `Main` renamed `Inner`, and called from `body`."""
    renamed, count = re.subn(r"^Main\(\)", "Inner()", text, flags=re.MULTILINE)
    assert count == 1
    return SourceFile("wrapped.ant", f"{renamed}\n{declarations}\nMain() {{ {body} }}\n")


@pytest.mark.slow
@pytest.mark.parametrize("name", LIBRARY_TESTS)
def test_the_library_works_in_a_region(build, name):
    path = RUN / "library" / f"{name}.ant"
    program = build(with_main(path.read_text(), "region { Inner(); }"), "arena")
    assert program.output().encode() == read_run(path).stdout


def test_a_whole_program_runs_in_a_region(build):
    path = need_shared() / "programs" / "words.ant"
    expected = read_run(path)
    program = build(with_main(path.read_text(), "region { Inner(); }"), "arena")
    assert program.output(stdin=expected.stdin).encode() == expected.stdout


def test_counts_balance_where_variables_last_to_the_end_of_their_scope(build):
    source, expected = batch(range(100, 110))
    wrapped = with_main(source, "new Mortal(); Inner();", "class Mortal { public: destroy() { } }")
    finished = build(wrapped, "refcount").run_counted(may_leave={"cycles"})
    assert (finished.returncode, finished.stdout.decode()) == (0, expected)


ESCAPING = """\
class Node { public: Node? next; static Node? kept; }
Wrap(Node inner) : Node
{
    Node outer = new Node();
    outer.next = inner;
    return outer;
}
Keep(Node node) { Node.kept = node.next; }
Main()
{
    region
    {
        Node first = new Node();
        Keep(Wrap(first));
    }
}
"""


def test_an_escape_shows_its_route(build):
    with pytest.raises(LarvaError) as raised:
        build(SourceFile("route.ant", ESCAPING), "arena")
    text = render_all(raised.value.diagnostics)
    assert re.findall(r"route\.ant\((\d+),\d+\): (.*)", text) == [
        ("8", "error AN2170: an object could outlive its region: it is stored in a static"),
        ("11", "note: the region begins here"),
        ("13", "note: an object of type `Node` is made here"),
        ("14", "note: it is passed to `Wrap` here"),
        ("5", "note: it is stored in another object of the region here"),
        ("8", "note: it is stored in a static here"),
    ]


def test_only_arenas_check_regions(larva_command, tmp_path):
    (tmp_path / "route.ant").write_text(ESCAPING)
    (tmp_path / "fine.ant").write_text("Main() { region { System.Console.WriteLine(new i32[3].Length); } }")
    assert larva_command("build", "route.ant", "--gc", "arena").returncode == 1
    assert larva_command("build", "route.ant", "--gc", "refcount").returncode == 0
    timed = larva_command("build", "fine.ant", "--gc", "arena", "--timings", "--no-cache")
    assert "region check" in timed.stdout + timed.stderr


def test_a_region_gives_its_memory_back(build):
    source = "Main() { loop (i32 i = 0..2000) region { Use(i); } }"
    source += '\nUse(i32 n) { loop (i32 j = 0..50) System.Console.Write(new u8[10000 + n].Length > 0 ? "" : "!"); }'
    finished = build(SourceFile("rounds.ant", source), "arena").run(env={"LARVA_STATS": "1"})
    peak = int(re.search(rb"peak heap bytes: (\d+)", finished.stderr)[1])
    assert peak < 100 << 20  # of about a gigabyte made; a diagnostics build holds 64 MB back
