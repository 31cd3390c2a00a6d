"""The System V x86-64 convention, of Linux and macOS: each 8 bytes of a small value choose a kind of register."""

from __future__ import annotations

from larva.abi.foreign import X87
from larva.abi.layout import align_of, round_up, size_of
from larva.abi.placement import Passing, Piece, Placement
from larva.ir.types import F128, CArray, CRecord, CScalar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.ir.types import CType
    from larva.targets import Target

INTEGER_ARGUMENTS = ("rdi", "rsi", "rdx", "rcx", "r8", "r9")
VECTOR_ARGUMENTS = tuple(f"xmm{index}" for index in range(8))

# The classes of an eightbyte. The upper half of a 16-byte float shares the register of its lower half.
EMPTY, INTEGER, SSE, SSE_UPPER, FPU, FPU_UPPER, MEMORY = (
    "empty",
    "integer",
    "float",
    "upper",
    "x87",
    "x87 upper",
    "memory",
)


def place(placement: Placement, target: Target) -> None:
    integers, vectors = list(INTEGER_ARGUMENTS), list(VECTOR_ARGUMENTS)
    _place_result(placement.result, target)
    if placement.result.by_address:
        placement.result.pieces.append(Piece(0, 8, integers.pop(0)))
    stack, stack_align = 0, 8
    for passing in placement.parameters:
        type = passing.type
        assert type is not None
        size, align = passing.size, max(passing.align, 8)
        if isinstance(type, CRecord) and not type.trivial:
            passing.as_pinned(False)
            size = align = 8
            if integers:
                passing.pieces.append(Piece(0, 8, integers.pop(0)))
                continue
        else:
            classes = _classify(type, target)
            if classes[0] in (MEMORY, FPU):
                reason = _why_in_memory(passing)
            elif classes.count(INTEGER) > len(integers) or classes.count(SSE) > len(vectors):
                reason = "too few registers are left, so all of it goes on the stack"
            else:
                _use_registers(passing, classes, integers, vectors, target)
                continue
            if isinstance(type, CScalar) and size <= 16:
                passing.as_scalar(type, True, reason)
            elif not integers and size <= 8 and align == 8:
                passing.as_parts(reason, (f"i{8 * size}", 0))
            else:
                passing.as_byval(align, reason)
        stack, stack_align = round_up(stack, align), max(stack_align, align)
        passing.pieces.append(Piece(0, size, None, stack))
        stack += round_up(size, 8)
    placement.stack_size = round_up(stack, stack_align)
    placement.vector_count = len(VECTOR_ARGUMENTS) - len(vectors)


def _place_result(result: Passing, target: Target) -> None:
    type = result.type
    if type is None:
        return
    if isinstance(type, CRecord) and not type.trivial:
        result.as_pinned(True)
        return
    classes = _classify(type, target)
    if classes[0] is MEMORY:
        result.as_address(True, _why_in_memory(result))
    elif classes[0] is FPU:
        result.as_parts("a `long double` comes back on the x87 stack", ("x86_fp80", 0))
        result.pieces.append(Piece(0, 10, "st0"))
    else:
        _use_registers(result, classes, ["rax", "rdx"], ["xmm0", "xmm1"], target)


def _why_in_memory(passing: Passing) -> str:
    if passing.size > 16:
        return "more than 16 bytes go through memory"
    return "a `long double` goes through memory" if passing.align >= 16 else "an unaligned member forces it into memory"


def _use_registers(
    passing: Passing, classes: Sequence[str], integers: list[str], vectors: list[str], target: Target
) -> None:
    for offset, kind in zip((0, 8), classes, strict=True):
        if kind is INTEGER or kind is SSE:
            size = 16 if classes[1] is SSE_UPPER else min(8, passing.size - offset)
            passing.pieces.append(Piece(offset, size, (integers if kind is INTEGER else vectors).pop(0)))
    type = passing.type
    if isinstance(type, CScalar):
        passing.as_scalar(type, True, "a float" if type.type.is_float else "an integer or address")
    elif type is not None and passing.pieces:
        from larva.abi.eightbytes import llvm_parts

        kinds = ", ".join(kind for kind in classes if kind is INTEGER or kind is SSE)
        reason = f"up to 16 bytes take a register for each 8, by content: {kinds}"
        passing.as_parts(reason, *llvm_parts(type, passing.pieces, target))
    else:
        passing.reason = "it holds no data"


def _classify(type: CType, target: Target, offset: int = 0) -> Sequence[str]:
    """The classes that `type`, at `offset`, gives the two eightbytes of the value that holds it."""
    size = size_of(type, target)
    if size > 16 or offset % align_of(type, target):
        return MEMORY, MEMORY
    if isinstance(type, CScalar):
        if size == 16:
            return (SSE, SSE_UPPER) if type.type is F128 else (FPU, FPU_UPPER) if type.type is X87 else (INTEGER,) * 2
        kind = SSE if type.type.is_float else INTEGER
        return (kind, EMPTY) if offset < 8 else (EMPTY, kind)
    if isinstance(type, CArray):
        members = [(index * size // type.count, type.element) for index in range(type.count if size else 0)]
    else:
        members = [(field.offset, field.type) for field in type.fields]
    low = high = EMPTY
    for start, member in members:
        member_low, member_high = _classify(member, target, offset + start)
        low, high = _merge(low, member_low), _merge(high, member_high)
    if MEMORY in (low, high) or (high is FPU_UPPER and low is not FPU):
        return MEMORY, MEMORY
    return low, SSE if high is SSE_UPPER and low is not SSE else high


def _merge(first: str, second: str) -> str:
    if first is second or second is EMPTY:
        return first
    if first is EMPTY:
        return second
    both = (first, second)
    if MEMORY not in both and INTEGER in both:
        return INTEGER
    return MEMORY if MEMORY in both or FPU in both or FPU_UPPER in both else SSE
