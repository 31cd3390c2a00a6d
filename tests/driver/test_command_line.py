"""The command's options, messages and exit codes."""

import os
import re
import subprocess

import pytest
from harness import ROOT, need_tool

import larva
from larva.cli import COMMANDS
from larva.cli.building import OPTIONS
from larva.targets import TARGETS


def test_a_build_ends_with_one_line(cli, execute):
    assert cli("build", "hello.lir") == (0, "hello (llvm back end, O3, entry main)\n", "")
    assert execute("hello") == "hello\n"


def test_the_line_names_an_antril_entry(cli, here):
    (here / "hello.ant").write_text("into namespace Hello { Main() { } }")
    assert cli("build", "hello.ant").stdout == "hello (llvm back end, O3, entry hello::Hello.$Module.Main)\n"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("", "a command is needed"),
        ("biuld x.ant", "did you mean `build`?"),
        ("build", "no file was given"),
        ("build hello.lir --taget wasm", "did you mean `--target`?"),
        ("build hello.lir --target", "--target needs a value"),
        ("build hello.lir --target=vax", "not `vax`"),
        ("build hello.lir -O4", "-O takes one of 0, 1, 2, 3"),
        ("build hello.lir -gx", "unknown option -gx"),
        ("build hello.lir --dll=yes", "--dll takes no value"),
        ("build hello.lir --tape lots", "--tape takes a number"),
        ("build hello.lir --tape 0", "from 1 to 268435456"),
        ("run hello.lir --dll", "unknown option --dll"),
        ("run hello.lir 12", "go after `--`"),
        ("cache wipe", "expected `clear`"),
    ],
)
def test_usage_errors_exit_with_2(cli, words, message):
    finished = cli(*words.split(), status=2)
    assert finished.stderr.startswith("larva: ") and message in finished.stderr and "usage: larva" in finished.stderr


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("build absent.ant", "cannot read absent.ant"),
        ("build absent.c", "cannot read absent.c"),
        ("build .", "it is a folder"),
        ("build hello.lir --backend x64 --target wasm", "--backend llvm"),
        ("build hello.lir --cpu z80", "z80"),
        ("build hello.lir --backend x64 --cpu haswel", "did you mean `haswell`"),
        ("build hello.lir --cell-bits 16", "Brainfuck"),
        ("build hello.lir -o hello.lir", "would overwrite the input"),
        ("build hello.lir -o mathlib.ant", "would overwrite a source"),
        ("build hello.lir --depfile ./hello.lir", "would overwrite the input"),
        ("build hello.lir -o hello.lir/x", "cannot write"),
        ("run hello.lir --target macos-arm64", "needs a Mac"),
    ],
)
def test_other_failures_are_one_line_and_exit_with_1(cli, here, words, message):
    before = {path: path.read_bytes() for path in here.iterdir()}
    errors = cli(*words.split(), status=1).stderr
    assert errors.startswith("larva: ") and message in errors and errors.count("\n") == 1
    assert {path: path.read_bytes() for path in here.iterdir()} == before


@pytest.mark.parametrize("name", ["huge.ant", "huge.b"])
def test_a_source_past_the_limit_is_refused_unread(cli, here, name):
    with open(name, "wb") as sparse:
        sparse.truncate(1 << 38)
    assert "too large" in cli("build", name, status=1).stderr
    os.remove(name)


def test_help_and_the_manual_name_every_option_and_command(cli):
    manual = (ROOT / "docs" / "command-line.md").read_text()
    help, overview = cli("build", "--help").stdout, cli("--help").stdout
    for option in OPTIONS:
        assert f"  {option.flag}" in help and f"`{option.flag}" in manual
    for name in COMMANDS:
        assert f"  {name} " in overview and f"larva {name}" in manual
        assert cli(name, "--help").stdout.startswith(f"usage: larva {name}")
    assert cli("--version").stdout == f"larva {larva.__version__}\n"


def test_targets_are_listed(cli):
    rows = cli("targets").stdout.splitlines()[1:]
    assert [row.split()[:2] for row in rows] == [[target.name, target.triple] for target in TARGETS.values()]


def test_run_passes_on_arguments_input_and_the_exit_code(here, larva_command):
    (here / "echo.c").write_text(
        "#include <stdio.h>\n"
        'int main(int n, char **words) { printf("%s|%s|%c", words[1], words[2], getchar()); return n; }'
    )
    before = set(here.iterdir())
    finished = larva_command("run", "echo.c", "--", "--help", "a b", stdin="x")
    assert (finished.returncode, finished.stdout, finished.stderr) == (3, "--help|a b|x", "")
    assert set(here.iterdir()) == before


@pytest.mark.parametrize("target", ["linux-arm64", "windows-x64", "wasm"])
def test_run_finds_a_runner(here, larva_command, target):
    from harness import runner_for

    runner_for(TARGETS[target])
    assert larva_command("run", "hello.lir", "--target", target).stdout == "hello\n"


def test_check_writes_nothing_and_reports_errors(cli, here):
    (here / "bad.lir").write_text("lir 1\nnonsense\n")
    before = set(here.iterdir())
    assert cli("build", "--check", "hello.lir") == (0, "", "")
    assert cli("build", "--check", "bad.lir", status=1).stderr.startswith("bad.lir(2,1): error ")
    assert set(here.iterdir()) == before


def test_each_kind_of_emitted_file_builds_the_same_program(cli, here, execute):
    cli("build", "hello.lir", "--emit", "ir", "-o", "again.lir")
    cli("build", "hello.lir", "--emit", "llvm", "-o", "again.ll")
    cli("build", "hello.lir", "--emit", "obj")
    for source in ("again.lir", "again.ll", "hello.o"):
        cli("build", source, "-o", "program")
        assert execute("program") == "hello\n"
    assert "larva_stdout_write" in cli("build", "hello.lir", "--emit", "asm").stdout


def test_timings_list_phases_and_on_request_their_parts(cli, monkeypatch):
    phases = cli("build", "hello.lir", "--timings", "--no-cache").stderr
    names = re.findall(r"^(\S.*?) +\d+\.\d ms$", phases, re.MULTILINE)
    assert {"front end", "passes", "code generation", "link"} < set(names) and names[-1] == "total"
    assert "\n  " not in phases
    monkeypatch.setenv("LARVA_TIMINGS", "1")
    assert "\n  linker" in cli("build", "hello.lir", "--no-cache").stderr


def test_dump_writes_llvm_and_assembly_even_for_an_unchanged_build(cli, here, monkeypatch):
    cli("build", "hello.lir")
    monkeypatch.setenv("LARVA_DUMP", "dumped")
    cli("build", "hello.lir")
    assert {path.suffix for path in (here / "dumped").iterdir()} == {".ll", ".s"}


@pytest.mark.parametrize("target", TARGETS)
def test_a_map_lists_the_runtime(cli, here, monkeypatch, target):
    monkeypatch.setenv("LARVA_MAP", "1")
    cli("build", "hello.lir", "--target", target)
    assert "larva_stdout_write" in (here / "hello.map").read_text()


def test_outputs_go_into_folders_through_links_and_to_devices(cli, here, execute):
    cli("build", "hello.lir", "-o", "new/deep/")
    (here / "link").symlink_to("new/real")
    cli("build", "hello.lir", "-o", "link")
    assert execute("new/deep/hello") == execute("new/real") == "hello\n" and (here / "link").is_symlink()
    os.mkfifo("pipe")
    with subprocess.Popen(["cat", "pipe"], stdout=subprocess.PIPE) as reader:
        cli("build", "hello.lir", "-o", "pipe")
        assert reader.stdout.read() == (here / "new/real").read_bytes()


def test_ninja_rebuilds_when_a_header_changes(here, execute):
    import sys

    ninja = need_tool("ninja")
    manual = (ROOT / "docs" / "command-line.md").read_text()
    rules = re.search(r"```ninja\n(.*?)\nbuild ", manual, re.DOTALL)[1].replace(
        "larva build", f"{sys.executable} -m larva build"
    )
    (here / "build.ninja").write_text(rules + "\nbuild program: larva calls_c.lir twice.c\n")
    (here / "twice.c").write_text('#include "my factor$.h"\nint twice(int n) { return FACTOR * n; }')
    for factor in (2, 3):
        (here / "my factor$.h").write_text(f"#define FACTOR {factor}\n")
        subprocess.run([ninja], check=True, capture_output=True)
        assert execute("program", 7) == f"{7 * factor}\n"
    assert b"no work to do" in subprocess.run([ninja], capture_output=True).stdout


def test_the_examples_run(build):
    assert build(ROOT / "examples" / "hello.ant").output() == "Hello, world!\n"
    *picture, summary = build(ROOT / "examples" / "maze.ant").output(5, 4, 3).splitlines()
    assert [len(line) for line in picture] == [22] * 9
    # A maze without loops has one passage fewer than it has cells.
    assert sum(22 - line.count("█") for line in picture) == 2 * (20 + 19)
    assert "".join(picture).count("··") == 2 * int(summary.split()[0]) + 1
