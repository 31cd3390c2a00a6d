"""What all the functions of a program share: the tape's shape, and the functions of `runtime/brainfuck/`."""

from __future__ import annotations

from larva.brainfuck.options import LEFT_ROOM, Options
from larva.ir import (
    I8,
    I32,
    I64,
    PTR,
    Builder,
    Function,
    Global,
    Instr,
    Layout,
    Module,
    address_of,
    c_signature,
    constant,
)
from larva.ir.types import INTEGERS, Signature, Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.targets import Target

_PROTOTYPES: dict[str, tuple[tuple[Type, ...], Type | None]] = {
    "start": ((I64, I64, I64), PTR),
    "off_tape": ((), None),
    "put": ((I8,), None),
    "write": ((PTR, I32), None),
    "get": ((I32,), I32),
    "interpret": ((PTR, I32, PTR, PTR, I32, I32, I32), None),
    "add": ((PTR, PTR, I64), None),
    "scan": ((PTR, I64, I32), PTR),
}
_ATTRIBUTES = {"off_tape": ("noreturn", "cold")}


class Machine:
    """`reach` is how far the code may touch cells needlessly; so many more lie at each end of the tape."""

    __slots__ = ("_constants", "cell", "cell_size", "checks_bounds", "module", "options", "reach")

    def __init__(self, module: Module, target: Target, options: Options) -> None:
        self.module = module
        self.options = options
        self.cell = INTEGERS[options.cell_bits]
        self.cell_size = options.cell_bits // 8
        self.checks_bounds = target.arch == "wasm32"  # which has no guard pages
        self.reach = 0
        self._constants: dict[bytes, Global] = {}

    def needless_touches(self, distance: int) -> None:
        self.reach = max(self.reach, distance)

    def runtime(self, name: str, variant: str = "") -> Function:
        signature = c_signature(*_PROTOTYPES[name])
        return self.module.add_function(f"larva_bf_{name}{variant}", signature, *_ATTRIBUTES.get(name, ()))

    def exit(self, builder: Builder, code: int) -> None:
        builder.call(self.module.add_function("larva_exit", c_signature((I32,)), "noreturn"), constant(I32, code))
        builder.unreachable()

    def write(self, builder: Builder, text: bytes) -> None:
        if len(text) == 1:
            builder.call(self.runtime("put"), constant(I8, text[0]))
        elif text:
            builder.call(self.runtime("write"), self.data(text), constant(I32, len(text)))

    def new_part(self) -> Function:
        """A function for a part of the program: it takes the pointer and gives it back."""
        name = f"{self.module.name}.part{len(self.module.functions)}"
        return self.module.add_function(name, Signature((PTR,), (PTR,)), "noinline", "scalar")

    def data(self, content: bytes) -> Instr:
        found = self._constants.get(content)
        if found is None:
            name = f"{self.module.name}.data{len(self._constants)}"
            found = Global(name, Layout(len(content), self.cell_size), content, constant=True)
            self._constants[content] = self.module.add_global(found)
        return address_of(found)

    def cells(self, values: list[int] | tuple[int, ...]) -> Instr:
        return self.data(b"".join([value.to_bytes(self.cell_size, "little") for value in values]))

    def bounds(self, builder: Builder) -> tuple[Instr, Instr]:
        """The address of the tape's first byte, and the count of its bytes."""
        tape = self.module.globals.get("larva_bf_tape")
        if tape is None:
            tape = self.module.add_global(Global("larva_bf_tape", Layout(16)))
            tape.external = True
        return builder.load(I64, address_of(tape)), builder.load(I64, address_of(tape), 8)

    def tape_sizes(self, moves: int) -> list[Instr]:
        """The bytes before the first cell, from it on, and of each guard, for a program with so many `<` and `>`."""
        # Every loop tests a cell, so no two touches are further apart than all the moves together.
        counts = (LEFT_ROOM + self.reach, self.options.tape + self.reach, moves + 2 * self.reach + 1)
        return [constant(I64, count * self.cell_size) for count in counts]
