"""The names and payloads of enum members."""

from __future__ import annotations

from larva import ir
from larva.antril.check import constants, typed
from larva.antril.check.types import Named, Type, nullable_of
from larva.antril.lower import calls, structural
from larva.antril.lower.emitter import Emitter
from larva.antril.lower.places import Value


def _look_up(em: Emitter, enum: Named, name: str, type: Type, table: dict[int, typed.Expr], member: Value) -> Value:
    """The entry of `table` for a member, or zero."""

    def write(em: Emitter) -> None:
        blocks, other = {number: ir.Block() for number in table}, ir.Block()
        em.b.switch(em.function.parameters[0], blocks, other)
        for block, value in zip([*blocks.values(), other], [*table.values(), typed.Default(type)], strict=True):
            em.b.enter(block)
            em.give(type, em.value(value))

    return calls.call_helper(em, f"{em.unit.names.type(enum)}.{name}", [enum], type, write, member)


def name_of(em: Emitter, enum: Named, member: Value) -> Value:
    table: dict[int, typed.Expr] = {}
    for each in constants.enum_members(enum.symbol):
        table.setdefault(constants.number_of(each), typed.Constant(em.program.string, each.name.encode()))
    return _look_up(em, enum, "$name", nullable_of(em.program.string), table, member)


def payload_of(em: Emitter, enum: Named, member: Value) -> Value:
    type, payloads = enum.symbol.payload, _payloads(enum)
    assert type
    em.b.check_index(member[0], ir.constant(ir.I32, len(payloads)))
    return _look_up(em, enum, "$payload", type, dict(enumerate(payloads)), member)


def _payloads(enum: Named) -> list[typed.Expr]:
    members = constants.enum_members(enum.symbol)
    for member in members:
        constants.value_of(member)
    return [member.payload for member in members if member.payload]


def member_with(em: Emitter, enum: Named, value: Value) -> Value:
    type = enum.symbol.payload
    assert type

    def write(em: Emitter) -> None:
        wanted = em.holding(type, em.parameter(type))
        for position, candidate in enumerate(_payloads(enum)):
            found, other = ir.Block(), ir.Block()
            em.b.branch(structural.same_value(em, wanted, em.place(candidate)), found, other)
            em.b.enter(found)
            em.b.ret(ir.constant(ir.I32, position))
            em.b.enter(other)
        em.b.ret(ir.constant(ir.I32, -1))

    return calls.call_helper(em, f"{em.unit.names.type(enum)}.$member", [type], enum, write, value)
