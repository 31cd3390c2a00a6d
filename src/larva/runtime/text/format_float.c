// Format strings applied to floats.
#include "numbers.h"

static int64_t format_float(const struct binary *number, int32_t general_limit, const uint8_t *text, int32_t length,
                            struct sink *sink) {
    struct format format;
    if (!larva_read_format(text, length, &format))
        return -1;
    if (format.letter != 'R' && (format.letter != 'G' || format.precision > 0))
        return larva_put_rounded(sink, number, 0, &format) ? sink->length : -1;
    if (number->kind != FINITE) {
        larva_put_non_finite(sink, number, false);
        return sink->length;
    }
    uint8_t digits[WORD_DIGITS];
    struct decimal shortest = {.digits = digits};
    larva_shortest_digits(number, &shortest);
    larva_put_general(sink, &shortest, general_limit, format.lower_case ? 'e' : 'E');
    return sink->length;
}

int64_t larva_format_f64(double value, const uint8_t *format, int32_t format_length, uint8_t *into, int32_t room) {
    struct binary number = decode_f64(value);
    return format_float(&number, F64_GENERAL_LIMIT, format, format_length, &(struct sink){into, room, 0});
}

int64_t larva_format_f32(float value, const uint8_t *format, int32_t format_length, uint8_t *into, int32_t room) {
    struct binary number = decode_f32(value);
    return format_float(&number, F32_GENERAL_LIMIT, format, format_length, &(struct sink){into, room, 0});
}
