"""Compiling C and LLVM IR with the bundled clang. It runs as a process, so nothing that it meets can end ours."""

from __future__ import annotations

import os
import time
from functools import partial

from larva.targets import host_name
from larva.toolchain import cache, zig
from larva.toolchain.files import Scratch
from larva.toolchain.objects import Object, Recipe
from larva.toolchain.process import ToolError, in_parallel

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.targets import Target

_HEADER_FOLDERS = {
    "linux-x64": ("x86-linux-gnu", "generic-glibc", "x86-linux-any", "any-linux-any"),
    "linux-arm64": ("aarch64-linux-gnu", "generic-glibc", "aarch64-linux-any", "any-linux-any"),
    "windows-x64": ("any-windows-any",),
    "macos-x64": ("any-darwin-any",),
    "macos-arm64": ("any-darwin-any",),
    "wasm": ("wasm-wasi-musl", "generic-musl"),
}
_HOSTED_FLAGS = {
    "linux": (f"-D__GLIBC_MINOR__={zig.GLIBC_MINOR_VERSION}",),
    "windows": (
        "-target",
        "x86_64-w64-windows-gnu",
        "-D_UCRT",
        "-D__USE_MINGW_ANSI_STDIO=0",
    ),  # the headers are MinGW's
}
_HOST_HEADER_FOLDERS = ("/usr/local/include", "/usr/include", "/usr/include/{}-linux-gnu", "/opt/homebrew/include")
_FREESTANDING_FLAGS = ("-O2", "-ffreestanding", "-fvisibility=hidden", "-Wall", "-Wextra")
_BITCODE_MAGICS = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
_CHANGED_WHILE_COMPILING = "changed"  # equals no digest, so the result is never taken for current


def target_flags(target: Target, hosted: bool) -> list[str]:
    flags = ["-target", target.triple, "-nostdinc", "-isystem", zig.library_path("include")]
    if hosted:
        flags += _HOSTED_FLAGS.get(target.os, ())
        for folder in _HEADER_FOLDERS[target.name]:
            flags += ["-isystem", zig.library_path("libc", "include", folder)]
        if target.name == host_name() and target.os != "windows":  # for the headers of installed libraries
            for folder in _HOST_HEADER_FOLDERS:
                flags += ["-idirafter", folder.format(zig.ARCHITECTURES[target.arch])]
    return flags


def header_in_use(path: str, target: Target) -> str:
    """The bundled copy of a header of the machine's C library, whose inner includes the machine's would not fit."""
    for installed in reversed(_HOST_HEADER_FOLDERS):
        prefix = installed.format(zig.ARCHITECTURES[target.arch]) + "/"
        for folder in _HEADER_FOLDERS[target.name] if path.startswith(prefix) else ():
            bundled = zig.library_path("libc", "include", folder, path.removeprefix(prefix))
            if os.path.isfile(bundled):
                return bundled
    return path


def code_flags(target: Target, hosted: bool = False) -> list[str]:
    """What makes an object fit for any of our links, and lets the linker drop its unused parts."""
    flags = ["-fno-stack-protector", "-fno-ident", "-ffp-contract=off"]
    if not (hosted and target.os == "windows"):  # split like this, MinGW objects lose their unwind tables in lld-link
        flags += ["-ffunction-sections", "-fdata-sections"]
    if target.os == "windows":
        flags.append("-mno-incremental-linker-compatible")  # leaves out the time
    if target.os in ("linux", "macos"):
        flags.append("-fPIC")
    if target.name == "linux-arm64":
        flags.append("-mno-outline-atomics")
    return flags


def c_recipe(path: str, target: Target, flags: Sequence[str], hosted: bool = False) -> Recipe:
    """How to compile a C file. Its object stays current for as long as the file and every header that it read do."""
    source = os.path.abspath(path)
    own_flags = [*(() if hosted else _FREESTANDING_FLAGS), *flags]

    def make() -> tuple[bytes, cache.Dependencies]:
        started = time.time_ns()
        with Scratch() as scratch:
            command = ["clang", *target_flags(target, hosted), *code_flags(target, hosted)]
            command += [*own_flags, *_hide_folder(os.path.dirname(source))]
            command += ["-MD", "-MF", scratch.path("read"), "-MT", "o", "-c", "-o", scratch.path("o")]
            zig.run_zig([*command, "-x", "c", source], f"cannot compile {path}")
            return scratch.read("o"), dependencies_in(scratch.read("read"), source, started)

    settings = (target_flags(target, hosted), code_flags(target, hosted), own_flags, cache.processor_for(flags))
    return Recipe(path, cache.key_of("c", zig.STAMP, source, settings), make)


def compile_freestanding(path: str, target: Target, flags: Sequence[str] = ()) -> Object:
    return c_recipe(path, target, flags).get()


def compile_llvm(name: str, module: bytes, target: Target, flags: Sequence[str]) -> bytes:
    """An object from LLVM text or bitcode."""
    if not module.startswith(_BITCODE_MAGICS):  # unnamed, the module would put its temporary path in the object
        module = b'source_filename = "module" ' + module.removeprefix(b"\xef\xbb\xbf")
    with Scratch() as scratch:
        source = scratch.write("module.ll", module)
        command = ["clang", "-target", target.triple, *code_flags(target), *flags, "-fverify-intermediate-code"]
        command += ["-Wno-override-module", "-fno-crash-diagnostics", "-c", "-o", scratch.path("o"), "-x", "ir", source]
        try:
            zig.run_zig(command, "")
        except ToolError as error:
            reason = error.output.partition("PLEASE submit a bug report")[0].replace(source, name).strip()
            raise ToolError(f"cannot compile {name}", reason or error.output) from None
        return scratch.read("o")


def compile_generated(flags: list[str], texts: list[bytes]) -> list[bytes]:
    """An object for each text from the LLVM back end, made side by side. `flags` are those of `clang -cc1`."""
    with Scratch() as scratch:
        paths = [scratch.write(f"{number}.ll", text) for number, text in enumerate(texts)]
        commands = [["clang", "-cc1", *flags, path, "-o", "-"] for path in paths]
        failure = "internal error in code generation: LLVM cannot compile the module"
        return in_parallel([partial(zig.run_zig, command, failure) for command in commands])


def _hide_folder(folder: str) -> list[str]:
    """Keep the places of the source and the toolchain out of `__FILE__` and debug information."""
    return [f"-ffile-prefix-map={folder}=.", f"-ffile-prefix-map={zig.FOLDER}=zig", "-fdebug-compilation-dir=."]


def dependencies_in(rule: bytes, source: str, started: int) -> cache.Dependencies:
    """The files in a Make rule from clang, and those whose appearance beside the source would hide one of them."""
    import re

    words = re.findall(r"(?:\\[ #]|\S)+", re.sub(r"\\\r?\n", " ", os.fsdecode(rule)))[1:]
    paths = [os.path.abspath(re.sub(r"\\([ #])|\$(\$)", r"\1\2", word)) for word in words]
    folder = os.path.dirname(source)
    hiders = [os.path.join(folder, os.path.basename(path)) for path in paths]
    dependencies = []
    for path in dict.fromkeys([source, *paths, *hiders]):
        if not path.startswith(zig.FOLDER):  # the toolchain's own files are covered by its stamp
            digest = cache.file_digest(path)
            has_changed = started <= cache.file_stamp(path)[2] <= time.time_ns()
            dependencies.append((path, _CHANGED_WHILE_COMPILING if has_changed else digest))
    return dependencies
