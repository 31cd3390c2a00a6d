"""Turns checks into guards that call the runtime's panics with the source position."""

from __future__ import annotations

from larva.ir import (
    BOOL,
    I32,
    I64,
    PTR,
    VOID,
    Builder,
    Function,
    Instr,
    Location,
    Signature,
    c_signature,
    constant,
    ops,
)
from larva.ir.editor import Editor
from larva.passes.program import Program

_CHECKS = frozenset((ops.CHECK_NULL, ops.CHECK_INDEX, ops.PANIC_IF))
_PANICS = {
    "larva_panic": c_signature((PTR, PTR)),
    "larva_panic_index": c_signature((I64, I64, PTR)),
    "larva_panic_null": c_signature((PTR,)),
    "larva_panic_number": c_signature((PTR, I64, PTR)),
}
_NARROW_INDEX_PANIC = "$panic_index"


def panic_function(program: Program, name: str) -> Function:
    return program.module.add_function(name, _PANICS[name], "noreturn", "cold")


def position_of(program: Program, location: Location | None) -> Instr:
    """A source position as a panic takes it."""
    if location is None:
        return constant(PTR, 0)
    path, line, column = location
    name = path.replace("\\", "/").rpartition("/")[2]
    return program.text(f"{name}({line},{column})")


def expand_checks(program: Program) -> None:
    positions: dict[Location | None, Instr] = {None: constant(PTR, 0)}
    for function in program.definitions():
        editor = Editor(function)
        for check in editor.visit(_CHECKS):
            location = check.location
            if location and location not in positions:
                positions[location] = position_of(program, location)
            panic, args = _guard_for(program, editor, check)
            editor.emit(ops.GUARD, VOID, [*args, positions[location]], panic)


def _guard_for(program: Program, editor: Editor, check: Instr) -> tuple[Function, list[Instr]]:
    """The panic to call, and the condition followed by the panic's arguments."""
    if check.op is ops.CHECK_NULL:
        return panic_function(program, "larva_panic_null"), [editor.is_null(check.args[0])]
    if check.op is ops.PANIC_IF:
        condition, *number = check.args
        panic = panic_function(program, "larva_panic_number" if number else "larva_panic")
        return panic, [condition, program.text(check.data), *number]
    index, length = check.args
    is_outside = editor.emit(ops.ULE, BOOL, [length, index])
    if index.type is I32 and program.settings.backend == "x64":
        return _narrow_index_panic(program), [is_outside, index, length]
    widened = [editor.resize(arg, I64, signed=True) for arg in check.args]
    return panic_function(program, "larva_panic_index"), [is_outside, *widened]


def _narrow_index_panic(program: Program) -> Function:
    """Widens the numbers off the hot path, where LLVM would move that by itself."""
    function = program.module.add_function(_NARROW_INDEX_PANIC, Signature((I32, I32, PTR)), "noreturn", "cold")
    if not function.blocks:
        builder = Builder(function)
        *numbers, where = function.parameters
        widened = [builder.resize(number, I64, signed=True) for number in numbers]
        builder.call(panic_function(program, "larva_panic_index"), *widened, where)
        builder.finish()
    return function
