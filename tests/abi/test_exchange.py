"""Larva's callers and callees exchange the right bytes with those of clang and gcc."""

import subprocess

import pytest
from harness import CONFIGURATIONS, need_tool

from abi import exchange
from abi.clang_oracle import mismatches
from abi.signatures import Signatures

GCC = {
    "linux-x64": "x86_64-linux-gnu-gcc",
    "linux-arm64": "aarch64-linux-gnu-gcc",
    "windows-x64": "x86_64-w64-mingw32-gcc",
}
ONE_FOR_EACH_CONVENTION = [CONFIGURATIONS[name] for name in ("O3", "x64", "x64-windows", "arm64", "windows", "wasm")]


def draw(target, seed, count):
    signatures = Signatures(target, seed)
    return signatures, [*signatures.known_traps().values(), *(signatures.random_prototype() for _ in range(count))]


def without_those_that_clang_damages(signatures, prototypes):
    lossy = mismatches(signatures, prototypes)[1] if signatures.target.arch == "x64" else []
    return [prototype for prototype in prototypes if prototype not in lossy]


def check(program, signatures, prototypes):
    code = int(program.output())
    assert code == 0, exchange.describe_failure(signatures, prototypes, code)


def exchange_with_clang(configuration, build, folder, seed, count, with_llvmlite=False):
    target = configuration.target
    signatures, prototypes = draw(target, seed, count)
    prototypes = without_those_that_clang_damages(signatures, prototypes)
    (folder / "other.c").write_text(exchange.c_side(signatures, prototypes))
    modules = [exchange.larva_side([] if with_llvmlite else prototypes, target)]
    modules += [exchange.llvmlite_side(prototypes, target)] if with_llvmlite else []
    check(build([*modules, folder / "other.c"], configuration), signatures, prototypes)


def exchange_with_gcc(configuration, build, folder, seed, count):
    target = configuration.target
    compiler = need_tool(GCC[target.name])
    signatures, prototypes = draw(target, seed, count)
    (folder / "other.c").write_text(exchange.c_side(signatures, prototypes))
    flags = ["-O1", "-fno-stack-protector", "-Wno-psabi", "-fPIC"]
    subprocess.run([compiler, *flags, "-c", "other.c", "-o", "other.o"], cwd=folder, check=True)
    check(build([exchange.larva_side(prototypes, target), folder / "other.o"], configuration), signatures, prototypes)


@pytest.mark.parametrize("configuration", ONE_FOR_EACH_CONVENTION, ids=lambda row: row.name)
def test_with_clang(configuration, build, tmp_path):
    exchange_with_clang(configuration, build, tmp_path, seed=2, count=15)


@pytest.mark.needs("linux", "x64")
def test_with_gcc(configuration, build, tmp_path):
    exchange_with_gcc(configuration, build, tmp_path, seed=3, count=15)


@pytest.mark.needs("llvm-backend")
def test_llvmlite_helpers_with_clang(configuration, build, tmp_path):
    exchange_with_clang(configuration, build, tmp_path, seed=4, count=15, with_llvmlite=True)


@pytest.mark.slow
def test_many_with_clang(configuration, build, tmp_path):
    exchange_with_clang(configuration, build, tmp_path, seed=5, count=200)


@pytest.mark.slow
@pytest.mark.needs("native")
def test_many_with_gcc(configuration, build, tmp_path):
    if configuration.target.name not in GCC:
        pytest.skip(f"there is no gcc for {configuration.target}")
    exchange_with_gcc(configuration, build, tmp_path, seed=6, count=200)


def test_the_exchange_notices_another_convention(build, tmp_path):
    target = CONFIGURATIONS["O3"].target
    signatures = Signatures(target)
    pair = signatures.record("int", "int")
    prototypes = [signatures.prototype("int", "int"), signatures.prototype(None, pair)]
    (tmp_path / "other.c").write_text(exchange.c_side(signatures, prototypes))
    pair.trivial = False  # which the C text does not say
    code = int(build([exchange.larva_side(prototypes, target), tmp_path / "other.c"]).output())
    assert exchange.describe_failure(signatures, prototypes, code) == "Larva called C: void f(R0 a0)"
