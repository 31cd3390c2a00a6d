// What compiled code and the runtime agree on in a threaded image. passes/heap/layout.py is the compiler's side.
#ifndef LARVA_HEAP_THREADS_H
#define LARVA_HEAP_THREADS_H

#include "../system/threads.h"

enum { CACHE_LINE = 128, THREAD_SIZE = 256 };

// Lies in the frame of a function that waits, for C or for the collector, and says where its references are.
typedef struct {
    void *top;
    uintptr_t registers[31];
} Suspension;

// Lies in the frame of a function that C has called, just above the frames that can hold a reference.
typedef struct Entry {
    struct Entry *outer;
    Suspension *outer_wait;  // the call to C that led here
} Entry;

// The rest of its THREAD_SIZE bytes belongs to the collector, and starts as zeros.
typedef struct Thread {
    char *cursor, *limit;    // as in `larva_heap`
    Suspension *waiting;     // NULL while it runs the image's code
    Suspension *stopped_in;  // what `waiting` was when the world stopped; it flickers if the thread tries to go on
    Entry *entry;            // the innermost
    struct Thread *next;
    bool is_taken;
} Thread;

extern struct __attribute__((aligned(CACHE_LINE))) world {
    uint32_t is_stopping;     // loops and recursion look at this, and call larva_poll
    uint32_t checks_returns;  // code that is back from C looks at this, and calls larva_resume
} larva_world;

extern Thread *larva_threads;

Thread *larva_enter(Entry *entry);
void larva_leave(Entry *entry, Thread *thread);
// NULL if it has never entered.
Thread *larva_current_thread(void);
void larva_save_registers(Suspension *suspension);
void larva_resume(Suspension *suspension, Thread *thread);
void larva_poll(void);

// A collection may happen while a thread waits for the lock. Only its holder may stop the world.
void larva_lock_heap(Thread *thread);
void larva_unlock_heap(void);
void larva_stop_world(Thread *self);
void larva_restart_world(void);

#endif
