"""What an object file holds, whatever its format."""

from __future__ import annotations

# The kinds of section. `LINKED` data is constant once the loader has filled in its addresses.
CODE, CONSTANT, LINKED, DATA, ZEROS = "code", "constant", "linked", "data", "zeros"
DEBUG_KINDS = ("debug_abbrev", "debug_info", "debug_line", "debug_ranges")

LOCAL, HIDDEN, EXPORTED = range(3)

# The kinds of relocation. The first three are 32-bit distances from the end of their field: to a function, to data, and
# to the word that holds a symbol's address. Then a 64-bit address, and a 32-bit offset within the symbol's section.
CALL, RELATIVE, INDIRECT, ABSOLUTE, WITHIN_SECTION = range(5)

Relocation = tuple[int, int, str, int]
"""An offset, a kind, a symbol and an addend."""

# What an instruction has done to the frame, with the meaning of the register and the amount.
PUSHED = 0  # the register
FRAMED = 1  # `rbp` now points at its own saved value
ANCHORED = 2  # the register lies `amount` below the stack pointer, which a loop now moves there
ALLOCATED = 3  # `amount` bytes
SAVED = 4  # the vector register, `amount` above the stack pointer
LEAVING = 5  # an epilogue starts
RELEASED = 6  # `amount` bytes
LEFT = 7  # the epilogue has ended, and what follows has the whole frame again

FrameEvent = tuple[int, int, int, int]
"""The offset of the instruction's end, what it did, a register as x86-64 encodes it, and an amount."""

_MOST_CODE_SECTIONS = 16000  # each comes with up to two more, and section numbers have 16 bits


class Definition:
    """A function or a piece of data. It takes `size` bytes; a function's `data` may go on with its jump tables."""

    __slots__ = (
        *("align", "data", "frame", "kind", "lines", "name", "offset", "relocations", "size", "source_name"),
        "visibility",
    )

    def __init__(self, name: str, kind: str, data: bytes, size: int, align: int = 1, visibility: int = LOCAL) -> None:
        self.name = name
        self.kind = kind
        self.data = data
        self.size = size
        self.align = align
        self.visibility = visibility
        self.relocations: list[Relocation] = []
        self.frame: list[FrameEvent] = []
        self.source_name = name
        self.lines: list[tuple[int, tuple[str, int, int]]] = []  # offsets, each with a path, line and column
        self.offset = 0  # within its section


class Section:
    __slots__ = ("align", "data", "definitions", "kind", "relocations", "size")

    def __init__(self, kind: str, definitions: list[Definition]) -> None:
        self.kind = kind
        self.definitions = definitions
        self.align = max([definition.align for definition in definitions])
        self.data = data = bytearray()
        self.relocations: list[Relocation] = []
        end = 0
        for definition in definitions:
            definition.offset = start = end + -end % definition.align
            end = start + max(definition.size, len(definition.data))
            if kind is not ZEROS:
                data += (b"\xcc" if kind is CODE else b"\0") * (start - len(data))
                data += definition.data.ljust(definition.size, b"\0")
            self.relocations += [(start + at, how, to, addend) for at, how, to, addend in definition.relocations]
        self.size = end


def gather_sections(definitions: list[Definition], split_code: bool) -> list[Section]:
    """One section for each kind in use. With `split_code` each function has its own, to be dropped or folded."""
    by_kind: dict[str, list[Definition]] = {kind: [] for kind in (CODE, CONSTANT, LINKED, DATA, *DEBUG_KINDS, ZEROS)}
    for definition in definitions:
        by_kind[definition.kind].append(definition)
    functions = by_kind.pop(CODE)
    step = len(functions) // (_MOST_CODE_SECTIONS if split_code else 1) + 1
    sections = [Section(CODE, functions[start : start + step]) for start in range(0, len(functions), step)]
    return sections + [Section(kind, members) for kind, members in by_kind.items() if members]


def undefined_symbols(definitions: list[Definition]) -> list[str]:
    used = {relocation[2] for definition in definitions for relocation in definition.relocations}
    return sorted(used.difference([definition.name for definition in definitions]))


class StringTable:
    __slots__ = ("data",)

    def __init__(self, start: bytes = b"\0") -> None:
        self.data = bytearray(start)

    def add(self, text: str) -> int:
        offset = len(self.data)
        self.data += text.encode() + b"\0"
        return offset
