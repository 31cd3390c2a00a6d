"""The operations that the library asks the compiler for, by `extern("intrinsic.NAME")`."""

from __future__ import annotations

from larva import ir
from larva.antril.check import folding, traits
from larva.antril.check.hierarchy import Instance
from larva.antril.check.types import F128, Array, Named, Type
from larva.antril.lower import arrays, calls, conversions, enums, races, structural
from larva.antril.lower.emitter import TRUE, Emitter
from larva.antril.lower.places import Memory, Value
from larva.ir import ops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Intrinsic = Callable[[Emitter, Instance, list[Value]], Value]


def intrinsic(name: str) -> Callable[[Intrinsic], Intrinsic]:
    return lambda rule: calls.INTRINSICS.setdefault("intrinsic." + name, rule)


def _question(answer: Callable[..., bool]) -> Intrinsic:
    return lambda em, callee, values: [ir.constant(ir.BOOL, answer(*callee.arguments))]


def _operation(op: ops.Op) -> Intrinsic:
    def rule(em: Emitter, callee: Instance, values: list[Value]) -> Value:
        operands = [value[0] for value in values]
        if op.is_pure:
            return [em.b.compute(op, operands[0].type, operands)]
        em.b.emit(op, ir.VOID, operands)
        return []

    return rule


def _is_signed(type: Type) -> bool:
    storage = folding.storage(type)
    return storage is not None and storage.is_signed


_QUESTIONS: dict[str, Callable[..., bool]] = {
    "same_type": lambda first, second: first is second,
    "is_float": lambda type: type.is_float,
    "is_f128": lambda type: type is F128,
    "is_integer": lambda type: type.is_integer,
    "is_signed": _is_signed,
    "is_bitflag": traits.is_bitflag,
    "has_references": traits.holds_reference,
}
_OPERATIONS = {
    "sqrt": ops.SQRT,
    "floor": ops.FLOOR,
    "ceiling": ops.CEILING,
    "truncate": ops.FTRUNCATE,
    "round_even": ops.ROUND_EVEN,
    "abs": ops.FABS,
    "leading_zeros": ops.LEADING_ZEROS,
    "trailing_zeros": ops.TRAILING_ZEROS,
    "rotate_left": ops.ROTATE_LEFT,
    "copy_bytes": ops.MOVE_BYTES,
    "fill_bytes": ops.FILL_BYTES,
}
for _name, _answer in _QUESTIONS.items():
    intrinsic(_name)(_question(_answer))
for _name, _op in _OPERATIONS.items():
    intrinsic(_name)(_operation(_op))


@intrinsic("reinterpret")
def _reinterpret(em: Emitter, callee: Instance, values: list[Value]) -> Value:
    types = em.shapes.of(callee.result).types
    return [
        scalar if scalar.type is type else em.b.compute(ops.BITCAST, type, [scalar])
        for scalar, type in zip(values[0], types, strict=True)
    ]


@intrinsic("convert")
def _convert(em: Emitter, callee: Instance, values: list[Value]) -> Value:
    return conversions.convert(em, em.holding(callee.parameters[0], values[0]), callee.result)


@intrinsic("unlikely")
def _unlikely(em: Emitter, callee: Instance, values: list[Value]) -> Value:
    return values[0]


# Arrays


def _element(em: Emitter, callee: Instance, array: Value, index: Value, count: Value | None = None) -> Memory:
    type = callee.parameters[0]
    assert isinstance(type, Array)
    races.check(em, array[0], index[0], count[0] if count else None)
    return arrays.element_at(em, type, array[0], index[0])


def _count(em: Emitter, count: Value) -> ir.Instr:
    return em.b.resize(count[0], ir.I64, signed=False)


@intrinsic("elements")
def _elements(em: Emitter, callee: Instance, values: list[Value]) -> Value:
    return [em.b.offset(values[0][0], em.shapes.object_of(callee.parameters[0]).end)]


@intrinsic("elements_at")
def _elements_at(em: Emitter, callee: Instance, values: list[Value]) -> Value:
    return [_element(em, callee, *values).address(em)]


@intrinsic("get")
def _get(em: Emitter, callee: Instance, values: list[Value]) -> Value:
    return _element(em, callee, *values).load(em)


@intrinsic("set")
def _set(em: Emitter, callee: Instance, values: list[Value]) -> Value:
    _element(em, callee, *values[:2]).store(em, values[2])
    return []


@intrinsic("uninitialized")
def _uninitialized(em: Emitter, callee: Instance, values: list[Value]) -> Value:
    return [arrays.allocate(em, em.unit.classes.of(callee.result), values[0][0], is_zeroed=False)]


@intrinsic("move")
def _move(em: Emitter, callee: Instance, values: list[Value]) -> Value:
    source, target = _element(em, callee, values[0], values[1], values[4]), _element(em, callee, *values[2:])
    em.b.copy(target.address(em), source.address(em), em.shapes.of(source.type).layout, _count(em, values[4]))
    return []


@intrinsic("clear")
def _clear(em: Emitter, callee: Instance, values: list[Value]) -> Value:
    first = _element(em, callee, *values)
    em.b.clear(first.address(em), em.shapes.of(first.type).layout, _count(em, values[2]))
    return []


@intrinsic("panic_index")
def _panic_index(em: Emitter, callee: Instance, values: list[Value]) -> Value:
    em.b.check_index(values[0][0], values[1][0])
    em.b.unreachable()
    return []


@intrinsic("panic_length")
def _panic_length(em: Emitter, callee: Instance, values: list[Value]) -> Value:
    arrays.require_length(em, TRUE, values[0][0])
    em.b.unreachable()
    return []


# Records, classes and enums


@intrinsic("equals")
def _equals(em: Emitter, callee: Instance, values: list[Value]) -> Value:
    return [structural.equal(em, *[em.holding(callee.arguments[0], value) for value in values])]


@intrinsic("hash")
def _hash(em: Emitter, callee: Instance, values: list[Value]) -> Value:
    return [structural.hash_of(em, em.holding(callee.arguments[0], values[0]))]


@intrinsic("key_hash")
def _key_hash(em: Emitter, callee: Instance, values: list[Value]) -> Value:
    key = em.holding(callee.arguments[0], values[0])
    if key.type.is_reference:
        em.b.check_null(values[0][0])
    return [structural.key_hash(em, key)]


@intrinsic("text")
def _text(em: Emitter, callee: Instance, values: list[Value]) -> Value:
    return [structural.text_of(em, em.holding(callee.arguments[0], values[0]))]


@intrinsic("class_name")
def _class_name(em: Emitter, callee: Instance, values: list[Value]) -> Value:
    return em.results(em.b.call_method(em.unit.classes.name_method(), *values[0]))


@intrinsic("enum_name")
def _enum_name(em: Emitter, callee: Instance, values: list[Value]) -> Value:
    enum = callee.arguments[0]
    assert isinstance(enum, Named)
    return enums.name_of(em, enum, values[0])
