#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct Link { long long value; struct Link *next; } Link;

int main(int argc, char **argv) {
    int slots = atoi(argv[1]), rounds = atoi(argv[2]);
    Link **table = calloc(slots, sizeof *table);
    uint32_t seed = 1;
    long long total = 0;
    for (int round = 0; round < rounds; round++) {
        int slot = ((seed = seed * 1664525 + 1013904223) >> 8) % slots;
        for (Link *at = table[slot], *next; at; at = next) {
            total += at->value, next = at->next;
            free(at);
        }
        Link *chain = NULL;
        for (int i = 0; i < 4; i++) {
            Link *link = malloc(sizeof *link);
            *link = (Link){round + i, chain};
            chain = link;
        }
        table[slot] = chain;
    }
    printf("%lld\n", total);
}
