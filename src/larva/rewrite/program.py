"""Divides a binary's code into functions, and finds every place where control may enter each of them.

Too many entries cost five bytes each; one too few would run code that is never counted. So anything that could be
the address of an instruction is taken to be one.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable
from itertools import pairwise, takewhile

from larva.rewrite import elf
from larva.rewrite.binary import Binary
from larva.rewrite.code import CALL, KIND, NEVER_CONTINUES, PADDING, Function, measure, skip_padding
from larva.rewrite.frames import read_frames
from larva.rewrite.progress import Progress
from larva.rewrite.sweep import sweep

_LONGEST_UNDESCRIBED = 1 << 18
_MOST_LABEL_BASES = 64


class Program:
    def __init__(self, binary: Binary, progress: Progress, roots: Iterable[int] = ()) -> None:
        self.binary = binary
        self.frames = read_frames(binary)
        self.functions: list[Function] = []  # in address order, never overlapping
        self._starts: list[int] = []
        self._low, self._high = binary.code_ranges[0][0], binary.code_ranges[-1][1]
        self._symbols = [s for s in binary.defined_symbols() if self._range_end(s.value) and s.type != elf.STT_TLS]

        self._add_described_functions(progress)
        roots = [*binary.start_addresses(), *roots, *(s.value for s in self._symbols if s.type == elf.STT_FUNC)]
        self._add_swept_functions(roots)
        self._add_reached_functions(roots)
        self._add_gaps()
        self._name_functions()
        self.jumped_into: set[int] = set()  # targets of direct branches from another function
        self._check_direct_references()
        self._find_indirect_entries()

    def function_at(self, address: int) -> Function | None:
        index = bisect_right(self._starts, address) - 1
        return self.functions[index] if index >= 0 and address < self.functions[index].end else None

    def functions_between(self, low: int, high: int) -> list[Function]:
        return self.functions[max(bisect_right(self._starts, low) - 1, 0) : bisect_right(self._starts, high)]

    def _range_end(self, address: int) -> int:
        """The end of the stretch of code that holds `address`, or 0."""
        return next((end for start, end in self.binary.code_ranges if start <= address < end), 0)

    def _decode(self, function: Function) -> None:
        if function.frame:
            function.reason = function.reason or function.frame.analyse(self.binary)
        function.decode(self.binary.read(function.start, function.end - function.start))

    def _insert(self, function: Function) -> None:
        index = bisect_right(self._starts, function.start)
        self._starts.insert(index, function.start)
        self.functions.insert(index, function)

    def _room(self, address: int) -> int:
        """How many bytes of code from `address` on belong to no function."""
        if self.function_at(address) or not (end := self._range_end(address)):
            return 0
        following = bisect_right(self._starts, address)
        return min([end, *self._starts[following : following + 1]]) - address

    def _add_described_functions(self, progress: Progress) -> None:
        for frame in sorted(self.frames, key=lambda frame: frame.start):
            if frame.end <= self._range_end(frame.start):
                if earlier := self.function_at(frame.start):
                    earlier.end = max(earlier.end, frame.end)
                    earlier.reason = "two unwind entries cover it"
                else:
                    self._insert(Function(frame.start, frame.end, frame))
        for symbol in sorted(self._symbols, key=lambda symbol: (symbol.value, -symbol.size)):
            if symbol.type in (elf.STT_FUNC, elf.STT_GNU_IFUNC) and symbol.size and (room := self._room(symbol.value)):
                self._insert(Function(symbol.value, symbol.value + min(symbol.size, room)))
        for function in self.functions:
            self._decode(function)
            progress((function.end - self._low) / (self._high - self._low))

    def _free_stretches(self) -> list[tuple[int, int]]:
        starts = {start for start, _ in self.binary.code_ranges}.union(f.padded_end for f in self.functions)
        return [(start, start + room) for start in sorted(starts) if (room := self._room(start))]

    def _add_swept_functions(self, roots: list[int]) -> None:
        """Where tables describe most of the code, the rest is often data. Where they do not, it is the program."""
        stretches = self._free_stretches()
        undescribed = sum(end - start for start, end in stretches)
        if self.binary.sections and undescribed > sum(function.end - function.start for function in self.functions):
            self.functions += sweep(self.binary, stretches, self.functions, roots)
            self.functions.sort(key=lambda function: function.start)
            self._starts = [function.start for function in self.functions]

    def _add_reached_functions(self, work: list[int]) -> None:
        """Add the code that no table describes but that known code calls, jumps to or runs into."""

        def follow(function: Function) -> None:
            following = self.binary.view(function.end)[: self._room(function.end)]
            function.padded_end = self._skip_section_padding(skip_padding(following, function.end))
            if not function.reason:
                work.extend(function.outward_targets())
                if function.falls_off_end():
                    work.append(function.padded_end)

        for function in self.functions:
            follow(function)
        while work:
            reached = sorted(set(work), reverse=True)  # last first, so that each function stops short of the next
            work.clear()
            for start in reached:
                if room := min(self._room(start), _LONGEST_UNDESCRIBED):
                    function = Function(start, measure(self.binary.read(start, room), start))
                    if function.end > start:
                        self._insert(function)
                        self._decode(function)
                        follow(function)
        for function, following in pairwise(self.functions):
            function.padded_end = min(function.padded_end, following.start)

    def _skip_section_padding(self, address: int) -> int:
        for (_, end), (start, _) in pairwise(self.binary.code_ranges):
            if end == address and start - end < 16 and self.binary.view(end)[: start - end] == bytes(start - end):
                return start
        return address

    def _add_gaps(self) -> None:
        """Cover what is left. It may be data, but if it is code, its jumps into moved functions must arrive."""
        for start, end in self._free_stretches():
            data = self.binary.read(start, end - start)
            if any(data[skip_padding(data, start) - start :]):
                gap = Function(start, end)
                gap.is_gap = True
                gap.reason = "no unwind entry, symbol or direct call shows that it is code"
                gap.decode(data)
                self._insert(gap)

    def _name_functions(self) -> None:
        def preference(symbol: elf.Symbol) -> tuple[bool, int, bool, int]:
            underscores = len(symbol.name) - len(symbol.name.lstrip("_"))
            return symbol.type == elf.STT_NOTYPE, underscores, symbol.binding != elf.STB_GLOBAL, len(symbol.name)

        for symbol in sorted(self._symbols, key=preference):
            function = self.function_at(symbol.value)
            if function is None:
                continue
            if symbol.type == elf.STT_OBJECT:
                function.reason = function.reason or f"it holds the data `{symbol.name}`"
            elif function.frame is None and symbol.name.startswith("Builtins_"):
                function.name = function.name or symbol.name
                function.reason = "V8 finds the frames of its built-in functions by their addresses"
            elif symbol.value == function.start:
                function.name = function.name or symbol.name
            elif symbol.type != elf.STT_NOTYPE or symbol.binding != elf.STB_LOCAL:
                self.add_entry(symbol.value, is_foreign=True)

    def add_entry(self, address: int, is_foreign: bool = False) -> bool:
        """Note that control may arrive at `address`, if an instruction starts there."""
        function = self.function_at(address)
        if function is None or function.index_of(address) < 0:
            return False
        function.entries.add(address)
        if is_foreign:
            function.foreign_entries.add(address)
        return True

    def _check_direct_references(self) -> None:
        """Find the functions that a copy would break: those that hold data, or hide one instruction in another."""

        def keep(address: int, reason: str) -> None:
            if self._low <= address < self._high and (function := self.function_at(address)):
                function.reason = function.reason or reason.format(address)

        for function in self.functions:
            function.entries.add(function.start)
            function.foreign_entries.add(function.start)
            if function.is_gap:
                continue
            start, end = function.start, function.end
            boundaries = set(function.addresses)
            for index, kind, target in function.transfers:
                if kind > CALL:
                    continue
                if not start <= target < end:
                    self.jumped_into.add(target)
                elif target not in boundaries:
                    keep(target, "a jump lands inside the instruction around {:#x}")
                elif kind == CALL and target == function.addresses[index + 1] != end:
                    keep(target, "it reads its own address with a call to {:#x}")
            for target in function.accessed:
                keep(target, "its bytes at {:#x} are used as data")
            if not function.landing_pads() <= boundaries:
                keep(start, "its exception table has an unknown form")
        for target in sorted(self.jumped_into):
            if (owner := self.function_at(target)) and owner.index_of(target) < 0:
                keep(target, "a jump lands inside the instruction around {:#x}")
        for function in self.functions:
            for target in () if function.is_gap else function.taken:
                owner = self.function_at(target) if self._low <= target < self._high else None
                if owner and target not in owner.entries and not self._may_be_label(owner, target):
                    keep(target, "the address {:#x} inside it is taken, perhaps of data")

    def _may_be_label(self, function: Function, address: int) -> bool:
        index = function.index_of(address)
        if index < 0:
            return False
        # Data inside a function follows a dead end; code that merely names its own address does not.
        before = next((code for code in reversed(function.opcodes[:index]) if code not in PADDING), None)
        return function.has_indirect_jump or before is None or KIND[before] not in NEVER_CONTINUES

    def _find_indirect_entries(self) -> None:
        low, high = self._low, self._high
        for address in set(self.binary.stored_addresses()):
            if low <= address < high:
                self.add_entry(address)

        tables: list[tuple[Function, list[int], list[int]]] = []
        for function in self.functions:
            named = function.taken
            if function.has_indirect_jump and not self.binary.is_position_independent:
                named = named + function.constants()
            labels = [address for address in set(named) if low <= address < high and self.add_entry(address)]
            for label in labels:
                if (owner := self.function_at(label)) and label != owner.start:
                    owner.computes_labels = True
            if function.has_indirect_jump or self._has_dispatching_relative(function):
                tables.append((function, sorted(set(named).difference(labels)), labels))

        table_starts = {table for _, candidates, _ in tables for table in candidates if self._starts_table(table)}
        for function, candidates, labels in tables:
            bases = sorted(label for label in labels if function.start < label < function.end)
            for table in candidates:
                self._read_jump_table(table, table_starts)
                for base in bases[:_MOST_LABEL_BASES] if table not in table_starts else ():
                    self._read_label_table(table, base, function)

    def _has_dispatching_relative(self, function: Function) -> bool:
        """Whether it may load a table's address for a jump in another part of the same source function."""
        for _, kind, target in function.transfers if function.taken else ():
            if kind < CALL and not function.start <= target < function.end:
                other = self.function_at(target)
                if other and other.has_indirect_jump and target != other.start:
                    return True
        return False

    def _starts_table(self, address: int) -> bool:
        target = address + int.from_bytes(self.binary.view(address)[:4], "little", signed=True)
        function = self.function_at(target)
        return function is not None and target != address and function.index_of(target) >= 0

    def _offsets(self, table: int) -> memoryview:
        data = self.binary.view(table)
        return data[: len(data) & ~3].cast("i")

    def _read_jump_table(self, table: int, table_starts: set[int]) -> None:
        """A switch's offsets count from the table. That of an impossible case may lead anywhere in the code."""
        for index, offset in enumerate(self._offsets(table)):
            if not (offset and self._low <= table + offset <= self._high) or (
                index and table + 4 * index in table_starts
            ):
                break
            self.add_entry(table + offset)

    def _read_label_table(self, table: int, base: int, function: Function) -> None:
        """A computed goto's offsets may count from one of its labels."""
        targets = list(
            takewhile(lambda target: function.index_of(target) >= 0, (base + o for o in self._offsets(table)))
        )
        if len(targets) > 1:
            function.entries.update(targets)
