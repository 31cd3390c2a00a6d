"""`larva.build` and `larva.load`."""

import ctypes
import gc
import re
import subprocess
import sys

import pytest
from harness import ROOT

import larva
from larva import ir
from larva.source import SourceFile

EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / "python-api.md").read_text(), re.DOTALL)


@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_the_manual_s_examples_print_what_they_say(here, example, capfd):
    exec(example, {})
    assert capfd.readouterr().out.splitlines() == re.findall(r"# prints: (.*)", example)


def squaring_module():
    module = ir.Module("square")
    function = module.add_function("square", ir.Signature((ir.I64,), (ir.I64,)))
    builder = ir.Builder(function)
    builder.ret(builder.binary(ir.ops.MUL, function.parameters[0], function.parameters[0]))
    builder.finish()
    module.entry = ir.Entry(function, ["signed"], "signed", reads_command_line=False)
    return module


def test_a_module_can_be_built_again_and_python_is_left_as_it_was(here, execute):
    module, before = squaring_module(), (sys.getrecursionlimit(), gc.isenabled())
    for target in ("linux-x64", "wasm"):
        assert execute(larva.build(module, target=target), 12, target=target) == "144\n"
    assert (sys.getrecursionlimit(), gc.isenabled()) == before


def test_a_flawed_module_of_larva_ir_raises(here):
    module = squaring_module()
    module.functions["square"].blocks[0].instrs.pop()
    with pytest.raises(larva.LarvaError, match="square") as raised:
        larva.build(module)
    assert "internal error" not in raised.value.message


@pytest.mark.parametrize(
    "text",
    [
        "define i32 @main() {\n nonsense\n}",
        "define i32 @main() {\n %a = add i32 %b, 1\n %b = add i32 %a, 1\n ret i32 %b\n}",
        'define i32 @main() {\n call void asm sideeffect "svc 0", ""()\n ret i32 0\n}',
        "define void @main() {\n call void @llvm.aarch64.hint(i32 0)\n ret void\n}",
    ],
)
def test_a_bad_llvm_module_raises_and_the_process_lives(here, text):
    with pytest.raises(larva.LarvaError, match=r"cannot compile module\.ll"):
        larva.build(text, target="linux-x64")


@pytest.mark.parametrize(
    "how", [{"target": "vax"}, {"backend": "gcc"}, {"optimization": 4}, {"cpu": "z80"}, {"libraries": ["absent"]}]
)
def test_bad_settings_raise(here, how):
    with pytest.raises(larva.LarvaError, match="vax|gcc|4|z80|absent"):
        larva.build("hello.lir", **how)


def test_one_library_needs_no_list(here):
    with pytest.raises(larva.LarvaError, match="library `absent`.* in nowhere"):
        larva.build("hello.lir", libraries="absent", library_folders="nowhere")


@pytest.mark.parametrize("output", ["", "a\0b"])
def test_an_impossible_output_is_refused(here, output):
    with pytest.raises(larva.LarvaError, match="is not a name for the output"):
        larva.build("hello.lir", output)


def test_the_exception_carries_the_diagnostics(here):
    with pytest.raises(larva.LarvaError) as raised:
        larva.build(SourceFile("two.ant", "A() : str => 1;\nMain() { B(); }"))
    assert [(found.code, found.span.position()[0]) for found in raised.value.diagnostics] == [
        ("AN2084", 1),
        ("AN2045", 2),
    ]


def test_load_types_the_exports_and_leaves_no_file(here, monkeypatch):
    (here / "tmp").mkdir()
    monkeypatch.setenv("TMPDIR", str(here / "tmp"))
    before = set(here.rglob("*"))
    library = larva.load("mathlib.ant")
    assert (library.add_numbers(-7, 3), library["Square"](1.5), library.remember(1 << 40)) == (
        -4,
        2.25,
        (1 << 40) + 100,
    )
    assert sorted(library) == ["Square", "add_numbers", "churn", "fail", "remember"]
    with pytest.raises(ctypes.ArgumentError):
        library.add_numbers("1", 2)
    with pytest.raises(TypeError):
        library.add_numbers(1, 2, 3)
    with pytest.raises(AttributeError, match="add_numbers"):
        library.subtract  # noqa: B018
    assert set(here.rglob("*")) == before


def test_load_takes_c_with_records(here):
    (here / "point.c").write_text(
        "typedef struct { float x; unsigned char tag; double y; } Point;\n"
        "Point make(float x) { return (Point){x, 200, 2 * x}; }\n"
        "double total(Point p) { return p.x + p.tag + p.y; }\n"
        "__int128 wide(void) { return 1; }\n"
    )
    library = larva.load(here / "point.c")
    assert library.make(1.5).tag == 200 and library.total(library.make(1.5)) == 204.5
    with pytest.raises(larva.LarvaError, match="i128"):
        library.wide()


def test_importing_larva_imports_nothing_more():
    script = "import larva, sys; print([name for name in sys.modules if name.startswith('larva.')])"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"
