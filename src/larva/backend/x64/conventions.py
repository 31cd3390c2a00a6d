"""Which registers a call keeps, and where its arguments and results travel."""

from __future__ import annotations

from larva import abi
from larva.backend.x64.encoding import R8, R9, R10, R11, RAX, RBP, RCX, RDI, RDX, REGISTERS, RSI, XMM0
from larva.ir import ops
from larva.ir.module import Instr
from larva.ir.types import BOOL, F16, F32, F64, F128, I8, I16, I32, I64, I128, I256, PTR, REF, CScalar, Layout

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir import Prototype, Signature, Type
    from larva.targets import Target

SIZES = {BOOL: 1, I8: 1, I16: 2, I32: 4, I64: 8, PTR: 8, REF: 8, F16: 2, F32: 4, F64: 8, F128: 16}
"""Of the types that fit in a register. Above its own bytes, a register may hold anything."""

SCRATCH = R11
"""Never allocated, so that any short sequence may use it."""

STACK = 32
"""A place in a call is a register's number, or this plus an offset from the stack pointer at the call."""

# Slots that stand for the stack area of the calls that a function makes, and of the call that it serves.
OUTGOING = Instr(ops.SLOT, PTR, [], Layout(0))
INCOMING = Instr(ops.SLOT, PTR, [], Layout(0))

_GENERAL_RESULTS = (RAX, RDX, RCX, R8, R9, R10)
_VECTOR_RESULTS = range(XMM0, XMM0 + 5)


def _mask(names: str) -> int:
    return sum([1 << REGISTERS[name] for name in names.split()])


class RegisterFile:
    """Sets of registers, as bit masks: those to allocate, of each bank, and those that a callee preserves."""

    __slots__ = ("general", "has_frame_pointer", "preserved", "vector", "vector_scratch")

    def __init__(self, target: Target) -> None:
        self.has_frame_pointer = target.os == "macos"
        self.preserved = _mask("rbx rbp r12 r13 r14 r15")
        self.vector_scratch = XMM0 + 15
        if target.os == "windows":
            self.preserved |= _mask("rsi rdi") | 0xFFC0 << XMM0
            self.vector_scratch = XMM0 + 5
        self.general = 0xFFFF & ~_mask("rsp r11") & ~(self.has_frame_pointer << RBP)
        self.vector = 0xFFFF << XMM0 & ~(1 << self.vector_scratch)


class Convention:
    """The place of each argument and result of a signature, once they are all values that fit in a register.

    If it `is_plain` they are so from the start; otherwise `legalise.calls` takes them apart. `widened` has the size and
    signedness of the arguments that C widens, by position, and `twins` the Windows variadic floats' second registers.
    """

    __slots__ = (
        *("arguments", "is_plain", "placement", "results", "stack_size", "twins", "vector_count", "widened"),
        "widened_result",
    )

    def __init__(self, signature: Signature, target: Target) -> None:
        self.arguments: list[int] = []
        self.results: list[int] = []
        self.widened: dict[int, tuple[int, bool]] = {}
        self.widened_result: tuple[int, bool] | None = None
        self.twins: list[tuple[int, int]] = []
        self.vector_count: int | None = None
        self.placement: abi.Placement | None = None
        self.stack_size = 0
        self.is_plain = True
        if signature.prototype:
            self._follow_c(signature.prototype, target)
        else:
            self._follow_own(signature, target.os == "windows")

    def _follow_c(self, prototype: Prototype, target: Target) -> None:
        self.placement = placement = abi.classify(prototype, target)
        self.stack_size = placement.stack_size
        if prototype.fixed_count is not None and target.os != "windows":
            self.vector_count = placement.vector_count
        result = placement.result
        if result.by_address:
            self.arguments.append(_place_of(result.pieces[0]))
            self.results.append(RAX)
        else:
            self.results += [_place_of(piece) for piece in result.pieces]
        if result.extension:
            self.widened_result = (result.size, result.extension == "sign")
        self.is_plain = result.type is None or is_whole(result)
        for passing in placement.parameters:
            self.is_plain &= is_whole(passing)
            if passing.extension:
                self.widened[len(self.arguments)] = (passing.size, passing.extension == "sign")
            for piece in passing.pieces if not is_copied(passing) else ():
                self.arguments.append(_place_of(piece))
                if piece.twin:
                    self.twins.append((REGISTERS[piece.twin], _place_of(piece)))

    def _follow_own(self, signature: Signature, is_windows: bool) -> None:
        """As C passes scalars, so that the runtime can call such a function, but with many results in registers."""
        general = [RCX, RDX, R8, R9] if is_windows else [RDI, RSI, RDX, RCX, R8, R9]
        vector = list(range(XMM0, XMM0 + (4 if is_windows else 8)))
        self.stack_size = 32 if is_windows else 0
        self.arguments = self._assign(signature.parameters, general, vector, in_step=is_windows)
        self.results = self._assign(signature.results, [*_GENERAL_RESULTS], [*_VECTOR_RESULTS], in_step=False)
        self.is_plain &= max(self.results, default=0) < STACK

    def _assign(self, types: tuple[Type, ...], general: list[int], vector: list[int], in_step: bool) -> list[int]:
        places = []
        for type in types:
            self.is_plain &= type is not I128 and type is not I256
            bank, other = (vector, general) if type.is_float else (general, vector)
            for _ in range(word_count(type)):
                if bank:
                    places.append(bank.pop(0))
                    del other[:in_step]
                else:
                    places.append(STACK + self.stack_size)
                    self.stack_size += 16 if type is F128 else 8
        return places


def word_count(type: Type) -> int:
    """How many registers a value takes."""
    return 1 if type in SIZES else type.bits // 64


def is_whole(passing: abi.Passing) -> bool:
    """Whether it is a scalar that travels as it is."""
    is_scalar = isinstance(passing.type, CScalar) and not passing.by_address
    return is_scalar and len(passing.pieces) == 1 and passing.size <= 8


def is_copied(passing: abi.Passing) -> bool:
    """Whether its bytes are copied into the stack area of the call."""
    return not (is_whole(passing) or passing.by_address or not passing.pieces or passing.pieces[0].register)


def _place_of(piece: abi.Piece) -> int:
    return REGISTERS[piece.register] if piece.register else STACK + piece.stack
