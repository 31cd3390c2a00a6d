"""Lambdas, and the names of functions where a `func` or `func*` is expected."""

from __future__ import annotations

from larva.antril.check import access, statements, traits, typed
from larva.antril.check.context import Context, Flow, checks
from larva.antril.check.hierarchy import Instance
from larva.antril.check.overloads import Deferred
from larva.antril.check.typed import INVALID, Expr
from larva.antril.check.types import ERROR, VOID, Borrow, Func, Type, func_of, non_null
from larva.antril.syntax import tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.antril.check.names import Methods


class _WaitingLambda(Deferred):
    __slots__ = ("node",)

    def __init__(self, node: tree.Lambda) -> None:
        self.type, self.node = ERROR, node

    def takes(self, count: int) -> bool:
        return count == len(self.node.parameters)

    def complete(self, cx: Context, parameters: Sequence[Type] | None, result: Type | None) -> Expr:
        return _lambda(cx, self.node, parameters, result)


class _WaitingMethod(Deferred):
    __slots__ = ("methods", "node")

    def __init__(self, node: tree.Expr, methods: Methods) -> None:
        self.type, self.node, self.methods = ERROR, node, methods

    def takes(self, count: int) -> bool:
        count += len(self.methods.leading)
        return any(len(candidate.function.parameters) == count for candidate in self.methods.candidates)

    def complete(self, cx: Context, parameters: Sequence[Type] | None, result: Type | None) -> Expr:
        node, span = self.node, self.node.span
        if parameters is None:
            only = self.methods.candidates[0]
            if len(self.methods.candidates) > 1 or only.function.scope.own_parameters:
                message = f"cannot tell which `{self.methods.name}` is meant"
                return cx.error(span, 2100, message, "write a lambda with typed parameters")
            parameters = [type.substitute(only.known) for type in only.function.parameters[len(self.methods.leading) :]]
        hidden = [f"${span.start}.{span.end}.{index}" for index in range(len(parameters))]
        arguments: list[tree.Expr] = []
        for name, type in zip(hidden, parameters, strict=True):
            argument = tree.Name(span, name, ())
            operator = isinstance(type, Borrow) and ("&mut" if type.is_mutable else "&")
            arguments.append(tree.Unary(span, operator, argument) if operator else argument)
        written = [tree.LambdaParameter(span, None, name, span) for name in hidden]
        return _lambda(cx, tree.Lambda(span, written, tree.Call(span, node, arguments)), parameters, result)


@checks(tree.Lambda)
def _lambda_expression(cx: Context, node: tree.Lambda, expected: Type | None) -> Expr:
    if expected is None and node is cx.argument:
        return _WaitingLambda(node)
    type = expected and non_null(expected)
    if isinstance(type, Func) and type.is_pointer:
        type = cx.error(node.span, 2084, f"a lambda cannot be `{type}`", "name a static function instead").type
    elif isinstance(type, Func) and len(type.parameters) != len(node.parameters):
        message = f"expected `{type}`, but this lambda has {len(node.parameters)} parameters"
        type = cx.error(node.span, 2084, message).type
    if type and type.is_invalid:
        return _lambda(cx, node, [ERROR] * len(node.parameters), ERROR)
    return _lambda(cx, node, type.parameters, type.result) if isinstance(type, Func) else _lambda(cx, node, None, None)


def _lambda(cx: Context, node: tree.Lambda, parameters: Sequence[Type] | None, result: Type | None) -> Expr:
    outer_body, outer_flow = cx.body, cx.flow
    body = cx.body = typed.Body(result, node.span, outer_body)
    cx.flow = Flow()
    cx.open_block()
    types = []
    for index, written in enumerate(node.parameters):
        if written.type:
            type = cx.scope.declared_type(written.type, allow_borrow=True)
        elif parameters is not None:
            type = parameters[index]
        else:
            help = f"write its type, as in `(i32 {written.name}) => ...`"
            type = cx.error(written.name_span, 2100, f"nothing tells the type of `{written.name}`", help).type
        types.append(type)
        cx.declare_parameter(written.name, type, written.name_span)
    body.block = statements.function_body(cx, node.body, node.span, "this lambda")
    cx.close_block()
    cx.body, cx.flow = outer_body, outer_flow
    body.result = body.result or VOID
    type = func_of(types, body.result)
    return INVALID if type.is_invalid else typed.Lambda(type, body)


def method_value(cx: Context, node: tree.Expr, methods: Methods, expected: Type | None, is_argument: bool) -> Expr:
    """A function's name as a value: a lambda that calls it, or its address."""
    type = expected and non_null(expected)
    waiting = _WaitingMethod(node, methods)
    if isinstance(type, Func):
        return address_of(cx, methods, type) if type.is_pointer else waiting.complete(cx, type.parameters, type.result)
    if type is None and is_argument:
        return waiting
    if type and type.is_invalid:
        return INVALID
    return cx.error(node.span, 2035, f"`{methods.name}` is a function, not a value", f"call it: `{methods.name}(...)`")


def address_of(cx: Context, methods: Methods, expected: Type | None) -> Expr:
    """The `func*` of a static function."""
    found = []
    for candidate in methods.candidates:
        function = candidate.function
        if function.is_static and not function.type_parameters and not function.takes_receiver:
            type = func_of(function.parameters, function.result, is_pointer=True)
            if type is expected or not isinstance(expected, Func):
                found.append((function, type))
    if len(found) != 1:
        wanted = f"exactly the signature `{expected}`" if isinstance(expected, Func) else "no overloads"
        return cx.error(methods.span, 2122, f"`{methods.name}` must be static, not generic, and have {wanted}")
    function, type = found[0]
    access.require(cx.scope, function, methods.span)
    if function.syntax.is_variadic or not traits.is_c_signature(function.parameters, function.result):
        return cx.error(methods.span, 2122, f"`{function.describe()}` has no C signature, so it has no address")
    return typed.FunctionAddress(type, Instance(function, ()))
