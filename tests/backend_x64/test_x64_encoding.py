"""Every form of the encoder's table, with random operands, against iced-x86's decoder."""

import random

import iced_x86 as iced
import pytest

from larva.backend.x64 import encoding

REGISTER_NAMES = {number: name.lower() for name, number in vars(iced.Register).items() if name.isupper()}
MNEMONICS = {number: name.lower() for name, number in vars(iced.Mnemonic).items() if name.isupper()}
DISPLACEMENTS = (0, 1, -1, 127, 128, -128, -129, 2**31 - 1, -(2**31))


def general(number, size):
    if number >= 8:
        return f"r{number}" + {1: "l", 2: "w", 4: "d", 8: ""}[size]
    stem = ("ax", "cx", "dx", "bx", "sp", "bp", "si", "di")[number]
    return {1: stem.removesuffix("x") + "l", 2: stem, 4: "e" + stem, 8: "r" + stem}[size]


def random_memory(generator):
    displacement = generator.choice(DISPLACEMENTS)
    if generator.random() < 0.1:
        return (encoding.RIP, encoding.NO_INDEX, 1, displacement), ("rip", "none", 1, displacement)
    base, index = generator.randrange(16), generator.choice([encoding.NO_INDEX, generator.randrange(16)])
    scale = 1 if index == encoding.NO_INDEX else generator.choice((1, 2, 4, 8))
    index_name = "none" if index == encoding.NO_INDEX else general(index, 8)
    return (base, index, scale, displacement), (general(base, 8), index_name, scale, displacement)


def random_operands(generator, form, size):
    """The encoder's arguments, and the operands that they mean."""
    arguments, expected = {}, []
    for operand in form.operands:
        kind, number = operand[0], generator.randrange(16)
        if operand == "cl":
            expected.append("cl")
        elif kind in "biq":
            bits = 8 * {"b": 1, "i": min(size, 4), "q": size}[kind]
            arguments["immediate"] = generator.randrange(-(2 ** (bits - 1)), 2 ** (bits - 1))
            expected.append(arguments["immediate"])
        elif kind == "a" or (kind in "mv" and generator.random() < 0.6):
            arguments["other"], meaning = random_memory(generator)
            expected.append(meaning)
        else:
            arguments["register" if kind in "rx" else "other"] = number + encoding.XMM0 * (kind in "xv")
            expected.append(f"xmm{number}" if kind in "xv" else general(number, int(operand[1:] or size)))
    return arguments, expected


def signed(number, bits):
    return (number + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)


def decoded_operand(instruction, position):
    kind = instruction.op_kind(position)
    if kind == iced.OpKind.REGISTER:
        return REGISTER_NAMES[instruction.op_register(position)]
    if kind == iced.OpKind.MEMORY:
        displacement = instruction.memory_displacement - instruction.next_ip * instruction.is_ip_rel_memory_operand
        registers = REGISTER_NAMES[instruction.memory_base], REGISTER_NAMES[instruction.memory_index]
        return (*registers, instruction.memory_index_scale, signed(displacement, 64))
    if kind == iced.OpKind.NEAR_BRANCH64:
        return signed(instruction.near_branch_target - instruction.next_ip, 64)
    widths = {iced.OpKind.IMMEDIATE8: 8, iced.OpKind.IMMEDIATE16: 16, iced.OpKind.IMMEDIATE32: 32}
    return signed(instruction.immediate(position), widths.get(kind, 64))


@pytest.mark.parametrize("size", [1, 2, 4, 8])
def test_every_form_decodes_to_what_was_asked_for(size):
    generator = random.Random(size)
    for form in [form for form in encoding.FORMS if size in form.sizes]:
        for _ in range(100):
            arguments, expected = random_operands(generator, form, size)
            code = encoding.encode(form, size, **arguments)
            instruction = iced.Decoder(64, code).decode()
            operands = [decoded_operand(instruction, position) for position in range(instruction.op_count)]
            mnemonic = form.mnemonic.replace("?", "s" if size == 4 else "d")
            assert (MNEMONICS[instruction.mnemonic], operands, len(instruction)) == (mnemonic, expected, len(code))
            for operand, meaning in zip(form.operands, expected, strict=True):
                if operand[0] == "m" and isinstance(meaning, tuple):
                    assert iced.MemorySizeExt.size(instruction.memory_size) == int(operand[1:] or size), mnemonic


def test_padding_is_one_instruction_that_does_nothing():
    for length, code in list(enumerate(encoding.NO_OPERATIONS))[1:]:
        instruction = iced.Decoder(64, code).decode()
        assert (instruction.mnemonic, len(instruction), len(code)) == (iced.Mnemonic.NOP, length, length)
