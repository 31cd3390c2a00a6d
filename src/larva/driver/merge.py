"""Joins modules into one program, matching declarations to definitions by name."""

from __future__ import annotations

from larva.ir import Builder, Function, Global, Module, Signature
from larva.source import LarvaError


def merge_modules(modules: list[Module]) -> Module:
    merged = Module(modules[0].name, next((module.target for module in modules if module.target), None))
    for module in modules:
        for function in module.functions.values():
            _add_function(merged, function)
        for variable in module.globals.values():
            earlier = merged.globals.get(variable.name)
            if earlier and not earlier.external and not variable.external:
                raise _defined_twice(variable.name)
            if earlier is None or earlier.external:
                merged.globals[variable.name] = variable
        for cls in module.classes.values():
            if merged.classes.setdefault(cls.name, cls) is not cls:
                raise _defined_twice(cls.name)
        if module.entry and merged.entry:
            raise LarvaError(f"there are two entries: {merged.entry.function.name} and {module.entry.function.name}")
        merged.entry = merged.entry or module.entry
        merged.on_uncaught = merged.on_uncaught or module.on_uncaught
    _redirect(merged)
    merged.initializer = _run_in_order(merged, [module.initializer for module in modules if module.initializer])
    return merged


def _add_function(merged: Module, function: Function) -> None:
    earlier = merged.functions.setdefault(function.name, function)
    if earlier is function:
        return
    if earlier.blocks and function.blocks:
        raise _defined_twice(function.name)
    if _shape(earlier.signature) != _shape(function.signature):
        raise LarvaError(f"two modules give `{function.name}` different signatures")
    if function.blocks:
        merged.functions[function.name] = function


def _shape(signature: Signature) -> tuple[object, ...]:
    return signature.parameters, signature.results, signature.prototype is None


def _defined_twice(name: str) -> LarvaError:
    return LarvaError(f"two modules define `{name}`")


def _redirect(merged: Module) -> None:
    """Point every use of a name at the one function or global that now has it."""

    def chosen(symbol: Function | Global) -> Function | Global:
        return merged.functions[symbol.name] if isinstance(symbol, Function) else merged.globals[symbol.name]

    for function in merged.functions.values():
        for instr in function.instrs():
            for value in (instr, *instr.args):
                if isinstance(value.data, Function | Global):
                    value.data = chosen(value.data)
    for variable in merged.globals.values():
        variable.addresses = {offset: chosen(symbol) for offset, symbol in variable.addresses.items()}
    for cls in merged.classes.values():
        cls.methods = {selector: merged.functions[method.name] for selector, method in cls.methods.items()}
        cls.destructor = cls.destructor and merged.functions[cls.destructor.name]


def _run_in_order(merged: Module, initializers: list[Function]) -> Function | None:
    if len(initializers) < 2:
        return initializers[0] if initializers else None
    function = merged.add_function("$initialize_modules", Signature())
    builder = Builder(function)
    for initializer in initializers:
        builder.call(initializer)
    builder.ret()
    builder.finish()
    return function
