"""The typed tree: function bodies with every name resolved, every conversion explicit and most sugar gone.

A generic body is checked once, so types here may mention type parameters. Lowering substitutes them, and then decides
what a conversion, an operator or a dynamic call comes to.
"""

from __future__ import annotations

from larva.antril.check.types import BOOL, ERROR, VOID, Borrow, Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.antril.check.hierarchy import Instance
    from larva.antril.check.symbols import FieldSymbol
    from larva.antril.check.types import Named
    from larva.source import Span

    ConstantValue = int | float | bytes | None


class Local:
    """A variable or parameter. One that is a borrow has the borrowed type, and `borrow` says how."""

    __slots__ = (
        "body", "borrow", "calls", "constant", "is_addressed", "is_assigned", "is_captured", "is_parameter", "name",
        "outlives_yield", "span", "type",
    )  # fmt: skip

    def __init__(self, name: str, type: Type, span: Span, body: Body) -> None:
        self.name = name
        self.borrow = type if isinstance(type, Borrow) else None
        self.type = type.target if isinstance(type, Borrow) else type
        self.span = span
        self.body = body
        self.constant: Expr | None = None
        self.is_parameter = False
        self.is_assigned = False  # after it got its first value, wholly or in part
        self.is_addressed = False
        self.is_captured = False
        self.outlives_yield = False
        self.calls: list[Call] = []  # of methods on it or its parts, which may turn out to change it


class Body:
    """A function or lambda. `result` is None while a lambda's is still to be inferred."""

    __slots__ = ("block", "captures", "element", "parameters", "parent", "result", "returned", "span", "this", "yields")

    def __init__(self, result: Type | None, span: Span, parent: Body | None = None) -> None:
        self.result = result
        self.span = span
        self.parent = parent
        self.this: Local | None = None
        self.parameters: list[Local] = []
        self.block = Block(span, [])
        self.captures: dict[Local, None] = {}
        self.element: Type | None = None  # what an iterator yields
        self.yields: list[Yield] = []
        self.returned: list[Expr] = []  # by its `return` statements


# Expressions


class Expr:
    __slots__ = ("type",)
    is_operand = False

    def __init__(self, type: Type) -> None:
        self.type = type


INVALID = Expr(ERROR)

# Where a constant comes from, which decides how it adapts and folds.
COMPUTED = 0  # known, but not a constant operand
NAMED = 1  # a `const`
WRITTEN = 2  # a literal with a suffix or a cast: folding wraps
EXACT = 3  # a bare literal: folding must fit


class Constant(Expr):
    """A number, bool, enum member, string or null, possibly of a nullable type."""

    __slots__ = ("is_operand", "origin", "value")

    def __init__(self, type: Type, value: ConstantValue, origin: int = COMPUTED) -> None:
        self.type, self.value, self.origin = type, value, origin
        self.is_operand = origin != COMPUTED and type.is_number


TRUE = Constant(BOOL, True)
FALSE = Constant(BOOL, False)


class Default(Expr):
    __slots__ = ()


class SizeOf(Expr):
    __slots__ = ("measured",)

    def __init__(self, type: Type, measured: Type) -> None:
        self.type, self.measured = type, measured


class Variable(Expr):
    __slots__ = ("local",)

    def __init__(self, local: Local) -> None:
        self.type, self.local = local.type, local


class Field(Expr):
    """A field of `owner`; a static one has no `target`."""

    __slots__ = ("field", "owner", "span", "target")

    def __init__(self, target: Expr | None, field: FieldSymbol, owner: Named, span: Span) -> None:
        self.type = field.type.substitute(owner.bindings)
        self.target, self.field, self.owner, self.span = target, field, owner, span


class Element(Expr):
    """An element of an array, a `fixed` field or a pointer. One index into an array of any rank counts row by row."""

    __slots__ = ("indices", "is_in_range", "span", "target")

    def __init__(self, type: Type, target: Expr, indices: list[Expr], span: Span, is_in_range: bool = False) -> None:
        self.type, self.target, self.indices, self.span, self.is_in_range = type, target, indices, span, is_in_range


class Length(Expr):
    """The length of an array or a `fixed` field, or of one dimension of an array."""

    __slots__ = ("dimension", "span", "target")

    def __init__(self, type: Type, target: Expr, dimension: Expr | None, span: Span) -> None:
        self.type, self.target, self.dimension, self.span = type, target, dimension, span


class AddressOf(Expr):
    """A borrow of a place, or a pointer to it."""

    __slots__ = ("place",)

    def __init__(self, type: Type, place: Expr) -> None:
        self.type, self.place = type, place


class FunctionAddress(Expr):
    __slots__ = ("callee",)

    def __init__(self, type: Type, callee: Instance) -> None:
        self.type, self.callee = type, callee


class Call(Expr):
    """A call. With `through`, what runs depends on that type: the receiver's, or the `T` of `T.Name`."""

    __slots__ = ("arguments", "callee", "on_copy", "receiver", "span", "through")

    def __init__(
        self, callee: Instance, receiver: Expr | None, arguments: list[Expr], span: Span, through: Type | None = None
    ) -> None:
        self.type = callee.result
        self.callee, self.receiver, self.arguments, self.span, self.through = callee, receiver, arguments, span, through
        self.on_copy = False  # the receiver is read-only


class Invoke(Expr):
    """A call of a `func` or `func*`."""

    __slots__ = ("arguments", "span", "target")

    def __init__(self, type: Type, target: Expr, arguments: list[Expr], span: Span) -> None:
        self.type, self.target, self.arguments, self.span = type, target, arguments, span


class New(Expr):
    """`new T(...)`. A type parameter's constructor is not known yet."""

    __slots__ = ("arguments", "constructor", "span")

    def __init__(self, type: Type, constructor: Instance | None, arguments: list[Expr], span: Span) -> None:
        self.type, self.constructor, self.arguments, self.span = type, constructor, arguments, span


class Allocate(Expr):
    """The object that a constructor with `: fixed(count)` makes for itself."""

    __slots__ = ("count", "span")

    def __init__(self, type: Type, count: Expr, span: Span) -> None:
        self.type, self.count, self.span = type, count, span


class NewArray(Expr):
    """An array of these lengths, filled row by row with `items` if there are any."""

    __slots__ = ("items", "lengths", "span")

    def __init__(self, type: Type, lengths: list[Expr], items: list[Expr] | None, span: Span) -> None:
        self.type, self.lengths, self.items, self.span = type, lengths, items, span


class Record(Expr):
    """A copy of `original` with some fields replaced, or without one a tuple. No constructor runs."""

    __slots__ = ("fields", "original", "span")

    def __init__(self, type: Type, original: Expr | None, fields: list[tuple[FieldSymbol, Expr]], span: Span) -> None:
        self.type, self.original, self.fields, self.span = type, original, fields, span


class Lambda(Expr):
    __slots__ = ("body",)

    def __init__(self, type: Type, body: Body) -> None:
        self.type, self.body = type, body


class Convert(Expr):
    """Any conversion. With `is_proved`, a `TypeTest` has passed, so it cannot fail."""

    __slots__ = ("is_checked", "is_proved", "operand", "span")

    def __init__(
        self, type: Type, operand: Expr, span: Span, is_checked: bool = False, is_proved: bool = False
    ) -> None:
        self.type, self.operand, self.span, self.is_checked, self.is_proved = type, operand, span, is_checked, is_proved


class TypeTest(Expr):
    """Whether `operand` is, or holds, a `tested` that is not null. With no `tested`: whether it is not null."""

    __slots__ = ("operand", "tested")

    def __init__(self, operand: Expr, tested: Type | None) -> None:
        self.type, self.operand, self.tested = BOOL, operand, tested


class Operator(Expr):
    """A unary or binary operator that the language defines, or that a bound promises."""

    __slots__ = ("cannot_wrap", "is_checked", "operands", "span", "symbol")

    def __init__(self, type: Type, symbol: str, operands: list[Expr], span: Span, is_checked: bool = False) -> None:
        self.type, self.symbol, self.operands, self.span, self.is_checked = type, symbol, operands, span, is_checked
        self.cannot_wrap = False


class Logical(Expr):
    """`a && b && c`, or the same with `||`."""

    __slots__ = ("is_and", "operands")

    def __init__(self, is_and: bool, operands: list[Expr]) -> None:
        self.type, self.is_and, self.operands = BOOL, is_and, operands


class Concatenation(Expr):
    """Strings and i64s, joined in one allocation."""

    __slots__ = ("pieces", "span")

    def __init__(self, type: Type, pieces: list[Expr], span: Span) -> None:
        self.type, self.pieces, self.span = type, pieces, span


class Conditional(Expr):
    __slots__ = ("condition", "otherwise", "then")

    def __init__(self, type: Type, condition: Expr, then: Expr, otherwise: Expr) -> None:
        self.type, self.condition, self.then, self.otherwise = type, condition, then, otherwise


class Assign(Expr):
    """Locates `place`, reads it into `old` if there is one, then stores `value`. With `gives_old` it gives `old`."""

    __slots__ = ("gives_old", "old", "place", "value")

    def __init__(self, place: Expr, value: Expr, old: Local | None = None, gives_old: bool = False) -> None:
        self.type, self.place, self.value, self.old, self.gives_old = place.type, place, value, old, gives_old


class Bind(Expr):
    """Gives `value`, and keeps it in a hidden local for the rest of the expression."""

    __slots__ = ("local", "value")

    def __init__(self, local: Local, value: Expr) -> None:
        self.type, self.local, self.value = value.type, local, value


class Sequence(Expr):
    __slots__ = ("effects", "result")

    def __init__(self, effects: list[Expr], result: Expr) -> None:
        self.type, self.effects, self.result = result.type, effects, result


class Arm:
    """One arm of a switch. `cases` lists the values of the subject that pass `test`, where those are a few integers."""

    __slots__ = ("body", "cases", "hoisted", "test")

    def __init__(self, hoisted: list[Local], test: Expr, cases: list[int] | None, body: Expr | Stmt) -> None:
        self.hoisted, self.test, self.cases, self.body = hoisted, test, cases, body


class SwitchExpr(Expr):
    __slots__ = ("arms", "span", "subject")

    def __init__(self, type: Type, subject: Bind, arms: list[Arm], span: Span) -> None:
        self.type, self.subject, self.arms, self.span = type, subject, arms, span


NOTHING = Default(VOID)


# Statements


class Stmt:
    __slots__ = ("span",)

    def __init__(self, span: Span) -> None:
        self.span = span


class Block(Stmt):
    """`hoisted` are the variables that patterns bind in it. They start as zero."""

    __slots__ = ("hoisted", "statements")

    def __init__(self, span: Span, statements: list[Stmt], hoisted: list[Local] | None = None) -> None:
        self.span, self.statements, self.hoisted = span, statements, hoisted or []


class Declare(Stmt):
    __slots__ = ("local", "value")

    def __init__(self, local: Local, value: Expr) -> None:
        self.span, self.local, self.value = local.span, local, value


class Evaluate(Stmt):
    __slots__ = ("value",)

    def __init__(self, span: Span, value: Expr) -> None:
        self.span, self.value = span, value


class If(Stmt):
    __slots__ = ("branches", "otherwise")

    def __init__(self, span: Span, branches: list[tuple[Span, Expr, Stmt]], otherwise: Stmt | None = None) -> None:
        self.span, self.branches, self.otherwise = span, branches, otherwise


class Loop(Stmt):
    """While `condition` holds: `first`, `body`, then `step`, which is where `continue` goes."""

    __slots__ = ("body", "condition", "first", "has_break", "is_endless", "step")

    def __init__(self, span: Span, condition: Expr = TRUE) -> None:
        self.span, self.condition = span, condition
        self.first: Declare | None = None
        self.body: Stmt = Block(span, [])
        self.step: list[Stmt] = []
        self.is_endless = False
        self.has_break = False


class Switch(Stmt):
    __slots__ = ("arms", "has_break", "has_default", "subject")

    def __init__(self, span: Span, subject: Bind) -> None:
        self.span, self.subject = span, subject
        self.arms: list[Arm] = []
        self.has_default = False
        self.has_break = False


class Break(Stmt):
    __slots__ = ("target",)

    def __init__(self, span: Span, target: Loop | Switch) -> None:
        self.span, self.target = span, target


class Continue(Stmt):
    __slots__ = ("target",)

    def __init__(self, span: Span, target: Loop) -> None:
        self.span, self.target = span, target


class Return(Stmt):
    __slots__ = ("value",)

    def __init__(self, span: Span, value: Expr | None) -> None:
        self.span, self.value = span, value


class Throw(Stmt):
    __slots__ = ("value",)

    def __init__(self, span: Span, value: Expr) -> None:
        self.span, self.value = span, value


class Catch:
    """`thrown` holds the exception for `throw;`, whatever the body does to its own variable."""

    __slots__ = ("body", "thrown")

    def __init__(self, thrown: Local, body: Stmt) -> None:
        self.thrown, self.body = thrown, body


class Try(Stmt):
    __slots__ = ("body", "catches", "cleanup")

    def __init__(self, span: Span, body: Stmt, catches: list[Catch], cleanup: Stmt | None) -> None:
        self.span, self.body, self.catches, self.cleanup = span, body, catches, cleanup


class Yield(Stmt):
    """`is_guarded` says that a `finally` block is pending here."""

    __slots__ = ("is_guarded", "value")

    def __init__(self, span: Span, value: Expr, is_guarded: bool) -> None:
        self.span, self.value, self.is_guarded = span, value, is_guarded


class Delete(Stmt):
    __slots__ = ("value",)

    def __init__(self, span: Span, value: Expr) -> None:
        self.span, self.value = span, value


class Region(Stmt):
    __slots__ = ("body",)

    def __init__(self, span: Span, body: Stmt) -> None:
        self.span, self.body = span, body
