"""What is particular to each target's executables."""

import functools
import hashlib
import http.server
import os
import queue
import re
import struct
import subprocess
import threading
import urllib.parse

import pytest
from harness import CONFIGURATIONS, ROOT, need_tool, runner_for

from larva.source import SourceFile
from larva.targets import TARGETS
from larva.toolchain import zig
from larva.toolchain.runners import find_node

HELLO = ROOT / "examples" / "hello.ant"
ECHO = """
import System;
Main(str[] args) : i32
{
    loop (str word in args) Console.WriteLine($"<{word}>");
    Console.Write(Console.ReadLine() ?? "no input");
    return 40 + args.Length;
}
"""


def inspect(tool, *arguments):
    return subprocess.check_output([need_tool(f"{tool}-19", tool), *arguments], text=True)


@pytest.mark.parametrize("target", ["linux-x64", "linux-arm64", "windows-x64", "wasm"])
def test_hello_is_small_and_needs_no_compiler(here, larva_command, execute, target):
    assert (
        larva_command("build", HELLO, "--target", target, "-o", "hello.exe", "--no-cache", env={"PATH": ""}).returncode
        == 0
    )
    assert (here / "hello.exe").stat().st_size <= 8192
    assert execute("hello.exe", target=target) == "Hello, world!\n"
    if target.startswith("linux"):
        assert not re.search("INTERP|DYNAMIC", inspect("llvm-readelf", "-l", "hello.exe"))


def test_windows_programs_import_no_c_library_unless_asked(cli, execute, monkeypatch):
    def imported():
        cli("build", "hello.lir", "--target", "windows-x64")
        assert execute("hello.exe", target="windows-x64") == "hello\n"
        return set(
            re.findall(
                r"Name: (\S+)\.dll",
                inspect("llvm-readobj", "--coff-imports", "hello.exe").lower().replace("name:", "Name:"),
            )
        )

    assert {"kernel32"} <= imported() <= {"kernel32", "ntdll", "ws2_32"}
    monkeypatch.setenv("LARVA_WITH_CRT", "1")
    assert "ucrtbase" in imported()


@pytest.mark.parametrize("target", ["macos-x64", "macos-arm64"])
@pytest.mark.parametrize("is_library", [False, True])
def test_mach_o_structure(cli, here, target, is_library):
    source = ["mathlib.ant", "--dll"] if is_library else [ROOT / "examples" / "maze.ant"]
    cli("build", *source, "--target", target, "-o", "image")
    headers = inspect("llvm-objdump", "--macho", "--private-headers", "image")
    assert ("DYLIB" if is_library else "EXECUTE") in headers and "minos 11.0" in headers
    assert ("LC_ID_DYLIB" if is_library else "LC_MAIN") in headers
    assert re.findall(r"LC_LOAD_DYLIB\s+cmdsize \d+\s+name (\S+)", headers) == ["/usr/lib/libSystem.B.dylib"]

    with open(zig.library_path("libc", "darwin", "libSystem.tbd")) as stub:
        offered = set(re.findall(r"[\w$]+", stub.read()))
    imports = set(inspect("llvm-nm", "--undefined-only", "--just-symbol-name", "image").split())
    assert imports and imports <= offered
    if is_library:
        trie = set(re.findall(r"^0x\w+\s+_(\w+)", inspect("llvm-objdump", "--macho", "--exports-trie", "image"), re.M))
        assert {name for name in trie if not name.startswith("_")} == {
            "add_numbers",
            "Square",
            "churn",
            "remember",
            "fail",
        }
    if target == "macos-arm64":
        offset = int(re.search(r"LC_CODE_SIGNATURE\s+cmdsize \d+\s+dataoff (\d+)", headers)[1])
        assert_signature_covers_every_page((here / "image").read_bytes(), offset)


def assert_signature_covers_every_page(image, offset):
    magic, directory = struct.unpack_from(">I12xI", image, offset)
    directory += offset
    directory_magic, flags, hashes, count, limit, page_bits = struct.unpack_from(">I8xII8xII3xB", image, directory)
    is_ad_hoc = flags & 2
    assert (magic, directory_magic, limit) == (0xFADE0CC0, 0xFADE0C02, offset) and is_ad_hoc
    pages = [image[start : min(start + (1 << page_bits), limit)] for start in range(0, limit, 1 << page_bits)]
    assert image[directory + hashes :][: 32 * count] == b"".join(hashlib.sha256(page).digest() for page in pages)


@pytest.mark.parametrize("target", ["macos-x64", "macos-arm64"])
def test_a_c_main_with_printf_links_for_macos(cli, here, target):
    (here / "main.c").write_text('#include <stdio.h>\nint main(int n) { printf("%d", n); }')
    cli("build", "main.c", "--target", target)
    assert "_printf" in inspect("llvm-nm", "--undefined-only", "main")


def test_webassembly_runs_under_node_too(build):
    need_tool("node")
    program = build(SourceFile("echo.ant", ECHO), CONFIGURATIONS["wasm"])
    finished = program.run("é x", stdin="typed\n", runner=find_node())
    assert (finished.returncode, finished.stdout.decode(), finished.stderr) == (41, "<é x>\ntyped", b"")


@pytest.mark.parametrize("package", ["{}", '{"type": "module"}'])
def test_the_loader_runs_in_node(cli, here, package):
    (here / "echo.ant").write_text(ECHO)
    (here / "package.json").write_text(package)
    assert cli("build", "echo.ant", "--target", "wasm", "-o", "web/it's.js").stdout.startswith("it's.wasm (")
    finished = subprocess.run([need_tool("node"), "web/it's.js", "a"], input="b", capture_output=True, text=True)
    assert (finished.returncode, finished.stdout, finished.stderr) == (41, "<a>\nb", "")


@pytest.mark.slow
def test_the_loader_runs_in_a_page(cli, here):
    chromium = need_tool("chromium", "chromium-browser", "google-chrome")
    (here / "echo.ant").write_text(ECHO)
    cli("build", "echo.ant", "--target", "wasm", "-o", "web/echo.js")
    cli("build", "mathlib.ant", "--dll", "--target", "wasm", "-o", "web/mathlib.js")
    (here / "page.html").write_text("""<!doctype html><meta charset="utf-8">
        <script>let shown = "";
            larvaOptions = { args: ["é"], stdin: "typed", stdout: (text) => (shown += text) };</script>
        <script src="web/echo.js"></script><script src="web/mathlib.js"></script>
        <script>Promise.all([larva.echo, larva.mathlib])
            .then(([code, library]) => `${shown} ${code} ${library.churn(10)}`)
            .catch(String).then((text) => fetch("/result?" + encodeURIComponent(text)));</script>""")
    results = queue.Queue()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *arguments):
            if self.path.startswith("/result?"):
                results.put(urllib.parse.unquote(self.path.partition("?")[2]))

    flags = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync", f"--user-data-dir={here / 'profile'}"]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=here)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        page = f"http://127.0.0.1:{server.server_port}/page.html"
        with subprocess.Popen([chromium, *flags, page], stderr=subprocess.DEVNULL) as browser:
            try:
                assert results.get(timeout=120) == "<é>\ntyped 41 57"
            finally:
                browser.terminate()
                server.shutdown()


@pytest.fixture
def windows_python(here):
    """Runs Python for Windows under Wine, with this checkout on its path."""
    python = ROOT / "build" / "windows-python" / "python.exe"
    if not python.exists():
        pytest.skip("Python for Windows is not installed: .ci/install-windows-python does that")
    runner = runner_for(TARGETS["windows-x64"])
    environment = runner.environment_for([]) | {"PYTHONPATH": f"Z:{ROOT / 'src'}", "LARVA_CACHE": f"Z:{here}/cåche"}
    environment["PYTHONPYCACHEPREFIX"] = f"Z:{python.parent}/bytecode"

    def run(*words, **variables):
        finished = subprocess.run(
            [*runner.prefix, python, *words], env=environment | variables, input=b"", capture_output=True, timeout=600
        )
        assert finished.returncode == 0, finished.stderr.decode(errors="replace")
        return finished.stdout.decode()

    return run


@pytest.mark.slow
def test_larva_works_on_windows(here, windows_python, execute, cli):
    (here / "hello.ant").write_bytes(HELLO.read_bytes())
    assert windows_python("-m", "larva", "run", "hello.ant") == "Hello, world!\n"
    windows_python("-m", "larva", "build", "hello.ant", "--target", "linux-x64", "-o", "crossed")
    (here / "crossed").chmod(0o755)
    assert execute("crossed") == "Hello, world!\n"
    assert windows_python("-c", "import larva; print(larva.load('mathlib.ant').churn(10))").strip() == "57"


@pytest.mark.slow
def test_the_environment_of_visual_studio_is_captured_on_windows(here, windows_python):
    (here / "Visual Studio (x86) & more").mkdir()
    (here / "Visual Studio (x86) & more" / "vcvars64.bat").write_text("@echo a banner\r\n@set LIB=C:\\a b;C:\\c\r\n")
    script = "from larva.toolchain.msvc import *; print(capture_environment(find_vcvars())['LIB'])"
    assert (
        windows_python("-c", script, LARVA_VCVARS="Visual Studio (x86) & more/vcvars64.bat").strip() == "C:\\a b;C:\\c"
    )
