"""Finds a function's loops, estimates how often each block runs, and puts the blocks in order.

In that order each loop is contiguous, rarely run blocks come last, and every block but the entry follows one of its
predecessors. The later steps rely only on the last of these, so a loop with several entries needs no special care.
"""

from __future__ import annotations

from larva.ir import graph, ops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.backend.x64.assembler import Item
    from larva.backend.x64.selector import Step
    from larva.ir import Block, Function, Instr

_ITERATIONS = 8  # assumed of every loop
_UNLIKELY = 1 / 256
_RAREST, _HOTTEST = 1e-6, 1e9


class Node:
    """A block, and what each step learns about it. It also serves as the label of its code."""

    __slots__ = (
        *("block", "calls", "clean", "code", "condition", "edges", "entry", "exit", "frequency", "incoming", "index"),
        *("is_cold", "live_in", "live_out", "loop", "start", "steps"),
    )

    def __init__(self, block: Block, index: int) -> None:
        self.block = block
        self.index = index
        self.edges: list[Edge] = []  # one for each distinct target, in their order
        self.incoming: list[Edge] = []
        self.loop: Loop | None = None  # the innermost
        self.frequency = 1.0
        self.is_cold = False
        # From selection. The block's own phis count as live on entry.
        self.steps: list[Step] = []
        self.live_in: set[Instr] = set()
        self.live_out: set[Instr] = set()
        self.calls = 0
        self.start = 0  # the position of its first step among all the function's
        # From allocation. A live value that has no register here is in memory.
        self.entry: dict[Instr, int] = {}
        self.exit: dict[Instr, int] = {}
        self.clean = 0  # the registers of `exit` whose values are in memory too
        self.code: list[Item] = []
        self.condition: int | None = None  # under which a branch takes its first edge


class Edge:
    """A way from block to block, and the label of the code that must run on it. `copies` pairs phis with values."""

    __slots__ = ("code", "copies", "frequency", "is_unlikely", "source", "target")

    def __init__(self, source: Node, target: Node) -> None:
        self.source = source
        self.target = target
        self.frequency = 0.0
        self.is_unlikely = False
        self.copies: list[tuple[Instr, Instr]] = []
        self.code: list[Item] = []


class Loop:
    """Its blocks lie from `header` to `last` in the order, without the cold ones."""

    __slots__ = ("entries", "header", "is_innermost", "last", "members", "outermost", "parent")

    def __init__(self, header: Node) -> None:
        self.header = self.last = header
        self.parent: Loop | None = None
        self.outermost = self  # leads towards the outermost loop found so far
        self.entries: list[Node] = []
        self.members: list[Node | Loop] = []
        self.is_innermost = True


def order_blocks(function: Function) -> list[Node]:
    if len(function.blocks) == 1:
        return [Node(function.blocks[0], 0)]
    nodes = [Node(block, index) for index, block in enumerate(graph.reverse_postorder(function))]
    loops = _find_loops(_connect(nodes))
    _estimate_frequencies(nodes)
    if loops:
        nodes = _gather_loops(nodes)
    nodes.sort(key=lambda node: node.is_cold)
    for index, node in enumerate(nodes):
        node.index = index
        if node.loop and node.loop.header.is_cold == node.is_cold:
            node.loop.last = node
        else:
            node.loop = None
    for loop in loops:
        if loop.parent and loop.parent.header.is_cold != loop.header.is_cold:
            loop.parent = None
        if loop.parent:
            loop.parent.is_innermost = False
            if loop.last.index > loop.parent.last.index:
                loop.parent.last = loop.last
    return nodes


def _connect(nodes: list[Node]) -> list[Node]:
    """Make the edges, and give the nodes that a backward one leads to, last first."""
    node_of = {node.block: node for node in nodes}
    headers = set()
    for node in nodes:
        targets = node.block.targets
        for block in targets if len(targets) < 2 else dict.fromkeys(targets):
            target = node_of[block]
            edge = Edge(node, target)
            node.edges.append(edge)
            target.incoming.append(edge)
            if target.index <= node.index:
                headers.add(target.index)
    for node in nodes:
        if node.block.phis:
            edge_from = {edge.source.block: edge for edge in node.incoming}
            for phi in node.block.phis:
                for source, value in zip(phi.data, phi.args, strict=True):
                    if source in edge_from:
                        edge_from[source].copies.append((phi, value))
    return [nodes[index] for index in sorted(headers, reverse=True)]


def _find_loops(headers: list[Node]) -> list[Loop]:
    """A loop is what leads back to its header without going before it. Inner ones come first."""
    loops = []
    for header in headers:
        loop = header.loop = Loop(header)
        loops.append(loop)
        work = [edge.source for edge in header.incoming]
        while work:
            node = work.pop()
            if node.index < header.index:
                loop.entries.append(node)
            elif node.loop is None:
                node.loop = loop
                work += [edge.source for edge in node.incoming]
            else:
                inner = node.loop
                while inner.outermost is not inner:
                    inner.outermost = inner.outermost.outermost
                    inner = inner.outermost
                if inner is not loop:
                    inner.parent = inner.outermost = loop
                    work += inner.entries
    return loops


def _estimate_frequencies(nodes: list[Node]) -> None:
    for node in nodes:
        if node.incoming:
            frequency, is_cold = 0.0, True
            for edge in node.incoming:
                if edge.source.index < node.index:
                    frequency += edge.frequency
                    is_cold = is_cold and (edge.is_unlikely or edge.source.is_cold)
            if node.loop and node.loop.header is node:
                frequency *= _ITERATIONS
            node.frequency = min(max(frequency, _RAREST), _HOTTEST)
            node.is_cold = is_cold
        edges = node.edges
        terminator = node.block.instrs[-1]
        if len(edges) == 2 and terminator.op is ops.BRANCH:
            chance = _chance_of_first(node, terminator.data)
            edges[0].frequency = node.frequency * chance
            edges[1].frequency = node.frequency * (1 - chance)
        else:
            for edge in edges:
                edge.frequency = node.frequency / len(edges)


def _chance_of_first(node: Node, expected: bool | None) -> float:
    first, second = node.edges
    if expected is None:
        first_fails, second_fails = _is_failure(first.target.block), _is_failure(second.target.block)
        if first_fails != second_fails:
            expected = second_fails
    if expected is not None:
        (second if expected else first).is_unlikely = True
        return 1 - _UNLIKELY if expected else _UNLIKELY
    if node.loop:
        first_stays, second_stays = _stays_in(node.loop, first.target), _stays_in(node.loop, second.target)
        if first_stays != second_stays:
            return 1 - 1 / _ITERATIONS if first_stays else 1 / _ITERATIONS
    return 0.5


def _is_failure(block: Block) -> bool:
    for instr in block.instrs:
        if instr.op is ops.CALL and "cold" in instr.data.attributes:
            return True
    return block.instrs[-1].op is ops.UNREACHABLE


def _stays_in(loop: Loop, target: Node) -> bool:
    return target.loop is loop or (target.loop is not None and target.loop.parent is loop)


def _gather_loops(nodes: list[Node]) -> list[Node]:
    """The nodes, with all of each loop where its header stands."""
    outside: list[Node | Loop] = []
    for node in nodes:
        loop = node.loop
        if loop and loop.header is node:
            (loop.parent.members if loop.parent else outside).append(loop)
        (loop.members if loop else outside).append(node)
    order = []
    work = outside[::-1]
    while work:
        member = work.pop()
        if isinstance(member, Loop):
            work += reversed(member.members)
        else:
            order.append(member)
    return order
