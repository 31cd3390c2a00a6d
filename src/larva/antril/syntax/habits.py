"""What to say when the parser stops at something that C# allows, or at a feature that Larva leaves out."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.antril.syntax.cursor import Cursor

_BORROW = "pass a variable as `&mut x`, to a parameter declared as `&mut T x`"
_AFTER_WORD = {
    "ref": _BORROW,
    "out": _BORROW,
    "params": "there are no variable argument lists: take an array, and pass `[a, b]`",
    "case": "an arm is written `pattern => statement`, with no `case` and no `break`",
    "default": "the arm for everything else is `_ => statement`; a zero value is `default(T)`",
    "using": "call `Dispose()` in a `finally` block",
    "elif": "write `else if`",
}
_AT_TOKEN = {
    "throw": "`throw` is a statement, not an expression",
    "@": "there are no verbatim strings or names: double each backslash",
    "#": "there is no preprocessor",
    "!": "there is no postfix `!`: unwrap a nullable with `(T)x`, `x ?? fallback` or `x is T y`",
    "where": "bounds go with their parameter: `<T : IComparable<T>>`",
    "when": "there are no catch filters: test in the block, and rethrow with `throw;`",
    "extends": "bases follow a colon: `class Cat : Animal`",
    "implements": "interfaces follow a colon: `class Cat : IAnimal`",
    "->": "the result type follows a colon: `Area() : f64`",
}


def hint(cursor: Cursor) -> str | None:
    """The Antril form of what was probably meant at the token where parsing failed."""
    at, kinds = cursor.at, cursor.kinds
    previous, kind = cursor.texts[at - 1], cursor.kind
    if kinds[at - 1] == "name" and previous in _AFTER_WORD:
        return _AFTER_WORD[previous]
    if previous == "??" and kind == "=":
        return "there is no `??=`: write `x = x ?? value`"
    if kind == "format":
        return "a `:` in a hole starts the format: put parentheses around a conditional"
    if kind == ":" and kinds[at - 1] == "name" and kinds[at - 2] in ("(", ","):
        return "arguments have no names, and a parameter is written `Type name`"
    if kind == "{" and _ends_construction(cursor, at - 1):
        return "there are no initialiser lists: pass values to a constructor, and write an array as `[a, b]`"
    if kind == "{" and previous == "=":
        return "an array is written `[a, b]`"
    return _AT_TOKEN.get(cursor.text)


def unsupported_feature(cursor: Cursor) -> str | None:
    """The feature of Antril, left out of Larva, that parsing failed at."""
    at, texts = cursor.at, cursor.texts
    if cursor.kind == "$" and texts[at + 1] == "resource":
        return "`$resource`"
    if cursor.kind == "..." and cursor.kinds[at - 1] == "name":
        return "a type parameter pack"
    if cursor.kind == "static" and texts[at + 1] in ("loop", "if"):
        return f"`static {texts[at + 1]}`"
    if cursor.text in ("precedence", "associativity") and texts[at + 1] == "(":
        return "declaring a new operator symbol"
    if texts[at - 1] in ("await", "async") and cursor.kind in ("name", "new"):
        return f"`{texts[at - 1]}`"
    return None


def _ends_construction(cursor: Cursor, last: int) -> bool:
    """Whether the few tokens up to `last` may be a `new` expression."""
    for at in range(last, max(last - 16, -1), -1):
        if cursor.kinds[at] in ("new", ";", "{", "}"):
            return cursor.kinds[at] == "new" and cursor.kinds[at + 1] != "("
    return False
