// Reads a double, correctly rounded.
//
// As in the Eisel-Lemire method, the first 19 digits times the leading bits of a power of ten nearly always show which
// double is nearest. When the product lies too close to halfway between two, the text is compared with every digit of
// that halfway point.
#include "numeral.h"

enum { FRACTION_BITS = 52, LEAST_EXPONENT = -1074, GREATEST_FINITE_POWER = 308 };
static const uint64_t INFINITY_BITS = 0x7FF0000000000000, NAN_BITS = 0x7FF8000000000000;

// Whether the numeral is nearer to (significand + 1) * 2^exponent than to significand * 2^exponent, or ties to it.
__attribute__((noinline)) static bool rounds_up(const struct numeral *numeral, uint64_t significand, int32_t exponent) {
    uint8_t room[F64_DIGITS];
    struct decimal halfway = {.digits = room};
    expand_word(significand * 2 + 1, exponent - 1, &halfway);
    return is_past(numeral, &halfway, significand & 1);
}

static uint64_t nearest_bits(const struct numeral *numeral) {
    if (numeral->leading == 0 || numeral->power < LEAST_POWER)
        return 0;
    if (numeral->power > GREATEST_FINITE_POWER)
        return INFINITY_BITS;
    int32_t power = (int32_t)numeral->power, zeros = __builtin_clzll(numeral->leading);
    struct wide ten_to_power = larva_powers[power - LEAST_POWER];
    struct wide product = multiply_wide(numeral->leading << zeros, ten_to_power.high);
    uint64_t carried = multiply_wide(numeral->leading << zeros, ten_to_power.low).high;
    product.low += carried;
    product.high += product.low < carried;

    // The number is a little over product.high * 2^unit. The double keeps its bits from 2^exponent up.
    int32_t unit = floor_log2_of_ten_to(power) + 1 - zeros;
    int32_t exponent = unit + 63 - __builtin_clzll(product.high) - FRACTION_BITS;
    if (exponent < LEAST_EXPONENT)
        exponent = LEAST_EXPONENT;
    int32_t dropped = exponent - unit;
    if (dropped >= 64)
        return rounds_up(numeral, 0, exponent);
    uint64_t significand = product.high >> dropped, half = (uint64_t)1 << (dropped - 1);
    uint64_t rest = product.high & (half * 2 - 1);

    // The product falls short by under 2 in its low word, and by up to 16 in its high word if digits were left out.
    uint64_t shortfall = numeral->truncated ? 17 : product.low >= UINT64_MAX - 1;
    bool up = rest > half || (rest == half && product.low != 0);
    if (!up && rest + shortfall >= half) {
        if (exponent - LEAST_EXPONENT >= (int32_t)(INFINITY_BITS >> FRACTION_BITS))
            return INFINITY_BITS;
        up = rounds_up(numeral, significand, exponent);
    }
    // The significand's top bit, and any carry out of it, add to the exponent field.
    uint64_t bits = ((uint64_t)(exponent - LEAST_EXPONENT) << FRACTION_BITS) + significand + up;
    return bits < INFINITY_BITS ? bits : INFINITY_BITS;
}

int32_t larva_parse_f64(const uint8_t *text, int32_t length, double *result) {
    struct binary number;
    struct numeral numeral;
    if (!read_float(text, length, &number, &numeral))
        return 0;
    uint64_t bits = number.kind == FINITE ? nearest_bits(&numeral) : number.kind == INFINITE ? INFINITY_BITS : NAN_BITS;
    *result = __builtin_bit_cast(double, bits | (uint64_t)number.negative << 63);
    return 1;
}
