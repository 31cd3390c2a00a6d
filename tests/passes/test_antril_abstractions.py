"""What the Antril front end makes of iterators and closures is what the optimiser can take apart."""

from contextlib import nullcontext

import pytest

from larva import antril
from larva.ir import ops
from larva.source import Report, SourceFile, render_all
from larva.targets import TARGETS
from passes.optimising import optimise

SOURCE = """
import System;

ext<T>(Iterator<T> source)
{
public:
    Where(func<T> : bool keep) : Iterator<T> { loop (T item in source) if (keep(item)) yield item; }
    Map<R>(func<T> : R convert) : Iterator<R> { loop (T item in source) yield convert(item); }
    Fold<A>(A seed, func<A, T> : A combine) : A
    {
        loop (T item in source)
            seed = combine(seed, item);
        return seed;
    }
}

Upto(i32 limit) : Iterator<i32> { loop (i32 i = 0; i < limit; i++) yield i; }
Counter() : func<i32> : i32 { i32 count = 0; return (i32 step) => { count += step; return count; }; }
Compose(func<i32> : i32 first, func<i32> : i32 second) : func<i32> : i32 => (i32 x) => second(first(x));

[NoInline]
Pipeline(i32 n) : i32 => Upto(n).Where(x => x % 3 == 0).Map(x => x * n).Fold(0, (sum, x) => sum + x);

[NoInline]
Closures(i32 n) : i32
{
    i32 total = 0;
    loop (i32 i = 0; i < n; i++)
        total += Compose(Counter(), x => x + i)(2);
    return total;
}

Countdown(i32 n) : Iterator<i32>
{
    yield n;
    if (n > 0)
        loop (i32 x in Countdown(n - 1))
            yield x;
}

[NoInline]
Recursive(i32 n) : i32
{
    i32 total = 0;
    loop (i32 x in Countdown(n))
        total += x;
    return total;
}

Main(i32 n) : i32 => Pipeline(n) + Closures(n) + Recursive(n);
"""


@pytest.fixture(scope="module", params=["llvm", "x64"])
def ops_of(request):
    report = Report()
    module = antril.compile(
        [SourceFile("test.ant", SOURCE)],
        report,
        TARGETS["linux-x64"],
        name="test",
        library=False,
        debug=False,
        cache_folder=None,
        check_only=False,
        timed=lambda name: nullcontext(),
    )
    assert module, render_all(report.diagnostics)
    optimise(module, backend=request.param)
    return lambda name: [instr.op for instr in module.functions[f"test::$Module.{name}"].instrs()]


@pytest.mark.parametrize("name", ["Pipeline", "Closures"])
def test_only_arithmetic_is_left(ops_of, name):
    assert {op for op in ops_of(name) if not op.is_pure} == {ops.PHI, ops.JUMP, ops.BRANCH, ops.RETURN}


def test_recursive_iterator_is_not_unrolled(ops_of):
    assert len(ops_of("Recursive")) < 60
