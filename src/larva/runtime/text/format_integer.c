// Format strings applied to integers.
#include "numbers.h"

static void put_bits(struct sink *sink, uint64_t bits, int32_t digit_bits, const struct format *format) {
    int32_t count = (63 - __builtin_clzll(bits | 1)) / digit_bits + 1;
    put_zeros(sink, format->precision - count);
    while (count-- > 0) {
        uint8_t digit = bits >> count * digit_bits & ((1u << digit_bits) - 1);
        put_byte(sink, digit < 10 ? '0' + digit : (format->lower_case ? 'a' : 'A') + digit - 10);
    }
}

static void put_decimal(struct sink *sink, const struct binary *number, int32_t least_digits) {
    uint8_t digits[WORD_DIGITS];
    struct decimal magnitude = {.digits = digits};
    set_decimal(&magnitude, number->significand, 0);
    if (number->negative)
        put_byte(sink, '-');
    put_zeros(sink, least_digits - magnitude.point);
    larva_put_fixed(sink, &magnitude, 0, false);
}

int64_t larva_format_integer(uint64_t bits, int32_t width, int32_t is_signed, const uint8_t *text,
                             int32_t format_length, uint8_t *into, int32_t room) {
    struct format format;
    if (!larva_read_format(text, format_length, &format))
        return -1;
    uint64_t mask = UINT64_MAX >> (64 - width);
    bool negative = is_signed && (bits >> (width - 1) & 1);
    struct binary number = {.significand = (negative ? -bits : bits) & mask, .negative = negative};
    struct sink sink = {into, room, 0};
    if (format.letter == 'X' || format.letter == 'B')
        put_bits(&sink, bits & mask, format.letter == 'X' ? 4 : 1, &format);
    else if (format.letter == 'D' || (format.letter == 'G' && format.precision <= 0))
        put_decimal(&sink, &number, format.precision);
    else if (!larva_put_rounded(&sink, &number, 0, &format))
        return -1;
    return sink.length;
}
