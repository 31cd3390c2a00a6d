"""Where C puts the members of a struct, union or array."""

from __future__ import annotations

from larva.ir.types import CArray, CField, CRecord, CScalar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Sequence

    from larva.ir.types import CType
    from larva.targets import Target

LARGEST_SCALAR_ALIGNMENT = 16


def round_up(number: int, multiple: int) -> int:
    return -(-number // multiple) * multiple


def place_fields(
    members: Iterable[tuple[int, int]], *, pack: int = 0, union: bool = False, start: int = 0
) -> tuple[list[int], int, int]:
    """The offsets of members given as (size, alignment), then the size and the alignment of the whole.

    `pack` caps each member's alignment, as `#pragma pack` does. The first `start` bytes are already taken.
    """
    offsets = []
    end, whole_align = start, 1
    for size, align in members:
        if pack:
            align = min(align, pack)
        offset = round_up(start if union else end, align)
        offsets.append(offset)
        end = max(end, offset + size)
        whole_align = max(whole_align, align)
    return offsets, round_up(end, whole_align), whole_align


def size_of(type: CType, target: Target) -> int:
    if isinstance(type, CScalar):
        return type.type.size(target.pointer_size)
    return type.count * size_of(type.element, target) if isinstance(type, CArray) else type.size


def align_of(type: CType, target: Target) -> int:
    if isinstance(type, CScalar):
        return min(type.type.size(target.pointer_size), LARGEST_SCALAR_ALIGNMENT)
    return align_of(type.element, target) if isinstance(type, CArray) else type.align


def lay_out(
    name: str,
    members: Sequence[tuple[str, CType]],
    target: Target,
    *,
    pack: int = 0,
    union: bool = False,
    trivial: bool = True,
) -> CRecord:
    """A struct or union of the named members, as the target's C compiler lays it out."""
    shapes = [(size_of(type, target), align_of(type, target)) for _, type in members]
    offsets, size, align = place_fields(shapes, pack=pack, union=union)
    fields = tuple(CField(member, offset, type) for (member, type), offset in zip(members, offsets, strict=True))
    return CRecord(name, fields, size, align, union, trivial)


def scalars_in(type: CType, target: Target, offset: int = 0) -> Iterator[tuple[int, CScalar]]:
    """Every scalar in `type` with its offset, in order of declaration."""
    if isinstance(type, CScalar):
        yield offset, type
    elif isinstance(type, CArray):
        stride = size_of(type.element, target)
        for index in range(type.count if stride else 0):
            yield from scalars_in(type.element, target, offset + index * stride)
    else:
        for field in type.fields:
            yield from scalars_in(field.type, target, offset + field.offset)
