// Compares runs of bytes. A run's last load overlaps the one before it, so nothing outside the run is read.
#include "text.h"
#include "words.h"

int64_t larva_common_prefix(const uint8_t *a, const uint8_t *b, int64_t count) {
    if (count >= LANES) {
        for (int64_t at = 0, last = count - LANES;; at = at + LANES < last ? at + LANES : last) {
            uint32_t different = equal_lanes(load_vector(a + at), load_vector(b + at)) ^ 0xFFFF;
            if (different)
                return at + __builtin_ctz(different);
            if (at == last)
                return count;
        }
    }
    if (count >= 8) {
        uint64_t head = load64(a) ^ load64(b), tail = load64(a + count - 8) ^ load64(b + count - 8);
        return head ? __builtin_ctzll(head) >> 3 : tail ? count - 8 + (__builtin_ctzll(tail) >> 3) : count;
    }
    if (count >= 4) {
        uint32_t head = load32(a) ^ load32(b), tail = load32(a + count - 4) ^ load32(b + count - 4);
        return head ? __builtin_ctz(head) >> 3 : tail ? count - 4 + (__builtin_ctz(tail) >> 3) : count;
    }
    int64_t same = 0;
    while (same < count && a[same] == b[same])
        same++;
    return same;
}

int32_t larva_equal_bytes(const uint8_t *a, const uint8_t *b, int64_t count) {
    if (count > 16)
        return a == b || larva_common_prefix(a, b, count) == count;
    if (count >= 8)
        return ((load64(a) ^ load64(b)) | (load64(a + count - 8) ^ load64(b + count - 8))) == 0;
    if (count >= 4)
        return ((load32(a) ^ load32(b)) | (load32(a + count - 4) ^ load32(b + count - 4))) == 0;
    return count == 0 || load_short(a, (int32_t)count) == load_short(b, (int32_t)count);
}
