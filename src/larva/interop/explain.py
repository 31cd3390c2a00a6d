"""Tables that show how arguments and results travel, and how records are laid out."""

from __future__ import annotations

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from rich.console import Console
from rich.table import Table
from rich.text import Text

from larva.abi import BYVAL, Passing, Piece, classify, size_of
from larva.abi.foreign import BitField
from larva.interop.c_header import CPP_SUFFIXES, HeaderFunction, read_header
from larva.interop.debug_types import Record
from larva.ir.types import BOOL, CArray, CField, CRecord, CScalar, CType
from larva.source import LarvaError, Report, SourceFile
from larva.targets import Target

Rows = list[list[str]]


@dataclass
class Interface:
    """The functions and records of one file, as one target sees them."""

    target: Target
    functions: dict[str, HeaderFunction] = field(default_factory=dict)  # by their headings
    records: dict[str, CRecord] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)

    def add(self, function: HeaderFunction) -> None:
        prototype = function.prototype
        listed = [
            type + ("" if type.endswith(("*", "&")) else " ") + name
            for type, name in zip(function.spellings[:-1], prototype.parameter_names, strict=True)
            if name != "this"
        ]
        heading = f"{function.name}({', '.join(listed + ['...'] * (prototype.fixed_count is not None))})"
        types = [type for type in (*prototype.parameters, prototype.result) if type]
        if defect := next((type.defect for type in types if isinstance(type, Record) and type.defect), None):
            self.skipped[heading] = defect
            return
        while heading in self.functions:
            heading += "'"
        self.functions[heading] = function
        for type in types:
            self.add_record(type)

    def add_record(self, type: CType) -> None:
        if isinstance(type, CArray):
            self.add_record(type.element)
        elif isinstance(type, CRecord) and type.size and type.name not in self.records:
            if type.name:
                self.records[type.name] = type
            for member in type.fields if type.trivial else ():
                self.add_record(member.type)


def read_c_interface(path: str, target: Target, flags: Sequence[str], language: str | None) -> Interface:
    """Without a `language`, a header is C unless its name says otherwise or only C++ accepts it."""
    is_cpp = language == "c++" if language else path.endswith(CPP_SUFFIXES)
    try:
        header = read_header(path, target, flags, is_cpp=is_cpp)
    except LarvaError as error:
        if language or is_cpp:
            raise
        try:
            header = read_header(path, target, flags, is_cpp=True)
        except LarvaError:
            raise error from None
    interface = Interface(target)
    for function in header.functions:
        interface.add(function)
    for type in header.types:
        interface.add_record(type)
    interface.skipped |= {name: reason for name, reason in header.skipped.items() if reason.startswith("clang")}
    return interface


def read_antril_interface(path: str, target: Target, cache_folder: str | None) -> Interface:
    from larva import antril

    report = Report()
    found = antril.c_prototypes([SourceFile.read(path)], report, target, cache_folder)
    report.raise_if_errors()
    interface = Interface(target)
    for name, prototype, parameter_names, spellings in found:
        prototype.parameter_names = tuple(parameter_names)
        interface.add(HeaderFunction(name, name, prototype, list(spellings)))
    return interface


def explain(interfaces: Sequence[Interface], width: int) -> str:
    """A table for each function and record: in full for one target, and side by side for several."""
    sections = []
    for heading in dict.fromkeys(heading for each in interfaces for heading in each.functions):
        calls = {each.target.name: _call_rows(each, heading) for each in interfaces if heading in each.functions}
        if len(interfaces) == 1:
            sections.append(_table(heading, [["", "type", "LLVM type", "where", "why"], *calls.popitem()[1]], width))
        else:
            sections.append(_calls_side_by_side(heading, calls, width))
    for name in dict.fromkeys(name for each in interfaces for name in each.records):
        # Targets that lay a record out alike share its table.
        layouts: dict[str, list[str]] = {}
        for each in interfaces:
            if name in each.records:
                layouts.setdefault(_record_table(each.records[name], each.target, width), []).append(each.target.name)
        for table, targets in layouts.items():
            sections.append(
                table if len(targets) == len(interfaces) else table.replace("\n", f" ({', '.join(targets)})\n", 1)
            )
    skipped = {name: reason for each in interfaces for name, reason in each.skipped.items()}
    sections += [f"{name}\n  not explained: {reason}\n" for name, reason in skipped.items()]
    return "\n".join(sections)


def _call_rows(interface: Interface, heading: str) -> Rows:
    function, target = interface.functions[heading], interface.target
    placement = classify(function.prototype, target)
    names, passings = [*function.prototype.parameter_names, "result"], [*placement.parameters, placement.result]
    rows = [
        [name, spelling, _llvm_type(passing), _where(passing, target), passing.reason]
        for name, spelling, passing in zip(names, function.spellings, passings, strict=True)
    ]
    if placement.fixed_count is not None:
        rows.insert(-1, ["...", "", "", "", _variadic_rule(target)])
    return rows


def _variadic_rule(target: Target) -> str:
    if target.arch == "wasm32":
        return "promoted, then gathered in a buffer whose address is the last parameter"
    if target.arch == "arm64":
        return "promoted, then " + ("always on the stack" if target.os == "macos" else "placed like named arguments")
    if target.os == "windows":
        return "promoted; a float in a register is also in the integer register of its position"
    return "promoted, then placed like named arguments; `al` counts the vector registers in use"


def _llvm_type(passing: Passing) -> str:
    return ", ".join(f"{type} {passing.attributes}".rstrip() for type, _ in passing.parts) or "-"


def _where(passing: Passing, target: Target) -> str:
    def place(piece: Piece) -> str:
        return f"{piece.register} and {piece.twin}" if piece.twin else piece.register or f"stack+{piece.stack}"

    is_address = passing.by_address or (passing.mode is BYVAL and target.arch == "wasm32")
    return "address in " * is_address + ", ".join(map(place, passing.pieces)) or "-"


def _calls_side_by_side(heading: str, calls: dict[str, Rows], width: int) -> str:
    reasons: dict[str, int] = {}
    rows = [["", *calls]]
    for across in zip(*calls.values(), strict=True):
        cells = [
            f"{where} [{reasons.setdefault(reason, len(reasons) + 1)}]\n{llvm_type}".strip()
            for _, _, llvm_type, where, reason in across
        ]
        rows.append([f"{across[0][0]}\n{across[0][1]}".strip(), *cells])
    return _table(heading, rows, width) + "".join(f"  [{number}] {reason}\n" for reason, number in reasons.items())


def _record_table(record: CRecord, target: Target, width: int) -> str:
    heading = f"{'union' if record.is_union else 'struct'} {record.name}: size {record.size}, alignment {record.align}"
    rows = [["offset", "size", "member", "type"]]
    end = 0
    for owner, member, offset in sorted(_members(record, 0), key=lambda member: member[2]):
        size = size_of(member.type, target)
        if offset > end:
            rows.append([str(end), str(offset - end), "(padding)", ""])
        spelling = owner.spellings[member] if isinstance(owner, Record) else _antril_spelling(member.type)
        position = f"{offset} bit {member.shift}" if isinstance(member, BitField) else str(offset)
        rows.append([position, str(size), member.name, spelling])
        end = max(end, offset + size)
    if record.size > end:
        rows.append([str(end), str(record.size - end), "(padding)", ""])
    return _table(heading + ("" if record.trivial else ", not trivially copyable"), rows, width)


def _members(record: CRecord, start: int) -> Iterator[tuple[CRecord, CField, int]]:
    for member in record.fields:
        if isinstance(member.type, CRecord) and not member.name:
            yield from _members(member.type, start + member.offset)
        else:
            yield record, member, start + member.offset


def _antril_spelling(type: CType) -> str:
    if isinstance(type, CArray):
        return f"fixed {_antril_spelling(type.element)}[{type.count}]"
    if not isinstance(type, CScalar):
        return type.name
    is_unsigned = type.type.is_integer and type.type is not BOOL and not type.signed
    return "pointer" if type.type.is_address else f"u{type.type.bits}" if is_unsigned else type.type.name


def _table(heading: str, rows: Rows, width: int) -> str:
    table = Table(box=None, show_header=False, padding=(0, 0, 0, 2))
    for _ in rows[0]:
        table.add_column(overflow="fold")
    for row in rows:
        table.add_row(*map(Text, row))
    text = io.StringIO()
    Console(file=text, width=width, color_system=None).print(table)
    return heading + "\n" + "".join(line.rstrip() + "\n" for line in text.getvalue().splitlines())
