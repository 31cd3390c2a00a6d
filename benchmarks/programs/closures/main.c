#include <stdio.h>
#include <stdlib.h>

typedef struct Closure { long long (*call)(struct Closure *, long long); long long k; struct Closure *first, *second; } Closure;

static long long add(Closure *c, long long x) { return x + c->k; }
static long long mix(Closure *c, long long x) { return x * 3 ^ c->k; }
static long long both(Closure *c, long long x) { return c->second->call(c->second, c->first->call(c->first, x)); }

static Closure *make(Closure value) {
    Closure *c = malloc(sizeof *c);
    *c = value;
    return c;
}

static Closure *step(long long k) { return make((Closure){k % 2 == 0 ? add : mix, k, NULL, NULL}); }

static void release(Closure *c) {
    if (c->first) release(c->first), release(c->second);
    free(c);
}

int main(int argc, char **argv) {
    long long total = 0;
    for (int round = 0, rounds = atoi(argv[1]); round < rounds; round++) {
        Closure *chain = step(round);
        for (int i = 1; i < 8 + round % 3; i++) chain = make((Closure){both, 0, chain, step(round + i)});
        total += chain->call(chain, round) & 0xFFFF;
        release(chain);
    }
    printf("%lld\n", total);
}
