"""Arenas: allocation moves a cursor, and leaving a region moves it back. The other half is `runtime/modes/regions.c`.

A threaded image has an arena in each thread's record, and any other has one at a fixed address.
"""

from __future__ import annotations

from larva.ir import (
    BOOL,
    I64,
    PTR,
    REF,
    Block,
    Builder,
    Instr,
    Signature,
    Variable,
    c_signature,
    constant,
    ops,
)
from larva.ir.editor import Editor
from larva.passes.heap.contexts import current_thread, pass_contexts
from larva.passes.modes.objects import Heap

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir import Class, Function, Module
    from larva.passes.program import Program

_ARENA_IN_THREAD = 64
_LARGEST_INLINE = 1024
_CURSOR, _LIMIT, _OBJECTS = range(3)  # the words of an arena
_DESTROY_ALL, _RESCUE = "$region.destroy", "$region.rescue"


def close_region(module: Module, function: Function, block: Block, leave: Instr, errors: list[Instr]) -> list[Instr]:
    """Put before a `leave_region` the running of its destructors, and the rescue of these errors. Gives their copies.

    Both are calls of functions that `expand` defines, so the optimiser knows that they may change anything.
    """
    code = Editor(function)
    position = block.instrs.index(leave)
    code.block, code.location = block, leave.location
    block.instrs, rest = block.instrs[:position], block.instrs[position:]
    if any(cls.destructor for cls in module.classes.values()):
        code.call(module.add_function(_DESTROY_ALL, c_signature(())))
    copies = [code.call(module.add_function(_RESCUE, c_signature((REF,), REF)), error) for error in errors]
    block.instrs += rest
    return copies


def expand(program: Program, lasting: list[Function]) -> None:
    """What the `lasting` functions allocate belongs to no region."""
    arena = _Arena(program)
    destroy = arena.add_destroyer("$heap.destroy", Signature((PTR,)))
    for function in program.definitions():
        code = Editor(function)
        for instr in code.visit({ops.ENTER_REGION, ops.LEAVE_REGION, ops.CALL}):
            name = instr.data.name if instr.op is ops.CALL else None
            if name is None:
                arena.service(
                    code, "region_enter" if instr.op is ops.ENTER_REGION else "region_leave", [arena.address(code)]
                )
            elif name == _RESCUE:
                copy = arena.service(code, "region_rescue", [arena.address(code), *instr.args], PTR)
                code.replace(instr, code.emit(ops.BITCAST, REF, [copy]))
            elif name == _DESTROY_ALL:
                arena.inline(code, "destroy_all", lambda inner: arena.write_destroy_all(inner, destroy), [], None, True)
            else:
                code.keep(instr)
    for function in filter(lambda each: each.name in program.module.functions, lasting):
        _make_lasting(arena, function)
    arena.expand_objects()
    if arena.is_shared:
        pass_contexts(program.module)


class _Arena(Heap):
    __slots__ = ("_counts_objects",)

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._counts_objects = program.settings.diagnostics or "larva_gc_object_count" in self.module.functions

    def address(self, code: Builder) -> Instr:
        if self.is_shared:
            return code.offset(code.call(current_thread(self.module)), _ARENA_IN_THREAD)
        return self.external("arena")

    def reserve(self, code: Builder, cls: Class, size: Instr, zeroed: bool) -> Instr:
        if size.op is ops.CONST and size.data <= _LARGEST_INLINE and not zeroed:
            memory = self.inline(code, "bump", self._write_bump, [size], PTR)
        else:
            memory = self.service(code, "arena_allocate", [self.address(code), size, constant(BOOL, zeroed)], PTR)
        if cls.destructor:
            is_late = constant(BOOL, "late" in cls.destructor.attributes)
            self.service(code, "arena_add_mortal", [self.address(code), memory, is_late])
        if self._counts_objects:
            place = _OBJECTS * self.pointer_size
            count = code.load(I64, self.address(code), place, "arena.objects")
            code.store(self.address(code), code.binary(ops.ADD, count, constant(I64, 1)), place, "arena.objects")
        return memory

    def _write_bump(self, code: Builder) -> None:
        (size,) = code.function.parameters
        start = code.load(PTR, self.address(code), _CURSOR, "arena.cursor")
        limit = code.load(PTR, self.address(code), _LIMIT * self.pointer_size, "arena.limit")
        end = code.index(start, size, 1)
        memory, bump, refill, done = Variable(PTR), Block(), Block(), Block()
        code.branch(code.compare(ops.ULE, end, limit), bump, refill, expect=True)
        code.enter(bump)
        code.store(self.address(code), end, _CURSOR, "arena.cursor")
        code.write(memory, start)
        code.jump(done)
        code.enter(refill)
        code.write(memory, self.service(code, "arena_allocate", [self.address(code), size, constant(BOOL, 0)], PTR))
        code.enter(done)
        code.ret(code.read(memory))

    def write_destroy_all(self, code: Builder, destroy: Function) -> None:
        test, body, done = Block(), Block(), Block()
        code.enter(test)
        mortal = self.service(code, "region_next_mortal", [self.address(code)], PTR)
        code.branch(code.is_null(mortal), done, body)
        code.enter(body)
        code.call(destroy, mortal)
        code.jump(test)
        code.enter(done)


def _make_lasting(arena: _Arena, function: Function) -> None:
    code = Editor(function)
    entry = code.block
    code.location = function.location
    body, entry.instrs = entry.instrs, []
    arena.service(code, "lasting_begin", [arena.address(code)])
    entry.instrs += body
    for instr in code.visit({ops.RETURN}):
        arena.service(code, "lasting_end", [arena.address(code)])
        code.keep(instr)
