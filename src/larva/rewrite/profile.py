"""The `.lprof` format, which `docs/instrumentation.md` specifies: making its fixed part, and reading it back."""

from __future__ import annotations

import hashlib
import json
import struct
import zlib
from itertools import compress
from typing import Any, NamedTuple

from larva.rewrite import elf
from larva.rewrite.files import read_file
from larva.source import LarvaError

MAGIC = b"LPROF\0"
VERSION = 1
HEADER = struct.Struct("<6sH16sQQQ")  # magic, version, identity, description size, counter count, region count
RUNS, RACES, FIRST_COUNTER = 0, 1, 2
# How the number of times that a block runs on into the next one is known.
FALLS_UNKNOWN, FALLS_AS_NEXT_BLOCK, FALLS_COUNTED = range(3)
MODES = ("calls", "blocks", "edges")

# How a block ends, by the number that is stored.
ENDINGS = ("plain", "jump", "branch", "call", "indirect jump", "indirect call", "return", "stop", "system call")
_CONTINUING = ("plain", "branch", "call", "indirect call", "system call")
_LARGEST_DESCRIPTION = 1 << 30


class Uncounted(NamedTuple):
    """Code that runs unchanged."""

    address: int
    size: int
    name: str
    reason: str

    def __str__(self) -> str:
        return printable(f"{self.address:#x} {self.name}".rstrip() + f" ({self.size:,} bytes): {self.reason}")


def printable(text: str) -> str:
    """Spells out control characters, which could drive a terminal or split a line of a report."""
    return text if text.isprintable() else text.encode("unicode_escape").decode()


class ProfiledFunction:
    __slots__ = ("address", "blocks", "calls", "file", "is_local", "line", "name", "size", "symbol")

    def __init__(self, address: int, size: int, symbol: str, name: str, is_local: bool, calls: int) -> None:
        self.address = address
        self.size = size
        self.symbol = symbol
        self.name = name or f"sub_{address:x}"
        self.is_local = is_local
        self.calls = calls
        self.file = ""
        self.line = 0
        self.blocks: list[ProfiledBlock] = []

    @property
    def instructions(self) -> int:
        """How many it executed."""
        return sum(block.count * block.instructions for block in self.blocks)


class ProfiledBlock:
    __slots__ = (
        "address",
        "count",
        "end",
        "ending",
        "fell",
        "file",
        "instructions",
        "is_joined",
        "last",
        "line",
        "target",
    )

    def __init__(self, address: int, last: int, end: int, instructions: int, ending: str, count: int) -> None:
        self.address = address
        self.last = last  # the address of its last instruction
        self.end = end
        self.instructions = instructions
        self.ending = ending
        self.count = count
        self.target = 0  # of a direct jump, branch or call to counted code
        self.is_joined = False  # whether only the call that ends the block before leads here
        self.fell: int | None = None  # how often it ran on into the next block, where that is known
        self.file = ""
        self.line = 0

    def edges(self) -> list[tuple[int, int | None]]:
        """The blocks that it leads to directly, and how often it did where that is known. Calls are not edges."""
        found: list[tuple[int, int | None]] = []
        if self.target and self.ending == "jump":
            found.append((self.target, self.count))
        elif self.target and self.ending == "branch":
            found.append((self.target, None if self.fell is None else max(self.count - self.fell, 0)))
        if self.ending in _CONTINUING:
            found.append((self.end, self.fell))
        return found


class Profile:
    INEXACT = "some threads had to share counters, so counts may be too low"

    def __init__(self, binary: str, mode: str, runs: int, is_exact: bool) -> None:
        self.binary = binary
        self.mode = mode
        self.runs = runs
        self.is_exact = is_exact
        self.functions: list[ProfiledFunction] = []
        self.uncounted: list[Uncounted] = []

    def hottest_functions(self) -> list[ProfiledFunction]:
        """Those that ran, by instructions executed and then by calls."""
        weighed = [(-function.instructions, -function.calls, index) for index, function in enumerate(self.functions)]
        return [self.functions[index] for instructions, calls, index in sorted(weighed) if instructions or calls]

    def summary(self) -> str:
        functions = self.hottest_functions()
        parts = [f"{self.runs:,} run{'s' * (self.runs != 1)}", f"{sum(f.calls for f in functions):,} calls"]
        if self.mode != "calls":
            parts.append(f"{sum(function.instructions for function in functions):,} instructions")
        return f"{self.binary}: {', '.join(parts)}; {len(functions):,} of {len(self.functions):,} functions ran"


def regions_offset(description_size: int) -> int:
    return elf.align(HEADER.size + description_size, elf.PAGE)


def region_size(counter_count: int) -> int:
    return elf.align(8 * counter_count, elf.PAGE)


def make_image(description: dict[str, Any], counter_count: int, binary: bytes) -> bytes:
    """The start of a profile, which the instrumented binary carries and copies into the file."""
    packed = zlib.compress(json.dumps(description, separators=(",", ":")).encode(), 4)
    identity = hashlib.sha256(binary)
    identity.update(packed)
    return HEADER.pack(MAGIC, VERSION, identity.digest()[:16], len(packed), counter_count, 0) + packed


def read_profile(path: str) -> Profile:
    data = read_file(path)
    if not data.startswith(MAGIC):
        raise LarvaError(f"{path} is not a Larva profile")
    try:
        _, version, _, description_size, counter_count, region_count = HEADER.unpack_from(data)
        if version > VERSION:
            raise LarvaError(f"{path} has format version {version}, which needs a newer release of Larva")
        first, size = regions_offset(description_size), region_size(counter_count)
        if not (version and region_count and counter_count) or first + region_count * size > len(data):
            raise ValueError("the header does not fit the file")
        unpacker = zlib.decompressobj()
        text = unpacker.decompress(elf.piece(data, HEADER.size, description_size), _LARGEST_DESCRIPTION)
        if not unpacker.eof:
            raise ValueError("the description has no end")
        counts = [0] * counter_count
        for start in range(first, first + region_count * size, size):
            region = struct.unpack_from(f"<{counter_count}Q", data, start)
            for index in compress(range(counter_count), region):
                counts[index] += region[index]
        return _build(json.loads(text), counts)
    except (*elf.MALFORMED, TypeError, RecursionError, zlib.error):
        raise LarvaError(f"{path} is truncated or damaged") from None


def _numbers(values: list[Any]) -> list[int]:
    if type(values) is not list or not all(type(value) is int and 0 <= value < 1 << 64 for value in values):
        raise ValueError("not a list of numbers")
    return values


def _texts(values: list[Any]) -> list[str]:
    if type(values) is not list or not all(type(value) is str for value in values):
        raise ValueError("not a list of texts")
    return list(map(printable, values))


def _build(description: dict[str, Any], counts: list[int]) -> Profile:
    binary, mode = _texts([description["binary"], description["mode"]])
    if mode not in MODES:
        raise ValueError("unknown mode")
    profile = Profile(binary, mode, counts[RUNS], counts[RACES] == 0)
    files = _texts(description["files"])

    table = description["uncounted"]
    numbers = [_numbers(table[column]) for column in ("address", "size")]
    rows = zip(*numbers, _texts(table["name"]), _texts(table["reason"]), strict=True)
    profile.uncounted = list(map(Uncounted._make, rows))

    table = description["functions"]
    numbers = [_numbers(table[column]) for column in ("address", "size", "local", "counter", "file", "line")]
    for symbol, name, *row in zip(_texts(table["symbol"]), _texts(table["name"]), *numbers, strict=True):
        address, size, is_local, counter, file, line = row
        function = ProfiledFunction(address, size, symbol, name or symbol, bool(is_local), counts[counter])
        function.file, function.line = files[file], line
        profile.functions.append(function)

    block_counts = _numbers(table["blocks"])
    if sum(block_counts) > len(counts):
        raise ValueError("more blocks than counters")
    owners = [function for function, count in zip(profile.functions, block_counts, strict=True) for _ in range(count)]
    table = description["blocks"]
    columns = ("gap", "size", "last_size", "instructions", "ending", "file", "line")
    blocks = []
    for index, (function, *row) in enumerate(zip(owners, *(_numbers(table[c]) for c in columns), strict=True)):
        gap, size, last_size, instructions, ending, file, line = row
        address = gap + (function.blocks[-1].end if function.blocks else function.address)
        end = address + size
        block = ProfiledBlock(
            address, end - last_size, end, instructions, ENDINGS[ending], counts[FIRST_COUNTER + index]
        )
        block.file, block.line = files[file], line
        function.blocks.append(block)
        blocks.append(block)

    next_counter = FIRST_COUNTER + len(blocks)
    for index, (block, target, fall) in enumerate(zip(blocks, table["target"], _numbers(table["fall"]), strict=True)):
        if target is not None:
            block.target = blocks[index + target].address
        if block.ending == "plain":
            block.fell = block.count
        elif fall == FALLS_AS_NEXT_BLOCK:
            block.fell = blocks[index + 1].count
            blocks[index + 1].is_joined = block.ending != "branch"
        elif fall == FALLS_COUNTED:
            block.fell = counts[next_counter]
            next_counter += 1
    return profile
