"""The name that a misspelt one probably meant."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_SIMILAR_ENOUGH = 0.72  # of difflib's ratio: one slip in four letters passes


def closest(name: str, candidates: Iterable[str]) -> str | None:
    """The candidate most like `name`, if any is near. Case is ignored, and so is the candidates' order."""
    from difflib import get_close_matches

    by_folded = {other.casefold(): other for other in sorted(candidates) if other != name}
    matches = get_close_matches(name.casefold(), by_folded, n=1, cutoff=_SIMILAR_ENOUGH)
    return by_folded[matches[0]] if matches else None
