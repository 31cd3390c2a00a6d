"""A loop's copy without bounds checks runs only where the checks would all have passed."""

import random
import re

import pytest

from larva.ir import I32
from larva.source import SourceFile

SIZE = 40
INDICES = ("i", "i", "i + k", "i - 1", "k - i", "2 * i + 1", "i * k", "(i << 1) - k", "j", "k", "i * 1073741824")
# A loop's head, and its values of `i`.
HEADS = {
    "i32 i = low..high": lambda low, high: range(low, high),
    "i32 i = low..=high": lambda low, high: range(low, high + 1),
    "i32 i = low; i < high; i += 3": lambda low, high: range(low, high, 3),
    "i32 i = low; i <= high; i += 2": lambda low, high: range(low, high + 1, 2),
    "i32 i = high; i >= low; i--": lambda low, high: range(high, low - 1, -1),
    "i32 i = high; i > low; i -= 2": lambda low, high: range(high, low, -2),
}
CONDITIONS = ("i == i", "i == i", "i > 0", "(i & 1) == 0", "k > 1")


def random_case(generator, number):
    """A function over two lists, and a Python twin that gives whether it threw."""
    head, condition = generator.choice(list(HEADS)), generator.choice(CONDITIONS)
    read, written = generator.choice(INDICES), generator.choice(INDICES)
    text = f"""[NoInline] F{number}(List<i32> a, List<i32> b, i32 low, i32 high, i32 k) {{
        i32 j = 1;
        loop ({head}) {{
            if ({condition}) {{ i32 item = b[{read}]; a[{written}] = item * 3 + i; }}
            j += k;
        }}
    }}"""

    def twin(a, b, low, high, k):
        for passes, i in enumerate(HEADS[head](low, high)):
            names = {"i": i, "j": 1 + passes * k, "k": k}
            if eval(condition, names):
                source, target = (I32.wrap(eval(index, names)) for index in (read, written))
                if not (0 <= source < SIZE and 0 <= target < SIZE):
                    return True
                a[target] = I32.wrap(b[source] * 3 + i)
        return False

    return text, twin


@pytest.mark.needs("llvm-backend", "optimized", "unstressed")
@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 8))])
def test_random_loops(build, configuration, seed):
    generator = random.Random(seed)
    cases = [random_case(generator, number) for number in range(30)]
    calls = [(low, high, k) for low in (-1, 0, 1) for high in (3, 12, 19, 20, 39, 40, 41) for k in (-1, 0, 1, 2, 39)]
    dispatch = "".join(f"if (which == {number}) F{number}(a, b, low, high, k);" for number in range(len(cases)))
    program = f"""import System;
        {"".join(text for text, _ in cases)}
        Main() {{
            i32[] calls = {[number for call in calls for number in call]};
            loop (i32 which = 0..{len(cases)}) loop (i32 call = 0..{len(calls)}) {{
                List<i32> a = new List<i32>(); List<i32> b = call % 4 == 0 ? a : new List<i32>();
                loop (i32 n = 0..{SIZE}) {{ a.Add(n * n); if (call % 4 != 0) b.Add(7 - n); }}
                i32 low = calls[3 * call]; i32 high = calls[3 * call + 1]; i32 k = calls[3 * call + 2];
                i32 hash = 0;
                try {{ {dispatch} }} catch (IndexError error) {{ hash = 1; }}
                loop (i32 n = 0..{SIZE}) hash = hash * 31 + a[n];
                Console.WriteLine(hash);
            }}
        }}"""
    expected = []
    for _, twin in cases:
        for number, call in enumerate(calls):
            a = [n * n for n in range(SIZE)]
            hash = int(twin(a, [7 - n for n in range(SIZE)] if number % 4 else a, *call))
            for item in a:
                hash = I32.wrap(hash * 31 + item)
            expected.append(str(hash))
    assert build(SourceFile("loops.ant", program), configuration).output().split() == expected


SCALE = """
class Grid { public i32[]? cells; }
[NoInline] Scale(Grid grid, i32[] from, i32 count) {
    loop (i32 i = 0..count) if (from[i] > 0) ((i32[])grid.cells)[i + 1] = 2 * from[i];
}
[NoInline] Add(i32[] to, i32[] from, i32 count) { loop (i32 i = 0..count) to[i + 1] += from[i]; }
Main(i32 length, i32 count) : i32 {
    i32[] to = new i32[length];
    Scale(new Grid(), new i32[count], count);
    Add(to, new i32[count], count);
    return to[0];
}"""


def test_a_panic_names_the_first_index_out_of_bounds(build, configuration):
    program = build(SourceFile("scale.ant", SCALE), configuration)
    assert program.run(101, 100).returncode == 0
    finished = program.run(50, 100)
    assert finished.returncode == 101
    assert b"index 50 out of bounds for length 50" in finished.stderr


def test_a_checked_loop_is_vectorised(build):
    text = build(SourceFile("scale.ant", SCALE), flags=["--emit", "llvm"]).path.read_text()
    assert re.search(r"= add <\d+ x i32>", text)
