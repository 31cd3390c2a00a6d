"""Options that choose configurations, and the fixtures that build and run programs."""

import itertools
import os
import subprocess
import sys

import pytest
from harness import CONFIGURATIONS, build_program
from harness.configurations import WHOLE_ROWS
from harness.programs import MISSING_SHARED


def pytest_addoption(parser):
    parser.addoption("--config", default="", help=f"configurations, separated by commas: {', '.join(CONFIGURATIONS)}")
    parser.addoption("--all", action="store_true", help="run every test on every back end and target")
    parser.addoption("--no-skips", action="store_true", help="fail a test that is skipped for anything but ../shared")


def pytest_configure(config):
    names = [name for name in config.getoption("--config").split(",") if name]
    if unknown := [name for name in names if name not in CONFIGURATIONS]:
        raise pytest.UsageError(f"--config takes {', '.join(CONFIGURATIONS)}, not {unknown[0]}")

    def choose_configurations(test_name, suits=lambda row: True):
        rows = [row for row in CONFIGURATIONS.values() if suits(row)]
        if names:
            return [row for row in rows if row.name in names]
        if config.getoption("--all"):
            is_general = any(row.name in WHOLE_ROWS for row in rows)
            return [row for row in rows if row.is_in_full_suite(test_name) or not is_general]
        return [row for row in rows if row.is_in_quick_suite(test_name)] or rows[:1]

    config.choose_configurations = choose_configurations


def pytest_generate_tests(metafunc):
    """A test that takes `configuration`, and does not list its own, runs in the same ones as a file test."""
    listed = [str(mark.args[0]) for mark in metafunc.definition.iter_markers("parametrize")]
    if "configuration" in metafunc.fixturenames and not any("configuration" in names for names in listed):
        needs = {feature for mark in metafunc.definition.iter_markers("needs") for feature in mark.args}
        rows = metafunc.config.choose_configurations(
            metafunc.function.__name__, lambda row: needs <= row.features and _can_run(row)
        )
        metafunc.parametrize("configuration", rows, ids=lambda row: row.name)


def _can_run(row):
    return row.target.os != "macos" or sys.platform == "darwin"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    return _forbid_skip((yield), item.config)


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    return _forbid_skip((yield), collector.config)


def _forbid_skip(report, config):
    if report.skipped and config.getoption("--no-skips") and "shared" not in str(report.longrepr[-1]):
        report.outcome = "failed"
        report.longrepr = f'{report.longrepr[-1]} (only "{MISSING_SHARED}" may skip a test here)'
    return report


@pytest.fixture
def build(tmp_path):
    """build(sources, configuration="O3", flags=(), diagnostics=False) gives a `harness.Program`."""
    numbers = itertools.count()

    def build_one(sources, configuration="O3", flags=(), diagnostics=False):
        row = CONFIGURATIONS[configuration] if isinstance(configuration, str) else configuration
        return build_program(sources, tmp_path / f"build{next(numbers)}", row, flags, diagnostics)

    return build_one


@pytest.fixture
def larva_command(tmp_path):
    """larva_command(word, ...) runs the real command in the test's folder, and gives the finished process."""

    def run(*words, env=None, stdin="", cwd=tmp_path, **how):
        environment = {name: value for name, value in {**os.environ, **(env or {})}.items() if value is not None}
        command = [sys.executable, "-m", "larva", *map(str, words)]
        return subprocess.run(
            command, cwd=cwd, env=environment, input=stdin, text=True, capture_output=True, timeout=300, **how
        )

    return run
