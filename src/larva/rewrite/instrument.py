"""Makes a binary count its calls, blocks or edges. `runtime/profile/profile.h` describes the counters."""

from __future__ import annotations

import os
import struct
from typing import Any, NamedTuple

from larva.rewrite import elf, probes, profile
from larva.rewrite.binary import Binary
from larva.rewrite.blocks import NOTHING, Block, Probe
from larva.rewrite.code import BRANCH, CALL, CARRY, JUMP, NEVER_CONTINUES, PLAIN, Function
from larva.rewrite.emit import Prologue
from larva.rewrite.files import check_output, read_file, write_file
from larva.rewrite.objects import BSS, READ_ONLY, Section
from larva.rewrite.program import Program
from larva.rewrite.progress import Progress, no_progress
from larva.rewrite.rewriter import Rewriter, rewriting, runtime_object
from larva.rewrite.sharing import LOCKED, PER_THREAD, SINGLE, add_thread_checks, choose_sharing
from larva.rewrite.sources import Sources
from larva.source import LarvaError

_CHUNK = 64 << 10
_MOST_SLOTS = 256
_MOST_RESERVED = 512 << 20  # of addresses for all slots together; a very large binary gets fewer slots
_INCREMENTS = {SINGLE: probes.PLAIN_INCREMENT, PER_THREAD: probes.THREAD_INCREMENT, LOCKED: probes.LOCKED_INCREMENT}
_SHARING_NAMES = {SINGLE: "single-threaded", PER_THREAD: "per-thread", LOCKED: "locked"}


class Summary(NamedTuple):
    functions: int
    instructions: int
    counters: int
    sharing: str
    uncounted: list[profile.Uncounted]
    profile_name: str


def instrument(
    path: str,
    output: str,
    mode: str = "blocks",
    *,
    locked: bool = False,
    trap_old_code: bool = False,
    progress: Progress = no_progress,
) -> Summary:
    """Write a copy of the binary at `path` that counts what it executes.

    `locked` asks for atomic increments. `trap_old_code` fills the original code with `int3`, so that an entry that
    the analysis missed stops the program instead of going uncounted.
    """
    if mode not in profile.MODES:
        raise LarvaError(f"cannot count `{mode}`: choose one of {', '.join(profile.MODES)}")
    check_output(output, [path])
    data = read_file(path)
    profile_name = os.path.basename(output) + ".lprof"
    with rewriting(path):
        program = Program(Binary(path, data), lambda done: progress(0.35 * done))
        rewriter = Rewriter(program, program.functions)
        if not rewriter.moved:
            raise LarvaError(f"cannot instrument {path}: it has no function that can be counted")
        progress(0.55)
        sharing = LOCKED if locked else choose_sharing(program, rewriter.moved)
        if sharing == PER_THREAD:
            add_thread_checks(rewriter)
        counting = _Counting(rewriter, mode, sharing)
        description = counting.describe()
        counting.add_data(profile.make_image(description, counting.count, data), profile_name)
        rewriter.image.drop_debug_information()
        runtime = [runtime_object("threads.c"), runtime_object("file.c")]
        result = rewriter.finish(
            runtime, [], ["larva_start_counting"], lambda done: progress(0.7 + 0.3 * done), trap_old_code
        )
    write_file(output, result, executable=True)
    instructions = sum(len(function.opcodes) for function in rewriter.moved)
    uncounted = list(map(profile.Uncounted, *description["uncounted"].values()))
    counters = counting.count - profile.FIRST_COUNTER
    return Summary(len(rewriter.moved), instructions, counters, _SHARING_NAMES[sharing], uncounted, profile_name)


class _Counting:
    """Numbers the counters and places their increments: first one for each block, then the edges', then the calls'."""

    def __init__(self, rewriter: Rewriter, mode: str, sharing: int) -> None:
        self._rewriter = rewriter
        self._mode = mode
        self._sharing = sharing
        self._increment = _INCREMENTS[sharing]
        functions = rewriter.moved
        self._blocks = blocks = [] if mode == "calls" else [block for f in functions for block in f.blocks]
        most_counters = profile.FIRST_COUNTER + len(functions) + len(blocks) * (2 if mode == "edges" else 1)
        fitting = _MOST_RESERVED // elf.align(8 * most_counters, _CHUNK)
        self._slot_count = max(2, min(_MOST_SLOTS, fitting)) if sharing == PER_THREAD else 1

        self.count = profile.FIRST_COUNTER
        for block in blocks:
            probe = self._next_increment(block.live_flags)
            block.before = probe if block.before is NOTHING else block.before.then(probe)
        self._falls = []
        for block, following in zip(blocks, [*blocks[1:], None], strict=False):
            self._falls.append(self._count_fall(block, following))

        self._call_counters = []
        first_block = profile.FIRST_COUNTER
        for function in functions:
            # The first block's count is the calls', unless a loop leads back to it.
            if not blocks or any(b.target == function.start and b.kind in (JUMP, BRANCH) for b in function.blocks):
                self._call_counters.append(self.count)
                prologue = rewriter.prologues.setdefault(function, Prologue())
                prologue.on_call = self._next_increment(function.blocks[0].live_flags)
            else:
                self._call_counters.append(first_block)
            first_block += len(function.blocks)

    def _next_increment(self, live_flags: int) -> Probe:
        chunk, offset = divmod(8 * self.count, _CHUNK)
        self.count += 1
        code = self._increment
        probe = Probe(code, ((len(code) - 4, "larva_counters", chunk * self._slot_count * _CHUNK + offset - 4),))
        return probes.keeping_flags(probe) if live_flags & ~CARRY else probe  # `inc` leaves the carry alone

    def _count_fall(self, block: Block, following: Block | None) -> int:
        """A branch was taken as often as its block ran without falling through, so no jump needs a counter."""
        if block.kind == PLAIN or block.kind in NEVER_CONTINUES:
            return profile.FALLS_UNKNOWN
        is_adjacent = following is not None and following.start == block.end
        if is_adjacent and following and not following.is_target:
            return profile.FALLS_AS_NEXT_BLOCK
        if self._mode != "edges":
            return profile.FALLS_UNKNOWN
        live_flags = following.live_flags if following and is_adjacent else ~0
        block.after = block.after.then(self._next_increment(live_flags))
        return profile.FALLS_COUNTED

    def describe(self) -> dict[str, Any]:
        binary, functions, blocks = self._rewriter.binary, self._rewriter.moved, self._blocks
        sources = Sources(binary)
        uncounted = [function for function in self._rewriter.program.functions if function.reason]
        exported = {symbol.name for symbol in binary.defined_symbols() if symbol.binding != elf.STB_LOCAL}
        places = [sources.locate(function.start) for function in functions]
        block_places = (
            [sources.locate(block.start) for block in blocks] if sources.has_lines else [(0, 0)] * len(blocks)
        )
        numbers = {block.start: index for index, block in enumerate(blocks)}

        def source_name(function: Function) -> str:
            return sources.name(function.name, function.start)

        return {
            "binary": os.path.basename(binary.path),
            "mode": self._mode,
            "files": sources.files,
            "uncounted": {
                "address": [function.start for function in uncounted],
                "size": [function.end - function.start for function in uncounted],
                "name": [source_name(function) for function in uncounted],
                "reason": [function.reason for function in uncounted],
            },
            "functions": {
                "address": [function.start for function in functions],
                "size": [function.end - function.start for function in functions],
                "symbol": [function.name for function in functions],
                "name": [name if (name := source_name(f)) != f.name else "" for f in functions],
                "local": [int(bool(function.name) and function.name not in exported) for function in functions],
                "counter": self._call_counters,
                "file": [file for file, _ in places],
                "line": [line for _, line in places],
                "blocks": [len(function.blocks) if blocks else 0 for function in functions],
            },
            "blocks": {
                "gap": [gap for function in functions for gap in _gaps(function)] if blocks else [],
                "size": [block.end - block.start for block in blocks],
                "last_size": [block.end - block.last for block in blocks],
                "instructions": [block.instruction_count for block in blocks],
                "ending": [block.kind for block in blocks],
                "target": [
                    numbers[block.target] - index if JUMP <= block.kind <= CALL and block.target in numbers else None
                    for index, block in enumerate(blocks)
                ],
                "fall": self._falls,
                "file": [file for file, _ in block_places],
                "line": [line for _, line in block_places],
            },
        }

    def add_data(self, image: bytes, profile_name: str) -> None:
        """Define what the runtime refers to."""
        output = self._rewriter.output
        region_size = profile.region_size(self.count)
        regions_offset = profile.regions_offset(len(image) - profile.HEADER.size)
        settings = struct.pack("<5Q", self._sharing, self._slot_count, len(image), regions_offset, region_size)
        output.add(Section(".settings", READ_ONLY, settings + os.fsencode(profile_name) + b"\0"), "larva_settings")
        output.add(Section(".profile", READ_ONLY, image), "larva_profile_image")
        # Any slot's `gs` base must lead to memory of ours, even if this binary has fewer slots than others.
        reach = _MOST_SLOTS * _CHUNK if self._sharing == PER_THREAD else _CHUNK
        size = (region_size - 1) // _CHUNK * _CHUNK * self._slot_count + reach
        output.add(Section(".owners", BSS, alignment=elf.PAGE, size=reach), "larva_owners")
        output.add(Section(".counters", BSS, alignment=elf.PAGE, size=size), "larva_counters")


def _gaps(function: Function) -> list[int]:
    """The padding before each block."""
    ends = [function.start] + [block.end for block in function.blocks]
    return [block.start - end for block, end in zip(function.blocks, ends, strict=False)]
