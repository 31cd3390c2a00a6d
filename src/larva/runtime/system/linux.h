// The system calls under posix.c, made without a C library. Each gives minus the error on failure.
#include "system.h"

#ifdef __x86_64__
enum {
    SYS_read = 0, SYS_write = 1, SYS_mmap = 9, SYS_mprotect = 10, SYS_munmap = 11, SYS_rt_sigaction = 13,
    SYS_ioctl = 16, SYS_madvise = 28, SYS_sysinfo = 99, SYS_sigaltstack = 131, SYS_futex = 202,
    SYS_sched_getaffinity = 204, SYS_clock_gettime = 228, SYS_exit_group = 231, SYS_ppoll = 271,
    SYS_nanosleep = 35, SYS_membarrier = 324, SYS_sched_yield = 24,
};

INLINE long call3(long number, long a, long b, long c) {
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
    return number;
}

INLINE long call4(long number, long a, long b, long c, long d) {
    register long r10 __asm__("r10") = d;
    __asm__ volatile("syscall" : "+a"(number) : "D"(a), "S"(b), "d"(c), "r"(r10) : "rcx", "r11", "memory");
    return number;
}

INLINE long call6(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

INLINE uintptr_t interrupted_stack_pointer(void *context) { return ((uintptr_t *)context)[20]; }
#define CLOCK_SYMBOL "__vdso_clock_gettime"

#else
enum {
    SYS_ioctl = 29, SYS_read = 63, SYS_write = 64, SYS_ppoll = 73, SYS_exit_group = 94, SYS_futex = 98,
    SYS_clock_gettime = 113, SYS_sched_getaffinity = 123, SYS_sigaltstack = 132, SYS_rt_sigaction = 134,
    SYS_sysinfo = 179, SYS_munmap = 215, SYS_mmap = 222, SYS_mprotect = 226, SYS_madvise = 233,
    SYS_nanosleep = 101, SYS_membarrier = 283, SYS_sched_yield = 124,
};

INLINE long call6(long number, long a, long b, long c, long d, long e, long f) {
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b, x2 __asm__("x2") = c;
    register long x3 __asm__("x3") = d, x4 __asm__("x4") = e, x5 __asm__("x5") = f;
    __asm__ volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5) : "memory");
    return x0;
}

INLINE long call4(long number, long a, long b, long c, long d) { return call6(number, a, b, c, d, 0, 0); }
INLINE long call3(long number, long a, long b, long c) { return call6(number, a, b, c, 0, 0, 0); }

INLINE uintptr_t interrupted_stack_pointer(void *context) { return ((uintptr_t *)context)[54]; }
#define CLOCK_SYMBOL "__kernel_clock_gettime"
#endif

enum { EAGAIN = 11, CLOCK_MONOTONIC = 1, MAP_PRIVATE_ANONYMOUS = 0x22 };

INLINE long sys_read(int file, void *into, size_t count) { return call3(SYS_read, file, (long)into, count); }
INLINE long sys_write(int file, const void *bytes, size_t count) { return call3(SYS_write, file, (long)bytes, count); }
INLINE void sys_poll(void *request) { call4(SYS_ppoll, (long)request, 1, 0, 0); }
INLINE long sys_mprotect(void *start, size_t size, int mode) { return call3(SYS_mprotect, (long)start, size, mode); }
INLINE void sys_munmap(void *start, size_t size) { call3(SYS_munmap, (long)start, size, 0); }

INLINE long sys_mmap(void *start, size_t size, int access, int flags) {
    return call6(SYS_mmap, (long)start, size, access, flags, -1, 0);
}

INLINE bool sys_isatty(int file) {
    enum { TCGETS = 0x5401 };
    char settings[64];
    return call3(SYS_ioctl, file, TCGETS, (long)settings) == 0;
}

INLINE bool sys_discard(void *start, size_t size) {
    enum { MADV_DONTNEED = 4 };
    return call3(SYS_madvise, (long)start, size, MADV_DONTNEED) == 0;
}

INLINE void sys_prefer_huge_pages(void *start, size_t size) {
    enum { MADV_HUGEPAGE = 14 };
    call3(SYS_madvise, (long)start, size, MADV_HUGEPAGE);
}

INLINE size_t sys_memory_size(void) {
    struct {
        unsigned long uptime, loads[3], ram, free_ram, shared_ram, buffer_ram, swap, free_swap, processes, high[2];
        uint32_t unit;
    } info;
    return call3(SYS_sysinfo, (long)&info, 0, 0) ? SIZE_MAX : (info.ram + info.swap) * info.unit;
}

INLINE int sys_processor_count(void) {
    uint64_t mask[128];
    long size = call3(SYS_sched_getaffinity, 0, sizeof mask, (long)mask);
    int count = 0;
    for (long i = 0; i < size / 8; i++)
        for (uint64_t bits = mask[i]; bits; bits &= bits - 1) count++;
    return count;
}

INLINE uintptr_t fault_address(void *info) { return ((uintptr_t *)info)[2]; }

// Sets the stack on which this thread handles a fault; NULL for none.
INLINE void sys_set_fault_stack(void *stack, size_t size) {
    enum { SS_DISABLE = 2 };
    call3(SYS_sigaltstack, (long)(long[]){(long)stack, stack ? 0 : SS_DISABLE, size}, 0, 0);
}

INLINE void sys_catch_faults(void (*handler)(int, void *, void *)) {
    // The handler never returns, but x86-64 insists on the flag that says how it would.
    enum { SIGSEGV = 11, SA_SIGINFO = 4, SA_RESTORER = 0x04000000, SA_ONSTACK = 0x08000000 };
    long action[] = {(long)handler, SA_SIGINFO | SA_RESTORER | SA_ONSTACK, 0, 0};
    call4(SYS_rt_sigaction, SIGSEGV, (long)action, 0, 8);
}

INLINE void sys_nanosleep(int64_t duration[2]) { call3(SYS_nanosleep, (long)duration, 0, 0); }

enum { MEMBARRIER_QUERY = 0, MEMBARRIER_PRIVATE_EXPEDITED = 8, MEMBARRIER_REGISTER_PRIVATE_EXPEDITED = 16 };

INLINE bool sys_can_fence_threads(void) {
    long commands = call3(SYS_membarrier, MEMBARRIER_QUERY, 0, 0);
    return commands > 0 && commands & MEMBARRIER_PRIVATE_EXPEDITED;
}

INLINE void sys_fence_threads(void) {
    call3(SYS_membarrier, MEMBARRIER_REGISTER_PRIVATE_EXPEDITED, 0, 0);
    if (call3(SYS_membarrier, MEMBARRIER_PRIVATE_EXPEDITED, 0, 0)) larva_panic("cannot stop the other threads", NULL);
}

#if LARVA_LIBC
extern char **environ;
_Noreturn void exit(int code);
int clock_gettime(int clock, int64_t time[2]);

INLINE char **sys_environment(char **arguments) { return (void)arguments, environ; }

#else
INLINE char **sys_environment(char **arguments) {
    while (*arguments++) {}
    return arguments;
}

INLINE _Noreturn void exit(int code) {
    call3(SYS_exit_group, code, 0, 0);
    __builtin_unreachable();
}

// Finds a function in the shared object that the kernel maps into every process, or gives NULL.
INLINE void *find_in_vdso(char **environment, const char *name) {
    enum { AT_SYSINFO_EHDR = 33, PT_DYNAMIC = 2, DT_HASH = 4, DT_STRTAB = 5, DT_SYMTAB = 6 };
    struct pair { uint64_t key, value; };
    struct segment { uint32_t type, flags; uint64_t offset, address, rest[4]; };
    struct symbol { uint32_t name, kind; uint64_t address, size; };

    while (*environment++) {}
    char *image = NULL;
    for (struct pair *entry = (struct pair *)environment; entry->key; entry++)
        if (entry->key == AT_SYSINFO_EHDR) image = (char *)entry->value;
    if (!image) return NULL;

    struct segment *segments = (struct segment *)(image + *(uint64_t *)(image + 32));
    uint64_t tables[DT_SYMTAB + 1] = {0};
    for (int i = 0; i < *(uint16_t *)(image + 56); i++) {
        if (segments[i].type != PT_DYNAMIC || segments[i].offset != segments[i].address) continue;
        for (struct pair *entry = (struct pair *)(image + segments[i].offset); entry->key; entry++)
            if (entry->key <= DT_SYMTAB) tables[entry->key] = entry->value;
    }
    if (!tables[DT_HASH]) return NULL;

    struct symbol *symbols = (struct symbol *)(image + tables[DT_SYMTAB]);
    for (uint32_t i = 0; i < ((uint32_t *)(image + tables[DT_HASH]))[1]; i++) {
        const char *candidate = image + tables[DT_STRTAB] + symbols[i].name;
        for (size_t at = 0; candidate[at] == name[at]; at++)
            if (!name[at]) return image + symbols[i].address;
    }
    return NULL;
}

INLINE void clock_gettime(int clock, int64_t time[2]) {
    static bool searched;
    static int (*without_system_call)(int, int64_t *);
    if (!searched) without_system_call = find_in_vdso(larva_environment_entries(), CLOCK_SYMBOL);
    searched = true;
    if (!without_system_call || without_system_call(clock, time)) call3(SYS_clock_gettime, clock, (long)time, 0);
}
#endif
