"""The grammar, its ambiguities and its limits. Trees are compared as text, without spans and empty fields."""

import random
import re
import sys
from pathlib import Path

import pytest

from larva.antril.syntax import parse, parse_bounds, tree
from larva.source import LarvaError, Report, SourceFile, Span, render_all

ROOT = Path(__file__).parents[2]
REJECTED = sorted((ROOT / "tests/reject/syntax").glob("*.ant"))
LIBRARY = sorted((ROOT / "src/larva/antril/library").rglob("*.ant"))


@pytest.fixture(autouse=True)
def deep_recursion():
    sys.setrecursionlimit(max(sys.getrecursionlimit(), 100_000))


def diagnose(text):
    report = Report()
    parse(SourceFile("test.ant", text), report)
    return report.diagnostics


def parsed(text):
    report = Report()
    file = parse(SourceFile("test.ant", text), report)
    assert not report.diagnostics, render_all(report.diagnostics)
    return file


def statements(text):
    return parsed(f"F() {{ {text}\n}}").declarations[0].body.statements


def show(node):
    if isinstance(node, (list, tuple)):
        return " ".join(map(show, node))
    if not isinstance(node, tree.Node):
        return str(node)
    code = type(node).__init__.__code__
    values = [getattr(node, name) for name in code.co_varnames[2 : code.co_argcount] if "span" not in name]
    text = show(
        [value for value in values if not isinstance(value, Span) and value is not False and (value or value == 0)]
    )
    return (
        text
        if re.search("Name$|NamedType|Primitive|Integer|ExprStmt", type(node).__name__)
        else f"{type(node).__name__}({text})"
    )


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("a + b * c - d;", "Binary(- Binary(+ a Binary(* b c)) d)"),
        ("a ?? b ?? c || d;", "Binary(?? a Binary(?? b Binary(|| c d)))"),
        ("a >>= b >> 1 > c;", "Assign(>> a Binary(> Binary(>> b 1) c))"),
        ("x = a ? b : c ? d : e;", "Assign(x Conditional(a b Conditional(c d e)))"),
        ("-5 - -7.Hash();", "Binary(- -5 Unary(- Call(Member(7 . Hash))))"),
        (
            "[0xFF_u8, 0b1_0, 0x1e+2, 'é', 1e-2f32];",
            "ArrayLiteral(255 u8 2 Binary(+ 30 2) 233 True FloatLiteral(0.01 f32 1e-2))",
        ),
        (r'"\uD83D\uDE00\n";', r"StringLiteral(b'\xf0\x9f\x98\x80\n')"),
        ('$"{{{a,-3:F2}";', "Interpolation(StringLiteral(b'{') Hole(a -3 StringLiteral(b'F2')))"),
        ('$"{F($"{a}", "}")}"; // $"', "Interpolation(Hole(Call(F Interpolation(Hole(a)) StringLiteral(b'}'))))"),
        ("नाम = é;", "Assign(नाम é)"),
        ("p * q;", "Local(PointerType(p) q)"),
        ("p * q + 1;", "Binary(+ Binary(* p q) 1)"),
        ("const A<B<C>>[,] x = 1, y;", "Local(ArrayType(A B C 2) x 1 True) Local(ArrayType(A B C 2) y True)"),
        (
            "func<u8> : u8[] f; func<u8>[] g;",
            "Local(FunctionType(u8 ArrayType(u8 1)) f) Local(ArrayType(FunctionType(u8) 1) g)",
        ),
        ("yield x; yield = 1; delete x; region.F;", "Yield(x) Assign(yield 1) Delete(x) Member(region . F)"),
        ("F(a < b, c > d);", "Call(F Binary(< a b) Binary(> c d))"),
        ("F(a < b, c > (d));", "Call(F Call(a b c d))"),
        ("(i64)-n; (Len)-n; (g)(n); (g)[n];", "Cast(i64 Unary(- n)) Binary(- Len n) Cast(g n) Index(g n)"),
        ("(T*)&x; F(&mut x);", "Cast(PointerType(T) Unary(& x)) Call(F Unary(&mut x))"),
        ("(a) => b;", "Lambda(LambdaParameter(a) b)"),
        ("a++ + ++b;", "Binary(+ Increment(++ a) Increment(++ b True))"),
        ("v is Cat ? 1 : 2;", "Conditional(Is(v NamePattern(Cat Cat)) 1 2)"),
        ("v as Cat?;", "As(v NullableType(Cat))"),
        (
            "v is not Cat c and > 1 or _;",
            "Is(v OrPattern(AndPattern(NotPattern(TypePattern(Cat c)) RelationalPattern(> 1)) AnyPattern()))",
        ),
        (
            "v is (A * B, { F: (u8)1..=2 });",
            "Is(v PositionalPattern(ConstantPattern(Binary(* A B)) "
            "PropertyPattern(FieldPattern(F RangePattern(Cast(u8 1) 2 True)))))",
        ),
        (
            "v switch { (A) when (b) => c => d, };",
            "SwitchExpr(v ExprArm(NamePattern(A A) b Lambda(LambdaParameter(c) d)))",
        ),
        ("switch (v) { 1 => a, _ => return }", "Switch(v Arm(ConstantPattern(1) a) Arm(AnyPattern() Return()))"),
        ("(r) with { W = 5 };", "With(r NamedValue(W 5))"),
        (
            "new T?[n]; new T[][n]; new T[n][]; new T;",
            "NewArray(NullableType(T) n) " + "NewArray(ArrayType(T 1) n) " * 2 + "New(T)",
        ),
        ("loop (i32 i in 1..=4) a; loop (T i = 1) a;", "CountLoop(Local(i32 i 1) 4 True a) CountLoop(Local(T i 1) a)"),
        (
            "loop ((A, B) p in q) a; loop (T i = 1; c, s) a;",
            "ForEach(Local(TupleType(A B) p) q a) For(Local(T i 1) c s a)",
        ),
        ("if (a) b; else if (c) d; else T e;", "If(a b c d Block(Local(T e)))"),
        ("try { } catch (E e) { } catch { } finally { }", "Try(Block() Catch(E e Block()) Catch(Block()) Block())"),
    ],
)
def test_statement(source, expected):
    assert show(statements(source)) == expected


def test_declarations_are_flat_and_carry_their_access():
    file = parsed(
        """import a, b from N.M as x, y;
        public: into namespace A { into namespace B { exception Late { i32 x, y; private: new(); static new() { } } }
        file F() into namespace C { } }
        [Import("c", Entry = "printf")] Print(str format, ...) : i32;
        base class C { destroy() { } op -(C c) : C => c; op (f64)(C c) => 1; bool P { get; private set; } }"""
    )
    assert [(i.namespace, i.name, i.alias) for i in file.imports] == [(("N", "M"), "a", "x"), (("N", "M"), "b", "y")]
    late, function, printf, c = file.declarations
    assert (late.name, late.namespace, late.access) == ("LateException", ("A", "B"), "public")
    assert [member.access for member in late.members] == [None, None, "private", "private"]
    assert (function.namespace, function.access) == (("A", "C"), "file")
    assert printf.is_variadic and not printf.has_body and printf.attributes[0].named[0].name == "Entry"
    assert [member.kind for member in c.members[:3]] == ["destructor", "operator", "conversion"]
    assert (c.modifiers, c.members[3].setter.access) == (("base",), "private")


def test_comma_after_a_bound():
    assert show(parse_bounds("T : I<T>, value, op <(T, T) : bool, (f32)T, U : new(), fixed(4), V")) == (
        "TypeParameter(T TypeBound(I T) WordBound(value) OperatorBound(< T T bool) CastBound(f32 T)) "
        "TypeParameter(U NewBound() SizeBound(4)) TypeParameter(V)"
    )
    with pytest.raises(LarvaError):
        parse_bounds("T :")


@pytest.mark.parametrize(
    ("link", "count"), [("a + ", 100_000), ("a ?? ", 5000), ("a < ", 5000), ("if (a) b; else ", 5000)]
)
def test_flat_chains_are_not_nesting(link, count):
    assert len(statements(link * count + "a;")) == 1


@pytest.mark.parametrize(
    ("before", "after"),
    [("(", ")"), ("F(", ")"), ("[", "]"), ("!", ""), ("(i8)", ""), ("x => ", ""), ("a ? b : ", ""), ('$"{(', ')}"')],
)
def test_nesting_limit(before, after):
    assert not diagnose(f"F() => {before * 250}a{after * 250};")
    assert [found.code for found in diagnose(f"F() => {before * 2000}a{after * 2000};")] == ["AN0040"]


def test_nesting_limit_of_statements_and_types():
    assert not diagnose("F() {" + "if (a) {" * 510 + "}" * 511)
    for text in ("if (a) " * 600 + "b;", "A<" * 600 + "B" + ">" * 600 + " x;", "A" + "[]" * 600 + " x;"):
        assert [found.code for found in diagnose(f"F() {{ {text} }}")] == ["AN0040"]


def test_example_programs_parse():
    programs = list((ROOT.parent / "shared/programs").glob("*.ant"))
    if not programs:
        pytest.skip("no example programs")
    for program in programs:
        assert parsed(program.read_text("utf-8")).declarations


def test_mutated_programs_never_raise():
    generator = random.Random(1)
    texts = [path.read_text("utf-8") for path in REJECTED + LIBRARY]
    samples = [re.findall(r"\w+|\s+|.", re.sub("//.*", "", text))[:400] for text in texts]
    vocabulary = sorted({word for sample in samples for word in sample} | {"\0", "\\", '$"', "/*", "\u0301", "²"})
    marks = [word for word in vocabulary if not word.isalnum()]
    for _ in range(1500):
        pieces = list(generator.choice(samples))
        for _ in range(generator.randrange(1, 8)):
            at = generator.randrange(len(pieces) + 1)
            pieces[at : at + generator.choice((0, 1, 1, 3, 400))] = [
                generator.choice(generator.choice((marks, vocabulary)))
            ]
        text = "".join(pieces)
        diagnostics = diagnose(text)
        assert all(0 <= found.span.start <= found.span.end <= len(text) for found in diagnostics), text
        render_all(diagnostics[:2])
