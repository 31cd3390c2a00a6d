#include <stdarg.h>
#include <stdint.h>

typedef struct { double x, y, z; } Vec3;
typedef struct { int64_t a, b; } Pair;
typedef struct { int8_t a, b; double c; } Mixed;
typedef struct { int32_t a, b; } Small;
typedef struct { int64_t a, b, c; } Triple;
typedef struct { int32_t items[5]; } Five;
typedef struct { uint8_t bytes[3]; } Odd;
typedef struct { Small inner; float weight; } Nested;
typedef union { uint32_t bits; float number; } Word;
#pragma pack(push, 1)
typedef struct { uint8_t kind; uint32_t length; } Packed;
#pragma pack(pop)

double dot(Vec3 v, double x, double y, double z) { return v.x * x + v.y * y + v.z * z; }

int64_t after_five(int64_t a, int64_t b, int64_t c, int64_t d, int64_t e, Pair pair, int64_t last) {
    return a + b + c + d + e + pair.a + pair.b + last;
}

Mixed bump(Mixed mixed) { return (Mixed){mixed.a + 1, mixed.b + 1, mixed.c + 1}; }
Small swap(Small small) { return (Small){small.b, small.a}; }
Odd reverse(Odd odd) { return (Odd){{odd.bytes[2], odd.bytes[1], odd.bytes[0]}}; }
Nested weigh(Nested nested) { return (Nested){nested.inner, (nested.inner.a + nested.inner.b) / 2.0f}; }
Packed stretch(Packed packed) { return (Packed){packed.kind, packed.length * 2}; }
Word negate(Word word) { return (Word){.bits = word.bits ^ 0x80000000}; }

Triple rotate(Triple triple) {
    volatile Triple *given = &triple;
    Triple result;
    ((volatile Triple *)&result)->a = given->b;
    result.b = given->c;
    result.c = given->a;
    given->a = -1;
    return result;
}

int64_t call_back(Triple (*callback)(Triple)) {
    Triple given = {1, 2, 3}, result = callback(given);
    return result.a * 1000 + result.b * 100 + result.c * 10 + given.a;
}

static Five count_from(int32_t first) { return (Five){{first, first + 1, first + 2, first + 3, first + 4}}; }
Five (*counter(void))(int32_t) { return count_from; }

Vec3 scaled(Vec3 v, Mixed by);
double use_export(void) { return dot(scaled((Vec3){1, 2, 3}, (Mixed){2, 3, 0.5}), 100, 10, 1); }

int64_t sum_pairs(int count, ...) {
    int64_t sum = 0;
    va_list rest;
    va_start(rest, count);
    while (count--) {
        Pair pair = va_arg(rest, Pair);
        sum += pair.a * pair.b;
    }
    va_end(rest);
    return sum;
}
