"""The optimising back end: writes a module as LLVM's IR text, and has LLVM optimise it and emit objects.

LLVM comes twice, in the same version: in llvmlite, and in the bundled clang. Objects come from clang where the settings
offer it, because it takes a third less time (llvmlite's checks its own assertions) and can run several times at once.
"""

from __future__ import annotations

import os

from larva.backend.llvm.flags import clang_flags
from larva.backend.llvm.module_text import ModuleWriter
from larva.backend.llvm.partition import split, whole
from larva.backend.llvm.processors import choose_processor
from larva.backend.llvm.versioning import version_loops
from larva.source import LarvaError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from contextlib import AbstractContextManager

    from larva.backend import Settings
    from larva.backend.llvm.library import Compilation
    from larva.ir import Module

    Timed = Callable[[str], AbstractContextManager[object]]


def generate(module: Module, settings: Settings, timed: Timed) -> list[bytes]:
    """The object files of an expanded module."""
    with timed("write LLVM IR"):
        writer = _write(module, settings)
        may_split = settings.run_clang and not (settings.one_object or settings.debug)
        parts = split(writer.uses, inlines=settings.optimization > 0) if may_split else [whole(writer.uses)]
        texts = [writer.text(part) for part in parts]
    if settings.dump_folder is not None:
        _dump(writer, settings.dump_folder, module.name)
    with timed("LLVM"):
        if settings.run_clang:
            by_level: dict[int, list[bytes]] = {}
            for part, text in zip(parts, texts, strict=True):
                by_level.setdefault(0 if part.is_enormous else settings.optimization, []).append(text)
            return [
                data
                for level, group in by_level.items()
                for data in settings.run_clang(clang_flags(settings, writer.processor, level), group)
            ]
        return [_in_process(writer, text, lambda compilation: compilation.object_file()) for text in texts]


def emit_text(module: Module, settings: Settings, kind: str) -> str:
    """The optimised LLVM IR if `kind` is "llvm", or the assembly if it is "asm"."""
    writer = _write(module, settings)
    return _listing(writer, kind).decode(errors="replace")


def _write(module: Module, settings: Settings) -> ModuleWriter:
    processor = choose_processor(settings.target, settings.cpu)
    short_loops = set()
    if settings.optimization >= 2:
        for function in module.functions.values():
            if len(function.blocks) > 1 and function.attributes.isdisjoint(("cold", "scalar")):
                short_loops.update(version_loops(function))
    return ModuleWriter(module, settings, processor, short_loops)


def _in_process(writer: ModuleWriter, text: bytes, finish: Callable[[Compilation], bytes]) -> bytes:
    from larva.backend.llvm.library import Compilation

    with Compilation(writer.settings, writer.processor) as compilation:
        compilation.parse(text)
        compilation.optimize()
        return finish(compilation)


def _listing(writer: ModuleWriter, kind: str) -> bytes:
    text = writer.text(whole(writer.uses))
    return _in_process(
        writer, text, lambda compilation: compilation.text() if kind == "llvm" else compilation.assembly()
    )


def _dump(writer: ModuleWriter, folder: str, name: str) -> None:
    try:
        os.makedirs(folder, exist_ok=True)
        for suffix, kind in ((".ll", "llvm"), (".s", "asm")):
            with open(os.path.join(folder, os.path.basename(name) + suffix), "wb") as stream:
                stream.write(_listing(writer, kind))
    except OSError as error:
        raise LarvaError(f"cannot write to {folder}: {error.strerror}") from None
