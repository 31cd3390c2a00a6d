"""Which references each instruction may overwrite, as a set of bits: one for each alias."""

from __future__ import annotations

from larva.ir import REF, Function, ops
from larva.passes.reachability import functions_with_known_address

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir import Instr
    from larva.passes.program import Program

EVERYTHING = -1
_OWN_SLOTS = 1  # which mean nothing to a caller
_UNNAMED = 2
_PLAIN_EFFECTS = frozenset((ops.STORE, ops.MOVE_BYTES, ops.FILL_BYTES, ops.GUARD, ops.KEEP_ALIVE, ops.COPY, ops.CLEAR))


def origin_of(address: Instr) -> Instr:
    while address.op is ops.OFFSET or address.op is ops.INDEX or address.op is ops.BITCAST:
        address = address.args[0]
    return address


class Overwrites:
    """`initialisers` are the stores of a reference into a field that is known to be null."""

    __slots__ = ("_bits", "_by_function", "_is_shared", "initialisers")

    def __init__(self, program: Program, is_shared: bool) -> None:
        self._is_shared = is_shared
        self._bits: dict[str | None, int] = {}
        self.initialisers: set[Instr] = set()
        # None stands for the callee of an indirect call.
        self._by_function: dict[Function | None, int] = {}
        callers: dict[Function | None, set[Function | None]] = {}
        exported = [function for function in program.definitions() if function.exported]
        for function in [*functions_with_known_address(program), *exported]:
            callers.setdefault(function, set()).add(None)
        direct: dict[Function | None, int] = {None: EVERYTHING if is_shared else 0}
        for function in program.definitions():
            self._find_initialisers(function)
            bits = 0
            for instr in function.instrs():
                bits |= self.of(instr)
                if instr.op.is_call and not _is_service(instr):
                    callers.setdefault(_callee(instr), set()).add(function)
            direct[function] = bits & ~_OWN_SLOTS
        work = list(direct)
        while work:
            callee = work.pop()
            for caller in callers.get(callee, ()):
                if direct[callee] & ~direct[caller]:
                    direct[caller] |= direct[callee]
                    work.append(caller)
        self._by_function = direct

    def of(self, instr: Instr) -> int:
        op = instr.op
        if not op.must_keep or op.is_terminator:
            return 0
        if op.is_call:
            if _is_service(instr):  # where threads meet, the stores of the others show
                return EVERYTHING if self._is_shared and "pure" not in instr.data.attributes else 0
            return self._by_function.get(_callee(instr), 0)
        if op not in _PLAIN_EFFECTS or (op is ops.STORE and instr.data[1] == "volatile"):
            return EVERYTHING
        if op is ops.STORE and instr.args[1].type is REF and instr not in self.initialisers:
            alias = instr.data[1]
        elif (op is ops.COPY or op is ops.CLEAR) and instr.data.references:
            alias = None
        else:
            return 0
        return _OWN_SLOTS if origin_of(instr.args[0]).op is ops.SLOT else self._bit(alias)

    def threats_to(self, load: Instr) -> int:
        """What would overwrite the reference that this has read."""
        alias, origin = load.data[1], origin_of(load.args[0])
        bits = self._bit(alias) | _UNNAMED if alias else ~_OWN_SLOTS
        return bits if origin.type is REF or origin.op is ops.ADDRESS else bits | _OWN_SLOTS

    def _bit(self, alias: str | None) -> int:
        return self._bits.setdefault(alias, 4 << len(self._bits)) if alias else _UNNAMED

    def _find_initialisers(self, function: Function) -> None:
        for block in function.blocks:
            stored: dict[Instr, set[int]] = {}  # the offsets, of each new object that nothing else has seen
            for instr in block.instrs:
                if instr.op is ops.NEW:
                    stored[instr] = set()
                elif instr.op is ops.STORE and instr.args[0] in stored:
                    offsets = stored[instr.args[0]]
                    if instr.data[0] not in offsets:
                        offsets.add(instr.data[0])
                        self.initialisers.add(instr)
                    stored.pop(instr.args[1], None)
                elif stored:
                    for arg in instr.args:
                        stored.pop(arg, None)


def _is_service(call: Instr) -> bool:
    return call.op is ops.CALL and not call.data.blocks and call.data.name.startswith("larva_")


def _callee(call: Instr) -> Function | None:
    return call.data if call.op is ops.CALL and call.data.blocks else None
