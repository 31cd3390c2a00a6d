"""The quick back end: writes x86-64 code for a module directly, one function at a time."""

from __future__ import annotations

import os

from larva.backend.x64 import encoding, legalise
from larva.backend.x64.allocator import Allocator
from larva.backend.x64.arrangement import arrange
from larva.backend.x64.branchless import remove_branches
from larva.backend.x64.finishing import finish
from larva.backend.x64.flow import order_blocks
from larva.backend.x64.frame import Frame
from larva.backend.x64.rules import RULES
from larva.backend.x64.selector import Selector, Survey
from larva.backend.x64.unit import Unit, visibility_of
from larva.objfile.write_contents import ABSOLUTE, CODE, CONSTANT, DATA, LINKED, ZEROS, Definition
from larva.source import LarvaError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from contextlib import AbstractContextManager

    from larva.backend import Settings
    from larva.ir import Function, Global, Module


def generate(module: Module, settings: Settings, timed: Callable[[str], AbstractContextManager[object]]) -> list[bytes]:
    """The object files of an expanded module, whose functions are used up by this."""
    with timed("emit code"):
        definitions = _compile_module(module, settings)
    if settings.dump_folder is not None:
        _dump(definitions, settings.dump_folder, module.name)
    with timed("write object"):
        if settings.debug:
            from larva.objfile.write_dwarf import describe

            definitions += describe(definitions)
        if settings.target.object_format == "elf":
            from larva.objfile.write_elf import write
        elif settings.target.object_format == "coff":
            from larva.objfile.write_coff import write
        else:
            from larva.objfile.write_macho import write
        return [write(definitions)]


def emit_text(module: Module, settings: Settings, kind: str) -> str:
    """The assembly, which is the only `kind` of text that this back end has."""
    from larva.backend.x64.listing import list_definitions

    return list_definitions(_compile_module(module, settings))


def _dump(definitions: list[Definition], folder: str, name: str) -> None:
    from larva.backend.x64.listing import list_definitions

    try:
        os.makedirs(folder, exist_ok=True)
        with open(os.path.join(folder, os.path.basename(name) + ".s"), "wb") as stream:
            stream.write(list_definitions(definitions).encode())
    except OSError as error:
        raise LarvaError(f"cannot write to {folder}: {error.strerror}") from None


def _compile_module(module: Module, settings: Settings) -> list[Definition]:
    unit = Unit(settings)
    definitions = [_compile_function(unit, function) for function in module.functions.values() if function.blocks]
    definitions += [_lay_out(unit, variable) for variable in module.globals.values() if not variable.external]
    return definitions + unit.pool()


def _compile_function(unit: Unit, function: Function) -> Definition:
    convention = unit.convention(function.signature)
    if unit.settings.optimization:
        remove_branches(function)
    survey = Survey(function)
    if legalise.make_legal(unit, function, survey.uses):
        survey = Survey(function)
    nodes = order_blocks(function)
    selector = Selector(unit, convention, survey, nodes[0])
    selector.select(nodes, RULES)
    machine = Allocator(selector, nodes)
    machine.run(function.parameters, convention.arguments)

    is_hot = unit.settings.optimization > 0 and "cold" not in function.attributes
    items, aliases = arrange(nodes, aligns_loops=is_hot)
    if machine.stubs:  # the last one's return address must still lie within the function
        items += [*machine.stubs, encoding.encode(encoding.TRAP)]
    definition = Definition(unit.name_of(function), CODE, b"", 0, 16 if is_hot else 1, visibility_of(function))
    definition.source_name = function.source_name
    if unit.settings.debug and function.location:
        definition.lines.append((0, function.location))
    finish(definition, items, aliases, Frame(unit, machine.frame_size, machine.touched, selector.makes_calls))
    return definition


def _lay_out(unit: Unit, variable: Global) -> Definition:
    if variable.constant:
        kind = LINKED if variable.addresses else CONSTANT
    else:
        kind = DATA if variable.addresses or any(variable.data) else ZEROS
    size = max(variable.layout.size, len(variable.data), 1)
    data = bytearray(variable.data)
    for offset in variable.addresses:
        data[offset : offset + 8] = bytes(len(data[offset : offset + 8]))
    name = unit.name_of(variable)
    definition = Definition(name, kind, bytes(data), size, variable.layout.align, visibility_of(variable))
    definition.relocations = [(at, ABSOLUTE, unit.name_of(to), 0) for at, to in sorted(variable.addresses.items())]
    return definition
