"""The way into a build: an unchanged one comes from the cache, before any of the compiler is imported."""

from __future__ import annotations

import os
import sys

from larva.driver.product import Product
from larva.toolchain import cache, zig

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.driver.options import Options
    from larva.driver.timings import Timings

PACKAGE_FOLDER = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def build(options: Options, timed: Timings) -> Product:
    # A dump is a side effect of compiling, and nothing tells us all that a system toolchain reads.
    if not options.use_cache or options.dump_folder or options.toolchain == "system":
        return _compile(options, timed)
    with timed("cache"):
        contents = _input_digests(options)
        key = _build_key(options, contents)
        stored = cache.load(key)
        if stored and cache.are_current((product := Product.from_stored(stored)).dependencies):
            return product
    product = _compile(options, timed)
    with timed("cache"):
        if _input_digests(options) == contents:  # or else an editor saved while we compiled
            cache.store(key, product.to_stored())
    return product


def _compile(options: Options, timed: Timings) -> Product:
    from larva.driver.interpreter import TunedInterpreter

    with TunedInterpreter(timed):
        if options.is_split:
            from larva.driver.split import build_images

            return build_images(options, timed)
        with timed("start-up"):
            from larva.driver.pipeline import run_pipeline
        return run_pipeline(options, timed)


def _input_digests(options: Options) -> list[tuple[str, str]]:
    return [(given.path, cache.digest(given.read())) for given in options.inputs]


def _build_key(options: Options, contents: list[tuple[str, str]]) -> str:
    """Every slot of the options counts, so that a new option cannot be forgotten here."""
    settings = [getattr(options, name) for name in options.__slots__ if name != "inputs"]
    processor = cache.processor_for([options.cpu])
    llvm = cache.file_stamp(os.path.join(zig.package_folder("llvmlite"), "__init__.py"))
    return cache.key_of(contents, settings, os.getcwd(), processor, sys.version, zig.STAMP, llvm, _compiler_stamps())


def _compiler_stamps() -> list[tuple[str, int, int]]:
    stamps = []
    folders = [PACKAGE_FOLDER]
    for folder in folders:
        for entry in os.scandir(folder):
            if not entry.is_dir():
                stamps.append(cache.file_stamp(entry.path))
            elif entry.name != "__pycache__":
                folders.append(entry.path)
    return stamps
