"""How one module of a split program meets the others."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir.module import Class, Function, Global


class Image:
    """Whatever has the same key in two images is the same thing once they are loaded.

    `keys` names the shared classes, statics and functions; a function there without a body is another image's.
    `initializers` gives each static initialiser a text that sorts it in declaration order, and `needs` says which must
    have run before a function or static is used. A call of one of the `open_selectors` may find no method.
    `libraries` has the name, file and interface digest of each library that the image was built with, itself included.
    Images work together only if they have the same `stamp`.
    """

    __slots__ = ("initializers", "keys", "libraries", "name", "needs", "open_selectors", "stamp")

    def __init__(self, name: str) -> None:
        self.name = name  # empty for the executable
        self.keys: dict[Class | Function | Global, str] = {}
        self.initializers: dict[Function, str] = {}
        self.needs: dict[Function | Global, list[Function]] = {}
        self.open_selectors: set[str] = set()
        self.libraries: list[tuple[str, str, str]] = []
        self.stamp = ""
