"""A build from top to bottom. Each part of the compiler is imported where it is first needed."""

from __future__ import annotations

import os

from larva.driver.linking import link_image
from larva.driver.native import NativeInputs
from larva.driver.product import Product
from larva.driver.signals import StopAtOnce
from larva.source import LarvaError, Report, SourceFile
from larva.toolchain import SUPPORT_FOLDER, cache
from larva.toolchain.clang import compile_generated
from larva.toolchain.objects import Object

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import ModuleType

    from larva import backend
    from larva.driver.options import Input, Options
    from larva.driver.timings import Timings
    from larva.ir import Module

_CODE_PREFIXES = {"antril": "AN", "brainfuck": "BF", "ir": "IR"}


def run_pipeline(options: Options, timed: Timings) -> Product:
    product = Product()
    native = NativeInputs(options, timed)
    product.dependencies = native.dependencies
    product.library_folders = native.run_folders

    # Under a `main` in C, the program is a library that happens to be linked in.
    is_library = options.dll or native.has_main
    sources: dict[str, SourceFile] = {}
    module = _translate(options, is_library, product, sources, timed)
    if options.check_only:
        if module is not None and options.memory == "arena":
            _run_passes(module, options, is_library, native, sources, timed)
        return product
    if module is None and options.emit:
        return _emitted(product, options, native.only_object())

    objects: list[Object] = []
    exports = native.exports if options.dll else []
    role = "entry main" if native.has_main else ""
    if module is not None:
        if options.emit == "ir":
            from larva.ir.printer import print_module

            return _emitted(product, options, print_module(module).encode())
        exports, role = _describe_interface(module, options, is_library, product, role)
        _run_passes(module, options, is_library, native, sources, timed)
        with timed("code generation"):
            generator, settings = back_end(options)
            if options.emit in ("llvm", "asm"):
                with StopAtOnce():
                    return _emitted(product, options, generator.emit_text(module, settings, options.emit).encode())
            objects = [Object.read(options.name, data) for data in generator.generate(module, settings, timed)]
        if options.emit == "obj":
            return _emitted(product, options, objects[0].data)

    with timed("link"):
        product.files = link_image(objects, native, exports, options, timed) | product.files
    if options.wants_loader:
        product.files[os.path.basename(options.output or "")] = _loader(options.file_name)
    product.details = details(options, f"exports {', '.join(exports) or 'nothing'}" if options.dll else role)
    return product


def _translate(
    options: Options, is_library: bool, product: Product, sources: dict[str, SourceFile], timed: Timings
) -> Module | None:
    """The IR of all the sources that have a front end here. None if there are none, or they were only checked."""
    groups = [options.inputs_of("antril"), *([given] for given in options.inputs_of("brainfuck", "ir"))]
    modules = []
    for group in groups:
        if group:
            report = Report(_CODE_PREFIXES[group[0].kind])
            with timed("front end"):
                module = _run_front_end(group, report, options, is_library, sources, timed)
            report.raise_if_errors()
            product.warnings += report.diagnostics
            modules += [module] if module else []
    if len(modules) > 1:
        from larva.driver.merge import merge_modules

        return merge_modules(modules)
    return modules[0] if modules else None


def _run_front_end(
    group: list[Input], report: Report, options: Options, library: bool, sources: dict[str, SourceFile], timed: Timings
) -> Module | None:
    first, target, name = group[0], options.target, options.name
    if first.kind == "antril":
        from larva import antril

        files = [source_of(given) for given in group]
        sources.update((file.path, file) for file in files)
        return antril.compile(
            files,
            report,
            target,
            name=name,
            library=library,
            debug=options.debug,
            cache_folder=library_cache(),
            check_only=options.check_only and not _checks_regions(options, files),
            timed=timed,
        )
    if first.kind == "brainfuck":
        from larva import brainfuck

        file = SourceFile(first.path, first.read().decode(errors="replace"))  # any bytes may be a comment
        return brainfuck.compile(file, report, target, name=name, **options.brainfuck)
    from larva.ir.parser import parse_module

    module = parse_module(source_of(first), report)
    if module is not None and module.target not in (None, target.name):
        raise LarvaError(f"{first.path} is laid out for {module.target}, not {target.name}")
    return module


def _checks_regions(options: Options, files: list[SourceFile]) -> bool:
    """The region check needs the IR, even under `--check`."""
    return options.memory == "arena" and any("region" in file.text for file in files)


def source_of(given: Input) -> SourceFile:
    return SourceFile.read(given.path) if given.data is None else SourceFile(given.path, given.data.decode())


def library_cache() -> str | None:
    try:
        return cache.folder_for(cache.key_of("library", __file__))
    except OSError:
        return None


def _describe_interface(
    module: Module, options: Options, is_library: bool, product: Product, role: str
) -> tuple[list[str], str]:
    """The exports and the entry, noted before the passes reshape them."""
    if not is_library:
        if module.entry is None and not options.emit:
            raise LarvaError(f"{options.name} has no entry: give it one, or build it with --dll")
        return [], f"entry {module.entry.function.name}" if module.entry else ""
    if not options.dll:
        return [], role
    exported = [function for function in module.functions.values() if function.exported]
    product.prototypes = {function.name: kind for function in exported if (kind := function.signature.prototype)}
    if options.output is not None:
        from larva.interop.header import write_header

        stem = os.path.splitext(options.file_name)[0]
        if options.target.os in ("linux", "macos"):
            stem = stem.partition(".so")[0].removeprefix("lib") or stem
        product.files[stem + ".h"] = write_header(module, options.target, stem).encode()
    return [function.name for function in exported], ""


def _run_passes(
    module: Module,
    options: Options,
    is_library: bool,
    native: NativeInputs,
    sources: dict[str, SourceFile],
    timed: Timings,
) -> None:
    with timed("passes"):
        from larva import passes

        settings = passes.Settings(
            options.target,
            options.optimization,
            options.backend,
            library=is_library,
            memory=options.memory,
            debug=options.debug,
            diagnostics=options.diagnostics,
            verify=options.verify,
            defined_symbols=native.defined_symbols,
            sources=sources,
        )
        passes.run(module, settings, timed, until="region check" if options.check_only else "")


def back_end(options: Options) -> tuple[ModuleType, backend.Settings]:
    from larva.backend import Settings

    settings = Settings(
        options.target,
        options.optimization,
        options.cpu,
        options.debug,
        options.dll,
        options.dump_folder,
        run_clang=compile_generated,
        one_object=options.emit == "obj",
    )
    if options.backend == "x64":
        from larva.backend import x64

        if options.cpu not in ("generic", "native"):  # it changes nothing here, but a wrong name is wrong everywhere
            from larva.backend.llvm.processors import choose_processor

            choose_processor(options.target, options.cpu)
        return x64, settings
    from larva.backend import llvm

    return llvm, settings


def _emitted(product: Product, options: Options, data: bytes) -> Product:
    product.files = {options.file_name: data}
    product.details = details(options, "object" if options.emit == "obj" else f"{options.emit} text")
    return product


def details(options: Options, role: str) -> str:
    return ", ".join(filter(None, [f"{options.backend} back end", f"O{options.optimization}", role]))


def _loader(module_name: str) -> bytes:
    import json

    from larva.toolchain.files import read_file

    template = read_file(os.path.join(SUPPORT_FOLDER, "loader.js"))
    return template.replace(b"const FILE = null;", f"const FILE = {json.dumps(module_name)};".encode())
