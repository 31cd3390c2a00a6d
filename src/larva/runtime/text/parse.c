// Reads a double, correctly rounded.
//
// As in the Eisel-Lemire method, the first 19 digits times the leading bits of a power of ten nearly always show which
// double is nearest. When the product lies too close to halfway between two, the text is compared with every digit of
// that halfway point.
#include "numbers.h"

enum { LEADING_DIGITS = 19, FRACTION_BITS = 52, LEAST_EXPONENT = -1074, GREATEST_FINITE_POWER = 308 };
static const uint64_t INFINITY_BITS = 0x7FF0000000000000, NAN_BITS = 0x7FF8000000000000;

// A number as written: about leading * 10^power.
struct numeral {
    // The digits from the first that is not zero, perhaps with the point among them.
    const uint8_t *digits, *end;
    uint64_t leading;
    int32_t leading_count;
    int64_t power;
    // Whether a digit that `leading` had no room for is not zero.
    bool truncated;
};

static bool is_digit(uint8_t byte) { return byte >= '0' && byte <= '9'; }
static bool is_space(uint8_t byte) { return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n'; }

static bool is_word(const uint8_t *at, const uint8_t *end, const char *word) {
    for (; at < end && *word != 0 && *at == *word; at++)
        word++;
    return at == end && *word == 0;
}

// Passes an optional sign, and gives whether it was a minus.
static bool read_sign(const uint8_t **at, const uint8_t *end) {
    return *at < end && (**at == '-' || **at == '+') && *(*at)++ == '-';
}

static bool read_numeral(const uint8_t *at, const uint8_t *end, struct numeral *result) {
    struct numeral numeral = {.digits = at};
    bool has_digit = false, has_point = false;
    for (; at < end; at++) {
        if (*at == '.' && !has_point) {
            has_point = true;
            continue;
        }
        if (!is_digit(*at))
            break;
        has_digit = true;
        if (numeral.leading_count < LEADING_DIGITS) {
            if (numeral.leading == 0)
                numeral.digits = at;
            numeral.leading = numeral.leading * 10 + (*at - '0');
            numeral.leading_count += numeral.leading != 0;
            numeral.power -= has_point;
        } else {
            numeral.truncated |= *at != '0';
            numeral.power += !has_point;
        }
    }
    numeral.end = at;
    if (at < end && (*at == 'e' || *at == 'E')) {
        at++;
        bool negative = read_sign(&at, end);
        has_digit &= at < end;
        int64_t exponent = 0;
        // No run of digits is long enough to make up for an exponent of 2^40.
        for (; at < end && is_digit(*at); at++)
            exponent = exponent >> 40 ? exponent : exponent * 10 + (*at - '0');
        numeral.power += negative ? -exponent : exponent;
    }
    *result = numeral;
    return has_digit && at == end;
}

// Whether the numeral is nearer to (significand + 1) * 2^exponent than to significand * 2^exponent, or ties to it.
__attribute__((noinline)) static bool rounds_up(const struct numeral *numeral, uint64_t significand, int32_t exponent) {
    uint8_t room[F64_DIGITS];
    struct decimal halfway = {.digits = room};
    expand_word(significand * 2 + 1, exponent - 1, &halfway);
    int64_t point = numeral->power + numeral->leading_count;
    if (point != halfway.point)
        return point > halfway.point;
    int32_t index = 0;
    for (const uint8_t *at = numeral->digits; at < numeral->end; at++) {
        if (*at == '.')
            continue;
        uint8_t other = index < halfway.count ? room[index++] : '0';
        if (*at != other)
            return *at > other;
    }
    return index == halfway.count && (significand & 1);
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
    const uint8_t *end = text + length;
    while (text < end && is_space(*text))
        text++;
    while (text < end && is_space(end[-1]))
        end--;
    const uint8_t *at = text;
    uint64_t bits = (uint64_t)read_sign(&at, end) << 63;
    struct numeral numeral;
    if (read_numeral(at, end, &numeral))
        bits |= nearest_bits(&numeral);
    else if (is_word(at, end, "inf") || is_word(at, end, "Infinity"))
        bits |= INFINITY_BITS;
    else if (is_word(text, end, "nan") || is_word(text, end, "NaN"))
        bits = NAN_BITS;
    else
        return 0;
    *result = __builtin_bit_cast(double, bits);
    return 1;
}
