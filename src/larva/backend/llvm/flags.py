"""What LLVM is told besides the text, whether it runs in this process or in clang's."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.backend import Settings
    from larva.backend.llvm.processors import Processor
    from larva.targets import Target

LLVM_OPTIONS = ("-expand-fp-convert-bits=128",)  # no library converts wider integers, and only x64 expands them unasked


def relocation_model(target: Target) -> str:
    """Position-independent code costs next to nothing on these processors, and links into anything."""
    return "static" if target.arch == "wasm32" else "pic"


def clang_flags(settings: Settings, processor: Processor, optimization: int) -> list[str]:
    flags = ["-triple", settings.target.triple, "-emit-obj", "-disable-free", "-w", "-ffp-contract=off"]
    flags += [f"-O{optimization}", "-mrelocation-model", relocation_model(settings.target)]
    flags += ["-target-cpu", processor.name]
    for feature in filter(None, processor.features.split(",")):
        flags += ["-target-feature", feature]
    for option in LLVM_OPTIONS:
        flags += ["-mllvm", option]
    if optimization >= 2:
        flags += ["-vectorize-loops", "-vectorize-slp", "-funroll-loops"]
    if optimization == 0:
        flags.append("-disable-llvm-passes")
    return [*flags, "-x", "ir"]
