"""File tests: the programs in `run/` and `../shared/programs/` are built and run, and those in `reject/` are checked.

pytest tests/test_files.py -k words --config O0,wasm      some files in some configurations
pytest tests/test_files.py --all                          the whole matrix
"""

import pytest
from harness import CONFIGURATIONS, ROOT, SHARED, build_program, need_shared
from harness.expectations import diagnostic_mismatches, find_tests, read_run, sources_of
from harness.programs import options_for

from larva.driver.build import build
from larva.driver.timings import Timings
from larva.source import LarvaError
from larva.toolchain.runners import find_runner

RUN, REJECT = ROOT / "tests" / "run", ROOT / "tests" / "reject"
SHARED_WITH_CYCLES = {SHARED / "programs" / "streams.ant"}  # a lambda that calls itself
KNOWN_FEATURES = set().union(*(row.features for row in CONFIGURATIONS.values()))


def pytest_generate_tests(metafunc):
    if metafunc.function is not test_run:
        return
    tests = {path.relative_to(RUN).as_posix(): path for path in find_tests(RUN)}
    tests |= {f"shared/{path.name}": path for path in find_tests(SHARED / "programs")}
    cases = []
    for name, path in tests.items():
        needs = read_run(path).needs
        assert needs <= KNOWN_FEATURES, f"{path} needs {needs - KNOWN_FEATURES}, which no configuration has"
        rows = metafunc.config.choose_configurations(name, lambda row, needs=needs: needs <= row.features)
        cases += [pytest.param(path, row, id=f"{name}-{row.name}") for row in rows]
    metafunc.parametrize(("path", "row"), cases)


def test_run(path, row, tmp_path):
    expected = read_run(path)
    program = build_program(sources_of(path), tmp_path, row, expected.flags)
    if row.target.os == "macos" and find_runner(row.target) is None:
        assert program.path.read_bytes().startswith(b"\xcf\xfa\xed\xfe")
        return
    leaves = {"cycles"} if path in SHARED_WITH_CYCLES else expected.leaves
    finished = program.run_counted(
        *expected.arguments, stdin=expected.stdin, env=expected.environment, may_leave=leaves
    )
    errors = finished.stderr.decode(errors="replace")
    context = f"{program.path} exited with {finished.returncode}; standard error: {errors!r}"
    assert _lines(finished.stdout) == _lines(expected.stdout), context
    assert finished.returncode == expected.exit_code, context
    for piece in expected.stderr_pieces:
        assert piece in errors


def _lines(output):
    return output.decode(errors="surrogateescape").split("\n")


@pytest.mark.parametrize("path", list(find_tests(REJECT)), ids=lambda path: path.relative_to(REJECT).as_posix())
def test_reject(path):
    options, _ = options_for(sources_of(path), ["--check", *read_run(path).flags])
    try:
        diagnostics = build(options, Timings()).warnings
    except LarvaError as error:
        if not error.diagnostics:
            raise
        diagnostics = error.diagnostics
    problems = diagnostic_mismatches(path, diagnostics)
    assert not problems, "\n" + "\n".join(problems)


def test_the_shared_programs_are_found():
    assert list(find_tests(need_shared() / "programs"))
