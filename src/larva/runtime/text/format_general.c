// C's %g, for a result that Main returns.
#include "numbers.h"

enum { MOST_DIGITS = 24 };

int32_t larva_format_f64_general(double value, int32_t digits, uint8_t *into) {
    struct binary number = decode_f64(value);
    struct sink sink = {into, LARVA_FLOAT_TEXT_SIZE, 0};
    if (number.kind != FINITE) {
        larva_put_non_finite(&sink, &number, true);
        return (int32_t)sink.length;
    }
    int32_t count = digits < 1 ? 1 : digits > MOST_DIGITS ? MOST_DIGITS : digits;
    uint8_t room[F64_DIGITS];
    struct decimal rounded = {.digits = room};
    larva_significant_digits(&number, count, &rounded);
    larva_put_general(&sink, &rounded, count, 'e');
    return (int32_t)sink.length;
}
