"""A module's numbered metadata, and the part of it that tells LLVM which accesses cannot overlap.

The alias classes form a tree; two accesses may overlap only if one's class is above the other's, or one has none:

    root ─┬─ length
          └─ mutable ─── i32, f64, ref, ... ─── each name

Calls count as accesses to `mutable`, so a length is not read again after one. That holds although a callee may make
arrays, because their addresses come from the call. The store that sets a length, whose alias is "length", has no class,
so it stays in order with both the loads and the calls.
"""

from __future__ import annotations

from larva.backend.llvm.spelling import quote

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.ir import Alias, Type


class Metadata:
    """The attributes and the results of `access` are text to put after an instruction."""

    __slots__ = ("_accesses", "_known", "_mutable", "call", "expected", "length", "nodes")

    def __init__(self) -> None:
        self.nodes: list[str] = []
        self._known: dict[str, str] = {}
        self._accesses: dict[tuple[Type, Alias], str] = {}
        root = self.node('!{!"larva"}')
        self._mutable = self._alias_class("mutable", root)
        self.call = self._tag(self._mutable)
        not_negative = self.node("!{i32 0, i32 -2147483648}")
        self.length = f"{self._tag(self._alias_class('length', root))}, !range {not_negative}"
        self.expected = {
            None: "",
            True: ", !prof " + self.node('!{!"branch_weights", i32 2000, i32 1}'),
            False: ", !prof " + self.node('!{!"branch_weights", i32 1, i32 2000}'),
        }

    def node(self, text: str) -> str:
        """The name of the node with this text."""
        name = self._known.get(text)
        if name is None:
            name = self._known[text] = self.distinct(text)
        return name

    def distinct(self, text: str) -> str:
        name = f"!{len(self.nodes)}"
        self.nodes.append(f"{name} = {text}")
        return name

    def short_loop(self) -> str:
        """For the jump that repeats a loop: spend no code on making it fast."""
        hints = ('isvectorized", i32 1', 'unroll.runtime.disable"', 'unswitch.nontrivial.disable"')
        names = ", ".join([self.node(f'!{{!"llvm.loop.{hint}}}') for hint in hints])
        return ", !llvm.loop " + self.distinct(f"distinct !{{!{len(self.nodes)}, {names}}}")

    def access(self, type: Type, alias: Alias) -> str:
        if alias is None or alias == "length":
            return ""
        tag = self._accesses.get((type, alias))
        if tag is None:
            of_type = self._alias_class(type.name, self._mutable)
            tag = self._accesses[type, alias] = self._tag(self._alias_class(alias, of_type) if alias else of_type)
        return tag

    def _alias_class(self, name: str, parent: str) -> str:
        return self.node(f"!{{!{quote(name)}, {parent}, i64 0}}")

    def _tag(self, alias_class: str) -> str:
        return ", !tbaa " + self.node(f"!{{{alias_class}, {alias_class}, i64 0}}")
