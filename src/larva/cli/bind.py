"""larva bind"""

from __future__ import annotations

import os
import sys

from larva.cli.headers import HEADER_OPTIONS, header_flags
from larva.cli.options import Command, Option
from larva.objfile import read_exports
from larva.source import LarvaError
from larva.targets import TARGETS, find_target, host_target
from larva.toolchain import find_library
from larva.toolchain.files import read_file, replace_files

COMMAND = Command(
    "bind",
    "LIBRARY HEADER.h [-o API.ant] | --list LIBRARY",
    "Write Antril bindings for what a C header declares and a library exports. LIBRARY is a path, or a name as for -l.",
    [
        Option("--list", "only print the library's exports, sorted, one a line"),
        Option("-o", "write the bindings to this file instead of standard output", "API.ant"),
        Option("--target", "read the header for this target (default: this machine)", "T", TARGETS),
        Option("--namespace", "put the bindings in this namespace", "NAME"),
        Option("--import-name", "what each [Import] calls the library", "NAME"),
        Option("-L", "also look for the library in this folder", "DIR"),
        *HEADER_OPTIONS,
    ],
)


def main(arguments: list[str]) -> int:
    parsed = COMMAND.parse(arguments)
    if len(parsed.words) != (1 if parsed.has("--list") else 2):
        raise COMMAND.error("--list takes one library" if parsed.has("--list") else "a library and a header are needed")
    target_name, namespace, output = parsed.get("--target"), parsed.get("--namespace"), parsed.get("-o")
    if namespace and not all(part.isidentifier() for part in namespace.split(".")):
        raise COMMAND.error(f"`{namespace}` is not the name of a namespace")
    target = find_target(target_name) if target_name else host_target()
    library = find_library(parsed.words[0], target, parsed.all("-L"))
    data = read_file(library)
    exports = read_exports(data, library)
    if parsed.has("--list"):
        sys.stdout.writelines(name + "\n" for name in exports)
        return 0

    from larva.interop.bindings import Bindings
    from larva.interop.c_header import CPP_SUFFIXES, read_header
    from larva.interop.libraries import import_name

    header, symbols = parsed.words[1], set(exports)
    if header.endswith(CPP_SUFFIXES):
        raise LarvaError(f'{header} is C++: bind a C header that declares the library\'s `extern "C"` functions')
    if output and os.path.realpath(output) in map(os.path.realpath, (library, header)):
        raise LarvaError(f"the output {output} would overwrite an input")
    declared = read_header(header, target, header_flags(parsed), symbols=symbols)
    bindings = Bindings(declared, parsed.get("--import-name") or import_name(library, data, target), symbols, target)
    text = bindings.text(os.path.basename(header), namespace)
    if output:
        replace_files([(output, text.encode(), False)])
    else:
        sys.stdout.buffer.write(text.encode())
    summary = [f"{output or header} ({bindings.function_count} functions, {len(bindings.skipped)} names skipped)"]
    summary += [f"  skipped {name}: {reason}" for name, reason in bindings.skipped.items()]
    print(*summary, sep="\n", file=sys.stdout if output else sys.stderr)
    return 0
