"""IR for the pointer, for reading and writing cells, and for computing with them."""

from __future__ import annotations

from larva.brainfuck.polynomials import NOT_ZERO, Lookup
from larva.ir import I64, PTR, VOID, Block, Builder, Instr, Variable, constant, ops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.brainfuck.machine import Machine
    from larva.brainfuck.polynomials import Polynomial


class Cells:
    """The tape as one function sees it. Cells are named by their offsets from the pointer.

    `values` and `checked` hold for the path that leads to the builder's block: where paths meet, call `forget`.
    """

    __slots__ = ("_bounds", "_pointer", "builder", "checked", "machine", "registers", "values")

    def __init__(self, machine: Machine, builder: Builder, pointer: Instr) -> None:
        self.machine = machine
        self.builder = builder
        self.registers: dict[int, Variable] = {}  # cells that are not in memory while a loop runs
        self.values: dict[int, Instr] = {}  # cells already loaded or stored
        self.checked = range(0)  # cells known to be on the tape
        self._bounds = machine.bounds(builder) if machine.checks_bounds else None
        self._pointer = Variable(PTR)
        builder.write(self._pointer, pointer)

    @property
    def pointer(self) -> Instr:
        return self.builder.read(self._pointer)

    def address(self, offset: int, pointer: Instr | None = None) -> Instr:
        return self.builder.offset(pointer or self.pointer, offset * self.machine.cell_size)

    def move_to(self, pointer: Instr) -> None:
        self.builder.write(self._pointer, pointer)
        self.forget()

    def move_by(self, shift: int) -> None:
        self.builder.write(self._pointer, self.address(shift))
        self.values = {offset - shift: value for offset, value in self.values.items()}
        self.checked = range(self.checked.start - shift, self.checked.stop - shift)

    def forget(self, tested: int | None = None) -> None:
        """Paths meet here, all of which have read the cell `tested`."""
        self.values = {}
        self.checked = range(0) if tested is None else range(tested, tested + 1)

    def load(self, offset: int) -> Instr:
        if offset in self.registers:
            return self.builder.read(self.registers[offset])
        return self.values.get(offset) or self.reload(offset, "")

    def reload(self, offset: int, alias: str) -> Instr:
        self.check(offset)
        value = self.builder.load(self.machine.cell, self.pointer, offset * self.machine.cell_size, alias)
        self.values[offset] = value
        return value

    def store(self, offset: int, value: Instr) -> None:
        if offset in self.registers:
            self.builder.write(self.registers[offset], value)
            return
        self.check(offset)
        self.builder.store(self.pointer, value, offset * self.machine.cell_size, "")
        self.values[offset] = value

    def check(self, *offsets: int) -> None:
        """Where there are no guard pages, panic unless these cells are on the tape."""
        if self._bounds is None or self.registers:
            return
        builder = self.builder
        first, size = self._bounds
        for offset in (min(offsets), max(offsets)):
            if offset not in self.checked:
                distance = builder.binary(ops.SUB, builder.emit(ops.BITCAST, I64, [self.address(offset)]), first)
                is_outside = builder.compare(ops.ULE, size, distance)
                builder.emit(ops.GUARD, VOID, [is_outside], self.machine.runtime("off_tape"))
                ends = [offset, self.checked[0], self.checked[-1]] if self.checked else [offset]
                self.checked = range(min(ends), max(ends) + 1)

    def leave_if_zero(self, offset: int, done: Block, otherwise: Block | None = None) -> None:
        """Go to `done` if the cell is 0; if not, go to `otherwise` or carry on."""
        builder = self.builder
        following = otherwise or Block()
        builder.branch(builder.compare(ops.NE, self.load(offset), constant(self.machine.cell, 0)), following, done)
        if otherwise is None:
            builder.enter(following)

    def assign(self, changes: dict[int, Polynomial]) -> None:
        for offset, value in self.compute(changes).items():
            self.store(offset, value)

    def compute(self, changes: dict[int, Polynomial]) -> dict[int, Instr]:
        """The new value of each cell."""
        self.check(*changes)
        lookups: dict[Lookup, Instr] = {}
        return {offset: self._polynomial(value, lookups) for offset, value in changes.items()}

    def _polynomial(self, polynomial: Polynomial, lookups: dict[Lookup, Instr]) -> Instr:
        builder, type = self.builder, self.machine.cell
        total = None
        for product, coefficient in polynomial.items():
            term = None
            for factor in product:
                if isinstance(factor, int):
                    value = self.load(factor)
                else:
                    value = lookups[factor] = lookups.get(factor) or self._lookup(factor, lookups)
                term = builder.binary(ops.MUL, term, value) if term else value
            if total and term and type.wrap(coefficient) == -1:
                total = builder.binary(ops.SUB, total, term)
                continue
            if term is None:
                term = constant(type, coefficient)
            elif coefficient != 1:
                term = builder.binary(ops.MUL, term, constant(type, coefficient))
            total = builder.binary(ops.ADD, total, term) if total else term
        return total or constant(type, 0)

    def _lookup(self, lookup: Lookup, lookups: dict[Lookup, Instr]) -> Instr:
        builder, machine, table = self.builder, self.machine, lookup.table
        type = machine.cell
        index = self._polynomial(lookup.index, lookups)
        if table == NOT_ZERO:
            return builder.resize(builder.compare(ops.NE, index, constant(type, 0)), type, signed=False)
        last = constant(type, len(table) - 1)
        index = builder.select(builder.compare(ops.ULT, index, last), index, last)
        if all(entry == position * table[1] & machine.options.mask for position, entry in enumerate(table)):
            return builder.binary(ops.MUL, index, constant(type, table[1]))
        address = builder.index(machine.cells(table), builder.resize(index, I64, signed=False), machine.cell_size)
        return builder.load(type, address, alias="")
