"""`larva bind`, and the examples that run on its bindings."""

import re
import zlib
from pathlib import Path

import pytest
from harness import ROOT
from harness.expectations import read_run

from larva.cli import dispatch

HERE = Path(__file__).parent


def bind(*words):
    return dispatch(["bind", *map(str, words)])


def installed(header):
    path = Path("/usr/include", header)
    return path if path.exists() else pytest.skip(f"{header} is not installed")


@pytest.fixture
def library(build):
    return build([HERE / "shapes.c"], flags=["--dll"]).path


def test_every_kind_of_declaration_works(configuration, build, tmp_path):
    target = configuration.target.name
    compiled = build([HERE / "shapes.c"], configuration, ["--emit", "obj"]).path
    assert bind(compiled, HERE / "shapes.h", "--target", target, "-o", tmp_path / "shapes.ant") == 0
    program = build([HERE / "use_shapes.ant", tmp_path / "shapes.ant", compiled], configuration)
    assert program.output() == read_run(HERE / "use_shapes.ant").stdout.decode()


@pytest.mark.needs("host")
def test_a_library_that_is_not_installed_is_found_by_its_path(library, build, tmp_path):
    assert bind(library, HERE / "shapes.h", "--namespace", "Geo.Shapes", "-o", tmp_path / "shapes.ant") == 0
    (tmp_path / "main.ant").write_text("Main() { System.Console.WriteLine(Geo.Shapes.renamed()); }")
    assert build([tmp_path / "main.ant", tmp_path / "shapes.ant"]).output() == "9\n"


@pytest.mark.needs("host")
def test_the_c_library_itself(build, tmp_path):
    """Its `.so` files are linker scripts, and its headers are not those that Larva bundles."""
    assert bind("m", installed("math.h"), "--namespace", "M", "-o", tmp_path / "math.ant") == 0
    assert bind("c", installed("stdio.h"), "-o", tmp_path / "stdio.ant") == 0
    (tmp_path / "main.ant").write_text('Main() { unsafe { printf("%g", M.hypot(3, 4)); } }')
    assert build([tmp_path / name for name in ("main.ant", "math.ant", "stdio.ant")]).output() == "5"


def test_what_is_skipped_is_listed_with_the_reason(library, tmp_path, capsys):
    assert bind(library, HERE / "shapes.h", "-o", tmp_path / "shapes.ant") == 0
    skipped = dict(re.findall(r"skipped (\w+): (.*)", capsys.readouterr().out))
    assert skipped.pop("precise").endswith("float is no C type in Antril")
    assert skipped == {
        "counter": "a variable",
        "TWICE": "a macro with parameters",
        "BEGIN": "a macro that is not a number or a string",
        "NOTHING": "a macro that is not a number or a string",
        "not_in_the_library": "the library does not export it",
        "sum_list": "it takes a `va_list`",
    }


def test_list_prints_the_exports_in_order(library, capsys):
    assert bind("--list", library) == 0
    names = capsys.readouterr().out.splitlines()
    assert names == sorted(names)
    assert {"middle", "other_name", "counter"} <= set(names) and "length_of" not in names


def test_a_header_as_windows_saves_it(library, tmp_path, capsys):
    header = tmp_path / "en tête" / "-é.h"
    header.parent.mkdir()
    header.write_bytes(b"\xef\xbb\xbf#define N \\\r\n 3\r\n#ifdef MORE\r\nint loop(int);\r\n#endif")
    assert bind(library, header, "-DMORE") == 0
    text = capsys.readouterr().out
    assert "const i32 N = 3;" in text and '"loop")] loop_(i32 arg1) : i32;' in text


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["LIBRARY"], 2, "a library and a header are needed"),
        (["no_such_library", "broken.h"], 1, "cannot find the library `no_such_library`"),
        (["broken.h", "broken.h"], 1, "broken.h is not an ELF"),
        (["LIBRARY", "LIBRARY"], 1, "is not a header"),
        (["LIBRARY", "absent.h"], 1, "cannot read absent.h"),
        (["LIBRARY", "broken.h", "-o", "api.ant"], 1, "broken.h:1:1: error: unknown type name 'nonsense'"),
        (["LIBRARY", "broken.h", "-o", "broken.h"], 1, "would overwrite an input"),
    ],
)
def test_bad_input(words, status, message, library, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("broken.h").write_text("nonsense f(void);")
    assert bind(*(library if word == "LIBRARY" else word for word in words)) == status
    assert message in capsys.readouterr().err
    assert not Path("api.ant").exists()


@pytest.mark.needs("host")
def test_zlib_example(configuration, build, tmp_path):
    assert bind("z", installed("zlib.h"), "-o", tmp_path / "zlib.ant") == 0
    text = "".join(f"line {line}: the same few words again\n" for line in range(200)).encode()
    output = build([ROOT / "examples/zlib/round_trip.ant", tmp_path / "zlib.ant"], configuration).output()
    sizes, *rest = output.splitlines()
    assert rest == [f"CRC-32 {zlib.crc32(text):08x}", "restored"]
    assert sizes.startswith(f"{len(text)} bytes became ") and 0 < int(sizes.split()[-1]) < len(text) / 4


@pytest.mark.needs("host")
def test_sqlite_example(configuration, build, tmp_path):
    assert bind("sqlite3", installed("sqlite3.h"), "-o", tmp_path / "sqlite.ant") == 0
    output = build([ROOT / "examples/sqlite/query.ant", tmp_path / "sqlite.ant"], configuration).output()
    assert output == "1: name=luna span=114\n2: name=atlas span=240\nerror: no such table: butterflies\n"
