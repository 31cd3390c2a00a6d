"""The ways in which every program is built and run, one row each."""

import zlib
from dataclasses import dataclass

from larva.targets import TARGETS, host_name

STRESS_ENVIRONMENT = {"LARVA_GC_STRESS": "1", "LARVA_GC_VERIFY": "1"}

# `--all` runs every test in these: each back end and target that runs here, split, and counting references.
# The other rows get a sample, but for tests that only they suit; `--config` runs any row in full.
WHOLE_ROWS = {
    *("O3", "O0", "O3-stress", "O0-stress", "x64", "x64-stress", "x64-windows"),
    *("arm64", "windows", "wasm", "split", "refcount"),
}


@dataclass(frozen=True)
class Configuration:
    """`one_in` thins out the quick suite: it runs about one test in that many here, and none with 0."""

    name: str
    one_in: int
    backend: str = "llvm"
    level: int = 3
    target_name: str = host_name()
    stress: bool = False
    memory: str = "tracing"
    more_flags: tuple[str, ...] = ()
    diagnostics: bool = False

    @property
    def target(self):
        return TARGETS[self.target_name]

    @property
    def flags(self):
        chosen = ["--backend", self.backend, f"-O{self.level}", "--target", self.target_name, "--gc", self.memory]
        return [*chosen, *self.more_flags]

    @property
    def environment(self):
        return STRESS_ENVIRONMENT if self.stress else {}

    @property
    def reports_leaks(self):
        return self.memory == "refcount" and self.diagnostics

    @property
    def features(self):
        """What a `// needs:` line may ask for. `unstressed` is for programs that are too long to run under stress."""
        system = self.target.os
        features = {self.memory, system, self.target.arch, f"{self.backend}-backend"}
        features |= {"stress" if self.stress else "unstressed", "optimized" if self.level else "unoptimized"}
        features |= set() if system == "wasi" else {"native", "threads", "64-bit"}
        features |= {"posix"} if system in ("linux", "macos") else set()
        features |= {"automatic"} if self.memory in ("tracing", "refcount") else set()
        features |= {"diagnostics"} if self.diagnostics or self.stress else set()
        features |= {"host"} if self.target_name == host_name() else set()
        return features | {"split" if "--split" in self.more_flags else "whole"}

    def is_in_quick_suite(self, test_name):
        return self.one_in > 0 and self._draws(test_name, self.one_in)

    def is_in_full_suite(self, test_name):
        return self.name in WHOLE_ROWS or self.is_in_quick_suite(test_name) or self._draws(test_name, 16)

    def _draws(self, test_name, one_in):
        return zlib.crc32(f"{test_name} {self.name}".encode()) % one_in == 0


CONFIGURATIONS = {
    row.name: row
    for row in (
        Configuration("O3", 1),
        Configuration("O0", 6, level=0, more_flags=("-g",)),
        Configuration("O3-stress", 6, stress=True),
        Configuration("O0-stress", 0, level=0, stress=True),
        Configuration("x64", 2, backend="x64", target_name="linux-x64"),
        Configuration("x64-stress", 12, backend="x64", level=0, target_name="linux-x64", stress=True),
        Configuration("x64-windows", 16, backend="x64", target_name="windows-x64", stress=True),
        Configuration("arm64", 12, target_name="linux-arm64", stress=True),
        Configuration("windows", 12, target_name="windows-x64", stress=True),
        Configuration("wasm", 12, target_name="wasm", stress=True),
        Configuration("split", 16, stress=True, more_flags=("--split",)),
        Configuration("x64-split", 16, backend="x64", target_name="linux-x64", more_flags=("--split",)),
        Configuration("windows-split", 32, target_name="windows-x64", stress=True, more_flags=("--split",)),
        # Where there is no Mac, these are built but not run.
        Configuration("macos", 24, level=0, target_name="macos-arm64"),
        Configuration("x64-macos", 24, backend="x64", target_name="macos-x64"),
        Configuration("refcount", 4, memory="refcount", diagnostics=True),
        Configuration("refcount-plain", 16, memory="refcount"),
        Configuration("refcount-O0", 16, level=0, memory="refcount", more_flags=("-g",), diagnostics=True),
        Configuration("arena", 16, memory="arena", diagnostics=True),
        Configuration("arena-plain", 0, memory="arena"),
        Configuration("manual", 16, memory="manual", diagnostics=True),
        Configuration("manual-plain", 0, memory="manual"),
        *(
            Configuration(f"{memory}-{name}", one_in, backend, target_name=target, memory=memory, diagnostics=True)
            for memory, one_in in (("refcount", 32), ("arena", 0), ("manual", 0))
            for name, backend, target in (
                ("x64", "x64", "linux-x64"),
                ("wasm", "llvm", "wasm"),
                ("windows", "llvm", "windows-x64"),
                ("arm64", "llvm", "linux-arm64"),
            )
        ),
        Configuration("refcount-macos", 0, target_name="macos-arm64", memory="refcount"),
    )
}
