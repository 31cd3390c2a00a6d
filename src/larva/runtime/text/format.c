// The format strings that integers and floats share.
#include "numbers.h"

enum { PRECISION_DIGITS = 9, USUAL_DECIMALS = 2, USUAL_SCIENTIFIC_DECIMALS = 6 };

bool larva_read_format(const uint8_t *text, int32_t length, struct format *result) {
    uint8_t letter = length == 0 ? 'G' : text[0];
    result->lower_case = letter >= 'a' && letter <= 'z';
    result->letter = result->lower_case ? letter - 'a' + 'A' : letter;
    result->precision = length > 1 ? 0 : -1;
    for (int32_t i = 1; i < length; i++) {
        if (i > PRECISION_DIGITS || text[i] < '0' || text[i] > '9')
            return false;
        result->precision = result->precision * 10 + (text[i] - '0');
    }
    return true;
}

// Rounds to `count` places after the point, or to that many significant digits.
static void round_to(const struct binary *number, struct decimal *exact, int32_t count, bool places,
                     struct decimal *result) {
    if (exact) {
        *result = *exact;
        larva_round_digits(result, places ? result->point + count : count);
    } else {
        (places ? larva_fixed_digits : larva_significant_digits)(number, count, result);
    }
}

bool larva_put_rounded(struct sink *sink, const struct binary *number, struct decimal *exact,
                       const struct format *format) {
    uint8_t letter = format->letter, exponent_letter = format->lower_case ? 'e' : 'E';
    if (letter != 'F' && letter != 'N' && letter != 'P' && letter != 'E' && letter != 'G')
        return false;
    int32_t precision = format->precision;
    if (precision < 0)
        precision = letter == 'E' ? USUAL_SCIENTIFIC_DECIMALS : USUAL_DECIMALS;
    uint8_t room[F64_DIGITS];
    struct decimal rounded = {.digits = room};

    if (number->kind != FINITE) {
        larva_put_non_finite(sink, number, false);
    } else if (letter == 'G') {
        round_to(number, exact, precision, false, &rounded);
        larva_put_general(sink, &rounded, precision, exponent_letter);
    } else if (letter == 'E') {
        round_to(number, exact, precision + 1, false, &rounded);
        larva_put_scientific(sink, &rounded, precision, exponent_letter, 3);
    } else if (letter == 'P') {
        // Moving the point multiplies by 100 without a second rounding.
        round_to(number, exact, precision + 2, true, &rounded);
        rounded.point += rounded.count > 0 ? 2 : 0;
        larva_put_fixed(sink, &rounded, precision, true);
        put_byte(sink, ' ');
        put_byte(sink, '%');
    } else {
        round_to(number, exact, precision, true, &rounded);
        larva_put_fixed(sink, &rounded, precision, letter == 'N');
    }
    return true;
}
