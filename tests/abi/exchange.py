"""Generates programs in which Larva's code and a C compiler's call each other, and C checks every byte that arrives.

For each signature, both sides have a callee and a caller. A caller takes its arguments from `given`, a callee puts
them in `seen` and takes its result from `given`, and the caller puts that in `seen`. Narrow integers are widened first,
so that a missing extension shows.
"""

import random

from llvmlite import ir as llvm

from larva.abi import size_of
from larva.abi.layout import scalars_in
from larva.interop.llvm_calls import CFunction
from larva.interop.llvm_types import value_type
from larva.ir import BOOL, I32, I64, Builder, CScalar, Entry, Global, Layout, Module, Signature, address_of, c_signature

SLOT = 64
CHECKER = """
static int differs(const unsigned char *given, const unsigned char *matters, int size) {
    int found = 0;
    for (int at = 0; at < size; at++) {
        found |= matters[at] && seen[at] != given[at];
        ((volatile unsigned char *)seen)[at] = 0xEE;
    }
    return found;
}
"""


def describe_failure(signatures, prototypes, code):
    """What the number that `exchange` returns means."""
    index, c_called = divmod(code - 1, 2)
    return f"{'C called Larva' if c_called else 'Larva called C'}: {signatures.function(prototypes[index], 'f')}"


def is_narrow(type):
    return isinstance(type, CScalar) and type.type.is_integer and type.type.bits < 64


def c_side(signatures, prototypes):
    """C text that defines `int exchange(void)`, which returns 0 if all went well."""
    lines = [*signatures.definitions, f"_Alignas(16) unsigned char seen[{17 * SLOT}];", CHECKER]
    checks = []
    for index, prototype in enumerate(prototypes):
        given, matters = _bytes_of(prototype, signatures.target, random.Random(index))
        lines.append(f"_Alignas(16) const unsigned char given{index}[] = {{{','.join(map(str, given))},0}};")
        lines.append(f"static const unsigned char matters{index}[] = {{{','.join(map(str, matters))},0}};")
        lines += _c_functions(signatures, prototype, index)
        check = f"if (differs(given{index}, matters{index}, {len(given)})) return"
        checks.append(f"our_call{index}(); {check} {2 * index + 1};")
        if prototype.fixed_count is None:
            checks.append(f"c_call{index}(); {check} {2 * index + 2};")
    return "\n".join([*lines, "int exchange(void) {", *checks, "return 0; }\n"])


def _bytes_of(prototype, target, generator):
    """Random values in slots, the result's last; and which of those bytes are not padding."""
    given, matters = bytearray(), bytearray()
    for type in filter(None, (*prototype.parameters, prototype.result)):
        value, mask = bytearray(generator.randbytes(SLOT)), bytearray(SLOT)
        for offset, scalar in scalars_in(type, target):
            size = size_of(scalar, target)
            mask[offset : offset + size] = b"\1" * size
            value[offset] &= 1 if scalar.type is BOOL else 0xFF
        if is_narrow(type):
            number = int.from_bytes(value[: size_of(type, target)], "little", signed=type.signed)
            value[:8], mask[:8] = number.to_bytes(8, "little", signed=True), b"\1" * 8
        given += value
        matters += mask
    return given, matters


def _c_functions(signatures, prototype, index):
    def take(type, name, slot):
        return (
            f"{signatures.declare(type, name)}; __builtin_memcpy(&{name}, given{index} + {slot * SLOT}, sizeof {name});"
        )

    def put(type, name, slot):
        declared = "long long kept" if is_narrow(type) else signatures.declare(type, "kept")
        if not isinstance(type, CScalar):
            return f"__builtin_memcpy(seen + {slot * SLOT}, &{name}, sizeof {name});"
        return f"{{ {declared} = {name}; __builtin_memcpy(seen + {slot * SLOT}, &kept, sizeof kept); }}"

    parameters, result, fixed = list(enumerate(prototype.parameters)), prototype.result, prototype.fixed_count
    yield f"void our_call{index}(void);"
    yield signatures.function(prototype, f"c_callee{index}") + " {"
    if fixed is not None:
        yield f"__builtin_va_list rest; __builtin_va_start(rest, a{fixed - 1});"
        for slot, type in parameters[fixed:]:
            yield f"{signatures.declare(type, f'a{slot}')} = __builtin_va_arg(rest, {signatures.declare(type)});"
        yield "__builtin_va_end(rest);"
    yield from (put(type, f"a{slot}", slot) for slot, type in parameters)
    yield f"{take(result, 'result', len(parameters))} return result; }}" if result else "}"
    if fixed is None:
        yield signatures.function(prototype, f"our_callee{index}") + ";"
        yield f"static void c_call{index}(void) {{"
        yield from (take(type, f"a{slot}", slot) for slot, type in parameters)
        call = f"our_callee{index}({', '.join(f'a{slot}' for slot, _ in parameters)});"
        yield (
            f"{signatures.declare(result, 'result')} = {call} {put(result, 'result', len(parameters))}"
            if result
            else call
        )
        yield "}"


def larva_side(prototypes, target):
    """An IR module whose entry prints what `exchange` returns. Every other call goes through a pointer."""
    module = Module("exchange", target.name)

    def external(name):
        variable = module.add_global(Global(name, Layout(17 * SLOT, 16)))
        variable.external = True
        return address_of(variable)

    def define(name, signature):
        function = module.add_function(name, signature)
        function.exported = True
        return Builder(function)

    def take(builder, type, given, slot):
        if isinstance(type, CScalar):
            return builder.load(type.type, given, slot * SLOT)
        return builder.offset(given, slot * SLOT)

    def put(builder, type, value, slot):
        if isinstance(type, CScalar):
            builder.store(seen, builder.resize(value, I64, type.signed) if is_narrow(type) else value, slot * SLOT)
        else:
            builder.copy(builder.offset(seen, slot * SLOT), value, Layout(type.size, 1))

    seen = external("seen")
    for index, prototype in enumerate(prototypes):
        given, result, last = external(f"given{index}"), prototype.result, len(prototype.parameters)
        signature = c_signature(prototype.parameters, result, prototype.fixed_count)
        has_record_result = bool(result) and not isinstance(result, CScalar)

        builder = define(f"our_call{index}", c_signature(()))
        arguments = [builder.slot(Layout(result.size, result.align))] if has_record_result else []
        arguments += [take(builder, type, given, slot) for slot, type in enumerate(prototype.parameters)]
        callee = module.add_function(f"c_callee{index}", signature)
        if index % 2:
            call = builder.call_indirect(signature, address_of(callee), *arguments)
        else:
            call = builder.call(callee, *arguments)
        if result:
            put(builder, result, arguments[0] if has_record_result else call, last)
        builder.ret()
        builder.finish()

        if prototype.fixed_count is None:
            builder = define(f"our_callee{index}", signature)
            received = builder.function.parameters
            for slot, type in enumerate(prototype.parameters):
                put(builder, type, received[slot + has_record_result], slot)
            if has_record_result:
                builder.copy(received[0], take(builder, result, given, last), Layout(result.size, 1))
            builder.ret(*([take(builder, result, given, last)] if signature.results else []))
            builder.finish()

    main = module.add_function("main", Signature((), (I32,)))
    builder = Builder(main)
    builder.ret(builder.call(module.add_function("exchange", c_signature((), I32))))
    builder.finish()
    module.entry = Entry(main, (), "signed", reads_command_line=False)
    return module


def llvmlite_side(prototypes, target):
    """The same callers and callees, written with the helpers for llvmlite."""
    module = llvm.Module()
    module.triple = target.triple
    byte, wide = llvm.IntType(8), llvm.IntType(64)

    def at(builder, variable, slot):
        address = builder.gep(variable, [wide(0), wide(slot * SLOT)])
        address.type = llvm.PointerType()
        return address

    def take(builder, type, given, slot):
        return builder.load(at(builder, given, slot), typ=value_type(type, target), align=1)

    def put(builder, type, value, slot):
        if is_narrow(type):
            value = (builder.sext if type.signed else builder.zext)(value, wide)
        builder.store(value, at(builder, seen, slot), align=1)

    seen = llvm.GlobalVariable(module, llvm.ArrayType(byte, 0), "seen")
    for index, prototype in enumerate(prototypes):
        given = llvm.GlobalVariable(module, llvm.ArrayType(byte, 0), f"given{index}")
        result, last = prototype.result, len(prototype.parameters)
        body = CFunction(module, f"our_call{index}", c_signature(()).prototype, target).define()
        callee = CFunction(module, f"c_callee{index}", prototype, target)
        arguments = [take(body.builder, type, given, slot) for slot, type in enumerate(prototype.parameters)]
        value = callee.call(body.builder, *arguments, through=callee.declare() if index % 2 else None)
        if result:
            put(body.builder, result, value, last)
        body.ret()
        if prototype.fixed_count is None:
            body = CFunction(module, f"our_callee{index}", prototype, target).define()
            for slot, type in enumerate(prototype.parameters):
                put(body.builder, type, body.arguments[slot], slot)
            body.ret(take(body.builder, result, given, last) if result else None)
    return module
