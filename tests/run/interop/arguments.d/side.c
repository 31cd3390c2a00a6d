#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

int64_t widen(int8_t a, uint8_t b, int16_t c, uint16_t d, int32_t e, uint32_t f, int64_t g, bool h, uint8_t i) {
    return (int64_t)a + b + c + d + e + f + g + h + i;
}

uint8_t narrow(int32_t number) { return (uint8_t)number; }
int8_t narrow_signed(int32_t number) { return (int8_t)number; }
bool is_odd(uint64_t number) { return number & 1; }
uint8_t darkest(void) { return 200; }

double blend(float a, double b, int c, float d, double e, double f, double g, double h, double i, float j, double k) {
    return a + b + c + d + e + f + g + h + i + j + k;
}

int byte_sum(const uint8_t *text) {
    int sum = text ? 0 : -1;
    while (text && *text) sum += *text++;
    return sum;
}

int unit_sum(const uint16_t *text) {
    int sum = text ? 0 : -1;
    while (text && *text) sum += *text++;
    return sum;
}

uint8_t overwrite(uint8_t *text) { return text[0]++; }

bool same_text(const char *a, const char *b) {
    while (*a && *a == *b) a++, b++;
    return *a == *b;
}

static char *put(char *into, int64_t number) {
    if (number < 0) *into++ = '-', number = -number;
    if (number >= 10) into = put(into, number / 10);
    *into++ = (char)('0' + number % 10);
    return into;
}

// Writes an int for `i`, a 64-bit integer for `l`, ten times a double for `d`, and text for `s`.
int describe(char *start, const char *pattern, ...) {
    char *into = start;
    va_list rest;
    va_start(rest, pattern);
    for (; *pattern; pattern++, *into++ = ',') {
        if (*pattern == 'i') into = put(into, va_arg(rest, int));
        if (*pattern == 'l') into = put(into, va_arg(rest, int64_t));
        if (*pattern == 'd') into = put(into, (int)(10 * va_arg(rest, double)));
        if (*pattern == 's')
            for (const char *text = va_arg(rest, const char *); *text;) *into++ = *text++;
    }
    va_end(rest);
    *into = 0;
    return (int)(into - start);
}
