// Linux x86-64 system calls. Injected code cannot count on a C library, and must not disturb its `errno`.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// Defined by the rewriter or its linker, so always near: no table lookup is needed to reach it.
#define LINKED extern __attribute__((visibility("hidden")))

enum {
    SYS_OPEN = 2, SYS_CLOSE = 3, SYS_FSTAT = 5, SYS_MMAP = 9, SYS_MPROTECT = 10, SYS_MUNMAP = 11,
    SYS_SIGPROCMASK = 14, SYS_PREAD = 17, SYS_PWRITE = 18, SYS_WRITEV = 20, SYS_SCHED_YIELD = 24, SYS_MREMAP = 25,
    SYS_MADVISE = 28, SYS_FCNTL = 72, SYS_FTRUNCATE = 77, SYS_GETCWD = 79, SYS_SIGTIMEDWAIT = 128, SYS_PRCTL = 157,
    SYS_ARCH_PRCTL = 158, SYS_GETTID = 186, SYS_TKILL = 200,
};
enum { ESRCH = 3, EAGAIN = 11, EACCES = 13, EFAULT = 14, EEXIST = 17 };
enum { PROT_READ = 1, PROT_WRITE = 2, PROT_EXEC = 4 };
enum { MAP_SHARED = 1, MAP_PRIVATE = 2, MAP_FIXED = 0x10, MAP_ANONYMOUS = 0x20, MAP_FIXED_NOREPLACE = 0x100000 };
enum { SIG_SETMASK = 2, PAGE = 4096 };

// Gives the result, or minus an error number.
static inline long system_call(long number, long a, long b, long c, long d, long e, long f) {
    register long r10 __asm__("r10") = d, r8 __asm__("r8") = e, r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

#define CALL_WITH_SIX(number, a, b, c, d, e, f, ...) \
    system_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define CALL(...) CALL_WITH_SIX(__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)

// The kernel reads the set before it looks at the (here invalid) operation.
static inline bool is_readable(const void *address) { return CALL(SYS_SIGPROCMASK, -1, address, 0, 8) != -EFAULT; }

// Follows a 32-bit distance that counts from its own address.
static inline char *reach(const int32_t *distance) { return (char *)((uintptr_t)distance + (uintptr_t)*distance); }
