// Windows: threads.
#include "threads.h"
#include "win32.h"

#define NTDLL __declspec(dllimport)
NTDLL int32_t RtlWaitOnAddress(const void *word, const void *expected, size_t size, const int64_t *timeout);
NTDLL void RtlWakeAddressAll(const void *word);
NTDLL void RtlWakeAddressSingle(const void *word);
KERNEL32 int CloseHandle(void *handle);
KERNEL32 void *CreateThread(void *security, size_t stack, void (*work)(void *), void *argument, uint32_t flags,
                            void *id);
KERNEL32 uint32_t FlsAlloc(void (*release)(void *));
KERNEL32 int FlsFree(uint32_t key);
KERNEL32 void *FlsGetValue(uint32_t key);
KERNEL32 int FlsSetValue(uint32_t key, void *value);
KERNEL32 void SetLastError(uint32_t error);
KERNEL32 int SwitchToThread(void);

void larva_thread_wait(uint32_t *word, uint32_t expected, int32_t timeout) {
    int64_t ticks_from_now = (int64_t)timeout * -10000;
    RtlWaitOnAddress(word, &expected, sizeof expected, timeout < 0 ? NULL : &ticks_from_now);
}

void larva_thread_wake(uint32_t *word, bool all) { (all ? RtlWakeAddressAll : RtlWakeAddressSingle)(word); }

void larva_thread_yield(void) { SwitchToThread(); }

#if LARVA_THREADED
int32_t larva_spawn(void (*work)(void *argument), void *argument) {
    enum { STACK_SIZE_IS_A_RESERVATION = 0x10000 };
    void *thread = CreateThread(NULL, 8 << 20, work, argument, STACK_SIZE_IS_A_RESERVATION, NULL);
    if (!thread) return GetLastError();
    CloseHandle(thread);
    return 0;
}

void larva_run_guarded(void (*work)(void *argument), void *argument) {
    SetThreadStackGuarantee(&(uint32_t){ROOM_TO_PANIC});
    work(argument);
}

static uint32_t keys[LOCAL_COUNT];  // each plus one, or 0

// The program may be about to ask why a C function failed.
void *larva_local(enum local slot) {
    uint32_t key = __atomic_load_n(&keys[slot], __ATOMIC_ACQUIRE), error = GetLastError();
    void *value = key ? FlsGetValue(key - 1) : NULL;
    SetLastError(error);
    return value;
}

void larva_set_local(enum local slot, void *value, void (*release)(void *value)) {
    static uint32_t making;
    lock(&making);
    if (!keys[slot]) __atomic_store_n(&keys[slot], FlsAlloc(release) + 1, __ATOMIC_RELEASE);
    unlock(&making);
    if (!FlsSetValue(keys[slot] - 1, value)) larva_panic("out of thread-local storage", NULL);
}

void larva_forget_locals(void) {
    for (int slot = 0; slot < LOCAL_COUNT; slot++)
        if (keys[slot]) FlsFree(keys[slot] - 1);
}
#endif
