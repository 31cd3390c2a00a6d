"""Reaches what other images hold through slots, which the loader fills before any of the program runs.

A slot starts as the address of the image's own function, static or descriptor, if it has one. The loader puts there the
address that all images agree on; for a selector or a type test, its place in the dispatch tables.
"""

from __future__ import annotations

from larva.ir import PTR, Block, Builder, Function, Global, Instr, Layout, Signature, address_of, c_signature, ops
from larva.passes.images.graph import RUNTIME_VARIABLE, Graph, Node

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir import Type
    from larva.ir.image import Image
    from larva.passes.program import Program

FORMAT = 1
WORD = 8


class Linkage:
    __slots__ = ("_slots", "graph", "image")

    def __init__(self, image: Image) -> None:
        self.image = image
        self.graph = Graph(image)
        self._slots = Global("larva_image_slots", Layout(0))  # its name makes it a root

    def offer(self, node: Node, symbol: Function | Global) -> None:
        self._slots.addresses[node.number * WORD] = symbol
        self._fit_slots()

    def read(self, node: Node, type: Type = PTR) -> Instr:
        """A load of the node's slot, for the caller to place."""
        self._fit_slots()
        return Instr(ops.LOAD, type, [address_of(self._slots)], (node.number * WORD, "slot"))

    def _fit_slots(self) -> None:
        self._slots.layout = Layout(len(self.graph.nodes) * WORD, WORD)

    def link(self, program: Program) -> None:
        """Runs first, while the calls are still those of the source."""
        module, graph = program.module, self.graph
        graph.add_module(module)
        module.add_global(self._slots)
        statics = {}
        for symbol in self.image.keys:
            if isinstance(symbol, Global):
                statics[symbol] = graph.node(symbol)
                self.offer(statics[symbol], symbol)
            elif isinstance(symbol, Function) and symbol.blocks:
                self.offer(graph.node(symbol), symbol)
            elif isinstance(symbol, Function):
                self._forward(symbol)
        for cls in module.classes.values():
            for method in cls.methods.values():
                self.offer(graph.node(method), method)
        self._read_slots_for(program, statics)
        if module.entry:
            module.initializer = _add_initializer(program)

    def _forward(self, function: Function) -> None:
        function.attributes = {"inline"}
        code = Builder(function)
        target = self.read(self.graph.node(function))
        code.block.instrs.append(target)
        code.ret(*code.results(code.call_indirect(function.signature, target, *function.parameters)))
        code.finish()

    def _read_slots_for(self, program: Program, nodes: dict[Global, Node]) -> None:
        """Replace each use of the address of one of these globals."""
        for function in program.definitions() if nodes else ():
            for block in function.blocks:
                instrs = []
                for instr in block.instrs:
                    for position, arg in enumerate(instr.args):
                        if arg.op is ops.ADDRESS and arg.data in nodes:
                            instr.args[position] = self.read(nodes[arg.data])
                            instrs.append(instr.args[position])
                    instrs.append(instr)
                block.instrs = instrs
                for phi in block.phis:
                    for position, arg in enumerate(phi.args):
                        if arg.op is ops.ADDRESS and arg.data in nodes:
                            phi.args[position] = self.read(nodes[arg.data])
                            phi.data[position].instrs.insert(-1, phi.args[position])

    def record(self, program: Program) -> None:
        """Runs last. Adds `larva_image`, the one function that the loader asks an image for."""
        module, graph, image = program.module, self.graph, self.image
        variables = {}
        for variable in module.globals.values():
            if variable.external and variable.name.startswith("larva_"):
                variables[variable] = graph.node(variable, variable.name)
                variables[variable].flags |= RUNTIME_VARIABLE
        self._read_slots_for(program, variables)
        self._fit_slots()

        texts = bytearray(b"\0")

        def text(value: str) -> int:
            if not value:
                return 0
            start = len(texts)
            texts.extend(value.encode(errors="surrogateescape") + b"\0")
            return start

        nodes: list[int] = []
        edges: list[int] = []
        for node in graph.nodes.values():
            nodes += [text(node.key), text(node.rank), node.flags, len(edges), len(node.edges)]
            edges += [each.number for each in node.edges]
        entries = [node.number for entry in graph.entries for node in entry]
        libraries = [text(part) for library in image.libraries for part in library]
        counts = (len(image.libraries), len(graph.nodes), len(graph.entries))
        header = _numbers([FORMAT, text(image.stamp), text(image.name), *counts])
        record = module.add_global(Global("$image", Layout(len(header) + 7 * WORD, WORD), header, constant=True))
        tables = [bytes(texts), *map(_numbers, (libraries, nodes, edges, entries))]
        parts = [Global(f"$image.{at}", Layout(len(data), 4), data, constant=True) for at, data in enumerate(tables)]
        for position, part in enumerate([*parts, self._slots, module.globals["larva_roots"]]):
            record.addresses[len(header) + position * WORD] = module.add_global(part)
        code = Builder(module.add_function("larva_image", c_signature((), PTR)))
        code.function.exported = bool(image.name)
        code.ret(address_of(record))
        code.finish()


def _add_initializer(program: Program) -> Function:
    """Runs the initialisers of every image, in the order that the loader has worked out."""
    module = program.module
    code = Builder(module.add_function(program.fresh_name("$initialize"), Signature(), "noinline"))
    ask, run, done = Block(), Block(), Block()
    code.enter(ask)
    initializer = code.call(module.add_function("larva_next_initializer", c_signature((), PTR)))
    code.branch(code.is_null(initializer), done, run)
    code.enter(run)
    code.call_indirect(Signature(), initializer)
    code.jump(ask)
    code.enter(done)
    code.ret()
    code.finish()
    return code.function


def _numbers(numbers: list[int]) -> bytes:
    return b"".join(number.to_bytes(4, "little") for number in numbers)
