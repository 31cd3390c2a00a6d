"""Checks that a module keeps the IR's rules, so that passes and back ends need not."""

from __future__ import annotations

import struct

from larva.ir import graph, ops
from larva.ir.builder import signature_of
from larva.ir.dominance import dominator_walk
from larva.ir.module import HEADER_SIZE, Block, Class, Entry, Function, Global, Instr, Location, Method, Module
from larva.ir.shapes import LETTERS, shape_of
from larva.ir.types import (
    BOOL,
    F16,
    F32,
    F64,
    I32,
    I64,
    PTR,
    REF,
    SCALARS,
    CArray,
    CRecord,
    CScalar,
    CType,
    Layout,
    Signature,
    Type,
    c_signature,
)
from larva.source import LarvaError
from larva.targets import TARGETS

ATTRIBUTES = frozenset(
    ("blocking", "cold", "inline", "lasting", "late", "noinline", "noreturn", "pure", "readonly", "scalar")
)
_ENCODINGS = ("signed", "unsigned", "bool", "float", "address", "text")
_MAX_SIZE = (1 << 31) - 1
_MAX_GLOBAL_SIZE = 1 << 30
_MAX_NESTING = 64
_SCALAR_TYPES = frozenset(SCALARS.values())
_KINDS = {
    "signed": ("i8", "i16", "i32", "i64"),
    "unsigned": ("i8", "i16", "i32", "i64"),
    "exit": ("i8", "i16", "i32", "i64"),
    "bool": (BOOL.name,),
    "float": (F32.name, F64.name),
}


class VerificationError(LarvaError):
    """`owner` is the function, global, class or entry at fault, and `instr` the instruction or block within it."""

    def __init__(self, message: str, owner: object, instr: Instr | Block | None) -> None:
        super().__init__(message)
        self.owner = owner
        self.instr = instr


def verify(module: Module, expanded: bool = False) -> None:
    """Raise `VerificationError` at the first broken rule. An `expanded` module must be ready for a back end."""
    verifier = _Verifier(module, expanded)
    try:
        verifier.module()
    except (AttributeError, TypeError, ValueError, IndexError, KeyError) as error:
        # A Python front end can put any object anywhere.
        raise verifier.fault(f"a part is missing or of the wrong kind ({error})") from error


def _same_types(first: Signature, second: Signature) -> bool:
    return tuple(first.parameters) == tuple(second.parameters) and tuple(first.results) == tuple(second.results)


class _Verifier:
    __slots__ = ("_expanded", "_instr", "_methods", "_module", "_owner", "_pointer_size", "_sizes")

    def __init__(self, module: Module, expanded: bool) -> None:
        self._module = module
        self._expanded = expanded
        self._pointer_size = 8
        self._owner: Function | Global | Class | Entry | None = None
        self._instr: Instr | Block | None = None
        self._sizes: dict[CRecord, int] = {}
        self._methods: dict[tuple[Class, str], list[Function]] = {}

    def fault(self, problem: str) -> VerificationError:
        owner = self._owner
        if isinstance(self._instr, Instr):
            problem = f"`{self._instr.op}`: {problem}"
        if isinstance(owner, Entry):
            problem = f"in the entry: {problem}"
        elif owner is not None:
            problem = f"in {type(owner).__name__.lower()} `{owner.name}`: {problem}"
        return VerificationError(problem, owner, self._instr)

    def _require(self, condition: object, problem: str) -> None:
        if not condition:
            raise self.fault(problem)

    def module(self) -> None:
        module = self._module
        if module.target is not None:
            self._require(module.target in TARGETS, f"`{module.target}` is not a target")
            self._pointer_size = TARGETS[module.target].pointer_size
        for self._owner in module.classes.values():
            self._class(self._owner)
        for cls in module.classes.values():
            for owner in (*cls.lineage(), *cls.interfaces):
                for selector, function in cls.methods.items():
                    self._methods.setdefault((owner, selector), []).append(function)
        symbols: set[str] = set()
        items: list[Function | Global] = [*module.globals.values(), *module.functions.values()]
        for item in items:
            self._owner, self._instr = item, None
            self._symbol(item)
            name = item.symbol
            self._require(name >= " " and "\0" not in name and not name.startswith("llvm."), "no symbol has this name")
            self._require(name not in symbols, f"the symbol `{name}` is taken")
            symbols.add(name)
            if isinstance(item, Global):
                self._global(item)
            else:
                self._function(item)
        self._instr = None
        if not self._expanded:
            self._hook(module.initializer, (), "the initializer")
            self._hook(module.on_uncaught, (REF,), "`on_uncaught`")
            if module.entry:
                self._entry(module.entry)

    # Declarations

    def _symbol(self, item: Function | Global) -> None:
        known = self._module.functions if isinstance(item, Function) else self._module.globals
        if known.get(item.name) is not item:
            raise self.fault(f"`{item.name}` is not in the module")

    def _address(self, item: Function | Global) -> None:
        self._symbol(item)
        if isinstance(item, Function) and not (item.blocks or item.signature.prototype or self._expanded):
            raise self.fault(f"`{item.name}` needs a body or a C signature to have its address taken")

    def _known_class(self, cls: Class) -> None:
        if self._module.classes.get(cls.name) is not cls:
            raise self.fault(f"class `{cls.name}` is not in the module")

    def _hook(self, function: Function | None, parameters: tuple[Type, ...], role: str) -> None:
        if function is not None:
            self._symbol(function)
            self._owner = function
            wanted = Signature(parameters)
            self._require(_same_types(function.signature, wanted), f"{role} must be {parameters} with no result")

    def _entry(self, entry: Entry) -> None:
        self._owner = entry
        self._symbol(entry.function)
        signature = entry.function.signature
        self._require(len(entry.parameters) <= 4, "it takes at most 4 parameters")
        self._require("exit" not in entry.parameters, "`exit` is a kind of result")
        results = () if entry.result == "none" else (entry.result,)
        for kinds, types in ((entry.parameters, signature.parameters), (results, signature.results)):
            fits = len(kinds) == len(types) and all(
                t.name in _KINDS.get(k, ()) for k, t in zip(kinds, types, strict=True)
            )
            self._require(fits, f"the kinds ({', '.join(kinds)}) do not describe ({', '.join(t.name for t in types)})")

    def _offset(self, number: int) -> None:
        if type(number) is not int or not -(1 << 63) <= number < 1 << 63:
            raise self.fault(f"{number!r} is not an offset")

    def _layout(self, layout: Layout) -> None:
        size, align = layout.size, layout.align
        self._require(type(size) is int and 0 <= size <= _MAX_SIZE, "a size must be from 0 to 2 GB")
        self._require(0 < align <= 4096 and not align & align - 1, "an alignment must be a power of two up to 4096")
        for offset in layout.references:
            fits = 0 <= offset <= size - self._pointer_size and not offset % self._pointer_size
            self._require(fits, "a reference must be aligned, and inside its layout")

    def _location(self, location: Location | None) -> None:
        if location is not None:
            path, line, column = location
            if not (type(path) is str and 0 <= line <= _MAX_SIZE and 0 <= column <= _MAX_SIZE):
                raise self.fault("a location is a path, a line and a column")

    def _class(self, cls: Class) -> None:
        self._known_class(cls)
        seen = set()
        for ancestor in cls.lineage():
            self._known_class(ancestor)
            self._require(ancestor not in seen, "it is its own base")
            seen.add(ancestor)
        for interface in cls.interfaces:
            self._known_class(interface)
        if cls.layout:
            self._layout(cls.layout)
            self._require(cls.layout.size >= HEADER_SIZE, f"its layout must include the {HEADER_SIZE}-byte header")
            self._require(
                min(cls.layout.references, default=HEADER_SIZE) >= HEADER_SIZE, "a reference is in its header"
            )
            self._require(cls.fields.keys() <= set(cls.layout.references), "each of `fields` must be a reference")
            if cls.element:
                self._layout(cls.element)
                self._require(HEADER_SIZE <= cls.length_offset <= cls.layout.size - 4, "it has no room for its length")
        for function in (*cls.methods.values(), *filter(None, [cls.destructor])):
            self._symbol(function)
            signature = function.signature
            is_method = function.blocks and not signature.prototype and tuple(signature.parameters[:1]) == (REF,)
            self._require(is_method, f"`{function.name}` needs a body, no C signature and a `ref` as first parameter")
        if cls.destructor:
            self._require(len(cls.destructor.parameters) == 1, "a destructor takes only the object")

    def _global(self, variable: Global) -> None:
        self._layout(variable.layout)
        self._require(isinstance(variable.data, bytes | bytearray), "its data must be bytes")
        self._require(len(variable.data) <= variable.layout.size, "its data is larger than its layout")
        self._require(variable.layout.size <= _MAX_GLOBAL_SIZE, "a global holds at most 1 GB")
        if variable.cls:
            self._require(not self._expanded, "its header was not filled in")
            self._known_class(variable.cls)
            layout = variable.cls.layout
            self._require(layout and layout.size <= variable.layout.size, "it is no instance of its class")
        free = HEADER_SIZE if variable.cls and 0 not in variable.addresses else 0
        for offset in sorted(variable.addresses):
            self._address(variable.addresses[offset])
            self._require(offset >= free, "an address overlaps another, or the header")
            free = offset + self._pointer_size
        self._require(free <= variable.layout.size, "an address lies outside it")

    def _signature(self, signature: Signature) -> None:
        self._require(_SCALAR_TYPES.issuperset((*signature.parameters, *signature.results)), "only scalars are passed")
        if prototype := signature.prototype:
            for type in (*prototype.parameters, *filter(None, [prototype.result])):
                self._require(not isinstance(type, CArray), "C passes no array by value")
                self._c_size(type, 0)
            self._require(0 <= (prototype.fixed_count or 0) <= len(prototype.parameters), "`...` is out of place")
            implied = c_signature(prototype.parameters, prototype.result)
            self._require(_same_types(signature, implied), "the signature does not match its C prototype")

    def _c_size(self, type: CType, depth: int) -> int:
        self._require(depth < _MAX_NESTING, "a C type nests too deeply")
        if isinstance(type, CScalar):
            self._require(type.type in _SCALAR_TYPES, f"`{type.type}` is not a C type")
            return type.type.size(self._pointer_size)
        if isinstance(type, CArray):
            self._require(0 <= type.count <= _MAX_SIZE, "an array's length is out of range")
            return type.count * self._c_size(type.element, depth + 1)
        if type not in self._sizes:
            self._layout(Layout(type.size, type.align))
            for field in type.fields:
                fits = 0 <= field.offset <= type.size - self._c_size(field.type, depth + 1)
                self._require(fits, f"`{field.name}` lies outside `{type.name}`")
            self._sizes[type] = type.size
        return type.size

    # Bodies

    def _function(self, function: Function) -> None:
        signature = function.signature
        self._signature(signature)
        self._location(function.location)
        self._require(function.attributes <= ATTRIBUTES, f"the attributes are {', '.join(sorted(ATTRIBUTES))}")
        self._require(
            not function.exported or (function.blocks and signature.prototype),
            "an export needs a C signature and a body",
        )
        if function.library is not None:
            self._require(not self._expanded, "its import was not expanded")
            self._require(signature.prototype and not function.blocks, "an import needs a C signature and no body")
        if not function.blocks:
            return
        self._require(not signature.prototype or signature.prototype.fixed_count is None, "a body cannot take `...`")
        parameters = [(each.op, each.type, each.data) for each in function.parameters]
        wanted = [(ops.PARAMETER, type, index) for index, type in enumerate(signature.parameters)]
        self._require(parameters == wanted, "its parameters do not match its signature")
        for self._instr in function.slots:
            self._require(self._instr.op is ops.SLOT and self._instr.type is PTR, "this is not a slot")
            self._layout(self._instr.data)
        self._instr = None
        available = dict.fromkeys(function.slots)
        self._require(len(available) == len(function.slots), "a slot is listed twice")
        for variable in function.variables:
            self._require(variable.slot in available, f"the variable `{variable.name}` is in no slot")
            self._require(variable.encoding in _ENCODINGS, f"the encodings are {', '.join(_ENCODINGS)}")
            self._require(0 <= variable.position < 1 << 16, "a variable's position is out of range")
            self._location(variable.location)
        available.update(dict.fromkeys(function.parameters))
        self._control_flow(function)
        self._values(function, available)

    def _control_flow(self, function: Function) -> None:
        blocks = set(function.blocks)
        self._require(len(blocks) == len(function.blocks), "a block is listed twice")
        for block in function.blocks:
            self._instr = block
            self._require(block.instrs and block.instrs[-1].op.is_terminator, "a block does not end in a terminator")
            last = self._instr = block.instrs[-1]
            count = {ops.JUMP: 1, ops.BRANCH: 2}.get(last.op, 0) if last.op is not ops.SWITCH else 1 + len(last.data)
            self._require(len(block.targets) == count, f"it needs {count} targets")
            self._require(blocks.issuperset(block.targets), "a target is not in the function")
            self._require(function.blocks[0] not in block.targets, "nothing may jump to the first block")
        reached = set(graph.reverse_postorder(function))
        for self._instr in function.blocks:
            self._require(self._instr in reached, "nothing leads to a block")

    def _values(self, function: Function, available: dict[Instr, None]) -> None:
        """Walk down the dominator tree; `available` holds what is defined on the way."""
        sources_of = graph.predecessors(function)
        defined: set[Instr] = set()
        incoming: dict[Block, list[tuple[Instr, Instr]]] = {}
        for block in function.blocks:
            sources = set(sources_of[block]) if block.phis else set()
            for phi in block.phis:
                self._instr = phi
                self._require(phi.op is ops.PHI, "only phis belong among the phis")
                is_complete = sources and len(phi.data) == len(phi.args) == len(sources) and set(phi.data) == sources
                self._require(is_complete, "it needs one operand for each block that leads here")
                for source, arg in zip(phi.data, phi.args, strict=True):
                    incoming.setdefault(source, []).append((phi, arg))
        sizes = [len(available)]
        for block, depth in dominator_walk(graph.reverse_postorder(function), sources_of):
            del sizes[depth + 1 :]
            while len(available) > sizes[depth]:
                available.popitem()
            previous = None
            for instr in block.phis + block.instrs:
                self._instr = instr
                op = instr.op
                if instr in defined:
                    raise self.fault("it stands in two places")
                if op.is_floating or (op.is_terminator and instr is not block.instrs[-1]):
                    raise self.fault("it cannot stand here")
                if op is not ops.PHI:
                    for arg in instr.args:
                        if arg not in available:
                            self._floating(arg)
                self._instruction(instr, function, previous)
                defined.add(instr)
                available[instr] = None
                previous = instr
            self._require(not any(instr.op is ops.PHI for instr in block.instrs), "a phi is among the instructions")
            for self._instr, arg in incoming.get(block, ()):
                if arg not in available:
                    self._floating(arg)
            sizes.append(len(available))

    def _floating(self, value: Instr) -> None:
        op, type, data = value.op, value.type, value.data
        if op is ops.ADDRESS:
            self._address(data)
            self._require(type.is_address, "an address is a `ptr` or `ref`")
        elif op is ops.CONST or op is ops.UNDEFINED:
            if type not in _SCALAR_TYPES or (op is ops.CONST and not _is_value_of(data, type)):
                raise self.fault(f"{data!r} is not a value of `{type}`")
        else:
            raise self.fault(f"an operand (a `{op}`) is not defined on every path that leads here")

    def _instruction(self, instr: Instr, function: Function, previous: Instr | None) -> None:
        if self._expanded and instr.op.is_high:
            raise self.fault("it was not expanded")
        operands, result = shape_of(instr, function)
        if len(operands) != len(instr.args):
            raise self.fault(f"expected {len(operands)} operands, found {len(instr.args)}")
        chosen: dict[str, Type] = {}
        for position, (wanted, value) in enumerate(zip((*operands, result), (*instr.args, instr), strict=True)):
            if isinstance(wanted, str):
                description, fits = LETTERS[wanted]
                wanted = chosen.setdefault(wanted, value.type) if fits(value.type) else description
            if wanted is not value.type:
                role = "the result" if position == len(operands) else f"operand {position + 1}"
                spelled = wanted if isinstance(wanted, str) else f"`{wanted}`"
                raise self.fault(f"{role} must be {spelled}, not `{value.type}`")
        self._location(instr.location)
        if instr.op is ops.RESULT or instr.op is ops.CATCH:
            call = instr.args[0]
            follows = previous is call or (previous and previous.op is ops.RESULT and previous.args[0] is call)
            self._require(call.op.is_call and follows, "it must directly follow its call")
            if instr.op is ops.RESULT:
                results = signature_of(call).results
                self._require(0 <= instr.data < len(results) and results[instr.data] is instr.type, "no such result")
        else:
            self._details(instr)

    def _details(self, instr: Instr) -> None:
        """The rules that a row of the op table cannot state."""
        op, data, type = instr.op, instr.data, instr.type
        source = instr.args[0].type if instr.args else type
        if op is ops.LOAD or op is ops.STORE:
            offset, alias = data
            self._offset(offset)
            self._require(alias is None or isinstance(alias, str), "an alias is a string or None")
        elif op is ops.CALL or op is ops.GUARD:
            self._require(isinstance(data, Function), "it must name a function")
            self._symbol(data)
        elif op is ops.CALL_INDIRECT:
            self._signature(data)
        elif op is ops.CALL_METHOD:
            self._method(data)
        elif op is ops.INDEX:
            scale, offset = data
            self._offset(offset)
            self._require(isinstance(scale, int) and abs(scale) <= _MAX_SIZE, "the scale is out of range")
        elif op is ops.OFFSET or op is ops.LENGTH:
            self._offset(data)
        elif op is ops.TRUNC:
            self._require(type.bits < source.bits, "the result must be narrower")
        elif op is ops.SEXT or op is ops.ZEXT:
            self._require(type.bits > source.bits, "the result must be wider")
        elif op is ops.BITCAST:
            self._require((source.bits or 64) == (type.bits or 64), f"`{source}` and `{type}` differ in size")
            self._require(not (source.is_address or type.is_address) or F64 not in (source, type), "go through `i64`")
        elif op in (ops.EQ, ops.NE, ops.ULT, ops.ULE):
            self._require(not source.is_float, "floats have comparisons of their own")
        elif op is ops.CHECK_INDEX:
            self._require(source is I32 or source is I64, "an index is `i32` or `i64`")
        elif op is ops.COPY or op is ops.CLEAR:
            self._layout(data)
        elif op is ops.PANIC_IF:
            self._require(isinstance(data, str), "it needs a reason")
        elif op is ops.BRANCH:
            self._require(data in (None, True, False), "it expects True, False or None")
        elif op is ops.SWITCH:
            self._require(all(_is_value_of(case, source) for case in data), f"a case is not a value of `{source}`")
            self._require(len(set(data)) == len(data), "a case is listed twice")
        elif op is ops.IS_INSTANCE:
            self._known_class(data)
        elif op in (ops.NEW, ops.NEW_UNZEROED, ops.PLACE):
            self._known_class(data)
            self._require(data.layout, "an interface has no instances")
            has_count = len(instr.args) > (op is ops.PLACE)
            self._require(has_count == bool(data.element), "it takes a count if and only if the class has elements")
            if op is ops.NEW_UNZEROED:
                self._require(not (data.layout.references or data.element.references), "references must be zeroed")

    def _method(self, method: Method) -> None:
        self._known_class(method.owner)
        signature = method.signature
        self._signature(signature)
        self._require(
            tuple(signature.parameters[:1]) == (REF,) and not signature.prototype, "a method takes a `ref` first"
        )
        for function in self._methods.get((method.owner, method.selector), ()):
            if not _same_types(function.signature, signature):
                raise self.fault(f"`{function.name}` has another signature")


def _is_value_of(value: object, type: Type) -> bool:
    if type.is_float:
        if not isinstance(value, float):
            return False
        code = "<e" if type is F16 else "<f" if type is F32 else "<d"
        try:
            return value != value or struct.unpack(code, struct.pack(code, value)) == (value,)
        except OverflowError:
            return False
    if not isinstance(value, int) or isinstance(value, bool):
        return False
    return type.wrap(value) == value if type.is_integer else -(1 << 63) <= value < 1 << 64
