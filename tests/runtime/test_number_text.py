"""The C routines of runtime/text against Python's own number text and bytes methods."""

import ctypes
import math
import mmap
import os
import platform
import random
import runpy
import struct
import subprocess
import sys
from collections import Counter
from ctypes import c_char_p, c_double, c_float, c_int32, c_int64, c_uint32, c_uint64, c_void_p
from decimal import Context, Decimal
from fractions import Fraction
from pathlib import Path

import pytest
import wasmtime
import ziglang

ROOT = Path(__file__).parents[2]
SOURCES = ROOT / "src/larva/runtime/text"
ZIG = Path(ziglang.__file__).parent / "zig"
EXACT = Context(prec=20_000)
SIGNATURES = {
    "find_byte": (c_int32, c_void_p, c_int32, c_uint32),
    "count_byte": (c_int32, c_void_p, c_int32, c_uint32),
    "find_bytes": (c_int32, c_void_p, c_int32, c_void_p, c_int32),
    "common_prefix": (c_int64, c_void_p, c_void_p, c_int64),
    "equal_bytes": (c_int32, c_void_p, c_void_p, c_int64),
    "hash_bytes": (c_uint64, c_void_p, c_int32),
    "digit_count": (c_int32, c_uint64),
    "put_digits": (None, c_char_p, c_int32, c_uint64),
    "f64_text": (c_int32, c_double, c_char_p),
    "f32_text": (c_int32, c_float, c_char_p),
    "format_f64_general": (c_int32, c_double, c_int32, c_char_p),
    "format_f64": (c_int64, c_double, c_char_p, c_int32, c_char_p, c_int32),
    "format_f32": (c_int64, c_float, c_char_p, c_int32, c_char_p, c_int32),
    "format_integer": (c_int64, c_uint64, c_int32, c_int32, c_char_p, c_int32, c_char_p, c_int32),
    "parse_f64": (c_int32, c_char_p, c_int32, c_void_p),
}
# The big-number path is internal, so the test's build gives it a door.
EXPAND_DOOR = """
#include "numbers.h"
int32_t expand(const uint32_t *significand, int32_t words, int32_t exponent, int32_t keep, uint8_t *digits) {
    static uint32_t limbs[1400];
    struct decimal result = {.digits = digits};
    larva_expand(significand, words, exponent, limbs, &result);
    larva_round_digits(&result, keep);
    digits[result.count] = 0;
    return result.point;
}
"""

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="loads an ELF shared object")


def compile_all(folder, triple, *extra):
    flags = ["-O2", "-ffreestanding", "-fno-stack-protector", "-Wall", "-Wextra", "-Werror", "-c", *extra]
    includes = ["-isystem", ZIG.parent / "lib/include", "-I", SOURCES]
    # f16 and f128 use the 128-bit helpers, and are tested through whole programs in tests/wide_numbers.
    sources = sorted(set(SOURCES.glob("*.c")) - {SOURCES / "any_float.c"})
    subprocess.run([ZIG, "clang", "-target", triple, *flags, *includes, *sources], cwd=folder, check=True)
    return sorted(folder.glob("*.o"))


class Text:
    """The routines, taking and giving Python's types."""

    def __init__(self, path):
        self.library = ctypes.CDLL(os.fspath(path))
        for name, (result, *parameters) in SIGNATURES.items():
            function = self.library["larva_" + name]
            function.restype, function.argtypes = result, parameters
            setattr(self, name, function)

    def short(self, function, *arguments):
        buffer = ctypes.create_string_buffer(32)
        length = function(*arguments, buffer)
        assert length <= 32
        return buffer.raw[:length].decode()

    def format(self, function, pattern, *arguments):
        """Measure in a buffer that is too small, as the library does, then write."""
        pattern = pattern.encode()
        small = ctypes.create_string_buffer(b"#" * 8)
        length = function(*arguments, pattern, len(pattern), small, 3)
        assert small.value[3:] == b"#" * 5
        if length < 0:
            return None
        buffer = ctypes.create_string_buffer(b"#" * (length + 1))
        assert function(*arguments, pattern, len(pattern), buffer, length) == length
        assert buffer.value[length:] == b"#"
        return buffer.value[:length].decode()

    def parse(self, text):
        result = c_double()
        return result.value if self.parse_f64(text.encode(), len(text.encode()), ctypes.byref(result)) else None


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    folder = tmp_path_factory.mktemp("text")
    (folder / "door.c").write_text(EXPAND_DOOR)
    objects = compile_all(folder, f"{platform.machine()}-linux-gnu", "-fPIC", "door.c")
    subprocess.run([ZIG, "ld.lld", "-shared", "-o", folder / "text.so", *objects], check=True)
    return Text(folder / "text.so")


def f64(bits):
    return struct.unpack("<d", struct.pack("<Q", bits))[0]


def f32(bits):
    return struct.unpack("<f", struct.pack("<I", bits))[0]


def doubles(seed, count):
    """Finite doubles: any bits, everyday decimals, ties, whole numbers and subnormals."""
    rng = random.Random(seed)
    yield from (0.0, -0.0, 5e-324, sys.float_info.max, sys.float_info.min, 1e15, 1e23, 0.5, 9.5, 999.9995)
    for _ in range(count):
        sign = rng.choice((1, -1))
        yield sign * f64(rng.randrange(0x7FF << 52))
        yield sign * rng.randrange(10 ** rng.randint(1, 17)) / 10 ** rng.randint(0, 24)
        yield sign * rng.randrange(1 << 14) / (1 << rng.randint(0, 12))
        yield sign * float(rng.getrandbits(rng.randint(1, 80)))
        yield sign * f64(rng.getrandbits(rng.randint(1, 52)))


def edges():
    for value in [2.0**power for power in range(-1074, 1024)] + [float(f"1e{power}") for power in range(-323, 309)]:
        yield from (math.nextafter(value, 0), value, math.nextafter(value, math.inf))


def general(number, limit, letter):
    """The digits of a Decimal, with an exponent if that is below -4 or reaches `limit`."""
    number = number.normalize(EXACT)
    if -4 <= number.adjusted() < limit:
        return f"{number:f}"
    digits, exponent = f"{number:e}".split("e")
    return f"{digits}{letter}{int(exponent):+03d}"


def default_text(value):
    shortest = Decimal(repr(value)).normalize(EXACT)
    return general(shortest, max(15, len(shortest.as_tuple().digits)), "e")


def rounded(number, letter, precision):
    """One of the formats F, N, P, E and G, applied to an exact Decimal."""
    upper = letter.upper()
    places = precision if precision is not None else 6 if upper == "E" else 2
    if upper in "FN":
        return format(number, f"{',' if upper == 'N' else ''}.{places}f")
    if upper == "P":
        return f"{number.scaleb(2, EXACT):,.{places}f} %"
    mark = "e" if letter.islower() else "E"
    if upper == "G":
        return general(Context(prec=places).create_decimal(number), places, mark)
    digits, exponent = f"{number:.{places}e}".split("e")
    return f"{digits}{mark}{int(exponent) if number else 0:+04d}"


def some_format(rng):
    letter = rng.choice("FNPEGfnpeg")
    precision = rng.choice((None, rng.randint(0, 6), rng.randint(0, 22), rng.randint(0, 22), rng.randint(0, 1100)))
    if letter in "Gg":
        precision = precision or 1
    return letter, precision, letter + ("" if precision is None else str(precision))


def test_the_power_table_is_what_its_script_writes():
    script = runpy.run_path(os.fspath(ROOT / "tools/generate_powers_of_ten.py"))
    assert (SOURCES / "powers.c").read_text() == script["source"]()


def test_integer_digits(text):
    rng = random.Random(1)
    numbers = [base**power + step for base, top in ((10, 20), (2, 64)) for power in range(top) for step in (-1, 0, 1)]
    for number in [*numbers, 2**64 - 1, *range(10_000), *(rng.getrandbits(rng.randint(1, 64)) for _ in range(5000))]:
        assert text.digit_count(number) == len(str(number))
        count = rng.randint(1, 24)
        buffer = ctypes.create_string_buffer(b"#" * 25)
        text.put_digits(buffer, count, number)
        assert buffer.value.decode() == f"{number:024d}"[-count:].ljust(25, "#")


def test_doubles_print_the_shortest_text_that_reads_back(text):
    for value in [*doubles(2, 6000), *edges()]:
        assert text.short(text.f64_text, value) == default_text(value)
    for value in doubles(3, 500):
        assert text.format(text.format_f64, "R", value) == general(Decimal(repr(value)), 17, "E")


def shortest_single(bits):
    """Try each length in turn, against the exact interval that rounds to the float."""
    value = Decimal(f32(bits))
    above = Fraction(2**128 if bits == 0x7F7FFFFF else f32(bits + 1))
    low, high = (Fraction(value) + Fraction(f32(bits - 1))) / 2, (Fraction(value) + above) / 2
    for length in range(1, 10):
        for rounding in ("ROUND_HALF_EVEN", "ROUND_FLOOR", "ROUND_CEILING"):
            candidate = Context(prec=length, rounding=rounding).create_decimal(value)
            if low < Fraction(candidate) < high or (bits % 2 == 0 and Fraction(candidate) in (low, high)):
                return candidate
    raise AssertionError("nine digits always read back")


def test_singles_print_the_shortest_text_that_reads_back(text):
    rng = random.Random(4)
    powers = [(exponent << 23) + step for exponent in range(1, 255) for step in (-1, 0, 1)]
    for bits in [*range(1, 200), *powers, 0x7F7FFFFF, *(rng.randrange(1, 0x7F800000) for _ in range(2000))]:
        expected = general(shortest_single(bits), 9, "E")
        assert text.short(text.f32_text, f32(bits)) == expected
        assert text.format(text.format_f32, "", -f32(bits)) == "-" + expected


def test_floats_round_exactly_in_every_format(text):
    rng = random.Random(5)
    for value in doubles(6, 4000):
        letter, precision, pattern = some_format(rng)
        assert text.format(text.format_f64, pattern, value) == rounded(Decimal(value), letter, precision), value
    for _ in range(2000):
        letter, precision, pattern = some_format(rng)
        value = f32(rng.randrange(0x7F800000))
        assert text.format(text.format_f32, pattern, value) == rounded(Decimal(value), letter, precision), value


def test_general_format_is_that_of_c(text):
    rng = random.Random(7)
    for value in [*doubles(8, 2000), *edges(), math.inf, -math.inf, math.nan]:
        digits = rng.choice((17, rng.randint(0, 24)))
        assert text.short(text.format_f64_general, value, digits) == f"{value:.{digits}g}"


def test_integers_in_every_format(text):
    rng = random.Random(9)
    for _ in range(4000):
        width, signed = rng.choice((8, 16, 32, 64)), rng.randint(0, 1)
        bits = rng.choice((rng.getrandbits(width), rng.getrandbits(5) * 5, 1 << width - 1, (1 << width) - 1))
        number = bits - (1 << width) if signed and bits >> width - 1 else bits
        letter, precision, pattern = some_format(rng)
        least = rng.randint(0, 70)
        expected = {
            pattern: rounded(Decimal(number), letter, precision),
            "": str(number),
            "G0": str(number),
            f"D{least}": "-" * (number < 0) + str(abs(number)).zfill(least),
            f"X{least}": f"{bits:X}".zfill(least),
            "x": f"{bits:x}",
            f"b{least}": f"{bits:b}".zfill(least),
        }
        for each, wanted in expected.items():
            assert text.format(text.format_integer, each, number % 2**64, width, signed) == wanted


def test_non_finite_floats(text):
    for value, plain, formatted in ((math.nan, "nan", "NaN"), (-math.nan, "nan", "NaN"), (math.inf, "inf", "Infinity")):
        assert text.short(text.f64_text, value) == plain
        assert text.short(text.f32_text, value) == formatted
        assert {text.format(text.format_f64, pattern, value) for pattern in ("", "R", "F1", "P", "e")} == {formatted}
    assert text.short(text.f64_text, -math.inf) == "-inf"
    assert text.format(text.format_f32, "N", -math.inf) == "-Infinity"


def test_bad_formats_are_refused(text):
    for pattern in ("0.00", "C", "F-1", "F2x", "FF", " F", "F1234567890", "é", "&"):
        assert text.format(text.format_f64, pattern, 1.0) is None
        assert text.format(text.format_integer, pattern, 1, 32, 1) is None
    assert [text.format(text.format_f64, pattern, math.nan) for pattern in "DXB"] == [None] * 3
    assert text.format(text.format_integer, "R", 1, 32, 1) is None
    assert text.format_f64(1.0, b"F999999999", 10, None, 0) == 1_000_000_001


def test_the_big_number_path_takes_any_binary_format(text):
    rng = random.Random(10)
    digits = ctypes.create_string_buffer(12_600)
    for bits, least, greatest in ((11, -24, 5), (113, -16494, 16271)):
        for exponent in (least, greatest, *(rng.randint(least, greatest) for _ in range(20))):
            significand, keep = rng.getrandbits(bits) | 1, rng.choice((rng.randint(1, 40), 12_000))
            point = text.library.expand(significand.to_bytes(16, "little"), 4, exponent, keep, digits)
            exact = EXACT.multiply(significand, EXACT.power(2, exponent))
            assert Decimal(f"0.{digits.value.decode()}e{point}") == Context(prec=keep).create_decimal(exact)


def assert_parses(text, numeral):
    assert text.parse(numeral).hex() == float(numeral).hex(), numeral


def test_parsing_rounds_correctly(text):
    rng = random.Random(11)
    for value in [*doubles(12, 2000), *edges()]:
        assert_parses(text, repr(value))
        assert_parses(text, f"{value:.{rng.randint(0, 30)}e}")
    for _ in range(20_000):
        digits = str(rng.randrange(10 ** rng.randint(1, 25))).zfill(rng.randint(0, 4))
        point = rng.randint(0, len(digits))
        assert_parses(text, f"{digits[:point]}.{digits[point:]}E{rng.randint(-360, 320)}")


def test_parsing_decides_halfway_cases_exactly(text):
    for value in [*map(abs, doubles(13, 400)), *list(edges())[::7]]:
        halfway = EXACT.add(Decimal(value), EXACT.divide(Decimal(math.ulp(value)), 2))
        nudge = Decimal(1).scaleb(halfway.adjusted() - 900)
        for number in (halfway, EXACT.add(halfway, nudge), EXACT.subtract(halfway, nudge)):
            assert_parses(text, f"{number:f}")
        for length in (17, 19, 20, 25):
            assert_parses(text, f"{halfway:.{length - 1}e}")


def test_what_is_a_number(text):
    huge = ("1e99999999999999999999", "1e-99999999999999999999", "0e999", "9" * 400, f"0.{'0' * 5000}1e5001")
    for numeral in (".5", "5.", "+1", "-0", " \t1.5\r\n", "1E+2", "inf", "-inf", "+Infinity", "nan", "NaN", *huge):
        assert_parses(text, numeral)
    for bad in ("", " ", ".", "-", "e5", "1e", "1e+", "1..2", "1 2", "--1", "-nan", "INF", "infi", "0x1", "1_0", "1\0"):
        assert text.parse(bad) is None, bad


class Fenced:
    """A page between two unreadable ones, so that reading past either end of a run crashes."""

    def __init__(self):
        self.memory = mmap.mmap(-1, 3 * mmap.PAGESIZE)
        self.base = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))
        for page in (0, 2):
            assert ctypes.CDLL(None).mprotect(c_void_p(self.base + page * mmap.PAGESIZE), mmap.PAGESIZE, 0) == 0

    def place(self, data, at_end):
        start = 2 * mmap.PAGESIZE - len(data) if at_end else mmap.PAGESIZE
        self.memory[start : start + len(data)] = data
        return self.base + start


def test_byte_routines_agree_with_python_and_stay_inside_their_runs(text):
    rng = random.Random(14)
    first, second = Fenced(), Fenced()
    for round_number in range(8000):
        at_end = round_number % 2
        alphabet = rng.choice((b"ab", b"a" * 40 + b"b", b"abc\xff\0"))
        data = bytes(rng.choices(alphabet, k=rng.choice((rng.randint(0, 40), rng.randint(0, 400)))))
        address, byte = first.place(data, at_end), rng.choice(b"ab\xff")
        assert text.find_byte(address, len(data), byte) == data.find(byte)
        assert text.count_byte(address, len(data), byte) == data.count(byte)
        assert text.hash_bytes(address, len(data)) == text.hash_bytes(data, len(data))

        start = rng.randint(0, len(data))
        sought = data[start : start + rng.randint(0, 60)] + rng.choice((b"", b"a", b"ba"))
        assert text.find_bytes(address, len(data), second.place(sought, at_end), len(sought)) == data.find(sought)

        other = second.place(data[:start] + b"#" * (start < len(data)) + data[start + 1 :], at_end)
        assert text.common_prefix(address, other, len(data)) == start
        assert text.equal_bytes(address, other, len(data)) == (start == len(data))


def test_long_repetitive_runs(text):
    sought = b"a" * 50_000 + b"b" + b"a" * 50_000
    data = b"a" * 3_000_000 + sought
    assert text.find_bytes(data, len(data), sought, len(sought)) == 3_000_000
    assert text.find_bytes(data, len(data) - 1, sought, len(sought)) == -1
    assert text.count_byte(data, len(data), ord("a")) == len(data) - 1


@pytest.mark.parametrize("pattern", ["{}", "key{:05}", "{:040}", "{:<40}", "{0:8}{0:8}"])
def test_similar_keys_spread_over_the_bits_that_tables_use(text, pattern):
    hashes = [text.hash_bytes(key, len(key)) for key in (pattern.format(n).encode() for n in range(16_384))]
    assert len(set(hashes)) == len(hashes)
    for shift in (57, 50, 24):
        counts = Counter(each >> shift & 127 for each in hashes)
        # 128 a bucket is expected, with a standard deviation of 11.
        assert len(counts) == 128 and min(counts.values()) > 70 and max(counts.values()) < 190


def test_every_byte_and_the_length_reach_the_hash(text):
    keys = [bytes(at) + b"\1" + bytes(length - at - 1) for length in range(70) for at in range(length)]
    keys += [bytes(length) for length in range(70)]
    assert len({text.hash_bytes(key, len(key)) for key in keys}) == len(keys)


def test_webassembly_needs_no_helper_and_gives_the_same_results(text, tmp_path):
    objects = compile_all(tmp_path, "wasm32-wasip1")
    link = [ZIG, "wasm-ld", "--no-entry", "--export-all", "-o", tmp_path / "text.wasm", *objects]
    subprocess.run(link, check=True)
    store = wasmtime.Store()
    exports = wasmtime.Instance(store, wasmtime.Module.from_file(store.engine, tmp_path / "text.wasm"), []).exports(
        store
    )
    memory = exports["memory"]
    buffer = memory.grow(store, 1) * 65536
    for value in doubles(15, 100):
        length = exports["larva_f64_text"](store, value, buffer)
        written = bytes(memory.read(store, buffer, buffer + length))
        assert written.decode() == default_text(value)
        assert exports["larva_hash_bytes"](store, buffer, length) % 2**64 == text.hash_bytes(written, length)
        assert exports["larva_find_byte"](store, buffer, length, ord("e")) == written.find(b"e")
        assert exports["larva_parse_f64"](store, buffer, length, buffer + 64) == 1
        assert memory.read(store, buffer + 64, buffer + 72) == struct.pack("<d", value)


@pytest.mark.slow
@pytest.mark.parametrize("triple", ["x86_64-linux-gnu", "aarch64-linux-gnu"])
def test_native_code_needs_only_memcpy_and_memset(triple, tmp_path):
    objects = compile_all(tmp_path, triple, "-fPIC")
    supplied = ["--defsym=memcpy=0", "--defsym=memset=0"]
    link = subprocess.run([ZIG, "ld.lld", "-e", "0", *supplied, "-o", tmp_path / "text", *objects], capture_output=True)
    assert link.returncode == 0, link.stderr
