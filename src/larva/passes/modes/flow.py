"""Follows the objects that are made in one region through everything that the region calls.

All that is older than the region counts as one object, `OLDER`, which can only lead to itself: storing anything else
in it is the escape that is looked for. A new object is known by where it is made and in which context. A function has
a context for each way of being given older and newer arguments, so that what it does with the region's objects is not
mixed up with what it does with others.
"""

from __future__ import annotations

from larva.ir import REF, graph, ops
from larva.passes.heap.boundaries import callable_from_c
from larva.passes.modes.overwrites import origin_of
from larva.passes.program import supertypes
from larva.passes.reachability import functions_with_known_address

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator, Mapping, Sequence, Set

    from larva.ir import Block, Class, Function, Instr, Location, Module
    from larva.passes.program import Program

    Target = tuple["Thing", int | None]
    """A thing and an offset into it, which is None where it is not known."""
    Targets = dict[Target, "Step | None"]
    """What a value may point to, each with how it came to."""

_MOST_CONTEXTS = 64  # of one function; further calls share one
_MOST_BLOCKS_BACK = 64
THROWN = -1  # the position of a function's exception among its results


class Thing:
    """Stands for the objects of one `new` in one context, or for a slot. `fields` has what each offset may hold."""

    __slots__ = ("cls", "fields", "maker", "readers", "size")

    def __init__(self, maker: Function | None, cls: Class | None, size: int) -> None:
        self.maker = maker
        self.cls = cls
        self.size = size  # 0 if offsets are not told apart
        self.fields: dict[int | None, Targets] = {}
        self.readers: dict[Context, None] = {}


OLDER = Thing(None, None, 0)
_ONLY_OLDER: Targets = {(OLDER, None): None}


class Step:
    """One stage of an object's route: `what` happens to it at `location`."""

    __slots__ = ("before", "location", "what")

    def __init__(self, before: Step | None, location: Location | None, what: str) -> None:
        self.before = before
        self.location = location
        self.what = what


class Context:
    """`called_at` is where the user's code led into this function, if it is the library's."""

    __slots__ = ("called_at", "callers", "caught", "code", "function", "homes", "is_lasting", "results", "values")

    def __init__(self, function: Function, code: list[Instr], is_lasting: bool) -> None:
        self.function = function
        self.code = code
        self.homes = {instr: block for block in function.blocks for instr in (*block.phis, block.instrs[-1])}
        self.caught = {instr.args[0] for instr in code if instr.op is ops.CATCH}
        self.is_lasting = is_lasting
        self.called_at: Location | None = None
        self.values: dict[Instr, Targets] = {}
        self.results: dict[int, Targets] = {}
        self.callers: dict[Context, None] = {}

    def place(self, instr: Instr) -> Location | None:
        return self.called_at or instr.location


def newer(targets: Targets) -> Iterator[tuple[Thing, Step]]:
    """The region's objects among these, each with its route."""
    return ((thing, step) for (thing, _), step in targets.items() if thing.cls and step)


class Flow:
    """`escapes` has the last step of each route into older memory; `thrown` the things that anything throws."""

    __slots__ = (
        *(
            "_callbacks",
            "_calls",
            "_contexts",
            "_grew",
            "_lasting",
            "_literals",
            "_program",
            "_sources",
            "_things",
            "_work",
        ),
        *("escapes", "root", "thrown"),
    )

    def __init__(self, program: Program, function: Function, code: list[Instr], lasting: Set[Function]) -> None:
        self._program = program
        self._lasting = lasting
        self._callbacks = _callbacks(program.module)
        self._contexts: dict[Function, dict[object, Context]] = {}
        self._things: dict[tuple[Context, Instr], Thing] = {}
        self._calls: dict[tuple[Context, Instr], list[Context]] = {}
        self._literals: dict[Class, Thing] = {}
        self._sources: dict[Function, dict[Block, list[Block]]] = {}
        self._grew = False
        self.escapes: dict[Instr, Step] = {}
        self.thrown: set[Thing] = set()
        root = self.root = Context(function, code, is_lasting=False)
        root.values = {instr: {} for instr in code}
        for slot in function.slots:
            root.values[slot] = _ONLY_OLDER
        self._work = {root: None}

    def follow_slot(self, slot: Instr, holds_older: bool) -> Thing:
        """Tell a slot of the region's own function apart from other older memory."""
        thing = self._slot(self.root, slot)
        if holds_older:
            thing.fields[None] = dict(_ONLY_OLDER)
        return thing

    def run(self) -> None:
        while self._work:
            context, _ = self._work.popitem()
            self._grew = True
            while self._grew:
                self._grew = False
                for instr in context.code:
                    self._step(context, instr)

    def targets(self, context: Context, value: Instr) -> Targets:
        found = context.values.get(value)
        if found is not None:
            return found
        if value.op is ops.CONST or value.op is ops.UNDEFINED or not value.type.is_address:
            return {}
        if value.op is ops.ADDRESS and value.type is REF and not value.data.layout.references:
            # Nothing can be stored in it, and its class decides where dynamic calls lead.
            cls = value.data.cls
            return {(self._literals.setdefault(cls, Thing(None, cls, 0)), None): None}
        if value.op is ops.OFFSET or value.op is ops.INDEX:  # computed before the region, perhaps from a slot
            return _moved(self.targets(context, value.args[0]), value)
        return _ONLY_OLDER

    def targets_in(self, context: Context, value: Instr, block: Block, following: Block | None = None) -> Targets:
        """The targets in a block, or on the way from it to another, less those that type tests have ruled out. So what
        a `catch` takes is not thrown on."""
        targets = self.targets(context, value)
        if not any(thing.cls for thing, _ in targets):
            return targets
        if context.function not in self._sources:
            self._sources[context.function] = graph.predecessors(context.function)
        sources = self._sources[context.function]
        for _ in range(_MOST_BLOCKS_BACK):
            last = block.instrs[-1]
            test = last.args[0] if last.op is ops.BRANCH and block.targets[0] is not block.targets[1] else None
            if following and test and test.op is ops.IS_INSTANCE and test.args[0] is value:
                passed = following is block.targets[0]
                targets = {
                    target: step
                    for target, step in targets.items()
                    if target[0].cls is None or (test.data in supertypes(target[0].cls)) == passed
                }
            if len(sources[block]) != 1:
                break
            block, following = sources[block][0], block
        return targets

    def _slot(self, context: Context, slot: Instr) -> Thing:
        thing = Thing(context.function, None, slot.data.size if slot.data.references else 0)
        context.values[slot] = {(thing, 0 if thing.size else None): None}
        return thing

    def _step(self, context: Context, instr: Instr) -> None:
        op, args = instr.op, instr.args
        if op.is_call:
            self._call(context, instr)
        elif op is ops.STORE:
            if args[1].type.is_address:
                self._store(context, instr, instr.data[0], self.targets(context, args[1]))
        elif op is ops.COPY:
            is_single = args[2].op is ops.CONST and args[2].data == 1 and len(instr.data.references) <= 64
            for offset in instr.data.references if is_single else [None] * bool(instr.data.references):
                self._store(context, instr, offset, self._load(context, args[1], offset))
        elif op is ops.RETURN:
            for position, arg in enumerate(args):
                self._give(context, position, self.targets(context, arg), instr, "returned")
        elif op is ops.THROW:
            thrown = self.targets_in(context, args[0], context.homes[instr])
            self.thrown.update(thing for thing, _ in thrown)
            self._give(context, THROWN, thrown, instr, "thrown")
        elif instr.type.is_address:
            self._define(context, instr, self._value(context, instr))

    def _value(self, context: Context, instr: Instr) -> Targets:
        op, args = instr.op, instr.args
        if op is ops.NEW or op is ops.NEW_UNZEROED:
            return _ONLY_OLDER if context.is_lasting else self._new(context, instr)
        if op is ops.LOAD:
            return self._load(context, args[0], instr.data[0])
        if op is ops.OFFSET or op is ops.INDEX:
            return _moved(self.targets(context, args[0]), instr)
        if op is ops.RESULT or op is ops.CATCH:
            return self._outcome(context, args[0], instr.data if op is ops.RESULT else THROWN)
        if op is ops.PHI:
            edges = zip(args, instr.data, strict=True)
            return _union(self.targets_in(context, arg, source, context.homes[instr]) for arg, source in edges)
        if op is ops.BITCAST and not args[0].type.is_address:
            return _ONLY_OLDER
        return _union(self.targets(context, arg) for arg in args)

    def _new(self, context: Context, new: Instr) -> Targets:
        cls = new.data
        thing = self._things.get((context, new))
        if thing is None:
            size = cls.layout.size if cls.layout.references and not cls.element else 0
            thing = self._things[context, new] = Thing(context.function, cls, size)
        made: Targets = {
            (thing, 0 if thing.size else None): Step(
                None, context.place(new), f"an object of type `{cls.name}` is made"
            )
        }
        if cls.destructor:
            self._enter(context, new, cls.destructor, [made])
        return made

    def _define(self, context: Context, value: Instr, targets: Targets) -> None:
        self._grew |= _add(context.values.setdefault(value, {}), targets)

    def _load(self, context: Context, address: Instr, offset: int | None) -> Targets:
        found: list[Targets] = []
        for thing, start in self.targets(context, address):
            if thing is OLDER:
                found.append(_ONLY_OLDER)
                continue
            thing.readers[context] = None
            if start is None or offset is None:
                found += thing.fields.values()
            else:
                found += [thing.fields.get(start + offset, {}), thing.fields.get(None, {})]
        return _union(found)

    def _store(self, context: Context, store: Instr, offset: int | None, values: Targets) -> None:
        for (thing, start), route in list(self.targets(context, store.args[0]).items()) if values else ():
            if thing is OLDER:
                is_static = origin_of(store.args[0]).op is ops.ADDRESS
                where = "a static" if is_static else "memory that is older than the region"
                self._escape(context, values, store, f"stored in {where}")
                continue
            field = thing.fields.setdefault(None if start is None or offset is None else start + offset, {})
            what = "stored in another object of the region" if route else "assigned to a variable"
            if _add(field, values, context.place(store), "" if context.called_at and not route else what):
                self._work.update(thing.readers)

    def _escape(self, context: Context, values: Targets, instr: Instr, what: str) -> None:
        for _, step in newer(values):
            self.escapes.setdefault(instr, Step(step, context.place(instr), what))

    def _give(self, context: Context, position: int, values: Targets, instr: Instr, what: str) -> None:
        if _add(context.results.setdefault(position, {}), values, context.place(instr), what):
            self._work.update(context.callers)

    def _outcome(self, context: Context, call: Instr, position: int) -> Targets:
        callees = self._calls.get((context, call))
        if callees is None:
            return _ONLY_OLDER if position != THROWN else {}
        return _union(callee.results.get(position, {}) for callee in callees)

    def _call(self, context: Context, call: Instr) -> None:
        arguments = [self.targets(context, arg) for arg in call.args[call.op is ops.CALL_INDIRECT :]]
        signature = call.data if call.op is ops.CALL_INDIRECT else call.data.signature
        if (not call.data.blocks) if call.op is ops.CALL else signature.prototype:
            for arg in call.args:
                if arg.type is REF:
                    self._escape(context, self.targets(context, arg), call, "handed to code that the check cannot see")
            if call.op is not ops.CALL or not call.data.name.startswith("larva_"):
                for callback in self._callbacks:
                    self._enter(context, call, callback, [_ONLY_OLDER] * len(callback.parameters))
        else:
            self._calls[context, call] = [
                self._enter(context, call, function, given) for function, given in self._callees(call, arguments)
            ]
        if call.type.is_address:
            self._define(context, call, self._outcome(context, call, 0))
        if context is not self.root and call not in context.caught:
            self._give(context, THROWN, self._outcome(context, call, THROWN), call, "")

    def _callees(self, call: Instr, arguments: list[Targets]) -> Iterator[tuple[Function, list[Targets]]]:
        if call.op is ops.CALL:
            yield call.data, arguments
        elif call.op is ops.CALL_INDIRECT:
            for function in functions_with_known_address(self._program):
                if function.blocks and function.signature.parameters == call.data.parameters:
                    yield function, arguments
        else:
            for function, classes in self._program.targets(call.data).items():
                receivers = {target: step for target, step in arguments[0].items() if target[0].cls in (None, *classes)}
                if receivers:
                    yield function, [receivers, *arguments[1:]]

    def _enter(self, caller: Context, call: Instr, function: Function, arguments: Sequence[Targets]) -> Context:
        contexts = self._contexts.setdefault(function, {})
        is_lasting = caller.is_lasting or function in self._lasting
        key: object = (is_lasting, *[_age(targets) for targets in arguments])
        if key not in contexts and len(contexts) >= _MOST_CONTEXTS:
            key = is_lasting
        context = contexts.get(key)
        if context is None:
            context = contexts[key] = Context(function, _code_of(graph.reverse_postorder(function)), is_lasting)
            context.values = {value: {} for value in (*function.parameters, *context.code)}
            if is_library(self._program, function):
                context.called_at = caller.place(call)
            for slot in function.slots:
                self._slot(context, slot)
            self._work[context] = None
        context.callers[caller] = None
        for parameter, targets in zip(function.parameters, arguments, strict=True):
            what = "" if caller.called_at else f"passed to `{function.source_name}`"
            if _add(context.values[parameter], targets, caller.place(call), what):
                self._work[context] = None
        return context


def is_library(program: Program, function: Function | None) -> bool:
    return bool(function and function.location and function.location[0] not in program.settings.sources)


def _callbacks(module: Module) -> list[Function]:
    """What C may call on the thread that has called it: all but what only starts a thread."""
    doors = callable_from_c(module)
    calls = (instr for each in module.functions.values() for instr in each.instrs() if doors and instr.op is ops.CALL)
    starts = {call.args[0].data for call in calls if call.data.name == "larva_thread_start"}
    return [door for door in doors if door not in starts]


def _code_of(blocks: Iterable[Block]) -> list[Instr]:
    return [instr for block in blocks for instr in (*block.phis, *block.instrs)]


def _age(targets: Targets) -> int:
    """A bit for older memory, one for the region's objects and one for slots."""
    return sum({1 if thing.maker is None else 2 if thing.cls else 4 for thing, _ in targets})


def _moved(targets: Targets, derive: Instr) -> Targets:
    moved: Targets = {}
    for (thing, offset), step in targets.items():
        offset = offset + derive.data if offset is not None and derive.op is ops.OFFSET else None
        moved.setdefault((thing, offset if offset is not None and 0 <= offset < thing.size else None), step)
    return moved


def _union(all_targets: Iterable[Targets]) -> Targets:
    found: Targets = {}
    for targets in all_targets:
        _add(found, targets)
    return found


def _add(into: Targets, targets: Mapping[Target, Step | None], place: Location | None = None, what: str = "") -> bool:
    """Say whether anything was new. `what` becomes a step on its route."""
    size = len(into)
    for target, step in list(targets.items()):
        if target not in into:
            into[target] = Step(step, place, what) if step and what else step
    return len(into) > size
