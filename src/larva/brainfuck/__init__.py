"""The Brainfuck front end: parse, optimise, run what can be run now, and lower the rest to IR."""

from __future__ import annotations

import sys

from larva.brainfuck import large
from larva.brainfuck.evaluator import Evaluator
from larva.brainfuck.lowering import lower_part
from larva.brainfuck.machine import Machine
from larva.brainfuck.optimizer import Optimizer
from larva.brainfuck.options import DEFAULT_TAPE, Options
from larva.brainfuck.parser import check_brackets, parse, strip_comments
from larva.ir import I32, I64, VOID, Builder, Entry, Global, Instr, Layout, Module, Signature, address_of, constant, ops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.source import Report, SourceFile
    from larva.targets import Target

_FRAMES_PER_LOOP = 12
_KNOWN_AT_START = 256  # cells on each side of the pointer


def compile(
    file: SourceFile,
    report: Report,
    target: Target,
    *,
    name: str,
    cell_bits: int = 8,
    eof: str = "unchanged",
    tape: int = DEFAULT_TAPE,
    exit_code: int | None = None,
) -> Module | None:
    """The program in `file`, or None after reporting its errors. With `exit_code` the letter `e` ends the program."""
    options = Options(cell_bits, eof, tape, exit_code)
    depth = check_brackets(file, report)
    if depth is None:
        return None
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 1000 + large.MAX_COMPILED_DEPTH * _FRAMES_PER_LOOP))
    commands = strip_comments(file.text, options)

    module = Module(name, target.name)
    main = module.add_function(f"{name}.main", Signature())
    module.entry = Entry(main)
    machine, builder = Machine(module, target, options), Builder(main)
    if depth > large.MAX_COMPILED_DEPTH or large.count_runs(commands) > large.MAX_COMPILED_RUNS:
        _compile_hot_loops(machine, builder, commands, target)
    else:
        _compile_whole(machine, builder, commands)
    builder.ret()
    builder.finish()
    return module


def _compile_whole(machine: Machine, builder: Builder, commands: str) -> None:
    options = machine.options
    optimizer = Optimizer(options.mask)
    evaluator = Evaluator(options)
    nodes = evaluator.run(optimizer.run(parse(commands, options), {}, final=False))
    machine.write(builder, bytes(evaluator.output))
    if not nodes:
        return
    program = lower_part(machine, optimizer.run(nodes, evaluator.known(_KNOWN_AT_START), final=True))
    first_cell = _start(machine, builder, commands, optimizer)
    filled = [position for position, value in evaluator.cells.items() if value]
    if filled:
        positions = range(min(filled), max(filled) + 1)
        content = machine.cells([evaluator.cells.get(position, 0) for position in positions])
        size = constant(I64, len(positions) * machine.cell_size)
        builder.emit(
            ops.MOVE_BYTES, VOID, [builder.offset(first_cell, positions[0] * machine.cell_size), content, size]
        )
    builder.call(program, builder.offset(first_cell, evaluator.pointer * machine.cell_size))


def _compile_hot_loops(machine: Machine, builder: Builder, commands: str, target: Target) -> None:
    options = machine.options
    optimizer = Optimizer(options.mask)
    cold, loops = large.split(commands)
    table = Global(f"{machine.module.name}.loops", Layout(len(loops) * target.pointer_size), constant=True)
    for number, loop in enumerate(loops):
        nodes = optimizer.run(optimizer.run(parse(loop, options), {}, final=False), {}, final=True)
        table.addresses[number * target.pointer_size] = lower_part(machine, nodes)
    at_end = {"unchanged": 1, "zero": 0, "minus-one": -1}[options.eof]
    builder.call(
        machine.runtime("interpret"),
        machine.data(cold),
        constant(I32, len(cold)),
        address_of(machine.module.add_global(table)),
        _start(machine, builder, commands, optimizer),
        *(constant(I32, number) for number in (machine.cell_size, at_end, options.exit_code or 0)),
    )


def _start(machine: Machine, builder: Builder, commands: str, optimizer: Optimizer) -> Instr:
    """Make the tape, and give the address of its first cell."""
    machine.needless_touches(optimizer.reach)
    return builder.call(machine.runtime("start"), *machine.tape_sizes(commands.count("<") + commands.count(">")))
