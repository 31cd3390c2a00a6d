"""What `--cpu` may name. LLVM ends the process on a name that it does not know, so none reaches it unchecked."""

from __future__ import annotations

from larva.source import LarvaError, closest

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.targets import Target

_BEFORE_SSE4 = "x86-64 amdfam10 athlon64 atom barcelona bonnell btver1 core2 k8 k8-sse3 nocona opteron"
_NAMES = {
    "x64": _BEFORE_SSE4
    + """ x86-64-v2 x86-64-v3 x86-64-v4 alderlake arrowlake arrowlake-s bdver1 bdver2 bdver3 bdver4 broadwell btver2
    cannonlake cascadelake clearwaterforest cooperlake core-avx-i core-avx2 corei7 corei7-avx diamondrapids
    emeraldrapids goldmont goldmont-plus gracemont grandridge graniterapids graniterapids-d haswell icelake-client
    icelake-server ivybridge knl knm lunarlake meteorlake nehalem novalake pantherlake penryn raptorlake rocketlake
    sandybridge sapphirerapids sierraforest silvermont skylake skylake-avx512 tigerlake tremont westmere wildcatlake
    znver1 znver2 znver3 znver4 znver5""",
    "arm64": """a64fx ampere1 ampere1a ampere1b ampere1c apple-a10 apple-a11 apple-a12 apple-a13 apple-a14 apple-a15
    apple-a16 apple-a17 apple-a18 apple-a19 apple-m1 apple-m2 apple-m3 apple-m4 apple-m5 c1-nano c1-premium c1-pro
    c1-ultra carmel cobalt-100 cortex-a320 cortex-a34 cortex-a35 cortex-a510 cortex-a520 cortex-a53 cortex-a55
    cortex-a57 cortex-a65 cortex-a710 cortex-a715 cortex-a72 cortex-a720 cortex-a725 cortex-a73 cortex-a75 cortex-a76
    cortex-a77 cortex-a78 cortex-a78ae cortex-a78c cortex-x1 cortex-x1c cortex-x2 cortex-x3 cortex-x4 cortex-x925
    exynos-m3 exynos-m4 exynos-m5 falkor fujitsu-monaka gb10 grace kryo neoverse-512tvb neoverse-e1 neoverse-n1
    neoverse-n2 neoverse-n3 neoverse-v1 neoverse-v2 neoverse-v3 olympus oryon-1 saphira thunderx thunderx2t99
    thunderx3t110 tsv110""",
    "wasm32": "mvp lime1 bleeding-edge",
}
_TRIPLE_STARTS = {"x64": ("x86_64",), "arm64": ("aarch64", "arm64"), "wasm32": ()}


class Processor:
    """LLVM's name for a processor, the features beyond those which that implies, and the one to schedule for."""

    __slots__ = ("features", "name", "tuning")

    def __init__(self, name: str, features: str = "", tuning: str | None = None) -> None:
        self.name = name
        self.features = features
        self.tuning = tuning or name

    @property
    def rounds_floats(self) -> bool:
        """Whether it has instructions for floor and the like."""
        return "+sse4.1" in self.features or self.name not in _BEFORE_SSE4.split()


def choose_processor(target: Target, cpu: str) -> Processor:
    """The processor that `cpu` means. For another architecture than this machine's, "native" means "generic"."""
    if cpu == "native":
        from larva.backend.llvm.library import host

        triple, name, features = host()
        if not triple.startswith(_TRIPLE_STARTS[target.arch]):
            return _generic(target)
        return Processor(name if name in names_for(target) else _generic(target).name, features)
    if cpu == "generic":
        return _generic(target)
    names = names_for(target)
    if cpu not in names:
        similar = closest(cpu, ["generic", "native", *names])
        hint = f"did you mean `{similar}`?" if similar else "choose from generic, native, " + ", ".join(names)
        raise LarvaError(f"unknown CPU `{cpu}` for {target.name}; {hint}")
    return Processor(cpu, tuning="generic" if cpu.startswith("x86-64") else None)


def names_for(target: Target) -> list[str]:
    return _NAMES[target.arch].split()


def _generic(target: Target) -> Processor:
    """What every machine that runs the target's system has."""
    if target.arch == "x64":
        return Processor("penryn" if target.os == "macos" else "x86-64", tuning="generic")
    if target.arch == "arm64":
        return Processor("apple-m1") if target.os == "macos" else Processor("generic", "+neon")
    return Processor("generic", "+simd128,+bulk-memory,+nontrapping-fptoint,+sign-ext")
