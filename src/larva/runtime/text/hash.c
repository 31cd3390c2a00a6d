// The hash of strings in tables: sixteen bytes to a multiplication, whose two halves are folded together.
#include "text.h"
#include "words.h"

// From the digits of pi. The two that meet the text are not valid UTF-8, so no short string cancels them.
static const uint64_t KEYS[] = {0x243F6A8885A308D3, 0x13198A2E03707344, 0xA4093822299F31D1, 0x082EFA98EC4E6C89};

static uint64_t fold(uint64_t a, uint64_t b) {
    struct wide product = multiply_wide(a, b);
    return product.high ^ product.low;
}

uint64_t larva_hash_bytes(const uint8_t *bytes, int32_t count) {
    const uint8_t *end = bytes + count;
    uint64_t state = KEYS[3], first = 0, second = 0;
    if (count > 16) {
        for (; end - bytes > 16; bytes += 16)
            state = fold(load64(bytes) ^ KEYS[0], load64(bytes + 8) ^ state);
        first = load64(end - 16);
        second = load64(end - 8);
    } else if (count >= 4) {
        // Four loads that overlap as needed cover 4 to 16 bytes without a branch on the length.
        int32_t inner = count >> 3 << 2;
        first = load32(bytes) | (uint64_t)load32(bytes + inner) << 32;
        second = load32(end - 4) | (uint64_t)load32(end - 4 - inner) << 32;
    } else if (count > 0) {
        first = load_short(bytes, count);
    }
    return fold(fold(first ^ KEYS[0], second ^ state) ^ KEYS[1], (uint64_t)count * 2 ^ KEYS[2]);
}
