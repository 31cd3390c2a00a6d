"""What SSE2 lacks: rounding, saturating and unsigned conversions, and all arithmetic on `f16` and `f128`."""

from __future__ import annotations

from larva.backend.x64.legalise import FLOAT_ARITHMETIC, ROUNDINGS
from larva.ir import ops
from larva.ir.module import Instr, constant
from larva.ir.types import BOOL, F16, F32, F64, F128, I16, I32, I64, I128, I256, Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from larva.backend.x64.legalise.operations import Expander
    from larva.ir.ops import Op

# How the helpers' names spell each type.
_MODES = {F16: "hf", F32: "sf", F64: "df", F128: "tf", I64: "di", I128: "ti"}
_QUAD_ARITHMETIC = {
    ops.FADD: "__addtf3",
    ops.FSUB: "__subtf3",
    ops.FMUL: "__multf3",
    ops.SQRT: "sqrtf128",
}
_QUAD_COMPARISONS = {
    ops.FEQ: ("__eqtf2", ops.EQ),
    ops.FNE: ("__netf2", ops.NE),
    ops.FLT: ("__lttf2", ops.SLT),
    ops.FLE: ("__letf2", ops.SLE),
}
_REMAINDERS = {F32: "fmodf", F64: "fmod", F128: "fmodf128"}
_FRACTION_BITS = {F32: 23, F64: 52, F128: 112}


def _through_f32(code: Expander, instr: Instr) -> Instr:
    """An `f32` has so many more digits than an `f16` that rounding twice does no harm."""
    args = [code.emit(ops.FCONVERT, F32, arg) if arg.type is F16 else arg for arg in instr.args]
    if instr.type is not F16:
        return code.emit(instr.op, instr.type, *args)
    return code.emit(ops.FCONVERT, F16, code.emit(instr.op, F32, *args))


def _arithmetic(code: Expander, instr: Instr) -> Instr:
    if instr.args[0].type is F16:
        return _through_f32(code, instr)
    if instr.op is ops.FREM:
        return code.call(_REMAINDERS[instr.type], instr.type, *instr.args)
    if instr.op is ops.FDIV:
        return _divide_quads(code, *instr.args)
    if instr.type is not BOOL:
        return code.call(_QUAD_ARITHMETIC[instr.op], F128, *instr.args)
    name, relation = _QUAD_COMPARISONS[instr.op]
    return code.compare(relation, code.call(name, I32, *instr.args), 0)


def _divide_quads(code: Expander, left: Instr, right: Instr) -> Instr:
    """The helper goes wrong where the quotient underflows, so a tiny one is worked out at a larger scale."""
    tops = [code.resize(code.binary(ops.USHR, code.emit(ops.BITCAST, I128, x), 112), I32) for x in (left, right)]
    above, below = [code.binary(ops.AND, top, 0x7FFF) for top in tops]
    is_tiny = code.compare(ops.SLT, code.binary(ops.SUB, above, below), -16200)
    up, down = [code.select(is_tiny, constant(F128, 2.0**power), constant(F128, 1)) for power in (512, -512)]
    return code.binary(ops.FMUL, code.call("__divtf3", F128, code.binary(ops.FMUL, left, up), right), down)


def _convert(code: Expander, instr: Instr) -> Instr:
    value, before, after = instr.args[0], instr.args[0].type, instr.type
    if before is after:
        return value
    if before is F16 and after is not F32:
        return _through_f32(code, instr)
    name = f"__{'extend' if before.bits < after.bits else 'trunc'}{_MODES[before]}{_MODES[after]}2"
    if code.unit.settings.target.os == "macos":  # where the oldest helpers take and give an `f16` as an integer
        if before is F16:
            return code.call(name, after, code.emit(ops.BITCAST, I16, value))
        if after is F16 and before is not F128:
            return code.emit(ops.BITCAST, F16, code.call(name, I16, value))
    return code.call(name, after, value)


def _round(code: Expander, instr: Instr) -> Instr:
    """A sum with a large enough power of two has no room for a fraction, and is rounded to the nearest even."""
    op, type, value = instr.op, instr.type, instr.args[0]
    if type is F16:
        return _through_f32(code, instr)
    large = constant(type, 2.0 ** _FRACTION_BITS[type])
    size = code.unary(ops.FABS, value)
    sign = code.binary(ops.XOR, size, value)
    whole = code.binary(ops.FSUB, code.binary(ops.FADD, size, large), large)
    if op is not ops.ROUND_EVEN:
        near, exact = (whole, size) if op is ops.FTRUNCATE else (code.binary(ops.OR, whole, sign), value)
        is_past = code.compare(ops.FLT, near, exact) if op is ops.CEILING else code.compare(ops.FLT, exact, near)
        step = code.select(is_past, constant(type, 1 if op is ops.CEILING else -1), constant(type, 0))
        whole = code.binary(ops.FADD, near, step)
    return code.select(code.compare(ops.FLT, size, large), code.binary(ops.OR, whole, sign), value)


def _from_integer(code: Expander, instr: Instr) -> Instr:
    value, type, signed = instr.args[0], instr.type, instr.op is ops.STOF
    if type is F16:
        return _through_f32(code, instr)
    if value.type.bits < 64:
        return code.emit(ops.STOF, type, code.resize(value, I64, signed))
    if value.type is I256:
        if not signed:
            return _from_u256(code, value, type)
        is_negative = code.compare(ops.SLT, value, 0)
        size = _from_u256(code, code.select(is_negative, code.negate(value), value), type)
        return code.select(is_negative, code.unary(ops.FNEG, size), size)
    if value.type is I128 and type is F128:  # both halves are exact, so only their sum is rounded
        high = code.emit(instr.op, F128, code.resize(code.binary(ops.USHR, value, 64), I64))
        low = code.emit(ops.UTOF, F128, code.resize(value, I64))
        return code.binary(ops.FADD, code.binary(ops.FMUL, high, 2.0**64), low)
    if value.type is I128 or type is F128:
        return code.call(f"__float{'' if signed else 'un'}{_MODES[value.type]}{_MODES[type]}", type, value)
    # Half of a number with its top bit set rounds the same way, if it keeps a trace of the lowest bit.
    is_large = code.compare(ops.SLT, value, 0)
    half = code.binary(ops.OR, code.binary(ops.USHR, value, 1), code.binary(ops.AND, value, 1))
    result = code.emit(ops.STOF, type, code.select(is_large, half, value))
    return code.select(is_large, code.binary(ops.FADD, result, result), result)


def _from_u256(code: Expander, value: Instr, type: Type) -> Instr:
    """Converts the top 128 significant bits, the lowest of which is set if any below them is."""
    upper = code.resize(code.binary(ops.USHR, value, 128), I128)
    shift = code.binary(ops.SUB, constant(I128, 128), code.unary(ops.LEADING_ZEROS, upper))
    top = code.binary(ops.USHR, value, code.resize(shift, I256))
    is_inexact = code.compare(ops.NE, code.binary(ops.SHL, top, code.resize(shift, I256)), value)
    result = code.emit(ops.UTOF, type, code.binary(ops.OR, code.resize(top, I128), code.resize(is_inexact, I128)))
    half = code.binary(ops.USHR, shift, 1)
    for power in (half, code.binary(ops.SUB, shift, half)):
        scale = code.emit(ops.UTOF, type, code.binary(ops.SHL, constant(I128, 1), power))
        result = code.binary(ops.FMUL, result, scale)
    return result


def _to_integer(code: Expander, instr: Instr) -> Instr:
    value, type, signed = instr.args[0], instr.type, instr.op is ops.FTOS
    if value.type is F16:
        return _through_f32(code, instr)
    if value.type is F32 and type.bits > 64:  # so that the limits can be written
        value = code.emit(ops.FCONVERT, F64, value)
    limit = 1 << type.bits - signed
    result = _truncate(code, value, type, signed)
    result = code.select(code.compare(ops.FLE, constant(value.type, limit), value), constant(type, limit - 1), result)
    if not signed:
        return code.select(code.compare(ops.FLE, constant(value.type, 0), value), result, constant(type, 0))
    if type not in (I32, I64) or value.type is F128:  # the instruction gives the lowest number by itself
        result = code.select(code.compare(ops.FLT, value, -limit), constant(type, -limit), result)
    return code.select(code.compare(ops.FLE, value, value), result, constant(type, 0))


def _truncate(code: Expander, value: Instr, type: Type, signed: bool) -> Instr:
    """The integer part, if it fits."""
    if type is I256:
        size = code.unary(ops.FABS, value)
        high = _truncate(code, code.binary(ops.FMUL, size, 2.0**-128), I128, signed=False)
        rest = code.binary(ops.FSUB, size, code.binary(ops.FMUL, code.emit(ops.UTOF, value.type, high), 2.0**128))
        low = code.resize(_truncate(code, rest, I128, signed=False), I256)
        result = code.binary(ops.OR, code.binary(ops.SHL, code.resize(high, I256), 128), low)
        return code.select(code.compare(ops.FLT, value, 0), code.negate(result), result) if signed else result
    if type is I128 or value.type is F128:
        wide = I128 if type is I128 else I64
        name = f"__fix{'' if signed else 'uns'}{_MODES[value.type]}{_MODES[wide]}"
        return code.resize(code.call(name, wide, value), type)
    result = code.emit(ops.FTOS, I32 if type is I32 and signed else I64, value, data=True)
    if type is I64 and not signed:  # from 2 ** 63 on, the instruction gives just the top bit
        rest = code.emit(ops.FTOS, I64, code.binary(ops.FSUB, value, 2.0**63), data=True)
        return code.binary(ops.OR, result, code.binary(ops.AND, rest, code.binary(ops.SSHR, result, 63)))
    return code.resize(result, type)


RULES: dict[Op, Callable[[Expander, Instr], Instr]] = {
    **dict.fromkeys((*FLOAT_ARITHMETIC, ops.FREM), _arithmetic),
    **dict.fromkeys(ROUNDINGS, _round),
    **dict.fromkeys((ops.STOF, ops.UTOF), _from_integer),
    **dict.fromkeys((ops.FTOS, ops.FTOU), _to_integer),
    ops.FCONVERT: _convert,
}
