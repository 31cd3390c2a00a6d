// The default text of floats.
#include "numbers.h"

// A double is written as %.15g would, or with as many more digits as it needs.
enum { USUAL_F64_DIGITS = 15 };

static int32_t shortest_text(const struct binary *number, bool like_c, uint8_t *into) {
    struct sink sink = {into, LARVA_FLOAT_TEXT_SIZE, 0};
    if (number->kind != FINITE) {
        larva_put_non_finite(&sink, number, like_c);
        return (int32_t)sink.length;
    }
    uint8_t digits[WORD_DIGITS];
    struct decimal shortest = {.digits = digits};
    larva_shortest_digits(number, &shortest);
    if (like_c)
        larva_put_general(&sink, &shortest, shortest.count > USUAL_F64_DIGITS ? shortest.count : USUAL_F64_DIGITS, 'e');
    else
        larva_put_general(&sink, &shortest, F32_GENERAL_LIMIT, 'E');
    return (int32_t)sink.length;
}

int32_t larva_f64_text(double value, uint8_t *into) {
    struct binary number = decode_f64(value);
    return shortest_text(&number, true, into);
}

int32_t larva_f32_text(float value, uint8_t *into) {
    struct binary number = decode_f32(value);
    return shortest_text(&number, false, into);
}
