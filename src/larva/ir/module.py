"""The objects that make up a program in the IR."""

from __future__ import annotations

from larva.ir import ops
from larva.ir.types import PTR, REF, Layout, Signature, Type

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

    from larva.ir.ops import Op

HEADER_SIZE = 8
"""The bytes at the start of each object that the runtime owns, on every target."""

Location = tuple[str, int, int]
"""A path, a line and a column."""

Alias = str | None
"""What a load or store may overlap. None: anything. "": any access of the same scalar type. Any other name: accesses
of the same scalar type that have this name or "". The passes use "atomic" for an aligned word that threads share:
such a load acquires, and such a store releases."""


class Instr:
    """An SSA instruction and the value it defines. Compared by identity; the op table says what `data` holds."""

    __slots__ = ("args", "data", "location", "op", "type")

    def __init__(
        self, op: Op, type: Type, args: list[Instr], data: Any = None, location: Location | None = None
    ) -> None:
        self.op = op
        self.type = type
        self.args = args
        self.data = data
        self.location = location


def constant(type: Type, value: int | float) -> Instr:
    """A constant. A float must be exact in `type`."""
    if type.is_float:
        return Instr(ops.CONST, type, [], float(value))
    return Instr(ops.CONST, type, [], type.wrap(int(value)) if type.is_integer else int(value))


def address_of(symbol: Function | Global) -> Instr:
    """The address of a function or global; that of a static object is a `ref`."""
    is_object = isinstance(symbol, Global) and symbol.cls is not None
    return Instr(ops.ADDRESS, REF if is_object else PTR, [], symbol)


class Block:
    """`instrs` ends with a terminator, which chooses among `targets`."""

    __slots__ = ("instrs", "phis", "targets")

    def __init__(self) -> None:
        self.phis: list[Instr] = []
        self.instrs: list[Instr] = []
        self.targets: list[Block] = []


class DebugVariable:
    """A source variable for debuggers: it lives in `slot` and is in scope from `location` to `last_line`.

    `encoding` is "signed", "unsigned", "bool", "float", "address", or "text" for a reference to an object whose byte
    count follows the header and whose bytes follow that. `position` counts parameters from 1, and is 0 for a local.
    """

    __slots__ = ("encoding", "last_line", "location", "name", "position", "slot", "type_name")

    def __init__(
        self, name: str, slot: Instr, type_name: str, encoding: str, location: Location, last_line: int, position: int
    ) -> None:
        self.name = name
        self.slot = slot
        self.type_name = type_name
        self.encoding = encoding
        self.location = location
        self.last_line = last_line
        self.position = position


class Function:
    """A function, or with no blocks the declaration of one that is linked in under exactly its name.

    The first block is the entry, and nothing jumps to it. `attributes` may hold "inline", "noinline", "cold",
    "noreturn", "pure" (a declaration that reads and writes no memory), "readonly" (one that writes none), "blocking"
    (one that may wait for long), "lasting" (what it allocates belongs to no region), "late" (a destructor that waits
    for the others that are due with it) and "scalar" (never vectorised).
    """

    __slots__ = (
        "attributes",
        "blocks",
        "exported",
        "library",
        "location",
        "name",
        "parameters",
        "signature",
        "slots",
        "source_name",
        "variables",
    )

    def __init__(self, name: str, signature: Signature, *attributes: str) -> None:
        self.name = name
        self.signature = signature
        self.attributes = set(attributes)
        self.parameters = [Instr(ops.PARAMETER, type, [], index) for index, type in enumerate(signature.parameters)]
        self.slots: list[Instr] = []
        self.blocks: list[Block] = []
        self.exported = False  # a root with a C signature, visible under exactly its name
        self.library: str | None = None  # of a declaration: where to look at the first call, if no input defines it
        self.source_name = name  # what a debugger shows
        self.location: Location | None = None
        self.variables: list[DebugVariable] = []

    def instrs(self) -> Iterator[Instr]:
        for block in self.blocks:
            yield from block.phis
            yield from block.instrs

    @property
    def symbol(self) -> str:
        return symbol_name(self.name) if self.blocks and not self.exported else self.name


class Global:
    """Static memory: `data`, zero beyond its end, with the address of a symbol at each offset in `addresses`.

    With `cls` it is an object, whose header the passes fill in. With `external` it is linked in under exactly its name.
    The references in the layout of a global that is not `constant` are roots of the collector.
    """

    __slots__ = ("addresses", "cls", "constant", "data", "external", "layout", "name")

    def __init__(
        self, name: str, layout: Layout, data: bytes = b"", *, constant: bool = False, cls: Class | None = None
    ) -> None:
        self.name = name
        self.layout = layout
        self.data = data
        self.constant = constant
        self.cls = cls
        self.addresses: dict[int, Function | Global] = {}
        self.external = False

    @property
    def symbol(self) -> str:
        return self.name if self.external else symbol_name(self.name)


class Class:
    """A kind of object, or with no `layout` an interface.

    The layout includes the header. With `element` an object ends in a run of those, starting at `layout.size`, and
    `new` stores their count as an i32 at `length_offset`. `interfaces` lists all that it has, inherited ones too.
    `methods` gives the function for each selector that can be called on an instance, inherited ones too.
    `fields` may give the alias, by offset, of `ref` fields that the class itself declares, that share this alias with
    nothing else and that only `store`s under it write. The optimiser then finds out which of them are never null.
    """

    __slots__ = ("base", "destructor", "element", "fields", "interfaces", "layout", "length_offset", "methods", "name")

    def __init__(
        self, name: str, layout: Layout | None = None, base: Class | None = None, element: Layout | None = None
    ) -> None:
        self.name = name
        self.layout = layout
        self.base = base
        self.element = element
        self.length_offset = HEADER_SIZE
        self.interfaces: list[Class] = []
        self.methods: dict[str, Function] = {}
        self.destructor: Function | None = None
        self.fields: dict[int, str] = {}

    def lineage(self) -> Iterator[Class]:
        """This class, its base, and so on."""
        cls: Class | None = self
        while cls is not None:
            yield cls
            cls = cls.base


class Method:
    """What a dynamic call knows: its receiver is an instance of `owner`. The signature includes the receiver."""

    __slots__ = ("owner", "selector", "signature")

    def __init__(self, owner: Class, selector: str, signature: Signature) -> None:
        self.owner = owner
        self.selector = selector
        self.signature = signature


class Entry:
    """Where a program starts, and what its command line and result mean.

    Each of `parameters` is "signed", "unsigned", "bool" or "float". `result` is one of those, which is printed, or
    "none" or "exit". With `reads_command_line` any arguments are accepted.
    """

    __slots__ = ("function", "parameters", "reads_command_line", "result")

    def __init__(
        self, function: Function, parameters: Sequence[str] = (), result: str = "none", reads_command_line: bool = True
    ) -> None:
        self.function = function
        self.parameters = tuple(parameters)
        self.result = result
        self.reads_command_line = reads_command_line


class Module:
    """A program or library. `target` names the target whose layouts it uses; None if it suits all of them."""

    __slots__ = ("classes", "entry", "functions", "globals", "initializer", "name", "on_uncaught", "target")

    def __init__(self, name: str, target: str | None = None) -> None:
        self.name = name
        self.target = target
        self.functions: dict[str, Function] = {}
        self.globals: dict[str, Global] = {}
        self.classes: dict[str, Class] = {}
        self.entry: Entry | None = None
        self.initializer: Function | None = None  # runs once, before the entry or the first exported call
        self.on_uncaught: Function | None = None  # takes the exception and ends the process

    def add_function(self, name: str, signature: Signature, *attributes: str) -> Function:
        """Add a function. Naming it again gives the first one, so a declaration can be asked for at each use."""
        function = self.functions.get(name)
        if function is None:
            function = self.functions[name] = Function(name, signature, *attributes)
        return function

    def add_global(self, variable: Global) -> Global:
        self.globals[variable.name] = variable
        return variable

    def add_class(self, cls: Class) -> Class:
        self.classes[cls.name] = cls
        return cls


def symbol_name(name: str) -> str:
    """The linker's name for a definition. Overloads and operators are hashed: tools choke on their punctuation."""
    if name.startswith("larva_"):
        return name
    if "(" not in name and "=" not in name:
        return "larva." + name
    digest = 0xCBF29CE484222325
    for byte in name.encode():
        digest = (digest ^ byte) * 0x100000001B3 & 0xFFFFFFFFFFFFFFFF
    return f"larva.${digest:016x}"
