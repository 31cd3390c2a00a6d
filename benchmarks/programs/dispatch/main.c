#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Step { uint32_t (*apply)(const struct Step *, uint32_t); uint32_t k; } Step;

static uint32_t add(const Step *s, uint32_t x) { return x + s->k; }
static uint32_t scale(const Step *s, uint32_t x) { return x * (s->k | 1); }
static uint32_t flip(const Step *s, uint32_t x) { return x ^ s->k; }
static uint32_t fold(const Step *s, uint32_t x) { return x ^ (x >> (s->k % 16 + 1)); }
static uint32_t negate(const Step *s, uint32_t x) { return s->k - x; }

int main(int argc, char **argv) {
    int count = atoi(argv[1]), rounds = atoi(argv[2]);
    uint32_t (*kinds[])(const Step *, uint32_t) = {add, scale, flip, fold, negate}, seed = 1, x = 0;
    Step **steps = malloc(count * sizeof *steps);
    for (int i = 0; i < count; i++) {
        seed = seed * 1664525 + 1013904223;
        steps[i] = malloc(sizeof(Step));
        *steps[i] = (Step){kinds[(seed >> 16) % 5], seed};
    }
    for (int round = 0; round < rounds; round++)
        for (int i = 0; i < count; i++) x = steps[i]->apply(steps[i], x);
    printf("%u\n", x);
}
