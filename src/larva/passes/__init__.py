"""Everything that happens to a module between a front end and a back end."""

from __future__ import annotations

from larva.ir import Function, Module
from larva.passes import checks, devirtualise, dispatch, entry, exceptions, heap, imports, reachability
from larva.passes.program import Program
from larva.passes.settings import Settings
from larva.source import LarvaError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from contextlib import AbstractContextManager

    Pass = tuple[str, Callable[[Program], object]]

__all__ = ["InternalError", "Settings", "pass_list", "run"]


class InternalError(LarvaError):
    """A fault of the compiler, not of its input."""


def pass_list(settings: Settings) -> list[Pass]:
    passes: list[Pass] = [
        ("reachability", reachability.remove_unreachable),
        ("devirtualise", devirtualise.call_only_targets),
    ]
    late: list[Pass] = []
    if settings.optimization:
        from larva.passes import optimise

        passes += [
            ("optimise", optimise.optimise),
            ("null checks", optimise.remove_null_checks),
            ("merge functions", optimise.merge_identical_functions),
        ]
        if settings.backend == "x64":
            late.append(("inline fast paths", optimise.inline_fast_paths))
    passes += [
        ("static allocations", lambda program: heap.make_allocations_static(program.module, settings)),
        ("entry wrappers", entry.add_entry_wrappers),
        ("imports", imports.bind_imports),
        ("exceptions", exceptions.expand_exceptions),
        ("dispatch", dispatch.expand_dispatch),
        ("checks", checks.expand_checks),
        ("boundaries", lambda program: heap.guard_boundaries(program.module, settings)),
        ("heap", _expand_heap),
    ]
    if settings.memory != "tracing":
        from larva.passes import modes

        passes = modes.adapt(passes, settings.memory)
    passes += [*late, ("unused symbols", reachability.remove_unreachable)]
    if settings.image:
        from larva.passes import images

        passes = images.adapt(passes, settings.image)
    return passes


def run(
    module: Module, settings: Settings, timed: Callable[[str], AbstractContextManager[object]], until: str = ""
) -> None:
    """Make a valid module ready for a back end: it then has no high-level op, no class and no import.

    With `until`, stop after the pass of that name.
    """
    module.target = settings.target.name
    program = Program(module, settings)
    passes = pass_list(settings)
    for position, (name, apply) in enumerate(passes, start=1):
        try:
            with timed(name):
                apply(program)
            if settings.verify:
                _verify(module, expanded=position == len(passes))
        except LarvaError:
            raise
        except Exception as error:
            raise InternalError(f"internal error in the pass `{name}`{_whereabouts(error)}: {error!r}") from error
        if name == until:
            break


def _expand_heap(program: Program) -> None:
    module = program.module
    heap.expand(module, program.settings, program.descriptors)
    module.classes = {}
    for variable in module.globals.values():
        variable.cls = None


def _verify(module: Module, expanded: bool) -> None:
    from larva.ir.verifier import VerificationError, verify

    try:
        verify(module, expanded)
    except VerificationError as error:
        raise AssertionError(error.message) from None


def _whereabouts(error: Exception) -> str:
    """Passes call the function that they work on `function`, so the traceback knows it at no cost to them."""
    place = ""
    traceback = error.__traceback__
    while traceback:
        function = traceback.tb_frame.f_locals.get("function")
        if isinstance(function, Function):
            place = f", in function `{function.name}`"
        traceback = traceback.tb_next
    return place
