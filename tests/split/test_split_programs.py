"""Libraries that are built apart from their programs. The `split` configurations run the file tests as well."""

import hashlib
import json
import shutil
import subprocess
from pathlib import Path

import pytest
from harness import CONFIGURATIONS, runner_for

from larva.cli import build, lib
from larva.source import LarvaError

SOURCES = Path(__file__).parent / "libraries"
OUTPUT = """\
book
early
20 11 0 square3
area 5, true false true
strip 7, wrapped x, figure true
5 9 42 9
2
no area
"""
VERSION = 'public Version() : str => "first";'
# It has more lines, a new generic instance and a new static, reaches another initialiser, and throws.
NEW_VERSION = """public Version() : str
    {
        Dictionary<i64, str> words = new Dictionary<i64, str>();
        words[2] = "second";
        Seen<f64>.Count += 2;
        Unused.Touch();
        throw new FlatException(words[Seen<f64>.Count]);
    }"""


class Project:
    def __init__(self, folder, row):
        self.folder = shutil.copytree(SOURCES, folder / "a project")
        self.row = CONFIGURATIONS[row]

    def larva(self, command, *words):
        paths = [word if word.startswith("-") else str(self.folder / word) + "/" * word.endswith("/") for word in words]
        assert {"build": build, "lib": lib}[command].main([*self.row.flags, *paths]) == 0

    def make_libraries(self, into="lib"):
        self.larva("lib", "shapes.ant", "ledger.ant", "-o", into)

    def make_program(self, source="app.ant"):
        self.larva("build", source, "lib/Shapes.lvo", "lib/Ledger.lvo", "-o", "bin/")

    def edit(self, old, new):
        text = (self.folder / "shapes.ant").read_text()
        assert old in text
        (self.folder / "shapes.ant").write_text(text.replace(old, new))

    def drop_in(self, folder="new"):
        shutil.copy(self.folder / folder / self.row.target.library_name("Shapes"), self.folder / "bin")

    def run(self, stem="app"):
        runner = runner_for(self.row.target)
        program = self.folder / "bin" / self.row.target.executable_name(stem)
        return subprocess.run([*runner.prefix, program], env=runner.environment_for([]), capture_output=True, text=True)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("built"), "x64")
    project.make_libraries()
    project.make_program()
    return project


@pytest.fixture
def project(built, tmp_path):
    project = Project(tmp_path, "x64")
    shutil.copytree(built.folder, project.folder, dirs_exist_ok=True)
    return project


@pytest.mark.parametrize(
    "row", ["O3", "x64", *(pytest.param(row, marks=pytest.mark.slow) for row in ("windows", "x64-windows", "arm64"))]
)
def test_two_programs_share_libraries_and_a_rebuild_drops_in(row, tmp_path):
    project = Project(tmp_path, row)
    project.make_libraries()
    project.make_program()
    (project.folder / "other.ant").write_text("Main() : i32 => Ledger.Unit().Area + 2;")
    project.make_program("other.ant")
    assert project.run().stdout == OUTPUT + "first\n"
    assert project.run("other").returncode == 3

    project.edit(VERSION, NEW_VERSION)
    project.larva("lib", "shapes.ant", "lib/Ledger.lvo", "-o", "new")
    project.drop_in()
    assert project.run().stdout == OUTPUT.replace("early", "unused\nearly") + "caught second\n"
    assert project.run("other").returncode == 3


@pytest.mark.parametrize("row", ["macos", pytest.param("x64-macos", marks=pytest.mark.slow)])
def test_macos_images_find_each_other_beside_the_program(row, tmp_path):
    project = Project(tmp_path, row)
    project.make_libraries()
    project.make_program()
    for name in ("app", "libShapes.dylib"):
        image = (project.folder / "bin" / name).read_bytes()
        assert b"@rpath/liblarva_rt.dylib" in image
        assert b"@loader_path" in image


def test_split_does_both_steps(project, larva_command):
    sources = [project.folder / name for name in ("shapes.ant", "ledger.ant", "app.ant")]
    finished = larva_command("run", *sources, "--split", "--backend", "x64")
    assert finished.stdout == OUTPUT + "first\n"


def test_an_interface_holds_only_generic_bodies(project):
    text = (project.folder / "lib/Shapes.lvo").read_text()
    assert "a.CompareTo(b)" in text
    assert "no area" not in text


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("readonly i32 side;", "i64 more; readonly i32 side;"),
        ("< 0 ? b : a", "< 0 ? a : b"),
        ("Peek() : i32 => Count;", "Peek() : i32 => Count++;"),
    ],
)
def test_a_changed_interface_is_refused(project, old, new):
    project.edit(old, new)
    with pytest.raises(LarvaError, match="the interface of Shapes has changed since"):
        project.larva("lib", "shapes.ant", "lib/Ledger.lvo", "-o", "new")
    project.make_libraries("new")
    project.drop_in()
    finished = project.run()
    assert (finished.returncode, finished.stdout) == (1, "")
    assert (
        "libShapes.so and the program were built with different versions of the interface of Shapes" in finished.stderr
    )


def test_a_generic_virtual_call_that_nobody_compiled_panics(project):
    project.edit("figure.Tag<i32>(7)", "figure.Tag<u16>(7)")
    project.make_libraries("new")
    project.drop_in()
    finished = project.run()
    assert finished.returncode == 101
    assert "no image has `Shapes.Figure.Tag<u16>" in finished.stderr


def test_a_missing_or_wrong_library_is_named(project):
    shutil.copy(project.folder / "bin/libLedger.so", project.folder / "bin/libShapes.so")
    assert "libShapes.so is not the library Shapes" in project.run().stderr
    (project.folder / "bin/libShapes.so").unlink()
    assert "cannot load library 'libShapes.so'" in project.run().stderr
    with pytest.raises(LarvaError, match=r"add Ledger\.lvo"):
        project.larva("build", "app.ant", "lib/Shapes.lvo")
    (project.folder / "lib/libShapes.so").unlink()
    with pytest.raises(LarvaError, match=r"belongs beside its \.lvo"):
        project.make_program()


def _with(**fields):
    def change(data):
        body = json.dumps(json.loads(data.split(b"\n")[2]) | fields).encode()
        return b"lvo 1\n" + hashlib.sha256(body).hexdigest().encode() + b"\n" + body

    return change


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda data: b"", "is not a library interface"),
        (lambda data: data[:-40], "is damaged"),
        (lambda data: data.replace(b"Square", b"Squire"), "is damaged"),
        (lambda data: data.replace(b"lvo 1", b"lvo 2"), "needs a later release"),
        (_with(name="../Shapes"), "is damaged"),
        (_with(files=7), "is damaged"),
        (_with(files=[["a.ant", "\ud800"]]), "is damaged"),
        (_with(files=[]), "the interface of Shapes has changed"),
        (_with(calls=[[1, 2, 3, 4, 5]]), "is damaged"),
        (_with(classes=[["named", ["Shapes", 99], []]]), "is damaged"),
        (_with(classes=["void"]), "is damaged"),
        (_with(release="0.0.1"), "was built by Larva 0.0.1"),
        (_with(target="windows-x64"), "was built for windows-x64"),
        (_with(backend="llvm"), "was built with --backend llvm"),
    ],
)
def test_a_bad_interface_file_is_refused(project, change, message):
    path = project.folder / "lib/Shapes.lvo"
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(LarvaError, match=message):
        project.make_program()


@pytest.mark.parametrize(
    ("flags", "message"), [("--target wasm", "no shared libraries"), ("--gc arena", "tracing"), ("--dll", "--dll")]
)
def test_what_cannot_be_split_says_so(flags, message):
    with pytest.raises(LarvaError, match=message):
        build.main([str(SOURCES / "app.ant"), "--split", *flags.split()])


def test_libraries_from_separate_commands_keep_namesakes_and_lines(tmp_path):
    sources = {
        "one.ant": """\ufeffinto namespace Base {
            file class Secret { }
            public First() : any
                => new Secret(); // the body is gone from the interface, but not its lines
            public IsFirst(any thing) : bool => thing is Secret;
            public Item<T>(T[] items, i32 at) : T => items[at];
        }
        Seven() : i32 => 7;""",
        "two.ant": "into namespace Base { file class Secret { } public Second() : any => new Secret(); }",
        "upper.ant": "into namespace Upper { public Eight() : i32 => Seven() + 1; }",
        "app.ant": """import Base;
        Main() { System.Console.WriteLine($"{IsFirst(First())} {IsFirst(Second())} {Upper.Eight()}");
            Item(new u8[1], 1); }""",
    }
    project = Project(tmp_path, "x64")
    for name, text in sources.items():
        (project.folder / name).write_text(text, encoding="utf-8", newline="\r\n")
    lower = ("lib/Base.lvo", "lib/one.Global.lvo")
    project.larva("lib", "one.ant", "two.ant", "-o", "lib")
    project.larva("lib", "upper.ant", *lower, "-o", "more")
    project.larva("build", "app.ant", "more/Upper.lvo", *lower, "-o", "bin/")
    finished = project.run()
    assert finished.stdout == "true false 8\n"
    assert "one.ant(6," in finished.stderr


def test_each_new_image_gets_a_map(project, monkeypatch):
    monkeypatch.setenv("LARVA_MAP", "1")
    project.make_libraries()
    project.make_program()
    assert "Version" in (project.folder / "lib/libShapes.so.map").read_text()
    assert "Main" in (project.folder / "bin/app.map").read_text()
