"""What a link is asked to do, and the interface of the toolchains that do it."""

from __future__ import annotations

import os

from larva.source import LarvaError
from larva.toolchain.process import ToolError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.targets import Target
    from larva.toolchain.files import Scratch
    from larva.toolchain.objects import Object, Recipe

MAP_NAME = "link.map"
IMPORT_LIBRARY_NAME = "import.lib"
_MOST_NAMED = 10


class Link:
    """One executable or shared library to make, called `file_name`.

    `objects` are linked whole, and `archives` (or stubs of shared libraries) as needed. `shared` has the path and
    exports of each shared library, which the image looks for in `run_paths`. `system_libraries` are names that the
    toolchain knows how to find.
    With `c_library` the image links the target's C library; if it also has no `entry`, that library calls `main`.
    """

    __slots__ = (
        *("archives", "c_library", "debug", "entry", "exports", "file_name", "flags", "has_foreign_code"),
        *("is_bare", "is_library", "objects", "run_paths", "shared", "system_libraries", "target", "wants_map"),
    )

    def __init__(self, target: Target, file_name: str, is_library: bool, debug: bool, wants_map: bool) -> None:
        self.target = target
        self.file_name = file_name
        self.is_library = is_library
        self.debug = debug
        self.wants_map = wants_map
        self.objects: list[Object] = []
        self.archives: list[Object] = []
        self.shared: list[Object] = []
        self.system_libraries: list[str] = []
        self.run_paths: list[str] = []
        self.exports: list[str] = []
        self.flags: Sequence[str] = ()
        self.entry: str | None = None
        self.c_library = False
        self.is_bare = False  # without the symbols and unwind tables that would be most of a tiny program
        self.has_foreign_code = False  # C may compare the addresses of functions, so they must stay distinct

    def write_inputs(self, scratch: Scratch) -> list[str]:
        """Put the objects and archives in files with plain names."""
        archive_suffix = ".lib" if self.target.os == "windows" else ".a"
        paths = [
            scratch.write(self.target.object_name(_plain_name(number, given)), given.data)
            for number, given in enumerate(self.objects)
            if given.data
        ]
        numbered = enumerate(self.archives)
        return paths + [scratch.write(_plain_name(at, given) + archive_suffix, given.data) for at, given in numbered]

    def output_path(self, scratch: Scratch) -> str:
        """The image is linked under its real name, which some formats record."""
        return os.path.join(scratch.path("out"), self.file_name)

    def write_version_script(self, scratch: Scratch) -> str:
        names = "".join(f'"{name}"; ' for name in self.exports)
        return scratch.write("exports", f"{{ {'global: ' if names else ''}{names}local: *; }};".encode())


class Toolchain:
    """A C compiler and a linker. Generated code and the runtime reach it as objects."""

    supplies_system_libraries = False
    """Whether the linker finds the C library and the operating system's imports by itself."""

    def c_recipe(self, path: str, flags: Sequence[str]) -> Recipe:
        """How to compile a user's C file; `flags` are spelt as for `cc`."""
        raise NotImplementedError

    def run_linker(self, link: Link, scratch: Scratch) -> None:
        """Write the image at `link.output_path`, and `MAP_NAME` and `IMPORT_LIBRARY_NAME` in `scratch` where due."""
        raise NotImplementedError

    def link(self, link: Link, scratch: Scratch) -> None:
        os.mkdir(scratch.path("out"))
        try:
            self.run_linker(link, scratch)
        except ToolError as error:
            raise _explain(error.output.replace(scratch.folder + os.sep, ""), link) from None


def _plain_name(number: int, given: Object) -> str:
    stem = os.path.basename(given.name).partition(".")[0][:32]
    return f"{number}-" + "".join(letter if letter.isascii() and letter.isalnum() else "_" for letter in stem)


def _explain(output: str, link: Link) -> LarvaError:
    """Every linker words a missing symbol its own way; say it in one way, with the input that needs it."""
    import re

    pattern = r"""(?:undefined (?:hidden )?symbol:|undefined reference to|unresolved external symbol) [`']?"""
    names = re.findall(pattern + r"(?:__declspec\(dllimport\) |__imp_)?([^\s'`]+)", output)
    if link.target.os == "macos":
        names = [name.removeprefix("_") for name in names]
    if not names:
        return LarvaError(f"cannot link {link.file_name}:\n{output}")
    described = []
    for name in dict.fromkeys(names):
        user = next((given.name for given in link.objects if name in given.undefined), None)
        described.append(f"`{name}` (used by {user})" if user else f"`{name}`")
    rest = f" and {len(described) - _MOST_NAMED} more" if len(described) > _MOST_NAMED else ""
    return LarvaError(
        f"undefined symbol{'s' if len(described) > 1 else ''} {', '.join(described[:_MOST_NAMED])}{rest}: "
        "add the file or the -l library that has the definition"
    )
