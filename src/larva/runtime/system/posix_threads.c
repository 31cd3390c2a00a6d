// Linux and macOS: threads. Waiting needs no C library, so a program that only sleeps or locks does without one.
#include "threads.h"

#ifdef __APPLE__
#include "macos.h"

int __ulock_wait(uint32_t operation, void *word, uint64_t expected, uint32_t microseconds);
int __ulock_wake(uint32_t operation, void *word, uint64_t unused);
int sched_yield(void);
enum { COMPARE_AND_WAIT = 1, WAKE_ALL = 0x100, NO_ERRNO = 0x1000000, LONGEST_WAIT = 1000000 };
typedef unsigned long Key;

void larva_thread_wait(uint32_t *word, uint32_t expected, int32_t timeout) {
    uint32_t microseconds = timeout < 0 ? 0 : (timeout < LONGEST_WAIT ? timeout : LONGEST_WAIT) * 1000;
    if (timeout) __ulock_wait(COMPARE_AND_WAIT | NO_ERRNO, word, expected, microseconds);
}

void larva_thread_wake(uint32_t *word, bool all) {
    __ulock_wake(COMPARE_AND_WAIT | NO_ERRNO | all * WAKE_ALL, word, 0);
}

void larva_thread_yield(void) { sched_yield(); }

#else
#include "linux.h"

enum { FUTEX_WAIT_PRIVATE = 128, FUTEX_WAKE_PRIVATE = 129 };
typedef unsigned Key;

void larva_thread_wait(uint32_t *word, uint32_t expected, int32_t timeout) {
    int64_t duration[] = {timeout / 1000, timeout % 1000 * 1000000};
    call4(SYS_futex, (long)word, FUTEX_WAIT_PRIVATE, expected, timeout < 0 ? 0 : (long)duration);
}

void larva_thread_wake(uint32_t *word, bool all) {
    call3(SYS_futex, (long)word, FUTEX_WAKE_PRIVATE, all ? INT32_MAX : 1);
}

void larva_thread_yield(void) { call3(SYS_sched_yield, 0, 0, 0); }
#endif

#if LARVA_THREADED
int pthread_attr_init(void *attributes);
int pthread_attr_destroy(void *attributes);
int pthread_attr_setstacksize(void *attributes, size_t size);
int pthread_create(void **thread, const void *attributes, void (*work)(void *), void *argument);
int pthread_detach(void *thread);
int pthread_key_create(Key *key, void (*release)(void *));
int pthread_key_delete(Key key);
void *pthread_getspecific(Key key);
int pthread_setspecific(Key key, const void *value);

int32_t larva_spawn(void (*work)(void *argument), void *argument) {
    uint64_t attributes[16];
    void *thread;
    pthread_attr_init(attributes);
    pthread_attr_setstacksize(attributes, 8 << 20);
    int error = pthread_create(&thread, attributes, work, argument);
    pthread_attr_destroy(attributes);
    if (!error) pthread_detach(thread);
    return error;
}

void larva_run_guarded(void (*work)(void *argument), void *argument) {
    char fault_stack[64 << 10];
    if (!LARVA_LIBRARY) sys_set_fault_stack(fault_stack, sizeof fault_stack);
    work(argument);
    if (!LARVA_LIBRARY) sys_set_fault_stack(NULL, sizeof fault_stack);
}

static Key keys[LOCAL_COUNT];  // each plus one, or 0

void *larva_local(enum local slot) {
    Key key = __atomic_load_n(&keys[slot], __ATOMIC_ACQUIRE);
    return key ? pthread_getspecific(key - 1) : NULL;
}

void larva_set_local(enum local slot, void *value, void (*release)(void *value)) {
    static uint32_t making;
    lock(&making);
    Key key = keys[slot] - 1;
    if (!keys[slot] && pthread_key_create(&key, release)) larva_panic("out of thread-local storage", NULL);
    __atomic_store_n(&keys[slot], key + 1, __ATOMIC_RELEASE);
    unlock(&making);
    if (pthread_setspecific(key, value)) larva_panic("out of memory", NULL);
}

#if LARVA_LIBRARY
// A thread that outlives the library must not call into it as it ends.
__attribute__((destructor)) static void forget_locals(void) {
    for (int slot = 0; slot < LOCAL_COUNT; slot++) {
        Key key = __atomic_exchange_n(&keys[slot], 0, __ATOMIC_ACQ_REL);
        if (key) pthread_key_delete(key - 1);
    }
}
#endif
#endif
