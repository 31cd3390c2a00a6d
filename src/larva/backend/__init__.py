"""Back ends: each turns expanded IR into object bytes."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.targets import Target


class Settings:
    """How to generate code. `cpu` is "generic", "native" or a processor's name; `library` means a shared library."""

    __slots__ = ("cpu", "debug", "dump_folder", "library", "optimization", "target")

    def __init__(
        self,
        target: Target,
        optimization: int,
        cpu: str = "generic",
        debug: bool = False,
        library: bool = False,
        dump_folder: str | None = None,
    ) -> None:
        self.target = target
        self.optimization = optimization
        self.cpu = cpu
        self.debug = debug
        self.library = library
        self.dump_folder = dump_folder
