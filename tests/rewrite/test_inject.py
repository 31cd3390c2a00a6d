"""Injected code is linked correctly, or refused by name."""

import subprocess

import pytest
from rewrite_support import PROGRAMS, addresses, build, needs, run

from larva.rewrite.inject import inject
from larva.source import LarvaError

pytestmark = needs("gcc", "g++", "ar", "nm", "strip")

GUEST = str(PROGRAMS / "guest.c")
WRITE = 'static void say(const char *s, long n) { long r = 1; __asm__ volatile("syscall" : "+a"(r) : "D"(1L), "S"(s), "d"(n) : "rcx", "r11", "memory"); }\n'  # noqa: E501


@pytest.fixture(scope="module")
def host(tmp_path_factory):
    return build(tmp_path_factory.mktemp("host"), "host.c")


def compiled(folder, name, source, *flags):
    (folder / f"{name}.c").write_text(source)
    return str(build(folder, folder / f"{name}.c", "-c", *flags, name=f"{name}.o"))


@pytest.mark.parametrize("flags", [["-pie"], ["-fno-pie", "-no-pie"], ["-Os"]], ids=["pie", "fixed", "unpadded"])
def test_initializers_and_hooks(tmp_path, flags):
    original, output = build(tmp_path, "host.c", *flags), tmp_path / "out"
    hooks = [("twice", "on_twice"), (hex(addresses(original)["many"]), "on_many"), ("transparent", "clobber")]
    inject(str(original), [GUEST], str(output), initializers=["begin", "through_pointer"], hooks=hooks)
    expected = [
        *("begin two first 8 1", "on_twice 4", "stored 8", "limit 45 hidden 41", "on_twice 21", "twice 42"),
        *("on_many 1 2 3 4 5 6 7 8 0.5", "many 36.5", "clobbered", "changed 0"),
    ]
    assert run(output, "first").stdout.splitlines() == expected
    subprocess.run(["strip", output], check=True)
    assert run(output, "first").stdout.splitlines() == expected


def test_a_static_program(tmp_path):
    original, output = build(tmp_path, "host.c", "-static"), tmp_path / "out"
    added = compiled(tmp_path, "a", WRITE + 'void f(void) { say("f\\n", 2); }', "-fno-pic")
    inject(str(original), [added], str(output), initializers=["f"], hooks=[("twice", "f"), ("twice", "f")])
    assert run(output).stdout == "f\nf\nf\n" + run(original).stdout


def test_exceptions_pass_through_hooked_functions(tmp_path):
    original, output = build(tmp_path, "exceptions.cpp", "-std=c++14", "-w"), tmp_path / "out"
    added = compiled(tmp_path, "a", WRITE + 'void f(void) { say(".", 1); }')
    inject(str(original), [added], str(output), hooks=[("thrower", "f"), ("middle", "f"), ("main", "f")])
    assert run(output).stdout == "." * 201 + "1225 25 25 200\n"


def test_a_library(tmp_path):
    original = build(tmp_path, "library.c", "-shared", "-fPIC", "-nostartfiles")
    added = compiled(tmp_path, "a", WRITE + 'void f(void) { say("f", 1); } void g(void) { say("g", 1); }')
    inject(str(original), [added], str(tmp_path / "libwork.so"), initializers=["f"], hooks=[("work", "g")])
    program = build(
        tmp_path, "workers.c", "-pthread", "-DIN_LIBRARY", f"-L{tmp_path}", "-lwork", f"-Wl,-rpath,{tmp_path}"
    )
    assert run(program, "in-turn", 1, 2).stdout == "fgggg"


def test_an_archive_gives_only_what_is_needed(host, tmp_path):
    members = [
        compiled(
            tmp_path, "second_with_a_long_name", "int shared; int second(void) { return ++shared + 30; }", "-fcommon"
        ),
        compiled(tmp_path, "first", "int second(void); int first(void) { return second() + 100; }"),
        compiled(
            tmp_path, "unused", "__thread int local; int nowhere(void); int unused(void) { return nowhere() + local; }"
        ),
    ]
    subprocess.run(["ar", "rc", tmp_path / "lib.a", *members], check=True)
    source = """extern int limit; int first(void); int shared; __attribute__((weak)) int chosen(void) { return 0; }
        volatile int size = 3; char text[4];
        void begin(void) { shared = 5; __builtin_memcpy(text, "abc", size); limit = first() + chosen() + text[2]; }"""
    inputs = [str(tmp_path / "lib.a"), compiled(tmp_path, "main", source, "-fcommon", "-fPIC")]
    inputs.append(compiled(tmp_path, "strong", "int chosen(void) { return 1000; }"))
    inject(str(host), inputs, str(tmp_path / "out"), initializers=["begin"])
    assert run(tmp_path / "out").stdout.startswith(f"limit {1136 + ord('c')} ")


@pytest.mark.parametrize(
    ("source", "flags", "message"),
    [
        ("__thread int t; int f(void) { return t; }", [], "thread-local storage"),
        ("extern __thread int t; int f(void) { return t; }", [], "thread-local storage"),
        ("int nowhere(void); int f(void) { return nowhere(); }", [], "undefined symbol `nowhere`"),
        ("int x; int *f(void) { return &x; }", ["-fno-pic"], "R_X86_64_32 against `x`: compile with -fPIC"),
        ('void f(void) { __asm__(".word f"); }', [], "relocation R_X86_64_16 against `f`"),
        ("__attribute__((destructor)) void f(void) { *(volatile int *)8 = 1; }", [], "section .fini_array"),
        ("void f(void) {} void larva_start_program(void) {}", [], "`larva_start_program` is defined by both"),
        ("static void f(void) {}", [], "undefined symbol `f`"),
    ],
)
def test_what_cannot_be_linked_is_named(host, tmp_path, source, flags, message):
    with pytest.raises(LarvaError, match=message):
        inject(str(host), [compiled(tmp_path, "a", source, *flags)], str(tmp_path / "out"), initializers=["f"])
    assert not (tmp_path / "out").exists()


def test_what_cannot_be_hooked_is_named(host, tmp_path):
    cases = {
        "nothing": "no such symbol",
        "printf": "only imports it",
        "limit": "not in the code",
        hex(addresses(host)["twice"] + 1): "inside the function",
    }
    for function, message in cases.items():
        with pytest.raises(LarvaError, match=message):
            inject(str(host), [GUEST], str(tmp_path / "out"), hooks=[(function, "on_twice")])


def test_bad_objects(host, tmp_path):
    whole = (tmp_path / compiled(tmp_path, "a", "void f(void) {}")).read_bytes()
    cases = {
        whole[:-9]: "truncated",
        b"!<arch>\nshort": "truncated",
        b"text": "not an ELF object",
        host.read_bytes(): "not an object",
    }
    for contents, message in cases.items():
        (tmp_path / "bad.o").write_bytes(contents)
        with pytest.raises(LarvaError, match=message):
            inject(str(host), [str(tmp_path / "bad.o")], str(tmp_path / "out"))
    with pytest.raises(LarvaError, match="would replace the input"):
        inject(str(host), [str(tmp_path / "a.o")], str(tmp_path / "a.o"))
