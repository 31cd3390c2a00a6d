"""Seeded random C signatures, and their C text."""

import random

from larva.abi import lay_out, size_of
from larva.ir import BOOL, F16, F32, F64, F128, I8, I16, I32, I64, I128, PTR, CArray, CRecord, CScalar, Prototype

SCALARS = {
    "_Bool": CScalar(BOOL),
    "signed char": CScalar(I8),
    "unsigned char": CScalar(I8, False),
    "short": CScalar(I16),
    "unsigned short": CScalar(I16, False),
    "int": CScalar(I32),
    "unsigned": CScalar(I32, False),
    "long long": CScalar(I64),
    "unsigned long long": CScalar(I64, False),
    "__int128": CScalar(I128),
    "void*": CScalar(PTR),
    "float": CScalar(F32),
    "double": CScalar(F64),
}
PROMOTED = ("int", "unsigned", "long long", "__int128", "void*", "double")


class Signatures:
    """Makes types for one target, and keeps their C definitions in `definitions`."""

    def __init__(self, target, seed=0, rare_floats=False):
        self.target = target
        self.random = random.Random(seed)
        self.scalars = dict(SCALARS)
        if rare_floats and target.arch != "wasm32":
            self.scalars["_Float16"] = CScalar(F16)
        if rare_floats and target.os in ("linux", "wasi"):
            self.scalars["__float128" if target.arch == "x64" else "long double"] = CScalar(F128)
        self.names = {scalar: name for name, scalar in self.scalars.items()}
        self.floats = [scalar for scalar in self.scalars.values() if scalar.type.is_float]
        self.definitions = []

    def declare(self, type, name=""):
        if isinstance(type, CArray):
            return self.declare(type.element, f"{name}[{type.count}]")
        return f"{'void' if type is None else self.names[type]} {name}".rstrip()

    def function(self, prototype, name):
        listed = [self.declare(type, f"a{index}") for index, type in enumerate(prototype.parameters)]
        if prototype.fixed_count is not None:
            listed[prototype.fixed_count :] = ["..."]
        return f"{self.declare(prototype.result, name)}({', '.join(listed) or 'void'})"

    def record(self, *members, union=False, pack=0):
        """A record of types or names of scalars. Its definition asserts that C lays it out as Larva does."""
        name = f"R{len(self.definitions)}"
        named = [(f"m{index}", self.scalars.get(member, member)) for index, member in enumerate(members)]
        record = lay_out(name, named, self.target, pack=pack, union=union)
        self.names[record] = name
        facts = [f"sizeof({name}) == {record.size}", f"_Alignof({name}) == {record.align}"]
        facts += [f"__builtin_offsetof({name}, {field.name}) == {field.offset}" for field in record.fields]
        body = " ".join(self.declare(type, member) + ";" for member, type in named)
        text = f"typedef {'union' if union else 'struct'} {{ {body} }} {name};\n"
        if pack:
            text = f"#pragma pack({pack})\n{text}#pragma pack()\n"
        self.definitions.append(f'{text}_Static_assert({" && ".join(facts)}, "layout");\n')
        return record

    def prototype(self, result, *parameters, fixed_count=None):
        types = tuple(self.scalars.get(type, type) for type in parameters)
        return Prototype(types, self.scalars.get(result, result), fixed_count)

    def random_prototype(self):
        count = self.random.randint(0, 16)
        parameters = [self._random_value() for _ in range(count)]
        fixed_count = self.random.randint(1, count) if count and self.random.random() < 0.15 else None
        if fixed_count:
            # The last named parameter is promoted too: `va_start` asks for that.
            for index in range(fixed_count - 1, count):
                if not isinstance(parameters[index], CRecord):
                    parameters[index] = self.scalars[self.random.choice(PROMOTED)]
        result = None if self.random.random() < 0.1 else self._random_value()
        return Prototype(tuple(parameters), result, fixed_count)

    def _random_value(self):
        scalars = list(self.scalars.values())
        if self.random.random() < 0.5:
            return self.random.choice(scalars + self.floats)
        pool = self.random.choice([scalars, scalars, scalars + self.floats * 5, self.floats, None])
        return self._random_record(pool or [self.random.choice(self.floats)], self.random.choice([8, 16, 16, 32, 64]))

    def _random_record(self, pool, limit, depth=0):
        union = self.random.random() < 0.2
        if union and self.target.arch == "x64":
            # Unlike the standard and gcc, clang puts half a union of `__float128` and floats in an integer register.
            pool = [scalar for scalar in pool if scalar.type is not F128]
        pool = [scalar for scalar in pool if size_of(scalar, self.target) <= limit] or [self.scalars["_Bool"]]
        pack = self.random.choice([1, 2, 4, 8]) if self.random.random() < 0.15 else 0
        members = []
        for _ in range(self.random.randint(1, 6)):
            if depth < 3 and self.random.random() < 0.2:
                member = self._random_record(pool, limit, depth + 1)
            else:
                member = self.random.choice(pool)
            while self.random.random() < 0.2:
                member = CArray(member, self.random.choice([1, 2, 2, 3, 3, 4, 5, 7, 9, 13]))
            tried = [("", type) for type in (*members, member)]
            if lay_out("", tried, self.target, pack=pack, union=union).size <= limit:
                members.append(member)
        return self.record(*(members or pool[:1]), union=union, pack=pack)

    def known_traps(self):
        """Shapes that other compilers have got wrong, by name."""
        record, prototype = self.record, self.prototype
        long, double = "long long", "double"
        vector = record(double, double)
        word = long if self.target.pointer_size == 8 else "unsigned"
        return {
            "three doubles, then three more": prototype(double, record(double, double, double), double, double, double),
            "five longs, then a pair": prototype(long, *[long] * 5, record(long, long)),
            "vectors, then a filter": prototype(
                None, "void*", vector, vector, double, record(word, "unsigned", "unsigned"), "void*", "void*"
            ),
            "two bytes and a double": prototype(*[record("signed char", "signed char", double)] * 2),
            "a byte, four wide integers and a float": prototype(None, "unsigned char", *["__int128"] * 4, "float"),
            "three long longs": prototype(long, record(long, long, long)),
            "a wide result": prototype("__int128", "int"),
            "a result of five ints": prototype(record(*["int"] * 5), "int"),
            "a byte and a variadic double": prototype("unsigned char", "unsigned char", "int", double, fixed_count=2),
            "two ints": prototype(*[record("int", "int")] * 2),
        }
