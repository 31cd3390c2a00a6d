"""How to run a program for each target on this machine."""

from __future__ import annotations

import os
import sys

from larva.targets import host_name
from larva.toolchain import SUPPORT_FOLDER

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.targets import Target

_WANTED = {"linux": "qemu-user on Linux", "windows": "Wine", "wasi": "wasmtime or Node", "macos": "a Mac"}

# Engines allow deep recursion only when asked, and only within their own thread's stack: 8 MB, but less on Windows.
_ENGINE_STACK = 7 << 20
_LARGE_STACK = {"LARVA_WASM_STACK": str(_ENGINE_STACK * 7 // 8)}


class Runner:
    """`prefix` goes before the program's path, and `environment` holds defaults for its variables."""

    __slots__ = ("environment", "name", "prefix")

    def __init__(self, name: str, prefix: Sequence[str] = (), environment: dict[str, str] | None = None) -> None:
        self.name = name
        self.prefix = prefix
        self.environment = environment or {}

    def environment_for(self, library_folders: Sequence[str]) -> dict[str, str]:
        """This process's variables, with what the runner needs. Windows finds DLLs along the path."""
        environment = {**self.environment, **os.environ}
        if library_folders and (self.name == "wine" or sys.platform == "win32"):
            name = "WINEPATH" if self.name == "wine" else "PATH"
            environment[name] = ";".join([*library_folders, environment.get(name, "")])
        return environment

    def take_over(self, program: str, arguments: Sequence[str], library_folders: Sequence[str]) -> int:
        """Become the program, so that its signals and status are the command's. Windows can only wait for it."""
        command, environment = [*self.prefix, program, *arguments], self.environment_for(library_folders)
        if sys.platform == "win32":
            import signal
            import subprocess

            signal.signal(signal.SIGINT, lambda *_: None)  # Ctrl-C reaches the program too, and is its business
            status = subprocess.call(command, env=environment)
            return status - (status >> 31 << 32)  # an exit status is a signed number to Python
        import _signal  # type: ignore[import-not-found]  # `signal` would import `enum`

        for number in (_signal.SIGPIPE, _signal.SIGXFSZ):  # Python ignores these, and the program would inherit that
            _signal.signal(number, _signal.SIG_DFL)
        return os.execve(command[0], command, environment)


def find_runner(target: Target) -> Runner | None:
    host = host_name()
    if target.name == host or (target.name, host) == ("macos-x64", "macos-arm64"):
        return Runner("native")
    if target.os == "wasi":
        return find_wasmtime() or find_node()
    if target.os == "windows" and host.endswith("-x64"):
        wine = _which("wine") or _which("wine64") or _which("/usr/lib/wine/wine64")
        return Runner("wine", [wine], {"WINEDEBUG": "-all"}) if wine else None
    if target.os == "linux":
        from larva.toolchain.zig import ARCHITECTURES

        machine = ARCHITECTURES[target.arch]
        qemu = _which(f"qemu-{machine}") or _which(f"qemu-{machine}-static")
        return Runner("qemu", [qemu], {"QEMU_LD_PREFIX": f"/usr/{machine}-linux-gnu"}) if qemu else None
    return None


def wanted_runner(target: Target) -> str:
    """What a user without a runner would need."""
    return _WANTED[target.os]


def find_wasmtime() -> Runner | None:
    from larva.toolchain.zig import package_folder

    if command := _which("wasmtime"):
        return Runner("wasmtime", [command, "run", "-S", "inherit-env", "--dir", ".", "--"])
    script = os.path.join(SUPPORT_FOLDER, "run_wasmtime.py")
    if not package_folder("wasmtime"):
        return None
    if sys.platform == "win32":
        return Runner("wasmtime", [sys.executable, "-P", script, "0"])
    return Runner("wasmtime", [sys.executable, "-P", script, str(_ENGINE_STACK)], _LARGE_STACK)


def find_node() -> Runner | None:
    node = _which("node")
    if node is None:
        return None
    script = os.path.join(SUPPORT_FOLDER, "loader.js")
    if sys.platform == "win32":
        return Runner("node", [node, script])
    return Runner("node", [node, f"--stack-size={_ENGINE_STACK >> 10}", script], _LARGE_STACK)


def _which(name: str) -> str | None:
    from shutil import which

    return which(name)
