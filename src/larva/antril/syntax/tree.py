"""The syntax tree of an Antril file. Each node's docstring shows its source form.

Where a name is optional and absent, its `name_span` is that of the nearest thing written.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from larva.source import SourceFile, Span


class Node:
    __slots__ = ("span",)

    def __init__(self, span: Span) -> None:
        self.span = span


class TypeExpr(Node):
    __slots__ = ()


class Expr(Node):
    __slots__ = ()


class Pattern(Node):
    __slots__ = ()


class Stmt(Node):
    __slots__ = ()


class Bound(Node):
    __slots__ = ()


# Types


class PrimitiveType(TypeExpr):
    """`i32`, `bool`, `void`: a reserved word. `str` and `any` are named types."""

    __slots__ = ("name",)

    def __init__(self, span: Span, name: str) -> None:
        self.span, self.name = span, name


class NamedType(TypeExpr):
    """`A.B.C<X, Y>`, with a span for each name of the path."""

    __slots__ = ("arguments", "path", "path_spans")

    def __init__(
        self, span: Span, path: tuple[str, ...], path_spans: tuple[Span, ...], arguments: Sequence[TypeExpr]
    ) -> None:
        self.span, self.path, self.path_spans = span, path, path_spans
        self.arguments = arguments


class ArrayType(TypeExpr):
    """`T[]`, `T[,]`"""

    __slots__ = ("element", "rank")

    def __init__(self, span: Span, element: TypeExpr, rank: int) -> None:
        self.span, self.element, self.rank = span, element, rank


class FixedArrayType(TypeExpr):
    """`T[24]`"""

    __slots__ = ("element", "length")

    def __init__(self, span: Span, element: TypeExpr, length: Expr) -> None:
        self.span, self.element, self.length = span, element, length


class NullableType(TypeExpr):
    """`T?`"""

    __slots__ = ("target",)

    def __init__(self, span: Span, target: TypeExpr) -> None:
        self.span, self.target = span, target


class PointerType(TypeExpr):
    """`T*`"""

    __slots__ = ("target",)

    def __init__(self, span: Span, target: TypeExpr) -> None:
        self.span, self.target = span, target


class BorrowType(TypeExpr):
    """`&T`, `&mut T`"""

    __slots__ = ("is_mutable", "target")

    def __init__(self, span: Span, target: TypeExpr, is_mutable: bool) -> None:
        self.span, self.target, self.is_mutable = span, target, is_mutable


class TupleType(TypeExpr):
    """`(A, B)`"""

    __slots__ = ("elements",)

    def __init__(self, span: Span, elements: list[TypeExpr]) -> None:
        self.span, self.elements = span, elements


class FunctionType(TypeExpr):
    """`func<A, B> : R`, `func*<A> : R`"""

    __slots__ = ("is_pointer", "parameters", "result")

    def __init__(self, span: Span, parameters: Sequence[TypeExpr], result: TypeExpr | None, is_pointer: bool) -> None:
        self.span, self.parameters, self.result = span, parameters, result
        self.is_pointer = is_pointer


# Expressions. Parentheses leave no node. Chains of binary and postfix operators may be of any length.


class IntegerLiteral(Expr):
    """`7`, `-7`, `9u8`, `'c'`"""

    __slots__ = ("is_character", "suffix", "value")

    def __init__(self, span: Span, value: int, suffix: str | None, is_character: bool) -> None:
        self.span, self.value, self.suffix = span, value, suffix
        self.is_character = is_character


class FloatLiteral(Expr):
    """`2.5`, `-1e9`, `6f32`. `digits` is the exact decimal text, for types wider than `value`."""

    __slots__ = ("digits", "suffix", "value")

    def __init__(self, span: Span, value: float, suffix: str | None, digits: str) -> None:
        self.span, self.value, self.suffix = span, value, suffix
        self.digits = digits


class StringLiteral(Expr):
    """`"text"`, as UTF-8."""

    __slots__ = ("value",)

    def __init__(self, span: Span, value: bytes) -> None:
        self.span, self.value = span, value


class BoolLiteral(Expr):
    """`true`, `false`"""

    __slots__ = ("value",)

    def __init__(self, span: Span, value: bool) -> None:
        self.span, self.value = span, value


class NullLiteral(Expr):
    """`null`"""

    __slots__ = ()


class Hole(Node):
    """`{value,width:format}` in an interpolation."""

    __slots__ = ("format", "value", "width")

    def __init__(self, span: Span, value: Expr, width: Expr | None, format: StringLiteral | None) -> None:
        self.span, self.value, self.width = span, value, width
        self.format = format


class Interpolation(Expr):
    """`$"text {hole}"`. No text part is empty."""

    __slots__ = ("parts",)

    def __init__(self, span: Span, parts: list[StringLiteral | Hole]) -> None:
        self.span, self.parts = span, parts


class Name(Expr):
    """`x`, `F<T>`; also `this`, `base`, the `i32` of `i32.MaxValue`, and an enum member's `declbits` or `allbits`."""

    __slots__ = ("name", "type_arguments")

    def __init__(self, span: Span, name: str, type_arguments: Sequence[TypeExpr]) -> None:
        self.span, self.name, self.type_arguments = span, name, type_arguments


class Member(Expr):
    """`target.name<T>`. `operator` is `.`, `?.` or `->`."""

    __slots__ = ("name", "name_span", "operator", "target", "type_arguments")

    def __init__(
        self, span: Span, target: Expr, operator: str, name: str, name_span: Span, type_arguments: Sequence[TypeExpr]
    ) -> None:
        self.span, self.target, self.operator = span, target, operator
        self.name, self.name_span, self.type_arguments = name, name_span, type_arguments


class Call(Expr):
    """`callee(a, b)`"""

    __slots__ = ("arguments", "callee")

    def __init__(self, span: Span, callee: Expr, arguments: list[Expr]) -> None:
        self.span, self.callee, self.arguments = span, callee, arguments


class Index(Expr):
    """`target[i, j]`"""

    __slots__ = ("arguments", "target")

    def __init__(self, span: Span, target: Expr, arguments: list[Expr]) -> None:
        self.span, self.target, self.arguments = span, target, arguments


class Unary(Expr):
    """`-x`. `operator` is one of `- + ! ~ * & &mut`."""

    __slots__ = ("operand", "operator")

    def __init__(self, span: Span, operator: str, operand: Expr) -> None:
        self.span, self.operator, self.operand = span, operator, operand


class Increment(Expr):
    """`++x`, `x--`. `operator` is `++` or `--`."""

    __slots__ = ("is_prefix", "operand", "operator")

    def __init__(self, span: Span, operator: str, operand: Expr, is_prefix: bool) -> None:
        self.span, self.operator, self.operand = span, operator, operand
        self.is_prefix = is_prefix


class Binary(Expr):
    """`left + right`; also `&&`, `||` and `??`, which alone nests to the right."""

    __slots__ = ("left", "operator", "operator_span", "right")

    def __init__(self, span: Span, operator: str, operator_span: Span, left: Expr, right: Expr) -> None:
        self.span, self.operator, self.operator_span = span, operator, operator_span
        self.left, self.right = left, right


class Range(Expr):
    """`low..high`, `low..=high` outside a loop header or a pattern, where it has no meaning."""

    __slots__ = ("high", "is_inclusive", "low")

    def __init__(self, span: Span, low: Expr, high: Expr, is_inclusive: bool) -> None:
        self.span, self.low, self.high = span, low, high
        self.is_inclusive = is_inclusive


class Assign(Expr):
    """`target = value` (`operator` is None), `target += value` (`operator` is `+`)."""

    __slots__ = ("operator", "target", "value")

    def __init__(self, span: Span, operator: str | None, target: Expr, value: Expr) -> None:
        self.span, self.operator, self.target = span, operator, target
        self.value = value


class Conditional(Expr):
    """`condition ? then : otherwise`"""

    __slots__ = ("condition", "otherwise", "then")

    def __init__(self, span: Span, condition: Expr, then: Expr, otherwise: Expr) -> None:
        self.span, self.condition, self.then = span, condition, then
        self.otherwise = otherwise


class Cast(Expr):
    """`(T)operand`"""

    __slots__ = ("operand", "type")

    def __init__(self, span: Span, type: TypeExpr, operand: Expr) -> None:
        self.span, self.type, self.operand = span, type, operand


class As(Expr):
    """`operand as T`"""

    __slots__ = ("operand", "type")

    def __init__(self, span: Span, operand: Expr, type: TypeExpr) -> None:
        self.span, self.operand, self.type = span, operand, type


class Is(Expr):
    """`operand is pattern`"""

    __slots__ = ("operand", "pattern")

    def __init__(self, span: Span, operand: Expr, pattern: Pattern) -> None:
        self.span, self.operand, self.pattern = span, operand, pattern


class ExprArm(Node):
    """`pattern when guard => value`"""

    __slots__ = ("guard", "pattern", "value")

    def __init__(self, span: Span, pattern: Pattern, guard: Expr | None, value: Expr) -> None:
        self.span, self.pattern, self.guard = span, pattern, guard
        self.value = value


class SwitchExpr(Expr):
    """`subject switch { arms }`"""

    __slots__ = ("arms", "subject")

    def __init__(self, span: Span, subject: Expr, arms: list[ExprArm]) -> None:
        self.span, self.subject, self.arms = span, subject, arms


class NamedValue(Node):
    """`Name = value`, in `with` or an attribute."""

    __slots__ = ("name", "name_span", "value")

    def __init__(self, span: Span, name: str, name_span: Span, value: Expr) -> None:
        self.span, self.name, self.name_span = span, name, name_span
        self.value = value


class With(Expr):
    """`target with { W = 5 }`"""

    __slots__ = ("fields", "target")

    def __init__(self, span: Span, target: Expr, fields: list[NamedValue]) -> None:
        self.span, self.target, self.fields = span, target, fields


class TupleExpr(Expr):
    """`(a, b)`"""

    __slots__ = ("elements",)

    def __init__(self, span: Span, elements: list[Expr]) -> None:
        self.span, self.elements = span, elements


class ArrayLiteral(Expr):
    """`[a, b]`"""

    __slots__ = ("elements",)

    def __init__(self, span: Span, elements: list[Expr]) -> None:
        self.span, self.elements = span, elements


class New(Expr):
    """`new T(a, b)`, `new T`"""

    __slots__ = ("arguments", "type")

    def __init__(self, span: Span, type: TypeExpr, arguments: list[Expr]) -> None:
        self.span, self.type, self.arguments = span, type, arguments


class NewArray(Expr):
    """`new T[rows, columns]`. Both `new T[][n]` and `new T[n][]` have the element `T[]`."""

    __slots__ = ("element", "lengths")

    def __init__(self, span: Span, element: TypeExpr, lengths: list[Expr]) -> None:
        self.span, self.element, self.lengths = span, element, lengths


class TypeQuery(Expr):
    """`sizeof(T)`. `keyword` is `sizeof`, `typeof`, `default` or `nameof`, whose `a.b` is read as a type."""

    __slots__ = ("keyword", "type")

    def __init__(self, span: Span, keyword: str, type: TypeExpr) -> None:
        self.span, self.keyword, self.type = span, keyword, type


class CheckedExpr(Expr):
    """`checked(operand)`, `unchecked(operand)`"""

    __slots__ = ("is_checked", "operand")

    def __init__(self, span: Span, is_checked: bool, operand: Expr) -> None:
        self.span, self.is_checked, self.operand = span, is_checked, operand


class LambdaParameter(Node):
    """`x`, `T x`"""

    __slots__ = ("name", "name_span", "type")

    def __init__(self, span: Span, type: TypeExpr | None, name: str, name_span: Span) -> None:
        self.span, self.type, self.name = span, type, name
        self.name_span = name_span


class Lambda(Expr):
    """`x => value`, `(T x, y) => { }`"""

    __slots__ = ("body", "parameters")

    def __init__(self, span: Span, parameters: list[LambdaParameter], body: Block | Expr) -> None:
        self.span, self.parameters, self.body = span, parameters, body


# Patterns


class AnyPattern(Pattern):
    """`_` (no name), `var x`"""

    __slots__ = ("name", "name_span")

    def __init__(self, span: Span, name: str | None, name_span: Span) -> None:
        self.span, self.name, self.name_span = span, name, name_span


class ConstantPattern(Pattern):
    """`3`, `null`, `"text"`, `i32.MaxValue`, `Limit + 1`"""

    __slots__ = ("value",)

    def __init__(self, span: Span, value: Expr) -> None:
        self.span, self.value = span, value


class NamePattern(Pattern):
    """A lone `A.B`, read both ways, since only name lookup can tell a type test from a constant."""

    __slots__ = ("type", "value")

    def __init__(self, span: Span, type: NamedType, value: Expr) -> None:
        self.span, self.type, self.value = span, type, value


class TypePattern(Pattern):
    """`T x`, or a `T` that can only be a type."""

    __slots__ = ("name", "name_span", "type")

    def __init__(self, span: Span, type: TypeExpr, name: str | None, name_span: Span) -> None:
        self.span, self.type, self.name = span, type, name
        self.name_span = name_span


class RelationalPattern(Pattern):
    """`< value`. `operator` is one of `< <= > >= !=`."""

    __slots__ = ("operator", "value")

    def __init__(self, span: Span, operator: str, value: Expr) -> None:
        self.span, self.operator, self.value = span, operator, value


class RangePattern(Pattern):
    """`low..high`, `low..=high`"""

    __slots__ = ("high", "is_inclusive", "low")

    def __init__(self, span: Span, low: Expr, high: Expr, is_inclusive: bool) -> None:
        self.span, self.low, self.high = span, low, high
        self.is_inclusive = is_inclusive


class PositionalPattern(Pattern):
    """`T(p, q)`, `(p, q)`"""

    __slots__ = ("elements", "type")

    def __init__(self, span: Span, type: TypeExpr | None, elements: list[Pattern]) -> None:
        self.span, self.type, self.elements = span, type, elements


class FieldPattern(Node):
    """`Name: pattern`"""

    __slots__ = ("name", "name_span", "pattern")

    def __init__(self, span: Span, name: str, name_span: Span, pattern: Pattern) -> None:
        self.span, self.name, self.name_span = span, name, name_span
        self.pattern = pattern


class PropertyPattern(Pattern):
    """`T { F: p }`, `{ F: p }`"""

    __slots__ = ("fields", "type")

    def __init__(self, span: Span, type: TypeExpr | None, fields: list[FieldPattern]) -> None:
        self.span, self.type, self.fields = span, type, fields


class NotPattern(Pattern):
    """`not pattern`"""

    __slots__ = ("pattern",)

    def __init__(self, span: Span, pattern: Pattern) -> None:
        self.span, self.pattern = span, pattern


class AndPattern(Pattern):
    """`p and q and r`"""

    __slots__ = ("patterns",)

    def __init__(self, span: Span, patterns: list[Pattern]) -> None:
        self.span, self.patterns = span, patterns


class OrPattern(Pattern):
    """`p or q or r`"""

    __slots__ = ("patterns",)

    def __init__(self, span: Span, patterns: list[Pattern]) -> None:
        self.span, self.patterns = span, patterns


# Statements


class Block(Stmt):
    """`{ statements }`. The empty statement `;` is an empty block."""

    __slots__ = ("statements",)

    def __init__(self, span: Span, statements: list[Stmt]) -> None:
        self.span, self.statements = span, statements


class Local(Stmt):
    """`T x = value;`, `const T x = value;`. One for each declarator, always directly in a block or a loop header."""

    __slots__ = ("is_const", "name", "name_span", "type", "value")

    def __init__(
        self, span: Span, type: TypeExpr, name: str, name_span: Span, value: Expr | None, is_const: bool
    ) -> None:
        self.span, self.type, self.name = span, type, name
        self.name_span, self.value, self.is_const = name_span, value, is_const


class ExprStmt(Stmt):
    """`value;`"""

    __slots__ = ("value",)

    def __init__(self, span: Span, value: Expr) -> None:
        self.span, self.value = span, value


class If(Stmt):
    """`if (a) s else if (b) t else otherwise`: a branch for each condition of the chain."""

    __slots__ = ("branches", "otherwise")

    def __init__(self, span: Span, branches: list[tuple[Expr, Stmt]], otherwise: Stmt | None) -> None:
        self.span, self.branches, self.otherwise = span, branches, otherwise


class While(Stmt):
    """`loop (condition) body`"""

    __slots__ = ("body", "condition")

    def __init__(self, span: Span, condition: Expr, body: Stmt) -> None:
        self.span, self.condition, self.body = span, condition, body


class DoWhile(Stmt):
    """`do body loop (condition);`"""

    __slots__ = ("body", "condition")

    def __init__(self, span: Span, body: Stmt, condition: Expr) -> None:
        self.span, self.body, self.condition = span, body, condition


class For(Stmt):
    """`loop (T i = a; condition; step) body`"""

    __slots__ = ("body", "condition", "step", "variable")

    def __init__(self, span: Span, variable: Local, condition: Expr, step: Expr, body: Stmt) -> None:
        self.span, self.variable, self.condition = span, variable, condition
        self.step, self.body = step, body


class CountLoop(Stmt):
    """`loop (T i = a..stop) body`, also with `in`; endless `loop (T i = a)` has no `stop`. `a` is `variable.value`."""

    __slots__ = ("body", "is_inclusive", "stop", "variable")

    def __init__(self, span: Span, variable: Local, stop: Expr | None, is_inclusive: bool, body: Stmt) -> None:
        self.span, self.variable, self.stop = span, variable, stop
        self.is_inclusive, self.body = is_inclusive, body


class ForEach(Stmt):
    """`loop (T x in source) body`"""

    __slots__ = ("body", "source", "variable")

    def __init__(self, span: Span, variable: Local, source: Expr, body: Stmt) -> None:
        self.span, self.variable, self.source = span, variable, source
        self.body = body


class Arm(Node):
    """`pattern when guard => body`"""

    __slots__ = ("body", "guard", "pattern")

    def __init__(self, span: Span, pattern: Pattern, guard: Expr | None, body: Stmt) -> None:
        self.span, self.pattern, self.guard = span, pattern, guard
        self.body = body


class Switch(Stmt):
    """`switch (subject) { arms }`"""

    __slots__ = ("arms", "subject")

    def __init__(self, span: Span, subject: Expr, arms: list[Arm]) -> None:
        self.span, self.subject, self.arms = span, subject, arms


class Catch(Node):
    """`catch (T name) body`, `catch (T) body`, `catch body`"""

    __slots__ = ("body", "name", "name_span", "type")

    def __init__(self, span: Span, type: TypeExpr | None, name: str | None, name_span: Span, body: Block) -> None:
        self.span, self.type, self.name = span, type, name
        self.name_span, self.body = name_span, body


class Try(Stmt):
    """`try body catches finally cleanup`"""

    __slots__ = ("body", "catches", "cleanup")

    def __init__(self, span: Span, body: Block, catches: list[Catch], cleanup: Block | None) -> None:
        self.span, self.body, self.catches = span, body, catches
        self.cleanup = cleanup


class Return(Stmt):
    """`return value;`, `return;`"""

    __slots__ = ("value",)

    def __init__(self, span: Span, value: Expr | None) -> None:
        self.span, self.value = span, value


class Throw(Stmt):
    """`throw value;`, `throw;`"""

    __slots__ = ("value",)

    def __init__(self, span: Span, value: Expr | None) -> None:
        self.span, self.value = span, value


class Break(Stmt):
    """`break;`"""

    __slots__ = ()


class Continue(Stmt):
    """`continue;`"""

    __slots__ = ()


class Yield(Stmt):
    """`yield value;`, or `yield break;` without a value."""

    __slots__ = ("value",)

    def __init__(self, span: Span, value: Expr | None) -> None:
        self.span, self.value = span, value


class Delete(Stmt):
    """`delete value;`"""

    __slots__ = ("value",)

    def __init__(self, span: Span, value: Expr) -> None:
        self.span, self.value = span, value


class ModeBlock(Stmt):
    """`unsafe body`. `keyword` is `checked`, `unchecked`, `unsafe` or `region`."""

    __slots__ = ("body", "keyword")

    def __init__(self, span: Span, keyword: str, body: Block) -> None:
        self.span, self.keyword, self.body = span, keyword, body


# Parts of declarations


class Attribute(Node):
    """`[A.B(argument, Name = value)]`"""

    __slots__ = ("arguments", "name", "named")

    def __init__(self, span: Span, name: NamedType, arguments: list[Expr], named: list[NamedValue]) -> None:
        self.span, self.name, self.arguments = span, name, arguments
        self.named = named


class Parameter(Node):
    """`[attributes] T name`"""

    __slots__ = ("attributes", "name", "name_span", "type")

    def __init__(self, span: Span, attributes: Sequence[Attribute], type: TypeExpr, name: str, name_span: Span) -> None:
        self.span, self.attributes, self.type = span, attributes, type
        self.name, self.name_span = name, name_span


class WordBound(Bound):
    """`numeric`, `value`, `class`, `enum`, `bitflag enum`, `exception`, ..."""

    __slots__ = ("word",)

    def __init__(self, span: Span, word: str) -> None:
        self.span, self.word = span, word


class TypeBound(Bound):
    """`IComparable<T>`, `Animal`"""

    __slots__ = ("type",)

    def __init__(self, span: Span, type: TypeExpr) -> None:
        self.span, self.type = span, type


class ListBound(Bound):
    """`[u8, i64]`"""

    __slots__ = ("types",)

    def __init__(self, span: Span, types: list[TypeExpr]) -> None:
        self.span, self.types = span, types


class NewBound(Bound):
    """`new(A, B)`"""

    __slots__ = ("parameters",)

    def __init__(self, span: Span, parameters: list[TypeExpr]) -> None:
        self.span, self.parameters = span, parameters


class SizeBound(Bound):
    """`fixed(16)`"""

    __slots__ = ("size",)

    def __init__(self, span: Span, size: int) -> None:
        self.span, self.size = span, size


class CastBound(Bound):
    """`(target)source`, `(target)`"""

    __slots__ = ("source", "target")

    def __init__(self, span: Span, target: TypeExpr, source: NamedType | None) -> None:
        self.span, self.target, self.source = span, target, source


class OperatorBound(Bound):
    """`op ^(T, u8) : T`"""

    __slots__ = ("operator", "parameters", "result")

    def __init__(self, span: Span, operator: str, parameters: list[TypeExpr], result: TypeExpr) -> None:
        self.span, self.operator, self.parameters = span, operator, parameters
        self.result = result


class TypeParameter(Node):
    """`T : bound, bound`. The span is that of the name."""

    __slots__ = ("bounds", "name")

    def __init__(self, span: Span, name: str, bounds: list[Bound]) -> None:
        self.span, self.name, self.bounds = span, name, bounds


class Initializer(Node):
    """A constructor's `: base(a)`, `: (a)` or `: fixed(n)`. `kind` is `base`, `sibling` or `fixed`."""

    __slots__ = ("arguments", "kind")

    def __init__(self, span: Span, kind: str, arguments: list[Expr]) -> None:
        self.span, self.kind, self.arguments = span, kind, arguments


class Import(Node):
    """`import N as alias;` (no name), or one name of `import a, b from N as x, y;`."""

    __slots__ = ("alias", "name", "name_span", "namespace", "namespace_span")

    def __init__(
        self,
        span: Span,
        namespace: tuple[str, ...],
        namespace_span: Span,
        name: str | None,
        name_span: Span,
        alias: str | None,
    ) -> None:
        self.span, self.namespace, self.namespace_span = span, namespace, namespace_span
        self.name, self.name_span, self.alias = name, name_span, alias


# Declarations


class Decl(Node):
    """What all declarations have. The parser fills in what precedes the name once it has made the node.

    `access` is the word written on the declaration or on the label above it, else None. `modifiers` holds the other
    words: `static virtual override final readonly const fixed unsafe extern base record bitflag`. `namespace` is
    that of a top-level declaration, and empty for a member.
    """

    __slots__ = ("access", "attributes", "modifiers", "name", "name_span", "namespace")

    def __init__(self, name: str, name_span: Span) -> None:
        self.span, self.name, self.name_span = name_span, name, name_span
        self.attributes: Sequence[Attribute] = ()
        self.access: str | None = None
        self.modifiers: tuple[str, ...] = ()
        self.namespace: tuple[str, ...] = ()


class TypeDecl(Decl):
    """`class Name<T> : bases { members }`. `kind` is `class`, `value`, `interface`, `attribute` or `exception`.

    The name of an attribute or exception has its suffix already: `exception Late` is named `LateException`.
    """

    __slots__ = ("bases", "kind", "members", "type_parameters")

    def __init__(
        self,
        name: str,
        name_span: Span,
        kind: str,
        type_parameters: Sequence[TypeParameter],
        bases: list[TypeExpr],
        members: list[Decl],
    ) -> None:
        super().__init__(name, name_span)
        self.kind, self.type_parameters, self.bases, self.members = kind, type_parameters, bases, members


class EnumMember(Decl):
    """`Name`, `Name = value`"""

    __slots__ = ("value",)

    def __init__(self, name: str, name_span: Span, value: Expr | None) -> None:
        super().__init__(name, name_span)
        self.value = value


class EnumDecl(Decl):
    """`enum Name : base { members }`"""

    __slots__ = ("base", "members")

    def __init__(self, name: str, name_span: Span, base: TypeExpr | None, members: list[EnumMember]) -> None:
        super().__init__(name, name_span)
        self.base, self.members = base, members


class ExtensionDecl(Decl):
    """`ext<T>(receiver name) { members }`. `name` is the receiver's, and empty if it has none."""

    __slots__ = ("members", "receiver", "type_parameters")

    def __init__(
        self,
        name: str,
        name_span: Span,
        type_parameters: Sequence[TypeParameter],
        receiver: TypeExpr,
        members: list[Decl],
    ) -> None:
        super().__init__(name, name_span)
        self.type_parameters, self.receiver, self.members = type_parameters, receiver, members


class FieldDecl(Decl):
    """`T name = value;`: one declarator of a field or, with the modifier `const`, of a constant."""

    __slots__ = ("type", "value")

    def __init__(self, name: str, name_span: Span, type: TypeExpr, value: Expr | None) -> None:
        super().__init__(name, name_span)
        self.type, self.value = type, value


class PropertyDecl(Decl):
    """`T Name { get; set; }`"""

    __slots__ = ("getter", "setter", "type")

    def __init__(
        self, name: str, name_span: Span, type: TypeExpr, getter: FunctionDecl | None, setter: FunctionDecl | None
    ) -> None:
        super().__init__(name, name_span)
        self.type, self.getter, self.setter = type, getter, setter


class FunctionDecl(Decl):
    """Anything with a body. By `kind`:

    function            `Name<T>(parameters) : result`
    constructor         `new(parameters) : initializer`, named `new`
    static_constructor  `static new()`, named `new`
    destructor          `destroy()` in a type, named `destroy`
    operator            `op +(parameters) : result`, named by its symbol
    conversion          `op (result)(parameter)`, named `op`
    getter, setter      `get`, `set`, so named. The getter's result is the property's type, as is the setter's `value`

    `extern_name` is the string of `extern("name")`. `is_variadic` says that the parameters end in `...`.
    """

    __slots__ = (
        "_body",
        "extern_name",
        "initializer",
        "is_variadic",
        "kind",
        "parameters",
        "result",
        "type_parameters",
    )

    def __init__(self, name: str, name_span: Span, kind: str) -> None:
        super().__init__(name, name_span)
        self.kind = kind
        self.type_parameters: Sequence[TypeParameter] = ()
        self.parameters: Sequence[Parameter] = ()
        self.is_variadic = False
        self.result: TypeExpr | None = None
        self.initializer: Initializer | None = None
        self.extern_name: str | None = None
        self._body: Block | Expr | Callable[[], Block | Expr] | None = None

    @property
    def has_body(self) -> bool:
        return self._body is not None

    @property
    def body(self) -> Block | Expr | None:
        """The block, the expression after `=>`, or None for `;`. The library's are parsed on first use."""
        if callable(self._body):
            self._body = self._body()
        return self._body

    def set_body(self, body: Block | Expr | Callable[[], Block | Expr] | None) -> None:
        self._body = body


class FileTree:
    """A file: its imports, its top-level declarations in order, and each namespace that it opens, even if empty."""

    __slots__ = ("declarations", "file", "imports", "namespaces")

    def __init__(
        self, file: SourceFile, imports: list[Import], declarations: list[Decl], namespaces: list[tuple[str, ...]]
    ) -> None:
        self.file, self.imports, self.declarations, self.namespaces = file, imports, declarations, namespaces
