"""Builds a program inside the test's process, and runs it."""

import functools
import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from larva.cli import build as build_command
from larva.cli.building import read_options
from larva.driver.build import build
from larva.driver.inputs import as_inputs
from larva.driver.outputs import write_outputs
from larva.driver.timings import Timings
from larva.source import LarvaError, render_all
from larva.toolchain.runners import find_runner, wanted_runner

ROOT = Path(__file__).resolve().parents[2]
SHARED = ROOT.parent / "shared"
MISSING_SHARED = "there is no ../shared"
RUN_SECONDS = 120


def need_shared():
    if not SHARED.is_dir():
        pytest.skip(MISSING_SHARED)
    return SHARED


def need_tool(*names):
    """The path of the first of these programs that is installed."""
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"{names[0]} is not installed")


def runner_for(target):
    runner = find_runner(target)
    if runner is None:
        pytest.skip(f"running {target.name} needs {wanted_runner(target)}")
    if runner.name == "wine":
        _keep_wine_awake(runner.prefix[0])
    return runner


def _keep_wine_awake(wine):
    """Wine takes seconds to start, and its services would hold on to the pipes of the program that started them."""
    prefix = os.environ.setdefault("WINEPREFIX", os.path.join(tempfile.gettempdir(), f"larva-wine-{os.getuid()}"))
    _start_wine(wine, prefix)


@functools.cache
def _start_wine(wine, prefix):
    import fcntl

    os.makedirs(prefix, exist_ok=True)
    quiet = {"stdin": subprocess.DEVNULL, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    environment = {**os.environ, "WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml="}
    with open(os.path.join(prefix, "starting"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        server = shutil.which("wineserver") or os.path.join(os.path.dirname(wine), "wineserver")
        subprocess.run([server, "--persistent=600"], env=environment, **quiet)
        subprocess.run([wine, "cmd", "/c", "exit"], env=environment, **quiet)


class Program:
    """A built program or library at `path`."""

    def __init__(self, path, configuration, product):
        self.path = Path(path)
        self.configuration = configuration
        self.product = product

    def run(self, *arguments, stdin=b"", env=None, runner=None):
        """The finished process, with `stdout` and `stderr` as bytes. It runs in its own folder."""
        runner = runner or runner_for(self.configuration.target)
        environment = runner.environment_for(self.product.library_folders) | self.configuration.environment
        return subprocess.run(
            [*runner.prefix, self.path, *map(str, arguments)],
            input=stdin.encode() if isinstance(stdin, str) else stdin,
            env=environment | (env or {}),
            cwd=self.path.parent,
            capture_output=True,
            timeout=RUN_SECONDS,
        )

    def run_counted(self, *arguments, env=None, may_leave=(), **how):
        """As `run`. Where references are counted, a run that succeeds must leave no object and no count behind, but
        for what `may_leave` names: "cycles", or "frames" if it exits in the middle of a function."""
        if not self.configuration.reports_leaks or "frames" in may_leave:
            return self.run(*arguments, env=env, **how)
        finished = self.run(*arguments, env={"LARVA_STATS": "1", **(env or {})}, **how)
        figures = dict(re.findall(r"larva gc: (.*): (-?\d+)", finished.stderr.decode(errors="replace")))
        if "live objects" in figures and finished.returncode == 0:
            assert figures["counts held by running code"] == "0", f"{self.path}: {figures}"
            assert figures["live objects"] == "0" or "cycles" in may_leave, f"{self.path}: {figures}"
        return finished

    def output(self, *arguments, **how):
        """The standard output of a run that must succeed, as text."""
        finished = self.run(*arguments, **how)
        assert finished.returncode == 0, f"exit {finished.returncode}: {finished.stderr.decode(errors='replace')}"
        return finished.stdout.decode()


def options_for(sources, flags):
    """What `larva build` would make of these flags, with the IR verified after each pass and no cached result."""
    arguments = build_command.COMMAND.parse([*map(str, flags), "--no-cache"])
    options = read_options(build_command.COMMAND, arguments, "generic", as_inputs(sources))
    options.verify = True
    return options, arguments.get("-o")


def build_program(sources, folder, configuration, flags=(), diagnostics=False):
    """Build whatever `larva.build` takes into `folder`. `flags` are those of `larva build`."""
    options, output = options_for(sources, [*configuration.flags, *flags])
    options.diagnostics = diagnostics or "diagnostics" in configuration.features
    options.choose_output(os.path.join(folder, output or ""))
    try:
        product = build(options, Timings())
    except LarvaError as error:
        if error.diagnostics:
            error.add_note(render_all(error.diagnostics))
        raise
    write_outputs(product, options)
    return Program(options.output, configuration, product)
