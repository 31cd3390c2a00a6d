"""Bounds checks that only a data race can fail.

The collections skip the checks that their own invariants make needless. Two threads that change one collection break
those, so a program that can have threads gets the checks back, and panics instead of writing outside an object.
"""

from __future__ import annotations

from larva import ir
from larva.antril.lower import arrays
from larva.ir import ops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.antril.lower.emitter import Emitter
    from larva.antril.lower.unit import Unit


def check(em: Emitter, array: ir.Instr, start: ir.Instr, count: ir.Instr | None = None) -> None:
    """Check one element, or a run of them."""
    b = em.b
    first = len(b.block.instrs)
    length = arrays.length_of(em, array)
    if count is None:
        b.check_index(start, length)
    else:
        start, count, length = (b.resize(number, ir.I64, signed=False) for number in (start, count, length))
        is_outside = b.compare(ops.ULT, length, b.binary(ops.ADD, start, count))
        b.panic_if(is_outside, "a collection was changed by two threads at once")
    em.unit.race_checks.setdefault(b.block, set()).update(b.block.instrs[first:])


def drop_checks_unless_threaded(unit: Unit) -> None:
    """Every thread but the first comes in through an export or a callback."""
    if unit.target.os == "wasi" or not unit.c_entries:
        for block, checks in unit.race_checks.items():
            block.instrs = [instr for instr in block.instrs if instr not in checks]
