"""Finds the C record that stands for fields at chosen offsets."""

from __future__ import annotations

from larva.abi.layout import align_of, round_up, scalars_in, size_of
from larva.ir.types import F32, I8, CArray, CField, CRecord, CScalar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.targets import Target


def record_at_offsets(name: str, fields: Sequence[CField], size: int, align: int, target: Target) -> CRecord:
    """A record that C can declare, and so pass: each gap that alignment does not explain becomes a member.

    Fields that overlap make it a union of unnamed structs.
    """
    lanes: list[list[CField]] = []
    for field in sorted(fields, key=lambda field: field.offset):
        lane = next((lane for lane in lanes if _end(lane, target) <= field.offset), None)
        if lane is None:
            lanes.append([field])
        else:
            lane.append(field)
    whole = CRecord(name, tuple(fields), size, align)
    padded = [_padded(lane, whole, number, target) for number, lane in enumerate(lanes)] or [[]]
    longest = max(padded, key=lambda lane: _end(lane, target))
    end = _end(longest, target)
    if round_up(end, align) < size:
        longest.append(_filler("padding", end, size, whole, target))
    if len(padded) == 1:
        return CRecord(name, tuple(longest), size, align)
    members = []
    for lane in padded:
        lane_align = min(align, max(align_of(field.type, target) for field in lane))
        struct = CRecord("", tuple(lane), round_up(_end(lane, target), lane_align), lane_align)
        members.append(lane[0] if len(lane) == 1 else CField("", 0, struct))
    return CRecord(name, tuple(members), size, align, is_union=True)


def _end(lane: list[CField], target: Target) -> int:
    return lane[-1].offset + size_of(lane[-1].type, target) if lane else 0


def _padded(lane: list[CField], whole: CRecord, number: int, target: Target) -> list[CField]:
    padded: list[CField] = []
    for field in lane:
        end = _end(padded, target)
        if round_up(end, min(whole.align, align_of(field.type, target))) != field.offset:
            padded.append(_filler(f"padding{number}_{end}", end, field.offset, whole, target))
        padded.append(field)
    return padded


def _filler(name: str, start: int, end: int, whole: CRecord, target: Target) -> CField:
    """Bytes, except where other fields hold floats there: bytes would move those to an integer register."""
    unit = CScalar(I8, False)
    if whole.size <= 64 and start % 4 == end % 4 == 0:
        scalars = scalars_in(whole, target)
        if {each.type.is_float for at, each in scalars if start - size_of(each, target) < at < end} == {True}:
            unit = CScalar(F32)
    return CField(name, start, CArray(unit, (end - start) // size_of(unit, target)))
