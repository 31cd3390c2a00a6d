// Compares the runtime's memory functions with byte loops, at every small size and overlap and at some large ones.
#include <stddef.h>

enum { SIZE = 9000 };
static volatile unsigned char actual[SIZE], expected[SIZE];

void *memmove(void *, const void *, size_t);
void *memcpy(void *, const void *, size_t);
void *memset(void *, int, size_t);
int memcmp(const void *, const void *, size_t);

// Volatile, so that the compiler calls them instead of working out the answers.
static void *(*volatile move)(void *, const void *, size_t) = memmove;
static void *(*volatile copy)(void *, const void *, size_t) = memcpy;
static void *(*volatile fill)(void *, int, size_t) = memset;
static int (*volatile compare)(const void *, const void *, size_t) = memcmp;

static unsigned char pattern(size_t at) { return (unsigned char)(at * 131 + at / 256); }

static void reset(size_t end) {
    for (size_t i = 0; i < end; i++) actual[i] = expected[i] = pattern(i);
}

static int differs(size_t end) {
    for (size_t i = 0; i < end; i++)
        if (actual[i] != expected[i]) return 1;
    return 0;
}

int count_faults(void) {
    static const size_t distances[] = {0, 1, 7, 16, 31, 33, 64, 200, 4200};
    unsigned char *bytes = (unsigned char *)actual;
    int faults = 0;
    for (size_t count = 0; count < 4200; count += count < 140 ? 1 : 409) {
        for (size_t i = 0; i < 2 * sizeof distances / sizeof *distances; i++) {
            size_t distance = distances[i / 2], end = 3 + distance + count + 40;
            size_t to = i % 2 ? 3 : 3 + distance, from = i % 2 ? 3 + distance : 3;
            reset(end);
            for (size_t at = 0; at < count; at++) expected[to + at] = pattern(from + at);
            faults += (distance >= count ? copy : move)(bytes + to, bytes + from, count) != bytes + to || differs(end);
        }
        reset(count + 40);
        for (size_t at = 0; at < count; at++) expected[5 + at] = 0xA5;
        faults += fill(bytes + 5, 0x1A5, count) != bytes + 5 || differs(count + 40);
        expected[5 + count] ^= 1;
        faults += compare(bytes + 5, (void *)(expected + 5), count) != 0;
        for (size_t at = count; at--;) {  // the first difference decides, whatever follows
            expected[5 + at] = at % 2 ? 0xA6 : 0x04;
            int order = compare(bytes + 5, (void *)(expected + 5), count);
            faults += at % 2 ? order >= 0 : order <= 0;
        }
    }
    return faults;
}
