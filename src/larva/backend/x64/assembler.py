"""Collects a function's instructions, and knows how to get any value from one place to another."""

from __future__ import annotations

from larva.backend.x64 import encoding as x
from larva.backend.x64.conventions import INCOMING, OUTGOING, SCRATCH
from larva.backend.x64.encoding import NO_INDEX, RIP, RSP, XMM0, Form, Memory, encode
from larva.backend.x64.unit import POOL, float_bytes
from larva.ir import ops
from larva.ir.module import Instr
from larva.ir.types import F128
from larva.objfile.write_contents import INDIRECT, RELATIVE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from larva.backend.x64.unit import Unit
    from larva.ir import Type

    Item = bytes | tuple[Any, ...]
    """Finished code, or one of the kinds below followed by its details."""

    Place = int | Memory
    Move = tuple[Place, Place | Instr, Type]
    """To a place, from a place or a value that is made when needed."""

LABEL = 0  # any object
JUMP = 1  # a condition and a label
REFERENCE = 2  # four bytes for the linker: the kind of relocation, the symbol and the addend
TABLE = 3  # four bytes, the distance to a jump table: its labels
ALIGN = 4
LINE = 5  # the location of what follows
LATE = 6  # the arguments of `encode`, with a displacement from `CALLER`
LEAVE = 7  # the epilogue

CALLER = 33
"""As a base, the stack pointer at the call of this function. Larger bases stand for symbols."""

_FIRST_SYMBOL = 34


class Assembler:
    __slots__ = ("_encodings", "_symbol_bases", "_symbols", "code", "frame_size", "homes", "registers", "unit")

    def __init__(self, unit: Unit, outgoing_size: int) -> None:
        self.unit = unit
        self.registers = unit.registers
        self.code: list[Item] = []
        self.frame_size = outgoing_size
        self.homes: dict[Instr, Memory] = {OUTGOING: (RSP, NO_INDEX, 1, 0), INCOMING: (CALLER, NO_INDEX, 1, 0)}
        self._encodings = unit.encodings
        self._symbols: list[tuple[str, int]] = []
        self._symbol_bases: dict[tuple[str, int], int] = {}

    def emit(self, form: Form, size: int = 4, register: int = 0, other: Place = 0, immediate: int = 0) -> None:
        key = (form, size, register, other, immediate)
        code = self._encodings.get(key)
        if code is None:
            if not isinstance(other, int) and other[0] >= CALLER:
                self._emit_unfinished(form, size, register, other, immediate)
                return
            code = self._encodings[key] = encode(form, size, register, other, immediate)
        self.code.append(code)

    def _emit_unfinished(self, form: Form, size: int, register: int, memory: Memory, immediate: int) -> None:
        if memory[0] == CALLER:
            self.code.append((LATE, form, size, register, memory, immediate))
            return
        name, kind = self._symbols[memory[0] - _FIRST_SYMBOL]
        self.emit(form, size, register, (RIP, NO_INDEX, 1, 0), immediate)
        code = self.code.pop()
        assert isinstance(code, bytes)
        after = x.immediate_size(form, size)
        self.code += (code[: -4 - after], (REFERENCE, kind, name, memory[3] - after), code[len(code) - after :])

    def emit_with_immediate(self, arithmetic: x.Arithmetic, size: int, other: Place, number: int) -> None:
        self.emit(
            arithmetic.small if -128 <= number < 128 and size > 1 else arithmetic.immediate, size, 0, other, number
        )

    def jump(self, condition: int, label: object) -> None:
        self.code.append((JUMP, condition, label))

    def label(self, label: object) -> None:
        self.code.append((LABEL, label))

    # Memory

    def home(self, value: Instr) -> Memory:
        """Where in the frame a slot lies, or a value when it has no register. All are aligned for the collector."""
        home = self.homes.get(value)
        if home is None:
            if value.op is ops.SLOT:
                size, align = value.data.size or 1, max(value.data.align, 8)
            else:
                size = align = 16 if value.type is F128 else 8
            start = self.frame_size + -self.frame_size % align
            self.frame_size = start + size
            home = self.homes[value] = (RSP, NO_INDEX, 1, start)
        return home

    def at_symbol(self, name: str, offset: int = 0, kind: int = RELATIVE) -> Memory:
        base = self._symbol_bases.get((name, kind))
        if base is None:
            base = self._symbol_bases[name, kind] = _FIRST_SYMBOL + len(self._symbols)
            self._symbols.append((name, kind))
        return (base, NO_INDEX, 1, offset)

    def pooled(self, data: bytes) -> Memory:
        return self.at_symbol(POOL, self.unit.pooled(data))

    # Moves

    def load_number(self, register: int, number: int) -> None:
        """Leaves the flags alone."""
        if 0 <= number < 1 << 32:
            self.emit(x.LOAD_IMMEDIATE, 4, 0, register, number)
        else:
            self.emit(x.STORE_IMMEDIATE if -1 << 31 <= number < 0 else x.LOAD_IMMEDIATE, 8, 0, register, number)

    def make(self, register: int, value: Instr) -> None:
        """Put a constant or a known address in a register. May change the flags."""
        op, type = value.op, value.type
        if op is ops.CONST:
            if type.is_float:
                data = float_bytes(type, value.data)
                if not any(data):
                    self.emit(x.VECTOR_XOR, 4, register, register)
                elif type is F128:
                    self.emit(x.LOAD_VECTOR, 4, register, self.pooled(data))
                else:
                    self.emit(x.LOAD_FLOAT, len(data), register, self.pooled(data))
            elif value.data:
                self.load_number(register, _register_bits(value))
            else:
                self.emit(x.XOR.into_register, 4, register, register)
        elif op is ops.SLOT:
            self.emit(x.LEA, 8, register, self.home(value))
        elif op is ops.ADDRESS:
            name = self.unit.name_of(value.data)
            if self.unit.is_near(value.data):
                self.emit(x.LEA, 8, register, self.at_symbol(name))
            else:
                self.emit(x.LOAD, 8, register, self.at_symbol(name, 0, INDIRECT))

    def move(self, to: Place, source: Place | Instr, type: Type) -> None:
        """Copy all of a register or a home. Between two homes it goes through the other bank's scratch register."""
        if isinstance(source, Instr):
            if isinstance(to, int):
                self.make(to, source)
            elif source.op is ops.CONST and not type.is_float and -1 << 31 <= _register_bits(source) < 1 << 31:
                self.emit(x.STORE_IMMEDIATE, 8, 0, to, source.data)
            elif source.op is not ops.UNDEFINED:
                scratch = self.registers.vector_scratch if type.is_float else SCRATCH
                self.make(scratch, source)
                self.move(to, scratch, type)
        elif isinstance(to, int):
            if to < XMM0:
                self.emit(x.LOAD, 8, to, source)
            elif isinstance(source, int):
                self.emit(x.COPY_VECTOR, 4, to, source)
            elif type is F128:
                self.emit(x.LOAD_VECTOR, 4, to, source)
            else:
                self.emit(x.LOAD_FLOAT, 8, to, source)
        elif not isinstance(source, int):
            scratch = SCRATCH if type.is_float else self.registers.vector_scratch
            for offset in (0, 8) if type is F128 else (0,):
                self.move(scratch, displaced(source, offset), type)
                self.move(displaced(to, offset), scratch, type)
        elif source < XMM0:
            self.emit(x.STORE, 8, source, to)
        elif type is F128:
            self.emit(x.STORE_VECTOR, 4, source, to)
        else:
            self.emit(x.STORE_FLOAT, 8, source, to)

    def move_all(self, moves: list[Move]) -> None:
        """Make the moves as if all at once."""
        if len(moves) == 1:
            if moves[0][0] != moves[0][1]:
                self.move(*moves[0])
            return
        pending: dict[Place, tuple[Place, Type]] = {}
        readers: dict[Place, int] = {}
        made = []
        for to, source, type in moves:
            if isinstance(source, Instr):
                made.append((to, source, type))
            elif to != source:
                pending[to] = (source, type)
                readers[source] = readers.get(source, 0) + 1
        for to in list(pending):
            while to in pending and not readers.get(to):
                source, type = pending.pop(to)
                self.move(to, source, type)
                readers[source] -= 1
                to = source
        while pending:  # only cycles are left
            first, (source, type) = pending.popitem()
            scratch = self.registers.vector_scratch if type.is_float else SCRATCH
            self.move(scratch, source, type)
            while source != first:
                following, its_type = pending.pop(source)
                self.move(source, following, its_type)
                source = following
            self.move(first, scratch, type)
        for to, value, type in made:
            self.move(to, value, type)


def displaced(memory: Memory, offset: int) -> Memory:
    return (memory[0], memory[1], memory[2], memory[3] + offset)


def _register_bits(constant: Instr) -> int:
    """A narrow constant leaves the upper half of its register clear."""
    number: int = constant.data
    return number & 0xFFFF_FFFF if 0 < constant.type.bits <= 32 else number
