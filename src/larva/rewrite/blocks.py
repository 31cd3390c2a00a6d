"""Basic blocks, and which of them start with live flags."""

from __future__ import annotations

from bisect import bisect_left
from typing import NamedTuple

from larva.rewrite.code import (
    ALL_FLAGS,
    BRANCH,
    CALL,
    FLAGS_READ,
    FLAGS_WRITTEN,
    INDIRECT_JUMP,
    JUMP,
    NEVER_CONTINUES,
    PADDING,
    PLAIN,
    RETURN,
    SYSTEM_CALL,
    Function,
)


class Probe(NamedTuple):
    """Instructions to insert."""

    code: bytes = b""
    references: tuple[tuple[int, str, int], ...] = ()  # offset of a 32-bit relative field, symbol, addend
    stack: tuple[tuple[int, int], ...] = ()  # from this offset on, `rsp` is this much lower than the program left it

    def then(self, other: Probe) -> Probe:
        size = len(self.code)
        if not size:
            return other
        return Probe(
            self.code + other.code,
            self.references + tuple((size + at, symbol, addend) for at, symbol, addend in other.references),
            self.stack + tuple((size + at, depth) for at, depth in other.stack),
        )


NOTHING = Probe()


class Block:
    """Instructions that run together: a call ends a block too, since it may not return, or return twice."""

    __slots__ = (
        "after",
        "before",
        "end",
        "instruction_count",
        "is_target",
        "kept_flags",
        "kind",
        "last",
        "live_flags",
        "new_body",
        "new_end",
        "new_start",
        "start",
        "target",
    )

    def __init__(self, start: int, last: int, end: int, instruction_count: int, kind: int, target: int) -> None:
        self.start = start
        self.last = last  # the address of its last instruction
        self.end = end
        self.instruction_count = instruction_count
        self.kind = kind
        self.target = target
        self.is_target = False  # whether anything but the block before leads here
        self.live_flags = 0
        self.kept_flags = 0  # those that pass through it untouched
        self.before = NOTHING
        self.after = NOTHING  # runs only when control falls out of its end
        self.new_start = self.new_body = self.new_end = 0


def add_unreached_entries(function: Function, jumped_into: set[int]) -> None:
    """Code after a dead end that nothing is known to reach may be the target of a computed jump."""
    if not function.has_indirect_jump:
        return
    addresses, opcodes = function.addresses, function.opcodes
    reached = {target for _, kind, target in function.transfers if kind <= CALL}.union(function.landing_pads())
    for index, kind, _ in function.transfers:
        if kind in NEVER_CONTINUES:
            for following in range(index + 1, len(opcodes)):
                address = addresses[following]
                if address in reached or address in jumped_into or address in function.entries:
                    break
                if opcodes[following] not in PADDING:
                    function.entries.add(address)
                    function.computes_labels = True
                    break


def split_into_blocks(function: Function, jumped_into: list[int]) -> None:
    """`jumped_into` is sorted. Padding that nothing reaches is left out."""
    addresses, opcodes = function.addresses, function.opcodes
    start, end = function.start, function.end
    targets = {target for _, kind, target in function.transfers if kind <= CALL and start <= target < end}
    targets.update(function.entries, function.landing_pads())
    targets.update(jumped_into[bisect_left(jumped_into, start) : bisect_left(jumped_into, end)])
    endings = {index + 1: (kind, target) for index, kind, target in function.transfers}
    cuts = {bisect_left(addresses, target) for target in targets}
    cuts.update(endings)
    cuts.add(len(opcodes))
    cuts.discard(0)

    first, kind = 0, PLAIN
    for cut in sorted(cuts):
        is_target = addresses[first] in targets
        if kind in NEVER_CONTINUES and not is_target:
            while first < cut and opcodes[first] in PADDING:
                first += 1
            if first == cut:
                continue
        kind, target = endings.get(cut, (PLAIN, 0))
        block = Block(addresses[first], addresses[cut - 1], addresses[cut], cut - first, kind, target)
        block.is_target = is_target
        live, kept = 0, ALL_FLAGS
        for opcode in opcodes[first:cut]:
            live |= FLAGS_READ[opcode] & kept
            kept &= ~FLAGS_WRITTEN[opcode]
            if not kept:
                break
        block.live_flags, block.kept_flags = live, kept
        function.blocks.append(block)
        first = cut


def spread_live_flags(functions: list[Function]) -> None:
    """Carry each block's need for flags back to the blocks that lead to it without setting them.

    Compilers pass no flags to or from functions, but assembly may, so direct calls and their returns are followed.
    """
    by_start = {function.start: function for function in functions}
    leading_to: dict[int, list[Block]] = {}
    callee_before: dict[int, int] = {}
    work = []
    for function in functions:
        for block in function.blocks:
            kind = block.kind
            if block.live_flags:
                work.append(block)
            if kind == CALL:
                callee_before[block.end] = block.target
            if not block.kept_flags:
                continue
            if JUMP <= kind <= CALL:
                leading_to.setdefault(block.target, []).append(block)
            if kind in (PLAIN, BRANCH, SYSTEM_CALL):
                leading_to.setdefault(function.padded_end if block.end == function.end else block.end, []).append(block)

    owners = {entry: function for function in functions if function.has_indirect_jump for entry in function.entries}
    while work:
        block = work.pop()
        sources = leading_to.get(block.start, [])
        if owner := owners.get(block.start):
            sources = sources + [other for other in owner.blocks if other.kind == INDIRECT_JUMP]
        if callee := by_start.get(callee_before.get(block.start, 0)):
            sources = sources + [other for other in callee.blocks if other.kind == RETURN]
        for source in sources:
            if block.live_flags & source.kept_flags & ~source.live_flags:
                source.live_flags |= block.live_flags & source.kept_flags
                work.append(source)
