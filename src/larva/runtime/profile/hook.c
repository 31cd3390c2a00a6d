// Calls a hook with the arguments of the function being entered, and leaves every register and flag as it was.
#include <cpuid.h>

#include "system.h"

enum { STACK_ARGUMENTS = 16, HAS_XSAVE = 1, LACKS_XSAVE = 2 };

LINKED void larva_fill_pointers(void);

__attribute__((used)) static uint8_t xsave_support;

// `from` is where the function's stack arguments would be. Nothing says how many there are, and the stack may end.
__attribute__((used)) static void prepare(volatile uint64_t *to, const uint64_t *from) {
    larva_fill_pointers();
    if (!xsave_support) {
        unsigned a, b, c, d;
        __cpuid(1, a, b, c, d);
        xsave_support = c & bit_OSXSAVE ? HAS_XSAVE : LACKS_XSAVE;
    }
    for (int i = 0; i < STACK_ARGUMENTS; i++) {
        if ((uintptr_t)(from + i) % PAGE < sizeof *from && !is_readable(from + i)) break;
        to[i] = from[i];
    }
}

// Entered with the hook in `rax`. Above the return address lie the function's `rax`, its red zone, its own return
// address and its stack arguments. The frame holds a copy of those arguments (128 bytes), then the x87, SSE, AVX and
// AVX-512 state (mask 0xe7: 2688 bytes, with a header at 512 that must start as zeros).
__attribute__((naked)) void larva_call_hook(void) {
    __asm__("push %rbp\n"
            "mov %rsp, %rbp\n"
            "pushf\n"
            "cld\n"
            ".irp saved, rax, rdi, rsi, rdx, rcx, r8, r9, r10, r11\n"
            "push %\\saved\n"
            ".endr\n"
            "sub $128 + 2688, %rsp\n"
            "and $-64, %rsp\n"
            "mov %rsp, %rdi\n"
            "lea 24 + 128 + 8(%rbp), %rsi\n"
            "call prepare\n"

            "cmpb $1, xsave_support(%rip)\n"
            "jne 1f\n"
            ".irp word, 0, 1, 2, 3, 4, 5, 6, 7\n"
            "movq $0, 128 + 512 + 8 * \\word(%rsp)\n"
            ".endr\n"
            "mov $0xe7, %eax\n"
            "xor %edx, %edx\n"
            "xsave64 128(%rsp)\n"
            "jmp 2f\n"
            "1: fxsave64 128(%rsp)\n"

            "2: mov 16(%rbp), %rax\n"
            "mov -24(%rbp), %rdi\n"
            "mov -32(%rbp), %rsi\n"
            "mov -40(%rbp), %rdx\n"
            "mov -48(%rbp), %rcx\n"
            "mov -56(%rbp), %r8\n"
            "mov -64(%rbp), %r9\n"
            "call *-16(%rbp)\n"

            "cmpb $1, xsave_support(%rip)\n"
            "jne 3f\n"
            "mov $0xe7, %eax\n"
            "xor %edx, %edx\n"
            "xrstor64 128(%rsp)\n"
            "jmp 4f\n"
            "3: fxrstor64 128(%rsp)\n"

            "4: lea -80(%rbp), %rsp\n"
            ".irp saved, r11, r10, r9, r8, rcx, rdx, rsi, rdi, rax\n"
            "pop %\\saved\n"
            ".endr\n"
            "popf\n"
            "pop %rbp\n"
            "ret\n");
}
