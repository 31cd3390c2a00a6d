"""An unchanged build comes from the cache, and a changed one never does."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import larva
from larva.toolchain import cache


@pytest.fixture
def compiles(cli):
    """Builds, and says whether that took the compiler."""
    return lambda *words: "\nlink " in cli("build", "--timings", *words).stderr


def rewrite_unnoticeably(path, old, new):
    """Keeps the size and the time, as a quick edit or a restored backup may."""
    before = path.stat()
    path.write_bytes(path.read_bytes().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def test_sources_flags_and_settings_are_in_the_key(compiles, here, execute, monkeypatch):
    assert compiles("hello.lir")
    (here / "hello").unlink()
    assert not compiles("hello.lir") and execute("hello") == "hello\n"
    assert compiles("hello.lir", "--no-cache")
    for flags in ("-O1", "-g", "--cpu native", "--target wasm", "-o other"):
        assert compiles("hello.lir", *flags.split()), flags
    for setting in ("LARVA_DIAGNOSTICS", "LARVA_MAP", "LARVA_WITH_CRT", "LARVA_VERIFY"):
        with monkeypatch.context() as patch:
            patch.setenv(setting, "1")
            assert compiles("hello.lir"), setting
    rewrite_unnoticeably(here / "hello.lir", b"hello", b"jello")
    assert compiles("hello.lir") and execute("hello") == "jello\n"


def test_headers_objects_and_libraries_are_in_the_key(cli, compiles, here, execute):
    (here / "twice.c").write_text('#include "factor.h"\n#include "limits.h"\nint twice(int n) { return FACTOR * n; }')
    (here / "factor.h").write_text("#define FACTOR 2\n")
    assert compiles("calls_c.lir", "twice.c") and not compiles("calls_c.lir", "twice.c")
    rewrite_unnoticeably(here / "factor.h", b"2", b"3")
    assert compiles("calls_c.lir", "twice.c") and execute("calls_c", 5) == "15\n"

    def program_with(*inputs):
        cli("build", "calls_c.lir", *inputs)
        return execute("calls_c", 5)

    def remake(factor, folder):
        (here / "limits.h").write_text(f"#undef FACTOR\n#define FACTOR {factor}\n")  # hides the C library's
        cli("build", "twice.c", "--emit", "obj")
        cli("build", "twice.c", "--dll", "-o", folder)

    library = ("-L", "first", "-L", "second", "-ltwice")
    for factor, folder in ((4, "second/"), (5, "second/"), (6, "first/")):
        remake(factor, folder)
        assert program_with("twice.c") == program_with("twice.o") == program_with(*library) == f"{5 * factor}\n"


def test_the_compiler_is_in_the_key(here, larva_command):
    copy = shutil.copytree(Path(larva.__file__).parent, here / "copy" / "larva")

    def compiles():
        return (
            "\nlink " in larva_command("build", "hello.lir", "--timings", env={"PYTHONPATH": str(copy.parent)}).stderr
        )

    assert compiles() and not compiles()
    with open(copy / "passes" / "__init__.py", "a") as file:
        file.write("\n")
    assert compiles()


def test_a_source_saved_during_the_build_is_not_cached_under_its_old_text(compiles, here, execute, monkeypatch):
    from larva.driver import pipeline

    source = here / "hello.lir"
    original, run_pipeline = source.read_bytes(), pipeline.run_pipeline
    with monkeypatch.context() as patch:
        save = lambda: source.write_bytes(original.replace(b"hello", b"jello"))  # noqa: E731
        patch.setattr(pipeline, "run_pipeline", lambda *arguments: save() and run_pipeline(*arguments))
        compiles("hello.lir")
    source.write_bytes(original)
    assert compiles("hello.lir") and execute("hello") == "hello\n"


def test_warnings_are_shown_again(cli, here):
    (here / "warns.ant").write_text("Main(i32 a, i32 b) : f64 => (f64)(a / b) + (f64)a / b;\nF(i32 n) : i64 => 1 << n;")
    first = cli("build", "warns.ant").stderr
    assert "warning AN" in first and cli("build", "warns.ant").stderr == first


def test_an_unchanged_run_imports_no_compiler_and_no_slow_module(here, larva_command):
    def imports(*words):
        listing = subprocess.run([sys.executable, "-X", "importtime", *words], capture_output=True, text=True)
        return listing.stdout, {line.rpartition("|")[2].strip() for line in listing.stderr.splitlines()}

    larva_command("run", "hello.lir")
    output, modules = imports("-c", "from larva.cli import main; main()", "run", "hello.lir")
    added = modules - imports("-c", "pass")[1]
    assert output == "hello\n"
    assert not {name for name in added if name.startswith(("larva.ir", "larva.antril", "larva.driver.pipeline"))}
    assert not added & {"re", "enum", "typing", "subprocess", "shutil", "hashlib", "json", "pathlib", "collections"}


@pytest.fixture
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LARVA_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def test_the_cache_stays_bounded_and_keeps_what_is_in_use(own_cache, monkeypatch):
    monkeypatch.setattr(cache, "SHARD_BYTES", 20_000)
    keys = [key for number in range(16_000) if (key := cache.key_of(number))[0] == "a"]
    for age, key in enumerate(keys):
        cache.store(key, bytes(1000))
        os.utime(cache.path_of(key), (age, age))
        assert cache.load(keys[0]) == bytes(1000)
    assert len(cache.entries("a")) < len(keys) / 5 and cache.load(keys[1]) is None


def test_clearing_removes_entries_and_nothing_else(cli, own_cache):
    cache.store(cache.key_of(1), b"entry")
    Path(cache.folder_for(cache.key_of(2)), "program").write_text("x")
    foreign = [own_cache / "notes.txt", own_cache / "a" / "notes.txt"]
    for path in foreign:
        path.parent.mkdir(exist_ok=True)
        path.write_text("mine")
    assert cli("cache").stdout.startswith(f"{own_cache}\n2 entries")
    cli("cache", "clear")
    assert {path for path in own_cache.rglob("*") if path.is_file()} == set(foreign)
