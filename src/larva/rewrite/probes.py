"""The instruction sequences that are inserted into the copied code."""

from __future__ import annotations

from larva.rewrite.blocks import Probe

_RED_ZONE = 128
_BELOW_RED_ZONE = Probe(b"\x48\x8d\x64\x24\x80", stack=((5, _RED_ZONE),))  # lea rsp, [rsp - 128]
_BACK_FROM_RED_ZONE = Probe(b"\x48\x8d\xa4\x24\x80\0\0\0", stack=((8, 0),))  # lea rsp, [rsp + 128]
_PUSH_RAX = _BELOW_RED_ZONE.then(Probe(b"\x50", stack=((1, _RED_ZONE + 8),)))
_POP_RAX = Probe(b"\x58", stack=((1, _RED_ZONE),)).then(_BACK_FROM_RED_ZONE)
# Many times faster than `pushf` and `popf`.
_SAVE_FLAGS = _PUSH_RAX.then(Probe(b"\x9f\x0f\x90\xc0"))  # lahf; seto al
_RESTORE_FLAGS = Probe(b"\x04\x7f\x9e").then(_POP_RAX)  # add al, 127; sahf

# `inc qword [rip + counter]`: as it is, offset by the thread's `gs` base, and locked. The runtime may turn the second
# into the third by changing the prefix.
PLAIN_INCREMENT = b"\x48\xff\x05\0\0\0\0"
THREAD_INCREMENT = b"\x65" + PLAIN_INCREMENT
LOCKED_INCREMENT = b"\xf0" + PLAIN_INCREMENT


def keeping_flags(probe: Probe) -> Probe:
    return _SAVE_FLAGS.then(probe).then(_RESTORE_FLAGS)


def call(symbol: str) -> Probe:
    """For places where nothing is stored below `rsp`, such as after another call."""
    return Probe(b"\xe8\0\0\0\0", ((1, symbol, -4),))


def call_anywhere(symbol: str) -> Probe:
    return _BELOW_RED_ZONE.then(call(symbol)).then(_BACK_FROM_RED_ZONE)


def call_hook(symbol: str) -> Probe:
    load = Probe(b"\x48\x8d\x05\0\0\0\0", ((3, symbol, -4),))  # lea rax, [rip + symbol]
    return _PUSH_RAX.then(load).then(call("larva_call_hook")).then(_POP_RAX)
