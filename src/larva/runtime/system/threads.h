// Threads, as each operating system's file and threading.c offer them. Times are in milliseconds; -1 is for ever.
#ifndef LARVA_THREADS_H
#define LARVA_THREADS_H

#include "system.h"

#ifndef LARVA_THREADED
#define LARVA_THREADED 0
#endif

// Sleeps if `*word` is `expected`, until a wake or the timeout. May also return for no reason.
void larva_thread_wait(uint32_t *word, uint32_t expected, int32_t timeout);
void larva_thread_wake(uint32_t *word, bool all);
void larva_thread_yield(void);

// The first thread has the number 1.
int32_t larva_thread_id(void);
// A number for a thread that is yet to start.
int32_t larva_thread_new_id(void);

// The rest is for threaded images only.

// Runs `work` on a new thread that nobody joins. Gives an error, or 0.
int32_t larva_spawn(void (*work)(void *argument), void *argument);
// The same, for the program's own code: a stack overflow there is a panic, and the thread has the given number.
int32_t larva_thread_start(void (*work)(void *argument), void *argument, int32_t id);
// Lets the calling thread survive a stack overflow for long enough to report it.
void larva_run_guarded(void (*work)(void *argument), void *argument);

// If set, called by the thread that is about to end the process.
extern void (*larva_on_last_call)(void);

// Words that each thread has its own copy of, NULL at first. The system keeps them: thread-local variables need a C
// library on Windows. A slot's `release` is the same at each call, and gets the value when a thread ends.
enum local { LOCAL_THREAD, LOCAL_ID, LOCAL_VARIABLE, LOCAL_COUNT };
void *larva_local(enum local slot);
void larva_set_local(enum local slot, void *value, void (*release)(void *value));

// A lock that is not recursive, and starts as 0.
enum { LOCK_FREE, LOCK_HELD, LOCK_AWAITED };
void larva_lock_slowly(uint32_t *lock);

INLINE void relax(void) {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("isb");
#endif
}

INLINE bool try_lock(uint32_t *word) {
    return __atomic_compare_exchange_n(word, &(uint32_t){LOCK_FREE}, LOCK_HELD, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

INLINE void lock(uint32_t *word) {
    if (LARVA_THREADED && !try_lock(word)) larva_lock_slowly(word);
}

INLINE void unlock(uint32_t *word) {
    if (LARVA_THREADED && __atomic_exchange_n(word, LOCK_FREE, __ATOMIC_RELEASE) == LOCK_AWAITED)
        larva_thread_wake(word, false);
}

#endif
