"""Reference counting. Every reference in memory holds a count, and so does each that `ownership` calls owned.

An owned reference gives its count up after its last use, unless that use stores, returns or merges it: then the count
moves along, and nothing is counted at all. Slots start as zeros, and let go of what they hold when the function ends.
Exceptions have become branches by now, so they need nothing of their own.
"""

from __future__ import annotations

from larva.ir import I8, I64, PTR, REF, VOID, Block, Instr, c_signature, constant, graph, ops
from larva.ir.editor import Editor
from larva.passes.heap.layout import add_root_table
from larva.passes.modes.count_operations import Counts
from larva.passes.modes.overwrites import Overwrites
from larva.passes.modes.ownership import Ownership, passed

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from larva.passes.program import Program


def expand(program: Program) -> None:
    counts = Counts(program)
    overwrites = Overwrites(program, counts.is_shared)
    for function in program.definitions():
        # A destructor may overwrite anything, wherever a count runs out.
        ownership = Ownership(function, overwrites, may_borrow=not counts.has_destructors)
        _Counting(counts, ownership, overwrites.initialisers).run()
    counts.expand_objects()
    counts.add_destroyer("larva_destroy", c_signature((PTR,)))
    if program.settings.diagnostics:
        add_root_table(program.module, counts.pointer_size)


class _Counting:
    __slots__ = ("_code", "_counts", "_initialisers", "_landings", "_ownership", "_slots", "function")

    def __init__(self, counts: Counts, ownership: Ownership, initialisers: set[Instr]) -> None:
        self.function = ownership.function
        self._counts = counts
        self._ownership = ownership
        self._initialisers = initialisers
        self._code = Editor(self.function)
        self._slots = [slot for slot in self.function.slots if slot.data.references]
        self._landings: dict[tuple[Block, Instr], Block] = {}

    def run(self) -> None:
        function, code = self.function, self._code
        blocks = list(function.blocks)
        live_outs = [self._ownership.live_out(block) for block in blocks]
        edges = [
            (block, target, live) for block, live in zip(blocks, live_outs, strict=True) for target in _exits(block)
        ]
        changes = [self._changes_on_edge(*edge) for edge in edges]
        for block, live in zip(blocks, live_outs, strict=True):
            self._count_in(block, set(live))
        for (block, target, _), (retained, released) in zip(edges, changes, strict=True):
            if retained or released:
                self._count_on_edge(block, target, retained, released)
        entry = code.block = blocks[0]
        body, entry.instrs = entry.instrs, []
        code.location = function.location
        for slot in self._slots:
            first, end = min(slot.data.references), max(slot.data.references) + self._counts.pointer_size
            code.emit(ops.FILL_BYTES, VOID, [code.offset(slot, first), constant(I8, 0), constant(I64, end - first)])
        entry.instrs += body
        function.blocks = graph.reverse_postorder(function)

    def _oldest_first(self, values: Iterable[Instr]) -> list[Instr]:
        return sorted(values, key=self._ownership.owned.__getitem__)

    def _count_in(self, block: Block, live: set[Instr]) -> None:
        ownership, counts, code = self._ownership, self._counts, self._code
        plan: list[tuple[list[Instr], set[Instr]]] = []  # what to retain before each instruction, and release after
        for instr in reversed(block.instrs):
            dying = {instr} if instr in ownership.owned and instr not in live else set()
            live.discard(instr)
            given = instr.args[instr.op is ops.STORE :] if instr.op is ops.STORE or instr.op is ops.RETURN else []
            used = ownership.needs(instr.args)
            dying |= used - live
            retained = []
            for value in given:
                if value in dying and (instr.op is ops.RETURN or value not in ownership.needs(instr.args[:1])):
                    dying.remove(value)
                elif value.type is REF:
                    retained.append(value)
            live |= used
            plan.append((retained, dying))
        waiting = {phi for phi in block.phis if phi in ownership.owned and phi not in live}
        instrs, block.instrs = block.instrs, []
        code.block = block
        for instr, (retained, dying) in zip(instrs, reversed(plan), strict=True):
            if instr.op is not ops.RESULT:
                code.location = instr.location
                self._release(waiting)
                waiting = set()
            for value in retained:
                counts.retain(code, value)
            if instr.op is ops.RETURN:
                self._release(dying)
                for slot in reversed(self._slots):
                    counts.clear(code, slot, constant(I64, 1), slot.data)
            self._write(instr)
            waiting |= dying

    def _release(self, values: set[Instr]) -> None:
        for value in reversed(self._oldest_first(values)) if values else ():
            self._counts.release(self._code, value)

    def _write(self, instr: Instr) -> None:
        op, counts, code = instr.op, self._counts, self._code
        if op is ops.STORE and instr.args[1].type is REF and instr not in self._initialisers:
            counts.overwrite(code, instr)
        elif op is ops.COPY and instr.data.references:
            counts.copy(code, instr.args[0], instr.args[1], instr.args[2], instr.data)
        elif op is not ops.KEEP_ALIVE:
            if op is ops.CLEAR and instr.data.references:
                counts.clear(code, instr.args[0], instr.args[1], instr.data)
            code.block.instrs.append(instr)
            if instr in self._ownership.owned and not _brings_count(instr):
                counts.retain(code, instr)

    def _changes_on_edge(self, block: Block, target: Block, live: set[Instr]) -> tuple[list[Instr], list[Instr]]:
        """What to retain and what to release on the way."""
        ownership = self._ownership
        dying = (live | ownership.needs(block.instrs[-1].args)) - ownership.live_in[target]
        retained = []
        for phi, value in passed(block, target):
            if phi not in ownership.owned:
                continue
            if value in dying:
                dying.remove(value)
            elif value.op is not ops.CONST:
                retained.append(value)
        dying.discard(_null_on_edge(block, target))
        return retained, self._oldest_first(dying)

    def _count_on_edge(self, block: Block, target: Block, retained: list[Instr], released: list[Instr]) -> None:
        """Edges to one block share the code for the oldest references that they release, so that the many ways out
        with an exception cost little."""
        code = self._code
        code.location = block.instrs[-1].location
        values = []
        for phi in target.phis:
            position = phi.data.index(block)
            values.append(phi.args.pop(position))
            phi.data = phi.data[:position] + phi.data[position + 1 :]
        is_rare = block.instrs[-1].op is ops.BRANCH and block.instrs[-1].data == (target is block.targets[1])
        is_rare = is_rare or block in self._counts.once
        first = target
        for value in released:
            if (first, value) not in self._landings:
                self._landings[first, value] = self._begin_before(first)
                self._counts.release(code, value, is_rare)
                code.emit(ops.JUMP, VOID, [])
            first = self._landings[first, value]
        if retained:
            first = self._begin_before(first)
            for value in retained:
                self._counts.retain(code, value)
            code.emit(ops.JUMP, VOID, [])
        _add_source(first, block, values)
        block.targets = [first if each is target else each for each in block.targets]

    def _begin_before(self, target: Block) -> Block:
        block = self._code.block = Block()
        block.phis = [Instr(ops.PHI, phi.type, [], []) for phi in target.phis]
        block.targets = [target]
        _add_source(target, block, block.phis)
        return block


def _exits(block: Block) -> Iterable[Block]:
    return dict.fromkeys(block.targets)


def _add_source(block: Block, source: Block, values: list[Instr]) -> None:
    for phi, value in zip(block.phis, values, strict=True):
        phi.args, phi.data = [*phi.args, value], [*phi.data, source]


def _brings_count(value: Instr) -> bool:
    """C knows nothing of counts, so what it gives is borrowed."""
    if value.op is ops.CALL:
        return bool(value.data.blocks)
    return value.op in (ops.NEW, ops.NEW_UNZEROED, ops.CALL_INDIRECT, ops.RESULT)


def _null_on_edge(block: Block, target: Block) -> Instr | None:
    """The reference that the block's branch has found to be null, if it goes this way."""
    last = block.instrs[-1]
    if last.op is not ops.BRANCH or block.targets[0] is block.targets[1]:
        return None
    test = last.args[0]
    if test.op is not (ops.EQ if target is block.targets[0] else ops.NE):
        return None
    return test.args[0] if test.args[1].op is ops.CONST and not test.args[1].data else None
