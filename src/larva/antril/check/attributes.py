"""Attributes: the built-in ones, which steer C interop and layout, and those that programs declare."""

from __future__ import annotations

from larva.antril.check import access, calls, constants, names, traits, typed
from larva.antril.check.symbols import FunctionSymbol, Symbol, TypeSymbol
from larva.antril.check.types import I32, Named, Type
from larva.antril.syntax import tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.antril.check.scope import Scope

_HINTS = ("Inline", "NoInline")
_LIBRARY_ONLY = (
    "Primitive",
    "Where",
    "Addition",
    "Cold",
    "Pure",
    "ReadOnly",
    "NoReturn",
    "Blocking",
    "Lasting",
    "Late",
    "NativeOnly",
)
_CALLED_UNASKED = ("memcpy", "memmove", "memset", "memcmp", "bcmp", "strlen")  # by any compiled code
_PACKS = (0, 1, 2, 4, 8, 16)


class ValueLayout:
    """What `[ValueLayout]` and `[FieldOffset]` say. `offsets` is None unless the layout is explicit."""

    def __init__(self, pack: int = 0, size: int = 0, offsets: list[int] | None = None) -> None:
        self.pack = pack
        self.size = size
        self.offsets = offsets


def check(symbol: Symbol) -> None:
    for attribute in symbol.decl.attributes:
        name = attribute.name.path[-1].removesuffix("Attribute")
        if name in _HINTS or (name in _LIBRARY_ONLY and symbol.is_library):
            continue
        if name == "Import":
            _check_import(symbol, attribute)
        elif name == "Export":
            _check_export(symbol, attribute)
        elif name == "FriendOf" and isinstance(symbol, TypeSymbol):
            for friend in access.friends_written(symbol):
                symbol.scope.type(friend)
        elif name == "Primitive":
            symbol.outside.error(attribute.span, 1058, "only the standard library supplies a primitive's members")
        else:
            _check_declared(symbol.outside, attribute)
    if isinstance(symbol, TypeSymbol):
        value_layout(symbol)
    elif isinstance(symbol, FunctionSymbol):
        _check_external(symbol)
        for parameter in symbol.syntax.parameters:
            for attribute in parameter.attributes:
                _check_declared(symbol.scope, attribute)


def _constant(scope: Scope, node: tree.Expr, type: Type) -> int | float | bytes | None:
    value = constants.evaluate(constants.constant_context(scope, node), node, type)
    return value.value if isinstance(value, typed.Constant) else None


def _attribute_class(scope: Scope, written: tree.NamedType) -> Named | None:
    root = scope.program.system_type("Attribute")
    for name in (written.path[-1], written.path[-1] + "Attribute"):
        candidate = tree.NamedType(written.span, (*written.path[:-1], name), written.path_spans, written.arguments)
        type = scope.type(candidate) if scope.names_type(candidate) else None
        if isinstance(type, Named) and root in type.ancestry:
            return type
    return None


def _check_declared(scope: Scope, attribute: tree.Attribute) -> None:
    type, name = _attribute_class(scope, attribute.name), attribute.name.path[-1]
    if type is None:
        help = scope.suggest(None, name + "Attribute") or scope.suggest(None, name, ("Import", "Export", *_HINTS))
        scope.error(attribute.name.span, 1058, f"`{name}` is no class derived from `System.Attribute`", help)
        return
    cx = constants.constant_context(scope, attribute)
    if not any(_is_typeof(scope, argument) for argument in attribute.arguments):
        cx.in_constant = True
        choice = calls.choose_constructor(cx, type, attribute.arguments, attribute.name.span)
        for value, argument in zip(choice.arguments if choice else (), attribute.arguments, strict=False):
            if not constants.is_constant(value.operand if isinstance(value, typed.Convert) else value):
                cx.error(argument.span, 1091, "an attribute's argument must be a constant or `typeof`")
    for setting in attribute.named:
        meaning = names.member_of(cx, typed.Default(type), setting.name, setting.name_span, names.VALUE)
        if not _is_typeof(scope, setting.value):
            constants.evaluate(cx, setting.value, names.read(cx, meaning, setting.name_span).type)


def _is_typeof(scope: Scope, node: tree.Expr) -> bool:
    return isinstance(node, tree.TypeQuery) and node.keyword == "typeof" and bool(scope.type(node.type))


# C interop


def _text(node: tree.Expr | None) -> str | None:
    """The text of a string literal that can name a C symbol or library."""
    if isinstance(node, tree.StringLiteral) and node.value and b"\0" not in node.value:
        return node.value.decode(errors="replace")
    return None


def import_of(function: FunctionSymbol) -> tuple[str | None, str | None]:
    """The library and the symbol that an `[Import]` names; None for one that is not a literal."""
    attribute = function.attribute("Import")
    assert attribute
    entries = [
        *attribute.arguments[1:],
        *(each.value for each in attribute.named if each.name in ("Entry", "EntryPoint")),
    ]
    symbol = function.name if not entries else _text(entries[0]) if len(entries) == 1 else None
    return _text(attribute.arguments[0] if attribute.arguments else None), symbol


def export_name(function: FunctionSymbol) -> str | None:
    attribute = function.attribute("Export")
    if attribute is None or attribute.named or len(attribute.arguments) > 1:
        return None
    return _text(attribute.arguments[0]) if attribute.arguments else function.name


def _check_import(symbol: Symbol, attribute: tree.Attribute) -> None:
    error = symbol.outside.error
    if not isinstance(symbol, FunctionSymbol) or symbol.kind != "function" or symbol.extension:
        error(symbol.span, 1051, "only a function can be imported")
        return
    if symbol.has_body or symbol.type_parameters:
        error(symbol.span, 1051, f"the import `{symbol.name}` must not be generic, and has `;` for a body")
        return
    unknown = [each for each in attribute.named if each.name not in ("Entry", "EntryPoint")]
    if None in import_of(symbol) or unknown:
        error(
            attribute.span,
            1052,
            "an import names its library, and perhaps its symbol, with literals",
            'write `[Import("library", "symbol")]`',
        )
    elif (name := import_of(symbol)[1]) and name.startswith(("larva.", "llvm.")):
        error(attribute.span, 1052, f"the name `{name}` is reserved for the toolchain")
    for type, written in zip(symbol.parameters, symbol.syntax.parameters, strict=True):
        if not (type.is_invalid or traits.is_c_type(type) or traits.is_c_text(symbol.program, type)):
            error(written.type.span, 1053, f"`{type}` cannot be passed to a C function")
    if symbol.syntax.result and not (symbol.result.is_invalid or traits.is_c_result(symbol.result)):
        help = "return a `u8*` and use `Marshal.PtrToStringUTF8`" if symbol.result is symbol.program.string else None
        error(symbol.syntax.result.span, 1054, f"a C function cannot return `{symbol.result}`", help)


def _check_export(symbol: Symbol, attribute: tree.Attribute) -> None:
    error = symbol.outside.error
    if not isinstance(symbol, FunctionSymbol) or symbol.kind != "function" or symbol.extension:
        error(symbol.span, 1055, "only a function can be exported")
    elif not symbol.is_static or symbol.type_parameters or not symbol.has_body:
        error(symbol.span, 1055, f"the export `{symbol.name}` must be static, not generic, and have a body")
    elif (name := export_name(symbol)) is None:
        error(attribute.span, 1055, "an export's name must be one string literal that is not empty")
    elif name.startswith(("larva_", "larva.", "llvm.")) or name in _CALLED_UNASKED:
        error(attribute.span, 1055, f"the name `{name}` is reserved for the toolchain")
    elif symbol.program.exports.setdefault(name, symbol) is not symbol:
        error(attribute.span, 1055, f"`{name}` is exported twice", 'give one another name: `[Export("name")]`')
    else:
        signature = [*zip(symbol.parameters, (each.type for each in symbol.syntax.parameters), strict=True)]
        for type, written in signature + ([(symbol.result, symbol.syntax.result)] if symbol.syntax.result else []):
            if not type.is_invalid and not traits.is_c_result(type):
                error(written.span, 1056, f"`{type}` is no C type, so it cannot be in an export's signature")


def _check_external(function: FunctionSymbol) -> None:
    error, service = function.outside.error, function.syntax.extern_name
    if function.syntax.is_variadic and not (function.is_import and function.parameters):
        error(function.span, 1051, "only an `[Import]` can end in `...`, after at least one parameter")
    if service is None or function.is_library:
        return
    is_plain = not function.has_body and not function.type_parameters and function.kind == "function"
    if not (is_plain and service.isidentifier() and traits.is_c_signature(function.parameters, function.result)):
        error(function.span, 1051, "an `extern` function names a runtime service, has C types only and no body")


# Layout


def value_layout(symbol: TypeSymbol) -> ValueLayout:
    attribute, scope = symbol.attribute("ValueLayout"), symbol.outside
    type = _attribute_class(scope, attribute.name) if attribute else None
    if attribute is None or type is None or not type.symbol.is_library or len(attribute.arguments) != 1:
        return ValueLayout()
    if symbol.kind != "value" or symbol.type_parameters or traits.holds_reference(symbol.own_type):
        scope.error(attribute.span, 1059, "`ValueLayout` is for a value that is not generic and holds no reference")
        return ValueLayout()
    settings = {each.name: _constant(scope, each.value, I32) for each in attribute.named}
    pack, size = settings.get("Pack") or 0, settings.get("Size") or 0
    assert isinstance(pack, int) and isinstance(size, int)
    if pack not in _PACKS or size < 0:
        scope.error(attribute.span, 1059, "`Pack` is 0, 1, 2, 4, 8 or 16, and `Size` is not negative")
        return ValueLayout()
    is_explicit = _constant(scope, attribute.arguments[0], type.symbol.functions("new")[0].parameters[0]) == 1
    offsets = []
    for field in symbol.fields:
        written = field.attribute("FieldOffset")
        offset = _constant(symbol.scope, written.arguments[0], I32) if written and written.arguments else None
        if is_explicit != (written is not None) or (isinstance(offset, int) and offset < 0):
            scope.error(field.span, 1059, "with `Layout.Explicit`, and only then, each field needs `[FieldOffset(n)]`")
        offsets.append(offset if isinstance(offset, int) else 0)
    return ValueLayout(pack, size, offsets if is_explicit else None)
