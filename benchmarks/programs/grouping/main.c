#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct { int key, count, capacity, *items; } Group;

static Group *find(Group *slots, size_t size, int key) {
    for (size_t at = (key * 0x9E3779B97F4A7C15ull >> 32) & (size - 1);; at = (at + 1) & (size - 1))
        if (!slots[at].items || slots[at].key == key) return &slots[at];
}

int main(int argc, char **argv) {
    int count = atoi(argv[1]), rounds = atoi(argv[2]);
    uint32_t seed = 1;
    long long total = 0;
    for (int round = 0; round < rounds; round++) {
        size_t size = 16, used = 0;
        Group *slots = calloc(size, sizeof *slots);
        for (int i = 0; i < count; i++) {
            int key = (int)((seed = seed * 1664525 + 1013904223) >> 8) % (count / 8);
            Group *group = find(slots, size, key);
            if (!group->items) *group = (Group){key, 0, 4, malloc(4 * sizeof(int))}, used++;
            if (group->count == group->capacity) group->items = realloc(group->items, (group->capacity *= 2) * sizeof(int));
            group->items[group->count++] = i;
            if (used * 2 <= size) continue;
            Group *larger = calloc(size * 2, sizeof *larger);
            for (Group *old = slots; old < slots + size; old++)
                if (old->items) *find(larger, size * 2, old->key) = *old;
            free(slots);
            slots = larger, size *= 2;
        }
        for (Group *group = slots; group < slots + size; group++)
            if (group->items) total += (long long)group->count * group->items[0], free(group->items);
        free(slots);
    }
    printf("%lld\n", total);
}
