"""What C and C++ headers can say and the IR cannot."""

from __future__ import annotations

from larva.ir.types import PTR, CField, CRecord, CScalar, Prototype, Type

X87 = Type("f80", 128)
"""The `long double` of System V x86-64: 80 bits in 16 bytes."""


class Reference(CScalar):
    """A C++ reference of any kind, to an object of `size` bytes; 0 if its type is incomplete."""

    __slots__ = ("align", "size")

    def __init__(self, size: int, align: int) -> None:
        super().__init__(PTR)
        self.size = size
        self.align = align


class BitField(CField):
    """`width` bits that start `shift` bits into its type at `offset`; in a packed record that is an array of bytes."""

    __slots__ = ("shift", "width")

    shift: int
    width: int


class ForeignRecord(CRecord):
    """A struct, union or class of a header.

    It is `plain` without constructors, bases or private data, which Windows asks of a result. `requested_align` is the
    greatest alignment that one of its members asks for explicitly.
    """

    __slots__ = ("plain", "requested_align")

    def __init__(self, name: str, size: int) -> None:
        super().__init__(name, (), size, 1)
        self.plain = True
        self.requested_align = 1


class MethodPrototype(Prototype):
    """A C++ member function, whose first parameter is `this`."""

    __slots__ = ()
