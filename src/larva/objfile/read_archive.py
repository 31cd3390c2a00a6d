"""Members of static libraries and import libraries."""

from __future__ import annotations

from larva.objfile import read_symbols
from larva.objfile.symbols import Symbols, table_at
from larva.source import LarvaError

_HEADER_SIZE = 60
_INDEX_NAMES = (b"/", b"//", b"/SYM64/", b"/<ECSYMBOLS>/")


def members(data: bytes) -> list[bytes]:
    """The contents of each member, without the archive's own tables."""
    found = []
    position = 8
    while position < len(data):
        header = table_at(data, position, _HEADER_SIZE)
        name, size = header[:16].rstrip(), int(header[48:58])
        if size < 0:
            raise ValueError("negative size")
        content = table_at(data, position + _HEADER_SIZE, size)
        if name.startswith(b"#1/"):  # BSD puts a long name in front of the contents
            name, content = content[: int(name[3:])], content[int(name[3:]) :]
        if name not in _INDEX_NAMES and not name.startswith(b"__.SYMDEF"):
            found.append(content)
        position += _HEADER_SIZE + size + size % 2
    return found


def read(data: bytes) -> Symbols:
    archive = Symbols("", "", "archive")
    for content in members(data):
        try:
            member = None if content.startswith(b"!<arch>") else read_symbols(content)
        except LarvaError:
            continue  # linkers pass over a member that is no object
        if member:
            archive.members.append(member)
            archive.defined += member.defined
            archive.object_format, archive.arch = member.object_format, member.arch
    return archive
