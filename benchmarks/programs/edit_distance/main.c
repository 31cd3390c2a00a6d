#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint8_t *letters(int length, uint32_t seed) {
    uint8_t *text = malloc(length);
    for (int i = 0; i < length; i++) text[i] = (seed = seed * 1664525 + 1013904223) >> 30;
    return text;
}

static int min(int a, int b) { return a < b ? a : b; }

int main(int argc, char **argv) {
    int length = atoi(argv[1]);
    uint8_t *a = letters(length, 1), *b = letters(length, 2);
    int *previous = calloc(length + 1, sizeof(int)), *current = calloc(length + 1, sizeof(int));
    for (int j = 0; j <= length; j++) previous[j] = j;
    for (int i = 1; i <= length; i++) {
        current[0] = i;
        for (int j = 1; j <= length; j++)
            current[j] = min(previous[j - 1] + (a[i - 1] != b[j - 1]), min(previous[j], current[j - 1]) + 1);
        int *spare = previous;
        previous = current, current = spare;
    }
    printf("%d\n", previous[length]);
}
