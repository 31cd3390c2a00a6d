"""The six forms of `loop`, which all become one."""

from __future__ import annotations

from larva.antril.check import calls, folding, names, operators, traits, typed
from larva.antril.check.context import Context, checks
from larva.antril.check.hierarchy import find_members, plain_method
from larva.antril.check.typed import Constant, Declare, Expr, Local, Loop, Stmt, Variable
from larva.antril.check.types import BOOL, I32, Array, FixedArray, Nullable, Type, array_of
from larva.antril.syntax import tree


def _body(cx: Context, loop: Loop, node: tree.Stmt) -> None:
    cx.flow.targets.append(loop)
    cx.open_block()
    statement = cx.statement(node)
    loop.body = typed.Block(node.span, [statement], cx.close_block())
    cx.flow.targets.pop()


def _hidden(cx: Context, value: Expr, node: tree.Node) -> Declare:
    return Declare(cx.declare("", value.type, node.span), value)


def _advance(counter: Local, value: Expr, cannot_wrap: bool) -> Stmt:
    """`counter = value + 1`"""
    one = folding.converted(Constant(I32, 1), counter.type, counter.span)
    following = typed.Operator(counter.type, "+", [value, one], counter.span)
    following.cannot_wrap = cannot_wrap
    counter.is_assigned = True
    return typed.Evaluate(counter.span, typed.Assign(Variable(counter), following))


def _leave_if(loop: Loop, condition: Expr, node: tree.Node) -> Stmt:
    return typed.If(node.span, [(node.span, condition, typed.Break(node.span, loop))])


@checks(tree.While)
def _while(cx: Context, node: tree.While) -> Stmt:
    loop = Loop(node.condition.span, cx.condition(node.condition))
    loop.is_endless = isinstance(node.condition, tree.BoolLiteral) and node.condition.value
    _body(cx, loop, node.body)
    return loop


@checks(tree.DoWhile)
def _do_while(cx: Context, node: tree.DoWhile) -> Stmt:
    loop = Loop(node.span)
    _body(cx, loop, node.body)
    is_done = operators.negation(cx.condition(node.condition), node.condition.span)
    loop.step = [_leave_if(loop, is_done, node.condition)]
    return loop


@checks(tree.For)
def _three_part(cx: Context, node: tree.For) -> Stmt:
    cx.open_block()
    start = cx.statement(node.variable)
    loop = Loop(node.condition.span, cx.condition(node.condition))
    loop.step = [typed.Evaluate(node.step.span, cx.check(node.step))]
    _body(cx, loop, node.body)
    return typed.Block(node.span, [start, loop], cx.close_block())


@checks(tree.CountLoop)
def _counting(cx: Context, node: tree.CountLoop) -> Stmt:
    written = node.variable
    assert written.value
    type = cx.scope.type(written.type)
    if not traits.is_integer(type) and not type.is_invalid:
        type = cx.error(written.type.span, 2005, f"a loop counts with an integer, not with `{type}`").type
    cx.open_block()
    start = cx.expect(written.value, type)
    loop = Loop(written.span)
    if node.stop is None:
        variable = cx.declare(written.name, type, written.name_span)
        loop.is_endless = True
        _body(cx, loop, node.body)
        loop.step = [_advance(variable, Variable(variable), cannot_wrap=False)]
        return typed.Block(node.span, [Declare(variable, start), loop], cx.close_block())

    # A hidden counter runs the loop, so that each pass has a fresh variable for lambdas to capture.
    counter, stop = _hidden(cx, start, written), _hidden(cx, cx.expect(node.stop, type), node.stop)
    variable = cx.declare(written.name, type, written.name_span)
    loop.first = Declare(variable, Variable(counter.local))
    _body(cx, loop, node.body)

    def compared(local: Local, symbol: str) -> Expr:
        return typed.Operator(BOOL, symbol, [Variable(local), Variable(stop.local)], written.span)

    loop.step = [_advance(counter.local, Variable(variable), node.is_inclusive or not variable.is_assigned)]
    statement: Stmt = loop
    if node.is_inclusive:
        loop.step.insert(0, _leave_if(loop, compared(variable, ">="), written))
        statement = typed.If(written.span, [(written.span, compared(counter.local, "<="), loop)])
    else:
        loop.condition = compared(counter.local, "<")
    return typed.Block(node.span, [counter, stop, statement], cx.close_block())


@checks(tree.ForEach)
def _each(cx: Context, node: tree.ForEach) -> Stmt:
    type = cx.scope.type(node.variable.type)
    cx.open_block()
    is_literal = isinstance(node.source, tree.ArrayLiteral)
    source = cx.value(node.source, array_of(type)) if is_literal else names.read_container(cx, node.source)
    walk = _over_array if isinstance(source.type, Array | FixedArray) else _over_iterator
    statements = walk(cx, node, source, type)
    return typed.Block(node.span, statements, cx.close_block())


def _element_loop(cx: Context, node: tree.ForEach, condition: Expr, item: Expr, type: Type) -> Loop:
    written = node.variable
    loop = Loop(written.span, condition)
    if not cx.converts(item, type):
        item = cx.error(written.type.span, 2084, f"the elements are `{item.type}`, which does not convert to `{type}`")
    item = cx.convert(item, type, written.type.span)
    loop.first = Declare(cx.declare(written.name, type, written.name_span), item)
    _body(cx, loop, node.body)
    return loop


def _over_array(cx: Context, node: tree.ForEach, source: Expr, type: Type) -> list[Stmt]:
    assert isinstance(source.type, Array | FixedArray)
    span = node.source.span
    setup, array = _located(cx, source, node.source)
    length = _hidden(cx, typed.Length(I32, array, None, span), node.source)
    index = _hidden(cx, Constant(I32, 0), node.variable)
    more = typed.Operator(BOOL, "<", [Variable(index.local), Variable(length.local)], span)
    item = typed.Element(source.type.element, array, [Variable(index.local)], span, is_in_range=True)
    loop = _element_loop(cx, node, more, item, type)
    loop.step = [_advance(index.local, Variable(index.local), cannot_wrap=True)]
    return [*setup, length, index, loop]


def _located(cx: Context, value: Expr, node: tree.Node) -> tuple[list[Stmt], Expr]:
    """What evaluates `value` once, and what names it afterwards. A `fixed` array stays in the place that holds it."""
    if isinstance(value, typed.Field | typed.Element | Variable) and not traits.is_reference(value.type):
        if isinstance(value, Variable) or value.target is None:
            return [], value
        setup, target = _located(cx, value.target, node)
        if isinstance(value, typed.Field):
            return setup, typed.Field(target, value.field, value.owner, value.span)
        indices = [_hidden(cx, index, node) for index in value.indices]
        return [*setup, *indices], typed.Element(value.type, target, [Variable(i.local) for i in indices], value.span)
    kept = _hidden(cx, value, node)
    return [kept], Variable(kept.local)


def _over_iterator(cx: Context, node: tree.ForEach, source: Expr, type: Type) -> list[Stmt]:
    span = node.source.span
    if source.type.is_invalid or isinstance(source.type, Nullable) or calls.has_method(cx, source.type, "Iterator"):
        made = calls.call_member(cx, source, "Iterator", [], span)
    else:
        made = cx.error(span, 2006, f"a loop cannot walk `{source.type}`: it is no array and has no `Iterator()`")
    if not made.type.is_invalid and not all(find_members(cx.program, made.type, name) for name in ("Next", "Current")):
        made = cx.error(span, 2007, f"an iterator needs `Next() : bool` and `Current`, which `{made.type}` lacks")
    iterator = _hidden(cx, made, node.source)
    variable = Variable(iterator.local)
    more = cx.convert(calls.call_member(cx, variable, "Next", [], span), BOOL, span)
    item = names.read(cx, names.member_of(cx, variable, "Current", span, names.VALUE), span)
    is_disposed = plain_method(cx.program, made.type, "Dispose") is not None
    cx.flow.guards += is_disposed
    loop = _element_loop(cx, node, more, item, type)
    cx.flow.guards -= is_disposed
    if not is_disposed:
        return [iterator, loop]
    dispose = typed.Evaluate(span, calls.call_member(cx, variable, "Dispose", [], span))
    return [iterator, typed.Try(node.span, loop, [], dispose)]
