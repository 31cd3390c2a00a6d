"""Questions about the tokens ahead, which settle the grammar's ambiguities. Nothing here builds or moves anything.

A function that skips something gives the index after it, or 0 if it is not there.
"""

from __future__ import annotations

from larva.antril.syntax.cursor import Cursor
from larva.antril.syntax.lexer import MAX_NESTING, words

OPERAND_STARTS = words("name number string character true false null primitive ( [ ! ~ new typeof sizeof")
_WITHIN_TYPE_ARGUMENTS = words("name primitive void . , ? * & : ( [")


def is_function_type(cursor: Cursor, at: int) -> bool:
    return cursor.texts[at] == "func" and cursor.kinds[at + 1] not in (".", "(")


def is_mutable_borrow(cursor: Cursor, ampersand: int) -> bool:
    """Whether `&` is followed by the word `mut`, and not by a variable of that name."""
    return cursor.texts[ampersand + 1] == "mut" and cursor.kinds[ampersand + 2] in ("name", "primitive", "(", "*", "&")


def skip_type(cursor: Cursor, at: int, in_pattern: bool = False, depth: int = 0) -> int:
    """Skip the longest type. In a pattern, `?` and `*` are operators."""
    kinds = cursor.kinds
    if depth > MAX_NESTING:
        cursor.refuse_nesting(at)
    kind = kinds[at]
    if kind == "name":
        is_function = is_function_type(cursor, at)
        at += 2 if is_function and kinds[at + 1] == "*" else 1
        while kinds[at] == "." and kinds[at + 1] == "name":
            at += 2
        if kinds[at] == "<":
            at = skip_type_arguments(cursor, at, depth) or at
        if is_function and kinds[at] == ":":
            return skip_type(cursor, at + 1, in_pattern, depth + 1)
    elif kind == "primitive" or kind == "void":
        at += 1
    elif kind == "(":
        at = _skip_type_list(cursor, at, ")", 2, depth)
        if not at:
            return 0
    elif kind == "&":
        return skip_type(cursor, at + 1 + is_mutable_borrow(cursor, at), in_pattern, depth + 1)
    else:
        return 0
    while True:
        kind = kinds[at]
        if kind == "[" and at in cursor.partners and is_array_suffix(cursor, at):
            at = cursor.partners[at] + 1
        elif (kind == "?" or kind == "*") and not in_pattern:
            at += 1
        else:
            return at


def is_array_suffix(cursor: Cursor, bracket: int) -> bool:
    return cursor.kinds[bracket + 1] in ("]", ",", "number", "sizeof")


def skip_type_arguments(cursor: Cursor, angle: int, depth: int = 0) -> int:
    return _closing_angle(cursor, angle) and _skip_type_list(cursor, angle, ">", 0, depth)


def has_type_arguments(cursor: Cursor, angle: int) -> bool:
    """Whether a `<` after a name in an expression opens type arguments."""
    closer = _closing_angle(cursor, angle)
    return closer > 0 and cursor.kinds[closer + 1] in ("(", ".") and skip_type_arguments(cursor, angle) > 0


def is_cast(cursor: Cursor, opener: int) -> bool:
    kinds = cursor.kinds
    closer = cursor.partners.get(opener)
    if closer is None:
        return False
    following = kinds[closer + 1]
    is_operand = following in OPERAND_STARTS and following != "[" and not is_with(cursor, closer + 1)
    if not (is_operand or kinds[opener + 1] == "primitive" or kinds[closer - 1] == "*"):
        return False
    is_tuple = cursor.partners.get(opener + 1) == closer - 1
    return not is_tuple and skip_type(cursor, opener + 1) == closer


def is_with(cursor: Cursor, at: int) -> bool:
    return cursor.texts[at] == "with" and cursor.kinds[at + 1] == "{"


def is_function_header(cursor: Cursor, name: int) -> bool:
    """Whether the token `name` is followed by `(`, or by type parameters and `(`."""
    kinds, at = cursor.kinds, name + 1
    if kinds[at] != "<":
        return kinds[at] == "("
    while kinds[at + 1] == "name" and kinds[at + 2] == ",":
        at += 2
    if kinds[at + 1] != "name" or cursor.texts[at + 1] == "func":
        return False
    return kinds[at + 2] in (":", "...") or (kinds[at + 2] == ">" and kinds[at + 3] == "(")


def _skip_type_list(cursor: Cursor, opener: int, closer: str, fewest: int, depth: int) -> int:
    end = cursor.type_list_ends.get(opener)
    if end is None:
        kinds, at, count = cursor.kinds, opener + 1, 0
        if kinds[at] != closer:
            at, count = skip_type(cursor, at, False, depth + 1), 1
            while at and kinds[at] == ",":
                at, count = skip_type(cursor, at + 1, False, depth + 1), count + 1
        end = cursor.type_list_ends[opener] = at + 1 if at and kinds[at] == closer and count >= fewest else 0
    return end


def _closing_angle(cursor: Cursor, angle: int) -> int:
    """The `>` that would close a `<`. Finding it without recursion keeps `a < b < c ...` a flat chain."""
    known = cursor.angle_partners
    if angle not in known:
        kinds, unclosed, at = cursor.kinds, [angle], angle + 1
        while unclosed:
            kind = kinds[at]
            if kind == "<":
                unclosed.append(at)
            elif kind == ">":
                known[unclosed.pop()] = at
            elif kind not in _WITHIN_TYPE_ARGUMENTS:
                known.update(dict.fromkeys(unclosed, 0))
                break
            at = cursor.partners.get(at, at) + 1
    return known[angle]
