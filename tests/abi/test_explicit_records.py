"""Fields at chosen offsets become a record that C lays out, and passes, alike."""

import pytest

from larva.abi import classify
from larva.abi.explicit import record_at_offsets
from larva.interop.c_text import INCLUDES, Declarations
from larva.ir import F32, F64, I8, I32, I64, CField, CScalar, Prototype
from larva.targets import TARGETS
from larva.toolchain import run_clang

# The fields' offsets and types, the size, the alignment, and the System V registers.
SHAPES = {
    "union": ([(0, I32), (0, F32)], 4, 4, ["rdi"]),
    "halves": ([(0, F64), (0, F32), (4, F32)], 8, 8, ["xmm0"]),
    "upper half": ([(0, F64), (4, F32)], 8, 8, ["xmm0"]),
    "gap": ([(8, F64)], 16, 8, ["rdi", "xmm0"]),
    "minimum size": ([(0, F32)], 12, 4, ["rdi", "rsi"]),
    "unaligned": ([(0, I8), (1, I32)], 8, 4, [None]),
    "packed": ([(0, I8), (2, I64), (2, I8)], 10, 2, [None]),
    "reversed": ([(4, I32), (0, I32)], 8, 4, ["rdi"]),
}


def record_of(name, target):
    members, size, align, _ = SHAPES[name]
    fields = [CField(f"m{index}", offset, CScalar(type)) for index, (offset, type) in enumerate(members)]
    return record_at_offsets(name, fields, size, align, target)


@pytest.mark.parametrize("name", SHAPES)
def test_registers(name):
    target = TARGETS["linux-x64"]
    passing = classify(Prototype((record_of(name, target),), None), target).parameters[0]
    assert [piece.register for piece in passing.pieces] == SHAPES[name][3]


@pytest.mark.parametrize("language", ["c", "c++"])
@pytest.mark.parametrize("target", [TARGETS["linux-x64"], TARGETS["windows-x64"]], ids=str)
def test_c_agrees_on_the_layout(target, language, tmp_path):
    declarations, facts = Declarations(target), []
    for name, (members, size, align, _) in SHAPES.items():
        spelled = declarations.declare(record_of(name, target))
        facts += [f"sizeof({spelled}) == {size}", f"__alignof__({spelled}) == {align}"]
        facts += [f"__builtin_offsetof({spelled}, m{index}) == {offset}" for index, (offset, _) in enumerate(members)]
    source = tmp_path / "records.h"
    source.write_text(INCLUDES + declarations.records() + "".join(f'_Static_assert({fact}, "");\n' for fact in facts))
    assert run_clang(["-x", language, "-ffreestanding", "-fsyntax-only", str(source)], target, hosted=False) == b""
