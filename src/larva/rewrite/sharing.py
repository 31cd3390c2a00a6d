"""Decides how counters stay exact when threads or processes run the same code, and where to notice a new one."""

from __future__ import annotations

import re

from iced_x86 import Code, Decoder, Register

from larva.rewrite import elf, probes
from larva.rewrite.binary import Binary
from larva.rewrite.blocks import Block
from larva.rewrite.code import BRANCH, CALL, INDIRECT_CALL, INDIRECT_JUMP, SYSTEM_CALL, SYSTEM_CALL_WINDOW, Function
from larva.rewrite.emit import Prologue
from larva.rewrite.program import Program
from larva.rewrite.rewriter import Rewriter

# The runtime knows these numbers too.
SINGLE, PER_THREAD, LOCKED = range(3)

_SHORT_FUNCTION = 16  # instructions
_SHORT_LOOP = 64  # bytes
_CREATES_TASK = (-1, 56, 57, 435)  # an unknown system call, clone, fork, clone3; vfork stops its caller
_QUIET_LIBRARIES = ("libc.so.6", "libm.so.6", "ld-linux-x86-64.so.2")
# Functions of glibc that may return in another process, or on another thread.
_MAY_RETURN_ELSEWHERE = re.compile(
    r"_*(libc_)?(fork|Fork|forkpty|daemon|syscall|(sig)?setjmp|(get|swap)context|dlm?open|pthread_once|call_once)"
)
# And those that may run the program's code on another thread, or find a function that does.
_MAY_START_THREAD = re.compile(
    r"pthread_create|thrd_create|timer_create|mq_notify|getaddrinfo_a|(aio|lio)_\w+|dlv?sym|dlm?open"
    r"|_*(libc_)?(fork|Fork|forkpty|daemon|syscall)"
)
_GS_OPCODES = {Code.WRGSBASE_R32, Code.WRGSBASE_R64}
_GS_PREFIX = re.compile(b"\x65")
_LINKAGE_STUB = re.compile(b"(?:\xf3\x0f\x1e\xfa)?\xf2?\xff\x25(....)", re.DOTALL)  # endbr64; bnd jmp [rip + slot]


def _may_create_task(function: Function, index: int, number: int) -> bool:
    """Whether the `syscall` that is instruction `index` may start a thread or a process."""
    if number in _CREATES_TASK:
        return True
    # The number was read from the instructions just before; a jump to one of them may bring another.
    nearby = function.addresses[max(index - SYSTEM_CALL_WINDOW, 0) : index + 1]
    return any(kind < CALL and target in nearby[1:] for _, kind, target in function.transfers)


def choose_sharing(program: Program, moved: list[Function]) -> int:
    binary = program.binary
    imports = [symbol.name for symbol in binary.dynamic_symbols if symbol.section == elf.SHN_UNDEF]
    creators = [
        function
        for function in program.functions
        if any(
            kind == SYSTEM_CALL and _may_create_task(function, at, number) for at, kind, number in function.transfers
        )
    ]
    is_alone = (
        not binary.is_library
        and not creators
        and all(name in _QUIET_LIBRARIES for name in binary.needed)
        and not any(_MAY_START_THREAD.fullmatch(name) for name in imports)
    )
    if is_alone:
        return SINGLE
    # A thread made by a bare `clone` may share its creator's thread pointer, so only the system call itself shows it.
    is_unseen = "clone" in imports or "__clone" in imports
    is_unseen |= binary.is_static and not set(creators).issubset(moved)
    return LOCKED if is_unseen or any(map(_uses_gs, program.functions)) else PER_THREAD


def _uses_gs(function: Function) -> bool:
    if function.reason:
        return False  # it may well be data
    if not _GS_OPCODES.isdisjoint(function.opcodes):
        return True
    for match in _GS_PREFIX.finditer(function.bytes):
        at = match.start()
        is_instruction = function.index_of(function.start + at) >= 0
        if is_instruction and Decoder(64, function.bytes[at : at + 15]).decode().segment_prefix == Register.GS:
            return True
    return False


def add_thread_checks(rewriter: Rewriter) -> None:
    """Check the thread wherever a new thread or process can first reach the copied code."""
    after_system_call = probes.anywhere(probes.call("larva_after_system_call"))
    for function in rewriter.moved:
        for block in function.blocks:
            if block.kind == SYSTEM_CALL and _may_create_task(function, function.index_of(block.last), block.target):
                block.after = after_system_call
    if rewriter.binary.is_static:
        return  # its own system calls start them all

    check, quick_check = probes.CHECK_THREAD, probes.QUICK_CHECK_THREAD
    check_anywhere, quick_check_anywhere = probes.anywhere(check), probes.anywhere(quick_check)
    careful_check = probes.keeping_flags(check)
    excursions = _Excursions(rewriter.program, rewriter.moved)
    for function in rewriter.moved:
        blocks = function.blocks
        # The check matters only beside a short function.
        usual = quick_check_anywhere if len(function.opcodes) <= _SHORT_FUNCTION else check_anywhere
        rewriter.prologues[function] = Prologue(careful_check if blocks[0].live_flags else usual)

        landing_pads = function.landing_pads()
        for block in blocks[1:] if landing_pads or len(function.foreign_entries) > 1 else ():
            if block.start in landing_pads or block.start in function.foreign_entries:
                usual = check if block.start in landing_pads else check_anywhere
                block.before = careful_check if block.live_flags else usual

        for index, block in enumerate(blocks[:-1]):
            if block.kind in (CALL, INDIRECT_CALL) and excursions.may_leave(block.kind, block.target):
                usual = quick_check if _is_in_short_loop(blocks, index) else check
                block.after = careful_check if blocks[index + 1].live_flags else usual


def _is_in_short_loop(blocks: list[Block], index: int) -> bool:
    start = blocks[index].start
    return any(b.kind == BRANCH and 0 <= start - b.target < _SHORT_LOOP for b in blocks[index + 1 : index + 4])


class _Excursions:
    """Knows which calls may come back in another process, having run code that is not instrumented."""

    def __init__(self, program: Program, moved: list[Function]) -> None:
        self._binary: Binary = program.binary
        glibc, symbols = self._binary.glibc_imports(), self._binary.dynamic_symbols
        self._harmless_slots = {
            slot
            for slot, index in self._binary.import_slots.items()
            if index in glibc and not _MAY_RETURN_ELSEWHERE.fullmatch(symbols[index].name)
        }
        self._program = program
        self._moved = set(moved)
        self._answers: dict[int, bool] = {}

        # A function that leaves by a jump returns through whatever it jumped to.
        self._leaving: set[Function] = set()
        jumping_to: dict[Function, list[Function]] = {}
        for function in moved:
            targets = [function.padded_end] if function.falls_off_end() else []
            for index, kind, target in function.transfers:
                if kind == INDIRECT_JUMP and target not in self._harmless_slots:
                    if function.frame is None or function.frame.may_be_gone(function.addresses[index]):
                        self._leaving.add(function)
                elif kind < CALL and not function.start <= target < function.end:
                    targets.append(target)
            for target in targets:
                other = program.function_at(target)
                if other in self._moved and other:
                    jumping_to.setdefault(other, []).append(function)
                elif not self._is_harmless_stub(target):
                    self._leaving.add(function)
        work = list(self._leaving)
        while work:
            for function in jumping_to.pop(work.pop(), ()):
                self._leaving.add(function)
                work.append(function)

    def may_leave(self, kind: int, target: int) -> bool:
        if kind == INDIRECT_CALL:
            return target not in self._harmless_slots
        if target not in self._answers:
            function = self._program.function_at(target)
            is_moved = function in self._moved
            self._answers[target] = function in self._leaving if is_moved else not self._is_harmless_stub(target)
        return self._answers[target]

    def _is_harmless_stub(self, address: int) -> bool:
        match = _LINKAGE_STUB.match(bytes(self._binary.view(address)[:16]))
        return bool(
            match and address + match.end() + int.from_bytes(match[1], "little", signed=True) in self._harmless_slots
        )
