"""The declarations of the standard library, from a cache that costs almost nothing to open.

The cache file is a table of pickles, one for each top-level declaration. Each is loaded when its name is first looked
up, and a function's body is parsed from the library's text when it is first asked for.
"""

from __future__ import annotations

import io
import marshal
import os
import pickle
import sys
from binascii import crc32

from larva.antril import syntax
from larva.antril.syntax import tree
from larva.source import Report, SourceFile

_HERE = os.path.dirname(os.path.abspath(__file__))
LIBRARY_FOLDER = os.path.join(_HERE, "library")
_CODE_FOLDERS = (os.path.join(_HERE, "syntax"), os.path.join(os.path.dirname(_HERE), "source"))

Namespace = tuple[str, ...]
Found = list[tuple[tree.Decl, list[tree.Import]]]
# Files as (path, pickled imports); declarations as (file number, pickle); the numbers of the declarations by
# namespace and name; those of the `ext` blocks by method name.
_Table = tuple[
    list[tuple[str, bytes]], list[tuple[int, bytes]], dict[Namespace, dict[str, list[int]]], dict[str, list[int]]
]


class LibraryFile(SourceFile):
    """A file of the library. Its `path` is relative to the library's folder, and its text is read on first use."""

    __slots__ = ("full_path",)

    def __init__(self, folder: str, path: str) -> None:
        super().__init__(path, "")
        self.full_path = os.path.join(folder, path)

    @property
    def text(self) -> str:
        if not self._text:
            self._text = SourceFile.read(self.full_path).text
        return self._text


class LibraryIndex:
    """Looks names up in the library. Asking twice gives the same nodes. With no `cache_folder`, nothing is stored."""

    def __init__(self, cache_folder: str | None, library_folder: str = LIBRARY_FOLDER) -> None:
        files, self._pickles, self._names, self._extensions = _load_table(cache_folder, library_folder)
        self.namespaces = set(self._names)
        self._files = [LibraryFile(library_folder, path) for path, _ in files]
        self._pickled_imports = [imports for _, imports in files]
        self._imports: dict[int, list[tree.Import]] = {}
        self._loaded: dict[int, tuple[tree.Decl, list[tree.Import]]] = {}

    def names(self, namespace: Namespace) -> list[str]:
        """The names of the types, functions and constants directly in a namespace."""
        return list(self._names.get(namespace, ()))

    def declarations(self, namespace: Namespace, name: str) -> Found:
        """Each top-level declaration of that name, with the imports of its file."""
        names = self._names.get(namespace)
        return [self._load(number) for number in names.get(name, ())] if names else []

    def extensions(self, method_name: str) -> Found:
        """Each `ext` block that has a method of that name, with the imports of its file."""
        return [self._load(number) for number in self._extensions.get(method_name, ())]

    def _load(self, number: int) -> tuple[tree.Decl, list[tree.Import]]:
        if number not in self._loaded:
            file_number, pickled = self._pickles[number]
            file = self._files[file_number]
            if file_number not in self._imports:
                self._imports[file_number] = _Unpickler(self._pickled_imports[file_number], file).load()
            self._loaded[number] = _Unpickler(pickled, file).load(), self._imports[file_number]
        return self._loaded[number]


class _UnparsedBody:
    __slots__ = ("end", "file", "start")

    def __init__(self, file: SourceFile, start: int, end: int) -> None:
        self.file, self.start, self.end = file, start, end

    def __call__(self) -> tree.Block | tree.Expr:
        return syntax.parse_body(self.file, self.start, self.end)

    def __reduce__(self) -> tuple[type[_UnparsedBody], tuple[SourceFile, int, int]]:
        return _UnparsedBody, (self.file, self.start, self.end)


class _Pickler(pickle.Pickler):
    """Leaves out the file that every span refers to."""

    def persistent_id(self, value: object) -> int | None:
        return 0 if type(value) is LibraryFile else None


class _Unpickler(pickle.Unpickler):
    def __init__(self, pickled: bytes, file: LibraryFile) -> None:
        super().__init__(io.BytesIO(pickled))
        self._file = file

    def persistent_load(self, key: object) -> LibraryFile:
        return self._file


def _load_table(cache_folder: str | None, library_folder: str) -> _Table:
    sources = _list_files(library_folder, ".ant")
    if cache_folder is None:
        return _build_table(library_folder, sources)
    inputs = [os.path.join(library_folder, path) for path in sources] + [__file__]
    inputs += [os.path.join(folder, path) for folder in _CODE_FOLDERS for path in _list_files(folder, ".py")]
    stamps = [(status.st_size, status.st_mtime_ns) for status in map(os.stat, inputs)]
    key = ascii((sys.version, sources, stamps)).encode()
    # Each installation has one file, which a changed library replaces. It holds the key, a checksum and the table.
    path = os.path.join(cache_folder, f"library-{crc32(os.fsencode(library_folder + sys.version)):08x}.index")
    try:
        with open(path, "rb") as stream:
            stored = stream.read()
    except OSError:
        stored = b""
    payload = stored[len(key) + 4 :]
    if stored.startswith(key + _checksum(payload)):
        table: _Table = marshal.loads(payload)
        return table
    table = _build_table(library_folder, sources)
    payload = marshal.dumps(table)
    _store(path, key + _checksum(payload) + payload)
    return table


def _checksum(payload: bytes) -> bytes:
    return crc32(payload).to_bytes(4, "little")


def _list_files(folder: str, suffix: str) -> list[str]:
    """The sorted paths below `folder`, relative to it and with forward slashes."""
    paths = []
    for entry in os.scandir(folder):
        if entry.name.endswith(suffix):
            paths.append(entry.name)
        elif entry.name != "__pycache__" and entry.is_dir():
            paths += [f"{entry.name}/{path}" for path in _list_files(entry.path, suffix)]
    return sorted(paths)


def _store(path: str, contents: bytes) -> None:
    """Write the cache file whole or not at all. A folder that cannot be written only costs time."""
    from contextlib import suppress

    temporary = f"{path}.{os.urandom(8).hex()}.tmp"
    try:
        with suppress(OSError):
            os.makedirs(os.path.dirname(path), exist_ok=True)
            with open(temporary, "wb") as stream:
                stream.write(contents)
            os.replace(temporary, path)
    finally:
        with suppress(OSError):
            os.unlink(temporary)


def _build_table(library_folder: str, sources: list[str]) -> _Table:
    report = Report()
    parsed = [syntax.parse(LibraryFile(library_folder, path), report) for path in sources]
    report.raise_if_errors()
    table: _Table = ([], [], {(): {}}, {})
    files, pickles, names, extensions = table
    for file_number, file in enumerate(parsed):
        files.append((file.file.path, _pickle(file.imports)))
        for namespace in file.namespaces:
            for length in range(len(namespace)):
                names.setdefault(namespace[: length + 1], {})
        for declaration in file.declarations:
            if isinstance(declaration, tree.ExtensionDecl):
                for name in dict.fromkeys(member.name for member in declaration.members):
                    extensions.setdefault(name, []).append(len(pickles))
            else:
                names[declaration.namespace].setdefault(declaration.name, []).append(len(pickles))
            _drop_bodies(declaration)
            pickles.append((file_number, _pickle(declaration)))
    return table


def _drop_bodies(declaration: tree.Decl | None) -> None:
    if isinstance(declaration, (tree.TypeDecl, tree.ExtensionDecl)):
        for member in declaration.members:
            _drop_bodies(member)
    elif isinstance(declaration, tree.PropertyDecl):
        _drop_bodies(declaration.getter)
        _drop_bodies(declaration.setter)
    elif isinstance(declaration, tree.FunctionDecl) and (body := declaration.body):
        declaration.set_body(_UnparsedBody(body.span.file, body.span.start, body.span.end))


def _pickle(value: object) -> bytes:
    stream = io.BytesIO()
    _Pickler(stream, pickle.HIGHEST_PROTOCOL).dump(value)
    return stream.getvalue()
