"""IR for loops that look for the next cell that is 0, such as `[>>]` and `[-<]`.

Most scans are short, and a processor predicts a test of each cell better than it waits for a vector. So the first cells
are probed one by one, and only then does the runtime take over with vectors.
"""

from __future__ import annotations

from larva.brainfuck.tree import Assign, Loop
from larva.ir import I8, I32, I64, Block, constant, ops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.brainfuck.cells import Cells
    from larva.brainfuck.machine import Machine
    from larva.brainfuck.trails import Trail

_WINDOW = 64  # the bytes that the runtime compares at once
_NARROW = 4  # up to this stride a window holds enough cells to pay early
_NARROW_PROBES = 7
_WIDE_PROBES, _WIDE_PROBES_A_PASS = 40, 4
_ADDING_PROBES = 10


def added_in_passing(loop: Loop, machine: Machine) -> int | None:
    """If the loop is a scan, what it adds to each cell that it passes: 0 for `[>>]`, 1 for `[+>>]`."""
    stride = abs(loop.shift) * machine.cell_size
    if not 0 < stride <= _WINDOW // 2 or loop.runs_once:
        return None
    match loop.body:
        case []:
            return 0
        case [Assign(changes=changes)] if machine.cell is I8 and stride in (1, 2, 4, 8) and len(changes) == 1:
            value = changes.get(loop.offset, {})
            if len(value) == 2 and value.get((loop.offset,)) == 1:
                return value.get(())
    return None


def lower_scan(cells: Cells, scan: Loop, amount: int, trail: Trail | None, done: Block) -> None:
    if trail and not amount:
        _retrace(cells, scan, trail, done)
    cells.leave_if_zero(scan.offset, done)
    if amount:
        _probe_in_loop(cells, scan, _ADDING_PROBES, 1, done)
    elif abs(scan.shift) > _NARROW:
        _probe_in_loop(cells, scan, _WIDE_PROBES, _WIDE_PROBES_A_PASS, done)
    else:
        for _ in range(_NARROW_PROBES):
            _probe(cells, scan, done)
    _finish_with_vectors(cells, scan, amount)


def _retrace(cells: Cells, scan: Loop, trail: Trail, done: Block) -> None:
    """If the scan comes to the last cell of the trail, go on from before its first."""
    builder = cells.builder
    before_first = cells.address(trail.offset - trail.stride - scan.offset, trail.start)
    if trail.pointer == "end":
        for _ in range((scan.offset - trail.offset) // trail.stride + 1):
            cells.leave_if_zero(scan.offset, done)
            cells.move_by(scan.shift)
        cells.move_to(before_first)
        return
    on_trail, onward = Block(), Block()
    last = cells.address(trail.offset - trail.stride, trail.end)
    builder.branch(builder.compare(ops.EQ, cells.address(scan.offset), last), on_trail, onward)
    builder.enter(on_trail)
    cells.move_to(before_first)
    builder.enter(onward)


def _probe(cells: Cells, scan: Loop, done: Block) -> None:
    for node in scan.body:
        assert isinstance(node, Assign)
        cells.assign(node.changes)
    cells.move_by(scan.shift)
    # A load that must stay keeps the branch: turned into arithmetic, it would make all that follows wait for the cell.
    cells.reload(scan.offset, "volatile")
    cells.leave_if_zero(scan.offset, done)
    cells.forget(scan.offset)


def _probe_in_loop(cells: Cells, scan: Loop, total: int, each_pass: int, done: Block) -> None:
    builder = cells.builder
    limit = cells.address(scan.shift * total)
    top, after = Block(), Block()
    builder.enter(top)
    cells.forget(scan.offset)
    for _ in range(each_pass):
        _probe(cells, scan, done)
    low, high = (cells.pointer, limit) if scan.shift > 0 else (limit, cells.pointer)
    builder.branch(builder.compare(ops.ULT, low, high), top, after, expect=True)
    builder.enter(after)


def _finish_with_vectors(cells: Cells, scan: Loop, amount: int) -> None:
    builder, machine = cells.builder, cells.machine
    machine.needless_touches(_WINDOW // machine.cell_size)
    stride, is_rightwards = abs(scan.shift) * machine.cell_size, scan.shift > 0
    starts = range(0, _WINDOW, stride)
    pattern = sum(1 << (start if is_rightwards else _WINDOW - machine.cell_size - start) for start in starts)
    function = machine.runtime("scan", f"_{'right' if is_rightwards else 'left'}{machine.options.cell_bits}")
    first = cells.address(scan.offset)
    found = builder.call(function, first, constant(I64, pattern), constant(I32, len(starts) * stride))
    if amount:
        passed = (first, found) if is_rightwards else (cells.address(stride, found), cells.address(stride, first))
        amounts = sum(amount << 8 * lane for lane in range(0, 8, stride))
        builder.call(machine.runtime("add"), *passed, constant(I64, amounts))
    cells.move_to(cells.address(-scan.offset, found))
