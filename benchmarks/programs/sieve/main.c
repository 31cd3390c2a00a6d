#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

static int count_primes(int limit) {
    bool *composite = calloc(limit + 1, 1);
    for (int i = 2; i * i <= limit; i++)
        if (!composite[i])
            for (int multiple = i * i; multiple <= limit; multiple += i) composite[multiple] = true;
    int count = 0;
    for (int i = 2; i <= limit; i++)
        if (!composite[i]) count++;
    free(composite);
    return count;
}

int main(int argc, char **argv) {
    int limit = atoi(argv[1]), rounds = atoi(argv[2]);
    long long total = 0;
    for (int round = 0; round < rounds; round++) total += count_primes(limit + round);
    printf("%lld\n", total);
}
