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
from larva.passes.optimise.jumps import thread_jumps, unfold_state_machines
from larva.passes.optimise.knowledge import Knowledge, Summary, callees_first
from larva.passes.optimise.merged_objects import split_merged_objects
from larva.passes.optimise.simplify import simplify
from larva.passes.optimise.slots import promote_slots
from larva.passes.program import Program, is_linkable

# Sizes are counts of instructions.
_TINY = 10
_LEAF_FOR_X64 = 24
_IN_LOOP_FOR_X64 = 48
_CONSTRUCTOR = 40  # or a function that gives a new object
_TO_FREE_AN_OBJECT = 400  # all the calls that are given it
_MAX_CALLER = 3000  # or twice what it was
_MAX_INLINED_FRAME = 256  # bytes
_MAX_ROUNDS = 12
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
        self._frees_objects = settings.optimization > 1
        self._versions: dict[tuple[Function, tuple[tuple[int, Class], ...]], Function] = {}
        self._version_counts: dict[Function, int] = {}
        self._depth = 0
        self._growth_left = _BASE_GROWTH + sum(map(_size, program.definitions())) // 2

    def optimise(self, function: Function) -> None:
        knowledge, settings = self._knowledge, self._program.settings
        if len(function.blocks) > 1:
            function.blocks = graph.reverse_postorder(function)
        usage = None
        size_limit = max(_MAX_CALLER, 2 * _size(function))
        for count in range(_MAX_ROUNDS):
            # With debug information every function keeps its own frame; LLVM can describe what it inlines itself.
            changed = not settings.debug and self._improve_calls(function, usage, size_limit)
            if count and not changed:
                break
            usage = self._simplify(function)
            if self._frees_objects:
                usage = self._take_objects_apart(function, usage)
        if usage is None or (settings.backend == "x64" and thread_jumps(function)):
            usage = self._simplify(function)
        knowledge.summaries[function] = self._finish(function, usage)

    def _simplify(self, function: Function) -> escape.Usage:
        pointer_size = self._program.settings.target.pointer_size
        promote_slots(function, pointer_size)
        simplify(function, self._knowledge)
        if promote_slots(function, pointer_size):  # those whose address was in a slot, or whose index is now constant
            simplify(function, self._knowledge)
        return escape.Usage(function, self._knowledge)

    def _take_objects_apart(self, function: Function, usage: escape.Usage) -> escape.Usage:
        for _ in range(_MAX_ROUNDS):
            if escape.turn_objects_into_slots(function, usage):
                usage = self._simplify(function)
                if not unfold_state_machines(function):
                    continue
            elif not (usage.allocations and split_merged_objects(function)):
                break
            usage = self._simplify(function)
        return usage

    # Calls

    def _improve_calls(self, function: Function, usage: escape.Usage | None, size_limit: int) -> bool:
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
        room = size_limit - _size(function)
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
        return {
            call
            for new in usage.local_objects()
            if self._dissolving_cost(new, function, usage) is not None
            for call, _ in usage.calls.get(new, ())
        }

    def _dissolving_cost(self, value: Instr, function: Function, usage: escape.Usage) -> int | None:
        """How much must be inlined until no call is given `value`, if that is possible and affordable."""
        if value in usage.captured or value in usage.indexed:
            return None
        total = 0
        for call, position in usage.calls.get(value, ()):
            if not self._is_inlinable(call.data, function):
                return None
            summary = self._knowledge.summaries[call.data]
            if position not in summary.dissolving_costs:
                return None
            total += summary.size + summary.dissolving_costs[position]
        return total if total <= _TO_FREE_AN_OBJECT else None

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
        for each in function.parameters:
            if each.type.is_address and (cost := self._dissolving_cost(each, function, usage)) is not None:
                summary.dissolving_costs[each.data] = cost
        calls = [instr for block in function.blocks for instr in block.instrs if instr.op.is_call]
        callees = [call.data for call in calls if call.op is ops.CALL and call.data.blocks]
        earlier = knowledge.summaries.get(function)
        summary.is_recursive = (
            (earlier is not None and earlier.is_recursive)
            or any(callee is function or callee not in knowledge.summaries for callee in callees)
            or any(function in new.data.methods.values() for new in usage.allocations)
        )
        summary.is_leaf = all(_is_failure(block) or not _has_call(block) for block in function.blocks)
        summary.may_throw = _may_throw(function, calls, knowledge)
        endings = [block.instrs[-1] for block in function.blocks] if function.signature.result_type is REF else []
        results = [last.args[0] for last in endings if last.op is ops.RETURN]
        summary.returns_new_object = len(results) == 1 and results[0].op is ops.NEW and not results[0].args
        classes = {knowledge.exact_class(result) for result in results}
        summary.result_class = classes.pop() if len(classes) == 1 else None
        may_recur = summary.is_recursive or any(call.op is not ops.CALL for call in calls)
        if self._frees_objects:
            escape.place_objects(function, usage, may_recur)
        summary.frame_size = escape.frame_size(function)
        _expect_no_exceptions(function)
        return summary


def _size(function: Function) -> int:
    return sum([len(block.instrs) for block in function.blocks])


def _is_failure(block: Block) -> bool:
    return block.instrs[-1].op in (ops.THROW, ops.UNREACHABLE)


def _has_call(block: Block) -> bool:
    return any(instr.op.is_call for instr in block.instrs)


def _may_throw(function: Function, calls: list[Instr], knowledge: Knowledge) -> bool:
    if function.signature.prototype:
        return False
    if any(block.instrs[-1].op is ops.THROW for block in function.blocks):
        return True
    risky = {call for call in calls if call.data is not function and knowledge.may_throw(call)}
    return bool(risky) and not risky <= {instr.args[0] for instr in function.instrs() if instr.op is ops.CATCH}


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
