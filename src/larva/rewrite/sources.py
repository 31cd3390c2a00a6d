"""Source names and lines, from a binary's DWARF if it has any."""

from __future__ import annotations

import io
import posixpath
import re
from bisect import bisect_right
from operator import itemgetter
from typing import Any

from larva.rewrite.binary import Binary

_ANTRIL_PREFIX = "larva."
_HASHED = re.compile(r"larva\.\$[0-9a-f]{16}")


class Sources:
    def __init__(self, binary: Binary) -> None:
        self.files = [""]
        self._file_numbers = {"": 0}
        self._rows: list[tuple[int, bool, int, int]] = []  # address, whether code follows, file, line
        self._names: dict[int, str] = {}
        if binary.section(".debug_info") and binary.section(".debug_line"):
            try:
                self._read(binary)
            except Exception:  # the reader raises anything at all on DWARF that it does not know; lines are optional
                self._rows.clear()
        self._rows.sort(key=itemgetter(0, 1))
        self._addresses = [row[0] for row in self._rows]

    @property
    def has_lines(self) -> bool:
        return bool(self._rows)

    def locate(self, address: int) -> tuple[int, int]:
        """An index into `files`, and a line; zeros where unknown."""
        index = bisect_right(self._addresses, address)
        return self._rows[index - 1][2:] if index else (0, 0)

    def name(self, symbol: str, address: int) -> str:
        """The Antril name of a function. An overload's symbol is a hash, which only the DWARF can spell out."""
        if _HASHED.fullmatch(symbol):
            return self._names.get(address, symbol)
        return symbol.removeprefix(_ANTRIL_PREFIX)

    def _read(self, binary: Binary) -> None:
        from elftools.elf.elffile import ELFFile

        file: Any = ELFFile(io.BytesIO(binary.data))
        dwarf = file.get_dwarf_info(relocate_dwarf_sections=False, follow_links=False)
        needs_names = any(_HASHED.fullmatch(symbol.name) for symbol in binary.symbols)
        for unit in dwarf.iter_CUs():
            if program := dwarf.line_program_for_CU(unit):
                self._read_lines(unit, program)
            for entry in unit.iter_DIEs() if needs_names else ():
                if entry.tag == "DW_TAG_subprogram" and "DW_AT_low_pc" in entry.attributes:
                    named = entry
                    if "DW_AT_abstract_origin" in entry.attributes:
                        named = entry.get_DIE_from_attribute("DW_AT_abstract_origin")
                    if name := named.attributes.get("DW_AT_name"):
                        self._names[entry.attributes["DW_AT_low_pc"].value] = name.value.decode(errors="replace")

    def _read_lines(self, unit: Any, program: Any) -> None:
        working_folder = unit.get_top_DIE().attributes.get("DW_AT_comp_dir")
        base = working_folder.value if working_folder else b""
        # Before version 5, files and folders count from 1.
        is_old = program["version"] < 5
        folders = [b""] * is_old + list(program["include_directory"])
        numbers = [0] * is_old
        for entry in program["file_entry"]:
            path = posixpath.normpath(posixpath.join(base, folders[entry.dir_index], entry.name)).decode(
                errors="replace"
            )
            if path not in self._file_numbers:
                self._file_numbers[path] = len(self.files)
                self.files.append(path)
            numbers.append(self._file_numbers[path])
        for entry in program.get_entries():
            if state := entry.state:
                file, line = (0, 0) if state.end_sequence or not state.line else (numbers[state.file], state.line)
                self._rows.append((state.address, not state.end_sequence, file, line))
