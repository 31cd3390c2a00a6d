"""The WebAssembly C convention: scalars are parameters of the function, and records go through linear memory."""

from __future__ import annotations

from larva.abi.layout import round_up, scalars_in, size_of
from larva.abi.placement import BYVAL, Passing, Piece, Placement, llvm_scalar
from larva.ir.types import CRecord, CScalar
from larva.targets import Target


def place(placement: Placement, target: Target) -> None:
    """A piece's register is a wasm parameter, and its stack offset is within the buffer of variadic arguments."""
    result = placement.result
    _classify(result, True, target)
    count = 0
    if result.by_address or (result.parts and result.size > 8):
        result.pieces.append(Piece(0, 4, "param 0"))
        count = 1
        if not result.by_address:
            result.reason += "; LLVM returns 128 bits through a hidden address"
    elif result.parts:
        result.pieces.append(Piece(0, result.size, "result"))
    for index, passing in enumerate(placement.parameters):
        _classify(passing, False, target)
        size = 4 if passing.by_address or passing.mode is BYVAL else passing.size if passing.parts else 0
        if size and placement.fixed_count is not None and index >= placement.fixed_count:
            offset = round_up(placement.stack_size, max(size, 4))
            passing.pieces.append(Piece(0, size, None, offset))
            placement.stack_size = offset + max(size, 4)
            passing.reason += "; variadic arguments share one buffer"
            continue
        for offset in range(0, size, 8):
            passing.pieces.append(Piece(offset, min(size, 8), f"param {count}"))
            count += 1


def _classify(passing: Passing, is_result: bool, target: Target) -> None:
    type = passing.type
    if isinstance(type, CRecord) and not type.trivial:
        passing.as_pinned(is_result)
    elif isinstance(type, CScalar) and passing.size <= 16:
        passing.as_scalar(type, True, "a scalar")
    elif type is not None:
        scalars = scalars_in(type, target)
        _, first = next(scalars, (0, None))
        if first is None:
            passing.reason = "it holds no data"
        elif next(scalars, None) is None and size_of(first, target) == passing.size <= 16:
            passing.as_parts("a record that is just one scalar travels as that scalar", (llvm_scalar(first.type), 0))
        elif is_result:
            passing.as_address(True, "a record that is more than one scalar is stored through an address")
        else:
            passing.as_byval(passing.align, "a record that is more than one scalar goes as the address of a copy")
