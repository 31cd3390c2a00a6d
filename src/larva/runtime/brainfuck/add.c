// The second half of a loop such as `[->>]`, once a scan has found where it ends.
#include "brainfuck.h"

typedef uint8_t Bytes __attribute__((vector_size(16), aligned(1)));
typedef uint64_t Words __attribute__((vector_size(16)));

// Adds the eight bytes of `amounts`, over and over, to those from `from` up to `to`. Up to 16 more are touched.
void larva_bf_add(uint8_t *from, uint8_t *to, uint64_t amounts) {
    const Bytes positions = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    Bytes added = (Bytes)(Words){amounts, amounts};
    for (; to - from > 16; from += 16) *(Bytes *)from += added;
    *(Bytes *)from += added & (Bytes)(positions < (uint8_t)(to - from));
}
