// The C library's memory functions, which compilers call by themselves. Short runs are the common case: each is
// covered by two or four pieces that may overlap, without a loop.
#include "larva.h"

#ifdef _WIN32
#define REPLACEABLE
#else
#define REPLACEABLE __attribute__((weak))
#endif
#define UNALIGNED __attribute__((aligned(1), may_alias))

typedef uint32_t UNALIGNED Four;
typedef uint64_t UNALIGNED Eight;
typedef uint8_t __attribute__((vector_size(16))) UNALIGNED Sixteen;

// From this size on, the processor's or the engine's own block instruction wins.
enum { BULK_SIZE = sizeof(void *) == 4 ? 256 : 2048 };

#define AT(Type, address) (*(Type *)(address))
#define COPY_ENDS(Type)                                                                                                \
    do {                                                                                                               \
        Type first = AT(Type, from), last = AT(Type, from + count - sizeof(Type));                                     \
        AT(Type, to) = first;                                                                                          \
        AT(Type, to + count - sizeof(Type)) = last;                                                                    \
    } while (0)

typedef struct {
    Sixteen low, high;
} UNALIGNED ThirtyTwo;

INLINE ThirtyTwo load_pair(const uint8_t *from) { return (ThirtyTwo){AT(Sixteen, from), AT(Sixteen, from + 16)}; }

INLINE void store_pair(uint8_t *to, ThirtyTwo pair) {
    AT(Sixteen, to) = pair.low;
    AT(Sixteen, to + 16) = pair.high;
}

INLINE bool copy_in_bulk(uint8_t *to, const uint8_t *from, size_t count) {
#if defined(__wasm__)
    __builtin_memmove(to, from, count);
    return true;
#elif defined(__x86_64__)
    if ((size_t)(to - from) < count || (size_t)(from - to) < count) return false;
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(count) : : "memory");
    return true;
#else
    return (void)to, (void)from, (void)count, false;
#endif
}

REPLACEABLE void *memmove(void *target, const void *source, size_t count) {
    uint8_t *to = target;
    const uint8_t *from = source;
    if (count <= 16) {
        if (count >= 8) {
            COPY_ENDS(Eight);
        } else if (count >= 4) {
            COPY_ENDS(Four);
        } else if (count) {
            uint8_t middle = from[count / 2];
            COPY_ENDS(uint8_t);
            to[count / 2] = middle;
        }
    } else if (count <= 32) {
        COPY_ENDS(Sixteen);
    } else if (count < BULK_SIZE || !copy_in_bulk(to, from, count)) {
        ThirtyTwo first = load_pair(from), last = load_pair(from + count - 32);
        if ((size_t)(to - from) >= count) {
#pragma nounroll
            for (size_t at = 32; at + 32 < count; at += 32) store_pair(to + at, load_pair(from + at));
        } else {
#pragma nounroll
            for (size_t end = count - 32; end > 32; end -= 32) store_pair(to + end - 32, load_pair(from + end - 32));
        }
        store_pair(to, first);
        store_pair(to + count - 32, last);
    }
    return target;
}

#ifdef _WIN32
void *memcpy(void *restrict to, const void *restrict from, size_t count) { return memmove(to, from, count); }
#else
REPLACEABLE __attribute__((alias("memmove"))) void *memcpy(void *restrict to, const void *restrict from, size_t count);
#endif

INLINE bool fill_in_bulk(uint8_t *to, int byte, size_t count) {
#if defined(__wasm__)
    __builtin_memset(to, byte, count);
    return true;
#elif defined(__x86_64__)
    __asm__ volatile("rep stosb" : "+D"(to), "+c"(count) : "a"(byte) : "memory");
    return true;
#else
    return (void)to, (void)byte, (void)count, false;
#endif
}

REPLACEABLE void *memset(void *target, int byte, size_t count) {
    uint8_t *to = target;
    uint64_t word = (uint8_t)byte * 0x0101010101010101u;
    Sixteen vector = (Sixteen){0} + (uint8_t)byte;
    if (count <= 16) {
        if (count >= 8)
            AT(Eight, to) = AT(Eight, to + count - 8) = word;
        else if (count >= 4)
            AT(Four, to) = AT(Four, to + count - 4) = (uint32_t)word;
        else if (count)
            to[0] = to[count / 2] = to[count - 1] = (uint8_t)byte;
    } else if (count <= 32) {
        AT(Sixteen, to) = AT(Sixteen, to + count - 16) = vector;
    } else if (count < BULK_SIZE || !fill_in_bulk(to, byte, count)) {
#pragma nounroll
        for (size_t at = 0; at + 32 < count; at += 32) store_pair(to + at, (ThirtyTwo){vector, vector});
        store_pair(to + count - 32, (ThirtyTwo){vector, vector});
    }
    return target;
}

INLINE int order_of(uint64_t a, uint64_t b) {
    a = __builtin_bswap64(a), b = __builtin_bswap64(b);
    return (a > b) - (a < b);
}

REPLACEABLE int memcmp(const void *left, const void *right, size_t count) {
    const uint8_t *a = left, *b = right;
    if (count >= 8) {
        size_t at = 0;
        while (at + 8 < count && AT(Eight, a + at) == AT(Eight, b + at)) at += 8;
        if (at + 8 > count) at = count - 8;
        return order_of(AT(Eight, a + at), AT(Eight, b + at));
    }
    if (count >= 4)
        return order_of(AT(Four, a) | (uint64_t)AT(Four, a + count - 4) << 32,
                        AT(Four, b) | (uint64_t)AT(Four, b + count - 4) << 32);
    if (!count) return 0;
    return (a[0] << 16 | a[count / 2] << 8 | a[count - 1]) - (b[0] << 16 | b[count / 2] << 8 | b[count - 1]);
}

REPLACEABLE int bcmp(const void *left, const void *right, size_t count) { return memcmp(left, right, count); }

REPLACEABLE void *memchr(const void *bytes, int sought, size_t count) {
    for (const uint8_t *at = bytes; count--; at++)
        if (*at == (uint8_t)sought) return (void *)at;
    return NULL;
}

REPLACEABLE size_t strlen(const char *text) {
    size_t length = 0;
    while (text[length]) length++;
    return length;
}
