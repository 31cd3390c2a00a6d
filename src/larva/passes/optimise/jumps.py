"""Lets a block that brings constants to a join go straight to where they decide that it will end up.

Inlining leaves such joins: a callee returns `true` here and `false` there, and the caller branches on that. So does an
iterator whose state has become an SSA value, and threading its switch gives back the loop that its author wrote. The
few instructions on the way are copied, so their values then have two definitions, which SSA construction reconciles.
"""

from __future__ import annotations

from larva.ir import BOOL, VOID, Block, Function, Instr, Variable, constant, ops
from larva.ir.fold import fold
from larva.ir.ssa import SsaConstruction
from larva.passes.optimise.cleanup import chosen_target, remove_unreachable_blocks
from larva.passes.optimise.facts import NEVER_NULL, null_test

Path = list[Block]
"""A source, the blocks to skip, and the block that they lead to."""

_MAX_BLOCKS = 6
_MAX_COPIED = 8
_MAX_SOURCES = 32
_MAX_STEPS = 4


def unfold_state_machines(function: Function) -> bool:
    """Thread jumps while some switch chooses by a phi. Each step makes the state a constant in more places."""
    for step in range(_MAX_STEPS):
        endings = [block.instrs[-1] for block in function.blocks]
        has_state = any(last.op is ops.SWITCH and last.args[0].op is ops.PHI for last in endings)
        if not (has_state and thread_jumps(function, through_loops=True)):
            return step > 0
    return True


def thread_jumps(function: Function, through_loops: bool = False) -> bool:
    """The blocks must be in reverse postorder. With `through_loops` a path may enter a loop at a switch."""
    joins = [block for block in function.blocks if block.phis and len(block.phis[0].data) <= _MAX_SOURCES]
    if not joins:
        return False
    position = {block: index for index, block in enumerate(function.blocks)}
    barred = {
        block
        for block in function.blocks
        for source in (block.phis[0].data if block.phis else ())
        if position[source] >= position[block] and not (through_loops and _switches_on_constants(block))
    }
    paths: list[Path] = []
    for block in joins:
        if block not in barred:
            deciding = {
                source
                for phi in block.phis
                for arg, source in zip(phi.args, phi.data, strict=True)
                if arg.op is ops.CONST or arg.op in NEVER_NULL
            }
            found = [_follow(source, block, barred) for source in block.phis[0].data if source in deciding]
            paths += filter(None, found)
    if paths:
        _redirect(function, paths)
    return bool(paths)


def _switches_on_constants(block: Block) -> bool:
    """Whether it is the head of a state machine: every value that its switch can see is a constant."""
    last = block.instrs[-1]
    if last.op is not ops.SWITCH:
        return False
    work = last.args[:]
    for value in work:  # grows
        if value.op is ops.PHI and len(work) < _MAX_SOURCES:
            work += [arg for arg in value.args if arg not in work]
        elif value.op is not ops.CONST:
            return False
    return True


def _arriving(block: Block, source: Block) -> list[tuple[Instr, Instr]]:
    return [(phi, phi.args[phi.data.index(source)]) for phi in block.phis]


def _follow(source: Block, block: Block, barred: set[Block]) -> Path:
    """The longest path that ends just after a decided branch or switch, if there is one."""
    path = [source]
    best: Path = []
    known: dict[Instr, Instr] = {}
    copied = 0
    while len(path) <= _MAX_BLOCKS and block not in barred and block not in path[1:]:
        copied += len(block.instrs) - 1
        if copied > _MAX_COPIED or (block.phis and len(block.phis[0].data) > _MAX_SOURCES):
            break
        known.update([(phi, known.get(arg, arg)) for phi, arg in _arriving(block, path[-1])])
        for instr in block.instrs:
            if instr.op.is_call or instr.op in NEVER_NULL:
                return best
            if instr.op.is_pure and (value := _evaluate(instr, known)):
                known[instr] = value
        path.append(block)
        last = block.instrs[-1]
        if last.op is ops.JUMP:
            block = block.targets[0]
            continue
        choice = known.get(last.args[0]) if block.targets else None
        if choice is None or choice.op is not ops.CONST:
            break
        block = chosen_target(block, choice)
        best = [*path, block]
    return best


def _evaluate(instr: Instr, known: dict[Instr, Instr]) -> Instr | None:
    if tested := null_test(instr):
        value = known.get(tested, tested)
        if value.op is not ops.CONST and value.op not in NEVER_NULL:
            return None
        is_null = value.op is ops.CONST and not value.data
        return constant(BOOL, is_null == (instr.op is ops.EQ))
    return fold(instr.op, instr.type, [known.get(arg, arg) for arg in instr.args])


def _redirect(function: Function, paths: list[Path]) -> None:
    ssa = SsaConstruction()
    homes: dict[Instr, Block] = {}
    variables: dict[Instr, Variable] = {}
    for block in dict.fromkeys(block for path in paths for block in path[1:-1]):
        for instr in block.phis + block.instrs:
            if instr.type is not VOID:
                homes[instr] = block
                variables[instr] = Variable(instr.type)
                variables[instr].at_end[block] = instr
    shortcuts = [_copy_path(path, variables, ssa) for path in paths]  # from the graph as it still is
    for block in function.blocks:
        for phi in block.phis:
            pairs = zip(phi.args, phi.data, strict=True)
            phi.args = [ssa.read(variables[arg], source) if arg in variables else arg for arg, source in pairs]
        for instr in block.instrs:
            for index, arg in enumerate(instr.args):
                if homes.get(arg, block) is not block:
                    instr.args[index] = ssa.read(variables[arg], block)
    for (source, first, *_), (shortcut, operands) in zip(paths, shortcuts, strict=True):
        source.targets = [shortcut if target is first else target for target in source.targets]
        for phi, value in operands:
            phi.args.append(value)
            phi.data = [*phi.data, shortcut]
    remove_unreachable_blocks(function)
    ssa.finish(function)


def _copy_path(
    path: Path, variables: dict[Instr, Variable], ssa: SsaConstruction
) -> tuple[Block, list[tuple[Instr, Instr]]]:
    """One block that does the work of those skipped, and what it brings to each phi of its target."""
    shortcut = Block()
    values: dict[Instr, Instr] = {}

    def current(value: Instr) -> Instr:
        return values.get(value) or (ssa.read(variables[value], shortcut) if value in variables else value)

    for source, block in zip(path, path[1:-1], strict=False):
        values.update([(phi, current(arg)) for phi, arg in _arriving(block, source)])
        for instr in block.instrs[:-1]:
            values[instr] = Instr(instr.op, instr.type, list(map(current, instr.args)), instr.data, instr.location)
            shortcut.instrs.append(values[instr])
    shortcut.instrs.append(Instr(ops.JUMP, VOID, [], None, path[-2].instrs[-1].location))
    shortcut.targets = [path[-1]]
    operands = [(phi, current(arg)) for phi, arg in _arriving(path[-1], path[-2])]
    for original, value in values.items():
        if original in variables:
            variables[original].at_end[shortcut] = value
    return shortcut, operands
