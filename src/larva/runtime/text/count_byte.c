// Counts one byte, a vector at a time.
#include "text.h"
#include "words.h"

typedef uint16_t sum_vector __attribute__((ext_vector_type(LANES)));

int32_t larva_count_byte(const uint8_t *bytes, int32_t count, uint32_t sought) {
    byte_vector wanted = (uint8_t)sought;
    int32_t total = 0, at = 0;
    while (count - at >= LANES) {
        // An equal lane is -1. Each lane's tally is added to the total before it can overflow.
        byte_vector tallies = 0;
        for (int32_t round = 0; round < UINT8_MAX && count - at >= LANES; round++, at += LANES)
            tallies -= (byte_vector)(load_vector(bytes + at) == wanted);
        total += __builtin_reduce_add(__builtin_convertvector(tallies, sum_vector));
    }
#pragma clang loop vectorize(disable) unroll(disable)
    for (; at < count; at++)
        total += bytes[at] == sought;
    return total;
}
