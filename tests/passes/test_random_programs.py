"""Random programs must do the same before and after the passes."""

import pytest

from larva.ir.printer import print_module
from larva.ir.verifier import verify
from passes.interpreter import Interpreter, Panic, TooSlow
from passes.optimising import expand, optimise, parse
from passes.random_programs import ENTRY_CHOICES, RandomProgram

ARGUMENTS = [(which, argument) for which in range(ENTRY_CHOICES) for argument in (0, 3, 6)]


def outcome(module, arguments, steps):
    """The hash that the program gives, or where it panics."""
    try:
        return Interpreter(module, steps).call(module.entry.function, arguments)[0][0]
    except Panic as panic:
        return panic.args[0]


def expectations(module):
    found = {}
    for arguments in ARGUMENTS:
        try:
            found[arguments] = outcome(module, arguments, 5000)
        except TooSlow:
            continue
    return found


def check_seed(seed):
    module = RandomProgram(seed).module
    verify(module)
    expected = expectations(module)
    settings = {"backend": ("llvm", "x64")[seed % 2], "optimization": 1 if seed % 7 == 0 else 3}
    optimise(module, **settings)
    assert {arguments: outcome(module, arguments, 50_000) for arguments in expected} == expected, f"seed {seed}"
    expand(module, **settings)


@pytest.mark.parametrize("seed", range(30))
def test_optimising_keeps_behaviour(seed):
    check_seed(seed)


@pytest.mark.slow
def test_optimising_keeps_behaviour_of_many():
    for seed in range(30, 600):
        check_seed(seed)


@pytest.mark.parametrize("seed", range(4))
def test_text_round_trip_keeps_behaviour(seed):
    module = RandomProgram(seed).module
    text = print_module(module)
    parsed = parse(text.removeprefix("lir 1"))
    assert print_module(parsed) == text
    assert expectations(parsed) == expectations(module)


def check_built(seed, build, configuration, tmp_path):
    module = RandomProgram(seed).module
    source = tmp_path / f"random{seed}.lir"
    source.write_text(print_module(module))
    program = build([source], configuration)
    for arguments, expected in expectations(module).items():
        finished = program.run(*arguments)
        if isinstance(expected, int):
            assert (finished.returncode, finished.stdout.split()) == (0, [b"%d" % expected]), f"seed {seed}"
        else:
            assert finished.returncode == 101, f"seed {seed}"
            assert b"random(%d,1)" % expected[1] in finished.stderr, f"seed {seed}"


def test_built_program_agrees_with_interpreter(build, configuration, tmp_path):
    check_built(1, build, configuration, tmp_path)


@pytest.mark.slow
def test_many_built_programs_agree_with_interpreter(build, configuration, tmp_path):
    for seed in range(2, 8):
        check_built(seed, build, configuration, tmp_path)
