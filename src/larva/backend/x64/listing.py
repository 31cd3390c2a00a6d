"""Shows finished code as assembly, by decoding it. It is for reading: what it shows is what runs."""

from __future__ import annotations

import re

import iced_x86 as iced

from larva.objfile.write_contents import CODE, INDIRECT, Definition

_BYTES_PER_LINE = 16


def list_definitions(definitions: list[Definition]) -> str:
    formatter = iced.Formatter(iced.FormatterSyntax.INTEL)
    formatter.hex_prefix, formatter.hex_suffix, formatter.uppercase_hex = "0x", "", False
    formatter.space_after_operand_separator = formatter.rip_relative_addresses = True
    formatter.first_operand_char_index = 8
    lines = []
    for definition in definitions:
        remark = "" if definition.name.endswith(definition.source_name) else f"  ; {definition.source_name}"
        lines.append(f"{definition.name}:{remark}")
        lines += _code(definition, formatter) if definition.kind is CODE else _data(definition)
        lines.append("")
    return "\n".join(lines)


def _code(function: Definition, formatter: iced.Formatter) -> list[str]:
    instructions = list(iced.Decoder(64, function.data[: function.size]))
    symbols = {offset: (kind, name, addend) for offset, kind, name, addend in function.relocations}
    places = dict(function.lines)
    texts = {}
    targets = set()
    tables = []
    for instruction in instructions:
        text = formatter.format(instruction)
        field = next((offset for offset in range(instruction.ip, instruction.next_ip) if offset in symbols), None)
        if field is not None:
            kind, name, addend = symbols[field]
            addend += instruction.next_ip - field - 4
            name += ("@got" if kind == INDIRECT else "") + (f"{addend:+}" if addend else "")
            text = _with_address(text, name) if instruction.is_ip_rel_memory_operand else f"call    {name}"
        elif instruction.is_ip_rel_memory_operand:
            tables.append(instruction.ip_rel_memory_address)
            text = _with_address(text, f".L{tables[-1]:x}")
        elif instruction.op0_kind == iced.OpKind.NEAR_BRANCH64:
            targets.add(instruction.near_branch_target)
            text = f"{text.split()[0]:<8}.L{instruction.near_branch_target:x}"
        texts[instruction.ip] = text
    for table, end in zip(tables, [*tables[1:], len(function.data)], strict=False):
        entries = [
            table + int.from_bytes(function.data[at : at + 4], "little", signed=True) for at in range(table, end, 4)
        ]
        targets.update([table, *entries])
        texts[table] = "\n    ".join([f"dd      .L{entry:x} - .L{table:x}" for entry in entries])
    lines = []
    for offset, text in texts.items():
        if offset in targets:
            lines.append(f".L{offset:x}:")
        if offset in places:
            lines.append("    ; {}({},{})".format(*places[offset]))
        lines.append("    " + text)
    return lines


def _with_address(text: str, name: str) -> str:
    return re.sub(r"\[rip.*?\]", lambda _: f"[{name}]", text)


def _data(definition: Definition) -> list[str]:
    lines = []
    done = 0
    for offset, _, name, _ in [*definition.relocations, (definition.size, 0, "", 0)]:
        data = definition.data[done:offset].rstrip(b"\0")
        for start in range(0, len(data), _BYTES_PER_LINE):
            lines.append("    db      " + ", ".join([f"{byte:#04x}" for byte in data[start : start + _BYTES_PER_LINE]]))
        if done + len(data) < offset:
            lines.append(f"    db      {offset - done - len(data)} dup 0")
        if name:
            lines.append(f"    dq      {name}")
        done = offset + 8
    return lines
