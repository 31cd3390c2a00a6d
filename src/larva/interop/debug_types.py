"""Reads C and C++ types from the debug metadata in clang's LLVM text, which has their members, offsets and typedefs."""

from __future__ import annotations

import os
import re

from larva.abi.foreign import X87, BitField, ForeignRecord, Reference
from larva.abi.layout import align_of, size_of
from larva.ir.types import BOOL, FLOATS, I8, INTEGERS, CArray, CField, CPointer, CScalar, CType, Prototype, Type
from larva.targets import Target

Node = dict[str, str]

_NODE = re.compile(r"^(!\d+) = (?:distinct )?!(?:\{(.*)\}|(\w+)\((.*)\))$", re.MULTILINE)
_FIELD = re.compile(r'(\w+): (?:"([^"]*)"|([^,]*))')
_RECORD_TAGS = ("structure_type", "class_type", "union_type")
_QUALIFIERS = {
    "const_type": "const",
    "volatile_type": "volatile",
    "restrict_type": "restrict",
    "atomic_type": "_Atomic",
}
_SIGILS = {"pointer_type": "*", "reference_type": "&", "rvalue_reference_type": "&&"}


class Record(ForeignRecord):
    """A record of a header, or a type that Larva has no model of. `defect` says why it cannot be passed, if so."""

    __slots__ = ("defect", "file", "spellings")

    def __init__(self, name: str, size: int, defect: str = "") -> None:
        super().__init__(name, size)
        self.defect = defect
        self.file = ""
        self.spellings: dict[CField, str] = {}


class Enum(CScalar):
    __slots__ = ("file", "members", "name")

    def __init__(self, base: CScalar, name: str, members: list[tuple[str, int]], file: str) -> None:
        super().__init__(base.type, base.signed)
        self.name = name
        self.members = members
        self.file = file


class Character(CScalar):
    """A plain `char`, whichever sign the target gives it."""

    __slots__ = ()


class Metadata:
    """The nodes of one module, by their `!N`. A node is its fields as text, with its `kind`."""

    def __init__(self, llvm: str) -> None:
        self.nodes: dict[str, Node] = {}
        self._lists: dict[str, list[str]] = {}
        for key, items, kind, fields in _NODE.findall(llvm):
            if kind:
                node = {
                    name: unescape(text).decode(errors="replace") or word for name, text, word in _FIELD.findall(fields)
                }
                self.nodes[key] = node | {"kind": kind, "tag": node.get("tag", "").removeprefix("DW_TAG_"), "key": key}
            else:
                self._lists[key] = items.split(", ") if items else []
        self._typedef_names: dict[str, str] = {}
        for node in self.nodes.values():
            if node["tag"] == "typedef" and self.nodes.get(node.get("scope", ""), {}).get("tag") not in _RECORD_TAGS:
                self._typedef_names.setdefault(node["baseType"], self.qualified(node))

    def get(self, node: Node, field: str) -> Node | None:
        return self.nodes.get(node.get(field, ""))

    def listed(self, node: Node, field: str) -> list[Node | None]:
        return [self.nodes.get(key) for key in self._lists.get(node.get(field, ""), ())]

    def file_of(self, node: Node) -> str:
        file = self.get(node, "file")
        return os.path.normpath(os.path.join(file["directory"], file["filename"])) if file else ""

    def qualified(self, node: Node) -> str:
        scope = self.get(node, "scope")
        name = node.get("name", "")
        return f"{self.qualified(scope)}::{name}" if name and scope and "name" in scope else name

    def typedef_name(self, node: Node) -> str:
        return self._typedef_names.get(node["key"], "")

    def spell(self, node: Node | None, declarator: str = "") -> str:
        """The type as the header wrote it."""
        if node is None:
            return f"void {declarator}".rstrip()
        tag, base = node["tag"], self.get(node, "baseType")
        if tag in _SIGILS:
            binds_tighter = base and (base["kind"] == "DISubroutineType" or base["tag"] == "array_type")
            return self.spell(base, f"({_SIGILS[tag]}{declarator})" if binds_tighter else _SIGILS[tag] + declarator)
        if tag in _QUALIFIERS:
            if base and base["tag"] in _SIGILS:
                return self.spell(base, f"{_QUALIFIERS[tag]} {declarator}".rstrip())
            return f"{_QUALIFIERS[tag]} {self.spell(base, declarator)}"
        if tag == "array_type":
            counts = [(each or {}).get("count", "-1") for each in self.listed(node, "elements")]
            return self.spell(base, declarator + "".join(f"[{count}]" for count in counts).replace("-1", ""))
        if node["kind"] == "DISubroutineType":
            result, *parameters = self.listed(node, "types")
            listed = ", ".join(self.spell(parameter) if parameter else "..." for parameter in parameters)
            return self.spell(result, f"{declarator}({listed or 'void'})")
        name = self.qualified(node) or "unnamed " + tag.removesuffix("_type").replace("_", " ")
        return f"{name} {declarator}".rstrip()


class TypeReader:
    """Turns nodes into C types. Metadata gives no alignments: those not in `alignments` follow from the offsets."""

    def __init__(self, metadata: Metadata, target: Target, is_cpp: bool, alignments: dict[str, int]) -> None:
        self.metadata = metadata
        self.target = target
        self.is_cpp = is_cpp
        self.alignments = alignments
        self.named: dict[str, Record | Enum] = {}
        self._unfilled: dict[Record, Node] = {}

    def finish(self) -> None:
        """Fill in the records that only pointers have reached, without recursing along chains of those."""
        while self._unfilled:
            self._fill(next(iter(self._unfilled)))

    def source_name(self, key: str) -> str:
        """What names a record in source code, if anything does."""
        node = self.metadata.nodes[key]
        if "name" not in node:
            return self.metadata.typedef_name(node)
        keyword = "union" if node["tag"] == "union_type" else "struct"
        return f"{keyword} {self.metadata.qualified(node)}"

    def value(self, node: Node | None) -> CType:
        type = self._read(node)
        if isinstance(type, Record):
            self._fill(type)
        return Record("void", 0, "it has no values") if type is None or isinstance(type, Prototype) else type

    def prototype(self, node: Node) -> Prototype:
        result, *parameters = self.metadata.listed(node, "types")
        types = tuple(self.value(parameter) for parameter in parameters if parameter)
        return Prototype(
            types, self.value(result) if self._read(result) else None, len(types) if None in parameters else None
        )

    def _read(self, node: Node | None) -> CType | Prototype | None:
        metadata = self.metadata
        while node and (node["tag"] == "typedef" or node["tag"] in _QUALIFIERS):
            node = metadata.get(node, "baseType")
        if node is None:
            return None
        tag, base = node["tag"], metadata.get(node, "baseType")
        if node["kind"] == "DISubroutineType":
            return self.prototype(node)
        if node["kind"] == "DIBasicType":
            return self._basic(node)
        if tag == "pointer_type":
            return CPointer(self._read(base))
        if tag in _SIGILS:
            referent = self.value(base)
            return Reference(size_of(referent, self.target), align_of(referent, self.target))
        if tag == "array_type" and "DIFlagVector" not in node.get("flags", ""):
            type = self.value(base)
            for subrange in reversed(metadata.listed(node, "elements")):
                count = (subrange or {}).get("count", "")
                type = CArray(type, int(count) if count.isdigit() else 0)
            return type
        if tag == "enumeration_type" or tag in _RECORD_TAGS:
            if node["key"] not in self.named:
                self.named[node["key"]] = self._declare(node)
            return self.named[node["key"]]
        return _unknown("a vector" if tag == "array_type" else "a pointer to a member", node)

    def _basic(self, node: Node) -> CType:
        bits, encoding, name = int(node.get("size", 0)), node.get("encoding", "").removeprefix("DW_ATE_"), node["name"]
        if node["tag"] == "unspecified_type":
            return CPointer(None)
        if encoding == "boolean":
            return CScalar(BOOL)
        if encoding == "float" and name != "__bf16":
            is_x87 = name == "long double" and bits == 128 and self.target.arch == "x64"
            return CScalar(X87 if is_x87 else FLOATS[bits])
        if encoding == "complex_float" and bits <= 128:
            return _complex(FLOATS[bits // 2])
        if "BitInt" not in name and encoding.removesuffix("_char") in ("signed", "unsigned", "UTF"):
            return (Character if name == "char" else CScalar)(INTEGERS[bits], encoding.startswith("signed"))
        return _unknown(f"`{name}` of {bits} bits", node)

    def _declare(self, node: Node) -> Record | Enum:
        metadata = self.metadata
        own, alias = metadata.qualified(node), metadata.typedef_name(node)
        name = (own or alias) if self.is_cpp else (alias or own)
        if node["tag"] == "enumeration_type":
            base = self.value(metadata.get(node, "baseType"))
            members = [(each["name"], int(each["value"])) for each in metadata.listed(node, "elements") if each]
            return Enum(
                base if isinstance(base, CScalar) else CScalar(INTEGERS[32]), name, members, metadata.file_of(node)
            )
        flags = node.get("flags", "")
        record = Record(name, int(node.get("size", 0)) // 8)
        record.file = metadata.file_of(node)
        record.is_union = node["tag"] == "union_type"
        record.trivial = "DIFlagTypePassByReference" not in flags
        record.plain = "DIFlagNonTrivial" not in flags
        if "DIFlagFwdDecl" in flags:
            record.defect = f"`{name}` is incomplete"
        else:
            self._unfilled[record] = node
        return record

    def _fill(self, record: Record) -> None:
        node = self._unfilled.pop(record, None)
        if node is None:
            return
        fields = []
        for member in filter(None, self.metadata.listed(node, "elements")):
            flags = member.get("flags", "")
            if member["kind"] == "DISubprogram":
                is_special = member["name"] in (node.get("name", "").partition("<")[0], "operator=")
                record.plain &= not is_special
            if member["tag"] not in ("member", "inheritance") or "DIFlagStaticMember" in flags:
                continue
            is_public = (
                "DIFlagPublic" in flags if node["tag"] == "class_type" else not re.search("Private|Protected", flags)
            )
            record.plain &= is_public and member["tag"] == "member"
            record.requested_align = max(record.requested_align, int(member.get("align", 0)) // 8)
            if "DIFlagVirtual" not in flags:
                fields.append(self._field(record, member))
        record.fields = tuple(fields)
        record.align = self.alignments.get(node["key"]) or int(node.get("align", 0)) // 8 or self._alignment(record)

    def _field(self, record: Record, member: Node) -> CField:
        base = self.metadata.get(member, "baseType")
        type, spelling = self.value(base), self.metadata.spell(base)
        name, bit = member.get("name", "(base)" if member["tag"] == "inheritance" else ""), int(member.get("offset", 0))
        if "DIFlagBitField" in member.get("flags", ""):
            width, unit = int(member["size"]), size_of(type, self.target)
            offset = bit // (8 * unit) * unit
            if bit + width > 8 * (offset + unit) or offset + unit > record.size:
                offset = bit // 8
                type = CArray(CScalar(I8, False), (bit + width + 7) // 8 - offset)
            field = BitField(name, offset, type)
            field.shift, field.width = bit - 8 * offset, width
            record.spellings[field] = f"{spelling} : {width}"
            return field
        held = type
        while isinstance(held, CArray):
            held = held.element
        if spelling.endswith("[]"):
            record.defect = f"`{record.name}` ends in an array of unknown length"
        elif isinstance(held, Record) and held.defect:
            record.defect = held.defect
        plain_field = CField(name, bit // 8, type)
        record.spellings[plain_field] = spelling
        return plain_field

    def _alignment(self, record: Record) -> int:
        members = [(field.offset, align_of(field.type, self.target)) for field in record.fields]
        align = max([record.requested_align, *(align for _, align in members)])
        while record.size % align or any(offset % min(align, natural) for offset, natural in members):
            align //= 2
        return align


def unescape(text: str) -> bytes:
    """The bytes of an LLVM string."""
    return re.sub(
        rb"\\(\\|[0-9A-F]{2})", lambda found: b"\\" if found[1] == b"\\" else bytes([int(found[1], 16)]), text.encode()
    )


def _unknown(description: str, node: Node) -> Record:
    record = Record("", int(node.get("size", 0)) // 8, f"{description} is not supported")
    record.align = min(record.size & -record.size, 16) or 1
    return record


def _complex(type: Type) -> Record:
    """Every convention here passes a complex number as the struct of its two parts."""
    size = type.bits // 8
    record = Record(f"complex_{type.name}", 2 * size)
    record.align = size
    record.fields = (CField("real", 0, CScalar(type)), CField("imaginary", size, CScalar(type)))
    record.spellings = dict.fromkeys(record.fields, {2: "_Float16", 4: "float", 8: "double"}[size])
    return record
