// A binary number rounded to a given number of decimal digits: exactly, with ties to even.
#include "numbers.h"

void larva_round_digits(struct decimal *number, int32_t count) {
    if (count >= number->count)
        return;
    uint8_t *digits = number->digits;
    bool up = false;
    if (count >= 0) {
        bool tie = digits[count] == '5' && count + 1 == number->count;
        up = tie ? count > 0 && (digits[count - 1] & 1) : digits[count] >= '5';
    }
    if (up) {
        while (count > 0 && digits[count - 1] == '9')
            count--;
        if (count == 0) {
            digits[count++] = '0';
            number->point++;
        }
        digits[count - 1]++;
    }
    number->count = count > 0 ? count : 0;
    trim_zeros(number);
}

// The common case: rounds number * 10^decimals to a whole number, unless that takes more than two words.
static bool scale_in_words(const struct binary *number, int32_t decimals, uint64_t *result) {
    int32_t shift = -number->exponent;
    if (decimals < 0 || decimals >= WORD_DIGITS || shift < 0 || shift >= 128)
        return false;
    struct wide product = multiply_wide(number->significand, larva_small_powers[decimals]);
    uint64_t fraction = 0;
    if (shift >= 64) {
        fraction = product.low;
        product = (struct wide){0, product.high};
        shift -= 64;
    }
    if (shift > 0) {
        // The bits that drop out of the fraction only matter for breaking a tie.
        fraction = product.low << (64 - shift) | fraction >> shift | (fraction << (64 - shift) != 0);
        product = (struct wide){product.high >> shift, product.high << (64 - shift) | product.low >> shift};
    }
    *result = product.low + ((fraction | (product.low & 1)) > (uint64_t)1 << 63);
    return product.high == 0 && product.low != UINT64_MAX;
}

void larva_fixed_digits(const struct binary *number, int32_t decimals, struct decimal *result) {
    result->negative = number->negative;
    uint64_t whole = 0;
    if (number->significand == 0 || scale_in_words(number, decimals, &whole)) {
        set_decimal(result, whole, -decimals);
        return;
    }
    expand_word(number->significand, number->exponent, result);
    larva_round_digits(result, result->point + decimals);
}

void larva_significant_digits(const struct binary *number, int32_t count, struct decimal *result) {
    result->negative = number->negative;
    if (number->significand == 0) {
        set_decimal(result, 0, 0);
        return;
    }
    // The top bit gives the place of the point, or the place before it.
    int32_t point = floor_log10_of_two_to(number->exponent + 63 - __builtin_clzll(number->significand), false) + 1;
    uint64_t whole;
    for (int32_t decimals = count - point; scale_in_words(number, decimals, &whole); decimals--) {
        if (larva_digit_count(whole) <= count) {
            set_decimal(result, whole, -decimals);
            return;
        }
    }
    expand_word(number->significand, number->exponent, result);
    larva_round_digits(result, count);
}
