"""Random expressions. Each is a pair: its Antril text, and Python that computes the same.

Operands always have exactly the type of their operator, so no expected type changes a result. In the twin a variable
is a list of one item, and a place is a container with a key.
"""

from .oracle import cast, limits

INTEGERS = [f"{sign}{bits}" for bits in (8, 16, 32, 64, 128) for sign in "iu"]
NUMBERS = [*INTEGERS, "f32", "f64"]
TYPES = [*NUMBERS, *["i32"] * 3, "i64", "bool", "str", "Pair", "Pair", "Wide", "Node", "Node", "Node?", "i64?"]
FIELDS = {
    "Pair": {"A": "i32", "B": "u8", "Name": "str"},
    "Wide": {"Inner": "Pair", "C": "i64", "D": "f64", "E": "i16", "Link": "Node?"},
    "Node": {"Value": "i32", "Next": "Node?", "Held": "Pair"},
}
ARRAY_LENGTH = 4


def joined(template, twin, *parts):
    return template.format(*(part[0] for part in parts)), twin.format(*(part[1] for part in parts))


class Expressions:
    def __init__(self, chance):
        self.chance = chance
        self.variables = []  # (name, type); an array's type ends in [], and a function's is a pair
        self.uncapturable = set()
        self.read_only = set()
        self.functions = []  # (name, parameter types, result)
        self.count = 0

    def fresh(self):
        self.count += 1
        return f"v{self.count}"

    def pick(self, options):
        return self.chance.choice(options)

    def place(self, type, depth):
        """Somewhere that holds a `type` and can be assigned, or None."""
        found = []
        for name, held in self.variables:
            if name in self.read_only or not isinstance(held, str):
                continue
            if held.endswith("[]"):
                found += [(name, True, path) for path in paths(held[:-2], type)]
            else:
                found += [(name, False, path) for path in paths(held, type)]
        if not found:
            return None
        name, is_array, path = self.pick(found)
        place = name, f"({name}, 0)"
        if is_array:
            place = joined(f"{name}[Same<u8>({{}}) % 4]", f"({name}[0], {{}} % 4)", self.of("u8", depth - 1))
        for field in path:
            place = f"{place[0]}.{field}", f"inside({place[1]}, {field!r})"
        return place

    def of(self, type, depth):
        for _ in range(4 if depth > 0 else 0):
            makers = [self.general, getattr(self, KINDS.get(type, "integer"))]
            made = self.chance.choices(makers, [1, 2])[0](type, depth - 1)
            if made:
                return made
        names = [name for name, held in self.variables if held == type]
        if names and self.chance.random() < 0.8:
            name = self.pick(names)
            return name, f"copy({name}[0])"
        return self.literal(type)

    def literal(self, type):
        if type in INTEGERS:
            low, high = limits(type)
            number = self.pick([0, 1, 2, 7, low, high, high // 2, max(low, -1), self.chance.randint(low, high)])
            return f"({number}{type})", f"({number})"
        if type in NUMBERS:
            number = self.pick([0.0, 0.5, -1.25, 3.0, 1e10, -2.5e18, 255.5, 1e-3, 1e30])
            return f"({number!r}{type})", f"({cast(type, number)!r})"
        if type == "bool":
            return self.pick([("true", "True"), ("false", "False")])
        if type == "str":
            return (f'"{self.pick(["", "a", "moth", "chrysalis"])}"',) * 2
        return (f"default({type})", "None") if type.endswith("?") else self.construction(type, 0)

    def general(self, type, depth):
        """The forms that any type has."""
        form, place = self.chance.randrange(9), self.place(type, depth)
        if form <= 2 and place:
            return place[0], f"get({place[1]})"
        if form == 3 and place:
            return joined("({} = {})", "put({}, {})", place, self.of(type, depth))
        if form == 4:
            parts = self.of("bool", depth), self.of(type, depth), self.of(type, depth)
            return joined("({0} ? {1} : {2})", "({1} if {0} else {2})", *parts)
        if form == 5:
            return joined(f"new Cell<{type}>({{}}).Item", "{}", self.of(type, depth))
        if form == 6:
            return joined(
                f"Twice<{type}>({{}}, {{}})",
                "(lambda f, x: f(f(x)))({}, {})",
                self.closure(type, type, depth),
                self.of(type, depth),
            )
        if form == 7:
            closures = [(name, held[0]) for name, held in self.variables if isinstance(held, tuple) and held[1] == type]
            if closures:
                name, parameter = self.pick(closures)
                return joined(name + "({})", name + "[0]({})", self.of(parameter, depth))
        return self.call(type, depth)

    def call(self, type, depth):
        functions = [function for function in self.functions if function[2] == type]
        if not functions:
            return None
        name, parameters, _ = self.pick(functions)
        holes = f"{name}({', '.join(['{}'] * len(parameters))})"
        return joined(holes, holes, *(self.of(parameter, depth) for parameter in parameters))

    def closure(self, parameter, result, depth):
        name, outside = self.fresh(), self.variables
        self.variables = [variable for variable in outside if variable[0] not in self.uncapturable]
        kept = "".join(f", {other}={other}" for other, _ in self.variables)  # a loop's variables are fresh each pass
        self.variables.append((name, parameter))
        body = self.of(result, depth)
        self.variables = outside
        return f"({name} => {body[0]})", f"(lambda x{kept}: (lambda {name}: {body[1]})([x]))"

    def integer(self, type, depth):
        form, first = self.chance.randrange(12), self.of(type, depth)
        if form <= 3:
            symbol = self.pick(["+", "-", "*", "&", "|", "^", "<<", ">>"])
            return joined(
                f"({{}} {symbol} {{}})", f"binary({type!r}, {symbol!r}, {{}}, {{}})", first, self.of(type, depth)
            )
        if form == 4:
            symbol = self.pick("/%")
            return joined(
                f"({{}} {symbol} ({{}} | 1{type}))",
                f"binary({type!r}, {symbol!r}, {{}}, {{}} | 1)",
                first,
                self.of(type, depth),
            )
        if form == 5:
            symbol = self.pick("~-" if type[0] == "i" else "~")
            return joined(f"({symbol}Same({{}}))", f"fit({type!r}, {symbol}{{}})", first)
        if form == 6:
            return self.conversion(type, depth)
        if form == 7:
            return joined(f"Log.Integer<{type}>({{}})", "log.integer({})", first)
        if form == 8 and (place := self.place(type, depth)):
            symbol, is_after = self.pick("+-"), self.chance.random() < 0.5
            text = f"({{}}{symbol * 2})" if is_after else f"({symbol * 2}{{}})"
            return joined(text, f"update({{}}, lambda old: fit({type!r}, old {symbol} 1), {is_after})", place)
        if form == 9:
            arms = [self.of(type, depth - 1) for _ in range(3)]
            text = f"Same<{type}>(Same<u8>({{0}}) switch {{{{ 0 or 1 or 7 => {{1}}, 2..100 => {{2}}, _ => {{3}} }}}})"
            return joined(
                text,
                "(lambda s: {1} if s in (0, 1, 7) else {2} if 2 <= s < 100 else {3})({0})",
                self.of("u8", depth),
                *arms,
            )
        return self.method(type, depth)

    def method(self, type, depth):
        if type == "i64":
            place = self.place("Wide", depth)
            if place and self.chance.random() < 0.6:
                return joined("{}.Shift({})", "shift({}, {})", place, self.of("i64", depth))
            return joined(
                "({} ?? {})", "(lambda x: {1} if x is None else x)({0})", self.of("i64?", depth), self.of("i64", depth)
            )
        if type != "i32":
            return None
        number, place = self.of("i32", depth), self.place("Pair", depth)
        forms = [
            ("Fail({})", "fail({})", number),
            ("Walk({})", "walk({})", self.of("Node?", depth)),
            ("{}.Weigh({})", "weigh({}, {})", self.of("Node", depth), number),
            ("{}.Length", "len({})", self.of("str", depth)),
            ("WeighTwice(new Scale({}), 9)", "weigh_twice(dict(By={}), 9)", number),
            ("WeighTwice<IWeighed>(new Scale({}), 9)", "weigh_twice(dict(By={}), 9)", number),
            ("WeighTwice({}, {})", "weigh_twice({}, {})", self.of("Node", depth), number),
        ]
        if place:
            forms += [("{}.Bump({})", "bump({}, {})", place, number), ("{}.Sum({})", "pair_sum({}, {})", place, number)]
        return joined(*self.pick(forms))

    def conversion(self, type, depth):
        source = self.pick(NUMBERS)
        return joined(f"(({type})Same<{source}>({{}}))", f"cast({type!r}, {{}})", self.of(source, depth))

    def floating(self, type, depth):
        if self.chance.random() < 0.3:
            return self.conversion(type, depth)
        symbol = self.pick("+-*/")
        parts = self.of(type, depth), self.of(type, depth)
        return joined(f"({{}} {symbol} {{}})", f"binary({type!r}, {symbol!r}, {{}}, {{}})", *parts)

    def condition(self, type, depth):
        form = self.chance.randrange(8)
        if form <= 2:
            number, symbol = self.pick(NUMBERS), self.pick(["==", "!=", "<", "<=", ">", ">="])
            text = f"({{}} {symbol} {{}})"
            return joined(
                text.replace("{}", f"Same<{number}>({{}})", 1), text, self.of(number, depth), self.of(number, depth)
            )
        if form == 3:
            symbol, word = self.pick([("&&", "and"), ("||", "or"), ("^", "^")])
            return joined(
                f"(!{{}} {symbol} {{}})", f"((not {{}}) {word} {{}})", self.of("bool", depth), self.of("bool", depth)
            )
        if form == 4:
            return joined("({} is Heavy)", "bool(({} or dict(heavy=False))['heavy'])", self.of("Node?", depth))
        if form == 5:
            return joined("({} == {})", "({} == {})", self.of("str", depth), self.of("str", depth))
        if form == 6:
            parts = [self.of(field, depth - 1) for field in ("i8", "u64") * 2]
            return joined("(new Key({}, {}) == new Key({}, {}))", "(({}, {}) == ({}, {}))", *parts)
        return joined(
            "({} is {{ A: > 0, B: not 1 }})", "(lambda p: p['A'] > 0 and p['B'] != 1)({})", self.of("Pair", depth)
        )

    def text(self, type, depth):
        middle = self.of(self.pick(INTEGERS), depth)
        return joined(
            "Short({} + Same({}) + {})",
            "short({} + str({}) + {})",
            self.of("str", depth),
            middle,
            self.of("str", depth),
        )

    def construction(self, type, depth):
        if type == "Node":
            if depth and self.chance.random() < 0.3:
                count = self.chance.randrange(60)
                return joined(f"Grow({{}}, {count})", f"grow({{}}, {count})", self.of("Node?", depth))
            name = self.pick(["Node", "Heavy"])
            parts = self.of("i32", depth), self.of("Node?", depth)
            return joined(f"Same<Node>(new {name}({{}}, {{}}))", f"node({{}}, {{}}, {name == 'Heavy'})", *parts)
        holes = ", ".join(["{}"] * len(FIELDS[type]))
        parts = [self.of(field, depth - 1) for field in FIELDS[type].values()]
        return joined(f"new {type}({holes})", f"{type.lower()}({holes})", *parts)

    def optional(self, type, depth):
        if type == "Node?" and self.chance.random() < 0.3:
            return joined("{}?.Next", "({} or dict(Next=None))['Next']", self.of(type, depth))
        return joined(f"Same<{type}>({{}})", "{}", self.of(type[:-1], depth))


KINDS = {
    "f32": "floating",
    "f64": "floating",
    "bool": "condition",
    "str": "text",
    "Node?": "optional",
    "i64?": "optional",
    **dict.fromkeys(FIELDS, "construction"),
}


def paths(holder, wanted):
    """Each chain of fields that leads from one type to another."""
    if holder == wanted:
        return [()]
    return [(name, *rest) for name, field in FIELDS.get(holder, {}).items() for rest in paths(field, wanted)]
