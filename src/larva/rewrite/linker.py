"""A small static linker that places objects after the end of a finished binary.

The first object is the rewritten program, whose references to the runtime are still unresolved. The other objects
are added to it; what none of them defines is asked of the resolver, which knows the binary's own symbols.
"""

from __future__ import annotations

import struct
from collections.abc import Iterable

from elftools.elf.enums import ENUM_RELOC_TYPE_x64

from larva.rewrite import elf
from larva.rewrite.binary import Binary
from larva.rewrite.objects import BSS, DATA, ORIGIN, READ_ONLY, TEXT, Definition, Object, Section
from larva.source import LarvaError

_RELATIVE = (elf.R_PC32, elf.R_PLT32)
_THROUGH_TABLE = (elf.R_GOTPCREL, elf.R_GOTPCRELX, elf.R_REX_GOTPCRELX)
_FIELDS = {
    **dict.fromkeys((*_RELATIVE, elf.R_32S), struct.Struct("<i")),
    **dict.fromkeys((elf.R_64, elf.R_PC64), struct.Struct("<q")),
    elf.R_32: struct.Struct("<I"),
}
_REACH = 1 << 31


def _relocation_name(kind: int) -> str:
    return next((name for name, value in ENUM_RELOC_TYPE_x64.items() if value == kind), f"number {kind}")


def _shown(key: str) -> str:
    return key.partition("\0")[0]


class Resolver:
    """Finds the binary's own symbols by name."""

    def __init__(self, binary: Binary) -> None:
        self.binary = binary
        self._defined: dict[str, list[elf.Symbol]] = {}
        self._indexed = False

    def symbol(self, name: str) -> elf.Symbol | None:
        if not self._indexed:
            self._indexed = True
            for symbol in self.binary.defined_symbols():
                self._defined.setdefault(symbol.name, []).append(symbol)
        found = self._defined.get(name, [])
        found = [symbol for symbol in found if symbol.binding != elf.STB_LOCAL] or found
        if len(addresses := sorted({symbol.value for symbol in found})) > 1:
            places = ", ".join(f"{address:#x}" for address in addresses)
            raise LarvaError(f"`{name}` is ambiguous in {self.binary.path}: it is at {places}")
        if found and found[0].type in (elf.STT_TLS, elf.STT_GNU_IFUNC):
            what = "in thread-local storage" if found[0].type == elf.STT_TLS else "an indirect function"
            raise LarvaError(f"cannot use `{name}` of {self.binary.path}: it is {what}")
        return found[0] if found else None

    def import_slot(self, name: str) -> tuple[int, elf.Symbol] | None:
        """Where the loader stores the address of a symbol that the binary imports."""
        symbols = self.binary.dynamic_symbols
        slots = self.binary.import_slots
        return next(((slot, symbols[index]) for slot, index in slots.items() if symbols[index].name == name), None)


class Linker:
    def __init__(self, program: Object, resolver: Resolver) -> None:
        self.resolver = resolver
        self.objects: list[Object] = []
        self.symbols: dict[str, Definition] = {}
        self.groups: dict[str, list[Section]] = {TEXT: [], READ_ONLY: [], DATA: [], BSS: []}
        self._owners: dict[str, str] = {}
        self._members: dict[str, Object] = {}
        self._fallbacks: dict[str, Definition] = {}
        self._addresses: set[Definition] = set()  # the sectionless ones that are places in the binary, not numbers
        self._table_slots: dict[Definition, Definition] = {}
        self._imported_data: set[Definition] = set()

        self._made = Object("the linker's tables")
        self._stubs = self._made.add(Section(".plt", TEXT))
        self._table = self._made.add(Section(".got", DATA))
        # The start-up code reads these two; each ends with a zero.
        self._pointers = self._made.add(Section(".pointers", READ_ONLY), "larva_pointers")
        self._initializers = self._made.add(Section(".initializers", READ_ONLY), "larva_initializers")
        self.add(program)
        self.add(self._made)

    def add(self, added: Object) -> None:
        if added.obstacle:
            raise LarvaError(f"{added.name}: cannot link {added.obstacle}")
        self.objects.append(added)
        for name, definition in added.exports.items():
            earlier = self.symbols.get(name)
            if earlier and not earlier.is_weak and not definition.is_weak:
                raise LarvaError(f"`{name}` is defined by both {self._owners[name]} and {added.name}")
            if earlier is None or _outranks(definition, earlier):
                self.symbols[name] = definition
                self._owners[name] = added.name

    def add_archive(self, members: Iterable[Object]) -> None:
        """Offer objects that are linked only if they define something needed. Their order does not matter."""
        for member in members:
            for name in member.exports:
                self._members.setdefault(name, member)

    def link(self, base: int, initializers: Iterable[str]) -> None:
        """Place everything from `base` on, each group on its own pages, and apply the relocations."""
        for linked in self.objects:  # grows as members are pulled in
            for name, is_weak in linked.imports.items():
                if not is_weak and name not in self.symbols and name in self._members:
                    self.add(self._members[name])

        constructors = [(row, linked) for linked in self.objects for row in linked.constructors]
        for (_, key, addend), linked in sorted(constructors, key=lambda pair: pair[0][0]):
            self._initializers.add_offset(self._own(self._find(linked, key)), addend)
        for name in initializers:
            self._initializers.add_offset(name)
        for linked in self.objects:
            if linked is not self._made:
                for section in linked.sections:
                    self._prepare(linked, section)
        self._prepare(self._made, self._table)
        self._pointers.data += bytes(4)
        self._initializers.data += bytes(4)

        self._place(base)
        for linked in self.objects:
            for section in linked.sections:
                self._relocate(linked, section)

    def _find(self, user: Object, key: str) -> Definition:
        found = user.locals.get(key) or self.symbols.get(key) or self._fallbacks.get(key)
        if found is None:
            found = self._resolve(key)
            if found is None and user.imports.get(key):
                found = user.locals[key] = Definition(None)
            elif found is None:
                raise LarvaError(f"{user.name}: undefined symbol `{_shown(key)}`")
            else:
                self._fallbacks[key] = found
        return found

    def _resolve(self, name: str) -> Definition | None:
        symbol = self.resolver.symbol(name) if name != ORIGIN else None
        if symbol or name == ORIGIN:
            found = Definition(None, symbol.value if symbol else 0)
            if not symbol or symbol.section != elf.SHN_ABS:
                self._addresses.add(found)
            return found
        if imported := self.resolver.import_slot(name):
            slot, symbol = imported
            stub = Definition(self._stubs, len(self._stubs.data))
            self._stubs.data += b"\xff\x25"  # jmp [rip + slot]
            self._stubs.add_offset(ORIGIN, slot - 4)
            if symbol.type not in (elf.STT_FUNC, elf.STT_GNU_IFUNC):
                self._imported_data.add(stub)
            self._table_slots[stub] = Definition(None, slot)
            self._addresses.add(self._table_slots[stub])
            return stub
        return None

    def _own(self, definition: Definition, user: Object | None = None) -> str:
        """A new local name for a definition."""
        names = (user or self._made).locals
        key = f"\0made {len(names)}"
        names[key] = definition
        return key

    def _moves(self, definition: Definition) -> bool:
        """Whether its address depends on where the binary is loaded."""
        is_address = definition.section is not None or definition in self._addresses
        return is_address and self.resolver.binary.is_position_independent

    def _prepare(self, user: Object, section: Section) -> None:
        """Leave only relocations that can be applied now, turning the others into table entries or refusing them."""
        plain = set()  # saves looking twice at the many references to one symbol
        kept = []
        for relocation in section.relocations:
            offset, kind, key, addend = relocation
            if kind in _RELATIVE and key in plain:
                kept.append(relocation)
                continue
            if kind == elf.R_NONE:
                continue
            problem = f"{user.name}: cannot link relocation {{}} against `{_shown(key)}`"
            if kind not in _FIELDS and kind not in _THROUGH_TABLE:
                raise LarvaError(problem.format(_relocation_name(kind)))
            target = self._find(user, key)
            is_absolute = kind in (elf.R_64, elf.R_32, elf.R_32S)
            if kind in _THROUGH_TABLE:
                kept.append((offset, elf.R_PC32, self._own(self._table_slot(target), user), addend))
            elif (
                kind == elf.R_64 and self._moves(target) and section.group != TEXT and target not in self._imported_data
            ):
                section.group = DATA
                self._pointers.add_offset(self._own(Definition(section, offset)))
                self._pointers.add_offset(self._own(target), addend)
            elif kind != elf.R_PLT32 and (
                target in self._imported_data
                or (self.resolver.binary.is_position_independent and is_absolute == self._moves(target))
            ):
                reason = "it is in another library" if target in self._imported_data else "compile with -fPIC"
                raise LarvaError(f"{problem.format(_relocation_name(kind))}: {reason}")
            else:
                if kind == elf.R_PC32:
                    plain.add(key)
                kept.append(relocation)
        section.relocations = kept

    def _table_slot(self, target: Definition) -> Definition:
        if target not in self._table_slots:
            self._table_slots[target] = Definition(self._table, len(self._table.data))
            self._table.relocations.append((len(self._table.data), elf.R_64, self._own(target), 0))
            self._table.data += bytes(8)
        return self._table_slots[target]

    def _place(self, base: int) -> None:
        for linked in self.objects:
            for section in linked.sections:
                self.groups[section.group].append(section)
        address = base
        for sections in self.groups.values():
            address = elf.align(address, elf.PAGE)
            for section in sections:
                section.address = elf.align(address, section.alignment)
                section.size = max(section.size, len(section.data))
                address = section.address + section.size
        if address - self.resolver.binary.loads[0].address >= _REACH:
            raise LarvaError(f"cannot rewrite {self.resolver.binary.path}: the result would span more than 2 GB")

    def _relocate(self, user: Object, section: Section) -> None:
        addresses = {key: self._find(user, key).address for key in dict.fromkeys(r[2] for r in section.relocations)}
        data, start = section.data, section.address
        for offset, kind, key, addend in section.relocations:
            value = addresses[key] + addend
            if kind in _RELATIVE or kind == elf.R_PC64:
                value -= start + offset
            try:
                _FIELDS[kind].pack_into(data, offset, value)
            except (struct.error, OverflowError, IndexError):
                name = _relocation_name(kind)
                raise LarvaError(f"{user.name}: relocation {name} against `{_shown(key)}` is out of range") from None


def _outranks(later: Definition, earlier: Definition) -> bool:
    """A strong definition beats a weak one, and of two tentative ones the larger wins."""
    if not earlier.is_weak:
        return False
    is_tentative = all(d.section is not None and d.section.group == BSS for d in (later, earlier))
    return not later.is_weak or (is_tentative and later.size > earlier.size)
