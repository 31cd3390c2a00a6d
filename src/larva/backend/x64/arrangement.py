"""Strings the code of blocks and edges together, so that the likely way falls through."""

from __future__ import annotations

from larva.backend.x64.assembler import ALIGN, JUMP, LABEL
from larva.backend.x64.encoding import ALWAYS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.backend.x64.assembler import Item
    from larva.backend.x64.flow import Edge, Node


def arrange(nodes: list[Node], aligns_loops: bool) -> tuple[list[Item], dict[object, object]]:
    """The function's code, and the label that stands for each edge or block that has no code of its own."""
    if not nodes[0].edges:
        return nodes[0].code, {}
    aliases = _find_aliases(nodes)
    order, loop_tops = _rotate_loops(nodes, aliases)
    code: list[Item] = []
    aside: list[Edge] = []
    for node, following in zip(order, [*order[1:], None], strict=True):
        if aligns_loops and node in loop_tops:
            code.append((ALIGN,))
        code.append((LABEL, node))
        code += node.code
        edges = node.edges
        if node.condition is not None:
            first, second = edges
            if _falls_through(first, second, following, aliases):
                code.append((JUMP, node.condition ^ 1, second))
            else:
                code.append((JUMP, node.condition, first))
                first, second = second, first
            _follow(first, following, code, aliases)
            if second not in aliases:
                aside.append(second)
        elif len(edges) == 1:
            _follow(edges[0], following, code, aliases)
        else:
            aside += [edge for edge in edges if edge not in aliases]
    for edge in aside:
        code.append((LABEL, edge))
        _follow(edge, None, code, aliases)
    return code, aliases


def _find_aliases(nodes: list[Node]) -> dict[object, object]:
    aliases: dict[object, object] = {}
    for node in reversed(nodes):
        if len(node.edges) == 1 and node.incoming and not any(node.code) and not any(node.edges[0].code):
            target = node.edges[0].target
            # A block that a backward edge is led to stays, so that no alias leads to another.
            if target.index > node.index or any(target.code):
                aliases[node] = aliases.get(target, target)
    for node in nodes:
        for edge in node.edges:
            if not any(edge.code):
                aliases[edge] = aliases.get(edge.target, edge.target)
    return aliases


def _rotate_loops(nodes: list[Node], aliases: dict[object, object]) -> tuple[list[Node], set[Node]]:
    """Move the test at a loop's top to its bottom, which saves the jump back. Also gives the inner loops' tops."""
    order: list[Node] = []
    waiting: dict[Node, Node] = {}
    starts = []
    for node in nodes:
        loop = node.loop
        if loop and loop.header is node:
            if loop.is_innermost and not node.is_cold:
                starts.append(len(order))
            last = loop.last
            jumps_back = len(last.edges) == 1 and last.edges[0].target is node
            if (
                jumps_back
                and node.condition is not None
                and max([edge.target.index for edge in node.edges]) > last.index
            ):
                waiting[last] = node
                continue
        if node not in aliases:
            order.append(node)
        if node in waiting:
            order.append(waiting[node])
    return order, {order[start] for start in starts if start < len(order)}


def _falls_through(first: Edge, second: Edge, following: Node | None, aliases: dict[object, object]) -> bool:
    """Whether the first edge of a branch is the one not to jump along."""
    likelier, other = (first, second) if first.frequency >= second.frequency else (second, first)
    if likelier not in aliases or aliases[likelier] is following:
        return likelier is first
    is_next = aliases.get(other.target, other.target) is following
    return (other if is_next or not other.is_unlikely else likelier) is first


def _follow(edge: Edge, following: Node | None, code: list[Item], aliases: dict[object, object]) -> None:
    code += edge.code
    if aliases.get(edge.target, edge.target) is not following:
        code.append((JUMP, ALWAYS, edge.target))
