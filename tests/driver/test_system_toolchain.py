"""`--toolchain system`. Visual Studio's command lines run through clang-cl, lld-link and llvm-lib."""

import shlex

import pytest
from harness import need_tool

from larva.targets import TARGETS
from larva.toolchain import compile_c, msvc, zig
from larva.toolchain.windows import SYSTEM_LIBRARIES, SystemLibrary

SYSTEM = ("--toolchain", "system")
FOR_WINDOWS = (*SYSTEM, "--target", "windows-x64")


def write_script(path, *command, before=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\n{before}\nexec {shlex.join(map(str, command))} "$@"\n')
    path.chmod(0o755)


@pytest.mark.parametrize("compiler", ["gcc -fuse-ld=gold", "clang-19"])
def test_cc_builds_programs_and_libraries(cli, here, execute, monkeypatch, compiler):
    need_tool(compiler.split()[0])
    monkeypatch.setenv("CC", compiler)
    (here / "twice.c").write_text(
        "#ifdef __clang__\n#define N 3\n#else\n#define N 2\n#endif\nint twice(int n) { return N * n; }"
    )
    cli("build", "twice.c", "--dll", *SYSTEM)
    for inputs in ("twice.c", "-L. -ltwice"):
        cli("build", "calls_c.lir", *inputs.split(), *SYSTEM)
        assert execute("calls_c", 5) == ("10\n" if "gcc" in compiler else "15\n")
    assert "undefined symbol `twice`" in cli("build", "calls_c.lir", *SYSTEM, status=1).stderr


@pytest.mark.parametrize(
    ("variable", "target", "advice"),
    [
        ("CC", "linux-x64", "install gcc"),
        ("LARVA_VCVARS", "windows-x64", "Build Tools"),
        ("X", "windows-x64", "Build Tools"),
        ("X", "wasm", "bundled"),
    ],
)
def test_a_missing_toolchain_says_what_to_install(cli, monkeypatch, variable, target, advice):
    monkeypatch.setenv(variable, "missing")
    errors = cli("build", "hello.lir", *SYSTEM, "--target", target, status=1).stderr
    assert errors.startswith("larva: no C toolchain: ") and advice in errors


@pytest.fixture
def visual_studio(here, monkeypatch):
    """An installation that `vswhere` finds. Gives the list of batch files that were run."""
    root = here / "Visual Studio"
    tools, libraries, vcvars = root / "bin", root / "lib", root / "VC/Auxiliary/Build/vcvars64.bat"
    write_script(vcvars)
    write_script(tools / "cl", need_tool("clang-19"), "--driver-mode=cl", "--target=x86_64-pc-windows-msvc")
    write_script(tools / "link", zig.BINARY, "lld-link")
    write_script(tools / "lib", zig.BINARY, "lib")
    write_script(
        here / "pf/Microsoft Visual Studio/Installer/vswhere",
        "printf",
        f"{root}\\r\\n%.0s",
        before=f'echo "$@" >"{here}/asked"; set --',
    )
    libraries.mkdir()
    for name in SYSTEM_LIBRARIES:
        names = SystemLibrary(name, TARGETS["windows-x64"]).exports()
        (libraries / "list.def").write_text("\n".join([f"LIBRARY {name}.dll", "EXPORTS", *names]))
        zig.run_zig(["lib", "-machine:x64", f"-def:{libraries}/list.def", f"-out:{libraries}/{name}.lib"], "")
    (libraries / "start.c").write_text("int _DllMainCRTStartup(void) { return 1; }")
    (libraries / "start.obj").write_bytes(compile_c(str(libraries / "start.c"), TARGETS["windows-x64"]))
    zig.run_zig(["lib", f"-out:{libraries}/msvcrt.lib", f"{libraries}/start.obj"], "")
    for name in ("vcruntime", "ucrt", "legacy_stdio_definitions"):
        (libraries / f"{name}.lib").write_text("!<arch>\n")
    captured = []
    monkeypatch.setenv("PROGRAMFILES(X86)", str(here / "pf"))
    monkeypatch.setattr(
        msvc, "capture_environment", lambda path: captured.append(path) or {"PATH": str(tools), "LIB": str(libraries)}
    )
    return captured


def test_visual_studio_is_found_once_and_its_tools_start_directly(cli, here, execute, visual_studio):
    (here / "twice.c").write_text("#ifdef _MSC_VER\nint twice(int n) { return 2 * n; }\n#endif")
    cli("build", "twice.c", "--dll", *FOR_WINDOWS)
    for source in ("twice.c", "twice.dll", "twice.lib"):
        cli("build", "calls_c.lir", source, *FOR_WINDOWS)
        assert execute("calls_c.exe", 6, target="windows-x64") == "12\n"
    assert visual_studio == [str(here / "Visual Studio/VC/Auxiliary/Build/vcvars64.bat")]
    assert (
        (here / "asked")
        .read_text()
        .startswith(
            "-latest -prerelease -products * -requires Microsoft.VisualStudio.Component.VC.Tools.x86.x64"
            " -property installationPath"
        )
    )


def test_nothing_else_is_tried_when_the_chosen_batch_file_is_missing(cli, here, visual_studio, monkeypatch):
    monkeypatch.setenv("LARVA_VCVARS", "missing.bat")
    assert "missing.bat" in cli("build", "hello.lir", *FOR_WINDOWS, status=1).stderr
    assert not (here / "asked").exists()
