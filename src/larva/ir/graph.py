"""Questions about a function's control-flow graph, and the edits that every pass needs."""

from __future__ import annotations

from larva.ir.module import Block, Function, Instr


def predecessors(function: Function) -> dict[Block, list[Block]]:
    """The blocks that lead to each block, each listed once."""
    found: dict[Block, list[Block]] = {block: [] for block in function.blocks}
    for block in function.blocks:
        for target in block.targets:
            sources = found[target]
            if not sources or sources[-1] is not block:
                sources.append(block)
    return found


def reverse_postorder(function: Function) -> list[Block]:
    """The reachable blocks, each before its successors but for loops, and a first target before a later one."""
    entry = function.blocks[0]
    seen = {entry}
    order = []
    path = [(entry, reversed(entry.targets))]
    while path:
        block, targets = path[-1]
        for target in targets:
            if target not in seen:
                seen.add(target)
                path.append((target, reversed(target.targets)))
                break
        else:
            order.append(block)
            path.pop()
    order.reverse()
    return order


def substitute(function: Function, replacements: dict[Instr, Instr]) -> None:
    """Make every use of a key use its value instead, following chains."""
    if not replacements:
        return
    for old in replacements:
        replacements[old] = resolve(old, replacements)
    for block in function.blocks:
        for instrs in (block.phis, block.instrs):
            for instr in instrs:
                for arg in instr.args:
                    if arg in replacements:
                        instr.args = [replacements.get(each, each) for each in instr.args]
                        break


def resolve(value: Instr, replacements: dict[Instr, Instr]) -> Instr:
    """The end of a chain of replacements, which is shortened on the way."""
    last = value
    while last in replacements:
        last = replacements[last]
    while value is not last:
        following = replacements[value]
        replacements[value] = last
        value = following
    return last
