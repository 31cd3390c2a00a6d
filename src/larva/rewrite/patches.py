"""Plans the jumps that lead from the original code to its copy.

An entry with five bytes to itself gets a near jump. A tighter one gets a two-byte hop to five spare bytes nearby,
and one with a single byte borrows the first byte of the next entry as the hop's distance.
"""

from __future__ import annotations

import struct
from collections.abc import Callable

from larva.rewrite.binary import Binary
from larva.rewrite.blocks import add_unreached_entries
from larva.rewrite.code import Function
from larva.rewrite.program import Program

_END_BRANCH = b"\xf3\x0f\x1e\xfa"
_NEAR, _SHORT = 0xE9, 0xEB
_SPARE = b"\1" * 5
_HARMLESS = bytes([0x90, 0x2E, 0x3E, 0x26, 0x36, *range(0x40, 0x50)])  # `nop`, and prefixes that a jump ignores


class Patch:
    __slots__ = ("entry", "is_near", "lead", "near", "room", "size")

    def __init__(self, entry: int, room: int, lead: bytes) -> None:
        self.entry = entry
        self.room = room  # up to the next entry
        self.lead = lead  # what comes before the first jump
        self.is_near = room - len(lead) >= 5
        self.size = min(room, len(lead) + (5 if self.is_near else 2))
        self.near = entry + len(lead)  # where the near jump is


def plan_patches(program: Program, wanted: list[Function]) -> tuple[list[Function], list[Patch]]:
    """The functions that can move, and their patches. The others get a reason."""
    for function in wanted:
        add_unreached_entries(function, program.jumped_into)
    moved = [function for function in wanted if not function.reason]
    chosen = set(moved)
    staying = [function for function in program.functions if function not in chosen]
    while True:
        for target in {target for function in staying for target in function.outward_targets()}:
            program.add_entry(target, is_foreign=True)
        patches, staying = _try_patches(program.binary, moved)
        if not staying:
            return moved, patches
        moved = [function for function in moved if not function.reason]


def _try_patches(binary: Binary, moved: list[Function]) -> tuple[list[Patch], list[Function]]:
    low = binary.code_ranges[0][0]
    spare = bytearray(binary.code_ranges[-1][1] - low)  # 1 where the original bytes are no longer needed
    patches: dict[int, Patch] = {}
    tight = []
    for function in moved:
        spare[function.start - low : function.padded_end - low] = b"\1" * (function.padded_end - function.start)
        entries = sorted(function.entries)
        for entry, limit in zip(entries, [*entries[1:], function.padded_end], strict=True):
            keeps_mark = limit - entry >= 6 and function.bytes.startswith(_END_BRANCH, entry - function.start)
            patch = patches[entry] = Patch(entry, limit - entry, _END_BRANCH if keeps_mark else b"")
            spare[entry - low : entry + patch.size - low] = bytes(patch.size)
            if not patch.is_near:
                tight.append((patch, function))

    failed = []
    for patch, function in sorted(tight, key=lambda pair: pair[0].room > 1):  # those with the least choice first
        origin = patch.entry + len(patch.lead) + 2 - low
        if patch.room > 1:
            found = spare.find(_SPARE, max(origin - 128, 0), origin + 127 + 5)
        else:
            found = _borrow_distance(binary, patches.get(patch.entry + 1), spare, origin, low)
        if found >= 0:
            spare[found : found + 5] = bytes(5)
            patch.near = found + low
        elif not function.reason:
            function.reason = f"there is no room for a jump at {patch.entry:#x}"
            failed.append(function)
    return list(patches.values()), failed


def _borrow_distance(binary: Binary, following: Patch | None, spare: bytearray, origin: int, low: int) -> int:
    """The spare place that a hop reaches when the next entry's first byte is its distance, or -1."""

    def place(distance: int) -> int:
        found = origin + (distance ^ 0x80) - 0x80
        return found if found >= 0 and spare.startswith(_SPARE, found) else -1

    if following is None:
        return next(map(place, binary.view(origin + low - 1)[:1]), -1)
    found = place(following.lead[0] if following.lead else _NEAR if following.is_near else _SHORT)
    sixth = following.entry + 5 - low
    if found < 0 and following.room > 5 and (spare[sixth] or (following.lead and following.is_near)):
        # There is room to start the next entry with a byte that changes nothing, and so to choose the distance.
        spare[sixth] = 0
        for byte in _HARMLESS:
            if (found := place(byte)) >= 0:
                following.lead = bytes([byte])
                following.near = following.entry + 1
                break
    return found


def apply_patches(binary: Binary, data: bytearray, patches: list[Patch], new_address: Callable[[int], int]) -> None:
    for patch in patches:
        offset = binary.offset(patch.entry) - patch.entry
        at = patch.entry + len(patch.lead)
        data[offset + patch.entry : offset + at] = patch.lead
        if patch.near != at:
            struct.pack_into("<Bb", data, offset + at, _SHORT, patch.near - at - 2)
        struct.pack_into("<Bi", data, offset + patch.near, _NEAR, new_address(patch.entry) - patch.near - 5)
