#include <stdio.h>
#include <stdlib.h>

static void multiply(const double *a, const double *b, double *product, int n) {
    for (int i = 0; i < n; i++)
        for (int k = 0; k < n; k++) {
            double factor = a[i * n + k];
            for (int j = 0; j < n; j++) product[i * n + j] += factor * b[k * n + j];
        }
}

int main(int argc, char **argv) {
    int n = atoi(argv[1]), rounds = atoi(argv[2]);
    double *a = calloc(n * n, sizeof *a), *b = calloc(n * n, sizeof *b), *product = calloc(n * n, sizeof *product), sum = 0;
    for (int i = 0; i < n * n; i++) a[i] = i % 7, b[i] = i % 5;
    for (int round = 0; round < rounds; round++) multiply(a, b, product, n);
    for (int i = 0; i < n * n; i++) sum += product[i];
    printf("%lld\n", (long long)sum);
}
