"""Plans the jumps that lead from the original code to its copy.

An entry with five bytes to itself gets a near jump. A tighter one gets two-byte hops to five spare bytes nearby,
and one with a single byte borrows the first byte of the next entry as the hop's distance.
"""

from __future__ import annotations

import struct
from collections.abc import Callable

from larva.rewrite import elf
from larva.rewrite.binary import Binary
from larva.rewrite.blocks import add_unreached_entries
from larva.rewrite.code import Function
from larva.rewrite.program import Program

_END_BRANCH = b"\xf3\x0f\x1e\xfa"
_NEAR, _SHORT = 0xE9, 0xEB
_MOST_HOPS = 8
_NEIGHBOURHOOD = 128
_FEWEST_LABELS = 8  # a lone label may be the base that constant offsets are added to
_HARMLESS = bytes([0x90, 0x2E, 0x3E, 0x26, 0x36, *range(0x40, 0x50)])  # `nop`, and prefixes that a jump ignores


class Patch:
    __slots__ = ("entry", "is_near", "lead", "hops", "room", "size")

    def __init__(self, entry: int, room: int, lead: bytes) -> None:
        self.entry = entry
        self.room = room  # up to the next entry
        self.lead = lead  # what comes before the first jump
        self.is_near = room - len(lead) >= 5
        self.size = min(room, len(lead) + (5 if self.is_near else 2))
        self.hops: list[int] = []  # where each short jump goes; the near jump is at the last


def plan_patches(program: Program, wanted: list[Function]) -> tuple[list[Function], list[Patch]]:
    """The functions that move, and their patches. A wanted one that cannot move gets a reason.

    A function that is short of room first takes its neighbours along, for the bytes that they leave spare.
    """
    chosen: set[Function] = set()
    staying = program.functions
    while True:
        for function in wanted:
            add_unreached_entries(function, program.jumped_into)
        chosen.update(wanted)
        moved = [function for function in program.functions if function in chosen and not function.reason]
        for function in staying:
            for target in function.outward_targets() if function.reason or function not in chosen else ():
                program.add_entry(target, is_foreign=True)
        patches, failures = _try_patches(program.binary, moved)
        if not failures:
            return moved, patches
        wanted, staying = [], []
        for function, entry in failures:
            nearby = program.functions_between(entry - _NEIGHBOURHOOD, entry + _NEIGHBOURHOOD)
            if neighbours := [other for other in nearby if other not in chosen and not other.reason]:
                wanted += neighbours
            else:
                function.reason = function.reason or f"there is no room for a jump at {entry:#x}"
                staying.append(function)


def stored_labels(program: Program, moved: list[Function]) -> dict[int, int]:
    """The places that hold the labels of a computed goto which may as well lead straight to the copy, and the labels.

    An interpreter would otherwise take an extra jump for each of its instructions. The change cannot be seen where a
    table of relocated pointers is the only source of a function's labels, since they all change together.
    """
    dispatching = {function for function in moved if function.has_indirect_jump and not function.computes_labels}
    found: dict[Function, dict[int, int]] = {}
    for place, kind, _, label in program.binary.relocations if dispatching else ():
        function = program.function_at(label) if kind == elf.R_RELATIVE else None
        if function and function in dispatching and label in function.entries and label not in function.foreign_entries:
            found.setdefault(function, {})[place] = label
    return {place: label for table in found.values() if len(table) >= _FEWEST_LABELS for place, label in table.items()}


def _try_patches(binary: Binary, moved: list[Function]) -> tuple[list[Patch], list[tuple[Function, int]]]:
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
            hops = _find_hops(spare, origin, _MOST_HOPS)
        else:
            hops = _borrow_distance(binary, patches.get(patch.entry + 1), spare, origin, low)
        for hop in hops:
            size = 5 if hop == hops[-1] else 2
            spare[hop : hop + size] = bytes(size)
            patch.hops.append(hop + low)
        if not hops:
            failed.append((function, patch.entry))
    return list(patches.values()), failed


def _find_hops(spare: bytearray, origin: int, limit: int, directions: tuple[int, ...] = (1, -1)) -> list[int]:
    """A chain of spare places, the last one of five bytes, from the short jump that ends at `origin`."""
    low, high = max(origin - 128, 0), origin + 127
    if (found := spare.find(b"\1" * 5, low, high + 5)) >= 0:
        return [found]
    for direction in directions if limit > 1 else ():
        step = spare.rfind(b"\1\1", origin, high + 2) if direction > 0 else spare.find(b"\1\1", low, origin - 2)
        if step >= 0 and (rest := _hops_from(spare, step, limit - 1, (direction,))):
            return rest
    return []


def _hops_from(spare: bytearray, first: int, limit: int, directions: tuple[int, ...] = (1, -1)) -> list[int]:
    """The same, if the first place is given."""
    if first < 0 or not spare.startswith(b"\1\1", first):
        return []
    if spare.startswith(b"\1" * 5, first):
        return [first]
    spare[first : first + 2] = b"\0\0"
    rest = _find_hops(spare, first + 2, limit, directions)
    spare[first : first + 2] = b"\1\1"
    return [first, *rest] if rest else []


def _borrow_distance(binary: Binary, following: Patch | None, spare: bytearray, origin: int, low: int) -> list[int]:
    """The chain from a short jump whose distance is the byte after a one-byte entry."""

    def hops_by(distance: int) -> list[int]:
        return _hops_from(spare, origin + (distance ^ 0x80) - 0x80, _MOST_HOPS)

    if following is None:
        return next(map(hops_by, binary.view(origin + low - 1)[:1]), [])
    hops = hops_by(following.lead[0] if following.lead else _NEAR if following.is_near else _SHORT)
    extra = following.entry + (5 if following.is_near else 2) - low
    if (
        not hops
        and not following.hops
        and following.room > 2
        and following.room != 5
        and (following.lead or spare[extra])
    ):
        # There is room to start the next entry with a byte that changes nothing, and so to choose the distance.
        spare[extra] = 0
        for byte in _HARMLESS:
            if hops := hops_by(byte):
                following.lead = bytes([byte])
                break
    return hops


def apply_patches(binary: Binary, data: bytearray, patches: list[Patch], new_address: Callable[[int], int]) -> None:
    for patch in patches:
        offset = binary.offset(patch.entry) - patch.entry
        at = patch.entry + len(patch.lead)
        data[offset + patch.entry : offset + at] = patch.lead
        for hop in patch.hops:
            struct.pack_into("<Bb", data, offset + at, _SHORT, hop - at - 2)
            at = hop
        struct.pack_into("<Bi", data, offset + at, _NEAR, new_address(patch.entry) - at - 5)
