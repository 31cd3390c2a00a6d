"""Loops whose whole effect is one assignment."""

from __future__ import annotations

from larva.brainfuck.polynomials import NOT_ZERO, add, cell, cells_of, constant_of, lookup, multiply
from larva.brainfuck.tree import Assign, Loop

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.brainfuck.polynomials import Polynomial

    Changes = dict[int, Polynomial]

_MIN_LADDER = 3
_MAX_LADDER = 64


def counted_loop(counter: int, changes: Changes, mask: int) -> Changes | None:
    """`[->+++<]`: the counter takes odd steps, so it reaches 0, and each pass adds the same to the other cells."""
    steps = {offset: add(value, cell(offset), mask, -1) for offset, value in changes.items()}
    step = constant_of(steps.pop(counter, {}))
    if step is None or step % 2 == 0 or any(read in changes for each in steps.values() for read in cells_of(each)):
        return None
    passes: Polynomial = {(counter,): pow(-step, -1, mask + 1)}
    return {counter: {}} | {
        offset: add(cell(offset), multiply(passes, each, mask), mask) for offset, each in steps.items()
    }


def conditional(tested: int, changes: Changes, mask: int) -> Changes:
    """`[>+<[-]]`: the changes, made only if a cell is not 0."""
    test = lookup(NOT_ZERO, cell(tested))
    return {
        offset: add(cell(offset), multiply(test, add(value, cell(offset), mask, -1), mask), mask)
        for offset, value in changes.items()
    }


def ladder(loop: Loop, mask: int) -> tuple[Changes, Loop] | None:
    """`[->+<[->++<[->+<[...]]]]` counts a cell towards 0 and stops there: what it adds depends only on the count.

    Gives the changes of all rungs together, and the loop that follows them.
    """
    counter = loop.offset
    rungs: list[dict[int, int]] = []
    while len(rungs) < _MAX_LADDER and (found := _rung(loop, mask)):
        amounts, inner = found
        if amounts.get(counter) not in (1, mask) or (rungs and amounts[counter] != rungs[0][counter]):
            break
        rungs.append(amounts)
        loop = inner
    if len(rungs) < _MIN_LADDER:
        return None
    count: Polynomial = {(counter,): -rungs[0][counter] & mask}
    changes = {}
    for offset in {offset: None for amounts in rungs for offset in amounts}:
        totals = [0]
        for amounts in rungs:
            totals.append((totals[-1] + amounts.get(offset, 0)) & mask)
        changes[offset] = add(cell(offset), lookup(tuple(totals), count), mask)
    return changes, loop


def _rung(loop: Loop, mask: int) -> tuple[dict[int, int], Loop] | None:
    """The constants that the loop adds and the loop that comes next on the same cell, if that is all it holds."""
    match loop.body:
        case [Assign() as step, Loop() as inner] if loop.shift == 0 and inner.offset == loop.offset:
            amounts = {}
            for offset, value in step.changes.items():
                amount = constant_of(add(value, cell(offset), mask, -1))
                if amount is None:
                    return None
                amounts[offset] = amount
            return amounts, inner
    return None
