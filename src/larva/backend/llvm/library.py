"""LLVM itself: the shared library in the llvmlite package.

It is called directly because importing `llvmlite.binding` takes longer than compiling a small program. The functions
are those of the pinned llvmlite version. Each compilation has a context of its own, so threads need no lock.
"""

from __future__ import annotations

import ctypes
import os
from _thread import allocate_lock
from ctypes import c_bool, c_char_p, c_int, c_size_t, c_void_p

import llvmlite
from llvmlite.utils import get_library_name

from larva.backend.llvm.flags import LLVM_OPTIONS, relocation_model
from larva.source import LarvaError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from larva.backend import Settings
    from larva.backend.llvm.processors import Processor

# Without the first option LLVM would verify while parsing, and end the process on a fault.
_OPTIONS = ("-disable-auto-upgrade-debug-info", *LLVM_OPTIONS)

_ARGUMENT_TYPES: dict[str, Any] = {"p": c_void_p, "s": c_char_p, "i": c_int, "b": c_bool, "z": c_size_t, "-": None}
# A letter for the result, then one for each parameter.
_PROTOTYPES = {
    "ContextCreate": "p",
    "ContextDispose": "-p",
    "CopyStringRepOfTargetData": "-pp",
    "CreatePassBuilder": "ppp",
    "CreatePipelineTuningOptions": "p",
    "CreateTargetMachine": "ppsssissiis",
    "CreateTargetMachineData": "pp",
    "DisposeMemoryBuffer": "-p",
    "DisposeNewModulePassManger": "-p",
    "DisposePassBuilder": "-p",
    "DisposePipelineTuningOptions": "-p",
    "DisposeString": "-p",
    "DisposeTargetData": "-p",
    "DisposeTargetMachine": "-p",
    "GetBufferSize": "zp",
    "GetBufferStart": "pp",
    "GetHostCPUFeatures": "ip",
    "GetHostCPUName": "-p",
    "GetProcessTriple": "-p",
    "GetTargetFromTriple": "psp",
    "InitializeAllAsmPrinters": "-",
    "InitializeAllTargetInfos": "-",
    "InitializeAllTargetMCs": "-",
    "InitializeAllTargets": "-",
    "PTOSetLoopInterleaving": "-pb",
    "PTOSetLoopUnrolling": "-pb",
    "PTOSetLoopVectorization": "-pb",
    "PTOSetSLPVectorization": "-pb",
    "ParseAssembly": "ppsp",
    "PrintModuleToString": "-pp",
    "RunNewModulePassManager": "-ppp",
    "SetCommandLine": "-ss",
    "TargetMachineEmitToMemory": "pppip",
    "VerifyModule": "bpp",
    "buildPerModuleDefaultPipeline": "ppi",
}

_functions: dict[str, Any] = {}
_loading = allocate_lock()


def _load() -> None:
    path = os.path.join(os.path.dirname(llvmlite.__file__), "binding", get_library_name())
    try:
        library = ctypes.CDLL(path)
    except OSError as error:
        raise LarvaError(f"cannot load LLVM: {error}") from None
    functions = {}
    for name, letters in _PROTOTYPES.items():
        function = functions[name] = library["LLVMPY_" + name]
        function.restype = _ARGUMENT_TYPES[letters[0]]
        function.argtypes = [_ARGUMENT_TYPES[letter] for letter in letters[1:]]
    for part in ("TargetInfos", "Targets", "TargetMCs", "AsmPrinters"):
        functions["InitializeAll" + part]()
    for option in _OPTIONS:
        functions["SetCommandLine"](b"larva", option.encode())
    _functions.update(functions)


def _call(name: str, *arguments: object) -> Any:
    with _loading:
        if not _functions:
            _load()
    return _functions[name](*arguments)


def _call_for_text(name: str, *arguments: object) -> tuple[Any, bytes]:
    """Call a function whose last parameter receives a string: its result, and that string."""
    address = c_char_p()
    result = _call(name, *arguments, ctypes.byref(address))
    text = address.value
    if text is not None:
        _call("DisposeString", address)
    return result, text or b""


def host() -> tuple[str, str, str]:
    """This machine's triple, its processor's name and its features."""
    triple, name, features = (
        _call_for_text(query)[1].decode() for query in ("GetProcessTriple", "GetHostCPUName", "GetHostCPUFeatures")
    )
    return triple, name, ",".join(sorted(features.split(",")))


class Compilation:
    """One module on its way through LLVM. Use it in a `with` statement, which frees LLVM's memory."""

    __slots__ = ("_context", "_level", "_machine", "_module", "_triple")

    def __init__(self, settings: Settings, processor: Processor) -> None:
        self._level = settings.optimization
        self._triple = triple = settings.target.triple.encode()
        target, _ = _call_for_text("GetTargetFromTriple", triple)
        relocation = relocation_model(settings.target).encode()
        name, features = processor.name.encode(), processor.features.encode()
        self._machine = _call(
            "CreateTargetMachine", target, triple, name, features, self._level, relocation, b"default", 0, 0, b""
        )
        self._context = _call("ContextCreate")
        self._module = None

    def __enter__(self) -> Compilation:
        return self

    def __exit__(self, *exception: object) -> None:
        _call("ContextDispose", self._context)
        _call("DisposeTargetMachine", self._machine)

    def parse(self, text: bytes) -> None:
        """Read and verify a module: LLVM would end the process on a malformed one."""
        data = _call("CreateTargetMachineData", self._machine)
        _, layout = _call_for_text("CopyStringRepOfTargetData", data)
        _call("DisposeTargetData", data)
        header = b'target datalayout = "%s"\ntarget triple = "%s"\n' % (layout, self._triple)
        self._module, problem = _call_for_text("ParseAssembly", self._context, header + text)
        if self._module:
            _, problem = _call_for_text("VerifyModule", self._module)
        if problem:
            raise LarvaError("LLVM refuses the module: " + problem.decode(errors="replace").strip())

    def optimize(self) -> None:
        if self._level == 0:
            return
        tuning = _call("CreatePipelineTuningOptions")
        for choice in ("LoopInterleaving", "LoopUnrolling", "LoopVectorization", "SLPVectorization"):
            _call("PTOSet" + choice, tuning, self._level >= 2)
        builder = _call("CreatePassBuilder", self._machine, tuning)
        passes = _call("buildPerModuleDefaultPipeline", builder, self._level)
        _call("RunNewModulePassManager", passes, self._module, builder)
        _call("DisposeNewModulePassManger", passes)
        _call("DisposePassBuilder", builder)
        _call("DisposePipelineTuningOptions", tuning)

    def text(self) -> bytes:
        return _call_for_text("PrintModuleToString", self._module)[1]

    def assembly(self) -> bytes:
        return self._emit(as_object=False)

    def object_file(self) -> bytes:
        return self._emit(as_object=True)

    def _emit(self, as_object: bool) -> bytes:
        buffer, problem = _call_for_text("TargetMachineEmitToMemory", self._machine, self._module, as_object)
        if not buffer:
            raise LarvaError("LLVM cannot emit the module: " + problem.decode(errors="replace").strip())
        content = ctypes.string_at(_call("GetBufferStart", buffer), _call("GetBufferSize", buffer))
        _call("DisposeMemoryBuffer", buffer)
        return content
