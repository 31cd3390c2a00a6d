// What compilers rarely write: flags that cross blocks and calls, short-only branches, data among code, no room.
#include <stdio.h>

#define FUNCTION(name, body) \
    __asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ": .cfi_startproc\n" body \
            "\n.cfi_endproc\n.size " #name ", . - " #name); \
    long name(long, long)

// The second and third blocks read flags, overflow among them, and a value waits in the red zone meanwhile.
FUNCTION(order, "movq $7, -8(%rsp); cmp %rsi, %rdi; je 1f; jmp 3f; 3: jl 2f; mov -8(%rsp), %rax; ret\n"
                "1: xor %eax, %eax; ret; 2: mov -8(%rsp), %rax; neg %rax; ret");
FUNCTION(sets_flags, "cmp %rsi, %rdi; jmp 1f; 1: ret");
FUNCTION(reads_flags, "sete %al; ret");
FUNCTION(passes_flags, "call sets_flags; call reads_flags; movzbl %al, %eax; ret");
FUNCTION(looping, "xor %eax, %eax; mov %rdi, %rcx; jrcxz 2f; 1: add %rcx, %rax; loop 1b; 2: ret");
FUNCTION(counts_down, "dec %rdi; jnz counts_down; mov %rsi, %rax; ret");
FUNCTION(skips_lock, "mov %rsi, -8(%rsp); test %rdi, %rdi; je 1f; lock; 1: incq -8(%rsp); mov -8(%rsp), %rax; ret");
FUNCTION(runs_on, "lea 1(%rdi), %rdi");
FUNCTION(run_into, "lea (%rdi,%rsi), %rax; ret");
FUNCTION(holds_data, "mov 1f(%rip), %rax; ret; 1: .quad 0x9090909090909090");
FUNCTION(finds_itself, "call 1f; 1: pop %rax; lea finds_itself(%rip), %rdx; sub %rdx, %rax; ret");
FUNCTION(one_byte, "ret");
FUNCTION(three_bytes, "mov %edi, %eax; ret");
FUNCTION(roomy, "mov %rsi, %rax; .rept 20; inc %rax; .endr; ret");
// Its targets are computed, so that nothing but their position shows them.
FUNCTION(computed, "lea 1f(%rip), %rax; shl $4, %rdi; add %rdi, %rax; jmp *%rax; .p2align 4\n"
                   "1: mov $10, %eax; ret; .p2align 4; mov $20, %eax; ret; .p2align 4; mov $30, %eax; ret");

int main(void) {
    long (*volatile tight[])(long, long) = {one_byte, three_bytes, roomy};
    tight[0](0, 0);
    printf("%ld %ld %ld %ld\n", order(1, 2), order(2, 2), order(3, 2), order(1L << 63, 1));
    printf("%ld %ld %ld %ld\n", passes_flags(4, 4), passes_flags(4, 5), looping(0, 0), looping(10, 0));
    printf("%ld %ld %ld %ld\n", counts_down(50, 6), skips_lock(0, 1), skips_lock(1, 2), runs_on(1, 2));
    printf("%lx %ld %ld %ld\n", holds_data(0, 0), finds_itself(0, 0), tight[1](8, 0), tight[2](0, 1));
    printf("%ld %ld\n", computed(2, 0), computed(1, 0));
}
