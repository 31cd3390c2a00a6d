"""Everything that one compilation can name: the user's declarations, and the library's as they are asked for."""

from __future__ import annotations

from functools import cached_property

from larva.antril.check.scope import FileScope, Scope
from larva.antril.check.symbols import FunctionSymbol, Symbol, TypeSymbol, declare, extension_functions
from larva.antril.check.tuples import tuple_declarations
from larva.antril.check.types import U8, Named, Primitive, Runaway, Type
from larva.antril.syntax import tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

    from larva.antril.check import typed
    from larva.antril.library_index import LibraryIndex
    from larva.source import Report, Span

Namespace = tuple[str, ...]
SYSTEM = ("System",)


class Program:
    def __init__(self, files: Sequence[tree.FileTree], library: LibraryIndex, report: Report) -> None:
        self.report = report
        self.library = library
        self.types: dict[tuple[object, ...], Type] = {}
        self.postponed: list[Callable[[], None]] = []  # checks that need declarations which may be under way now
        self.readonly_calls: list[tuple[typed.Call, tuple[int, str]]] = []  # wrong if they change their receivers
        self.working_on: Span | None = None  # the declaration to blame for passing a limit
        self.sources = {file.file for file in files}
        self.has_regions = False
        self.declares_destructor = False  # in the user's files
        self.exports: dict[str, FunctionSymbol] = {}
        self.files: list[FileScope] = []
        self.declarations: list[Symbol] = []  # the user's top-level ones, in order
        self.extension_blocks: list[tuple[tree.ExtensionDecl, FileScope]] = []
        self._namespaces: set[Namespace] = set()
        self._members: dict[Namespace, dict[str, list[Symbol]]] = {}
        self._extensions: dict[str, list[FunctionSymbol]] = {}
        self._library_members: dict[tuple[Namespace, str], list[Symbol]] = {}
        self._library_extensions: dict[str, list[FunctionSymbol]] = {}
        self._tuples: dict[int, dict[str, TypeSymbol]] = {}
        for file in files:
            self._add_file(file)

    def _add_file(self, file: tree.FileTree) -> None:
        file_scope = FileScope(self, file.imports, is_library=False)
        self.files.append(file_scope)
        for namespace in file.namespaces:
            self._namespaces.update(namespace[:end] for end in range(1, len(namespace) + 1))
        for decl in file.declarations:
            scope = file_scope.scope(decl.namespace)
            if isinstance(decl, tree.ExtensionDecl):
                self.extension_blocks.append((decl, file_scope))
                for function in extension_functions(decl, scope):
                    self._extensions.setdefault(function.name, []).append(function)
                    self.declarations.append(function)
            else:
                symbol = declare(decl, scope)
                self._members.setdefault(decl.namespace, {}).setdefault(decl.name, []).append(symbol)
                self.declarations.append(symbol)

    def report_too_deep(self) -> None:
        """For when Python's stack runs out, which takes a chain of thousands of calls, constants or bases."""
        assert self.working_on
        self.report.error(self.working_on, 2151, "this depends on too long a chain", help="split it into shorter ones")

    def report_runaway(self, error: Runaway) -> None:
        assert self.working_on
        self.report.error(self.working_on, 2150, str(error))

    def run_postponed(self) -> None:
        while self.postponed:
            self.postponed.pop()()

    # The library sees only itself, so that nothing a user declares can change its meaning.

    def has_namespace(self, namespace: Namespace, for_library: bool) -> bool:
        return namespace in self.library.namespaces or (not for_library and namespace in self._namespaces)

    def members(self, namespace: Namespace, name: str, for_library: bool) -> list[Symbol]:
        found = self.library_members(namespace, name) if namespace else []
        if for_library:
            return found
        own = self._members.get(namespace, {}).get(name, [])
        return own + [symbol for symbol in found if symbol.access == "public"] if found else own

    def names(self, namespace: Namespace) -> list[str]:
        """What a user could have meant in a namespace."""
        names = [*self._members.get(namespace, ())]
        if namespace in self.library.namespaces:
            names += [name for name in self.library.names(namespace) if self.members(namespace, name, False)]
        return names + [inner[-1] for inner in self.namespaces if inner and inner[:-1] == namespace]

    @cached_property
    def namespaces(self) -> list[Namespace]:
        return sorted(self._namespaces | self.library.namespaces)

    def extensions(self, name: str, for_library: bool) -> list[FunctionSymbol]:
        found = self._library_extensions.get(name)
        if found is None:
            found = self._library_extensions[name] = [
                function
                for decl, imports in self.library.extensions(name)
                if isinstance(decl, tree.ExtensionDecl)
                for function in extension_functions(decl, self._library_scope(decl, imports))
                if function.name == name
            ]
        return found if for_library else self._extensions.get(name, []) + found

    def library_members(self, namespace: Namespace, name: str) -> list[Symbol]:
        found = self._library_members.get((namespace, name))
        if found is None:
            found = self._library_members[namespace, name] = [
                declare(decl, self._library_scope(decl, imports))
                for decl, imports in self.library.declarations(namespace, name)
            ]
        return found

    def _library_scope(self, decl: tree.Decl, imports: Sequence[tree.Import]) -> Scope:
        return FileScope(self, imports, is_library=True).scope(decl.namespace)

    # The types that the language itself relies on.

    def system_symbol(self, name: str, arity: int = 0) -> TypeSymbol:
        for symbol in self.library_members(SYSTEM, name):
            if isinstance(symbol, TypeSymbol) and symbol.arity == arity:
                return symbol
        raise AssertionError(f"the library lacks System.{name}")

    def system_type(self, name: str, *arguments: Type) -> Named:
        return self.system_symbol(name, len(arguments)).instance(arguments)

    def supplier(self, type: Type) -> Named | None:
        """The declared type that holds the members of `type`, if any does."""
        if isinstance(type, Primitive):
            return self.system_type(type.supplier)
        if type.is_enum:
            return self.system_type("Enum", type)
        return type if isinstance(type, Named) else None

    def tuple_symbol(self, arity: int, name: str = "ValueTuple") -> TypeSymbol:
        if arity not in self._tuples:
            decls = tuple_declarations(arity)
            self._tuples[arity] = {decl.name: TypeSymbol(decl, self._library_scope(decl, ())) for decl in decls}
        return self._tuples[arity][name]

    def tuple_of(self, items: Sequence[Type]) -> Named:
        return self.tuple_symbol(len(items)).instance(tuple(items))

    def hook(self, name: str) -> FunctionSymbol:
        """One of the library functions that compiled code calls by itself."""
        return self.system_symbol("Compiler").functions(name)[0]

    @cached_property
    def any(self) -> Named:
        return self.system_type("Any")

    @cached_property
    def string(self) -> Named:
        return self.system_type("String", U8)
