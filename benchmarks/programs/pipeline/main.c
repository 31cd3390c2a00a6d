#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Stream {
    bool (*next)(struct Stream *, long long *);
    struct Stream *source;
    long long (*function)(long long, long long), at, context;
} Stream;

static bool range(Stream *s, long long *item) { return (*item = s->at++) < s->context; }

static bool where(Stream *s, long long *item) {
    while (s->source->next(s->source, item))
        if (s->function(*item, s->context)) return true;
    return false;
}

static bool map(Stream *s, long long *item) {
    if (!s->source->next(s->source, item)) return false;
    *item = s->function(*item, s->context);
    return true;
}

static Stream *make(Stream value) {
    Stream *s = malloc(sizeof *s);
    *s = value;
    return s;
}

static long long keep(long long n, long long round) { return (n + round) % 3 != 0; }
static long long convert(long long n, long long round) { return n * n + round; }

int main(int argc, char **argv) {
    long long total = 0, item;
    for (int round = 0, rounds = atoi(argv[1]); round < rounds; round++) {
        Stream *s = make((Stream){range, NULL, NULL, 0, 20 + round % 10});
        s = make((Stream){where, s, keep, 0, round});
        s = make((Stream){map, s, convert, 0, round});
        while (s->next(s, &item)) total += item;
        for (Stream *source; s; s = source) source = s->source, free(s);
    }
    printf("%lld\n", total);
}
