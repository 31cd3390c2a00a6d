"""Runs the passes on a module, stopping before the expansions or after them."""

from contextlib import nullcontext

from larva import passes
from larva.ir.parser import parse_module
from larva.ir.verifier import verify
from larva.passes.program import Program
from larva.source import Report, SourceFile, render_all
from larva.targets import TARGETS


def parse(text):
    report = Report("IR")
    module = parse_module(SourceFile("test.lir", "lir 1\n" + text), report)
    assert module, render_all(report.diagnostics)
    return module


def settings_for(optimization=3, backend="llvm", **others):
    return passes.Settings(TARGETS["linux-x64"], optimization, backend, verify=True, **others)


def optimise(module, **settings):
    program = Program(module, settings_for(**settings))
    for name, apply in passes.pass_list(program.settings):
        if name == "static allocations":
            break
        apply(program)
        verify(module)
    return module


def expand(module, **settings):
    passes.run(module, settings_for(**settings), lambda name: nullcontext())
    return module
