"""What the optimiser has learnt about the functions that it has finished."""

from __future__ import annotations

from larva.ir import Class, Function, Instr, ops
from larva.passes.program import Program

ALLOCATIONS = frozenset((ops.NEW, ops.NEW_UNZEROED))
_SEARCH_LIMIT = 32


class Summary:
    """Parameters are given by position."""

    __slots__ = (
        "captured",
        "dispatched",
        "dissolving_costs",
        "frame_size",
        "is_leaf",
        "is_recursive",
        "may_throw",
        "result_class",
        "returns_new_object",
        "size",
    )

    def __init__(self) -> None:
        self.size = 0  # in instructions
        self.frame_size = 0
        self.is_leaf = True
        self.is_recursive = False  # closes a cycle of calls, or makes an object that it is a method of
        self.may_throw = False
        self.returns_new_object = False
        self.result_class: Class | None = None
        self.captured: set[int] = set()  # parameters whose address may outlive the call
        self.dispatched: set[int] = set()  # parameters on which it, or a callee, makes a dynamic call
        # For an object given as this parameter, how much more than this function must be inlined to leave only
        # loads and stores of its fields. Missing where no inlining would.
        self.dissolving_costs: dict[int, int] = {}


class Knowledge:
    __slots__ = ("has_destructors", "parameter_classes", "program", "summaries")

    def __init__(self, program: Program) -> None:
        self.program = program
        self.summaries: dict[Function, Summary] = {}
        self.parameter_classes: dict[Instr, Class] = {}  # in specialised functions
        self.has_destructors = not program.settings.whole_program or any(cls.destructor for cls in program.instantiated)

    def may_throw(self, call: Instr) -> bool:
        if call.op is not ops.CALL:
            return call.op is ops.CALL_METHOD or not call.data.prototype
        callee = call.data
        summary = self.summaries.get(callee)
        return summary.may_throw if summary else bool(callee.blocks) and not callee.signature.prototype

    def exact_class(self, value: Instr) -> Class | None:
        """The class of the object that `value` is, unless it is null."""
        found = None
        work = [value]
        for each in work:  # grows
            op = each.op
            if op is ops.PHI:
                if len(work) + len(each.args) > _SEARCH_LIMIT:
                    return None
                work += [arg for arg in each.args if arg not in work]
            elif op is not ops.UNDEFINED and (op is not ops.CONST or each.data):
                cls = self._class_at_source(each)
                if cls is None or (found is not None and found is not cls):
                    return None
                found = cls
        return found

    def _class_at_source(self, value: Instr) -> Class | None:
        op = value.op
        cls: Class | None
        if op in ALLOCATIONS or op is ops.PLACE:
            cls = value.data
        elif op is ops.ADDRESS:
            cls = None if isinstance(value.data, Function) else value.data.cls
        elif op is ops.CALL and value.data in self.summaries:
            cls = self.summaries[value.data].result_class
        else:
            cls = self.parameter_classes.get(value)
        return cls


def callees_first(program: Program) -> list[Function]:
    """The definitions, each after those that it calls and the methods of the objects that it makes, but for cycles."""
    order = []
    seen = set()
    for root in program.definitions():
        if root in seen:
            continue
        seen.add(root)
        path = [(root, iter(_dependencies(root)))]
        while path:
            for callee in path[-1][1]:
                if callee not in seen and callee.blocks:
                    seen.add(callee)
                    path.append((callee, iter(_dependencies(callee))))
                    break
            else:
                order.append(path.pop()[0])
    return order


def _dependencies(function: Function) -> list[Function]:
    found: list[Function] = []
    for block in function.blocks:
        for instr in block.instrs:
            if instr.op is ops.CALL:
                found.append(instr.data)
                for arg in instr.args:
                    if arg.op is ops.ADDRESS and not isinstance(arg.data, Function) and arg.data.cls:
                        found += arg.data.cls.methods.values()
            elif instr.op is ops.NEW:
                found += instr.data.methods.values()
    return found
