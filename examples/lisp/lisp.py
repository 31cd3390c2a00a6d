"""A compiler for a small Lisp: `python lisp.py PROGRAM.lisp OUTPUT [TARGET]`."""

import re
import sys

import larva
from larva import ir
from larva.ir import HEADER_SIZE, I64, REF, ops
from larva.source import LarvaError, Report, SourceFile, Span, print_diagnostics

FIRST, SECOND = HEADER_SIZE, HEADER_SIZE + 8  # where an object's fields start
ARITHMETIC = {"+": ops.ADD, "-": ops.SUB, "*": ops.MUL}
COMPARISONS = {"=": ops.EQ, "<": ops.SLT}
OPERAND_COUNTS = {"if": 3, "cons": 2, "car": 1, "cdr": 1, "/": 2} | dict.fromkeys([*ARITHMETIC, *COMPARISONS], 2)
NIL = ir.constant(REF, 0)


class Form:
    """A word, or a list of forms in parentheses."""

    def __init__(self, span):
        self.span, self.word, self.items = span, span.text, []


def fail(form, message):
    report = Report(prefix="LI")
    report.error(form.span, 1, message)
    report.raise_if_errors()


def parse(file):
    open_lists = [Form(Span(file, 0, 0))]
    for token in re.finditer(r";.*|[()]|[^\s();]+", file.text):
        form = Form(Span(file, token.start(), token.end()))
        if form.word == ")":
            if len(open_lists) == 1:
                fail(form, "nothing is open here")
            open_lists.pop()
        elif form.word[0] != ";":
            open_lists[-1].items.append(form)
            if form.word == "(":
                open_lists.append(form)
    if len(open_lists) > 1:
        fail(open_lists[-1], "this is never closed")
    return open_lists[0]


class Compiler:
    """Every value is a `ref`: to a number, to a pair, or null for `nil`."""

    def __init__(self, program):
        self.module = ir.Module("lisp")
        self.number = self.module.add_class(ir.Class("Number", ir.Layout(SECOND)))
        self.pair = self.module.add_class(ir.Class("Pair", ir.Layout(SECOND + 8, references=(FIRST, SECOND))))
        self.functions = {}
        definitions = [self.declare(form) for form in program.items]
        for definition in definitions:
            self.define(*definition)
        if "main" not in self.functions:
            fail(program, "there is no `main`")
        self.define_entry(self.functions["main"])

    def declare(self, form):
        if len(form.items) != 3 or form.items[0].word != "define" or not form.items[1].items:
            fail(form, "expected `(define (NAME PARAMETER...) BODY)`")
        name, *parameters = form.items[1].items
        if name.word in self.functions or name.word in OPERAND_COUNTS:
            fail(name, f"`{name.word}` is already defined")
        signature = ir.Signature((REF,) * len(parameters), (REF,))
        function = self.functions[name.word] = self.module.add_function("lisp." + name.word, signature)
        return function, [parameter.word for parameter in parameters], form.items[2]

    def define(self, function, parameters, body):
        self.builder = ir.Builder(function)
        self.scope = {"nil": NIL} | dict(zip(parameters, function.parameters, strict=True))
        self.builder.ret(self.evaluate(body))
        self.builder.finish()

    def define_entry(self, main):
        """The command line gives `main` its numbers, and its result is printed."""
        count = len(main.parameters)
        entry = self.module.add_function("entry", ir.Signature((I64,) * count, (I64,)))
        self.builder = ir.Builder(entry)
        self.builder.ret(self.unbox(self.builder.call(main, *map(self.box, entry.parameters))))
        self.builder.finish()
        self.module.entry = ir.Entry(entry, ["signed"] * count, "signed", reads_command_line=False)

    def evaluate(self, form):
        if form.items:
            return self.apply(form, form.items[0].word, form.items[1:])
        if re.fullmatch(r"-?[0-9]{1,18}", form.word):
            return self.box(ir.constant(I64, int(form.word)))
        return self.scope.get(form.word) or fail(form, f"unknown name `{form.word}`")

    def apply(self, form, name, operands):
        builder, function = self.builder, self.functions.get(name)
        count = len(function.parameters) if function else OPERAND_COUNTS.get(name)
        if count != len(operands):
            fail(form.items[0], f"unknown function `{name}`" if count is None else f"`{name}` takes {count} operands")
        if name == "if":
            return self.choose(*operands)
        values = [self.evaluate(operand) for operand in operands]
        builder.location = (form.span.file.path, *form.span.position())
        if function:
            return builder.call(function, *values)
        if name == "cons":
            pair = builder.new(self.pair)
            builder.store(pair, values[0], FIRST)
            builder.store(pair, values[1], SECOND)
            return pair
        if name in ("car", "cdr"):
            return builder.load(REF, self.expect(values[0], self.pair), FIRST if name == "car" else SECOND)
        left, right = map(self.unbox, values)
        if name in COMPARISONS:
            return builder.select(builder.compare(COMPARISONS[name], left, right), values[1], NIL)
        if name == "/":
            return self.box(builder.divide(left, right, signed=True))
        return self.box(builder.binary(ARITHMETIC[name], left, right))

    def choose(self, condition, if_true, if_false):
        builder, result = self.builder, ir.Variable(REF)
        true, false, done = ir.Block(), ir.Block(), ir.Block()
        builder.branch(builder.is_null(self.evaluate(condition)), false, true)
        for block, form in ((true, if_true), (false, if_false)):
            builder.enter(block)
            builder.write(result, self.evaluate(form))
            builder.jump(done)
        builder.enter(done)
        return builder.read(result)

    def box(self, integer):
        number = self.builder.new(self.number)
        self.builder.store(number, integer, FIRST)
        return number

    def unbox(self, value):
        return self.builder.load(I64, self.expect(value, self.number), FIRST)

    def expect(self, value, cls):
        builder, reason = self.builder, f"expected a {cls.name.lower()}"
        builder.panic_if(builder.is_null(value), reason)
        builder.panic_if(builder.negate(builder.emit(ops.IS_INSTANCE, ir.BOOL, [value], cls)), reason)
        return value


if __name__ == "__main__":
    try:
        module = Compiler(parse(SourceFile.read(sys.argv[1]))).module
        larva.build([module], sys.argv[2], target=sys.argv[3] if sys.argv[3:] else None)
    except LarvaError as error:
        print_diagnostics(error.diagnostics)
        sys.exit(1 if error.diagnostics else error.message)
