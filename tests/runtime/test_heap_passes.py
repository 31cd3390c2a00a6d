"""What the heap passes leave out. That what they put in is enough is the business of the file tests."""

import contextlib

import pytest

from larva import passes
from larva.ir import ops
from larva.ir.parser import parse_module
from larva.source import Report, SourceFile
from larva.targets import TARGETS

PRELUDE = """lir 1
class $Pair layout(24, 8, [8, 16])
class $Numbers layout(16) element layout(8)
global @static layout(8, 8, [0])
"""

# Keeps `@subject` whole, and makes a collector necessary.
CALLER = """
entry @main()
function @main() {
start:
    jump loop
loop:
    %unknown: ref = load @static, alias "volatile"
    %result: ref = call @subject(%unknown)
    %other: ref = new $Pair
    store @static, %other, alias "volatile"
    store @static, %result, alias "volatile"
    jump loop
}
"""


def compiled(text, target="linux-x64"):
    report = Report()
    module = parse_module(SourceFile("test.lir", PRELUDE + text), report)
    report.raise_if_errors()
    passes.run(module, passes.Settings(TARGETS[target], 3, "llvm", verify=True), lambda name: contextlib.nullcontext())
    return module


def subject(body, target="linux-x64"):
    module = compiled(f"{CALLER}function @subject(%old: ref) -> ref noinline {{\nstart:\n{body}\n}}\n", target)
    return list(module.functions["subject"].instrs())


def barriers(body):
    return sum(instr.op is ops.CALL and "barrier" in instr.data.name for instr in subject(body))


@pytest.mark.parametrize(
    ("count", "body"),
    [
        (1, "%young: ref = new $Pair\nstore %old, %young, offset 8\nreturn %young"),
        (0, "%young: ref = new $Pair\nstore %young, %old, offset 8\nreturn %young"),
        (0, "store %old, null:ref, offset 8\nreturn %old"),
        (0, "store @static, %old\nreturn %old"),
        (0, "%outer: ref = new $Pair\n%inner: ref = new $Pair\nstore %inner, %old, offset 8\n"
            "store %outer, %inner, offset 8\nreturn %outer"),
        (1, "%outer: ref = new $Pair\nstore @static, %outer\n%inner: ref = new $Pair\n"
            "store %outer, %inner, offset 8\nreturn %outer"),
    ],
    ids=["into old", "into new", "null", "into a static", "allocated inside out", "after a safepoint"],
)  # fmt: skip
def test_a_barrier_only_where_an_old_object_may_get_a_young_one(count, body):
    assert barriers(body) == count


def test_only_words_that_are_not_stored_are_zeroed():
    instrs = subject("%young: ref = new $Pair\nstore %young, %old, offset 8\nreturn %young")
    assert [instr.data[0] for instr in instrs if instr.op is ops.STORE and instr.args[1].op is ops.CONST] == [16]


LOOP = """
    jump loop
loop:
    %i: i64 = phi start: 0, loop: %next
    {}
    %place: ptr = index %old, %i, scale 8, offset 16
    %next: i64 = load %place
    %goes_on: bool = ne %next, 0
    branch %goes_on, loop, done
done:
    %young: ref = new $Pair
    return %young
"""


@pytest.mark.parametrize("target", ["linux-x64", "wasm"])
def test_a_loop_keeps_its_array_alive_only_across_a_safepoint(target):
    def keeps(statements):
        instrs = subject(LOOP.format(statements), target)
        spills = [instr for instr in instrs if instr.op is ops.STORE and instr.args[0].op is ops.SLOT]
        return len(spills) + sum(instr.op is ops.KEEP_ALIVE for instr in instrs)

    assert keeps("") == 0
    assert keeps('%junk: ref = new $Pair\nstore @static, %junk, alias "volatile"') == 1


MAKE = """
entry @main()
function @make() noinline {
    %made: ref = new 3, $Numbers
    store @static, %made, alias "volatile"
    return
}
function @main() {
start:
"""


@pytest.mark.parametrize(
    ("collects", "body"),
    [
        (False, "call @make()\nreturn"),
        (True, "call @make()\ncall @make()\nreturn"),
        (True, "jump loop\nloop:\ncall @make()\njump loop"),
    ],
    ids=["once", "twice", "in a loop"],
)
def test_allocations_that_run_once_need_no_collector(collects, body):
    module = compiled(f"{MAKE}{body}\n}}\n")
    assert ("larva_allocate" in module.functions) == collects
