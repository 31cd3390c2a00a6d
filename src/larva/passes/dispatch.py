"""Gives each instantiated class a descriptor, and expands what reads one.

An object's header is the address of its class's descriptor:

    the collector's part | i32 number | a bit for each scattered test | the dispatch table

Classes are numbered so that those derived from one are consecutive, which makes most type tests a range check; any
other test has a bit of its own. Each selector has one place in every table that holds it, and selectors that meet in
no class share places. So a virtual, interface or closure call is the same two loads, and tables stay short.
"""

from __future__ import annotations

from larva.ir import (
    BOOL,
    I8,
    I32,
    I64,
    PTR,
    REF,
    Class,
    Function,
    Global,
    Instr,
    Layout,
    Method,
    address_of,
    constant,
    ops,
)
from larva.ir.editor import Editor
from larva.passes import heap
from larva.passes.program import Program

_EXPANDED = frozenset((ops.CALL_METHOD, ops.IS_INSTANCE, ops.PLACE))
_NUMBER_SIZE = 4


def expand_dispatch(program: Program) -> None:
    users: dict[Function, None] = {}
    tested: dict[Class, None] = {}
    called: dict[tuple[Class, str], None] = {}
    for function in program.definitions():
        for instr in [instr for block in function.blocks for instr in block.instrs if instr.op in _EXPANDED]:
            users[function] = None
            if instr.op is ops.IS_INSTANCE:
                tested[instr.data] = None
            elif instr.op is ops.CALL_METHOD:
                called[instr.data.owner, instr.data.selector] = None
    expand_with(program, Tables(program, list(tested), list(called)), list(users))


def expand_with(program: Program, tables: Tables, users: list[Function]) -> None:
    for cls in program.instantiated:
        program.descriptors[cls] = tables.describe(cls)
    for variable in list(program.module.globals.values()):
        if variable.cls and not variable.external:
            variable.addresses[0] = program.descriptors[variable.cls]
    for function in users:
        tables.expand(function)


def object_layout(cls: Class, count: int) -> Layout:
    """That of one instance with `count` elements."""
    layout, element = cls.layout, cls.element
    assert layout is not None
    references = layout.references
    size, align = layout.size, max(layout.align, 8)
    if element:
        references += tuple(size + index * element.size + at for at in element.references for index in range(count))
        size += count * element.size
        align = max(align, element.align)
    return Layout(size + -size % 8, align, tuple(sorted(references)))


class Tables:
    __slots__ = ("_bits", "_class_bits", "_entries", "_numbers", "_places", "_program", "_ranges", "_table_start")

    def __init__(self, program: Program, tested: list[Class], called: list[tuple[Class, str]]) -> None:
        self._program = program
        self._numbers = _number_classes(program)
        self._ranges: dict[Class, range] = {}
        self._bits: dict[Class, int] = {}
        self._class_bits: dict[Class, int] = {}
        for owner in tested:
            instances = program.instances.get(owner, ())
            numbers = sorted(self._numbers[cls] for cls in instances)
            if not numbers or numbers[-1] - numbers[0] < len(numbers):
                self._ranges[owner] = range(numbers[0], numbers[-1] + 1) if numbers else range(0)
                continue
            bit = self._bits[owner] = len(self._bits)
            for cls in instances:
                self._class_bits[cls] = self._class_bits.get(cls, 0) | 1 << bit
        test_size = _NUMBER_SIZE + (len(self._bits) + 7) // 8 if tested else 0
        self._table_start = heap.DESCRIPTOR_SIZE + test_size + -test_size % program.settings.target.pointer_size
        self._places: dict[str, int] = {}
        self._entries: dict[Class, dict[int, Function]] = {}
        self._place_selectors(called)

    def _place_selectors(self, called: list[tuple[Class, str]]) -> None:
        """Give each selector, the most widespread first, the lowest place that is free in all of its classes."""
        program = self._program
        receivers: dict[str, dict[Class, None]] = {}
        for owner, selector in called:
            classes = [cls for cls in program.instances.get(owner, ()) if selector in cls.methods]
            receivers.setdefault(selector, {}).update(dict.fromkeys(classes))
        taken = dict.fromkeys(program.instantiated, 0)
        for selector in sorted(receivers, key=lambda selector: -len(receivers[selector])):
            busy = 0
            for cls in receivers[selector]:
                busy |= taken[cls]
            lowest_free = ~busy & busy + 1
            place = self._table_start + (lowest_free.bit_length() - 1) * program.settings.target.pointer_size
            self._places[selector] = place
            for cls in receivers[selector]:
                taken[cls] |= lowest_free
                self._entries.setdefault(cls, {})[place] = cls.methods[selector]

    def describe(self, cls: Class) -> Global:
        program = self._program
        pointer_size = program.settings.target.pointer_size
        entries = self._entries.get(cls, {})
        data = bytes(heap.DESCRIPTOR_SIZE)
        if test_size := self._table_start - len(data):
            tests = self._numbers[cls] | self._class_bits.get(cls, 0) << 8 * _NUMBER_SIZE
            data += tests.to_bytes(test_size, "little")
        size = max(entries) + pointer_size if entries else len(data)
        descriptor = Global(program.fresh_name(f"{cls.name}.$class"), Layout(size), data, constant=True)
        descriptor.addresses.update(entries)
        heap.describe(program.module, cls, program.module.add_global(descriptor), pointer_size)
        return descriptor

    def expand(self, function: Function) -> None:
        editor = Editor(function)
        for instr in editor.visit(_EXPANDED):
            if instr.op is ops.IS_INSTANCE:
                editor.replace(instr, self.test(editor, instr.args[0], instr.data))
            elif instr.op is ops.PLACE:
                editor.replace(instr, self._place(editor, instr.data, *instr.args))
            else:
                target = self.target(editor, instr.args[0], instr.data)
                instr.op, instr.args, instr.data = ops.CALL_INDIRECT, [target, *instr.args], instr.data.signature
                editor.keep(instr)

    def target(self, editor: Editor, receiver: Instr, method: Method) -> Instr:
        descriptor = editor.load(PTR, receiver, 0, "header")
        return editor.load(PTR, descriptor, self._places[method.selector], "descriptor")

    def test(self, editor: Editor, value: Instr, owner: Class) -> Instr:
        program = self._program
        instances = program.instances.get(owner, ())
        if len(instances) in (0, len(program.instantiated)):
            return constant(BOOL, len(instances) > 0)
        descriptor = editor.load(PTR, value, 0, "header")
        if len(instances) == 1:
            return editor.compare(ops.EQ, descriptor, address_of(program.descriptors[instances[0]]))
        if owner in self._bits:
            byte, bit = divmod(self._bits[owner], 8)
            bits = editor.load(I8, descriptor, heap.DESCRIPTOR_SIZE + _NUMBER_SIZE + byte, "descriptor")
            return editor.compare(ops.NE, editor.binary(ops.AND, bits, constant(I8, 1 << bit)), constant(I8, 0))
        numbers = self._ranges[owner]
        number = editor.load(I32, descriptor, heap.DESCRIPTOR_SIZE, "descriptor")
        if numbers.start:
            number = editor.binary(ops.SUB, number, constant(I32, numbers.start))
        return editor.compare(ops.ULT, number, constant(I32, len(numbers)))

    def _place(self, editor: Editor, cls: Class, slot: Instr, count: Instr | None = None) -> Instr:
        editor.clear(slot, slot.data if slot.op is ops.SLOT else object_layout(cls, 0), constant(I64, 1))
        editor.store(slot, address_of(self._program.descriptors[cls]), 0, "header")
        if count:
            editor.store(slot, count, cls.length_offset, "length")
        return editor.emit(ops.BITCAST, REF, [slot])


def _number_classes(program: Program) -> dict[Class, int]:
    """Number the instantiated classes in a walk of the class tree, siblings with equal interfaces together."""
    position = {cls: index for index, cls in enumerate(program.module.classes.values())}
    children: dict[Class | None, list[Class]] = {}
    for cls in sorted(position, key=lambda cls: [position[interface] for interface in cls.interfaces]):
        children.setdefault(cls.base, []).append(cls)
    instantiated = set(program.instantiated)
    numbers: dict[Class, int] = {}
    work = children.get(None, [])
    while work:
        cls = work.pop()
        if cls in instantiated:
            numbers[cls] = len(numbers)
        work += children.get(cls, ())
    return numbers
