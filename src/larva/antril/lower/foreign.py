"""Calls to and from C."""

from __future__ import annotations

from larva import ir
from larva.antril.check import attributes, typed
from larva.antril.check.hierarchy import Instance
from larva.antril.check.types import Func, Type, non_null
from larva.antril.lower.emitter import Emitter, Lowered, computes
from larva.antril.lower.places import Memory, Value
from larva.antril.lower.unit import hints

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from larva.antril.check.symbols import FunctionSymbol
    from larva.antril.lower.unit import Unit

_LONGEST_ON_STACK = 512  # C may write to a literal's copy too, but a short one needs no collector


def _call(em: Emitter, emit: Callable[..., ir.Instr], nodes: Sequence[typed.Expr], result: Type) -> Value:
    """Evaluate the arguments and make the call, with values as their addresses and strings as terminated copies."""
    arguments: Value = []
    copies: Value = []
    for node in nodes:
        type = em.concrete(node.type)
        if isinstance(node, typed.Constant) and isinstance(node.value, bytes) and len(node.value) < _LONGEST_ON_STACK:
            layout = ir.Layout(len(node.value) + 1, 1)
            arguments.append(em.b.slot(layout))
            em.b.copy(arguments[-1], em.unit.data.raw(node.value + b"\0"), layout)
        elif non_null(type).is_reference:
            arguments.append(_terminated(em, type, em.scalar(node), copies))
        else:
            value = em.value(node)
            arguments.append(em.holding(type, value).address(em) if type.is_value else value[0])
    returned = em.temporary(result) if result.is_value else None
    results = em.b.results(emit(*([returned.base] if returned else []), *arguments))
    for copy in copies:
        em.b.emit(ir.ops.KEEP_ALIVE, ir.VOID, [copy])
    return returned.load(em) if returned else results


def _terminated(em: Emitter, type: Type, text: ir.Instr, copies: Value) -> ir.Instr:
    b, string = em.b, non_null(type)
    if string is type:
        b.check_null(text)
    hook = em.unit.function(em.unit.hook("Terminated", string.parts[0]))
    (copy,) = em.either(string, b.is_null(text), lambda: [text], lambda: em.results(b.call(hook, text)))
    copies.append(copy)
    return b.select(b.is_null(copy), ir.constant(ir.PTR, 0), b.offset(copy, em.shapes.object_of(string).end))


def call_function(em: Emitter, node: typed.Call) -> Value:
    """Call an `[Import]` or a service of the runtime."""
    unit, function = em.unit, node.callee.function
    library, symbol = attributes.import_of(function) if function.is_import else (None, function.syntax.extern_name)
    assert symbol
    fixed_count = len(function.parameters) if function.syntax.is_variadic else None
    result = em.concrete(node.type)
    signature = unit.c_types.signature([em.concrete(argument.type) for argument in node.arguments], result, fixed_count)
    declaration = _declaration(unit, function, symbol, library, signature)

    def emit(*arguments: ir.Instr) -> ir.Instr:
        if unit.is_located:
            em.at(node.span)
        if unit.declarers.get(declaration) is function and fixed_count is None:
            return em.b.call(declaration, *arguments)
        return em.b.call_indirect(signature, ir.address_of(declaration), *arguments)  # one symbol, another prototype

    return _call(em, emit, node.arguments, result)


def _declaration(
    unit: Unit, function: FunctionSymbol, symbol: str, library: str | None, signature: ir.Signature
) -> ir.Function:
    declaration = unit.module.functions.get(symbol)
    if declaration is None:
        declaration = unit.module.add_function(symbol, signature, *hints(function))
        declaration.library = library
        unit.declarers[declaration] = function
    elif declaration.library not in (None, library) and library:
        message = f"`{symbol}` is imported from both `{declaration.library}` and `{library}`"
        raise unit.fail(function.span, 1052, message, "a program can have one C function of each name")
    return declaration


def call_pointer(em: Emitter, node: typed.Invoke, type: Func) -> Value:
    address, signature = em.scalar(node.target), em.unit.c_types.signature(type.parameters, type.result)
    return _call(em, lambda *arguments: em.b.call_indirect(signature, address, *arguments), node.arguments, type.result)


def entry_from_c(unit: Unit, function: FunctionSymbol) -> ir.Function:
    """What C calls to reach a static function: its export, or else a function of its own."""

    def write(em: Emitter) -> None:
        scalars = em.function.parameters[function.result.is_value :]
        arguments: list[typed.Expr] = [
            Lowered(type, Memory(type, scalar, alias=None).load(em) if type.is_value else [scalar])
            for type, scalar in zip(function.parameters, scalars, strict=True)
        ]
        result = em.value(typed.Call(Instance(function, ()), None, arguments, function.span))
        if function.result.is_value:
            Memory(function.result, em.function.parameters[0], alias=None).store(em, result)
            result = []
        em.b.ret(*result)

    if function not in unit.c_entries:
        exported = attributes.export_name(function)
        name = exported or unit.names.unique(unit.names.in_assembly(function.title + ".$callback", function.is_library))
        entry = unit.c_entries[function] = unit.add(name, unit.c_types.declared(function), write)
        entry.exported = exported is not None
    return unit.c_entries[function]


@computes(typed.FunctionAddress)
def _function_address(em: Emitter, node: typed.FunctionAddress) -> Value:
    return [ir.address_of(entry_from_c(em.unit, node.callee.function))]
