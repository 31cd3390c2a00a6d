"""What an image defines and uses, as a graph that the loader joins with those of the other images.

The edges let the loader find the static initialisers that the program reaches, and their order, whichever builds of its
libraries it meets. `runtime/images/image.h` declares the same in C.
"""

from __future__ import annotations

from larva.ir import Class, Function, Global, ops
from larva.passes.program import supertypes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir import Module
    from larva.ir.image import Image

    Subject = Function | Global | Class | tuple[str, object]

IMPORTED, ROOT, CLASS, COLUMN, RUNTIME_VARIABLE = (1 << bit for bit in range(5))
_ALLOCATIONS = frozenset((ops.NEW, ops.NEW_UNZEROED, ops.PLACE))


class Node:
    """Without a `key` it is the image's own. Its `number` is also that of its slot."""

    __slots__ = ("edges", "flags", "key", "number", "rank")

    def __init__(self, number: int, key: str) -> None:
        self.number = number
        self.key = key
        self.flags = 0
        self.rank = ""
        self.edges: list[Node] = []


class Graph:
    """Each of `entries` is a class, a selector and the method; or a class, the test for a supertype, and the class."""

    __slots__ = ("_image", "entries", "nodes")

    def __init__(self, image: Image) -> None:
        self._image = image
        self.nodes: dict[Subject, Node] = {}
        self.entries: list[tuple[Node, Node, Node]] = []

    def node(self, subject: Subject, key: str = "") -> Node:
        node = self.nodes.get(subject)
        if node is None:
            if not isinstance(subject, tuple) and subject in self._image.keys:
                key = f"{type(subject).__name__.lower()} {self._image.keys[subject]}"
            node = self.nodes[subject] = Node(len(self.nodes), key)
            node.flags = CLASS if isinstance(subject, Class) else 0
        return node

    def selector(self, name: str) -> Node:
        return self.node(("selector", name), "selector " + name)

    def test(self, cls: Class) -> Node:
        return self.node(("is", cls), f"is {self._image.keys[cls]}" if cls in self._image.keys else "")

    def add_module(self, module: Module) -> None:
        image = self._image
        for member, initializers in image.needs.items():
            self.node(member).edges += map(self.node, initializers)
        for initializer, rank in image.initializers.items():
            self.node(initializer).rank = rank
        for function in module.functions.values():
            if function.blocks:
                node = self.node(function)
                node.edges = list(dict.fromkeys([*node.edges, *self._used_by(function)]))
                if function.exported or function is module.on_uncaught:
                    node.flags |= ROOT
            elif function in image.keys:
                self.node(function).flags |= IMPORTED
        if module.entry:
            self.node(module.entry.function).flags |= ROOT
        for variable in module.globals.values():
            objects = [each.cls for each in variable.addresses.values() if isinstance(each, Global) and each.cls]
            if objects or variable in image.keys:
                self.node(variable).edges += map(self.node, dict.fromkeys(objects))
        for cls in module.classes.values():
            if cls.layout:
                node = self.node(cls)
                self.entries += [(node, self.test(each), node) for each in supertypes(cls)]
                self.entries += [(node, self.selector(name), self.node(each)) for name, each in cls.methods.items()]

    def _used_by(self, function: Function) -> list[Node]:
        used: list[Node] = []
        for instr in function.instrs():
            symbols = [arg.data for arg in instr.args if arg.op is ops.ADDRESS]
            if instr.op is ops.CALL or instr.op is ops.GUARD:
                symbols.append(instr.data)
            elif instr.op is ops.CALL_METHOD:
                used.append(self.selector(instr.data.selector))
            elif instr.op in _ALLOCATIONS:
                used += map(self.node, filter(None, (instr.data, instr.data.destructor)))
            for symbol in symbols:
                if isinstance(symbol, Global) and symbol.cls:
                    used.append(self.node(symbol.cls))
                elif symbol in self._image.keys or (
                    symbol.blocks if isinstance(symbol, Function) else symbol.addresses
                ):
                    used.append(self.node(symbol))
        return used
