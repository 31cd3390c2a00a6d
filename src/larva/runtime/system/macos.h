// The calls under posix.c, made through libSystem. Each gives minus the error on failure.
#include "system.h"

int *__error(void);
char ***_NSGetEnviron(void);
long read(int file, void *into, size_t count);
long write(int file, const void *bytes, size_t count);
int poll(void *requests, unsigned count, int timeout);
int isatty(int file);
void *mmap(void *start, size_t size, int access, int flags, int file, int64_t offset);
int mprotect(void *start, size_t size, int access);
int munmap(void *start, size_t size);
long sysconf(int name);
int sigaltstack(const void *stack, void *previous);
int sigaction(int signal, const void *action, void *previous);
int nanosleep(const int64_t duration[2], int64_t *remainder);
int clock_gettime(int clock, int64_t time[2]);
_Noreturn void exit(int code);

// CLOCK_MONOTONIC itself counts whole microseconds; its raw variant does not.
enum { EAGAIN = 35, CLOCK_MONOTONIC = 4, MAP_PRIVATE_ANONYMOUS = 0x1002 };

INLINE long or_error(long result) { return result == -1 ? -*__error() : result; }

INLINE long sys_read(int file, void *into, size_t count) { return or_error(read(file, into, count)); }
INLINE long sys_write(int file, const void *bytes, size_t count) { return or_error(write(file, bytes, count)); }
INLINE void sys_poll(void *request) { poll(request, 1, -1); }
INLINE long sys_mprotect(void *start, size_t size, int access) { return or_error(mprotect(start, size, access)); }
INLINE void sys_munmap(void *start, size_t size) { munmap(start, size); }
INLINE bool sys_isatty(int file) { return isatty(file); }
INLINE void sys_prefer_huge_pages(void *start, size_t size) { (void)start, (void)size; }
INLINE bool sys_can_fence_threads(void) { return false; }
INLINE void sys_fence_threads(void) {}
INLINE void sys_nanosleep(int64_t duration[2]) { nanosleep(duration, NULL); }
INLINE char **sys_environment(char **arguments) { return (void)arguments, *_NSGetEnviron(); }

INLINE long sys_mmap(void *start, size_t size, int access, int flags) {
    return or_error((long)mmap(start, size, access, flags, -1, 0));
}

// No kind of madvise promises zeros here, but a fresh mapping does.
INLINE bool sys_discard(void *start, size_t size) {
    enum { READ_AND_WRITE = 3, MAP_FIXED = 0x10 };
    return sys_mmap(start, size, READ_AND_WRITE, MAP_PRIVATE_ANONYMOUS | MAP_FIXED) >= 0;
}

// Swap files grow on demand, so this is a guess.
INLINE size_t sys_memory_size(void) {
    enum { SC_PAGESIZE = 29, SC_PHYS_PAGES = 200 };
    long pages = sysconf(SC_PHYS_PAGES);
    return pages <= 0 ? SIZE_MAX : 4 * (size_t)pages * sysconf(SC_PAGESIZE);
}

INLINE int sys_processor_count(void) {
    enum { SC_NPROCESSORS_ONLN = 58 };
    return (int)sysconf(SC_NPROCESSORS_ONLN);
}

INLINE uintptr_t fault_address(void *info) { return ((uintptr_t *)info)[3]; }

INLINE uintptr_t interrupted_stack_pointer(void *context) {
    uintptr_t *machine_state = ((uintptr_t **)context)[6];
#ifdef __x86_64__
    return machine_state[9];
#else
    return machine_state[33];
#endif
}

INLINE void sys_set_fault_stack(void *stack, size_t size) {
    enum { SS_DISABLE = 4 };
    sigaltstack(&(struct { void *start; size_t size; int flags; }){stack, size, stack ? 0 : SS_DISABLE}, NULL);
}

INLINE void sys_catch_faults(void (*handler)(int, void *, void *)) {
    enum { SIGBUS = 10, SIGSEGV = 11, SA_ONSTACK = 1, SA_SIGINFO = 0x40 };
    struct { void (*handler)(int, void *, void *); int mask, flags; } action = {handler, 0, SA_ONSTACK | SA_SIGINFO};
    sigaction(SIGBUS, &action, NULL);
    sigaction(SIGSEGV, &action, NULL);
}
