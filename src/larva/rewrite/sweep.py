"""Finds the functions of a stripped binary that was compiled without unwind tables, by decoding all of its code."""

from __future__ import annotations

from bisect import bisect_right
from itertools import pairwise

from larva.rewrite.binary import Binary
from larva.rewrite.code import CALL, INDIRECT_CALL, KIND, NEVER_CONTINUES, PADDING, Function, skip_padding


def sweep(binary: Binary, stretches: list[tuple[int, int]], known: list[Function], roots: list[int]) -> list[Function]:
    """Cut the undescribed `stretches` wherever they are called, or are named from outside after a dead end.

    A stretch that does not decode cleanly holds data, and is left out.
    """
    wholes = [whole for whole in (_decoded(binary, *stretch) for stretch in stretches) if not whole.reason]
    called = {target for f in known + wholes for _, kind, target in f.transfers if kind == CALL}
    pieces = _cut(binary, wholes, called.union(roots))

    # The labels of a function with an indirect jump are named by itself and by tables: they start no function.
    named: set[int] = set()
    for function in known + pieces:
        addresses = function.taken + function.outward_targets()
        if not binary.is_position_independent:
            addresses += function.constants()
        named.update(address for address in addresses if not function.start <= address < function.end)
    pieces = _cut(binary, pieces, named, after_dead_end=True)
    plain = [piece for piece in pieces if not piece.has_indirect_jump]
    plain = _cut(binary, plain, set(binary.stored_addresses()), after_dead_end=True)
    return plain + [piece for piece in pieces if piece.has_indirect_jump]


def _decoded(binary: Binary, start: int, end: int) -> Function:
    function = Function(skip_padding(binary.read(start, end - start), start), end)
    function.decode(binary.read(function.start, end - function.start))
    return function


def _cut(binary: Binary, wholes: list[Function], starts: set[int], after_dead_end: bool = False) -> list[Function]:
    ordered = sorted(starts)
    pieces = []
    for whole in wholes:
        inside = ordered[bisect_right(ordered, whole.start) : bisect_right(ordered, whole.end)]
        cuts = [at for at in inside if whole.index_of(at) > 0 and (not after_dead_end or _may_start_at(whole, at))]
        bounds = pairwise([whole.start, *cuts, whole.end])
        pieces += [_decoded(binary, start, end) for start, end in bounds] if cuts else [whole]
    return [piece for piece in pieces if piece.opcodes]


def _may_start_at(function: Function, address: int) -> bool:
    index = function.index_of(address) - 1
    while index and function.opcodes[index] in PADDING:
        index -= 1
    return KIND[function.opcodes[index]] in (*NEVER_CONTINUES, CALL, INDIRECT_CALL)
