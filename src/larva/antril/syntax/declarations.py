"""Files, imports, namespaces, types and their members."""

from __future__ import annotations

from larva.antril.syntax import expressions, functions, generics, lookahead, modifiers, tree, types
from larva.antril.syntax.cursor import Cursor, Mismatch
from larva.antril.syntax.lexer import MAX_NESTING, words
from larva.source import Span

_TYPE_STARTS = words("name primitive void ( &")
_CLASS_KINDS = words("class exception attribute")
_NAME_SUFFIXES = {"exception": "Exception", "attribute": "Attribute"}
_STRAY_HELP = {"namespace": "write `into namespace Name { }`", "~": "a destructor is written `destroy() { }`"}


class _Scope:
    """Where members go: the body of a type or `ext` block of the given kind, or else a namespace of `file`."""

    __slots__ = ("file", "kind", "members", "namespace")

    def __init__(
        self, file: tree.FileTree, members: list[tree.Decl], namespace: tuple[str, ...], kind: str | None
    ) -> None:
        self.file, self.members, self.namespace, self.kind = file, members, namespace, kind


def parse_file(cursor: Cursor, file: tree.FileTree) -> None:
    """file = {import} members"""
    while cursor.kind == "import" or _is_using(cursor):
        first = cursor.at
        try:
            file.imports += _parse_import(cursor)
        except Mismatch:
            cursor.skip_construct(first)
    _parse_members(cursor, _Scope(file, file.declarations, (), None), None)
    while cursor.accept("}"):  # reported when the brackets were matched
        _parse_members(cursor, _Scope(file, file.declarations, (), None), None)


def _is_using(cursor: Cursor) -> bool:
    return cursor.text == "using" and cursor.kinds[cursor.at + 1] in ("name", "static")


def _parse_import(cursor: Cursor) -> list[tree.Import]:
    """import = "import" (qname ["as" ID] | ID,+ "from" qname ["as" ID,+]) ";" """
    first = cursor.at
    cursor.at += 1
    if cursor.kinds[first] != "import":
        name = types.parse_named_type(cursor).span.text if cursor.kind == "name" else "Namespace"
        cursor.error(first, 12, "Antril has no `using` directive", help=f"write `import {name};`")
        raise Mismatch
    names = []
    if cursor.texts[first + 2] in (",", "from"):
        names = cursor.separated(Cursor.expect_name)
        if not cursor.accept_word("from"):
            cursor.fail_expecting("`from`", help="each namespace takes an `import` of its own")
    namespace = types.parse_named_type(cursor, with_arguments=False)
    aliases: list[str | None] = [None] * (len(names) or 1)
    if cursor.accept("as"):
        written = cursor.separated(Cursor.expect_name)
        if len(written) != len(aliases):
            cursor.fail(10, f"expected as many aliases as names: {len(aliases)}, not {len(written)}")
        aliases = [alias for alias, _ in written]
    cursor.expect_semicolon()
    span = cursor.span_from(first)
    if not names:
        return [tree.Import(span, namespace.path, namespace.span, None, namespace.span, aliases[0])]
    return [
        tree.Import(span, namespace.path, namespace.span, name, name_span, alias)
        for (name, name_span), alias in zip(names, aliases, strict=True)
    ]


def _parse_members(cursor: Cursor, scope: _Scope, label: str | None) -> None:
    """members = {access ":" | {attrs} {modifier} member}"""
    kinds = cursor.kinds
    while kinds[first := cursor.at] not in ("}", "end"):
        if kinds[first + 1] == ":" and cursor.text in (*modifiers.ACCESS_WORDS, "protected"):
            label = cursor.text
            if label == "protected":
                cursor.error(first, 12, "Antril has no `protected` label", help="write `inherited:`")
            cursor.at += 2
            continue
        try:
            _parse_member(cursor, scope, modifiers.Prefix(cursor, label))
        except Mismatch:
            cursor.depth, cursor.in_arm = 0, False
            cursor.skip_construct(first)


def _parse_braced_members(cursor: Cursor, scope: _Scope, label: str | None = None) -> list[tree.Decl]:
    cursor.expect("{")
    _parse_members(cursor, scope, label)
    cursor.expect("}")
    return scope.members


def _parse_member(cursor: Cursor, scope: _Scope, prefix: modifiers.Prefix) -> None:
    kinds, texts = cursor.kinds, cursor.texts
    if (cursor.text, texts[cursor.at + 1]) in (("base", "class"), ("record", "class"), ("bitflag", "enum")) or (
        cursor.text == "record" and texts[cursor.at + 1] == "value" and kinds[cursor.at + 2] == "name"
    ):
        prefix.modifiers += (cursor.text,)
        cursor.at += 1
    at, kind, word = cursor.at, cursor.kind, cursor.text
    following = kinds[at + 1]
    declaration: tree.Decl
    if kind == "into":
        if prefix.attributes or prefix.modifiers:
            cursor.error(prefix.first, 12, "a namespace takes no attributes or modifiers")
        inner = _Scope(scope.file, scope.members, _parse_into(cursor, scope), scope.kind)
        _parse_braced_members(cursor, inner, prefix.access)
        return
    if kind in ("class", "interface") or (word in ("value", "attribute", "exception") and following == "name"):
        declaration = _parse_type_declaration(cursor, scope)
    elif kind == "enum":
        declaration = _parse_enum(cursor, scope)
    elif kind == "new":
        declaration = functions.parse_constructor(cursor, "static" in prefix.modifiers)
    elif word == "ext" and following in ("(", "<"):
        declaration = _parse_extension(cursor, scope)
    elif generics.is_operator(cursor, at) or (word == "op" and following == "("):
        declaration = functions.parse_operator(cursor)
    elif kind == "name" and lookahead.is_function_header(cursor, at):
        declaration = function = _parse_function(cursor, scope)
        is_plain = not (function.parameters or function.type_parameters or function.result)
        if word == "destroy" and scope.kind in _CLASS_KINDS and is_plain and "static" not in prefix.modifiers:
            function.kind = "destructor"
    else:
        _parse_typed_member(cursor, scope, prefix)
        return
    _add(cursor, scope, prefix, declaration)


def _add(cursor: Cursor, scope: _Scope, prefix: modifiers.Prefix, declaration: tree.Decl) -> None:
    prefix.apply(cursor, declaration)
    declaration.namespace = declaration.namespace or scope.namespace
    scope.members.append(declaration)


def _parse_typed_member(cursor: Cursor, scope: _Scope, prefix: modifiers.Prefix) -> None:
    """type ID "{" accessors "}" | type (ID ["=" expr]),+ ";" """
    first, kinds = cursor.at, cursor.kinds
    _refuse_stray(cursor)
    type = types.parse_type(cursor)
    if cursor.text == "operator" and kinds[cursor.at + 1] not in ("=", ";", ",", "{"):
        cursor.fail(20, "an operator is declared with `op`", "write `op +(Vec a, Vec b) : Vec`, or `op (f64)(Vec v)`")
    if cursor.text == "this" and kinds[cursor.at + 1] == "[":
        cursor.fail(12, "Antril has no indexers", "declare the methods `At(i32 i) : T` and `SetAt(i32 i, T item)`")
    if cursor.kind == "name" and lookahead.is_function_header(cursor, cursor.at):
        _refuse_leading_result(cursor, scope, first, type)
    elif kinds[cursor.at + 1] == "{":
        _add(cursor, scope, prefix, functions.parse_property(cursor, type))
    else:
        while True:
            name, name_span = cursor.expect_name()
            if cursor.kind == "=>":
                cursor.fail_expecting("`{` or `;`", help=f"write `{type.span.text} {name} {{ get => value; }}`")
            value = expressions.parse_expression(cursor) if cursor.accept("=") else None
            _add(cursor, scope, prefix, tree.FieldDecl(name, name_span, type, value))
            if not cursor.accept(","):
                break
        cursor.expect_semicolon()


def _refuse_stray(cursor: Cursor) -> None:
    """Stop at what cannot start a member."""
    kinds, at = cursor.kinds, cursor.at
    if cursor.kind == "import":
        cursor.fail(12, "this `import` follows a declaration", "imports come first in the file")
    if cursor.kind not in _TYPE_STARTS:
        cursor.fail_expecting("a declaration", 12, _STRAY_HELP.get(cursor.kind))
    if cursor.text == "effect" and kinds[at + 1] == "{":
        cursor.fail_unsupported("`effect`")
    if cursor.text == "struct" and kinds[at + 1] == "name" and kinds[at + 2] in ("{", ":", "<"):
        cursor.fail(12, "Antril has no `struct`", f"write `value {cursor.texts[at + 1]}`")
    if cursor.text == "record" and kinds[at + 1] == "name" and kinds[at + 2] in ("(", "name"):
        cursor.fail(12, "a record is a `record class` or a `record value`", "declare its fields in braces")
    end = lookahead.skip_type(cursor, at)
    if end and kinds[end] in ("(", "="):
        cursor.fail(
            12, "expected a declaration, found a statement", "statements go in a function, such as `Main() { }`"
        )


def _refuse_leading_result(cursor: Cursor, scope: _Scope, first: int, result: tree.TypeExpr) -> None:
    """Report `i32 Name(...)`, then read the function all the same, for the errors in its body."""
    name, opener = cursor.at, cursor.at + 1
    while cursor.kinds[opener] not in ("(", "end"):
        opener += 1
    header = Span(cursor.file, cursor.starts[name], cursor.ends[cursor.after_brackets(opener) - 1])
    written = " ".join(header.text.split()) if header.end - header.start < 100 else f"{cursor.text}(...)"
    if result.span.text == "void":
        help = f"a function without a result has no `void`: `{written}`"
    else:
        help = f"write `{written} : {result.span.text}`"
    cursor.error(first, 20, "the result type comes after the parameters", span=result.span, help=help)
    _parse_function(cursor, scope)


def _parse_into(cursor: Cursor, scope: _Scope) -> tuple[str, ...]:
    """["into" "namespace" qname], giving the whole path, or () if it is absent."""
    if not cursor.accept("into"):
        return ()
    if scope.kind:
        cursor.error(cursor.at - 1, 12, "a member of a type cannot be placed in a namespace")
    cursor.expect("namespace")
    namespace = scope.namespace + types.parse_named_type(cursor, with_arguments=False).path
    if len(namespace) > MAX_NESTING:
        cursor.refuse_nesting(cursor.at - 1)
    scope.file.namespaces.append(namespace)
    return namespace


def _parse_function(cursor: Cursor, scope: _Scope) -> tree.FunctionDecl:
    function = functions.parse_function_header(cursor)
    function.namespace = _parse_into(cursor, scope)
    functions.parse_body(cursor, function)
    return function


def _parse_type_declaration(cursor: Cursor, scope: _Scope) -> tree.TypeDecl:
    """kind ID [tparams] [":" type,+] [into] "{" members "}" """
    kind = cursor.text
    cursor.at += 1
    name, name_span = cursor.expect_name()
    suffix = _NAME_SUFFIXES.get(kind, "")
    type_parameters = generics.parse_type_parameters(cursor)
    bases = cursor.separated(types.parse_type) if cursor.accept(":") else []
    namespace = _parse_into(cursor, scope)
    members = _parse_braced_members(cursor, _Scope(scope.file, [], (), kind))
    declaration = tree.TypeDecl(name.removesuffix(suffix) + suffix, name_span, kind, type_parameters, bases, members)
    declaration.namespace = namespace
    return declaration


def _parse_enum(cursor: Cursor, scope: _Scope) -> tree.EnumDecl:
    """enum = "enum" ID [":" type] [into] "{" ({attrs} ID ["=" expr]),* [","] "}" """
    cursor.at += 1
    name, name_span = cursor.expect_name()
    base = types.parse_type(cursor) if cursor.accept(":") else None
    namespace = _parse_into(cursor, scope)
    members = cursor.enclosed("{", _parse_enum_member, "}", trailing_comma=True)
    declaration = tree.EnumDecl(name, name_span, base, members)
    declaration.namespace = namespace
    return declaration


def _parse_enum_member(cursor: Cursor) -> tree.EnumMember:
    first = cursor.at
    attributes = modifiers.parse_attributes(cursor)
    member = tree.EnumMember(*cursor.expect_name(), None)
    if cursor.accept("="):
        if cursor.kind in ("declbits", "allbits"):
            member.value = tree.Name(cursor.span_of(cursor.at), cursor.text, ())
            cursor.at += 1
        else:
            member.value = expressions.parse_expression(cursor)
    member.span, member.attributes = cursor.span_from(first), attributes
    return member


def _parse_extension(cursor: Cursor, scope: _Scope) -> tree.ExtensionDecl:
    """extension = "ext" [tparams] "(" type [ID] ")" "{" members "}" """
    cursor.at += 1
    type_parameters = generics.parse_type_parameters(cursor)
    cursor.expect("(")
    receiver = types.parse_type(cursor)
    name, name_span = cursor.expect_name() if cursor.kind == "name" else ("", receiver.span)
    cursor.expect(")")
    members = _parse_braced_members(cursor, _Scope(scope.file, [], (), "ext"))
    return tree.ExtensionDecl(name, name_span, type_parameters, receiver, members)
