"""Promotes slots to SSA values, one for each field.

A slot qualifies if its address is used only to load, store, copy and clear at constant offsets. Its fields are the
places that are loaded or stored. A copy becomes a load and a store for each field in its range, so slots that are
copied to each other share their fields, and bytes of the range that no field covers get integer fields of their own.
"""

from __future__ import annotations

from larva.ir import BOOL, I8, REF, VOID, Block, Function, Instr, Type, Variable, constant, ops
from larva.ir.ssa import SsaConstruction
from larva.ir.types import INTEGERS

Place = tuple["_Slot", int]
"""A slot and an offset into it."""

_MAX_COPIED_BYTES = 96  # beyond this a copy is better left as one
_MAX_CLEARED_BYTES = 1024


class _Slot:
    __slots__ = ("copies", "fields", "instr", "is_promotable", "owners")

    def __init__(self, instr: Instr) -> None:
        self.instr = instr
        self.is_promotable = True
        self.fields: dict[int, Variable] = {}
        self.owners: dict[int, int] = {}  # the field that covers each byte
        self.copies: list[tuple[int, int, Place | None]] = []  # the start, the size and the other end

    def fields_within(self, start: int, size: int) -> list[tuple[int, Variable]]:
        """Each with its distance from `start`."""
        return [(at - start, self.fields[at]) for at in sorted(self.fields) if start <= at < start + size]


def promote_slots(function: Function, pointer_size: int) -> bool:
    """The blocks must all be reachable. Gives whether any slot went."""
    pinned = {variable.slot for variable in function.variables}
    slots = [_Slot(slot) for slot in function.slots if slot not in pinned]
    if not slots:
        return False
    promotion = _Promotion(slots, pointer_size)
    promotion.survey(function)
    gone = {slot.instr for slot in slots if slot.is_promotable}
    if gone:
        promotion.rewrite(function)
        function.slots = [slot for slot in function.slots if slot not in gone]
    return bool(gone)


def _byte_count(instr: Instr) -> int | None:
    """That of a `copy` or `clear`, if it is constant and small."""
    count = instr.args[-1]
    limit = _MAX_COPIED_BYTES if instr.op is ops.COPY else _MAX_CLEARED_BYTES
    if count.op is not ops.CONST or not 0 <= count.data <= limit or count.data * instr.data.size > limit:
        return None
    return int(count.data * instr.data.size)


class _Promotion:
    __slots__ = ("_block", "_places", "_pointer_size", "_ssa")

    def __init__(self, slots: list[_Slot], pointer_size: int) -> None:
        self._pointer_size = pointer_size
        self._places: dict[Instr, Place] = {slot.instr: (slot, 0) for slot in slots}
        self._ssa = SsaConstruction()

    # Finding the fields

    def survey(self, function: Function) -> None:
        """The blocks are in an order that puts definitions before uses, but for those of phis."""
        places = self._places
        accesses: list[tuple[_Slot, int, Type]] = []
        ranges: list[tuple[int, Place, Instr]] = []
        for block in function.blocks:
            for instr in block.instrs:
                for position, arg in enumerate(instr.args):
                    if arg not in places:
                        continue
                    slot, offset = places[arg]
                    op = instr.op
                    if op is ops.OFFSET:
                        places[instr] = (slot, offset + instr.data)
                    elif (op is ops.LOAD or op is ops.STORE) and not position and instr.data[1] != "volatile":
                        type = instr.type if op is ops.LOAD else instr.args[1].type
                        accesses.append((slot, offset + instr.data[0], type))
                    elif (op is ops.COPY or op is ops.CLEAR) and (size := _byte_count(instr)) is not None:
                        ranges.append((size, (slot, offset), instr))
                        if op is ops.COPY:
                            slot.copies.append((offset, size, places.get(instr.args[1 - position])))
                    else:
                        slot.is_promotable = False
        for block in function.blocks:
            for phi in block.phis:
                for arg in phi.args:
                    if arg in places:
                        places[arg][0].is_promotable = False
        for slot, offset, type in accesses:
            self._add_field(slot, offset, I8 if type is BOOL and slot.copies else type)
        ranges.sort(key=lambda item: item[0])
        copied = [(size, place, instr) for size, place, instr in ranges if instr.op is ops.COPY]
        for size, (slot, start), copy in copied:
            for item in range(0, size, copy.data.size or 1):
                for offset in copy.data.references:
                    self._add_field(slot, start + item + offset, REF)
        for size, (slot, start), _ in copied:
            self._fill_gaps(slot, start, start + size)
        for size, (slot, start), _ in ranges:
            owners, end = slot.owners, start + size
            if owners.get(start, start) != start or owners.get(end, end) != end:
                slot.is_promotable = False

    def _add_field(self, slot: _Slot, offset: int, type: Type) -> None:
        size = type.size(self._pointer_size)
        work = [(slot, offset)]
        for slot, offset in work:  # grows
            if not slot.is_promotable or (offset in slot.fields and slot.fields[offset].type is type):
                continue
            covered = range(offset, offset + size)
            if offset < 0 or covered.stop > slot.instr.data.size or not slot.owners.keys().isdisjoint(covered):
                slot.is_promotable = False
                continue
            slot.fields[offset] = Variable(type)
            slot.owners.update(dict.fromkeys(covered, offset))
            for start, copied, other in slot.copies:
                if other and start <= offset and covered.stop <= start + copied:
                    work.append((other[0], other[1] + offset - start))

    def _fill_gaps(self, slot: _Slot, start: int, end: int) -> None:
        for offset in range(start, end):
            if slot.is_promotable and offset not in slot.owners:
                size = 8
                while (
                    offset % size
                    or offset + size > end
                    or not slot.owners.keys().isdisjoint(range(offset, offset + size))
                ):
                    size //= 2
                self._add_field(slot, offset, INTEGERS[8 * size])

    # Rewriting

    def rewrite(self, function: Function) -> None:
        places = self._places = {value: place for value, place in self._places.items() if place[0].is_promotable}
        replacements: dict[Instr, Instr] = {}
        for block in function.blocks:
            self._block: Block = block
            instrs = block.instrs
            kept = block.instrs = []
            for instr in instrs:
                args = instr.args
                if not args or (args[0] not in places and (instr.op is not ops.COPY or args[1] not in places)):
                    kept.append(instr)
                elif instr.op is ops.LOAD:
                    replacements[instr] = self._load(instr)
                elif instr.op is ops.STORE:
                    self._store(instr)
                elif instr.op is ops.COPY:
                    self._copy(instr)
                elif instr.op is ops.CLEAR:
                    slot, start = places[args[0]]
                    for _, field in slot.fields_within(start, _byte_count(instr) or 0):
                        field.at_end[block] = constant(field.type, 0)
        self._ssa.finish(function, replacements)

    def _field(self, access: Instr) -> Variable:
        slot, offset = self._places[access.args[0]]
        return slot.fields[offset + access.data[0]]

    def _emit(self, instr: Instr) -> Instr:
        self._block.instrs.append(instr)
        return instr

    def _load(self, load: Instr) -> Instr:
        value = self._ssa.read(self._field(load), self._block)
        if value.type is not load.type:
            return self._emit(Instr(ops.NE, BOOL, [value, constant(I8, 0)], None, load.location))
        return value

    def _store(self, store: Instr) -> None:
        field, value = self._field(store), store.args[1]
        if value.type is not field.type:
            value = self._emit(Instr(ops.ZEXT, I8, [value], None, store.location))
        field.at_end[self._block] = value

    def _copy(self, copy: Instr) -> None:
        """All reads come first, as the two ends may overlap."""
        to, source, _ = copy.args
        destination, origin = self._places.get(to), self._places.get(source)
        slot, start = destination or self._places[source]
        fields = slot.fields_within(start, _byte_count(copy) or 0)
        values = [
            self._ssa.read(origin[0].fields[origin[1] + distance], self._block)
            if origin
            else self._emit(Instr(ops.LOAD, field.type, [source], (distance, None), copy.location))
            for distance, field in fields
        ]
        for (distance, field), value in zip(fields, values, strict=True):
            if destination:
                field.at_end[self._block] = value
            else:
                self._emit(Instr(ops.STORE, VOID, [to, value], (distance, None), copy.location))
