"""Most file tests have one namespace. Here their declarations are dealt out to several libraries in turn."""

import pytest
from harness import CONFIGURATIONS, ROOT, SHARED, build_program
from harness.expectations import find_tests, read_run, sources_of

from larva.antril import split

ROW = CONFIGURATIONS["x64-split"]
PATHS = [
    path
    for folder in (ROOT / "tests/run/language", ROOT / "tests/run/threads", SHARED / "programs")
    for path in find_tests(folder)
    if path.suffix == ".ant" and read_run(path).needs <= ROW.features
]


def _position(declaration):
    return declaration.program.declarations.index(declaration) % 3


@pytest.mark.parametrize(
    "path",
    [path if at % 16 == 0 else pytest.param(path, marks=pytest.mark.slow) for at, path in enumerate(PATHS)],
    ids=lambda path: path.name,
)
def test_scattered(path, tmp_path, monkeypatch):
    monkeypatch.setattr(split, "library_key", _position)
    monkeypatch.setattr(split, "library_name", lambda first: f"Part{_position(first)}")
    expected = read_run(path)
    program = build_program(sources_of(path), tmp_path, ROW, expected.flags)
    finished = program.run(*expected.arguments, stdin=expected.stdin, env=expected.environment)
    assert (finished.stdout, finished.returncode) == (expected.stdout, expected.exit_code), finished.stderr
