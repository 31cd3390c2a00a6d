"""What runs around the user's code: the entry, and static initialisation in the order that the language asks for."""

from __future__ import annotations

from larva import ir
from larva.antril.check.entry import gives_exit_code, scalar_kind
from larva.antril.check.hierarchy import Instance
from larva.antril.check.types import VOID
from larva.antril.lower import calls, functions
from larva.ir import ops

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.antril.check.symbols import FunctionSymbol, TypeSymbol
    from larva.antril.lower.emitter import Emitter
    from larva.antril.lower.unit import Unit


def entry(unit: Unit, main: FunctionSymbol) -> ir.Entry:
    instance = Instance(main, ())
    if not gives_exit_code(main):
        kinds = [scalar_kind(type) or "none" for type in (*main.parameters, main.result)]
        return ir.Entry(unit.function(instance), kinds[:-1], kinds[-1], reads_command_line=False)

    def write(em: Emitter) -> None:
        functions.write_function(em, instance, [calls.call(em, unit.hook("Arguments"), [])])

    function = (
        unit.define(instance, unit.signature((), main.result), write) if main.parameters else unit.function(instance)
    )
    return ir.Entry(function, result="none" if main.result is VOID else "exit")


def initializer(unit: Unit) -> ir.Function | None:
    """Runs each reached type's initialiser in declaration order, after those of the types that it uses."""
    if not unit.initializers:
        return None
    files = {file: position for position, file in enumerate(unit.program.files)}
    declared = sorted(
        unit.initializers, key=lambda type: (files.get(type.outside.file, -1), type.span.file.path, type.span.start)
    )
    order: list[ir.Function] = []
    seen: set[TypeSymbol] = set()

    def visit(type: TypeSymbol) -> None:
        if type not in seen:
            seen.add(type)
            for used in _types_used(unit, unit.initializers[type]):
                visit(used)
            order.extend(unit.initializers[type])

    for type in declared:
        visit(type)

    def write(em: Emitter) -> None:
        for function in order:
            em.b.call(function)
        em.b.ret()

    return unit.helper("$Module.$initialize", ir.Signature(), write)


def _types_used(unit: Unit, start: list[ir.Function]) -> list[TypeSymbol]:
    """The types with initialisers whose members `start` can reach, in the order that it meets them."""
    found: dict[TypeSymbol, None] = {}
    work: list[ir.Function | ir.Global] = [*start]
    seen = set()
    while work:
        member = work.pop()
        if member in seen:
            continue
        seen.add(member)
        owner = unit.owners.get(member)
        if owner in unit.initializers:
            assert owner
            found[owner] = None
        used: list[ir.Function | ir.Global] = []
        for instr in member.instrs() if isinstance(member, ir.Function) else ():
            used += [arg.data for arg in instr.args if arg.op is ops.ADDRESS]
            if instr.op is ops.CALL:
                used.append(instr.data)
            elif instr.op is ops.CALL_METHOD:
                used += unit.classes.targets.get(instr.data.selector, ())
        work += reversed(used)
    return list(found)
