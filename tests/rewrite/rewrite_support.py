"""Building the test programs with the system's compiler, and running them instrumented."""

import os
import platform
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from larva.rewrite.instrument import instrument
from larva.rewrite.profile import read_profile

PROGRAMS = Path(__file__).parent / "programs"


def needs(*tools):
    is_native = sys.platform == "linux" and platform.machine() == "x86_64"
    return pytest.mark.skipif(not (is_native and all(map(shutil.which, tools))), reason=f"needs {tools} on Linux x64")


def build(folder, source, *flags, name=None):
    output = folder / (name or Path(source).stem)
    compiler = "g++" if str(source).endswith(".cpp") else "gcc"
    subprocess.run([compiler, "-O2", PROGRAMS / source, "-o", output, *flags], check=True)
    return output


def run(binary, *arguments, env=(), **options):
    environment = {name: value for name, value in os.environ.items() if name != "LARVA_PROFILE"} | dict(env)
    options = {"cwd": binary.parent, "env": environment, "capture_output": True, "text": True, "timeout": 60} | options
    return subprocess.run([binary, *map(str, arguments)], **options)


def instrumented(binary, mode="blocks", output=None, **options):
    output = output or binary.with_name(f"{binary.name}.{mode}")
    instrument(str(binary), str(output), mode, trap_old_code=True, **options)
    return output


def profile_of(binary):
    return read_profile(f"{binary}.lprof")


def calls(profile):
    return {function.name: function.calls for function in profile.functions}


def addresses(binary):
    """What `nm` says, so that a stripped copy's counts can be found without our own reader."""
    rows = [line.split() for line in subprocess.check_output(["nm", binary], text=True).splitlines()]
    return {row[2]: int(row[0], 16) for row in rows if len(row) == 3}
