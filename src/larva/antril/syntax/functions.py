"""The declarations that have bodies: functions, constructors, operators and properties."""

from __future__ import annotations

from larva.antril.syntax import expressions, generics, modifiers, statements, tree, types
from larva.antril.syntax.cursor import Cursor, Mismatch


def parse_function_header(cursor: Cursor) -> tree.FunctionDecl:
    """ID [tparams] params [":" type]"""
    function = tree.FunctionDecl(*cursor.expect_name(), "function")
    _parse_signature(cursor, function)
    if cursor.accept(":"):
        function.result = types.parse_type(cursor)
    return function


def parse_constructor(cursor: Cursor, is_static: bool) -> tree.FunctionDecl:
    """constructor = "new" params [":" ("base" args | args | "fixed" "(" expr ")")] body"""
    constructor = tree.FunctionDecl(
        "new", cursor.span_of(cursor.at), "static_constructor" if is_static else "constructor"
    )
    cursor.at += 1
    _parse_parameters(cursor, constructor)
    if cursor.accept(":"):
        first = cursor.at
        if cursor.accept("fixed"):
            cursor.expect("(")
            kind, arguments = "fixed", [expressions.parse_expression(cursor)]
            cursor.expect(")")
        else:
            kind = "base" if cursor.accept_word("base") else "sibling"
            if cursor.text == "this":
                cursor.fail_expecting("`base` or `(`", help="another constructor of this type is called as `: (a, b)`")
            arguments = cursor.enclosed("(", expressions.parse_expression, ")")
        constructor.initializer = tree.Initializer(cursor.span_from(first), kind, arguments)
    parse_body(cursor, constructor)
    return constructor


def parse_operator(cursor: Cursor) -> tree.FunctionDecl:
    """operator = "op" (SYMBOL [tparams] params ":" type | "(" type ")" [tparams] params) body"""
    first = cursor.at
    if cursor.kinds[first + 1] == "(":
        cursor.at += 2
        result = types.parse_type(cursor)
        cursor.expect(")")
        operator = tree.FunctionDecl("op", cursor.span_from(first), "conversion")
        _parse_signature(cursor, operator)
    else:
        symbol = generics.parse_operator_symbol(cursor)
        operator = tree.FunctionDecl(symbol, cursor.span_from(first), "operator")
        _parse_signature(cursor, operator)
        cursor.expect(":")
        result = types.parse_type(cursor)
    operator.result = result
    parse_body(cursor, operator)
    return operator


def parse_property(cursor: Cursor, type: tree.TypeExpr) -> tree.PropertyDecl:
    """ID "{" {{modifier} ["base"] ("get" | "set") body} "}" """
    name, name_span = cursor.expect_name()
    cursor.expect("{")
    accessors: dict[str, tree.FunctionDecl] = {}
    while not cursor.accept("}"):
        prefix = modifiers.Prefix(cursor, None)
        if cursor.accept_word("base"):
            prefix.modifiers += ("base",)
        if cursor.text not in ("get", "set"):
            cursor.fail_expecting("`get` or `set`")
        if cursor.text in accessors:
            cursor.error(cursor.at, 12, f"`{name}` already has a `{cursor.text}`")
        word, span = cursor.expect_name()
        accessor = accessors[word] = tree.FunctionDecl(word, span, word + "ter")
        if word == "get":
            accessor.result = type
        else:
            accessor.parameters = [tree.Parameter(span, (), type, "value", span)]
        parse_body(cursor, accessor)
        prefix.apply(cursor, accessor)
    if cursor.kind == "=":
        cursor.fail(12, "a property has no initialiser", "assign it in a constructor")
    return tree.PropertyDecl(name, name_span, type, accessors.get("get"), accessors.get("set"))


def parse_body(cursor: Cursor, function: tree.FunctionDecl) -> None:
    """body = block | "=>" expr ";" | ";" """
    if cursor.kind == "{":
        function.set_body(statements.parse_block(cursor))
    elif cursor.accept("=>"):
        function.set_body(expressions.parse_expression(cursor))
        cursor.expect_semicolon()
    elif not cursor.accept(";"):
        cursor.fail_expecting("`{`, `=>` or `;`")


def _parse_signature(cursor: Cursor, function: tree.FunctionDecl) -> None:
    function.type_parameters = generics.parse_type_parameters(cursor) or ()
    _parse_parameters(cursor, function)


def _parse_parameters(cursor: Cursor, function: tree.FunctionDecl) -> None:
    """params = "(" ({attrs} type ID),* [[","] "..."] ")" """
    opener, depth = cursor.at, cursor.depth
    try:
        parameters = cursor.enclosed("(", _parse_parameter, ")")
    except Mismatch:
        cursor.depth = depth
        cursor.skip_parentheses(opener)
        return
    function.parameters = [parameter for parameter in parameters if parameter]
    function.is_variadic = len(function.parameters) < len(parameters)


def _parse_parameter(cursor: Cursor) -> tree.Parameter | None:
    """A parameter, or None for the final `...`."""
    first = cursor.at
    if cursor.accept("..."):
        if cursor.kind != ")":
            cursor.fail_expecting("`)`", help="`...` comes last")
        return None
    attributes = modifiers.parse_attributes(cursor) if cursor.kinds[first] == "[" else ()
    if cursor.text == "const" and cursor.texts[cursor.at + 1] == "func":
        cursor.fail_unsupported("a `const func` parameter")
    if cursor.text in ("ref", "out", "params") and cursor.kinds[cursor.at + 2] not in (",", ")"):
        cursor.at += 1
        cursor.fail_expecting("a name")
    type = types.parse_type(cursor)
    name, name_span = cursor.expect_name()
    if cursor.kind == "=":
        cursor.fail_expecting("`,` or `)`", help="there are no default arguments: declare an overload")
    return tree.Parameter(cursor.span_from(first), attributes, type, name, name_span)
