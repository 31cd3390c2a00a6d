"""The state of checking one function, and the entry points that every kind of node goes through."""

from __future__ import annotations

from larva.antril.check import conversions, folding, traits, typed
from larva.antril.check.typed import INVALID, Body, Expr, Local
from larva.antril.check.types import BOOL, NULL, VOID, Borrow, Func, Nullable, Type
from larva.antril.syntax import tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, TypeVar

    from larva.antril.check.names import Methods
    from larva.antril.check.scope import Scope
    from larva.antril.check.symbols import FunctionSymbol
    from larva.source import Span

    Checker = TypeVar("Checker", bound=Callable[..., Any])

_CHECKERS: dict[type[tree.Node], Callable[..., Any]] = {}


def checks(*kinds: type[tree.Node]) -> Callable[[Checker], Checker]:
    """Register the function that checks these kinds of expression, statement or pattern."""

    def register(function: Checker) -> Checker:
        _CHECKERS.update(dict.fromkeys(kinds, function))
        return function

    return register


class Flow:
    """Where jumps can go from the current statement. A lambda starts with a fresh one."""

    __slots__ = ("caught", "guards", "in_cleanup", "targets")

    def __init__(self) -> None:
        self.targets: list[typed.Loop | typed.Switch] = []
        self.caught: Local | None = None
        self.guards = 0  # pending `finally` blocks and regions
        self.in_cleanup = False


class Context:
    def __init__(self, scope: Scope, body: Body, function: FunctionSymbol | None = None) -> None:
        self.scope = scope
        self.program = scope.program
        self.function = function
        self.body = body
        self.this: Local | None = None
        self.flow = Flow()
        self.locals: dict[str, Local] = {}
        self.is_checked = False
        self.is_unsafe = scope.is_unsafe
        self.in_constant = False
        self.in_enum_value = False
        self.argument: tree.Expr | None = None  # the argument being checked, which alone may be a bare borrow
        self.cast_divisions: set[tree.Expr] = set()
        self.method_names: dict[tree.Expr, Methods] = {}  # those that were used as values
        self.doublings = 0  # the most property updates that were met inside each other's receivers
        self.live: list[Local] = []
        self._blocks: list[tuple[int, int, list[Local]]] = []

    def error(
        self, span: Span, code: int, message: str, help: str | None = None, note: tuple[Span, str] | None = None
    ) -> Expr:
        self.program.report.error(span, code, message, help=help, note=note)
        return INVALID

    def warn(self, span: Span, code: int, message: str, help: str) -> None:
        if not self.scope.is_library:
            self.program.report.warning(span, code, message, help=help)

    def require_unsafe(self, span: Span, code: int, what: str) -> None:
        if not self.is_unsafe:
            self.error(span, code, f"{what} needs unsafe code", "put it in an `unsafe { }` block")

    # Nodes

    def check(self, node: tree.Expr, expected: Type | None = None) -> Expr:
        """Type an expression, which may be void. It is not converted to `expected`."""
        result: Expr = _CHECKERS[type(node)](self, node, expected)
        return result

    def value(self, node: tree.Expr, expected: Type | None = None) -> Expr:
        result: Expr = _CHECKERS[type(node)](self, node, expected)
        if result.type is VOID:
            return self.error(node.span, 2084, "expected a value, but this gives none")
        return result

    def typed_value(self, node: tree.Expr) -> Expr:
        return self.require_type(self.value(node), node.span)

    def require_type(self, value: Expr, span: Span) -> Expr:
        """A value whose type will be used as it is, so `null` will not do."""
        if value.type is NULL:
            return self.error(span, 2081, "`null` has no type here", "cast it, as in `(str?)null`")
        return value

    def expect(self, node: tree.Expr, type: Type, note: tuple[Span, str] | None = None) -> Expr:
        return self.convert(self.check(node, type), type, node.span, note)

    def condition(self, node: tree.Expr) -> Expr:
        return self.convert(self.check(node), BOOL, node.span)

    def statement(self, node: tree.Stmt) -> typed.Stmt:
        result: typed.Stmt = _CHECKERS[type(node)](self, node)
        return result

    def pattern(self, node: tree.Pattern, subject: Expr) -> Expr:
        """The test of `subject`, which is cheap to evaluate again. It assigns the pattern's variables."""
        result: Expr = _CHECKERS[type(node)](self, node, subject)
        return result

    # Conversions

    def converts(self, value: Expr, type: Type) -> bool:
        return conversions.value_cost(self.program, value, type) is not None

    def convert(self, value: Expr, type: Type, span: Span, note: tuple[Span, str] | None = None) -> Expr:
        if value.type is type:
            return value
        if value.type.is_invalid or type.is_invalid:
            return INVALID
        if self.converts(value, type):
            return folding.converted(value, type, span)
        if value.type is NULL:
            return self.error(span, 2081, f"`{type}` cannot be null", f"use `{type}?` if it may be absent", note)
        return self.error(span, 2084, f"expected `{type}`, found `{value.type}`", self._hint(value, type, span), note)

    def _hint(self, value: Expr, type: Type, span: Span) -> str | None:
        source = value.type
        text = span.text if span.end - span.start <= 24 and span.text.replace(".", "").isidentifier() else "x"
        if isinstance(source, Nullable) and conversions.cost(self.program, source.target, type) is not None:
            return f"it may be null: unwrap it with `{text} is {source.target} y` or `{text} ?? fallback`"
        if isinstance(type, Borrow) and type.target is source:
            return f"borrow it with `{'&mut ' if type.is_mutable else '&'}{text}`"
        if type is self.program.string and span.text.startswith("'"):
            return "a character literal is a number: a string is written between double quotes"
        if type is self.program.string and (traits.is_number(source) or source.is_enum or source is BOOL):
            return f"convert it with `{text}.ToString()`"
        if type is BOOL and traits.is_number(source):
            return f"compare it, as in `{text} != 0`"
        if isinstance(value, typed.Constant) and source.is_integer and type.is_integer:
            return f"{value.value!r} is outside the range of `{type}`"
        if source is not VOID and not isinstance(type, Func) and conversions.can_cast(self.program, source, type):
            return f"a cast converts it: `({type}){text}`"
        return None

    # Locals

    def open_block(self) -> None:
        self._blocks.append((len(self.live), len(self.body.yields), []))

    def close_block(self) -> list[Local]:
        """End the scope of the innermost block's variables. Gives those that patterns bound."""
        start, earlier_yields, hoisted = self._blocks.pop()
        for local in self.live[start:]:
            if self.locals.get(local.name) is local:
                del self.locals[local.name]
        del self.live[start:]
        for local in hoisted:
            local.outlives_yield = len(self.body.yields) > earlier_yields
        return hoisted

    def declare(self, name: str, type: Type, span: Span) -> Local:
        """A variable of the innermost block. One with an empty name is hidden."""
        local = Local(name, type, span, self.body)
        earlier = self.locals.get(name)
        if earlier:
            code, noun = (2004, "parameter") if earlier.is_parameter else (2003, "variable")
            message = f"there is already a {noun} called `{name}`"
            is_hoisted = any(earlier in hoisted for *_, hoisted in self._blocks)
            reason = "a pattern's variable belongs to the enclosing block" if is_hoisted else "nothing shadows"
            self.error(span, code, message, f"choose another name: {reason}", (earlier.span, "declared here"))
        elif name:
            self.locals[name] = local
        self.live.append(local)
        return local

    def declare_parameter(self, name: str, type: Type, span: Span) -> None:
        local = self.declare(name, type, span)
        local.is_parameter = True
        self.body.parameters.append(local)

    def declare_hoisted(self, name: str, type: Type, span: Span) -> Local:
        local = self.declare(name, type, span)
        local.is_assigned = True
        self._blocks[-1][2].append(local)
        return local

    def bind(self, value: Expr, span: Span) -> tuple[typed.Bind, Expr]:
        """An expression that evaluates `value` once, and one that gives it again afterwards."""
        local = Local("", value.type, span, self.body)
        return typed.Bind(local, value), typed.Variable(local)

    def use(self, local: Local, span: Span) -> Expr:
        if local.constant:
            return local.constant
        if local.body is not self.body:
            self._capture(local, span)
        return typed.Variable(local)

    def _capture(self, local: Local, span: Span) -> None:
        if local.borrow:
            message = f"a lambda cannot capture the borrow `{local.name}`: it could outlive the variable"
            self.error(span, 2140, message, "copy it into a local first")
        elif local is self.this and local.type.is_value:
            self.error(span, 2104, "a lambda cannot capture a value's `this`", "copy what it needs into locals first")
        elif local.is_parameter and local.body.element and not self.scope.is_library:
            message = f"a lambda cannot capture `{local.name}`, a parameter of an iterator"
            self.error(span, 2105, message, "copy it into a local first")
        local.is_captured = True
        body: Body | None = self.body
        while body and body is not local.body and local not in body.captures:
            body.captures[local] = None
            body = body.parent
