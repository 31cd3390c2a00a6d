"""Compares block counts with callgrind's on 20 deterministic runs of stripped Debian binaries.

Usage: python benchmarks/rewrite/exactness.py [blocks|edges] [NAME...]. The original runs under callgrind and the
instrumented copy runs natively. Every block must have callgrind's count, and every instruction that callgrind saw run
must lie in a block with that count, or in code that is reported as uncounted. Exits 1 on any difference.
"""

import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from common import copy, required
from corpus import make_inputs
from iced_x86 import Decoder

from larva.rewrite.binary import Binary
from larva.rewrite.instrument import instrument
from larva.rewrite.profile import read_profile

# The binary to count in, and the command. None depends on addresses, the time, or the processor's features.
RUNS = {
    "gzip": "gzip -9nc words",
    "sed": "sed -E 's/([a-z]+) ([a-z]+)/\\2-\\1/g' other",
    "mawk": "mawk '{ s += $1; gsub(/e+/, \"E\") } END { print s }' words",
    "sort": "sort --parallel=1 -S 10M -k2,3 -k1n words",
    "nl": "nl -b'pe.*t' -nrz other",
    "fmt": "fmt -w 50 words",
    "od": "od -tx2 -c other",
    "factor": "factor 600851475143 18446744073709551617",
    "bc": "bc -lq pi.bc",
    "ptx": "ptx other",
    "b2sum": "b2sum words",
    "lz4": "lz4 -q -9 -c words",
    "ed": "ed -s other",
    "readelf": "readelf -aW --debug-dump=frames /usr/bin/true",
    "tbl": "tbl table",
    "xxd": "xxd other",
    "libbz2.so.1.0": "bzip2 -c words",
    "liblzma.so.5": "xz -T1 -c words",
    "libz.so.1": "pigz -n -p 1 -c words",
    "libonig.so.5": 'jq -R \'gsub("[aeiou]+"; "-")\' other',
}
STANDARD_INPUT = b",s/e/E/g\n2,40m$\n,p\nQ\n"


def callgrind_counts(report, path):
    """How often each instruction of one binary ran, by its address in the file."""
    counts = Counter()
    current, is_call_cost = "", False
    for line in report.read_text().splitlines():
        if line.startswith("ob="):
            current = line[3:]
        elif line.startswith("0x") and not is_call_cost:
            address, count = line.split()
            if current == str(path):
                counts[int(address, 16)] += int(count)
        is_call_cost = line.startswith("calls=")
    return counts


def differences(binary, profile, expected):
    """Yields (address, our count, callgrind's) for each instruction on which the two disagree."""
    text = binary.section(".text")
    ours = {}
    for block in (block for function in profile.functions for block in function.blocks):
        for instruction in Decoder(64, binary.read(block.address, block.end - block.address), ip=block.address):
            # Callgrind counts each repetition of a string instruction.
            is_repeated = instruction.is_string_instruction and (
                instruction.has_rep_prefix or instruction.has_repne_prefix
            )
            ours[instruction.ip] = None if is_repeated else block.count
    # Callgrind knows which file an instruction is from only within `.text`.
    for address in sorted(ours.keys() | expected.keys()):
        count = ours.get(address, 0)
        is_reported = any(code.address <= address < code.address + code.size for code in profile.uncounted)
        if (
            text.address <= address < text.address + text.size
            and count not in (None, expected[address])
            and not is_reported
        ):
            yield address, count, expected[address]


def compare(name, mode, scratch):
    target = copy(required(name), scratch / name)
    command = shlex.split(RUNS[name])
    if name == command[0]:
        command[0] = str(target)
    environment = {"PATH": "/usr/bin", "LD_LIBRARY_PATH": str(target.parent), "LARVA_PROFILE": f"{target}.lprof"}

    def run(*prefix):
        options = {"cwd": scratch / "inputs", "env": environment, "input": STANDARD_INPUT, "capture_output": True}
        return subprocess.run([*prefix, *command], **options).stdout

    report = scratch / "callgrind.out"
    options = (
        "-q --tool=callgrind --dump-instr=yes --dump-line=no --compress-pos=no --compress-strings=no --skip-plt=no"
    )
    output = run(required("valgrind"), *options.split(), f"--callgrind-out-file={report}")
    original = target.rename(scratch / "original")
    instrument(str(original), str(target), mode, trap_old_code=True)
    is_same = run() == output != b""

    profile = read_profile(f"{target}.lprof")
    wrong = list(differences(Binary(name, original.read_bytes()), profile, callgrind_counts(report, target)))
    ran = [block for function in profile.functions for block in function.blocks if block.count]
    is_equal = is_same and bool(ran) and not wrong
    total = sum(block.count for block in ran)
    print(f"{'equal' if is_equal else 'DIFFERENT':10}{name:16}{len(ran):6,} blocks ran {total:13,} times", flush=True)
    for address, ours, theirs in wrong[:3]:
        print(f"    {address:#x}: {ours:,}, but callgrind has {theirs:,} ({len(wrong):,} instructions differ)")
    return is_equal


def main():
    arguments = sys.argv[1:]
    mode = arguments.pop(0) if arguments[:1] in (["blocks"], ["edges"]) else "blocks"
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder).resolve()
        make_inputs(scratch / "inputs")
        (scratch / "inputs" / "pi.bc").write_text("scale=200; 4*a(1)\nquit\n")
        (scratch / "inputs" / "table").write_text(".TS\nbox;\nl n.\na\t1.5\nb\t22\n.TE\n")
        results = [compare(name, mode, scratch) for name in arguments or RUNS]
    print(f"{sum(results)} of {len(results)} runs are equal")
    return int(not all(results))


if __name__ == "__main__":
    sys.exit(main())
