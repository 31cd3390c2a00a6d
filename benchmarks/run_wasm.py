"""Runs a module that wasmtime has compiled already: run_wasm.py MODULE [ARGUMENT...]"""

import sys

import wasmtime

engine = wasmtime.Engine()
store, linker, wasi = wasmtime.Store(engine), wasmtime.Linker(engine), wasmtime.WasiConfig()
wasi.argv = sys.argv[1:]
wasi.inherit_stdin()
wasi.inherit_stdout()
store.set_wasi(wasi)
linker.define_wasi()
try:
    linker.instantiate(store, wasmtime.Module.deserialize_file(engine, sys.argv[1])).exports(store)["_start"](store)
except wasmtime.ExitTrap as ended:
    sys.exit(ended.code)
