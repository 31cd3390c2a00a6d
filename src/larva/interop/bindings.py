"""Writes Antril bindings for what a C header declares."""

from __future__ import annotations

import math
import re
from collections.abc import Collection

from larva.abi.foreign import BitField
from larva.abi.layout import align_of, place_fields, size_of
from larva.antril.syntax.lexer import FLOAT_TYPES, INTEGER_TYPES, RESERVED
from larva.interop.c_header import Header, HeaderFunction
from larva.interop.debug_types import Character, Enum, Record
from larva.ir.types import BOOL, F32, F64, INTEGERS, CArray, CField, CPointer, CScalar, CType, Prototype
from larva.targets import Target

_PRIMITIVES = {*INTEGER_TYPES, *FLOAT_TYPES, "bool", "iptr", "uptr"}
# Words that would mean something else as the name of a variable, and then as that of a type or function.
_UNFIT_FOR_VARIABLES = frozenset({*RESERVED, *_PRIMITIVES, "this", "base", "str", "any", "func", "nameof", "default"})
_UNFIT_FOR_DECLARATIONS = _UNFIT_FOR_VARIABLES | {
    *("value", "record", "attribute", "exception", "ext", "op", "destroy", "file", "private", "final", "unsafe"),
    *("mut", "checked", "unchecked", "delete", "yield", "Main", "System", "Layout", "Import"),
}
_ESCAPES = {"\n": "\\n", "\t": "\\t", "\r": "\\r", "\\": "\\\\", '"': '\\"'}


class _Unbindable(Exception):
    """A type that Antril cannot pass to C. The message says why."""


class Bindings:
    """The bindings of those functions of `header` that are among `exports`, and what had to be left out."""

    def __init__(self, header: Header, library: str, exports: Collection[str], target: Target) -> None:
        self.target = target
        self.library = library
        self.skipped = dict(header.skipped)
        self.function_count = 0
        self._taken = {function.name for function in header.functions} | set(header.constants)
        self._names: dict[Record | Enum | str, str] = {}
        self._mentioned: list[Record | Enum] = []
        self._defects: dict[Record, str] = {}

        constants = dict(header.constants)
        for type in header.types:
            if type.name:
                self._name(type)
            elif isinstance(type, Enum):
                constants |= {name: (type, value) for name, value in type.members}
        self._constants = [line for name, constant in constants.items() if (line := self._constant(name, *constant))]
        self._imports = []
        for function in header.functions:
            try:
                if function.symbol not in exports:
                    raise _Unbindable("the library does not export it")
                self._imports += self._import(function)
                self.function_count += 1
            except _Unbindable as reason:
                self.skipped[function.name] = str(reason)
        # The list grows as members are spelled.
        self._types = [self._enum(type) if isinstance(type, Enum) else self._value(type) for type in self._mentioned]

    def text(self, header_name: str, namespace: str | None = None) -> str:
        body = "\n\n".join(filter(None, ["\n".join(self._constants), *self._types, "\n".join(self._imports)]))
        body = "public:\n\n" + body
        if namespace:
            body = f"into namespace {namespace}\n{{\n" + re.sub(r"(?m)^(?=.)", "    ", body) + "\n}"
        title = f"// Written by `larva bind` from {_string(header_name)} for {self.target.name}."
        skipped = "".join(f"\n// Skipped {name}: {reason}" for name, reason in self.skipped.items())
        return f"{title}\n\nimport System.Runtime.InteropServices;\n\n{body}\n{skipped}".rstrip("\n") + "\n"

    # Names and types

    def _fresh(self, name: str) -> str:
        name = name.replace("$", "_")
        while name in self._taken or name in _UNFIT_FOR_DECLARATIONS:
            name += "_"
        self._taken.add(name)
        return name

    def _declared(self, name: str) -> str:
        return self._fresh(name) if name in _UNFIT_FOR_DECLARATIONS or "$" in name else name

    def _name(self, type: Record | Enum, context: str = "Unnamed") -> str:
        key = type if type.file or not type.name else type.name  # a built-in type is made anew at each mention
        if key not in self._names:
            self._names[key] = self._fresh(type.name or context)
            self._mentioned.append(type)
        return self._names[key]

    def _type(self, type: CType, context: str = "Unnamed") -> str:
        """The Antril type of a parameter or field. `context` names a record that C left unnamed."""
        if isinstance(type, Record):
            if defect := self._defect(type):
                raise _Unbindable(defect)
            return self._name(type, context)
        if isinstance(type, CPointer):
            return self._pointer(type.pointee, context)
        return self._name(type) if isinstance(type, Enum) and type.name else _primitive(type)

    def _pointer(self, pointee: CType | Prototype | None, context: str) -> str:
        """What Antril cannot describe is still an address."""
        while isinstance(pointee, CArray):
            pointee = pointee.element
        try:
            if isinstance(pointee, Prototype) and pointee.fixed_count is None:
                parameters = ", ".join(map(self._type, pointee.parameters))
                result = f" : {self._type(pointee.result)}" if pointee.result else ""
                return (f"func*<{parameters}>" if parameters else "func*") + result
            if isinstance(pointee, Record) and (pointee.name or pointee.fields):
                return self._name(pointee, context) + "*"
            if pointee and not isinstance(pointee, Prototype):
                return self._element(pointee, context) + "*"
        except _Unbindable:
            pass
        return "void*"

    def _element(self, type: CType, context: str) -> str:
        """The type of what a pointer or array holds. A suffix after a `func*` would belong to its result."""
        name = "u8" if isinstance(type, Character) else self._type(type, context)
        return "void*" if name.startswith("func*") else name

    def _defect(self, record: Record) -> str:
        """Why Antril cannot hold `record`, or nothing."""
        if record not in self._defects:
            defect = record.defect
            for field in record.fields:
                held, _ = _flattened(field.type)
                if isinstance(held, Record):
                    defect = defect or self._defect(held)
                elif not isinstance(held, CPointer):
                    try:
                        _primitive(held)
                    except _Unbindable as reason:
                        defect = defect or str(reason)
            if record.align > max((align_of(field.type, self.target) for field in record.fields), default=1):
                defect = defect or f"`{record.name}` is aligned more strictly than its members"
            self._defects[record] = defect
        return self._defects[record]

    # Declarations

    def _constant(self, name: str, type: CType, value: int | float | bytes) -> str | None:
        try:
            if isinstance(value, bytes):
                return f"const str {self._declared(name)} = {_string(value.decode())};"
            if not math.isfinite(value):
                raise _Unbindable("it is not finite")
            # In C an enumerator is an int wherever it fits.
            spelled = "i32" if isinstance(type, Enum) and -(2**31) <= value < 2**31 else _primitive(type)
        except (_Unbindable, UnicodeDecodeError) as reason:
            self.skipped[name] = str(reason) if isinstance(reason, _Unbindable) else "it is not UTF-8"
            return None
        return f"const {spelled} {self._declared(name)} = {str(bool(value)).lower() if spelled == 'bool' else value};"

    def _import(self, function: HeaderFunction) -> list[str]:
        """One declaration, and for a function that takes `const char *` a second that takes strings."""
        prototype = function.prototype
        if any(re.search(r"va_list", spelling) for spelling in function.spellings):
            raise _Unbindable("it takes a `va_list`")
        types = [self._type(type) for type in prototype.parameters]
        result = f" : {self._type(prototype.result)}" if prototype.result else ""
        is_text = [re.fullmatch(r"const char \*(\w*|const \w+)", each) is not None for each in function.spellings[:-1]]
        # With one string, `null` picks the pointer; with several, it must be able to stand beside a string.
        text = "str" if sum(is_text) == 1 else "str?"
        overloads = [types]
        if any(is_text):
            overloads.append([text if flag else type for flag, type in zip(is_text, types, strict=True)])
        name, names = self._declared(function.name), _variables(prototype.parameter_names)
        arguments = _string(self.library) + ("" if name == function.symbol else ", " + _string(function.symbol))
        lines = []
        for overload in overloads:
            listed = [f"{type} {parameter}" for type, parameter in zip(overload, names, strict=True)]
            listed += [] if prototype.fixed_count is None else ["..."]
            lines.append(f"[Import({arguments})] {name}({', '.join(listed)}){result};")
        return lines

    def _enum(self, enum: Enum) -> str:
        names = _variables([name for name, _ in enum.members])
        members = "".join(f"    {name} = {value},\n" for name, (_, value) in zip(names, enum.members, strict=True))
        return f"enum {self._name(enum)} : {_primitive(enum)}\n{{\n{members}}}"

    def _value(self, record: Record) -> str:
        name = self._name(record)
        if defect := self._defect(record):
            if record.size:
                self.skipped[f"the members of {name}"] = defect
            return f"/// Only for pointers: {defect}.\nvalue {name} {{ }}"
        stored: dict[tuple[int, int, str], CField] = {}  # bit-fields share their unit of storage
        for position, field in enumerate(record.fields):
            size, label = size_of(field.type, self.target), field.name or f"unnamed{position}"
            if isinstance(field, BitField):
                unit = CScalar(INTEGERS[8 * size], False) if isinstance(field.type, CScalar) else field.type
                stored[field.offset, size, ""] = CField(_unit_name(field, size), field.offset, unit)
            elif size:
                stored[field.offset, size, label] = CField(label, field.offset, field.type)
        fields = list(stored.values())
        layout, is_explicit = self._layout(record, fields)
        lines = []
        for field, label in zip(fields, _variables([field.name for field in fields]), strict=True):
            held, count = _flattened(field.type)
            context = f"{name}_{label}"
            type = self._type(held, context) if held is field.type else f"fixed {self._element(held, context)}[{count}]"
            lines.append(f"{f'[FieldOffset({field.offset})] ' if is_explicit else ''}{type} {label};")
        for field in record.fields:
            if isinstance(field, BitField) and isinstance(field.type, CScalar):
                lines.append(self._bit_field(field, field.type))
            elif isinstance(field, BitField):
                self.skipped[f"{name}.{field.name}"] = "a packed bit-field that fits no integer"
        return f"{layout}value {name}\n{{\npublic:\n" + "".join(f"    {line}\n" for line in lines) + "}"

    def _layout(self, record: Record, fields: list[CField]) -> tuple[str, bool]:
        """The attribute that gives `fields` the record's layout, and whether each then needs its offset."""
        shapes = [(size_of(field.type, self.target), align_of(field.type, self.target)) for field in fields]
        is_packed = any(align > record.align for _, align in shapes)
        pack = f", Pack = {record.align}" if is_packed else ""
        offsets, size, _ = place_fields(shapes, pack=record.align)
        if offsets == [field.offset for field in fields] and size == record.size:
            return f"[ValueLayout(Layout.Sequential{pack})]\n" if is_packed else "", False
        return f"[ValueLayout(Layout.Explicit{pack}, Size = {record.size})]\n", True

    def _bit_field(self, field: BitField, type: CScalar) -> str:
        bits = 8 * size_of(type, self.target)
        unit, unsigned, spelled = _unit_name(field, bits // 8), f"u{bits}", self._type(type)
        mask = ((1 << field.width) - 1) << field.shift
        if type.type is BOOL:
            read, given = f"({unit} & {mask}) != 0", f"({unsigned})(value ? 1 : 0)"
        else:
            top = f"({_primitive(type)})({unit} << {bits - field.shift - field.width})"
            read, given = f"({spelled})({top} >> {bits - field.width})", f"({unsigned})value"
        write = f"{unit} = ({unit} & {mask ^ ((1 << bits) - 1)}) | (({given} << {field.shift}) & {mask})"
        return f"{spelled} {_variables([field.name])[0]} {{ get => {read}; set => {write}; }}"


def _unit_name(field: BitField, size: int) -> str:
    return f"bits{8 * size}_at{field.offset}"


def _flattened(type: CType) -> tuple[CType, int]:
    count = 1
    while isinstance(type, CArray):
        count *= type.count
        type = type.element
    return type, count


def _primitive(type: CType) -> str:
    assert isinstance(type, CScalar)
    if type.type in (BOOL, F32, F64):
        return type.type.name
    if type.type.is_integer and type.type.bits <= 64:
        return f"{'i' if type.signed else 'u'}{type.type.bits}"
    kind = "float" if type.type.is_float else "integer"
    raise _Unbindable(
        f"{'an' if type.type.name == 'f80' else 'a'} {type.type.name[1:]}-bit {kind} is no C type in Antril"
    )


def _variables(names: Collection[str]) -> list[str]:
    """The names, changed where Antril could not read them or they would repeat."""
    fit: dict[str, None] = {}
    for name in names:
        name = name.replace("$", "_")
        while name in _UNFIT_FOR_VARIABLES or name in fit:
            name += "_"
        fit[name] = None
    return list(fit)


def _string(text: str) -> str:
    return (
        '"'
        + "".join(_ESCAPES.get(each) or (each if each.isprintable() else f"\\U{ord(each):08X}") for each in text)
        + '"'
    )
