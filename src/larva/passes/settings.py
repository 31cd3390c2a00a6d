"""What the passes need to know about a build."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from larva.ir.image import Image
    from larva.source import SourceFile
    from larva.targets import Target


class Settings:
    """`backend` is "llvm" or "x64". `defined_symbols` are those that other inputs of the build define.

    An `image` is not a `whole_program`: other images may call what it offers, and derive from and make its classes.
    With `verify` the module is verified after every pass. `sources` are the user's files by path, for diagnostics.
    """

    __slots__ = (
        "backend",
        "debug",
        "defined_symbols",
        "diagnostics",
        "image",
        "library",
        "memory",
        "optimization",
        "sources",
        "target",
        "verify",
        "whole_program",
    )

    def __init__(
        self,
        target: Target,
        optimization: int,
        backend: str,
        library: bool = False,
        image: Image | None = None,
        memory: str = "tracing",
        debug: bool = False,
        diagnostics: bool = False,
        verify: bool = False,
        defined_symbols: frozenset[str] = frozenset(),
        sources: Mapping[str, SourceFile] | None = None,
    ) -> None:
        self.target = target
        self.optimization = optimization
        self.backend = backend
        self.library = library
        self.image = image
        self.whole_program = image is None
        self.memory = memory
        self.debug = debug
        self.diagnostics = diagnostics
        self.verify = verify
        self.sources = sources or {}
        self.defined_symbols = defined_symbols
