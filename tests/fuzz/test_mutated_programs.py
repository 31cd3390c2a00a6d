"""A damaged program gives diagnostics or an executable, and never an internal error.

Most changes swap a token for another of its kind, so that many mutants reach the later phases.
For a longer hunt, give a range of seeds: LARVA_SEEDS=0:20000 pytest tests/fuzz
"""

import contextlib
import os
import random
import re

import pytest
from harness import ROOT

from larva.source import LarvaError, SourceFile, render_all

FIRST, END = map(int, os.environ.get("LARVA_SEEDS", "0:40").split(":"))
BATCH = 20

TOKEN = re.compile(r'"(?:\\.|[^"\\\n])*"|[%@]?\w+(?:\.\d+)?|[-+*/%&|^<>=!?]+|\s+|.')
KINDS = [
    kind.split()
    for kind in (
        "bool i8 u8 u16 i32 u32 i64 u64 i128 u256 f16 f32 f64 f128 str any void i32? str? i32[] (i32,str) func<i32>",
        "+ - * / % & | ^ << >> && || ?? == != < <= > >= is as",
        "= += -= *= /= %= <<= |= ++ --",
        "class value interface enum exception attribute",
        "static virtual override readonly const final base record public private fixed unsafe",
        "return throw yield break continue",
        '0 1 -1 255 2147483648 18446744073709551615 0.5 1e300 "" null true this default(i32) [] (1,2) (()=>1)',
    )
]
KIND_OF = {word: kind for kind in KINDS for word in kind}
NEIGHBOURHOOD = 120


def samples(pattern):
    paths = sorted((ROOT / "tests" / "run").glob(pattern))
    return [path for path in paths if path.parent.suffix != ".d"]


def mutate(text, generator):
    for _ in range(generator.choice((1, 1, 1, 2, 3))):
        text = generator.choice((swap_token,) * 5 + (cut_tokens, wrap_token, move_line))(text, generator)
    return text


def pick_token(text, generator):
    tokens = TOKEN.findall(text)
    return tokens, generator.choice([at for at, token in enumerate(tokens) if token.strip("(){}[],;.: \n")])


def swap_token(text, generator):
    tokens, at = pick_token(text, generator)
    old = tokens[at]
    nearby = tokens[max(at - NEIGHBOURHOOD, 0) : at + NEIGHBOURHOOD]
    alike = [new for new in nearby if new[0].isupper() == old[0].isupper() and new[0].isalpha() == old[0].isalpha()]
    is_literal = old[0].isdigit() or old[0] == '"'
    tokens[at] = generator.choice(
        KINDS[-1] if is_literal else KIND_OF.get(old) or [new for new in alike if new.strip()]
    )
    return "".join(tokens)


def cut_tokens(text, generator):
    tokens, at = pick_token(text, generator)
    del tokens[at : at + generator.choice((1, 1, 2, 4))]
    return "".join(tokens)


def wrap_token(text, generator):
    tokens, at = pick_token(text, generator)
    forms = ("{}?", "{}[]", "{}*", "&{}", "&mut {}", "({0}, {0})", "(any){}", "static {}", "-{}", "checked({})", "{}()")
    tokens[at] = generator.choice(forms).format(tokens[at])
    return "".join(tokens)


def move_line(text, generator):
    lines = text.split("\n")
    at = generator.randrange(len(lines))
    line = lines.pop(at) if generator.random() < 0.5 else lines[at]
    lines.insert(max(at + generator.randrange(-8, 9), 0), line)
    return "\n".join(lines)


PROGRAMS = {"ant": samples("language/*.ant") + samples("interop/*.ant"), "lir": samples("ir/*.lir")}


def mutant(extension, seed):
    generator = random.Random(seed)
    text = re.sub("//.*", "", generator.choice(PROGRAMS[extension]).read_text("utf-8"))
    return SourceFile(f"mutant{seed}.{extension}", mutate(text, generator))


@contextlib.contextmanager
def success_or_refusal(source):
    try:
        yield
    except LarvaError as error:
        assert "internal error" not in error.message + render_all(error.diagnostics), source.text


@pytest.mark.parametrize("first", range(FIRST, END, BATCH))
@pytest.mark.parametrize("extension", PROGRAMS)
def test_a_mutant_is_built_or_refused(build, extension, first):
    for seed in range(first, min(first + BATCH, END)):
        source = mutant(extension, seed)
        with success_or_refusal(source):
            build(source, "O0")
