"""Loads a library that was just built into this process, with C types from its IR."""

from __future__ import annotations

import ctypes
import sys
from typing import TYPE_CHECKING, Any

from larva.ir.types import CArray, CRecord, CScalar, CType, Prototype
from larva.objfile import read_exports
from larva.source import LarvaError
from larva.toolchain.files import Scratch

if TYPE_CHECKING:
    from collections.abc import Callable, Iterator

    from larva.driver.options import Input, Options
    from larva.driver.product import Product

_INPUT = 1
_SIGNED = {"i8": ctypes.c_int8, "i16": ctypes.c_int16, "i32": ctypes.c_int32, "i64": ctypes.c_int64}
_UNSIGNED = {"i8": ctypes.c_uint8, "i16": ctypes.c_uint16, "i32": ctypes.c_uint32, "i64": ctypes.c_uint64}
_OTHERS = {
    **dict.fromkeys(("bool", "i1"), ctypes.c_bool),
    **dict.fromkeys(("f32", "float"), ctypes.c_float),
    **dict.fromkeys(("f64", "double"), ctypes.c_double),
    **dict.fromkeys(("ptr", "ref"), ctypes.c_void_p),
    "void": None,
}


class Library:
    """The exports of loaded code, as attributes or by `[name]`. A record's type is in `argtypes` or `restype`."""

    def __init__(self, exports: dict[str, Callable[..., Any]]) -> None:
        self.__dict__.update(exports)

    def __getitem__(self, name: str) -> Any:
        return self.__dict__[name]

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"there is no export `{name}`; the library has {', '.join(self) or 'none'}")

    def __iter__(self) -> Iterator[str]:
        return iter(self.__dict__)

    def __repr__(self) -> str:
        return f"<larva.Library {', '.join(self)}>"


class _Unsupported(Exception):
    """ctypes has nothing for this type."""


def load_library(product: Product, options: Options) -> Library:
    try:
        library = _open(product, options.file_name)
    except OSError as error:
        raise LarvaError(f"cannot load {options.file_name}: {error}") from None
    converter = _Converter()
    spelled = {name: types for given in options.inputs_of("llvm") for name, types in _llvm_signatures(given)}
    prototypes = _c_prototypes(options) | product.prototypes
    exports: dict[str, Callable[..., Any]] = {}
    for name in read_exports(product.main_file):
        try:
            if name in prototypes:
                result, *parameters = converter.signature(prototypes[name])
            elif name in spelled:
                result, *parameters = (_scalar(spelling) for spelling in spelled[name])
            else:
                continue  # data, or code of unknown type
            # With flags for its parameters, ctypes refuses surplus arguments instead of passing them on.
            exports[name] = ctypes.CFUNCTYPE(result, *parameters)((name, library), ((_INPUT,),) * len(parameters))
        except _Unsupported as error:
            exports[name] = _refusal(f"`{name}` cannot be called from Python: ctypes cannot pass {error}")
    return Library(exports)


def _open(product: Product, file_name: str) -> ctypes.CDLL:
    if sys.platform != "win32":
        with Scratch() as scratch:
            return ctypes.CDLL(scratch.write(file_name, product.main_file))
    import _ctypes
    import atexit
    import os

    for folder in product.library_folders:
        os.add_dll_directory(folder)
    scratch = Scratch().__enter__()  # Windows cannot remove a DLL while it is loaded
    atexit.register(scratch.__exit__)
    library = ctypes.CDLL(scratch.write(file_name, product.main_file))
    atexit.register(_ctypes.FreeLibrary, library._handle)
    return library


def _refusal(message: str) -> Callable[..., Any]:
    def refuse(*arguments: object) -> None:
        raise LarvaError(message)

    return refuse


def _llvm_signatures(given: Input) -> Iterator[tuple[str, list[str]]]:
    """The result and parameter types of each definition. clang has accepted the module, so parsing it here is safe."""
    from llvmlite import binding

    data = given.read()
    is_text = not given.path.lower().endswith(".bc")
    module = binding.parse_assembly(data.decode("utf-8-sig")) if is_text else binding.parse_bitcode(data)
    for function in module.functions:
        if not function.is_declaration:
            yield function.name, [str(type) for type in function.global_value_type.elements]


def _c_prototypes(options: Options) -> dict[str, Prototype]:
    """The types of the functions that the C sources define."""
    prototypes: dict[str, Prototype] = {}
    for given in options.inputs_of("c"):
        from larva.interop.c_header import read_header

        prototypes |= {
            function.symbol: function.prototype for function in read_header(given.path, options.target).functions
        }
    return prototypes


def _scalar(spelling: str, signed: bool = True) -> Any:
    table: dict[str, Any] = {**(_SIGNED if signed else _UNSIGNED), **_OTHERS}
    if spelling not in table:
        raise _Unsupported(spelling)
    return table[spelling]


class _Converter:
    """Makes one ctypes class per record, so that one export's result can be passed to another."""

    def __init__(self) -> None:
        self._records: dict[tuple[str, int], Any] = {}

    def signature(self, prototype: Prototype) -> list[Any]:
        parameters = prototype.parameters[: prototype.fixed_count]
        return [self._convert(prototype.result) if prototype.result else None, *map(self._convert, parameters)]

    def _convert(self, type: CType) -> Any:
        if isinstance(type, CScalar):
            return _scalar(type.type.name, type.signed)
        if isinstance(type, CArray):
            return self._convert(type.element) * type.count
        if (type.name, type.size) not in self._records:
            self._records[type.name, type.size] = self._record(type)
        return self._records[type.name, type.size]

    def _record(self, record: CRecord) -> Any:
        fields = [(field.name, self._convert(field.type)) for field in record.fields]
        made: Any = type(record.name, (ctypes.Structure,), {"_fields_": fields})
        offsets = [getattr(made, field.name).offset for field in record.fields]
        if ctypes.sizeof(made) != record.size or offsets != [field.offset for field in record.fields]:
            raise _Unsupported(f"{record.name} by value, which is packed or has overlapping fields")
        return made
