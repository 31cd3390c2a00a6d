"""Adds the functions through which the runtime starts a program or library.

i64 larva_entry(i64, i64, i64, i64)      runs the initializer and the entry; a float argument is an f64's bits
f64 larva_entry_f64(i64, i64, i64, i64)  the same, for an entry that gives a float
i64 larva_entry_info()                   see `_information`
i32 larva_main()                         the exit code; only if there is nothing to parse or print
void larva_initialize()                  in a library, instead of all those
"""

from __future__ import annotations

from larva.ir import BOOL, F64, I32, I64, Builder, Entry, Function, Instr, Signature, Type, c_signature, constant, ops
from larva.passes import heap
from larva.passes.program import Program
from larva.source import LarvaError

_KINDS = {"none": 0, "signed": 1, "unsigned": 2, "bool": 3, "float": 4, "exit": 5}
_READS_COMMAND_LINE, _NOTHING_TRACES, _COUNTS_REFERENCES = 1 << 16, 1 << 17, 1 << 18
_ARGUMENTS = (I64,) * 4


def add_entry_wrappers(program: Program) -> None:
    module = program.module
    entry = module.entry
    if program.settings.library:
        builder = _begin(program, "larva_initialize", c_signature(()))
        _initialize(program, builder)
        _end(builder)
    elif entry:
        builder = _begin(program, "larva_entry_info", c_signature((), I64))
        _end(builder, constant(I64, _information(program, entry)))
        wrapper = _add_wrapper(program, entry, "larva_entry", I64)
        _add_wrapper(program, entry, "larva_entry_f64", F64)
        if not entry.parameters and entry.reads_command_line and entry.result in ("none", "exit"):
            wrapper.attributes.add("noinline")  # it stays in the object anyway
            builder = _begin(program, "larva_main", c_signature((), I32))
            _end(builder, builder.resize(builder.call(wrapper, *[constant(I64, 0)] * 4), I32, signed=True))
    module.entry = module.initializer = None


def _information(program: Program, entry: Entry) -> int:
    """Bits 0-7 count the parameters, 8-15 give the result's kind and 16-18 are flags.

    From bit 32 each parameter has a byte: its kind, and from the fourth bit the logarithm of its size.
    """
    bits = len(entry.parameters) | _KINDS[entry.result] << 8
    if entry.reads_command_line:
        bits |= _READS_COMMAND_LINE
    if program.settings.memory != "tracing" or not heap.needs_collector(program.module):
        bits |= _NOTHING_TRACES
    if program.settings.memory == "refcount":
        bits |= _COUNTS_REFERENCES
    for index, (kind, type) in enumerate(zip(entry.parameters, entry.function.signature.parameters, strict=True)):
        bits |= (_KINDS[kind] | type.size(8).bit_length() - 1 << 3) << 32 + 8 * index
    return bits


def _add_wrapper(program: Program, entry: Entry, name: str, type: Type) -> Function:
    builder = _begin(program, name, c_signature(_ARGUMENTS, type))
    result = constant(type, 0)
    if type.is_float == (entry.result == "float"):
        _initialize(program, builder)
        pairs = zip(builder.function.parameters, entry.function.signature.parameters, strict=False)
        call = builder.call(entry.function, *[_argument(builder, bits, wanted) for bits, wanted in pairs])
        if entry.result == "float":
            result = call if call.type is F64 else builder.emit(ops.FCONVERT, F64, [call])
        elif entry.result != "none":
            result = builder.resize(call, I64, signed=entry.result in ("signed", "exit"))
    _end(builder, result)
    return builder.function


def _argument(builder: Builder, bits: Instr, type: Type) -> Instr:
    if type is BOOL:
        return builder.compare(ops.NE, bits, constant(I64, 0))
    if type.is_integer:
        return builder.resize(bits, type, signed=True)
    number = builder.emit(ops.BITCAST, F64, [bits])
    return number if type is F64 else builder.emit(ops.FCONVERT, type, [number])


def _initialize(program: Program, builder: Builder) -> None:
    if program.module.initializer:
        builder.call(program.module.initializer)


def _begin(program: Program, name: str, signature: Signature) -> Builder:
    if name in program.module.functions or name in program.module.globals:
        raise LarvaError(f"the name `{name}` is reserved for the start-up code")
    return Builder(program.module.add_function(name, signature))


def _end(builder: Builder, *results: Instr) -> None:
    builder.ret(*results)
    builder.finish()
