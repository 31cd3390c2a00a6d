"""What types an instruction's operands must have, read from the op table."""

from __future__ import annotations

from larva.ir import ops
from larva.ir.builder import signature_of
from larva.ir.module import Function, Instr
from larva.ir.types import BOOL, PTR, SCALARS, TUPLE, VOID, Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from larva.ir.ops import Op

Wanted = Type | str
"""A type, or a letter of the op table."""

_INTEGER = ("an integer", lambda type: type.is_integer)
_FLOAT = ("a float", lambda type: type.is_float)
_ADDRESS = ("an address", lambda type: type.is_address)
_SCALAR = ("a scalar", lambda type: type is not VOID and type is not TUPLE)
LETTERS: dict[str, tuple[str, Callable[[Type], bool]]] = {
    "I": _INTEGER,
    "J": _INTEGER,
    "F": _FLOAT,
    "G": _FLOAT,
    "A": _ADDRESS,
    "B": _ADDRESS,
    "T": _SCALAR,
    "U": _SCALAR,
}
TYPES = {**SCALARS, "void": VOID, "tuple": TUPLE}


def _read_shape(op: Op) -> tuple[list[Wanted], int, Wanted]:
    """The operands, how many of them are required, and the result."""
    operands, _, result = op.shape.partition("->")
    words = [word for word in operands.split() if word != "..."]
    wanted: list[Wanted] = [TYPES.get(word.strip("[]")) or word for word in words]
    return wanted, sum(word[0] != "[" for word in words), TYPES.get(result.strip() or "void") or result.strip()


_SHAPES = {op: _read_shape(op) for op in ops.OPS.values()}


def shape_of(instr: Instr, function: Function) -> tuple[Sequence[Wanted], Wanted]:
    """What the operands and the result must be. A wrong number of operands shows as a different length."""
    op = instr.op
    if op.is_call:
        signature = signature_of(instr)
        return (PTR,) * (op is ops.CALL_INDIRECT) + signature.parameters, signature.result_type
    if op is ops.GUARD:
        return (BOOL, *instr.data.signature.parameters), VOID
    if op is ops.RETURN:
        return function.signature.results, VOID
    if op is ops.PHI:
        return ["T"] * len(instr.data), "T"
    operands, required, result = _SHAPES[op]
    if op is ops.CATCH and instr.args:
        return [instr.args[0].type], result
    return operands[: max(required, len(instr.args))], result


def literal_types(instr: Instr, function: Function) -> list[Type | None]:
    """The type that its context gives each operand, were it a constant; the other constants give no hint."""
    operands, result = shape_of(instr, function)
    chosen = {result: instr.type}
    for wanted, arg in zip(operands, instr.args, strict=False):
        if arg.op is not ops.CONST and arg.op is not ops.UNDEFINED:
            chosen.setdefault(wanted, arg.type)
    types = [wanted if isinstance(wanted, Type) else chosen.get(wanted) for wanted in operands]
    return (types + [None] * len(instr.args))[: len(instr.args)]
