#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

typedef struct { int size; bool *columns, *rising, *falling; } Board;

static int solve(Board *b, int row) {
    if (row == b->size) return 1;
    int found = 0;
    for (int c = 0; c < b->size; c++) {
        if (b->columns[c] || b->rising[row + c] || b->falling[row - c + b->size]) continue;
        b->columns[c] = b->rising[row + c] = b->falling[row - c + b->size] = true;
        found += solve(b, row + 1);
        b->columns[c] = b->rising[row + c] = b->falling[row - c + b->size] = false;
    }
    return found;
}

int main(int argc, char **argv) {
    int size = atoi(argv[1]);
    Board board = {size, calloc(size, 1), calloc(2 * size, 1), calloc(2 * size, 1)};
    printf("%d\n", solve(&board, 0));
}
