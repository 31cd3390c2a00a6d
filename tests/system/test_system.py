"""What a file test cannot see of files, processes and sockets: the world after a program, and around it."""

import random
import resource
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile
from harness import ROOT

from larva.source import LarvaError, SourceFile

HERE = Path(__file__).parent
IMPORTS = "import System; import System.IO; import System.Net; import System.Diagnostics;\n"


def source(text):
    return SourceFile("program.ant", IMPORTS + text)


def test_nothing_buffered_is_lost(build, configuration):
    program = build(HERE / "endings.ant", configuration)
    for ending, code in {"return": 0, "exit": 3, "throw": 1, "panic": 101, "overflow": 101}.items():
        assert program.run(ending).returncode == code
        for name in ("collected", "garbage", "layered", "binary"):
            assert (program.path.parent / name).read_text() == "kept", (ending, name)
            (program.path.parent / name).unlink()


def test_dead_objects_give_their_handles_back(build):
    text = """
    Main() {
        loop (i32 i = 0..500) new StreamWriter("log", true).Write("x");
        loop (i32 i = 0..100) new TcpListener("127.0.0.1", 0);
        loop (i32 i = 0..100) Process.Start("true", new List<str>());
    }"""
    program = build(source(text))
    subprocess.run(
        [program.path],
        cwd=program.path.parent,
        check=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32)),
    )
    assert (program.path.parent / "log").read_text() == "x" * 500
    with open(program.path, "rb") as stream:
        assert not list(ELFFile(stream).iter_segments("PT_INTERP")), "only name lookup needs the C library"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ('Process.Run("true")', "`Process.Run` needs processes"),
        ('new TcpListener("::1", 0)', "`new TcpListener` needs sockets"),
        ('HttpClient.Get("http://127.0.0.1/")', "`HttpClient.Get` needs sockets"),
    ],
)
def test_webassembly_refuses_what_it_lacks(build, call, message):
    with pytest.raises(LarvaError) as raised:
        build(source(f'Unused() {{ Process.Run(""); }}\nMain() {{ Used(); }}\nUsed() {{ {call}; }}'), "wasm")
    (diagnostic,) = raised.value.diagnostics
    assert (diagnostic.code, diagnostic.span.position()[0]) == ("AN2160", 4)
    assert message in diagnostic.message


ANSWERS = {
    b"HTTP/1.0 200 OK\r\nA: b\r\nC: d\r\n\r\nall\r\n\r\nof it": "200 [A: b\r\nC: d] all\r\n\r\nof it",
    b"HTTP/1.1 404 Not Found\ncontent-length: 2\n\nno and more": "404 [content-length: 2] no",
    b"HTTP/1.0 302\r\n\r\n": "302 [] ",
    b"HTTP/1.0 200 OK\r\nContent-Length: 9\r\n\r\nshort": "The body ended too soon",
    b"hello there\r\n\r\n": "The answer is not HTTP",
    b"\r\n\r\n": "The answer is not HTTP",
    b"": "The answer has no complete HTTP head",
}
FETCH = """
Main(str[] urls) {
    loop (str url in urls)
        try { HttpResponse got = HttpClient.Get(url); Console.Write($"{got.Status} [{got.Headers}] {got.Body}|"); }
        catch (IOError error) { Console.Write(error.Message.Replace($"cannot read {url}: ", "") + "|"); }
}"""


@pytest.mark.needs("native")
def test_http_client(build, configuration):
    program, requests = build(source(FETCH), configuration), []
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)

        def serve():
            for answer in ANSWERS:
                with server.accept()[0] as connection:
                    requests.append(connection.recv(4096))
                    connection.sendall(answer)

        host = f"127.0.0.1:{server.getsockname()[1]}"
        threading.Thread(target=serve, daemon=True).start()
        output = program.output(f"http://{host}/é b?c#d", *[f"http://{host}"] * (len(ANSWERS) - 1))
    assert output.split("|")[:-1] == list(ANSWERS.values())
    assert requests[0] == f"GET /%C3%A9%20b?c HTTP/1.0\r\nHost: {host}\r\nConnection: close\r\n\r\n".encode()
    assert requests[1].startswith(b"GET / HTTP/1.0\r\n")


def test_version_6(build):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("the machine has no IPv6 loopback")
    text = """
    Main(str[] addresses) {
        loop (i32 i = 0; i < addresses.Length; i += 2) {
            TcpListener listener = new TcpListener(addresses[i], 0);
            TcpClient client = TcpClient.Connect(addresses[i + 1], listener.Port);
            client.Write("x");
            Console.Write(listener.Accept().Read(9));
            client.Close();
        }
    }"""
    assert (
        build(source(text), "O0").output("::1", "::1", "0:0:0:0:0:0:0:1", "::1", "::FFFF:127.0.0.1", "127.0.0.1")
        == "xxx"
    )


def test_wc(build):
    program = build(ROOT / "examples" / "wc.ant")
    data = bytes(random.Random(1).choices(b"ab\xc3\x00\x08\x0e \t\r\n\x0b\x0c", k=300_001)) + b"\n" * 1000
    (program.path.parent / "a é").write_bytes(data)
    counts = [data.count(b"\n"), len(data.split()), len(data)]
    assert [int(word) for word in program.output(stdin=data).split()] == counts
    finished = program.run("a é", "absent", "a é")
    assert finished.stdout.split()[-4:] == [*(b"%d" % (2 * count) for count in counts), b"total"]
    assert (finished.returncode, finished.stderr) == (1, b"wc: cannot open absent: No such file or directory\n")


def test_grep(build):
    program = build(ROOT / "examples" / "grep.ant", "O0")
    text = b"\xef\xbb\xbfAnt\r\n-bee\nplant"
    (program.path.parent / "f").write_bytes(text)
    assert program.output("ant", stdin=text) == "plant\n"
    assert program.output("-in", "ant", "f") == "1:Ant\n3:plant\n"
    assert program.output("-v", "-c", "--", "-bee", "f", "f") == "f:2\nf:2\n"
    assert [program.run(*words).returncode for words in (["wasp", "f"], ["ant", "absent"], ["-x", "a"], [])] == [
        1,
        2,
        2,
        2,
    ]


def test_a_pipe_that_gives_and_takes_a_little_at_a_time(build):
    text = """
    Main() {
        FileStream stream = new FileStream("/dev/stdin", FileMode.Open, FileAccess.Read, 1);
        u8[] start = new u8[100_000];
        stream.ReadExactly(start, 0, start.Length);
        Console.Error.Write(stream.CanSeek);
        File.WriteAllBytes("/dev/stdout", start);
        File.WriteAllBytes("/dev/stdout", File.ReadAllBytes("/dev/stdin"));
    }"""
    data = random.Random(2).randbytes(1_000_000)
    finished = build(source(text), "O0").run(stdin=data)
    assert (finished.stdout == data, finished.stderr) == (True, b"false")


def test_a_shared_library_writes_its_files_when_its_host_ends(build, tmp_path):
    library = build(source('[Export] Note() => new StreamWriter("note").Write("kept");'), flags=["--dll"]).path
    subprocess.run([sys.executable, "-c", "import ctypes, sys; ctypes.CDLL(sys.argv[1]).Note()", library], cwd=tmp_path)
    assert (tmp_path / "note").read_text() == "kept"
