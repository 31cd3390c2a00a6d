"""Reads `.eh_frame`: where each function lies, how to unwind it, and where its exceptions land."""

from __future__ import annotations

import re
import struct
from bisect import bisect_right
from operator import itemgetter

from larva.objfile.leb128 import leb128_at
from larva.rewrite import elf
from larva.rewrite.binary import Binary
from larva.rewrite.encodings import FIXED_FORMATS, OMITTED, RELATIVE, Reader

RSP = 7
ADVANCE, ADVANCE_1, ADVANCE_2, ADVANCE_4 = 0x40, 2, 3, 4
REMEMBER, RESTORE, DEFINE, DEFINE_REGISTER, DEFINE_OFFSET, DEFINE_EXPRESSION = 0x0A, 0x0B, 0x0C, 0x0D, 0x0E, 0x0F
_DEFINE_SIGNED, _DEFINE_OFFSET_SIGNED = 0x12, 0x13
_PUSH_RIP = re.compile(b"(?<![\x80-\xff])\x80\x00")  # DW_OP_breg16 0, unless it only ends a padded number

# The count of LEB128 operands of each call-frame operation, and whether an expression follows them.
_OPERANDS = {
    **dict.fromkeys((REMEMBER, RESTORE), (0, False)),
    **dict.fromkeys((0x06, 0x07, 0x08, DEFINE_REGISTER, DEFINE_OFFSET, _DEFINE_OFFSET_SIGNED, 0x2E), (1, False)),
    **dict.fromkeys((0x05, 0x09, DEFINE, 0x11, _DEFINE_SIGNED, 0x14, 0x15, 0x2F), (2, False)),
    DEFINE_EXPRESSION: (0, True),
    0x10: (1, True),
    0x16: (1, True),
}

# From an address on: the operations that take effect there, and the frame's distance from `rsp` (0 if not based on it).
Row = tuple[int, bytes, int]


class CommonPart:
    """A CIE: what several frames share."""

    def __init__(self, reader: Reader, end: int) -> None:
        version = reader.byte()
        self.augmentation = bytes(iter(reader.byte, 0))
        start = reader.at
        self.code_alignment = reader.unsigned()
        reader.signed()
        reader.byte() if version == 1 else reader.unsigned()
        self.factors = bytes(reader.data[start : reader.at])  # with the return address's column
        self.pointer_encoding = 0
        self.table_encoding = self.personality_encoding = OMITTED
        self.personality = 0
        if self.augmentation:
            if self.augmentation.strip(b"zPLRS") or not self.augmentation.startswith(b"z"):
                raise ValueError("unknown augmentation")
            size = reader.unsigned()
            following = reader.at + size
            for letter in self.augmentation.decode():
                if letter == "R":
                    self.pointer_encoding = reader.byte()
                elif letter == "L":
                    self.table_encoding = reader.byte()
                elif letter == "P":
                    self.personality_encoding = reader.byte()
                    self.personality = reader.pointer(self.personality_encoding)
            reader.at = following
        self.program = bytes(reader.data[reader.at : end])
        self.is_signal_frame = b"S" in self.augmentation


class Frame:
    """An FDE. `rows` and `exceptions` are filled by `analyse`."""

    __slots__ = ("address", "common", "end", "exceptions", "program", "rows", "start", "table")

    def __init__(self, address: int, common: CommonPart, reader: Reader, end: int) -> None:
        self.address = address
        self.common = common
        self.start = reader.pointer(common.pointer_encoding)
        self.end = self.start + reader.number(common.pointer_encoding)
        self.table = 0
        if common.augmentation:
            size = reader.unsigned()
            following = reader.at + size
            if common.table_encoding != OMITTED:
                self.table = reader.pointer(common.table_encoding)
            reader.at = following
        self.program = bytes(reader.data[reader.at : end])
        self.rows: list[Row] = []
        self.exceptions: ExceptionTable | None = None

    def analyse(self, binary: Binary) -> str:
        """Prepare for moving the function; gives the reason if it cannot move."""
        if self.common.is_signal_frame:
            return "it is a signal trampoline"
        try:
            self.rows = self._split_rows()
        except elf.MALFORMED:
            return "its unwind rules are unknown or depend on its address"
        try:
            self.exceptions = ExceptionTable(binary, self) if self.table else None
        except elf.MALFORMED:
            return "its exception table has an unknown form"
        return ""

    def may_be_gone(self, address: int) -> bool:
        """Whether the return address may be on top of the stack at `address`, as it is for a tail call."""
        return self.rows[bisect_right(self.rows, address, key=itemgetter(0)) - 1][2] in (0, 8)

    def _split_rows(self) -> list[Row]:
        if self.common.code_alignment != 1:
            raise ValueError("scaled addresses")
        program = self.common.program + self.program
        begun = inherited = len(self.common.program)
        rows = []
        address, register, offset = self.start, -1, 0
        remembered = []
        at = used = 0
        while at < len(program):
            operation = program[at]
            at += 1
            if operation >> 6 == 1 or ADVANCE_1 <= operation <= ADVANCE_4:
                rows.append((address, program[begun : at - 1], offset if register == RSP else 0))
                size = 0 if operation >> 6 else 1 << operation - ADVANCE_1
                address += int.from_bytes(program[at : at + size], "little") if size else operation & 0x3F
                begun = at = at + size
            elif operation == DEFINE_OFFSET:
                offset, at = leb128_at(program, at)
            elif operation >> 6 == 2:
                at = leb128_at(program, at)[1]
            elif operation >> 6 == 0 and operation:
                count, has_expression = _OPERANDS[operation]
                values = []
                for _ in range(count + has_expression):
                    value, at = leb128_at(program, at)
                    values.append(value)
                if has_expression:
                    if _PUSH_RIP.search(program[at : at + values[-1]]):
                        raise ValueError("depends on the address")
                    at += values[-1]
                if operation == DEFINE:
                    register, offset = values
                elif operation == DEFINE_REGISTER:
                    register = values[0]
                elif operation == REMEMBER:
                    remembered.append((register, offset))
                elif operation == RESTORE:
                    register, offset = remembered.pop()
                elif operation in (DEFINE_EXPRESSION, _DEFINE_SIGNED, _DEFINE_OFFSET_SIGNED):
                    register = -1
            if operation:
                used = at
        rows.append((address, program[begun : max(used, inherited)], offset if register == RSP else 0))
        return rows


class ExceptionTable:
    """The language-specific data of one function, in the form that GCC, Clang and Rust share."""

    def __init__(self, binary: Binary, frame: Frame) -> None:
        reader = Reader(binary, frame.table)
        if reader.byte() != OMITTED:
            raise ValueError("landing pads in another function")
        self.type_encoding = reader.byte()
        types_end = 0
        if self.type_encoding != OMITTED:
            types_end = reader.unsigned() + reader.at
        encoding = reader.byte()
        actions = reader.unsigned() + reader.at
        self.sites: list[tuple[int, int, int, int]] = []  # start, end, landing pad or 0, action
        while reader.at < actions:
            start = frame.start + reader.number(encoding)
            end = start + reader.number(encoding)
            pad = reader.number(encoding)
            if end > frame.end or frame.start + pad >= frame.end:
                raise ValueError("outside the function")
            self.sites.append((start, end, pad and frame.start + pad, reader.unsigned()))

        # Nothing states the sizes of the action, type and specification lists: follow every action to find them.
        tail_end, type_count = max(actions, types_end), 0
        work = [actions + action - 1 for *_, action in self.sites if action]
        seen = set()
        while work:
            reader.at = work.pop()
            if reader.at in seen:
                continue
            seen.add(reader.at)
            selector = reader.signed()
            link = reader.at
            if step := reader.signed():
                work.append(link + step)
            type_count = max(type_count, selector)
            if selector < 0 and types_end:
                reader.at = types_end - selector - 1
                type_count = max([type_count, *iter(reader.unsigned, 0)])
            tail_end = max(tail_end, reader.at)

        self.tail = bytes(reader.data[actions:tail_end])
        self.types_end = types_end - actions
        self.type_pointers: list[tuple[int, int]] = []  # the relative ones: offset in `tail`, target
        if type_count and types_end:
            size = FIXED_FORMATS[self.type_encoding & 0x0F].size
            is_relative = self.type_encoding & RELATIVE
            if size * type_count > self.types_end or (not is_relative and binary.is_position_independent):
                raise ValueError("the type list cannot be copied")
            for at in range(types_end - size * type_count, types_end, size):
                reader.at = at
                if (target := reader.pointer(self.type_encoding)) and is_relative:
                    self.type_pointers.append((at - actions, target))


def read_frames(binary: Binary) -> list[Frame]:
    section = binary.section(".eh_frame")
    index = binary.segment(elf.PT_GNU_EH_FRAME)
    if section and section.size:
        reader = Reader(binary, section.address)
        limit = section.size
    elif index and index.file_size:
        header = Reader(binary, index.address)
        header.at = 4
        reader = Reader(binary, header.pointer(header.data[1]))
        limit = len(reader.data)
        if header.data[3] != OMITTED and (count := header.number(header.data[2])):
            # Not every linker ends the table with a zero; it stops after the last frame in the index.
            last = max(struct.unpack_from(f"<{2 * count}i", header.data, header.at)[1::2])
            limit = index.address + last - reader.base + 8
    else:
        return []

    frames = []
    common_parts: dict[int, CommonPart] = {}
    at = 0
    while at + 8 <= limit:
        size, back = struct.unpack_from("<II", reader.data, at)
        if size == 0 and not section:
            break
        reader.at = at + 8
        if size and back == 0:
            common_parts[at] = CommonPart(reader, at + 4 + size)
        elif size:
            frames.append(Frame(reader.base + at, common_parts[at + 4 - back], reader, at + 4 + size))
        at += 4 + size
    return [frame for frame in frames if frame.start and frame.end > frame.start]
