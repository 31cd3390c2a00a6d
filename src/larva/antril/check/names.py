"""What a name or a member access stands for: a value, a property, methods, a type or a namespace."""

from __future__ import annotations

from larva.antril.check import access, bounds, constants, places, traits, typed
from larva.antril.check.hierarchy import Instance, find_members, member_holders
from larva.antril.check.inference import Inference
from larva.antril.check.overloads import Candidate
from larva.antril.check.scope import did_you_mean, spell_container
from larva.antril.check.symbols import ConstantSymbol, FieldSymbol, FunctionSymbol, PropertySymbol, Symbol, TypeSymbol
from larva.antril.check.typed import INVALID, Expr
from larva.antril.check.types import (
    ERROR,
    I32,
    PRIMITIVES,
    VOID,
    Array,
    FixedArray,
    Named,
    Nullable,
    Pointer,
    Type,
    TypeParameter,
    non_null,
)
from larva.antril.syntax import tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.antril.check.context import Context
    from larva.antril.check.program import Namespace
    from larva.source import Span

# How a name is used, which decides what it is looked up as first.
VALUE, CALLEE, CONTAINER = range(3)


class Methods:
    """The functions that a name could call. An extension's receiver is among `leading`, ahead of the arguments."""

    __slots__ = ("candidates", "leading", "name", "span", "type_arguments")

    def __init__(self, name: str, span: Span, candidates: list[Candidate], leading: Sequence[Expr] = ()) -> None:
        self.name = name
        self.span = span
        self.candidates = candidates
        self.leading = leading
        self.type_arguments: Sequence[tree.TypeExpr] = ()


class Property:
    __slots__ = ("holder", "receiver", "span", "symbol", "through")

    def __init__(
        self, symbol: PropertySymbol, holder: Named, receiver: Expr | None, through: Type | None, span: Span
    ) -> None:
        self.symbol = symbol
        self.holder = holder
        self.receiver = receiver
        self.through = through
        self.span = span

    def call(self, cx: Context, accessor: FunctionSymbol | None, arguments: list[Expr]) -> Expr:
        if accessor is None:
            return INVALID  # validation reports a property without `get`
        access.require(cx.scope, accessor, self.span)
        return make_call(cx, Instance(accessor, self.holder.parts), self.receiver, arguments, self.through, self.span)


if TYPE_CHECKING:
    Meaning = Expr | Property | Methods | Type | Namespace


def make_call(
    cx: Context, callee: Instance, receiver: Expr | None, arguments: list[Expr], through: Type | None, span: Span
) -> Expr:
    """A call that is dynamic if the callee is, unless `through` is None, as for `base.M()`."""
    function = callee.function
    if not (function.is_virtual or (function.in_interface and isinstance(through, TypeParameter))):
        through = None
    if function.is_abstract and through is None:
        return cx.error(span, 2048, f"`{function.title}` has no body to call")
    call = typed.Call(callee, receiver, arguments, span, through)
    if receiver:
        places.note_receiver(cx, call)
    return call


def resolve(cx: Context, node: tree.Expr, role: int) -> Meaning:
    if isinstance(node, tree.Name):
        meaning = _name(cx, node, role)
    elif isinstance(node, tree.Member) and node.operator != "?.":
        meaning = _member(cx, node, role)
    else:
        return cx.value(node)
    if isinstance(meaning, Methods):
        meaning.type_arguments = node.type_arguments
    elif node.type_arguments and isinstance(meaning, Expr | Property) and meaning is not INVALID:
        return cx.error(node.span, 1012, f"`{node.name}` takes no type arguments")
    return meaning


def read(cx: Context, meaning: Meaning, span: Span) -> Expr:
    """The value of a meaning, or an error if it has none."""
    if isinstance(meaning, Expr):
        if isinstance(meaning.type, FixedArray):
            return cx.error(span, 2043, "a `fixed` array can be used only by index and `Length`")
        return meaning
    if isinstance(meaning, Property):
        return meaning.call(cx, meaning.symbol.getter, [])
    if isinstance(meaning, Methods):
        return cx.error(span, 2035, f"`{meaning.name}` is a function, not a value", f"call it: `{meaning.name}()`")
    if meaning is ERROR:
        return INVALID
    noun = "namespace" if isinstance(meaning, tuple) else "type"
    return cx.error(span, 2035, f"`{spell_container(meaning)}` is a {noun}, not a value")


def read_container(cx: Context, node: tree.Expr) -> Expr:
    """A value that is about to be indexed or looked into, which a `fixed` array may be."""
    meaning = resolve(cx, node, VALUE)
    return meaning if isinstance(meaning, Expr) else read(cx, meaning, node.span)


# Bare names


def _name(cx: Context, node: tree.Name, role: int) -> Meaning:
    name, span, scope = node.name, node.span, cx.scope
    local = cx.locals.get(name)
    if local:
        return cx.use(local, span)
    if name == "this" and cx.this:
        return cx.use(cx.this, span)
    if name in PRIMITIVES:
        return scope.primitive(name, span)
    members = own_members(cx, name)
    is_variable = bool(members) and not isinstance(members[0][0], FunctionSymbol | TypeSymbol)
    methods = _callable_by_name(cx, node, members) if role == CALLEE else None
    if methods:
        return methods
    if is_variable and not (role == CONTAINER and _is_type_instead(cx, node, members[0][0])):
        return _own_variable(cx, *members[0], span)
    constant = _in_namespaces(cx, name, ConstantSymbol)
    if constant:
        return _variable(cx, scope.choose(constant, span), None, None, None, span)
    methods = _callable_by_name(cx, node, members) if role == VALUE else None
    return methods or scope.find(None, name, span, node.type_arguments) or _unknown_name(cx, node, role)


def _in_namespaces(cx: Context, name: str, kind: type[Symbol]) -> list[Symbol]:
    for level in cx.scope.file.levels(cx.scope.namespace, name):
        found = [entry for entry in level if isinstance(entry, kind)]
        if found:
            return found
    return []


def own_members(cx: Context, name: str) -> list[tuple[Symbol, Named]]:
    owner = cx.scope.owner
    return visible_members(cx, cx.scope.enclosing_type(owner), name) if owner else []


def names_constant(cx: Context, name: str) -> bool:
    is_own = any(isinstance(member, ConstantSymbol) for member, _ in own_members(cx, name))
    return is_own or bool(_in_namespaces(cx, name, ConstantSymbol))


def _is_type_instead(cx: Context, node: tree.Name, member: Symbol) -> bool:
    """In static code, an instance field does not hide a type of the same name."""
    written = tree.NamedType(node.span, (node.name,), (node.span,), node.type_arguments)
    return not member.is_static and cx.this is None and cx.scope.names_type(written)


def _callable_by_name(cx: Context, node: tree.Name, members: list[tuple[Symbol, Named]]) -> Methods | None:
    candidates = [
        Candidate(member, holder.bindings, on_this=True)
        for member, holder in members
        if isinstance(member, FunctionSymbol)
    ]
    functions = _in_namespaces(cx, node.name, FunctionSymbol)
    candidates += [Candidate(function, {}) for function in functions if isinstance(function, FunctionSymbol)]
    if candidates:
        return Methods(node.name, node.span, candidates)
    extension, function = cx.scope.extension, cx.function
    if extension and function and not members:
        body = cx.body
        while body.parent:
            body = body.parent
        if any(member.name == node.name for member in extension.members):
            receiver = cx.use(body.parameters[0], node.span) if function.takes_receiver else None
            return _extensions(cx, cx.scope.type(extension.receiver), receiver, node.name, node.span)
    return None


def _own_variable(cx: Context, member: Symbol, holder: Named, span: Span) -> Meaning:
    if member.is_static:
        return _variable(cx, member, holder, None, None, span)
    if cx.this is None:
        return cx.error(span, 2034, f"`{member.name}` belongs to an instance, and there is none here")
    this = cx.use(cx.this, span)
    return _variable(cx, member, holder, this, this.type, span)


def _unknown_name(cx: Context, node: tree.Name, role: int) -> Expr:
    name, scope = node.name, cx.scope
    if name in ("this", "base"):
        where = "is used as `base.Member`" if cx.this else "exists only in an instance member"
        return cx.error(node.span, 2033, f"`{name}` {where}")
    if _in_namespaces(cx, name, FieldSymbol):
        return INVALID  # reported at its declaration
    nearby = [*cx.locals]
    outer = scope.owner
    if outer:
        nearby += _member_names(cx, scope.enclosing_type(outer), node.span)
    help = None
    while outer and help is None:
        help = f"write `{outer.name}.{name}`" if outer.members(name) else None
        outer = outer.outer
    code, noun = (2045, "function") if role == CALLEE else (2033, "name")
    return cx.error(node.span, code, f"unknown {noun} `{name}`", help or scope.suggest(None, name, nearby))


def _member_names(cx: Context, type: Type, span: Span) -> list[str]:
    return [
        name
        for holder in member_holders(cx.program, type)
        for name in holder.symbol.member_names
        if any(access.allows(cx.scope, member, span) for member in holder.symbol.members(name))
    ]


def _variable(
    cx: Context, member: Symbol, holder: Named | None, receiver: Expr | None, through: Type | None, span: Span
) -> Meaning:
    """A field, property or constant."""
    access.require(cx.scope, member, span)
    if isinstance(member, ConstantSymbol):
        return constants.read(cx, member)
    if isinstance(member, FieldSymbol) and holder:
        return typed.Field(receiver, member, holder, span)
    if isinstance(member, PropertySymbol) and holder:
        return Property(member, holder, receiver, through, span)
    return INVALID


# Members


def _member(cx: Context, node: tree.Member, role: int) -> Meaning:
    target = node.target
    if isinstance(target, tree.Name) and target.name == "base" and cx.this and "base" not in cx.locals:
        return _base_member(cx, cx.use(cx.this, target.span), node, role)
    container = resolve(cx, target, CONTAINER)
    if isinstance(container, tuple):
        return _namespace_member(cx, container, node, node.name_span, role)
    if isinstance(container, Type):
        return _static_member(cx, container, node, role)
    type = (
        container.symbol.type
        if isinstance(container, Property)
        else container.type
        if isinstance(container, Expr)
        else None
    )
    if isinstance(target, tree.Name) and isinstance(type, Named) and type.symbol.name == target.name:
        # `Color Color` is a variable, yet `Color.Red` still means the type's member.
        found = find_members(cx.program, type, node.name)
        if found and all(member.is_static for member, _ in found):
            return _static_member(cx, type, node, role)
    receiver = container if isinstance(container, Expr) else read(cx, container, target.span)
    if node.operator == "->":
        receiver = dereference(cx, receiver, target.span)
    return member_of(cx, receiver, node.name, node.name_span, role)


def dereference(cx: Context, pointer: Expr, span: Span, index: Expr | None = None) -> Expr:
    type = pointer.type
    if type.is_invalid:
        return INVALID
    if not isinstance(type, Pointer) or type.target is VOID:
        return cx.error(span, 2066, f"expected a pointer to something, found `{type}`")
    cx.require_unsafe(span, 2067, "reading or writing through a pointer")
    return typed.Element(type.target, pointer, [index or typed.Constant(I32, 0)], span)


def _namespace_member(
    cx: Context, namespace: Namespace, node: tree.Member | tree.Name, span: Span, role: int
) -> Meaning:
    name = node.name
    level = cx.scope.file.level(namespace, name)
    functions = [Candidate(entry, {}) for entry in level if isinstance(entry, FunctionSymbol)]
    if functions and role != CONTAINER:
        return Methods(name, span, functions)
    found = [entry for entry in level if isinstance(entry, ConstantSymbol)]
    if found:
        return _variable(cx, cx.scope.choose(found, span), None, None, None, span)
    inner = cx.scope.find(namespace, name, span, node.type_arguments)
    if inner:
        return inner
    message = f"the namespace `{spell_container(namespace)}` has no `{name}`"
    return cx.error(span, 2045 if role == CALLEE else 2033, message, cx.scope.suggest(namespace, name))


def _static_member(cx: Context, type: Type, node: tree.Member, role: int) -> Meaning:
    name, span = node.name, node.name_span
    if type.is_invalid:
        return INVALID
    found = visible_members(cx, type, name)
    if not found:
        return _extensions(cx, type, None, name, span) or _no_member(cx, type, name, span, role)
    member, holder = found[0]
    if isinstance(member, TypeSymbol):
        return cx.scope.find(holder, name, span, node.type_arguments) or INVALID
    statics = [(each, its_holder) for each, its_holder in found if each.is_static]
    if not statics:
        code = 2046 if isinstance(member, FunctionSymbol) else 2034
        return cx.error(span, code, f"`{member.title}` belongs to an instance, not to the type")
    if isinstance(member, FunctionSymbol):
        return _methods(name, span, statics, None, type)
    return _variable(cx, member, holder, None, type, span)


def _methods(
    name: str, span: Span, found: list[tuple[Symbol, Named]], receiver: Expr | None, through: Type | None
) -> Methods:
    candidates = [
        Candidate(member, holder.bindings, receiver, through)
        for member, holder in found
        if isinstance(member, FunctionSymbol)
    ]
    return Methods(name, span, candidates)


def member_of(cx: Context, receiver: Expr, name: str, span: Span, role: int) -> Meaning:
    type = receiver.type
    if type.is_invalid:
        return INVALID
    found = visible_members(cx, type, name)
    built_in = _built_in_member(receiver, name, span)
    if role == CALLEE or not (found or built_in):
        extensions = None if _hide_extensions(cx, found) else _extensions(cx, type, receiver, name, span)
        if extensions:
            return extensions
    if not found:
        return built_in or _no_member(cx, type, name, span, role)
    member, holder = found[0]
    instance_members = [(each, its_holder) for each, its_holder in found if not each.is_static]
    if not instance_members:
        return cx.error(span, 2047, f"`{member.title}` is static", f"write `{type}.{name}`")
    if isinstance(member, FunctionSymbol):
        return _methods(name, span, instance_members, receiver, type)
    return _variable(cx, member, holder, receiver, type, span)


def _hide_extensions(cx: Context, found: list[tuple[Symbol, Named]]) -> bool:
    """Instance methods do, but for those that Larva adds to Antril's library: programs have written their own."""
    return any(
        isinstance(member, FunctionSymbol)
        and not member.is_static
        and not (member.is_library and not cx.scope.is_library and member.attribute("Addition"))
        for member, _ in found
    )


def visible_members(cx: Context, type: Type, name: str) -> list[tuple[Symbol, Named]]:
    """As `find_members`. What the library keeps to itself does not exist for a program, so it hides nothing."""
    found = find_members(cx.program, type, name)
    if cx.scope.is_library:
        return found
    return [pair for pair in found if not pair[0].is_library or pair[0].access in ("public", "inherited")]


def _built_in_member(receiver: Expr, name: str, span: Span) -> Expr | None:
    type = receiver.type
    if isinstance(type, Nullable):
        if type.target.is_reference:
            return None
        if name == "HasValue":
            return typed.TypeTest(receiver, None)
        return typed.Convert(type.target, receiver, span) if name == "Value" else None
    if name == "Rank" and isinstance(type, Array):
        return typed.Sequence([receiver], typed.Constant(I32, type.rank))
    is_length = name == "Length" and isinstance(type, Array | FixedArray)
    return typed.Length(I32, receiver, None, span) if is_length else None


def _base_member(cx: Context, this: Expr, node: tree.Member, role: int) -> Meaning:
    assert isinstance(this.type, Named)
    for parent in [*this.type.ancestry[1:2], *this.type.interfaces]:
        found = [pair for pair in find_members(cx.program, parent, node.name) if not pair[0].is_static]
        found = [pair for pair in found if not pair[1].is_interface or _has_default(pair[0])]
        if not found or (found[0][1].is_class and not this.type.is_reference):
            continue
        member, holder = found[0]
        receiver = cx.convert(this, holder, node.span) if this.type.is_value else this
        if isinstance(member, FunctionSymbol):
            return _methods(node.name, node.name_span, found, receiver, None)
        return _variable(cx, member, holder, receiver, None, node.name_span)
    return cx.error(node.name_span, 2053 if role == CALLEE else 2039, f"`{this.type}` inherits no `{node.name}`")


def _has_default(member: Symbol) -> bool:
    functions = member.accessors if isinstance(member, PropertySymbol) else [member]
    return any(isinstance(function, FunctionSymbol) and function.has_body for function in functions)


def _extensions(cx: Context, type: Type, receiver: Expr | None, name: str, span: Span) -> Methods | None:
    """The extension methods of a receiver, or without one the static ones of a type."""
    candidates = []
    if not receiver or not (isinstance(type, TypeParameter) and not traits.is_enum(type)):
        for function in cx.program.extensions(name, cx.scope.is_library):
            if function.takes_receiver == (receiver is not None):
                candidates += _extension_candidate(cx, function, type, receiver)
    return Methods(name, span, candidates, [receiver] if receiver else []) if candidates else None


def _extension_candidate(cx: Context, function: FunctionSymbol, type: Type, receiver: Expr | None) -> list[Candidate]:
    assert function.extension
    extended = function.outside.type(function.extension.receiver)
    inference = Inference(cx.program, {}, function.outside.all_parameters)
    inference.match(extended, type)
    known = inference.bindings
    if extended.mentions(inference.unknown):
        return []
    extended = extended.substitute(known)
    if not (cx.converts(receiver, extended) if receiver else extended is type):
        return []
    if not inference.unknown and any(bounds.unmet(cx.program, parameter, known) for parameter in known):
        return []
    return [Candidate(function, known)]


def _no_member(cx: Context, type: Type, name: str, span: Span, role: int) -> Expr:
    if isinstance(type, Nullable):
        advice = f"a null test does not narrow the type: use `x is {type.target} y`, `x?.{name}` or `x ?? fallback`"
        return cx.error(span, 2040, f"this `{type}` may be null, so it has no `{name}`", advice)
    if name == "GetType":
        return cx.error(span, 900, "`GetType()` is not supported", "test the type with `is` or a `switch`")
    names = ["Length", "Rank", "GetLength"] if isinstance(type, Array) else _member_names(cx, type, span)
    twin = {"Length": "Count", "Count": "Length"}.get(name)
    help = f"did you mean `{twin}`?" if twin in names else did_you_mean(name, names)
    if help is None and isinstance(type, TypeParameter):
        help = f"give `{type}` a bound that has it"
    code, noun = (2053, "method") if role == CALLEE else (2039, "member")
    return cx.error(span, code, f"`{type}` has no {noun} `{name}`", help)


def require_path(cx: Context, written: tree.NamedType) -> None:
    """Report a step of `nameof(a.b.c)` that names nothing. Instance members need no instance here."""
    found: Type | Namespace | None = None
    for name, span in zip(written.path, written.path_spans, strict=True):
        arguments = written.arguments if span is written.path_spans[-1] else ()
        if isinstance(found, Type):
            type = non_null(found)
            members = find_members(cx.program, type, name)
            if members:
                found = _member_type(*members[0])
            else:
                meaning = member_of(cx, typed.Default(type), name, span, VALUE)
                found = meaning.type if isinstance(meaning, Expr) else ERROR
        elif found is None and name in cx.locals:
            found = cx.locals[name].type
        elif found is None and (members := own_members(cx, name)):
            found = _member_type(*members[0])
        else:
            node = tree.Name(span, name, arguments)
            meaning = _name(cx, node, VALUE) if found is None else _namespace_member(cx, found, node, span, VALUE)
            found = (
                meaning if isinstance(meaning, Type | tuple) else meaning.type if isinstance(meaning, Expr) else ERROR
            )


def _member_type(member: Symbol, holder: Named) -> Type:
    if isinstance(member, FieldSymbol | PropertySymbol | ConstantSymbol):
        return member.type.substitute(holder.bindings)
    return member.own_type if isinstance(member, TypeSymbol) else ERROR


def has_extension(cx: Context, type: Type, name: str) -> bool:
    return _extensions(cx, type, typed.Default(type), name, cx.body.span) is not None
