"""The values of `const` declarations and enum members."""

from __future__ import annotations

from larva.antril.check import folding, typed
from larva.antril.check.context import Context
from larva.antril.check.symbols import ConstantSymbol, TypeSymbol
from larva.antril.check.typed import INVALID, Constant, Expr
from larva.antril.check.types import I256, VOID, Type, non_null
from larva.antril.syntax import tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.antril.check.scope import Scope


_MOST_PARTS = 10_000  # each use of a constant repeats its constructor calls


def _is_too_large(value: Expr) -> bool:
    parts = [value]
    for part in parts:
        if isinstance(part, typed.New):
            parts += part.arguments
        elif isinstance(part, typed.Convert):
            parts.append(part.operand)
        if len(parts) > _MOST_PARTS:
            return True
    return False


def is_constant(value: Expr) -> bool:
    if isinstance(value, typed.New):
        return value.type.is_value and all(is_constant(argument) for argument in value.arguments)
    if isinstance(value, typed.Convert):
        return non_null(value.type) is value.operand.type and is_constant(value.operand)
    return isinstance(value, Constant) or value.type.is_invalid


def evaluate(cx: Context, node: tree.Expr, type: Type) -> Expr:
    was_constant, cx.in_constant = cx.in_constant, True
    value = cx.expect(node, type)
    cx.in_constant = was_constant
    if _is_too_large(value):
        return cx.error(node.span, 2152, f"this constant is made of more than {_MOST_PARTS:,} others")
    if is_constant(value):
        return value
    help = "a constant is made of literals, other constants, enum members, operators, casts, `?:` and `nameof`"
    return cx.error(node.span, 1091, "this is not a constant", help)


def declared_value(cx: Context, decl: tree.FieldDecl | tree.Local, type: Type) -> Expr:
    if decl.value is None:
        return cx.error(decl.name_span, 1091, f"the constant `{decl.name}` needs a value")
    return evaluate(cx, decl.value, type)


def constant_context(scope: Scope, node: tree.Node) -> Context:
    cx = Context(scope, typed.Body(VOID, node.span))
    cx.open_block()
    return cx


def value_of(symbol: ConstantSymbol) -> Expr:
    if symbol.value:
        return symbol.value
    if symbol.is_being_evaluated:
        symbol.program.report.error(symbol.span, 1090, f"the value of `{symbol.name}` depends on itself")
        return INVALID
    symbol.is_being_evaluated = True
    cx = constant_context(symbol.outside, symbol.decl)
    if isinstance(symbol.decl, tree.EnumMember):
        value = _enum_member(cx, symbol)
    else:
        assert isinstance(symbol.decl, tree.FieldDecl)
        value = declared_value(cx, symbol.decl, symbol.type)
        if isinstance(value, Constant):
            value = Constant(value.type, value.value, typed.NAMED)
    symbol.value = value
    return value


def enum_members(enum: TypeSymbol) -> list[ConstantSymbol]:
    return [member for member in enum.all_members if isinstance(member, ConstantSymbol)]


def number_of(member: ConstantSymbol) -> int:
    value = value_of(member)
    return value.value if isinstance(value, Constant) and isinstance(value.value, int) else 0


def _special_word(member: ConstantSymbol) -> str | None:
    written = member.written_value
    return written.name if isinstance(written, tree.Name) and written.name in ("declbits", "allbits") else None


def _enum_member(cx: Context, member: ConstantSymbol) -> Expr:
    enum, written, word = member.outer, member.written_value, _special_word(member)
    assert enum
    storage, position = enum.storage, enum.positions[member]
    if enum.payload:
        member.payload = _payload(cx, member, enum.payload)
        number = position
    elif word == "allbits":
        number = storage.wrap(-1)
    elif word == "declbits":
        number = 0
        for other in enum_members(enum):
            number |= 0 if _special_word(other) else number_of(other)
    elif written:
        cx.in_enum_value = True
        value = evaluate(cx, written, I256)
        if not isinstance(value, Constant) or not isinstance(value.value, int):
            return INVALID
        number = value.value
    else:
        number = _counted(enum, position)
    if not storage.holds(number):
        return cx.error((written or member).span, 1019, f"`{member.name}` is {number}, which `{storage}` cannot hold")
    return Constant(member.type, number)


def _counted(enum: TypeSymbol, position: int) -> int:
    """The value of a member that states none."""
    waiting = []
    for index in range(position - 1, -1, -1):
        previous = enum.all_members[index]
        assert isinstance(previous, ConstantSymbol)
        if not _special_word(previous):
            waiting.append(previous)
            if previous.value or previous.written_value:
                break
    number = 0 if enum.is_bitflag else -1
    for previous in reversed(waiting):  # earliest first, so that none of them recurses
        number = number_of(previous)
    return max(number * 2, 1) if enum.is_bitflag else number + 1


def _payload(cx: Context, member: ConstantSymbol, type: Type) -> Expr:
    if member.written_value:
        return evaluate(cx, member.written_value, type)
    if type is cx.program.string:
        return Constant(type, member.name.encode())
    return INVALID if type.is_invalid else cx.error(member.span, 1019, f"`{member.name}` needs `{type}` as its value")


def read(cx: Context, symbol: ConstantSymbol) -> Expr:
    """A use of a constant. In the value of an enum member, other members stand for their numbers."""
    value = value_of(symbol)
    return folding.converted(value, I256, symbol.span) if cx.in_enum_value and value.type.is_enum else value
