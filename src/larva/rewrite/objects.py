"""What the linker links: objects read from `.o` and `.a` files, or made by the rewriter."""

from __future__ import annotations

from larva.rewrite import elf
from larva.source import LarvaError

# The groups that sections are placed in.
TEXT, READ_ONLY, DATA, BSS = "text", "rodata", "data", "bss"

# Every object knows this symbol, whose value is 0: with an addend it names any address of the original file.
ORIGIN = ""

Relocation = tuple[int, int, str, int]  # offset, type, symbol, addend


class Section:
    __slots__ = ("address", "alignment", "data", "group", "name", "relocations", "size")

    def __init__(self, name: str, group: str, data: bytes | bytearray = b"", alignment: int = 16, size: int = 0):
        self.name = name
        self.group = group
        self.data = bytearray(data)
        self.size = size  # of a bss section
        self.alignment = alignment
        self.relocations: list[Relocation] = []
        self.address = 0

    def add_offset(self, symbol: str, addend: int = 0) -> None:
        """Append the 32-bit distance from here to a symbol."""
        self.relocations.append((len(self.data), elf.R_PC32, symbol, addend))
        self.data += bytes(4)


class Definition:
    """A place in a section or, without one, a plain number."""

    __slots__ = ("is_weak", "offset", "section", "size", "type")

    def __init__(
        self, section: Section | None, offset: int = 0, size: int = 0, type: int = elf.STT_NOTYPE, is_weak: bool = False
    ) -> None:
        self.section = section
        self.offset = offset
        self.size = size
        self.type = type
        self.is_weak = is_weak

    @property
    def address(self) -> int:
        return self.offset + (self.section.address if self.section else 0)


class Object:
    def __init__(self, name: str) -> None:
        self.name = name
        self.sections: list[Section] = []
        self.exports: dict[str, Definition] = {}
        self.locals: dict[str, Definition] = {}  # by a key that no global name can equal
        self.imports: dict[str, bool] = {}  # whether each may stay undefined
        self.constructors: list[tuple[int, str, int]] = []  # priority, symbol, addend
        self.obstacle = ""  # why it cannot be linked; an archive may hold such members as long as none is needed

    def add(self, section: Section, symbol: str = "") -> Section:
        self.sections.append(section)
        if symbol:
            self.exports[symbol] = Definition(section)
        return section


def read_archive(name: str, data: bytes) -> list[Object]:
    members = []
    long_names = b""
    at = 8
    try:
        while at < len(data):
            header = elf.piece(data, at, 60)
            member, size = header[:16].rstrip(), int(header[48:58])
            if size < 0:
                raise ValueError("negative size")
            body = elf.piece(data, at + 60, size)
            at += 60 + size + size % 2
            if member == b"//":
                long_names = body
            elif member not in (b"/", b"/SYM64/"):
                if member.startswith(b"/"):
                    member = long_names[int(member[1:]) :].partition(b"\n")[0]
                members.append(read_object(f"{name}({member.rstrip(b'/').decode(errors='replace')})", body))
    except elf.MALFORMED:
        raise LarvaError(f"{name} is truncated or damaged") from None
    return members


def read_object(name: str, data: bytes) -> Object:
    try:
        return _read_object(name, data)
    except elf.MALFORMED:
        raise LarvaError(f"{name} is truncated or damaged") from None


def _read_object(name: str, data: bytes) -> Object:
    header = elf.read_header(name, data)
    if header.type != elf.ET_REL:
        raise LarvaError(f"{name} is not an object file")
    result = Object(name)
    headers, names = elf.read_sections(data, header)
    sections: dict[int, Section] = {}
    for index, (section, title) in enumerate(zip(headers, names, strict=True)):
        if section.flags & elf.SHF_TLS:
            result.obstacle = f"thread-local storage (section {title})"
        elif title.startswith((".fini_array", ".preinit_array", ".ctors", ".dtors")) or title in (".init", ".fini"):
            result.obstacle = f"section {title}"
        elif title.startswith(".gnu.lto_") or section.type == elf.SHT_REL:
            result.obstacle = f"section {title}; compile it to plain machine code"
        elif section.flags & elf.SHF_WRITE and section.flags & elf.SHF_EXECINSTR:
            result.obstacle = f"the writable and executable section {title}"
        elif section.alignment > elf.PAGE:
            result.obstacle = f"the alignment of section {title}, which is above {elf.PAGE}"
        elif section.flags & elf.SHF_ALLOC and section.type != elf.SHT_NOTE and title != ".eh_frame":
            sections[index] = _read_section(data, section, title)

    table = next((section for section in headers if section.type == elf.SHT_SYMTAB), None)
    symbols = elf.read_symbols(elf.contents(data, table), elf.contents(data, headers[table.link])) if table else []
    keys = [_add_symbol(result, sections, index, symbol) for index, symbol in enumerate(symbols)]

    for section in headers:
        if section.type == elf.SHT_RELA and section.info in sections:
            rows = elf.RELOCATION.iter_unpack(elf.contents(data, section))
            sections[section.info].relocations += [(at, kind, keys[index], addend) for at, kind, index, addend in rows]
    for index, loaded in sections.items():
        if headers[index].type == elf.SHT_INIT_ARRAY:
            priority = int(loaded.name.removeprefix(".init_array").lstrip(".") or 65536)
            result.constructors += [(priority, key, addend) for _, _, key, addend in sorted(loaded.relocations)]
        else:
            result.sections.append(loaded)
    return result


def _read_section(data: bytes, header: elf.SectionHeader, name: str) -> Section:
    alignment = max(header.alignment, 1)
    if header.type == elf.SHT_NOBITS:
        return Section(name, BSS, alignment=alignment, size=header.size)
    group = TEXT if header.flags & elf.SHF_EXECINSTR else DATA if header.flags & elf.SHF_WRITE else READ_ONLY
    return Section(name, group, elf.contents(data, header), alignment)


def _add_symbol(owner: Object, sections: dict[int, Section], index: int, symbol: elf.Symbol) -> str:
    """Record one symbol; gives the name that relocations call it by."""
    is_local = symbol.binding == elf.STB_LOCAL
    is_weak = symbol.binding not in (elf.STB_LOCAL, elf.STB_GLOBAL) or symbol.section == elf.SHN_COMMON
    section = sections.get(symbol.section)
    key = f"{symbol.name or (section.name if section else '')}\0{index}" if is_local else symbol.name
    if symbol.type == elf.STT_TLS:
        owner.obstacle = f"thread-local storage (`{symbol.name}`)"
    elif symbol.type == elf.STT_GNU_IFUNC:
        owner.obstacle = f"the indirect function `{symbol.name}`"
    if symbol.section == elf.SHN_UNDEF and not is_local:
        owner.imports[key] = is_weak
        return key
    offset = symbol.value
    if symbol.section == elf.SHN_COMMON:
        section = owner.add(Section(symbol.name, BSS, alignment=max(symbol.value, 1), size=symbol.size))
        offset = 0
    if section or not is_local or symbol.section in (elf.SHN_ABS, elf.SHN_UNDEF):
        definition = Definition(section, offset, symbol.size, symbol.type, is_weak)
        (owner.locals if is_local else owner.exports)[key] = definition
    return key
