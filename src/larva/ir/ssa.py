"""Turns assignable variables into SSA form."""

from __future__ import annotations

from larva.ir import graph, ops
from larva.ir.module import Block, Function, Instr, constant
from larva.ir.types import Type


class Variable:
    """An assignable scalar. It reads as zero where nothing was assigned."""

    __slots__ = ("at_end", "type")

    def __init__(self, type: Type) -> None:
        self.type = type
        self.at_end: dict[Block, Instr] = {}


class SsaConstruction:
    """Visit each block's reads and writes in order, and the blocks in any order; then call `finish`.

    A read with no write before it in its block gets a phi whose operands are looked up at the end, when all edges are
    known. Most of those turn out to have one source, and are dropped.
    """

    __slots__ = ("open_phis",)

    def __init__(self) -> None:
        self.open_phis: list[tuple[Instr, Block, Variable]] = []

    def read(self, variable: Variable, block: Block) -> Instr:
        value = variable.at_end.get(block)
        if value is None:
            value = variable.at_end[block] = Instr(ops.PHI, variable.type, [])
            self.open_phis.append((value, block, variable))
        return value

    def finish(self, function: Function, replacements: dict[Instr, Instr] | None = None) -> None:
        """Place the phis. Every block must be reachable. `replacements` are applied in the same sweep."""
        replacements = {} if replacements is None else replacements
        sources_of = graph.predecessors(function) if self.open_phis else {}
        joins = []
        for phi, block, variable in self.open_phis:  # grows as operands are looked up
            sources = sources_of.get(block)
            if not sources:
                replacements[phi] = constant(phi.type, 0)
            elif len(sources) == 1:
                replacements[phi] = self._value_after(variable, sources[0], sources_of)
            else:
                phi.args = [self._value_after(variable, source, sources_of) for source in sources]
                phi.data = list(sources)
                joins.append((phi, block))
        replace_trivial_phis([phi for phi, _ in joins], replacements)
        for phi, block in joins:
            if phi not in replacements:
                block.phis.append(phi)
        graph.substitute(function, replacements)

    def _value_after(self, variable: Variable, block: Block, sources_of: dict[Block, list[Block]]) -> Instr:
        at_end = variable.at_end
        passed = []
        while block not in at_end and len(sources_of[block]) == 1:
            passed.append(block)
            block = sources_of[block][0]
        value = self.read(variable, block)
        for each in passed:
            at_end[each] = value
        return value


def replace_trivial_phis(phis: list[Instr], replacements: dict[Instr, Instr]) -> None:
    """Add to `replacements` each phi that can only be one value."""
    waiting: dict[Instr, list[Instr]] = {}  # phis to look at again if this operand is replaced
    work = list(phis)
    while work:
        phi = work.pop()
        if phi in replacements:
            continue
        only = None
        for arg in phi.args:
            if arg in replacements:
                arg = graph.resolve(arg, replacements)
            if arg is phi or arg is only:
                continue
            if only is not None:
                if arg.op is only.op is ops.CONST and arg.data == only.data and not arg.type.is_float:
                    continue
                waiting.setdefault(only, []).append(phi)
                waiting.setdefault(arg, []).append(phi)
                break
            only = arg
        else:
            replacements[phi] = only or constant(phi.type, 0)
            work += waiting.pop(phi, ())
