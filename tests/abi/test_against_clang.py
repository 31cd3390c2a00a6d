"""`larva.abi` places every argument where clang does."""

import pytest

from abi.clang_oracle import mismatches, random_mismatches
from abi.signatures import Signatures
from larva.abi import BYVAL, IN_PLACE, INDIRECT, classify
from larva.ir import CArray
from larva.targets import TARGETS

each_target = pytest.mark.parametrize("target", TARGETS.values(), ids=str)


@each_target
def test_random_signatures(target):
    found, _ = random_mismatches(target, seed=1, count=300)
    assert not found, "\n".join(found[:3])


@each_target
def test_shapes_that_broke_other_compilers(target):
    signatures = Signatures(target)
    assert mismatches(signatures, list(signatures.known_traps().values())) == ([], [])


def test_the_oracle_notices_another_convention():
    signatures = Signatures(TARGETS["linux-x64"])
    pair = signatures.record("double", "double")
    prototype = signatures.prototype(pair, pair)
    pair.trivial = False  # which the C text does not say
    assert len(mismatches(signatures, [prototype])[0]) == 2


def test_a_union_keeps_the_bytes_that_clang_loses():
    signatures = Signatures(TARGETS["linux-x64"])
    floats = CArray(signatures.scalars["float"], 4)
    prototype = signatures.prototype(None, signatures.record(signatures.record("float", "double"), floats, union=True))
    assert mismatches(signatures, [prototype]) == ([], [prototype])
    assert classify(prototype, signatures.target).llvm_parameters() == [("double", ""), ("double", "")]


@each_target
def test_a_large_record_is_copied_and_a_pinned_one_never(target):
    signatures = Signatures(target)
    large, pinned = signatures.record(*["long long"] * 5), signatures.record("int")
    pinned.trivial = False
    placement = classify(signatures.prototype(pinned, large, pinned), target)
    copied = BYVAL if target.name in ("linux-x64", "macos-x64", "wasm") else INDIRECT
    assert [passing.mode for passing in (*placement.parameters, placement.result)] == [copied, IN_PLACE, IN_PLACE]
