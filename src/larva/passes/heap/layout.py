"""The tables that the collector reads. `runtime/heap/heap.h` declares the same in C."""

from __future__ import annotations

from larva.ir import HEADER_SIZE, I64, Global, Layout, constant, ops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from larva.ir import Builder, Class, Instr, Module

DESCRIPTOR_SIZE = 32
"""The bytes at the start of a class's descriptor that belong to the collector."""

GRANULE_SIZE = 8
CARD_SIZE = 128
OLD_CARD, DIRTY_CARD = 1, 2

# From `runtime/heap/threads.h`: two sizes, an offset in a thread's record, and those in `larva_world`.
SUSPENSION_SIZE, ENTRY_SIZE = 256, 16
WAITING = 16
IS_STOPPING, CHECKS_RETURNS = 0, 4

# The words of `larva_heap`. Each thread's record starts with a cursor and a limit of its own.
CURSOR, LIMIT, BASE, CARD_COUNT, CARDS, DIRTY_END = range(6)

_OFFSETS_FIELD = 24


def in_granules(size: int) -> int:
    return -(-size // GRANULE_SIZE) * GRANULE_SIZE


def object_size(cls: Class, count: int = 0) -> int:
    assert cls.layout is not None
    return in_granules(max(HEADER_SIZE, cls.layout.size) + (cls.element.size * count if cls.element else 0))


def size_of_new(code: Builder, new: Instr) -> Instr:
    """The bytes that an allocation takes, as an i64."""
    cls = new.data
    count = new.args[0] if new.args else None
    if count is None or count.op is ops.CONST:
        return constant(I64, object_size(cls, count.data if count else 0))
    size = code.binary(ops.MUL, code.resize(count, I64, signed=False), constant(I64, cls.element.size))
    size = code.binary(ops.ADD, size, constant(I64, cls.layout.size + GRANULE_SIZE - 1))
    return code.binary(ops.AND, size, constant(I64, -GRANULE_SIZE))


def describe(module: Module, cls: Class, descriptor: Global, pointer_size: int) -> None:
    """Fill in the collector's part of a descriptor."""
    if cls.layout is None:
        return
    element_size = cls.element.size if cls.element else 0
    element_references = sorted(cls.element.references) if cls.element else []
    mask = sum(1 << offset // pointer_size for offset in set(cls.layout.references) if offset < 64 * pointer_size)
    beyond_mask = sorted(offset for offset in cls.layout.references if offset >= 64 * pointer_size)
    fields = (
        _numbers((cls.layout.size if element_size else object_size(cls), element_size), 4)
        + _numbers((mask,), 8)
        + _numbers((cls.length_offset if cls.element else 0,), 4)
    )
    descriptor.data = fields.ljust(DESCRIPTOR_SIZE, b"\0") + descriptor.data[DESCRIPTOR_SIZE:]
    if beyond_mask or element_references:
        lists = _numbers((len(beyond_mask), *beyond_mask, len(element_references), *element_references), 4)
        offsets = Global(descriptor.name + "$references", Layout(len(lists), 4), lists, constant=True)
        descriptor.addresses[_OFFSETS_FIELD] = module.add_global(offsets)


def add_root_table(module: Module, pointer_size: int) -> None:
    """List, as `larva_roots`, the references that the program can change in static memory."""
    holders = [variable for variable in module.globals.values() if variable.layout.references and not variable.constant]
    table = Global("larva_roots", Layout(0, pointer_size), constant=True)
    words: list[int] = []
    for holder in holders:
        for offset, count in _runs(holder.layout.references, pointer_size):
            table.addresses[len(words) * pointer_size] = holder
            words += [0, offset, count]
    table.data = _numbers([*words, 0], pointer_size)
    table.layout = Layout(len(table.data), pointer_size)
    module.add_global(table)


def _runs(offsets: Iterable[int], step: int) -> list[list[int]]:
    """The first offset and the length of each stretch of consecutive ones."""
    runs: list[list[int]] = []
    for offset in sorted(offsets):
        if runs and runs[-1][0] + runs[-1][1] * step == offset:
            runs[-1][1] += 1
        else:
            runs.append([offset, 1])
    return runs


def _numbers(numbers: Iterable[int], size: int) -> bytes:
    return b"".join(number.to_bytes(size, "little") for number in numbers)
