"""The bounds of type parameters: reading them, and checking that a type argument meets them."""

from __future__ import annotations

from larva.antril.check import conversions, declared_operators, traits
from larva.antril.check.hierarchy import Instance, is_subtype
from larva.antril.check.types import (
    F32,
    F64,
    I8,
    I16,
    I32,
    I64,
    I128,
    U8,
    U16,
    U32,
    U64,
    U128,
    Named,
    Primitive,
    Type,
    TypeParameter,
    spell_all,
)
from larva.antril.syntax import tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.antril.check.program import Program
    from larva.antril.check.scope import Scope
    from larva.antril.check.types import Bindings
    from larva.source import Span

_SIGNED: list[Type] = [I8, I16, I32, I64, I128]
_UNSIGNED: list[Type] = [U8, U16, U32, U64, U128]
_LISTS: dict[str, list[Type]] = {
    "int": _SIGNED,
    "uint": _UNSIGNED,
    "integer": [*_SIGNED, *_UNSIGNED],
    "float": [F32, F64],
    "numeric": [*_SIGNED, *_UNSIGNED, F32, F64],
}
_SYNONYMS = {"unmanaged": "plain", "class": "managed"}
_KIND_MEANINGS = {
    "value": "a primitive, enum, value or pointer",
    "plain": "free of references",
    "managed": "a reference, or a value that holds one",
    "copy": "free of arrays",
    "fixedsize": "of a known size",
    "enum": "an enum",
    "bitflag enum": "a bitflag enum",
}


class Bounds:
    def __init__(self) -> None:
        self.types: list[Named] = []
        self.base: Named | None = None  # the class among `types`
        self.options: list[Type] | None = None
        self.kinds: list[str] = []
        self.size: int | None = None
        self.constructors: list[tuple[Type, ...]] = []
        self.operators: list[tuple[str, tuple[Type, ...], Type]] = []
        self.casts: list[tuple[Type, Type]] = []  # source, target

    @property
    def is_enum(self) -> bool:
        return "enum" in self.kinds or "bitflag enum" in self.kinds


def read(parameter: TypeParameter, written: Sequence[tree.Bound], scope: Scope) -> Bounds:
    bounds = parameter.bounds = Bounds()  # set first: an interface may be bounded by itself
    for bound in written:
        if isinstance(bound, tree.WordBound):
            _read_word(parameter, bound.word, scope.program)
        elif isinstance(bound, tree.TypeBound):
            type = scope.type(bound.type)
            if isinstance(type, Named) and type.is_reference:
                _add_type(parameter, type)
            elif not type.is_invalid:
                help = f"to admit only that type, write `[{type}]`"
                scope.error(bound.span, 1017, f"`{type}` is no class or interface, so it cannot be a bound", help)
        elif isinstance(bound, tree.ListBound):
            _restrict(bounds, [scope.type(type) for type in bound.types])
        elif isinstance(bound, tree.NewBound):
            bounds.constructors.append(tuple(scope.type(type) for type in bound.parameters))
        elif isinstance(bound, tree.SizeBound):
            bounds.size = bound.size
        elif isinstance(bound, tree.CastBound):
            bounds.casts.append((scope.type(bound.source) if bound.source else parameter, scope.type(bound.target)))
        elif isinstance(bound, tree.OperatorBound):
            operands = tuple(scope.type(type) for type in bound.parameters)
            bounds.operators.append((bound.operator, operands, scope.type(bound.result)))
    return bounds


def _read_word(parameter: TypeParameter, word: str, program: Program) -> None:
    if word in _LISTS:
        _restrict(parameter.bounds, _LISTS[word])
    elif word in ("number", "snumber"):
        _add_type(parameter, program.system_type("INumber" if word == "number" else "ISignedNumber", parameter))
    elif word in ("exception", "attribute"):
        _add_type(parameter, program.system_type(word.title()))
    else:
        parameter.bounds.kinds.append(_SYNONYMS.get(word, word))


def _restrict(bounds: Bounds, options: list[Type]) -> None:
    options = [option for option in options if not isinstance(option, TypeParameter)]
    bounds.options = [option for option in options if bounds.options is None or option in bounds.options]


def _add_type(parameter: TypeParameter, type: Named) -> None:
    bounds = parameter.bounds
    if type in bounds.types:
        return
    bounds.types.append(type)
    if type.is_class:
        bounds.base = bounds.base or type
        return
    # What an interface asks of its own parameter holds for a parameter that is passed there.
    for theirs, argument in type.bindings.items():
        if argument is parameter and theirs is not parameter:
            carried, bindings = theirs.bounds, type.bindings
            for other in carried.types[:]:
                if other.size <= type.size + 8:  # stops a bound that grows each time it is carried over
                    _add_type(parameter, other.specialise(bindings))
            if carried.options is not None:
                _restrict(bounds, carried.options)
            bounds.kinds += carried.kinds
            bounds.size = bounds.size or carried.size
            bounds.constructors += [_substitute(each, bindings) for each in carried.constructors]
            bounds.casts += [(source.substitute(bindings), to.substitute(bindings)) for source, to in carried.casts]
            bounds.operators += [
                (operator, _substitute(operands, bindings), result.substitute(bindings))
                for operator, operands, result in carried.operators
            ]


def _substitute(types: tuple[Type, ...], bindings: Bindings) -> tuple[Type, ...]:
    return tuple(type.substitute(bindings) for type in types)


def check(program: Program, bindings: Bindings, span: Span) -> None:
    for parameter, argument in bindings.items():
        failure = unmet(program, parameter, bindings)
        if failure:
            code, demand = failure
            help = f"add a bound to `{argument}`" if isinstance(argument, TypeParameter) else None
            program.report.error(span, code, f"`{argument}` cannot be `{parameter}`, which must {demand}", help=help)


def check_call(scope: Scope, callee: Instance, span: Span) -> None:
    """Check a function's own type arguments, and those that a library method's `[Where]` bounds further."""
    function = callee.function
    if callee.arguments and not scope.is_library and (function.scope.own_parameters or function.decl.attributes):
        check(scope.program, function.bindings(callee.arguments), span)


def unmet(program: Program, parameter: TypeParameter, bindings: Bindings) -> tuple[int, str] | None:
    """The code and the wording of the first bound of `parameter` that its argument misses."""
    argument, bounds = bindings[parameter], parameter.bounds
    if argument.is_invalid:
        return None
    own = argument.bounds if isinstance(argument, TypeParameter) else None
    if bounds.options is not None:
        admitted = _substitute(tuple(bounds.options), bindings)
        if not all(option in admitted for option in (own and own.options) or [argument]):
            return 2101, f"be one of `{spell_all(admitted)}`"
    for kind in bounds.kinds:
        if not traits.has_kind(argument, kind):
            return 2102, f"be {_KIND_MEANINGS[kind]}"
    for bound in bounds.types:
        bound = bound.specialise(bindings)
        if not is_subtype(program, argument, bound):
            return 2094, f"{'implement' if bound.is_interface else 'derive from'} `{bound}`"
    if bounds.size is not None and traits.data_size(argument, {}) != bounds.size:
        return 2102, f"have {bounds.size} bytes of fields"
    for parameters in bounds.constructors:
        parameters = _substitute(parameters, bindings)
        is_zero = not parameters and (isinstance(argument, Primitive) or argument.is_enum or argument.is_value)
        if not (parameters in own.constructors if own else is_zero or exact_constructor(argument, parameters)):
            return 2102, f"have the constructor `new({spell_all(parameters)})`"
    for operator, operands, result in bounds.operators:
        operands, result = _substitute(operands, bindings), result.substitute(bindings)
        is_wrong = any(type.is_invalid for type in (*operands, result))
        if not is_wrong and not declared_operators.exists(program, operator, operands, result):
            return 2102, f"have `op {operator}({spell_all(operands)}) : {result}`"
    for source, target in bounds.casts:
        source, target = source.substitute(bindings), target.substitute(bindings)
        if not conversions.can_cast(program, source, target) and not declared_operators.cast(program, source, target):
            return 2102, f"allow a cast from `{source}` to `{target}`"
    return None


def exact_constructor(type: Type, parameters: tuple[Type, ...]) -> Instance | None:
    if isinstance(type, Named) and not type.symbol.is_abstract and not type.symbol.is_static_class:
        for constructor in type.symbol.functions("new"):
            instance = Instance(constructor, type.parts)
            if constructor.access in ("public", "internal") and instance.parameters == parameters:
                return instance
    return None
