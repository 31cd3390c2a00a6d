"""LLVM's text for the operations that only compute.

In a template `$d` is the result and `$r` its type, `$a`, `$b` and `$c` are the operands and `$t` the type of the first.
"""

from __future__ import annotations

from larva.backend.llvm.spelling import TYPES, constant_text
from larva.ir import ops
from larva.ir.types import F16, F32, F64, F128, I8, I256, Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.backend.llvm.processors import Processor
    from larva.ir.ops import Op

_BINARY = {
    **{op: op.name for op in (ops.ADD, ops.SUB, ops.MUL, ops.SDIV, ops.UDIV, ops.SREM, ops.UREM)},
    **{op: op.name for op in (ops.AND, ops.OR, ops.XOR, ops.FADD, ops.FSUB, ops.FMUL, ops.FDIV, ops.FREM)},
    **{op: "icmp " + op.name for op in (ops.EQ, ops.NE, ops.SLT, ops.SLE, ops.ULT, ops.ULE)},
    ops.FEQ: "fcmp oeq",
    ops.FNE: "fcmp une",
    ops.FLT: "fcmp olt",
    ops.FLE: "fcmp ole",
}
_SHIFTS = {ops.SHL: "shl", ops.SSHR: "ashr", ops.USHR: "lshr"}
_CASTS = {ops.TRUNC: "trunc", ops.SEXT: "sext", ops.ZEXT: "zext", ops.STOF: "sitofp", ops.UTOF: "uitofp"}
_ROUNDINGS = {ops.FLOOR: "floor", ops.CEILING: "ceil", ops.FTRUNCATE: "trunc", ops.ROUND_EVEN: "roundeven"}
_UNARY_INTRINSICS = {
    **_ROUNDINGS,
    ops.POP_COUNT: "ctpop",
    ops.BYTE_SWAP: "bswap",
    ops.FABS: "fabs",
    ops.SQRT: "sqrt",
    ops.FTOS: "fptosi.sat",
    ops.FTOU: "fptoui.sat",
}
_OVERFLOWS = (ops.SADD_OVERFLOWS, ops.UADD_OVERFLOWS, ops.SSUB_OVERFLOWS, ops.SMUL_OVERFLOWS, ops.UMUL_OVERFLOWS)

_TEMPLATES = {
    **{op: f"$d = {name} $t $a, $b" for op, name in _BINARY.items()},
    **{op: f"$d.n = and $t $b, $mask\n$d = {name} $t $a, $d.n" for op, name in _SHIFTS.items()},
    **{op: f"$d = {name} $t $a to $r" for op, name in _CASTS.items()},
    **{op: f"$d = call $r @llvm.{name}($t $a)" for op, name in _UNARY_INTRINSICS.items()},
    **{
        op: f"$d.p = call {{{{$t, i1}}}} @llvm.{op.name[:4]}.with.overflow($t $a, $t $b)\n"
        "$d = extractvalue {{$t, i1}} $d.p, 1"
        for op in _OVERFLOWS
    },
    ops.ROTATE_LEFT: "$d = call $t @llvm.fshl($t $a, $t $a, $t $b)",
    ops.LEADING_ZEROS: "$d = call $t @llvm.ctlz($t $a, i1 0)",
    ops.TRAILING_ZEROS: "$d = call $t @llvm.cttz($t $a, i1 0)",
    ops.MULTIPLY_HIGH: "$d.a = zext i64 $a to i128\n$d.b = zext i64 $b to i128\n$d.p = mul nuw i128 $d.a, $d.b\n"
    "$d.h = lshr i128 $d.p, 64\n$d = trunc i128 $d.h to i64",
    ops.FNEG: "$d = fneg $t $a",
    ops.SELECT: "$d = select i1 $a, $r $b, $r $c",
    ops.FCONVERT: "$d = fpext $t $a to $r",
    ops.BITCAST: "$d = bitcast $t $a to $r",
}

# For these LLVM would call the `long double` functions, which on most targets take a narrower type.
QUAD_FUNCTIONS = {ops.FREM: "fmodf128", ops.SQRT: "sqrtf128"}

_FRACTION_BITS = {F16: 10, F32: 23, F64: 52, F128: 112}
_EXPONENT_LIMITS = {F16: 16, F32: 128, F64: 1024, F128: 16384}


def template(op: Op, operand: Type, result: Type, processor: Processor) -> str:
    """The lines that compute `op`, to be formatted with the names of the result and the operands."""
    text = _choose(op, operand, result, processor)
    for mark, replacement in (("$mask", str(operand.bits - 1)), ("$t", TYPES[operand]), ("$r", TYPES[result])):
        text = text.replace(mark, replacement)
    for position, mark in enumerate(("$d", "$a", "$b", "$c")):
        text = text.replace(mark, f"{{{position}}}")
    return text


def _choose(op: Op, operand: Type, result: Type, processor: Processor) -> str:
    if op in _ROUNDINGS and (operand is F128 or not processor.rounds_floats):
        return _round_by_adding(op, operand)
    if op in QUAD_FUNCTIONS and operand is F128:
        return f"$d = call $t @{QUAD_FUNCTIONS[op]}($t $a{', $t $b' if op is ops.FREM else ''})"
    if op is ops.FDIV and operand is F128:
        return _divide_quads()
    if op in (ops.SDIV, ops.UDIV, ops.SREM, ops.UREM) and operand is I256 and "+bulk-memory" in processor.features:
        # For WebAssembly, LLVM aborts on a divisor that it can see to be a power of two.
        hidden = '$d.zero = call i64 asm "", "=r,0"(i64 0)\n$d.wide = zext i64 $d.zero to $t\n$d.by = or $t $b, $d.wide'
        return f"{hidden}\n$d = {op.name} $t $a, $d.by"
    if op in (ops.FTOS, ops.FTOU) and result is I256:
        return _saturate_wide(operand, signed=op is ops.FTOS)
    if op in (ops.STOF, ops.UTOF) and operand is I256:
        return _wide_to_float(result, signed=op is ops.STOF)
    if op in (ops.STOF, ops.UTOF) and result is F16:  # exact in f32 unless it overflows f16 anyway
        return f"$d.f = {_CASTS[op]} $t $a to float\n$d = fptrunc float $d.f to half"
    if op is ops.BITCAST and operand.is_address != result.is_address:
        return f"$d = {'ptrtoint' if operand.is_address else 'inttoptr'} $t $a to $r"
    if op is ops.FCONVERT and result.bits < operand.bits:
        return "$d = fptrunc $t $a to $r"
    if (op is ops.BYTE_SWAP and operand.bits <= I8.bits) or (op is ops.FCONVERT and operand is result):
        return _TEMPLATES[ops.BITCAST]
    return _TEMPLATES[op]


def _round_by_adding(op: Op, type: Type) -> str:
    """Round without an instruction or a library: adding a large power of two pushes the fraction out."""
    whole, one = constant_text(type, 2.0 ** _FRACTION_BITS[type]), constant_text(type, 1.0)
    lines = [
        "$d.size = call $t @llvm.fabs($t $a)",
        f"$d.sum = fadd $t $d.size, {whole}",
        f"$d.even = fsub $t $d.sum, {whole}",
    ]
    if op is ops.ROUND_EVEN:
        lines.append("$d.whole = bitcast $t $d.even to $t")
    else:
        exact = "$d.size" if op is ops.FTRUNCATE else "$a"
        past, back = ("olt", "fadd") if op is ops.CEILING else ("ogt", "fsub")
        lines += [
            f"$d.near = call $t @llvm.copysign($t $d.even, $t {exact})",
            f"$d.past = fcmp {past} $t $d.near, {exact}",
            f"$d.step = select i1 $d.past, $t {one}, $t zeroinitializer",
            f"$d.whole = {back} $t $d.near, $d.step",
        ]
    lines += [
        "$d.signed = call $t @llvm.copysign($t $d.whole, $t $a)",
        f"$d.small = fcmp olt $t $d.size, {whole}",
        "$d = select i1 $d.small, $t $d.signed, $t $a",
    ]
    return "\n".join(lines)


def _divide_quads() -> str:
    """The toolchain's division gives wrong subnormal quotients, so those are computed scaled up, then scaled down."""
    up, down, one = (constant_text(F128, value) for value in (2.0**512, 2.0**-512, 1.0))
    lines = []
    for name in "ab":
        lines += [
            f"$d.{name}.bits = bitcast $t ${name} to i128",
            f"$d.{name}.top = lshr i128 $d.{name}.bits, 112",
            f"$d.{name}.exponent = and i128 $d.{name}.top, 32767",
        ]
    lines += [
        "$d.exponent = sub i128 $d.a.exponent, $d.b.exponent",
        "$d.tiny = icmp slt i128 $d.exponent, -16200",
        f"$d.up = select i1 $d.tiny, $t {up}, $t {one}",
        f"$d.down = select i1 $d.tiny, $t {down}, $t {one}",
        "$d.dividend = fmul $t $a, $d.up",
        "$d.quotient = fdiv $t $d.dividend, $b",
        "$d = fmul $t $d.quotient, $d.down",
    ]
    return "\n".join(lines)


def _wide_to_float(type: Type, signed: bool) -> str:
    """LLVM's own way gives wrong results. Convert the top 128 bits, noting in the lowest whether any were lost."""
    working = TYPES[F32 if type is F16 else type]
    return "\n".join(
        [
            f"$d.negative = icmp {'slt' if signed else 'ult'} i256 $a, 0",
            "$d.minus = sub i256 0, $a",
            "$d.size = select i1 $d.negative, i256 $d.minus, i256 $a",
            "$d.zeros = call i256 @llvm.ctlz(i256 $d.size, i1 0)",
            "$d.shift = call i256 @llvm.usub.sat(i256 128, i256 $d.zeros)",
            "$d.top = lshr i256 $d.size, $d.shift",
            "$d.back = shl i256 $d.top, $d.shift",
            "$d.lost = icmp ne i256 $d.back, $d.size",
            "$d.mark = zext i1 $d.lost to i256",
            "$d.marked = or i256 $d.top, $d.mark",
            "$d.narrow = trunc i256 $d.marked to i128",
            f"$d.digits = uitofp i128 $d.narrow to {working}",
            # Scale by half the power and then double, since 2^128 does not fit.
            "$d.power = shl i256 1, $d.shift",
            "$d.wide_half = lshr i256 $d.power, 1",
            "$d.half = trunc i256 $d.wide_half to i128",
            f"$d.factor = uitofp i128 $d.half to {working}",
            f"$d.once = fmul {working} $d.digits, $d.factor",
            f"$d.twice = fadd {working} $d.once, $d.once",
            "$d.fits = icmp eq i256 $d.shift, 0",
            f"$d.scaled = select i1 $d.fits, {working} $d.digits, {working} $d.twice",
            f"$d.flipped = fneg {working} $d.scaled",
            f"$d.signed = select i1 $d.negative, {working} $d.flipped, {working} $d.scaled",
            f"$d = {'fptrunc' if type is F16 else 'bitcast'} {working} $d.signed to $r",
        ]
    )


def _saturate_wide(type: Type, signed: bool) -> str:
    """LLVM has no saturating conversion to more than 128 bits."""
    bits = 255 if signed else 256
    limit = 2.0**bits if bits < _EXPONENT_LIMITS[type] else float("inf")
    lowest = -limit if signed else 0.0
    return "\n".join(
        [
            f"$d.plain = {'fptosi' if signed else 'fptoui'} $t $a to i256",
            f"$d.high = fcmp oge $t $a, {constant_text(type, limit)}",
            f"$d.low = fcmp ole $t $a, {constant_text(type, lowest)}",
            "$d.nan = fcmp uno $t $a, $a",
            f"$d.top = select i1 $d.high, i256 {I256.wrap(2**bits - 1)}, i256 $d.plain",
            f"$d.both = select i1 $d.low, i256 {-(2**bits) if signed else 0}, i256 $d.top",
            "$d = select i1 $d.nan, i256 0, i256 $d.both",
        ]
    )
