"""Rewrites what the machine cannot do in terms of what it can, before instructions are selected.

Three steps, each imported only for a function that needs it: `operations` expands single operations, `calls` takes
records and wide values apart as their convention says, and `wide` halves integers until they fit in registers.
"""

from __future__ import annotations

from larva.ir import ops
from larva.ir.builder import signature_of
from larva.ir.types import F16, F32, F64, F128, I8, I16, I32, I64, I128, I256

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

    from larva.backend.x64.unit import Unit
    from larva.ir import Function, Instr, Signature, Type
    from larva.ir.ops import Op

DIVISIONS = (ops.SDIV, ops.UDIV, ops.SREM, ops.UREM)
ROUNDINGS = (ops.FLOOR, ops.CEILING, ops.FTRUNCATE, ops.ROUND_EVEN)
FLOAT_ARITHMETIC = (ops.FADD, ops.FSUB, ops.FMUL, ops.FDIV, ops.SQRT, ops.FEQ, ops.FNE, ops.FLT, ops.FLE)

_WORDS = (I32, I64)
_FLOATS = (F32, F64)
_WIDE = (I128, I256)
_RARE_TYPES = frozenset((F16, F128, I128, I256))
_STACK_ALIGNMENT = 16

# The types of operand that selection or `wide` can take, for the operations that cannot take all.
_OPERANDS: dict[Op, tuple[Type, ...]] = {
    **dict.fromkeys((*ROUNDINGS, ops.FREM, ops.UTOF, ops.FTOU, ops.UMUL_OVERFLOWS), ()),
    **dict.fromkeys((*FLOAT_ARITHMETIC, ops.FCONVERT, ops.FTOS), _FLOATS),
    **dict.fromkeys((*DIVISIONS, ops.STOF), _WORDS),
    **dict.fromkeys((ops.LEADING_ZEROS, ops.TRAILING_ZEROS, ops.BYTE_SWAP), _WORDS + _WIDE),
    **dict.fromkeys((ops.SADD_OVERFLOWS, ops.UADD_OVERFLOWS, ops.SSUB_OVERFLOWS), (I8, I16, I32, I64)),
    **dict.fromkeys((ops.SHL, ops.SSHR, ops.USHR), (I8, I16, I32, I64, I128, I256)),
    ops.ROTATE_LEFT: (I8, I16, I32, I64),
    ops.SMUL_OVERFLOWS: (I16, I32, I64),
    ops.POP_COUNT: (),
}
_CALLS = (ops.CALL, ops.CALL_INDIRECT, ops.GUARD)
_SUSPECTS = frozenset((*_OPERANDS, *_CALLS))


def is_legal(instr: Instr) -> bool:
    """Whether `operations` leaves it alone. `data` marks an `ftos` that need not saturate."""
    op = instr.op
    if op not in _OPERANDS:
        if op is ops.LOAD or op is ops.STORE:
            return instr.type is not F16 and instr.args[-1].type is not F16
        return op is not ops.SWITCH or instr.args[0].type not in _WIDE
    if instr.args[0].type not in _OPERANDS[op]:
        return False
    if op in DIVISIONS:
        return instr.args[1].op is not ops.CONST or instr.args[1].data == 0
    if op is ops.STOF or op is ops.FCONVERT:
        return instr.type in _FLOATS and instr.type is not instr.args[0].type
    return op is not ops.FTOS or bool(instr.data)


def callee_signature(instr: Instr) -> Signature | None:
    return signature_of(instr) if instr.op in _CALLS else None


def make_legal(unit: Unit, function: Function, used: Collection[Instr]) -> bool:
    """Whether the function had to be changed."""
    has_rare_types = not _RARE_TYPES.isdisjoint([value.type for value in used])
    needs_operations = needs_calls = False
    for block in function.blocks:
        for instr in block.instrs:
            if instr.op in _SUSPECTS:
                if instr.op in _CALLS:
                    needs_calls = needs_calls or not unit.convention(signature_of(instr)).is_plain
                elif not is_legal(instr):
                    needs_operations = True
                    has_rare_types = has_rare_types or instr.type in _RARE_TYPES
    needs_calls = needs_calls or not unit.convention(function.signature).is_plain
    overaligned = [slot for slot in function.slots if slot.data.align > _STACK_ALIGNMENT]
    if needs_operations or has_rare_types or overaligned:
        from larva.backend.x64.legalise import operations

        operations.expand(unit, function, overaligned)
    if needs_calls or has_rare_types:
        from larva.backend.x64.legalise import calls, wide

        calls.flatten(unit, function)
        wide.halve(function, I256)
        wide.halve(function, I128)
    return bool(needs_operations or needs_calls or has_rare_types or overaligned)
