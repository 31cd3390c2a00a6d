// A program to inject into.
#include <stdio.h>

int limit = 5;
static volatile int hidden = 40;

__attribute__((noipa)) int twice(int n) { return 2 * n; }

__attribute__((noipa)) double many(int a, int b, int c, int d, int e, int f, int g, int h, double x) {
    return a + b + c + d + e + f + g + h + x;
}

// Gives 0 if every register, the flags and a vector register come through the entry to `transparent` unchanged.
long changed_registers(void);
#define REGISTERS "rax, rbx, rcx, rdx, rsi, rdi, r8, r9, r10, r11"
__asm__(".text\n.globl transparent\n.type transparent, @function\n"
        "transparent: ret; .p2align 4; .size transparent, 1\n"
        "changed_registers: push %rbx; value = 100\n"
        ".irp r, " REGISTERS "; value = value + 1; mov $value, %\\r; .endr\n"
        "movq %rax, %xmm9; pushq $0xED7; popf; call transparent; pushf; cld\n"
        "value = 100; .irp r, " REGISTERS "; value = value + 1; sub $value, %\\r; or %\\r, %rax; .endr\n"
        "pop %rdx; xor $0xED7, %rdx; or %rdx, %rax; movq %xmm9, %rdx; sub $101, %rdx; or %rdx, %rax\n"
        "pop %rbx; ret\n");

int main(void) {
    printf("limit %d hidden %d\n", limit, hidden);
    printf("twice %d\n", twice(21));
    printf("many %.1f\n", many(1, 2, 3, 4, 5, 6, 7, 8, 0.5));
    printf("changed %ld\n", changed_registers());
}
