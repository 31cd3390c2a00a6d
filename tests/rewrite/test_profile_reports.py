"""Reading `.lprof` files, the reports made from them, and the three commands."""

import json
import random
import struct
import subprocess
import zlib
from html.parser import HTMLParser

import pytest
from rewrite_support import PROGRAMS, addresses, build, instrumented, needs, profile_of, run

from larva.cli import dispatch
from larva.rewrite.page import hot_path
from larva.rewrite.profile import MODES, read_profile
from larva.rewrite.reports import FORMATS
from larva.source import LarvaError

HOSTILE = "</svg><script>alert(1)</script>"

# Version 1, written out from its description in the manual. Every later release must read it.
DESCRIPTION = {
    "binary": "<b>demo",
    "mode": "edges",
    "files": ["", "/src/<i>.c"],
    "uncounted": {"address": [0x2000], "size": [9], "name": ["odd\x1b[2J\n"], "reason": ["<u>why"]},
    "functions": {
        "address": [0x1000],
        "size": [32],
        "symbol": [HOSTILE],
        "name": [""],
        "local": [0],
        "counter": [2],
        "file": [1],
        "line": [10],
        "blocks": [3],
    },
    "blocks": {
        "gap": [0, 0, 0],
        "size": [4, 8, 1],
        "last_size": [2, 2, 1],
        "instructions": [2, 3, 1],
        "ending": [0, 2, 6],
        "target": [None, 0, None],
        "fall": [0, 1, 0],
        "file": [1, 1, 0],
        "line": [10, 11, 0],
    },
}
REGIONS = [[1, 0, 2, 70, 2], [1, 0, 3, 30, 3]]


def stored(folder, description=DESCRIPTION, version=1):
    packed = zlib.compress(json.dumps(description).encode())
    start = b"LPROF\0" + struct.pack("<H16sQQQ", version, b"", len(packed), 5, len(REGIONS)) + packed
    pages = [start, *(struct.pack("<5Q", *region) for region in REGIONS)]
    (folder / "p.lprof").write_bytes(b"".join(page.ljust(4096, b"\0") for page in pages))
    return folder / "p.lprof"


def test_version_1(tmp_path):
    profile = read_profile(str(stored(tmp_path)))
    document = json.loads(FORMATS["json"](profile))
    assert document["runs"] == 2
    assert document["functions"] == [
        {"name": HOSTILE, "address": 0x1000, "calls": 5, "size": 32, "file": "/src/<i>.c", "line": 10}
    ]
    assert [(block["address"], block["count"]) for block in document["blocks"]] == [
        (0x1000, 5),
        (0x1004, 100),
        (0x100C, 5),
    ]
    assert [tuple(edge.values()) for edge in document["edges"]] == [
        (0x1000, 0x1004, 5),
        (0x1004, 0x1004, 95),
        (0x1004, 0x100C, 5),
    ]
    assert set(hot_path(profile.functions[0].blocks)) == {(0x1004, 0x1004)}
    assert "315 instructions" in FORMATS["text"](profile)


def test_names_stay_text(tmp_path):
    profile = read_profile(str(stored(tmp_path)))
    tags, texts = set(), []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed(FORMATS["html"](profile))
    assert HOSTILE in texts
    assert tags.isdisjoint({"script", "b", "i", "u"})
    assert "odd\\x1b[2J\\n" in FORMATS["text"](profile)


def test_a_newer_version_is_refused(tmp_path):
    with pytest.raises(LarvaError, match="version 2"):
        read_profile(str(stored(tmp_path, version=2)))


def test_every_truncation_is_refused(tmp_path):
    path = stored(tmp_path)
    data = path.read_bytes()
    for size in [*range(60), 300, 4096, 8192, len(data) - 1]:
        path.write_bytes(data[:size])
        with pytest.raises(LarvaError, match=r"truncated|not a Larva profile"):
            read_profile(str(path))


def test_damage_never_gives_a_traceback(tmp_path):
    chance = random.Random(3)
    refused = 0
    for _ in range(600):
        description = json.loads(json.dumps(DESCRIPTION))
        table = description[chance.choice(["functions", "blocks", "uncounted"])]
        column = table[chance.choice(sorted(table))]
        column[chance.randrange(len(column))] = chance.choice(
            [-1, 0, 1, 2, 3, 1 << 63, 1 << 99, None, "\ud800", [], 1.5]
        )
        path = stored(tmp_path, description)
        if chance.random() < 0.3:
            data = bytearray(path.read_bytes())
            data[chance.randrange(6, 60)] = chance.randrange(256)
            path.write_bytes(data)
        try:
            profile = read_profile(str(path))
        except LarvaError:
            refused += 1
            continue
        for render in FORMATS.values():
            render(profile).encode()
    assert 0 < refused < 600


@pytest.fixture(scope="module")
def control(tmp_path_factory):
    return build(tmp_path_factory.mktemp("reports"), "control.c", "-g", "-Wl,--emit-relocs")


def profile_in(mode, control, folder):
    output = instrumented(control, mode, folder / "out")
    run(output)
    return profile_of(output)


@needs("gcc", "nm")
def test_the_commands(control, tmp_path, capfd):
    output = tmp_path / "my program"
    assert dispatch(["instrument", str(control), "-o", str(output), "--count", "edges"]) == 0
    run(output)
    capfd.readouterr()
    assert dispatch(["profile", f"{output}.lprof", "--format", "json"]) == 0
    leaf = next(function for function in json.loads(capfd.readouterr().out)["functions"] if function["name"] == "leaf")
    line = next(n for n, text in enumerate((PROGRAMS / "control.c").read_text().splitlines(), 1) if "void leaf" in text)
    assert (leaf["address"], leaf["calls"], leaf["line"]) == (addresses(control)["leaf"], 1125, line)
    assert dispatch(["profile", f"{output}.lprof"]) == 0
    assert f"1,125  leaf  control.c:{line}\n" in capfd.readouterr().out

    assert dispatch(["profile", f"{output}.lprof", "-o", f"{output}.lprof"]) == 1
    assert dispatch(["instrument", str(output), "-o", str(tmp_path / "again")]) == 1
    assert [line[:7] for line in capfd.readouterr().err.splitlines()] == ["larva: "] * 2
    assert dispatch(["instrument", str(control)]) == dispatch(["inject", "a", "b", "-o", "c", "--hook", "f"]) == 2

    (tmp_path / "stop.c").write_text('void stop(int n) { __asm__ volatile("syscall" : : "a"(231), "D"(n)); }')
    assert (
        dispatch(["inject", str(control), str(tmp_path / "stop.c"), "--hook", "fibonacci=stop", "-o", str(output)]) == 0
    )
    assert run(output).returncode == 15


@needs("gcc", "callgrind_annotate")
@pytest.mark.parametrize("mode", ["calls", "blocks"])
def test_callgrind_annotate_reads_the_callgrind_format(control, tmp_path, mode):
    (tmp_path / "report").write_text(FORMATS["callgrind"](profile_in(mode, control, tmp_path)))
    command = ["callgrind_annotate", "--show=Calls", "--threshold=100", "--auto=no", tmp_path / "report"]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert result.stderr == ""
    assert next(line for line in result.stdout.splitlines() if ":fibonacci" in line).startswith("1,973 ")


@needs("gcc", "llvm-bolt-19")
@pytest.mark.parametrize("mode", MODES)
def test_bolt_accepts_fdata(control, tmp_path, mode):
    (tmp_path / "fdata").write_text(FORMATS["fdata"](profile_in(mode, control, tmp_path)))
    options = ["-data", tmp_path / "fdata", "-reorder-blocks=ext-tsp", "-print-cfg", "-print-only=fibonacci"]
    skipped = "-skip-funcs=by_pointers,by_differences"  # BOLT cannot follow computed gotos
    command = ["llvm-bolt-19", control, "-o", tmp_path / "optimised", skipped, *options]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Exec Count  : 1973" in result.stdout
    assert "invalid" not in result.stdout + result.stderr
    assert run(tmp_path / "optimised").stdout == run(control).stdout
