"""Programs at the language's limits compile, and those past Larva's get one diagnostic."""

import pytest

from larva.source import LarvaError, SourceFile

PRELUDE = """
value Count { public: i32 N; op +(Count a, Count b) : Count { a.N += b.N; return a; } }
class Node { public: Self() : Node => this; i32 Count { get; set; } }
Call(func<> : Node make) : Node => make();
NodeOf(i32 n) : Node => new Node();
Same(i32 n) : i32 => n;
Same(str s) : i32 => 0;
"""


def program(statements):
    locals = "bool yes = x > 0; str s = x.ToString(); i32? none = yes ? null : x; Count one; one.N = x;"
    return SourceFile("limit.ant", f"{PRELUDE}Main(i32 x) : i32 {{ {locals} {statements} }}")


def chain(operand, operator, operators):
    return f"({operand}{f' {operator} {operand}' * operators})"


# Each gives a statement with `n` operators, which returns n + 1 when `x` is 1.
CHAINS = {
    "sum": lambda n: f"return {chain('x', '+', n)};",
    "literals": lambda n: f"return {chain('1', '+', n)};",
    "and": lambda n: f"return {chain('yes', '&&', n)} ? {n + 1} : 0;",
    "equal": lambda n: f"return {chain('yes', '==', n)} ? {n + 1} : 0;",
    "strings": lambda n: f"return {chain('s', '+', n)}.Length;",
    "text": lambda n: f"return (s + {' + '.join(['x', 's'] * (n // 2))}).Length;",
    "string literals": lambda n: f"return {chain(chr(34) + 'a' + chr(34), '+', n)}.Length;",
    "coalescing": lambda n: f"return {'none ?? ' * n}{n + 1};",
    "declared": lambda n: f"return {chain('one', '+', n)}.N;",
    "is": lambda n: f"return yes{' is true' * n} ? {n + 1} : 0;",
}


@pytest.mark.parametrize("kind", CHAINS)
def test_a_chain_keeps_its_meaning(build, kind):
    assert build(program(CHAINS[kind](300)), "O0").output(1) == "301\n"


@pytest.mark.parametrize(
    "kind", [kind if kind == "literals" else pytest.param(kind, marks=pytest.mark.slow) for kind in CHAINS]
)
def test_a_chain_of_100_000_operators_compiles(build, kind):
    assert build(program(CHAINS[kind](100_000)), "O3").output(1) == "100001\n"


# Each gives statements nested `n` deep, which return n + 1 when `x` is 1.
NESTINGS = {
    "parentheses": lambda n: f"return {'(x + ' * n}x{')' * n};",
    "blocks": lambda n: f"{'{ x++; ' * n}{'}' * n} return x;",
    "overloaded calls": lambda n: f"return {'Same(1 + ' * n}x{')' * n};",
    "finally": lambda n: f"{'try { ' * n}{'} finally { x++; } ' * n} return x;",
}


@pytest.mark.parametrize("kind", NESTINGS)
def test_nesting_up_to_512_compiles(build, kind):
    depth = 511  # inside the body of `Main`
    assert build(program(NESTINGS[kind](depth)), "O0").output(1) == f"{depth + 1}\n"


def test_nested_method_values_do_not_double_the_work(build):
    assert build(program(f"return {'Call(' * 100}NodeOf(x){'.Self)' * 100}.Count + 7;"), "O0").output(1) == "7\n"


def test_a_long_enum_can_be_used_before_it_is_declared(build):
    members = ", ".join(f"M{index}" for index in range(30_000))
    source = SourceFile("limit.ant", f"Main(i32 x) : i32 => (i32)Long.M29999; enum Long {{ {members} }}")
    assert build(source, "O0").output(1) == "29999\n"


def doubling(field, count):
    values = "".join(f"value V{n + 1} {{ V{n} a, b; }}" for n in range(count))
    return f"value V0 {{ {field} }} {values} Main() {{ V{count} v; }}"


def steps(pattern, count=40):
    """Declarations, each of which uses the one before it twice."""
    return "".join(pattern.replace("@", str(n)).replace("#", str(n + 1)) for n in range(count))


PAIRS = "value V { new(); new(V a, V b) { } } const V C0 = new V();"
REFUSED = {
    **{f"deep {kind}": ("AN0040", program(nest(512)).text) for kind, nest in NESTINGS.items()},
    "no Main": ("AN1031", "class Program { static Main() { } }"),
    "growing value": ("AN1106", "value V<T> { V<T?[]> a; V<T[]> b; } Main() { V<i32> v; }"),
    "mutual values": ("AN1106", "value A { B b; } value B { (i32, A?) a; } value C { B b; } Main() { C c; }"),
    "growing tuples": ("AN2150", "F<T>(T x) => F((x, x)); Main() => F(1);"),
    "growing classes": ("AN2150", "class A<T> { } class B<T> { } F<T>() { F<A<T>>(); F<B<T>>(); } Main() => F<i32>();"),
    "doubling results": ("AN2150", f"P<T>(T x) : (T, T) => (x, x); Main() {{ {'P(' * 40}1{')' * 40}; }}"),
    "doubling fields": ("AN2150", f"class A<T> {{ public: A<(T, T)> N; }} Main() : i32 => new A<i32>(){'.N' * 40};"),
    "doubling copies": ("AN2150", "F0<T>() { } Main() => F40<u8>();" + steps("F#<T>() { F@<T[]>(); F@<T[,]>(); }")),
    "doubling interfaces": (
        "AN2150",
        "class C : I40<u8> { } interface I0<T> { } Main() { }" + steps("interface I#<T> : I@<T[]>, I@<T[,]> { }"),
    ),
    "doubling text": ("AN2152", 'const str S0 = "a"; Main() { }' + steps("const str S# = S@ + S@;")),
    "long calls": ("AN2151", program(f"new Node(){'.Self()' * 50_000}; return 0;").text),
    "doubled receivers": ("AN2151", program(f"return {'NodeOf(' * 40}x{').Count += 1' * 40};").text),
    "doubling constants": ("AN2152", PAIRS + "Main() { }" + steps("const V C# = new V(C@, C@);", 20)),
    "huge field": ("AN2152", "class C { fixed i64[2000000000] data; } Main() { new C(); }"),
    "huge value": ("AN2152", doubling("i64 n;", 70)),
    "many references": ("AN2152", doubling("str? s;", 26)),
}


@pytest.mark.parametrize("kind", REFUSED)
def test_what_passes_a_limit_gets_one_diagnostic(build, kind):
    code, text = REFUSED[kind]
    with pytest.raises(LarvaError) as raised:
        build(SourceFile("limit.ant", text), "O0")
    assert [diagnostic.code for diagnostic in raised.value.diagnostics] == [code]
