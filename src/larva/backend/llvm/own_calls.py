"""LLVM text for declaring, calling and defining a function without a C prototype.

With up to two results the convention is C's, so the runtime can call such a function. Several results are one LLVM
structure, which travels in registers as far as the target has them.
"""

from __future__ import annotations

from larva.backend.llvm.spelling import TYPES
from larva.ir.types import BOOL

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir import Signature
    from larva.targets import Target

PARAMETER_TYPES = {**TYPES, BOOL: "i1 zeroext"}


def result_type(signature: Signature) -> str:
    results = signature.results
    if len(results) > 1:
        return "{" + ", ".join([TYPES[type] for type in results]) + "}"
    return TYPES[results[0]] if results else "void"


def application(signature: Signature, target: Target, callee: str, operands: list[str]) -> str:
    """What follows `declare`, `define` or `call`, up to the closing parenthesis. The operands include their types."""
    # On x64 Swift's convention is C's with four result registers of each kind.
    convention = "swiftcc " if len(signature.results) > 2 and target.arch == "x64" else ""
    return f"{convention}{result_type(signature)} {callee}({', '.join(operands)})"
