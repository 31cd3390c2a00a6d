"""What a cell becomes, as a polynomial in what the cells were. All arithmetic wraps like a cell's.

A polynomial maps each product of factors to its coefficient, which is never 0: `{(): 3, (0, 2): 5}` is
`3 + 5 * cell[0] * cell[2]`. A factor is the offset of a cell, or a `Lookup`. Polynomials are never changed in place.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    Product = tuple["int | Lookup", ...]
    Polynomial = dict[Product, int]

NOT_ZERO = (0, 1)
"""The table that tests its index."""


class Lookup:
    """`table[index]`, or the table's last entry if the index is past it."""

    __slots__ = ("_key", "index", "size", "table")

    def __init__(self, table: tuple[int, ...], index: Polynomial) -> None:
        self.table = table
        self.index = index
        self.size: int = 2 + size(index)
        self._key = f"{table}{sorted(map(repr, index.items()))}"

    def is_implied_by(self, factor: int | Lookup) -> bool:
        return self.table == NOT_ZERO and (factor == self or self.index == {(factor,): 1})

    def __repr__(self) -> str:
        return self._key

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Lookup) and self._key == other._key


def cell(offset: int) -> Polynomial:
    return {(offset,): 1}


def number(value: int) -> Polynomial:
    return {(): value} if value else {}


def constant_of(polynomial: Polynomial) -> int | None:
    return polynomial.get(()) if len(polynomial) == 1 else None if polynomial else 0


def lookup(table: tuple[int, ...], index: Polynomial) -> Polynomial:
    position = constant_of(index)
    if position is not None:
        return number(table[min(position, len(table) - 1)])
    return {(Lookup(table, index),): 1} if any(table) else {}


def size(polynomial: Polynomial) -> int:
    """Roughly, how many operations it takes to compute."""
    total = 0
    for product in polynomial:
        for factor in product:
            total += 1 if isinstance(factor, int) else factor.size
    return total


def cells_of(polynomial: Polynomial) -> Iterator[int]:
    for product in polynomial:
        for factor in product:
            if isinstance(factor, int):
                yield factor
            else:
                yield from cells_of(factor.index)


def add(left: Polynomial, right: Polynomial, mask: int, times: int = 1) -> Polynomial:
    """`left + right * times`."""
    total = dict(left)
    for product, coefficient in right.items():
        if value := (total.get(product, 0) + coefficient * times) & mask:
            total[product] = value
        else:
            total.pop(product, None)
    return total


def multiply(left: Polynomial, right: Polynomial, mask: int) -> Polynomial:
    total: Polynomial = {}
    for product, coefficient in left.items():
        for other, times in right.items():
            total = add(total, {_join(product, other): coefficient}, mask, times)
    return total


def _join(left: Product, right: Product) -> Product:
    if not left or not right:
        return left or right
    factors: list[int | Lookup] = []
    for factor in sorted(left + right, key=lambda factor: (isinstance(factor, Lookup), repr(factor))):
        # The test of a cell adds nothing beside that cell, or beside the same test.
        if isinstance(factor, int) or not any(factor.is_implied_by(each) for each in factors):
            factors.append(factor)
    return tuple(factors)


def substitute(polynomial: Polynomial, value_of: Callable[[int], Polynomial], mask: int) -> Polynomial:
    """The polynomial with `value_of(offset)` in place of each cell."""
    total: Polynomial = {}
    for product, coefficient in polynomial.items():
        term: Polynomial = {(): 1}
        for position, factor in enumerate(product):
            if isinstance(factor, int):
                value = value_of(factor)
            else:
                value = lookup(factor.table, substitute(factor.index, value_of, mask))
            term = multiply(term, value, mask) if position else value
        total = add(total, term, mask, coefficient)
    return total


def evaluate(polynomial: Polynomial, read: Callable[[int], int], mask: int) -> int:
    total = 0
    for product, term in polynomial.items():
        for factor in product:
            if isinstance(factor, int):
                term *= read(factor)
            else:
                term *= factor.table[min(evaluate(factor.index, read, mask), len(factor.table) - 1)]
        total += term
    return total & mask
