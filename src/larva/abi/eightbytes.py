"""Chooses the LLVM type for each System V register of a record.

Any type of the right kind would be passed alike. These are the ones that clang picks, so that a declaration agrees with
clang's definition when the two meet in one module.
"""

from __future__ import annotations

from larva.abi.layout import align_of, round_up, scalars_in, size_of
from larva.abi.placement import Piece
from larva.ir.types import I8, I128, CArray, CRecord, CScalar, CType, Type
from larva.targets import Target

_FLOAT_SIZES = {"half": 2, "float": 4, "<2 x half>": 4}
_NARROW = (*_FLOAT_SIZES, "i8", "i16", "i24", "i32")


def llvm_parts(record: CType, pieces: list[Piece], target: Target) -> list[tuple[str, int]]:
    ends = [(offset, offset + size_of(scalar, target)) for offset, scalar in scalars_in(record, target)]
    if pieces[0].size == 16:
        return [("fp128" if len(ends) == 1 else "<2 x double>", 0)]
    if _type_at(record, 0, target) is I128:
        return [("i128", 0)]
    parts = []
    for piece in pieces:
        start = piece.offset
        used = max(min(end - start, 8) for offset, end in ends if offset < start + 8)
        choose = _float_type if str(piece.register).startswith("xmm") else _integer_type
        parts.append((choose(record, piece, used, target), start))
    if len(parts) == 2 and all(type in _NARROW for type, _ in parts):
        # The second part must start at byte 8 of an LLVM struct of the two.
        parts[0] = ("i64" if parts[0][0][0] == "i" else "double", 0)
    return parts


def _integer_type(record: CType, piece: Piece, used: int, target: Target) -> str:
    first = _type_at(record, piece.offset, target)
    if first and not first.is_float and used <= first.size(8) <= 8:
        return "ptr" if first.is_address else f"i{8 * first.size(8)}"
    return f"i{8 * piece.size}"


def _float_type(record: CType, piece: Piece, used: int, target: Target) -> str:
    def bits_at(offset: int) -> int:
        type = _type_at(record, piece.offset + offset, target) if offset < piece.size else None
        return type.bits if type and type.is_float else 0

    first = bits_at(0)
    if first == 32:
        name = {0: "float", 16: "<4 x half>", 32: "<2 x float>"}.get(bits_at(4), "double")
    elif first == 16 and bits_at(2):
        name = "<4 x half>" if bits_at(4) or bits_at(2) > 16 else "<2 x half>"
    elif first == 16:
        name = "<4 x half>" if bits_at(4) else "half"
    else:
        name = "double"
    # Clang looks at one member of a union, and so loses the bytes that another has in that one's padding.
    return name if used <= _FLOAT_SIZES.get(name, 8) else "double"


def _type_at(type: CType, offset: int, target: Target) -> Type | None:
    """The scalar that clang finds at `offset` in the LLVM type that it gives `type`.

    A union is its most aligned member. Padding that LLVM would not add itself is bytes; other padding counts as part of
    the member before it, and an array goes on into it.
    """
    if isinstance(type, CScalar):
        return None if offset else type.type
    if isinstance(type, CArray):
        return _type_at(type.element, offset % size_of(type.element, target), target)
    members = _llvm_members(type, target)
    before = [(start, member) for start, member in members if start <= offset]
    if not before:
        return None
    start, member = before[-1]
    end = start + size_of(member, target)
    if offset >= end:
        following, natural = type.size, _llvm_alignment(type, target)
        if len(before) < len(members):
            following, next_member = members[len(before)]
            natural = min(natural, _llvm_alignment(next_member, target))
        if round_up(end, natural) != following:
            return I8
    return _type_at(member, offset - start, target)


def _llvm_members(record: CRecord, target: Target) -> list[tuple[int, CType]]:
    members = [(field.offset, field.type) for field in record.fields if size_of(field.type, target)]
    if record.is_union and members:
        return [max(members, key=lambda member: (_llvm_alignment(member[1], target), size_of(member[1], target)))]
    return members


def _llvm_alignment(type: CType, target: Target) -> int:
    """An LLVM struct has its members' full alignment, or else is packed to 1."""
    if isinstance(type, CScalar):
        return align_of(type, target)
    if isinstance(type, CArray):
        return _llvm_alignment(type.element, target)
    members = [(offset, _llvm_alignment(member, target)) for offset, member in _llvm_members(type, target)]
    align = max((align for _, align in members), default=1)
    return 1 if type.size % align or any(offset % align for offset, align in members) else align
