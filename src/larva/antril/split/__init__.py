"""The front end's share of a split program: one check of all the sources and interfaces, then a module per image."""

from __future__ import annotations

import os

from larva.antril.check import check
from larva.antril.check.entry import find_main, report_no_main
from larva.antril.check.mutation import Mutations
from larva.antril.check.program import Program
from larva.antril.library_index import LibraryIndex
from larva.antril.lower import forget_aliases, within_limits
from larva.antril.split.generic_calls import Records
from larva.antril.split.interface import Interface, assume_body, without_bodies
from larva.antril.split.libraries import Homes, Library, library_key, library_name
from larva.antril.split.lowering import ImageUnit
from larva.antril.syntax import parse
from larva.source import LarvaError, SourceFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva import ir
    from larva.antril.check.hierarchy import Instance
    from larva.antril.check.symbols import FunctionSymbol, Symbol
    from larva.antril.check.types import Type
    from larva.ir.image import Image
    from larva.source import Report
    from larva.targets import Target

__all__ = ["Interface", "SplitProgram"]


class SplitProgram:
    """`files` to be built against the libraries that are `given`.

    With `splits` each namespace of the files becomes a library, and without it they all go into the executable.
    Each step needs `report` to be free of errors.
    """

    def __init__(
        self, files: list[SourceFile], given: list[Interface], report: Report, cache_folder: str | None, splits: bool
    ) -> None:
        trees = []
        for interface in given:
            for file in interface.files:
                trees.append(parse(file, report))
                trees[-1].declarations = [
                    each for each in trees[-1].declarations if each.namespace == interface.namespace
                ]
        trees += [parse(file, report) for file in files]
        report.raise_if_errors()
        self._program = Program(trees, LibraryIndex(cache_folder), report)
        self._files = files
        holders = {file: interface for interface in given for file in interface.files}
        groups: dict[object, list[Symbol]] = {interface: [] for interface in given}
        for symbol in self._program.declarations:
            group = holders.get(symbol.span.file) or (library_key(symbol) if splits else None)
            groups.setdefault(group, []).append(symbol)
        self._given = [Library(interface.name, groups.pop(interface), interface) for interface in given]
        self._executable = Library("", groups.pop(None, []))
        self._made = [Library(library_name(symbols[0]), symbols) for symbols in groups.values()]
        self._homes = Homes([*self._given, *self._made, self._executable])
        self._main: FunctionSymbol | None = None

    @property
    def new_names(self) -> list[str]:
        return [library.name for library in self._made]

    def check(self, needs_main: bool) -> None:
        program = self._program
        for library in self._given:
            for function in library.functions:
                assume_body(function)
        check(program)
        own = [symbol for library in (*self._made, self._executable) for symbol in library.declarations]
        self._main = find_main(program, own) or (find_main(program) if needs_main else None)
        if needs_main and self._main is None and not program.report.has_errors:
            if not self._files:
                raise LarvaError("there is nothing to run: none of these libraries has a `Main`")
            report_no_main(program.report, self._files[0])

    def lower(self, target: Target, name: str, debug: bool, with_executable: bool) -> list[tuple[ir.Module, Image]]:
        """The executable comes first."""
        program = self._program
        libraries = [self._executable] * with_executable + self._made
        units = [ImageUnit(program, target, each.name or name, debug, each, self._homes) for each in libraries]

        def work() -> None:
            for unit in units:
                unit.start(None if unit.own.name else self._main)
            self._lower_with_generic_calls(units)

        within_limits(program, work)
        program.report.raise_if_errors()
        self._make_interfaces(units[with_executable:])
        for unit in units:
            forget_aliases(unit.module)  # another image may hand over a borrow that reaches into a union
        return [(unit.module, unit.finish()) for unit in units]

    def _lower_with_generic_calls(self, units: list[ImageUnit]) -> None:
        """Each image answers all the generic virtual calls for its own classes and those of the given libraries."""
        calls, receivers = self._read_records()
        answered: dict[ImageUnit, int] = dict.fromkeys(units, -1)
        known = {(receiver, callee.function, callee.arguments) for receiver, callee in calls}
        while any(answered[unit] < len(calls) for unit in units):
            for unit in units:
                for receiver, callee in calls[max(answered[unit], 0) :]:
                    unit.classes.method(receiver, callee)
                answered[unit] = len(calls)
                for type in receivers if calls else ():
                    unit.classes.adopt(type)
                unit.run()
                for (receiver, _), callee in unit.classes.generic_calls.items():
                    if (receiver, callee.function, callee.arguments) not in known:
                        known.add((receiver, callee.function, callee.arguments))
                        calls.append((receiver, callee))

    def _read_records(self) -> tuple[list[tuple[Type, Instance]], list[Type]]:
        records = Records(self._program, self._homes)
        calls: list[tuple[Type, Instance]] = []
        receivers: list[Type] = []
        for library in self._given:
            assert library.interface
            try:
                calls += map(records.read_call, library.interface.calls)
                receivers += map(records.read_class, library.interface.classes)
            except (ValueError, TypeError, LookupError, RecursionError):
                raise LarvaError(f"{library.name}.lvo is damaged: it names a type that it does not declare") from None
        return calls, receivers

    def _make_interfaces(self, units: list[ImageUnit]) -> None:
        hidden: dict[SourceFile, list[FunctionSymbol]] = {file: [] for file in self._files}
        for library in self._made:
            for function in library.functions:
                hidden[function.span.file].append(function)
        mutations, records = Mutations(self._program), Records(self._program, self._homes)
        stripped = {
            file: SourceFile(f"{position}/{os.path.basename(file.path)}", without_bodies(file, hidden[file], mutations))
            for position, file in enumerate(self._files if units else ())
        }
        for unit in units:
            library, classes = unit.own, unit.classes
            files = [stripped[file] for file in library.files]
            interface = library.interface = Interface(library.name, library.declarations[0].namespace, files)
            interface.classes = [records.write_type(type) for type in classes.generic_receivers]
            interface.calls = [records.write_call(type, callee) for (type, _), callee in classes.generic_calls.items()]

    @property
    def new_interfaces(self) -> list[Interface]:
        return [library.interface for library in self._made if library.interface]
