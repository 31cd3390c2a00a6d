"""Chooses among the functions that a call could mean, and types its arguments."""

from __future__ import annotations

from larva.antril.check import access, bounds, conversions
from larva.antril.check.hierarchy import Instance
from larva.antril.check.inference import Inference
from larva.antril.check.typed import Expr
from larva.antril.check.types import ERROR, Func, Type, non_null, spell_all
from larva.antril.syntax import tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.antril.check.context import Context
    from larva.antril.check.names import Methods
    from larva.antril.check.symbols import FunctionSymbol
    from larva.antril.check.types import Bindings

    Argument = tree.Expr | Expr

_MOST_LISTED = 6


class Candidate:
    """A function, with the type arguments that are known before the call's arguments are looked at."""

    __slots__ = ("function", "known", "on_this", "receiver", "through")

    def __init__(
        self,
        function: FunctionSymbol,
        known: Bindings,
        receiver: Expr | None = None,
        through: Type | None = None,
        on_this: bool = False,
    ) -> None:
        self.function = function
        if known and function.outer:  # a method may see its class's parameters with further bounds
            known = dict(zip(function.type_parameters, known.values(), strict=False))
        self.known = known
        self.receiver = receiver
        self.through = through
        self.on_this = on_this  # named bare in a type


class Choice:
    __slots__ = ("arguments", "candidate", "instance")

    def __init__(self, candidate: Candidate, instance: Instance, arguments: list[Expr]) -> None:
        self.candidate = candidate
        self.instance = instance
        self.arguments = arguments


class Deferred(Expr):
    """A lambda or a method's name, which waits for the other arguments to tell its parameters' types."""

    __slots__ = ()

    def complete(self, cx: Context, parameters: Sequence[Type] | None, result: Type | None) -> Expr:
        raise NotImplementedError

    def takes(self, count: int) -> bool:
        raise NotImplementedError


def discard(cx: Context, arguments: Sequence[Argument]) -> None:
    """Look for independent errors in the arguments of a call that is wrong anyway."""
    for argument in arguments:
        if isinstance(argument, tree.Expr):
            cx.check(argument, ERROR)


def choose(cx: Context, methods: Methods, written: Sequence[Argument], expected: Type | None) -> Choice | None:
    arguments: list[Argument] = [*methods.leading, *written]
    candidates = _shortlist(cx, methods, len(arguments))
    if not candidates or any(type.is_invalid for each in candidates for type in each.function.parameters):
        discard(cx, arguments)
        return None
    spans = [argument.span if isinstance(argument, tree.Expr) else methods.span for argument in arguments]
    explicit = [cx.scope.type(type) for type in methods.type_arguments]
    inferences = [_start(cx, candidate, explicit) for candidate in candidates]
    values = [
        _argument(cx, argument, _agreed_type(candidates, inferences, index))
        if isinstance(argument, tree.Expr)
        else argument
        for index, argument in enumerate(arguments)
    ]
    _infer(cx, candidates, inferences, values, expected)
    winner = _cheapest(cx, methods, candidates, inferences, values) if len(candidates) > 1 else 0
    if winner is None:
        return None
    candidate, inference = candidates[winner], inferences[winner]
    function = candidate.function
    if inference.unknown:
        if not any(value.type.is_invalid for value in values):
            help = f"write the type arguments, as in `{methods.name}<{spell_all(function.scope.own_parameters)}>(...)`"
            cx.error(methods.span, 2093, f"cannot infer `{inference.unknown[0]}` for `{function.describe()}`", help)
        return None
    instance = Instance(function, tuple([inference.bindings[parameter] for parameter in function.type_parameters]))
    bounds.check_call(cx.scope, instance, methods.span)
    for index, type in enumerate(instance.parameters):
        values[index] = cx.convert(values[index], type, spans[index])
    return Choice(candidate, instance, values)


def _shortlist(cx: Context, methods: Methods, count: int) -> list[Candidate]:
    visible = [each for each in methods.candidates if access.allows(cx.scope, each.function, methods.span)]
    if not visible:
        access.report(cx.scope, methods.candidates[0].function, methods.span)
        return []
    fitting = [each for each in visible if _takes(each.function, count)]
    type_count = len(methods.type_arguments)
    counted = [each for each in fitting if not type_count or len(each.function.scope.own_parameters) == type_count]
    if counted:
        return counted
    for each in methods.candidates:
        if each not in visible and _takes(each.function, count):
            access.report(cx.scope, each.function, methods.span)
            return []
    given, noun = (type_count, "type argument") if fitting else (count - len(methods.leading), "argument")
    message = f"`{methods.name}` cannot be called with {given} {noun}{'' if given == 1 else 's'}"
    cx.error(methods.span, 2056, message, _listing(visible))
    return []


def _takes(function: FunctionSymbol, count: int) -> bool:
    return count == len(function.parameters) or (function.syntax.is_variadic and count > len(function.parameters))


def _listing(candidates: Sequence[Candidate]) -> str:
    shown = ", ".join(f"`{candidate.function.describe()}`" for candidate in candidates[:_MOST_LISTED])
    more = f" and {len(candidates) - _MOST_LISTED} more" if len(candidates) > _MOST_LISTED else ""
    return f"there {'is' if len(candidates) == 1 else 'are'} {shown}{more}"


def _start(cx: Context, candidate: Candidate, explicit: list[Type]) -> Inference:
    function, known = candidate.function, candidate.known
    if explicit:
        known = known | dict(zip(function.scope.own_parameters, explicit, strict=True))
    return Inference(cx.program, known, function.type_parameters)


def _agreed_type(candidates: list[Candidate], inferences: list[Inference], index: int) -> Type | None:
    agreed = None
    for candidate, inference in zip(candidates, inferences, strict=True):
        parameters = candidate.function.parameters
        if index >= len(parameters) or parameters[index].mentions(inference.open):
            return None
        type = parameters[index].substitute(inference.bindings)
        if agreed is not None and type is not agreed:
            return None
        agreed = type
    return agreed


def _argument(cx: Context, node: tree.Expr, expected: Type | None) -> Expr:
    cx.argument = node
    return cx.value(node, expected)


def _infer(
    cx: Context, candidates: list[Candidate], inferences: list[Inference], values: list[Expr], expected: Type | None
) -> None:
    def learn(index: int) -> None:
        for candidate, inference in zip(candidates, inferences, strict=True):
            if inference.open:
                inference.learn(candidate.function.parameters[index], values[index])

    waiting = [index for index, value in enumerate(values) if isinstance(value, Deferred)]
    for index in range(len(values)):
        if index not in waiting:
            learn(index)
    while waiting:
        shapes = [(index, _shape(candidates, inferences, values, index)) for index in waiting]
        index, (parameters, result) = next((pair for pair in shapes if pair[1][0] is not None), shapes[0])
        waiting.remove(index)
        deferred = values[index]
        assert isinstance(deferred, Deferred)
        values[index] = deferred.complete(cx, parameters, result)
        learn(index)
    for candidate, inference in zip(candidates, inferences, strict=True):
        if expected and inference.unknown:
            late = Inference(cx.program, inference.bindings, inference.open)
            late.match(candidate.function.result, expected)
            inference.bindings = late.bindings


def _shape(
    candidates: list[Candidate], inferences: list[Inference], values: list[Expr], index: int
) -> tuple[list[Type] | None, Type | None]:
    """The parameters and result, where known, of the first `func` that a deferred argument could be."""
    deferred = values[index]
    assert isinstance(deferred, Deferred)
    for candidate, inference in zip(candidates, inferences, strict=True):
        declared = candidate.function.parameters
        if index >= len(declared):
            continue
        type, unknown, bindings = non_null(declared[index]), inference.unknown, inference.bindings
        if type in bindings:
            type, unknown, bindings = non_null(type.substitute(bindings)), [], {}
        if isinstance(type, Func) and not type.is_pointer and deferred.takes(len(type.parameters)):
            is_known = not any(parameter.mentions(unknown) for parameter in type.parameters)
            parameters = [parameter.substitute(bindings) for parameter in type.parameters] if is_known else None
            return parameters, None if type.result.mentions(unknown) else type.result.substitute(bindings)
    return None, None


def _cheapest(
    cx: Context, methods: Methods, candidates: list[Candidate], inferences: list[Inference], values: list[Expr]
) -> int | None:
    if any(value.type.is_invalid for value in values):
        return None
    ranked = []
    for index, (candidate, inference) in enumerate(zip(candidates, inferences, strict=True)):
        total = None if inference.unknown else _total_cost(cx, candidate.function, inference.bindings, values)
        if total is not None:
            function = candidate.function
            is_generic = bool(function.type_parameters if function.extension else function.scope.own_parameters)
            ranked.append((total, is_generic, index))
    ranked.sort()
    given = spell_all(value.type for value in values[len(methods.leading) :])
    if not ranked:
        cx.error(methods.span, 2057, f"no `{methods.name}` takes `({given})`", _listing(candidates))
        return None
    if len(ranked) > 1 and ranked[0][:2] == ranked[1][:2]:
        first, second = (candidates[index].function.describe() for *_, index in ranked[:2])
        help = "cast an argument to the type that you mean"
        cx.error(methods.span, 2058, f"`({given})` fits `{first}` and `{second}` equally well", help)
        return None
    return ranked[0][2]


def _total_cost(cx: Context, function: FunctionSymbol, bindings: Bindings, values: list[Expr]) -> int | None:
    total = 0
    for type, value in zip(function.parameters, values, strict=False):
        cost = conversions.value_cost(cx.program, value, type.substitute(bindings))
        if cost is None or (cost >= conversions.LAST_RESORT and value.type.is_float):
            return None
        total += cost
    return total
