"""What a build is asked for."""

from __future__ import annotations

import os

from larva.source import LarvaError
from larva.source.files import MAX_SOURCE_BYTES
from larva.targets import TARGETS, find_target, host_target

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from larva.targets import Target

BACKENDS = ("llvm", "x64")
MEMORY_MODES = ("tracing", "refcount", "arena", "manual")
TOOLCHAINS = ("bundled", "system")
EMITS = ("ir", "llvm", "asm", "obj")
LEVELS = (0, 1, 2, 3)

_KINDS = {
    ".ant": "antril",
    ".b": "brainfuck",
    ".bf": "brainfuck",
    ".lir": "ir",
    ".lvo": "interface",
    ".c": "c",
    ".ll": "llvm",
    ".bc": "llvm",
    **dict.fromkeys((".o", ".obj", ".a", ".lib", ".so", ".dylib", ".dll"), "binary"),
}
_TEXT_KINDS = ("antril", "brainfuck", "interface", "ir")
_BUILD_SETTINGS = ("LARVA_DIAGNOSTICS", "LARVA_MAP", "LARVA_WITH_CRT")


class Input:
    """A file, or with `data` something in memory that `path` only names. The extension decides its `kind`."""

    __slots__ = ("data", "kind", "path")

    def __init__(self, path: str, data: bytes | None = None) -> None:
        self.path = path
        self.data = data
        extension = os.path.splitext(path)[1].lower()
        if ".so." in os.path.basename(path) and extension[1:].isdigit():
            extension = ".so"
        if extension not in _KINDS:
            if os.path.isdir(path) or not os.path.exists(path):
                raise LarvaError(f"cannot read {path}: {'it is a folder' if os.path.isdir(path) else 'no such file'}")
            raise LarvaError(f"{path} is not a kind of file that Larva builds: expected {', '.join(_KINDS)}")
        self.kind = _KINDS[extension]

    def read(self) -> bytes:
        if self.data is not None:
            return self.data
        try:
            with open(self.path, "rb") as stream:
                if self.kind in _TEXT_KINDS and os.fstat(stream.fileno()).st_size > MAX_SOURCE_BYTES:
                    raise LarvaError(f"{self.path} is too large: a source file may hold {MAX_SOURCE_BYTES >> 20} MB")
                return stream.read()
        except OSError as error:
            raise LarvaError(f"cannot read {self.path}: {error.strerror}") from None


class Options:
    """Everything that decides what a build makes. `output` is None when the result will only be run or loaded."""

    __slots__ = (
        *("backend", "brainfuck", "check_only", "cpu", "debug", "diagnostics", "dll", "dump_folder", "emit"),
        *("inputs", "libraries", "library_folders", "memory", "optimization", "output", "target", "toolchain"),
        *("libraries_only", "split", "use_cache", "verify", "wants_map", "with_crt"),
    )

    def __init__(
        self,
        inputs: Sequence[Input],
        *,
        target: str | None = None,
        backend: str = "llvm",
        optimization: int = 3,
        cpu: str = "generic",
        debug: bool = False,
        dll: bool = False,
        split: bool = False,
        memory: str = "tracing",
        toolchain: str = "bundled",
        libraries: Sequence[str] = (),
        library_folders: Sequence[str] = (),
        emit: str | None = None,
        check_only: bool = False,
        use_cache: bool = True,
        brainfuck: dict[str, Any] | None = None,
    ) -> None:
        # A file that is named twice counts once.
        self.inputs = list({os.path.realpath(given.path): given for given in inputs}.values())
        self.target = find_target(target) if target else _stated_target(inputs) or host_target()
        self.backend = backend
        self.optimization = optimization
        self.cpu = cpu
        self.debug = debug
        self.dll = dll
        self.split = split
        self.libraries_only = False  # of a split program, without its executable
        self.memory = memory
        self.toolchain = toolchain
        self.libraries = tuple(libraries)
        self.library_folders = tuple(library_folders)
        self.emit = emit
        self.check_only = check_only
        self.use_cache = use_cache
        self.brainfuck = brainfuck or {}
        self.output: str | None = None
        self.diagnostics, self.wants_map, self.with_crt = (is_switched_on(name) for name in _BUILD_SETTINGS)
        self.verify = is_switched_on("LARVA_VERIFY")
        self.dump_folder = os.environ.get("LARVA_DUMP") or None
        self._validate()

    @property
    def name(self) -> str:
        """What the program is called: the stem of its first source file."""
        first = next((given for given in self.inputs if given.kind not in ("binary", "interface")), self.inputs[0])
        return os.path.splitext(os.path.basename(first.path))[0]

    @property
    def file_name(self) -> str:
        """The name of the main file that the build makes."""
        if self.output is not None:
            stem, extension = os.path.splitext(os.path.basename(self.output))
            return stem + (".wasm" if self.wants_loader else extension)
        if self.emit == "obj":
            return self.target.object_name(self.name)
        if self.emit:
            return self.name + {"ir": ".lir", "llvm": ".ll", "asm": ".s"}[self.emit]
        return self.target.library_name(self.name) if self.dll else self.target.executable_name(self.name)

    @property
    def is_split(self) -> bool:
        """Only Antril has namespaces, so `split` leaves any other program whole."""
        return bool(self.inputs_of("interface") or (self.split and self.inputs_of("antril")))

    @property
    def wants_loader(self) -> bool:
        return self.target.os == "wasi" and not self.emit and (self.output or "").lower().endswith(".js")

    def choose_output(self, path: str | None) -> None:
        """Write to `path`; to the usual name if that is None, or inside it if it is a folder."""
        if path is not None and (not path or "\0" in path):
            raise LarvaError(f"{path!r} is not a name for the output")
        if path is None or path.endswith(("/", os.sep)) or os.path.isdir(path):
            path = os.path.join(path or "", self.file_name)
        self.output = path

    def inputs_of(self, *kinds: str) -> list[Input]:
        return [given for given in self.inputs if given.kind in kinds]

    def _validate(self) -> None:
        for what, value, choices in (
            ("back end", self.backend, BACKENDS),
            ("optimisation level", self.optimization, LEVELS),
            ("memory mode", self.memory, MEMORY_MODES),
            ("toolchain", self.toolchain, TOOLCHAINS),
            ("kind of output", self.emit or EMITS[0], EMITS),
        ):
            if value not in choices:
                raise LarvaError(f"unknown {what} {value!r}: choose one of {', '.join(map(str, choices))}")
        if not self.inputs:
            raise LarvaError("there is nothing to build: no source was given")
        if self.is_split:
            self._validate_split()
        if self.backend == "x64" and self.target.arch != "x64":
            raise LarvaError(f"the x64 back end cannot build for {self.target.name}: use --backend llvm")
        if self.backend == "x64" and self.emit == "llvm":
            raise LarvaError("--emit llvm needs --backend llvm")
        if self.brainfuck and not self.inputs_of("brainfuck"):
            raise LarvaError("the Brainfuck options need a .b or .bf file")

    def _validate_split(self) -> None:
        for is_wrong, problem in (
            (self.target.os == "wasi", "be built for wasm, which has no shared libraries"),
            (self.memory != "tracing", f"use --gc {self.memory}: its images share the tracing collector"),
            (self.dll, "be a C library too: leave out --dll"),
            (self.emit, "stop at --emit, since it is several images"),
            (self.toolchain != "bundled", "use --toolchain system"),
            (self.inputs_of("brainfuck", "ir"), "hold Brainfuck or IR"),
        ):
            if is_wrong:
                raise LarvaError(f"a split program cannot {problem}")


def is_switched_on(variable: str) -> bool:
    return os.environ.get(variable, "") not in ("", "0")


def _stated_target(inputs: Sequence[Input]) -> Target | None:
    """The target that a module of LLVM text names for itself, if it is one of ours."""
    for given in inputs:
        if given.kind == "llvm":
            triple = given.read().partition(b'target triple = "')[2].partition(b'"')[0].decode(errors="replace")
            triple = triple.replace("arm64", "aarch64").replace("darwin", "macos")
            for target in TARGETS.values():
                if triple.startswith(target.triple.replace("arm64", "aarch64").partition("-")[0]) and (
                    target.os in triple
                ):
                    return target
    return None
