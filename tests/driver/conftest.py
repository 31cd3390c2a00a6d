"""Fixtures for the tests of the driver and the command."""

import shutil
from collections import namedtuple
from pathlib import Path

import pytest

from larva.cli import dispatch

Finished = namedtuple("Finished", "status stdout stderr")


@pytest.fixture
def here(tmp_path, monkeypatch):
    """The current folder, with a copy of the files in `data/`."""
    shutil.copytree(Path(__file__).with_name("data"), tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(here, capfd):
    """Runs a command line in this process. Unless `status` is None, it must end with that."""

    def run(*words, status=0):
        capfd.readouterr()
        finished = Finished(dispatch([str(word) for word in words]), *capfd.readouterr())
        assert status in (None, finished.status), finished
        return finished

    return run


@pytest.fixture
def execute(here):
    """Runs a built program, and gives its output."""
    from harness import Configuration, Program

    from larva.driver.product import Product

    def run(path, *arguments, target=None, **how):
        configuration = Configuration("", 0, **({"target_name": target} if target else {}))
        return Program(here / path, configuration, Product()).output(*arguments, **how).replace("\r\n", "\n")

    return run
