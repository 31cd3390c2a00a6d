"""Finds the objects that cannot outlive the call that makes them, and keeps them off the heap.

An object escapes if its address, or one derived from it, is stored, returned, thrown, merged by a phi or given to a
function that captures it. Without a phi no turn of a loop can see the object of an earlier turn, so one slot serves
them all. An object that holds another frees that one in the next round, once its own fields have become SSA values.
"""

from __future__ import annotations

from larva.ir import HEADER_SIZE, REF, Function, Instr, Layout, ops
from larva.ir.editor import Editor
from larva.passes.dispatch import object_layout
from larva.passes.optimise.knowledge import ALLOCATIONS, Knowledge

MAX_OBJECT_SIZE = 512
MAX_FRAME_SIZE = 2048
MAX_RECURSIVE_FRAME_SIZE = 128

_LOOKS_AT = frozenset(
    (ops.CHECK_NULL, ops.EQ, ops.NE, ops.FILL_BYTES, ops.IS_INSTANCE, ops.KEEP_ALIVE, ops.LENGTH, ops.MOVE_BYTES)
)


class Usage:
    """What a function does with its parameters and new objects. The blocks must have definitions before uses."""

    __slots__ = ("allocations", "calls", "captured", "dispatched", "in_memory", "indexed")

    def __init__(self, function: Function, knowledge: Knowledge) -> None:
        self.allocations: list[Instr] = []
        self.captured: set[Instr] = set()
        self.in_memory: set[Instr] = set()  # used in a way that needs a real object
        self.indexed: set[Instr] = set()  # at a place that is not constant
        self.dispatched: set[Instr] = set()
        self.calls: dict[Instr, list[tuple[Instr, int]]] = {}  # the calls that borrow each, and as which argument
        roots = {parameter: parameter for parameter in function.parameters if parameter.type.is_address}
        passed_to_self: list[tuple[Instr, Instr]] = []
        for block in function.blocks:
            for instr in block.instrs:
                op = instr.op
                if op in ALLOCATIONS:
                    roots[instr] = instr
                    self.allocations.append(instr)
                    continue
                for position, arg in enumerate(instr.args):
                    if arg not in roots:
                        continue
                    root = roots[arg]
                    if op is ops.LOAD or (op is ops.STORE and not position):
                        if arg is root and instr.data[0] < HEADER_SIZE:
                            self.in_memory.add(root)
                    elif op is ops.OFFSET or op is ops.INDEX:
                        roots[instr] = root
                        if op is ops.INDEX:
                            self.in_memory.add(root)
                            self.indexed.add(root)
                    elif op is ops.CALL and instr.data is function:
                        self.in_memory.add(root)
                        self.calls.setdefault(root, []).append((instr, position))
                        passed_to_self.append((root, function.parameters[position]))
                    elif op is ops.CALL:
                        self._pass(root, instr, position, knowledge)
                    elif op in _LOOKS_AT:
                        self.in_memory.add(root)
                    elif op is not ops.COPY and op is not ops.CLEAR:
                        self.captured.add(root)
                        if op is ops.CALL_METHOD and not position:
                            self.dispatched.add(root)
        for block in function.blocks:
            self.captured.update(roots[arg] for phi in block.phis for arg in phi.args if arg in roots)
        for found in (self.captured, self.dispatched):
            while more := [root for root, parameter in passed_to_self if parameter in found and root not in found]:
                found.update(more)

    def _pass(self, root: Instr, call: Instr, position: int, knowledge: Knowledge) -> None:
        summary = knowledge.summaries.get(call.data)
        self.in_memory.add(root)
        if summary is None or position in summary.captured:
            self.captured.add(root)
        else:
            self.calls.setdefault(root, []).append((call, position))
        if summary and position in summary.dispatched and call.args[position].type is REF:
            self.dispatched.add(root)

    def local_objects(self) -> dict[Instr, Layout]:
        """The new objects that could live in the frame, with the layout of each one's slot."""
        found = {}
        for new in self.allocations:
            cls, count = new.data, new.args[0] if new.args else None
            if new in self.captured or cls.destructor or (count and count.op is not ops.CONST):
                continue
            elements = count.data if count else 0
            if elements >= 0 and cls.layout.size + elements * (cls.element.size if count else 0) <= MAX_OBJECT_SIZE:
                found[new] = object_layout(cls, elements)
        return found


def turn_objects_into_slots(function: Function, usage: Usage) -> bool:
    """Replace each local object that is only a set of fields by a bare slot, ready to be promoted."""
    objects = {new: layout for new, layout in usage.local_objects().items() if new not in usage.in_memory}
    if objects:
        editor = Editor(function)
        for new in editor.visit(ALLOCATIONS):
            if new not in objects:
                editor.keep(new)
                continue
            slot = editor.slot(objects[new])
            editor.clear(slot, objects[new])
            if new.args:
                editor.store(slot, new.args[0], new.data.length_offset, "length")
            editor.replace(new, slot)
    return bool(objects)


def place_objects(function: Function, usage: Usage, may_recur: bool) -> None:
    """Make the other local objects in the frame, as far as there is room."""
    room = (MAX_RECURSIVE_FRAME_SIZE if may_recur else MAX_FRAME_SIZE) - frame_size(function)
    for new, layout in usage.local_objects().items():
        if layout.size <= room:
            room -= layout.size
            new.op, new.args = ops.PLACE, [Editor(function).slot(layout), *new.args]


def frame_size(function: Function) -> int:
    return sum(slot.data.size for slot in function.slots)
