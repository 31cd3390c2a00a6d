"""The declarations of `ValueTuple` and `Tuple`, which exist for any number of items."""

from __future__ import annotations

from larva.antril.syntax import parse, tree
from larva.source import Report, SourceFile

TUPLE_NAMES = ("ValueTuple", "Tuple")


def tuple_declarations(arity: int) -> list[tree.TypeDecl]:
    numbers = range(1, arity + 1)
    types = ", ".join(f"T{n}" for n in numbers)
    fields = " ".join(f"T{n} Item{n};" for n in numbers)
    parameters = ", ".join(f"T{n} item{n}" for n in numbers)
    items = ", ".join(f"Item{n}" for n in numbers)
    text = "".join(
        f"public record {kind} {name}<{types}> into namespace System {{ public: {fields} new({parameters});"
        f" To{twin}() : {twin}<{types}> => new {twin}<{types}>({items}); }}\n"
        for kind, name, twin in (("value", "ValueTuple", "Tuple"), ("class", "Tuple", "ValueTuple"))
    )
    decls = parse(SourceFile("System/Tuple.ant", text), Report()).declarations
    return [decl for decl in decls if isinstance(decl, tree.TypeDecl)]
