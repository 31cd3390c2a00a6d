"""Binds each function that is imported from a shared library at its first use.

A library that is missing then harms only a program that really calls into it, and building needs no copy of it.
"""

from __future__ import annotations

from larva.ir import PTR, Block, Builder, Function, Global, Instr, Layout, Signature, address_of, c_signature, ops
from larva.ir.editor import Editor
from larva.passes.program import Program
from larva.source import LarvaError

_EVERY_OP = frozenset(ops.OPS.values())


def bind_imports(program: Program) -> None:
    module = program.module
    users = program.definitions()
    finders: dict[Function, Function] = {}
    for function in list(module.functions.values()):
        library, function.library = function.library, None
        if library is not None and function.name not in program.settings.defined_symbols:
            finders[function] = _add_finder(program, library, function.name)
    if not finders:
        return
    for variable in module.globals.values():
        for symbol in variable.addresses.values():
            if symbol in finders:
                raise LarvaError(f"`{variable.name}` cannot hold the address of `{symbol.name}`, which is bound late")
    for function in users:
        if any(_names_import(instr, finders) for instr in function.instrs()):
            _use_finders(function, finders)


def _add_finder(program: Program, library: str, symbol: str) -> Function:
    """A function that gives the symbol's address. Threads that race to bind it store the same value."""
    module = program.module
    layout = Layout(program.settings.target.pointer_size)
    bound = address_of(module.add_global(Global(program.fresh_name(f"$bound.{symbol}"), layout)))
    builder = Builder(module.add_function(program.fresh_name(f"$find.{symbol}"), Signature((), (PTR,)), "inline"))
    first_time, later = Block(), Block()
    address = builder.load(PTR, bound, 0, "import")
    builder.branch(builder.is_null(address), first_time, later, expect=False)
    builder.enter(later)
    builder.ret(address)
    builder.enter(first_time)
    bind = module.add_function("larva_bind_import", c_signature((PTR, PTR), PTR), "cold")
    address = builder.call(bind, program.text(library), program.text(symbol))
    builder.store(bound, address, 0, "import")
    builder.ret(address)
    builder.finish()
    return builder.function


def _names_import(instr: Instr, finders: dict[Function, Function]) -> bool:
    if instr.op is ops.CALL and instr.data in finders:
        return True
    return any(arg.op is ops.ADDRESS and arg.data in finders for arg in instr.args)


def _use_finders(function: Function, finders: dict[Function, Function]) -> None:
    for block in function.blocks:
        for phi in block.phis:
            for index, (arg, source) in enumerate(zip(phi.args, phi.data, strict=True)):
                if arg.op is ops.ADDRESS and arg.data in finders:
                    phi.args[index] = Instr(ops.CALL, PTR, [], finders[arg.data], source.instrs[-1].location)
                    source.instrs.insert(-1, phi.args[index])
    editor = Editor(function)
    for instr in editor.visit(_EVERY_OP - {ops.RESULT, ops.CATCH}):
        instr.args = [
            editor.call(finders[arg.data]) if arg.op is ops.ADDRESS and arg.data in finders else arg
            for arg in instr.args
        ]
        if instr.op is ops.CALL and instr.data in finders:
            address = editor.call(finders[instr.data])
            instr.op, instr.args, instr.data = ops.CALL_INDIRECT, [address, *instr.args], instr.data.signature
        editor.keep(instr)
