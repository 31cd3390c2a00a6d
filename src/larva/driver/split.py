"""The build of a split program, or of its libraries alone, from top to bottom."""

from __future__ import annotations

import copy
import os

import larva
from larva import antril, passes
from larva.antril.split import SplitProgram
from larva.driver import pipeline
from larva.driver.lvo import Lvo
from larva.driver.native import NativeInputs
from larva.driver.product import Product
from larva.driver.split_linking import RUNTIME_NAME, ImageLinker
from larva.source import LarvaError, Report
from larva.toolchain import cache
from larva.toolchain.files import read_file
from larva.toolchain.objects import Object

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.driver.options import Options
    from larva.driver.timings import Timings
    from larva.ir import Module
    from larva.ir.image import Image


def build_images(options: Options, timed: Timings) -> Product:
    product = Product()
    target, release = options.target, _release()
    native = NativeInputs(options, timed)
    if native.has_main:
        raise LarvaError("a split program starts at an Antril `Main`, not at a `main` in C")
    product.dependencies, product.library_folders = native.dependencies, native.run_folders
    given = [(each.path, Lvo.parse(each.read(), each.path)) for each in options.inputs_of("interface")]
    for path, lvo in given:
        _check_fit(path, lvo, options, release)
    interfaces = [lvo.interface for _, lvo in given]

    report = Report("AN")
    with timed("front end"):
        files = [pipeline.source_of(each) for each in options.inputs_of("antril")]
        program = SplitProgram(files, interfaces, report, pipeline.library_cache(), options.split)
        names = [*(interface.name for interface in interfaces), *program.new_names]
        _check_names(names, options)
        _check_requirements(
            given, dict.fromkeys(program.new_names, "") | {each.name: each.digest for each in interfaces}
        )
        program.check(needs_main=not (options.libraries_only or options.check_only))
        report.raise_if_errors()
        product.warnings = [each for each in report.diagnostics if each.span.file in files]
        if options.check_only:
            return product
        images = program.lower(target, options.name, options.debug, with_executable=not options.libraries_only)
    if not images:
        raise LarvaError("there is nothing to make a library of: the sources declare nothing")
    digests = {interface.name: interface.digest for interface in (*interfaces, *program.new_interfaces)}
    _check_requirements(given, digests)

    plain = NativeInputs(_without_native_inputs(options), timed)
    with timed("runtime"):
        linker = ImageLinker(options, plain)
    user_of_objects = _user_of_objects(images, native)
    for module, image in images:
        image.stamp = f"{release} {options.backend}"
        image.libraries = [(name, target.library_name(name), digest) for name, digest in digests.items()]
        inputs = native if user_of_objects in (None, image) else _only_shared(native)
        file_name = target.library_name(image.name) if image.name else options.file_name
        objects = _compile(module, image, inputs, options, timed)
        exports = [function.name for function in module.functions.values() if function.exported]
        with timed("link"):
            product.files |= linker.link(file_name, objects, exports if image.name else None, inputs)
    for interface in program.new_interfaces:
        requires = {name: digest for name, digest in digests.items() if name != interface.name}
        product.files[interface.name + ".lvo"] = Lvo(
            interface, target.name, options.backend, release, requires
        ).to_bytes()
    product.files[linker.runtime_library.name] = linker.runtime_library.data
    for path, lvo in () if options.libraries_only else given:
        _copy_library(os.path.join(os.path.dirname(path), target.library_name(lvo.interface.name)), options, product)
    product.details = pipeline.details(options, f"{len(names)} {'library' if len(names) == 1 else 'libraries'}")
    return product


def _release() -> str:
    """Images share the standard library's classes, so they must agree on its text as well as on the compiler."""
    folder = os.path.join(os.path.dirname(antril.__file__), "library")
    paths = [
        os.path.join(parent, name) for parent, _, names in os.walk(folder) for name in names if name.endswith(".ant")
    ]
    return f"{larva.__version__}+{cache.key_of(sorted(map(cache.file_digest, paths)))[:12]}"


def _check_fit(path: str, lvo: Lvo, options: Options, release: str) -> None:
    if lvo.release != release:
        raise LarvaError(f"{path} was built by Larva {lvo.release}, and this is {release}: build the library again")
    if lvo.target != options.target.name:
        raise LarvaError(f"{path} was built for {lvo.target}, not {options.target.name}")
    if lvo.backend != options.backend:
        raise LarvaError(f"{path} was built with --backend {lvo.backend}, so what uses it must be too")


def _check_names(names: list[str], options: Options) -> None:
    """Some file systems do not tell capitals apart."""
    taken = {options.target.library_name(RUNTIME_NAME)}
    if not options.libraries_only:
        taken.add(options.file_name.casefold())
    for name in names:
        file_name = options.target.library_name(name)
        if file_name.casefold() in taken:
            raise LarvaError(f"two parts of the program would be {file_name}: give one .lvo file or source for it")
        taken.add(file_name.casefold())


def _check_requirements(given: list[tuple[str, Lvo]], digests: dict[str, str]) -> None:
    """An empty digest is one that is not known yet."""
    for path, lvo in given:
        for name, digest in lvo.requires.items():
            if name not in digests:
                raise LarvaError(f"{path} was built with the library {name}: add {name}.lvo to the command")
            if digests[name] not in ("", digest):
                raise LarvaError(f"the interface of {name} has changed since {path} was built: build that again")


def _without_native_inputs(options: Options) -> Options:
    plain = copy.copy(options)
    plain.inputs, plain.libraries = [], ()
    return plain


def _only_shared(native: NativeInputs) -> NativeInputs:
    shared = copy.copy(native)
    shared.objects, shared.archives, shared.members = [], [], []
    return shared


def _user_of_objects(images: list[tuple[Module, Image]], native: NativeInputs) -> Image | None:
    """The image that the C objects and archives go into. Their variables must exist once, so there is only one."""
    defined = {name for each in (*native.objects, *native.members) for name in each.defined}
    users = [image for module, image in images if not defined.isdisjoint(module.functions)]
    if len(users) > 1:
        first, second = (image.name or "the program" for image in users[:2])
        raise LarvaError(f"both {first} and {second} call the C code of this build: link that as a shared library")
    return users[0] if users else images[-1][1] if defined else None


def _compile(module: Module, image: Image, native: NativeInputs, options: Options, timed: Timings) -> list[Object]:
    with timed("passes"):
        settings = passes.Settings(
            options.target,
            options.optimization,
            options.backend,
            debug=options.debug,
            diagnostics=options.diagnostics,
            verify=options.verify,
            defined_symbols=native.defined_symbols,
            image=image,
        )
        passes.run(module, settings, timed)
    with timed("code generation"):
        generator, generation = pipeline.back_end(options)
        generation.library = bool(image.name)
        return [Object.read(module.name, data) for data in generator.generate(module, generation, timed)]


def _copy_library(path: str, options: Options, product: Product) -> None:
    try:
        data = read_file(path)
    except OSError as error:
        raise LarvaError(f"cannot read {path}, which belongs beside its .lvo file: {error.strerror}") from None
    product.dependencies.append((path, cache.digest(data)))
    folders = (os.path.realpath(os.path.dirname(each)) for each in (path, options.output or ""))
    if options.output is None or len(set(folders)) > 1:
        product.files[os.path.basename(path)] = data
