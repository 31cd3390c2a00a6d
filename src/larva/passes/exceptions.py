"""Turns exceptions into an extra last result, which is null unless something was thrown.

Only a function that can throw gets that result, and only a call that can throw tests it. Functions that one dynamic
call may reach must agree, so they form a group and all get the result if one needs it; a direct call to one that never
throws still has no test. A boundary is a function that is called from outside: it lets no exception out.
"""

from __future__ import annotations

from larva.ir import PTR, REF, VOID, Block, Builder, Function, Instr, Method, Signature, constant, ops, signature_of
from larva.ir.editor import Editor
from larva.passes.checks import panic_function
from larva.passes.program import Program, is_linkable
from larva.passes.reachability import functions_with_known_address

Callee = object
"""What a call may reach: a function, or a key that stands for all the targets of a dynamic call."""

_EXPANDED = frozenset((ops.CALL, ops.CALL_INDIRECT, ops.CALL_METHOD, ops.RETURN, ops.THROW))


def expand_exceptions(program: Program) -> None:
    analysis = _Analysis(program)
    analysis.contain_destructors()
    affected = [function for function in program.definitions() if analysis.affects(function)]
    for function in affected:
        _Expansion(program, analysis, function).run()
    for function in affected:
        if function in analysis.carriers:
            function.signature = _with_exception(function.signature)
            function.attributes.discard("noreturn")
    program.module.on_uncaught = None


def _callee(call: Instr) -> Callee:
    data = call.data
    if call.op is ops.CALL_METHOD:
        return data.owner, data.selector
    return data if call.op is ops.CALL else _shape(data)


def _shape(signature: Signature) -> Callee:
    return None if signature.prototype else (tuple(signature.parameters), tuple(signature.results))


def _with_exception(signature: Signature) -> Signature:
    return Signature(signature.parameters, (*signature.results, REF))


class _Analysis:
    """`throwers` are the callees that can throw, and `carriers` those that have the extra result."""

    __slots__ = ("_callees", "_catchers", "_program", "carriers", "throwers")

    def __init__(self, program: Program) -> None:
        self._program = program
        definitions = program.definitions()
        boundaries = {each for each in definitions if each.signature.prototype or is_linkable(each)}
        self._callees: dict[Function, set[Callee]] = {}
        self._catchers: set[Function] = set()  # those with a `throw` or a `catch`
        infected: dict[Callee, list[Callee]] = {}  # who throws if the key does
        targets: dict[Callee, list[Function]] = {}
        sources: list[Callee] = []
        for function in functions_with_known_address(program):
            if not function.signature.prototype:
                boundaries.discard(function)
                targets.setdefault(_shape(function.signature), []).append(function)
        for cls in program.instantiated:
            boundaries.difference_update(cls.methods.values())
        for function in definitions:
            if self._scan(function, infected, targets):
                sources.append(function)
        mates: dict[Callee, list[Callee]] = {}
        for key, functions in targets.items():
            for function in functions:
                infected.setdefault(function, []).append(key)
                mates.setdefault(function, []).append(key)
                mates.setdefault(key, []).append(function)
        if not program.settings.whole_program:
            sources += targets
        self.throwers = _closure(sources, infected, boundaries)
        self.carriers = _closure(list(self.throwers), mates, set())

    def _scan(
        self, function: Function, infected: dict[Callee, list[Callee]], targets: dict[Callee, list[Function]]
    ) -> bool:
        """Note the calls of a function, and say whether it has a `throw`."""
        throws = False
        uncaught: dict[Instr, Callee] = {}
        callees = self._callees[function] = set()
        for block in function.blocks:
            for instr in block.instrs:
                op = instr.op
                if op.is_call:
                    callee = uncaught[instr] = _callee(instr)
                    callees.add(callee)
                    if op is not ops.CALL and callee is not None and callee not in targets:
                        targets[callee] = list(self._program.targets(instr.data)) if op is ops.CALL_METHOD else []
                elif op is ops.CATCH:
                    self._catchers.add(function)
                    del uncaught[instr.args[0]]
                elif op is ops.THROW:
                    self._catchers.add(function)
                    throws = True
        for callee in set(uncaught.values()):
            infected.setdefault(callee, []).append(function)
        return throws

    def affects(self, function: Function) -> bool:
        carriers = self.carriers
        return function in carriers or function in self._catchers or not carriers.isdisjoint(self._callees[function])

    def contain_destructors(self) -> None:
        """The collector calls a destructor that can throw through a boundary."""
        program = self._program
        for cls in program.instantiated:
            destructor = cls.destructor
            if destructor and destructor in self.carriers:
                wrapper = program.module.add_function(program.fresh_name(f"{cls.name}.$destroy"), Signature((REF,)))
                builder = Builder(wrapper)
                builder.call(destructor, *wrapper.parameters)
                wrapper.attributes |= destructor.attributes & {"late"}
                builder.ret()
                builder.finish()
                self._callees[wrapper] = {destructor}
                cls.destructor = wrapper


def _closure(start: list[Callee], edges: dict[Callee, list[Callee]], stops: set[Function]) -> set[Callee]:
    found = set()
    while start:
        node = start.pop()
        if node not in found and node not in stops:
            found.add(node)
            start += edges.get(node, ())
    return found


class _Expansion:
    __slots__ = ("_analysis", "_arrivals", "_editor", "_exit", "_is_carrier", "_program", "function")

    def __init__(self, program: Program, analysis: _Analysis, function: Function) -> None:
        self.function = function
        self._program = program
        self._analysis = analysis
        self._is_carrier = function in analysis.carriers
        self._editor = Editor(function)
        self._exit = Block()  # the one way out with an exception
        self._arrivals: list[tuple[Block, Instr]] = []

    def run(self) -> None:
        editor = self._editor
        passed_on = None
        for instr in editor.visit(_EXPANDED):
            if instr.op is ops.RETURN:
                editor.ret(*instr.args, *[passed_on or constant(REF, 0)] * self._is_carrier)
                passed_on = None
            elif instr.op is ops.THROW:
                self._arrivals.append((editor.block, instr.args[0]))
                editor.jump(self._exit)
            else:
                passed_on = self._call(instr)
        if self._arrivals:
            self._leave(*editor.join(self._exit, [(block, [editor.current(each)]) for block, each in self._arrivals]))

    def _call(self, call: Instr) -> Instr | None:
        """Gives the exception if the `return` that follows should simply pass it on."""
        editor = self._editor
        callee = _callee(call)
        if callee not in self._analysis.carriers:
            if editor.is_caught:
                editor.replace(editor.followers[-1], constant(REF, 0))
                editor.followers = editor.followers[:-1]
            editor.keep(call)
            return None
        signature = _with_exception(signature_of(call))
        data = call.data
        if call.op is not ops.CALL:
            data = signature if call.op is ops.CALL_INDIRECT else Method(data.owner, data.selector, signature)
        values = [editor.emit(call.op, signature.result_type, call.args, data)]
        if call.type is not VOID:
            values = [editor.emit(ops.RESULT, type, values[:], index) for index, type in enumerate(signature.results)]
        if callee not in self._analysis.throwers:
            editor.replace_call(call, [*values, constant(REF, 0)])
            return None
        editor.replace_call(call, values)
        thrown = values[-1]
        if editor.is_caught:
            return None
        if self._is_carrier and editor.following and editor.following.op is ops.RETURN:
            return thrown
        rest = Block()
        self._arrivals.append((editor.block, thrown))
        editor.branch(editor.is_null(thrown), rest, self._exit, expect=True)
        editor.enter(rest)
        return None

    def _leave(self, exception: Instr) -> None:
        editor = self._editor
        if self._is_carrier:
            editor.ret(*[Instr(ops.UNDEFINED, type, []) for type in self.function.signature.results], exception)
            return
        handler = self._program.module.on_uncaught
        if handler and handler is not self.function:
            editor.emit(ops.CALL, REF if handler in self._analysis.carriers else VOID, [exception], handler)
        if not handler or handler is self.function or handler in self._analysis.throwers:
            editor.call(
                panic_function(self._program, "larva_panic"),
                self._program.text("unhandled exception"),
                constant(PTR, 0),
            )
        editor.unreachable()
