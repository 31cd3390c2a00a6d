// Crossings between C and an image that C can call into. One thread at a time runs the image's code: it takes the lock
// on the way in, and gives it up on the way out and for each call to C. So calls may nest and come from any thread.
#include "heap.h"

_Static_assert(sizeof(Suspension) == 256, "compiled code sets this much aside");

// Until a second thread comes, the first one takes the lock with plain stores: atomic ones would cost several times as
// much as a short C call. The second thread ends that, and pays for the fence that the first leaves out.
static struct {
    uintptr_t favourite;  // or 0
    bool favourite_is_inside;
    bool is_held_as_favourite;
    enum { UNUSED, BIASED, SHARED } state;
} bias;

INLINE uintptr_t current_thread(void) {
    uintptr_t thread = 1;  // a program without the C library has no other, and macOS has no favourite
#if defined(_WIN32)
    __asm__("mov %%gs:0x30, %0" : "=r"(thread));
#elif defined(__linux__) && LARVA_LIBC
    thread = (uintptr_t)__builtin_thread_pointer();
#endif
    return thread;
}

static NOINLINE void lock_atomically(void) {
    larva_lock();
    if (bias.state == UNUSED) {
        bias.state = larva_can_fence_threads() ? BIASED : SHARED;
        if (bias.state == BIASED) __atomic_store_n(&bias.favourite, current_thread(), __ATOMIC_RELAXED);
    } else if (bias.state == BIASED) {
        bias.state = SHARED;
        __atomic_store_n(&bias.favourite, 0, __ATOMIC_SEQ_CST);
        larva_fence_threads();
        while (__atomic_load_n(&bias.favourite_is_inside, __ATOMIC_ACQUIRE)) larva_nap();
    }
    bias.is_held_as_favourite = false;
}

INLINE bool lock_as_favourite(void) {
    if (UNLIKELY(__atomic_load_n(&bias.favourite, __ATOMIC_RELAXED) != current_thread())) return false;
    __atomic_store_n(&bias.favourite_is_inside, true, __ATOMIC_RELAXED);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (LIKELY(__atomic_load_n(&bias.favourite, __ATOMIC_ACQUIRE))) return bias.is_held_as_favourite = true;
    __atomic_store_n(&bias.favourite_is_inside, false, __ATOMIC_RELEASE);
    return false;
}

INLINE void lock(void) {
    if (!lock_as_favourite()) lock_atomically();
}

INLINE void unlock(void) {
    larva_stack_base = NULL;
    if (LIKELY(bias.is_held_as_favourite)) __atomic_store_n(&bias.favourite_is_inside, false, __ATOMIC_RELEASE);
    else larva_unlock();
}

#if LARVA_LIBC
static int32_t (*earlier_exit_work)(int32_t code);

// Exit handlers may call back.
static int32_t unlock_for_exit(int32_t code) {
    if (earlier_exit_work) code = earlier_exit_work(code);
    if (larva_stack_base) unlock();
    return code;
}
#endif

void larva_enter(void *stack_base) {
    lock();
    larva_stack_base = stack_base;
#if LARVA_LIBC
    static bool entered_before;
    if (UNLIKELY(!entered_before)) earlier_exit_work = larva_before_exit, larva_before_exit = unlock_for_exit;
    entered_before = true;
#endif
}

void larva_leave(void) { unlock(); }

__attribute__((used)) void larva_finish_suspending(Suspension *suspension, void *top) {
    suspension->top = top;
    suspension->base = larva_stack_base;
    suspension->next = larva_suspensions;
    suspension->link = &larva_suspensions;
    if (suspension->next) suspension->next->link = &suspension->next;
    larva_suspensions = suspension;
    unlock();
}

#ifdef __APPLE__
#define FINISH "_larva_finish_suspending"
#else
#define FINISH "larva_finish_suspending"
#endif

// Records the registers that calls preserve, since the C code may keep them where no collector looks.
__attribute__((naked)) void larva_suspend(__attribute__((unused)) Suspension *suspension) {
#if defined(_WIN32)
    __asm__("mov %rbx, (%rcx); mov %rbp, 8(%rcx); mov %rsi, 16(%rcx); mov %rdi, 24(%rcx);"
            "mov %r12, 32(%rcx); mov %r13, 40(%rcx); mov %r14, 48(%rcx); mov %r15, 56(%rcx);"
            "movups %xmm6, 64(%rcx); movups %xmm7, 80(%rcx); movups %xmm8, 96(%rcx); movups %xmm9, 112(%rcx);"
            "movups %xmm10, 128(%rcx); movups %xmm11, 144(%rcx); movups %xmm12, 160(%rcx); movups %xmm13, 176(%rcx);"
            "movups %xmm14, 192(%rcx); movups %xmm15, 208(%rcx); mov %rsp, %rdx; jmp " FINISH);
#elif defined(__x86_64__)
    __asm__("mov %rbx, (%rdi); mov %rbp, 8(%rdi); mov %r12, 16(%rdi); mov %r13, 24(%rdi);"
            "mov %r14, 32(%rdi); mov %r15, 40(%rdi); mov %rsp, %rsi; jmp " FINISH);
#else
    __asm__("stp x19, x20, [x0]\n stp x21, x22, [x0, 16]\n stp x23, x24, [x0, 32]\n stp x25, x26, [x0, 48]\n"
            "stp x27, x28, [x0, 64]\n str x29, [x0, 80]\n stp d8, d9, [x0, 88]\n stp d10, d11, [x0, 104]\n"
            "stp d12, d13, [x0, 120]\n stp d14, d15, [x0, 136]\n mov x1, sp\n b " FINISH);
#endif
}

void larva_resume(Suspension *suspension) {
    lock();
    larva_stack_base = suspension->base;
    *suspension->link = suspension->next;
    if (suspension->next) suspension->next->link = suspension->link;
}
