"""What a build makes, before any of it is written."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from larva.ir import Prototype
    from larva.source import Diagnostic
    from larva.toolchain.cache import Dependencies


class Product:
    """`files` maps names to contents, the main file first. `details` is the text in brackets on the closing line.

    `dependencies` are the headers and libraries that the build found by itself, and `library_folders` hold the shared
    libraries that the result loads. `prototypes` describes the exports, and is not cached.
    """

    __slots__ = ("dependencies", "details", "files", "library_folders", "prototypes", "warnings")

    def __init__(self) -> None:
        self.files: dict[str, bytes] = {}
        self.details = ""
        self.warnings: list[Diagnostic] = []
        self.dependencies: Dependencies = []
        self.library_folders: list[str] = []
        self.prototypes: dict[str, Prototype] = {}

    @property
    def main_file(self) -> bytes:
        return next(iter(self.files.values()))

    def to_stored(self) -> tuple[object, ...]:
        warnings = b""
        if self.warnings:
            import pickle

            warnings = pickle.dumps(self.warnings)
        return self.files, self.details, self.dependencies, self.library_folders, warnings

    @staticmethod
    def from_stored(stored: Any) -> Product:
        product = Product()
        product.files, product.details, product.dependencies, product.library_folders, warnings = stored
        if warnings:
            import pickle

            product.warnings = pickle.loads(warnings)
        return product
