"""Threads, where a file test cannot tell: interleaved output, parallel marking, races, sanitizers and the examples."""

import base64
import ctypes
import hashlib
import http.client
import itertools
import os
import re
import socket
import subprocess
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import ROOT, need_tool
from harness.expectations import read_run

from larva.objfile import read_symbols
from larva.runtime import THREADED_SYMBOLS, Runtime
from larva.source import LarvaError, SourceFile
from larva.targets import TARGETS

RUN = ROOT / "tests" / "run"


def antril(text):
    return SourceFile("test.ant", "import System; import System.Threading;\n" + text)


@pytest.mark.needs("threads")
def test_lines_of_several_threads_stay_whole(build, configuration):
    text = """Main() { str[] lines = ["a".PadLeft(70), "b".PadLeft(9)];
        Parallel.For(0, 20000, i => Console.WriteLine(lines[i % 2])); }"""
    lines = build(antril(text), configuration).output().splitlines()
    assert Counter(lines) == {"a".rjust(70): 10000, "b".rjust(9): 10000}


def test_webassembly_refuses_threads_by_name(build):
    with pytest.raises(LarvaError, match=r"`Parallel\.For` needs threads"):
        build(antril("Main() { Parallel.For(0, 2, i => Console.WriteLine(i)); }"), "wasm")


def test_a_program_that_only_locks_and_sleeps_is_not_threaded(build):
    program = build(antril("Main() { new Mutex().Run(() => Thread.Sleep(1)); Console.WriteLine(Thread.CurrentId); }"))
    assert program.output() == "1\n"
    assert b"larva_enter" not in program.path.read_bytes()


LARGE_HEAP = """
class Node { public: Node? Left, Right; i32 Depth; }
Build(i32 depth) : Node
{
    Node node = new Node();
    node.Depth = depth;
    if (depth > 0) { node.Left = Build(depth - 1); node.Right = Build(depth - 1); }
    return node;
}
Sum(Node? tree) : i64 => tree is Node node ? node.Depth + Sum(node.Left) + Sum(node.Right) : 0;
Main()
{
    Node tree = Build(17);
    Node?[] forest = new Node?[30000];
    Parallel.For(0, forest.Length, i => { forest[i] = i % 3 == 0 ? tree.Left : Build(2); });
    GC.Collect();
    i64 count = GC.ObjectCount(), sum = Sum(tree);
    loop (i32 i = 0..forest.Length) sum += i % 3 == 0 ? 0 : Sum(forest[i]);
    Console.WriteLine($"{sum} {count}");
}
"""


@pytest.mark.parametrize("markers", [1, 4])
def test_several_threads_mark_what_one_would(build, markers):
    switches = {"LARVA_GC_THREADS": str(markers), "LARVA_GC_VERIFY": "1", "LARVA_STATS": "1"}
    finished = build(antril(LARGE_HEAP), diagnostics=True).run(env=switches)
    assert finished.returncode == 0, finished.stderr
    total, count = map(int, finished.stdout.split())
    assert total == sum(depth << 17 - depth for depth in range(18)) + 20000 * 4
    assert 0 < count - ((1 << 18) - 1 + 20000 * 7) < 50  # the rest are the pool and the closures
    assert (int(re.search(rb"parallel markings: (\d+)", finished.stderr)[1]) > 0) == (markers > 1)


def test_a_race_on_a_collection_never_damages_the_heap(build):
    text = """Main() { loop (i32 round = 0..1500) {
        List<i64> list = new List<i64>(); Queue<str> queue = new Queue<str>(); StringBuilder text = new StringBuilder();
        Parallel.For(0, 2000, i => { list.Add(-1); queue.Enqueue("x"); text.Append("some text"); }); } }"""
    finished = build(antril(text), diagnostics=True).run(env={"LARVA_GC_VERIFY": "1"})
    assert finished.returncode == 0 or re.search(rb"out of bounds|changed by two threads", finished.stderr)


def test_calls_into_a_library_run_at_the_same_time(build):
    text = """static class Shared { public: readonly AtomicI32 Inside = new AtomicI32(); str Latest = ""; }
        [Export] meet(i32 count) : i32 {
            i64 end = Environment.TickCount64 + 20000;
            Shared.Inside.Increment();
            loop (Shared.Inside.Value < count && Environment.TickCount64 < end) Shared.Latest = $"{end}";
            return Shared.Inside.Value; }"""
    library = ctypes.CDLL(str(build(antril(text), flags=["--dll"]).path))
    met = []
    threads = [threading.Thread(target=lambda: met.append(library.meet(3))) for _ in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert met == [3, 3, 3]


def test_the_search_example_finds_the_first_digest(build):
    def digest(number):
        return base64.b64encode(hashlib.sha256(str(number).encode()).digest()).decode()

    program = build(ROOT / "examples" / "digest_search.ant")
    for sought in ("ant", "Larv"):
        first = next(number for number in itertools.count() if sought in digest(number))
        assert program.output(sought) == f"{first} {digest(first)}\n"
    assert program.run("not base64!").returncode == 2


def test_the_server_example_answers_clients_at_once(build):
    def converse(number):
        connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
        answers = []
        for path in ("/", f"/echo/{number}", "/missing"):
            connection.request("GET", path)
            response = connection.getresponse()
            answers.append((response.status, response.read().decode()))
        connection.close()
        return answers == [(200, "Hello, world!\n"), (200, f"{number}\n"), (404, "not found\n")]

    def exchange(request):
        with socket.create_connection(("127.0.0.1", port), timeout=30) as client, client.makefile("rb") as reader:
            client.sendall(request)
            return reader.read()

    command = [build(ROOT / "examples" / "http_server.ant").path, "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            port = int(server.stdout.readline().split()[-1])
            with socket.create_connection(("127.0.0.1", port)), ThreadPoolExecutor(8) as pool:  # one client is idle
                assert all(pool.map(converse, range(40)))
            assert exchange(b"GET / HTTP/1.1\r\n\r\nGET /count HTTP/1.0\r\n\r\n").endswith(b"\r\n\r\n122\n")
            assert exchange(b"GET \r\n\r\n").startswith(b"HTTP/1.1 400")
        finally:
            server.kill()


@pytest.mark.slow
def test_eight_threads_share_a_graph_under_stress(build):
    program = build(RUN / "threads" / "graph.ant", "O3-stress")
    assert program.output(5) == "0 faults\n"
    assert program.output(5, env={"LARVA_GC_STRESS": "0", "LARVA_GC_NURSERY": "64K"}) == "0 faults\n"


SANITIZED = [
    path
    for folder in ("gc", "threads", "library", "system")
    for path in sorted((RUN / folder).glob("*.ant"))
    if read_run(path).needs <= {"native", "posix", "threads", "tracing", "64-bit", "linux"}
]
SANITIZERS = ("-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-g")


@pytest.fixture(scope="module")
def sanitized_object(tmp_path_factory):
    """Compiles each file of the runtime once."""
    folder, made = tmp_path_factory.mktemp("sanitized"), {}

    def compile_once(source, flags):
        if (source, flags) not in made:
            path = folder / f"{len(made)}.o"
            subprocess.run([need_tool("clang-19"), *flags, *SANITIZERS, "-c", source, "-o", path], check=True)
            made[source, flags] = path
        return made[source, flags]

    return compile_once


@pytest.mark.slow
@pytest.mark.parametrize("source", SANITIZED, ids=lambda path: f"{path.parent.name}/{path.name}")
def test_the_runtime_is_clean_under_the_sanitizers(source, larva_command, sanitized_object, tmp_path):
    def undefined(path):
        return read_symbols(path.read_bytes(), path.name).undefined

    expected = read_run(source)
    objects = [tmp_path / "program.o"]
    assert larva_command("build", source, "--emit", "obj", "-o", objects[0]).returncode == 0
    threaded = any(symbol in undefined(objects[0]) for symbol in THREADED_SYMBOLS)
    runtime = Runtime(TARGETS["linux-x64"], libc=True, diagnostics=True, threaded=threaded)
    defined = read_symbols(objects[0].read_bytes(), "program.o").defined
    objects += [sanitized_object(root, runtime.flags) for root in runtime.roots]
    for path in objects:  # grows
        sources = filter(None, (runtime.source_of(symbol) for symbol in undefined(path) if symbol not in defined))
        objects += {sanitized_object(each, runtime.flags) for each in sources}.difference(objects)
    subprocess.run([need_tool("clang-19"), *SANITIZERS, *objects, "-lm", "-o", tmp_path / "program"], check=True)
    # The collector reads the real stack, and the runtime reports its own faults.
    options = "detect_stack_use_after_return=0:detect_leaks=0:handle_segv=0:use_sigaltstack=0"
    environment = {**os.environ, "ASAN_OPTIONS": options, "LARVA_GC_STRESS": "50", "LARVA_GC_VERIFY": "1"}
    command, environment = [tmp_path / "program", *expected.arguments], environment | expected.environment
    finished = subprocess.run(command, input=expected.stdin, env=environment, cwd=tmp_path, capture_output=True)
    assert not re.search(rb"Sanitizer|runtime error", finished.stderr), finished.stderr.decode()
    assert (finished.returncode, finished.stdout) == (expected.exit_code, expected.stdout)
