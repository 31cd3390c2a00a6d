#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static jmp_buf handler;
static const char *volatile reason;
static long long total;

__attribute__((noinline)) static int descend(int depth, int n) {
    if (depth > 1) return descend(depth - 1, n) * 3 + depth;
    if (n % 8 != 0) reason = "refused", longjmp(handler, 1);
    return n % 100;
}

static void attempt(int n) {
    if (setjmp(handler)) total += strlen(reason);
    else total += descend(5, n);
}

int main(int argc, char **argv) {
    for (int n = 0, count = atoi(argv[1]); n < count; n++) attempt(n);
    printf("%lld\n", total);
}
