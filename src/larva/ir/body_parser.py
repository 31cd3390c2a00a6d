"""Reads the body of a function in `.lir` text."""

from __future__ import annotations

import struct

from larva.ir import ops
from larva.ir.builder import signature_of
from larva.ir.module import HEADER_SIZE, Block, DebugVariable, Function, Instr, Method, address_of
from larva.ir.shapes import literal_types
from larva.ir.tokens import DUPLICATE_NAME, INVALID, SYNTAX, ParseError, unknown
from larva.ir.types import BOOL, F16, F32, PTR, VOID, Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir.parser import ModuleParser

_WORDS = {"true": 1, "false": 0, "null": 0}
_OTHER_LITERALS = ("undefined", "inf", "nan")
_TAKE_CLASS = (ops.NEW, ops.NEW_UNZEROED, ops.PLACE, ops.IS_INSTANCE)
_NARROW_FLOATS = {F16: "e", F32: "f"}


class BodyParser:
    """A value or block is made at its first mention, and filled in by its definition."""

    __slots__ = ("_blocks", "_defined", "_literals", "_mentions", "_owner", "_tokens", "_values", "function")

    def __init__(self, owner: ModuleParser, function: Function, parameter_names: list[str]) -> None:
        self.function = function
        self._owner = owner
        self._tokens = owner.tokens
        self._values = dict(zip(parameter_names, function.parameters, strict=True))
        self._blocks: dict[str, Block] = {}
        self._defined: set[object] = set(function.parameters)
        self._mentions: dict[object, int] = {}
        self._literals: dict[Instr, int] = {}  # with their positions; each holds its text until its type is known

    def parse(self) -> None:
        owner, tokens = self._owner, self._tokens
        error_count = len(owner.errors)
        while tokens.current != "}":
            if not tokens.accept("\n"):
                owner.attempt(self._line)
        if not self.function.blocks and len(owner.errors) == error_count:
            owner.errors.append(tokens.expected("an instruction"))
        owner.attempt(tokens.take)
        if len(owner.errors) > error_count:
            return
        for kind, named in (("value", self._values), ("block", self._blocks)):
            known = [name for name, item in named.items() if item in self._defined]
            for name, item in named.items():
                if item not in self._defined:
                    owner.errors.append(unknown(tokens.span(self._mentions[item]), kind, name, known))
        if len(owner.errors) == error_count:
            self._finish_literals()

    def _line(self) -> None:
        tokens, function = self._tokens, self.function
        position = tokens.position
        if tokens.current[0] != "%" and tokens.peek() == ":":
            block = self._block()
            self._define(block, position)
            function.blocks.append(block)
            tokens.take()
        elif tokens.accept("variable"):
            self._variable()
        elif tokens.current[0] != "%":
            self._instruction(Instr(ops.UNDEFINED, VOID, []))
        else:
            instr = self._named_value()
            self._define(instr, position)
            if tokens.accept(":"):
                instr.type = tokens.type()
                tokens.expect("=")
                self._instruction(instr)
            elif tokens.accept("=") and tokens.accept("slot"):
                instr.op, instr.type, instr.data = ops.SLOT, PTR, tokens.layout()
                function.slots.append(instr)
            else:
                raise ParseError(tokens.span(position), SYNTAX, "this value needs a type", "write `%name: i32 = ...`")

    def _define(self, item: Instr | Block, position: int) -> None:
        if item in self._defined:
            span = self._tokens.span(position)
            raise ParseError(span, DUPLICATE_NAME, f"`{span.text}` is defined twice")
        self._defined.add(item)
        self._owner.positions[item] = position

    def _variable(self) -> None:
        tokens = self._tokens
        name = tokens.string()
        tokens.expect("in")
        slot = self._named_value()
        tokens.expect("type")
        type_name, encoding = tokens.string(), tokens.name()
        position = tokens.optional("position", tokens.integer) or 0
        tokens.expect("until")
        last_line = tokens.integer()
        tokens.expect("at")
        variable = DebugVariable(name, slot, type_name, encoding, tokens.location(), last_line, position)
        self.function.variables.append(variable)

    def _instruction(self, instr: Instr) -> None:
        tokens, blocks = self._tokens, self.function.blocks
        self._owner.positions[instr] = position = tokens.position
        name = tokens.name()
        op = ops.OPS.get(name)
        if op is None or op.is_floating:
            raise unknown(tokens.span(position), "operation", name, [n for n in ops.OPS if not ops.OPS[n].is_floating])
        if not blocks:
            blocks.append(Block())  # the first block needs no label
        block = blocks[-1]
        instr.op = op
        if op is ops.PHI:
            if block.instrs:
                raise ParseError(tokens.span(position), INVALID, "a phi must come before the rest of its block")
            self._phi(instr)
        elif op.is_call or op is ops.GUARD:
            self._call(instr)
        elif op in (ops.JUMP, ops.BRANCH, ops.SWITCH):
            self._transfer(instr, block)
        else:
            self._operands(instr)
        instr.location = tokens.optional("at", tokens.location)
        (block.phis if op is ops.PHI else block.instrs).append(instr)

    def _phi(self, phi: Instr) -> None:
        phi.data = []
        while not phi.args or self._tokens.accept(","):
            phi.data.append(self._block())
            self._tokens.expect(":")
            phi.args.append(self._value())

    def _call(self, instr: Instr) -> None:
        owner, tokens, op = self._owner, self._tokens, instr.op
        if op is ops.GUARD or op is ops.CALL_INDIRECT:
            instr.args.append(self._value())
        if op is ops.GUARD:
            tokens.expect(",")
        if op is ops.CALL_METHOD:
            cls, selector = owner.cls(), tokens.name()
        elif op is not ops.CALL_INDIRECT:
            instr.data = owner.function()
        instr.args += [self._value() for _ in tokens.listed()]
        if instr.data is None:
            tokens.expect("as")
            instr.data = Method(cls, selector, owner.signature()) if op is ops.CALL_METHOD else owner.signature()
        if op.is_call and instr not in self._defined:
            instr.type = signature_of(instr).result_type

    def _transfer(self, instr: Instr, block: Block) -> None:
        tokens = self._tokens
        if instr.op is not ops.JUMP:
            instr.args.append(self._value())
            tokens.expect(",")
        block.targets = [self._block()]
        if instr.op is ops.BRANCH:
            tokens.expect(",")
            block.targets.append(self._block())
            if tokens.accept(","):
                tokens.expect("expect")
                instr.data = tokens.accept("true")
                if not instr.data:
                    tokens.expect("false")
        elif instr.op is ops.SWITCH:
            instr.data = []
            while tokens.accept(","):
                instr.data.append(tokens.integer())
                tokens.expect(":")
                block.targets.append(self._block())

    def _operands(self, instr: Instr) -> None:
        """The operands, then whatever else the op takes."""
        tokens, op = self._tokens, instr.op
        while self._at_value():
            instr.args.append(self._value())
            if not tokens.accept(","):
                break
        if op is ops.LOAD or op is ops.STORE:
            instr.data = (self._number("offset", 0), tokens.optional("alias", tokens.string))
        elif op is ops.INDEX:
            instr.data = (self._number("scale", 1), self._number("offset", 0))
        elif op is ops.OFFSET or op is ops.LENGTH:
            instr.data = self._number("offset", HEADER_SIZE if op is ops.LENGTH else 0)
        elif op is ops.RESULT:
            instr.data = self._number("position", 0)
        elif op is ops.PANIC_IF:
            tokens.expect("reason")
            instr.data = tokens.string()
        elif op in _TAKE_CLASS:
            instr.data = self._owner.cls()
        elif op is ops.COPY or op is ops.CLEAR:
            instr.data = tokens.layout()
        elif op in (ops.ADD, ops.SUB, ops.MUL) and tokens.accept("no_overflow"):
            instr.data = True

    def _number(self, keyword: str, default: int) -> int:
        if not self._tokens.accept(keyword):
            return default
        number = self._tokens.integer()
        self._tokens.accept(",")
        return number

    # Values

    def _at_value(self) -> bool:
        text = self._tokens.current
        return (
            text[0] in "%@0123456789" or text in _WORDS or text in _OTHER_LITERALS or (text[0] == "-" and text != "->")
        )

    def _value(self) -> Instr:
        tokens = self._tokens
        if not self._at_value():
            raise tokens.expected("a value")
        if tokens.current[0] == "%":
            return self._named_value()
        if tokens.current[0] == "@":
            value = address_of(self._owner.symbol())
        else:
            value = Instr(ops.UNDEFINED if tokens.current == "undefined" else ops.CONST, VOID, [])
            self._literals[value] = tokens.position
            value.data = tokens.take()
        value.type = tokens.optional(":", tokens.type) or value.type
        return value

    def _named_value(self) -> Instr:
        position = self._tokens.position
        name = self._tokens.name("%")
        if name not in self._values:
            self._values[name] = Instr(ops.UNDEFINED, VOID, [])
            self._mentions[self._values[name]] = position
        return self._values[name]

    def _block(self) -> Block:
        position = self._tokens.position
        name = self._tokens.name()
        if name not in self._blocks:
            self._blocks[name] = Block()
            self._mentions[self._blocks[name]] = position
        return self._blocks[name]

    def _finish_literals(self) -> None:
        for instr in self.function.instrs():
            for arg, implied in zip(instr.args, literal_types(instr, self.function), strict=True):
                if arg not in self._literals:
                    continue
                if arg.type is VOID:
                    arg.type = implied or (BOOL if arg.data in ("true", "false") else VOID)
                try:
                    arg.data = _literal_value(arg.data, arg.type)
                except (ValueError, OverflowError):
                    span = self._tokens.span(self._literals[arg])
                    if arg.type is VOID:
                        error = ParseError(span, INVALID, "this constant needs a type", f"write `{span.text}:i32`")
                    else:
                        error = ParseError(span, INVALID, f"`{span.text[:40]}` is not a value of `{arg.type}`")
                    self._owner.errors.append(error)


def _literal_value(text: str, type: Type) -> int | float | None:
    if type is VOID:
        raise ValueError(text)
    if text == "undefined":
        return None
    if type.is_float:
        code = _NARROW_FLOATS.get(type)
        return float(struct.unpack("<" + code, struct.pack("<" + code, float(text)))[0] if code else text)
    if text in _WORDS and (type.is_address if text == "null" else type is BOOL):
        return _WORDS[text]
    number, bits = int(text, 0), type.bits or 64
    if not -(1 << bits - 1) <= number < 1 << bits:
        raise ValueError(text)
    return type.wrap(number) if type.is_integer else number
