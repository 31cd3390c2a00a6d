"""Statements."""

from __future__ import annotations

from larva.antril.syntax import expressions, lookahead, patterns, tree, types
from larva.antril.syntax.cursor import Cursor, Mismatch
from larva.antril.syntax.lexer import words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

_EXPRESSION_STARTS = lookahead.OPERAND_STARTS | words('$" - + * & ++ -- void $ @')
_TYPE_STARTS = words("name primitive void ( &")
_MAY_CONTINUE_TYPE = words("name . < [ ? * :")
_YIELD_OPERANDS = lookahead.OPERAND_STARTS | words('break - & * $"')
_BODY_STARTS = words("{ name primitive if loop do switch try throw return break continue")
_FOREIGN_LOOPS = {
    "for": "write `loop (i32 i = 0; i < n; i++)`, or `loop (i32 i = 0..n)`",
    "foreach": "write `loop (Type item in items)`",
    "while": "write `loop (condition)`",
}
_MODES = words("checked unchecked unsafe region")
_CONTEXTUAL = _MODES | words("const yield delete await effect using lock goto") | frozenset(_FOREIGN_LOOPS)
_STRAY_HELP = {
    "else": "`else` follows the one statement of an `if`; put braces around several",
    "catch": "`catch` follows a `try` block",
    "finally": "`finally` follows a `try` block",
    "import": "imports come first in the file",
}


def parse_block(cursor: Cursor) -> tree.Block:
    """block = "{" {stmt} "}" """
    first = cursor.at
    cursor.expect("{")
    kinds, depth, was_in_arm = cursor.kinds, cursor.depth, cursor.in_arm
    statements: list[tree.Stmt] = []
    cursor.in_arm = False
    while kinds[start := cursor.at] not in ("}", "end"):
        try:
            _parse_into(cursor, statements)
        except Mismatch:
            cursor.depth, cursor.in_arm = depth, False
            cursor.skip_construct(start)
    cursor.in_arm = was_in_arm
    cursor.expect("}")
    return tree.Block(cursor.span_from(first), statements)


def _parse_embedded(cursor: Cursor) -> tree.Stmt:
    """The body of a branch, a loop or an arm. Declarations there get a block of their own."""
    first = cursor.at
    if cursor.kinds[first] == "{":
        return parse_block(cursor)
    statements: list[tree.Stmt] = []
    cursor.descend()
    _parse_into(cursor, statements)
    cursor.depth -= 1
    return tree.Block(cursor.span_from(first), statements) if type(statements[0]) is tree.Local else statements[0]


def _parse_into(cursor: Cursor, statements: list[tree.Stmt]) -> None:
    """Append one statement, or a `Local` for each name that it declares."""
    kinds, first = cursor.kinds, cursor.at
    kind = kinds[first]
    if kind in _PARSERS:
        statements.append(_PARSERS[kind](cursor))
        return
    if cursor.texts[first] in _CONTEXTUAL and _parse_contextual(cursor, statements):
        return
    if kinds[first + 1] in _MAY_CONTINUE_TYPE if kind == "name" else kind in _TYPE_STARTS:
        name = lookahead.skip_type(cursor, first)
        if name and _is_declaration(cursor, name):
            _parse_locals(cursor, statements, first, False)
            return
    elif kind not in _EXPRESSION_STARTS:
        cursor.fail_expecting("a statement", 16, _STRAY_HELP.get(kind))
    value = expressions.parse_expression(cursor)
    cursor.expect_semicolon()
    statements.append(tree.ExprStmt(cursor.span_from(first), value))


def _is_declaration(cursor: Cursor, name: int) -> bool:
    """Whether a statement that starts with a type, which ends before the token `name`, declares variables."""
    kinds = cursor.kinds
    if kinds[name] == "name" and kinds[name + 1] in ("=", ";", ","):
        return True
    # What follows cannot be an expression either, and is best explained as a declaration.
    if kinds[name - 1] == "primitive" and kinds[name] not in (".", "("):
        return True
    return kinds[name] == "name" and kinds[name - 1] in ("name", "void") and not lookahead.is_with(cursor, name)


def _parse_locals(cursor: Cursor, statements: list[tree.Stmt], first: int, is_const: bool) -> None:
    """type (ID ["=" expr]),+ ";" """
    type = types.parse_type(cursor)
    while True:
        name, name_span = cursor.expect_name()
        value = expressions.parse_expression(cursor) if cursor.accept("=") else None
        statements.append(tree.Local(cursor.span_from(first), type, name, name_span, value, is_const))
        if not cursor.accept(","):
            break
    if value is None and cursor.kind == "(":
        cursor.fail_expecting("`=` or `;`", help="there are no local functions: move it out, or use a lambda")
    cursor.expect_semicolon()


def _parse_contextual(cursor: Cursor, statements: list[tree.Stmt]) -> bool:
    """Parse a statement that starts with a word that is not reserved, unless that word is just a name here."""
    first, word = cursor.at, cursor.text
    following = cursor.kinds[first + 1]
    has_header = following == "(" and cursor.kinds[cursor.after_brackets(first + 1)] in _BODY_STARTS
    if word == "const" and (name := lookahead.skip_type(cursor, first + 1)) and cursor.kinds[name] == "name":
        cursor.at += 1
        _parse_locals(cursor, statements, first, True)
    elif word in _MODES and following == "{":
        cursor.at += 1
        body = parse_block(cursor)
        statements.append(tree.ModeBlock(cursor.span_from(first), word, body))
    elif word == "yield" and following in _YIELD_OPERANDS:
        cursor.at += 1
        value = None if cursor.accept("break") else expressions.parse_expression(cursor)
        cursor.expect_semicolon()
        statements.append(tree.Yield(cursor.span_from(first), value))
    elif word == "delete" and following in ("name", "("):
        cursor.at += 1
        target = expressions.parse_expression(cursor)
        cursor.expect_semicolon()
        statements.append(tree.Delete(cursor.span_from(first), target))
    elif word in _FOREIGN_LOOPS and has_header:
        cursor.error(first, 10, f"Antril has no `{word}` statement", help=_FOREIGN_LOOPS[word])
        cursor.at = cursor.after_brackets(first + 1)
        statements.append(_parse_embedded(cursor))
    elif word in ("using", "lock") and (has_header or following == "name"):
        cursor.fail(10, f"Antril has no `{word}` statement", "release it in the `finally` block of a `try`")
    elif word == "goto" and following == "name":
        cursor.fail(10, "Antril has no `goto` statement", "use `loop` with `break` and `continue`")
    elif (word, following) in (("await", "name"), ("effect", "{")):
        cursor.fail_unsupported(f"`{word}`")
    else:
        return False
    return True


def _parse_condition(cursor: Cursor) -> tree.Expr:
    """condition = "(" expr ")" """
    opener, depth = cursor.at, cursor.depth
    cursor.expect("(")
    try:
        condition = expressions.parse_expression(cursor)
        cursor.expect(")")
    except Mismatch:
        cursor.depth = depth
        cursor.skip_parentheses(opener)
        return tree.NullLiteral(cursor.span_from(opener))
    return condition


def _empty(cursor: Cursor) -> tree.Stmt:
    cursor.at += 1
    return tree.Block(cursor.span_of(cursor.at - 1), [])


def _if(cursor: Cursor) -> tree.Stmt:
    first = cursor.at
    branches = []
    otherwise = None
    while cursor.accept("if"):
        branches.append((_parse_condition(cursor), _parse_embedded(cursor)))
        if not cursor.accept("else"):
            break
    else:
        otherwise = _parse_embedded(cursor)
    return tree.If(cursor.span_from(first), branches, otherwise)


def _loop(cursor: Cursor) -> tree.Stmt:
    """loop = "loop" "(" (expr | type ID "in" expr | type ID "=" expr [";" expr (";" | ",") expr]) ")" stmt"""
    first, kinds = cursor.at, cursor.kinds
    cursor.at += 1
    name = lookahead.skip_type(cursor, first + 2) if kinds[first + 1] == "(" else 0
    if not (name and kinds[name] == "name" and kinds[name + 1] in ("in", "=")):
        condition = _parse_condition(cursor)
        body = _parse_embedded(cursor)
        return tree.While(cursor.span_from(first), condition, body)

    cursor.at += 1
    type = types.parse_type(cursor)
    text, name_span = cursor.expect_name()
    variable = tree.Local(cursor.span_from(first + 2), type, text, name_span, None, False)
    walks = cursor.kind == "in"
    cursor.at += 1
    source = expressions.parse_expression(cursor)
    if not walks and cursor.accept(";"):
        variable.value = source
        condition = expressions.parse_expression(cursor)
        if not cursor.accept(","):
            cursor.expect(";")
        step = expressions.parse_expression(cursor)
        body = _finish_loop(cursor)
        return tree.For(cursor.span_from(first), variable, condition, step, body)
    body = _finish_loop(cursor)
    span = cursor.span_from(first)
    if isinstance(source, tree.Range):
        variable.value = source.low
        return tree.CountLoop(span, variable, source.high, source.is_inclusive, body)
    if walks:
        return tree.ForEach(span, variable, source, body)
    variable.value = source
    return tree.CountLoop(span, variable, None, False, body)


def _finish_loop(cursor: Cursor) -> tree.Stmt:
    cursor.expect(")")
    return _parse_embedded(cursor)


def _do(cursor: Cursor) -> tree.Stmt:
    first = cursor.at
    cursor.at += 1
    body = _parse_embedded(cursor)
    if cursor.accept_word("while"):
        cursor.error(cursor.at - 1, 10, "expected `loop`, found `while`", help="write `do { } loop (condition);`")
    else:
        cursor.expect("loop")
    condition = _parse_condition(cursor)
    cursor.expect_semicolon()
    return tree.DoWhile(cursor.span_from(first), body, condition)


def _switch(cursor: Cursor) -> tree.Stmt:
    """switch = "switch" "(" expr ")" "{" {arm stmt [","]} "}" """
    first = cursor.at
    cursor.at += 1
    subject = _parse_condition(cursor)
    cursor.expect("{")
    depth, was_in_arm = cursor.depth, cursor.in_arm
    arms = []
    while cursor.kinds[start := cursor.at] not in ("}", "end"):
        if cursor.text == "case" and cursor.kinds[start + 1] in lookahead.OPERAND_STARTS:
            cursor.fail(10, "Antril has no `case` label", "an arm is `pattern => statement`; `_` matches everything")
        pattern, guard = patterns.parse_arm_head(cursor)
        body_start, cursor.in_arm = cursor.at, True
        try:
            body = _parse_embedded(cursor)
            arms.append(tree.Arm(cursor.span_from(start), pattern, guard, body))
        except Mismatch:
            cursor.depth = depth
            cursor.skip_construct(body_start)
        cursor.accept(",")
    cursor.in_arm = was_in_arm
    cursor.expect("}")
    return tree.Switch(cursor.span_from(first), subject, arms)


def _try(cursor: Cursor) -> tree.Stmt:
    """try = "try" block {catch} ["finally" block]"""
    first = cursor.at
    cursor.at += 1
    body = parse_block(cursor)
    catches = []
    while cursor.kind == "catch":
        catches.append(_catch(cursor))
    cleanup = parse_block(cursor) if cursor.accept("finally") else None
    return tree.Try(cursor.span_from(first), body, catches, cleanup)


def _catch(cursor: Cursor) -> tree.Catch:
    """catch = "catch" ["(" type [ID] ")"] block"""
    first = cursor.at
    cursor.at += 1
    type, name, name_span = None, None, cursor.span_of(first)
    if cursor.accept("("):
        type = types.parse_type(cursor)
        if cursor.kind == "name":
            name, name_span = cursor.expect_name()
        cursor.expect(")")
    body = parse_block(cursor)
    return tree.Catch(cursor.span_from(first), type, name, name_span, body)


def _return_or_throw(cursor: Cursor) -> tree.Stmt:
    first = cursor.at
    cursor.at += 1
    value = None if cursor.kinds[first + 1] in (";", ",", "}") else expressions.parse_expression(cursor)
    cursor.expect_semicolon()
    return (tree.Return if cursor.kinds[first] == "return" else tree.Throw)(cursor.span_from(first), value)


def _break_or_continue(cursor: Cursor) -> tree.Stmt:
    first = cursor.at
    cursor.at += 1
    cursor.expect_semicolon()
    return (tree.Break if cursor.kinds[first] == "break" else tree.Continue)(cursor.span_of(first))


_PARSERS: dict[str, Callable[[Cursor], tree.Stmt]] = {
    "{": parse_block,
    ";": _empty,
    "if": _if,
    "loop": _loop,
    "do": _do,
    "switch": _switch,
    "try": _try,
    "return": _return_or_throw,
    "throw": _return_or_throw,
    "break": _break_or_continue,
    "continue": _break_or_continue,
}
