"""The types of IR values. Every value is a scalar: aggregates live in memory or travel as several values."""

from __future__ import annotations


class Type:
    """A scalar type. There is one object per type, so compare with `is`."""

    __slots__ = ("bits", "is_address", "is_float", "is_integer", "name")

    def __init__(self, name: str, bits: int = 0) -> None:
        self.name = name
        self.bits = bits
        self.is_integer = name[0] == "i" or name == "bool"
        self.is_float = name[0] == "f"
        self.is_address = name in ("ptr", "ref")

    def size(self, pointer_size: int) -> int:
        return pointer_size if self.is_address else (self.bits + 7) // 8

    def wrap(self, number: int) -> int:
        """The form in which constants hold `number`: two's complement read as signed, or 0 and 1 for a bool."""
        if self.bits == 1:
            return number & 1
        half = 1 << (self.bits - 1)
        return (number + half) % (half << 1) - half

    def unsigned(self, number: int) -> int:
        return number & ((1 << self.bits) - 1)

    def __repr__(self) -> str:
        return self.name


VOID = Type("void")
TUPLE = Type("tuple")  # of a call with several results; only `result` and `catch` read it
BOOL = Type("bool", 1)  # one byte in memory, 0 or 1
I8, I16, I32, I64, I128, I256 = (Type(f"i{bits}", bits) for bits in (8, 16, 32, 64, 128, 256))
F16, F32, F64, F128 = (Type(f"f{bits}", bits) for bits in (16, 32, 64, 128))
PTR = Type("ptr")  # any address, inside an object too; it keeps nothing alive by itself
REF = Type("ref")  # null, or the start of an object on the heap, on the stack or in static data

INTEGERS = {type.bits: type for type in (I8, I16, I32, I64, I128, I256)}
FLOATS = {type.bits: type for type in (F16, F32, F64, F128)}
SCALARS = {type.name: type for type in (BOOL, *INTEGERS.values(), *FLOATS.values(), PTR, REF)}


class Layout:
    """A piece of memory as the collector sees it: its size, its alignment and the offsets that hold a `ref`."""

    __slots__ = ("align", "references", "size")

    def __init__(self, size: int, align: int = 8, references: tuple[int, ...] = ()) -> None:
        self.size = size
        self.align = align
        self.references = references


class Signature:
    """What a function takes and gives.

    With a `prototype` it follows the target's C convention and never throws. Without one the convention is the back
    end's own, and there may be any number of results.
    """

    __slots__ = ("parameters", "prototype", "results")

    def __init__(
        self, parameters: tuple[Type, ...] = (), results: tuple[Type, ...] = (), prototype: Prototype | None = None
    ) -> None:
        self.parameters = parameters
        self.results = results
        self.prototype = prototype

    @property
    def result_type(self) -> Type:
        """The type of a call instruction."""
        results = self.results
        return results[0] if len(results) == 1 else TUPLE if results else VOID


class CScalar:
    __slots__ = ("signed", "type")

    def __init__(self, type: Type, signed: bool = True) -> None:
        self.type = type
        self.signed = signed and type is not BOOL


class CPointer(CScalar):
    """A `ptr` that knows what it points to, None being `void`. Only headers and bindings look at that."""

    __slots__ = ("pointee",)

    def __init__(self, pointee: CType | Prototype | None) -> None:
        super().__init__(PTR)
        self.pointee = pointee


class CArray:
    __slots__ = ("count", "element")

    def __init__(self, element: CType, count: int) -> None:
        self.element = element
        self.count = count


class CField:
    __slots__ = ("name", "offset", "type")

    def __init__(self, name: str, offset: int, type: CType) -> None:
        self.name = name
        self.offset = offset
        self.type = type


class CRecord:
    """A struct or union, already laid out for one target. `trivial` is false for a C++ class that must not be moved."""

    __slots__ = ("align", "fields", "is_union", "name", "size", "trivial")

    def __init__(
        self, name: str, fields: tuple[CField, ...], size: int, align: int, is_union: bool = False, trivial: bool = True
    ) -> None:
        self.name = name
        self.fields = fields
        self.size = size
        self.align = align
        self.is_union = is_union
        self.trivial = trivial


CType = CScalar | CArray | CRecord


class Prototype:
    """A C function type. For a variadic call it lists every argument, and `fixed_count` of them precede the `...`."""

    __slots__ = ("fixed_count", "parameter_names", "parameters", "result")

    def __init__(self, parameters: tuple[CType, ...], result: CType | None, fixed_count: int | None = None) -> None:
        self.parameters = parameters
        self.result = result
        self.fixed_count = fixed_count
        self.parameter_names: tuple[str, ...] = ()  # for headers, where they are known


def c_signature(
    parameters: tuple[CType | Type, ...], result: CType | Type | None = None, fixed_count: int | None = None
) -> Signature:
    """The signature of a C function; a bare integer type counts as signed.

    In the IR a record argument is the `ptr` of bytes that the callee only reads, and a record result is stored through
    an extra first `ptr` argument. How they really travel is the business of `larva.abi`.
    """
    c_parameters = tuple(CScalar(type) if isinstance(type, Type) else type for type in parameters)
    c_result = CScalar(result) if isinstance(result, Type) else result
    types = tuple(type.type if isinstance(type, CScalar) else PTR for type in c_parameters)
    prototype = Prototype(c_parameters, c_result, fixed_count)
    if isinstance(c_result, CScalar):
        return Signature(types, (c_result.type,), prototype)
    return Signature(types if c_result is None else (PTR, *types), (), prototype)
