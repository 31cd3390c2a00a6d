#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct { int key, order; } Entry;

static int compare(const void *left, const void *right) {
    const Entry *a = left, *b = right;
    return a->key != b->key ? a->key - b->key : a->order - b->order;
}

int main(int argc, char **argv) {
    int count = atoi(argv[1]);
    Entry *entries = malloc(count * sizeof *entries);
    uint32_t seed = 1;
    for (int i = 0; i < count; i++) entries[i] = (Entry){(seed = seed * 1664525 + 1013904223) >> 12, i};
    qsort(entries, count, sizeof *entries, compare);
    uint64_t hash = 0;
    for (int i = 0; i < count; i++) hash = hash * 31 + entries[i].order;
    printf("%" PRIu64 "\n", hash);
}
