"""Arrays, `fixed` fields and indexed pointers."""

from __future__ import annotations

from larva import ir
from larva.antril.check import folding, typed
from larva.antril.check.bodies import is_tail
from larva.antril.check.types import I32, Array, FixedArray, Named, Type
from larva.antril.lower import calls
from larva.antril.lower.emitter import Emitter, computes, locates
from larva.antril.lower.places import Memory, Place, Value
from larva.antril.lower.shapes import LENGTH_SIZE
from larva.ir import ops

_INVALID_LENGTH = "invalid array length "
_SHORTEST_TABLE = 8  # literals with this many constants are copied from static data


def length_of(em: Emitter, array: ir.Instr, dimension: int | None = None) -> ir.Instr:
    offset = ir.HEADER_SIZE if dimension is None else _dimension_offset(dimension)
    return em.b.emit(ops.LENGTH, ir.I32, [array], offset)


def _dimension_offset(dimension: int) -> int:
    return ir.HEADER_SIZE + LENGTH_SIZE * (1 + dimension)


def element_at(em: Emitter, type: Array, array: ir.Instr, index: ir.Instr) -> Memory:
    """The element at an index that is known to be in range, counted row by row."""
    return _element(
        em, type.element, array, em.shapes.object_of(type).end, index, em.shapes.element_alias(type.element)
    )


def _element(em: Emitter, element: Type, base: ir.Instr, offset: int, index: ir.Instr, alias: ir.Alias) -> Memory:
    size = em.shapes.of(element).size
    if index.op is ops.CONST and 0 <= offset + index.data * size < 1 << 20:
        return Memory(element, base, offset + index.data * size, alias)
    return Memory(element, em.b.index(base, em.b.resize(index, ir.I64, signed=False), size, offset), 0, alias)


def _index(em: Emitter, node: typed.Expr, may_be_i32: bool = True) -> ir.Instr:
    """An index as an i32 where that holds every value of its type, and else as an i64."""
    b, index, type = em.b, em.scalar(node), folding.storage(em.concrete(node.type))
    assert type
    if may_be_i32 and I32.holds(type.maximum):
        return b.resize(index, ir.I32, type.is_signed)
    narrow = b.resize(index, ir.I64, type.is_signed)
    if type.bits <= 64:
        return narrow
    fits = b.compare(ops.EQ, b.resize(narrow, index.type, type.is_signed), index)
    return b.select(fits, narrow, ir.constant(ir.I64, -1))


def _check(em: Emitter, index: ir.Instr, length: ir.Instr) -> None:
    em.b.check_index(index, em.b.resize(length, index.type, signed=False))


def _fixed(em: Emitter, node: typed.Expr) -> tuple[Memory, ir.Instr]:
    """Where a `fixed` field starts, and its length."""
    place = em.place(node)
    assert isinstance(place, Memory) and isinstance(place.type, FixedArray) and isinstance(node, typed.Field)
    if not is_tail(place.type):
        return place, ir.constant(ir.I32, em.shapes.count(place.type))
    offset = em.shapes.object_of(node.owner.specialise(em.bindings)).length_offset
    return place, em.b.emit(ops.LENGTH, ir.I32, [place.base], offset)


@locates(typed.Element)
def _locate_element(em: Emitter, node: typed.Element) -> Place:
    b, type = em.b, em.concrete(node.target.type)
    if isinstance(type, FixedArray):
        place, length = _fixed(em, node.target)
        index = _index(em, node.indices[0])
        em.at(node.span)
        _check(em, index, length)
        alias = None if place.alias is None else em.shapes.element_alias(type.element)
        return _element(em, type.element, place.base, place.offset, index, alias)
    base = em.scalar(node.target)
    if not isinstance(type, Array):
        return _element(em, type.parts[0], base, 0, _index(em, node.indices[0], may_be_i32=False), None)
    indices = [_index(em, index) for index in node.indices]
    if node.is_in_range:
        return element_at(em, type, base, indices[0])
    em.at(node.span)
    b.check_null(base)
    if type.rank == 1:
        _check(em, indices[0], length_of(em, base))
        return element_at(em, type, base, indices[0])
    position = None
    for dimension, index in enumerate(indices):
        length = length_of(em, base, dimension)
        _check(em, index, length)
        wide = b.resize(index, ir.I64, signed=False)
        if position:
            row = b.emit(ops.MUL, ir.I64, [position, b.resize(length, ir.I64, signed=False)], True)
            wide = b.emit(ops.ADD, ir.I64, [row, wide], True)
        position = wide
    assert position
    return element_at(em, type, base, position)


@computes(typed.Length)
def _length(em: Emitter, node: typed.Length) -> Value:
    b, type = em.b, em.concrete(node.target.type)
    if not isinstance(type, Array):
        return [_fixed(em, node.target)[1]]
    array = calls.instance(em, node.target, node.span)
    if node.dimension is None:
        return [length_of(em, array)]
    dimension = em.scalar(node.dimension)
    b.check_index(dimension, ir.constant(ir.I32, type.rank))
    length = length_of(em, array, 0 if type.rank > 1 else None)
    for other in range(1, type.rank):
        length = b.select(b.compare(ops.EQ, dimension, ir.constant(ir.I32, other)), length_of(em, array, other), length)
    return [length]


def require_length(em: Emitter, is_invalid: ir.Instr, length: ir.Instr) -> None:
    em.b.panic_if(is_invalid, _INVALID_LENGTH, em.b.resize(length, ir.I64, signed=True))


def allocate(em: Emitter, cls: ir.Class, count: ir.Instr, is_zeroed: bool = True) -> ir.Instr:
    require_length(em, em.b.compare(ops.SLT, count, ir.constant(ir.I32, 0)), count)
    assert cls.element
    if is_zeroed or cls.element.references:
        return em.b.new(cls, count)
    return em.b.emit(ops.NEW_UNZEROED, ir.REF, [count], cls)


@computes(typed.Allocate)
def _allocate_with_tail(em: Emitter, node: typed.Allocate) -> Value:
    type, count = em.concrete(node.type), em.scalar(node.count)
    assert isinstance(type, Named)
    em.at(node.span)
    return [
        allocate(em, em.unit.classes.instantiate(type), count, is_zeroed=type.symbol is not em.program.string.symbol)
    ]


@computes(typed.NewArray)
def _new_array(em: Emitter, node: typed.NewArray) -> Value:
    b, type, items = em.b, em.concrete(node.type), node.items or []
    assert isinstance(type, Array)
    lengths = [em.scalar(length) for length in node.lengths]
    constants = [item for item in items if isinstance(item, typed.Constant)]
    is_table = len(constants) == len(items) >= _SHORTEST_TABLE
    # A few items are evaluated first, so that they are stored in a fresh object and need no barrier.
    early = [em.value(item) for item in items] if len(items) < _SHORTEST_TABLE else []
    em.at(node.span)
    array = allocate(em, em.unit.classes.of(type), _product(em, lengths), is_zeroed=not items)
    for dimension, length in enumerate(lengths if type.rank > 1 else ()):
        b.store(array, length, _dimension_offset(dimension), "length")
    if is_table:
        table, first = em.unit.data.table(type.element, constants), element_at(em, type, array, ir.constant(ir.I32, 0))
        b.copy(first.address(em), table, em.shapes.of(type.element).layout, ir.constant(ir.I64, len(items)))
        return [array]
    for index, item in enumerate(items):
        value = early[index] if early else em.value(item)
        element_at(em, type, array, ir.constant(ir.I32, index)).store(em, value)
    return [array]


def _product(em: Emitter, lengths: list[ir.Instr]) -> ir.Instr:
    if len(lengths) == 1:
        return lengths[0]
    b, limit = em.b, ir.constant(ir.I64, I32.maximum)
    total = ir.constant(ir.I64, 1)
    for length in lengths:
        require_length(em, b.compare(ops.SLT, length, ir.constant(ir.I32, 0)), length)
        # Capped at each step, so that it cannot wrap before a later zero or the final check.
        capped = b.select(b.compare(ops.SLT, limit, total), ir.constant(ir.I64, I32.maximum + 1), total)
        total = b.binary(ops.MUL, capped, b.resize(length, ir.I64, signed=True))
    require_length(em, b.compare(ops.SLT, limit, total), total)
    return b.resize(total, ir.I32, signed=True)
