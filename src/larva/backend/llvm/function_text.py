"""Writes one function's body as LLVM text."""

from __future__ import annotations

from larva.backend.llvm import arithmetic, own_calls
from larva.backend.llvm.c_calls import Code
from larva.backend.llvm.spelling import TYPES, constant_text
from larva.ir import ops
from larva.ir.builder import signature_of
from larva.ir.module import Block, Function, Instr
from larva.ir.types import BOOL, F128, REF

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from larva.backend.llvm.module_text import ModuleWriter
    from larva.ir import Signature
    from larva.ir.ops import Op


class Names(dict[Instr, str]):
    """How each value is spelled as an operand. A value gets its name when it is first asked for."""

    __slots__ = ("module",)

    def __init__(self, module: ModuleWriter) -> None:
        self.module = module

    def __missing__(self, value: Instr) -> str:
        op = value.op
        if op is ops.CONST:
            name = constant_text(value.type, value.data)
        elif op is ops.ADDRESS:
            name = self.module.symbol(value.data)
        elif op is ops.UNDEFINED:
            name = "undef"
        else:
            name = f"%v{len(self)}"
        self[value] = name
        return name


class FunctionWriter:
    __slots__ = (
        "_allocas",
        "_block",
        "_code",
        "_cold",
        "_count",
        "_label",
        "_labels",
        "_lines",
        "_loopable",
        "_metadata",
        "_module",
        "_function",
        "_names",
        "_target",
    )

    def __init__(self, module: ModuleWriter, function: Function) -> None:
        self._function = function
        self._target = module.settings.target
        self._names = Names(module)
        self._module = module
        self._metadata = module.metadata
        self._allocas: list[str] = []
        self._lines: list[str] = []
        self._code = Code(self._lines, self._allocas)
        self._cold: list[str] = []  # the blocks of failed guards
        self._count = 0
        self._labels = {block: f"b{number}" for number, block in enumerate(function.blocks)}
        self._block = function.blocks[0]
        self._label = ""  # of the LLVM block being written: each guard starts a new one
        self._loopable: set[Instr] | None = None

    def write(self, attributes: str) -> str:
        """The definition, from after its linkage."""
        function, names, lines = self._function, self._names, self._lines
        header = self._header()
        for slot in function.slots:
            self._allocas.append(f"{names[slot]} = alloca [{slot.data.size} x i8], align {slot.data.align}")
        scopes = self._module.debug and self._module.debug.begin(function)
        if scopes:
            attributes += " !dbg " + scopes.subprogram
            lines += scopes.declarations(names)
        last_labels = {}
        joins = []
        for block in function.blocks:
            self._block = block
            self._label = self._labels[block]
            if block is not function.blocks[0]:
                lines.append(self._label + ":")
            if block.phis:
                joins.append((block, len(lines)))
                lines.append("")
            for instr in block.instrs:
                if scopes:
                    starts = len(lines), len(self._cold)
                    _WRITERS.get(instr.op, FunctionWriter._compute)(self, instr)
                    scopes.locate(instr, lines, starts[0])
                    scopes.locate(instr, self._cold, starts[1])
                else:
                    _WRITERS.get(instr.op, FunctionWriter._compute)(self, instr)
            last_labels[block] = self._label
        for block, position in joins:
            lines[position] = self._phis(block, last_labels)
        return "\n".join([f"{header} {attributes} {{", "b0:", *self._allocas, *lines, *self._cold, "}"])

    def _header(self) -> str:
        function, symbol = self._function, self._module.symbol(self._function)
        if function.signature.prototype is None:
            return own_calls.application(function.signature, self._target, symbol, self._operands(function.parameters))
        c_function = self._module.c_function(function.signature.prototype)
        self._names.update(zip(function.parameters, c_function.prologue(self._code), strict=True))
        return c_function.header(symbol)

    def _emit(self, line: str) -> None:
        self._lines.append(line)

    def _temporary(self, computation: str) -> str:
        """Emit an instruction, and give the name of its value."""
        self._count += 1
        name = f"%t{self._count}"
        self._lines.append(f"{name} = {computation}")
        return name

    def _typed(self, value: Instr) -> str:
        return f"{TYPES[value.type]} {self._names[value]}"

    # Values

    def _phis(self, block: Block, last_labels: dict[Block, str]) -> str:
        names = self._names
        # LLVM wants an operand for each edge, and a branch or switch may have several to one block.
        edges = {source: source.targets.count(block) for source in block.phis[0].data}
        lines = []
        for phi in block.phis:
            pairs = zip(phi.args, phi.data, strict=True)
            operands = "".join([f"[{names[arg]}, %{last_labels[source]}], " * edges[source] for arg, source in pairs])
            lines.append(f"{names[phi]} = phi {TYPES[phi.type]} {operands[:-2]}")
        return "\n".join(lines)

    def _compute(self, instr: Instr) -> None:
        names, args, module = self._names, instr.args, self._module
        key = (instr.op, args[0].type, instr.type)
        template = module.templates.get(key)
        if template is None:
            template = module.templates[key] = arithmetic.template(*key, module.processor)
            if instr.type is F128 and instr.op in arithmetic.QUAD_FUNCTIONS:
                module.require(arithmetic.QUAD_FUNCTIONS[instr.op], len(args))
        self._lines.append(template.format(names[instr], *[names[arg] for arg in args]))

    def _wrapping(self, instr: Instr) -> None:
        names = self._names
        left, right = instr.args
        flag = " nsw" if instr.data else ""
        self._lines.append(f"{names[instr]} = {instr.op.name}{flag} {TYPES[instr.type]} {names[left]}, {names[right]}")

    # Memory

    def _address(self, base: Instr, offset: int) -> str:
        return (
            self._temporary(f"{_step_from(base)} i8, ptr {self._names[base]}, i64 {offset}")
            if offset
            else self._names[base]
        )

    def _offset(self, instr: Instr) -> None:
        base = instr.args[0]
        self._emit(f"{self._names[instr]} = {_step_from(base)} i8, ptr {self._names[base]}, i64 {instr.data}")

    def _index(self, instr: Instr) -> None:
        base, index = instr.args
        scale, offset = instr.data
        count = self._names[index]
        if scale < 0:
            scale, count = -scale, self._temporary(f"sub i64 0, {count}")
        # A negative offset may lead outside the object until the index is added.
        step = _step_from(base) if offset >= 0 else "getelementptr"
        start = self._temporary(f"{step} i8, {self._typed(base)}, i64 {offset}") if offset else self._names[base]
        self._emit(f"{self._names[instr]} = {step} [{scale} x i8], ptr {start}, i64 {count}")

    def _load(self, instr: Instr) -> None:
        offset, alias = instr.data
        type = instr.type
        if alias == "atomic":
            source = f"ptr {self._address(instr.args[0], offset)} seq_cst, align {type.size(8)}"
            self._emit(f"{self._names[instr]} = load atomic volatile {TYPES[type]}, {source}")
            return
        load = "load volatile" if alias == "volatile" else "load"
        source = f"ptr {self._address(instr.args[0], offset)}, align 1{self._metadata.access(type, alias)}"
        if type is BOOL:
            self._emit(f"{self._names[instr]} = icmp ne i8 {self._temporary(f'{load} i8, {source}')}, 0")
        else:
            self._emit(f"{self._names[instr]} = {load} {TYPES[type]}, {source}")

    def _store(self, instr: Instr) -> None:
        base, value = instr.args
        offset, alias = instr.data
        if alias == "atomic":
            target = f"ptr {self._address(base, offset)} release, align {value.type.size(8)}"
            self._emit(f"store atomic volatile {self._typed(value)}, {target}")
            return
        store = "store volatile" if alias == "volatile" else "store"
        stored = self._typed(value)
        if value.type is BOOL:
            stored = "i8 " + self._temporary(f"zext {stored} to i8")
        tag = self._metadata.access(value.type, alias)
        self._emit(f"{store} {stored}, ptr {self._address(base, offset)}, align 1{tag}")

    def _length(self, instr: Instr) -> None:
        address = self._address(instr.args[0], instr.data)
        self._emit(f"{self._names[instr]} = load i32, ptr {address}, align 4{self._metadata.length}")

    def _bytes(self, instr: Instr) -> None:
        name = "memmove" if instr.op is ops.MOVE_BYTES else "memset"
        self._emit(f"call void @llvm.{name}({', '.join([self._typed(arg) for arg in instr.args])}, i1 0)")

    def _keep_alive(self, instr: Instr) -> None:
        if self._target.arch != "wasm32":  # whose stack is not scanned
            # `llvm.fake.use` would not do: the code generator hoists it out of loops. Empty assembly stays in place.
            effects = "nounwind willreturn memory(inaccessiblemem: readwrite)"
            self._emit(f'call void asm sideeffect "", "r"({self._typed(instr.args[0])}) {effects}')

    # Calls

    def _call(self, instr: Instr) -> None:
        callee = instr.data
        may_jump = not callee.blocks or (callee is self._function and self._may_become_loop(instr))
        suffix = "" if "pure" in callee.attributes else self._metadata.call
        self._write_call(instr, callee.signature, self._module.symbol(callee), instr.args, suffix, may_jump)

    def _call_indirect(self, instr: Instr) -> None:
        address, *args = instr.args
        self._write_call(instr, instr.data, self._names[address], args, self._metadata.call, may_jump=False)

    def _write_call(
        self, instr: Instr, signature: Signature, callee: str, args: list[Instr], suffix: str, may_jump: bool
    ) -> None:
        names = self._names
        if signature.prototype is None:
            call = own_calls.application(signature, self._target, callee, self._operands(args))
            result = f"{names[instr]} = " if signature.results else ""
            self._emit(f"{result}{'call' if may_jump else 'notail call'} {call}{suffix}")
            return
        value = self._module.c_function(signature.prototype).call(self._code, callee, [names[a] for a in args], suffix)
        if value is not None and names.setdefault(instr, value) != value:  # a use was written before it
            self._emit(f"{names[instr]} = bitcast {TYPES[instr.type]} {value} to {TYPES[instr.type]}")

    def _operands(self, values: list[Instr]) -> list[str]:
        return [f"{own_calls.PARAMETER_TYPES[value.type]} {self._names[value]}" for value in values]

    def _may_become_loop(self, call: Instr) -> bool:
        """Endless recursion must overflow the stack, so a call may become a jump only if another always precedes it."""
        if self._loopable is None:
            self._loopable = _later_recursive_calls(self._function)
        return call in self._loopable

    def _result(self, instr: Instr) -> None:
        call = instr.args[0]
        type = own_calls.result_type(signature_of(call))
        self._emit(f"{self._names[instr]} = extractvalue {type} {self._names[call]}, {instr.data}")

    def _guard(self, instr: Instr) -> None:
        condition, *args = instr.args
        self._count += 1
        failed, self._label = f"g{self._count}", f"c{self._count}"
        unlikely = self._metadata.expected[False]
        self._emit(f"br i1 {self._names[condition]}, label %{failed}, label %{self._label}{unlikely}")
        self._emit(self._label + ":")
        start = len(self._lines)
        self._emit(failed + ":")
        # Nobody sees what a panic writes, so a function that only reads and checks still counts as only reading.
        suffix = " cold noreturn" if instr.data.blocks else " cold noreturn memory(read, inaccessiblemem: readwrite)"
        self._write_call(instr, instr.data.signature, self._module.symbol(instr.data), args, suffix, may_jump=False)
        self._emit("unreachable")
        self._cold += self._lines[start:]
        del self._lines[start:]

    # Control

    def _jump(self, instr: Instr) -> None:
        self._emit(f"br label %{self._labels[self._block.targets[0]]}{self._loop_hints(instr)}")

    def _branch(self, instr: Instr) -> None:
        if_true, if_false = self._block.targets
        targets = f"label %{self._labels[if_true]}, label %{self._labels[if_false]}"
        hints = self._metadata.expected[instr.data] + self._loop_hints(instr)
        self._emit(f"br i1 {self._names[instr.args[0]]}, {targets}{hints}")

    def _loop_hints(self, instr: Instr) -> str:
        return self._metadata.short_loop() if instr in self._module.short_loops else ""

    def _switch(self, instr: Instr) -> None:
        type = TYPES[instr.args[0].type]
        default, *labels = (self._labels[target] for target in self._block.targets)
        cases = " ".join([f"{type} {case}, label %{label}" for case, label in zip(instr.data, labels, strict=True)])
        self._emit(f"switch {self._typed(instr.args[0])}, label %{default} [{cases}]")

    def _return(self, instr: Instr) -> None:
        signature, values = self._function.signature, instr.args
        if signature.prototype is not None:
            self._module.c_function(signature.prototype).ret(self._code, self._names[values[0]] if values else None)
        elif len(values) < 2:
            self._emit("ret " + (self._typed(values[0]) if values else "void"))
        else:
            type, whole = own_calls.result_type(signature), "poison"
            for position, value in enumerate(values):
                whole = self._temporary(f"insertvalue {type} {whole}, {self._typed(value)}, {position}")
            self._emit(f"ret {type} {whole}")

    def _unreachable(self, instr: Instr) -> None:
        self._emit("unreachable")


def _step_from(base: Instr) -> str:
    """An address derived from an object lies within it; a bare pointer may go anywhere."""
    return "getelementptr inbounds" if base.type is REF else "getelementptr"


def _later_recursive_calls(function: Function) -> set[Instr]:
    """The calls of `function` to itself that no path reaches without making another."""
    calls = {
        block: [instr for instr in block.instrs if instr.op is ops.CALL and instr.data is function]
        for block in function.blocks
    }
    later = {call for found in calls.values() for call in found}
    work = function.blocks[:1]
    seen = set(work)
    while work:
        block = work.pop()
        if calls[block]:
            later.remove(calls[block][0])
            continue
        for target in block.targets:
            if target not in seen:
                seen.add(target)
                work.append(target)
    return later


_WRITERS: dict[Op, Callable[[FunctionWriter, Instr], None]] = {
    ops.ADD: FunctionWriter._wrapping,
    ops.SUB: FunctionWriter._wrapping,
    ops.MUL: FunctionWriter._wrapping,
    ops.OFFSET: FunctionWriter._offset,
    ops.INDEX: FunctionWriter._index,
    ops.LOAD: FunctionWriter._load,
    ops.STORE: FunctionWriter._store,
    ops.LENGTH: FunctionWriter._length,
    ops.MOVE_BYTES: FunctionWriter._bytes,
    ops.FILL_BYTES: FunctionWriter._bytes,
    ops.KEEP_ALIVE: FunctionWriter._keep_alive,
    ops.CALL: FunctionWriter._call,
    ops.CALL_INDIRECT: FunctionWriter._call_indirect,
    ops.RESULT: FunctionWriter._result,
    ops.GUARD: FunctionWriter._guard,
    ops.JUMP: FunctionWriter._jump,
    ops.BRANCH: FunctionWriter._branch,
    ops.SWITCH: FunctionWriter._switch,
    ops.RETURN: FunctionWriter._return,
    ops.UNREACHABLE: FunctionWriter._unreachable,
}
