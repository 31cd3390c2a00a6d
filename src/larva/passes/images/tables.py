"""Dynamic calls and type tests when no image knows all the classes.

Each image has its own descriptor for a class that it allocates, so that `new` stays as it is:

    the collector's part | the address of the class's table

The loader makes one table for each class, with a column for every selector that is called and every type that is
tested for, and gives each image the columns' offsets in its slots.
"""

from __future__ import annotations

from larva.ir import I64, PTR, Class, Global, Instr, Layout, Method
from larva.passes import heap
from larva.passes.dispatch import Tables
from larva.passes.images.graph import COLUMN, Node
from larva.passes.images.linkage import WORD, Linkage

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir.editor import Editor
    from larva.passes.program import Program


class SharedTables(Tables):
    __slots__ = ("_linkage",)

    def __init__(self, program: Program, linkage: Linkage) -> None:
        self._program = program
        self._linkage = linkage

    def describe(self, cls: Class) -> Global:
        program = self._program
        name = program.fresh_name(f"{cls.name}.$class")
        descriptor = program.module.add_global(Global(name, Layout(heap.DESCRIPTOR_SIZE + WORD, WORD)))
        heap.describe(program.module, cls, descriptor, WORD)
        self._linkage.offer(self._linkage.graph.node(cls), descriptor)
        return descriptor

    def target(self, editor: Editor, receiver: Instr, method: Method) -> Instr:
        target = self._look_up(editor, receiver, self._linkage.graph.selector(method.selector))
        if method.selector in self._linkage.image.open_selectors:
            reason = f"no image has `{method.selector}` for this class: build the program again with its libraries"
            editor.panic_if(editor.is_null(target), reason)
        return target

    def test(self, editor: Editor, value: Instr, owner: Class) -> Instr:
        return editor.negate(editor.is_null(self._look_up(editor, value, self._linkage.graph.test(owner))))

    def _look_up(self, editor: Editor, value: Instr, column: Node) -> Instr:
        column.flags |= COLUMN
        table = editor.load(PTR, editor.load(PTR, value, 0, "header"), heap.DESCRIPTOR_SIZE, "descriptor")
        offset = self._linkage.read(column, I64)
        editor.block.instrs.append(offset)
        return editor.load(PTR, editor.index(table, offset, 1), 0, "descriptor")
