// What the routines for the text of numbers share. A number goes from `binary` to `decimal` to a `sink`.
#ifndef LARVA_TEXT_NUMBERS_H
#define LARVA_TEXT_NUMBERS_H

#include "text.h"
#include "words.h"

// significand * 2^exponent.
struct binary {
    uint64_t significand;
    int32_t exponent;
    bool negative;
    enum : uint8_t { FINITE, INFINITE, NOT_A_NUMBER } kind;
    // At a power of two, the float below is half as far away as the one above.
    bool closer_below;
};

// 0.DIGITS * 10^point, in ASCII digits without leading or trailing zeros. Zero has none, and its point is 1.
struct decimal {
    uint8_t *digits;
    int32_t count, point;
    bool negative;
};

// Takes text while it has room, and counts all of it.
struct sink {
    uint8_t *into;
    int64_t room, length;
};

// A format string: its letter in upper case, and its precision or -1.
struct format {
    uint8_t letter;
    bool lower_case;
    int32_t precision;
};

enum {
    WORD_DIGITS = 20,
    LIMB_DIGITS = 9,
    // Enough for any double in full, and for a point halfway between two: 768 digits.
    F64_LIMBS = 88,
    F64_DIGITS = F64_LIMBS * LIMB_DIGITS,
    LEAST_POWER = -342,
    GREATEST_POWER = 324,
    GREATEST_EXACT_POWER = 55,
    // The exponent from which format G writes a float with one.
    F32_GENERAL_LIMIT = 9,
    F64_GENERAL_LIMIT = 17,
};

#pragma GCC visibility push(hidden)

// 10^0 to 10^19.
extern const uint64_t larva_small_powers[WORD_DIGITS];
// The leading 128 bits, truncated, of each power of ten from LEAST_POWER to GREATEST_POWER.
extern const struct wide larva_powers[GREATEST_POWER - LEAST_POWER + 1];

// Each of these fills in `result`, whose `digits` the caller provides.
// The fewest digits that read back as the same float, and of those the nearest. WORD_DIGITS of room suffice.
void larva_shortest_digits(const struct binary *number, struct decimal *result);
// Rounded to `decimals` places, or to `count` significant digits, ties to even. These need F64_DIGITS of room.
void larva_fixed_digits(const struct binary *number, int32_t decimals, struct decimal *result);
void larva_significant_digits(const struct binary *number, int32_t count, struct decimal *result);
// Every digit of significand * 2^exponent for any binary format, whose significand is `words` long, low word first.
// `limbs` is working space: one for each LIMB_DIGITS digits of the result.
void larva_expand(const uint32_t *significand, int32_t words, int32_t exponent, uint32_t *limbs,
                  struct decimal *result);
// Keeps the first `count` digits, which may be none or fewer, rounding ties to even.
void larva_round_digits(struct decimal *number, int32_t count);

// 1234.50 or, if `grouped`, 1,234.50. The number must have been rounded already.
void larva_put_fixed(struct sink *sink, const struct decimal *number, int32_t decimals, bool grouped);
// 1.23450E+003, with `letter` and at least `exponent_digits` digits after the sign.
void larva_put_scientific(struct sink *sink, const struct decimal *number, int32_t decimals, uint8_t letter,
                          int32_t exponent_digits);
// Just the digits that the number has: with an exponent if that is below -4 or reaches `limit`.
void larva_put_general(struct sink *sink, const struct decimal *number, int32_t limit, uint8_t letter);
// NaN and Infinity, or nan and inf `like_c`.
void larva_put_non_finite(struct sink *sink, const struct binary *number, bool like_c);

// Reads a letter and up to nine digits. The empty string is G.
bool larva_read_format(const uint8_t *text, int32_t length, struct format *result);
// Applies F, N, P, E, or G with a precision. False for any other letter. If `exact` is given, it holds every digit of
// the number, and is rounded in place.
bool larva_put_rounded(struct sink *sink, const struct binary *number, struct decimal *exact,
                       const struct format *format);

#pragma GCC visibility pop

static inline struct binary decode(uint64_t bits, int32_t fraction_bits, int32_t exponent_bits) {
    uint64_t hidden_bit = (uint64_t)1 << fraction_bits, fraction = bits & (hidden_bit - 1);
    int32_t greatest = (1 << exponent_bits) - 1, biased = (int32_t)(bits >> fraction_bits) & greatest;
    return (struct binary){
        .significand = biased ? fraction | hidden_bit : fraction,
        .exponent = (biased ? biased : 1) - greatest / 2 - fraction_bits,
        .negative = bits >> (fraction_bits + exponent_bits),
        .kind = biased != greatest ? FINITE : fraction ? NOT_A_NUMBER : INFINITE,
        .closer_below = fraction == 0 && biased > 1,
    };
}

static inline struct binary decode_f64(double value) { return decode(__builtin_bit_cast(uint64_t, value), 52, 11); }
static inline struct binary decode_f32(float value) { return decode(__builtin_bit_cast(uint32_t, value), 23, 8); }

// floor(log2(10^power)), for the powers in the table.
static inline int32_t floor_log2_of_ten_to(int32_t power) { return power * 1741647 >> 19; }

// floor(log10(2^power)) or, for `three_quarters` of that, floor(log10(0.75 * 2^power)); for a double's exponents.
static inline int32_t floor_log10_of_two_to(int32_t power, bool three_quarters) {
    return (power * 1262611 - (three_quarters ? 524031 : 0)) >> 22;
}

static inline void trim_zeros(struct decimal *number) {
    while (number->count > 0 && number->digits[number->count - 1] == '0')
        number->count--;
    if (number->count == 0)
        number->point = 1;
}

// Sets the magnitude of `result` to whole * 10^power.
static inline void set_decimal(struct decimal *result, uint64_t whole, int32_t power) {
    result->count = larva_digit_count(whole);
    result->point = result->count + power;
    larva_put_digits(result->digits, result->count, whole);
    trim_zeros(result);
}

static inline void expand_word(uint64_t significand, int32_t exponent, struct decimal *result) {
    uint32_t words[] = {(uint32_t)significand, (uint32_t)(significand >> 32)}, limbs[F64_LIMBS];
    larva_expand(words, 2, exponent, limbs, result);
}

static inline void put_byte(struct sink *sink, uint8_t byte) {
    if (sink->length < sink->room)
        sink->into[sink->length] = byte;
    sink->length++;
}

static inline void put_zeros(struct sink *sink, int64_t count) {
    if (count <= 0)
        return;
    int64_t free = sink->room - sink->length;
    if (free > 0)
        __builtin_memset(sink->into + sink->length, '0', (__SIZE_TYPE__)(count < free ? count : free));
    sink->length += count;
}

#endif
