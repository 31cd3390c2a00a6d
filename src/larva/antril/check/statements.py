"""Statements, but for loops and `switch`."""

from __future__ import annotations

from larva.antril.check import constants, traits, typed
from larva.antril.check.context import Context, checks
from larva.antril.check.hierarchy import class_of
from larva.antril.check.typed import Local, Stmt
from larva.antril.check.types import ERROR, NULL, VOID, Named, Type
from larva.antril.syntax import tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.source import Span


def function_body(cx: Context, node: tree.Block | tree.Expr, span: Span, title: str) -> typed.Block:
    """The body of the current function or lambda."""
    body = cx.body
    if isinstance(node, tree.Block):
        block = _block(cx, node)
        if body.result and body.result is not VOID and not (body.result.is_invalid or body.element or ends(block)):
            help = "end every path with `return` or `throw`"
            cx.error(span, 2001, f"{title} can end without returning `{body.result}`", help)
        return block
    cx.open_block()
    statement: Stmt
    if body.result is VOID:
        statement = typed.Evaluate(node.span, cx.check(node))
    else:
        value = _returned(cx, node)
        statement = typed.Evaluate(node.span, value) if value.type is VOID else typed.Return(node.span, value)
    return typed.Block(node.span, [statement], cx.close_block())


def _returned(cx: Context, node: tree.Expr) -> typed.Expr:
    body = cx.body
    if body.result:
        written = cx.function.syntax.result if cx.function and not body.parent else None
        return cx.expect(node, body.result, (written.span, "return type declared here") if written else None)
    value = cx.check(node)
    if value.type is NULL:
        value = cx.error(
            node.span, 2081, "`null` does not tell the lambda's result type", "cast it, as in `(str?)null`"
        )
    body.result = value.type
    return value


def ends(statement: Stmt | typed.Expr) -> bool:
    """Whether control never reaches what follows, by the rules of the language."""
    if isinstance(statement, typed.Return | typed.Throw):
        return True
    if isinstance(statement, typed.Block):
        return any(ends(inner) for inner in reversed(statement.statements))
    if isinstance(statement, typed.If):
        otherwise = statement.otherwise
        return otherwise is not None and ends(otherwise) and all(ends(body) for *_, body in statement.branches)
    if isinstance(statement, typed.Loop):
        return statement.is_endless and not statement.has_break
    if isinstance(statement, typed.Switch):
        return statement.has_default and all(ends(arm.body) for arm in statement.arms)
    if isinstance(statement, typed.Try):
        if statement.cleanup and ends(statement.cleanup):
            return True
        return ends(statement.body) and all(ends(catch.body) for catch in statement.catches)
    return isinstance(statement, typed.Region) and ends(statement.body)


@checks(tree.Block)
def _block(cx: Context, node: tree.Block) -> typed.Block:
    cx.open_block()
    statements = [cx.statement(statement) for statement in node.statements]
    return typed.Block(node.span, statements, cx.close_block())


@checks(tree.Local)
def _local(cx: Context, node: tree.Local) -> Stmt:
    type = cx.scope.declared_type(node.type, allow_borrow=not node.is_const)
    if node.is_const:
        value = constants.declared_value(cx, node, type)
        if isinstance(value, typed.Constant):
            value = typed.Constant(value.type, value.value)
        cx.declare(node.name, type, node.name_span).constant = value
        return typed.Block(node.span, [])
    value = cx.expect(node.value, type) if node.value else typed.Default(type)
    local = cx.declare(node.name, type, node.name_span)
    if node.value is None and (local.borrow or not traits.has_zero(type)):
        help = None if local.borrow else f"give it one, or make it `{type}?`"
        cx.error(node.name_span, 2016, f"`{node.name}` needs a value, since `{type}` has no zero", help)
    return typed.Declare(local, value)


@checks(tree.ExprStmt)
def _expression(cx: Context, node: tree.ExprStmt) -> Stmt:
    return typed.Evaluate(node.span, cx.check(node.value))


@checks(tree.If)
def _if(cx: Context, node: tree.If) -> Stmt:
    branches = [(condition.span, cx.condition(condition), cx.statement(body)) for condition, body in node.branches]
    return typed.If(node.span, branches, cx.statement(node.otherwise) if node.otherwise else None)


@checks(tree.Return)
def _return(cx: Context, node: tree.Return) -> Stmt:
    body = cx.body
    is_void = body.result is VOID or body.element is not None
    if node.value is None:
        body.result = body.result or VOID
        if body.result is not VOID and not is_void and not body.result.is_invalid:
            cx.error(node.span, 2008, f"this `return` needs `{body.result}`")
        return typed.Return(node.span, None)
    if is_void:
        cx.check(node.value, ERROR)
        help = "use `yield` to produce an item" if body.element else "declare the result, as in `Name() : i32`"
        cx.error(node.value.span, 2009, "this function returns no value", help)
        return typed.Return(node.span, None)
    value = _returned(cx, node.value)
    if value.type is VOID:
        cx.error(node.value.span, 2009, "this gives no value to return")
    body.returned.append(value)
    return typed.Return(node.span, value)


@checks(tree.Break)
def _break(cx: Context, node: tree.Break) -> Stmt:
    if not cx.flow.targets:
        return typed.Evaluate(node.span, cx.error(node.span, 2010, "`break` is not inside a loop or a switch"))
    target = cx.flow.targets[-1]
    target.has_break = True
    return typed.Break(node.span, target)


@checks(tree.Continue)
def _continue(cx: Context, node: tree.Continue) -> Stmt:
    for target in reversed(cx.flow.targets):
        if isinstance(target, typed.Loop):
            return typed.Continue(node.span, target)
    return typed.Evaluate(node.span, cx.error(node.span, 2011, "`continue` is not inside a loop"))


def _is_instance(type: Type) -> bool:
    return type.is_invalid or class_of(type) is not None or (isinstance(type, Named) and type.is_interface)


@checks(tree.Throw)
def _throw(cx: Context, node: tree.Throw) -> Stmt:
    if node.value is None:
        if cx.flow.caught is None:
            return typed.Throw(node.span, cx.error(node.span, 2013, "a bare `throw;` can stand only inside a `catch`"))
        return typed.Throw(node.span, typed.Variable(cx.flow.caught))
    value = cx.value(node.value)
    if not _is_instance(value.type):
        cx.error(node.value.span, 2012, f"only a class instance can be thrown, not `{value.type}`")
    return typed.Throw(node.span, value)


@checks(tree.Try)
def _try(cx: Context, node: tree.Try) -> Stmt:
    flow = cx.flow
    flow.guards += node.cleanup is not None
    body = _block(cx, node.body)
    catches = [_catch(cx, catch) for catch in node.catches]
    flow.guards -= node.cleanup is not None
    was_in_cleanup, flow.in_cleanup = flow.in_cleanup, True
    cleanup = _block(cx, node.cleanup) if node.cleanup else None
    flow.in_cleanup = was_in_cleanup
    return typed.Try(node.span, body, catches, cleanup)


def _catch(cx: Context, node: tree.Catch) -> typed.Catch:
    type = cx.scope.type(node.type) if node.type else cx.program.any
    if node.type and not _is_instance(type):
        cx.error(node.type.span, 2014, f"only class instances are thrown, so `{type}` is never caught")
    thrown = Local("", type, node.span, cx.body)
    cx.open_block()
    statements: list[Stmt] = []
    if node.name:
        statements.append(typed.Declare(cx.declare(node.name, type, node.name_span), typed.Variable(thrown)))
    outer, cx.flow.caught = cx.flow.caught, thrown
    statements.append(_block(cx, node.body))
    cx.flow.caught = outer
    return typed.Catch(thrown, typed.Block(node.span, statements, cx.close_block()))


@checks(tree.Yield)
def _yield(cx: Context, node: tree.Yield) -> Stmt:
    body, flow = cx.body, cx.flow
    if body.parent or flow.caught or flow.in_cleanup or body.element is None:
        place = (
            "a lambda"
            if body.parent
            else "a `catch`"
            if flow.caught
            else "a `finally`"
            if flow.in_cleanup
            else "this function"
        )
        cx.error(node.span, 2111, f"`yield` cannot stand inside {place}")
        return typed.Evaluate(node.span, cx.check(node.value, ERROR) if node.value else typed.INVALID)
    if node.value is None:
        return typed.Return(node.span, None)
    statement = typed.Yield(node.span, cx.expect(node.value, body.element), flow.guards > 0)
    body.yields.append(statement)
    for local in reversed(cx.live):
        if local.outlives_yield:
            break  # an earlier `yield` has dealt with the rest
        local.outlives_yield = True
        if local.borrow and not local.is_parameter:
            message = f"the borrow `{local.name}` could outlive its variable while the iterator waits"
            cx.error(local.span, 2140, message, "end its block before the `yield`", (node.span, "it waits here"))
    return statement


@checks(tree.Delete)
def _delete(cx: Context, node: tree.Delete) -> Stmt:
    value = cx.value(node.value)
    if not _is_instance(value.type):
        cx.error(node.value.span, 2015, f"only a class instance can be deleted, not `{value.type}`")
    return typed.Delete(node.span, value)


@checks(tree.ModeBlock)
def _mode_block(cx: Context, node: tree.ModeBlock) -> Stmt:
    saved = cx.is_checked, cx.is_unsafe, cx.flow.guards
    if node.keyword == "unsafe":
        cx.is_unsafe = True
    elif node.keyword == "region":
        cx.flow.guards += 1
        cx.program.has_regions = True
    else:
        cx.is_checked = node.keyword == "checked"
    block = _block(cx, node.body)
    cx.is_checked, cx.is_unsafe, cx.flow.guards = saved
    return typed.Region(node.span, block) if node.keyword == "region" else block
