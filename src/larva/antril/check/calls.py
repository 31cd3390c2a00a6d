"""Calls, member access, indexing and `new`."""

from __future__ import annotations

from larva.antril.check import folding, lambdas, names, overloads, traits, typed
from larva.antril.check.context import Context, checks
from larva.antril.check.hierarchy import find_members
from larva.antril.check.names import CALLEE, VALUE, Methods
from larva.antril.check.overloads import Candidate, Choice
from larva.antril.check.typed import INVALID, Expr
from larva.antril.check.types import (
    BOOL,
    F32,
    F64,
    I32,
    NULL,
    VOID,
    Array,
    Borrow,
    FixedArray,
    Func,
    Named,
    Nullable,
    Pointer,
    Primitive,
    Type,
    TypeParameter,
    nullable_of,
    pointer_to,
    spell_all,
)
from larva.antril.syntax import tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from larva.antril.check.overloads import Argument
    from larva.source import Span


@checks(tree.Name, tree.Member)
def _name_or_member(cx: Context, node: tree.Name | tree.Member, expected: Type | None) -> Expr:
    if isinstance(node, tree.Member) and node.operator == "?.":
        return _if_present(
            cx,
            node,
            lambda value: names.read(cx, names.member_of(cx, value, node.name, node.name_span, VALUE), node.span),
        )
    is_argument = node is cx.argument
    # A method value's receiver is checked again in the lambda that calls it: nested ones must not redo both checks.
    meaning = cx.method_names.get(node) or names.resolve(cx, node, VALUE)
    if isinstance(meaning, typed.Variable):
        if meaning.local.borrow and isinstance(expected, Borrow):  # a borrow is passed on as it is
            meaning.local.is_assigned |= expected.is_mutable
            return typed.AddressOf(meaning.local.borrow, meaning)
        return meaning
    if isinstance(meaning, Methods):
        cx.method_names[node] = meaning
        return lambdas.method_value(cx, node, meaning, expected, is_argument)
    return names.read(cx, meaning, node.span)


def _if_present(cx: Context, node: tree.Member, use: Callable[[Expr], Expr]) -> Expr:
    """`x?.M`: `use` is applied to `x` unless that is null."""
    subject = cx.value(node.target)
    if not isinstance(subject.type, Nullable):
        if not subject.type.is_invalid:
            cx.error(node.target.span, 2041, f"`?.` needs a nullable, but `{subject.type}` is never null", "use `.`")
        return use(INVALID)
    bind, bound = cx.bind(subject, node.span)
    result = use(typed.Convert(subject.type.target, bound, node.span, is_proved=True))
    if result.type.is_invalid:
        return INVALID
    type = VOID if result.type is VOID else nullable_of(result.type)
    present = folding.converted(result, type, node.span)
    return typed.Conditional(type, typed.TypeTest(bind, None), present, typed.Default(type))


@checks(tree.Call)
def _call(cx: Context, node: tree.Call, expected: Type | None) -> Expr:
    callee = node.callee
    if not isinstance(callee, tree.Member):
        return _call_meaning(cx, names.resolve(cx, callee, CALLEE), node.arguments, callee.span, expected)

    def call_on(receiver: Expr) -> Expr:
        if isinstance(receiver.type, Array) and callee.name == "GetLength" and len(node.arguments) == 1:
            return typed.Length(I32, receiver, cx.expect(node.arguments[0], I32), callee.name_span)
        meaning = names.member_of(cx, receiver, callee.name, callee.name_span, CALLEE)
        if isinstance(meaning, Methods):
            meaning.type_arguments = callee.type_arguments
        return _call_meaning(cx, meaning, node.arguments, callee.name_span, expected)

    if callee.operator == "?.":
        return _if_present(cx, callee, call_on)
    if callee.name == "GetLength" and callee.operator == "." and not _is_base(callee.target):
        container = names.resolve(cx, callee.target, names.CONTAINER)
        if isinstance(container, Expr | names.Property):
            return call_on(names.read(cx, container, callee.target.span))
    return _call_meaning(cx, names.resolve(cx, callee, CALLEE), node.arguments, callee.name_span, expected)


def _is_base(node: tree.Expr) -> bool:
    return isinstance(node, tree.Name) and node.name == "base"


def _call_meaning(
    cx: Context, meaning: names.Meaning, arguments: Sequence[Argument], span: Span, expected: Type | None
) -> Expr:
    if isinstance(meaning, Methods):
        return call_methods(cx, meaning, arguments, expected)
    if isinstance(meaning, Type) and not meaning.is_invalid:
        target = cx.error(span, 2045, f"`{meaning}` is a type, not a function", f"write `new {meaning}(...)`")
    else:
        target = names.read(cx, meaning, span)
    type = target.type
    if isinstance(type, Func) and len(arguments) == len(type.parameters):
        if type.is_pointer:
            cx.require_unsafe(span, 2120, "calling a `func*`")
        values = [_argument(cx, *pair, span) for pair in zip(arguments, type.parameters, strict=True)]
        return typed.Invoke(type.result, target, values, span)
    overloads.discard(cx, arguments)
    if isinstance(type, Func):
        return cx.error(span, 2056, f"`{type}` takes {len(type.parameters)} arguments, not {len(arguments)}")
    if isinstance(type, Nullable) and isinstance(type.target, Func):
        return cx.error(span, 2040, "this function may be null", f"unwrap it first: `x is {type.target} f`")
    return INVALID if type.is_invalid else cx.error(span, 2055, f"`{type}` cannot be called")


def _argument(cx: Context, argument: Argument, type: Type, span: Span) -> Expr:
    return cx.expect(argument, type) if isinstance(argument, tree.Expr) else cx.convert(argument, type, span)


def call_methods(cx: Context, methods: Methods, arguments: Sequence[Argument], expected: Type | None = None) -> Expr:
    choice = overloads.choose(cx, methods, arguments, expected)
    if choice is None:
        return INVALID
    candidate, span = choice.candidate, methods.span
    function, receiver, through = candidate.function, candidate.receiver, candidate.through
    if candidate.on_this and not function.is_static:
        if cx.this is None:
            return cx.error(span, 2046, f"`{function.name}` is a method of an instance, and there is none here")
        receiver = cx.use(cx.this, span)
        through = receiver.type
    if function.syntax.is_variadic:
        for index in range(len(function.parameters), len(arguments)):
            choice.arguments[index] = _promoted(cx, choice.arguments[index], span)
    return names.make_call(cx, choice.instance, receiver, choice.arguments, through, span)


def _promoted(cx: Context, value: Expr, span: Span) -> Expr:
    """An argument that matches `...`, after C's default promotions."""
    type, storage = value.type, folding.storage(value.type)
    if type is NULL:
        return typed.Constant(pointer_to(VOID), None)
    if not (type.is_invalid or traits.is_c_type(type) or traits.is_c_text(cx.program, type)):
        return cx.error(span, 1053, f"`{type}` cannot be passed to a C function")
    if type is BOOL:
        return typed.Conditional(I32, value, typed.Constant(I32, 1), typed.Constant(I32, 0))
    if type is F32 or (storage and storage.bits < 32):
        return folding.converted(value, F64 if type is F32 else I32, span)
    return value


def call_member(cx: Context, receiver: Expr, name: str, arguments: Sequence[Argument], span: Span) -> Expr:
    """`receiver.name(arguments)`, for the methods that the language calls by name."""
    return _call_meaning(cx, names.member_of(cx, receiver, name, span, CALLEE), arguments, span, None)


def has_method(cx: Context, type: Type, name: str) -> bool:
    return bool(find_members(cx.program, type, name)) or names.has_extension(cx, type, name)


# Indexing


@checks(tree.Index)
def _index(cx: Context, node: tree.Index, expected: Type | None) -> Expr:
    target = names.read_container(cx, node.target)
    return element(cx, target, node) or indexer(cx, target, "At", node.arguments, node)


def element(cx: Context, target: Expr, node: tree.Index) -> Expr | None:
    """The element of an array or pointer; None for a type that is indexed through its methods."""
    type = target.type
    if not isinstance(type, Array | FixedArray | Pointer):
        return None
    rank = type.rank if isinstance(type, Array) else 1
    if len(node.arguments) != rank:
        overloads.discard(cx, node.arguments)
        return cx.error(node.span, 2043, f"`{type}` takes {rank} {'index' if rank == 1 else 'indexes'}")
    indices = []
    for argument in node.arguments:
        index = cx.value(argument, I32)
        if not traits.is_integer(index.type) and not index.type.is_invalid:
            help = "cast it: `(i32)x`" if index.type.is_enum or index.type.is_number else None
            index = cx.error(argument.span, 2044, f"an index must be an integer, not `{index.type}`", help)
        indices.append(cx.convert(index, I32, argument.span) if rank > 1 else index)
    if isinstance(type, Pointer):
        return names.dereference(cx, target, node.span, indices[0])
    return typed.Element(type.element, target, indices, node.span)


def indexer(cx: Context, target: Expr, method: str, arguments: Sequence[Argument], node: tree.Index) -> Expr:
    type = target.type
    if type.is_invalid or isinstance(type, Nullable) or has_method(cx, type, method):
        return call_member(cx, target, method, arguments, node.span)
    overloads.discard(cx, arguments)
    if method == "SetAt" and has_method(cx, type, "At"):
        return cx.error(node.span, 2072, f"the elements of `{type}` cannot be assigned: it has no `SetAt`")
    return cx.error(node.target.span, 2042, f"`{type}` cannot be indexed")


# Construction


@checks(tree.New)
def _new(cx: Context, node: tree.New, expected: Type | None) -> Expr:
    type, span = cx.scope.type(node.type), node.type.span
    if isinstance(type, TypeParameter):
        for parameters in type.bounds.constructors:
            if len(parameters) == len(node.arguments):
                arguments = [cx.expect(*pair) for pair in zip(node.arguments, parameters, strict=True)]
                return typed.New(type, None, arguments, span)
        written = spell_all(cx.value(argument).type for argument in node.arguments)
        return cx.error(span, 2062, f"`{type}` has no such constructor", f"add the bound `new({written})`")
    if (isinstance(type, Primitive | Nullable) or type.is_enum) and not node.arguments:
        return typed.Default(type)
    if isinstance(type, Named) and not (
        type.is_enum or type.is_interface or type.symbol.is_abstract or type.symbol.is_static_class
    ):
        choice = choose_constructor(cx, type, node.arguments, span)
        return typed.New(type, choice.instance, choice.arguments, span) if choice else typed.Default(type)
    overloads.discard(cx, node.arguments)
    if isinstance(type, Named) and type.symbol.is_static_class:
        return cx.error(span, 2060, f"`{type}` is a static class, so it has no instances")
    if isinstance(type, Named) and type.is_reference:
        noun = "an interface" if type.is_interface else "a base class"
        return cx.error(span, 2061, f"`{type}` is {noun}: make an instance of a class that derives from it")
    return INVALID if type.is_invalid else cx.error(span, 2062, f"`{type}` has no constructor", "use a cast")


def choose_constructor(cx: Context, type: Named, arguments: Sequence[Argument], span: Span) -> Choice | None:
    candidates = [Candidate(constructor, type.bindings) for constructor in type.symbol.functions("new")]
    return overloads.choose(cx, Methods(f"new {type}", span, candidates), arguments, None)
