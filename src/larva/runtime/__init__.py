"""The C runtime: which files make it, how to compile them, and which file defines which symbol.

A program links the roots, and then, as from an archive, the file of each symbol that is still undefined.
"""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from larva.targets import Target

FOLDER = os.path.dirname(os.path.abspath(__file__))

# Where the linker sizes the stack, it gets the 8 MB that are usual elsewhere.
_STACK_FLAGS = {"windows": (f"-stack:{8 << 20}",), "wasi": ("-z", f"stack-size={8 << 20}")}

# The symbols of each file that is not a root, without their `larva_`.
_PORTABLE_FILES = {
    "entry.c": "main",
    "maths.c": "sin cos tan asin acos atan atan2 exp log log10 pow",
    "threading.c": (
        "thread_id thread_new_id spin atomic_load32 atomic_load64 atomic_add32 atomic_add64 "
        "atomic_exchange32 atomic_exchange64 atomic_compare_exchange32 atomic_compare_exchange64"
    ),
    "brainfuck/add.c": "bf_add",
    "brainfuck/interpreter.c": "bf_interpret",
    "brainfuck/scan.c": "bf_scan_left8 bf_scan_left16 bf_scan_left32 bf_scan_right8 bf_scan_right16 bf_scan_right32",
    "brainfuck/streams.c": "bf_put bf_write bf_get",
    "brainfuck/tape.c": "bf_tape bf_start bf_off_tape",
    "heap/collector.c": (
        "heap allocate allocate_zeroed allocate_destructible remember native_blocks "
        "gc_collect gc_collection_count gc_object_count"
    ),
    "system/errors.c": "error_kind error_text",
    "system/unwritten.c": "unwritten_take unwritten_for_file unwritten_lost unwritten_release take_flag",
    "system/zone.c": "zone_offset",
    "text/any_float.c": "format_any_float parse_any_float",
    "text/compare.c": "common_prefix equal_bytes",
    "text/count_byte.c": "count_byte byte_places",
    "text/digits.c": "small_powers digit_count put_digits",
    "text/expand.c": "expand",
    "text/find_byte.c": "find_byte",
    "text/find_bytes.c": "find_bytes",
    "text/float_text.c": "f64_text f32_text",
    "text/format.c": "read_format put_rounded",
    "text/format_float.c": "format_f64 format_f32",
    "text/format_general.c": "format_f64_general",
    "text/format_integer.c": "format_integer",
    "text/hash.c": "hash_bytes",
    "text/notation.c": "put_fixed put_scientific put_general put_non_finite",
    "text/parse.c": "parse_f64",
    "text/powers.c": "powers",
    "text/rounding.c": "round_digits fixed_digits significant_digits",
    "text/shortest.c": "shortest_digits",
}
_FILE_SERVICES = (
    "file_open file_close file_seek file_size file_delete path_status directory_create directory_delete directory_list"
)
_PROCESS_SERVICES = "process_start process_wait process_abandon"
_SOCKET_FILES = {
    "system/sockets.c": (
        "socket_make socket_listen socket_port socket_accept socket_receive socket_send socket_close "
        "unwritten_for_socket"
    ),
    "system/connect.c": "socket_connect",
}
_WAITING_SERVICES = "thread_wait thread_wake thread_yield"
_POSIX_FILES = {
    "system/posix_files.c": _FILE_SERVICES,
    "system/posix_processes.c": _PROCESS_SERVICES,
    "system/posix_threads.c": _WAITING_SERVICES,
    **_SOCKET_FILES,
    "system/posix_libc.c": "bind_import native_allocate native_free",
}
_WINDOWS_FILES = {
    "system/windows_files.c": _FILE_SERVICES,
    "system/windows_processes.c": _PROCESS_SERVICES,
    "system/windows_threads.c": _WAITING_SERVICES,
    **_SOCKET_FILES,
    "system/windows_names.c": "argument_count argument environment bind_import native_allocate native_free to_utf16",
}
_WASI_FILES = {"system/wasi_files.c": _FILE_SERVICES, "heap/native_memory.c": "native_allocate native_free"}

# For each operating system: its root, and its other files.
_SYSTEMS = {
    "linux": ("system/posix.c", _POSIX_FILES),
    "macos": ("system/posix.c", _POSIX_FILES),
    "windows": ("system/windows.c", _WINDOWS_FILES),
    "wasi": ("system/wasi.c", _WASI_FILES),
}
_BLOCK_SYMBOLS = "blocks block_take block_give blocks_in_use each_block report_figure gc_collect gc_collection_count"
_MODE_FILES = {
    "refcount": ("modes/counts.c", "release_last retain_shared release_shared store_shared report_objects"),
    "manual": ("modes/manual.c", "delete report_objects"),
    "arena": (
        "modes/regions.c",
        "arena arena_allocate arena_add_mortal region_enter region_next_mortal region_rescue "
        "region_leave lasting_begin lasting_end report_objects",
    ),
}
THREADED_SYMBOLS = ("larva_enter", "larva_thread_start")
"""A program that names one of these needs the threaded runtime."""

_BYTE_FUNCTIONS = ("memcpy", "memmove", "memset", "memcmp", "bcmp", "memchr", "strlen")


class Runtime:
    """One configuration of the runtime. With `libc` it runs on the system's C library, as it always does on macOS."""

    __slots__ = ("_files", "entry", "flags", "libc", "link_flags", "roots")

    def __init__(
        self,
        target: Target,
        *,
        libc: bool = False,
        library: bool = False,
        diagnostics: bool = False,
        threaded: bool = False,
        memory: str = "tracing",
    ) -> None:
        needs_libc = target.os == "macos" or (target.os == "linux" and (library or threaded))
        self.libc = libc = target.os != "wasi" and (libc or needs_libc)
        threaded = threaded and target.os != "wasi"
        system_root, system_files = _SYSTEMS[target.os]
        self.roots = tuple(_path(name) for name in (system_root, "output.c", "panic.c"))
        self.entry = _entry_symbol(target, libc, library)
        self.link_flags = _STACK_FLAGS.get(target.os, ())
        self.flags = (
            "-std=gnu11",
            "-O2",
            "-ffreestanding",
            "-fno-strict-aliasing",
            f"-DLARVA_LIBC={libc:d}",
            f"-DLARVA_LIBRARY={library:d}",
            f"-DLARVA_THREADED={threaded:d}",
            f"-DLARVA_DIAGNOSTICS={diagnostics:d}",
            *_target_flags(target),
        )
        self._files = {
            "larva_" + symbol: name
            for name, symbols in (*_PORTABLE_FILES.items(), *system_files.items(), *_mode_files(target, memory))
            for symbol in symbols.split()
        }
        if threaded:
            self._files |= {
                "larva_" + each: name for name, symbols in _thread_files(target) for each in symbols.split()
            }
        if not libc or target.os == "windows":
            self._files.update(dict.fromkeys(_BYTE_FUNCTIONS, "bytes.c"))

    def symbols(self) -> list[str]:
        """Those that `source_of` knows."""
        return list(self._files)

    def source_of(self, symbol: str) -> str | None:
        """The file that defines a symbol which no root does."""
        name = self._files.get(symbol)
        return _path(name) if name else None


def _mode_files(target: Target, memory: str) -> list[tuple[str, str]]:
    """Those of a memory mode other than tracing, which take the place of the collector's."""
    if memory == "tracing":
        return []
    name, symbols = _MODE_FILES[memory]
    native_memory = " native_allocate native_free" if target.os == "wasi" else ""
    return [("modes/blocks.c", _BLOCK_SYMBOLS + native_memory), (name, symbols + " gc_object_count")]


def _thread_files(target: Target) -> list[tuple[str, str]]:
    """The symbols that only the threaded runtime has."""
    return [
        ("threading.c", "thread_start lock_slowly"),
        ("heap/collector.c", "allocate_on allocate_zeroed_on"),
        ("heap/threads.c", "world threads enter leave current_thread save_registers resume poll"),
        ("heap/threads.c", "lock_heap unlock_heap stop_world restart_world"),
        ("system/windows_threads.c", "spawn run_guarded local set_local forget_locals")
        if target.os == "windows"
        else ("system/posix_threads.c", "spawn run_guarded local set_local"),
    ]


def _path(name: str) -> str:
    return os.path.join(FOLDER, *name.split("/"))


def _entry_symbol(target: Target, libc: bool, library: bool) -> str | None:
    """Where the linker should start the image; None leaves that to the C library."""
    if target.os == "wasi":
        return "_initialize" if library else "_start"
    if target.os == "windows" and library:
        return "larva_dll_start"
    if libc:
        return None
    return "larva_crt_start" if target.os == "windows" else "_start"


def _target_flags(target: Target) -> tuple[str, ...]:
    if target.os == "wasi":
        return ("-mbulk-memory", "-msimd128")
    if target.os == "linux":
        # Frame pointers let debuggers and profilers walk the runtime's frames, at less size than unwind tables.
        atomics = ("-mno-outline-atomics",) if target.arch == "arm64" else ()
        frames = ("-fno-omit-frame-pointer", "-momit-leaf-frame-pointer")
        return ("-fno-asynchronous-unwind-tables", "-fno-unwind-tables", *frames, *atomics)
    return ()
