"""The rules of base lists, overriding and implementing."""

from __future__ import annotations

from larva.antril.check import bounds
from larva.antril.check.hierarchy import Instance, find_members, generic_instance, implementation, overridden
from larva.antril.check.symbols import ConstantSymbol, FieldSymbol, FunctionSymbol, PropertySymbol, TypeSymbol
from larva.antril.check.types import Named, Primitive, Type, spell_all

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from larva.antril.check.types import Bindings


def check(symbol: TypeSymbol) -> None:
    report = symbol.program.report
    for position, (base, written) in enumerate(symbol.written_bases):
        problem = None if base.is_invalid else _base_problem(symbol, base, position)
        if problem:
            report.error(written.span, *problem)
    if symbol.kind == "interface" or symbol.is_abstract:
        return
    type = symbol.type_for(symbol.type_parameters)
    missing = []
    for ancestor in symbol.own_type.ancestry[1:]:
        for wanted in _abstract_members(ancestor) if ancestor.symbol.is_abstract else ():
            found = implementation(symbol.program, type, wanted)
            if found and found.function is wanted.function and not _is_wrong(wanted.function):
                missing.append(f"`{_spell(wanted)}`")
    if missing:
        help = "override them, or make it a `base class`"
        report.error(symbol.span, 1034, f"`{symbol.name}` leaves {', '.join(missing)} abstract", help=help)
    for interface in symbol.own_type.interfaces if symbol.supplies != "enum" else ():
        for wanted in _abstract_members(interface):
            if not _is_wrong(wanted.function) and not _implements(symbol, type, wanted):
                message = f"`{symbol.name}` lacks `{_spell(wanted)}`, which `{interface}` requires"
                report.error(symbol.span, 1045, message)


def _is_wrong(function: FunctionSymbol) -> bool:
    """Whether its signature has been reported, so that nothing can be expected to match it."""
    return any(type.is_invalid for type in (*function.parameters, function.result))


def _base_problem(symbol: TypeSymbol, base: Type, position: int) -> tuple[int, str] | None:
    if not isinstance(base, Named) or not base.is_reference:
        return 1008, f"`{base}` is no class or interface, so nothing derives from it"
    if base.symbol.leads_to(symbol):
        return 1010, f"`{symbol.name}` would derive from itself"
    if symbol.is_static_class:
        return 1008, "a static class has no bases"
    if base.is_interface:
        return None
    if symbol.kind != "class":
        return 1008, f"{'a value' if symbol.kind == 'value' else 'an interface'} cannot derive from the class `{base}`"
    if base.symbol.is_final:
        return 1009, f"`{base}` is final"
    if position > 0:
        return 1008, "there is at most one base class, and it comes first"
    if base.symbol.is_static_class:
        return 1008, f"`{base}` is a static class"
    if symbol.is_record or base.symbol.is_record:
        return 1008, "records take no part in class inheritance"
    if symbol.declared_kind != "class":
        root = symbol.program.system_type(symbol.declared_kind.title())
        if root not in base.ancestry:
            return 1008, f"an {symbol.declared_kind} derives from `{root}`, which `{base}` does not"
    return None


def _abstract_members(holder: Named) -> Iterator[Instance]:
    for member in holder.symbol.all_members:
        for function in member.accessors if isinstance(member, PropertySymbol) else [member]:
            if isinstance(function, FunctionSymbol) and function.is_abstract:
                yield generic_instance(function, holder)


def _spell(instance: Instance) -> str:
    function = instance.function
    if function.property:
        return f"{function.property.name} {{ {function.syntax.name}; }}"
    name = "op " + function.name if function.kind == "operator" else function.name
    result = f" : {instance.result}" if function.syntax.result else ""
    return f"{name}({spell_all(instance.parameters)}){result}"


def _implements(symbol: TypeSymbol, type: Type, wanted: Instance) -> bool:
    function = wanted.function
    if function.kind == "operator" and isinstance(type, Primitive):
        return True
    found = implementation(symbol.program, type, wanted)
    if found:
        if "override" not in found.function.modifiers:  # an override is checked against what it replaces
            _check_bounds(found.function, function)
        return True
    if function.property and function.is_static and function.kind == "getter":
        for member, holder in find_members(symbol.program, type, function.property.name):
            if isinstance(member, ConstantSymbol | FieldSymbol) and member.is_static:
                return member.type.substitute(holder.bindings) is wanted.result
    return False


def check_member(function: FunctionSymbol) -> None:
    """Check a method or accessor against what it replaces."""
    owner = function.outer
    assert owner
    title = function.property.name if function.property else function.name
    span = (function.property or function).span
    is_override = "override" in function.modifiers

    def error(code: int, message: str, help: str | None = None) -> None:
        function.program.report.error(span, code, message, help=help)

    if function.in_interface or function.kind not in ("function", "getter", "setter"):
        return
    if function.is_abstract and not owner.is_abstract:
        help = f"give it a body, or declare `base class {owner.name}`" if owner.kind == "class" else "give it a body"
        error(1034, f"`{title}` has no body, but `{owner.name}` is not a base class", help)
    elif owner.kind == "value" or function.is_static:
        place = "a static member" if function.is_static else "a value's member"
        if is_override:
            error(1036, f"{place} overrides nothing", "remove `override`")
        elif "virtual" in function.modifiers:
            error(1033, f"{place} cannot be virtual")
    elif not _is_wrong(function):
        above = overridden(function)
        if above is None or not above.function.is_virtual:
            if is_override and not (function.kind == "setter" and above is None):
                reason = f"`{above.function.title}` is not virtual" if above else "no base class has one like it"
                error(1036, f"`{title}` has nothing to override: {reason}")
        elif not is_override:
            error(1038, f"`{title}` replaces `{above.function.title}`", "add `override`")
        elif "final" in above.function.modifiers:
            error(1039, f"`{above.function.title}` is final, so it cannot be overridden")
        elif above.result is not function.result and not above.result.is_invalid:
            error(1037, f"`{title}` must give `{above.result}`, as `{above.function.title}` does")
        elif above.parameters != function.parameters:
            error(1037, f"`{title}` must have the type of `{above.function.title}`")
        else:
            _check_bounds(function, above.function)


def _check_bounds(function: FunctionSymbol, replaced: FunctionSymbol) -> None:
    """Callers meet only the bounds of `replaced`, so `function` may ask no more of its type arguments."""
    if replaced.outside.all_parameters:
        return  # its bounds speak of its own type's parameters, which cannot be compared with these
    bindings: Bindings = dict(zip(function.scope.own_parameters, replaced.scope.own_parameters, strict=True))
    for parameter in bindings:
        if bounds.unmet(function.program, parameter, bindings):
            message = f"`{function.name}` bounds `{parameter}` more tightly than `{replaced.title}` does"
            function.program.report.error(function.span, 1037, message)
