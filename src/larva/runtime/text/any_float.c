// The text of f16 and f128. They are rare, so exact digits decide everything, with no table and no fast path.
#include "numeral.h"

typedef unsigned __int128 encoding;

// Enough for every digit of a point halfway between two of the smallest f128s.
enum { MOST_LIMBS = 1290, MOST_DIGITS = MOST_LIMBS * LIMB_DIGITS, LONGEST_SHORTEST = 36 };

struct float_format {
    int32_t fraction_bits, bias, general_limit;
    encoding hidden_bit, infinity, sign;
};

static const struct float_format HALF = {10, 15, 5, 1 << 10, 0x1F << 10, 1 << 15};
static const struct float_format QUAD = {
    112, 16383, 36, (encoding)1 << 112, (encoding)0x7FFF << 112, (encoding)1 << 127,
};

// Every digit of a float that is not negative, or of the point `halfway` between it and the next.
static void expand(const struct float_format *format, encoding bits, bool halfway, struct decimal *result) {
    int32_t biased = (int32_t)(bits >> format->fraction_bits);
    encoding doubled = ((bits & (format->hidden_bit - 1)) | (biased ? format->hidden_bit : 0)) * 2 + halfway;
    uint32_t words[4], limbs[MOST_LIMBS];
    __builtin_memcpy(words, &doubled, sizeof words);
    larva_expand(words, 4, (biased ? biased : 1) - format->bias - format->fraction_bits - 1, limbs, result);
}

static bool is_above(const struct decimal *number, const struct decimal *other, bool or_equal) {
    struct numeral numeral = {.digits = number->digits, .end = number->digits + number->count, .power = number->point};
    return is_past(&numeral, other, or_equal);
}

// Cuts the exact digits down to the fewest that read back, and of those the nearest.
static void shorten(const struct float_format *format, encoding bits, struct decimal *number) {
    uint8_t low_digits[MOST_DIGITS], high_digits[MOST_DIGITS], digits[LONGEST_SHORTEST + 2];
    struct decimal low = {.digits = low_digits}, high = {.digits = high_digits};
    expand(format, bits - 1, true, &low);
    expand(format, bits, true, &high);
    bool is_even = !(bits & 1);
    for (int32_t count = 1; count < number->count; count++) {
        // At a power of two the gap below is narrower, so rounding up may read back where the nearest does not.
        for (int32_t up = 0; up <= 1; up++) {
            struct decimal tried = {digits, count + 1, number->point, number->negative};
            __builtin_memcpy(digits, number->digits, (uint32_t)count + 1);
            if (number->count > count + 1)
                digits[tried.count++] = '1'; // stands for the rest, so that it is no tie
            if (up)
                digits[count] = '9';
            larva_round_digits(&tried, count);
            if (is_above(&tried, &low, is_even) && is_above(&high, &tried, is_even)) {
                __builtin_memcpy(number->digits, digits, (uint32_t)tried.count);
                number->count = tried.count;
                number->point = tried.point;
                return;
            }
        }
    }
}

int64_t larva_format_any_float(const void *value, int32_t size, const uint8_t *text, int32_t length, uint8_t *into,
                               int32_t room) {
    const struct float_format *type = size == 2 ? &HALF : &QUAD;
    struct format format;
    if (!larva_read_format(text, length, &format))
        return -1;
    encoding bits = 0;
    __builtin_memcpy(&bits, value, (uint32_t)size);
    struct binary number = {.negative = bits >= type->sign};
    bits &= type->sign - 1;
    number.kind = bits < type->infinity ? FINITE : bits == type->infinity ? INFINITE : NOT_A_NUMBER;

    uint8_t digits[MOST_DIGITS];
    struct decimal exact = {.digits = digits, .negative = number.negative};
    struct sink sink = {into, room, 0};
    if (number.kind == FINITE)
        expand(type, bits, false, &exact);
    if (format.letter != 'R' && (format.letter != 'G' || format.precision > 0))
        return larva_put_rounded(&sink, &number, &exact, &format) ? sink.length : -1;
    if (number.kind != FINITE) {
        larva_put_non_finite(&sink, &number, false);
        return sink.length;
    }
    if (bits != 0)
        shorten(type, bits, &exact);
    larva_put_general(&sink, &exact, type->general_limit, format.lower_case ? 'e' : 'E');
    return sink.length;
}

// The least float whose exponent is at least `exponent`.
static encoding at_exponent(const struct float_format *format, int64_t exponent) {
    int64_t biased = exponent + format->bias;
    if (biased <= 0 || biased > 2 * format->bias)
        return biased <= 0 ? 0 : format->infinity;
    return (encoding)biased << format->fraction_bits;
}

// Floats are in the order of their encodings, so bisection finds the first whose upper halfway point is not passed.
static encoding nearest(const struct float_format *format, const struct numeral *numeral) {
    int64_t point = numeral->power + numeral->leading_count;
    point = point < -10000 ? -10000 : point > 10000 ? 10000 : point;
    int64_t exponent = point * 33219 / 10000; // about log2(10)
    encoding low = at_exponent(format, exponent - 6), high = at_exponent(format, exponent + 2);
    high = high == 0 ? format->hidden_bit : high;
    uint8_t digits[MOST_DIGITS];
    struct decimal halfway = {.digits = digits};
    while (low < high) {
        encoding middle = low + (high - low) / 2;
        expand(format, middle, true, &halfway);
        if (is_past(numeral, &halfway, middle & 1))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

int32_t larva_parse_any_float(const uint8_t *text, int32_t length, void *result, int32_t size) {
    const struct float_format *format = size == 2 ? &HALF : &QUAD;
    struct binary number;
    struct numeral numeral;
    if (!read_float(text, length, &number, &numeral))
        return 0;
    encoding bits = format->infinity | (number.kind == NOT_A_NUMBER ? format->hidden_bit / 2 : 0);
    if (number.kind == FINITE)
        bits = numeral.leading == 0 ? 0 : nearest(format, &numeral);
    bits |= number.negative ? format->sign : 0;
    __builtin_memcpy(result, &bits, (uint32_t)size);
    return 1;
}
