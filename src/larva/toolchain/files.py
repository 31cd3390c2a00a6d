"""Files that are whole or absent, and folders that are always removed."""

from __future__ import annotations

import os
import sys

_NEW_FILE = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
_temporaries: set[str] = set()


def read_file(path: str) -> bytes:
    with open(path, "rb", buffering=0) as stream:
        return stream.readall()


def write_new_file(path: str, data: bytes, executable: bool = False) -> None:
    with open(os.open(path, _NEW_FILE, 0o777 if executable else 0o666), "wb") as stream:
        stream.write(data)


def replace_files(files: list[tuple[str, bytes, bool]]) -> None:
    """Write each (path, data, is executable). No file changes until all of the data is safely written."""
    staged = []
    try:
        for path, data, executable in files:
            temporary = os.path.join(os.path.dirname(path), f".larva-{os.urandom(6).hex()}")
            staged.append((temporary, path))
            _temporaries.add(temporary)
            write_new_file(temporary, data, executable)
        for temporary, path in staged:
            os.replace(temporary, path)
    except BaseException as error:
        for temporary, _ in staged:
            remove(temporary)
        if isinstance(error, OSError):
            error.filename = path
        raise
    finally:
        _temporaries.difference_update(temporary for temporary, _ in staged)


def remove(path: str) -> None:
    """Remove a file or a folder's whole tree, as far as that is possible."""
    try:
        if os.path.isdir(path) and not os.path.islink(path):
            for name in os.listdir(path):
                remove(os.path.join(path, name))
            os.rmdir(path)
        else:
            os.unlink(path)
    except OSError:
        pass  # gone already, or in use on Windows


def remove_temporaries() -> None:
    """For a process that was interrupted, perhaps in the middle of making or removing one."""
    for path in list(_temporaries):
        remove(path)


def temporary_root() -> str:
    if sys.platform == "win32":
        from tempfile import gettempdir

        return gettempdir()
    folder = os.environ.get("TMPDIR", "")
    return os.path.abspath(folder) if os.access(folder, os.W_OK) else "/tmp"


class Scratch:
    """A private folder that lasts for one `with` block. Its paths are absolute, so no tool takes one for a flag."""

    __slots__ = ("folder",)

    def __enter__(self) -> Scratch:
        self.folder = os.path.join(temporary_root(), f"larva-{os.urandom(6).hex()}")
        _temporaries.add(self.folder)
        os.mkdir(self.folder, 0o700)
        return self

    def __exit__(self, *exception: object) -> None:
        remove(self.folder)
        _temporaries.discard(self.folder)

    def path(self, name: str) -> str:
        return os.path.join(self.folder, name)

    def write(self, name: str, data: bytes) -> str:
        path = self.path(name)
        write_new_file(path, data)
        return path

    def read(self, name: str) -> bytes:
        return read_file(self.path(name))
