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


def anywhere(probe: Probe) -> Probe:
    """Lets a probe that stores below `rsp` run where the program may keep values there."""
    return _BELOW_RED_ZONE.then(probe).then(_BACK_FROM_RED_ZONE)


CHECK_THREAD = call("larva_check_thread")
# The same, with the usual case inline: seven times the size, for places that may run often.
QUICK_CHECK_THREAD = Probe(
    b"\x48\x89\x7c\x24\xf8"  # mov [rsp - 8], rdi
    b"\x64\x48\x8b\x3c\x25\0\0\0\0"  # mov rdi, fs:[0]
    b"\x65\x48\x3b\x3d\0\0\0\0"  # cmp rdi, gs:[rip + larva_owners]
    b"\x48\x8b\x7c\x24\xf8"  # mov rdi, [rsp - 8]
    b"\x74\x05",  # je past the call
    ((18, "larva_owners", -4),),
).then(CHECK_THREAD)


def call_hook(symbol: str) -> Probe:
    load = Probe(b"\x48\x8d\x05\0\0\0\0", ((3, symbol, -4),))  # lea rax, [rip + symbol]
    return _PUSH_RAX.then(load).then(call("larva_call_hook")).then(_POP_RAX)
