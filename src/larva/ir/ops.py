"""Every operation of the IR, one row each.

A row reads `name`, `operands -> result`, flags. In it `T` is any scalar, `I` an integer or bool, `F` a float and `A` a
`ptr` or `ref`, each the same type wherever it recurs; `U`, `J`, `G` and `B` are a second choice of each. `[x]` is
optional and `...` stands for any further operands. The comment says what `Instr.data` holds.
"""

from __future__ import annotations

PURE = 1  # depends on its operands alone, so it may be dropped, or replaced by a dominating twin
READS = 2  # may be dropped when unused
COMMUTES = 4
ENDS = 8  # the last instruction of a block
FLOATING = 16  # stands in no block and dominates everything
HIGH = 32  # expanded by the passes: back ends never see it
CALLS = 64

OPS: dict[str, Op] = {}


class Op:
    __slots__ = (
        "commutes",
        "is_call",
        "is_floating",
        "is_high",
        "is_pure",
        "is_terminator",
        "must_keep",
        "name",
        "shape",
    )

    def __init__(self, name: str, shape: str, flags: int = 0) -> None:
        self.name = name
        self.shape = shape
        self.is_pure = bool(flags & PURE)
        self.must_keep = not flags & (PURE | READS | FLOATING)
        self.commutes = bool(flags & COMMUTES)
        self.is_terminator = bool(flags & ENDS)
        self.is_floating = bool(flags & FLOATING)
        self.is_high = bool(flags & HIGH)
        self.is_call = bool(flags & CALLS)
        OPS[name] = self

    def __repr__(self) -> str:
        return self.name


CONST = Op("const", "-> T", FLOATING)  # an int as `Type.wrap` gives it, a float, or 0 for a null address
UNDEFINED = Op("undefined", "-> T", FLOATING)  # any bits; the results beside an exception
ADDRESS = Op("address", "-> A", FLOATING)  # the Function or Global
PARAMETER = Op("parameter", "-> T", FLOATING)  # its position; listed in `Function.parameters`
SLOT = Op("slot", "-> ptr", FLOATING)  # the Layout of unzeroed stack memory; listed in `Function.slots`
PHI = Op("phi", "... -> T", READS)  # the predecessor of each operand, each once; listed in `Block.phis`

# Integers wrap. `data` is true on the first three where the front end has proved that the signed result does not.
ADD = Op("add", "I I -> I", PURE | COMMUTES)
SUB = Op("sub", "I I -> I", PURE)
MUL = Op("mul", "I I -> I", PURE | COMMUTES)
# The divisor is not 0, and the signed quotient fits: `Builder.divide` sees to both.
SDIV = Op("sdiv", "I I -> I", PURE)
UDIV = Op("udiv", "I I -> I", PURE)
SREM = Op("srem", "I I -> I", PURE)
UREM = Op("urem", "I I -> I", PURE)
AND = Op("and", "I I -> I", PURE | COMMUTES)
OR = Op("or", "I I -> I", PURE | COMMUTES)
XOR = Op("xor", "I I -> I", PURE | COMMUTES)
# The count is taken modulo the width.
SHL = Op("shl", "I I -> I", PURE)
SSHR = Op("sshr", "I I -> I", PURE)
USHR = Op("ushr", "I I -> I", PURE)
ROTATE_LEFT = Op("rotate_left", "I I -> I", PURE)
LEADING_ZEROS = Op("leading_zeros", "I -> I", PURE)  # of 0 it is the width, as for the next
TRAILING_ZEROS = Op("trailing_zeros", "I -> I", PURE)
POP_COUNT = Op("pop_count", "I -> I", PURE)
BYTE_SWAP = Op("byte_swap", "I -> I", PURE)
MULTIPLY_HIGH = Op("multiply_high", "i64 i64 -> i64", PURE | COMMUTES)  # unsigned
SADD_OVERFLOWS = Op("sadd_overflows", "I I -> bool", PURE | COMMUTES)
UADD_OVERFLOWS = Op("uadd_overflows", "I I -> bool", PURE | COMMUTES)
SSUB_OVERFLOWS = Op("ssub_overflows", "I I -> bool", PURE)
SMUL_OVERFLOWS = Op("smul_overflows", "I I -> bool", PURE | COMMUTES)
UMUL_OVERFLOWS = Op("umul_overflows", "I I -> bool", PURE | COMMUTES)

# Integers and addresses.
EQ = Op("eq", "T T -> bool", PURE | COMMUTES)
NE = Op("ne", "T T -> bool", PURE | COMMUTES)
SLT = Op("slt", "I I -> bool", PURE)
SLE = Op("sle", "I I -> bool", PURE)
ULT = Op("ult", "T T -> bool", PURE)
ULE = Op("ule", "T T -> bool", PURE)

FADD = Op("fadd", "F F -> F", PURE)
FSUB = Op("fsub", "F F -> F", PURE)
FMUL = Op("fmul", "F F -> F", PURE)
FDIV = Op("fdiv", "F F -> F", PURE)
FREM = Op("frem", "F F -> F", PURE)  # C's fmod
FNEG = Op("fneg", "F -> F", PURE)
FABS = Op("fabs", "F -> F", PURE)
SQRT = Op("sqrt", "F -> F", PURE)
FLOOR = Op("floor", "F -> F", PURE)
CEILING = Op("ceiling", "F -> F", PURE)
FTRUNCATE = Op("ftruncate", "F -> F", PURE)
ROUND_EVEN = Op("round_even", "F -> F", PURE)
# With a NaN only `fne` is true.
FEQ = Op("feq", "F F -> bool", PURE | COMMUTES)
FNE = Op("fne", "F F -> bool", PURE | COMMUTES)
FLT = Op("flt", "F F -> bool", PURE)
FLE = Op("fle", "F F -> bool", PURE)

TRUNC = Op("trunc", "I -> J", PURE)
SEXT = Op("sext", "I -> J", PURE)
ZEXT = Op("zext", "I -> J", PURE)
STOF = Op("stof", "I -> F", PURE)
UTOF = Op("utof", "I -> F", PURE)
FTOS = Op("ftos", "F -> I", PURE)  # both truncate and saturate; NaN gives 0
FTOU = Op("ftou", "F -> I", PURE)
FCONVERT = Op("fconvert", "F -> G", PURE)
BITCAST = Op("bitcast", "T -> U", PURE)  # integer <-> float of one width, ptr <-> ref, or address <-> i64 on any target
SELECT = Op("select", "bool T T -> T", PURE)

# Memory. Nothing here needs alignment. The passes add the write barrier and keep objects alive under derived addresses.
OFFSET = Op("offset", "A -> ptr", PURE)  # the bytes to add
INDEX = Op("index", "A i64 -> ptr", PURE)  # (scale, offset): base + index * scale + offset
LOAD = Op("load", "A -> T", READS)  # (offset, alias): see `Alias`
STORE = Op("store", "A T")  # (offset, alias)
MOVE_BYTES = Op("move_bytes", "A B i64")  # to, from, count; may overlap
FILL_BYTES = Op("fill_bytes", "A i8 i64")
COPY = Op("copy", "A B i64", HIGH)  # to, from, count of items; may overlap. The Layout of one item
CLEAR = Op("clear", "A i64", HIGH)  # to, count of items. The Layout of one item
KEEP_ALIVE = Op("keep_alive", "ref")  # the object is reachable up to here

# Objects. Those that take one need it not to be null.
NEW = Op("new", "[i32] -> ref", HIGH | READS)  # the Class; the operand counts its elements and is not negative
NEW_UNZEROED = Op("new_unzeroed", "i32 -> ref", HIGH | READS)  # the Class, which holds no reference
PLACE = Op("place", "ptr [i32] -> ref", HIGH | READS)  # the Class: as `new`, in a slot that the object does not outlive
LENGTH = Op("length", "ref -> i32", PURE)  # the offset of an i32 that is not negative and never changes once read
IS_INSTANCE = Op("is_instance", "ref -> bool", HIGH | PURE)  # the Class or interface
# What these three do depends on the memory mode.
DELETE = Op("delete", "ref", HIGH)
ENTER_REGION = Op("enter_region", "", HIGH)
LEAVE_REGION = Op("leave_region", "", HIGH)

CHECK_NULL = Op("check_null", "ref", HIGH)
CHECK_INDEX = Op("check_index", "I I", HIGH)  # panics unless index < length, unsigned; i32 or i64
PANIC_IF = Op("panic_if", "bool [i64]", HIGH)  # the reason, which the second operand follows in the message
GUARD = Op("guard", "bool ...")  # a Function that never returns: called, out of line, if the first operand is true

CALL = Op("call", "... -> T", CALLS)  # the Function
CALL_INDIRECT = Op("call_indirect", "ptr ... -> T", CALLS)  # the Signature
CALL_METHOD = Op("call_method", "ref ... -> T", CALLS | HIGH)  # the Method; the receiver is the first argument
RESULT = Op("result", "tuple -> T", PURE)  # its position; directly after the call
# What the call threw, or null; after the call and its results. A call without one passes an exception on to the caller.
CATCH = Op("catch", "T -> ref", HIGH)

JUMP = Op("jump", "", ENDS)
BRANCH = Op("branch", "bool", ENDS)  # the outcome to expect, or None; the targets are (if true, if false)
SWITCH = Op("switch", "I", ENDS)  # the distinct case values, for the targets after the first, which is the default
RETURN = Op("return", "...", ENDS)
THROW = Op("throw", "ref", ENDS | HIGH)  # leaves the function
UNREACHABLE = Op("unreachable", "", ENDS)
