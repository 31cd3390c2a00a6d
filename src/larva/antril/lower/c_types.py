"""The C types that Antril's stand for."""

from __future__ import annotations

from larva import ir
from larva.antril.check import attributes, folding, traits
from larva.antril.check.symbols import FunctionSymbol, TypeSymbol
from larva.antril.check.types import VOID, FixedArray, Func, Named, Pointer, Type
from larva.antril.lower.naming import Names
from larva.antril.lower.shapes import Shapes
from larva.ir.types import CPointer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.antril.check.program import Program
    from larva.targets import Target


class CTypes:
    def __init__(self, shapes: Shapes, target: Target) -> None:
        self.shapes = shapes
        self.target = target
        self._records: dict[Type, ir.CRecord] = {}

    def signature(self, parameters: Sequence[Type], result: Type, fixed_count: int | None = None) -> ir.Signature:
        return ir.c_signature(tuple(map(self.of, parameters)), None if result is VOID else self.of(result), fixed_count)

    def declared(self, function: FunctionSymbol) -> ir.Signature:
        fixed_count = len(function.parameters) if function.syntax.is_variadic else None
        signature = self.signature(function.parameters, function.result, fixed_count)
        assert signature.prototype
        signature.prototype.parameter_names = tuple(parameter.name for parameter in function.syntax.parameters)
        return signature

    def of(self, type: Type) -> ir.CType:
        shapes, storage = self.shapes, folding.storage(type)
        if storage:
            return ir.CScalar(shapes.scalar(type), storage.is_signed)
        if isinstance(type, FixedArray):
            return ir.CArray(self.of(type.element), shapes.count(type))
        if isinstance(type, Func) and type.is_pointer:
            return CPointer(self.signature(type.parameters, type.result).prototype)
        if isinstance(type, Named) and type.is_value:
            return self._records.get(type) or self._record(type)
        is_known = isinstance(type, Pointer) and traits.is_c_type(type.target)
        return CPointer(self.of(type.parts[0]) if is_known else None)

    def _record(self, type: Named) -> ir.CRecord:
        shape, written = self.shapes.of(type), attributes.value_layout(type.symbol)
        record = self._records[type] = ir.CRecord(
            str(type), (), shape.size, shape.layout.align
        )  # it may point to itself
        pairs = zip(type.symbol.fields, shape.parts, strict=True)
        record.fields = tuple(ir.CField(field.name, part.offset, self.of(part.type)) for field, part in pairs)
        if written.offsets is not None or written.size:
            from larva.abi.explicit import record_at_offsets

            declared = record_at_offsets(record.name, record.fields, record.size, record.align, self.target)
            record.fields, record.is_union = declared.fields, declared.is_union
        return record


def prototypes(program: Program, target: Target) -> list[tuple[str, ir.Prototype, list[str], list[str]]]:
    c_types = CTypes(Shapes(target.pointer_size, Names("")), target)
    found = []
    work = program.declarations[::-1]
    while work:
        symbol = work.pop()
        if isinstance(symbol, TypeSymbol):
            work += symbol.all_members[::-1]
        elif isinstance(symbol, FunctionSymbol) and _suits_c(symbol):
            prototype = c_types.declared(symbol).prototype
            assert prototype
            spellings = [str(type) for type in (*symbol.parameters, symbol.result)]
            found.append((symbol.title, prototype, list(prototype.parameter_names), spellings))
    return found


def _suits_c(function: FunctionSymbol) -> bool:
    is_plain = function.is_static and not function.type_parameters and not function.extension
    return is_plain and (function.is_import or traits.is_c_signature(function.parameters, function.result))
