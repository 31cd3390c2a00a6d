"""Which blocks lie on every path to which others."""

from __future__ import annotations

from larva.ir.module import Block


def immediate_dominators(order: list[Block], sources_of: dict[Block, list[Block]]) -> list[int]:
    """For blocks in reverse postorder, the position of each one's closest dominator (Cooper, Harvey and Kennedy)."""
    position = {block: index for index, block in enumerate(order)}
    parents = [0] + [-1] * (len(order) - 1)
    changed = True
    while changed:
        changed = has_loop = False
        for index in range(1, len(order)):
            closest = -1
            # Latest first: the walk up the tree then never covers the same ground twice for a long chain of exits.
            for source in reversed(sources_of[order[index]]):
                other = position[source]
                if other >= index:
                    has_loop = True
                if parents[other] < 0:
                    continue
                while closest != other and closest >= 0:
                    if closest > other:
                        closest = parents[closest]
                    else:
                        other = parents[other]
                closest = other
            if parents[index] != closest:
                parents[index] = closest
                changed = True
        changed = changed and has_loop
    return parents


def dominator_walk(order: list[Block], sources_of: dict[Block, list[Block]]) -> list[tuple[Block, int]]:
    """The dominator tree in preorder: each block with its depth. Only a loop leads back to an earlier block."""
    if len(order) == 1:
        return [(order[0], 0)]
    parents = immediate_dominators(order, sources_of)
    children: list[list[int]] = [[] for _ in order]
    for index in range(len(order) - 1, 0, -1):
        children[parents[index]].append(index)
    walk = []
    work = [(0, 0)]
    while work:
        index, depth = work.pop()
        walk.append((order[index], depth))
        for child in children[index]:
            work.append((child, depth + 1))
    return walk


def blocks_in_loops(order: list[Block]) -> set[Block]:
    """The blocks, given in reverse postorder, that lie between the two ends of a backward edge."""
    position = {block: index for index, block in enumerate(order)}
    inside = set()
    start = len(order)
    for index in range(len(order) - 1, -1, -1):
        for target in order[index].targets:
            if position[target] <= index:
                start = min(start, position[target])
        if start <= index:
            inside.add(order[index])
    return inside
