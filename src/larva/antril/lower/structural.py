"""What records do with their fields: compare, hash and print them."""

from __future__ import annotations

from larva import ir
from larva.antril.check import declared_operators, folding, traits
from larva.antril.check.hierarchy import Instance, plain_method
from larva.antril.check.types import BOOL, U64, Array, FixedArray, Named, Nullable, Type, array_of
from larva.antril.lower import arrays, calls, strings
from larva.antril.lower.emitter import FALSE, TRUE, Emitter
from larva.antril.lower.nullables import is_present, payload
from larva.antril.lower.places import Memory, Place, Value, field_of
from larva.ir import ops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_FIRST_HASH = 17
_HASH_FACTOR = 31
_KEY_FACTOR = 0xF1357AEA2E62A9C5


def _fields(em: Emitter, record: Place) -> list[Place]:
    type = record.type
    assert isinstance(type, Named)
    parts = [em.shapes.field(type, field) for field in type.symbol.fields]
    if type.is_value:
        return [record.part(part) for part in parts]
    (instance,) = record.load(em)
    return [field_of(instance, part) for part in parts]


def write_record_member(em: Emitter, member: Instance) -> None:
    b, name, type = em.b, member.function.name, member.function.owner_type(member.arguments)
    assert isinstance(type, Named)
    (address,) = em.parameter(em.program.any)
    this = Memory(type, address, is_stable=True) if type.is_value else em.holding(type, [address])
    if name == "Equals":
        other = em.parameter(type)
        if type.is_reference:
            b.check_null(other[0])
        b.ret(equal_fields(em, this, em.holding(type, other)))
    elif name == "Hash":
        total = ir.constant(ir.I64, _FIRST_HASH)
        for place in _fields(em, this):
            total = b.binary(ops.ADD, b.binary(ops.MUL, total, ir.constant(ir.I64, _HASH_FACTOR)), hash_of(em, place))
        b.ret(total)
    else:
        symbol = type.symbol
        is_tuple = symbol.is_library and symbol.name.endswith("Tuple")
        pieces: list[bytes | ir.Instr] = [b"(" if is_tuple else symbol.name.encode() + b" { "]
        for index, (field, place) in enumerate(zip(symbol.fields, _fields(em, this), strict=True)):
            pieces += [b", " if index else b"", b"" if is_tuple else field.name.encode() + b" = ", text_of(em, place)]
        b.ret(strings.join(em, [*pieces, b")" if is_tuple else b" }" if symbol.fields else b"}"]))


def equal_fields(em: Emitter, left: Place, right: Place) -> ir.Instr:
    type = left.type

    def write(em: Emitter) -> None:
        sides = [_fields(em, em.holding(type, em.parameter(type))) for _ in range(2)]
        different = ir.Block()
        for pair in zip(*sides, strict=True):
            rest = ir.Block()
            em.b.branch(equal(em, *pair), rest, different)
            em.b.enter(rest)
        em.b.ret(TRUE)
        em.b.enter(different)
        em.b.ret(FALSE)

    name = f"{em.unit.names.type(type)}.$equal"
    return calls.call_helper(em, name, [type, type], BOOL, write, left.load(em) + right.load(em))[0]


def same_value(em: Emitter, left: Place, right: Place) -> ir.Instr:
    """As `equal`, but a plain value that cannot compare itself is compared field by field."""
    type = left.type
    return equal_fields(em, left, right) if type.is_value and not _comparison(em, type) else equal(em, left, right)


def _comparison(em: Emitter, type: Type) -> Instance | None:
    found = plain_method(em.program, type, "Equals", type) or declared_operators.operator(
        em.program, "==", [type, type]
    )
    return found if found and found.result is BOOL else None


def equal_or_both_null(em: Emitter, left: Place, right: Place, compare: Callable[[Place, Place], ir.Instr]) -> ir.Instr:
    b, first, second = em.b, is_present(em, left), is_present(em, right)
    return em.either(
        BOOL,
        b.binary(ops.AND, first, second),
        lambda: [compare(payload(em, left), payload(em, right))],
        lambda: [b.compare(ops.EQ, first, second)],
    )[0]


def equal(em: Emitter, left: Place, right: Place) -> ir.Instr:
    if isinstance(left.type, Nullable) and not left.type.target.is_reference:
        return equal_or_both_null(em, left, right, lambda *sides: equal(em, *sides))
    if isinstance(left.type, Nullable) or left.type.is_reference:
        return equal_or_both_null(em, left, right, lambda *sides: _equal_present(em, *sides))
    return _equal_present(em, left, right)


def _equal_present(em: Emitter, left: Place, right: Place) -> ir.Instr:
    b, type = em.b, left.type
    if isinstance(type, Array | FixedArray):
        (same,) = calls.call(em, em.unit.hook("ArrayEquals", type.element), [_flat(em, left), _flat(em, right)])
        for dimension in range(1, type.rank) if isinstance(type, Array) else ():
            lengths = [arrays.length_of(em, side.load(em)[0], dimension) for side in (left, right)]
            same = b.binary(ops.AND, same, b.compare(ops.EQ, *lengths))
        return same
    method = None if folding.storage(type) and not type.is_float else _comparison(em, type)
    if method and method.function.is_static:
        return calls.call(em, method, left.load(em) + right.load(em))[0]
    if method:
        return calls.call_on(em, _copy_if_value(em, left), method, right.load(em))[0]
    return (
        FALSE if type.is_value else b.compare(ops.FEQ if type.is_float else ops.EQ, left.load(em)[0], right.load(em)[0])
    )


def _copy_if_value(em: Emitter, place: Place) -> Place:
    """A receiver whose method cannot change the record that it came from."""
    if not place.type.is_value:
        return place
    copy = em.temporary(place.type)
    copy.store(em, place.load(em))
    return copy


def _flat(em: Emitter, place: Place) -> ir.Instr:
    """The elements of any kind of array, as an array of rank 1."""
    type = place.type
    assert isinstance(type, Array | FixedArray)
    zero, flat_type = ir.constant(ir.I32, 0), array_of(type.element)
    if isinstance(type, FixedArray):
        source, count = place.address(em), ir.constant(ir.I32, em.shapes.count(type))
    else:
        (array,) = place.load(em)
        if type.rank == 1:
            return array
        source, count = arrays.element_at(em, type, array, zero).address(em), arrays.length_of(em, array)
    assert isinstance(flat_type, Array)
    flat = em.b.new(em.unit.classes.of(flat_type), count)
    target = arrays.element_at(em, flat_type, flat, zero).address(em)
    em.b.copy(target, source, em.shapes.of(type.element).layout, em.b.resize(count, ir.I64, signed=False))
    return flat


def _summary(
    em: Emitter, place: Place, name: str, hook: str, result: Type, if_null: ir.Instr, if_unable: ir.Instr
) -> ir.Instr:
    """What a field's method `name` gives, or for an array the library's `hook`."""
    inside = payload(em, place)
    type = inside.type

    def present() -> Value:
        if isinstance(type, Nullable):
            return [_summary(em, inside, name, hook, result, if_null, if_unable)]
        if isinstance(type, Array | FixedArray):
            return calls.call(em, em.unit.hook(hook, type.element), [_flat(em, inside)])
        method = plain_method(em.program, type, name)
        if method is None or method.result is not result:
            return [if_unable]
        return calls.call_on(em, _copy_if_value(em, inside), method, [])

    return em.either(result, TRUE if place.type.is_pointer else is_present(em, place), present, lambda: [if_null])[0]


def hash_of(em: Emitter, place: Place) -> ir.Instr:
    zero = ir.constant(ir.I64, 0)
    return _summary(em, place, "Hash", "ArrayHash", U64, zero, zero)


def key_hash(em: Emitter, place: Place) -> ir.Instr:
    """The hash that tables use. A record's own is fixed by the language, and gives (0, 31) and (1, 0) the same."""
    inside, zero = payload(em, place), ir.constant(ir.I64, 0)
    type = inside.type

    def write(em: Emitter) -> None:
        b, total = em.b, zero
        for field in _fields(em, em.holding(type, em.parameter(type))):
            total = b.binary(ops.ADD, b.binary(ops.MUL, total, ir.constant(ir.I64, _KEY_FACTOR)), key_hash(em, field))
        b.ret(total)

    def present() -> Value:
        if type is em.program.string:
            return calls.call(em, em.unit.hook("TextHash"), inside.load(em))
        return calls.call_helper(em, f"{em.unit.names.type(type)}.$key", [type], U64, write, inside.load(em))

    if type is not em.program.string and not _is_compared_by_fields(em, type):
        return hash_of(em, place)
    return em.either(U64, is_present(em, place), present, lambda: [zero])[0]


def _is_compared_by_fields(em: Emitter, type: Type) -> bool:
    if not traits.is_record(type):
        return False
    members = plain_method(em.program, type, "Equals", type), plain_method(em.program, type, "Hash")
    return all(member and member.function.kind == "record_member" for member in members)


def text_of(em: Emitter, place: Place) -> ir.Instr:
    string = em.unit.data.string
    return _summary(em, place, "ToString", "ArrayText", em.program.string, string(b"null"), string(b"?"))
