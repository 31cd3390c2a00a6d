"""Links the runtime library, and each image of a split program against it."""

from __future__ import annotations

import os

from larva import runtime as runtime_package
from larva.driver.linking import Chooser, read_map, run_path
from larva.runtime import Runtime
from larva.toolchain import cache, zig
from larva.toolchain.clang import c_recipe
from larva.toolchain.files import Scratch, read_file
from larva.toolchain.link import Link
from larva.toolchain.objects import Object, Selection, get_all, supplier_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.driver.native import NativeInputs
    from larva.driver.options import Options

RUNTIME_NAME = "larva_rt"
_FOLDER = os.path.join(runtime_package.FOLDER, "images")

# The runtime's files are those of an executable, but for these: the library starts the process when it is asked to,
# and its collector takes the roots of all images from the loader.
_LIBRARY_FLAGS = ("-fvisibility=default", "-Dmain=larva_start_process", "-Dlarva_roots=(*larva_joined_roots)")


class ImageLinker:
    __slots__ = ("_options", "_plain", "_runtime", "runtime_library")

    def __init__(self, options: Options, plain: NativeInputs) -> None:
        """`plain` has no inputs."""
        self._options = options
        self._plain = plain
        target = options.target
        self._runtime = Runtime(target, libc=target.os != "windows", diagnostics=options.diagnostics, threaded=True)
        self.runtime_library = self._link_runtime()

    def _link_runtime(self) -> Object:
        runtime, target = self._runtime, self._options.target
        paths = [runtime.source_of(symbol) for symbol in runtime.symbols() if not symbol.startswith("larva_bf_")]
        paths = [*runtime.roots, *paths, os.path.join(_FOLDER, "loader.c"), os.path.join(_FOLDER, "run.c")]
        flags = (*runtime.flags, *_LIBRARY_FLAGS)
        objects = get_all([c_recipe(path, target, flags) for path in dict.fromkeys(paths) if path])
        link = Link(target, target.library_name(RUNTIME_NAME), True, False, False)
        link.exports = sorted({name for each in objects for name in each.defined if name.isidentifier()})
        key = cache.key_of(
            [cache.digest(each.data) for each in objects],
            zig.STAMP,
            self._options.toolchain,
            cache.file_stamp(__file__),
        )
        data = cache.remember(key, lambda: self._run(link, objects, self._plain, None)[link.file_name])
        return Object(link.file_name, data, link.exports)

    def link(
        self, file_name: str, objects: list[Object], exports: list[str] | None, native: NativeInputs
    ) -> dict[str, bytes]:
        """The image and any map of it, by name. Without `exports` it is the executable."""
        options, target = self._options, self._options.target
        link = Link(target, file_name, exports is not None, options.debug, options.wants_map)
        link.exports = exports or []
        link.run_paths = ["@loader_path" if target.os == "macos" else "$ORIGIN"]
        link.run_paths += [run_path(folder, options) for folder in native.run_folders]
        if exports is None:
            objects = [*objects, c_recipe(os.path.join(_FOLDER, "start.c"), target, self._runtime.flags).get()]
            link.flags = self._runtime.link_flags
            link.entry = "larva_start" if target.os == "windows" else None
        return self._run(link, objects, native, self.runtime_library)

    def _run(self, link: Link, objects: list[Object], native: NativeInputs, runtime: Object | None) -> dict[str, bytes]:
        with Scratch() as scratch:
            shared = list(native.shared)
            if runtime:
                shared.insert(0, Object(scratch.write(runtime.name, runtime.data), b"", runtime.defined))
            _ImageChooser(link, objects, native, self._options).choose_beside(shared)
            native.toolchain.link(link, scratch)
            files = {link.file_name: read_file(link.output_path(scratch))}
            if link.wants_map:  # a library's keeps the extension, since `app.exe` may have an `App.dll`
                stem = link.file_name if link.is_library else os.path.splitext(link.file_name)[0]
                files[stem + ".map"] = read_map(scratch)
            return files


class _ImageChooser(Chooser):
    __slots__ = ()

    def choose_beside(self, shared: list[Object]) -> None:
        link, native, system = self._link, self._native, self._link.target.os
        link.archives = native.archives
        link.system_libraries = native.system_libraries
        link.has_foreign_code = bool(native.objects or native.archives)
        link.c_library = system != "windows"
        selection = Selection(self._given)
        suppliers = [supplier_of(native.members)]
        if system == "windows":
            from larva.toolchain.windows import imports_from

            suppliers += [imports_from(os.path.basename(library.name), library.defined) for library in shared]
            selection.complete(suppliers)
            self._add_windows_libraries(selection, suppliers)
        else:
            link.shared = shared
            suppliers.append(supplier_of(shared))
            selection.complete(suppliers)
            if system == "linux":
                self._add_c_library(selection, with_start=not link.is_library)
            self._add_helpers(selection, suppliers, beside_c_library=system == "macos")
        link.objects = selection.objects
