"""Every instruction form that the back end uses, one row each, and their encoding.

A row gives the mnemonic, the operands, the opcode in hexadecimal, and the operand sizes in bytes. `/n` is an extension
of the opcode in the register field. Among the operands:

    r  a general register        m  a general register or memory    o  a general register, added to the opcode
    x  a vector register         v  a vector register or memory     a  memory alone
    b  an 8-bit immediate        i  one of at most 32 bits          q  one of the full size          cl  that register

`m1`, `m2`, `m4` and `m8` keep that size whatever the instruction's. A `?` in a mnemonic is `s` or `d`, by size.
"""

from __future__ import annotations

RAX, RCX, RDX, RBX, RSP, RBP, RSI, RDI, R8, R9, R10, R11, R12, R13, R14, R15 = range(16)
XMM0 = 16
REGISTERS = {
    name: number
    for number, name in enumerate(
        ["rax", "rcx", "rdx", "rbx", "rsp", "rbp", "rsi", "rdi"]
        + [f"r{number}" for number in range(8, 16)]
        + [f"xmm{number}" for number in range(16)]
    )
}
RIP = 32
NO_INDEX = RSP  # which cannot be one

Memory = tuple[int, int, int, int]
"""A base, an index, a scale and a displacement."""

# The conditions. Flipping the lowest bit negates one.
OVERFLOW, BELOW, ABOVE_OR_EQUAL, EQUAL, NOT_EQUAL, BELOW_OR_EQUAL, ABOVE = 0, 2, 3, 4, 5, 6, 7
LESS, GREATER_OR_EQUAL, LESS_OR_EQUAL, GREATER = 12, 13, 14, 15
ALWAYS = 16
CONDITIONS = ("o", "no", "b", "ae", "e", "ne", "be", "a", "s", "ns", "p", "np", "l", "ge", "le", "g")

FORMS: list[Form] = []


class Form:
    __slots__ = ("extension", "is_scalar", "mnemonic", "opcode", "operands", "prefix", "sizes")

    def __init__(self, mnemonic: str, operands: str, opcode: str, sizes: tuple[int, ...] = (1, 2, 4, 8)) -> None:
        self.mnemonic = mnemonic
        self.operands = operands.split()
        self.sizes = sizes
        self.is_scalar = "?" in mnemonic
        opcode, _, extension = opcode.partition("/")
        self.extension = int(extension) if extension else None
        code = bytes.fromhex(opcode)
        self.prefix = code[:1] if code[0] in b"\x66\xf2\xf3" else b""
        self.opcode = code[len(self.prefix) :]
        FORMS.append(self)


class Arithmetic:
    """The four forms of each classic two-operand instruction."""

    __slots__ = ("immediate", "into_memory", "into_register", "small")

    def __init__(self, mnemonic: str, number: int) -> None:
        self.into_register = Form(mnemonic, "r m", f"{8 * number + 3:02x}")
        self.into_memory = Form(mnemonic, "m r", f"{8 * number + 1:02x}")
        self.immediate = Form(mnemonic, "m i", f"81/{number}")
        self.small = Form(mnemonic, "m b", f"83/{number}", (2, 4, 8))


_WIDE = (4, 8)
_UNSIZED = (4,)  # needs no prefix

ADD = Arithmetic("add", 0)
OR = Arithmetic("or", 1)
AND = Arithmetic("and", 4)
SUB = Arithmetic("sub", 5)
XOR = Arithmetic("xor", 6)
CMP = Arithmetic("cmp", 7)
TEST = Form("test", "m r", "85")
TEST_IMMEDIATE = Form("test", "m i", "f7/0")
NOT = Form("not", "m", "f7/2")
NEG = Form("neg", "m", "f7/3")
MUL_WIDE = Form("mul", "m", "f7/4", _WIDE)
IMUL_WIDE = Form("imul", "m", "f7/5", _WIDE)
DIV = Form("div", "m", "f7/6", _WIDE)
IDIV = Form("idiv", "m", "f7/7", _WIDE)
IMUL = Form("imul", "r m", "0f af", (2, 4, 8))
IMUL_IMMEDIATE = Form("imul", "r m i", "69", _WIDE)
IMUL_SMALL = Form("imul", "r m b", "6b", _WIDE)
CDQ = Form("cdq", "", "99", (4,))
CQO = Form("cqo", "", "99", (8,))
ROL, ROL_CL = Form("rol", "m b", "c1/0"), Form("rol", "m cl", "d3/0")
SHL, SHL_CL = Form("shl", "m b", "c1/4"), Form("shl", "m cl", "d3/4")
SHR, SHR_CL = Form("shr", "m b", "c1/5"), Form("shr", "m cl", "d3/5")
SAR, SAR_CL = Form("sar", "m b", "c1/7"), Form("sar", "m cl", "d3/7")
BSF = Form("bsf", "r m", "0f bc", _WIDE)
BSR = Form("bsr", "r m", "0f bd", _WIDE)
BSWAP = Form("bswap", "o", "0f c8", _WIDE)

LOAD = Form("mov", "r m", "8b")
STORE = Form("mov", "m r", "89")
STORE_IMMEDIATE = Form("mov", "m i", "c7/0")
LOAD_IMMEDIATE = Form("mov", "o q", "b8", _WIDE)
LEA = Form("lea", "r a", "8d", _WIDE)
ZERO_EXTEND = {1: Form("movzx", "r m1", "0f b6", (4,)), 2: Form("movzx", "r m2", "0f b7", (4,)), 4: LOAD}
SIGN_EXTEND = {
    1: Form("movsx", "r m1", "0f be", _WIDE),
    2: Form("movsx", "r m2", "0f bf", _WIDE),
    4: Form("movsxd", "r m4", "63", (8,)),
}
SET = [Form("set" + name, "m1", f"0f {0x90 + code:x}/0", _UNSIZED) for code, name in enumerate(CONDITIONS)]
CMOV = [Form("cmov" + name, "r m", f"0f {0x40 + code:x}", _WIDE) for code, name in enumerate(CONDITIONS)]

PUSH = Form("push", "o8", "50", _UNSIZED)
POP = Form("pop", "o8", "58", _UNSIZED)
CALL = Form("call", "i", "e8", _UNSIZED)
CALL_INDIRECT = Form("call", "m8", "ff/2", _UNSIZED)
JUMP_INDIRECT = Form("jmp", "m8", "ff/4", _UNSIZED)
SHORT_JUMP = [Form("j" + name, "b", f"{0x70 + code:x}", _UNSIZED) for code, name in enumerate(CONDITIONS)]
SHORT_JUMP.append(Form("jmp", "b", "eb", _UNSIZED))
NEAR_JUMP = [Form("j" + name, "i", f"0f {0x80 + code:x}", _UNSIZED) for code, name in enumerate(CONDITIONS)]
NEAR_JUMP.append(Form("jmp", "i", "e9", _UNSIZED))
RET = Form("ret", "", "c3", _UNSIZED)
TRAP = Form("ud2", "", "0f 0b", _UNSIZED)

LOAD_FLOAT = Form("movs?", "x v", "0f 10", _WIDE)
STORE_FLOAT = Form("movs?", "v x", "0f 11", _WIDE)
LOAD_VECTOR = Form("movups", "x v", "0f 10", _UNSIZED)
STORE_VECTOR = Form("movups", "v x", "0f 11", _UNSIZED)
COPY_VECTOR = Form("movaps", "x v", "0f 28", _UNSIZED)
TO_VECTOR = {4: Form("movd", "x m", "66 0f 6e", (4,)), 8: Form("movq", "x m", "66 0f 6e", (8,))}
FROM_VECTOR = {4: Form("movd", "m x", "66 0f 7e", (4,)), 8: Form("movq", "m x", "66 0f 7e", (8,))}
FLOAT_SQRT = Form("sqrts?", "x v", "0f 51", _WIDE)
FLOAT_ADD = Form("adds?", "x v", "0f 58", _WIDE)
FLOAT_MUL = Form("muls?", "x v", "0f 59", _WIDE)
FLOAT_SUB = Form("subs?", "x v", "0f 5c", _WIDE)
FLOAT_MIN = Form("mins?", "x v", "0f 5d", _WIDE)
FLOAT_DIV = Form("divs?", "x v", "0f 5e", _WIDE)
FLOAT_MAX = Form("maxs?", "x v", "0f 5f", _WIDE)
FLOAT_MASK = Form("cmps?", "x v b", "0f c2", _WIDE)
FLOAT_COMPARE = {4: Form("ucomiss", "x v", "0f 2e", _UNSIZED), 8: Form("ucomisd", "x v", "66 0f 2e", _UNSIZED)}
VECTOR_AND = Form("andps", "x v", "0f 54", _UNSIZED)
VECTOR_AND_NOT = Form("andnps", "x v", "0f 55", _UNSIZED)
VECTOR_OR = Form("orps", "x v", "0f 56", _UNSIZED)
VECTOR_XOR = Form("xorps", "x v", "0f 57", _UNSIZED)
# By the size of the float that is made or read.
FROM_INTEGER = {4: Form("cvtsi2ss", "x m", "f3 0f 2a", _WIDE), 8: Form("cvtsi2sd", "x m", "f2 0f 2a", _WIDE)}
TO_INTEGER = {4: Form("cvttss2si", "r v", "f3 0f 2c", _WIDE), 8: Form("cvttsd2si", "r v", "f2 0f 2c", _WIDE)}
TO_OTHER_FLOAT = {4: Form("cvtss2sd", "x v", "f3 0f 5a", _UNSIZED), 8: Form("cvtsd2ss", "x v", "f2 0f 5a", _UNSIZED)}

NO_OPERATIONS = [
    bytes.fromhex(text)
    for text in ("", "90", "6690", "0f1f00", "0f1f4000", "0f1f440000", "660f1f440000", "0f1f8000000000")
] + [b"\x66" * count + bytes.fromhex("0f1f840000000000") for count in range(3)]
"""One instruction of each length up to 10."""

_SCALES = {1: 0, 2: 0x40, 4: 0x80, 8: 0xC0}


def immediate_size(form: Form, size: int) -> int:
    last = form.operands[-1] if form.operands else ""
    return 1 if last == "b" else size if last == "q" else min(size, 4) if last == "i" else 0


def encode(form: Form, size: int = 4, register: int = 0, other: int | Memory = 0, immediate: int = 0) -> bytes:
    """One instruction. `register` is its `r` or `x` operand, and `other` its `m`, `v`, `a` or `o`."""
    operands, prefix, opcode = form.operands, form.prefix, form.opcode
    rex = 0
    if form.is_scalar:
        prefix = b"\xf3" if size == 4 else b"\xf2"
    elif size == 8:
        rex = 0x48
    elif size == 2:
        prefix = b"\x66"
    elif size == 1:
        opcode = bytes([opcode[0] - 1])
        if form.extension is None and RSP <= register <= RDI:
            rex = 0x40  # or it would mean ah to bh
    field = register if form.extension is None else form.extension
    if field & 8:
        rex |= 0x44
    field = (field & 7) << 3

    if not isinstance(other, int):
        base, index, _, _ = other
        rex |= (0x41 if base & 8 else 0) | (0x42 if index & 8 else 0)
        body = opcode + _address(field, other)
    elif not operands or operands[0] in ("b", "i"):
        body = opcode
    else:
        if other & 8:
            rex |= 0x41
        elif RSP <= other <= RDI and (size == 1 or "m1" in operands):
            rex |= 0x40
        if operands[0][0] == "o":
            body = opcode[:-1] + bytes([opcode[-1] | other & 7])
        else:
            body = opcode + bytes([0xC0 | field | other & 7])
    length = immediate_size(form, size)
    if length:
        body += (immediate & (1 << 8 * length) - 1).to_bytes(length, "little")
    return prefix + bytes([rex]) + body if rex else prefix + body


def _address(field: int, memory: Memory) -> bytes:
    base, index, scale, displacement = memory
    if base == RIP:
        return bytes([field | 5]) + displacement.to_bytes(4, "little", signed=True)
    base &= 7
    if displacement == 0 and base != RBP:
        tail = b""
    elif -128 <= displacement < 128:
        field |= 0x40
        tail = bytes([displacement & 255])
    else:
        field |= 0x80
        tail = displacement.to_bytes(4, "little", signed=True)
    if index == NO_INDEX and base != RSP:
        return bytes([field | base]) + tail
    return bytes([field | 4, _SCALES[scale] | (index & 7) << 3 | base]) + tail
