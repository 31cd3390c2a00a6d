// Unaligned words and vectors, and the full product of two words. Every target is little-endian.
#ifndef LARVA_TEXT_WORDS_H
#define LARVA_TEXT_WORDS_H

#include <stdbool.h>
#include <stdint.h>

enum { LANES = 16 };
typedef uint8_t byte_vector __attribute__((ext_vector_type(LANES)));
typedef bool lane_mask __attribute__((ext_vector_type(LANES)));

static inline uint32_t load32(const uint8_t *bytes) {
    uint32_t word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return word;
}

static inline uint64_t load64(const uint8_t *bytes) {
    uint64_t word;
    __builtin_memcpy(&word, bytes, sizeof word);
    return word;
}

static inline byte_vector load_vector(const uint8_t *bytes) {
    byte_vector vector;
    __builtin_memcpy(&vector, bytes, sizeof vector);
    return vector;
}

// One bit for each lane in which the two are equal.
static inline uint32_t equal_lanes(byte_vector a, byte_vector b) {
    return __builtin_bit_cast(uint16_t, __builtin_convertvector(a == b, lane_mask));
}

// Up to three bytes as one word, which tells apart any two runs of the same `count`, from 1 to 3.
static inline uint32_t load_short(const uint8_t *bytes, int32_t count) {
    return bytes[0] | (uint32_t)bytes[count >> 1] << 8 | (uint32_t)bytes[count - 1] << 16;
}

struct wide {
    uint64_t high, low;
};

static inline struct wide multiply_wide(uint64_t a, uint64_t b) {
#ifdef __wasm__
    // WebAssembly has no such instruction, and __int128 would call a helper.
    uint64_t lows = (a & 0xFFFFFFFF) * (b & 0xFFFFFFFF);
    uint64_t first = (a >> 32) * (b & 0xFFFFFFFF) + (lows >> 32);
    uint64_t second = (a & 0xFFFFFFFF) * (b >> 32) + (first & 0xFFFFFFFF);
    // Without this the optimiser sees the wide product in these steps, and calls the helper after all.
    __asm__("" : "+r"(first));
    return (struct wide){(a >> 32) * (b >> 32) + (first >> 32) + (second >> 32), a * b};
#else
    unsigned __int128 product = (unsigned __int128)a * b;
    return (struct wide){(uint64_t)(product >> 64), (uint64_t)product};
#endif
}

#endif
