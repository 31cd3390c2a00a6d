"""Joins strings, in one allocation unless there are very many pieces."""

from __future__ import annotations

from itertools import groupby

from larva import ir
from larva.antril.check import typed
from larva.antril.lower import calls
from larva.antril.lower.emitter import Emitter, computes
from larva.antril.lower.places import Value

_MOST_HELD = 256  # measuring keeps every piece live at once, which costs a back end quadratic time


@computes(typed.Concatenation)
def _concatenation(em: Emitter, node: typed.Concatenation) -> Value:
    if sum(not isinstance(piece, typed.Constant) for piece in node.pieces) > _MOST_HELD:
        return _gathered(em, node)
    pieces = [_piece(em, piece) for piece in node.pieces]
    em.at(node.span)
    return [join(em, pieces)]


def _piece(em: Emitter, node: typed.Expr) -> bytes | ir.Instr:
    return node.value if isinstance(node, typed.Constant) and isinstance(node.value, bytes) else em.scalar(node)


def _gathered(em: Emitter, node: typed.Concatenation) -> Value:
    builder = calls.call(em, em.unit.hook("StartText"), [])
    for piece in node.pieces:
        value = em.scalar(piece)
        hook = "AppendText" if value.type is ir.REF else "AppendInteger"
        calls.call(em, em.unit.hook(hook), [*builder, value])
    return calls.call(em, em.unit.hook("FinishText"), builder)


def join(em: Emitter, pieces: list[bytes | ir.Instr]) -> ir.Instr:
    """One new string from literals, strings and i64s."""
    b, unit = em.b, em.unit
    merged: list[ir.Instr] = []
    lengths: list[ir.Instr] = []
    for is_literal, run in groupby(pieces, lambda piece: isinstance(piece, bytes)):
        if is_literal:
            text = b"".join(piece for piece in run if isinstance(piece, bytes))
            if text:
                merged.append(unit.data.string(text))
                lengths.append(ir.constant(ir.I32, len(text)))
            continue
        for piece in run:
            assert isinstance(piece, ir.Instr)
            if piece.type is ir.REF:
                b.check_null(piece)
                lengths.append(b.emit(ir.ops.LENGTH, ir.I32, [piece], ir.HEADER_SIZE))
            else:
                lengths += calls.call(em, unit.hook("IntegerLength"), [piece])
            merged.append(piece)
    if not merged or (len(merged) == 1 and merged[0].type is ir.REF):
        return merged[0] if merged else unit.data.string(b"")
    sizes = [b.resize(length, ir.I64, signed=False) for length in lengths]
    starts = [ir.constant(ir.I64, 0)]
    for size in sizes:
        starts.append(b.binary(ir.ops.ADD, starts[-1], size))
    (result,) = calls.call(em, unit.hook("AllocateText"), [starts[-1]])
    first = em.shapes.object_of(em.program.string).end
    for piece, length, size, start in zip(merged, lengths, sizes, starts, strict=False):
        if piece.type is ir.REF:
            b.emit(ir.ops.MOVE_BYTES, ir.VOID, [b.index(result, start, 1, first), b.offset(piece, first), size])
        else:
            calls.call(em, unit.hook("PutInteger"), [result, b.resize(start, ir.I32, signed=False), length, piece])
    return result
