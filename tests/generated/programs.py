"""Random statements and functions, and whole programs of them."""

import random
from pathlib import Path

from .expressions import ARRAY_LENGTH, FIELDS, INTEGERS, NUMBERS, TYPES, Expressions, joined
from .oracle import output_of

PRELUDE = Path(__file__).with_name("prelude.ant").read_text()
CATCHES = {"OdderException": ("Odder",), "OddException": ("Odd", "Odder"), "OverflowError": ("Overflow",)}


class Writer(Expressions):
    def __init__(self, seed):
        super().__init__(random.Random(seed))
        self.antril, self.twin = [], []
        self.indent = 0
        self.iterators = []
        self.result = None  # what `return` gives, or "yield"
        self.may_jump = self.may_yield = False

    def line(self, text, twin, *parts):
        text, twin = joined(text, twin, *parts)
        self.antril += ["    " * self.indent + text] if text else []
        self.twin += ["    " * self.indent + each for each in twin.splitlines()]

    def block(self, depth, declared=(), first=None, **state):
        """Braces around a few statements, which see `declared` and have `state`."""
        saved = {name: getattr(self, name) for name in (*state, "variables")}
        vars(self).update(state, variables=[*self.variables, *declared])
        self.line("{{", "")
        self.indent += 1
        self.line(*first or ("", "pass"))
        for _ in range(self.chance.randint(1, 2 + depth)):
            self.statement(depth)
        for name, type in self.variables[len(saved["variables"]) :]:
            self.log((name, f"{name}[0]"), type)
        self.indent -= 1
        self.line("}}", "")
        vars(self).update(saved)

    def log(self, value, type):
        if type in INTEGERS:
            self.line("Log.Integer({});", "log.integer({})", value)
        elif type in NUMBERS:
            self.line("Log.Float({});", "log.float({})", value)
        elif type == "str":
            self.line("Log.Text({});", "log.text({})", value)
        elif type == "bool":
            self.line("Log.Integer({} ? 1 : 0);", "log.integer(int({}))", value)
        elif type in ("Node", "Node?"):
            self.line("Log.Integer(Walk({}));", "log.integer(walk({}))", value)
        elif type == "i64?":
            self.line("Log.Integer({0} ?? 5);", "log.integer(5 if {0} is None else {0})", value)
        elif type in FIELDS:
            for name, field in FIELDS[type].items():
                self.log((f"{value[0]}.{name}", f"{value[1]}[{name!r}]"), field)
        elif isinstance(type, str):
            index = self.chance.randrange(ARRAY_LENGTH)
            self.log((f"{value[0]}[{index}]", f"{value[1]}[{index}]"), type[:-2])

    def statement(self, depth):
        simple = [
            self.declare,
            self.declare,
            self.assign,
            self.assign,
            self.compound,
            self.exchange,
            self.checked,
            self.leave,
        ]
        nested = [self.branch, self.count_up, self.attempt, self.iterate, self.choose]
        self.pick(simple + nested if depth > 0 else simple)(depth - 1)

    def declare(self, depth):
        name, type, form = self.fresh(), self.pick(TYPES), self.chance.randrange(6)
        if form == 0:
            holes = ", ".join(["{}"] * ARRAY_LENGTH)
            self.line(
                f"{type}[] {name} = [{holes}];",
                f"{name} = [[{holes}]]",
                *(self.of(type, 1) for _ in range(ARRAY_LENGTH)),
            )
            type += "[]"
        elif form == 1:
            parameter = self.pick(TYPES)
            self.line(
                f"func<{parameter}> : {type} {name} = {{}};", f"{name} = [{{}}]", self.closure(parameter, type, 2)
            )
            type = parameter, type
        else:
            self.line(f"{type} {name} = {{}};", f"{name} = [{{}}]", self.of(type, 3))
        self.variables.append((name, type))

    def assign(self, depth):
        type = self.pick(TYPES)
        if place := self.place(type, 2):
            self.line("{} = {};", "put({}, {})", place, self.of(type, 3))
        else:
            self.declare(depth)

    def compound(self, depth):
        type = self.pick([*INTEGERS, "i32", "i32", "i64"])
        if place := self.place(type, 2):
            symbol = self.pick(["+", "-", "*", "^", "<<", ">>"])
            twin = f"update({{}}, lambda old: binary({type!r}, {symbol!r}, old, {{}}))"
            self.line(f"{{}} {symbol}= {{}};", twin, place, self.of(type, 2))

    def exchange(self, depth):
        type = self.pick(TYPES)
        if first := self.place(type, 1):
            self.line("Swap(&mut {}, &mut {});", "swap({}, {})", first, self.place(type, 1))

    def checked(self, depth):
        type, source, symbol = self.pick(INTEGERS), self.pick(NUMBERS), self.pick("+-*")
        a, b = self.fresh(), self.fresh()
        self.line(f"{type} {a} = {{}};", f"{a} = {{}}", self.of(type, 1))
        self.line(f"{source} {b} = {{}};", f"{b} = {{}}", self.of(source, 1))
        text = f"Log.Integer(checked({a} {symbol} ({type}){b}));"
        twin = f"log.integer(binary({type!r}, {symbol!r}, {a}, cast({type!r}, {b}, True), True))"
        self.line(
            "try {{ {} }} catch (OverflowError) {{ Log.Mix(3); }}", "try: {}\nexcept Thrown: log.mix(3)", (text, twin)
        )

    def leave(self, depth):
        condition = self.of("bool", 2)
        if self.may_yield and self.chance.random() < 0.8:
            self.line("yield ({});", "yield {}", self.of("i64", 2))
        elif self.may_jump and self.chance.random() < 0.8:
            word = self.pick(["break", "continue"])
            self.line(f"if ({{}}) {word};", f"if {{}}: {word}", condition)
        elif self.result in TYPES and self.chance.random() < 0.5:
            self.line("if ({}) return {};", "if {}: return {}", condition, self.of(self.result, 2))
        elif self.chance.random() < 0.3:
            self.line("Fail({});", "fail({})", self.of("i32", 2))

    def branch(self, depth):
        self.line("if ({})", "if {}:", self.of("bool", 3))
        self.block(depth)
        self.line("else", "else:")
        self.block(depth)

    def choose(self, depth):
        subject = self.fresh()
        self.line("switch (Same<u8>({}) % 8) {{", f"{subject} = {{}} % 8", self.of("u8", 2))
        for word, pattern, test in (
            ("if", "0 or 5", "in (0, 5)"),
            ("elif", "1..=3", "in (1, 2, 3)"),
            ("elif", "> 5", "> 5"),
        ):
            self.line(f"{pattern} =>", f"{word} {subject} {test}:")
            self.block(depth, may_jump=False)
        self.line("}}", "")

    def count_up(self, depth):
        name, type, start = self.fresh(), self.pick(INTEGERS), self.chance.randrange(3)
        stop = start + self.chance.randrange(5)
        self.read_only.add(name)
        self.line(f"loop ({type} {name} = {start}..={stop})", f"for item in range({start}, {stop + 1}):")
        self.block(depth, [(name, type)], ("", f"{name} = [item]"), may_jump=True)

    def iterate(self, depth):
        if not self.iterators:
            return
        name, source = self.fresh(), self.fresh()
        iterator = self.pick(self.iterators)
        self.line(
            f"loop (i64 {name} in {iterator}({{}}))",
            f"{source} = {iterator}({{}})\ntry:\n  for item in {source}:",
            self.of("i32", 1),
        )
        self.block(depth, [(name, "i64")], ("", f"{name} = [item]"), may_jump=True)
        self.line("", f"finally: {source}.close()")

    def attempt(self, depth):
        self.line("try", "try:")
        self.block(depth)
        caught = self.pick([*CATCHES, None])
        if caught:
            self.line(f"catch ({caught})", "except Thrown as thrown:")
            self.block(depth, first=("", f"if thrown.kind not in {CATCHES[caught]}: raise"), may_yield=False)
        if not caught or self.chance.random() < 0.5:
            # In an iterator Python treats a jump out of `finally` differently, while it is being closed.
            self.line("finally", "finally:")
            self.block(depth, may_yield=False, may_jump=self.may_jump and self.result != "yield")

    def function(self, name, parameters, result, depth):
        names = [self.fresh() for _ in parameters]
        self.variables, self.result = list(zip(names, parameters, strict=True)), result
        self.may_yield = result == "yield"
        self.uncapturable = set(names) if self.may_yield else set()
        written = {None: "", "yield": " : Iterator<i64>"}.get(result, f" : {result}")
        declared = ", ".join(f"{type} {each}" for each, type in self.variables)
        self.line(f"{name}({declared}){written} {{{{", f"def {name}({', '.join(names)}):")
        self.indent += 1
        self.line("", "".join(f"{each} = [{each}]\n" for each in names))
        for _ in range(2):
            self.declare(0)
        if self.may_yield:
            self.line("yield ({});", "yield {}", self.of("i64", 1))
        for _ in range(self.chance.randint(2, 4)):
            self.statement(depth)
        for each, type in self.variables:
            self.log((each, f"{each}[0]"), type)
        if result in TYPES:
            self.line("return {};", "return {}", self.of(result, 2))
        self.indent -= 1
        self.line("}}", "")


def generate(seed):
    """A namespace whose `Run` logs what it does, and the digest that it must come to."""
    writer = Writer(seed)
    for index in range(writer.chance.randint(1, 2)):
        if writer.chance.random() < 0.3:
            writer.function(f"Items{index}", ["i32"], "yield", 2)
            writer.iterators.append(f"Items{index}")
        else:
            parameters, result = writer.chance.choices(TYPES, k=writer.chance.randint(0, 7)), writer.pick(TYPES)
            writer.function(f"Step{index}", parameters, result, 1)
            writer.functions.append((f"Step{index}", parameters, result))
    writer.function("Run", [], None, 2)
    text = "\n".join([f"into namespace Seed{seed} {{", *writer.antril, "}\n"])
    return text, output_of("\n".join(writer.twin))


def batch(seeds):
    """One file that runs the programs of several seeds, and what it must print."""
    programs = {seed: generate(seed) for seed in seeds}
    calls = "".join(f'    Report("{seed}", Seed{seed}.Run);\n' for seed in seeds)
    report = """
Report(str seed, func run)
{
    try { run(); }
    catch (OddException odd) { Log.Integer(odd.Code); }
    Console.WriteLine($"{seed} {Log.Take()}");
}
"""
    source = PRELUDE + "".join(text for text, _ in programs.values()) + report + f"Main()\n{{\n{calls}}}\n"
    return source, "".join(f"{seed} {digest}\n" for seed, (_, digest) in programs.items())
