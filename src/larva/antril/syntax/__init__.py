"""Antril source text to syntax trees.

The parser is recursive descent over the token lists of a `Cursor`, one module for each part of the grammar. Its
nesting limit needs a Python recursion limit of about 20,000.
"""

from __future__ import annotations

from larva.antril.syntax import declarations, generics, statements
from larva.antril.syntax.cursor import Abandoned, Cursor, Mismatch
from larva.antril.syntax.expressions import parse_expression
from larva.antril.syntax.tree import Block, Expr, FileTree, TypeParameter
from larva.source import Report, SourceFile

__all__ = ["FileTree", "parse", "parse_body", "parse_bounds"]


def parse(file: SourceFile, report: Report) -> FileTree:
    """Parse a file. If that adds errors to `report`, the tree is incomplete and not fit to be checked."""
    tree = FileTree(file, [], [], [])
    try:
        declarations.parse_file(Cursor(file, report, 0, len(file.text)), tree)
    except Abandoned:
        tree.declarations.clear()
    return tree


def parse_body(file: SourceFile, start: int, end: int) -> Block | Expr:
    """Parse again the span of a function body that is known to have no errors."""
    cursor = Cursor(file, Report(), start, end)
    return statements.parse_block(cursor) if cursor.kind == "{" else parse_expression(cursor)


def parse_bounds(text: str) -> list[TypeParameter]:
    """Parse type parameters without their angle brackets, as in `T : IComparable<T>`, or raise `LarvaError`."""
    report = Report()
    file = SourceFile("<bounds>", f"<{text}>")
    parameters: list[TypeParameter] = []
    try:
        cursor = Cursor(file, report, 0, len(file.text))
        parameters += generics.parse_type_parameters(cursor)
        cursor.expect("end")
    except (Mismatch, Abandoned):
        pass
    report.raise_if_errors()
    return parameters
