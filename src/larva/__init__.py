"""Larva: a native toolchain for Antril, Brainfuck and compilers written in Python."""

__version__ = "0.1.0"
__all__ = ["LarvaError", "Library", "build", "load"]

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.api import LarvaError, Library, build, load
else:

    def __getattr__(name):
        """The API is imported on first use, so that the command does not pay for it."""
        if name not in __all__:
            raise AttributeError(f"module 'larva' has no attribute {name!r}")
        from larva import api

        return getattr(api, name)
