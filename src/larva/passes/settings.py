"""What the passes need to know about a build."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from larva.source import SourceFile
    from larva.targets import Target


class Settings:
    """`backend` is "llvm" or "x64". `defined_symbols` are those that other inputs of the build define.

    Without `whole_program`, other images may call any function, derive from any class and make instances of it.
    With `verify` the module is verified after every pass. `sources` are the user's files by path, for diagnostics.
    """

    __slots__ = (
        "backend",
        "debug",
        "defined_symbols",
        "diagnostics",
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
        whole_program: bool = True,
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
        self.whole_program = whole_program
        self.memory = memory
        self.debug = debug
        self.diagnostics = diagnostics
        self.verify = verify
        self.sources = sources or {}
        self.defined_symbols = defined_symbols
