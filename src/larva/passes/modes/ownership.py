"""Decides which references in a function hold a count, and where each is still needed.

A parameter is borrowed from the caller, and a result or a new object is owned. A reference read from memory is borrowed
from there if nothing can overwrite it while it is in use: then the object that it was read from is its keeper, and
stays alive as long. An address inside an object has that object as its keeper too.
"""

from __future__ import annotations

from larva.ir import I64, PTR, REF, TUPLE, VOID, Instr, Layout, constant, graph, ops, signature_of
from larva.ir.ssa import replace_trivial_phis
from larva.passes.modes.overwrites import EVERYTHING, origin_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from larva.ir import Block, Function
    from larva.passes.modes.overwrites import Overwrites

_LONGEST_CHAIN = 6  # of references that are each borrowed from the one before
_DERIVING = frozenset((ops.OFFSET, ops.INDEX, ops.BITCAST, ops.SELECT, ops.ADD, ops.SUB, ops.AND, ops.OR))


class Ownership:
    """`owned` numbers the references that hold a count, in the order of their definitions. `live_in` has those that
    are needed at the start of each block, after its phis but without them."""

    __slots__ = ("_homes", "_keepers", "_overwrites", "_tracked", "function", "live_in", "owned", "sources")

    def __init__(self, function: Function, overwrites: Overwrites, may_borrow: bool) -> None:
        self.function = function
        self._overwrites = overwrites
        function.blocks = graph.reverse_postorder(function)
        self.sources = graph.predecessors(function)
        self._keepers: dict[Instr, list[Instr]] = {}
        self._complete_results()
        self._find_keepers()
        self._homes = {
            instr: block for block in function.blocks for instr in (*block.phis, *block.instrs) if instr.type is REF
        }
        self._tracked = self._unsettled(may_borrow)
        self.live_in: dict[Block, set[Instr]] = {}
        borrowed = self._borrow_loads() if may_borrow else set()
        counted = [value for value in self._homes if value in self._tracked and value not in borrowed]
        self.owned = {value: number for number, value in enumerate(counted)}
        self._tracked = set(counted)
        self._find_live()

    def needs(self, values: Iterable[Instr]) -> set[Instr]:
        """The references that must be alive for these to be used."""
        found = set()
        keepers, tracked = self._keepers, self._tracked
        work = list(values)
        for value in work:  # grows
            if value in tracked:
                found.add(value)
            if value in keepers:
                work += keepers[value]
        return found

    def live_out(self, block: Block) -> set[Instr]:
        live: set[Instr] = set()
        for target in block.targets:
            live |= self.live_in[target]
        return live | self.needs(value for target in block.targets for _, value in passed(block, target))

    def _complete_results(self) -> None:
        """Every reference that a call gives needs a name, and none may be undefined."""
        null = constant(REF, 0)
        for block in self.function.blocks:
            instrs = []
            for position, instr in enumerate(block.instrs):
                instrs.append(instr)
                if instr.type is TUPLE:
                    types = signature_of(instr).results
                    after = block.instrs[position + 1 : position + 1 + len(types)]
                    read = {each.data for each in after if each.op is ops.RESULT and each.args[0] is instr}
                    unread = (index for index, type in enumerate(types) if type is REF and index not in read)
                    instrs += [Instr(ops.RESULT, REF, [instr], index, instr.location) for index in unread]
            block.instrs = instrs
        for instr in self.function.instrs():
            for position, arg in enumerate(instr.args):
                if arg.op is ops.UNDEFINED and arg.type is REF:
                    instr.args[position] = null

    def _holders(self, values: Iterable[Instr]) -> list[Instr]:
        """The objects that these are, or point into."""
        found: dict[Instr, None] = {}
        for value in values:
            if value.type is not REF:
                found.update(dict.fromkeys(self._keepers.get(value, ())))
            elif not value.op.is_floating:
                found[value] = None
        return list(found)

    def _find_keepers(self) -> None:
        """A phi of addresses gets twins that choose among their keepers. An address that a call gives may point into
        any argument. One that goes to memory is lost from sight, so a slot keeps its object until the function ends."""
        keepers = self._keepers
        twins: list[tuple[Instr, Instr, int, Block]] = []
        for block in self.function.blocks:
            for phi in block.phis:
                if phi.type is PTR:
                    count = max(1, *(len(keepers.get(arg, ())) for arg in phi.args))
                    keepers[phi] = [Instr(ops.PHI, REF, [], list(phi.data)) for _ in range(count)]
                    twins += [(twin, phi, index, block) for index, twin in enumerate(keepers[phi])]
            for instr in block.instrs:
                if instr.op in _DERIVING and (instr.type is PTR or instr.type is I64):
                    found = self._holders(instr.args)
                elif instr.type is PTR and (instr.op.is_call or instr.op is ops.RESULT):
                    found = self._holders((instr if instr.op.is_call else instr.args[0]).args)
                else:
                    continue
                if found:
                    keepers[instr] = found
        null = constant(REF, 0)
        for twin, phi, index, _ in twins:
            twin.args = [(keepers.get(arg, [])[index:] or [null])[0] for arg in phi.args]
        trivial: dict[Instr, Instr] = {}
        replace_trivial_phis([twin for twin, *_ in twins], trivial)
        for twin, _, _, block in twins:
            if twin not in trivial:
                twin.args = [graph.resolve(arg, trivial) for arg in twin.args]
                block.phis.append(twin)
        for address, found in keepers.items() if trivial else ():
            keepers[address] = [graph.resolve(keeper, trivial) for keeper in found]
        for block in self.function.blocks if keepers else ():
            block.instrs = [each for instr in block.instrs for each in (*self._pins(instr), instr)]

    def _pins(self, instr: Instr) -> list[Instr]:
        if instr.op is not ops.STORE or instr.args[1].type is not PTR:
            return []
        pins = []
        for keeper in self._keepers.get(instr.args[1], ()):
            if not keeper.op.is_floating:
                self.function.slots.append(Instr(ops.SLOT, PTR, [], Layout(8, 8, (0,))))
                pins.append(Instr(ops.STORE, VOID, [self.function.slots[-1], keeper], (0, None), instr.location))
        return pins

    def _unsettled(self, may_borrow: bool) -> set[Instr]:
        """All references but those that stay valid to the end of the function without its help: what it reaches from
        parameters and statics, through fields that it never overwrites."""
        overwritten = 0 if may_borrow else EVERYTHING
        for instr in self.function.instrs() if may_borrow and self._homes else ():
            overwritten |= self._overwrites.of(instr)
        dependents: dict[Instr, list[Instr]] = {}
        work = []
        for value in self._homes:
            op = value.op
            if op is ops.PHI or op is ops.SELECT or (op is ops.LOAD and not self._threats(value) & overwritten):
                for holder in self._holders(value.args):
                    dependents.setdefault(holder, []).append(value)
            elif op is not ops.BITCAST or origin_of(value).op is not ops.SLOT:
                work.append(value)
        found = set(work)
        for value in work:  # grows
            for dependent in dependents.get(value, ()):
                if dependent not in found:
                    found.add(dependent)
                    work.append(dependent)
        return found

    def _threats(self, load: Instr) -> int:
        return EVERYTHING if load.data[1] == "volatile" else self._overwrites.threats_to(load)

    def _borrow_loads(self) -> set[Instr]:
        threats: dict[Instr, int] = {}
        depths: dict[Instr, int] = {}
        for value in self._homes:
            if value.op is ops.LOAD and value in self._tracked:
                holders = self._holders(value.args)
                depth = 1 + max((depths.get(holder, 0) for holder in holders), default=0)
                if depth <= _LONGEST_CHAIN:
                    depths[value], threats[value], self._keepers[value] = depth, self._threats(value), holders
        if not threats:
            return set()
        self._find_live()
        for block in self.function.blocks:
            live = {value for value in self.live_out(block) if value in threats}
            for instr in reversed(block.instrs):
                live.discard(instr)
                live.update(value for value in self.needs(instr.args) if value in threats)
                if live and (overwritten := self._overwrites.of(instr)):
                    for value in [value for value in live if threats[value] & overwritten]:
                        live.remove(value)
                        del threats[value], self._keepers[value]
        return set(threats)

    def _find_live(self) -> None:
        live_in = self.live_in = {block: set() for block in self.function.blocks}
        if not self._tracked:
            return
        work: list[tuple[Instr, Block]] = []
        for block in self.function.blocks:
            work += [(value, block) for value in self.needs(arg for instr in block.instrs for arg in instr.args)]
            for phi in block.phis:
                for arg, source in zip(phi.args, phi.data, strict=True) if phi.type is REF else ():
                    work += [(value, source) for value in self.needs((arg,)) if source in live_in]
        while work:
            value, block = work.pop()
            if self._homes[value] is not block and value not in live_in[block]:
                live_in[block].add(value)
                work += [(value, source) for source in self.sources[block]]


def passed(block: Block, target: Block) -> list[tuple[Instr, Instr]]:
    """Each phi of references in `target`, with the value that it gets from `block`."""
    return [(phi, phi.args[phi.data.index(block)]) for phi in target.phis if phi.type is REF]
