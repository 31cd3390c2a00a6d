"""Tidies a function after other passes: its control flow, and its unused instructions."""

from __future__ import annotations

from larva.ir import Block, Function, Instr, graph, ops
from larva.ir.ssa import replace_trivial_phis

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Set


def remove_unreachable_blocks(function: Function) -> dict[Block, list[Block]]:
    """Put the blocks in reverse postorder and drop the phi operands of lost edges. Gives the predecessors."""
    function.blocks = graph.reverse_postorder(function)
    sources_of = graph.predecessors(function)
    for block in function.blocks:
        if block.phis and len(block.phis[0].data) != len(sources_of[block]):
            sources = set(sources_of[block])
            for phi in block.phis:
                phi.args = [arg for arg, source in zip(phi.args, phi.data, strict=True) if source in sources]
                phi.data = [source for source in phi.data if source in sources]
    return sources_of


def tidy_blocks(function: Function, sources_of: dict[Block, list[Block]] | None = None) -> bool:
    """Drop unreachable blocks and trivial phis, skip empty blocks, and merge straight runs.

    Pass `sources_of` if `remove_unreachable_blocks` gave it and no edge has changed since. Gives whether a phi
    turned out to be a constant.
    """
    if len(function.blocks) == 1:
        return False
    sources_of = sources_of or remove_unreachable_blocks(function)
    if _skip_empty_blocks(function):
        sources_of = remove_unreachable_blocks(function)
    replacements: dict[Instr, Instr] = {}
    replace_trivial_phis([phi for block in function.blocks for phi in block.phis], replacements)
    absorbed: dict[Block, Block] = {}
    for block in function.blocks:
        if block in absorbed:
            continue
        if replacements and block.phis:
            block.phis = [phi for phi in block.phis if phi not in replacements]
        while block.instrs[-1].op is ops.JUMP and len(sources_of[block.targets[0]]) == 1:
            following = block.targets[0]
            block.instrs[-1:] = following.instrs
            block.targets = following.targets
            absorbed[following] = block
    if absorbed:
        function.blocks = [block for block in function.blocks if block not in absorbed]
        for block in function.blocks:
            for phi in block.phis:
                phi.data = [absorbed.get(source, source) for source in phi.data]
    graph.substitute(function, replacements)
    return any(value.op is ops.CONST for value in replacements.values())


def _skip_empty_blocks(function: Function) -> bool:
    """Lead past each block that only jumps, unless it is what tells a phi's operands apart."""
    onward: dict[Block, Block] = {}
    for block in reversed(function.blocks[1:]):
        if block.instrs[0].op is ops.JUMP and not block.phis and not block.targets[0].phis:
            onward[block] = onward.get(block.targets[0], block.targets[0])
    for block in function.blocks if onward else ():
        targets = block.targets = [onward.get(target, target) for target in block.targets]
        if len(targets) == 2 and targets[0] is targets[1]:
            become_jump(block, targets[0])
    return bool(onward)


def chosen_target(block: Block, choice: Instr) -> Block:
    """Where the block's branch or switch leads for this constant."""
    last = block.instrs[-1]
    if last.op is ops.BRANCH:
        return block.targets[not choice.data]
    cases: list[int] = last.data
    return block.targets[cases.index(choice.data) + 1 if choice.data in cases else 0]


def become_jump(block: Block, target: Block) -> None:
    last = block.instrs[-1]
    last.op, last.args, last.data = ops.JUMP, [], None
    block.targets = [target]


def remove_dead_code(function: Function, redundant: Set[Instr] = frozenset()) -> None:
    """Drop the `redundant` instructions, and every instruction and slot that no effect depends on.

    Marking from the roots, unlike counting uses, also drops dead phi cycles.
    """
    new = ops.NEW
    work = [
        instr
        for block in function.blocks
        for instr in block.instrs
        if (instr.op.must_keep and instr not in redundant) or (instr.op is new and instr.data.destructor)
    ]
    live = set(work)
    for instr in work:  # grows
        for arg in instr.args:
            if arg not in live:
                live.add(arg)
                work.append(arg)
    for block in function.blocks:
        block.instrs = [instr for instr in block.instrs if instr in live]
        if block.phis:
            block.phis = [phi for phi in block.phis if phi in live]
    if function.slots:
        live.update(variable.slot for variable in function.variables)
        function.slots = [slot for slot in function.slots if slot in live]
