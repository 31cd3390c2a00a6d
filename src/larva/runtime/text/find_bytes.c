// Searches for a run of bytes.
//
// A vector at a time, look for places where both the first and the last byte match, and compare only there. On
// repetitive text those comparisons could take quadratic time, so once they outweigh the progress a rolling hash takes
// over, as in the Rabin-Karp method.
#include "text.h"
#include "words.h"

static const uint64_t HASH_FACTOR = 0x9E3779B97F4A7C15;
enum { WORK_PER_BYTE = 8, FREE_WORK = 256 };

static int32_t find_by_hash(const uint8_t *bytes, int32_t at, int32_t last, const uint8_t *sought, int32_t length) {
    uint64_t wanted = 0, window = 0, leaving_factor = 1;
    for (int32_t i = 0; i < length; i++) {
        wanted = wanted * HASH_FACTOR + sought[i];
        window = window * HASH_FACTOR + bytes[at + i];
        leaving_factor *= HASH_FACTOR;
    }
    for (;; at++) {
        if (window == wanted && larva_equal_bytes(bytes + at, sought, length))
            return at;
        if (at == last)
            return -1;
        window = window * HASH_FACTOR + bytes[at + length] - bytes[at] * leaving_factor;
    }
}

int32_t larva_find_bytes(const uint8_t *bytes, int32_t count, const uint8_t *sought, int32_t length) {
    if (length <= 1)
        return length == 0 ? 0 : larva_find_byte(bytes, count, sought[0]);
    byte_vector firsts = sought[0], lasts = sought[length - 1];
    int32_t at = 0, last = count - length;
    for (int64_t work = 0; last - at >= LANES - 1; at += LANES) {
        if (work > (int64_t)at * WORK_PER_BYTE + FREE_WORK)
            return find_by_hash(bytes, at, last, sought, length);
        uint32_t likely = equal_lanes(load_vector(bytes + at), firsts) &
                          equal_lanes(load_vector(bytes + at + length - 1), lasts);
        for (; likely != 0; likely &= likely - 1) {
            int32_t place = at + __builtin_ctz(likely);
            int64_t same = larva_common_prefix(bytes + place, sought, length);
            if (same == length)
                return place;
            work += same;
        }
    }
    for (; at <= last; at++)
        if (bytes[at] == sought[0] && larva_equal_bytes(bytes + at, sought, length))
            return at;
    return -1;
}
