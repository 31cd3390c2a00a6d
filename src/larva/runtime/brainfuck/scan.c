// Finds the next cell that is 0, a window of 64 bytes at a time.
//
// `pattern` has a bit for the first byte of each cell in the window that counts, and `step` is the distance to the next
// window. Going right a window starts with the cell to test first; going left it ends with it.
#include "brainfuck.h"

enum { WINDOW = 64 };

#ifdef __aarch64__
#include <arm_neon.h>

// A bit for each byte of the window that is 0.
INLINE uint64_t zero_bytes(const uint8_t *window) {
    const uint8x16_t weights = {1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128};
    uint8x16_t bits[4];
    for (int part = 0; part < 4; part++) bits[part] = vceqzq_u8(vld1q_u8(window + 16 * part)) & weights;
    uint8x16_t sums = vpaddq_u8(vpaddq_u8(bits[0], bits[1]), vpaddq_u8(bits[2], bits[3]));
    return vgetq_lane_u64(vreinterpretq_u64_u8(vpaddq_u8(sums, sums)), 0);
}
#else
typedef uint8_t Bytes __attribute__((ext_vector_type(WINDOW), aligned(1)));
typedef bool Bits __attribute__((ext_vector_type(WINDOW)));

// A bit for each byte of the window that is 0.
INLINE uint64_t zero_bytes(const uint8_t *window) {
    return __builtin_bit_cast(uint64_t, __builtin_convertvector(*(const Bytes *)window == 0, Bits));
}
#endif

INLINE uint8_t *scan(uint8_t *cell, uint64_t pattern, intptr_t step, int cell_size, bool leftwards) {
    uint8_t *window = leftwards ? cell + cell_size - WINDOW : cell;
    for (;; window += leftwards ? -step : step) {
        check_on_tape(window);
        check_on_tape(window + WINDOW - 1);
        uint64_t zeros = zero_bytes(window);
        if (cell_size >= 2) zeros &= zeros >> 1;
        if (cell_size >= 4) zeros &= zeros >> 2;
        zeros &= pattern;
        if (zeros) return window + (leftwards ? 63 - __builtin_clzll(zeros) : __builtin_ctzll(zeros));
    }
}

typedef uint8_t *Scan(uint8_t *cell, uint64_t pattern, int32_t step);

#define SCAN(name, attributes, ...)                                           \
    attributes uint8_t *name(uint8_t *cell, uint64_t pattern, int32_t step) { \
        return scan(cell, pattern, step, __VA_ARGS__);                        \
    }

#ifdef __x86_64__
#include <cpuid.h>

static COLD bool has_avx2(void) {
    unsigned a, b, c, d, saved;
    __cpuid(1, a, b, c, d);
    if (!(c & bit_OSXSAVE)) return false;
    __asm__("xgetbv" : "=a"(saved), "=d"(d) : "c"(0));
    __cpuid_count(7, 0, a, b, c, d);
    return (saved & 6) == 6 && b & bit_AVX2 && b & bit_BMI;
}

// The first call chooses the version for all later ones.
#define DEFINE(name, ...)                                                               \
    SCAN(name##_sse2, static, __VA_ARGS__)                                              \
    SCAN(name##_avx2, static __attribute__((target("avx2,bmi"))), __VA_ARGS__)          \
    static Scan name##_choose, *name##_chosen = name##_choose;                          \
    static uint8_t *name##_choose(uint8_t *cell, uint64_t pattern, int32_t step) {      \
        name##_chosen = has_avx2() ? name##_avx2 : name##_sse2;                         \
        return name##_chosen(cell, pattern, step);                                      \
    }                                                                                   \
    uint8_t *name(uint8_t *cell, uint64_t pattern, int32_t step) { return name##_chosen(cell, pattern, step); }
#else
#define DEFINE(name, ...) SCAN(name, , __VA_ARGS__)
#endif

DEFINE(larva_bf_scan_right8, 1, false)
DEFINE(larva_bf_scan_right16, 2, false)
DEFINE(larva_bf_scan_right32, 4, false)
DEFINE(larva_bf_scan_left8, 1, true)
DEFINE(larva_bf_scan_left16, 2, true)
DEFINE(larva_bf_scan_left32, 4, true)
