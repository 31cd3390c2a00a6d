#define _GNU_SOURCE
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct { char *word; uint64_t hash; int count; } Slot;

static Slot *find(Slot *slots, size_t size, const char *word, uint64_t hash) {
    for (size_t at = hash & (size - 1);; at = (at + 1) & (size - 1))
        if (!slots[at].word || (slots[at].hash == hash && !strcmp(slots[at].word, word))) return &slots[at];
}

int main(void) {
    size_t size = 16, used = 0, capacity = 0;
    Slot *slots = calloc(size, sizeof *slots);
    char *line = NULL;
    int most = 0;
    for (ssize_t length; (length = getline(&line, &capacity, stdin)) > 0;) {
        line[length - 1] = 0;
        for (char *rest = line, *word; (word = strsep(&rest, " "));) {
            uint64_t hash = 0xCBF29CE484222325;
            for (char *c = word; *c; c++) hash = (hash ^ (uint8_t)*c) * 0x100000001B3;
            Slot *slot = find(slots, size, word, hash);
            if (!slot->word) *slot = (Slot){strdup(word), hash, 0}, used++;
            if (++slot->count > most) most = slot->count;
            if (used * 2 <= size) continue;
            Slot *larger = calloc(size * 2, sizeof *larger);
            for (Slot *old = slots; old < slots + size; old++)
                if (old->word) *find(larger, size * 2, old->word, old->hash) = *old;
            free(slots);
            slots = larger, size *= 2;
        }
    }
    printf("%zu %d\n", used, most);
}
