"""The rules that declarations must follow, whether or not anything uses them."""

from __future__ import annotations

from larva.antril.check import attributes, constants, inheritance, traits
from larva.antril.check.bodies import body_of, is_tail
from larva.antril.check.scope import FileScope, did_you_mean
from larva.antril.check.symbols import ConstantSymbol, FieldSymbol, FunctionSymbol, PropertySymbol, Symbol, TypeSymbol
from larva.antril.check.types import VOID, Named, Primitive, Type, TypeParameter, non_null
from larva.antril.syntax import tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Hashable, Iterable, Sequence

_OPERATOR_ARITIES = {
    **dict.fromkeys(("*", "/", "%", "&", "|", "^", "==", "!=", "<", "<=", ">", ">="), (2,)),
    **dict.fromkeys(("!", "~", "++", "--"), (1,)),
    **dict.fromkeys(("+", "-"), (1, 2)),
}


def _error(symbol: Symbol, code: int, message: str, help: str | None = None) -> None:
    symbol.program.report.error(symbol.span, code, message, help=help)


def check_imports(file: FileScope) -> None:
    program = file.program
    for line in file.imports:
        namespace = ".".join(line.namespace)
        if not program.has_namespace(line.namespace, file.is_library):
            meant = did_you_mean(line.namespace[-1], program.names(line.namespace[:-1]))
            if line.namespace[:2] in (("System", "Collections"), ("System", "Linq")):
                meant = "collections and their queries come with `import System;`"
            program.report.error(line.namespace_span, 1084, f"unknown namespace `{namespace}`", help=meant)
        elif line.name is not None and not file.level(line.namespace, line.name):
            meant = did_you_mean(line.name, program.names(line.namespace))
            program.report.error(line.name_span, 1084, f"`{namespace}` has no `{line.name}`", help=meant)


def check_all(symbols: Sequence[Symbol]) -> None:
    """Check top-level declarations, or the members of one type."""
    _check_duplicates(symbols)
    for symbol in symbols:
        symbol.program.working_on = symbol.span
        attributes.check(symbol)
        if isinstance(symbol, TypeSymbol):
            _check_type(symbol)
        elif isinstance(symbol, FunctionSymbol):
            _check_function(symbol)
        elif isinstance(symbol, ConstantSymbol):
            constants.value_of(symbol)
        elif symbol.outer is None:
            help = "make it a `const`, or a static member of a class"
            _error(symbol, 1103, f"a namespace cannot hold the variable `{symbol.name}`", help)
        elif isinstance(symbol, FieldSymbol):
            _check_field(symbol, symbol.outer)
        elif isinstance(symbol, PropertySymbol):
            _check_property(symbol)
        else:
            _error(symbol, 1104, "an `ext` block stands in a namespace, not in a type")


def check_extension(block: tree.ExtensionDecl, file: FileScope) -> None:
    for member in block.members:
        if not isinstance(member, tree.FunctionDecl) or member.kind != "function":
            file.program.report.error(member.name_span, 1104, "an `ext` block holds only functions")


def _identity(symbol: Symbol) -> Hashable:
    """What two declarations of one name must differ in."""
    if isinstance(symbol, TypeSymbol):
        return symbol.arity
    if not isinstance(symbol, FunctionSymbol):
        return None
    positions = {parameter: f"#{index}" for index, parameter in enumerate(symbol.type_parameters)}

    def shape(type: Type) -> Hashable:
        if isinstance(type, TypeParameter):
            return positions[type]
        return (type.with_parts((VOID,) * len(type.parts)), *map(shape, type.parts)) if type.is_generic else type

    types = [*symbol.parameters]
    if symbol.kind == "conversion":
        types.append(symbol.result)
    if symbol.extension:
        types.append(symbol.outside.type(symbol.extension.receiver))
    return symbol.kind, len(symbol.scope.own_parameters), symbol.takes_receiver, tuple(map(shape, types))


def _check_duplicates(symbols: Iterable[Symbol]) -> None:
    first_named: dict[Hashable, Symbol] = {}
    first_identical: dict[Hashable, Symbol] = {}
    for symbol in symbols:
        is_function = isinstance(symbol, FunctionSymbol)
        is_extension = isinstance(symbol, FunctionSymbol) and symbol.extension is not None
        is_type = isinstance(symbol, TypeSymbol)
        file = symbol.span.file.path if symbol.access == "file" else None
        name = (symbol.namespace, symbol.name, file, is_extension, is_type and symbol.outer is None)
        earlier = first_named.setdefault(name, symbol)
        if type(earlier) is type(symbol):
            earlier = first_identical.setdefault((name, _identity(symbol)), symbol)
        if earlier is symbol or (
            isinstance(symbol, FunctionSymbol) and any(each.is_invalid for each in symbol.parameters)
        ):
            continue
        is_twin = type(earlier) is type(symbol)
        code = 1002 if is_twin and is_type else 1030 if is_twin and is_function else 1020
        title = symbol.describe() if isinstance(symbol, FunctionSymbol) and is_twin else symbol.name
        if symbol.name != "Main" or symbol.outer:  # two entries have their own message
            symbol.program.report.error(
                symbol.span, code, f"`{title}` is declared twice", note=(earlier.span, "first here")
            )


def _check_type_parameters(symbol: TypeSymbol | FunctionSymbol, written: Sequence[tree.TypeParameter]) -> None:
    seen = set()
    for parameter in written:
        if parameter.name in seen:
            symbol.program.report.error(
                parameter.span, 1020, f"the type parameter `{parameter.name}` is declared twice"
            )
        seen.add(parameter.name)
    for declared in symbol.type_parameters:
        _ = declared.bounds  # reading a fact about a declaration reports what is wrong with it


def _check_type(symbol: TypeSymbol) -> None:
    if isinstance(symbol.decl, tree.TypeDecl):
        _check_type_parameters(symbol, symbol.decl.type_parameters)
        inheritance.check(symbol)
    elif symbol.payload and not symbol.payload.is_invalid:
        _check_payload(symbol, symbol.payload)
    if symbol.kind == "value" and traits.is_endless(symbol) and symbol.cycle is symbol:
        _error(symbol, 1106, f"the value `{symbol.name}` contains itself", "make it a class, or hold it in an array")
    check_all(symbol.all_members)
    for function in (symbol.field_initializer, symbol.static_initializer):
        if function:
            body_of(function)
    if not symbol.is_static_class:
        for constructor in symbol.functions("new"):
            body_of(constructor)


def _check_payload(enum: TypeSymbol, payload: Type) -> None:
    if enum.is_bitflag or not (payload is enum.program.string or payload.is_value):
        bases = "an integer type" if enum.is_bitflag else "an integer type, `str` or a value"
        _error(enum, 1008, f"the base of `{enum.name}` must be {bases}, not `{payload}`")


def _check_field(field: FieldSymbol, owner: TypeSymbol) -> None:
    type = field.type
    if owner.kind == "interface" and not field.is_static:
        _error(
            field, 1021, "an interface has no instance fields", f"declare a property: `{type} {field.name} {{ get; }}`"
        )
    if "fixed" not in field.decl.modifiers or type.is_invalid:
        return
    if field.initializer:
        _error(field, 1016, "a `fixed` array has no initialiser")
    elif is_tail(type):
        element = type.parts[0]
        if not (owner.kind == "class" and owner.is_final and not owner.is_record and field in owner.fields[-1:]):
            _error(field, 1018, "a `fixed T[]` can only be the last field of a final class")
        elif not isinstance(element, Primitive) and not traits.is_number(element):
            _error(field, 1018, f"a `fixed T[]` holds primitives, not `{element}`")


def _check_property(property: PropertySymbol) -> None:
    if property.getter is None:
        _error(property, 1025, f"the property `{property.name}` needs a `get`")
    _ = property.type
    for accessor in property.accessors:
        inheritance.check_member(accessor)
        body_of(accessor)


def _check_function(function: FunctionSymbol) -> None:
    _check_type_parameters(function, function.syntax.type_parameters)
    _ = function.result, function.parameters
    owner, kind = function.outer, function.kind
    if owner is None and kind != "function":
        _error(function, 1104, f"a {kind.replace('_', ' ')} belongs in a type")
        return
    if kind == "constructor" and owner and (owner.is_static_class or owner.kind == "interface"):
        _error(function, 1021, f"`{owner.name}` has no instances of its own, so it has no constructor")
        return
    if kind == "static_constructor" and owner and (owner.type_parameters or function.parameters):
        problem = "a generic type has no `static new`" if owner.type_parameters else "`static new` takes no parameters"
        _error(function, 1022, problem)
    if kind == "destructor" and owner and (owner.kind != "class" or function.is_static or function.parameters):
        _error(function, 1021, "`destroy()` belongs in a class with instances, and takes no parameters")
    if kind == "destructor" and not function.is_library:
        function.scope.program.declares_destructor = True
    if kind in ("operator", "conversion") and owner and not function.in_interface:
        _check_operator(function, owner)
    if not (function.has_body or function.is_abstract or function.is_external or kind == "constructor"):
        _error(function, 1027, f"`{function.name}` needs a body")
        return
    if owner:
        inheritance.check_member(function)
    body_of(function)


def _check_operator(function: FunctionSymbol, owner: TypeSymbol) -> None:
    types = [*function.parameters]
    if function.kind == "conversion":
        arities: tuple[int, ...] = (1,)
        types.append(function.result)
    elif function.name in _OPERATOR_ARITIES:
        arities = _OPERATOR_ARITIES[function.name]
    else:
        _error(function, 1040, f"the operator `{function.name}` cannot be declared")
        return
    if len(function.parameters) not in arities:
        _error(function, 1040, f"this operator takes {' or '.join(map(str, arities))} operands")
    elif not any(type.is_invalid or _is_instance_of(non_null(type), owner) for type in types):
        _error(function, 1041, f"an operator in `{owner.name}` needs an operand of that type")


def _is_instance_of(type: Type, symbol: TypeSymbol) -> bool:
    return isinstance(type, Named) and type.symbol is symbol
