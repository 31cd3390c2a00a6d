// The syntax of a float's text, for every format.
#ifndef LARVA_TEXT_NUMERAL_H
#define LARVA_TEXT_NUMERAL_H

#include "numbers.h"

enum { LEADING_DIGITS = 19 };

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

static inline bool is_digit(uint8_t byte) { return byte >= '0' && byte <= '9'; }
static inline bool is_space(uint8_t byte) { return byte == ' ' || byte == '\t' || byte == '\r' || byte == '\n'; }

static inline bool is_word(const uint8_t *at, const uint8_t *end, const char *word) {
    for (; at < end && *word != 0 && *at == *word; at++)
        word++;
    return at == end && *word == 0;
}

// Passes an optional sign, and gives whether it was a minus.
static inline bool read_sign(const uint8_t **at, const uint8_t *end) {
    return *at < end && (**at == '-' || **at == '+') && *(*at)++ == '-';
}

// Reads eight bytes if all are digits. Each step joins neighbouring parts of the word.
static inline bool read_eight_digits(const uint8_t *at, uint64_t *number) {
    uint64_t ones = load64(at) ^ 0x3030303030303030;
    if ((ones | (ones + 0x7676767676767676)) & 0x8080808080808080)
        return false;
    uint64_t twos = (ones * 10 + (ones >> 8)) & 0x00FF00FF00FF00FF;
    uint64_t fours = (twos * 100 + (twos >> 16)) & 0x0000FFFF0000FFFF;
    *number = (uint32_t)(fours * 10000 + (fours >> 32));
    return true;
}

static inline bool read_numeral(const uint8_t *at, const uint8_t *end, struct numeral *result) {
    struct numeral numeral = {.digits = at};
    bool has_digit = false, has_point = false;
    for (; at < end; at++) {
        if (*at == '.' && !has_point) {
            has_point = true;
            uint64_t eight;
            while (numeral.leading != 0 && numeral.leading_count <= LEADING_DIGITS - 8 && end - at > 8 &&
                   read_eight_digits(at + 1, &eight)) {
                numeral.leading = numeral.leading * 100000000 + eight;
                numeral.leading_count += 8;
                numeral.power -= 8;
                at += 8;
            }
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

// Reads all of the text but the spaces around it. `number` gets the sign and kind, and `numeral` the digits.
static inline bool read_float(const uint8_t *text, int32_t length, struct binary *number, struct numeral *numeral) {
    const uint8_t *end = text + length;
    while (text < end && is_space(*text))
        text++;
    while (text < end && is_space(end[-1]))
        end--;
    const uint8_t *at = text;
    number->negative = read_sign(&at, end);
    number->kind = FINITE;
    if (read_numeral(at, end, numeral))
        return true;
    number->kind = is_word(at, end, "inf") || is_word(at, end, "Infinity") ? INFINITE : NOT_A_NUMBER;
    return number->kind == INFINITE || is_word(text, end, "nan") || is_word(text, end, "NaN");
}

// Whether a numeral that is not zero lies above the point halfway between two floats, or on it if ties go up.
static inline bool is_past(const struct numeral *numeral, const struct decimal *halfway, bool ties_go_up) {
    int64_t point = numeral->power + numeral->leading_count;
    if (point != halfway->point)
        return point > halfway->point;
    int32_t index = 0;
    for (const uint8_t *at = numeral->digits; at < numeral->end; at++) {
        if (*at == '.')
            continue;
        uint8_t other = index < halfway->count ? halfway->digits[index++] : '0';
        if (*at != other)
            return *at > other;
    }
    return index == halfway->count && ties_go_up;
}

#endif
