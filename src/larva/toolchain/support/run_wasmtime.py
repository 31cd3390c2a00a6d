"""Runs a WASI program with the `wasmtime` package: run_wasmtime.py STACK_BYTES PROGRAM [ARGUMENT...]"""

import signal
import sys

import wasmtime
from wasmtime import _bindings

_TRAP_STATUS = 134


def main(stack_size: int, arguments: list[str]) -> int:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's own handler would wait for the program to end
    wasi = wasmtime.WasiConfig()
    wasi.argv = arguments
    wasi.inherit_env()
    wasi.inherit_stdin()
    wasi.inherit_stdout()
    wasi.inherit_stderr()
    wasi.preopen_dir(".", ".")
    config = wasmtime.Config()
    if stack_size:
        config.max_wasm_stack = stack_size
        # The engine insists that this is larger, though nothing here is asynchronous. `Config` has no property for it.
        _bindings.wasmtime_config_async_stack_size_set(config.ptr(), 2 * stack_size)
    store = wasmtime.Store(wasmtime.Engine(config))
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
    sys.exit(main(int(sys.argv[1]), sys.argv[2:]))
