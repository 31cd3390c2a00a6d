"""Object files in memory, and choosing them by the symbols that a program lacks."""

from __future__ import annotations

from larva.objfile import read_symbols
from larva.toolchain import cache
from larva.toolchain.process import in_parallel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable, Sequence

    _Stored = tuple[bytes, list[str], list[str], cache.Dependencies]


class Object:
    """Something for the linker, with the symbols that it defines and needs. Without `data` it only stands for them."""

    __slots__ = ("data", "defined", "dependencies", "name", "undefined")

    def __init__(
        self,
        name: str,
        data: bytes,
        defined: Sequence[str],
        undefined: Sequence[str] = (),
        dependencies: Sequence[tuple[str, str]] = (),
    ) -> None:
        self.name = name
        self.data = data
        self.defined = defined
        self.undefined = undefined
        self.dependencies = dependencies

    @staticmethod
    def read(name: str, data: bytes) -> Object:
        symbols = read_symbols(data, name)
        return Object(name, data, symbols.defined, symbols.undefined)


class Recipe:
    """An object that `make` compiles, along with the files that it read, unless the cache has it under `key`."""

    __slots__ = ("key", "make", "name")

    def __init__(self, name: str, key: str, make: Callable[[], tuple[bytes, cache.Dependencies]]) -> None:
        self.name = name
        self.key = key
        self.make = make

    def cached(self) -> Object | None:
        stored = cache.load(self.key)
        return Object(self.name, *stored) if stored and _is_current(stored) else None

    def get(self) -> Object:
        return Object(self.name, *cache.remember(self.key, self._make_stored, _is_current))

    def fresh(self) -> Object:
        return Object(self.name, *self._make_stored())

    def _make_stored(self) -> _Stored:
        data, dependencies = self.make()
        symbols = read_symbols(data, self.name)
        return data, symbols.defined, symbols.undefined, dependencies


def _is_current(stored: _Stored) -> bool:
    return cache.are_current(stored[3])


if TYPE_CHECKING:
    Supplier = Callable[[str], Object | Recipe | None]
    """Gives what defines a symbol, if it has it."""


def supplier_of(objects: Iterable[Object]) -> Supplier:
    """Offers each symbol from the first object that defines it, as an archive does."""
    index: dict[str, Object] = {}
    for member in objects:
        for symbol in member.defined:
            index.setdefault(symbol, member)
    return index.get


class Selection:
    """The objects of one link, in a fixed order, and the symbols that are still `missing`."""

    __slots__ = ("defined", "missing", "objects")

    def __init__(self, objects: Iterable[Object], roots: Iterable[str] = ()) -> None:
        self.objects: list[Object] = []
        self.defined: set[str] = set()
        self.missing = set(roots)
        for given in objects:
            self.add(given)

    def add(self, added: Object) -> None:
        self.objects.append(added)
        self.defined.update(added.defined)
        self.missing.difference_update(added.defined)
        self.missing.update(symbol for symbol in added.undefined if symbol not in self.defined)

    def complete(self, suppliers: Sequence[Supplier]) -> None:
        """Add whatever defines a missing symbol, asking the suppliers in order, until nothing more is on offer."""
        asked: set[str] = set()
        while wanted := sorted(self.missing - asked):
            asked.update(wanted)
            recipes: dict[str, Recipe] = {}
            for symbol in wanted:
                if symbol in self.missing:
                    offer = next(filter(None, (supplier(symbol) for supplier in suppliers)), None)
                    if isinstance(offer, Recipe):
                        recipes[offer.key] = offer
                    elif offer:
                        self.add(offer)
            for made in get_all(list(recipes.values())):
                if not self.missing.isdisjoint(made.defined):
                    self.add(made)


def get_all(recipes: Sequence[Recipe]) -> list[Object]:
    """The objects in order; those that the cache lacks are compiled side by side."""
    cached = [recipe.cached() for recipe in recipes]
    made = iter(in_parallel([recipe.get for recipe, found in zip(recipes, cached, strict=True) if not found]))
    return [found or next(made) for found in cached]
