"""Which expressions can be written to, and which variables a function changes."""

from __future__ import annotations

from larva.antril.check import traits, typed
from larva.antril.check.typed import Expr, Local
from larva.antril.check.types import FixedArray, Primitive, borrow_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.antril.check.context import Context
    from larva.antril.check.symbols import Symbol
    from larva.source import Span

_INITIALIZERS = {False: ("constructor", "field_initializer"), True: ("static_initializer", "static_constructor")}


def container(place: Expr) -> Expr | None:
    """The value that `place` is a part of, if it is stored inline in one."""
    if isinstance(place, typed.Field):
        return place.target if place.owner.is_value else None
    if isinstance(place, typed.Element) and isinstance(place.target.type, FixedArray):
        return place.target
    return None


def root(place: Expr) -> Expr:
    while outer := container(place):
        place = outer
    return place


def is_place(value: Expr) -> bool:
    return isinstance(root(value), typed.Variable | typed.Field | typed.Element)


def is_initializing(cx: Context, member: Symbol) -> bool:
    """Whether this code is what gives `member` its first value."""
    function = cx.function
    if function is None or cx.body.parent is not None:
        return False
    return function.outer is member.outer and function.kind in _INITIALIZERS[member.is_static]


def readonly_reason(cx: Context, place: Expr) -> tuple[int, str] | None:
    part: Expr | None = place
    while part:
        if isinstance(part, typed.Field) and part.field.is_readonly and not is_initializing(cx, part.field):
            if part.owner.symbol.is_record:
                return 2070, f"`{part.field.title}` is a field of a record, so it is readonly"
            return 2070, f"`{part.field.title}` is readonly"
        if isinstance(part, typed.Variable) and part.local.borrow and not part.local.borrow.is_mutable:
            return 2072, f"`{part.local.name}` is a read-only borrow"
        part = container(part)
    return None


def write(cx: Context, place: Expr, span: Span) -> bool:
    """Record that `place` is written to. If it cannot be, report that and give false."""
    if place.type.is_invalid:
        return False
    start = root(place)
    if not is_place(place):
        if start is place:
            cx.error(span, 2072, "this cannot be assigned: it is not a variable, field or element")
        else:
            help = "put the value in a variable, change that, and store it back"
            cx.error(span, 2072, f"this would change a temporary copy of `{start.type}`", help)
        return False
    reason = readonly_reason(cx, place)
    if isinstance(place.type, FixedArray):
        reason = 2072, "a `fixed` array is assigned one element at a time"
    elif isinstance(start, typed.Variable) and start.local is cx.this and not start.type.is_value:
        reason = 2072, "`this` can be assigned only in a value"
    if reason:
        cx.error(span, *reason)
        return False
    if isinstance(start, typed.Variable):
        start.local.is_assigned = True
    return True


def take_address(place: Expr, may_write: bool = False) -> None:
    start = root(place)
    if isinstance(start, typed.Variable):
        start.local.is_addressed = True
        start.local.is_assigned |= may_write


def note_receiver(cx: Context, call: typed.Call) -> None:
    """A value's method acts on the variable that it is called on, so remember which that is."""
    receiver = call.receiver
    if receiver is None or traits.is_reference(receiver.type) or isinstance(receiver.type, Primitive):
        return
    start = root(receiver)
    reason = readonly_reason(cx, receiver) if is_place(receiver) else None
    if reason is None:
        if isinstance(start, typed.Variable):
            start.local.calls.append(call)
        return
    call.on_copy = True
    if receiver.type.is_value and not cx.scope.is_library:
        cx.program.readonly_calls.append((call, reason))


def hidden_borrow(cx: Context, place: Expr, span: Span) -> tuple[Expr, Expr]:
    """As `Context.bind`, but a value in a variable is located once rather than copied."""
    if isinstance(place, typed.Variable) and not traits.is_reference(place.type):
        return typed.NOTHING, place
    if traits.is_reference(place.type) or not is_place(place):
        return cx.bind(place, span)
    is_writable = readonly_reason(cx, place) is None and write(cx, place, span)
    take_address(place)
    borrow = typed.AddressOf(borrow_of(place.type, is_writable), place)
    local = Local(span.text, borrow.type, span, cx.body)
    return typed.Bind(local, borrow), typed.Variable(local)
