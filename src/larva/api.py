"""The Python API, reached as `larva.build` and `larva.load`."""

from __future__ import annotations

import os
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Literal, Protocol

from larva.driver import build as driver
from larva.driver.inputs import as_inputs
from larva.driver.loading import Library, load_library
from larva.driver.options import Options
from larva.driver.outputs import write_outputs
from larva.driver.timings import Timings
from larva.ir import Module
from larva.source import LarvaError, SourceFile
from larva.targets import host_name

__all__ = ["LarvaError", "Library", "Source", "build", "load"]


class LlvmModule(Protocol):
    """An `llvmlite.ir.Module` or a parsed `llvmlite.binding` one."""

    triple: str


Source = str | os.PathLike[str] | SourceFile | Module | LlvmModule
"""A path; LLVM text; a `SourceFile`, whose extension says what its text is; or a module of Larva's IR or LLVM's."""

Backend = Literal["llvm", "x64"]


def build(
    sources: Source | Iterable[Source],
    output: str | os.PathLike[str] | None = None,
    *,
    target: str | None = None,
    backend: Backend = "llvm",
    optimization: int = 3,
    cpu: str = "generic",
    debug: bool = False,
    dll: bool = False,
    libraries: Iterable[str] = (),
    library_folders: Iterable[str | os.PathLike[str]] = (),
    toolchain: Literal["bundled", "system"] = "bundled",
    emit: Literal["ir", "llvm", "asm", "obj"] | None = None,
    cache: bool = True,
) -> Path:
    """Compile and link `sources` as `larva build` does, and give the path of the result. Raises `LarvaError`."""
    options = Options(
        as_inputs(sources),
        target=target,
        backend=backend,
        optimization=optimization,
        cpu=cpu,
        debug=debug,
        dll=dll,
        libraries=_names(libraries),
        library_folders=_names(library_folders),
        toolchain=toolchain,
        emit=emit,
        use_cache=cache,
    )
    options.choose_output(None if output is None else os.fspath(output))
    product = driver.build(options, Timings())
    _warn(product.warnings)
    write_outputs(product, options)
    return Path(options.output or "")


def load(
    sources: Source | Iterable[Source],
    *,
    backend: Backend = "llvm",
    optimization: int = 3,
    cpu: str = "native",
    libraries: Iterable[str] = (),
    library_folders: Iterable[str | os.PathLike[str]] = (),
) -> Library:
    """Compile `sources` into this process, and give their exports as typed callables. Raises `LarvaError`."""
    options = Options(
        as_inputs(sources),
        target=host_name(),
        backend=backend,
        optimization=optimization,
        cpu=cpu,
        dll=True,
        libraries=_names(libraries),
        library_folders=_names(library_folders),
        use_cache=False,
    )
    product = driver.build(options, Timings())
    _warn(product.warnings)
    return load_library(product, options)


def _names(given: Iterable[str | os.PathLike[str]]) -> list[str]:
    """One name stands for a list of itself, and never for its letters."""
    return [os.fspath(given)] if isinstance(given, str | os.PathLike) else [os.fspath(name) for name in given]


def _warn(diagnostics: Iterable[object]) -> None:
    for diagnostic in diagnostics:
        warnings.warn(str(diagnostic), SyntaxWarning, stacklevel=3)
