"""Linear-scan register allocation, in the same walk over the blocks that emits their code.

A value gets a register where it is defined: the hinted one, or a callee-saved one if it outlives a call. When registers
run out, or a call takes them, a lifetime is split: the value goes to its home in the frame, and has a second chance at
its next use. A split in a loop is moved up to the loop's header if nothing has used the value since. Each block starts
from the state in which its likeliest predecessor ended, and the other edges get moves to match. Stores to homes are
placed last: where the value was split, or once at its definition if that runs less often.
"""

from __future__ import annotations

from larva.backend.x64 import encoding as x
from larva.backend.x64.assembler import CALLER, LINE, Assembler
from larva.backend.x64.conventions import STACK
from larva.backend.x64.encoding import NO_INDEX
from larva.backend.x64.selector import MADE_WHEN_NEEDED, Address, is_inside
from larva.backend.x64.unit import float_bytes
from larva.backend.x64.usage import Usage
from larva.ir import ops
from larva.ir.module import Instr

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.backend.x64.assembler import Item, Move, Place
    from larva.backend.x64.encoding import Memory
    from larva.backend.x64.flow import Edge, Loop, Node
    from larva.backend.x64.selector import Selector

    Gap = tuple[list[Item], int, int, float, int]
    """Room for a store: the code and the index in it, the register, how often it runs, and the position."""

_TEMPORARIES = 3  # registers of a bank that a loop's header leaves free


class Allocator(Assembler):
    """Sets of registers are bit masks: `_held` by values, `_clean` of those, and `_locked` by the current step."""

    __slots__ = (
        *("_chosen", "_clean", "_crossing", "_definitions", "_held", "_hints", "_last", "_locked", "_nodes", "_places"),
        *("_position", "_splits", "_usage", "node", "stubs", "touched"),
    )

    def __init__(self, selector: Selector, nodes: list[Node]) -> None:
        super().__init__(selector.unit, selector.outgoing_size)
        self.node = nodes[0]
        self.stubs: list[Item] = []  # code that follows the function's blocks
        self.touched = 0
        self._nodes = nodes
        self._hints = selector.hints
        self._crossing = selector.crossing
        self._usage = Usage(nodes)
        self._places: dict[Instr, int] = {}
        self._chosen: dict[Instr, int] = {}  # for phis
        self._held = self._clean = self._locked = 0
        self._last: list[Instr] = []
        self._position = 0
        self._definitions: dict[Instr, Gap] = {}  # none for a value that is in its home from the start
        self._splits: dict[Instr, list[Gap]] = {}

    def run(self, parameters: list[Instr], places: list[int]) -> None:
        """Give every node and edge its code."""
        for node in self._nodes:
            self.node, self.code, self._position = node, node.code, node.start
            if node.incoming:
                self._enter(node)
            else:
                self._receive(parameters, places)
            self._emit_steps(node)
            node.exit, node.clean = self._places, self._clean
        for node in self._nodes:
            for edge in node.edges:
                if edge.copies or node.exit != edge.target.entry:
                    self._reconcile(edge)
        self._place_stores()

    def _emit_steps(self, node: Node) -> None:
        places, live_out, debug = self._places, node.live_out, self.unit.settings.debug
        for instr, emit, _, last in node.steps:
            if debug and instr.location:
                self.code.append((LINE, instr.location))
            self._last = last
            register = emit(self)
            for value in last:
                if value not in live_out and value in places:
                    self._held &= ~(1 << places.pop(value))
            if register is not None and instr not in last:
                self.define(instr, register)
            self.touched |= self._locked
            self._locked = 0
            self._position += 1

    def define(self, value: Instr, register: int) -> None:
        self._places[value] = register
        self._held |= 1 << register
        self._clean &= ~(1 << register)
        code = self.code
        self._definitions[value] = (code, len(code), register, self.node.frequency, self._position)
        code.append(b"")

    def define_results(self, results: list[tuple[Instr, int]]) -> None:
        """A result that is asked for twice has its second copy in memory."""
        for value, register in results:
            if self._held >> register & 1:
                self.move(self.home(value), register, value.type)
            else:
                self.define(value, register)

    # What emitters ask for. Each register that they are given stays theirs until the step ends.

    def register(self, value: Instr) -> int:
        """A register that holds the value, not to be changed."""
        register = self._places.get(value)
        if register is not None:
            self._locked |= 1 << register
        elif value.op in MADE_WHEN_NEEDED:
            register = self.temporary(value.type.is_float)
            self.make(register, value)
        else:
            register = self._places[value] = self.fresh(value)
            self._held |= 1 << register
            self._clean |= 1 << register
            self.move(register, self.home(value), value.type)
        return register

    def operand(self, value: Instr | Address) -> Place:
        """A register or memory that holds the value."""
        if isinstance(value, Address):
            return self.memory(value)
        register = self._places.get(value)
        if register is not None:
            self._locked |= 1 << register
            return register
        if value.op not in MADE_WHEN_NEEDED:
            return self.home(value)
        if value.op is ops.CONST and value.type.is_float:
            return self.pooled(float_bytes(value.type, value.data))
        return self.register(value)

    def memory(self, address: Address) -> Memory:
        base, offset = address.base, address.offset
        index = NO_INDEX if address.index is None else self.register(address.index)
        if not -1 << 30 < offset < 1 << 30:
            start, far = self.register(base), self.temporary()
            self.load_number(far, (offset + (1 << 63)) % (1 << 64) - (1 << 63))
            self.emit(x.LEA, 8, far, (far, start, 1, 0))
            return (far, index, address.scale, 0)
        if base.op is ops.SLOT:
            home = self.home(base)
            return (home[0], index, address.scale, home[3] + offset)
        if (
            base.op is ops.ADDRESS
            and index == NO_INDEX
            and is_inside(base.data, offset)
            and self.unit.is_near(base.data)
        ):
            return self.at_symbol(self.unit.name_of(base.data), offset)
        return (self.register(base), index, address.scale, offset)

    def locate(self, value: Instr) -> Place | Instr:
        """Where the value is, as the source of a move."""
        register = self._places.get(value)
        return register if register is not None else value if value.op in MADE_WHEN_NEEDED else self.home(value)

    def dies(self, value: Instr | Address) -> bool:
        """Whether the value is in a register that nothing needs after this step."""
        return value in self._last and value in self._places and value not in self.node.live_out

    def is_better_target(self, instr: Instr, one: Instr | Address, other: Instr) -> bool:
        """Whether an instruction that may overwrite either operand had better take the first of these."""
        if not isinstance(one, Instr) or not self.dies(one):
            return False
        return not self.dies(other) or self._places[one] == self._hint(instr)

    def result(self, instr: Instr) -> int:
        """A register for a result that is written once all operands have been read."""
        dying = 0
        for value in self._last:
            if value in self._places and value not in self.node.live_out:
                dying |= 1 << self._places[value]
        return self.fresh(instr, dying & self._locked)

    def overwrite(self, instr: Instr, value: Instr | Address) -> int:
        """A register that holds an operand and will hold the result. Ask for the other operands first."""
        assert isinstance(value, Instr)
        source = self._places.get(value)
        if source is not None:
            self._locked |= 1 << source
            if value in self._last and value not in self.node.live_out:
                return source
        register = self.fresh(instr)
        self.move(register, self.locate(value), value.type)
        return register

    def fresh(self, value: Instr, also: int = 0) -> int:
        """A register for the value that holds nothing now, or is one of `also`."""
        bank = self.registers.vector if value.type.is_float else self.registers.general
        free = bank & (also | ~(self._held | self._locked))
        register = self._choose(value, free) if free else self._evict(bank)
        self._locked |= 1 << register
        return register

    def temporary(self, is_float: bool = False) -> int:
        bank = self.registers.vector if is_float else self.registers.general
        free = bank & ~(self._held | self._locked)
        register = (
            _lowest(free & ~self.registers.preserved or free & self.touched or free) if free else self._evict(bank)
        )
        self._locked |= 1 << register
        return register

    def claim(self, mask: int, unless: Instr | None = None) -> None:
        """Take these registers for an instruction that names them, leaving `unless` be. Comes before all else."""
        self._locked |= mask
        if not self._held & mask:
            return
        for value, register in list(self._places.items()):
            if mask >> register & 1 and value is not unless:
                free = self.registers.general & ~(self._held | self._locked)
                if free and not self._is_idle(value):
                    other = self._choose(value, free)
                    self.move(other, register, value.type)
                    self._relocate(value, other)
                else:
                    self._split(value)

    def clear_for_call(self, moves: list[Move]) -> None:
        """Get what outlives a call out of the registers that it may change; add any moves that this takes."""
        preserved, places, live_out = self.registers.preserved, self._places, self.node.live_out
        for value in self._last:
            if value not in live_out and value in places:
                self._held &= ~(1 << places.pop(value))
        if not self._held & ~preserved:
            return
        exposed = [value for value, register in places.items() if not preserved >> register & 1]
        if len(exposed) > 1 and not self.node.is_cold:
            exposed.sort(key=lambda value: self._usage.distance(value, self._position + 1, self.node.loop))
        for value in exposed:
            free = self._bank(value) & preserved & ~self._held
            if free and not self.node.is_cold and not self._clean >> places[value] & 1 and not self._is_idle(value):
                register = _lowest(free & self.touched or free)
                moves.append((register, places[value], value.type))
                self._relocate(value, register)
            else:
                self._split(value)

    # Choosing and splitting

    def _bank(self, value: Instr) -> int:
        return self.registers.vector if value.type.is_float else self.registers.general

    def _hint(self, value: Instr) -> int | None:
        hint = self._hints.get(value)
        for _ in range(3):
            if not isinstance(hint, Instr):
                return hint
            hint = self._chosen[hint] if hint in self._chosen else self._hints.get(hint)
        return None

    def _choose(self, value: Instr, free: int) -> int:
        preserved = free & self.registers.preserved
        if preserved and value in self._crossing:
            free = preserved
        hint = self._hint(value) if value in self._hints else None
        if hint is not None and free >> hint & 1:
            return hint
        if free == preserved:
            register = _lowest(free & self.touched or free)
        elif value in self.node.live_out:  # out of the way of the instructions that name rax, rcx and rdx
            register = (free ^ preserved).bit_length() - 1
        else:
            register = _lowest(free ^ preserved)
        phi = self._hints.get(value)
        if isinstance(phi, Instr):
            self._chosen.setdefault(phi, register)
        return register

    def _relocate(self, value: Instr, register: int) -> None:
        self._held ^= 1 << self._places[value] | 1 << register
        self._clean &= ~(1 << register)
        self.touched |= 1 << register
        self._places[value] = register

    def _evict(self, bank: int) -> int:
        """Free the register whose value is needed last."""
        bank &= ~self._locked
        usage, position, loop = self._usage, self._position, self.node.loop
        candidates = [value for value, register in self._places.items() if bank >> register & 1]
        victim = max(candidates, key=lambda value: usage.distance(value, position, loop))
        register = self._places[victim]
        self._split(victim)
        return register

    def _is_idle(self, value: Instr) -> bool:
        loop = self.node.loop
        return loop is not None and value in loop.header.entry and not self._usage.weight(value, loop)

    def _split(self, value: Instr) -> None:
        register = self._places.pop(value)
        self._held &= ~(1 << register)
        header, loop = None, self.node.loop
        while loop and value in loop.header.entry and not self._usage.is_read(value, loop.header.start, self._position):
            if 2 * self.node.frequency < loop.header.frequency and self._usage.weight(value, loop):
                break
            header, loop = loop.header, loop.parent
        if header:
            self._split_at(header, value)
        elif not self._clean >> register & 1:
            self._leave_gap(value, register, self.node.frequency)

    def _split_at(self, header: Node, value: Instr) -> None:
        """Have the value in its home ever since `header`. No code there reads its register, but for earlier stores."""
        for node in self._nodes[header.index : self.node.index + 1]:
            node.entry.pop(value, None)
            node.exit.pop(value, None)
        gaps = self._splits.get(value)
        while gaps and gaps[-1][4] >= header.start:
            gaps.pop()
        if value in header.block.phis:
            del self._definitions[value]

    def _leave_gap(self, value: Instr, register: int, frequency: float) -> None:
        self._splits.setdefault(value, []).append((self.code, len(self.code), register, frequency, self._position))
        self.code.append(b"")

    def _place_stores(self) -> None:
        for value, gaps in self._splits.items():
            definition = self._definitions.get(value)
            if definition is None:
                continue
            if sum([gap[3] for gap in gaps]) >= definition[3]:
                gaps = [definition]
            for code, index, register, _, _ in gaps:
                self.code = []
                self.move(self.home(value), register, value.type)
                code[index] = self.code[0]

    # Between blocks

    def _receive(self, parameters: list[Instr], places: list[int]) -> None:
        for parameter, place in zip(parameters, places, strict=True):
            if place >= STACK:
                self.homes[parameter] = (CALLER, NO_INDEX, 1, place - STACK)
            elif parameter in self.node.live_in:
                self.define(parameter, place)

    def _enter(self, node: Node) -> None:
        edge = node.incoming[0]
        if len(node.incoming) > 1:
            earlier = [edge for edge in node.incoming if edge.source.index < node.index]
            edge = max(earlier, key=lambda edge: (edge.frequency, len(edge.source.exit)))
        live, before = node.live_in, edge.source.exit
        self._places = places = {value: register for value, register in before.items() if value in live}
        held = 0
        for register in places.values():
            held |= 1 << register
        self._held = held
        self._clean = edge.source.clean & held if len(node.incoming) == 1 else 0
        phis = self._place_phis(edge) if edge.copies else ()
        if node.loop and node.loop.header is node:
            self._prepare_loop(node.loop)
        for phi in phis:
            if phi in places:
                self._chosen[phi] = places[phi]
                self.define(phi, places[phi])
        self.touched |= self._held
        node.entry = dict(places)

    def _place_phis(self, edge: Edge) -> list[Instr]:
        copies = [copy for copy in edge.copies if copy[0] in edge.target.live_in]
        others = []
        for phi, value in copies:
            register = edge.source.exit.get(value)
            if register is None or self._held >> register & 1:
                others.append(phi)
            else:
                self._hold(phi, register)
        for phi in others:
            free = self._bank(phi) & ~self._held
            if free:
                register = self._chosen.get(phi)
                self._hold(phi, register if register is not None and free >> register & 1 else self._choose(phi, free))
        return [phi for phi, _ in copies]

    def _hold(self, value: Instr, register: int) -> None:
        self._places[value] = register
        self._held |= 1 << register

    def _drop(self, value: Instr) -> None:
        self._held &= ~(1 << self._places.pop(value))

    def _prepare_loop(self, loop: Loop) -> None:
        """Start a loop with the values that it uses most in registers, and in ones that its calls will not take."""
        places, usage = self._places, self._usage
        weights = usage.ranked(loop)
        calls = usage.calls_in(loop)
        for bank in (self.registers.general, self.registers.vector):
            wanted = [value for value in weights if self._bank(value) == bank]
            if calls:
                preserved = bank & self.registers.preserved
                self._shelter(
                    [value for value in wanted if value in self._crossing][: preserved.bit_count()], preserved
                )
            idle = [value for value, register in places.items() if bank >> register & 1 and value not in weights]
            for value in wanted:
                if value in self._crossing and weights[value] <= calls:
                    if value in places and not self.registers.preserved >> places[value] & 1:
                        self._drop(value)
                elif value not in places and (bank & ~self._held).bit_count() + len(idle) > _TEMPORARIES:
                    if not bank & ~self._held:
                        self._drop(idle.pop())
                    self._hold(value, self._choose(value, bank & ~self._held))

    def _shelter(self, values: list[Instr], preserved: int) -> None:
        places = self._places
        for value in values:
            if value in places:
                if preserved >> places[value] & 1:
                    continue
                self._drop(value)
            if not preserved & ~self._held:
                self._drop(next(other for other in places if preserved >> places[other] & 1 and other not in values))
            self._hold(value, self._choose(value, preserved & ~self._held))

    def _reconcile(self, edge: Edge) -> None:
        """Emit the moves that turn the state at the edge's start into the one at its end."""
        source, live, entry = edge.source, edge.target.live_in, edge.target.entry
        self.code, self._places = edge.code, source.exit
        phis = dict(edge.copies)
        moves: list[Move] = [
            (entry[phi] if phi in entry else self.home(phi), self.locate(value), phi.type)
            for phi, value in edge.copies
            if phi in live
        ]
        for value, register in source.exit.items():
            if value in live and value not in entry and value not in phis and not source.clean >> register & 1:
                self._leave_gap(value, register, edge.frequency)
        for value, register in entry.items():
            if source.exit.get(value) != register and value not in phis:
                moves.append((register, self.locate(value), value.type))
        if moves:
            self.move_all(moves)


def _lowest(mask: int) -> int:
    return (mask & -mask).bit_length() - 1
