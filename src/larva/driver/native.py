"""The inputs that are not Larva IR: C, LLVM modules, objects and libraries."""

from __future__ import annotations

import os

from larva.objfile import read_symbols
from larva.source import LarvaError
from larva.toolchain import cache
from larva.toolchain.bundled import Bundled
from larva.toolchain.clang import compile_llvm
from larva.toolchain.objects import Object, Recipe, get_all
from larva.toolchain.process import in_parallel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.driver.options import Input, Options
    from larva.driver.timings import Timings
    from larva.toolchain.link import Toolchain

MAIN_NAMES = ("main", "__main_argc_argv", "__main_void")  # clang uses the last two for WebAssembly


class NativeInputs:
    """They are read first, since the symbols that they define decide how the program's imports are bound.

    `members` has the symbols of each object in the `archives`.
    """

    __slots__ = (
        *("_options", "_system_symbols", "archives", "dependencies", "members", "objects", "run_folders", "shared"),
        *("system_libraries", "toolchain"),
    )

    def __init__(self, options: Options, timed: Timings) -> None:
        self._options = options
        self.toolchain = _find_toolchain(options)
        self.objects: list[Object] = []
        self.archives: list[Object] = []
        self.shared: list[Object] = []
        self.members: list[Object] = []
        self.system_libraries: list[str] = []
        self._system_symbols: list[str] = []
        self.run_folders: list[str] = []
        self.dependencies: cache.Dependencies = []
        if options.libraries or options.inputs_of("c", "llvm", "binary"):
            with timed("native inputs"):
                self._compile(options.inputs_of("c", "llvm"))
                for given in options.inputs_of("binary"):
                    self._add_binary(given.path, given.read())
                for name in dict.fromkeys(options.libraries):
                    self._add_library(name)

    @property
    def has_main(self) -> bool:
        return not self._options.dll and any(name in given.defined for given in self.objects for name in MAIN_NAMES)

    @property
    def defined_symbols(self) -> frozenset[str]:
        return frozenset(self._system_symbols).union(
            *(given.defined for given in (*self.objects, *self.members, *self.shared))
        )

    @property
    def exports(self) -> list[str]:
        """What a library of nothing but these objects offers: every name that C could declare."""
        names = (symbol for given in self.objects for symbol in given.defined)
        return sorted({name for name in names if name.isidentifier() and not name.startswith("__")})

    def only_object(self) -> bytes:
        if self._options.emit != "obj" or len(self.objects) != 1:
            raise LarvaError(f"--emit {self._options.emit} needs Antril, Brainfuck or IR to compile")
        return self.objects[0].data

    def _compile(self, sources: list[Input]) -> None:
        options = self._options
        flags = [f"-O{options.optimization}", *(["-g"] if options.debug else []), *self._processor_flags()]
        if options.inputs_of("antril", "ir"):
            flags.append("-fvisibility=hidden")  # only the program's exports are visible
        recipes = [self._recipe(given, flags) for given in sources]
        if options.use_cache and options.toolchain == "bundled":
            self.objects = get_all(recipes)
        else:
            self.objects = in_parallel([recipe.fresh for recipe in recipes])
        self.dependencies += [dependency for made in self.objects for dependency in made.dependencies]

    def _processor_flags(self) -> list[str]:
        from larva.targets import host_name

        cpu, arch = self._options.cpu, self._options.target.arch
        if cpu == "generic" or (cpu == "native" and not host_name().endswith(arch)):
            return []
        return [("-march=" if arch == "x64" else "-mcpu=") + cpu]

    def _recipe(self, given: Input, flags: list[str]) -> Recipe:
        if given.kind == "c":
            given.read()  # a missing file gets our message, not the compiler's
            return self.toolchain.c_recipe(given.path, flags)
        from larva.toolchain.zig import STAMP

        data, target = given.read(), self._options.target
        key = cache.key_of("llvm", STAMP, cache.digest(data), target.name, flags, cache.processor_for(flags))
        return Recipe(given.path, key, lambda: (compile_llvm(given.path, data, target, flags), []))

    def _add_library(self, name: str, is_nested: bool = False) -> None:
        from larva.toolchain import libraries
        from larva.toolchain.c_libraries import CLibrary
        from larva.toolchain.files import read_file
        from larva.toolchain.windows import SystemLibrary, definition_file

        target, folders = self._options.target, self._options.library_folders
        missed: list[str] = []
        is_c_library = name in libraries.C_LIBRARY_PARTS
        path = libraries.search(name, target, folders, missed, with_system=not is_c_library)
        self.dependencies += [(os.path.abspath(path), "") for path in missed]
        if path is not None:
            data = read_file(path)
            self.dependencies.append((os.path.abspath(path), cache.digest(data)))
            named = [] if is_nested else libraries.named_by_script(data)
            for other in named:
                self._add_library(other, is_nested=True)
            if not named:
                self._add_binary(path, data)
        elif is_c_library:
            if target.os == "linux":
                self._system_symbols += [symbol for member in CLibrary(target).members for symbol in member.defined]
        elif target.os == "windows" and definition_file(name):
            self.system_libraries.append(name)
            self._system_symbols += SystemLibrary(name, target).exports()
        elif self.toolchain.supplies_system_libraries:
            self.system_libraries.append(name)
        else:
            raise libraries.missing_library(name, target, folders)

    def _add_binary(self, path: str, data: bytes) -> None:
        from larva.toolchain.libraries import system_folders

        target = self._options.target
        symbols = read_symbols(data, path)
        if symbols.object_format not in ("", target.object_format) or symbols.arch not in ("", target.arch):
            raise LarvaError(f"{path} is {symbols.object_format} code for {symbols.arch}, not for {target.name}")
        if symbols.kind == "object":
            self.objects.append(Object(path, data, symbols.defined, symbols.undefined))
        elif symbols.kind == "archive":
            self.archives.append(Object(path, data, ()))
            self.members += [Object(path, b"", member.defined, member.undefined) for member in symbols.members]
        elif target.os == "wasi":
            raise LarvaError(f"{path} is already linked, and WebAssembly has no shared libraries")
        else:
            self.shared.append(Object(path, b"", symbols.defined))
            folder = os.path.dirname(os.path.abspath(path))
            if folder not in self.run_folders and (folder not in system_folders(target) or "/local/" in folder):
                self.run_folders.append(folder)


def _find_toolchain(options: Options) -> Toolchain:
    if options.toolchain == "bundled":
        return Bundled(options.target)
    from larva.toolchain.system import find_system_toolchain

    return find_system_toolchain(options.target)
