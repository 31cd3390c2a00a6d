"""Writes a module as `.lir` text, which `parser.py` reads back."""

from __future__ import annotations

from larva.ir import ops
from larva.ir.module import HEADER_SIZE, Class, Function, Global, Instr, Location, Module
from larva.ir.shapes import literal_types
from larva.ir.types import BOOL, VOID, CArray, CRecord, CScalar, CType, Layout, Signature, Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

FORMAT_VERSION = 1

_ESCAPES = {byte: f"\\x{byte:02x}" for byte in range(256) if not 32 <= byte < 127}
_ESCAPES.update({ord("\n"): "\\n", ord("\t"): "\\t", 0: "\\0", ord('"'): '\\"', ord("\\"): "\\\\"})


def print_module(module: Module) -> str:
    return _Printer().module(module)


def print_function(function: Function) -> str:
    return _Printer().function(function) + "\n"


def _quote(text: str | bytes) -> str:
    data = text.encode(errors="surrogateescape") if isinstance(text, str) else bytes(text)
    return '"' + data.decode("latin-1").translate(_ESCAPES) + '"'


def _name(name: str) -> str:
    return name if name.isascii() and name.replace(".", "_").isidentifier() and name[0] != "." else _quote(name)


def _symbol(symbol: Function | Global) -> str:
    return "@" + _name(symbol.name)


def _class_name(cls: Class) -> str:
    return "$" + _name(cls.name)


def _layout(layout: Layout) -> str:
    references = f", [{', '.join(map(str, layout.references))}]" if layout.references else ""
    return f"layout({layout.size}, {layout.align}{references})"


def _location(location: Location | None) -> str:
    return f" at {_quote(location[0])}:{location[1]}:{location[2]}" if location else ""


def _listed(keyword: str, items: Iterable[str]) -> str:
    text = ", ".join(items)
    return f" {keyword}({text})" if text else ""


def _results(types: tuple[Type, ...]) -> str:
    return " -> " + ", ".join(type.name for type in types) if types else ""


def _literal(value: Instr) -> str:
    if value.op is ops.UNDEFINED:
        return "undefined"
    if value.type is BOOL:
        return "true" if value.data else "false"
    if value.type.is_address and not value.data:
        return "null"
    if value.data != value.data:
        from math import copysign

        return "nan" if copysign(1, value.data) > 0 else "-nan"
    return repr(value.data)


def _class(cls: Class) -> str:
    text = ("class " if cls.layout else "interface ") + _class_name(cls)
    if cls.layout:
        text += " " + _layout(cls.layout)
    if cls.base:
        text += " base " + _class_name(cls.base)
    if cls.element:
        text += " element " + _layout(cls.element)
    if cls.length_offset != HEADER_SIZE:
        text += f" length {cls.length_offset}"
    text += _listed("interfaces", map(_class_name, cls.interfaces))
    text += _listed("fields", (f"{offset} = {_quote(alias)}" for offset, alias in cls.fields.items()))
    text += _listed("methods", (f"{_name(name)} = {_symbol(function)}" for name, function in cls.methods.items()))
    return text + (" destructor " + _symbol(cls.destructor) if cls.destructor else "")


def _global(variable: Global) -> str:
    text = f"global {_symbol(variable)} {_layout(variable.layout)}"
    text += " constant" * variable.constant + " external" * variable.external
    if variable.cls:
        text += " class " + _class_name(variable.cls)
    if variable.data:
        text += " data " + _quote(variable.data)
    return text + _listed("addresses", (f"{at} = {_symbol(to)}" for at, to in sorted(variable.addresses.items())))


class _Printer:
    __slots__ = ("_labels", "_record_lines", "_records", "_values")

    def __init__(self) -> None:
        self._records: dict[CRecord, str] = {}
        self._record_lines: list[str] = []
        self._values: dict[Instr, str] = {}
        self._labels: dict[object, str] = {}

    def module(self, module: Module) -> str:
        head = [f"lir {FORMAT_VERSION}", f"module {_quote(module.name)}"]
        if module.target:
            head.append(f"target {_quote(module.target)}")
        if entry := module.entry:
            head.append(
                f"entry {_symbol(entry.function)}({', '.join(entry.parameters)}) -> {entry.result}"
                + " exact_arguments" * (not entry.reads_command_line)
            )
        if module.initializer:
            head.append(f"initializer {_symbol(module.initializer)}")
        if module.on_uncaught:
            head.append(f"on_uncaught {_symbol(module.on_uncaught)}")
        declarations = [self.function(each) for each in module.functions.values() if not each.blocks]
        definitions = [[self.function(each)] for each in module.functions.values() if each.blocks]
        classes = [_class(cls) for cls in module.classes.values()]
        variables = [_global(variable) for variable in module.globals.values()]
        sections = [head, self._record_lines, classes, variables, declarations, *definitions]
        return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"

    def function(self, function: Function) -> str:
        values = self._values = {}
        for parameter in function.parameters:
            values[parameter] = f"%p{parameter.data}"
        names = list(values.values()) if function.blocks else []
        head = f"{_symbol(function)}{self._signature(function.signature, names)}"
        head += "".join(" " + attribute for attribute in sorted(function.attributes)) + " exported" * function.exported
        if function.library is not None:
            head += " library " + _quote(function.library)
        if function.source_name != function.name:
            head += " source " + _quote(function.source_name)
        head += _location(function.location)
        if not function.blocks:
            return "declare " + head
        lines = [f"function {head} {{"]
        for number, slot in enumerate(function.slots):
            values[slot] = f"%s{number}"
            lines.append(f"    %s{number} = slot {_layout(slot.data)}")
        for each in function.variables:
            lines.append(
                f"    variable {_quote(each.name)} in {values[each.slot]} type {_quote(each.type_name)} {each.encoding}"
                f" position {each.position} until {each.last_line}{_location(each.location)}"
            )
        caught = {instr.args[0] for instr in function.instrs() if instr.op is ops.CATCH}
        named = [instr for instr in function.instrs() if instr.type is not VOID or instr in caught]
        values.update({instr: f"%{number}" for number, instr in enumerate(named)})
        self._labels = {block: f"b{number}" for number, block in enumerate(function.blocks)}
        for block in function.blocks:
            lines.append(self._labels[block] + ":")
            targets = [self._labels[target] for target in block.targets]
            for instr in block.phis + block.instrs:
                result = f"{values[instr]}: {instr.type} = " if instr in values else ""
                text = f"{instr.op.name} {self._operands(instr, function, targets)}".rstrip()
                lines.append(f"    {result}{text}{_location(instr.location)}")
        return "\n".join([*lines, "}"])

    def _operands(self, instr: Instr, function: Function, targets: list[str]) -> str:
        op, data = instr.op, instr.data
        items = [self._value(arg, type) for arg, type in zip(instr.args, literal_types(instr, function), strict=True)]
        if op is ops.CALL:
            return f"{_symbol(data)}({', '.join(items)})"
        if op is ops.CALL_INDIRECT:
            return f"{items[0]}({', '.join(items[1:])}) as {self._signature(data, []).lstrip()}"
        if op is ops.CALL_METHOD:
            signature = self._signature(data.signature, []).lstrip()
            return f"{_class_name(data.owner)} {_name(data.selector)}({', '.join(items)}) as {signature}"
        if op is ops.GUARD:
            return f"{items[0]}, {_symbol(data)}({', '.join(items[1:])})"
        if op is ops.PHI:
            items = [f"{self._labels[source]}: {item}" for source, item in zip(data, items, strict=True)]
        elif op is ops.SWITCH:
            items += [targets[0], *(f"{case}: {target}" for case, target in zip(data, targets[1:], strict=True))]
        elif op.is_terminator:
            items += targets
            if data is not None:
                items.append(f"expect {'true' if data else 'false'}")
        elif data is not None:
            items += _details(instr)
        return ", ".join(items)

    def _value(self, value: Instr, implied: Type | None) -> str:
        if value.op is ops.ADDRESS:
            is_object = isinstance(value.data, Global) and value.data.cls is not None
            return _symbol(value.data) + ("" if is_object == (value.type.name == "ref") else f":{value.type}")
        if value.op is ops.CONST or value.op is ops.UNDEFINED:
            return _literal(value) + ("" if value.type is implied else f":{value.type}")
        return self._values.get(value, "%?")

    def _signature(self, signature: Signature, names: list[str]) -> str:
        """With `names`, those of a definition's parameters."""
        prototype = signature.prototype
        types = [type.name for type in signature.parameters]
        named = f"({', '.join(f'{name}: {type}' for name, type in zip(names, types, strict=False))})"
        if prototype is None:
            return (named if names else f"({', '.join(types)})") + _results(signature.results)
        parameters = [self._c_type(type) for type in prototype.parameters]
        for index, name in enumerate(prototype.parameter_names):
            parameters[index] += " " + _quote(name)
        if prototype.fixed_count is not None:
            parameters.insert(prototype.fixed_count, "...")
        result = " -> " + self._c_type(prototype.result) if prototype.result else ""
        return f"{named if names else ''} c({', '.join(parameters)}){result}"

    def _c_type(self, type: CType) -> str:
        if isinstance(type, CScalar):
            is_unsigned = type.type.name[0] == "i" and not type.signed
            return "u" + type.type.name[1:] if is_unsigned else type.type.name
        if isinstance(type, CArray):
            return f"[{type.count} x {self._c_type(type.element)}]"
        if type not in self._records:
            fields = [f"{_name(field.name)}: {self._c_type(field.type)} at {field.offset}" for field in type.fields]
            name = self._records[type] = f"#r{len(self._records)}"
            self._record_lines.append(
                f"record {name} source {_quote(type.name)} {_layout(Layout(type.size, type.align))}"
                + " union" * type.is_union
                + " nontrivial" * (not type.trivial)
                + _listed("fields", fields)
            )
        return self._records[type]


def _details(instr: Instr) -> list[str]:
    """What follows the operands."""
    op, data = instr.op, instr.data
    if op is ops.LOAD or op is ops.STORE:
        offset, alias = data
        return [f"offset {offset}"] * bool(offset) + ([] if alias is None else [f"alias {_quote(alias)}"])
    if op is ops.INDEX:
        return [f"scale {data[0]}"] + [f"offset {data[1]}"] * bool(data[1])
    if op is ops.OFFSET or op is ops.LENGTH:
        return [f"offset {data}"]
    if op is ops.RESULT:
        return [f"position {data}"]
    if op is ops.PANIC_IF:
        return [f"reason {_quote(data)}"]
    if isinstance(data, Class):
        return [_class_name(data)]
    if isinstance(data, Layout):
        return [_layout(data)]
    return ["no_overflow"] if data else []
