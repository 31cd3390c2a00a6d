"""What a classifier answers: how each argument of a call and its result travel."""

from __future__ import annotations

from larva.abi.foreign import Reference
from larva.ir.types import BOOL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir.types import CScalar, CType, Type

IGNORED = "ignored"  # nothing travels: no result, or a record without bytes
DIRECT = "direct"  # a scalar, as its own type
COERCED = "coerced"  # the value's bytes, read as other types
BYVAL = "byval"  # the bytes are copied into the argument area of the stack; LLVM is given their address
INDIRECT = "indirect"  # the address of a copy that the callee may change; for a result, of the caller's space for it
IN_PLACE = "in place"  # as `INDIRECT`, but of the object itself: a C++ class that must not be moved

_LLVM_FLOATS = {16: "half", 32: "float", 64: "double", 80: "x86_fp80", 128: "fp128"}


class Piece:
    """The `size` bytes at `offset` of a value, or for one that travels by address, that address.

    They are in `register`, or else `stack` bytes above the stack pointer at the call instruction. On Windows a float in
    a variadic call is also in the integer register `twin`.
    """

    __slots__ = ("offset", "register", "size", "stack", "twin")

    def __init__(self, offset: int, size: int, register: str | None = None, stack: int = 0) -> None:
        self.offset = offset
        self.size = size
        self.register = register
        self.stack = stack
        self.twin: str | None = None


class Passing:
    """How one argument or result of `size` bytes travels.

    For LLVM it is one value for each (type, byte offset) in `parts`, which may reach past `size`, and `attributes`
    follow the type. A result of two parts is a struct of them, and one by address is a parameter. For the machine it is
    `pieces`, which end within `size`. `extension` is "sign" or "zero" where an integer is widened to 32 bits.
    """

    __slots__ = ("align", "attributes", "extension", "mode", "parts", "pieces", "reason", "size", "type")

    def __init__(self, type: CType | None, size: int, align: int) -> None:
        self.type = type
        self.size = size
        self.align = align
        self.mode = IGNORED
        self.parts: tuple[tuple[str, int], ...] = ()
        self.attributes = ""
        self.extension: str | None = None
        self.pieces: list[Piece] = []
        self.reason = "there is no result" if type is None else "it has no bytes"

    @property
    def by_address(self) -> bool:
        return self.mode is INDIRECT or self.mode is IN_PLACE

    def as_scalar(self, scalar: CScalar, extends: bool, reason: str) -> None:
        """Travel as `scalar` itself. With `extends`, one narrower than an int is widened."""
        self.mode, self.parts, self.reason = DIRECT, ((llvm_scalar(scalar.type), 0),), reason
        if extends and scalar.type.is_integer and scalar.type.bits < 32:
            self.extension = "sign" if scalar.signed else "zero"
            self.attributes = self.extension + "ext"
            self.reason += f", {self.extension}-extended to 32 bits"
        elif isinstance(scalar, Reference):
            extent = f" dereferenceable({scalar.size})" if scalar.size else ""
            self.attributes = f"nonnull align {scalar.align}{extent}"
            self.reason = "a reference is a valid pointer"

    def as_parts(self, reason: str, *parts: tuple[str, int]) -> None:
        self.mode, self.parts, self.reason = COERCED, parts, reason

    def as_byval(self, align: int, reason: str) -> None:
        self.mode, self.parts, self.reason = BYVAL, (("ptr", 0),), reason
        self.attributes = f"byval([{self.size} x i8]) align {align}"

    def as_address(self, is_result: bool, reason: str) -> None:
        self.mode, self.parts, self.reason = INDIRECT, (("ptr", 0),), reason
        if is_result:
            self.attributes = f"sret([{self.size} x i8]) align {self.align}"

    def as_pinned(self, is_result: bool) -> None:
        self.as_address(is_result, "it is not trivially copyable, so it is built in place")
        self.mode = IN_PLACE


class Placement:
    """How a whole call travels.

    The caller reserves `stack_size` bytes, Windows's shadow space included. `vector_count` is the number of vector
    registers in use, which a variadic call on System V gives in `al`. A result by address is the LLVM parameter at
    `result_position`; on x86-64 the callee also gives that address back in `rax`.
    """

    __slots__ = ("fixed_count", "parameters", "result", "result_position", "stack_size", "vector_count")

    def __init__(self, parameters: list[Passing], result: Passing, fixed_count: int | None) -> None:
        self.parameters = parameters
        self.result = result
        self.fixed_count = fixed_count
        self.result_position = 0
        self.stack_size = 0
        self.vector_count = 0

    @property
    def llvm_result(self) -> str:
        """The LLVM function's result type."""
        types = [type for type, _ in self.result.parts]
        if not types or self.result.by_address:
            return "void"
        return types[0] if len(types) == 1 else "{ " + ", ".join(types) + " }"

    @property
    def llvm_result_attributes(self) -> str:
        return "" if self.result.by_address else self.result.attributes

    def llvm_parameters(self, fixed_only: bool = False) -> list[tuple[str, str]]:
        """The type and attributes of each LLVM argument, or only of those before the `...`."""
        passings = self.parameters[: self.fixed_count if fixed_only else None]
        if self.result.by_address:
            passings.insert(self.result_position, self.result)
        return [(type, passing.attributes) for passing in passings for type, _ in passing.parts]


def llvm_scalar(type: Type) -> str:
    if type.is_float:
        return _LLVM_FLOATS[int(type.name[1:])]
    return "ptr" if type.is_address else "i1" if type is BOOL else type.name
