// Counts one byte, or marks its places, a vector at a time.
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
    if (count >= LANES) { // the last vector overlaps the one before it
        uint32_t last = equal_lanes(load_vector(bytes + count - LANES), wanted);
        return total + __builtin_popcount(last >> (at + LANES - count));
    }
#pragma clang loop vectorize(disable) unroll(disable)
    for (; at < count; at++)
        total += bytes[at] == sought;
    return total;
}

uint64_t larva_byte_places(const uint8_t *bytes, int32_t count, uint32_t sought) {
    uint64_t places = 0;
    if (count < LANES) {
        for (int32_t i = 0; i < count; i++)
            places |= (uint64_t)(bytes[i] == sought) << i;
        return places;
    }
    // Four vectors always, which overlap as needed, so that nothing branches on the length.
    for (int32_t step = 0; step < 64; step += LANES) {
        int32_t at = step < count - LANES ? step : count - LANES;
        places |= (uint64_t)equal_lanes(load_vector(bytes + at), (uint8_t)sought) << at;
    }
    return places;
}
