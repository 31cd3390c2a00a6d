// Linux and macOS: start-up, streams, clocks and memory.
#ifdef __APPLE__
#include "macos.h"
#else
#include "linux.h"
#endif

enum { EINTR = 4, POLLIN = 1, POLLOUT = 4, CLOCK_REALTIME = 0, PROT_NONE = 0, PROT_READ_WRITE = 3 };

void *larva_stack_base;
// The program's name, its arguments and a NULL. A library has none.
static char **command_line;

#if LARVA_LIBRARY
__attribute__((constructor)) static void start_library(void) { larva_initialize(); }

#else
static COLD void on_fault(int signal, void *info, void *context) {
    enum { LARGEST_FRAME = 16 << 20 };
    (void)signal;
    uintptr_t address = fault_address(info);
    bool near_stack = address - interrupted_stack_pointer(context) + LARGEST_FRAME < 2 * LARGEST_FRAME;
    larva_panic(is_guarded(address) ? larva_guard.reason : near_stack ? "stack overflow" : "invalid memory access",
                NULL);
}

INLINE _Noreturn void run(char **arguments, void *stack_base) {
    static char fault_stack[128 << 10];
    command_line = arguments;
    larva_stack_base = stack_base;
    sys_set_fault_stack(fault_stack, sizeof fault_stack);
    sys_catch_faults(on_fault);
    larva_exit(larva_main());
}

#if LARVA_LIBC
int main(int count, char **arguments) {
    (void)count;
    run(arguments, __builtin_frame_address(0));
}
#else
// The kernel leaves the count of arguments on top of the stack, and the arguments after it.
static COLD __attribute__((used)) void start(char **stack) { run(stack + 1, stack); }

__attribute__((naked)) void _start(void) {
#ifdef __x86_64__
    __asm__("mov %rsp, %rdi; call start");
#else
    __asm__("mov x0, sp; bl start");
#endif
}
#endif
#endif

void larva_system_exit(int32_t code) { exit(code); }

int32_t larva_argument_count(void) {
    static int32_t count;
    while (command_line && command_line[0] && command_line[count + 1]) count++;
    return count;
}

const uint8_t *larva_argument(int32_t index) { return (const uint8_t *)command_line[index + 1]; }

char **larva_environment_entries(void) { return sys_environment(command_line); }

const uint8_t *larva_environment(const uint8_t *name) { return find_variable(larva_environment_entries(), name); }

int64_t larva_standard_handle(int32_t which) { return which; }

bool larva_output_is_terminal(void) { return sys_isatty(STANDARD_OUTPUT); }

// Whether a failed read or write is worth another try. Waits if the file was inherited in non-blocking mode.
INLINE bool should_retry(long result, int file, short event) {
    if (result == -EAGAIN) sys_poll(&(struct { int file; short wanted, seen; }){file, event, 0});
    return result == -EAGAIN || result == -EINTR;
}

int32_t larva_system_read(int64_t handle, uint8_t *into, int32_t count) {
    long result;
    do result = sys_read((int)handle, into, count);
    while (should_retry(result, (int)handle, POLLIN));
    return (int32_t)result;
}

__attribute__((minsize)) int32_t larva_system_write(int64_t handle, const uint8_t *bytes, int32_t count) {
    while (count > 0) {
        long result = sys_write((int)handle, bytes, count);
        if (result >= 0)
            bytes += result, count -= (int32_t)result;
        else if (!should_retry(result, (int)handle, POLLOUT))
            return (int32_t)-result;
    }
    return 0;
}

static int64_t read_clock(int clock) {
    int64_t time[2];
    clock_gettime(clock, time);
    return time[0] * 1000000000 + time[1];
}

int64_t larva_monotonic_ns(void) { return read_clock(CLOCK_MONOTONIC); }

int64_t larva_wall_clock_ns(void) { return read_clock(CLOCK_REALTIME); }

int32_t larva_processor_count(void) {
    int count = sys_processor_count();
    return count > 0 ? count : 1;
}

size_t larva_memory_limit(void) { return sys_memory_size(); }

void *larva_reserve(size_t size) {
    long start = sys_mmap(NULL, size, PROT_NONE, MAP_PRIVATE_ANONYMOUS);
    return start < 0 ? NULL : (void *)start;
}

void larva_unreserve(void *start, size_t size) { sys_munmap(start, size); }

bool larva_commit(void *start, size_t size) { return sys_mprotect(start, size, PROT_READ_WRITE) == 0; }

bool larva_discard(void *start, size_t size) { return sys_discard(start, size); }

void larva_prefer_huge_pages(void *start, size_t size) { sys_prefer_huge_pages(start, size); }

bool larva_can_fence_threads(void) { return sys_can_fence_threads(); }

void larva_fence_threads(void) { sys_fence_threads(); }

void larva_nap(void) { sys_nanosleep((int64_t[]){0, 100000}); }
