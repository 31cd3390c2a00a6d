"""The passes that make a module one image of a split program. Their other half is `runtime/images`."""

from __future__ import annotations

from larva.passes import dispatch, reachability
from larva.passes.images.linkage import Linkage
from larva.passes.images.tables import SharedTables

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir.image import Image
    from larva.passes import Pass


def adapt(passes: list[Pass], image: Image) -> list[Pass]:
    """The whole program's list of passes, changed for an image."""
    linkage = Linkage(image)
    adapted: list[Pass] = [("image links", linkage.link)]
    for name, apply in passes[:-1]:
        if name == "dispatch":
            adapted.append(
                (
                    name,
                    lambda program: dispatch.expand_with(
                        program, SharedTables(program, linkage), program.definitions()
                    ),
                )
            )
            continue
        adapted.append((name, apply))
        if name == "optimise":
            adapted.append(("inlined functions", reachability.remove_unreachable))
    return [*adapted, ("image record", linkage.record), passes[-1]]
