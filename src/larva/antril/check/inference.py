"""Works out type arguments from the types of arguments."""

from __future__ import annotations

from larva.antril.check import conversions
from larva.antril.check.hierarchy import class_of
from larva.antril.check.types import NULL, VOID, Borrow, Composite, Named, Nullable, Pointer, Type, TypeParameter

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from larva.antril.check import typed
    from larva.antril.check.program import Program
    from larva.antril.check.types import Bindings


class Inference:
    """`bindings` holds the known type arguments, and gains one for each of `open` that is matched."""

    __slots__ = ("_constants", "_firm", "bindings", "open", "program")

    def __init__(self, program: Program, known: Bindings, parameters: Iterable[TypeParameter]) -> None:
        self.program = program
        self.bindings = dict(known)
        self.open = [parameter for parameter in parameters if parameter not in known]
        self._firm: set[Type] = set()  # matched inside another type, where no conversion could make up for a change
        self._constants: dict[Type, typed.Expr] = {}

    @property
    def unknown(self) -> list[TypeParameter]:
        return [parameter for parameter in self.open if parameter not in self.bindings]

    def learn(self, declared: Type, argument: typed.Expr) -> None:
        if declared not in self.open:
            self.match(declared, argument.type)
            return
        assert isinstance(declared, TypeParameter)
        earlier = self._constants.get(declared)
        if earlier is None and declared not in self.bindings and argument.is_operand:
            self._constants[declared] = argument
        elif earlier and not argument.is_operand and declared not in self._firm:
            # `Max(0, count)` with an unsigned count: the constant gives way where nothing else would fit.
            fits = conversions.value_cost(self.program, earlier, argument.type) is not None
            if fits and conversions.cost(self.program, argument.type, self.bindings[declared]) is None:
                del self.bindings[declared]
        self.match(declared, argument.type)

    def match(self, declared: Type, actual: Type, is_inside: bool = False) -> None:
        if not declared.is_generic or actual is NULL or actual is VOID:
            return
        if isinstance(declared, TypeParameter):
            if declared in self.open and not isinstance(actual, Borrow):
                self._bind(declared, actual, is_inside)
        elif isinstance(declared, Named):
            cls = class_of(actual)
            for candidate in cls.ancestry if cls else [actual]:
                if isinstance(candidate, Named) and candidate.symbol is declared.symbol:
                    self._match_parts(declared, candidate)
        elif isinstance(declared, Nullable) and not isinstance(actual, Nullable):
            self.match(declared.target, actual, is_inside)
        elif type(declared) is type(actual) and len(declared.parts) == len(actual.parts):
            assert isinstance(declared, Composite) and isinstance(actual, Composite)
            if isinstance(declared, Borrow) or (declared.detail == actual.detail and not isinstance(declared, Pointer)):
                self._match_parts(declared, actual)
        if actual.is_invalid:
            for parameter in self.unknown:
                if declared.mentions([parameter]):
                    self.bindings[parameter] = actual

    def _match_parts(self, declared: Type, actual: Type) -> None:
        for part, actual_part in zip(declared.parts, actual.parts, strict=True):
            self.match(part, actual_part, is_inside=True)

    def _bind(self, parameter: TypeParameter, type: Type, is_firm: bool) -> None:
        if parameter in self._firm:
            return
        earlier = self.bindings.get(parameter)
        if is_firm:
            self._firm.add(parameter)
        if earlier is None or is_firm or self._widens(earlier, type):
            self.bindings[parameter] = type

    def _widens(self, narrow: Type, wide: Type) -> bool:
        cost = conversions.cost
        return cost(self.program, narrow, wide) is not None and cost(self.program, wide, narrow) is None
