"""Finds the operators and casts that types declare, or that bounds promise."""

from __future__ import annotations

from larva.antril.check import conversions, traits, typed
from larva.antril.check.hierarchy import Instance, class_of, interfaces_of
from larva.antril.check.inference import Inference
from larva.antril.check.types import BOOL, Named, Type, TypeParameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from larva.antril.check.program import Program

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
BITWISE = ("&", "|", "^")
SHIFTS = ("<<", ">>")

# What a bound on the operator on the right grants besides.
_DERIVED_FROM = {"!=": "==", ">": "<", "<=": "<", ">=": "<"}


def applicable(
    program: Program, name: str, holders: Sequence[Type], operands: Sequence[typed.Expr], result: Type | None = None
) -> list[Instance]:
    """The cheapest of the functions called `name` in `holders` that take `operands`: several if they tie."""
    best: list[Instance] = []
    best_cost = None
    for function_holder in dict.fromkeys(_ancestors(holders)):
        for function in function_holder.symbol.functions(name):
            if len(function.parameters) != len(operands):
                continue
            inference = Inference(program, function_holder.bindings, function.type_parameters)
            for parameter, operand in zip(function.parameters, operands, strict=True):
                inference.learn(parameter, operand)
            if result:
                inference.match(function.result, result)
            if inference.unknown:
                continue
            instance = Instance(function, tuple(inference.bindings[each] for each in function.type_parameters))
            costs = [conversions.value_cost(program, *pair) for pair in zip(operands, instance.parameters, strict=True)]
            if None in costs or (result and instance.result is not result):
                continue
            total = (sum(cost or 0 for cost in costs), bool(inference.open))
            if best_cost is None or total < best_cost:
                best, best_cost = [instance], total
            elif total == best_cost:
                best.append(instance)
    return best


def _ancestors(types: Sequence[Type]) -> Iterator[Named]:
    for type in types:
        holder = class_of(type) or type
        if isinstance(holder, Named) and not holder.is_interface:
            yield from holder.ancestry


def operator(program: Program, symbol: str, operands: Sequence[Type]) -> Instance | None:
    found = applicable(program, "op " + symbol, operands, [typed.Default(type) for type in operands])
    return found[0] if found else None


def cast(program: Program, source: Type, target: Type) -> Instance | None:
    found = applicable(program, "op", [source, target], [typed.Default(source)], target)
    return found[0] if found else None


def promised(program: Program, symbol: str, types: Sequence[Type]) -> Iterator[tuple[tuple[Type, ...], Type]]:
    """The operands and result of each operator that the bounds of the type parameters among `types` grant."""
    for type in dict.fromkeys(types):
        if not isinstance(type, TypeParameter):
            continue
        granted = list(type.bounds.operators)
        for interface in interfaces_of(program, type):
            for name in dict.fromkeys((symbol, _DERIVED_FROM.get(symbol, symbol))):
                for function in interface.symbol.functions("op " + name):
                    instance = Instance(function, interface.parts + function.scope.own_parameters)
                    granted.append((name, instance.parameters, instance.result))
        for name, operands, result in granted:
            if name == symbol:
                yield operands, result
            elif name == _DERIVED_FROM.get(symbol) and result is BOOL:
                if symbol in ("!=", ">"):
                    yield (operands[::-1] if symbol == ">" else operands), result
                elif conversions.is_arithmetic(program, type):
                    yield operands, result


def is_built_in(symbol: str, type: Type, arity: int = 2) -> bool:
    """Whether the language defines the operator on operands of this type, pointers and references aside."""
    if arity == 1:
        if symbol == "-":
            options = traits.number_options(type)
            return bool(options) and all(option.is_signed for option in options)
        if symbol == "~":
            return traits.is_integer(type) or traits.is_bitflag(type)
        return type is BOOL if symbol == "!" else traits.is_number(type)
    if symbol in BITWISE:
        return type is BOOL or traits.is_integer(type) or traits.is_bitflag(type)
    if symbol in SHIFTS:
        return traits.is_integer(type)
    if symbol in COMPARISONS and (traits.is_enum(type) or (type is BOOL and symbol in ("==", "!="))):
        return True
    return traits.is_number(type)


def exists(program: Program, symbol: str, operands: tuple[Type, ...], result: Type) -> bool:
    """Whether an operator takes `operands` and gives something that converts to `result`."""
    results = [given for taken, given in promised(program, symbol, operands) if taken == operands]
    declared = operator(program, symbol, operands)
    if declared is None and symbol in ("!=", ">"):
        declared = operator(program, _DERIVED_FROM[symbol], operands[:: -1 if symbol == ">" else 1])
    if declared:
        results.append(declared.result)
    first, last = typed.Default(operands[0]), typed.Default(operands[-1])
    shared = operands[0] if symbol in SHIFTS else conversions.common_type(program, first, last)
    if shared and is_built_in(symbol, shared, len(operands)):
        results.append(BOOL if symbol in COMPARISONS else shared)
    elif shared and symbol in ("==", "!=") and (traits.is_reference(shared) or traits.is_record(shared)):
        results.append(BOOL)
    elif shared is program.string and symbol == "+":
        results.append(program.string)
    return any(conversions.cost(program, given, result) is not None for given in results)
