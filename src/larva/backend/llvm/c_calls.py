"""LLVM text for declaring, calling and defining a function with a C signature.

The IR holds a record as the address of its bytes, and `larva.abi` says what LLVM must be given instead. Each change of
type goes through a stack temporary, which LLVM's optimiser removes.
"""

from __future__ import annotations

from larva.abi import BYVAL, DIRECT, IGNORED, IN_PLACE, INDIRECT, Passing, classify
from larva.abi.layout import round_up
from larva.abi.placement import llvm_scalar
from larva.ir.types import CScalar

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from larva.ir.types import Prototype
    from larva.targets import Target


class Code:
    """Where the lines of one LLVM function go. `allocas` belong in its entry block."""

    __slots__ = ("allocas", "count", "lines")

    def __init__(self, lines: list[str], allocas: list[str]) -> None:
        self.lines = lines
        self.allocas = allocas
        self.count = 0

    def define(self, expression: str, lines: list[str] | None = None) -> str:
        self.count += 1
        name = f"%abi.{self.count}"
        (self.lines if lines is None else lines).append(f"  {name} = {expression}")
        return name

    def temporary(self, passing: Passing) -> str:
        """Room for the value and for its parts, which may be wider."""
        return self.define(f"alloca [{round_up(passing.size, 8)} x i8], align 16", self.allocas)

    def offset(self, address: str, offset: int) -> str:
        return self.define(f"getelementptr i8, ptr {address}, i64 {offset}") if offset else address

    def copy(self, to: str, source: str, size: int) -> None:
        # LLVM's parser declares an intrinsic at its first use.
        self.lines.append(f"  call void @llvm.memcpy.p0.p0.i64(ptr {to}, ptr {source}, i64 {size}, i1 false)")


class CFunction:
    """A C function type. Values are given and taken as LLVM operands without their types, as the IR lists them."""

    __slots__ = ("has_record_result", "placement", "result_text")

    def __init__(self, prototype: Prototype, target: Target) -> None:
        self.placement = placement = classify(prototype, target)
        self.has_record_result = not (prototype.result is None or isinstance(prototype.result, CScalar))
        self.result_text = f"{placement.llvm_result_attributes} {placement.llvm_result}".lstrip()

    def declaration(self, symbol: str) -> str:
        """What follows `declare`, such as `signext i8 @f(ptr, ...)`."""
        parameters = [_words(*parameter) for parameter in self.placement.llvm_parameters(fixed_only=True)]
        return f"{self.result_text} {symbol}({self._listed(parameters)})"

    def header(self, symbol: str) -> str:
        """What follows `define` and the linkage. The body starts with `prologue`."""
        parameters = enumerate(self.placement.llvm_parameters(fixed_only=True))
        named = [_words(type, attributes, f"%abi.in{index}") for index, (type, attributes) in parameters]
        return f"{self.result_text} {symbol}({self._listed(named)})"

    def call(self, code: Code, callee: str, arguments: Sequence[str], suffix: str = "") -> str | None:
        """Call `callee`, and give its result if that is a scalar. `suffix` ends the line of the call itself."""
        placement, result = self.placement, self.placement.result
        destination = arguments[0] if self.has_record_result else ""
        values = []
        if result.by_address:
            destination = destination or code.temporary(result)
            values.append(destination)
        for passing, argument in zip(placement.parameters, arguments[self.has_record_result :], strict=True):
            values += _send(code, passing, argument)

        typed = zip(placement.llvm_parameters(), values, strict=True)
        operands = ", ".join(_words(type, attributes, value) for (type, attributes), value in typed)
        function_type = self.result_text
        if placement.fixed_count is not None:
            function_type += f" ({self._listed([type for type, _ in placement.llvm_parameters(fixed_only=True)])})"
        call = f"call {function_type} {callee}({operands}){suffix}"
        if placement.llvm_result == "void":
            code.lines.append("  " + call)
            return _value_at(code, result, destination) if isinstance(result.type, CScalar) else None

        values = [code.define(call)]
        if len(result.parts) == 2:
            values = [code.define(f"extractvalue {placement.llvm_result} {values[0]}, {index}") for index in (0, 1)]
        value = _receive(code, result, values)
        if not self.has_record_result:
            return value
        code.copy(destination, value, result.size)
        return None

    def prologue(self, code: Code) -> list[str]:
        """The operand for each parameter of the IR function."""
        result = self.placement.result
        position = int(result.by_address)
        parameters = []
        if self.has_record_result:
            if not result.by_address:
                code.allocas.append(f"  %abi.result = alloca [{round_up(result.size, 8)} x i8], align 16")
            parameters.append("%abi.in0" if result.by_address else "%abi.result")
        for passing in self.placement.parameters:
            end = position + len(passing.parts)
            parameters.append(_receive(code, passing, [f"%abi.in{index}" for index in range(position, end)]))
            position = end
        return parameters

    def ret(self, code: Code, value: str | None, suffix: str = "") -> None:
        """Return the scalar `value`, or the record that the function has stored."""
        result, type = self.placement.result, self.placement.llvm_result
        if type == "void":
            if value is not None:
                _store(code, result, value, "%abi.in0")
            code.lines.append("  ret void" + suffix)
            return
        values = _parts_at(code, result, "%abi.result") if value is None else _send(code, result, value)
        whole = values[0]
        if len(values) == 2:
            whole = "poison"
            for index, ((part, _), value) in enumerate(zip(result.parts, values, strict=True)):
                whole = code.define(f"insertvalue {type} {whole}, {part} {value}, {index}")
        code.lines.append(f"  ret {type} {whole}{suffix}")

    def _listed(self, parameters: list[str]) -> str:
        return ", ".join(parameters if self.placement.fixed_count is None else [*parameters, "..."])


def _words(*words: str) -> str:
    return " ".join(filter(None, words))


def _send(code: Code, passing: Passing, value: str) -> list[str]:
    """The LLVM values that stand for an IR value."""
    mode = passing.mode
    if mode is DIRECT or mode is IN_PLACE:
        return [value]
    if mode is IGNORED:
        return []
    copy = code.temporary(passing)
    _store(code, passing, value, copy)
    return [copy] if mode is INDIRECT or mode is BYVAL else _parts_at(code, passing, copy)


def _receive(code: Code, passing: Passing, values: list[str]) -> str:
    """The IR value that the LLVM values stand for."""
    if passing.mode is DIRECT:
        return values[0]
    if passing.by_address or passing.mode is BYVAL:
        return _value_at(code, passing, values[0])
    copy = code.temporary(passing)
    for (type, offset), value in zip(passing.parts, values, strict=True):
        if type == "i1":  # a stored i1 leaves the rest of its byte undefined
            type, value = "i8", code.define(f"zext i1 {value} to i8")
        code.lines.append(f"  store {type} {value}, ptr {code.offset(copy, offset)}, align 8")
    return _value_at(code, passing, copy)


def _parts_at(code: Code, passing: Passing, address: str) -> list[str]:
    if passing.parts[0][0] == "i1":
        return [code.define(f"trunc i8 {code.define(f'load i8, ptr {address}')} to i1")]
    return [code.define(f"load {type}, ptr {code.offset(address, offset)}, align 8") for type, offset in passing.parts]


def _store(code: Code, passing: Passing, value: str, address: str) -> None:
    if isinstance(passing.type, CScalar):
        code.lines.append(f"  store {llvm_scalar(passing.type.type)} {value}, ptr {address}, align 8")
    else:
        code.copy(address, value, passing.size)


def _value_at(code: Code, passing: Passing, address: str) -> str:
    if isinstance(passing.type, CScalar):
        return code.define(f"load {llvm_scalar(passing.type.type)}, ptr {address}, align 8")
    return address
