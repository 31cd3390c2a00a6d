"""What the functions of one object file share."""

from __future__ import annotations

from struct import pack

from larva.backend.x64.conventions import Convention, RegisterFile
from larva.ir.module import Function, Global
from larva.ir.types import F16, F32, F64
from larva.objfile.write_contents import CONSTANT, EXPORTED, HIDDEN, LOCAL, Definition
from larva.source import LarvaError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.backend import Settings
    from larva.ir import Signature, Type

POOL = "larva.$constants"
_FLOAT_FORMATS = {F16: "<e", F32: "<f", F64: "<d"}


class Unit:
    __slots__ = ("_conventions", "_names", "_pool", "_pooled", "encodings", "helpers", "registers", "settings")

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.registers = RegisterFile(settings.target)
        self.encodings: dict[object, bytes] = {}  # most instructions recur, and looking one up is the quicker way
        self.helpers: dict[str, Function] = {}
        self._conventions: dict[object, Convention] = {}
        self._names: dict[Function | Global, str] = {}
        self._pool = bytearray()
        self._pooled: dict[bytes, int] = {}

    def convention(self, signature: Signature) -> Convention:
        key = signature.prototype or (signature.parameters, signature.results)
        found = self._conventions.get(key)
        if found is None:
            found = self._conventions[key] = Convention(signature, self.settings.target)
        return found

    def name_of(self, item: Function | Global) -> str:
        name = self._names.get(item)
        if name is None:
            name = self._names[item] = item.symbol
            if not name or "\0" in name:
                raise LarvaError(f"{name!r} cannot be the name of a symbol")
        return name

    def is_near(self, item: Function | Global) -> bool:
        """Whether it can be addressed relative to the code, without asking the loader where it is."""
        if item.name.startswith("larva_") or self.settings.target.os == "windows":
            return True
        return not item.external if isinstance(item, Global) else bool(item.blocks) and not item.exported

    def pooled(self, data: bytes) -> int:
        """The offset in `POOL` of these bytes, aligned to their size."""
        offset = self._pooled.get(data)
        if offset is None:
            self._pool += bytes(-len(self._pool) % len(data))
            offset = self._pooled[data] = len(self._pool)
            self._pool += data
        return offset

    def pool(self) -> list[Definition]:
        return [Definition(POOL, CONSTANT, bytes(self._pool), len(self._pool), 16)] if self._pool else []


def visibility_of(item: Function | Global) -> int:
    if isinstance(item, Function) and item.exported:
        return EXPORTED
    return HIDDEN if item.name.startswith("larva_") else LOCAL


def float_bytes(type: Type, value: float) -> bytes:
    """A constant as it lies in memory, padded to at least 4 bytes."""
    if type in _FLOAT_FORMATS:
        return pack(_FLOAT_FORMATS[type], value).ljust(4, b"\0")
    bits = int.from_bytes(pack("<d", value), "little")
    sign, exponent, fraction = bits >> 63, bits >> 52 & 0x7FF, bits % (1 << 52)
    if exponent == 0x7FF:
        exponent = 0x7FFF
    elif exponent:
        exponent += 16383 - 1023
    elif fraction:  # too small to be normal in f64, but normal in f128
        shift = 53 - fraction.bit_length()
        exponent, fraction = 16383 - 1022 - shift, (fraction << shift) % (1 << 52)
    return (sign << 127 | exponent << 112 | fraction << 60).to_bytes(16, "little")
