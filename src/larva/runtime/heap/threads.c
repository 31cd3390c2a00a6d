// The threads that run this image's code, and how one of them stops the others.
//
// A thread counts as stopped while its `waiting` is set: outside the image, in a call to C, or parked here. It clears
// that and then looks at `larva_world`; the stopper writes `larva_world` and then looks at `waiting`. So one of them
// sees the other, given a fence on each side. Compiled x86-64 code leaves its fence out, and the stopper makes up for
// it by interrupting the other processors.
#include "threads.h"

_Static_assert(sizeof(Suspension) == 256 && sizeof(Entry) == 16, "compiled code sets this much aside");

struct world larva_world;
Thread *larva_threads;

// Guards the heap and the list of threads. Only its holder stops the world.
static uint32_t heap_lock;
static bool needs_fence;
// A count, since a flag that one restart cleared would miss a thread that falls asleep only in the next stop.
static uint32_t sleepers;

// What a thread waits in while none of the image's frames is on its stack.
static Suspension outside;

enum { SPINS = 1000 };  // some tens of microseconds

#ifdef __x86_64__
enum { IS_X64 = true };
#else
enum { IS_X64 = false };
#endif

// A record outlasts its thread, and the next one goes on allocating where it left off. This takes no lock, since
// Windows calls it after ending the other threads at the exit.
static void release(void *thread) { __atomic_store_n(&((Thread *)thread)->is_taken, false, __ATOMIC_RELEASE); }

// Exit handlers may call back, or wait for a thread that wants to collect.
static void abandon_frames(void) {
    Thread *thread = larva_current_thread();
    if (thread && !thread->waiting) larva_leave(&(Entry){NULL, &outside}, thread);
}

static NOINLINE COLD Thread *attach(void) {
    larva_on_last_call = abandon_frames;
    larva_thread_id();
    lock(&heap_lock);
    Thread *thread = larva_threads;
    if (!thread && IS_X64) larva_world.checks_returns = !(needs_fence = larva_can_fence_threads());
    while (thread && __atomic_load_n(&thread->is_taken, __ATOMIC_ACQUIRE)) thread = thread->next;
    if (!thread) {
        char *memory = larva_native_allocate(THREAD_SIZE + CACHE_LINE);
        if (!memory) larva_panic("out of memory", NULL);
        thread = (Thread *)(memory + -(uintptr_t)memory % CACHE_LINE);
        thread->next = larva_threads;
        larva_threads = thread;
    }
    thread->waiting = &outside;
    thread->entry = NULL;
    thread->is_taken = true;
    unlock(&heap_lock);
    larva_set_local(LOCAL_THREAD, thread, release);
    return thread;
}

Thread *larva_current_thread(void) { return larva_local(LOCAL_THREAD); }

static bool is_stopping(void) { return __atomic_load_n(&larva_world.is_stopping, __ATOMIC_SEQ_CST); }

// Most stops are over sooner than a sleeping thread could be woken. Yielding instead would, on a busy machine, give
// away a whole time slice at each stop.
static void wait_for_restart(void) {
    for (int spins = 0; spins < SPINS && is_stopping(); spins++) relax();
    while (is_stopping()) {
        __atomic_fetch_add(&sleepers, 1, __ATOMIC_SEQ_CST);
        larva_thread_wait(&larva_world.is_stopping, true, -1);
        __atomic_fetch_sub(&sleepers, 1, __ATOMIC_SEQ_CST);
    }
}

void larva_resume(Suspension *suspension, Thread *thread) {
    for (;;) {
        __atomic_store_n(&thread->waiting, NULL, __ATOMIC_SEQ_CST);
        if (!is_stopping()) return;
        __atomic_store_n(&thread->waiting, suspension, __ATOMIC_RELEASE);
        wait_for_restart();
    }
}

Thread *larva_enter(Entry *entry) {
    Thread *thread = larva_current_thread();
    if (UNLIKELY(!thread)) thread = attach();
    Suspension *outer = thread->waiting;
    __atomic_store_n(&thread->waiting, NULL, IS_X64 ? __ATOMIC_RELEASE : __ATOMIC_SEQ_CST);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (UNLIKELY(__atomic_load_n(&larva_world.checks_returns, __ATOMIC_SEQ_CST))) larva_resume(outer, thread);
    *entry = (Entry){thread->entry, outer};
    thread->entry = entry;
    return thread;
}

void larva_leave(Entry *entry, Thread *thread) {
    thread->entry = entry->outer;
    __atomic_store_n(&thread->waiting, entry->outer_wait, __ATOMIC_RELEASE);
}

// Code that only computes is called from C without an entry, and is nobody's concern.
void larva_poll(void) {
    Thread *thread = larva_current_thread();
    if (!thread || thread->waiting) return;
    Suspension here = {0};
    larva_save_registers(&here);
    larva_resume(&here, thread);
}

static NOINLINE void wait_for_heap(Thread *thread) {
    Suspension here = {0};
    larva_save_registers(&here);
    __atomic_store_n(&thread->waiting, &here, __ATOMIC_RELEASE);
    wait_for_restart();
    lock(&heap_lock);
    __atomic_store_n(&thread->waiting, NULL, __ATOMIC_RELAXED);
}

void larva_lock_heap(Thread *thread) {
    if (!try_lock(&heap_lock)) wait_for_heap(thread);
}

void larva_unlock_heap(void) { unlock(&heap_lock); }

void larva_stop_world(Thread *self) {
    self->stopped_in = NULL;
    if (!larva_threads->next) return;
    __atomic_store_n(&larva_world.is_stopping, true, __ATOMIC_SEQ_CST);
    __atomic_store_n(&larva_world.checks_returns, true, __ATOMIC_SEQ_CST);
    if (needs_fence) larva_fence_threads();
    for (Thread *other = larva_threads; other; other = other->next) {
        if (other == self) continue;
        for (size_t tries = 0; !(other->stopped_in = __atomic_load_n(&other->waiting, __ATOMIC_SEQ_CST)); tries++)
            (tries < SPINS ? relax : larva_nap)();
    }
}

void larva_restart_world(void) {
    __atomic_store_n(&larva_world.checks_returns, IS_X64 && !needs_fence, __ATOMIC_SEQ_CST);
    __atomic_store_n(&larva_world.is_stopping, false, __ATOMIC_SEQ_CST);
    if (__atomic_load_n(&sleepers, __ATOMIC_SEQ_CST)) larva_thread_wake(&larva_world.is_stopping, true);
}

// C code may keep the registers that calls preserve where no collector looks.
__attribute__((naked)) void larva_save_registers(__attribute__((unused)) Suspension *suspension) {
#if defined(_WIN32)
    __asm__("mov %rsp, (%rcx); mov %rbx, 8(%rcx); mov %rbp, 16(%rcx); mov %rsi, 24(%rcx); mov %rdi, 32(%rcx);"
            "mov %r12, 40(%rcx); mov %r13, 48(%rcx); mov %r14, 56(%rcx); mov %r15, 64(%rcx);"
            "movups %xmm6, 80(%rcx); movups %xmm7, 96(%rcx); movups %xmm8, 112(%rcx); movups %xmm9, 128(%rcx);"
            "movups %xmm10, 144(%rcx); movups %xmm11, 160(%rcx); movups %xmm12, 176(%rcx); movups %xmm13, 192(%rcx);"
            "movups %xmm14, 208(%rcx); movups %xmm15, 224(%rcx); ret");
#elif defined(__x86_64__)
    __asm__("mov %rsp, (%rdi); mov %rbx, 8(%rdi); mov %rbp, 16(%rdi); mov %r12, 24(%rdi); mov %r13, 32(%rdi);"
            "mov %r14, 40(%rdi); mov %r15, 48(%rdi); ret");
#else
    __asm__("mov x1, sp\n stp x1, x29, [x0]\n stp x19, x20, [x0, 16]\n stp x21, x22, [x0, 32]\n"
            "stp x23, x24, [x0, 48]\n stp x25, x26, [x0, 64]\n stp x27, x28, [x0, 80]\n stp d8, d9, [x0, 96]\n"
            "stp d10, d11, [x0, 112]\n stp d12, d13, [x0, 128]\n stp d14, d15, [x0, 144]\n ret");
#endif
}
