"""Splits a large module into parts that can be compiled side by side, without losing what LLVM would inline.

A function that is named only once stays with its caller. Small functions and constants are copied, for inlining and
folding only, into each part that uses them. The split depends on the module alone, so builds stay reproducible.
"""

from __future__ import annotations

from larva.ir.module import Function, Global

TYPE_CHECKING = False
if TYPE_CHECKING:
    Symbol = Function | Global
    Uses = dict[Symbol, dict[Symbol, int]]

# In instructions. A smaller module compiles in well under a second, and gains more from being seen whole.
MIN_SPLIT_SIZE = 20_000
PART_SIZE = 10_000
MAX_OPTIMISED_FUNCTION = 50_000  # several of LLVM's passes are quadratic, and would take minutes on a larger one
_MAX_PARTS = 8
_MAX_COPIED_FUNCTION = 100  # LLVM inlines up to about half as many, counted after simplifying
_MAX_COPIED_BYTES = 1024


class Part:
    """It defines `own`, of which other parts may use those in `shared`."""

    __slots__ = ("copies", "is_enormous", "own", "shared")

    def __init__(self, own: list[Symbol], shared: set[Symbol], is_enormous: bool = False) -> None:
        self.is_enormous = is_enormous  # too large to optimise
        self.own = own
        self.shared = shared
        self.copies: dict[Symbol, None] = {}


def whole(uses: Uses) -> Part:
    return Part(list(uses), set())


def split(uses: Uses, inlines: bool) -> list[Part]:
    """`uses` has a key for each definition, and says how often it names each symbol."""
    sizes = {item: _size(item) for item in uses}
    enormous = [item for item in uses if sizes[item] > MAX_OPTIMISED_FUNCTION] if inlines else []
    total = sum(sizes.values()) - sum(sizes[item] for item in enormous)
    if total < MIN_SPLIT_SIZE and not enormous:
        return [whole(uses)]
    count = min(total // PART_SIZE // 2 * 2, _MAX_PARTS) or 1  # even, as counts of processors are
    shared: set[Symbol] = set()
    parts = [Part([], shared) for _ in range(count)]
    loads = [0] * count
    ordinary = {item: found for item, found in uses.items() if item not in enormous}
    for size, family in sorted(_families(ordinary, sizes, total // count // 2), key=lambda found: -found[0]):
        lightest = loads.index(min(loads))
        parts[lightest].own += family
        loads[lightest] += size
    parts.append(Part(enormous, shared, is_enormous=True))
    for part in parts:
        own = set(part.own)
        work = list(part.own)
        for item in work:  # grows with each copy
            for used in uses[item]:
                if used in uses and used not in own and used not in part.copies:
                    shared.add(used)
                    if inlines and not part.is_enormous and _is_worth_copying(used, sizes[used]):
                        part.copies[used] = None
                        work.append(used)
    return [part for part in parts if part.own]


def _families(uses: Uses, sizes: dict[Symbol, int], limit: int) -> list[tuple[int, list[Symbol]]]:
    """Groups of about `limit` instructions at most, with their sizes: a definition, and what only the group names."""
    mentions = dict.fromkeys(uses, 0)
    for item, found in uses.items():
        for used, count in found.items():
            if used in mentions and used is not item:
                mentions[used] += count
    families = []
    placed = set()
    heads = [item for item in uses if mentions[item] != 1]
    heads += uses  # for those that did not fit, or that only name each other
    for head in heads:
        if head in placed:
            continue
        placed.add(head)
        family, size = [head], sizes[head]
        for member in family:  # grows
            for used in uses[member]:
                if mentions.get(used) == 1 and used not in placed and size + sizes[used] <= limit:
                    placed.add(used)
                    family.append(used)
                    size += sizes[used]
        families.append((size, family))
    return families


def _size(item: Symbol) -> int:
    return sum([len(block.instrs) for block in item.blocks]) if isinstance(item, Function) else 0


def _is_worth_copying(item: Symbol, size: int) -> bool:
    if isinstance(item, Global):
        return item.constant and item.layout.size <= _MAX_COPIED_BYTES
    if "noinline" in item.attributes or item.exported or size > MAX_OPTIMISED_FUNCTION:
        return False
    return size <= _MAX_COPIED_FUNCTION or "inline" in item.attributes
