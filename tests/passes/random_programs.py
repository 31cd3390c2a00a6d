"""Seeded random programs that use objects, slots, dynamic calls, exceptions, loops and checks.

The entry takes the number of a function and an argument for it, and gives a hash of everything observed on the way.
"""

import random

from larva.ir import (
    BOOL,
    I8,
    I16,
    I32,
    I64,
    PTR,
    REF,
    Block,
    Builder,
    Class,
    Entry,
    Global,
    Layout,
    Method,
    Module,
    Signature,
    Variable,
    address_of,
    constant,
    ops,
)

ENTRY_CHOICES = 4
_METHOD = Signature((REF, I32), (I32,))
_VALUE = Layout(24, 8, (16,))
_VALUE_FIELDS = [(0, I32), (4, BOOL), (6, I16), (8, I32), (12, I32), (16, REF)]
_LINKS = {16: "left", 24: "right"}
_ARITHMETIC = [ops.ADD, ops.ADD, ops.SUB, ops.MUL, ops.AND, ops.OR, ops.XOR, ops.SHL, ops.SSHR, ops.USHR]
_COMPARISONS = [ops.EQ, ops.NE, ops.SLT, ops.SLE, ops.ULT, ops.ULE]
_NUMBERS = [0, 0, 1, 1, 2, 3, 4, 8, -1, -2, 32, 2**31 - 1, -(2**31)]


class RandomProgram:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.carelessness = self.random.choice([0, 0, 0.03, 0.15])  # how often it risks a panic
        self.line = 0
        module = self.module = Module(f"random{seed}")
        self.marker = module.add_class(Class("Marker"))
        self.node = module.add_class(Class("Node", Layout(32, 8, tuple(_LINKS))))
        self.node.fields = dict(_LINKS)
        self.array = module.add_class(Class("Array", Layout(16), element=Layout(4, 4)))
        self.classes = []
        for number in range(self.random.randint(1, 5)):
            cls = Class(f"C{number}", self.node.layout, self.random.choice([self.node, *self.classes]))
            cls.interfaces = cls.base.interfaces or [self.marker] * self.random.randint(0, 1)
            self.classes.append(module.add_class(cls))
        self.hash = address_of(module.add_global(Global("hash", Layout(8))))
        self.kept = address_of(module.add_global(Global("kept", Layout(8, 8, (0,)))))
        static = module.add_global(Global("static", self.node.layout, cls=self.classes[0]))
        static.addresses = dict.fromkeys(_LINKS, static)
        self.static = address_of(static)
        self.functions, self.selectors = [], []
        self.constructor = module.add_function("construct", Signature((REF, REF, REF)))
        self.constructor.attributes = self.random.choice([set(), {"noinline"}])
        _Body(self, self.constructor).construct()
        for selector in ("low", "high"):
            self._add_functions(3)
            for cls in self.classes:
                inherited = cls.base.methods.get(selector) if self.random.random() < 0.3 else None
                cls.methods[selector] = inherited or self._add_function(f"{cls.name}.{selector}", _METHOD)
            self.selectors.append(selector)
        self._add_functions(ENTRY_CHOICES)
        main = module.add_function("main", Signature((I32, I32), (I64,)))
        _Body(self, main).start()
        module.entry = Entry(main, ("signed", "signed"), "unsigned", reads_command_line=False)

    def _add_functions(self, count):
        for _ in range(count):
            parameters = (I32, *self.random.choices([I32, REF, REF, PTR], k=self.random.randint(0, 2)))
            results = tuple(self.random.choices([I32, REF, BOOL], k=self.random.randint(0, 2)))
            self.functions.append(self._add_function(f"f{len(self.functions)}", Signature(parameters, results)))

    def _add_function(self, name, signature):
        function = self.module.add_function(name, signature, *self.random.choice([[], [], ["inline"], ["noinline"]]))
        _Body(self, function).fill()
        return function


class _Body(Builder):
    def __init__(self, program, function):
        super().__init__(function)
        self.program, self.random = program, program.random
        self.variables = {I32: [], REF: [], BOOL: []}
        self.values = [parameter for parameter in function.parameters if parameter.type is PTR]
        self.handler = None
        self.depth = 0
        for parameter in function.parameters:
            if parameter.type is not PTR:
                self.declare(parameter)

    def emit(self, *arguments):
        self.program.line += 1
        self.location = ("random", self.program.line, 1)
        return super().emit(*arguments)

    def chance(self, probability):
        return self.random.random() < probability

    def is_careless(self):
        return self.chance(self.program.carelessness)

    def construct(self):
        this, *links = self.function.parameters
        for (offset, alias), link in zip(_LINKS.items(), links, strict=True):
            if self.is_careless():
                self.store(self.program.kept, this)
                self.observe(self.link(self.link(this)), is_reference=True)
            self.store(this, link, offset, alias)
        self.ret()
        self.finish()

    def start(self):
        which, argument = self.function.parameters
        cases = {number: Block() for number in range(ENTRY_CHOICES)}
        done = Block()
        self.variables[I32] = []
        self.declare(argument)
        self.switch(which, cases, done)
        for number, block in cases.items():
            self.enter(block)
            self.attempt(lambda number=number: self.invoke(self.program.functions[-1 - number]))
            self.jump(done)
        self.enter(done)
        kept = self.load(REF, self.program.kept)
        self.when(self.negate(self.is_null(kept)), lambda: self.observe(self.load(I32, kept, 8, "number")))
        self.ret(self.load(I64, self.program.hash))
        self.finish()

    def fill(self):
        function = self.function
        if function.signature is not _METHOD and self.chance(0.2):
            count = self.binary(ops.AND, function.parameters[0], constant(I32, 3))
            rest = [self.value(each.type) if self.chance(0.4) else each for each in function.parameters[1:]]
            fewer = self.binary(ops.SUB, count, constant(I32, 1))
            self.when(self.compare(ops.NE, count, constant(I32, 0)), lambda: self.call(function, fewer, *rest))
        self.statements(self.random.choice([0, 1, 2, 4, 6]))
        self.leave()
        self.finish()

    # Values

    def declare(self, value):
        variable = Variable(value.type)
        self.write(variable, value)
        self.variables[value.type].append(variable)

    def value(self, type):
        if type is PTR:
            if not self.values or self.chance(0.3):
                self.values.append(self.slot(_VALUE))
                self.clear(self.values[-1], _VALUE)
                self.store(self.values[-1], self.program.static, 16)
            return self.random.choice(self.values)
        if self.variables[type] and self.chance(0.6):
            return self.read(self.random.choice(self.variables[type]))
        self.depth += 1
        value = {I32: self.number, REF: self.reference, BOOL: self.condition}[type](self.depth > 4)
        self.depth -= 1
        return value

    def number(self, is_simple):
        match 0 if is_simple else self.random.randrange(9):
            case 0 | 1:
                return constant(I32, self.random.choice(_NUMBERS))
            case 2:
                return self.load(I32, self.checked(), 8, self.random.choice(["number", ""]))
            case 3:
                narrow = self.resize(self.value(I32), self.random.choice([I8, I16, I64]), self.chance(0.5))
                return self.resize(narrow, I32, self.chance(0.5))
            case 4:
                offset, type = self.random.choice(_VALUE_FIELDS[:-1])
                return self.resize(self.load(type, self.offset(self.value(PTR), offset)), I32, False)
            case 5:
                divisor = constant(I32, self.random.choice([1, 2, 7, -1, -(2**31)]))
                divisor = self.value(I32) if self.is_careless() else divisor
                return self.divide(self.value(I32), divisor, self.chance(0.5), self.chance(0.5))
        return self.binary(self.random.choice(_ARITHMETIC), self.value(I32), self.value(I32))

    def condition(self, is_simple):
        match 0 if is_simple else self.random.randrange(9):
            case 0:
                return constant(BOOL, self.chance(0.5))
            case 1:
                return self.negate(self.value(BOOL))
            case 2:
                return self.compare(ops.EQ, self.value(REF), self.value(REF) if self.chance(0.5) else constant(REF, 0))
            case 3:
                tested = self.random.choice([self.program.marker, self.program.node, *self.program.classes])
                return self.emit(ops.IS_INSTANCE, BOOL, [self.checked()], tested)
            case 4:
                return self.binary(self.random.choice([ops.AND, ops.OR, ops.EQ]), self.value(BOOL), self.value(BOOL))
            case 5:
                both = Variable(BOOL)
                self.write(both, constant(BOOL, self.chance(0.5)))
                self.when(self.value(BOOL), lambda: self.write(both, self.value(BOOL)))
                return self.read(both)
        return self.compare(self.random.choice(_COMPARISONS), self.value(I32), self.value(I32))

    def reference(self, is_simple):
        if self.is_careless():
            return constant(REF, 0)
        match 0 if is_simple else self.random.randrange(7):
            case 0:
                return self.program.static
            case 1:
                return self.link(self.value(REF))
            case 2:
                return self.load(REF, self.value(PTR), 16)
            case 3:
                return self.select(self.value(BOOL), self.value(REF), self.value(REF))
        made = self.new(self.random.choice(self.program.classes))
        if self.chance(0.5):
            self.call(self.program.constructor, made, self.value(REF), self.value(REF))
        else:
            for offset, alias in _LINKS.items():
                if not self.is_careless():
                    self.store(made, self.value(REF), offset, alias)
        return made

    def link(self, reference):
        self.check_null(reference)
        return self.load(REF, reference, *self.random.choice(list(_LINKS.items())))

    def checked(self):
        reference = self.value(REF)
        self.check_null(reference)
        return reference

    # Statements

    def observe(self, value, is_reference=False):
        if is_reference or value.type is REF:
            value = self.is_null(value)
        scaled = self.binary(ops.MUL, self.load(I64, self.program.hash, 0, "hash"), constant(I64, 1000003))
        mixed = self.binary(ops.ADD, self.binary(ops.XOR, scaled, constant(I64, 9)), self.resize(value, I64, False))
        self.store(self.program.hash, mixed, 0, "hash")

    def statements(self, count):
        for _ in range(count):
            self.statement()

    def scope(self, fill):
        variables, values = {type: list(each) for type, each in self.variables.items()}, list(self.values)
        self.depth += 1
        fill()
        self.depth -= 1
        self.variables, self.values = variables, values

    def when(self, condition, fill):
        taken, done = Block(), Block()
        self.branch(condition, taken, done)
        self.enter(taken)
        self.scope(fill)
        self.enter(done)

    def statement(self):
        type = self.random.choice([I32, I32, REF, REF, BOOL])
        match self.random.randrange(11 if self.depth > 1 else 19):
            case 0 | 1:
                self.declare(self.value(type))
            case 2 if self.variables[type]:
                self.write(self.random.choice(self.variables[type]), self.value(type))
            case 3:
                self.store(self.checked(), self.value(I32), 8, self.random.choice(["number", ""]))
            case 4:
                place = self.random.choice([*_LINKS.items(), None])
                self.store(self.checked() if place else self.program.kept, self.value(REF), *(place or ()))
            case 5:
                self.change_value()
            case 6 | 7 if self.program.functions:
                self.invoke(self.random.choice(self.program.functions))
            case 8 | 9 if self.program.selectors:
                method = Method(self.program.node, self.random.choice(self.program.selectors), _METHOD)
                self.after_call(self.call_method(method, self.checked(), self.value(I32)))
            case 11:
                self.when(self.value(BOOL), lambda: self.statements(2))
            case 12:
                self.when(self.value(BOOL), self.random.choice([self.leave, self.fail, self.fail]))
            case 13:
                self.attempt(lambda: self.statements(3))
            case 14 | 15:
                self.walk_array()
            case 16:
                self.choose()
            case 17:
                self.run_state_machine()
            case 18:
                self.carry_object()
            case _:
                self.observe(self.value(type))

    def change_value(self):
        match self.random.randrange(5):
            case 0:
                self.copy(self.value(PTR), self.value(PTR), _VALUE)
            case 1:
                size = self.random.choice([2, 4, 8])
                self.copy(self.offset(self.value(PTR), 8), self.offset(self.value(PTR), 16 - size), Layout(size, 1))
            case 2:
                self.clear(self.value(PTR), Layout(self.random.choice([2, 4, 8, 16]), 1))
            case _:
                offset, type = self.random.choice(_VALUE_FIELDS)
                value = self.resize(self.value(I32), I16, False) if type is I16 else self.value(type)
                self.store(self.value(PTR), value, offset)

    def invoke(self, function):
        self.after_call(self.call(function, *[self.value(type) for type in function.signature.parameters]))

    def after_call(self, call):
        results = self.results(call)
        if self.handler:
            thrown = self.catch(call)
            self.when(self.negate(self.is_null(thrown)), lambda: self.fail(thrown))
        for result in results:
            self.declare(result)
            if self.chance(0.5):
                self.observe(result)

    def leave(self):
        self.ret(*[self.value(type) for type in self.function.signature.results])

    def fail(self, exception=None):
        exception = exception or self.checked()
        if self.handler:
            self.write(self.handler[1], exception)
            self.jump(self.handler[0])
        else:
            self.throw(exception)

    def attempt(self, fill):
        outer, handler, caught, done = self.handler, Block(), Variable(REF), Block()
        self.handler = (handler, caught)
        self.scope(fill)
        self.handler = outer
        self.jump(done)
        self.enter(handler)
        self.observe(self.load(I32, self.read(caught), 8, "number"))
        self.enter(done)

    def choose(self):
        cases, done = {number: Block() for number in self.random.sample(range(-1, 4), 2)}, Block()
        self.switch(self.value(I32), cases, done)
        for block in cases.values():
            self.enter(block)
            self.scope(self.statement)
            if self.chance(0.7):
                self.jump(done)
        self.enter(done)

    def run_state_machine(self):
        """Its state is in an object, as an iterator's is, and only ever rises."""
        machine = self.new(self.program.classes[0])
        head, done, states = Block(), Block(), {number: Block() for number in range(3)}
        self.enter(head)
        if self.chance(0.5):
            self.observe(self.load(I32, machine, 8, "number"))
        self.switch(self.load(I32, machine, 12, "state"), states, done)
        for number, block in states.items():
            self.enter(block)
            self.scope(lambda number=number: self.advance(machine, number))
            self.jump(head)
        self.enter(done)

    def advance(self, machine, state):
        self.statements(self.random.randrange(2))
        self.store(machine, self.value(I32), 8, "number")
        self.store(machine, constant(I32, state + 1), 12, "state")
        self.when(self.value(BOOL), lambda: self.store(machine, constant(I32, state + 2), 12, "state"))

    def carry_object(self):
        """Each turn makes the object that the next one reads, and now and then changes an older one."""
        carried, count, head, done = Variable(REF), Variable(I32), Block(), Block()
        first = self.new(self.program.classes[0])
        self.store(first, self.value(I32), 8, "number")
        self.write(carried, first)
        self.write(count, constant(I32, 0))
        self.enter(head)
        previous, made = self.read(carried), self.new(self.program.classes[0])
        self.store(made, self.value(I32), 8, "number")
        if self.chance(0.4):
            self.store(self.random.choice([first, previous]), self.value(I32), 8, "number")
        self.check_null(previous)
        self.observe(self.load(I32, previous, 8, "number"))
        self.when(self.value(BOOL), lambda: self.write(carried, made))
        self.write(count, self.binary(ops.ADD, self.read(count), constant(I32, 1)))
        self.branch(self.compare(ops.SLT, self.read(count), constant(I32, 3)), head, done)
        self.enter(done)

    def walk_array(self):
        """Upwards or downwards, and if careless one step too far at either end."""
        array = self.new(self.program.array, self.binary(ops.AND, self.value(I32), constant(I32, 3)))
        if self.chance(0.5):
            array = self.select(self.value(BOOL), array, self.new(self.program.array, constant(I32, 2)))
        length = self.emit(ops.LENGTH, I32, [array], 8)
        step = self.random.choice([1, -1])
        low, high = constant(I32, -self.is_careless()), self.binary(ops.ADD, length, constant(I32, self.is_careless()))
        counter, test, body, done = Variable(I32), Block(), Block(), Block()
        self.write(counter, low if step > 0 else self.binary(ops.SUB, high, constant(I32, 1)))
        self.enter(test)
        index = self.read(counter)
        self.branch(self.compare(ops.SLT, index, high) if step > 0 else self.compare(ops.SLE, low, index), body, done)
        self.enter(body)
        self.check_index(index, length)
        place = self.index(array, self.resize(index, I64, True), 4, 16)
        self.observe(self.load(I32, place, 0, "item"))
        if self.is_careless():
            self.check_index(self.value(I32) if self.chance(0.5) else self.binary(ops.SUB, index, low), length)
        self.scope(lambda: (self.store(place, self.value(I32), 0, "item"), self.statements(2)))
        self.write(counter, self.binary(ops.ADD, index, constant(I32, step)))
        self.jump(test)
        self.enter(done)
