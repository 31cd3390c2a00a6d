"""What precedes a declaration: attributes, an access word and modifiers."""

from __future__ import annotations

from larva.antril.syntax import expressions, literals, lookahead, tree, types
from larva.antril.syntax.cursor import Cursor
from larva.antril.syntax.lexer import RESERVED, words

ACCESS_WORDS = words("public internal file private inherited friendly")
_MODIFIERS = ACCESS_WORDS | words("static virtual override final readonly const fixed unsafe")
_AFTER_MODIFIER = (_MODIFIERS & RESERVED) | words("name primitive void class interface enum bitflag new into &")
_UNSUPPORTED = words("async derive reactive computed reacts")
_FOREIGN = {
    "abstract": "an abstract class is a `base class`, and an abstract method has `;` for its body",
    "sealed": "write `final`",
    "protected": "write `inherited`",
    "partial": "declare the type in one place, and add methods to it with `ext`",
}
_ANY_PREFIX = _MODIFIERS | _UNSUPPORTED | frozenset(_FOREIGN) | {"extern"}


class Prefix:
    """The attributes and modifiers at the cursor, to be given to the declarations that follow."""

    __slots__ = ("access", "attributes", "extern_name", "first", "modifiers")

    def __init__(self, cursor: Cursor, label: str | None) -> None:
        self.first = cursor.at
        self.attributes = parse_attributes(cursor) if cursor.kinds[cursor.at] == "[" else ()
        self.access: str | None = None
        self.modifiers: tuple[str, ...] = ()
        self.extern_name: str | None = None
        while cursor.texts[cursor.at] in _ANY_PREFIX and self._parse_word(cursor):
            pass
        self.access = self.access or label

    def apply(self, cursor: Cursor, declaration: tree.Decl) -> None:
        """Complete a declaration whose last token has just been read."""
        declaration.span = cursor.span_from(self.first)
        declaration.attributes, declaration.access, declaration.modifiers = self.attributes, self.access, self.modifiers
        if self.extern_name is not None:
            if isinstance(declaration, tree.FunctionDecl):
                declaration.extern_name = self.extern_name
            else:
                cursor.error(self.first, 12, "only a function can be `extern`")

    def _parse_word(self, cursor: Cursor) -> bool:
        at, word = cursor.at, cursor.text
        if word == "extern":
            if cursor.kinds[at + 1 : at + 4] != ["(", "string", ")"]:
                return False
            self.extern_name = literals.string(
                cursor.texts[at + 2], cursor.span_of(at + 2), cursor.report
            ).value.decode()
            cursor.at += 3
        elif word not in RESERVED and not _precedes_declaration(cursor, at):
            return False
        elif word not in _MODIFIERS and cursor.kinds[at + 1] == "name" and cursor.kinds[at + 2] in ("=", ";", ",", "{"):
            return False  # the type of a field or property
        if word in _UNSUPPORTED:
            cursor.fail_unsupported(f"`{word}`")
        elif word in _FOREIGN:
            cursor.error(at, 12, f"Antril has no `{word}` modifier", help=_FOREIGN[word])
        elif word in ACCESS_WORDS:
            if self.access not in (None, word):
                cursor.error(at, 12, f"a declaration cannot be both `{self.access}` and `{word}`")
            self.access = word
        elif word not in self.modifiers:
            self.modifiers += (word,)
        cursor.at += 1
        return True


def _precedes_declaration(cursor: Cursor, word: int) -> bool:
    if cursor.kinds[word + 1] == "(":
        name = lookahead.skip_type(cursor, word + 1)
        return name > 0 and cursor.kinds[name] == "name"
    return cursor.kinds[word + 1] in _AFTER_MODIFIER


def parse_attributes(cursor: Cursor) -> list[tree.Attribute]:
    """{"[" (qname [args]),+ "]"}"""
    attributes = []
    while cursor.accept("["):
        attributes += cursor.separated(_parse_attribute)
        cursor.expect("]")
    return attributes


def _parse_attribute(cursor: Cursor) -> tree.Attribute:
    first = cursor.at
    name = types.parse_named_type(cursor, with_arguments=False)
    arguments = cursor.enclosed("(", _parse_argument, ")") if cursor.kind == "(" else []
    positional = [argument for argument in arguments if isinstance(argument, tree.Expr)]
    named = [argument for argument in arguments if isinstance(argument, tree.NamedValue)]
    return tree.Attribute(cursor.span_from(first), name, positional, named)


def _parse_argument(cursor: Cursor) -> tree.Expr | tree.NamedValue:
    if cursor.kind == "name" and cursor.kinds[cursor.at + 1] == "=":
        return expressions.parse_named_value(cursor)
    return expressions.parse_expression(cursor)
