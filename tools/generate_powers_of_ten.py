"""Print src/larva/runtime/text/powers.c, the table behind reading and writing floats."""

from fractions import Fraction

LEAST_POWER = -342
GREATEST_POWER = 324
WORD = 1 << 64


def leading_bits(power: int) -> int:
    """The first 128 bits of ten to `power`, truncated."""
    bits = int(Fraction(10) ** power * 2**1400)
    return bits >> (bits.bit_length() - 128)


def source() -> str:
    entries = []
    for power in range(LEAST_POWER, GREATEST_POWER + 1):
        high, low = divmod(leading_bits(power), WORD)
        assert low != WORD - 1, "shortest.c rounds an entry up by adding to its low word alone"
        entries.append(f"{{0x{high:016X}, 0x{low:016X}}},")
    rows = ["    " + " ".join(entries[start : start + 2]) for start in range(0, len(entries), 2)]
    heading = ["// Written by tools/generate_powers_of_ten.py.", '#include "numbers.h"', ""]
    return "\n".join([*heading, "const struct wide larva_powers[] = {", *rows, "};", ""])


if __name__ == "__main__":
    print(source(), end="")
