"""How values lie in memory, and which scalars they travel as."""

from __future__ import annotations

from larva import ir
from larva.abi import place_fields
from larva.antril.check import attributes, folding
from larva.antril.check.bodies import is_tail
from larva.antril.check.hierarchy import field_types
from larva.antril.check.types import BOOL, VOID, Array, Borrow, FixedArray, Named, Nullable, Type
from larva.ir.types import FLOATS, INTEGERS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.antril.check.symbols import FieldSymbol
    from larva.antril.lower.naming import Names

MOST_SCALARS = 4
"""A value with more stays in memory, and travels as its address."""

MOST_BYTES = 1 << 30
MOST_REFERENCES = 1 << 20
LARGEST_ALIGNMENT = 16
LENGTH_SIZE = 4

Leaf = tuple[int, ir.Type, str]
"""A scalar in a value: its offset, its type, and its alias, which is empty if it takes that of the whole."""


class TooLarge(Exception):
    def __init__(self, type: Type, what: str) -> None:
        super().__init__(f"`{type}` holds more than {what}")
        self.span = type.symbol.span if isinstance(type, Named) and not type.symbol.is_library else None


def _limit(type: Type, size: int, references: int) -> None:
    if size > MOST_BYTES:
        raise TooLarge(type, f"{MOST_BYTES:,} bytes")
    if references > MOST_REFERENCES:
        raise TooLarge(type, f"{MOST_REFERENCES:,} references")


class Part:
    """Where something lies in a value or object. `leaves` selects its scalars among those of a small value."""

    __slots__ = ("alias", "leaves", "offset", "type")

    def __init__(self, type: Type, offset: int, alias: ir.Alias, leaves: slice = slice(0)) -> None:
        self.type = type
        self.offset = offset
        self.alias = alias
        self.leaves = leaves


class Shape:
    """`parts` are a value's fields, or a nullable's payload and flag. `types` are what it travels as."""

    __slots__ = ("is_large", "layout", "leaves", "parts", "size", "types")

    def __init__(self, layout: ir.Layout, leaves: Sequence[Leaf] | None, parts: Sequence[Part] = ()) -> None:
        self.layout = layout
        self.size = layout.size
        self.is_large = leaves is None
        self.leaves = leaves or ()
        self.parts = parts
        self.types = (ir.PTR,) if leaves is None else tuple(type for _, type, _ in leaves)


class ObjectLayout:
    """The fields of an object, placed as they are added."""

    def __init__(self, shapes: Shapes, base: ObjectLayout | None = None) -> None:
        self.shapes = shapes
        self.end: int = base.end if base else ir.HEADER_SIZE
        self.references: list[int] = list(base.references) if base else []
        self.fields: dict[FieldSymbol, Part] = {}
        self.length_offset = ir.HEADER_SIZE
        self.element: ir.Layout | None = None

    def add(self, type: Type, alias: str) -> Part:
        layout = self.shapes.of(type).layout
        offset = self.reserve(layout.size, layout.align)
        self.references += [offset + reference for reference in layout.references]
        return Part(type, offset, alias)

    def reserve(self, size: int, align: int) -> int:
        (offset,), _, _ = place_fields([(size, align)], pack=ir.HEADER_SIZE, start=self.end)
        self.end = offset + size
        return offset

    def end_with(self, element: Type, dimensions: int = 0) -> int:
        """Add a length, that of each dimension, and a run of elements. Gives where those start."""
        self.element = self.shapes.of(element).layout
        self.length_offset = self.reserve(LENGTH_SIZE * (1 + dimensions), LENGTH_SIZE)
        return self.reserve(0, self.element.align)

    @property
    def layout(self) -> ir.Layout:
        return ir.Layout(self.end, ir.HEADER_SIZE, tuple(self.references))


class Shapes:
    def __init__(self, pointer_size: int, names: Names) -> None:
        self.pointer_size = pointer_size
        self.names = names
        self._shapes: dict[Type, Shape] = {VOID: Shape(ir.Layout(0, 1), [])}
        self._objects: dict[Type, ObjectLayout] = {}

    def of(self, type: Type) -> Shape:
        shape = self._shapes.get(type)
        if shape is None:
            shape = self._shapes[type] = self._compute(type)
            _limit(type, shape.size, len(shape.layout.references))
        return shape

    def scalar(self, type: Type) -> ir.Type:
        return self.of(type).types[0]

    def count(self, type: FixedArray) -> int:
        count = type.count
        for measured in type.measured:
            count *= self.of(measured).size
        return count

    def _compute(self, type: Type) -> Shape:
        if is_null_pointer(type) or type.is_reference:
            return self._scalar(ir.REF)
        if type.is_pointer or isinstance(type, Borrow):
            return self._scalar(ir.PTR)
        storage = folding.storage(type)
        if storage:
            return self._scalar(ir.BOOL if type is BOOL else (FLOATS if storage.is_float else INTEGERS)[storage.bits])
        if isinstance(type, Nullable):
            return self._aggregate([type.target, BOOL], ["", ""], attributes.ValueLayout())
        if isinstance(type, FixedArray):
            element, count = self.of(type.element).layout, self.count(type)
            _limit(type, count * element.size, count * len(element.references))
            starts = range(0, count * element.size, element.size) if element.references else ()
            references = tuple(start + reference for start in starts for reference in element.references)
            return Shape(ir.Layout(count * element.size, element.align, references), None)
        assert isinstance(type, Named)
        aliases = [self.names.field(type, field) for field in type.symbol.fields]
        return self._aggregate(field_types(type), aliases, attributes.value_layout(type.symbol))

    def _scalar(self, type: ir.Type) -> Shape:
        size = type.size(self.pointer_size)
        return Shape(ir.Layout(size, min(size, LARGEST_ALIGNMENT), (0,) if type is ir.REF else ()), [(0, type, "")])

    def _aggregate(self, types: list[Type], aliases: list[str], written: attributes.ValueLayout) -> Shape:
        shapes = [self.of(type) for type in types]
        offsets, size, align = place_fields([(each.size, each.layout.align) for each in shapes], pack=written.pack)
        if written.offsets is not None:
            offsets = written.offsets
            size = max((offset + shape.size for offset, shape in zip(offsets, shapes, strict=True)), default=0)
        size = -(-max(size, written.size) // align) * align
        leaves: list[Leaf] = []
        parts = []
        references: list[int] = []
        for type, shape, offset, alias in zip(types, shapes, offsets, aliases, strict=True):
            selected = slice(len(leaves), len(leaves) + len(shape.leaves))
            parts.append(Part(type, offset, alias if written.offsets is None else None, selected))
            leaves += [(offset + inner, scalar, own or alias) for inner, scalar, own in shape.leaves]
            references += [offset + reference for reference in shape.layout.references]
        is_opaque = written.offsets is not None or written.size > 0 or any(shape.is_large for shape in shapes)
        is_large = is_opaque or len(leaves) > MOST_SCALARS
        return Shape(ir.Layout(size, align, tuple(references)), None if is_large else leaves, parts)

    def object_of(self, type: Type) -> ObjectLayout:
        """The layout of an array or of an instance of a class."""
        found = self._objects.get(type)
        if found is None:
            if isinstance(type, Array):
                found = ObjectLayout(self)
                found.end_with(type.element, type.rank if type.rank > 1 else 0)
            else:
                assert isinstance(type, Named)
                found = self._instance(type)
                _limit(type, found.end, len(found.references))
            self._objects[type] = found
        return found

    def _instance(self, type: Named) -> ObjectLayout:
        layout = ObjectLayout(self, self.object_of(type.base) if type.base else None)
        fields = list(zip(type.symbol.fields, field_types(type), strict=True))
        # Nothing outside can see an object's layout, so the widest fields go first and leave no gaps.
        fields.sort(key=lambda pair: 0 if is_tail(pair[1]) else -min(self.of(pair[1]).layout.align, ir.HEADER_SIZE))
        for field, field_type in fields:
            if is_tail(field_type):
                layout.fields[field] = Part(field_type, layout.end_with(field_type.parts[0]), "")
            else:
                layout.fields[field] = layout.add(field_type, self.names.field(type, field))
        return layout

    def field(self, owner: Named, field: FieldSymbol) -> Part:
        if owner.is_value:
            return self.of(owner).parts[owner.symbol.field_positions[field]]
        return self.object_of(owner).fields[field]

    def element_alias(self, element: Type) -> str:
        """Arrays never convert, so those of different references cannot overlap."""
        return self.names.type(element) + "[]" if self.of(element).layout.references else "[]"


def is_null_pointer(type: Type) -> bool:
    """Whether it is a nullable that needs no flag."""
    return isinstance(type, Nullable) and type.target.is_reference
