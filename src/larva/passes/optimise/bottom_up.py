"""Optimises each function after its callees, in rounds: inline and specialise, simplify, take objects apart.

LLVM inlines well, so for it a call is inlined here only if it is tiny or if that may keep an object off the heap.
"""

from __future__ import annotations

from larva.ir import REF, Block, Builder, Class, Function, Instr, graph, ops
from larva.ir.dominance import blocks_in_loops
from larva.passes import devirtualise, reachability
from larva.passes.optimise import escape
from larva.passes.optimise.cleanup import tidy_blocks
from larva.passes.optimise.facts import null_test
from larva.passes.optimise.inline import inline_calls
from larva.passes.optimise.jumps import thread_jumps
from larva.passes.optimise.knowledge import ALLOCATIONS, Knowledge, Summary, callees_first
from larva.passes.optimise.merged_objects import split_merged_objects
from larva.passes.optimise.simplify import simplify
from larva.passes.optimise.slots import promote_slots
from larva.passes.program import Program, is_linkable

# Sizes are counts of instructions.
_TINY = 10
_LEAF_FOR_X64 = 24
_IN_LOOP_FOR_X64 = 48
_CONSTRUCTOR = 40  # or a function that gives a new object
_TO_FREE_AN_OBJECT = 300  # all the calls that are given it
_MAX_CALLER = 3000
_MAX_INLINED_FRAME = 256  # bytes
_MAX_ROUNDS = 12
_THREADINGS = 3  # after an object has gone, whose fields may have been the state of an iterator
_MAX_SPECIALISED = 800
_MAX_VERSIONS = 32
_MAX_NESTED_SPECIALISATIONS = 16
_BASE_GROWTH = 5000  # specialisation may add this, and half of the program


def optimise(program: Program) -> None:
    optimiser = _Optimiser(program)
    for function in callees_first(program):
        optimiser.optimise(function)
    if not program.settings.whole_program:
        return
    # Fewer classes are instantiated now, so more calls have few targets.
    reachability.remove_unreachable(program)
    changed = set(devirtualise.call_only_targets(program))
    if program.settings.optimization > 1:
        changed.update(each for each in program.definitions() if devirtualise.test_for_few_targets(program, each))
    if changed:
        for function in callees_first(program):
            if function in changed:
                optimiser.optimise(function)
        reachability.remove_unreachable(program)


def inline_fast_paths(program: Program) -> None:
    """Inline what the expansions have marked "inline", for a back end that does not."""
    for function in callees_first(program):
        calls = {
            instr
            for block in function.blocks
            for instr in block.instrs
            if instr.op is ops.CALL and "inline" in instr.data.attributes and _can_inline(instr.data, function)
            if len(instr.data.variables) == 0 and not _calls_itself(instr.data)
        }
        if calls:
            inline_calls(function, calls, may_throw=lambda call: False)
            tidy_blocks(function)


def _calls_itself(function: Function) -> bool:
    return any(instr.data is function for block in function.blocks for instr in block.instrs)


def _can_inline(callee: Function, caller: Function) -> bool:
    """A function that is called from outside stops exceptions, which its copy would not."""
    return (
        bool(callee.blocks)
        and callee is not caller
        and "noinline" not in callee.attributes
        and not callee.signature.prototype
        and not is_linkable(callee)
    )


class _Optimiser:
    __slots__ = (
        "_depth",
        "_frees_objects",
        "_growth_left",
        "_knowledge",
        "_program",
        "_version_counts",
        "_versions",
    )

    def __init__(self, program: Program) -> None:
        settings = program.settings
        self._program = program
        self._knowledge = Knowledge(program)
        self._frees_objects = settings.optimization > 1 and settings.memory == "tracing"
        self._versions: dict[tuple[Function, tuple[tuple[int, Class], ...]], Function] = {}
        self._version_counts: dict[Function, int] = {}
        self._depth = 0
        self._growth_left = _BASE_GROWTH + sum(map(_size, program.definitions())) // 2

    def optimise(self, function: Function) -> None:
        knowledge, settings = self._knowledge, self._program.settings
        if len(function.blocks) > 1:
            function.blocks = graph.reverse_postorder(function)
        usage = None
        for count in range(_MAX_ROUNDS):
            # With debug information every function keeps its own frame; LLVM can describe what it inlines itself.
            changed = not settings.debug and self._improve_calls(function, usage)
            if count and not changed:
                break
            usage = self._simplify(function)
            if changed and settings.backend == "x64" and thread_jumps(function, through_loops=False):
                usage = self._simplify(function)
            if self._frees_objects:
                usage = self._take_objects_apart(function, usage)
        assert usage is not None
        knowledge.summaries[function] = self._finish(function, usage)

    def _simplify(self, function: Function) -> escape.Usage:
        pointer_size = self._program.settings.target.pointer_size
        promote_slots(function, pointer_size)
        simplify(function, self._knowledge)
        if promote_slots(function, pointer_size):  # those whose address was in a slot, or whose index is now constant
            simplify(function, self._knowledge)
        return escape.Usage(function, self._knowledge)

    def _take_objects_apart(self, function: Function, usage: escape.Usage) -> escape.Usage:
        threadings = 0
        for _ in range(_MAX_ROUNDS):
            if escape.turn_objects_into_slots(function, usage):
                threadings = _THREADINGS
            elif threadings and thread_jumps(function, through_loops=True):
                threadings -= 1
            elif not (usage.allocations and split_merged_objects(function)):
                break
            usage = self._simplify(function)
        return usage

    # Calls

    def _improve_calls(self, function: Function, usage: escape.Usage | None) -> bool:
        summaries = self._knowledge.summaries
        sites = [
            (instr, block)
            for block in function.blocks
            for instr in block.instrs
            if instr.op is ops.CALL and instr.data in summaries
        ]
        if not sites:
            return False
        is_specialised = False
        if self._program.settings.optimization > 1:
            for call, _ in sites:
                if summaries[call.data].dispatched:
                    is_specialised |= self._specialise(call)
        wanted = self._calls_that_hide_objects(function, usage) if usage and self._frees_objects else set()
        in_loops = blocks_in_loops(function.blocks) if self._program.settings.backend == "x64" else set()
        room = _MAX_CALLER - _size(function)
        chosen = set()
        for call, block in sites:
            if not self._is_inlinable(call.data, function):
                continue
            size = summaries[call.data].size
            is_worthwhile = (
                call in wanted or "inline" in call.data.attributes or size <= self._limit(call, block, in_loops)
            )
            if is_worthwhile and (size <= room or size <= _TINY // 2):
                room -= size
                chosen.add(call)
        if chosen:
            inline_calls(function, chosen, self._knowledge.may_throw)
        return is_specialised or bool(chosen)

    def _is_inlinable(self, callee: Function, caller: Function) -> bool:
        summary = self._knowledge.summaries.get(callee)
        return (
            summary is not None
            and not summary.is_recursive
            and summary.frame_size <= _MAX_INLINED_FRAME
            and callee.attributes.isdisjoint(("cold", "scalar"))
            and _can_inline(callee, caller)
        )

    def _limit(self, call: Instr, block: Block, in_loops: set[Block]) -> int:
        """The size up to which this call is inlined."""
        if block.instrs[-1].op is ops.THROW:
            return _TINY // 2
        summary = self._knowledge.summaries[call.data]
        if block in in_loops:
            return _IN_LOOP_FOR_X64
        if self._frees_objects and (
            summary.returns_new_object
            or (call.args and call.args[0].op is ops.NEW and 0 not in summary.captured and summary.is_leaf)
        ):
            return _CONSTRUCTOR
        return _LEAF_FOR_X64 if summary.is_leaf and self._program.settings.backend == "x64" else _TINY

    def _calls_that_hide_objects(self, function: Function, usage: escape.Usage) -> set[Instr]:
        """The calls that alone keep an object from becoming SSA values."""
        wanted: set[Instr] = set()
        for new in usage.local_objects():
            calls = usage.calls.get(new, ())
            if not all(self._is_inlinable(call.data, function) for call in calls):
                continue
            if sum(self._knowledge.summaries[call.data].size for call in calls) <= _TO_FREE_AN_OBJECT:
                wanted.update(calls)
        return wanted

    def _specialise(self, call: Instr) -> bool:
        """Call a version of the callee that knows the classes of the arguments on which it makes dynamic calls."""
        knowledge, callee = self._knowledge, call.data
        summary = knowledge.summaries[callee]
        found = [(position, knowledge.exact_class(call.args[position])) for position in sorted(summary.dispatched)]
        known = knowledge.parameter_classes
        classes = tuple((position, cls) for position, cls in found if cls and callee.parameters[position] not in known)
        if not classes:
            return False
        version = self._versions.get((callee, classes))
        if version is None or version.name not in self._program.module.functions:
            if (
                summary.size > min(_MAX_SPECIALISED, self._growth_left)
                or self._version_counts.get(callee, 0) == _MAX_VERSIONS
                or self._depth == _MAX_NESTED_SPECIALISATIONS
                or "cold" in callee.attributes
                or callee.signature.prototype
                or is_linkable(callee)
            ):
                return False
            self._growth_left -= summary.size
            self._version_counts[callee] = self._version_counts.get(callee, 0) + 1
            version = self._versions[callee, classes] = self._copy(callee, classes)
            self._depth += 1
            self.optimise(version)
            self._depth -= 1
        call.data = version
        return True

    def _copy(self, original: Function, classes: tuple[tuple[int, Class], ...]) -> Function:
        program, known = self._program, self._knowledge.parameter_classes
        name = program.fresh_name(f"{original.name}.$for." + ".".join(cls.name for _, cls in classes))
        version = program.module.add_function(name, original.signature, *original.attributes)
        version.source_name, version.location = original.source_name, original.location
        for old, new in zip(original.parameters, version.parameters, strict=True):
            if old in known:
                known[new] = known[old]
        known.update({version.parameters[position]: cls for position, cls in classes})
        builder = Builder(version)
        call = builder.call(original, *version.parameters)
        builder.ret(*builder.results(call))
        inline_calls(version, {call}, self._knowledge.may_throw)
        return version

    # Summaries

    def _finish(self, function: Function, usage: escape.Usage) -> Summary:
        knowledge = self._knowledge
        summary = Summary()
        summary.size = _size(function)
        summary.captured = {each.data for each in function.parameters if each in usage.captured}
        summary.dispatched = {each.data for each in function.parameters if each in usage.dispatched}
        may_recur = False
        uncaught = set()
        results = []
        for block in function.blocks:
            for instr in block.instrs:
                op = instr.op
                if op.is_call:
                    summary.is_leaf &= block.instrs[-1].op in (ops.THROW, ops.UNREACHABLE)
                    if instr.data is function:
                        summary.is_recursive = may_recur = True
                        continue
                    may_recur |= op is not ops.CALL or (
                        bool(instr.data.blocks) and instr.data not in knowledge.summaries
                    )
                    if knowledge.may_throw(instr):
                        uncaught.add(instr)
                elif op is ops.CATCH:
                    uncaught.discard(instr.args[0])
            last = block.instrs[-1]
            summary.may_throw |= last.op is ops.THROW
            if last.op is ops.RETURN and function.signature.result_type is REF:
                results.append(last.args[0])
        summary.may_throw = (summary.may_throw or bool(uncaught)) and not function.signature.prototype
        summary.returns_new_object = len(results) == 1 and results[0].op in ALLOCATIONS and not results[0].args
        classes = {knowledge.exact_class(result) for result in results}
        summary.result_class = classes.pop() if len(classes) == 1 else None
        if self._frees_objects:
            escape.place_objects(function, usage, may_recur)
        summary.frame_size = escape.frame_size(function)
        _expect_no_exceptions(function)
        return summary


def _size(function: Function) -> int:
    return sum([len(block.instrs) for block in function.blocks])


def _expect_no_exceptions(function: Function) -> None:
    """To a back end a `throw` is a return like any other, so tell it which paths lead to one."""
    doomed: set[Block] = set()
    for block in reversed(function.blocks):
        last, targets = block.instrs[-1], block.targets
        if last.op is ops.THROW or (targets and doomed.issuperset(targets)):
            doomed.add(block)
        elif last.op is ops.BRANCH and last.data is None:
            tested = null_test(last.args[0])
            if tested and tested.op is ops.CATCH:
                last.data = last.args[0].op is ops.EQ
            elif targets[0] in doomed or targets[1] in doomed:
                last.data = targets[1] in doomed
    if len(doomed) == len(function.blocks) and "inline" not in function.attributes:
        function.attributes.add("cold")
