#include <stdio.h>
#include <stdlib.h>

static void relax(int n, float source[n][n], float target[n][n]) {
    for (int y = 1; y < n - 1; y++)
        for (int x = 1; x < n - 1; x++)
            target[y][x] = 0.25f * (source[y - 1][x] + source[y + 1][x] + source[y][x - 1] + source[y][x + 1]);
}

int main(int argc, char **argv) {
    int n = atoi(argv[1]), rounds = atoi(argv[2]);
    float (*a)[n] = calloc(n, sizeof *a), (*b)[n] = calloc(n, sizeof *b);
    for (int y = 0; y < n; y++)
        for (int x = 0; x < n; x++) a[y][x] = b[y][x] = 1 + (x * 7 + y * 13) % 100;
    for (int round = 0; round < rounds; round++) relax(n, a, b), relax(n, b, a);
    printf("%.3f\n", a[n / 2][n / 3]);
}
