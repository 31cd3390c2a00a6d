"""Finds what a name means at a place in a file, and turns written types into types."""

from __future__ import annotations

from larva.antril.check import access, bounds, traits
from larva.antril.check.symbols import Symbol, TypeSymbol
from larva.antril.check.tuples import TUPLE_NAMES
from larva.antril.check.types import (
    ERROR,
    F256,
    PRIMITIVES,
    VOID,
    Array,
    Borrow,
    Named,
    Nullable,
    Type,
    TypeParameter,
    array_of,
    borrow_of,
    fixed_array_of,
    func_of,
    nullable_of,
    pointer_to,
)
from larva.antril.syntax import tree
from larva.source import closest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Sequence

    from larva.antril.check.program import Namespace, Program
    from larva.source import Span

    Level = list[Symbol | Namespace]

MAXIMUM_RANK = 8

_FOREIGN_TYPES = {
    "int": "i32", "uint": "u32", "long": "i64", "ulong": "u64", "short": "i16", "ushort": "u16", "byte": "u8",
    "sbyte": "i8", "float": "f32", "double": "f64", "string": "str", "object": "any", "char": "u8", "boolean": "bool",
}  # fmt: skip


class FileScope:
    """A file's imports."""

    def __init__(self, program: Program, imports: Sequence[tree.Import], is_library: bool) -> None:
        self.program = program
        self.imports = imports
        self.is_library = is_library
        self._scopes: dict[Namespace, Scope] = {}
        self._levels: dict[tuple[Namespace, str], list[Level]] = {}

    def scope(self, namespace: Namespace) -> Scope:
        if namespace not in self._scopes:
            self._scopes[namespace] = Scope(self, namespace)
        return self._scopes[namespace]

    def level(self, namespace: Namespace, name: str) -> Level:
        """The declarations and the inner namespace that have this name in one namespace."""
        found: Level = [*self.program.members(namespace, name, self.is_library)]
        if namespace == ("System",) and name in TUPLE_NAMES:
            found.append(self.program.tuple_symbol(2, name))
        if self.program.has_namespace((*namespace, name), self.is_library):
            found.append((*namespace, name))
        return found

    def levels(self, namespace: Namespace, name: str) -> list[Level]:
        """What `name` can mean, nearest first: in each enclosing namespace, single imports, whole imports."""
        found = self._levels.get((namespace, name))
        if found is None:
            found = [self.level(namespace[:end], name) for end in range(len(namespace), -1, -1)]
            single: Level = []
            whole: Level = []
            for line in self.imports:
                if line.name is not None:
                    single += self.level(line.namespace, line.name) if name == (line.alias or line.name) else ()
                elif line.alias is None:
                    whole += self.level(line.namespace, name)
                elif line.alias == name:
                    single.append(line.namespace)
            found += [list(dict.fromkeys(single)), list(dict.fromkeys(whole))]
            found = self._levels[namespace, name] = [level for level in found if level]
        return found


class Scope:
    """A place among declarations: in a file, a namespace, perhaps a type and a function."""

    def __init__(self, file: FileScope, namespace: Namespace) -> None:
        self.file = file
        self.program = file.program
        self.is_library = file.is_library
        self.namespace = namespace
        self.owner: TypeSymbol | None = None
        self.extension: tree.ExtensionDecl | None = None
        self.is_unsafe = False
        self.all_parameters: tuple[TypeParameter, ...] = ()
        self.own_parameters: tuple[TypeParameter, ...] = ()
        self._written_bounds: dict[TypeParameter, list[tree.Bound]] = {}

    def _copy(self) -> Scope:
        inner = Scope(self.file, self.namespace)
        inner.owner, inner.extension, inner.is_unsafe = self.owner, self.extension, self.is_unsafe
        inner.all_parameters, inner._written_bounds = self.all_parameters, self._written_bounds
        return inner

    def inside(
        self, parameters: Sequence[tree.TypeParameter], decl: tree.Decl, owner: TypeSymbol | None = None
    ) -> Scope:
        inner = self._copy()
        inner.owner = owner or self.owner
        inner.is_unsafe |= "unsafe" in decl.modifiers
        inner.own_parameters = tuple(inner._add_parameter(written.name, written.bounds) for written in parameters)
        inner.all_parameters += inner.own_parameters
        return inner

    def narrowed(self, parameters: Sequence[tree.TypeParameter]) -> Scope:
        """This scope with further bounds on some of its type parameters."""
        inner = self._copy()
        extra = {written.name: written.bounds for written in parameters}
        inner.all_parameters = tuple(
            inner._add_parameter(old.name, self._written_bounds[old] + extra[old.name]) if old.name in extra else old
            for old in self.all_parameters
        )
        return inner

    def _add_parameter(self, name: str, written: list[tree.Bound]) -> TypeParameter:
        parameter = TypeParameter(name, self.program.types, lambda own: bounds.read(own, written, self))
        self._written_bounds = {**self._written_bounds, parameter: written}
        return parameter

    def enclosing_type(self, symbol: TypeSymbol) -> Named:
        """An enclosing type as it is seen from here."""
        return symbol.instance(self.all_parameters[: len(symbol.type_parameters)])

    def error(self, span: Span, code: int, message: str, help: str | None = None) -> Type:
        self.program.report.error(span, code, message, help=help)
        return ERROR

    # Written types

    def type(self, written: tree.TypeExpr, *, allow_void: bool = False, allow_borrow: bool = False) -> Type:
        if isinstance(written, tree.PrimitiveType):
            if written.name != "void":
                return self.primitive(written.name, written.span)
            return VOID if allow_void else self.error(written.span, 1013, "`void` has no values")
        if isinstance(written, tree.NamedType):
            return self._named(written)
        if isinstance(written, tree.BorrowType):
            target = self.type(written.target)
            if allow_borrow:
                return borrow_of(target, written.is_mutable)
            message = "this borrow could outlive its variable: only a parameter or a local can be a borrow"
            return self.error(written.span, 2140, message, f"use a copy of type `{target}`, or share a class instance")
        type = self._composite(written)
        return ERROR if type.is_invalid else type

    def declared_type(self, written: tree.TypeExpr, *, allow_void: bool = False, allow_borrow: bool = False) -> Type:
        """The type of a variable, property or result."""
        held = type = self.type(written, allow_void=allow_void, allow_borrow=allow_borrow)
        while isinstance(held, Array | Borrow | Nullable):
            held = held.parts[0]
        if isinstance(held, Named) and held.symbol.is_static_class:
            return self.error(written.span, 1013, f"`{held}` is a static class, so it has no values")
        return type

    def _composite(self, written: tree.TypeExpr) -> Type:
        if isinstance(written, tree.ArrayType):
            return self.array_type(self.type(written.element), written.rank, written.span)
        if isinstance(written, tree.NullableType):
            target = self.type(written.target)
            if isinstance(target, Nullable):
                return self.error(written.span, 1013, f"`{target}` is nullable already")
            return nullable_of(target)
        if isinstance(written, tree.PointerType):
            return pointer_to(self.type(written.target, allow_void=True))
        if isinstance(written, tree.TupleType):
            return self.program.tuple_of([self.type(element) for element in written.elements])
        if isinstance(written, tree.FunctionType):
            parameters = [self.type(each, allow_borrow=not written.is_pointer) for each in written.parameters]
            result = self.type(written.result, allow_void=True) if written.result else VOID
            type = func_of(parameters, result, written.is_pointer)
            if written.is_pointer:
                self.program.postponed.append(lambda: self._require_c_signature(type, written.span))
            return type
        help = "write `T[]` and make the array with `new T[n]`"
        return self.error(written.span, 1016, "only a `fixed` field has a length in its type", help)

    def array_type(self, element: Type, rank: int, span: Span) -> Type:
        if rank > MAXIMUM_RANK:
            return self.error(span, 1015, f"an array has at most {MAXIMUM_RANK} dimensions")
        return array_of(element, rank)

    def _require_c_signature(self, type: Type, span: Span) -> None:
        if not type.is_invalid and not traits.is_c_signature(type.parts[:-1], type.parts[-1]):
            self.error(span, 1057, f"`{type}` must take and give C types only", "use `func` for Antril's own calls")

    def primitive(self, name: str, span: Span) -> Type:
        type = PRIMITIVES[name]
        return type if type is not F256 else self.error(span, 900, f"`{name}` is not supported")

    def fixed_type(self, written: tree.TypeExpr) -> Type:
        """The type of a `fixed` field."""
        if isinstance(written, tree.ArrayType) and written.rank == 1:
            return fixed_array_of(self.type(written.element), 0)
        if not isinstance(written, tree.FixedArrayType):
            return self.error(written.span, 1016, "a `fixed` field is an array", "write `fixed T[n] name;`")
        count, measured, factors = 1, [], [written.length]
        while factors:
            factor = factors.pop()
            if isinstance(factor, tree.Binary) and factor.operator == "*":
                factors += [factor.right, factor.left]
            elif isinstance(factor, tree.IntegerLiteral) and 0 < count * factor.value < 1 << 31:
                count *= factor.value
            elif isinstance(factor, tree.TypeQuery) and factor.keyword == "sizeof":
                measured.append(self.type(factor.type))
            else:
                message = "the length must be a positive i32 literal, `sizeof(T)` or a product of those"
                return self.error(factor.span, 1016, message)
        return fixed_array_of(self.type(written.element), count, measured)

    def base_type(self, written: tree.TypeExpr, suffix: str) -> Type:
        """A type in a base list, where an exception or attribute may leave out its `suffix`."""
        if suffix and isinstance(written, tree.NamedType) and not self.names_type(written):
            path = (*written.path[:-1], written.path[-1] + suffix)
            longer = tree.NamedType(written.span, path, written.path_spans, written.arguments)
            if self.names_type(longer):
                return self.type(longer)
        return self.type(written)

    def names_type(self, written: tree.NamedType) -> bool:
        found: Type | Namespace | None = None
        for name, span in zip(written.path, written.path_spans, strict=True):
            found = self.find(found, name, span, written.arguments if span is written.path_spans[-1] else ())
            if found is None:
                return False
        return isinstance(found, Type)

    def _named(self, written: tree.NamedType) -> Type:
        found: Type | Namespace | None = None
        last = len(written.path) - 1
        for index, name in enumerate(written.path):
            container, span = found, written.path_spans[index]
            found = self.find(container, name, span, written.arguments if index == last else ())
            if found is None:
                place = f" in `{spell_container(container)}`" if container else ""
                return self.error(span, 1014, f"unknown type `{name}`{place}", self.suggest(container, name))
        if not isinstance(found, Type):
            return self.error(written.span, 1014, f"`{'.'.join(written.path)}` is a namespace, not a type")
        return found

    # Lookup

    def find(
        self, container: Type | Namespace | None, name: str, span: Span, arguments: Sequence[tree.TypeExpr]
    ) -> Type | Namespace | None:
        """The type or namespace called `name` in `container`, or as seen from here if there is none."""
        levels: Iterable[Level]
        outer_arguments: tuple[Type, ...] = ()
        if container is None:
            for parameter in reversed(self.all_parameters):
                if parameter.name == name and not arguments:
                    return parameter
            owner = self.owner
            while owner and not _types_among(owner.members(name)):
                owner = owner.outer
            if owner:
                return self.find(self.enclosing_type(owner), name, span, arguments)
            if name in ("str", "any") and not arguments:
                return self.program.string if name == "str" else self.program.any
            levels = self.file.levels(self.namespace, name)
        elif isinstance(container, tuple):
            levels = [self.file.level(container, name)]
        elif isinstance(container, Named):
            levels, outer_arguments = [[*container.symbol.members(name)]], container.parts
        else:
            return ERROR if container is ERROR else None
        miscounted = None
        for level in levels:
            types = [self._sized(symbol, len(arguments)) for symbol in _types_among(level)]
            matching = [symbol for symbol in types if symbol.arity == len(arguments)]
            if matching:
                symbol = self.choose(matching, span)
                assert isinstance(symbol, TypeSymbol)
                return self._instantiate(symbol, outer_arguments, arguments, span)
            for entry in level:
                if isinstance(entry, tuple) and not arguments:
                    return entry
            miscounted = miscounted or (types[0] if types else None)
        if miscounted:
            expected = f"{miscounted.arity} type argument{'' if miscounted.arity == 1 else 's'}"
            return self.error(span, 1012, f"`{name}` takes {expected}, not {len(arguments)}")
        return None

    def _sized(self, symbol: TypeSymbol, arity: int) -> TypeSymbol:
        if arity and symbol.is_library and symbol.name in TUPLE_NAMES:
            return self.program.tuple_symbol(arity, symbol.name)
        return symbol

    def choose(self, symbols: Sequence[Symbol], span: Span) -> Symbol:
        """The one of equally near declarations that is meant. Reports if it is hidden or has a rival."""
        visible = [symbol for symbol in symbols if access.allows(self, symbol, span)]
        if not visible:
            access.report(self, symbols[0], span)
            return symbols[0]
        for rival in visible:
            if rival.namespace != visible[0].namespace:
                names = [".".join((*symbol.namespace, symbol.name)) for symbol in (visible[0], rival)]
                self.error(span, 1107, f"`{rival.name}` could be `{names[0]}` or `{names[1]}`", "write the full name")
                break
        return visible[0]

    def _instantiate(
        self, symbol: TypeSymbol, outer_arguments: tuple[Type, ...], written: Sequence[tree.TypeExpr], span: Span
    ) -> Type:
        arguments = outer_arguments + tuple([self.type(argument) for argument in written])
        type = symbol.type_for(arguments)
        if type.is_invalid:
            return ERROR
        if written and not self.is_library:
            bindings = symbol.instance(arguments).bindings
            self.program.postponed.append(lambda: bounds.check(self.program, bindings, span))
        return type

    def suggest(self, container: Type | Namespace | None, name: str, nearby: Iterable[str] = ()) -> str | None:
        """A help line for an unknown name. `nearby` adds names that this scope does not know."""
        program = self.program
        if isinstance(container, Type):
            names = container.symbol.member_names if isinstance(container, Named) else []
        elif container is not None:
            names = program.names(container)
        elif name in ("var", "auto", "let"):
            return "Antril does not infer a variable's type: write it, as in `i32 count = 0;`"
        elif name in _FOREIGN_TYPES:
            return f"Antril calls this type `{_FOREIGN_TYPES[name]}`"
        else:
            for namespace in program.namespaces:
                if any(isinstance(entry, Symbol) for entry in self.file.level(namespace, name)):
                    return f"add `import {'.'.join(namespace)};` at the top of the file"
            opened = [self.namespace[:end] for end in range(len(self.namespace) + 1)]
            opened += [line.namespace for line in self.file.imports if line.name is None]
            names = [found for namespace in opened for found in program.names(namespace)]
            names += [parameter.name for parameter in self.all_parameters] + ["str", "any"]
        return did_you_mean(name, [*nearby, *names])


def did_you_mean(name: str, candidates: Iterable[str]) -> str | None:
    meant = closest(name, [candidate for candidate in candidates if candidate != name and candidate.isidentifier()])
    return meant and f"did you mean `{meant}`?"


def spell_container(container: Type | Namespace) -> str:
    return ".".join(container) if isinstance(container, tuple) else str(container)


def _types_among(entries: Iterable[Symbol | Namespace]) -> list[TypeSymbol]:
    return [entry for entry in entries if isinstance(entry, TypeSymbol)]
