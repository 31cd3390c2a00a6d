"""Makes sure that the collector's scan of the stack sees every object that a function will still use.

A register or stack word that points anywhere inside an object keeps it. That is not enough once LLVM has rewritten

    loop { collect(); if (i >= lo) use(a[i - lo]); }

to keep only `a - 8 * lo`. So an object that is indexed gets a `keep_alive` after the safepoints that lead up to that
use; loops without a safepoint get none. WebAssembly hides its registers altogether, so there each reference that is
needed after a safepoint is also stored in the function's frame in linear memory.
"""

from __future__ import annotations

from bisect import bisect_left

from larva.ir import I64, PTR, REF, VOID, Instr, Layout, constant, graph, ops
from larva.ir.ssa import replace_trivial_phis

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from larva.ir import Block, Function
    from larva.passes.heap.safepoints import Safepoints

    Place = tuple[Block, int]
    """Before the instruction at this position."""

_MOST_RELOADED = 4  # references of one slot; with more it is cheaper to pin the slot in memory
_ARITHMETIC = frozenset((ops.ADD, ops.SUB, ops.AND, ops.OR))


def keep_roots_visible(function: Function, safepoints: Safepoints, spill: bool) -> None:
    if not spill and function not in safepoints.indexing and not _passes_pointers(function):
        return
    _Roots(function, safepoints.includes, safepoints.indexing, spill, 4 if spill else 8).run()


def store_roots_in_frame(function: Function, calls: set[Instr], safepoints: Safepoints) -> None:
    """For calls during which another thread cannot see this one's registers."""
    _Roots(function, calls.__contains__, safepoints.indexing, True, 8).run()


def _passes_pointers(function: Function) -> bool:
    return any(
        arg.type is PTR and not arg.op.is_floating
        for block in function.blocks
        for instr in block.instrs
        if instr.op.is_call
        for arg in instr.args
    )


class _Roots:
    """The base of an address is the reference or the slot that it was computed from."""

    __slots__ = (
        *("added", "bases", "collects", "function", "indexed", "indexing", "kept", "order", "pinned", "places"),
        *("pointer_size", "sources", "spill", "stops", "work"),
    )

    def __init__(
        self,
        function: Function,
        collects: Callable[[Instr], bool],
        indexing: set[Function],
        spill: bool,
        pointer_size: int,
    ) -> None:
        self.function = function
        self.collects = collects
        self.indexing = indexing
        self.pointer_size = pointer_size
        self.spill = spill
        self.order = graph.reverse_postorder(function)
        self.sources = graph.predecessors(function)
        self.bases: dict[Instr, Instr] = {}
        self.indexed: set[Instr] = set()  # addresses at a varying distance from their base
        self.places: dict[Instr, Place] = {}  # of references; a phi stands at -1
        self.stops: dict[Block, list[int]] = {}  # the positions of the safepoints
        self.work: list[tuple[Instr, Block, int]] = []  # bases, and where they are needed
        self.kept: dict[Place, dict[Instr, None]] = {}  # the bases needed after each safepoint
        self.pinned: dict[Instr, None] = {}
        self.added: dict[Place, list[Instr]] = {}  # code to put after the instruction at each place

    def run(self) -> None:
        self.find_bases()
        self.find_needs()
        self.rewrite()

    def base_of(self, value: Instr) -> Instr | None:
        base = self.bases.get(value)
        if base is None and (value.op is ops.SLOT or (value.type is REF and not _is_static(value))):
            return value
        return base

    def find_bases(self) -> None:
        """Also gives each phi of pointers a twin that chooses among their bases."""
        twins = []
        for block in self.order:
            for phi in block.phis:
                if phi.type is PTR:
                    twin = self.bases[phi] = Instr(ops.PHI, REF, [], list(phi.data))
                    twins.append((phi, twin, block))
                    self.indexed.add(phi)
                elif phi.type is REF:
                    self.places[phi] = (block, -1)
            self.stops[block] = stops = []
            for position, instr in enumerate(block.instrs):
                if not instr.op.is_pure and self.collects(instr):
                    stops.append(position)
                if instr.type is REF:
                    self.places[instr] = (block, position)
                self._derive(instr, (block, position))
        null = constant(REF, 0)
        for phi, twin, _ in twins:
            twin.args = [base if base and base.type is REF else null for base in map(self.base_of, phi.args)]
        trivial: dict[Instr, Instr] = {}
        replace_trivial_phis([twin for _, twin, _ in twins], trivial)
        for _, twin, block in twins:
            if twin not in trivial:
                twin.args = [graph.resolve(arg, trivial) for arg in twin.args]
                block.phis.append(twin)
                self.places[twin] = (block, -1)
        if trivial:
            self.bases = {address: graph.resolve(base, trivial) for address, base in self.bases.items()}

    def _derive(self, instr: Instr, place: Place) -> None:
        op = instr.op
        if op is ops.OFFSET or op is ops.INDEX or op is ops.BITCAST:
            source = instr.args[0]
        elif op in _ARITHMETIC and instr.type is I64:
            source = instr.args[0] if instr.args[0] in self.bases or op is ops.SUB else instr.args[1]
        else:
            if instr.type is PTR and (op is ops.SELECT or op is ops.RESULT or (op is ops.CALL and instr.data.blocks)):
                # It may point into any of several objects, so it has to stand for that object itself.
                stand_in = self.bases[instr] = Instr(ops.BITCAST, REF, [instr], None, instr.location)
                self.places[stand_in] = place
                self.added.setdefault(place, []).append(stand_in)
            return
        base = self.base_of(source)
        if base is not None and (instr.type is not REF or base.op is ops.SLOT):
            self.bases[instr] = base
            if (op is not ops.OFFSET and op is not ops.BITCAST) or source in self.indexed:
                self.indexed.add(instr)

    def find_needs(self) -> None:
        for block in self.order:
            for phi in block.phis if self.spill else ():
                for arg, source in zip(phi.args, phi.data, strict=True):
                    self._need(arg, source, len(source.instrs))
            for position, instr in enumerate(block.instrs):
                if instr.op.is_call:
                    self._need_arguments(instr, block, position)
                elif self.spill or instr not in self.bases:
                    for arg in instr.args:
                        if self.spill or arg in self.indexed:
                            self._need(arg, block, position)
        seen = set()
        while self.work:
            need = self.work.pop()
            if need not in seen:
                seen.add(need)
                self._trace_back(*need)

    def _need(self, value: Instr, block: Block, position: int) -> None:
        base = self.base_of(value)
        if base is not None and not _is_static(base) and (base.op is not ops.SLOT or base.data.references):
            self.work.append((base, block, position))

    def _need_arguments(self, call: Instr, block: Block, position: int) -> None:
        """A callee looks after its references, but cannot after a pointer into an object. And once LLVM has inlined
        the callee, its indexing happens here."""
        collects = self.collects(call)
        indexes = call.op is ops.CALL and call.data in self.indexing
        for arg in call.args:
            base = self.base_of(arg)
            if base is None:
                continue
            if base.op is ops.SLOT and collects and indexes and base.data.references:
                self.pinned[base] = None
            elif arg.type is not REF and base.op is not ops.SLOT:
                self._need(arg, block, position + collects)
            elif indexes or self.spill:
                self._need(arg, block, position)

    def _trace_back(self, base: Instr, block: Block, position: int) -> None:
        """Find the nearest safepoint between the definition of a base and a place that needs it."""
        home, defined_at = self.places.get(base, (None, -1))
        stops = self.stops.get(block)
        if stops is None:
            return
        earlier = bisect_left(stops, position)
        if earlier and (home is not block or stops[earlier - 1] > defined_at):
            self.kept.setdefault((block, stops[earlier - 1]), {})[base] = None
        elif home is not block:
            self.work += [(base, source, len(source.instrs)) for source in self.sources[block]]
        elif self.spill:
            return
        # The optimiser sees through a choice between references, and through a slot.
        elif base.op is ops.PHI:
            for arg, source in zip(base.args, base.data, strict=True):
                self._need(arg, source, len(source.instrs))
        elif base.op is ops.SELECT:
            for arg in base.args[1:]:
                self._need(arg, block, defined_at)
        elif base.op is ops.LOAD and (holder := self.base_of(base.args[0])) and holder.op is ops.SLOT:
            self._need(holder, block, defined_at)

    def rewrite(self) -> None:
        entry = (self.function.blocks[0], -1)
        if self.spill:
            self.pinned.update((slot, None) for slot in self.function.slots if slot.data.references)
            spilled = {base: None for bases in self.kept.values() for base in bases if base.op is not ops.SLOT}
        else:
            spilled = {}
            for place, bases in self.kept.items():
                for base in bases:
                    self._keep_alive(base, place)
        if spilled or self.pinned:
            # Storing a slot's address makes the optimiser leave what the slot holds in memory.
            size = self.pointer_size
            frame = Instr(ops.SLOT, PTR, [], Layout(size * (len(spilled) + bool(self.pinned)), size))
            self.function.slots.append(frame)
            offsets = {base: size * number for number, base in enumerate(spilled)}
            offsets.update(dict.fromkeys(self.pinned, size * len(spilled)))
            for value, offset in offsets.items():
                store = Instr(ops.STORE, VOID, [frame, value], (offset, "volatile"))
                self.added.setdefault(self.places.get(value, entry), []).append(store)
        for block in dict.fromkeys(block for block, _ in self.added):
            self._insert(block)

    def _keep_alive(self, base: Instr, place: Place) -> None:
        if base.op is not ops.SLOT:
            references = [base]
            added = self.added.setdefault(place, [])
        elif len(base.data.references) > _MOST_RELOADED:
            self.pinned[base] = None
            return
        else:
            references = [Instr(ops.LOAD, REF, [base], (offset, None)) for offset in base.data.references]
            added = self.added.setdefault(place, [])
            added += references
        added += [Instr(ops.KEEP_ALIVE, VOID, [reference]) for reference in references]

    def _insert(self, block: Block) -> None:
        instrs = []
        waiting = list(self.added.get((block, -1), ()))
        for position, instr in enumerate(block.instrs):
            if waiting and instr.op is not ops.RESULT:
                for added in waiting:
                    added.location = instr.location
                instrs += waiting
                waiting = []
            instrs.append(instr)
            waiting += self.added.get((block, position), ())
        block.instrs = instrs


def _is_static(reference: Instr) -> bool:
    return reference.op is ops.CONST or reference.op is ops.ADDRESS or reference.op is ops.UNDEFINED
