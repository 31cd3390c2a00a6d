"""Runs a WASI program with the `wasmtime` package: run_wasmtime.py PROGRAM [ARGUMENT...]"""

import signal
import sys

import wasmtime

_TRAP_STATUS = 134


def main(arguments: list[str]) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's own handler would wait for the program to end
    wasi = wasmtime.WasiConfig()
    wasi.argv = arguments
    wasi.inherit_env()
    wasi.inherit_stdin()
    wasi.inherit_stdout()
    wasi.inherit_stderr()
    wasi.preopen_dir(".", ".")
    store = wasmtime.Store()
    store.set_wasi(wasi)
    linker = wasmtime.Linker(store.engine)
    linker.define_wasi()
    start = linker.instantiate(store, wasmtime.Module.from_file(store.engine, arguments[0])).exports(store)["_start"]
    assert isinstance(start, wasmtime.Func)
    try:
        start(store)
    except wasmtime.ExitTrap as ended:
        return ended.code
    except (wasmtime.Trap, wasmtime.WasmtimeError) as trap:
        print(trap, file=sys.stderr)
        return _TRAP_STATUS
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
