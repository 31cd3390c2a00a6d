"""The code that takes and gives up counts. The other half is `runtime/modes/counts.c`."""

from __future__ import annotations

from larva.ir import I64, REF, Block, Builder, Instr, Variable, constant, ops
from larva.passes.modes.blocks import ONE, STATE, Blocks
from larva.passes.modes.overwrites import origin_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from larva.ir import Layout
    from larva.passes.program import Program

_MOST_UNROLLED = 4
_ONCE = constant(I64, 1)


def _is_counted(reference: Instr) -> bool:
    return reference.op not in (ops.CONST, ops.ADDRESS) and origin_of(reference).op is not ops.SLOT


class Counts(Blocks):
    __slots__ = ("_layouts", "has_destructors")

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._layouts: dict[tuple[int, tuple[int, ...]], int] = {}
        self.has_destructors = any(cls.destructor for cls in program.instantiated)

    def retain(self, code: Builder, reference: Instr) -> None:
        if not _is_counted(reference):
            return
        if self.is_shared:
            self.service(code, "retain_shared", [reference])
        else:
            self.inline(code, "retain", self._write_retain, [reference])

    def release(self, code: Builder, reference: Instr, is_rare: bool = False) -> None:
        if self.is_shared:
            self.service(code, "release_shared", [reference])
        else:
            self.inline(code, "release", self._write_release, [reference], is_rare=is_rare)

    def overwrite(self, code: Builder, store: Instr) -> None:
        """Do a store whose value brings a count."""
        address, value = store.args
        if self.is_shared and origin_of(address).op is not ops.SLOT:
            self.service(code, "store_shared", [code.offset(address, store.data[0]), value])
            return
        old = code.load(REF, address, *store.data)
        code.block.instrs.append(store)
        self.release(code, old)

    def copy(self, code: Builder, to: Instr, source: Instr, count: Instr, item: Layout) -> None:
        def write(inner: Builder) -> None:
            target, origin, items = inner.function.parameters
            self._each(inner, origin, items, item, lambda at, offset: self.retain(inner, inner.load(REF, at, offset)))
            self._each(inner, target, items, item, lambda at, offset: self.release(inner, inner.load(REF, at, offset)))
            inner.copy(target, origin, item, items)

        def write_in_steps(inner: Builder) -> None:
            target, origin, items = inner.function.parameters
            is_forward = inner.compare(ops.ULE, target, origin)
            last, old = inner.binary(ops.SUB, items, constant(I64, 1)), inner.slot(item)

            def step(number: Instr) -> None:
                number = inner.select(is_forward, number, inner.binary(ops.SUB, last, number))
                at, new = (inner.index(base, number, item.size) for base in (target, origin))
                inner.copy(old, at, item)
                inner.copy(at, new, item)
                self._each(inner, at, _ONCE, item, lambda at, offset: self.retain(inner, inner.load(REF, at, offset)))
                self._each(inner, old, _ONCE, item, lambda at, offset: self.release(inner, inner.load(REF, at, offset)))

            _repeat(inner, items, step)

        # A destructor must not find a field that has given up its count.
        writer = write_in_steps if self.has_destructors else write
        args = [code.offset(to, 0), code.offset(source, 0), count]
        self.inline(code, f"copy.{self._number(item)}", writer, args, is_rare=True)

    def clear(self, code: Builder, to: Instr, count: Instr, item: Layout) -> None:
        """Let go of the references in some items, and leave null in their place."""

        def let_go(inner: Builder, address: Instr, offset: int) -> None:
            old = inner.load(REF, address, offset)
            inner.store(address, constant(REF, 0), offset)
            self.release(inner, old, is_rare=True)

        def write(inner: Builder) -> None:
            target, items = inner.function.parameters
            self._each(inner, target, items, item, lambda address, offset: let_go(inner, address, offset))

        if count.op is ops.CONST and count.data == 1 and len(item.references) <= _MOST_UNROLLED:
            for offset in item.references:
                let_go(code, to, offset)
        else:
            self.inline(code, f"clear.{self._number(item)}", write, [code.offset(to, 0), count], is_rare=True)

    def _number(self, item: Layout) -> int:
        return self._layouts.setdefault((item.size, item.references), len(self._layouts))

    def _each(self, code: Builder, start: Instr, count: Instr, item: Layout, act: Callable[[Instr, int], None]) -> None:
        """Act on the place of each reference in `count` items."""

        def in_item(number: Instr) -> None:
            address = code.index(start, number, item.size)
            for first, step, length in _runs(item.references):
                if length <= _MOST_UNROLLED:
                    for index in range(length):
                        act(address, first + index * step)
                else:
                    in_run(code.offset(address, first), step, length)

        def in_run(first: Instr, step: int, length: int) -> None:
            _repeat(code, constant(I64, length), lambda index: act(code.index(first, index, step), 0))

        _repeat(code, count, in_item)

    def _write_retain(self, code: Builder) -> None:
        (reference,) = code.function.parameters
        self.require_in_heap(code, reference)
        state = code.offset(reference, STATE)
        code.store(state, code.binary(ops.ADD, code.load(I64, state, 0, "count"), constant(I64, ONE)), 0, "count")

    def _write_release(self, code: Builder) -> None:
        (reference,) = code.function.parameters
        self.require_in_heap(code, reference)
        state = code.offset(reference, STATE)
        count, last, other = code.load(I64, state, 0, "count"), Block(), Block()
        code.branch(code.compare(ops.ULT, count, constant(I64, 2 * ONE)), last, other)
        code.enter(last)
        self.service(code, "release_last", [reference])
        code.ret()
        code.enter(other)
        code.store(state, code.binary(ops.SUB, count, constant(I64, ONE)), 0, "count")


def _runs(offsets: Iterable[int]) -> list[list[int]]:
    """The first offset, the step and the length of each evenly spaced stretch."""
    runs: list[list[int]] = []
    for offset in sorted(offsets):
        if runs and runs[-1][2] == 1:
            runs[-1][1:] = offset - runs[-1][0], 2
        elif runs and runs[-1][0] + runs[-1][1] * runs[-1][2] == offset:
            runs[-1][2] += 1
        else:
            runs.append([offset, 0, 1])
    return runs


def _repeat(code: Builder, count: Instr, write_body: Callable[[Instr], None]) -> None:
    counter, test, body, done = Variable(I64), Block(), Block(), Block()
    code.write(counter, constant(I64, 0))
    code.enter(test)
    number = code.read(counter)
    code.branch(code.compare(ops.ULT, number, count), body, done)
    code.enter(body)
    write_body(number)
    code.write(counter, code.binary(ops.ADD, number, constant(I64, 1)))
    code.jump(test)
    code.enter(done)
