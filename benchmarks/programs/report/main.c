#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
    for (int i = 0, count = atoi(argv[1]); i < count; i++) printf("%8d %05d %.3f\n", i, i % 1000 * 7, i / 8.0);
}
