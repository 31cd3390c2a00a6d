"""The `.lvo` file, which holds a library's interface. `docs/split-programs.md` defines the format."""

from __future__ import annotations

import json
from hashlib import sha256

from larva.antril.split import Interface
from larva.source import LarvaError, SourceFile

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

FORMAT = 1
_MAGIC = b"lvo "


class Lvo:
    """`requires` has the digest of each other interface that the library was built with, by name."""

    __slots__ = ("backend", "interface", "release", "requires", "target")

    def __init__(self, interface: Interface, target: str, backend: str, release: str, requires: dict[str, str]) -> None:
        self.interface = interface
        self.target = target
        self.backend = backend
        self.release = release
        self.requires = requires

    def to_bytes(self) -> bytes:
        interface = self.interface
        fields = {
            "name": interface.name,
            "namespace": interface.namespace,
            "target": self.target,
            "backend": self.backend,
            "release": self.release,
            "requires": self.requires,
            "files": [[file.path, file.text] for file in interface.files],
            "classes": interface.classes,
            "calls": interface.calls,
        }
        body = json.dumps(fields).encode() + b"\n"
        return b"%s%d\n%s\n%s" % (_MAGIC, FORMAT, sha256(body).hexdigest().encode(), body)

    @staticmethod
    def parse(data: bytes, path: str) -> Lvo:
        first, _, rest = data.partition(b"\n")
        version = first.removeprefix(_MAGIC)
        if not (first.startswith(_MAGIC) and version.isdigit() and len(version) < 10):
            raise LarvaError(f"{path} is damaged, or is not a library interface: `larva lib` makes those")
        if int(version) > FORMAT:
            raise LarvaError(f"{path} has format {int(version)}, which needs a later release of Larva")
        checksum, _, body = rest.partition(b"\n")
        try:
            if checksum == sha256(body).hexdigest().encode():
                return _from_fields(json.loads(body))
        except (ValueError, TypeError, LookupError, RecursionError):
            pass
        raise LarvaError(f"{path} is damaged: build the library again with `larva lib`")


def _from_fields(fields: Any) -> Lvo:
    name = _text(fields["name"])
    if not all(part.replace("_", "a").isalnum() for part in name.split(".")):  # it becomes the name of a file
        raise ValueError(name)
    # No source of a program has such a path, so none shares a library's `file` declarations.
    files = [SourceFile("<library>/" + _text(path), _text(text, True)) for path, text in fields["files"]]
    interface = Interface(name, tuple(map(_text, fields["namespace"])), files)
    interface.classes, interface.calls = list(fields["classes"]), list(fields["calls"])
    requires = {_text(other): _text(digest) for other, digest in dict(fields["requires"]).items()}
    return Lvo(interface, _text(fields["target"]), _text(fields["backend"]), _text(fields["release"]), requires)


def _text(value: object, is_source: bool = False) -> str:
    """Anything but source may be shown in a message as it is."""
    if not isinstance(value, str) or not (is_source or value.isprintable()):
        raise TypeError(value)
    return value.encode().decode()  # half a surrogate pair fails here
