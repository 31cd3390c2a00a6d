"""A large module is compiled as several objects, and behaves as one."""

import contextlib

import pytest

from larva.backend import Settings, llvm
from larva.backend.llvm import partition
from larva.ir import I32, I64, Builder, Entry, Global, Layout, Module, Signature, address_of, constant, ops
from larva.targets import TARGETS, host_name
from larva.toolchain.clang import compile_generated

STEPS, ROUNDS = 40, 10


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(partition, "MIN_SPLIT_SIZE", 400)
    monkeypatch.setattr(partition, "PART_SIZE", 200)


def chain():
    """Each step mixes its number into one global, through a small helper that reads a constant."""
    module = Module("chain")
    state = address_of(module.add_global(Global("state", Layout(8))))
    factor = address_of(module.add_global(Global("factor", Layout(8), (31).to_bytes(8, "little"), constant=True)))
    mix = module.add_function("mix", Signature((I64, I64), (I64,)))
    builder = Builder(mix)
    scaled = builder.binary(ops.MUL, mix.parameters[0], builder.load(I64, factor))
    builder.ret(builder.binary(ops.ADD, scaled, mix.parameters[1]))
    builder.finish()
    module.entry = Entry(module.add_function("larva_chain", Signature((), (I32,))), result="signed")
    main = Builder(module.entry.function)
    for number in range(STEPS):
        builder = Builder(module.add_function(f"step{number}", Signature(), "noinline"))
        for _ in range(ROUNDS):
            builder.store(state, builder.call(mix, builder.load(I64, state), constant(I64, number)))
        builder.ret()
        builder.finish()
        main.call(builder.function)
    main.ret(main.resize(main.load(I64, state), I32, signed=True))
    main.finish()
    return module


def final_state():
    state = 0
    for number in range(STEPS * ROUNDS):
        state = state * 31 + number // ROUNDS
    return I32.wrap(state)


def generate(**choices):
    settings = Settings(TARGETS["linux-x64"], 2, run_clang=compile_generated, **choices)
    return llvm.generate(chain(), settings, lambda name: contextlib.nullcontext())


@pytest.mark.needs("llvm-backend")
def test_the_parts_link_and_run(build, configuration):
    assert build(chain(), configuration).output() == f"{final_state()}\n"


def test_a_helper_is_inlined_into_every_part():
    objects = generate()
    assert len(objects) > 2
    assert sum(b"larva.mix" in data for data in objects) == 1
    assert sum(b"larva.factor" in data for data in objects) == 1
    assert generate() == objects


def test_one_object_on_request():
    assert len(generate(one_object=True)) == 1


@pytest.mark.parametrize("target", TARGETS.values(), ids=str)
def test_clang_takes_this_machines_processor(target):
    settings = Settings(target, 1, "native", run_clang=compile_generated, one_object=True)
    assert llvm.generate(chain(), settings, lambda name: contextlib.nullcontext())


def test_llvmlite_makes_the_object_where_clang_is_not_offered(build, tmp_path):
    (data,) = llvm.generate(chain(), Settings(TARGETS[host_name()], 3), lambda name: contextlib.nullcontext())
    (tmp_path / "chain.o").write_bytes(data)
    (tmp_path / "main.c").write_text("int larva_chain(void); int main(void) { return larva_chain() & 127; }")
    assert build([tmp_path / "main.c", tmp_path / "chain.o"]).run().returncode == final_state() & 127
