"""The steps that `inject` and `instrument` share, in order: analyse, choose what moves, emit, link, write."""

from __future__ import annotations

import contextlib
import gc
import os
from collections.abc import Iterable, Iterator, Sequence

from larva import targets, toolchain
from larva.rewrite import elf
from larva.rewrite.binary import Binary
from larva.rewrite.blocks import split_into_blocks, spread_live_flags
from larva.rewrite.code import Function
from larva.rewrite.emit import Emitter, Prologue
from larva.rewrite.image import Image
from larva.rewrite.linker import Linker, Resolver
from larva.rewrite.objects import ORIGIN, READ_ONLY, Definition, Object, Section, read_object
from larva.rewrite.patches import apply_patches, plan_patches, stored_labels
from larva.rewrite.program import Program
from larva.rewrite.progress import Progress, no_progress
from larva.source import LarvaError

_RUNTIME = os.path.join(os.path.dirname(os.path.dirname(__file__)), "runtime", "profile")
# The runtime runs between any two instructions of the program, so it must leave the vector registers alone.
_RUNTIME_FLAGS = ("-mgeneral-regs-only", "-Os")


def compile_object(path: str, flags: Sequence[str] = ()) -> Object:
    data = toolchain.compile_c(path, targets.TARGETS["linux-x64"], flags)
    return read_object(path, data)


def runtime_object(name: str) -> Object:
    return compile_object(os.path.join(_RUNTIME, name), _RUNTIME_FLAGS)


@contextlib.contextmanager
def rewriting(path: str) -> Iterator[None]:
    """Reports a table that contradicts the rest of the file, at whatever step that shows."""
    was_collecting = gc.isenabled()
    gc.disable()  # nearly everything made lives to the end, and looking for cycles in it takes a third of the time
    try:
        yield
    except elf.MALFORMED as error:
        raise LarvaError(f"{path} is truncated or damaged") from error
    finally:
        if was_collecting:
            gc.enable()


class Rewriter:
    """After construction, the caller sets probes on the blocks of `moved`, fills `prologues` and calls `finish`."""

    def __init__(self, program: Program, wanted: list[Function]) -> None:
        self.program = program
        self.binary: Binary = program.binary
        self.moved, self._patches = plan_patches(program, wanted)
        jumped_into = sorted(program.jumped_into)
        for function in self.moved:
            split_into_blocks(function, jumped_into)
        spread_live_flags(self.moved)
        self.prologues: dict[Function, Prologue] = {}

        self.output = Object(self.binary.path)
        self.image = Image(self.binary, self.output)
        self._emitter = Emitter(self.image.base)
        self.output.add(self._emitter.text, "larva_code")

    def finish(
        self,
        objects: Iterable[Object],
        members: Iterable[Object],
        initializers: list[str],
        progress: Progress = no_progress,
        trap_old_code: bool = False,
    ) -> bytearray:
        """Emit the program, link `objects` and whichever `members` they need to it, and give the new file."""
        self._emit(progress, trap_old_code)
        binary, output = self.binary, self.output
        original_start = binary.tags.get(elf.DT_INIT, 0) if binary.is_library else binary.header.entry
        following = output.add(Section(".start", READ_ONLY, alignment=4), "larva_original_start")
        if original_start:
            following.add_offset(ORIGIN, original_start)
        following.data += bytes(4)
        output.imports.update(dict.fromkeys(initializers, False))

        linker = Linker(output, Resolver(binary))
        for added in (runtime_object("start.c"), *objects):
            linker.add(added)
        linker.add_archive(members)
        linker.link(self.image.base, initializers)
        start = linker.symbols["larva_start_library" if binary.is_library else "larva_start_program"]
        return self.image.finish(linker, start.address, self.moved)

    def _emit(self, progress: Progress, trap_old_code: bool) -> None:
        emitter, unwind, data = self._emitter, self.image.unwind, self.image.data
        plain = Prologue()
        moved_frames = {function.frame for function in self.moved}
        for frame in self.program.frames:
            if frame not in moved_frames:
                unwind.keep(frame)
        for done, function in enumerate(self.moved):
            emitter.emit(function, self.prologues.get(function, plain))
            if function.frame:
                unwind.move(function, function.frame, emitter.stack_changes[function])
            if trap_old_code:
                offset, size = self.binary.offset(function.start), function.end - function.start
                data[offset : offset + size] = b"\xcc" * size
            progress(done / len(self.moved))
        emitter.finish()
        unwind.finish()
        self.output.exports["larva_code_end"] = Definition(emitter.text, len(emitter.text.data))
        entered_at = emitter.call_addresses | {function.start: function.new_start for function in self.moved}
        apply_patches(self.binary, data, self._patches, entered_at.__getitem__)
        labels = stored_labels(self.program, self.moved)
        self.binary.change_stored_addresses(data, {place: entered_at[label] for place, label in labels.items()})
