"""The Windows x64 convention: each argument takes one 8-byte position, and what does not fit goes by address."""

from __future__ import annotations

from larva.abi.foreign import ForeignRecord, MethodPrototype
from larva.abi.placement import Passing, Piece, Placement
from larva.ir.types import BOOL, F128, I128, CRecord, CScalar, Prototype

INTEGER_REGISTERS = ("rcx", "rdx", "r8", "r9")


def place(placement: Placement, prototype: Prototype) -> None:
    is_method = isinstance(prototype, MethodPrototype)
    result = placement.result
    _classify_result(result, is_method)
    for passing in placement.parameters:
        _classify(passing, False)
    passings = [passing for passing in placement.parameters if passing.parts]
    if result.by_address:
        placement.result_position = 1 if is_method else 0
        passings.insert(placement.result_position, result)
    for position, passing in enumerate(passings):
        piece = Piece(0, 8 if passing.by_address else passing.size)
        passing.pieces.append(piece)
        if position >= len(INTEGER_REGISTERS):
            piece.stack = 8 * position
            passing.reason += "; only the first four positions are registers"
        elif _is_float(passing):
            piece.register = f"xmm{position}"
            placement.vector_count += 1
            if placement.fixed_count is not None:
                piece.twin = INTEGER_REGISTERS[position]
                passing.reason += "; a variadic callee reads it from the integer register"
        else:
            piece.register = INTEGER_REGISTERS[position]
    placement.stack_size = 8 * max(len(passings), len(INTEGER_REGISTERS))


def _is_float(passing: Passing) -> bool:
    return isinstance(passing.type, CScalar) and passing.type.type.is_float and not passing.by_address


def _classify(passing: Passing, is_result: bool) -> None:
    type = passing.type
    if isinstance(type, CRecord) and not type.trivial:
        passing.as_pinned(is_result)
    elif passing.size == 0:
        return
    elif passing.size not in (1, 2, 4, 8):
        passing.as_address(is_result, "its size is not 1, 2, 4 or 8 bytes, so it goes by address")
    elif isinstance(type, CScalar):
        passing.as_scalar(type, type.type is BOOL, "a float" if type.type.is_float else "an integer or address")
    else:
        reason = "a record of 1, 2, 4 or 8 bytes is an integer, whatever it holds"
        passing.as_parts(reason, (f"i{8 * passing.size}", 0))


def _classify_result(result: Passing, is_method: bool) -> None:
    type = result.type
    register = "xmm0"
    if isinstance(type, CScalar) and type.type is I128:
        result.as_parts("a 128-bit integer comes back in a vector register", ("<2 x i64>", 0))
    elif isinstance(type, CScalar) and type.type is F128:
        result.as_scalar(type, False, "a float")
    elif isinstance(type, CRecord) and type.trivial and is_method:
        result.as_address(True, "a member function returns every record by address")
    elif isinstance(type, ForeignRecord) and type.trivial and not type.plain:
        result.as_address(True, "a class with a constructor, base or private data is returned by address")
    else:
        _classify(result, True)
        register = "xmm0" if _is_float(result) else "rax"
    if result.parts and not result.by_address:
        result.pieces.append(Piece(0, result.size, register))
