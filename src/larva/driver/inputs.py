"""Turns the Python API's sources into inputs."""

from __future__ import annotations

import os
from collections.abc import Iterable

from larva.driver.interpreter import TunedInterpreter
from larva.driver.options import Input
from larva.driver.timings import Timings
from larva.ir import Module
from larva.source import LarvaError, SourceFile


def as_inputs(sources: object) -> list[Input]:
    several = sources if isinstance(sources, Iterable) and not isinstance(sources, str | bytes) else [sources]
    inputs = [_as_input(source) for source in several]
    taken = {given.path for given in inputs if given.data is None}
    for number, given in enumerate(inputs):
        if given.data is not None:  # things in memory may share a name, and are still distinct
            stem, extension = os.path.splitext(given.path)
            given.path = f"{stem}-{number}{extension}" if given.path in taken else given.path
            taken.add(given.path)
    return inputs


def _as_input(source: object) -> Input:
    if isinstance(source, Module):
        return Input(source.name + ".lir", _as_text(source).encode())
    if isinstance(source, SourceFile):
        given = Input(source.path, source.text.encode())
        if given.kind in ("c", "binary"):
            raise LarvaError(f"{source.path} must be a file on disk: give its path")
        return given
    if type(source).__module__.startswith("llvmlite.") or (isinstance(source, str) and _is_llvm_text(source)):
        return Input("module.ll", str(source).encode())
    if isinstance(source, str | os.PathLike):
        return Input(os.fspath(source))
    raise LarvaError(f"cannot build a {type(source).__name__}: expected a path, LLVM text, a SourceFile or a module")


def _is_llvm_text(text: str) -> bool:
    return "\n" in text or (text.lstrip().startswith(("define ", "declare ")) and "@" in text)


def _as_text(module: Module) -> str:
    """The passes work in place, so the caller's module travels as text and stays as it was."""
    from larva.ir.printer import print_module
    from larva.ir.verifier import verify

    with TunedInterpreter(Timings()):
        verify(module)
        return print_module(module)
