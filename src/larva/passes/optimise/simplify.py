"""The simplifier: one walk down the dominator tree, in which each improvement feeds the next.

It folds constants and branches, applies `algebra`, numbers pure values, reuses loaded and stored values along straight
paths, drops checks that cannot fail, and makes a dynamic call direct where the receiver's class is known.
"""

from __future__ import annotations

from larva.ir import BOOL, HEADER_SIZE, I32, VOID, Block, Function, Global, Instr, Type, address_of, constant, ops
from larva.ir.dominance import dominator_walk
from larva.ir.fold import fold
from larva.passes.optimise import algebra, cleanup
from larva.passes.optimise.facts import (
    BELOW,
    LESS,
    NOT_GREATEST,
    NOT_NEGATIVE,
    Facts,
    counts_down_from,
    identity,
    is_never_negative,
    null_test,
)
from larva.passes.optimise.knowledge import ALLOCATIONS, Knowledge
from larva.passes.program import supertypes

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from larva.ir.ops import Op

Memory = dict[tuple[object, int, Type], tuple[Instr, str | None]]
"""The value and alias of each base, offset and type."""

_MAX_WALKS = 3
_MEMORY_LIMIT = 24
_CONST = ops.CONST
_DROPPED = Instr(ops.UNDEFINED, VOID, [])  # what a rule gives for an effect that is not needed


def simplify(function: Function, knowledge: Knowledge) -> None:
    for _ in range(_MAX_WALKS):
        simplifier = _Simplifier(knowledge)
        has_new_constants = cleanup.tidy_blocks(function, simplifier.walk(function))
        cleanup.remove_dead_code(function, simplifier.checks_passed_by_induction())
        if not has_new_constants:
            return


class _Simplifier:
    """A rule gives the value that stands for its instruction, or None to keep it."""

    __slots__ = ("_block", "_facts", "_fails", "_half_checked", "_knowledge", "_memory", "_replacements")

    def __init__(self, knowledge: Knowledge) -> None:
        self._knowledge = knowledge
        self._facts = Facts()
        self._memory: Memory = {}
        self._replacements: dict[Instr, Instr] = {}
        self._half_checked: list[tuple[Instr, bool]] = []  # index checks, and whether the upper bound is the known one
        self._fails = False  # the latest check always does

    def walk(self, function: Function) -> dict[Block, list[Block]] | None:
        """Gives each block's predecessors, unless they have changed."""
        if len(function.blocks) == 1:
            self._visit(function.blocks[0])
            return None
        replacements = self._replacements
        sources_of = cleanup.remove_unreachable_blocks(function)
        memory_after: dict[Block, Memory] = {}
        lost_edges: dict[Block, set[Block]] = {}
        cases: dict[Block, dict[Block, Instr]] = {}
        dead_below = len(function.blocks)
        for block, depth in dominator_walk(function.blocks, sources_of):
            sources = sources_of[block]
            if block in lost_edges:
                sources = [source for source in sources if source not in lost_edges[block]]
            old_targets = block.targets
            if depth > dead_below or (depth and not sources):
                dead_below = min(dead_below, depth)
                block.targets = []
            else:
                dead_below = len(function.blocks)
                only_source = sources[0] if len(sources) == 1 and sources[0] in memory_after else None
                self._facts.enter(block, depth, only_source)
                self._memory = dict(memory_after[only_source]) if only_source else {}
                if only_source:
                    for phi in block.phis:
                        arg = phi.args[phi.data.index(only_source)]
                        replacements[phi] = replacements.get(arg, arg)
                    block.phis = []
                if only_source and block in cases.get(only_source, ()):
                    self._visit_case(block, only_source.instrs[-1].args[0], cases[only_source][block])
                else:
                    self._visit(block)
                memory_after[block] = self._memory
                if block.instrs[-1].op is ops.SWITCH:
                    cases[block] = _cases(block)
            if block.targets is not old_targets:
                for target in old_targets:
                    if target not in block.targets:
                        lost_edges.setdefault(target, set()).add(block)
        if replacements:
            for block in function.blocks:
                for phi in block.phis:
                    phi.args = [replacements.get(arg, arg) for arg in phi.args]
        return None if lost_edges else sources_of

    def _visit_case(self, block: Block, value: Instr, case: Instr) -> None:
        """Within the block, the value that was switched on is a constant."""
        for instr in block.instrs:
            instr.args = [case if self._replacements.get(arg, arg) is value else arg for arg in instr.args]
        self._visit(block)

    def _visit(self, block: Block) -> None:
        replacements, rule_for = self._replacements, _RULES.get
        self._block = block
        instrs = block.instrs
        kept = block.instrs = []
        for instr in instrs:
            for arg in instr.args:
                if arg in replacements:
                    instr.args = [replacements.get(each, each) for each in instr.args]
                    break
            kept.append(instr)
            rule = rule_for(instr.op)
            if rule is None:
                continue
            value = rule(self, instr)
            if value is not None:
                replacements[instr] = value
                kept.pop()
            elif self._fails:
                self._fails = False
                kept.append(Instr(ops.UNREACHABLE, VOID, [], None, instr.location))
                block.targets = []
                return

    def checks_passed_by_induction(self) -> set[Instr]:
        """Decided last, because a loop's step is seen after the checks in its body."""
        return {
            check
            for check, is_less in self._half_checked
            if (is_never_negative(check.args[0]) if is_less else counts_down_from(*check.args))
        }

    # Values

    def _pure(self, instr: Instr) -> Instr | None:
        op, args = instr.op, instr.args
        if args[0].op is _CONST:
            if value := fold(op, instr.type, args):
                return value
            if op.commutes:
                instr.args = args[::-1]
        rule = algebra.RULES.get(op)
        if rule and (value := rule(instr)):
            return value
        rule_in_context = _RULES_IN_CONTEXT.get(instr.op)
        if rule_in_context and (value := rule_in_context(self, instr)):
            return value
        args = instr.args
        key = (instr.op, instr.type, instr.data, args[0].type, *map(identity, args))
        twin = self._facts.setdefault(key, instr)
        if twin is instr:
            return None
        assert isinstance(twin, Instr)
        return self._known(twin) if twin.type is BOOL else twin

    def _known(self, condition: Instr) -> Instr:
        truth = self._facts.get(condition)
        return condition if truth is None else constant(BOOL, truth is True)

    def _step(self, add: Instr) -> None:
        """Note that a counter cannot overflow."""
        counter, step = add.args
        if step.op is not _CONST or add.type is BOOL:
            return
        has_room_above = step.data == 1 and (NOT_GREATEST, counter) in self._facts
        if has_room_above or (step.data < 0 and (counter.op is ops.LENGTH or (NOT_NEGATIVE, counter) in self._facts)):
            add.data = True

    def _equality(self, instr: Instr) -> Instr | None:
        reference = null_test(instr)
        return constant(BOOL, instr.op is ops.NE) if reference and self._facts.is_not_null(reference) else None

    def _order(self, instr: Instr) -> Instr | None:
        left, right = map(identity, instr.args)
        relation = LESS if instr.op is ops.SLT or instr.op is ops.SLE else BELOW
        if (relation, left, right) in self._facts:
            return constant(BOOL, 1)
        return constant(BOOL, 0) if (relation, right, left) in self._facts else None

    def _length(self, instr: Instr) -> Instr | None:
        source = instr.args[0]
        if source.op in ALLOCATIONS or source.op is ops.PLACE:
            return source.args[-1] if source.data.element and source.data.length_offset == instr.data else None
        return self._from_constant_global(source, instr.data, I32)

    def _is_instance(self, instr: Instr) -> Instr | None:
        program = self._knowledge.program
        if cls := self._knowledge.exact_class(instr.args[0]):
            return constant(BOOL, instr.data in supertypes(cls))
        return constant(BOOL, 0) if program.settings.whole_program and instr.data not in program.instances else None

    # Memory

    def _address(self, access: Instr) -> tuple[Instr, int]:
        base = access.args[0]
        offset, alias = access.data
        if base.op is ops.OFFSET and 0 <= base.data + offset < algebra.MAX_OFFSET:
            offset += base.data
            base = base.args[0]
            access.args, access.data = [base, *access.args[1:]], (offset, alias)
        return base, offset

    def _load(self, load: Instr) -> Instr | None:
        base, offset = self._address(load)
        alias = load.data[1]
        if alias == "volatile" or alias == "atomic":
            self._memory = {}
            return None
        if base.op is ops.ADDRESS and (value := self._from_constant_global(base, offset, load.type)):
            return value
        key = (identity(base), offset, load.type)
        if key in self._memory:
            return self._memory[key][0]
        self._remember(key, load, alias)
        return None

    def _store(self, store: Instr) -> None:
        base, offset = self._address(store)
        value, alias = store.args[1], store.data[1]
        type, place = value.type, identity(base)
        if alias == "volatile" or alias == "atomic":
            self._memory = {}
            return
        memory = self._memory
        for key, (_, other_alias) in list(memory.items()):
            other_place, other_offset, other_type = key
            if other_place is place:
                may_overlap = -type.size(8) < offset - other_offset < other_type.size(8)
            elif alias is None or other_alias is None:
                may_overlap = True
            else:
                may_overlap = type is other_type and (alias == other_alias or not alias or not other_alias)
            if may_overlap:
                del memory[key]
        self._remember((place, offset, type), value, alias)

    def _remember(self, key: tuple[object, int, Type], value: Instr, alias: str | None) -> None:
        memory = self._memory
        if len(memory) == _MEMORY_LIMIT:
            del memory[next(iter(memory))]
        memory[key] = (value, alias)

    def _forget_memory(self, instr: Instr) -> None:
        self._memory = {}

    def _allocate(self, instr: Instr) -> None:
        if self._knowledge.has_destructors:  # which a collection may run
            self._memory = {}

    def _from_constant_global(self, base: Instr, offset: int, type: Type) -> Instr | None:
        variable = base.data
        if not (base.op is ops.ADDRESS and isinstance(variable, Global) and variable.constant) or variable.external:
            return None
        pointer_size = self._knowledge.program.settings.target.pointer_size
        end = offset + type.size(pointer_size)
        if offset < (HEADER_SIZE if variable.cls else 0) or end > variable.layout.size:
            return None
        if type.is_address and offset in variable.addresses:
            address = address_of(variable.addresses[offset])
            return address if address.type is type else None
        if type.is_float or any(at in variable.addresses for at in range(offset - pointer_size + 1, end)):
            return None
        return constant(type, int.from_bytes(variable.data[offset:end], "little"))

    # Checks

    def _check_null(self, check: Instr) -> Instr | None:
        reference = check.args[0]
        if self._facts.is_not_null(reference):
            return _DROPPED
        self._fails = reference.op is _CONST and not reference.data
        self._facts[reference] = True
        return None

    def _check_index(self, check: Instr) -> Instr | None:
        facts = self._facts
        index, length = check.args
        if index.op is length.op is ops.SEXT and index.args[0].type is length.args[0].type is I32:
            index, length = check.args = [index.args[0], length.args[0]]
        index_key, length_key = identity(index), identity(length)
        if (BELOW, index_key, length_key) in facts or (index.op is ops.UREM and identity(index.args[1]) == length_key):
            return _DROPPED
        if length.op is _CONST:
            greatest = index.args[1] if index.op is ops.AND else index
            if greatest.op is _CONST and 0 <= greatest.data < length.data:
                return _DROPPED
        is_less = (LESS, index_key, length_key) in facts
        is_not_negative = (NOT_NEGATIVE, index) in facts
        if is_less and is_not_negative:
            return _DROPPED
        if is_less or is_not_negative:
            self._half_checked.append((check, is_less))
        facts.assume_below(index, length)
        return None

    def _panic_if(self, check: Instr) -> Instr | None:
        condition = self._known(check.args[0])
        if condition.op is not _CONST:
            self._facts.assume(condition, False)
        elif not condition.data:
            return _DROPPED
        else:
            self._fails = True
        return None

    # Calls

    def _call(self, call: Instr) -> None:
        attributes = call.data.attributes
        if "pure" not in attributes and "readonly" not in attributes:
            self._memory = {}

    def _call_indirect(self, call: Instr) -> None:
        self._memory = {}
        callee, signature = call.args[0].data, call.data
        if call.args[0].op is ops.ADDRESS and isinstance(callee, Function):
            known = callee.signature
            if (known.parameters, known.results, known.prototype) == (
                signature.parameters,
                signature.results,
                signature.prototype,
            ):
                call.op, call.args, call.data = ops.CALL, call.args[1:], callee

    def _call_method(self, call: Instr) -> None:
        self._memory = {}
        cls = self._knowledge.exact_class(call.args[0])
        if cls and call.data.selector in cls.methods and call.data.owner in supertypes(cls):
            call.op, call.data = ops.CALL, cls.methods[call.data.selector]

    def _catch(self, catch: Instr) -> Instr | None:
        return None if self._knowledge.may_throw(catch.args[0]) else constant(catch.type, 0)

    # Control

    def _branch(self, branch: Instr) -> None:
        block = self._block
        condition = branch.args[0]
        if condition.op is ops.XOR and condition.args[1].op is _CONST:
            condition = condition.args[0]
            branch.args, branch.data = [condition], None if branch.data is None else not branch.data
            block.targets.reverse()
        condition = self._known(condition)
        if condition.op is _CONST or block.targets[0] is block.targets[1]:
            cleanup.become_jump(block, block.targets[not condition.data])

    def _switch(self, switch: Instr) -> None:
        if switch.args[0].op is _CONST:
            cleanup.become_jump(self._block, cleanup.chosen_target(self._block, switch.args[0]))


def _cases(block: Block) -> dict[Block, Instr]:
    """The targets of the block's switch that just one value leads to, with that value."""
    switch = block.instrs[-1]
    counts: dict[Block, int] = {}
    for target in block.targets:
        counts[target] = counts.get(target, 0) + 1
    pairs = zip(block.targets[1:], switch.data, strict=True)
    return {target: constant(switch.args[0].type, case) for target, case in pairs if counts[target] == 1}


_RULES_IN_CONTEXT: dict[Op, Callable[[_Simplifier, Instr], Instr | None]] = {
    ops.ADD: _Simplifier._step,
    ops.EQ: _Simplifier._equality,
    ops.NE: _Simplifier._equality,
    **dict.fromkeys((ops.SLT, ops.SLE, ops.ULT, ops.ULE), _Simplifier._order),
    ops.LENGTH: _Simplifier._length,
    ops.IS_INSTANCE: _Simplifier._is_instance,
}
_RULES: dict[Op, Callable[[_Simplifier, Instr], Instr | None]] = {
    **{op: _Simplifier._forget_memory for op in ops.OPS.values() if op.must_keep and not op.is_terminator},
    **{op: _Simplifier._pure for op in ops.OPS.values() if op.is_pure and op is not ops.RESULT},
    ops.LOAD: _Simplifier._load,
    ops.STORE: _Simplifier._store,
    ops.NEW: _Simplifier._allocate,
    ops.NEW_UNZEROED: _Simplifier._allocate,
    ops.PLACE: _Simplifier._forget_memory,
    ops.CHECK_NULL: _Simplifier._check_null,
    ops.CHECK_INDEX: _Simplifier._check_index,
    ops.PANIC_IF: _Simplifier._panic_if,
    ops.CALL: _Simplifier._call,
    ops.CALL_INDIRECT: _Simplifier._call_indirect,
    ops.CALL_METHOD: _Simplifier._call_method,
    ops.CATCH: _Simplifier._catch,
    ops.BRANCH: _Simplifier._branch,
    ops.SWITCH: _Simplifier._switch,
}
