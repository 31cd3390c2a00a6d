// What System.Threading is built on, as far as it is the same on every system. None of it needs the collector.
#include "system/threads.h"

// All are sequentially consistent. `add` gives the new value, and the exchanges give the old.
#define ATOMICS(T, bits)                                                                                             \
    T larva_atomic_load##bits(T *place) { return __atomic_load_n(place, __ATOMIC_SEQ_CST); }                         \
    T larva_atomic_add##bits(T *place, T amount) { return __atomic_add_fetch(place, amount, __ATOMIC_SEQ_CST); }     \
    T larva_atomic_exchange##bits(T *place, T value) { return __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST); } \
    T larva_atomic_compare_exchange##bits(T *place, T value, T expected) {                                           \
        __atomic_compare_exchange_n(place, &expected, value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);             \
        return expected;                                                                                             \
    }

ATOMICS(int32_t, 32)
ATOMICS(int64_t, 64)

void larva_spin(int32_t count) {
    while (count-- > 0) relax();
}

#if LARVA_THREADED
void larva_lock_slowly(uint32_t *word) {
    for (int spins = 0; spins < 100; spins++) {
        relax();
        if (__atomic_load_n(word, __ATOMIC_RELAXED) == LOCK_FREE && try_lock(word)) return;
    }
    while (__atomic_exchange_n(word, LOCK_AWAITED, __ATOMIC_ACQUIRE) != LOCK_FREE)
        larva_thread_wait(word, LOCK_AWAITED, -1);
}
#endif

static int32_t latest_id = !LARVA_THREADED;

int32_t larva_thread_new_id(void) {
    larva_thread_id();
    return larva_atomic_add32(&latest_id, 1);
}

#if LARVA_THREADED
int32_t larva_thread_id(void) {
    intptr_t id = (intptr_t)larva_local(LOCAL_ID);
    if (!id) larva_set_local(LOCAL_ID, (void *)(id = larva_atomic_add32(&latest_id, 1)), NULL);
    return (int32_t)id;
}

typedef struct {
    void (*work)(void *argument);
    void *argument;
    intptr_t id;
} Start;

static void begin(void *given) {
    Start start = *(Start *)given;
    larva_native_free(given);
    larva_set_local(LOCAL_ID, (void *)start.id, NULL);
    larva_run_guarded(start.work, start.argument);
}

int32_t larva_thread_start(void (*work)(void *argument), void *argument, int32_t id) {
    Start *start = larva_native_allocate(sizeof *start);
    if (!start) larva_panic("out of memory", NULL);
    *start = (Start){work, argument, id};
    // The first fence takes Linux some milliseconds, unless the process still has only one thread.
    if (id == 2 && larva_can_fence_threads()) larva_fence_threads();
    int32_t error = larva_spawn(begin, start);
    if (error) larva_native_free(start);
    return error;
}
#else
int32_t larva_thread_id(void) { return 1; }
#endif
