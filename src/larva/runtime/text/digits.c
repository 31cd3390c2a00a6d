// Decimal digits of a 64-bit word.
#include "numbers.h"

const uint64_t larva_small_powers[WORD_DIGITS] = {
    1u, 10u, 100u, 1000u, 10000u, 100000u, 1000000u, 10000000u, 100000000u, 1000000000u, 10000000000u, 100000000000u,
    1000000000000u, 10000000000000u, 100000000000000u, 1000000000000000u, 10000000000000000u, 100000000000000000u,
    1000000000000000000u, 10000000000000000000u,
};

int32_t larva_digit_count(uint64_t number) {
    number |= 1;
    int32_t estimate = floor_log10_of_two_to(64 - __builtin_clzll(number), false);
    return estimate + (number >= larva_small_powers[estimate]);
}

// The eight digits of a number below 10^8, the first in the low byte. Each step splits every part of the word in two.
static uint64_t eight_digits(uint32_t number) {
    uint64_t fours = number / 10000 | (uint64_t)(number % 10000) << 32;
    uint64_t hundreds = fours * 10486 >> 20 & 0x0000007F0000007F;
    uint64_t twos = hundreds | (fours - hundreds * 100) << 16;
    uint64_t tens = twos * 103 >> 10 & 0x000F000F000F000F;
    return tens | (twos - tens * 10) << 8 | 0x3030303030303030;
}

void larva_put_digits(uint8_t *into, int32_t count, uint64_t number) {
    if (count > 0 && count <= 2 && number < 100) {
        uint32_t tens = (uint32_t)number * 103 >> 10;
        into[0] = (uint8_t)('0' + tens);
        into[count - 1] = (uint8_t)('0' + number - tens * 10);
        return;
    }
    for (; count >= 8; number /= 100000000) {
        uint64_t digits = eight_digits((uint32_t)(number % 100000000));
        count -= 8;
        __builtin_memcpy(into + count, &digits, 8);
    }
    if (count == 0)
        return;
    // Stores that overlap write the rest without a loop.
    uint64_t digits = eight_digits((uint32_t)(number < 100000000 ? number : number % 100000000)) >> (64 - 8 * count);
    if (count >= 4) {
        uint32_t first = (uint32_t)digits, last = (uint32_t)(digits >> 8 * (count - 4));
        __builtin_memcpy(into, &first, 4);
        __builtin_memcpy(into + count - 4, &last, 4);
    } else {
        into[0] = (uint8_t)digits;
        into[count >> 1] = (uint8_t)(digits >> 8 * (count >> 1));
        into[count - 1] = (uint8_t)(digits >> 8 * (count - 1));
    }
}
