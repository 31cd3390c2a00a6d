// The shortest decimal that reads back as a given float, by Giulietti's Schubfach method.
//
// Scale the interval of numbers that round to the float by the power of ten that makes it 1 to 10 wide. It then holds
// at most one multiple of ten, which wins, and otherwise at least one of the two integers around the float.
#include "numbers.h"

// power * factor / 2^128, with the low bit set unless that is whole: it then compares with even numbers exactly.
static uint64_t scale_to_odd(struct wide power, uint64_t factor) {
    struct wide upper = multiply_wide(power.high, factor);
    uint64_t fraction = upper.low + multiply_wide(power.low, factor).high;
    return (upper.high + (fraction < upper.low)) | (fraction > 1);
}

void larva_shortest_digits(const struct binary *number, struct decimal *result) {
    result->negative = number->negative;
    if (number->significand == 0) {
        set_decimal(result, 0, 0);
        return;
    }
    int32_t scale = floor_log10_of_two_to(number->exponent, number->closer_below);
    int32_t shift = number->exponent + floor_log2_of_ten_to(-scale) + 1;
    struct wide power = larva_powers[-scale - LEAST_POWER];
    power.low += scale > 0 || -scale > GREATEST_EXACT_POWER;

    // All in quarters. The ends of the interval read back as this float only if it is even.
    uint64_t quarters = number->significand * 4, odd = number->significand & 1;
    uint64_t lowest = scale_to_odd(power, (quarters - 2 + number->closer_below) << shift) + odd;
    uint64_t exact = scale_to_odd(power, quarters << shift);
    uint64_t highest = scale_to_odd(power, (quarters + 2) << shift) - odd;

    uint64_t below = exact / 4, tens = below / 10;
    bool lower_fits = lowest <= tens * 40, upper_fits = tens * 40 + 40 <= highest;
    if (tens > 0 && lower_fits != upper_fits) {
        set_decimal(result, tens + upper_fits, scale + 1);
        return;
    }
    lower_fits = lowest <= below * 4;
    upper_fits = below * 4 + 4 <= highest;
    bool upper_is_nearer = exact + (below & 1) > below * 4 + 2;
    set_decimal(result, below + (lower_fits != upper_fits ? upper_fits : upper_is_nearer), scale);
}
