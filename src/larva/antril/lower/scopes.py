"""Makes a variable hold its object until its scope ends, where a destructor could show the difference.

Such a variable gets a slot, and the slots of a scope are cleared on the ways out that stay in the function.
"""

from __future__ import annotations

from larva.antril.check.types import Named, non_null

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.antril.check import typed
    from larva.antril.check.types import Type
    from larva.antril.lower.emitter import Emitter


def must_hold(em: Emitter, local: typed.Local, type: Type) -> bool:
    if local.span.file not in em.program.sources or not em.shapes.of(type).layout.references:
        return False
    holds = em.program.declares_destructor or _has_destructor(non_null(type))
    em.holds_variables |= holds
    return holds


def end(em: Emitter, slot_count: int) -> None:
    """End the scope that began when the function had this many slots, newest variable first."""
    if em.holds_variables and em.b.is_reachable:
        for slot in reversed(em.function.slots[slot_count:]):
            if slot.data.references:
                em.b.clear(slot, slot.data)


def _has_destructor(type: Type) -> bool:
    ancestry = type.ancestry if isinstance(type, Named) and type.is_reference else ()
    return any(function.kind == "destructor" for each in ancestry for function in each.symbol.functions("destroy"))
