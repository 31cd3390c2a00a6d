"""Assignment, compound assignment, `++` and `--`, on variables, properties and indexers."""

from __future__ import annotations

from larva.antril.check import calls, names, operators, places, traits, typed
from larva.antril.check.context import Context, checks
from larva.antril.check.hierarchy import overridden
from larva.antril.check.typed import INVALID, Constant, Expr, Local
from larva.antril.check.types import ERROR, I32, Pointer, Primitive, Type, TypeParameter
from larva.antril.syntax import tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    Update = Callable[[Expr], Expr]
    """Gives the new value from the old one."""

_MOST_DOUBLINGS = 8


@checks(tree.Assign)
def _assign(cx: Context, node: tree.Assign, expected: Type | None) -> Expr:
    if node.operator:
        return _update(cx, node.target, lambda old: _compound(cx, node, old), gives_old=False)
    target = _target(cx, node.target)
    if isinstance(target, tuple):
        return _set_at(cx, *target, node.value)
    if isinstance(target, names.Property):
        bind, value = cx.bind(cx.expect(node.value, target.symbol.type.substitute(target.holder.bindings)), node.span)
        return typed.Sequence([bind, _set(cx, target, value)], value)
    is_writable = places.write(cx, target, node.target.span)
    value = cx.expect(node.value, target.type if is_writable else ERROR)
    return typed.Assign(target, value) if is_writable else INVALID


def _target(cx: Context, node: tree.Expr) -> Expr | names.Property | tuple[Expr, tree.Index]:
    """A place, a property, or something that is indexed through its methods."""
    if isinstance(node, tree.Index):
        container = names.read_container(cx, node.target)
        return calls.element(cx, container, node) or (container, node)
    meaning = names.resolve(cx, node, names.VALUE)
    if isinstance(meaning, Expr | names.Property):
        return meaning
    if isinstance(meaning, names.Methods):
        return cx.error(node.span, 2072, f"`{meaning.name}` is a function, so it cannot be assigned")
    return names.read(cx, meaning, node.span)


def _set(cx: Context, target: names.Property, value: Expr) -> Expr:
    symbol = target.symbol
    if symbol.setter:
        return target.call(cx, symbol.setter, [value])
    above = symbol.getter and "override" in symbol.getter.modifiers and overridden(symbol.getter)
    if above and above.function.property and above.function.outer:  # an override may replace `get` alone
        holder = above.function.outer.instance(above.substitute(target.holder.bindings).arguments)
        return _set(
            cx, names.Property(above.function.property, holder, target.receiver, target.through, target.span), value
        )
    if symbol.field and places.is_initializing(cx, symbol):
        field = typed.Field(target.receiver, symbol.field, target.holder, target.span)
        return typed.Assign(field, value) if places.write(cx, field, target.span) else INVALID
    return cx.error(target.span, 2095, f"the property `{symbol.title}` has no setter")


def _set_at(cx: Context, container: Expr, node: tree.Index, written: tree.Expr) -> Expr:
    call = calls.indexer(cx, container, "SetAt", [*node.arguments, written], node)
    if not isinstance(call, typed.Call):
        return call
    call.arguments[-1], value = cx.bind(call.arguments[-1], node.span)
    return typed.Sequence([call], value)


def _update_target(cx: Context, node: tree.Expr) -> Expr | names.Property | tuple[Expr, tree.Index]:
    """An updated property's receiver is evaluated twice, so each update inside it doubles the code."""
    outside, cx.doublings = cx.doublings, 0
    target = _target(cx, node)
    doublings = cx.doublings + isinstance(target, names.Property)
    cx.doublings = max(outside, doublings)
    if not isinstance(target, names.Property) or doublings != _MOST_DOUBLINGS + 1:
        return target
    message = f"more than {_MOST_DOUBLINGS} updates of properties are nested in each other's receivers"
    return cx.error(node.span, 2151, message, "each receiver is evaluated twice: put it in a variable first")


def _update(cx: Context, node: tree.Expr, update: Update, gives_old: bool) -> Expr:
    target, span = _update_target(cx, node), node.span
    if isinstance(target, Expr):
        if not places.write(cx, target, span):
            return update(INVALID)
        local = Local("", target.type, span, cx.body)
        return typed.Assign(target, update(typed.Variable(local)), local, gives_old)
    if isinstance(target, names.Property):
        bind_old, old = cx.bind(target.call(cx, target.symbol.getter, []), span)
        bind_new, new = cx.bind(update(old), span)
        return typed.Sequence([bind_old, bind_new, _set(cx, target, new)], old if gives_old else new)
    locate, container = places.hidden_borrow(cx, target[0], span)
    read = calls.indexer(cx, container, "At", target[1].arguments, target[1])
    if not isinstance(read, typed.Call):
        return update(INVALID)
    indices = []
    for position in range(read.callee.function.takes_receiver, len(read.arguments)):
        read.arguments[position], index = cx.bind(read.arguments[position], span)
        indices.append(index)
    bind_old, old = cx.bind(read, span)
    bind_new, new = cx.bind(update(old), span)
    store = calls.indexer(cx, container, "SetAt", [*indices, new], target[1])
    return typed.Sequence([locate, bind_old, bind_new, store], old if gives_old else new)


def _compound(cx: Context, node: tree.Assign, old: Expr) -> Expr:
    assert node.operator
    type, span = old.type, node.value.span
    if isinstance(type, Primitive) or traits.is_enum(type) or traits.is_number(type) or type.is_invalid:
        operand = cx.expect(node.value, type)
    else:
        operand = cx.value(node.value, type)
    result = operators.apply(cx, node.operator, old, operand, None, node.target.span, span, node.span)
    return cx.convert(result, type, span)


@checks(tree.Increment)
def _increment(cx: Context, node: tree.Increment, expected: Type | None) -> Expr:
    return _update(cx, node.operand, lambda old: _step(cx, node, old), gives_old=not node.is_prefix)


def _step(cx: Context, node: tree.Increment, old: Expr) -> Expr:
    type, span, symbol = old.type, node.span, node.operator[0]
    if type.is_invalid:
        return INVALID
    if isinstance(type, Pointer) or traits.is_number(type):
        return operators.apply(
            cx, symbol, old, Constant(I32, 1, typed.NAMED), type if type.is_number else None, span, span, span
        )
    declared = operators.declared_operator(cx, node.operator, [old], span)
    if declared:
        return cx.convert(declared, type, span)
    help = "give it a list bound such as `numeric`, or add `T.One`" if isinstance(type, TypeParameter) else None
    return cx.error(span, 2078, f"`{node.operator}` is not defined for `{type}`", help)
