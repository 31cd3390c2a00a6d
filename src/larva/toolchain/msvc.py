"""`--toolchain system` for Windows: Visual Studio's `cl`, `link` and `lib`."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys

from larva.source import LarvaError
from larva.toolchain import cache
from larva.toolchain.bundled import microsoft_link_flags
from larva.toolchain.files import Scratch
from larva.toolchain.link import Link, Toolchain
from larva.toolchain.objects import Recipe
from larva.toolchain.process import run_tool
from larva.toolchain.windows import SYSTEM_LIBRARIES

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

VSWHERE_ARGUMENTS = (
    *("-latest", "-prerelease", "-products", "*"),
    *("-requires", "Microsoft.VisualStudio.Component.VC.Tools.x86.x64", "-property", "installationPath"),
)
_INSTALL = 'install Visual Studio Build Tools with "Desktop development with C++", or use --toolchain bundled'
_KEPT_VARIABLES = ("PATH", "INCLUDE", "LIB", "LIBPATH")
_FLAGS = {"-O0": "-Od", "-O1": "-O1", "-O2": "-O2", "-O3": "-O2", "-g": "-Z7"}


def find_vcvars() -> str:
    """The batch file that sets up the compiler's environment."""
    chosen = os.environ.get("LARVA_VCVARS")
    if chosen:
        if not os.path.isfile(chosen):
            raise LarvaError(f"no C toolchain: LARVA_VCVARS names {chosen}, which does not exist; {_INSTALL}")
        return os.path.abspath(chosen)
    installer = os.path.join(os.environ.get("PROGRAMFILES(X86)", ""), "Microsoft Visual Studio", "Installer")
    vswhere = shutil.which("vswhere", path=installer if os.path.isabs(installer) else "") or shutil.which("vswhere")
    if vswhere:
        listing = run_tool([vswhere, *VSWHERE_ARGUMENTS, "-utf8"], "no C toolchain: vswhere failed")
        for installation in listing.decode().splitlines():
            path = os.path.join(installation, "VC", "Auxiliary", "Build", "vcvars64.bat")
            if os.path.isfile(path):
                return path
    raise LarvaError(f"no C toolchain: Visual Studio's C++ tools were not found; {_INSTALL}")


def capture_environment(vcvars: str) -> dict[str, str]:
    """Run the batch file, which takes seconds, and keep what the tools need of the result."""
    if sys.platform != "win32":
        raise LarvaError("no C toolchain: Visual Studio's tools run only on Windows; use --toolchain bundled")
    # The path travels in a variable, so that `cmd` reads no part of it as a command.
    command = f'"{os.environ["COMSPEC"]}" /d /u /s /c ""%LARVA_VCVARS%" >nul && set"'
    finished = subprocess.run(command, env={**os.environ, "LARVA_VCVARS": vcvars}, capture_output=True)
    if finished.returncode != 0:
        raise LarvaError(f"no C toolchain: {vcvars} failed; {_INSTALL}")
    pairs = (line.partition("=") for line in finished.stdout.decode("utf-16-le").splitlines())
    return {name.upper(): value for name, _, value in pairs if name.upper() in _KEPT_VARIABLES}


class Msvc(Toolchain):
    supplies_system_libraries = True

    def __init__(self) -> None:
        vcvars = find_vcvars()
        captured = cache.remember(
            cache.key_of("vcvars", cache.file_stamp(vcvars)),
            lambda: capture_environment(vcvars),
            lambda variables: bool(shutil.which("cl", path=variables.get("PATH", ""))),  # an update moves the tools
        )
        self.environment = {**os.environ, **captured}

    def c_recipe(self, path: str, flags: Sequence[str]) -> Recipe:
        def make() -> tuple[bytes, cache.Dependencies]:
            with Scratch() as scratch:
                command = [
                    "-nologo",
                    "-c",
                    "-Brepro",
                    "-utf-8",
                    "-Gy",
                    "-GS-",
                    "-MD",
                    "-Zl",
                    "-Fo" + scratch.path("o.obj"),
                ]
                command += [_FLAGS[flag] for flag in flags if flag in _FLAGS]
                self._run("cl", [*command, "-Tc" + os.path.abspath(path)], f"cannot compile {path}")
                return scratch.read("o.obj"), []

        return Recipe(path, "", make)

    def run_linker(self, link: Link, scratch: Scratch) -> None:
        libraries = [f"{name}.lib" for name in (*SYSTEM_LIBRARIES, *link.system_libraries)]
        libraries += (
            ["msvcrt.lib", "vcruntime.lib", "ucrt.lib", "legacy_stdio_definitions.lib"] if link.c_library else []
        )
        for number, library in enumerate(link.shared):
            lines = [f'LIBRARY "{os.path.basename(library.name)}"', "EXPORTS", *library.defined]
            definitions = scratch.write(f"shared{number}.def", "\n".join(lines).encode())
            libraries.append(scratch.path(f"shared{number}.lib"))
            self._run("lib", ["-nologo", "-machine:x64", "-def:" + definitions, "-out:" + libraries[-1]], "")
        self._run("link", [*microsoft_link_flags(link, scratch), *link.write_inputs(scratch), *libraries], "")

    def _run(self, tool: str, arguments: list[str], failure: str) -> None:
        # All three are taken from beside `cl`: Git for Windows puts a `link` of its own on the path.
        compiler = shutil.which("cl", path=self.environment.get("PATH", ""))
        path = compiler and shutil.which(tool, path=os.path.dirname(compiler))
        if not path:
            raise LarvaError(f"no C toolchain: Visual Studio has no `{tool}`; {_INSTALL}")
        run_tool([path, *arguments], failure, self.environment)
