"""Symbols of COFF objects, import-library members and PE images."""

from __future__ import annotations

from struct import iter_unpack, unpack_from

from larva.objfile.symbols import Symbols, table_at, text_at

_ARCHITECTURES = {0x8664: "x64", 0xAA64: "arm64"}
_EXTERNAL, _WEAK_EXTERNAL = 2, 105
_PE32_PLUS = 0x20B


def read(data: bytes) -> Symbols:
    if data.startswith(b"MZ"):
        return _read_image(data)
    machine, marker, version, extended_machine = unpack_from("<4H", data)
    if machine != 0 or marker != 0xFFFF:
        return _read_object(data, machine, *unpack_from("<II", data, 8), entry_format="<8sIh2xBB", entry_size=18)
    if version != 0:  # the form with more than 65,535 sections
        offset, count = unpack_from("<II", data, 48)
        return _read_object(data, extended_machine, offset, count, entry_format="<8sIi2xBB", entry_size=20)
    symbols = Symbols("coff", _ARCHITECTURES.get(extended_machine, "other"), "object")
    symbols.defined.append(text_at(data, 20))
    return symbols


def _read_object(data: bytes, machine: int, offset: int, count: int, *, entry_format: str, entry_size: int) -> Symbols:
    symbols = Symbols("coff", _ARCHITECTURES.get(machine, "other"), "object")
    names = offset + count * entry_size
    skipped = 0
    for name, value, section, storage, extra in iter_unpack(entry_format, table_at(data, offset, count * entry_size)):
        if skipped:
            skipped -= 1
            continue
        skipped = extra
        if storage not in (_EXTERNAL, _WEAK_EXTERNAL):
            continue
        is_long = name.startswith(b"\0\0\0\0")
        text = text_at(data, names + int.from_bytes(name[4:], "little")) if is_long else text_at(name + b"\0", 0)
        is_defined = section != 0 or value != 0 or storage == _WEAK_EXTERNAL
        (symbols.defined if is_defined else symbols.undefined).append(text.removeprefix("__imp_"))
    return symbols


def _read_image(data: bytes) -> Symbols:
    (header,) = unpack_from("<I", data, 60)
    signature, machine, section_count, optional_size, magic = unpack_from("<4sHH12xH2xH", data, header)
    if signature != b"PE\0\0":
        raise ValueError("not a PE image")
    optional = header + 24
    sections = list(iter_unpack("<12xIII16x", table_at(data, optional + optional_size, 40 * section_count)))

    def offset_of(address: int) -> int:
        for start, size, offset in sections:
            if start <= address < start + size:
                return int(address - start + offset)
        raise ValueError("address outside the image")

    symbols = Symbols("coff", _ARCHITECTURES.get(machine, "other"), "image")
    (directory,) = unpack_from("<I", data, optional + (112 if magic == _PE32_PLUS else 96))
    count, names = unpack_from("<I4xI", data, offset_of(directory) + 24) if directory else (0, 0)
    if count:
        addresses = iter_unpack("<I", table_at(data, offset_of(names), 4 * count))
        symbols.defined = [text_at(data, offset_of(address)) for (address,) in addresses]
    return symbols
