"""Functions that compilers call unasked (wide integers, soft floats, rounding), and maths without a C library.

They come from the toolchain's own sources. Zig turns a whole library into LLVM text in a fraction of the time that it
would need to compile it, and clang then compiles only the one function that a program lacks.
"""

from __future__ import annotations

import os

from larva.targets import TARGETS
from larva.toolchain import SUPPORT_FOLDER, cache, clang, zig
from larva.toolchain.files import Scratch
from larva.toolchain.objects import Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.targets import Target
    from larva.toolchain.objects import Supplier

_TRANSCENDENTAL = ("sin", "cos", "tan", "exp", "log")
_ZIG_MATHS = (*_TRANSCENDENTAL, "acos", "asin", "atan", "cbrt", "copysign", "fdim", "frexp", "hypot", "modf", "rint")
_ROUND_EVEN = ("roundeven", "roundevenf")
_MUSL_FLAGS = ("-O2", "-w", "-fno-builtin", "-fvisibility=hidden")


def compiler_helpers(target: Target, beside_c_library: bool) -> Supplier:
    """Never offers a function of which a C library has a better version, unless the target has none to turn to."""
    library = quads = _ZigLibrary("compiler_rt.zig", target)
    if target.name == "macos-arm64":
        # Zig passes an f128 in integer registers there, but LLVM in a vector register, as both do on Linux.
        quads = _ZigLibrary("compiler_rt.zig", target, written_for=TARGETS["linux-arm64"])

    def supply(symbol: str) -> Recipe | None:
        if symbol in _ROUND_EVEN:
            return clang.c_recipe(os.path.join(SUPPORT_FOLDER, "round_even.c"), target, ())
        is_arithmetic = symbol.startswith(("__fix", "__float")) or (symbol.startswith("__") and symbol[-1].isdigit())
        if beside_c_library and not is_arithmetic:
            return None
        if target.os != "wasi" and symbol.startswith(_TRANSCENDENTAL) and not symbol.endswith("f128"):
            return None
        return (quads if "tf" in symbol or symbol.endswith("f128") else library).supply(symbol)

    return supply


def webassembly_maths(target: Target) -> Supplier:
    """The part of libm that `compiler_helpers` lacks: some of it is in Zig, the rest in musl's C."""
    library = _ZigLibrary("c.zig", target, "-lc")
    musl = zig.library_path("libc", "musl")
    flags = [*_MUSL_FLAGS, "-I", os.path.join(zig.library_path("libc", "wasi"), "libc-top-half/musl/arch/wasm32")]
    flags += ["-I", os.path.join(musl, "src", "include"), "-I", os.path.join(musl, "src", "internal")]

    def supply(symbol: str) -> Recipe | None:
        stem = symbol.removeprefix("__").replace("_log2_data", "_data").replace("_log_data", "_data")
        for name in (symbol, stem) if symbol.endswith("_data") else (symbol,):
            path = os.path.join(musl, "src", "math", name + ".c")
            if os.path.isfile(path):
                return clang.c_recipe(path, target, flags, hosted=True)
        return library.supply(symbol) if symbol.startswith(_ZIG_MATHS) else None

    return supply


class _ZigLibrary:
    __slots__ = ("_arguments", "_key", "_names", "_target")

    def __init__(self, file: str, target: Target, *flags: str, written_for: Target | None = None) -> None:
        self._target = target
        self._arguments = [zig.library_path(file), "-target", zig.zig_triple(written_for or target), *flags]
        self._key = cache.key_of("zig library text", zig.STAMP, self._arguments, target.name)
        self._names: frozenset[str] | None = None

    def supply(self, symbol: str) -> Recipe | None:
        if self._names is None:
            self._names = cache.remember(cache.key_of(self._key, "names"), self._find_names)
        if symbol not in self._names:
            return None
        return Recipe(symbol, cache.key_of(self._key, "function", symbol), lambda: (self._compile(symbol), []))

    def _find_names(self) -> frozenset[str]:
        import re

        return frozenset(re.findall(r"^@(\w+) = weak_odr hidden alias ", self._text(), re.MULTILINE))

    def _compile(self, symbol: str) -> bytes:
        text = self._text().replace(f"\n@{symbol} = weak_odr hidden alias ", f"\n@{symbol} = hidden alias ")
        text = text.replace(" = weak_odr hidden alias ", " = internal alias ")
        return clang.compile_llvm(symbol, _without_library_names(text).encode(), self._target, ["-O2"])

    def _text(self) -> str:
        return cache.remember(self._key, self._translate)

    def _translate(self) -> str:
        with Scratch() as scratch:
            flags = ["-mcpu", "baseline", "-OReleaseFast", "-fllvm", "-fstrip", "-fno-builtin", "-fno-stack-check"]
            flags += ["-fno-emit-bin", "--verbose-llvm-bc=" + scratch.path("bitcode")]
            zig.run_zig(["build-obj", *self._arguments, *flags], "cannot read the toolchain's helpers", scratch.folder)
            command = ["clang", "-target", self._target.triple, "-w", "-Xclang", "-disable-llvm-passes", "-S"]
            command += ["-emit-llvm", "-o", "-", "-x", "ir", scratch.path("bitcode")]
            return zig.run_zig(command, "cannot read the toolchain's helpers").decode()


def _without_library_names(text: str) -> str:
    """Rename the unwanted functions, so that a call which code generation adds later becomes an undefined symbol."""
    import re

    unwanted = set(re.findall(r"^@(\w+) = internal alias ", text, re.MULTILINE))
    return re.sub(r"@(\w+)(?![\w.])", lambda found: found[0] + ".own" if found[1] in unwanted else found[0], text)
