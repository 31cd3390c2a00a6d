// Searches for one byte, a vector at a time. Nothing outside the run is read.
#include "text.h"
#include "words.h"

int32_t larva_find_byte(const uint8_t *bytes, int32_t count, uint32_t sought) {
    if (count < LANES) {
        for (int32_t i = 0; i < count; i++)
            if (bytes[i] == sought)
                return i;
        return -1;
    }
    byte_vector wanted = (uint8_t)sought;
    // The last vector overlaps the one before it.
    for (int32_t at = 0, last = count - LANES;; at = at + LANES < last ? at + LANES : last) {
        uint32_t found = equal_lanes(load_vector(bytes + at), wanted);
        if (found)
            return at + __builtin_ctz(found);
        if (at == last)
            return -1;
    }
}
