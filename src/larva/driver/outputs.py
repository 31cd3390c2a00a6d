"""Putting a build's files where they belong. A failure leaves every earlier file as it was."""

from __future__ import annotations

import os

from larva.source import LarvaError
from larva.toolchain import cache
from larva.toolchain.files import read_file, replace_files

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.driver.options import Options
    from larva.driver.product import Product

_SOURCE_EXTENSIONS = (".ant", ".b", ".bf", ".c")


def write_outputs(product: Product, options: Options, depfile: str | None = None) -> None:
    assert options.output is not None
    folder = os.path.dirname(options.output)
    files = {os.path.join(folder, name): data for name, data in product.files.items()}
    executable = None if options.emit else next(iter(files))
    read = [given.path for given in options.inputs if given.data is None]
    read += [path for path, digest in product.dependencies if digest]
    if depfile is not None:
        if any(os.path.realpath(depfile) == os.path.realpath(path) for path in files):
            raise LarvaError(f"--depfile {depfile} is also an output of this build")
        files[depfile] = _make_rule(options.output, read)
    _refuse_to_overwrite(list(files), read)

    regular = []
    try:
        for path, data in files.items():
            if os.path.exists(path) and not os.path.isfile(path):  # such as /dev/null, which must not be replaced
                with open(path, "wb") as device:
                    device.write(data)
            else:
                regular.append((os.path.realpath(path), data, path == executable))
                os.makedirs(os.path.dirname(regular[-1][0]), exist_ok=True)
        replace_files(regular)
    except OSError as error:
        raise LarvaError(f"cannot write {error.filename or path}: {error.strerror}") from None


def place_for_running(product: Product) -> str:
    """The main file's path in the cache. The files' contents name their folder, so no running program is replaced."""
    digests = {name: cache.digest(data) for name, data in product.files.items()}
    folder = cache.folder_for(cache.key_of(digests), sum(map(len, product.files.values())))
    for name, data in product.files.items():
        path = os.path.join(folder, name)
        if cache.file_digest(path) != digests[name] or not os.access(path, os.X_OK):
            replace_files([(path, data, True)])
    return os.path.join(folder, next(iter(product.files)))


def _refuse_to_overwrite(outputs: list[str], inputs: list[str]) -> None:
    for output in filter(os.path.exists, outputs):
        for source in filter(os.path.exists, inputs):
            if os.path.samefile(output, source):
                raise LarvaError(f"the output {output} would overwrite the input {source}; choose another with -o")
        if output.lower().endswith(_SOURCE_EXTENSIONS):  # as from `-o *.ant`
            raise LarvaError(f"the output {output} would overwrite a source file; choose another with -o")
        if output.endswith(".h") and os.path.isfile(output) and b"Written by Larva" not in read_file(output)[:80]:
            raise LarvaError(f"the output {output} would overwrite a header that Larva did not write; use -o")


def _make_rule(target: str, prerequisites: list[str]) -> bytes:
    """One rule in the part of Make's syntax that Ninja reads too."""

    def escape(path: str) -> str:
        return path.replace(os.sep, "/").replace("$", "$$").replace("#", "\\#").replace(" ", "\\ ")

    here = os.path.join(os.getcwd(), "")
    names = dict.fromkeys(escape(path.removeprefix(here)) for path in prerequisites)
    return os.fsencode(escape(target) + ":" + "".join(f" \\\n  {name}" for name in names) + "\n")
