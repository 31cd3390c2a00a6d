"""`larva abi`, on headers and Antril files."""

import re
from pathlib import Path

import pytest
from harness import ROOT

from larva.cli import dispatch
from larva.targets import TARGETS
from larva.toolchain import run_clang

PAGE = (ROOT / "docs/abi.md").read_text()
FILES = {name: text for text, name in re.findall(r"```\w+\n(// (\S+)\n.*?)```", PAGE, re.S)}
COMMANDS = dict(re.findall(r"```console\n\$ larva (.*?)\n(.*?)```", PAGE, re.S))


@pytest.fixture
def explain(tmp_path, monkeypatch, capsys):
    """explain(name, text, flag...) gives what the command prints."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("COLUMNS", "500")

    def run(name, text, *flags, status=0):
        Path(name).write_text(text)
        assert dispatch(["abi", name, *flags]) == status
        captured = capsys.readouterr()
        return captured.out + captured.err

    return run


def cells(output, first):
    """The cells of the first row that starts with `first`."""
    return re.split(r" {2,}", re.search(rf"^  {re.escape(first)}  .*", output, re.M)[0].strip())[1:]


@pytest.mark.parametrize("command", COMMANDS)
def test_the_docs_show_real_output(command, explain, monkeypatch):
    monkeypatch.setenv("COLUMNS", "120")
    _, name, *flags = command.split()
    assert explain(name, FILES[name], *flags) == COMMANDS[command]


CLASSES = """
struct Plain { int a, b; };
struct Built { Built(int); int a, b; };
struct Hidden { private: int a; };
struct Derived : Plain { float c; };
struct Copied { Copied(const Copied &); int a; };
struct Destroyed { ~Destroyed(); int a; };
struct Virtual { virtual void f(); };
struct Empty { };
struct Bits { unsigned a : 3; float b; };
struct Padded { alignas(16) char a; };
template <class T> struct Box { T a, b; };
"""


@pytest.mark.parametrize("target", TARGETS.values(), ids=str)
def test_classes_travel_as_clang_says(target, explain):
    """The LLVM types of each as an argument, and whether it is returned by address."""
    names = ["Plain", "Built", "Hidden", "Derived", "Copied", "Destroyed", "Virtual", "Empty", "Bits", "Padded"]
    names += ["Box<float>", "Box<Copied>"]
    functions = "".join(f'extern "C" {name} f{index}({name} a);\n' for index, name in enumerate(names))
    output = explain("classes.hpp", CLASSES + functions, "--target", target.name)
    used = ", ".join(f"(void *)f{index}" for index in range(len(names)))
    instances = "template struct Box<float>; template struct Box<Copied>;"
    Path("use.cpp").write_text(f"{CLASSES}{instances}{functions}void *used[] = {{{used}}};")
    llvm = run_clang(["-std=c++20", "-w", "-S", "-emit-llvm", "-o", "-", "use.cpp"], target, hosted=False).decode()
    for index, name in enumerate(names):
        table = output[output.index(f"\nf{index}(" if index else "f0(") :]
        parameters = re.search(rf"declare .*@f{index}\((.*)\)", llvm)[1]
        has_address = "sret" in parameters
        theirs = [each.split(" align")[0] for each in parameters.split(", ")[has_address:] if each]
        theirs = [re.sub(r" (noundef|dead_on_return)|\(.*", "", each) for each in theirs]
        ours = [
            re.sub(r"\(.*", "", each.split(" align")[0]) for each in cells(table, "a")[1].split(", ") if each != "-"
        ]
        assert (ours, "sret" in cells(table, "result")[1]) == (theirs, has_address), name


def test_long_double_and_complex(explain):
    output = explain("a.h", "long double f(long double x, float _Complex z);", "--target", "linux-x64")
    assert cells(output, "x")[1:3] == ["x86_fp80", "stack+0"]
    assert cells(output, "z")[1:3] == ["<2 x float>", "xmm0"]
    assert cells(output, "result")[1:3] == ["x86_fp80", "st0"]


def test_what_cannot_be_explained_is_named(explain):
    text = "typedef float V __attribute__((vector_size(16))); struct S; void f(V v); void g(struct S s);"
    output = explain("a.h", text)
    assert "f(V v)\n  not explained: a vector is not supported" in output
    assert "g(struct S s)\n  not explained: `S` is incomplete" in output


def test_cpp_in_a_dot_h_file_with_the_standard_library(explain):
    output = explain(
        "a.h", "#include <utility>\nnamespace n { void f(std::pair<int, double> p); }", "--target", "linux-x64"
    )
    assert output.startswith("n::f(std::pair<int, double> p)")
    assert cells(output, "p")[2] == "rdi, xmm0"


def test_a_target_that_rejects_the_header_is_left_out(explain):
    output = explain("a.h", "#ifdef __wasm__\n#error not here\n#endif\nint f(int n);", "--target", "all")
    assert cells(output, "n") == ["rdi [1]", "x0 [1]", "rcx [1]", "rdi [1]", "x0 [1]"]
    assert "wasm is left out" in output


def test_an_antril_file(explain):
    text = "value P { public: u8 A; f64 B; }\nShift(P p, u8 by) : P => p;\nText(str s) { }"
    output = explain("a.ant", text, "--target", "linux-x64")
    assert cells(output, "p")[:3] == ["P", "i8, double", "rdi, xmm0"]
    assert cells(output, "by")[:3] == ["u8", "i8 zeroext", "rsi"]
    assert cells(output, "1") == ["7", "(padding)"]
    assert "Text" not in output


def test_errors_in_the_file(explain):
    assert "a.h:1:1: error: unknown type name 'nonsense'" in explain("a.h", "nonsense f(void);", status=1)
    assert "a.ant(1,3): error AN1014" in explain("a.ant", "F(Nonsense n) { }", status=1)
