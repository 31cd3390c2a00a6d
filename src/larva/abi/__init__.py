"""C layout, and how arguments and results travel under each target's calling convention."""

from __future__ import annotations

from larva.abi.layout import align_of, lay_out, place_fields, size_of
from larva.abi.placement import BYVAL, COERCED, DIRECT, IGNORED, IN_PLACE, INDIRECT, Passing, Piece, Placement

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir.types import CType, Prototype
    from larva.targets import Target

__all__ = [
    "BYVAL",
    "COERCED",
    "DIRECT",
    "IGNORED",
    "INDIRECT",
    "IN_PLACE",
    "Passing",
    "Piece",
    "Placement",
    "align_of",
    "classify",
    "lay_out",
    "place_fields",
    "size_of",
]


def classify(prototype: Prototype, target: Target) -> Placement:
    """How a call of `prototype` travels on `target`. The arguments after a `...` must already be promoted."""
    parameters = [_unplaced(type, target) for type in prototype.parameters]
    placement = Placement(parameters, _unplaced(prototype.result, target), prototype.fixed_count)
    if target.arch == "arm64":
        from larva.abi import arm64

        arm64.place(placement, target)
    elif target.arch == "wasm32":
        from larva.abi import wasm

        wasm.place(placement, target)
    elif target.os == "windows":
        from larva.abi import windows

        windows.place(placement, prototype)
    else:
        from larva.abi import system_v

        system_v.place(placement, target)
    return placement


def _unplaced(type: CType | None, target: Target) -> Passing:
    return Passing(None, 0, 1) if type is None else Passing(type, size_of(type, target), align_of(type, target))
