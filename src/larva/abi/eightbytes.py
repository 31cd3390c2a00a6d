"""Chooses the LLVM type for each System V register of a record.

Any type of the right kind would be passed alike. These are the ones that clang picks, so that a declaration agrees with
clang's definition when the two meet in one module.
"""

from __future__ import annotations

from larva.abi.layout import align_of, scalars_in, size_of
from larva.abi.placement import Piece, llvm_scalar
from larva.ir.types import I8, CArray, CRecord, CScalar, CType, Type
from larva.targets import Target

_FLOAT_SIZES = {"half": 2, "float": 4, "<2 x half>": 4}


def llvm_parts(record: CType, pieces: list[Piece], target: Target) -> list[tuple[str, int]]:
    view = _storage(record, target, 0)
    if 0 in view and view[0].size(8) == 16 and (pieces[0].size == 16 or view[0].is_integer):
        return [(llvm_scalar(view[0]), 0)]
    if pieces[0].size == 16:
        return [("<2 x double>", 0)]
    ends = [(offset, offset + size_of(scalar, target)) for offset, scalar in scalars_in(record, target)]
    parts = []
    for piece in pieces:
        start = piece.offset
        used = max(min(end - start, 8) for offset, end in ends if offset < start + 8)
        choose = _float_type if str(piece.register).startswith("xmm") else _integer_type
        parts.append((choose(view, start, piece.size, used), start))
    if len(parts) == 2 and parts[0][0] not in _FULL_WIDTH and parts[1][0] not in _FULL_WIDTH:
        # The second part must start at byte 8 of an LLVM struct of the two.
        low = parts[0][0]
        if low not in ("i40", "i48", "i56") and parts[1][0] not in ("i40", "i48", "i56"):
            parts[0] = ("i64" if low[0] == "i" else "double", 0)
    return parts


_FULL_WIDTH = ("i64", "ptr", "double", "<2 x float>", "<4 x half>")


def _integer_type(view: dict[int, Type], start: int, size: int, used: int) -> str:
    first = view.get(start)
    if first and not first.is_float and used <= first.size(8) <= 8:
        return "ptr" if first.is_address else f"i{8 * first.size(8)}"
    return f"i{8 * size}"


def _float_type(view: dict[int, Type], start: int, size: int, used: int) -> str:
    def bits_at(offset: int) -> int:
        type = view.get(start + offset)
        return type.bits if type and type.is_float and offset < size else 0

    first = bits_at(0)
    if first == 32:
        name = {0: "float", 16: "<4 x half>", 32: "<2 x float>"}.get(bits_at(4), "double")
    elif first == 16:
        name = "<4 x half>" if bits_at(4) or bits_at(2) > 16 else "<2 x half>" if bits_at(2) else "half"
    else:
        name = "double"
    # Clang looks at one member of a union, and so loses the bytes that another has in that one's padding.
    return name if used <= _FLOAT_SIZES.get(name, 8) else "double"


def _storage(type: CType, target: Target, start: int) -> dict[int, Type]:
    """The scalars, by offset, of the LLVM type that clang gives `type`: a union is its most aligned, largest member."""
    if isinstance(type, CScalar):
        return {start: type.type}
    view: dict[int, Type] = {}
    if isinstance(type, CArray):
        stride = size_of(type.element, target)
        for index in range(type.count if stride else 0):
            view |= _storage(type.element, target, start + index * stride)
    elif type.is_union and type.fields:
        member = _union_member(type, target)
        view = _storage(member, target, start)
        view |= dict.fromkeys(range(start + size_of(member, target), start + type.size), I8)
    else:
        for field in type.fields:
            view |= _storage(field.type, target, start + field.offset)
    return view


def _union_member(union: CRecord, target: Target) -> CType:
    members = (field.type for field in union.fields)
    return max(members, key=lambda member: (_llvm_alignment(member, target), size_of(member, target)))


def _llvm_alignment(type: CType, target: Target) -> int:
    """An LLVM struct has its members' full alignment, or else is packed to 1."""
    if isinstance(type, CScalar):
        return align_of(type, target)
    if isinstance(type, CArray):
        return _llvm_alignment(type.element, target)
    if type.is_union and type.fields:
        members = [(0, _llvm_alignment(_union_member(type, target), target))]
    else:
        members = [(field.offset, _llvm_alignment(field.type, target)) for field in type.fields]
    align = max((align for _, align in members), default=1)
    return 1 if type.size % align or any(offset % align for offset, align in members) else align
