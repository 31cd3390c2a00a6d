"""The cache: plain data under keys that cover every input.

Everything in it is disposable. An entry is one checksummed file that appears by a rename, so a reader finds it whole
or not at all, and tools only ever see copies. A cache that cannot be written makes builds slower, never wrong.
"""

from __future__ import annotations

import marshal
import os
import sys
from _blake2 import blake2b  # hashlib would load OpenSSL, which takes longer than an unchanged build

from larva.toolchain.files import read_file, remove, replace_files, temporary_root

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence
    from typing import Any, TypeVar

    T = TypeVar("T")

SHARDS = "0123456789abcdef"
SHARD_BYTES = 32 << 20
SHARD_ENTRIES = 512
_FORMAT = 1
_CHECKSUM_SIZE = 16
_LARGE_ENTRY = 1 << 20

Dependencies = list[tuple[str, str]]
"""Files that a result rests on, each with its `file_digest` of the time."""


def root() -> str:
    """`LARVA_CACHE` or the user's cache folder; if that cannot be written, a private one among the temporary files."""
    chosen = os.environ.get("LARVA_CACHE")
    folder = os.path.abspath(chosen) if chosen else _usual_folder()
    if folder and _is_writable(folder):
        return folder
    if sys.platform == "win32":
        return os.path.join(temporary_root(), "larva-cache")
    folder = os.path.join(temporary_root(), f"larva-cache-{os.geteuid()}")
    # Programs are run from the cache, so a folder that another user made there will not do.
    if _is_writable(folder) and os.lstat(folder).st_uid == os.geteuid():
        return folder
    from larva.source import LarvaError

    raise LarvaError("there is no folder for the cache: set LARVA_CACHE to one that you can write")


def _usual_folder() -> str | None:
    parent = os.environ.get("LOCALAPPDATA" if sys.platform == "win32" else "XDG_CACHE_HOME", "")
    if os.path.isabs(parent):
        return os.path.join(parent, "larva")
    home = os.path.expanduser("~")
    caches = "Library/Caches" if sys.platform == "darwin" else ".cache"
    return os.path.join(home, caches, "larva") if os.path.isdir(home) else None


def _is_writable(folder: str) -> bool:
    try:
        if not os.path.isdir(folder):
            os.makedirs(folder, 0o700, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)


def digest(data: bytes) -> str:
    return blake2b(data, digest_size=16).hexdigest()


def key_of(*parts: object) -> str:
    """A key for plain data, whose `repr` is the same in every process."""
    return digest(repr((_FORMAT, marshal.version, parts)).encode())


def file_digest(path: str) -> str:
    """Empty for a missing file, since the absence of one can matter too."""
    try:
        return digest(read_file(path))
    except OSError:
        return ""


def file_stamp(path: str) -> tuple[str, int, int]:
    """What stands for a tool that is too large to read."""
    try:
        status = os.stat(path)
    except OSError:
        return path, 0, 0
    return path, status.st_size, status.st_mtime_ns


def processor_for(flags: Sequence[str]) -> str:
    """What "native" means in `flags`, if it is there: machines may share a cache, as in a network home folder."""
    if not any(flag.endswith("native") for flag in flags):
        return ""
    if sys.platform == "win32":
        return os.environ.get("PROCESSOR_IDENTIFIER", "")
    try:
        with open("/proc/cpuinfo", "rb") as listing:
            return next((line for line in listing if line.startswith((b"flags", b"Features"))), b"").decode()
    except OSError:
        return os.uname().nodename


def are_current(dependencies: Dependencies) -> bool:
    return all(file_digest(path) == recorded for path, recorded in dependencies)


def path_of(key: str) -> str:
    return os.path.join(root(), key[0], key)


def load(key: str) -> Any:
    """The stored value, or None if it is missing or damaged."""
    path = path_of(key)
    try:
        entry = memoryview(read_file(path))
    except OSError:
        return None
    if blake2b(entry[_CHECKSUM_SIZE:], digest_size=_CHECKSUM_SIZE).digest() != entry[:_CHECKSUM_SIZE]:
        return None
    _mark_used(path)
    return marshal.loads(entry[_CHECKSUM_SIZE:])


def store(key: str, value: Any) -> None:
    data = marshal.dumps(value)
    path = path_of(key)
    try:
        os.makedirs(os.path.dirname(path), exist_ok=True)
        _make_room(key, len(data))
        replace_files([(path, blake2b(data, digest_size=_CHECKSUM_SIZE).digest() + data, False)])
    except OSError:
        pass


def remember(key: str, make: Callable[[], T], is_current: Callable[[T], bool] = lambda value: True) -> T:
    """The stored value, or else a new one. Of several builds that miss together, one makes it and the others wait."""
    value: T | None = load(key)
    if value is not None and is_current(value):
        return value
    with _Turn(path_of(key) + ".lock"):
        value = load(key)
        if value is None or not is_current(value):
            value = make()
            store(key, value)
    return value


def folder_for(key: str, size: int = 0) -> str:
    """A folder that counts as one entry, for about `size` bytes. What is in it is the caller's to check."""
    path = path_of(key) + ".d"
    if os.path.isdir(path):
        _mark_used(path)
    else:
        os.makedirs(path, exist_ok=True)
        _make_room(key, size)
    return path


def entries(shard: str) -> list[tuple[int, int, str]]:
    """The time of last use, size and path of each entry in one of `SHARDS`. Other people's files are not entries."""
    folder = os.path.join(root(), shard)
    found = []
    for name in os.listdir(folder) if os.path.isdir(folder) else ():
        stem = name.partition(".")[0]
        if name.startswith(".larva-") or (len(stem) == 32 and not stem.strip(SHARDS)):
            path, size, used = file_stamp(os.path.join(folder, name))
            size += sum(file_stamp(os.path.join(at, file))[1] for at, _, files in os.walk(path) for file in files)
            found.append((used, size, path))
    return found


def trim(shard: str) -> None:
    """Keep the most recently used entries that fit."""
    total = 0
    for count, (_, size, path) in enumerate(sorted(entries(shard), reverse=True)):
        total += size
        if count and (total > SHARD_BYTES or count >= SHARD_ENTRIES):
            remove(path)


def clear() -> None:
    for shard in SHARDS:
        for _, _, path in entries(shard):
            remove(path)


def _make_room(key: str, size: int) -> None:
    if size >= _LARGE_ENTRY or key[1] == "0":  # keys are uniform, so one small entry in sixteen pays for the scan
        trim(key[0])


def _mark_used(path: str) -> None:
    try:  # noqa: SIM105 (contextlib is slow to import)
        os.utime(path)
    except OSError:
        pass


class _Turn:
    """A lock that only saves work: without it, as on Windows, each build makes the same entry for itself."""

    __slots__ = ("_descriptor", "_path")

    def __init__(self, path: str) -> None:
        self._path = path
        self._descriptor = -1

    def __enter__(self) -> None:
        if sys.platform != "win32":
            import fcntl

            try:
                os.makedirs(os.path.dirname(self._path), exist_ok=True)
                self._descriptor = os.open(self._path, os.O_WRONLY | os.O_CREAT, 0o600)
                fcntl.flock(self._descriptor, fcntl.LOCK_EX)
            except OSError:
                pass

    def __exit__(self, *exception: object) -> None:
        if self._descriptor >= 0:
            remove(self._path)
            os.close(self._descriptor)
