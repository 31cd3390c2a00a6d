"""Copies functions, with their probes, into one new text section at a known address."""

from __future__ import annotations

import struct
from bisect import bisect_right
from collections.abc import Callable
from operator import attrgetter

from larva.rewrite import elf
from larva.rewrite.blocks import NOTHING, Block, Probe
from larva.rewrite.code import BRANCH, CALL, JUMP, NEVER_CONTINUES, Function
from larva.rewrite.objects import TEXT, Section

_write_offset = struct.Struct("<i").pack_into
_start_of = attrgetter("start")
_NEAR_JUMP = b"\xe9\0\0\0\0"
# Indexed by condition; then the jump that has none.
_NEAR_FORMS = [bytes([0x0F, 0x80 + condition, 0, 0, 0, 0]) for condition in range(16)] + [_NEAR_JUMP]
_SHORT_FORMS = {near: bytes([short, 0]) for near, short in zip(_NEAR_FORMS, [*range(0x70, 0x80), 0xEB], strict=True)}
_PREFIXES = bytes([0x26, 0x2E, 0x36, 0x3E, 0x64, 0x65, 0x66, 0x67, 0xF2, 0xF3, *range(0x40, 0x50)])


class Prologue:
    """What runs before a function's first block, which loops inside the function return to directly."""

    __slots__ = ("from_outside", "on_call")

    def __init__(self, from_outside: Probe = NOTHING, on_call: Probe = NOTHING) -> None:
        self.from_outside = from_outside  # only when entered through the original address
        self.on_call = on_call


class Emitter:
    def __init__(self, base: int) -> None:
        self.base = base
        self.text = Section(".text", TEXT, alignment=elf.PAGE)
        self.call_addresses: dict[int, int] = {}  # the new address to branch to from another function
        self.stack_changes: dict[Function, list[tuple[int, int]]] = {}  # new address, depth
        self._outward: list[tuple[int, int]] = []  # offset after the field, original target

    def emit(self, function: Function, prologue: Prologue) -> None:
        code, base, start = self.text.data, self.base, function.start
        blocks = function.blocks
        # Align the address that direct calls use.
        code += b"\xcc" * (-(len(code) + len(prologue.from_outside.code)) % 16)
        function.new_start = base + len(code)
        changes = self.stack_changes[function] = []
        self._put(prologue.from_outside, changes)
        called = base + len(code)
        self._put(prologue.on_call, changes)

        by_start = {block.start: block for block in blocks}
        branches = _choose_branches(function, by_start)
        original, relocations = function.bytes, self.text.relocations
        inward = []
        for block, branch in zip(blocks, branches, strict=True):
            at = len(code)
            block.new_start = self.call_addresses[block.start] = base + at
            probe, references, stack = block.before
            if stack:
                self._put(block.before, changes)
            elif probe:
                code += probe
                for offset, symbol, addend in references:
                    relocations.append((at + offset, elf.R_PC32, symbol, addend))
            block.new_body = base + len(code)
            if branch:
                code += original[block.start - start : block.last - start]
                code += branch
                if block.target in by_start:
                    inward.append((len(code), len(branch), by_start[block.target]))
                else:
                    self._outward.append((len(code), block.target))
            else:
                code += original[block.start - start : block.end - start]
                if block.kind == CALL:
                    self._outward.append((len(code), block.target))
            block.new_end = base + len(code)
            if block.after is not NOTHING:
                self._put(block.after, changes)
        self.call_addresses[start] = called
        if blocks[-1].kind not in NEVER_CONTINUES:
            code += _NEAR_JUMP
            self._outward.append((len(code), function.padded_end))
        function.new_end = base + len(code)

        for after, size, target in inward:
            if size == 2:
                code[after - 1] = target.new_start - base - after & 0xFF
            else:
                _write_offset(code, after - 4, target.new_start - base - after)
        following_blocks = iter(blocks)
        block = next(following_blocks)
        for field, following, address in function.operands:
            while field >= block.end:
                block = next(following_blocks)
            if field > block.start:  # else it was in padding
                shift = block.new_body - block.start
                _write_offset(code, field + shift - base, address - following - shift)

    def finish(self) -> None:
        """Point the branches between functions at the copies, where there are some."""
        code, base, moved = self.text.data, self.base, self.call_addresses
        for after, target in self._outward:
            _write_offset(code, after - 4, moved.get(target, target) - base - after)

    def _put(self, probe: Probe, changes: list[tuple[int, int]]) -> None:
        at = len(self.text.data)
        self.text.data += probe.code
        for offset, symbol, addend in probe.references:
            self.text.relocations.append((at + offset, elf.R_PC32, symbol, addend))
        for offset, depth in probe.stack:
            changes.append((self.base + at + offset, depth))


def _choose_branches(function: Function, by_start: dict[int, Block]) -> list[bytes]:
    """The encoding of each block's last jump, if it has one. A jump is short if it would reach with all others long."""
    original, start = function.bytes, function.start
    branches, ends = [], []
    at = 0
    for block in function.blocks:
        block.new_start = at
        at += len(block.before.code) - block.start
        if block.kind == BRANCH:
            opcode = original[block.last - start]
            if opcode >> 4 == 7:
                branch = _NEAR_FORMS[opcode & 15]
            else:
                branch = _long_form(original[block.last - start : block.end - start])
        else:
            branch = _NEAR_JUMP if block.kind == JUMP else b""
        at += block.last + len(branch) if branch else block.end
        branches.append(branch)
        ends.append(at)
        at += len(block.after.code)
    for index, block in enumerate(function.blocks):
        if (
            branches[index]
            and block.target in by_start
            and -128 <= by_start[block.target].new_start - ends[index] < 128
        ):
            branches[index] = _SHORT_FORMS.get(branches[index], branches[index])
    return branches


def _long_form(branch: bytes) -> bytes:
    """A conditional branch in a form that ends with a 32-bit distance."""
    bare = branch.lstrip(_PREFIXES)
    if bare[0] == 0x0F:
        return _NEAR_FORMS[bare[1] & 15]
    if bare[0] >> 4 == 7:
        return _NEAR_FORMS[bare[0] & 15]
    if bare[0] == 0xC7:  # xbegin
        return branch
    # `loop` and `jrcxz` are only ever short: they hop over a jump that skips the real one.
    return branch[:-1] + b"\x02\xeb\x05" + _NEAR_JUMP


def address_map(function: Function) -> Callable[[int], int]:
    """Maps the boundaries between a moved function's instructions; a probe belongs to the instruction after it."""
    blocks = function.blocks

    def new_address(address: int) -> int:
        if address <= function.start:
            return function.new_start
        index = bisect_right(blocks, address, key=_start_of) - 1
        block = blocks[index]
        if address == block.start:
            return block.new_start
        if address <= block.last:
            return block.new_body + address - block.start
        if address < block.end:  # tables may name any byte of a call
            return block.new_end - (block.end - address)
        return blocks[index + 1].new_start if index + 1 < len(blocks) else function.new_end

    return new_address
