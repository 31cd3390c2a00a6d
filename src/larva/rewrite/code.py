"""Functions, and what the rewriter needs to know of their instructions.

Decoding keeps columns, not an object per instruction, and looks closely only at the instructions that branch or
name an address: that is what makes it fast enough in Python.
"""

from __future__ import annotations

from bisect import bisect_left
from itertools import compress
from operator import attrgetter
from typing import TYPE_CHECKING

from iced_x86 import (
    Code,
    Decoder,
    FlowControl,
    Instruction,
    InstructionInfoFactory,
    Mnemonic,
    OpAccess,
    OpKind,
    Register,
    RegisterExt,
    RflagsBits,
)

if TYPE_CHECKING:
    from larva.rewrite.blocks import Block
    from larva.rewrite.frames import Frame

# How an instruction ends a block. Profiles store these numbers.
PLAIN, JUMP, BRANCH, CALL, INDIRECT_JUMP, INDIRECT_CALL, RETURN, STOP, SYSTEM_CALL = range(9)
INVALID = 9
NEVER_CONTINUES = (JUMP, INDIRECT_JUMP, RETURN, STOP)
SYSTEM_CALL_WINDOW = 8  # how many instructions before a `syscall` are searched for its number

CARRY = int(RflagsBits.CF)
ALL_FLAGS = int(RflagsBits.OF | RflagsBits.SF | RflagsBits.ZF | RflagsBits.AF | RflagsBits.CF | RflagsBits.PF)


def _describe_opcodes() -> tuple[list[int], list[int], list[int], set[int]]:
    flows = {
        FlowControl.UNCONDITIONAL_BRANCH: JUMP,
        FlowControl.CONDITIONAL_BRANCH: BRANCH,
        FlowControl.INDIRECT_BRANCH: INDIRECT_JUMP,
        FlowControl.INDIRECT_CALL: INDIRECT_CALL,
        FlowControl.RETURN: RETURN,
        FlowControl.EXCEPTION: STOP,
    }
    special = {
        Code.INVALID: INVALID,
        Code.CALL_REL32_64: CALL,
        Code.SYSCALL: SYSTEM_CALL,
        Code.XBEGIN_REL32: BRANCH,
        Code.XBEGIN_REL16: INVALID,
        Code.HLT: STOP,
    }
    shifts = {Mnemonic.SHL, Mnemonic.SAL, Mnemonic.SHR, Mnemonic.SAR, Mnemonic.SHLD, Mnemonic.SHRD}
    shifts |= {Mnemonic.ROL, Mnemonic.ROR, Mnemonic.RCL, Mnemonic.RCR}
    kinds, reads, writes, padding = [], [], [], {int(Code.INT3)}
    for name, code in sorted(((n, c) for n, c in vars(Code).items() if n.isupper()), key=lambda pair: pair[1]):
        sample = Instruction()
        sample.code = code
        sample.op1_kind = OpKind.IMMEDIATE8  # so that it is not taken for `xor r, r` or a shift by nothing
        sample.immediate8 = 1
        kinds.append(special.get(code, flows.get(sample.flow_control, PLAIN)))
        # A shift by `cl` and a repeated comparison leave the flags alone when their count is zero.
        may_keep = (sample.mnemonic in shifts and name.endswith("_CL")) or sample.is_string_instruction
        is_opaque = code == Code.SYSCALL
        reads.append(0 if is_opaque else sample.rflags_read & ALL_FLAGS)
        writes.append(0 if is_opaque or may_keep else sample.rflags_modified & ALL_FLAGS)
        if sample.mnemonic == Mnemonic.NOP:
            padding.add(code)
    return kinds, reads, writes, padding


# All indexed by iced's opcode number.
KIND, FLAGS_READ, FLAGS_WRITTEN, PADDING = _describe_opcodes()

_address_of, _opcode_of = attrgetter("ip"), attrgetter("code")
_is_relative = attrgetter("is_ip_rel_memory_operand")
_LOADS_ADDRESS = (Code.LEA_R64_M, Code.LEA_R32_M)
_LOADS_NUMBER = (Code.MOV_R32_IMM32, Code.MOV_RM64_IMM32)
_LOCK = b"\xf0"
_POPS = tuple(prefix + bytes([opcode]) for prefix in (b"", b"\x41") for opcode in range(0x58, 0x60))
_immediate_sizes: dict[int, int] = {}


class Function:
    """A stretch of code. With a `reason`, it stays where it is and runs unchanged."""

    def __init__(self, start: int, end: int, frame: Frame | None = None) -> None:
        self.start = start
        self.end = end
        self.padded_end = end  # with the padding that follows
        self.frame = frame
        self.name = ""
        self.reason = ""
        self.is_gap = False  # nothing says that these bytes are code
        self.bytes = b""

        self.addresses: list[int] = []  # of each instruction, then `end`
        self.opcodes: list[int] = []
        self.transfers: list[tuple[int, int, int]] = []  # instruction index, kind, direct target or slot read
        self.operands: list[tuple[int, int, int]] = []  # rip-relative: address of the field, next address, target
        self.taken: list[int] = []  # the addresses it computes with `lea`
        self.accessed: list[int] = []  # and those it reads or writes
        self.has_indirect_jump = False
        self.computes_labels = False  # whether an address inside it may come from anywhere but a stored pointer

        self.entries: set[int] = set()  # where control may arrive in the original code
        self.foreign_entries: set[int] = set()  # those where it may come from code that was not moved
        self.blocks: list[Block] = []
        self.new_start = 0
        self.new_end = 0

    def index_of(self, address: int) -> int:
        """The index of the instruction that starts at `address`, or -1."""
        index = bisect_left(self.addresses, address)
        return index if index < len(self.opcodes) and self.addresses[index] == address else -1

    def decode(self, data: bytes) -> None:
        self.bytes = data
        instructions = list(Decoder(64, data, ip=self.start))
        self.addresses = addresses = [*map(_address_of, instructions), self.end]
        self.opcodes = opcodes = list(map(_opcode_of, instructions))
        kinds = list(map(KIND.__getitem__, opcodes))
        if INVALID in kinds:
            self.reason = self.reason or f"the bytes at {addresses[kinds.index(INVALID)]:#x} are not an instruction"

        slots = {}
        for index in compress(range(len(kinds)), map(_is_relative, instructions)):
            opcode, following = opcodes[index], addresses[index + 1]
            target = slots[index] = instructions[index].ip_rel_memory_address
            if opcode not in _immediate_sizes:
                _immediate_sizes[opcode] = _immediate_size(data[addresses[index] - self.start : following - self.start])
            self.operands.append((following - 4 - _immediate_sizes[opcode], following, target))
            (self.taken if opcode in _LOADS_ADDRESS else self.accessed).append(target)

        for index in compress(range(len(kinds)), kinds):
            kind = kinds[index]
            if kind <= CALL:
                target = instructions[index].near_branch_target
                if target == addresses[index + 1] + 1 and data.startswith(_LOCK, target - 1 - self.start):
                    target -= 1  # glibc jumps over a `lock` prefix when it has one thread; locking anyway is as right
                self.transfers.append((index, kind, target))
            elif kind == SYSTEM_CALL:
                self.transfers.append((index, kind, _system_call_number(instructions, kinds, index)))
            elif kind != INVALID:
                self.transfers.append((index, kind, slots.get(index, 0)))
                self.has_indirect_jump |= kind == INDIRECT_JUMP and index not in slots

    def constants(self) -> list[int]:
        """The immediates and displacements: in a fixed-address file, any of them may be an address."""
        found = []
        for instruction in Decoder(64, self.bytes, ip=self.start):
            if OpKind.MEMORY in (instruction.op0_kind, instruction.op1_kind):
                found.append(instruction.memory_displacement)
            if instruction.op1_kind in (OpKind.IMMEDIATE32, OpKind.IMMEDIATE32TO64, OpKind.IMMEDIATE64):
                found.append(instruction.immediate(1))
        return found

    def outward_targets(self) -> list[int]:
        """Where it jumps or calls outside itself."""
        start, end = self.start, self.end
        return [target for _, kind, target in self.transfers if kind <= CALL and not start <= target < end]

    def landing_pads(self) -> set[int]:
        table = self.frame.exceptions if self.frame else None
        return {pad for _, _, pad, _ in table.sites if pad} if table else set()

    def falls_off_end(self) -> bool:
        """Whether it surely runs on into what follows. A call that ends a function need not return."""
        last = next((KIND[opcode] for opcode in reversed(self.opcodes) if opcode not in PADDING), PLAIN)
        return last not in (*NEVER_CONTINUES, CALL, INDIRECT_CALL)


def _immediate_size(instruction: bytes) -> int:
    decoder = Decoder(64, instruction)
    return len(instruction) - 4 - decoder.get_constant_offsets(decoder.decode()).displacement_offset


def _system_call_number(instructions: list[Instruction], kinds: list[int], index: int) -> int:
    """The number that the straight-line code before a `syscall` puts in `eax`, or -1."""
    for earlier in range(index - 1, max(index - SYSTEM_CALL_WINDOW, 0) - 1, -1):
        instruction = instructions[earlier]
        if kinds[earlier]:
            break
        for used in InstructionInfoFactory().info(instruction).used_registers():
            if RegisterExt.full_register(used.register) == Register.RAX and used.access != OpAccess.READ:
                if instruction.code in _LOADS_NUMBER and instruction.op0_kind == OpKind.REGISTER:
                    return instruction.immediate(1)
                is_cleared = (
                    instruction.mnemonic == Mnemonic.XOR and instruction.op0_register == instruction.op1_register
                )
                return 0 if is_cleared else -1
    return -1


def skip_padding(data: bytes | memoryview, address: int) -> int:
    """The address after the `nop`s and `int3`s that `data` starts with."""
    for instruction in Decoder(64, bytes(data), ip=address):
        if instruction.code not in PADDING:
            break
        address = instruction.next_ip
    return address


def measure(data: bytes, start: int) -> int:
    """Where a function that nothing describes ends: at the first dead end that none of its branches passes."""
    reach = end = start
    for instruction in Decoder(64, data, ip=start):
        kind = KIND[instruction.code]
        if kind == INVALID:
            break
        end = instruction.next_ip
        if kind == BRANCH and instruction.near_branch_target < start + len(data):
            reach = max(reach, instruction.near_branch_target)
        if kind in NEVER_CONTINUES and end > reach:
            break
        if kind == CALL and instruction.near_branch_target == end and not data.startswith(_POPS, end - start):
            break  # it calls the next function, which does not return
    return end
