"""Converts between C types and the types of `llvmlite.ir`."""

from __future__ import annotations

import re
from typing import Any

from llvmlite import ir

from larva.abi import align_of, lay_out, place_fields, size_of
from larva.abi.foreign import BitField
from larva.abi.placement import llvm_scalar
from larva.ir.types import BOOL, F16, F32, F64, INTEGERS, PTR, CArray, CScalar, CType
from larva.source import LarvaError
from larva.targets import Target

LLVMType = Any  # llvmlite has no annotations

_FLOATS = {F16: ir.HalfType(), F32: ir.FloatType(), F64: ir.DoubleType()}


class _NamedType(ir.Type):  # type: ignore[misc]
    """A float type that llvmlite lacks: its values can be loaded, stored and passed on."""

    def __init__(self, name: str) -> None:
        self.name = name

    def _to_string(self) -> str:
        return self.name

    def __eq__(self, other: object) -> bool:
        return str(other) == self.name

    def __hash__(self) -> int:
        return hash(self.name)


def parse_type(text: str) -> LLVMType:
    """A type as `larva.abi` spells it."""
    if text[0] == "{":
        return ir.LiteralStructType([parse_type(member) for member in text[2:-2].split(", ")])
    if sequence := re.fullmatch(r"([<\[])(\d+) x (\w+).", text):
        return (ir.VectorType if sequence[1] == "<" else ir.ArrayType)(parse_type(sequence[3]), int(sequence[2]))
    if text[0] == "i":
        return ir.IntType(int(text[1:]))
    known = {"void": ir.VoidType(), "ptr": ir.PointerType()} | {str(type): type for type in _FLOATS.values()}
    return known.get(text) or _NamedType(text)


def value_type(type: CType, target: Target) -> LLVMType:
    """The type of an LLVM value that holds a `type`. A `bool` is an `i1`, but inside a record an `i8`."""
    return parse_type(llvm_scalar(type.type)) if isinstance(type, CScalar) else _stored(type, target)[0]


def _stored(type: CType, target: Target) -> tuple[LLVMType, int]:
    """The LLVM type with the layout of `type`, and the alignment that LLVM gives it."""
    if isinstance(type, CScalar):
        return ir.IntType(8) if type.type is BOOL else value_type(type, target), align_of(type, target)
    if isinstance(type, CArray):
        element, align = _stored(type.element, target)
        return ir.ArrayType(element, type.count), align
    if type.is_union or any(isinstance(field, BitField) for field in type.fields):
        # A value of any one member's type would drop the bytes in that member's padding.
        unit = min(type.align, 16)
        return ir.ArrayType(ir.IntType(8 * unit), type.size // unit), unit
    members = [_stored(field.type, target) for field in type.fields]
    sizes = [size_of(field.type, target) for field in type.fields]
    offsets, size, align = place_fields((size, align) for size, (_, align) in zip(sizes, members, strict=True))
    if size == type.size and offsets == [field.offset for field in type.fields]:
        return ir.LiteralStructType([member for member, _ in members]), align
    elements, end = [], 0
    for field, (member, _), size in zip(type.fields, members, sizes, strict=True):
        elements += [*_padding(field.offset - end), member]
        end = field.offset + size
    return ir.LiteralStructType(elements + _padding(type.size - end), packed=True), 1


def _padding(size: int) -> list[LLVMType]:
    return [ir.ArrayType(ir.IntType(8), size)] if size > 0 else []


def c_type_of(type: LLVMType, target: Target) -> CType:
    """The C type that a variadic argument of this LLVM type has."""
    if isinstance(type, ir.PointerType):
        return CScalar(PTR)
    if isinstance(type, ir.IntType) and type.width in INTEGERS:
        return CScalar(INTEGERS[type.width])
    if isinstance(type, ir.ArrayType):
        return CArray(c_type_of(type.element, target), type.count)
    if isinstance(type, ir.BaseStructType) and type.elements is not None:
        return lay_out("", [("", c_type_of(member, target)) for member in type.elements], target, pack=type.packed)
    for scalar, llvm_type in _FLOATS.items():
        if type == llvm_type:
            return CScalar(scalar)
    raise LarvaError(f"there is no C type for the LLVM type {type}")
