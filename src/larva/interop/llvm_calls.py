"""Declares, calls and defines C functions in an `llvmlite.ir` module, placing their arguments as C does.

Every C value is one LLVM value: a struct is an LLVM struct with an element for each member. A C++ class that must not
be moved is its address.
"""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence
from typing import Any

from llvmlite import ir

from larva.abi import BYVAL, DIRECT, IGNORED, IN_PLACE, INDIRECT, Passing, Placement, classify
from larva.abi.layout import round_up
from larva.interop.c_header import read_header
from larva.interop.debug_types import Record
from larva.interop.llvm_types import LLVMType, c_type_of, parse_type, value_type
from larva.ir.types import CArray, CRecord, CType, Prototype
from larva.source import LarvaError, closest
from larva.targets import Target, find_target, host_target

Value = Any  # llvmlite has no annotations
IRBuilder = Any

_POINTER = ir.PointerType()


class CDeclarations:
    """The functions and types that the C text `source` declares, for use in `module`.

    `target` names the target; by default it is the host. The module's triple is set to match.
    """

    def __init__(self, module: Any, source: str, target: str | None = None, *, cpp: bool = False) -> None:
        self.module = module
        self.target = find_target(target) if target else host_target()
        module.triple = self.target.triple
        with tempfile.TemporaryDirectory() as folder:
            path = os.path.join(folder, "declarations.h")
            with open(path, "w", encoding="utf-8") as file:
                file.write(source)
            self._header = read_header(path, self.target, ["-I", os.getcwd()], is_cpp=cpp)

    def type(self, name: str) -> LLVMType:
        """The LLVM type of the struct, union or enum with this name."""
        types = {type.name: type for type in self._header.types if type.name}
        return value_type(_look_up("type", name, types), self.target)

    def function(self, name: str) -> CFunction:
        """The function with this name, or for a C++ overload this symbol."""
        functions = {key: each for each in self._header.functions for key in (each.symbol, each.name)}
        if sum(each.name == name for each in self._header.functions) > 1:
            symbols = ", ".join(each.symbol for each in self._header.functions if each.name == name)
            raise LarvaError(f"`{name}` is overloaded: name one of {symbols}")
        function = _look_up("function", name, functions)
        return CFunction(self.module, function.symbol, function.prototype, self.target)


class CFunction:
    """A C function of `module`. It is declared there when it is first called, defined or has its address taken."""

    def __init__(self, module: Any, symbol: str, prototype: Prototype, target: Target) -> None:
        for type in (*prototype.parameters, prototype.result):
            if isinstance(type, Record) and type.defect:
                raise LarvaError(f"cannot call `{symbol}`: {type.defect}")
        self.module = module
        self.symbol = symbol
        self.prototype = prototype
        self.target = target
        self.placement = placement = classify(prototype, target)
        parameters = [parse_type(type) for type, _ in placement.llvm_parameters(fixed_only=True)]
        self.llvm_type = ir.FunctionType(
            parse_type(placement.llvm_result), parameters, placement.fixed_count is not None
        )

    def declare(self) -> Value:
        """The `ir.Function`, which is also the pointer to give to C as a callback."""
        function = self.module.globals.get(self.symbol)
        if function is None:
            function = ir.Function(self.module, self.llvm_type, self.symbol)
            function.return_value.attributes = _Attributes(self.placement.llvm_result_attributes)
            for argument, (_, attributes) in zip(function.args, self.placement.llvm_parameters(True), strict=True):
                argument.attributes = _Attributes(attributes)
        elif getattr(function, "ftype", None) != self.llvm_type:
            raise LarvaError(f"the module already has a `{self.symbol}` of another type")
        return function

    def call(self, builder: IRBuilder, *arguments: Value, through: Value = None, into: Value = None) -> Value:
        """Call the function, or the pointer `through` to one of its type, and give its result.

        A record argument may also be given by its address. A result that must not be moved is built at `into`.
        """
        placement, values = self._placed(builder, arguments)
        result = placement.result
        operands = [_send(builder, *pair, self.target) for pair in zip(placement.parameters, values, strict=True)]
        if (result.mode is IN_PLACE) != (into is not None):
            raise LarvaError(f"`{self.symbol}` {'needs' if into is None else 'takes no'} `into` for its result")
        if result.by_address:
            into = _temporary(builder, result) if into is None else into
            operands.insert(placement.result_position, [into])
        if through is None:
            callee = self.declare()
        else:
            callee = ir.FormattedConstant(_POINTER, through.get_reference())
            callee.function_type = self.llvm_type
        call = builder.call(callee, [operand for parts in operands for operand in parts])
        call.arg_attributes = {
            index: _Attributes(attributes)
            for index, (_, attributes) in enumerate(placement.llvm_parameters())
            if attributes
        }
        if result.type is None:
            return None
        parts = [builder.extract_value(call, index) for index in (0, 1)] if len(result.parts) == 2 else [call]
        return _receive(builder, result, [into] if result.by_address else parts, self.target)

    def define(self) -> CBody:
        """Start the function's body."""
        function = self.declare()
        if function.blocks:
            raise LarvaError(f"`{self.symbol}` is already defined")
        return CBody(function, self.placement, self.target)

    def _placed(self, builder: IRBuilder, arguments: Sequence[Value]) -> tuple[Placement, list[Value]]:
        """The placement of one call, and its arguments with the variadic ones promoted."""
        prototype = self.prototype
        fixed = prototype.parameters[: prototype.fixed_count]
        if len(arguments) < len(fixed) or (len(arguments) > len(fixed) and prototype.fixed_count is None):
            raise LarvaError(f"`{self.symbol}` takes {len(fixed)} arguments, but is given {len(arguments)}")
        values, types = list(arguments[: len(fixed)]), list(fixed)
        for value in arguments[len(fixed) :]:
            if isinstance(value.type, ir.IntType) and value.type.width < 32:
                raise LarvaError(f"an {value.type} after `...` must first be extended to i32, by its sign or by zeros")
            if isinstance(value.type, ir.FloatType):
                value = builder.fpext(value, ir.DoubleType())
            type = c_type_of(value.type, self.target)
            if isinstance(type, CArray):
                raise LarvaError(f"an array cannot follow `...`: pass the address of the {value.type}")
            values.append(value)
            types.append(type)
        if len(types) == len(fixed) and fixed == prototype.parameters:
            return self.placement, values
        return classify(prototype.__class__(tuple(types), prototype.result, prototype.fixed_count), self.target), values


class CBody:
    """A function being defined: `builder` stands at its start, and `arguments` are its C parameters.

    A result that must not be moved is built at `result_address`.
    """

    def __init__(self, function: Value, placement: Placement, target: Target) -> None:
        self.function = function
        self.builder = ir.IRBuilder(function.append_basic_block("entry"))
        self.result_address: Value = None
        self.arguments: list[Value] = []
        self._result = placement.result
        self._target = target
        incoming = list(function.args)
        if placement.result.by_address:
            self.result_address = incoming.pop(placement.result_position)
        for passing in placement.parameters[: placement.fixed_count]:
            parts = [incoming.pop(0) for _ in passing.parts]
            self.arguments.append(_receive(self.builder, passing, parts, target))

    def ret(self, value: Value = None) -> None:
        """Return `value` from wherever `builder` stands."""
        builder, result = self.builder, self._result
        if (value is None) != (result.type is None or result.mode is IN_PLACE):
            raise LarvaError(f"`{self.function.name}` returns {'a' if value is None else 'no'} value")
        if value is not None and result.by_address:
            builder.store(_checked(builder, result, value, self._target), self.result_address, align=result.align)
        parts = [] if value is None or result.by_address else _send(builder, result, value, self._target)
        if len(parts) == 2:
            pair = ir.Constant(self.function.ftype.return_type, ir.Undefined)
            parts = [builder.insert_value(builder.insert_value(pair, parts[0], 0), parts[1], 1)]
        if parts:
            builder.ret(parts[0])
        else:
            builder.ret_void()


class _Attributes(ir.ArgumentAttributes):  # type: ignore[misc]
    """llvmlite cannot spell `alignstack`, nor `byval` and `sret` on an opaque pointer."""

    def __init__(self, text: str) -> None:
        super().__init__()
        self.text = text

    def _to_list(self, type: LLVMType) -> list[str]:
        return [*filter(None, [self.text]), *super()._to_list(type)]


def _look_up(kind: str, name: str, known: dict[str, Any]) -> Any:
    if name not in known:
        suggestion = closest(name, known)
        raise LarvaError(f"no {kind} `{name}` is declared" + (f": did you mean `{suggestion}`?" if suggestion else ""))
    return known[name]


def _temporary(builder: IRBuilder, passing: Passing) -> Value:
    """Room for a value and its parts. It is in the entry block, so that a call in a loop does not grow the stack."""
    entry = builder.function.entry_basic_block
    room = ir.AllocaInstr(entry, ir.ArrayType(ir.IntType(8), round_up(passing.size, 8)), None, "")
    room.type, room.align = _POINTER, max(passing.align, 16)
    entry.instructions.insert(0, room)
    if builder.block is entry:
        builder._anchor += 1
    return room


def _at(builder: IRBuilder, address: Value, offset: int) -> Value:
    return builder.gep(address, [ir.IntType(32)(offset)], source_etype=ir.IntType(8)) if offset else address


def _checked(builder: IRBuilder, passing: Passing, value: Value, target: Target) -> Value:
    type: CType | None = passing.type
    assert type
    expected = _POINTER if passing.mode is IN_PLACE else value_type(type, target)
    if isinstance(type, CRecord) and type.trivial and isinstance(value.type, ir.PointerType):
        return builder.load(value, typ=expected, align=1)
    if _shape(value.type) != _shape(expected):
        raise LarvaError(f"expected a value of type {expected}, found {value.type}")
    return value


def _shape(type: LLVMType) -> object:
    """What a type is, whatever its structs are called and its pointers point to."""
    if isinstance(type, ir.BaseStructType):
        return type.packed, [_shape(member) for member in type.elements or ()]
    if isinstance(type, ir.ArrayType):
        return type.count, _shape(type.element)
    return "ptr" if isinstance(type, ir.PointerType) else str(type)


def _send(builder: IRBuilder, passing: Passing, value: Value, target: Target) -> list[Value]:
    value = _checked(builder, passing, value, target)
    if passing.mode in (DIRECT, IN_PLACE, IGNORED):
        return [value] * len(passing.parts)
    copy = _temporary(builder, passing)
    builder.store(value, copy, align=8)
    if passing.mode in (INDIRECT, BYVAL):
        return [copy]
    if passing.parts[0][0] == "i1":
        return [builder.trunc(builder.load(copy, typ=ir.IntType(8)), ir.IntType(1))]
    return [builder.load(_at(builder, copy, offset), typ=parse_type(type), align=8) for type, offset in passing.parts]


def _receive(builder: IRBuilder, passing: Passing, parts: list[Value], target: Target) -> Value:
    assert passing.type
    if passing.mode in (DIRECT, IN_PLACE):
        return parts[0]
    type = value_type(passing.type, target)
    if passing.mode in (INDIRECT, BYVAL):
        return builder.load(parts[0], typ=type, align=passing.align)
    copy = _temporary(builder, passing)
    for (name, offset), part in zip(passing.parts, parts, strict=False):
        builder.store(builder.zext(part, ir.IntType(8)) if name == "i1" else part, _at(builder, copy, offset), align=8)
    return builder.load(copy, typ=type, align=8)
