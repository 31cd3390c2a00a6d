"""Writes the C header of a shared library."""

from __future__ import annotations

import re

from larva.interop.c_text import INCLUDES, Declarations, identifier
from larva.ir.module import Module
from larva.targets import Target


def write_header(module: Module, target: Target, name: str) -> str:
    """The text of `NAME.h`, which declares the module's exports for C and C++."""
    exports = [function for function in module.functions.values() if function.exported]
    declarations = Declarations(target, frozenset(function.name for function in exports))
    lines = []
    for function in exports:
        symbol = function.name
        c_name = identifier(symbol)
        while c_name != symbol and c_name in module.functions:
            c_name += "_"
        line = declarations.declare(function.signature.prototype, c_name)
        if c_name != symbol:
            escaped = "".join(
                chr(byte) if chr(byte).isalnum() and byte < 128 else f"\\{byte:03o}" for byte in symbol.encode()
            )
            line += f' __asm__("{"_" if target.os == "macos" else ""}{escaped}")'
        lines.append(line + ";\n")
    guard = "LARVA_" + re.sub(r"[^A-Z0-9]", "_", name.upper()) + "_H"
    sections = [
        f"/* Written by Larva for {target.name}. */\n#ifndef {guard}\n#define {guard}\n",
        INCLUDES,
        '#ifdef __cplusplus\nextern "C" {\n#endif\n',
        declarations.records(),
        "".join(lines),
        "#ifdef __cplusplus\n}\n#endif\n",
        "#endif\n",
    ]
    return "\n".join(filter(None, sections))
