"""The region check: no object that is made in a region may be reachable once the region has ended.

Two things that only the library does are made safe instead of refused. An error that it throws is copied out of the
region, and what it makes on the way to filling in one of its own statics belongs to no region.
"""

from __future__ import annotations

from larva.ir import REF, graph, ops
from larva.passes.modes.arena import close_region
from larva.passes.modes.flow import Flow, Step, is_library, newer
from larva.passes.modes.overwrites import origin_of
from larva.passes.modes.routes import report_escapes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from larva.ir import Block, Function, Instr
    from larva.passes.modes.flow import Targets, Thing
    from larva.passes.program import Program

_WAYS_OUT = {ops.RETURN: "returned from the region", ops.THROW: "thrown out of the region"}
_USED = "used after the region has ended"


def check_regions(program: Program) -> list[Function]:
    """Raise `LarvaError` if an object can escape. Gives the functions whose objects must outlast every region."""
    starts = [
        (function, block, instr)
        for function in program.definitions()
        for block in function.blocks
        for instr in block.instrs
        if instr.op is ops.ENTER_REGION
    ]
    if not starts:
        return []
    lasting = [each for each in program.definitions() if _is_lasting(program, each)]
    regions = [_Region(program, *start) for start in starts]
    report_escapes(program, [(each.enter, step) for each in regions for step in each.find_escapes(set(lasting))])
    copies: dict[Instr, Instr] = {}
    for region in sorted(regions, key=lambda region: len(region.code)):  # the inner ones first
        region.close(copies)
    for function in lasting:
        function.attributes = function.attributes - {"inline"} | {"noinline"}
    return lasting


def _is_lasting(program: Program, function: Function) -> bool:
    if "lasting" in function.attributes:
        return True
    return is_library(program, function) and any(
        instr.op is ops.STORE and instr.args[1].type is REF and origin_of(instr.args[0]).op is ops.ADDRESS
        for instr in function.instrs()
    )


class _Region:
    """`code` is what runs between the `enter_region` and its `leave_region`s, which `exits` gives with their blocks."""

    __slots__ = ("_errors", "_inside", "_program", "code", "enter", "exits", "function")

    def __init__(self, program: Program, function: Function, first: Block, enter: Instr) -> None:
        self._program = program
        self.function = function
        self.enter = enter
        self.code: list[Instr] = []
        self.exits: list[tuple[Block, Instr]] = []
        self._errors: dict[Instr, dict[Instr, None]] = {}  # the values to rescue at each exit
        seen = set()
        work = [(first, first.instrs.index(enter) + 1, 1)]
        for block, start, depth in work:  # grows
            self.code += block.phis if not start else ()
            for instr in block.instrs[start:]:
                depth += (instr.op is ops.ENTER_REGION) - (instr.op is ops.LEAVE_REGION)
                if not depth:
                    self.exits.append((block, instr))
                    break
                self.code.append(instr)
            else:
                work += [(target, 0, depth) for target in dict.fromkeys(block.targets) if target not in seen]
                seen.update(block.targets)
        self._inside = set(self.code)

    def find_escapes(self, lasting: set[Function]) -> Iterator[Step]:
        flow = Flow(self._program, self.function, self.code, lasting)
        outer, lost = self._slots_used_outside()
        slots = {slot: flow.follow_slot(slot, slot in outer) for slot in self.function.slots if slot not in lost}
        flow.run()
        yield from flow.escapes.values()
        for block, leave in self.exits:
            position = block.instrs.index(leave) + 1
            for value, targets, route in self._values_at(flow, block):
                for thing, step in newer(targets):
                    is_error = value.type is REF and thing in flow.thrown and is_library(self._program, thing.maker)
                    use = self._next_use(value, block, position, route)
                    if use is None:
                        break
                    if not is_error:
                        yield Step(step, use.location, _WAYS_OUT.get(use.op, _USED))
                        break
                    self._errors.setdefault(leave, {})[value] = None
            for slot, thing in slots.items():
                if slot in outer:
                    yield from self._escapes_through(slot, thing, block, position)

    def _slots_used_outside(self) -> tuple[set[Instr], set[Instr]]:
        """Those that code outside the region uses, and those of them whose address it merges or stores."""
        outer, lost = set(), set()
        for instr in self.function.instrs():
            op = instr.op
            if instr not in self._inside and op is not ops.CLEAR:
                for position, arg in enumerate(instr.args):
                    if (slot := origin_of(arg)).op is ops.SLOT:
                        outer.add(slot)
                        if op is ops.PHI or op is ops.SELECT or (op is ops.STORE and position):
                            lost.add(slot)
        return outer, lost

    def _values_at(self, flow: Flow, block: Block) -> Iterator[tuple[Instr, Targets, Block | None]]:
        """Each address that the region defines, with its targets and, if that decides it, where control goes
        after the exit. All the ways out of a region meet at one exit, and a phi tells them apart again."""
        last = block.instrs[-1]
        choice = last.args[0] if last.op is ops.SWITCH and last.args[0] in block.phis else None
        seen_outside = {arg for instr in self.function.instrs() if instr not in self._inside for arg in instr.args}
        for value in self.code:
            if value.type.is_address and value in seen_outside and value not in block.phis:
                yield value, flow.targets(flow.root, value), None
        for phi in block.phis:
            for source, arrival in zip(phi.args, phi.data, strict=True) if phi.type.is_address else ():
                targets = flow.targets_in(flow.root, source, arrival, block)
                case = choice.args[choice.data.index(arrival)] if choice else None
                if case is None or case.op is not ops.CONST:
                    yield phi, targets, None
                else:
                    yield phi, targets, block.targets[last.data.index(case.data) + 1 if case.data in last.data else 0]

    def _next_use(self, value: Instr, start: Block, position: int, route: Block | None) -> Instr | None:
        """The nearest instruction that uses what `value` holds at this place, under any name that phis give it."""
        work = [(value, start, position)]
        seen = set()
        for name, block, first in work:  # grows
            for instr in block.instrs[first:]:
                if name in instr.args:
                    return instr
                if instr is name or (instr is self.enter and name in self._inside):
                    break
            else:
                for target in [route] if route and first else block.targets:
                    names = [phi for phi in target.phis if phi.args[phi.data.index(block)] is name]
                    for each in names if name in target.phis else [*names, name]:
                        if (each, target) not in seen:
                            seen.add((each, target))
                            work.append((each, target, 0))
        return None

    def _escapes_through(self, slot: Instr, thing: Thing, start: Block, position: int) -> Iterator[Step]:
        for offset, targets in thing.fields.items():
            for _, step in newer(targets):
                if use := self._next_read(slot, offset, start, position):
                    yield Step(step, use.location, _USED)
                    return
                break

    def _next_read(self, slot: Instr, offset: int | None, start: Block, position: int) -> Instr | None:
        """The nearest instruction that may read this part of a slot before it is overwritten."""
        work = [(start, position)]
        seen = set()
        for block, first in work:  # grows
            for instr in block.instrs[first:]:
                touched = [arg for arg in instr.args if origin_of(arg) is slot]
                if not touched or instr.op is ops.OFFSET or instr.op is ops.INDEX:
                    continue
                reach = _reach(instr) if touched == instr.args[:1] else None
                if instr.op is ops.LOAD and reach and offset is not None and offset not in reach:
                    continue
                if instr.op not in (ops.STORE, ops.CLEAR, ops.COPY) or touched != instr.args[:1]:
                    return instr
                if reach and (len(reach) >= slot.data.size if offset is None else offset in reach):
                    break
            else:
                work += [(target, 0) for target in block.targets if target not in seen]
                seen.update(block.targets)
        return None

    def close(self, copies: dict[Instr, Instr]) -> None:
        """Add the work of each exit. `copies` has the errors that inner regions have rescued."""
        for block, leave in self.exits:
            errors = [graph.resolve(error, copies) for error in self._errors.get(leave, ())]
            before = set(self.function.instrs()) if errors else set()
            made = dict(
                zip(errors, close_region(self._program.module, self.function, block, leave, errors), strict=True)
            )
            for instr in before - self._inside:
                if instr not in copies.values():
                    instr.args = [made.get(arg, arg) for arg in instr.args]
            copies.update(made)


def _reach(access: Instr) -> range | None:
    """The bytes of a slot that a load, store, copy or clear is known to cover at its first operand."""
    op, address, start = access.op, access.args[0], 0
    while address.op is ops.OFFSET:
        start, address = start + address.data, address.args[0]
    if address.op is not ops.SLOT:
        return None
    if op is ops.LOAD or op is ops.STORE:
        start += access.data[0]
        return range(start, start + (access if op is ops.LOAD else access.args[1]).type.size(4))
    if (op is ops.COPY or op is ops.CLEAR) and access.args[-1].op is ops.CONST:
        return range(start, start + access.args[-1].data * access.data.size)
    return None
