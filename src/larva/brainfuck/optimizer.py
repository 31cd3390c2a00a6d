"""Simplifies a tree: merges assignments, follows known values, and replaces loops by their closed forms."""

from __future__ import annotations

from larva.brainfuck import closed_forms
from larva.brainfuck.options import MAX_REACH
from larva.brainfuck.polynomials import cell, cells_of, constant_of, number, size, substitute
from larva.brainfuck.tree import Assign, Input, Loop, Node, Output, Text, size_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.brainfuck.polynomials import Polynomial

    Changes = dict[int, Polynomial]

_MAX_POLYNOMIAL = 10  # merging beyond this repeats more work than it saves
_MAX_BRANCHLESS = 14
_MAX_KNOWN = 512


class Optimizer:
    """Run it twice. The first run finds what each loop leaves behind; with that the `final` one knows more on entering.

    A closed form touches its cells even where the loop would have been skipped. `reach` says how far off they can be.
    """

    __slots__ = ("final", "mask", "reach")

    def __init__(self, mask: int) -> None:
        self.mask = mask
        self.final = False
        self.reach = 0

    def run(self, nodes: list[Node], known: dict[int, int], final: bool) -> list[Node]:
        self.final = final
        sequence = _Sequence(self, known)
        sequence.extend(nodes)
        sequence.flush()
        return sequence.nodes

    def may_touch(self, tested: int, changes: Changes) -> bool:
        """Whether these changes' cells are near enough to the tested one to be touched needlessly; notes it if so."""
        cells = [*changes, *(read for value in changes.values() for read in cells_of(value))]
        reach = max(abs(offset - tested) for offset in cells)
        if reach <= MAX_REACH:
            self.reach = max(self.reach, reach)
        return reach <= MAX_REACH


class _Sequence:
    """Collects simplified nodes. `pending` is an assignment still growing, and `known` holds before it."""

    __slots__ = ("known", "mask", "nodes", "optimizer", "pending")

    def __init__(self, optimizer: Optimizer, known: dict[int, int]) -> None:
        self.optimizer = optimizer
        self.mask = optimizer.mask
        self.known = known
        self.nodes: list[Node] = []
        self.pending: Changes = {}

    def extend(self, nodes: list[Node]) -> None:
        for node in nodes:
            if isinstance(node, Assign):
                self._assign(node.changes)
            elif isinstance(node, Loop):
                self._loop(node)
            elif isinstance(node, Output) and (byte := constant_of(self._value(node.offset))) is not None:
                self._text(bytes([byte & 0xFF]))
            elif isinstance(node, Text):
                self._text(bytes(node.data))
            else:
                self.flush()
                self.nodes.append(node)
                if isinstance(node, Input):
                    self.known.pop(node.offset, None)

    def flush(self) -> None:
        changes = {offset: value for offset, value in self.pending.items() if value != self._stored(offset)}
        self.pending = {}
        if changes:
            self.nodes.append(Assign(changes))
        if len(self.known) > _MAX_KNOWN:
            self.known = {}
        for offset, value in changes.items():
            constant = constant_of(value)
            if constant is None:
                self.known.pop(offset, None)
            else:
                self.known[offset] = constant

    def _stored(self, offset: int) -> Polynomial:
        return number(self.known[offset]) if offset in self.known else cell(offset)

    def _value(self, offset: int) -> Polynomial:
        value = self.pending.get(offset)
        return self._stored(offset) if value is None else value

    def _assign(self, changes: Changes) -> None:
        merged = {offset: substitute(value, self._value, self.mask) for offset, value in changes.items()}
        if self.pending and any(size(value) > _MAX_POLYNOMIAL for value in merged.values()):
            self.flush()
            self._assign(changes)
        else:
            self.pending.update(merged)

    def _text(self, data: bytes) -> None:
        if any(offset not in self.known for offset in self.pending):  # it may lie off the tape: then panic first
            self.flush()
        if self.nodes and isinstance(last := self.nodes[-1], Text):
            last.data += data
        else:
            self.nodes.append(Text(data))

    def _loop(self, loop: Loop) -> None:
        tested = constant_of(self._value(loop.offset))
        if tested == 0:
            return
        ladder = closed_forms.ladder(loop, self.mask)
        if ladder and self.optimizer.may_touch(loop.offset, ladder[0]):
            self._assign(ladder[0])
            self._loop(ladder[1])
            return
        if tested and loop.runs_once and not loop.shift:
            self.extend(loop.body)
            return

        if self._replace(loop, final=False):
            return
        always = self._true_at_each_test(loop)
        loop = self._simplified(loop, self._known_now() if loop.runs_once else always)
        if not self._replace(loop, self.optimizer.final):
            self.flush()
            self.nodes.append(loop)
            self.known = always | {loop.offset: 0}

    def _true_at_each_test(self, loop: Loop) -> dict[int, int]:
        """The values that hold now and after every pass."""
        kept = {} if loop.moves else {at: value for at, value in self.known.items() if at not in loop.writes}
        for offset in [*self.pending, *loop.leaves]:
            value = constant_of(self._value(offset))
            is_untouched = not loop.moves and offset not in loop.writes
            if value is not None and (is_untouched or loop.leaves.get(offset) == value):
                kept[offset] = value
            else:
                kept.pop(offset, None)
        return kept

    def _simplified(self, loop: Loop, known: dict[int, int]) -> Loop:
        relevant = known if loop.moves else loop.cells
        inner = _Sequence(self.optimizer, {offset: known[offset] for offset in relevant if offset in known})
        inner.extend(loop.body)
        inner.flush()
        leaves = {offset - loop.shift: value for offset, value in inner.known.items()}
        return Loop(loop.offset, inner.nodes, loop.shift, leaves | loop.leaves)

    def _known_now(self) -> dict[int, int]:
        known = {offset: value for offset, value in self.known.items() if offset not in self.pending}
        constants = ((offset, constant_of(value)) for offset, value in self.pending.items())
        return known | {offset: value for offset, value in constants if value is not None}

    def _replace(self, loop: Loop, final: bool) -> bool:
        """Find something better for a loop whose body is one assignment, and which stays in place."""
        if loop.shift or len(loop.body) != 1 or not isinstance(assignment := loop.body[0], Assign):
            return False
        tested, changes = loop.offset, assignment.changes
        if loop.runs_once:
            return final and self._make_branchless(tested, changes)
        whole = closed_forms.counted_loop(tested, changes, self.mask)
        if whole is None:
            return final and self._peel(loop, changes)
        if self.optimizer.may_touch(tested, whole):
            self._assign(whole)
        else:
            self._loop(Loop(tested, [Assign(whole)], 0, {tested: 0}))
        return True

    def _make_branchless(self, tested: int, changes: Changes) -> bool:
        branchless: Changes = closed_forms.conditional(tested, changes, self.mask) | {tested: {}}
        if size_of(Assign(branchless)) > _MAX_BRANCHLESS or not self.optimizer.may_touch(tested, branchless):
            return False
        self._assign(branchless)
        return True

    def _peel(self, loop: Loop, changes: Changes) -> bool:
        """A pass that sets cells, as in `[>[-]+<-]`, makes later ones simpler: run the first pass apart from them."""
        settled = {
            offset: value for offset, value in changes.items() if not any(read in changes for read in cells_of(value))
        }
        later = {
            offset: substitute(value, lambda read: settled.get(read, cell(read)), self.mask)
            for offset, value in changes.items()
            if offset not in settled
        }
        later = {offset: value for offset, value in later.items() if value != cell(offset)}
        rest = closed_forms.counted_loop(loop.offset, later, self.mask) if settled else None
        if rest is None:
            return False
        self._loop(Loop(loop.offset, [Assign(changes), Assign(rest)], 0, loop.leaves | {loop.offset: 0}))
        return True
