// The exact decimal digits of a binary number of any format, by big-number arithmetic in base 10^9.
#include "numbers.h"

enum { LIMB = 1000000000, FIVES_PER_STEP = 13 };

// limbs = limbs * factor + carry, for a factor up to 2^32. Gives the new count.
static int32_t multiply_add(uint32_t *limbs, int32_t count, uint64_t factor, uint64_t carry) {
    for (int32_t i = 0; i < count; i++) {
        uint64_t product = limbs[i] * factor + carry;
        limbs[i] = (uint32_t)(product % LIMB);
        carry = product / LIMB;
    }
    for (; carry != 0; carry /= LIMB)
        limbs[count++] = (uint32_t)(carry % LIMB);
    return count;
}

void larva_expand(const uint32_t *significand, int32_t words, int32_t exponent, uint32_t *limbs,
                  struct decimal *result) {
    int32_t count = 0;
    while (words > 0)
        count = multiply_add(limbs, count, (uint64_t)1 << 32, significand[--words]);
    for (int32_t twos = exponent; twos > 0; twos -= 32)
        count = multiply_add(limbs, count, (uint64_t)1 << (twos < 32 ? twos : 32), 0);
    // Dividing by 2^n is multiplying by 5^n and moving the point n places.
    for (int32_t fives = -exponent; fives > 0; fives -= FIVES_PER_STEP) {
        int32_t step = fives < FIVES_PER_STEP ? fives : FIVES_PER_STEP;
        count = multiply_add(limbs, count, larva_small_powers[step] >> step, 0);
    }

    result->count = 0;
    for (int32_t i = count - 1; i >= 0; i--) {
        int32_t length = i == count - 1 ? larva_digit_count(limbs[i]) : LIMB_DIGITS;
        larva_put_digits(result->digits + result->count, length, limbs[i]);
        result->count += length;
    }
    result->point = result->count + (exponent < 0 ? exponent : 0);
    trim_zeros(result);
}
