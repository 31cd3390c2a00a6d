"""What declarations mean. Each fact is worked out when first asked for, so unreached library code costs nothing."""

from __future__ import annotations

from functools import cached_property

from larva.antril.check.types import (
    ERROR,
    I32,
    PRIMITIVES,
    VOID,
    Named,
    Primitive,
    Type,
    TypeParameter,
    spell_all,
)
from larva.antril.syntax import parse_bounds, tree

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.antril.check import typed
    from larva.antril.check.scope import Scope
    from larva.antril.check.types import Bindings


class Symbol:
    """A declaration, with the scope that it stands in."""

    noun = "name"

    def __init__(self, decl: tree.Decl, outside: Scope, default_access: str) -> None:
        self.decl = decl
        self.name = decl.name
        self.span = decl.name_span
        self.outside = outside
        self.program = outside.program
        self.is_library = outside.is_library
        self.namespace = outside.namespace
        self.outer: TypeSymbol | None = outside.owner
        self.access = decl.access or default_access
        self.is_static = self.outer is None or self.outer.is_static_class or "static" in decl.modifiers

    def attribute(self, name: str) -> tree.Attribute | None:
        for attribute in self.decl.attributes:
            if attribute.name.path[-1] in (name, name + "Attribute"):
                return attribute
        return None

    def attribute_text(self, name: str) -> str | None:
        """The string that is the first argument of an attribute."""
        attribute = self.attribute(name)
        if attribute and attribute.arguments and isinstance(attribute.arguments[0], tree.StringLiteral):
            return attribute.arguments[0].value.decode(errors="replace")
        return None

    @property
    def title(self) -> str:
        return f"{self.outer.name}.{self.name}" if self.outer else self.name


class TypeSymbol(Symbol):
    noun = "type"

    def __init__(self, decl: tree.TypeDecl | tree.EnumDecl, outside: Scope) -> None:
        super().__init__(decl, outside, "internal")
        self.declared_kind = decl.kind if isinstance(decl, tree.TypeDecl) else "enum"
        self.kind = "class" if self.declared_kind in ("exception", "attribute") else self.declared_kind
        self.is_static = True
        self.is_static_class: bool = "static" in decl.modifiers
        self.is_abstract = "base" in decl.modifiers
        self.is_final = "final" in decl.modifiers
        self.is_record = "record" in decl.modifiers
        self.is_bitflag = "bitflag" in decl.modifiers
        self.is_tuple = self.is_library and self.name == "ValueTuple"
        self.supplies = self.attribute_text("Primitive") if self.is_library else None
        self.scope = outside.inside(decl.type_parameters if isinstance(decl, tree.TypeDecl) else (), decl, self)
        self.arity = len(self.scope.own_parameters)
        self.type_parameters: tuple[TypeParameter, ...] = self.scope.all_parameters
        self.cycle: TypeSymbol | None = None  # see `traits.is_endless`
        self.is_cycle_known = False
        self._instances: dict[tuple[Type, ...], Named] = {}
        self._members: dict[str, list[Symbol]] = {}
        self._symbols: dict[tree.Decl, Symbol] = {}

    def instance(self, arguments: tuple[Type, ...] = ()) -> Named:
        found = self._instances.get(arguments)
        if found is None:
            found = self._instances[arguments] = Named(self, arguments)
        return found

    def type_for(self, arguments: tuple[Type, ...]) -> Type:
        """The type that it stands for: for the supplier of a primitive's or an enum's members, that type."""
        if self.supplies is None:
            return self.instance(arguments)
        return arguments[0] if self.supplies == "enum" else PRIMITIVES[self.supplies]

    @cached_property
    def own_type(self) -> Named:
        """The type as its own members see it."""
        return self.instance(self.type_parameters)

    # Bases

    @cached_property
    def written_bases(self) -> list[tuple[Type, tree.TypeExpr]]:
        if not isinstance(self.decl, tree.TypeDecl):
            return []
        suffix = self.declared_kind.title() if self.declared_kind != self.kind else ""
        return [(self.scope.base_type(written, suffix), written) for written in self.decl.bases]

    @cached_property
    def _sound_bases(self) -> list[Named]:
        """Its bases, less those that would make the hierarchy circular."""
        return [base for base, _ in self.written_bases if isinstance(base, Named) and not base.symbol.leads_to(self)]

    def leads_to(self, other: TypeSymbol) -> bool:
        work, seen = [self], {self}
        while work:
            symbol = work.pop()
            if symbol is other:
                return True
            for base, _ in symbol.written_bases:
                if isinstance(base, Named) and base.symbol not in seen:
                    seen.add(base.symbol)
                    work.append(base.symbol)
        return False

    @cached_property
    def base(self) -> Named | None:
        if self.kind != "class" or self is self.program.any.symbol:
            return None
        for base in self._sound_bases:
            if base.is_class:
                return base
        if self.declared_kind != "class":
            return self.program.system_type(self.declared_kind.title())
        return self.program.any

    @cached_property
    def interfaces(self) -> list[Named]:
        found = [base for base in self._sound_bases if base.is_interface]
        if self.is_record:
            found += [self.program.system_type("IToString"), self.program.system_type("IHashable", self.own_type)]
        return found

    # Enums

    @cached_property
    def _enum_base(self) -> Type:
        assert isinstance(self.decl, tree.EnumDecl)
        return self.outside.type(self.decl.base) if self.decl.base else I32

    @cached_property
    def storage(self) -> Primitive:
        """The integer type that holds an enum."""
        base = self._enum_base
        return base if isinstance(base, Primitive) and base.is_integer else I32

    @cached_property
    def payload(self) -> Type | None:
        """The base of an enum, if that is no integer type."""
        return None if self._enum_base.is_integer else self._enum_base

    @cached_property
    def positions(self) -> dict[Symbol, int]:
        return {member: position for position, member in enumerate(self.all_members)}

    # Members

    @cached_property
    def _declarations(self) -> dict[str, list[tree.Decl]]:
        assert isinstance(self.decl, tree.TypeDecl | tree.EnumDecl)
        by_name: dict[str, list[tree.Decl]] = {}
        for decl in self.decl.members:
            by_name.setdefault(_member_key(decl), []).append(decl)
        return by_name

    @property
    def member_names(self) -> list[str]:
        return list(self._declarations)

    def members(self, name: str) -> list[Symbol]:
        """Its own members with a name. Operators are under `op +`, conversions under `op`, constructors under `new`."""
        found = self._members.get(name)
        if found is None:
            found = self._members[name] = [self._symbol_of(decl) for decl in self._declarations.get(name, ())]
            if name == "new" or self.is_record:
                self._add_implied(name, found)
        return found

    def functions(self, name: str) -> list[FunctionSymbol]:
        return [member for member in self.members(name) if isinstance(member, FunctionSymbol)]

    @cached_property
    def all_members(self) -> list[Symbol]:
        """The members written in it, in order."""
        assert isinstance(self.decl, tree.TypeDecl | tree.EnumDecl)
        return [self._symbol_of(decl) for decl in self.decl.members]

    @cached_property
    def all_fields(self) -> list[FieldSymbol]:
        """Its own fields in order, the hidden ones of properties included."""
        assert isinstance(self.decl, tree.TypeDecl | tree.EnumDecl)
        found = []
        for decl in self.decl.members:
            if isinstance(decl, tree.FieldDecl | tree.PropertyDecl):
                member = self._symbol_of(decl)
                field = member.field if isinstance(member, PropertySymbol) else member
                if isinstance(field, FieldSymbol):
                    found.append(field)
        return found

    @cached_property
    def fields(self) -> list[FieldSymbol]:
        return [field for field in self.all_fields if not field.is_static]

    @cached_property
    def field_positions(self) -> dict[FieldSymbol, int]:
        return {field: position for position, field in enumerate(self.fields)}

    @cached_property
    def field_initializer(self) -> FunctionSymbol | None:
        """The method that each constructor calls to run the fields' initialisers."""
        if any(field.initializer for field in self.fields):
            return self._implied("$fields", "field_initializer")
        return None

    @cached_property
    def static_initializer(self) -> FunctionSymbol | None:
        """The function that runs the static fields' initialisers and `static new`."""
        if any(field.initializer for field in self.all_fields if field.is_static) or self.members("static new"):
            function = self._implied("$statics", "static_initializer")
            function.is_static = True
            return function
        return None

    def _symbol_of(self, decl: tree.Decl) -> Symbol:
        symbol = self._symbols.get(decl)
        if symbol is None:
            symbol = self._symbols[decl] = declare(decl, self.scope)
        return symbol

    def _add_implied(self, name: str, found: list[Symbol]) -> None:
        if name == "new":
            if not found and self.kind in ("class", "value"):
                found.append(self._implied(name, "constructor"))
        elif name in ("Equals", "Hash", "ToString"):
            parameters = (self.own_type,) if name == "Equals" else ()
            if not any(isinstance(member, FunctionSymbol) and member.parameters == parameters for member in found):
                function = self._implied(name, "record_member")
                function.parameters = parameters
                function.result = {"Equals": PRIMITIVES["bool"], "Hash": PRIMITIVES["u64"]}.get(
                    name, self.program.string
                )
                function.is_virtual = self.kind == "class" and name != "Equals"
                found.append(function)

    def _implied(self, name: str, kind: str) -> FunctionSymbol:
        decl = tree.FunctionDecl(name, self.span, kind)
        decl.access = "public"
        return FunctionSymbol(decl, self.scope)


def _member_key(decl: tree.Decl) -> str:
    if isinstance(decl, tree.FunctionDecl):
        if decl.kind == "operator":
            return "op " + decl.name
        if decl.kind == "static_constructor":
            return "static new"
    return decl.name


def _member_access(outside: Scope) -> str:
    owner = outside.owner
    return "internal" if owner is None else "public" if owner.kind == "interface" else "private"


class FieldSymbol(Symbol):
    noun = "field"

    def __init__(self, decl: tree.FieldDecl | tree.PropertyDecl, outside: Scope) -> None:
        super().__init__(decl, outside, _member_access(outside))
        self.written_type = decl.type
        self.initializer = decl.value if isinstance(decl, tree.FieldDecl) else None
        in_record = self.outer is not None and self.outer.is_record and not self.outer.is_tuple
        self.is_readonly = "readonly" in decl.modifiers or (in_record and not self.is_static)
        self.preset: typed.Constant | None = None  # known once its type's static initialiser has been checked

    @cached_property
    def type(self) -> Type:
        if "fixed" in self.decl.modifiers:
            return self.outside.fixed_type(self.written_type)
        return self.outside.declared_type(self.written_type)


class ConstantSymbol(Symbol):
    """A `const`, or a member of an enum."""

    noun = "constant"

    def __init__(self, decl: tree.FieldDecl | tree.EnumMember, outside: Scope) -> None:
        is_enum_member = isinstance(decl, tree.EnumMember)
        super().__init__(decl, outside, "public" if is_enum_member else _member_access(outside))
        self.is_static = True
        self.written_value = decl.value
        self.value: typed.Expr | None = None
        self.payload: typed.Expr | None = None
        self.is_being_evaluated = False

    @cached_property
    def type(self) -> Type:
        if isinstance(self.decl, tree.FieldDecl):
            return self.outside.type(self.decl.type)
        assert self.outer
        return self.outer.own_type


class PropertySymbol(Symbol):
    noun = "property"

    def __init__(self, decl: tree.PropertyDecl, outside: Scope) -> None:
        super().__init__(decl, outside, _member_access(outside))
        self.written_type = decl.type
        self.getter = FunctionSymbol(decl.getter, outside, self) if decl.getter else None
        self.setter = FunctionSymbol(decl.setter, outside, self) if decl.setter else None
        self.accessors = [accessor for accessor in (self.getter, self.setter) if accessor]
        needs_field = any(not accessor.has_body and not accessor.is_abstract for accessor in self.accessors)
        self.field = FieldSymbol(decl, outside) if needs_field else None

    @cached_property
    def type(self) -> Type:
        return self.outside.declared_type(self.written_type)


class FunctionSymbol(Symbol):
    """Anything that is called. An extension method is a static function whose first parameter is the receiver."""

    noun = "function"

    def __init__(
        self,
        decl: tree.FunctionDecl,
        outside: Scope,
        property: PropertySymbol | None = None,
        extension: tree.ExtensionDecl | None = None,
    ) -> None:
        self.kind = kind = decl.kind
        if property:
            default_access = property.access
        elif kind == "constructor":
            default_access = "public"
        else:
            default_access = "private" if extension else _member_access(outside)
        super().__init__(decl, outside, default_access)
        self.syntax = decl
        self.property = property
        self.extension = extension
        self.has_body = decl.has_body
        self.modifiers = decl.modifiers + property.decl.modifiers if property else decl.modifiers
        self.takes_receiver = extension is not None and "static" not in extension.modifiers + decl.modifiers
        self.is_import = bool(decl.attributes) and self.attribute("Import") is not None
        self.is_external = self.is_import or decl.extern_name is not None
        if property:
            self.name = f"{property.name}.{decl.name}"
            self.is_static = property.is_static
        if kind in ("operator", "conversion"):
            self.access = "public"
            self.is_static = True
        self.is_static |= self.is_external
        self.in_interface = self.outer is not None and self.outer.kind == "interface"
        if self.in_interface:
            self.access = "public"
            self.is_abstract = not self.has_body
        elif property:
            self.is_abstract = not self.has_body and "base" in self.modifiers
        else:
            self.is_abstract = kind == "function" and not self.has_body and not self.is_static
        self.is_virtual = not self.is_static and (
            self.is_abstract or self.in_interface or "virtual" in self.modifiers or "override" in self.modifiers
        )
        self.body: typed.Body | None = None
        self.runs_first: FunctionSymbol | None = None  # a constructor's sibling or base, once its body is checked

    @cached_property
    def scope(self) -> Scope:
        scope = self.outside
        narrowed = self.attribute_text("Where") if self.is_library else None
        if narrowed:
            scope = scope.narrowed(parse_bounds(narrowed))
        return scope.inside(self.syntax.type_parameters, self.decl)

    @cached_property
    def type_parameters(self) -> tuple[TypeParameter, ...]:
        """Those of its type or `ext` block, then its own."""
        return self.scope.all_parameters

    @cached_property
    def parameters(self) -> tuple[Type, ...]:
        if self.property:
            return (self.property.type,) if self.kind == "setter" else ()
        types = [self.scope.declared_type(parameter.type, allow_borrow=True) for parameter in self.syntax.parameters]
        if self.takes_receiver:
            assert self.extension
            types.insert(0, self.scope.type(self.extension.receiver))
        return tuple(types)

    @cached_property
    def result(self) -> Type:
        if self.property and self.kind == "getter":
            return self.property.type
        return self.scope.declared_type(self.syntax.result, allow_void=True) if self.syntax.result else VOID

    def bindings(self, arguments: tuple[Type, ...]) -> Bindings:
        return dict(zip(self.type_parameters, arguments, strict=True))

    def owner_type(self, arguments: tuple[Type, ...]) -> Type:
        """The type of `this`, given the function's type arguments."""
        return self.outer.type_for(arguments[: len(self.outer.type_parameters)]) if self.outer else ERROR

    def describe(self) -> str:
        """The function as a diagnostic shows it."""
        own = self.scope.own_parameters
        name = self.outer.name if self.kind == "constructor" and self.outer else self.name
        generics = f"<{spell_all(own)}>" if own else ""
        return f"{name}{generics}({spell_all(self.parameters[self.takes_receiver :])})"


def declare(decl: tree.Decl, outside: Scope) -> Symbol:
    if isinstance(decl, tree.FunctionDecl):
        return FunctionSymbol(decl, outside)
    if isinstance(decl, tree.FieldDecl):
        return ConstantSymbol(decl, outside) if "const" in decl.modifiers else FieldSymbol(decl, outside)
    if isinstance(decl, tree.PropertyDecl):
        return PropertySymbol(decl, outside)
    if isinstance(decl, tree.EnumMember):
        return ConstantSymbol(decl, outside)
    if isinstance(decl, tree.TypeDecl | tree.EnumDecl):
        return TypeSymbol(decl, outside)
    return Symbol(decl, outside, "private")  # misplaced, which validation reports


def extension_functions(decl: tree.ExtensionDecl, outside: Scope) -> list[FunctionSymbol]:
    scope = outside.inside(decl.type_parameters, decl)
    scope.extension = decl
    return [
        FunctionSymbol(member, scope, extension=decl)
        for member in decl.members
        if isinstance(member, tree.FunctionDecl) and member.kind == "function"
    ]
