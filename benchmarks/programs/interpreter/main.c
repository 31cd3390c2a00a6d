#include <stdio.h>
#include <stdlib.h>

enum { PUSH, LOAD, STORE, ADD, MULTIPLY, HALVE, PARITY, LESS, JUMP, JUMP_IF_ZERO, STOP };

static long long run(const int *code, long long *variables) {
    long long stack[16];
    for (int top = 0, at = 0;;) {
        int instruction = code[at], operand = code[at + 1];
        at += 2;
        switch (instruction) {
        case PUSH: stack[top++] = operand; break;
        case LOAD: stack[top++] = variables[operand]; break;
        case STORE: variables[operand] = stack[--top]; break;
        case ADD: top--; stack[top - 1] += stack[top]; break;
        case MULTIPLY: top--; stack[top - 1] *= stack[top]; break;
        case HALVE: stack[top - 1] >>= 1; break;
        case PARITY: stack[top - 1] &= 1; break;
        case LESS: top--; stack[top - 1] = stack[top - 1] < stack[top]; break;
        case JUMP: at = operand * 2; break;
        case JUMP_IF_ZERO: if (stack[--top] == 0) at = operand * 2; break;
        default: return variables[operand];
        }
    }
}

int main(int argc, char **argv) {
    int code[] = {
        1, 0, 0, atoi(argv[1]), 7, 0, 9, 34, 1, 0, 2, 1, 0, 1, 1, 1, 7, 0, 9, 29, 1, 2, 0, 1, 3, 0, 2, 2, 1, 1, 6, 0, 9, 25,
        1, 1, 0, 3, 4, 0, 0, 1, 3, 0, 2, 1, 8, 6, 10, 0, 1, 1, 5, 0, 2, 1, 8, 6, 1, 0, 0, 1, 3, 0, 2, 0, 8, 0, 10, 2,
    };
    long long variables[3] = {0};
    printf("%lld\n", run(code, variables));
}
