"""How LLVM's text spells types, constants and names."""

from __future__ import annotations

from struct import pack

from larva.ir.types import BOOL, F16, F32, F64, F128, INTEGERS, PTR, REF, VOID, Type

TYPES: dict[Type, str] = {
    **{type: type.name for type in INTEGERS.values()},
    VOID: "void",
    BOOL: "i1",
    F16: "half",
    F32: "float",
    F64: "double",
    F128: "fp128",
    PTR: "ptr",
    REF: "ptr",
}

_ESCAPES = {byte: f"\\{byte:02X}" for byte in range(256) if not 32 <= byte < 127 or byte in b'"\\'}


def quote_bytes(data: bytes) -> str:
    return '"' + data.decode("latin-1").translate(_ESCAPES) + '"'


def quote(text: str) -> str:
    return quote_bytes(text.encode(errors="surrogateescape"))


def constant_text(type: Type, value: int | float) -> str:
    if type.is_integer:
        return str(value)
    if type.is_address:
        return f"inttoptr (i64 {value} to ptr)" if value else "null"
    if type is F16:
        return "0xH" + pack(">e", value).hex()
    if type is F128:
        bits = _quad_bits(value)
        return f"0xL{bits & 0xFFFFFFFFFFFFFFFF:016x}{bits >> 64:016x}"
    return "0x" + pack(">d", value).hex()


def _quad_bits(value: float) -> int:
    bits = int.from_bytes(pack(">d", value))
    sign, exponent, fraction = bits >> 63, bits >> 52 & 0x7FF, bits & (1 << 52) - 1
    if exponent == 0x7FF:
        exponent = 0x7FFF
    elif exponent:
        exponent += 16383 - 1023
    elif fraction:  # a subnormal double is a normal quad
        shift = 53 - fraction.bit_length()
        exponent, fraction = 16383 - 1022 - shift, fraction << shift & (1 << 52) - 1
    return sign << 127 | exponent << 112 | fraction << 60
