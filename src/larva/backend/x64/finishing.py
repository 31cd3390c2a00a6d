"""Turns a function's items into bytes: gives each jump its shortest form, and then everything its offset."""

from __future__ import annotations

from itertools import accumulate
from struct import pack

from larva.backend.x64 import assembler as kinds
from larva.backend.x64 import encoding as x

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.backend.x64.assembler import Item
    from larva.backend.x64.frame import Frame
    from larva.objfile.write_contents import Definition

    Mark = tuple[int, int]
    """A place in the code: the number of bytes before it, and of the jumps and paddings, whose sizes are still open."""

_LOOP_ALIGNMENT = 16
_MOST_PADDING = len(x.NO_OPERATIONS) - 1
_PADDING = -1  # in place of a jump's condition
_MOST_ROUNDS = 8
_SHORT = [form.opcode for form in x.SHORT_JUMP]
_NEAR = [form.opcode for form in x.NEAR_JUMP]


def finish(function: Definition, items: list[Item], aliases: dict[object, object], frame: Frame) -> None:
    """Fill in the function's code, relocations, frame events and lines."""
    fixed = bytearray(frame.prologue)
    jumps: list[tuple[int, int, object]] = []
    labels: dict[object, Mark] = {}
    marked = []
    for item in items:
        if isinstance(item, bytes):
            fixed += item
            continue
        kind = item[0]
        if kind == kinds.JUMP:
            jumps.append((len(fixed), item[1], aliases.get(item[2], item[2])))
        elif kind == kinds.LABEL:
            labels[item[1]] = (len(fixed), len(jumps))
        elif kind == kinds.ALIGN:
            jumps.append((len(fixed), _PADDING, None))
            function.align = _LOOP_ALIGNMENT
        elif kind == kinds.LATE:
            _, form, size, register, (_, index, scale, offset), immediate = item
            fixed += x.encode(form, size, register, (x.RSP, index, scale, frame.depth + offset), immediate)
        else:
            marked.append((len(fixed), len(jumps), item))
            if kind != kinds.LINE:
                fixed += frame.epilogue if kind == kinds.LEAVE else b"\0\0\0\0"

    sizes = _choose_sizes(jumps, labels)
    growth = [0, *accumulate(sizes)]
    code = _insert_jumps(fixed, jumps, labels, growth) if jumps else fixed
    function.size = len(code)
    function.frame = list(frame.events)
    function.relocations = list(frame.relocations)
    for offset, count, item in marked:
        offset += growth[count]
        kind = item[0]
        if kind == kinds.REFERENCE:
            function.relocations.append((offset, item[1], item[2], item[3]))
        elif kind == kinds.LEAVE:
            function.frame += [(offset + at, event, 0, amount) for at, event, _, amount in frame.epilogue_events]
        elif kind == kinds.LINE:
            _add_line(function, offset, item[1])
        else:
            code += b"\xcc" * (-len(code) % 4)
            table = len(code)
            code[offset : offset + 4] = pack("<i", table - offset - 4)
            for label in item[1]:
                place, before = labels[aliases.get(label, label)]
                code += pack("<i", place + growth[before] - table)
    function.data = bytes(code)


def _choose_sizes(jumps: list[tuple[int, int, object]], labels: dict[object, Mark]) -> list[int]:
    """Jumps start short and grow until all reach. Till then paddings count in full, so no distance grows later."""
    sizes = [_MOST_PADDING if condition == _PADDING else 2 for _, condition, _ in jumps]
    short = [(number, *labels[label], at) for number, (at, _, label) in enumerate(jumps) if label is not None]
    rounds = 0
    while short:
        growth = [0, *accumulate(sizes)]
        rounds += 1
        # A long chain, in which each jump that grows pushes out the next, is cut by allowing for all to grow.
        reach = 127 if rounds < _MOST_ROUNDS else 42
        reaching = []
        for jump in short:
            number, target, before, at = jump
            if -reach <= target + growth[before] - at - growth[number + 1] <= reach:
                reaching.append(jump)
            else:
                sizes[number] = 5 if jumps[number][1] == x.ALWAYS else 6
        if len(reaching) == len(short):
            break
        short = reaching
    grown = 0
    for number, (at, condition, _) in enumerate(jumps):
        if condition == _PADDING:
            padding = -(at + grown) % _LOOP_ALIGNMENT
            sizes[number] = padding if padding <= _MOST_PADDING else 0
        grown += sizes[number]
    return sizes


def _insert_jumps(
    fixed: bytearray, jumps: list[tuple[int, int, object]], labels: dict[object, Mark], growth: list[int]
) -> bytearray:
    code = bytearray()
    done = 0
    for number, (at, condition, label) in enumerate(jumps):
        code += fixed[done:at]
        done = at
        size = growth[number + 1] - growth[number]
        if condition == _PADDING:
            code += x.NO_OPERATIONS[size]
            continue
        target, before = labels[label]
        distance = target + growth[before] - len(code) - size
        code += _SHORT[condition] + pack("<b", distance) if size == 2 else _NEAR[condition] + pack("<i", distance)
    return code + fixed[done:]


def _add_line(function: Definition, offset: int, location: tuple[str, int, int]) -> None:
    lines = function.lines
    if len(lines) > 1 and lines[-1][0] == offset:
        lines.pop()
    if len(lines) < 2 or lines[-1][1][:2] != location[:2]:
        lines.append((offset, location))
