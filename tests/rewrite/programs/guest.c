// Code to inject: it has text, read-only data, data and bss, and uses the binary's symbols and its imports.
int printf(const char *format, ...);
int twice(int n);
extern int limit;
extern volatile int hidden;
extern void absent(void) __attribute__((weak));

static const char *const words[] = {"zero", "one", "two", "three"};
int next = 7;
int (*volatile stored)(int) = twice;
char zeros[100000];

__attribute__((constructor)) static void construct(void) { next += zeros[99999] + *(volatile char *)zeros + 1; }

void begin(int count, char **arguments) {
    printf("begin %s %s %d %d\n", words[count], arguments[1], next, absent == 0);
    limit += hidden++;
}

void through_pointer(void) { printf("stored %d\n", stored(4)); }

void on_twice(int n) { printf("on_twice %d\n", n); }

void on_many(int a, int b, int c, int d, int e, int f, int g, int h, double x) {
    printf("on_many %d %d %d %d %d %d %d %d %.1f\n", a, b, c, d, e, f, g, h, x);
}

void clobber(void) {
    __asm__ volatile(".irp r, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11; xor %%\\r, %%\\r; .endr\n"
                     "pxor %%xmm9, %%xmm9" ::: "memory");
    printf("clobbered\n");
}
