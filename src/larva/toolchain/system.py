"""`--toolchain system` on Linux and macOS: whatever `CC` or `cc` is."""

from __future__ import annotations

import os
import shlex
import shutil
import time

from larva.source import LarvaError
from larva.targets import host_name
from larva.toolchain.bundled import shared_library_flags
from larva.toolchain.clang import dependencies_in
from larva.toolchain.files import Scratch
from larva.toolchain.link import MAP_NAME, Link, Toolchain
from larva.toolchain.objects import Recipe
from larva.toolchain.process import ToolError, run_tool

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.targets import Target
    from larva.toolchain.cache import Dependencies

_INSTALL = {"linux": "install gcc or clang", "macos": "run `xcode-select --install`"}


def find_system_toolchain(target: Target) -> Toolchain:
    if target.os == "windows":
        from larva.toolchain.msvc import Msvc

        return Msvc()
    if target.os == "wasi" or (target.name != host_name() and not os.environ.get("CC")):
        advice = "" if target.os == "wasi" else "set CC to a cross compiler, or "
        raise LarvaError(f"no C toolchain: the system has none for {target.name}; {advice}use --toolchain bundled")
    return SystemCc(target)


class SystemCc(Toolchain):
    supplies_system_libraries = True

    def __init__(self, target: Target) -> None:
        setting = os.environ.get("CC", "").strip() or "cc"
        program, *arguments = [setting] if shutil.which(setting) else shlex.split(setting)
        path = shutil.which(program)
        if path is None:
            advice = f"{_INSTALL[target.os]}, set CC, or use --toolchain bundled"
            raise LarvaError(f"no C toolchain: `{program}` was not found; {advice}")
        self.command = [path, *arguments]

    def c_recipe(self, path: str, flags: Sequence[str]) -> Recipe:
        def make() -> tuple[bytes, Dependencies]:
            source, started = os.path.abspath(path), time.time_ns()
            with Scratch() as scratch:
                command = [*self.command, *flags, "-fPIC", "-ffunction-sections", "-fdata-sections"]
                command += ["-MD", "-MF", scratch.path("read"), "-MT", "o", "-c", "-o", scratch.path("o")]
                run_tool([*command, "-x", "c", source], f"cannot compile {path}")
                return scratch.read("o"), dependencies_in(scratch.read("read"), source, started)

        return Recipe(path, "", make)

    def run_linker(self, link: Link, scratch: Scratch) -> None:
        command = [*self.command, "-o", link.output_path(scratch), *link.write_inputs(scratch)]
        if link.target.os == "macos":
            command += [os.path.abspath(library.name) for library in link.shared]
            command += ["-dynamiclib", "-install_name", "@rpath/" + link.file_name] if link.is_library else []
            flags = ["-dead_strip", *(("-map", scratch.path(MAP_NAME)) if link.wants_map else ())]
        else:
            command += ["-Wl,--as-needed", *shared_library_flags(link), "-lm", "-ldl", "-pthread"]
            flags = ["--gc-sections", "-z", "noexecstack", *(() if link.debug else ("--strip-debug",))]
            flags += ["-Map=" + scratch.path(MAP_NAME)] if link.wants_map else []
            if link.is_library:
                command.append("-shared")
                flags += ["-soname=" + link.file_name, "-Bsymbolic", "--no-undefined"]
                flags.append("--version-script=" + link.write_version_script(scratch))
            if self._can_fold_functions():
                flags.append("--icf=safe" if link.has_foreign_code else "--icf=all")
        for path in link.run_paths:
            flags += ["-rpath", path]
        command += [word for flag in flags for word in ("-Xlinker", flag)]
        run_tool(command + ["-l" + name for name in link.system_libraries], "cannot link")

    def _can_fold_functions(self) -> bool:
        """gold, lld and mold can; GNU ld cannot."""
        try:
            return b"--icf" in run_tool([*self.command, "-Wl,--help"], "")
        except ToolError:
            return False
