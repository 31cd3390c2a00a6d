"""The optimiser. A program is just as correct without it."""

from larva.passes.optimise.bottom_up import inline_fast_paths, optimise
from larva.passes.optimise.merge import merge_identical_functions
from larva.passes.optimise.nullness import remove_null_checks

__all__ = ["inline_fast_paths", "merge_identical_functions", "optimise", "remove_null_checks"]
