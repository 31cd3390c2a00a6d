// Lays out decimal digits as text.
#include "numbers.h"

// Writes `count` digits from index `first`, with zeros for those outside the number's own.
static void put_run(struct sink *sink, const struct decimal *number, int32_t first, int32_t count) {
    int32_t leading = first >= 0 ? 0 : -first < count ? -first : count;
    put_zeros(sink, leading);
    first += leading;
    count -= leading;
    int32_t own = number->count - first < count ? number->count - first : count;
    if (own > 0) {
        int64_t free = sink->room - sink->length;
        if (free > 0)
            __builtin_memcpy(sink->into + sink->length, number->digits + first, own < free ? own : (int32_t)free);
        sink->length += own;
        count -= own;
    }
    put_zeros(sink, count);
}

static void put_decimals(struct sink *sink, const struct decimal *number, int32_t first, int32_t count) {
    if (count <= 0)
        return;
    put_byte(sink, '.');
    put_run(sink, number, first, count);
}

void larva_put_fixed(struct sink *sink, const struct decimal *number, int32_t decimals, bool grouped) {
    if (number->negative)
        put_byte(sink, '-');
    int32_t whole = number->point > 0 ? number->point : 1;
    int32_t leading = grouped ? (whole - 1) % 3 + 1 : whole;
    put_run(sink, number, number->point - whole, leading);
    for (int32_t first = leading; first < whole; first += 3) {
        put_byte(sink, ',');
        put_run(sink, number, first, 3);
    }
    put_decimals(sink, number, number->point, decimals);
}

void larva_put_scientific(struct sink *sink, const struct decimal *number, int32_t decimals, uint8_t letter,
                          int32_t exponent_digits) {
    if (number->negative)
        put_byte(sink, '-');
    put_run(sink, number, 0, 1);
    put_decimals(sink, number, 1, decimals);
    put_byte(sink, letter);
    put_byte(sink, number->point > 0 ? '+' : '-');
    uint8_t digits[WORD_DIGITS];
    struct decimal exponent = {.digits = digits};
    set_decimal(&exponent, (uint64_t)(number->point > 0 ? number->point - 1 : 1 - number->point), 0);
    int32_t length = exponent.point > exponent_digits ? exponent.point : exponent_digits;
    put_run(sink, &exponent, exponent.point - length, length);
}

void larva_put_general(struct sink *sink, const struct decimal *number, int32_t limit, uint8_t letter) {
    int32_t exponent = number->point - 1;
    if (exponent < -4 || exponent >= limit)
        larva_put_scientific(sink, number, number->count - 1, letter, 2);
    else
        larva_put_fixed(sink, number, number->count - number->point, false);
}

void larva_put_non_finite(struct sink *sink, const struct binary *number, bool like_c) {
    if (number->kind == INFINITE && number->negative)
        put_byte(sink, '-');
    const char *word = number->kind == INFINITE ? (like_c ? "inf" : "Infinity") : (like_c ? "nan" : "NaN");
    while (*word)
        put_byte(sink, (uint8_t)*word++);
}
