"""Whether a method changes the value that it is called on."""

from __future__ import annotations

from larva.antril.check.bodies import body_of
from larva.antril.check.hierarchy import Instance, implementation

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.antril.check import typed
    from larva.antril.check.program import Program
    from larva.antril.check.symbols import FunctionSymbol
    from larva.antril.check.types import Bindings, Type

_DEEPEST_TYPE = 200


class Mutations:
    def __init__(self, program: Program) -> None:
        self.program = program
        self._known: dict[tuple[FunctionSymbol, tuple[Type, ...]], bool] = {}

    def changes_local(self, local: typed.Local, bindings: Bindings) -> bool:
        return local.is_assigned or any(self.changes_receiver(call, bindings) for call in local.calls)

    def changes_receiver(self, call: typed.Call, bindings: Bindings) -> bool:
        """Follows the calls on `this` from the callee on. A callee that is still generic counts as harmless."""
        first = self._value_method(call, bindings)
        if first is None:
            return False
        key = (first.function, first.arguments)
        if key not in self._known:
            self._known[key] = self._reaches_assignment(first)
        return self._known[key]

    def _reaches_assignment(self, first: Instance) -> bool:
        work, seen = [first], {(first.function, first.arguments)}
        while work:
            method = work.pop()
            body = body_of(method.function)
            if body is None or body.this is None or body.element:  # an iterator works on a copy
                continue
            if body.this.is_assigned or any(type.size > _DEEPEST_TYPE for type in method.arguments):
                return True
            bindings = method.function.bindings(method.arguments)
            for call in body.this.calls:
                callee = self._value_method(call, bindings)
                if callee and (callee.function, callee.arguments) not in seen:
                    seen.add((callee.function, callee.arguments))
                    work.append(callee)
        return False

    def _value_method(self, call: typed.Call, bindings: Bindings) -> Instance | None:
        assert call.receiver
        receiver = call.receiver.type.substitute(bindings)
        if not receiver.is_value:
            return None
        callee: Instance | None = call.callee.substitute(bindings)
        if callee and call.through:
            callee = implementation(self.program, receiver, callee)
        return callee if callee and not callee.function.in_interface else None
