"""Decides what goes into an image: the program, then whatever defines the symbols that are still missing."""

from __future__ import annotations

import os

from larva.driver.native import MAIN_NAMES, NativeInputs
from larva.runtime import THREADED_SYMBOLS, Runtime
from larva.source import LarvaError
from larva.toolchain import SUPPORT_FOLDER
from larva.toolchain.clang import c_recipe
from larva.toolchain.files import Scratch, read_file
from larva.toolchain.link import IMPORT_LIBRARY_NAME, MAP_NAME, Link
from larva.toolchain.objects import Selection, get_all, supplier_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.driver.options import Options
    from larva.driver.timings import Timings
    from larva.toolchain.objects import Object, Recipe, Supplier

_LINKER_SYMBOLS = (
    *("_GLOBAL_OFFSET_TABLE_", "__ehdr_start", "__executable_start", "__dso_handle", "__start_", "__stop_"),
    *("__init_array_", "__preinit_array_", "__fini_array_", "__bss_start", "__ImageBase", "__heap_base", "__heap_end"),
    *("__data_end", "__global_base", "__stack_low", "__stack_high", "__wasm_call_ctors", "__memory_base"),
)


def link_image(
    program: list[Object], native: NativeInputs, exports: list[str], options: Options, timed: Timings
) -> dict[str, bytes]:
    """The image and the files that go beside it, by name."""
    target = options.target
    link = Link(target, options.file_name, options.dll, options.debug, options.wants_map)
    link.exports = exports
    link.archives = native.archives
    link.system_libraries = native.system_libraries
    link.has_foreign_code = bool(native.objects or native.archives)
    link.is_bare = not options.debug and options.inputs_of("brainfuck") == options.inputs
    link.run_paths = [run_path(folder, options) for folder in native.run_folders]
    if target.os != "windows" or native.toolchain.supplies_system_libraries:
        link.shared = native.shared
    with timed("runtime"):
        Chooser(link, program, native, options).choose()

    stem = os.path.splitext(link.file_name)[0]
    with timed("linker"), Scratch() as scratch:
        native.toolchain.link(link, scratch)
        files = {link.file_name: read_file(link.output_path(scratch))}
        if options.dll and os.path.exists(scratch.path(IMPORT_LIBRARY_NAME)):
            files[stem + ".lib"] = scratch.read(IMPORT_LIBRARY_NAME)
        if options.wants_map:
            files[stem + ".map"] = read_map(scratch)
    return files


def read_map(scratch: Scratch) -> bytes:
    """The linker's map, without the temporary folder's name."""
    return scratch.read(MAP_NAME).replace(os.fsencode(scratch.folder + os.sep), b"")


def run_path(folder: str, options: Options) -> str:
    """Relative to the image, so that a project's folder can move and its bytes do not depend on where it is."""
    if options.output is None or options.target.os == "windows":
        return folder
    origin = "@loader_path" if options.target.os == "macos" else "$ORIGIN"
    relative = os.path.relpath(os.path.realpath(folder), os.path.dirname(os.path.realpath(options.output)))
    return f"{origin}/{relative.replace(os.sep, '/')}".removesuffix("/.")


class Chooser:
    """Fills in a link's objects, entry and flags, and whether it takes the C library."""

    __slots__ = ("_given", "_has_program", "_is_threaded", "_link", "_native", "_options", "_uses_system")

    def __init__(self, link: Link, program: list[Object], native: NativeInputs, options: Options) -> None:
        self._link = link
        self._native = native
        self._options = options
        self._given = [*program, *native.objects]
        self._has_program = bool(program) or any("larva_entry" in given.defined for given in native.objects)
        self._is_threaded = any(symbol in given.undefined for given in program for symbol in THREADED_SYMBOLS)
        self._uses_system = native.toolchain.supplies_system_libraries

    def choose(self) -> None:
        link = self._link
        selection = self._select(self._starts_with_c_library())
        if link.target.os == "linux" and not link.c_library and self._leftovers(selection):
            selection = self._select(c_library=True)
        link.objects = selection.objects

    def _starts_with_c_library(self) -> bool:
        """Whether the C library starts the process. A Linux program may also turn out to need it for a symbol."""
        system = self._link.target.os
        if system == "linux":
            is_hosted = self._native.has_main or self._link.is_library or bool(self._native.shared)
            return is_hosted or self._uses_system or self._is_threaded
        return system == "macos" or self._native.has_main or (system == "windows" and self._options.with_crt)

    def _select(self, c_library: bool) -> Selection:
        link, native, target = self._link, self._native, self._link.target
        is_library = link.is_library or native.has_main
        runtime = Runtime(
            target,
            libc=c_library,
            library=is_library,
            diagnostics=self._options.diagnostics,
            threaded=self._is_threaded,
            memory=self._options.memory,
        )
        selection = Selection(self._given)
        link.c_library = c_library
        link.flags = runtime.link_flags
        link.entry = runtime.entry if self._has_program and not native.has_main else None
        if self._has_program:
            roots = list(runtime.roots)
            if native.has_main and target.os in ("windows", "wasi"):
                roots.append(os.path.join(SUPPORT_FOLDER, "start_program.c"))
            for root in get_all([c_recipe(path, target, runtime.flags) for path in roots]):
                selection.add(root)
        elif not is_library and "_start" not in selection.defined:
            raise LarvaError("there is nothing to run: no input defines `main`; add one, or build with --dll")

        def from_runtime(symbol: str) -> Recipe | None:
            path = runtime.source_of(symbol) if self._has_program or not c_library else None
            return c_recipe(path, target, runtime.flags) if path else None

        suppliers = [supplier_of(native.members), self._shared_libraries(), from_runtime]
        selection.complete(suppliers)
        if target.os == "windows":
            self._add_windows_libraries(selection, suppliers)
        elif target.os == "wasi":
            self._add_wasi_libraries(selection, suppliers)
        else:
            if target.os == "linux" and c_library and not self._uses_system:
                self._add_c_library(selection, with_start=not link.is_library and "_start" not in selection.defined)
            self._add_helpers(selection, suppliers, beside_c_library=target.os == "macos" or self._uses_system)
        return selection

    def _shared_libraries(self) -> Supplier:
        if self._link.shared or not self._native.shared:
            return supplier_of(self._link.shared)
        from larva.toolchain.windows import imports_from

        each = [imports_from(os.path.basename(library.name), library.defined) for library in self._native.shared]
        return lambda symbol: next(filter(None, (supply(symbol) for supply in each)), None)

    def _add_windows_libraries(self, selection: Selection, suppliers: list[Supplier]) -> None:
        from larva.toolchain import windows

        link = self._link
        names = (*link.system_libraries, *windows.SYSTEM_LIBRARIES)
        if self._uses_system:
            self._add_helpers(selection, suppliers, beside_c_library=True)
            link.c_library |= link.has_foreign_code or not self._has_program
            return
        if not link.entry and not link.is_library and "mainCRTStartup" not in selection.defined:
            selection.missing.add("mainCRTStartup")
        suppliers = [*suppliers, *(windows.SystemLibrary(name, link.target).supply for name in names)]
        selection.complete(suppliers)
        if link.c_library or link.has_foreign_code:
            suppliers.append(windows.universal_c_runtime(link.target))
            selection.complete(suppliers)
        self._add_helpers(selection, suppliers)
        selection.complete([*suppliers, windows.universal_c_runtime(link.target)])
        imports = windows.import_library(list(filter(windows.is_import_record, selection.objects)))
        link.archives = [*link.archives, imports]
        selection.objects = [given for given in selection.objects if not windows.is_import_record(given)]

    def _add_wasi_libraries(self, selection: Selection, suppliers: list[Supplier]) -> None:
        if not self._leftovers(selection) and not self._link.c_library:
            return
        from larva.toolchain.helpers import compiler_helpers, webassembly_maths

        target = self._link.target
        suppliers = [*suppliers, compiler_helpers(target, beside_c_library=False), webassembly_maths(target)]
        selection.complete(suppliers)
        if self._link.c_library or (self._leftovers(selection) and self._link.has_foreign_code):
            if "main" in selection.defined and selection.defined.isdisjoint(MAIN_NAMES[1:]):
                selection.add(c_recipe(os.path.join(SUPPORT_FOLDER, "wasi_main.c"), target, ()).get())
            self._add_c_library(selection, with_start=self._link.c_library)
            selection.complete(suppliers)

    def _add_c_library(self, selection: Selection, with_start: bool) -> None:
        from larva.toolchain.c_libraries import CLibrary

        library = CLibrary(self._link.target)
        if with_start:
            selection.add(library.start)
        selection.complete([supplier_of(library.members)])
        used = {member.name for member in selection.objects}
        self._link.archives = [*self._native.archives, *(part for part in library.parts if part.name in used)]

    def _add_helpers(self, selection: Selection, suppliers: list[Supplier], beside_c_library: bool = False) -> None:
        if self._leftovers(selection):
            from larva.toolchain.helpers import compiler_helpers

            selection.complete([*suppliers, compiler_helpers(self._link.target, beside_c_library)])

    @staticmethod
    def _leftovers(selection: Selection) -> list[str]:
        return [symbol for symbol in selection.missing if not symbol.startswith(_LINKER_SYMBOLS)]
