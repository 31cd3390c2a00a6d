"""Where a value is kept: in memory, in SSA variables, or nowhere but in the instructions that computed it."""

from __future__ import annotations

from larva import ir

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.antril.check.types import Type
    from larva.antril.lower.emitter import Emitter
    from larva.antril.lower.shapes import Part

Value = list[ir.Instr]
"""The scalars of a small value, or the address of a large one that nothing changes any more."""


class Place:
    __slots__ = ("type",)
    type: Type

    def load(self, em: Emitter) -> Value:
        raise NotImplementedError

    def store(self, em: Emitter, value: Value) -> None:
        raise NotImplementedError

    def part(self, part: Part) -> Place:
        raise NotImplementedError

    def address(self, em: Emitter) -> ir.Instr:
        """Its address if it has one, and else that of a copy."""
        copy = em.temporary(self.type)
        copy.store(em, self.load(em))
        return copy.base


class Memory(Place):
    """With `is_stable` nothing changes it while its value is in use, so a large one need not be copied to be read."""

    __slots__ = ("alias", "base", "is_stable", "offset")

    def __init__(
        self, type: Type, base: ir.Instr, offset: int = 0, alias: ir.Alias = "", is_stable: bool = False
    ) -> None:
        self.type = type
        self.base = base
        self.offset = offset
        self.alias = alias
        self.is_stable = is_stable

    def load(self, em: Emitter) -> Value:
        shape, alias = em.shapes.of(self.type), self.alias
        if not shape.is_large:
            return [
                em.b.load(type, self.base, self.offset + offset, None if alias is None else own or alias)
                for offset, type, own in shape.leaves
            ]
        if self.is_stable:
            return [self.address(em)]
        copy = em.temporary(self.type)
        copy.store(em, [self.address(em)])
        return [copy.base]

    def store(self, em: Emitter, value: Value) -> None:
        shape, alias = em.shapes.of(self.type), self.alias
        if shape.is_large:
            em.b.copy(self.address(em), value[0], shape.layout)
            return
        for scalar, (offset, _, own) in zip(value, shape.leaves, strict=True):
            em.b.store(self.base, scalar, self.offset + offset, None if alias is None else own or alias)

    def part(self, part: Part) -> Memory:
        alias = None if self.alias is None or part.alias is None else part.alias or self.alias
        return Memory(part.type, self.base, self.offset + part.offset, alias, self.is_stable)

    def address(self, em: Emitter) -> ir.Instr:
        return em.b.offset(self.base, self.offset)


class Variables(Place):
    __slots__ = ("variables",)

    def __init__(self, type: Type, variables: Sequence[ir.Variable]) -> None:
        self.type = type
        self.variables = variables

    def load(self, em: Emitter) -> Value:
        return [em.b.read(variable) for variable in self.variables]

    def store(self, em: Emitter, value: Value) -> None:
        for variable, scalar in zip(self.variables, value, strict=True):
            em.b.write(variable, scalar)

    def part(self, part: Part) -> Place:
        return Variables(part.type, self.variables[part.leaves])


class Computed(Place):
    """A small value that cannot be assigned."""

    __slots__ = ("value",)

    def __init__(self, type: Type, value: Value) -> None:
        self.type = type
        self.value = value

    def load(self, em: Emitter) -> Value:
        return self.value

    def part(self, part: Part) -> Place:
        return Computed(part.type, self.value[part.leaves])


def field_of(instance: ir.Instr, part: Part) -> Memory:
    return Memory(part.type, instance, part.offset, part.alias)
