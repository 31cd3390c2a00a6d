"""What is known at a point of a function because of the code that dominates it."""

from __future__ import annotations

from larva.ir import BOOL, REF, Block, Instr, ops

LESS = "<"  # (LESS, a, b), signed
BELOW = "u<"  # (BELOW, a, b), unsigned
NOT_GREATEST = "<max"  # (NOT_GREATEST, a)
NOT_NEGATIVE = ">=0"  # (NOT_NEGATIVE, a)

NEVER_NULL = frozenset((ops.NEW, ops.NEW_UNZEROED, ops.PLACE, ops.ADDRESS))
_SEARCH_LIMIT = 32
_CONST, _ADDRESS = ops.CONST, ops.ADDRESS


def identity(value: Instr) -> object:
    """A key that equal constants share. Floats are left out: 0.0 equals -0.0."""
    op = value.op
    return value.data if (op is _CONST and not value.type.is_float) or op is _ADDRESS else value


def null_test(condition: Instr) -> Instr | None:
    """The reference that `condition` compares with null."""
    if condition.op is ops.EQ or condition.op is ops.NE:
        left, right = condition.args
        if left.type is REF and right.op is _CONST and not right.data:
            return left
    return None


class Facts(dict[object, object]):
    """For a walk of the dominator tree. A `bool` maps to its value, and a `ref` that is not null to True.

    A key is only ever added, never changed, so leaving a subtree is popping the latest entries.
    """

    __slots__ = ("_sizes",)

    def __init__(self) -> None:
        self._sizes: list[int] = []

    def enter(self, block: Block, depth: int, only_source: Block | None) -> None:
        sizes = self._sizes
        if depth < len(sizes):
            for _ in range(len(self) - sizes[depth]):
                self.popitem()
            del sizes[depth:]
        sizes.append(len(self))
        if only_source:
            last, targets = only_source.instrs[-1], only_source.targets
            if last.op is ops.BRANCH and targets[0] is not targets[1]:
                self.assume(last.args[0], block is targets[0])

    def is_not_null(self, value: Instr) -> bool:
        return value in self or value.op in NEVER_NULL

    def assume(self, condition: Instr, truth: bool) -> None:
        if condition in self:
            return
        self[condition] = truth
        op = condition.op
        if op is ops.SLT or op is ops.SLE:
            low, high = condition.args if truth else reversed(condition.args)
            self.assume_order(low, high, is_strict=truth == (op is ops.SLT))
        elif op is ops.ULT or op is ops.ULE:
            if truth == (op is ops.ULT):
                self.assume_below(*(condition.args if truth else reversed(condition.args)))
        elif (reference := null_test(condition)) and truth == (op is ops.NE):
            self.setdefault(reference, True)

    def assume_order(self, low: Instr, high: Instr, is_strict: bool) -> None:
        if is_strict:
            self.setdefault((LESS, identity(low), identity(high)), True)
            self.setdefault((NOT_GREATEST, low), True)
        if low.op is _CONST and low.data + is_strict >= 0:
            self.setdefault((NOT_NEGATIVE, high), True)

    def assume_below(self, index: Instr, limit: Instr) -> None:
        self.setdefault((BELOW, identity(index), identity(limit)), True)
        if limit.op is ops.LENGTH or (limit.op is _CONST and limit.data >= 0):
            self.assume_order(index, limit, is_strict=True)
            self.setdefault((NOT_NEGATIVE, index), True)


def is_never_negative(value: Instr) -> bool:
    """By induction over phis: a counter that starts at zero or above and grows without overflow."""
    work = [value]
    for each in work:  # grows
        op, args = each.op, each.args
        if each.type is BOOL:  # which would extend to -1
            return False
        if op is ops.PHI or op is ops.SEXT or (op in (ops.ADD, ops.MUL) and each.data):
            work += [arg for arg in args[: _SEARCH_LIMIT + 1] if arg not in work]
            if len(work) > _SEARCH_LIMIT or len(args) > _SEARCH_LIMIT:
                return False
        elif op is ops.AND:
            if args[1].op is not _CONST or args[1].data < 0:
                return False
        elif not (op is ops.LENGTH or op is ops.ZEXT or (op is _CONST and each.data >= 0)):
            return False
    return True


def counts_down_from(value: Instr, length: Instr) -> bool:
    """Whether `value` is a phi that starts below `length`, which is not negative, and shrinks without overflow."""
    return (
        value.op is ops.PHI
        and length.op is ops.LENGTH
        and all(
            arg.op is ops.ADD
            and arg.args[1].op is _CONST
            and arg.args[1].data < 0
            and (arg.args[0] is length or (arg.args[0] is value and arg.data))
            for arg in value.args
        )
    )
