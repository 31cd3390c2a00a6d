"""Drops the null checks of parameters, results and fields that the whole program never makes null.

Values flow along a graph whose nodes are parameters, phis, the results of functions and selectors, and the aliases of
the fields that classes list. Whatever null can reach in that graph keeps its checks. A field starts out null, so it
also needs every new object to have it stored before the object is read there, or seen by any other code.
"""

from __future__ import annotations

from larva.ir import REF, Block, Class, Function, Instr, graph, ops
from larva.ir.dominance import dominator_walk
from larva.passes.optimise.facts import Facts, null_test
from larva.passes.optimise.knowledge import callees_first
from larva.passes.program import Program, is_linkable
from larva.passes.reachability import functions_with_known_address

_NULL = None  # the node of everything that may be null, or is not followed
_REVEALS_NO_FIELD = frozenset((ops.CHECK_NULL, ops.EQ, ops.INDEX, ops.IS_INSTANCE, ops.LENGTH, ops.NE, ops.OFFSET))


def remove_null_checks(program: Program) -> None:
    if not program.settings.whole_program:
        return
    analysis = _Analysis(program)
    for function in callees_first(program):
        analysis.scan(function)
    nullable = analysis.nullable_nodes()
    passed: dict[Block, set[Instr]] = {}
    for check, block, node in analysis.checks:
        if node not in nullable:
            passed.setdefault(block, set()).add(check)
    for block, checks in passed.items():
        block.instrs = [instr for instr in block.instrs if instr not in checks]


class _Construction:
    """Follows a new object, or a first parameter that may be one, to see which fields are stored before it is seen."""

    __slots__ = ("is_published", "read_early", "ready", "stored")

    def __init__(self) -> None:
        self.stored: set[str] = set()  # on some path
        self.ready: set[str] | None = None  # on every path to every exposure so far
        self.read_early: set[str] = set()
        self.is_published = False

    def expose(self, value: Instr, facts: Facts) -> None:
        self.ready = {alias for alias in (self.stored if self.ready is None else self.ready) if (value, alias) in facts}


class _Analysis:
    __slots__ = ("_constructors", "_facts", "_fields", "_flows", "_program", "_selectors", "_tracked", "checks")

    def __init__(self, program: Program) -> None:
        self._program = program
        self._flows: dict[object, list[object]] = {_NULL: []}
        self._fields: dict[Class, dict[int, str]] = {
            cls: {offset: alias for each in cls.lineage() for offset, alias in each.fields.items()}
            for cls in program.instantiated
        }
        self._tracked = {alias for fields in self._fields.values() for alias in fields.values()}
        self._constructors: dict[Function, _Construction] = {}
        self._selectors: set[object] = set()
        self._facts = Facts()
        self.checks: list[tuple[Instr, Block, object]] = []

    def nullable_nodes(self) -> set[object]:
        program, flows = self._program, self._flows
        work: list[object] = [_NULL]
        for function in (*filter(is_linkable, program.definitions()), *functions_with_known_address(program)):
            work += function.parameters
        for cls in program.instantiated:
            if cls.destructor:  # which also sees an object whose constructor threw
                work += self._fields[cls].values()
        for variable in program.module.globals.values():
            if variable.cls:
                work += [
                    alias for offset, alias in self._fields[variable.cls].items() if offset not in variable.addresses
                ]
        nullable = set()
        while work:
            node = work.pop()
            if node not in nullable:
                nullable.add(node)
                work += flows.get(node, ())
        return nullable

    def _node(self, value: Instr) -> object:
        op = value.op
        if op is ops.PARAMETER or op is ops.PHI or op is ops.SELECT:
            return value
        if op is ops.LOAD:
            return value.data[1] if value.data[1] in self._tracked and value.args[0].type is REF else _NULL
        call, position = (value.args[0], value.data) if op is ops.RESULT else (value, 0)
        if call.op is ops.CALL and call.data.blocks:
            return call.data, position
        return (call.data.owner, call.data.selector, "result", position) if call.op is ops.CALL_METHOD else _NULL

    def _flow(self, value: Instr, to: object) -> None:
        if value.type is REF and value.op is not ops.UNDEFINED and not self._facts.is_not_null(value):
            self._flows.setdefault(self._node(value), []).append(to)

    def scan(self, function: Function) -> None:
        facts = self._facts = Facts()
        sources_of = graph.predecessors(function)
        outgoing: dict[Block, list[tuple[Instr, Instr, Block]]] = {}
        for block in function.blocks:
            for phi in block.phis:
                if phi.type is REF:
                    for arg, source in zip(phi.args, phi.data, strict=True):
                        outgoing.setdefault(source, []).append((arg, phi, block))
        receiver = function.parameters[0] if self._tracked and function.signature.parameters[:1] == (REF,) else None
        watched = {receiver: _Construction()} if receiver else {}
        caught = {instr.args[0] for block in function.blocks for instr in block.instrs if instr.op is ops.CATCH}
        for block, depth in dominator_walk(graph.reverse_postorder(function), sources_of):
            sources = sources_of[block]
            facts.enter(block, depth, sources[0] if len(sources) == 1 else None)
            for instr in block.instrs:
                for position, arg in enumerate(instr.args):
                    if arg in watched:
                        self._watch(watched[arg], instr, position, instr in caught)
                op = instr.op
                if op is ops.NEW or op is ops.PLACE:
                    if self._fields[instr.data]:
                        watched[instr] = _Construction()
                elif op.must_keep or op is ops.SELECT:
                    self._note_flows(instr, block, function)
            if receiver and block.instrs[-1].op is ops.RETURN:
                watched[receiver].expose(receiver, facts)
            for arg, phi, target in outgoing.get(block, ()):
                if arg in watched:
                    watched[arg].is_published = True
                    watched[arg].expose(arg, facts)
                if not _is_tested_on_edge(arg, block, target):
                    self._flow(arg, phi)
        for value, construction in watched.items():
            if value is receiver:
                self._constructors[function] = construction
                continue
            fields = set(self._fields[value.data].values())
            unset = set() if construction.ready is None else fields - construction.ready
            self._flows[_NULL] += unset | construction.read_early

    def _note_flows(self, instr: Instr, block: Block, function: Function) -> None:
        op, args = instr.op, instr.args
        if op is ops.CHECK_NULL:
            self.checks.append((instr, block, instr if self._facts.is_not_null(args[0]) else self._node(args[0])))
            self._facts.setdefault(args[0], True)
        elif op is ops.PANIC_IF:
            self._facts.assume(args[0], False)
        elif op is ops.STORE:
            if instr.data[1] in self._tracked:
                self._flow(args[1], instr.data[1])
        elif op is ops.CALL or op is ops.GUARD:
            for arg, parameter in zip(args[op is ops.GUARD :], instr.data.parameters, strict=True):
                self._flow(arg, parameter)
        elif op is ops.CALL_METHOD:
            key = (instr.data.owner, instr.data.selector)
            for position in range(1, len(args)):
                self._flow(args[position], (*key, "parameter", position))
            if key not in self._selectors:
                self._selectors.add(key)
                self._connect_targets(instr)
        elif op is ops.RETURN:
            for position, arg in enumerate(args):
                self._flow(arg, (function, position))
        elif op is ops.SELECT:
            self._flow(args[1], instr)
            self._flow(args[2], instr)

    def _connect_targets(self, call: Instr) -> None:
        key, flows = (call.data.owner, call.data.selector), self._flows
        for target in self._program.targets(call.data):
            for parameter in target.parameters[1:]:
                flows.setdefault((*key, "parameter", parameter.data), []).append(parameter)
            for position in range(len(target.signature.results)):
                flows.setdefault((target, position), []).append((*key, "result", position))

    def _watch(self, construction: _Construction, instr: Instr, position: int, is_caught: bool) -> None:
        op, facts, value = instr.op, self._facts, instr.args[position]
        if op is ops.LOAD:
            if instr.data[1] in self._tracked and (value, instr.data[1]) not in facts:
                construction.read_early.add(instr.data[1])
            return
        if op in _REVEALS_NO_FIELD:
            return
        stored: set[str] = set()
        publishes = True
        if op is ops.STORE and not position:
            stored, publishes = {instr.data[1]} & self._tracked, False
        elif op is ops.CALL and not position and not is_caught and value not in instr.args[1:]:
            inner = self._constructors.get(instr.data)
            if inner:
                stored, publishes = (inner.ready or set()) - inner.read_early, inner.is_published
                construction.read_early.update(alias for alias in inner.read_early if (value, alias) not in facts)
        construction.stored |= stored
        for alias in stored:
            facts.setdefault((value, alias), True)
        if publishes:
            construction.is_published = True
            construction.expose(value, facts)


def _is_tested_on_edge(value: Instr, source: Block, target: Block) -> bool:
    last = source.instrs[-1]
    if last.op is not ops.BRANCH or null_test(last.args[0]) is not value:
        return False
    return target is not source.targets[last.args[0].op is ops.NE]
