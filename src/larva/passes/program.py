"""A module on its way through the passes, with what one pass learns for the next."""

from __future__ import annotations

from larva.ir import Class, Function, Global, Instr, Layout, Method, Module, address_of

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.passes.settings import Settings


class Program:
    __slots__ = ("_targets", "_texts", "descriptors", "instances", "instantiated", "module", "settings")

    def __init__(self, module: Module, settings: Settings) -> None:
        self.module = module
        self.settings = settings
        self.instantiated: list[Class] = []
        self.instances: dict[Class, list[Class]] = {}  # for a class or interface, the instantiated classes that are one
        self.descriptors: dict[Class, Global] = {}
        self._targets: dict[tuple[Class, str], dict[Function, list[Class]]] = {}
        self._texts: dict[str, Instr] = {}

    def set_instantiated(self, classes: list[Class]) -> None:
        self.instantiated = classes
        self.instances = {}
        self._targets = {}
        for cls in classes:
            for owner in supertypes(cls):
                self.instances.setdefault(owner, []).append(cls)

    def targets(self, method: Method) -> dict[Function, list[Class]]:
        """The functions of this module that a dynamic call may reach, each with the classes that lead to it."""
        key = (method.owner, method.selector)
        found = self._targets.get(key)
        if found is None:
            found = self._targets[key] = {}
            for cls in self.instances.get(method.owner, ()):
                if method.selector in cls.methods:
                    found.setdefault(cls.methods[method.selector], []).append(cls)
        return found

    def definitions(self) -> list[Function]:
        return [function for function in self.module.functions.values() if function.blocks]

    def fresh_name(self, wanted: str) -> str:
        """A name that no function or global has."""
        module = self.module
        name, count = wanted, len(module.functions) + len(module.globals)
        while name in module.functions or name in module.globals:
            count += 1
            name = f"{wanted}.{count}"
        return name

    def text(self, text: str) -> Instr:
        """The address of a NUL-terminated string, of which the module holds one copy."""
        address = self._texts.get(text)
        if address is None:
            data = text.encode(errors="surrogateescape") + b"\0"
            name = self.fresh_name(f"$text.{len(self._texts)}")
            variable = self.module.add_global(Global(name, Layout(len(data), 1), data, constant=True))
            address = self._texts[text] = address_of(variable)
        return address


def supertypes(cls: Class) -> list[Class]:
    """Everything that an instance of `cls` is."""
    return list(dict.fromkeys([*cls.lineage(), *cls.interfaces]))


def is_linkable(symbol: Function | Global) -> bool:
    """Whether code outside the module may name this definition."""
    if isinstance(symbol, Global):
        return not symbol.external and symbol.name.startswith("larva_")
    return symbol.exported or (bool(symbol.blocks) and symbol.name.startswith("larva_"))
