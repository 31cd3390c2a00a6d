// Every way that C transfers control, each a known number of times.
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define KEPT __attribute__((noipa))

static volatile int sink;
static jmp_buf escape;

KEPT void leaf(int n) { sink += n; }
KEPT int fibonacci(int n) { return sink = n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2); }
KEPT void tail(int n) { leaf(n); }
KEPT void pointed(int n) { sink ^= n; }
KEPT void handler(int number) { sink += number; }
KEPT void jumps_out(int n) { longjmp(escape, n); }
KEPT __attribute__((cold)) void rare(int n) { sink -= n; }
KEPT int compare(const void *a, const void *b) { return *(const int *)a - *(const int *)b; }

KEPT int chosen(int n) {
    switch (n) {
    case 0: leaf(1); return 3;
    case 1: return sink * 7;
    case 2: rare(2); return 9;
    case 3: sink++; __attribute__((fallthrough));
    case 4: return sink - 4;
    case 5: return sink / 3;
    case 6: return sink << 2;
    default: return -1;
    }
}

#define OPERATIONS(each) each(a, 1) each(b, 2) each(c, 3) each(d, 4) each(e, 5) each(f, 6) each(g, 7) each(h, 8)
#define BODY(label, n) label: total = total * 3 + n; NEXT;

KEPT unsigned by_pointers(const char *code) {
#define POINTER(label, n) &&label,
#define NEXT goto *labels[*code++ - '0']
    static void *const labels[] = {OPERATIONS(POINTER) &&end};
    unsigned total = 0;
    NEXT;
    OPERATIONS(BODY)
end:
    return total;
#undef NEXT
}

KEPT unsigned by_differences(const char *code) {
#define DIFFERENCE(label, n) &&label - &&a,
#define NEXT goto *(&&a + offsets[*code++ - '0'])
    static const int offsets[] = {OPERATIONS(DIFFERENCE) &&end - &&a};
    unsigned total = 0;
    NEXT;
    OPERATIONS(BODY)
end:
    return total;
}

int main(int count, char **arguments) {
    const char *ending = count > 1 ? arguments[1] : "";
    void (*volatile pointer)(int) = pointed;
    long total = fibonacci(15);
    for (int i = 0; i < 1000; i++) {
        tail(i);
        pointer(i);
        total += chosen(i % 8);
    }
    signal(SIGUSR1, handler);
    for (int i = 0; i < 3; i++) raise(SIGUSR1);
    int numbers[] = {2, 1};
    qsort(numbers, 2, sizeof *numbers, compare);
    printf("%ld %d %d\n", total, numbers[0], pointer == pointed);
    printf("%u %u\n", by_pointers("70615243338"), by_differences("01234567778"));
    volatile int round = setjmp(escape);
    if (round < 5) jumps_out(round + 1);

    fflush(stdout);
    if (!strcmp(ending, "_exit")) _exit(3);
    if (!strcmp(ending, "kill")) raise(SIGKILL);
    if (!strcmp(ending, "crash")) *(volatile int *)(long)(count - 2) = 0;
    if (!strcmp(ending, "wait")) getchar();
    return 0;
}
