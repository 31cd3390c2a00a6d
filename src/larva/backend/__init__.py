"""Back ends: each turns expanded IR into object bytes."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from larva.targets import Target


class Settings:
    """How to generate code. `cpu` is "generic", "native" or a processor's name; `library` means a shared library.

    `run_clang(flags, texts)`, if given, compiles LLVM texts to objects with `clang -cc1`, each in a process of its own.
    Then a large module becomes several objects, unless `one_object` forbids it.
    """

    __slots__ = ("cpu", "debug", "dump_folder", "library", "one_object", "optimization", "run_clang", "target")

    def __init__(
        self,
        target: Target,
        optimization: int,
        cpu: str = "generic",
        debug: bool = False,
        library: bool = False,
        dump_folder: str | None = None,
        *,
        run_clang: Callable[[list[str], list[bytes]], list[bytes]] | None = None,
        one_object: bool = False,
    ) -> None:
        self.target = target
        self.optimization = optimization
        self.cpu = cpu
        self.debug = debug
        self.library = library
        self.dump_folder = dump_folder
        self.run_clang = run_clang
        self.one_object = one_object
