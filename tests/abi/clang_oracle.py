"""Compares `larva.abi` with the bundled clang: layouts, LLVM types and attributes, registers and stack offsets.

`python -m abi.clang_oracle [COUNT]`, run in `tests/`, checks 10,000 signatures for each target.
"""

import re
import sys
import tempfile
from pathlib import Path

from abi.signatures import Signatures
from larva.abi import BYVAL, classify, size_of
from larva.abi.layout import scalars_in
from larva.targets import TARGETS
from larva.toolchain import run_clang

BATCH = 500
HINTS = re.compile(r" ?\b(noundef|dead_on_return|dead_on_unwind|writable|dso_local)\b")
MACHINE_CODE = ["-fno-global-isel", "-mllvm", "-fast-isel=false", "-mllvm", "-stop-after=finalize-isel"]


def mismatches(signatures, prototypes):
    """A description of each call that clang makes differently from Larva, then of each where it loses data."""
    target = signatures.target
    callers = []
    for index, prototype in enumerate(prototypes):
        names = [f"v{index}_{position}" for position in range(len(prototype.parameters))]
        callers += [f"extern {text};" for text in map(signatures.declare, prototype.parameters, names)]
        callers.append(signatures.function(prototype, f"f{index}") + ";")
        callers.append(f"void call{index}(void) {{ f{index}({', '.join(names)}); }}")
    with tempfile.TemporaryDirectory() as folder:
        source = Path(folder, "calls.c")
        source.write_text("".join(signatures.definitions) + "\n".join(callers))
        llvm = run_clang(["-S", "-emit-llvm", "-o", "-", str(source)], target).decode()
        machine = None
        if target.arch != "wasm32":
            machine = _machine_calls(run_clang(["-S", *MACHINE_CODE, "-o", "-", str(source)], target).decode())

    structs = dict(re.findall(r"^(%\S+) = type (.*)$", llvm, re.M))
    sizes = {record.name: record.size for record in signatures.names if hasattr(record, "size")}
    calls = {int(index): (result, rest) for result, index, rest in re.findall(r"call (.*) @f(\d+)\((.*)\)", llvm)}
    found, lossy = [], []
    for index, prototype in enumerate(prototypes):
        placement = classify(prototype, target)
        pairs = [(_larva_call(placement), _clang_call(*calls[index], structs, sizes))]
        if _differs_only_by_lost_bytes(placement, *pairs[0], target):
            lossy.append(prototype)
            pairs.clear()
        if machine:
            pairs.append(_places(placement, *machine[index]))
        found += [
            f"{signatures.function(prototype, 'f')}\n  larva: {ours}\n  clang: {theirs}"
            for ours, theirs in pairs
            if ours != theirs
        ]
    return found, lossy


def _differs_only_by_lost_bytes(placement, ours, theirs, target):
    """Clang types a System V union by one member, and passes `float` where another member fills all eight bytes.

    Larva passes them all, in the same register, as gcc does.
    """
    if ours == theirs or len(ours[1]) != len(theirs[1]):
        return False
    result = placement.result
    parts = [(passing, offset) for passing in [result, *placement.parameters] for _, offset in passing.parts]
    ours, theirs = (
        [*([] if returned == "void" else returned.strip("{ }").split(", ")), *arguments]
        for returned, arguments in (ours, theirs)
    )
    if len(ours) != len(theirs):
        return False
    for (passing, start), our, their in zip(parts, ours, theirs, strict=True):
        if our != their:
            end = start + {"half": 2, "float": 4, "<2 x half>": 4}.get(their, 8)
            ends = [offset + size_of(scalar, target) for offset, scalar in scalars_in(passing.type, target)]
            if our != "double" or not any(end < each <= start + 8 for each in ends):
                return False
    return True


def _larva_call(placement):
    result = f"{placement.llvm_result_attributes} {placement.llvm_result}".strip()
    return result, [" ".join(parameter).strip() for parameter in placement.llvm_parameters()]


def _clang_call(result, arguments, structs, sizes):
    """The same, without operands, hints to the optimiser and the names of types."""

    def members(type):
        if array := re.fullmatch(r"\[(\d+) x (.*)\]", type):
            return members(array[2]) * int(array[1])
        if type in structs:
            return [leaf for member in structs[type].strip("<{ }>").split(", ") for leaf in members(member)]
        return [type]

    result = HINTS.sub("", re.sub(r" \(.*\.\.\.\)$", "", result)).strip()
    if result in structs:
        result = "{ " + ", ".join(members(result)) + " }"
    arguments = re.sub(r"%(?:struct|union)\.(\w+)", lambda name: f"[{sizes[name[1]]} x i8]", HINTS.sub("", arguments))
    return result, [argument.rsplit(" ", 1)[0] for argument in arguments.split(", ") if argument]


def _machine_calls(text):
    """For each call in LLVM's machine IR: the instruction, and the code from the start of its frame."""
    calls = {}
    for frame in text[text.index("\nname:") :].split("ADJCALLSTACKDOWN")[1:]:
        if call := re.search(r"@f(\d+), .*", frame):
            calls[int(call[1])] = call[0], frame[: call.start()]
    return calls


def _places(placement, call, frame):
    """Registers in order, stack offsets and stack size: ours, then LLVM's."""
    result = placement.result
    pieces = [piece for passing in [result] * result.by_address + placement.parameters for piece in passing.pieces]
    registers = [register for piece in pieces for register in (piece.register, piece.twin) if register]
    returned = [] if result.by_address else [piece.register for piece in result.pieces]
    # Copies of whole records carry no offset in the machine IR, but they move everything after them.
    offsets = [
        piece.stack
        for passing in placement.parameters
        for piece in passing.pieces
        if not piece.register and passing.mode is not BYVAL
    ]
    stored = {int(offset or 0) for offset in re.findall(r"into stack(?: \+ (\d+))?", frame)}
    ours = registers, returned, offsets, placement.stack_size
    return ours, (
        _registers(re.findall(r"implicit \$(\w+)", call), skipped="al"),
        _registers(re.findall(r"implicit-def \$(\w+)", call)),
        [offset for offset in offsets if offset in stored],
        -(-int(re.match(r"(?:64)? (\d+)", frame)[1]) // 8) * 8,
    )


def _registers(names, skipped=None):
    """The full names of the registers, without the stack pointer and the like."""
    full = []
    for name in names:
        if name in ("rsp", "ssp", "sp", "lr", skipped):
            continue
        if arm := re.fullmatch(r"([wxhsdq])(\d+)", name):
            name = ("x" if arm[1] in "wx" else "v") + arm[2]
        elif name[:2] in ("r8", "r9"):
            name = name[:2]
        elif not name.startswith("xmm"):
            name = "r" + {"al": "ax", "cl": "cx", "dl": "dx"}.get(name, name.lstrip("er")[:2])
        full.append(name)
    return full


def random_mismatches(target, seed, count):
    signatures = Signatures(target, seed, rare_floats=True)
    return mismatches(signatures, [signatures.random_prototype() for _ in range(count)])


def main(count):
    failed = False
    for target in TARGETS.values():
        batches = [random_mismatches(target, start, min(BATCH, count - start)) for start in range(0, count, BATCH)]
        found = [text for texts, _ in batches for text in texts]
        lossy = sum(len(prototypes) for _, prototypes in batches)
        summary = f"{target}: {len(found)} mismatches in {count} signatures; clang loses bytes of a union in {lossy}"
        print(*found[:5], summary, sep="\n", flush=True)
        failed |= bool(found)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 10_000))
