"""Drops what the program cannot reach.

A method is reached when its class is instantiated and its selector is called on something that the class is, so each
new class is matched against the calls seen so far, and each new call against the classes.
"""

from __future__ import annotations

from larva.ir import Class, Function, Global, Method, ops
from larva.passes.program import Program, is_linkable, supertypes

_NOTABLE = frozenset((ops.CALL, ops.GUARD, ops.CALL_METHOD, ops.NEW, ops.NEW_UNZEROED, ops.PLACE, ops.THROW))


def remove_unreachable(program: Program) -> None:
    """Keep only the functions, globals and methods in use, and note which classes have instances."""
    module = program.module
    search = _Search(module.on_uncaught)
    for symbols in (module.functions, module.globals):
        for symbol in symbols.values():
            if is_linkable(symbol):
                search.reach(symbol)
    if not program.settings.whole_program:  # a call into another image may throw
        search.reach(module.on_uncaught)
    search.reach(module.initializer)
    search.reach(module.entry.function if module.entry else None)
    search.run()
    reached = search.reached
    module.functions = {name: function for name, function in module.functions.items() if function in reached}
    module.globals = {name: variable for name, variable in module.globals.items() if variable in reached}
    if module.on_uncaught not in reached:
        module.on_uncaught = None
    for cls in module.classes.values():
        cls.methods = search.methods.get(cls, {})
        if cls not in search.methods:
            cls.destructor = None
    program.set_instantiated(list(search.methods))


class _Search:
    __slots__ = ("_called", "_instances", "_on_uncaught", "_work", "methods", "reached")

    def __init__(self, on_uncaught: Function | None) -> None:
        self.reached: set[Function | Global] = set()
        self.methods: dict[Class, dict[str, Function]] = {}  # those in use, of each instantiated class
        self._on_uncaught = on_uncaught
        self._work: list[Function | Global] = []
        self._called: dict[Class, dict[str, None]] = {}
        self._instances: dict[Class, list[Class]] = {}

    def reach(self, symbol: Function | Global | None) -> None:
        if symbol is not None and symbol not in self.reached:
            self.reached.add(symbol)
            self._work.append(symbol)

    def run(self) -> None:
        for symbol in self._work:  # grows
            if isinstance(symbol, Function):
                self._scan(symbol)
                continue
            if symbol.cls:
                self._instantiate(symbol.cls)
            for target in symbol.addresses.values():
                self.reach(target)

    def _scan(self, function: Function) -> None:
        address = ops.ADDRESS
        for block in function.blocks:
            for instr in block.phis + block.instrs if block.phis else block.instrs:
                for arg in instr.args:
                    if arg.op is address:
                        self.reach(arg.data)
                op = instr.op
                if op not in _NOTABLE:
                    continue
                if op is ops.CALL or op is ops.GUARD:
                    self.reach(instr.data)
                elif op is ops.CALL_METHOD:
                    self._call(instr.data)
                elif op is ops.THROW:
                    self.reach(self._on_uncaught)
                else:
                    self._instantiate(instr.data)

    def _instantiate(self, cls: Class) -> None:
        if cls in self.methods:
            return
        self.methods[cls] = {}
        self.reach(cls.destructor)
        for owner in supertypes(cls):
            self._instances.setdefault(owner, []).append(cls)
            for selector in self._called.get(owner, ()):
                self._use(cls, selector)

    def _call(self, method: Method) -> None:
        called = self._called.setdefault(method.owner, {})
        if method.selector not in called:
            called[method.selector] = None
            for cls in self._instances.get(method.owner, ()):
                self._use(cls, method.selector)

    def _use(self, cls: Class, selector: str) -> None:
        function = cls.methods.get(selector)
        if function:
            self.methods[cls][selector] = function
            self.reach(function)


def functions_with_known_address(program: Program) -> list[Function]:
    """The functions whose address the program takes, other than for a dispatch table."""
    found = [symbol for variable in program.module.globals.values() for symbol in variable.addresses.values()]
    address = ops.ADDRESS
    for function in program.module.functions.values():
        for block in function.blocks:
            found += [arg.data for instr in block.phis + block.instrs for arg in instr.args if arg.op is address]
    return [symbol for symbol in dict.fromkeys(found) if isinstance(symbol, Function)]
