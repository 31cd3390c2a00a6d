"""Spells C types as declarations that compile both as C and as C++."""

from __future__ import annotations

import re

from larva.abi.layout import align_of, place_fields, size_of
from larva.ir.types import BOOL, F16, F32, F64, F128, I128, CArray, CPointer, CRecord, CScalar, CType, Prototype
from larva.targets import Target

INCLUDES = "#include <stdbool.h>\n#include <stdint.h>\n"

KEYWORDS = frozenset(
    """alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t class
    co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue decltype default
    delete do double dynamic_cast else enum explicit export extern false float for friend goto if inline int linux long
    mutable namespace new noexcept not not_eq nullptr operator or or_eq private protected public register
    reinterpret_cast requires restrict return short signed sizeof static static_assert static_cast struct switch
    template this thread_local throw true try typedef typeid typename typeof union unix unsigned using virtual void
    volatile wchar_t while xor xor_eq""".split()  # noqa: SIM905
)

_SPELLINGS = {BOOL: "bool", F16: "_Float16", F32: "float", F64: "double"}


def identifier(name: str) -> str:
    """The nearest name that C and C++ accept."""
    name = re.sub(r"\W+", "_", re.sub(r"\W+$", "", name))
    return name + "_" if name in KEYWORDS else "_" + name if name[:1].isdigit() else name


class Declarations:
    """Spells types, and collects the records that they mention for `records` to define."""

    def __init__(self, target: Target, taken: frozenset[str] = frozenset()) -> None:
        self.target = target
        self._taken = set(taken)
        self._names: dict[CRecord, str] = {}
        self._mentioned: list[CRecord] = []

    def declare(self, type: CType | Prototype | None, declarator: str = "") -> str:
        """`declarator` as a `type`, or with none the type's name."""
        if isinstance(type, Prototype):
            names = [identifier(name) for name in type.parameter_names] or [""] * len(type.parameters)
            for parameter in type.parameters:
                self.declare(parameter)
            names = [name + "_" if name in self._names.values() else name for name in names]
            listed = list(map(self.declare, type.parameters[: type.fixed_count], names))
            if type.fixed_count is not None:
                listed.append("...")
            return self.declare(type.result, f"{declarator}({', '.join(listed) or 'void'})")
        if isinstance(type, CArray):
            return self.declare(type.element, f"{declarator}[{type.count}]")
        if isinstance(type, CScalar) and type.type.is_address:
            pointee = type.pointee if isinstance(type, CPointer) else None
            binds_tighter = isinstance(pointee, Prototype | CArray)
            return self.declare(pointee, f"(*{declarator})" if binds_tighter else "*" + declarator)
        base = "void" if type is None else self._name(type) if isinstance(type, CRecord) else self._scalar(type)
        return f"{base} {declarator}".rstrip()

    def records(self) -> str:
        """The definition of each record mentioned so far, after those that it holds."""
        definitions: dict[str, str] = {}
        for record in self._mentioned:  # grows as members are spelled
            self._define(record, definitions)
        forward = [f"typedef {_tag(each)} {self._name(each)} {self._name(each)};\n" for each in self._mentioned]
        return "\n".join(["".join(forward), *definitions.values()]) if forward else ""

    def _scalar(self, scalar: CScalar) -> str:
        if scalar.type is I128:
            return "__int128" if scalar.signed else "unsigned __int128"
        if scalar.type is F128:
            return "__float128" if self.target.arch == "x64" else "long double"
        return _SPELLINGS.get(scalar.type) or f"{'' if scalar.signed else 'u'}int{scalar.type.bits}_t"

    def _name(self, record: CRecord) -> str:
        if record not in self._names:
            name = identifier(record.name) or "record"
            while name in self._taken:
                name += "_"
            self._taken.add(name)
            self._names[record] = name
            self._mentioned.append(record)
        return self._names[record]

    def _define(self, record: CRecord, definitions: dict[str, str]) -> None:
        name = self._name(record)
        if name in definitions or not record.fields:
            return
        text = f"{_tag(record)} {name} {{\n{self._members(record, '    ', definitions)}}};\n"
        shapes = [(size_of(field.type, self.target), align_of(field.type, self.target)) for field in record.fields]
        offsets, _, align = place_fields(shapes, union=record.is_union)
        if align != record.align or offsets != [field.offset for field in record.fields] or _has_lanes(record):
            fits = all(offset % min(align, record.align) == 0 for offset, align in _placed_members(record, self.target))
            text = f"#pragma pack(push, {record.align if fits else 1})\n{text}#pragma pack(pop)\n"
            if align < record.align or not fits:
                text = text.replace(f" {name} {{", f" __attribute__((aligned({record.align}))) {name} {{", 1)
        definitions[name] = text

    def _members(self, record: CRecord, indent: str, definitions: dict[str, str]) -> str:
        lines = []
        for field in record.fields:
            held = field.type
            while isinstance(held, CArray):
                held = held.element
            if isinstance(held, CRecord) and not field.name:
                inner = self._members(held, indent + "    ", definitions)
                lines.append(f"{indent}{_tag(held)} {{\n{inner}{indent}}};\n")
            elif size_of(field.type, self.target):
                if isinstance(held, CRecord):
                    self._define(held, definitions)
                self.declare(field.type)
                name = identifier(field.name)
                # In C++ a member may not share its name with a type that its record uses.
                lines.append(f"{indent}{self.declare(field.type, name + '_' * (name in self._names.values()))};\n")
        return "".join(lines)


def _tag(record: CRecord) -> str:
    return "union" if record.is_union else "struct"


def _has_lanes(record: CRecord) -> bool:
    return any(not field.name for field in record.fields)


def _placed_members(record: CRecord, target: Target) -> list[tuple[int, int]]:
    """The offset and natural alignment of each member, those of unnamed structs included."""
    members = []
    for field in record.fields:
        if isinstance(field.type, CRecord) and not field.name:
            members += _placed_members(field.type, target)
        else:
            members.append((field.offset, align_of(field.type, target)))
    return members
