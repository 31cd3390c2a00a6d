"""A library's interface: its source, less the bodies that are compiled into the library alone."""

from __future__ import annotations

from bisect import bisect_left
from hashlib import sha256

from larva.antril.check import typed
from larva.antril.check.bodies import body_of
from larva.antril.check.hierarchy import Instance
from larva.antril.check.symbols import FunctionSymbol, PropertySymbol, Symbol, TypeSymbol
from larva.antril.syntax import tree
from larva.antril.syntax.lexer import Lexer
from larva.source import Report, SourceFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from larva.antril.check.mutation import Mutations

# Callers must know whether a value's method changes it, and that is all that they learn from a body.
_HIDDEN_BODY, _HIDDEN_CHANGING_BODY = "{}", "{ this = this; }"


class Interface:
    """The declarations of `namespace` in `files` are the library's. `classes` and `calls`: see `generic_calls`."""

    __slots__ = ("calls", "classes", "digest", "files", "name", "namespace")

    def __init__(self, name: str, namespace: tuple[str, ...], files: list[SourceFile]) -> None:
        self.name = name
        self.namespace = namespace
        self.files = files
        self.classes: list[object] = []
        self.calls: list[object] = []
        # Of the tokens, so that comments and lines may come and go.
        tokens = ["\0".join(Lexer(file, Report(), 0, len(file.text)).texts) for file in files]
        self.digest = sha256("\0\0".join([name, ".".join(namespace), *tokens]).encode()).hexdigest()


def symbols_in(declarations: Iterable[Symbol]) -> Iterator[Symbol]:
    """These and all their members and accessors, in the order of the source."""
    for symbol in declarations:
        yield symbol
        if isinstance(symbol, TypeSymbol):
            yield from symbols_in(symbol.all_members)
        elif isinstance(symbol, PropertySymbol):
            yield from symbol.accessors


def compiled_once(symbols: Iterable[Symbol]) -> list[FunctionSymbol]:
    """The functions that only their own library holds. Any image that needs another one compiles it for itself."""
    return [each for each in symbols if isinstance(each, FunctionSymbol) and each.has_body and not each.type_parameters]


def without_bodies(file: SourceFile, functions: list[FunctionSymbol], mutations: Mutations) -> str:
    """What stays keeps its line, since panics in generic code name it."""
    tokens = Lexer(file, Report(), 0, len(file.text))
    cuts = []
    for function in functions:
        body = function.syntax.body
        assert body
        start, end = body.span.start, body.span.end
        if not isinstance(body, tree.Block):
            first = bisect_left(tokens.starts, start) - 1
            while tokens.kinds[first] != "=>":
                first -= 1
            start, end = tokens.starts[first], tokens.ends[tokens.kinds.index(";", bisect_left(tokens.starts, end))]
        cuts.append((start, end, _HIDDEN_CHANGING_BODY if _changes_this(function, mutations) else _HIDDEN_BODY))
    pieces, position = [], 0
    for start, end, stub in sorted(cuts):
        *lines, last = file.text[start:end].split("\n")
        pieces += [
            file.text[position:start],
            stub + "\n" * len(lines) + " " * len(last) if lines else stub.ljust(len(last)),
        ]
        position = end
    return "".join([*pieces, file.text[position:]])


def _changes_this(function: FunctionSymbol, mutations: Mutations) -> bool:
    body = body_of(function)
    if not (body and body.this and body.this.type.is_value) or function.kind == "constructor":
        return False
    call = typed.Call(Instance(function, ()), typed.Variable(body.this), [], function.span)
    return mutations.changes_receiver(call, {})


def assume_body(function: FunctionSymbol) -> None:
    """Give a function whose body is hidden one that needs no checking."""
    body = function.body = typed.Body(function.result, function.span)
    if function.outer and not function.is_static:
        written = function.syntax.body
        body.this = typed.Local("this", function.owner_type(()), function.span, body)
        body.this.is_assigned = function.kind == "constructor" or (
            isinstance(written, tree.Block) and bool(written.statements)
        )
