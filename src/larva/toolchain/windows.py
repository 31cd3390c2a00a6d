"""What a Windows program takes from DLLs. The linker gets one tiny import record per symbol, so no SDK is needed."""

from __future__ import annotations

import os
import struct

from larva.toolchain import SUPPORT_FOLDER, cache, clang, zig
from larva.toolchain.objects import Object, Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

    from larva.targets import Target
    from larva.toolchain.objects import Supplier

SYSTEM_LIBRARIES = ("kernel32", "ntdll", "ws2_32")
_ARCHIVE_MAGIC = b"!<arch>\n"
_AMD64 = 0x8664
_BY_NAME, _BY_OTHER_NAME = 1 << 2, 4 << 2
_SUPPORT_FILES = {
    "mainCRTStartup": "windows_start.c",
    "__main": "windows_start.c",
    "atexit": "windows_exit.c",
    "___chkstk_ms": "windows_stack_probe.c",
}


def imports_from(dll: str, exports: Iterable[str]) -> Supplier:
    names = set(exports)
    return lambda symbol: _import_record(dll, symbol, symbol) if symbol in names else None


def definition_file(name: str) -> str | None:
    """The toolchain's list of what the system's `NAME.dll` exports."""
    for folder, suffix in (("lib64", ".def"), ("lib-common", ".def"), ("lib-common", ".def.in")):
        path = zig.library_path("libc", "mingw", folder, name.lower() + suffix)
        if os.path.isfile(path):
            return path
    return None


class SystemLibrary:
    """A DLL of Windows. Its list is read only once a symbol is asked for."""

    __slots__ = ("_listing", "_name", "_target")

    def __init__(self, name: str, target: Target) -> None:
        self._name = name
        self._target = target
        self._listing: tuple[str, str, dict[str, str]] | None = None

    def exports(self) -> list[str]:
        return self._load()[1].split()

    def supply(self, symbol: str) -> Object | None:
        dll, names, aliases = self._load()
        return _import_record(dll, symbol, aliases.get(symbol, symbol)) if f" {symbol} " in names else None

    def _load(self) -> tuple[str, str, dict[str, str]]:
        if self._listing is None:
            self._listing = cache.remember(cache.key_of("system DLL", zig.STAMP, self._name), self._read_definitions)
        return self._listing

    def _read_definitions(self) -> tuple[str, str, dict[str, str]]:
        include = zig.library_path("libc", "mingw", "def-include")
        command = ["clang", "-target", self._target.triple, "-E", "-P", "-w", "-I", include, "-x", "c"]
        text = zig.run_zig([*command, definition_file(self._name) or ""], f"cannot list {self._name}.dll").decode()
        dll, names, aliases = "", [], {}
        for line in text.splitlines():
            words = line.partition(";")[0].replace("==", " == ").split()
            if words[:1] == ["LIBRARY"]:
                dll = words[1].strip('"')
            elif words and words[0] != "EXPORTS":
                names.append(words[0].partition("@")[0])
                if "==" in words:
                    aliases[names[-1]] = words[words.index("==") + 1]
        return dll if "." in dll else dll + ".dll", f" {' '.join(names)} ", aliases


def universal_c_runtime(target: Target) -> Supplier:
    """ucrtbase.dll, with the start-up code and the `printf` and `scanf` families that it leaves to the compiler."""
    library = SystemLibrary("ucrtbase", target)

    def supply(symbol: str) -> Object | Recipe | None:
        if symbol in _SUPPORT_FILES:
            return clang.c_recipe(os.path.join(SUPPORT_FOLDER, _SUPPORT_FILES[symbol]), target, ())
        wrapper = zig.library_path("libc", "mingw", "stdio", f"ucrt_{symbol}.c")
        if os.path.isfile(wrapper):
            return clang.c_recipe(wrapper, target, ("-O2", "-w"), hosted=True)
        return library.supply(symbol)

    return supply


def is_import_record(given: Object) -> bool:
    return given.data.startswith(b"\0\0\xff\xff\0\0")


def import_library(records: list[Object]) -> Object:
    """The records as an archive, whose first member says where each symbol is."""

    def member(name: str, data: bytes) -> bytes:
        return f"{name:<16}{0:<12}{0:<6}{0:<6}{644:<8}{len(data):<10}`\n".encode() + data + b"\n" * (len(data) % 2)

    members = [member("import/", record.data) for record in records]
    names = "".join(f"{record.defined[0]}\0__imp_{record.defined[0]}\0" for record in records).encode()
    position = len(_ARCHIVE_MAGIC + member("/", bytes(4 + 8 * len(records)) + names))
    index = [struct.pack(">I", 2 * len(records))]
    for each in members:
        index.append(struct.pack(">II", position, position))
        position += len(each)
    return Object("imports", _ARCHIVE_MAGIC + member("/", b"".join(index) + names) + b"".join(members), ())


def _import_record(dll: str, symbol: str, exported_as: str) -> Object:
    """A "short import" of the PE format, from which the linker makes the import table and a jump to it."""
    kind, names = (_BY_NAME, [symbol, dll]) if symbol == exported_as else (_BY_OTHER_NAME, [symbol, dll, exported_as])
    text = "".join(name + "\0" for name in names).encode()
    return Object(dll, struct.pack("<4H2I2H", 0, 0xFFFF, 0, _AMD64, 0, len(text), 0, kind) + text, [symbol])
