// The four functions that a compiler calls even in freestanding code. Linked only if an injected object needs one.
#include <stddef.h>

#define REPLACEABLE __attribute__((weak, no_builtin))

REPLACEABLE void *memcpy(void *to, const void *from, size_t count) {
    void *next = to;
    __asm__ volatile("rep movsb" : "+D"(next), "+S"(from), "+c"(count) : : "memory");
    return to;
}

REPLACEABLE void *memset(void *to, int byte, size_t count) {
    void *next = to;
    __asm__ volatile("rep stosb" : "+D"(next), "+c"(count) : "a"(byte) : "memory");
    return to;
}

REPLACEABLE void *memmove(void *to, const void *from, size_t count) {
    unsigned char *target = to;
    const unsigned char *source = from;
    if (target < source) {
        for (size_t i = 0; i < count; i++) target[i] = source[i];
    } else {
        while (count--) target[count] = source[count];
    }
    return to;
}

REPLACEABLE int memcmp(const void *left, const void *right, size_t count) {
    const unsigned char *a = left, *b = right;
    for (size_t i = 0; i < count; i++) {
        if (a[i] != b[i]) return a[i] - b[i];
    }
    return 0;
}
