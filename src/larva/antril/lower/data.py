"""Constants, string literals and static fields."""

from __future__ import annotations

import struct

from larva import ir
from larva.antril.check import typed
from larva.antril.check.bodies import body_of
from larva.antril.check.folding import is_quad
from larva.antril.check.types import Named, Nullable, Type
from larva.antril.lower.shapes import is_null_pointer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.antril.check.symbols import FieldSymbol, FunctionSymbol, TypeSymbol
    from larva.antril.lower.places import Value
    from larva.antril.lower.unit import Unit

_FLOAT_FORMATS = {16: "<e", 32: "<f", 64: "<d"}


class StaticData:
    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self._strings: dict[bytes, ir.Global] = {}
        self.statics: dict[tuple[Named, FieldSymbol], ir.Global] = {}

    def _add(
        self, name: str, layout: ir.Layout, data: bytes = b"", constant: bool = True, cls: ir.Class | None = None
    ) -> ir.Global:
        variable = ir.Global(self.unit.names.unique(name), layout, data, constant=constant, cls=cls)
        return self.unit.module.add_global(variable)

    def string(self, text: bytes) -> ir.Instr:
        found = self._strings.get(text)
        if found is None:
            data = bytes(ir.HEADER_SIZE) + len(text).to_bytes(4, "little") + text
            cls = self.unit.classes.instantiate(self.unit.program.string)
            found = self._strings[text] = self._add("$text", ir.Layout(len(data)), data, cls=cls)
        return ir.address_of(found)

    def raw(self, data: bytes) -> ir.Instr:
        return ir.address_of(self._add("$bytes", ir.Layout(len(data), 1), data))

    def stateless_object(self, cls: ir.Class) -> ir.Instr:
        return ir.address_of(self._add(cls.name + ".$instance", ir.Layout(ir.HEADER_SIZE), cls=cls))

    def constant(self, type: Type, value: typed.ConstantValue) -> Value:
        """The scalars of a constant, whose type is small unless it is null. An f128 may be given as its bits."""
        scalars = self.unit.shapes.of(type).types
        if value is None:
            return [ir.constant(scalar, 0) for scalar in scalars]
        if isinstance(type, Nullable) and not is_null_pointer(type):
            return [*self.constant(type.target, value), ir.constant(ir.BOOL, 1)]
        if is_quad(value):  # the IR's float constants are doubles
            assert isinstance(value, float)
            return [ir.constant(ir.I128, _quad_encoding(value))]
        return [ir.constant(scalars[0], value) if isinstance(value, int | float) else self.string(value)]

    def table(self, element: Type, items: Sequence[typed.Constant]) -> ir.Instr:
        """Constants side by side in read-only memory."""
        layout = self.unit.shapes.of(element).layout
        references = tuple(index * layout.size + each for index in range(len(items)) for each in layout.references)
        variable = self._add("$table", ir.Layout(layout.size * len(items), layout.align, references))
        self._fill(variable, element, items)
        return ir.address_of(variable)

    def _fill(self, variable: ir.Global, type: Type, items: Sequence[typed.Constant]) -> None:
        shape = self.unit.shapes.of(type)
        data = bytearray(variable.layout.size)
        for index, item in enumerate(items):
            for (offset, _, _), scalar in zip(shape.leaves, self.constant(type, item.value), strict=False):
                offset += index * shape.size
                if scalar.op is ir.ops.ADDRESS:
                    variable.addresses[offset] = scalar.data
                elif not scalar.type.is_address:
                    encoded = _encode(scalar)
                    data[offset : offset + len(encoded)] = encoded
        variable.data = bytes(data) if any(data) else b""

    def static(self, owner: Named, field: FieldSymbol) -> ir.Global:
        found = self.statics.get((owner, field))
        if found is None:
            unit, type = self.unit, field.type.substitute(owner.bindings)
            name = unit.names.in_assembly(unit.names.field(owner, field), field.is_library)
            found = self.statics[owner, field] = self._add(name, unit.shapes.of(type).layout, constant=False)
            unit.reach(owner.symbol, found)
            if owner.parts:
                unit.initialize(owner.symbol, owner.parts)
            if field.preset:
                self._fill(found, type, [field.preset])
        return found

    def initializer(self, type: TypeSymbol) -> FunctionSymbol | None:
        """What has to run for a type's statics, beyond their presets."""
        function = type.static_initializer
        body = body_of(function) if function else None
        return function if body and body.block.statements else None


def _quad_encoding(number: float) -> int:
    from larva.antril.check import quads

    return quads.encoding(number)


def _encode(scalar: ir.Instr) -> bytes:
    type = scalar.type
    if type is ir.F128:
        return _quad_encoding(scalar.data).to_bytes(16, "little")
    if type.is_float:
        return struct.pack(_FLOAT_FORMATS[type.bits], scalar.data)
    return type.unsigned(scalar.data).to_bytes(type.size(0), "little")
