"""The default toolchain: clang and the linkers inside the `ziglang` package, for every target from any host."""

from __future__ import annotations

import os

from larva.toolchain import clang, zig
from larva.toolchain.link import IMPORT_LIBRARY_NAME, MAP_NAME, Link, Toolchain

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.targets import Target
    from larva.toolchain.files import Scratch
    from larva.toolchain.objects import Recipe

_DYNAMIC_LINKERS = {"x64": "/lib64/ld-linux-x86-64.so.2", "arm64": "/lib/ld-linux-aarch64.so.1"}
_BARE_SCRIPT = b"SECTIONS { /DISCARD/ : { *(.comment) *(.eh_frame) } } INSERT AFTER .text;"


class Bundled(Toolchain):
    def __init__(self, target: Target) -> None:
        self.target = target

    def c_recipe(self, path: str, flags: Sequence[str]) -> Recipe:
        return clang.c_recipe(path, self.target, flags, hosted=True)

    def run_linker(self, link: Link, scratch: Scratch) -> None:
        command = _COMMANDS[self.target.object_format](link, scratch)
        zig.run_zig(command, "cannot link", scratch.path("zig"))
        if link.wants_map and self.target.os == "macos":
            from larva.objfile.read_macho import addresses
            from larva.toolchain.files import read_file

            lines = [f"{address:016x} {name}\n" for address, name in addresses(read_file(link.output_path(scratch)))]
            scratch.write(MAP_NAME, "".join(lines).encode())


def _elf_command(link: Link, scratch: Scratch) -> list[str]:
    command = ["ld.lld", "--threads=1", "--gc-sections", "--icf=safe" if link.has_foreign_code else "--icf=all"]
    command += ["--build-id=none", "-z", "noexecstack", *link.flags, "-o", link.output_path(scratch)]
    if link.is_library:
        command += ["-shared", "-soname=" + link.file_name, "-Bsymbolic", "--no-undefined"]
        command.append("--version-script=" + link.write_version_script(scratch))
    elif link.c_library:
        command += ["--dynamic-linker=" + _DYNAMIC_LINKERS[link.target.arch], "--allow-shlib-undefined"]
    else:
        command += ["-static", "-z", "norelro"]
    if link.c_library:
        command += ["--eh-frame-hdr", "-z", "now", "--hash-style=gnu", "--as-needed"]
    if link.entry:
        command.append("--entry=" + link.entry)
    if not link.debug:
        command.append("--strip-debug")
    if link.is_bare:
        command += ["--strip-all", "--no-rosegment", "--script=" + scratch.write("bare", _BARE_SCRIPT)]
    if link.wants_map:
        command.append("-Map=" + scratch.path(MAP_NAME))
    command += ["-rpath=" + path for path in link.run_paths]
    return command + shared_library_flags(link) + link.write_inputs(scratch)


def shared_library_flags(link: Link) -> list[str]:
    """Name each ELF library by folder and file, so that the image records no path for one that has no soname."""
    flags = []
    for library in link.shared:
        folder, name = os.path.split(os.path.abspath(library.name))
        flags += ["-L" + folder, "-l:" + name]
    return flags


def microsoft_link_flags(link: Link, scratch: Scratch) -> list[str]:
    """The flags that lld-link and Microsoft's linker share."""
    flags = ["-nologo", "-Brepro", "-machine:x64", "-incremental:no", "-opt:ref", "-opt:icf", "-manifest:no"]
    flags += [*link.flags, "-out:" + link.output_path(scratch), "-implib:" + scratch.path(IMPORT_LIBRARY_NAME)]
    flags += ["-dll", *("-export:" + name for name in link.exports)] if link.is_library else ["-subsystem:console"]
    if link.entry:
        flags.append("-entry:" + link.entry)
    if link.wants_map:
        flags.append("-map:" + scratch.path(MAP_NAME))
    return flags


def _coff_command(link: Link, scratch: Scratch) -> list[str]:
    command = ["lld-link", *microsoft_link_flags(link, scratch), "-nodefaultlib", "-threads:1", "-lldignoreenv"]
    if not link.entry:
        command.append("-noentry" if link.is_library else "-entry:mainCRTStartup")
        command += [f"-merge:{section}=.rdata" for section in (".ctora", ".ctors", ".ctorz")]
    if link.debug:
        command.append("-debug:dwarf")
    return command + link.write_inputs(scratch)


def _macho_command(link: Link, scratch: Scratch) -> list[str]:
    command = (
        ["build-lib", "-dynamic", "-install_name", "@rpath/" + link.file_name] if link.is_library else ["build-exe"]
    )
    command += ["-target", zig.zig_triple(link.target), "-OReleaseFast", "-lc", "-fno-compiler-rt", "-fno-ubsan-rt"]
    command += ["-fstrip", "-dead_strip", "-fno-each-lib-rpath", "--name", "image", *link.flags]
    for path in link.run_paths:
        command += ["-rpath", path]
    command += [os.path.abspath(library.name) for library in link.shared]
    return [*command, "-femit-bin=" + link.output_path(scratch), *link.write_inputs(scratch)]


def _wasm_command(link: Link, scratch: Scratch) -> list[str]:
    command = ["wasm-ld", "--threads=1", "--gc-sections", "--stack-first", "--fatal-warnings", *link.flags]
    command += ["-o", link.output_path(scratch), *("--export=" + name for name in link.exports)]
    if link.entry or link.is_library:
        command.append("--entry=" + link.entry if link.entry else "--no-entry")
    if not link.debug:
        command += ["--strip-all", "--compress-relocations"]
    if link.wants_map:
        command.append("-Map=" + scratch.path(MAP_NAME))
    return command + link.write_inputs(scratch)


_COMMANDS = {"elf": _elf_command, "coff": _coff_command, "macho": _macho_command, "wasm": _wasm_command}
