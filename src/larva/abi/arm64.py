"""AAPCS64, and Apple's variant of it, which extends small integers, packs the stack and keeps variadics on it."""

from __future__ import annotations

from larva.abi.foreign import ForeignRecord
from larva.abi.layout import align_of, round_up, scalars_in, size_of
from larva.abi.placement import Passing, Piece, Placement, llvm_scalar
from larva.ir.types import CArray, CRecord, CScalar, CType, Type
from larva.targets import Target

REGISTER_COUNT = 8  # of each kind


def place(placement: Placement, target: Target) -> None:
    apple = target.os == "macos"
    result = placement.result
    unit, count, _ = _classify(result, True, target)
    if result.by_address:
        result.pieces.append(Piece(0, 8, "x8"))
    else:
        result.pieces = _in_registers(result, unit, count, 0)

    next_register = {"x": 0, "v": 0}
    stack = 0
    for index, passing in enumerate(placement.parameters):
        unit, count, align = _classify(passing, False, target)
        if not count:
            continue
        bank = "v" if unit else "x"
        first = next_register[bank]
        if bank == "x" and align == 16 and not apple:
            first = round_up(first, 2)
        is_variadic = placement.fixed_count is not None and index >= placement.fixed_count
        if apple and is_variadic:
            passing.reason += "; Apple passes every variadic argument on the stack"
        elif first + count <= REGISTER_COUNT:
            passing.pieces = _in_registers(passing, unit, count, first)
            next_register[bank] = first + count
            continue
        else:
            next_register[bank] = REGISTER_COUNT
            passing.reason += "; too few registers are left, and none of that kind is used after it"
        size = 8 if passing.by_address else passing.size
        is_packed = apple and not is_variadic and (unit or isinstance(passing.type, CScalar))
        stack = round_up(stack, align if is_packed else max(align, 8))
        passing.pieces.append(Piece(0, size, None, stack))
        stack += size if is_packed else round_up(size, 8)
    placement.stack_size = round_up(stack, 8)
    placement.vector_count = next_register["v"]


def _in_registers(passing: Passing, float_size: int, count: int, first: int) -> list[Piece]:
    if float_size:
        return [Piece(index * float_size, float_size, f"v{first + index}") for index in range(count)]
    size = 8 if passing.by_address else passing.size
    return [Piece(8 * index, min(8, size - 8 * index), f"x{first + index}") for index in range(count)]


def _classify(passing: Passing, is_result: bool, target: Target) -> tuple[int, int, int]:
    """Gives the size of each float (0 for integer registers), the number of registers and the alignment."""
    type, size = passing.type, passing.size
    apple = target.os == "macos"
    if isinstance(type, CRecord) and not type.trivial:
        passing.as_pinned(is_result)
        return 0, 1, 8
    if type is None or size == 0:
        return 0, 0, 1
    if isinstance(type, CScalar) and size <= 16:
        if type.type.is_float:
            passing.as_scalar(type, False, "a float")
            return size, 1, size
        passing.as_scalar(type, apple, "an integer or address")
        return 0, (size + 7) // 8, size
    if next(scalars_in(type, target), None) is None and (apple or is_result):
        passing.reason = "it holds no data"
        return 0, 0, 1
    # AAPCS64 goes by the members' alignment, whatever the record itself asks for.
    align = passing.align if apple else _members_alignment(type, target)
    member = _homogeneous_member(type, target) if size <= 64 else None
    if member and size <= 4 * member.size(8):
        unit, name = member.size(8), llvm_scalar(member)
        count = size // unit
        reason = "a record of up to four floats of one type takes a vector register for each"
        passing.as_parts(reason, ("{ " + ", ".join([name] * count) + " }" if is_result else f"[{count} x {name}]", 0))
        if apple:
            return unit, count, unit
        align = 16 if align >= 16 else 8
        passing.attributes = "" if is_result else f"alignstack({align})"
        return unit, count, align
    if size > 16:
        passing.as_address(is_result, "a record of more than 16 bytes goes by address")
        return 0, 1, 8
    if is_result:
        align = passing.align
    if align >= 16:
        name = "i128"
    elif is_result:
        name = f"i{8 * size}" if size <= 8 else "[2 x i64]"
    else:
        word = "ptr" if _holds_only_pointers(type, target) else "i64"
        name = word if size <= 8 else f"[2 x {word}]"
    passing.as_parts("a record of up to 16 bytes takes an integer register for each 8", (name, 0))
    return 0, (size + 7) // 8, 16 if align >= 16 else 8


def _members_alignment(type: CType, target: Target) -> int:
    if not isinstance(type, CRecord):
        return align_of(type, target)
    requested = type.requested_align if isinstance(type, ForeignRecord) else 1
    return min(type.align, max([requested, *(align_of(field.type, target) for field in type.fields)]))


def _homogeneous_member(type: CType, target: Target) -> Type | None:
    """The one float type that fills `type` without padding, if there is one."""
    if isinstance(type, CScalar):
        return type.type if type.type.is_float else None
    if isinstance(type, CArray):
        return _homogeneous_member(type.element, target) if type.count else None
    fields = [field.type for field in type.fields if next(scalars_in(field.type, target), None)]
    members = {_homogeneous_member(field, target) for field in fields}
    sizes = [size_of(field, target) for field in fields]
    if len(members) != 1 or (max(sizes) if type.is_union else sum(sizes)) != type.size:
        return None
    return members.pop()


def _holds_only_pointers(type: CType, target: Target) -> bool:
    kinds = {scalar.type.is_address for _, scalar in scalars_in(type, target)}
    return kinds == {True}
