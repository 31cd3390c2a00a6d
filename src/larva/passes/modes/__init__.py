"""The memory modes other than tracing. Each replaces the collector's passes; `runtime/modes` is the other half."""

from __future__ import annotations

from larva.ir import ops
from larva.passes import heap
from larva.passes.heap.objects import expand_objects

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from larva.ir import Function
    from larva.passes import Pass
    from larva.passes.program import Program

_REGIONS = (ops.ENTER_REGION, ops.LEAVE_REGION)
_IGNORED = {"refcount": (ops.DELETE, *_REGIONS), "arena": (ops.DELETE,), "manual": _REGIONS}


def adapt(tracing: list[Pass], mode: str) -> list[Pass]:
    """The list of passes for a mode, from that for the tracing collector."""
    lasting: list[Function] = []

    def check_regions(program: Program) -> None:
        from larva.passes.modes import regions

        lasting.extend(regions.check_regions(program))

    passes: list[Pass] = []
    for name, apply in tracing:
        if name == "devirtualise":
            passes += [(name, apply), ("memory mode", lambda program: _remove(program, _IGNORED[mode]))]
            if mode == "arena":
                passes.append(("region check", check_regions))
        elif name == "optimise" and mode == "refcount":
            passes.append((name, _unless_destructors(apply)))
        elif name == "heap":
            passes.append((mode, lambda program: _expand(program, lasting)))
        elif name == "static allocations":
            passes.append((name, _unless_observed(apply)))
        else:
            passes.append((name, apply))
    return passes


def _unless_destructors(apply: Callable[[Program], object]) -> Callable[[Program], object]:
    """A destructor shows the moment at which a count runs out, and may change any memory then. The optimiser knows
    nothing of either, so it leaves such a program to the back end."""

    def guarded(program: Program) -> None:
        if not any(cls.destructor for cls in program.instantiated):
            apply(program)

    return guarded


def _unless_observed(apply: Callable[[Program], object]) -> Callable[[Program], object]:
    """A diagnostics build reports on the heap, so its objects have to be there."""
    return lambda program: program.settings.diagnostics or apply(program)


def _expand(program: Program, lasting: list[Function]) -> None:
    """Turn what is left of the object model into plain operations."""
    module, mode = program.module, program.settings.memory
    if not heap.needs_collector(module) and not (mode == "arena" and _has_region_calls(program)):
        for function in program.definitions():
            expand_objects(function, None)
    elif mode == "refcount":
        from larva.passes.modes import counts

        counts.expand(program)
    elif mode == "arena":
        from larva.passes.modes import arena

        arena.expand(program, lasting)
    else:
        from larva.passes.modes import manual

        manual.expand(program)
    if program.settings.target.os == "wasi":
        from larva.passes.heap.depth import check_depth

        check_depth(module)
    module.classes = {}
    for variable in module.globals.values():
        variable.cls = None


def _has_region_calls(program: Program) -> bool:
    return any(name.startswith("$region.") for name in program.module.functions)


def _remove(program: Program, unwanted: tuple[ops.Op, ...]) -> None:
    for function in program.definitions():
        for block in function.blocks:
            block.instrs = [instr for instr in block.instrs if instr.op not in unwanted]
