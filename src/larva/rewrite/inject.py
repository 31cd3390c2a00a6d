"""Adds a user's freestanding code to a binary, to run before it starts or when one of its functions is entered."""

from __future__ import annotations

import re
from collections.abc import Sequence

from larva.rewrite import probes
from larva.rewrite.binary import Binary
from larva.rewrite.code import Function
from larva.rewrite.emit import Prologue
from larva.rewrite.files import check_output, read_file, write_file
from larva.rewrite.linker import Resolver
from larva.rewrite.objects import Object, read_archive, read_object
from larva.rewrite.program import Program
from larva.rewrite.progress import Progress, no_progress
from larva.rewrite.rewriter import Rewriter, compile_object, rewriting, runtime_object
from larva.source import LarvaError

_ADDRESS = re.compile(r"0[xX][0-9a-fA-F]+")


def inject(
    path: str,
    inputs: Sequence[str],
    output: str,
    *,
    initializers: Sequence[str] = (),
    hooks: Sequence[tuple[str, str]] = (),
    progress: Progress = no_progress,
) -> None:
    """Write a copy of the binary at `path` with the `.o`, `.a` and `.c` files `inputs` linked into it.

    Each hook is a function of the binary, by name or as a `0x` address, and the symbol to call when it is entered.
    """
    check_output(output, [path, *inputs])
    data = read_file(path)
    with rewriting(path):
        binary = Binary(path, data)
        objects, members = _read_inputs(inputs)
        defined = {name for linked in objects + members for name in linked.exports}
        for symbol in [*initializers, *(symbol for _, symbol in hooks)]:
            if symbol not in defined:
                raise LarvaError(f"undefined symbol `{symbol}`: none of the injected files exports it")

        resolver = Resolver(binary)
        addresses = [_find_address(resolver, function) for function, _ in hooks]
        program = Program(binary, progress, addresses)
        hooked = [_find_function(program, address, name) for address, (name, _) in zip(addresses, hooks, strict=True)]
        rewriter = Rewriter(program, hooked)
        for function, (name, symbol) in zip(hooked, hooks, strict=True):
            if function.reason:
                raise LarvaError(f"cannot hook `{name}`: {function.reason}")
            prologue = rewriter.prologues.setdefault(function, Prologue())
            prologue.on_call = prologue.on_call.then(probes.call_hook(symbol))
            rewriter.output.imports[symbol] = False
        if hooks:
            objects.append(runtime_object("hook.c"))
        result = rewriter.finish(objects, [*members, runtime_object("memory.c")], list(initializers))
    write_file(output, result, executable=True)


def _read_inputs(paths: Sequence[str]) -> tuple[list[Object], list[Object]]:
    """The objects, and the members of archives."""
    objects, members = [], []
    for path in paths:
        data = read_file(path)
        if path.endswith(".c"):
            objects.append(compile_object(path))
        elif data.startswith(b"!<arch>\n"):
            members += read_archive(path, data)
        elif data.startswith(b"\x7fELF"):
            objects.append(read_object(path, data))
        else:
            raise LarvaError(f"{path} is not an ELF object, an archive that holds its members, or a `.c` file")
    return objects, members


def _find_address(resolver: Resolver, function: str) -> int:
    if _ADDRESS.fullmatch(function):
        return int(function, 16)
    if symbol := resolver.symbol(function) or resolver.symbol(f"larva.{function}"):
        return symbol.value
    path = resolver.binary.path
    if resolver.import_slot(function):
        raise LarvaError(f"cannot hook `{function}`: {path} only imports it; inject into the library that defines it")
    raise LarvaError(f"cannot hook `{function}`: {path} has no such symbol; a function can also be given as 0xADDRESS")


def _find_function(program: Program, address: int, name: str) -> Function:
    function = program.function_at(address)
    if function is None:
        raise LarvaError(f"cannot hook `{name}`: it is not in the code of {program.binary.path}")
    if function.start != address:
        raise LarvaError(f"cannot hook `{name}`: it is inside the function that starts at {function.start:#x}")
    return function
