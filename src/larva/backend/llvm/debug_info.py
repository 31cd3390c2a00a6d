"""DWARF for debuggers: functions under their source names, lines, and variables in their scopes."""

from __future__ import annotations

from bisect import bisect_right

from larva.backend.llvm.spelling import quote
from larva.ir.module import HEADER_SIZE

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.backend import Settings
    from larva.backend.llvm.function_text import Names
    from larva.backend.llvm.metadata import Metadata
    from larva.ir import DebugVariable, Function, Instr, Location, Module

_ENCODINGS = {"signed": "signed", "unsigned": "unsigned", "bool": "boolean", "float": "float"}
_COUNT_SIZE = 4
_LAST_COLUMN = 0xFFFF


class DebugInfo:
    __slots__ = ("_flags", "_main_path", "metadata", "unit")

    def __init__(self, module: Module, settings: Settings, metadata: Metadata) -> None:
        self.metadata = metadata
        located = [module.entry.function] if module.entry else []
        located += module.functions.values()
        self._main_path = next((function.location[0] for function in located if function.location), module.name)
        optimized = settings.optimization > 0
        self._flags = "DISPFlagDefinition | DISPFlagOptimized" if optimized else "DISPFlagDefinition"
        self.unit = metadata.distinct(
            f'distinct !DICompileUnit(language: DW_LANG_C11, file: {self.file(self._main_path)}, producer: "Larva", '
            f"isOptimized: {str(optimized).lower()}, emissionKind: FullDebug, nameTableKind: None)"
        )

    def named_metadata(self) -> list[str]:
        dwarf = self.metadata.node('!{i32 7, !"Dwarf Version", i32 4}')
        version = self.metadata.node('!{i32 2, !"Debug Info Version", i32 3}')
        return [f"!llvm.dbg.cu = !{{{self.unit}}}", f"!llvm.module.flags = !{{{dwarf}, {version}}}"]

    def file(self, path: str) -> str:
        # Naming the working folder would make the output depend on it.
        return self.metadata.node(f'!DIFile(filename: {quote(path)}, directory: ".")')

    def begin(self, function: Function) -> Scopes:
        """Describe a function, even one without a location: otherwise code inlined into it would lose its lines."""
        path, line, _ = function.location or (self._main_path, 0, 0)
        file = self.file(path)
        type = self.metadata.node("!DISubroutineType(types: !{null})")
        flags = "DIFlagPrototyped" if function.location else "DIFlagArtificial"
        subprogram = self.metadata.distinct(
            f"distinct !DISubprogram(name: {quote(function.source_name)}, scope: {file}, file: {file}, line: {line}, "
            f"type: {type}, scopeLine: {line}, flags: {flags}, spFlags: {self._flags}, unit: {self.unit})"
        )
        return Scopes(self, function, subprogram, path)

    def type_and_expression(self, variable: DebugVariable) -> tuple[str, str]:
        """A variable's type, and the way from its slot to its value."""
        node = self.metadata.node
        name, bits = quote(variable.type_name), variable.slot.data.size * 8
        expression = ""
        if variable.encoding == "text":
            # An array of characters, whose count lies just before it, prints as a string.
            character = node('!DIBasicType(name: "char", size: 8, encoding: DW_ATE_unsigned_char)')
            count = f"DW_OP_push_object_address, DW_OP_constu, {_COUNT_SIZE}, DW_OP_minus, DW_OP_deref_size, 4"
            extent = f"!{{!DISubrange(count: !DIExpression({count}))}}"
            type = node(f"!DICompositeType(tag: DW_TAG_array_type, baseType: {character}, elements: {extent})")
            expression = f"DW_OP_deref, DW_OP_plus_uconst, {HEADER_SIZE + _COUNT_SIZE}"
        elif variable.encoding == "address":
            type = node(f"!DIDerivedType(tag: DW_TAG_pointer_type, baseType: null, size: {bits})")
        else:
            return node(
                f"!DIBasicType(name: {name}, size: {bits}, encoding: DW_ATE_{_ENCODINGS[variable.encoding]})"
            ), ""
        return node(f"!DIDerivedType(tag: DW_TAG_typedef, name: {name}, baseType: {type})"), expression


class _Scope:
    __slots__ = ("last_line", "name", "parent")

    def __init__(self, name: str, last_line: float, parent: _Scope | None) -> None:
        self.name = name
        self.last_line = last_line
        self.parent = parent

    def around(self, line: int) -> _Scope:
        """The innermost of this scope and those around it that reaches `line`."""
        scope = self
        while scope.last_line < line and scope.parent:
            scope = scope.parent
        return scope


class Scopes:
    """One function's scopes. Each local variable opens one, inside that of the last variable that is still visible."""

    __slots__ = ("_current", "_info", "_path", "_scopes", "_starts", "_variables", "subprogram")

    def __init__(self, info: DebugInfo, function: Function, subprogram: str, path: str) -> None:
        self.subprogram = subprogram
        self._info = info
        self._path = path
        self._starts = [(0, 0)]
        self._scopes = [_Scope(subprogram, float("inf"), None)]
        self._variables: list[tuple[DebugVariable, str]] = []
        self._current = self._location(function.location or (path, 0, 0))
        slots = set(function.slots)
        for variable in sorted(function.variables, key=lambda variable: variable.location):
            if variable.slot in slots and variable.location[0] == path:
                self._variables.append((variable, subprogram if variable.position else self._open(variable)))

    def declarations(self, names: Names) -> list[str]:
        metadata = self._info.metadata
        lines = []
        for variable, scope in self._variables:
            line = variable.location[1]
            type, expression = self._info.type_and_expression(variable)
            described = metadata.node(
                f"!DILocalVariable(name: {quote(variable.name)}, arg: {variable.position}, scope: {scope}, "
                f"file: {self._info.file(self._path)}, line: {line}, type: {type})"
            )
            location = metadata.node(f"!DILocation(line: {line}, scope: {scope})")
            lines.append(
                f"#dbg_declare(ptr {names[variable.slot]}, {described}, !DIExpression({expression}), {location})"
            )
        return lines

    def locate(self, instr: Instr, lines: list[str], start: int) -> None:
        """Give the instructions from `start` on the location of `instr`, or else that of the one before it."""
        if instr.location:
            self._current = self._location(instr.location)
        suffix = ", !dbg " + self._current
        for position in range(start, len(lines)):
            if not lines[position].endswith(":"):
                lines[position] = lines[position].replace("\n", suffix + "\n") + suffix

    def _open(self, variable: DebugVariable) -> str:
        path, line, column = variable.location
        parent = self._scopes[-1].around(line)
        name = self._info.metadata.distinct(
            f"distinct !DILexicalBlock(scope: {parent.name}, file: {self._info.file(path)}, line: {line})"
        )
        self._starts.append((line, column))
        self._scopes.append(_Scope(name, variable.last_line, parent))
        return name

    def _location(self, location: Location) -> str:
        path, line, column = location
        node = self._info.metadata.node
        if path == self._path:
            scope = self._scopes[bisect_right(self._starts, (line, column)) - 1].around(line).name
        else:
            scope = node(
                f"!DILexicalBlockFile(scope: {self.subprogram}, file: {self._info.file(path)}, discriminator: 0)"
            )
        return node(f"!DILocation(line: {line}, column: {min(column, _LAST_COLUMN)}, scope: {scope})")
