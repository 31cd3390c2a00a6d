"""The optimising back end: writes a module as LLVM's IR text, and has LLVM optimise it and emit an object."""

from __future__ import annotations

import os

from larva.backend.llvm.library import Compilation
from larva.backend.llvm.module_text import module_text
from larva.backend.llvm.processors import choose_processor
from larva.source import LarvaError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from contextlib import AbstractContextManager

    from larva.backend import Settings
    from larva.ir import Module

    Timed = Callable[[str], AbstractContextManager[object]]


def generate(module: Module, settings: Settings, timed: Timed) -> list[bytes]:
    """The object files of an expanded module."""
    processor = choose_processor(settings.target, settings.cpu)
    with timed("write LLVM IR"):
        text = module_text(module, settings, processor)
    with Compilation(settings, processor) as compilation:
        with timed("parse LLVM IR"):
            compilation.parse(text)
        with timed("optimise"):
            compilation.optimize()
        if settings.dump_folder is not None:
            _dump(compilation, settings.dump_folder, module.name)
        with timed("emit code"):
            return [compilation.object_file()]


def emit_text(module: Module, settings: Settings, kind: str) -> str:
    """The optimised LLVM IR if `kind` is "llvm", or the assembly if it is "asm"."""
    processor = choose_processor(settings.target, settings.cpu)
    with Compilation(settings, processor) as compilation:
        compilation.parse(module_text(module, settings, processor))
        compilation.optimize()
        return (compilation.text() if kind == "llvm" else compilation.assembly()).decode(errors="replace")


def _dump(compilation: Compilation, folder: str, name: str) -> None:
    try:
        os.makedirs(folder, exist_ok=True)
        for suffix, content in ((".ll", compilation.text()), (".s", compilation.assembly())):
            with open(os.path.join(folder, os.path.basename(name) + suffix), "wb") as stream:
                stream.write(content)
    except OSError as error:
        raise LarvaError(f"cannot write to {folder}: {error.strerror}") from None
