"""Who may name what."""

from __future__ import annotations

from larva.antril.check.hierarchy import overridden
from larva.antril.check.symbols import FunctionSymbol, PropertySymbol, Symbol, TypeSymbol
from larva.antril.check.types import Named
from larva.antril.syntax import tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.antril.check.scope import Scope
    from larva.source import Span


def allows(scope: Scope, symbol: Symbol, span: Span) -> bool:
    """Whether code in `scope`, written at `span`, can see `symbol`."""
    word = symbol.access
    if word == "public":
        return True
    if word == "internal":
        return symbol.is_library == scope.is_library
    if word == "file":
        return symbol.span.file.path == span.file.path
    home = symbol.outer
    if home is None:
        if isinstance(symbol, FunctionSymbol) and symbol.extension:
            return scope.extension is symbol.extension
        return symbol.is_library == scope.is_library and symbol.namespace == scope.namespace
    user = scope.owner
    while user:
        if user is home:
            return True
        if word == "inherited" and any(ancestor.symbol is home for ancestor in user.own_type.ancestry):
            return True
        if word == "friendly" and (_befriends(user, home) or _befriends(home, user)):
            return True
        user = user.outer
    return _overrides_visible(scope, symbol, span)


def _overrides_visible(scope: Scope, symbol: Symbol, span: Span) -> bool:
    """An override cannot hide a member that the same object shows through its base class."""
    function = symbol.getter if isinstance(symbol, PropertySymbol) else symbol
    if not isinstance(function, FunctionSymbol) or "override" not in function.modifiers:
        return False
    above = overridden(function)
    return above is not None and allows(scope, above.function, span)


def _befriends(symbol: TypeSymbol, other: TypeSymbol) -> bool:
    return any(
        isinstance(friend, Named) and friend.symbol is other
        for written in friends_written(symbol)
        for friend in [symbol.scope.type(written)]
    )


def friends_written(symbol: TypeSymbol) -> list[tree.TypeExpr]:
    """The types that the `[FriendOf]` attributes of `symbol` name."""
    found: list[tree.TypeExpr] = []
    for attribute in symbol.decl.attributes:
        for argument in attribute.arguments if attribute.name.path[-1] == "FriendOf" else ():
            if isinstance(argument, tree.TypeQuery):
                found.append(argument.type)
                continue
            steps = []
            while isinstance(argument, tree.Member):
                steps.append((argument.name, argument.name_span))
                argument = argument.target
            if isinstance(argument, tree.Name):
                path, spans = zip((argument.name, argument.span), *reversed(steps), strict=True)
                found.append(tree.NamedType(spans[0].to(spans[-1]), path, spans, ()))
    return found


def report(scope: Scope, symbol: Symbol, span: Span) -> None:
    state = {"file": "private to its file", "inherited": "visible only to derived classes"}.get(symbol.access)
    message = f"the {symbol.noun} `{symbol.title}` is {state or symbol.access}"
    code = 1400 if isinstance(symbol, TypeSymbol) else 1401
    if symbol.is_library:
        scope.program.report.error(span, code, message)
        return
    help = "members are private by default: put `public:` above it" if symbol.decl.access is None else None
    scope.program.report.error(span, code, message, note=(symbol.span, "declared here"), help=help)


def require(scope: Scope, symbol: Symbol, span: Span) -> None:
    if symbol.access != "public" and not allows(scope, symbol, span):
        report(scope, symbol, span)
