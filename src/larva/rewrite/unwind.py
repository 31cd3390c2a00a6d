"""Writes the unwind and exception tables of the rewritten binary."""

from __future__ import annotations

import struct
from collections.abc import Callable

from larva.objfile.leb128 import unsigned_leb
from larva.rewrite import elf
from larva.rewrite.code import Function
from larva.rewrite.emit import address_map
from larva.rewrite.encodings import INDIRECT, OMITTED, RELATIVE, SIGNED_4, ULEB128
from larva.rewrite.frames import (
    ADVANCE,
    ADVANCE_1,
    ADVANCE_2,
    ADVANCE_4,
    DEFINE_OFFSET,
    CommonPart,
    ExceptionTable,
    Frame,
)
from larva.rewrite.objects import ORIGIN, READ_ONLY, Object, Section

_POINTER = RELATIVE | SIGNED_4
_FROM_INDEX = 0x30 | SIGNED_4
_FRAMES, _TABLES = "larva_eh_frame", "larva_except_table"


class UnwindTables:
    """A debugger reads only one `.eh_frame`, so the new one describes the code that stayed as well as the copies."""

    def __init__(self, owner: Object) -> None:
        self.index = owner.add(Section(".eh_frame_hdr", READ_ONLY, alignment=4))
        self.frames = owner.add(Section(".eh_frame", READ_ONLY, alignment=8), _FRAMES)
        self._tables = owner.add(Section(".gcc_except_table", READ_ONLY, alignment=4), _TABLES)
        self._common_parts: dict[CommonPart, int] = {}
        self._rows: list[tuple[int, str, int]] = []  # code address, and where its frame is

    def keep(self, frame: Frame) -> None:
        self._add_frame(
            frame.common, frame.start, frame.end, (ORIGIN, frame.table) if frame.table else None, frame.program
        )

    def move(self, function: Function, frame: Frame, stack_changes: list[tuple[int, int]]) -> None:
        # A signal may still arrive on one of the jumps left in the original code.
        self._rows.append((frame.start, ORIGIN, frame.address))
        new_address = address_map(function)
        table = None
        if frame.exceptions:
            table = (_TABLES, self._add_table(frame.exceptions, function.new_start, new_address))
        program = _translate(frame, function.new_start, new_address, stack_changes)
        self._add_frame(frame.common, function.new_start, function.new_end, table, program)

    def finish(self) -> None:
        self.frames.data += bytes(4)
        index = self.index
        index.data += bytes([1, _POINTER, 0x03, _FROM_INDEX])
        index.add_offset(_FRAMES)
        index.data += struct.pack("<I", len(self._rows))
        for start, symbol, offset in sorted(self._rows):
            index.add_offset(ORIGIN, start + len(index.data))
            index.add_offset(symbol, offset + len(index.data))

    def _add_frame(
        self, common: CommonPart, start: int, end: int, table: tuple[str, int] | None, program: bytes
    ) -> None:
        if common not in self._common_parts:
            self._add_common_part(common)
        frames = self.frames
        at = len(frames.data)
        self._rows.append((start, _FRAMES, at))
        has_table = common.table_encoding != OMITTED
        frames.data += struct.pack("<IIIIB", 0, at + 4 - self._common_parts[common], 0, end - start, 4 * has_table)
        frames.relocations.append((at + 8, elf.R_PC32, ORIGIN, start))
        if table:
            frames.add_offset(*table)
        elif has_table:
            frames.data += bytes(4)
        self._end_record(at, program)

    def _add_common_part(self, common: CommonPart) -> None:
        frames = self.frames
        at = self._common_parts[common] = len(frames.data)
        has_personality, has_table = common.personality != 0, common.table_encoding != OMITTED
        letters = b"z" + b"P" * has_personality + b"L" * has_table + b"R" + b"S" * common.is_signal_frame
        frames.data += (
            bytes(8) + b"\1" + letters + b"\0" + common.factors + bytes([5 * has_personality + has_table + 1])
        )
        if has_personality:
            frames.data.append(common.personality_encoding & INDIRECT | _POINTER)
            frames.add_offset(ORIGIN, common.personality)
        frames.data += bytes([_POINTER] * (has_table + 1))
        self._end_record(at, common.program)

    def _end_record(self, at: int, program: bytes) -> None:
        data = self.frames.data
        data += program + bytes(-(len(data) + len(program)) % 4)
        struct.pack_into("<I", data, at, len(data) - at - 4)

    def _add_table(self, table: ExceptionTable, new_start: int, new_address: Callable[[int], int]) -> int:
        sites = bytearray()
        for start, end, pad, action in table.sites:
            start = new_address(start)
            sites += unsigned_leb(start - new_start) + unsigned_leb(new_address(end) - start)
            sites += unsigned_leb(pad and new_address(pad) - new_start) + unsigned_leb(action)
        body = bytes([ULEB128]) + unsigned_leb(len(sites)) + sites
        data = self._tables.data
        at = len(data)
        data += bytes([OMITTED, table.type_encoding])
        if table.type_encoding != OMITTED:
            data += unsigned_leb(len(body) + table.types_end)
        data += body
        kind = elf.R_PC32 if table.type_encoding & 0x07 == 0x03 else elf.R_PC64
        self._tables.relocations += [
            (len(data) + offset, kind, ORIGIN, target) for offset, target in table.type_pointers
        ]
        data += table.tail
        return at


def _translate(frame: Frame, at: int, new_address: Callable[[int], int], stack_changes: list[tuple[int, int]]) -> bytes:
    """The frame's rules at their new addresses, with those for the probes that move `rsp`."""
    events = [(new_address(address), False, operations, offset) for address, operations, offset in frame.rows]
    if stack_changes:
        # A probe that ends where a row starts restores the frame first; one that starts there comes after the row.
        events = [(address, True, b"", depth) for address, depth in stack_changes] + events
        events.sort(key=lambda event: event[0])
    program = bytearray()
    distance = 0
    for address, is_probe, operations, amount in events:
        if not is_probe:
            distance = amount
        elif distance:
            operations = bytes([DEFINE_OFFSET]) + unsigned_leb(distance + amount)
        if not operations:
            continue
        step, at = address - at, address
        if step >= 1 << 16:
            program += struct.pack("<BI", ADVANCE_4, step)
        elif step >= 1 << 8:
            program += struct.pack("<BH", ADVANCE_2, step)
        elif step >= 1 << 6:
            program += bytes([ADVANCE_1, step])
        elif step:
            program.append(ADVANCE | step)
        program += operations
    return bytes(program)
