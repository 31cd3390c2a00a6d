// CALL(name, arguments...) makes a POSIX call that gives minus the error on failure: on Linux straight to the kernel,
// on macOS through libSystem.
#include "services.h"

#ifdef __APPLE__
#include "macos.h"

#define CALL(name, ...) or_error(name(__VA_ARGS__))
#define PER_SYSTEM(on_linux, on_macos) on_macos
int close(int file);

#else
#include "linux.h"

#define CALL(name, ...) CALL_WITH_SIX(NUMBER_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define CALL_WITH_SIX(number, a, b, c, d, e, f, ...) \
    call6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
#define PER_SYSTEM(on_linux, on_macos) on_linux

#ifdef __x86_64__
#define NUMBER(name, on_x64, on_arm64) NUMBER_##name = on_x64
#else
#define NUMBER(name, on_x64, on_arm64) NUMBER_##name = on_arm64
#endif

enum {
    NUMBER(accept4, 288, 242),   NUMBER(bind, 49, 200),        NUMBER(clone, 56, 220),      NUMBER(close, 3, 57),
    NUMBER(connect, 42, 203),    NUMBER(dup3, 292, 24),        NUMBER(execve, 59, 221),     NUMBER(exit, 60, 93),
    NUMBER(faccessat, 269, 48),  NUMBER(fcntl, 72, 25),        NUMBER(fstat, 5, 80),        NUMBER(fstatat, 262, 79),
    NUMBER(getdents64, 217, 61), NUMBER(getsockname, 51, 204), NUMBER(getsockopt, 55, 209), NUMBER(listen, 50, 201),
    NUMBER(lseek, 8, 62),        NUMBER(mkdirat, 258, 34),     NUMBER(openat, 257, 56),     NUMBER(pipe2, 293, 59),
    NUMBER(recvfrom, 45, 207),   NUMBER(sendto, 44, 206),      NUMBER(setsockopt, 54, 208), NUMBER(shutdown, 48, 210),
    NUMBER(socket, 41, 198),     NUMBER(unlinkat, 263, 35),    NUMBER(wait4, 61, 260),
};
#endif

enum { INTERRUPTED = 4, CURRENT_FOLDER = PER_SYSTEM(-100, -2), CLOSE_ON_EXEC = PER_SYSTEM(0x80000, 0x1000000) };
enum { F_SETFD = 2, FD_CLOEXEC = 1 };

// As CALL, but tries again for as long as a signal interrupts it.
#define CALL_PATIENTLY(...)              \
    ({                                   \
        long outcome;                    \
        do outcome = CALL(__VA_ARGS__);  \
        while (outcome == -INTERRUPTED); \
        outcome;                         \
    })

// The descriptor is gone even if the call was interrupted.
INLINE int32_t close_descriptor(int file) {
    long result = CALL(close, file);
    return result == -INTERRUPTED ? 0 : (int32_t)-result;
}
