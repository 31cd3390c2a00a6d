"""Turns a branch that only chooses between cheap values into `select`s, which cannot be mispredicted.

    branch %c, more, done            %m = add %n, 1
more: %m = add %n, 1; jump done      %s = select %c, %m, %n
done: phi %m, %n                     jump done
"""

from __future__ import annotations

from larva.ir import graph, ops
from larva.ir.module import Block, Function, Instr
from larva.ir.types import BOOL, F32, F64, I8, I16, I32, I64, VOID

_CHEAP = frozenset(
    (ops.ADD, ops.SUB, ops.AND, ops.OR, ops.XOR, ops.SHL, ops.SSHR, ops.USHR, ops.TRUNC, ops.SEXT, ops.ZEXT, ops.FNEG)
)
_FLOAT_TESTS = (ops.FLT, ops.FLE, ops.FEQ, ops.FNE)
# Not addresses: a branch lets the processor load from the likely one before the condition is known.
_INTEGERS = (BOOL, I8, I16, I32, I64)
_MOST_PER_ARM = _MOST_SELECTS = 2
_MOST_SOURCES = 8  # of the join: searching longer lists for each arm would take quadratic time


def remove_branches(function: Function) -> None:
    sources = None
    removed: set[Block] = set()
    for block in function.blocks:
        branch = block.instrs[-1]
        if branch.op is not ops.BRANCH or branch.data is not None:
            continue
        first, second = block.targets
        join = second if first.targets == [second] else second.targets[0] if len(second.targets) == 1 else None
        if join is None or first is second or not join.phis:
            continue
        arms = [arm for arm in block.targets if arm is not join]
        if all(_is_cheap(arm, join) for arm in arms):
            sources = sources or graph.predecessors(function)
            if all(len(sources[arm]) == 1 for arm in arms) and _convert(block, arms, join):
                removed.update(arms)
    if removed:
        function.blocks = [block for block in function.blocks if block not in removed]


def _is_cheap(arm: Block, join: Block) -> bool:
    if arm.phis or arm.targets != [join] or len(arm.instrs) > _MOST_PER_ARM + 1:
        return False
    return all(instr.op in _CHEAP and instr.type.bits <= 64 for instr in arm.instrs[:-1])


def _convert(block: Block, arms: list[Block], join: Block) -> bool:
    branch = block.instrs[-1]
    condition = branch.args[0]
    if len(join.phis[0].data) > _MOST_SOURCES:
        return False
    ways = [block if target is join else target for target in block.targets]
    choices = [[phi.args[phi.data.index(way)] for way in ways] for phi in join.phis]
    types = [if_true.type for if_true, if_false in choices if not _is_same(if_true, if_false)]
    allowed = (*_INTEGERS, F32, F64) if condition.op in _FLOAT_TESTS else _INTEGERS
    if len(types) > _MOST_SELECTS or any(type not in allowed for type in types):
        return False
    block.instrs[-1:] = [instr for arm in arms for instr in arm.instrs[:-1]]
    for phi, (value, other) in zip(join.phis, choices, strict=True):
        if not _is_same(value, other):
            value = Instr(ops.SELECT, phi.type, [condition, value, other], None, branch.location)
            block.instrs.append(value)
        kept = [position for position, source in enumerate(phi.data) if source not in ways]
        phi.args = [*[phi.args[position] for position in kept], value]
        phi.data = [*[phi.data[position] for position in kept], block]
    block.instrs.append(Instr(ops.JUMP, VOID, [], None, branch.location))
    block.targets = [join]
    return True


def _is_same(one: Instr, other: Instr) -> bool:
    return one is other or (one.op is other.op is ops.CONST and not one.type.is_float and one.data == other.data)
