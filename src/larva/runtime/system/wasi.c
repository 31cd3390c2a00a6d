// WebAssembly with WASI preview 1: start-up, streams, clocks and memory.
#include "system.h"

#define WASI(name) __attribute__((import_module("wasi_snapshot_preview1"), import_name(#name))) name

struct run {
    const void *bytes;
    size_t count;
};

int WASI(args_sizes_get)(size_t *count, size_t *size);
int WASI(args_get)(char **entries, char *bytes);
int WASI(environ_sizes_get)(size_t *count, size_t *size);
int WASI(environ_get)(char **entries, char *bytes);
int WASI(clock_time_get)(int clock, uint64_t precision, int64_t *time);
int WASI(fd_fdstat_get)(int file, void *status);
int WASI(fd_read)(int file, const struct run *runs, size_t run_count, size_t *count);
int WASI(fd_write)(int file, const struct run *runs, size_t run_count, size_t *count);
_Noreturn void WASI(proc_exit)(int code);

enum { WASM_PAGE = 64 << 10, EAGAIN = 6, EINTR = 27 };

extern char __stack_low, __stack_high;
void *larva_stack_base = &__stack_high;

// An engine traps when its own stack runs out, so recursive functions count their estimated frames against this, and
// check the frames that they keep in linear memory against the limit. Engines allow 512 KB or more by default.
enum { DEFAULT_STACK_SIZE = 480 << 10, ROOM_FOR_LEAVES = 256 << 10 };
int32_t larva_stack_room = DEFAULT_STACK_SIZE;
void *larva_stack_limit = &__stack_low + ROOM_FOR_LEAVES;

COLD _Noreturn void larva_panic_stack_overflow(void) { larva_panic("stack overflow", NULL); }

static char **command_line, **environment;
static size_t word_count;

#if LARVA_LIBRARY
void _initialize(void) { larva_initialize(); }

#else
// Reads a list of strings into new memory, which can be had only before the heap claims the rest.
static COLD char **read_list(int (*measure)(size_t *, size_t *), int (*fill)(char **, char *), size_t *count) {
    size_t size;
    if (measure(count, &size) || !*count) return NULL;
    size += (*count + 1) * sizeof(char *);
    char **entries = larva_reserve(size);
    if (!larva_commit(entries, size) || fill(entries, (char *)(entries + *count + 1))) *count = 0;
    return *count ? entries : NULL;
}

COLD void _start(void) {
    command_line = read_list(args_sizes_get, args_get, &word_count);
    environment = read_list(environ_sizes_get, environ_get, &(size_t){0});
    uint64_t stack_size = environment_number("LARVA_WASM_STACK", DEFAULT_STACK_SIZE);
    size_t linear_size = &__stack_high - (char *)larva_stack_limit;
    larva_stack_room = (int32_t)(stack_size < linear_size ? stack_size : linear_size);
    larva_exit(larva_main());
}
#endif

void larva_system_exit(int32_t code) { proc_exit(code); }

int32_t larva_argument_count(void) { return word_count ? word_count - 1 : 0; }

const uint8_t *larva_argument(int32_t index) { return (const uint8_t *)command_line[index + 1]; }

const uint8_t *larva_environment(const uint8_t *name) { return find_variable(environment, name); }

int64_t larva_standard_handle(int32_t which) { return which; }

bool larva_output_is_terminal(void) {
    enum { CHARACTER_DEVICE = 2 };
    _Alignas(8) uint8_t status[24];
    return fd_fdstat_get(STANDARD_OUTPUT, status) == 0 && status[0] == CHARACTER_DEVICE;
}

int32_t larva_system_read(int64_t handle, uint8_t *into, int32_t count) {
    size_t done;
    int error;
    do error = fd_read((int)handle, &(struct run){into, count}, 1, &done);
    while (error == EAGAIN || error == EINTR);
    return error ? -error : (int32_t)done;
}

int32_t larva_system_write(int64_t handle, const uint8_t *bytes, int32_t count) {
    while (count > 0) {
        size_t done;
        int error = fd_write((int)handle, &(struct run){bytes, count}, 1, &done);
        if (!error)
            bytes += done, count -= done;
        else if (error != EAGAIN && error != EINTR)
            return error;
    }
    return 0;
}

static int64_t read_clock(int clock) {
    int64_t time = 0;
    clock_time_get(clock, 1, &time);
    return time;
}

int64_t larva_wall_clock_ns(void) { return read_clock(0); }

int64_t larva_monotonic_ns(void) { return read_clock(1); }

int32_t larva_processor_count(void) { return 1; }

static uint64_t memory_end(void) { return (uint64_t)__builtin_wasm_memory_size(0) * WASM_PAGE; }

// Stops short of 4 GB, so that the address after an object never wraps.
size_t larva_memory_limit(void) { return (size_t)(0xFF000000 - memory_end()); }

void *larva_reserve(size_t size) { return size <= larva_memory_limit() ? (void *)(uintptr_t)memory_end() : NULL; }

void larva_unreserve(void *start, size_t size) { (void)start, (void)size; }

bool larva_commit(void *start, size_t size) {
    uint64_t end = (uint64_t)(uintptr_t)start + size;
    if (end <= memory_end()) return true;
    return __builtin_wasm_memory_grow(0, (size_t)((end - memory_end() + WASM_PAGE - 1) / WASM_PAGE)) != SIZE_MAX;
}

bool larva_discard(void *start, size_t size) { return (void)start, (void)size, false; }

void larva_prefer_huge_pages(void *start, size_t size) { (void)start, (void)size; }

void *larva_bind_import(const char *library, const char *symbol) {
    panic_unbound(library, symbol, false, "WebAssembly has no shared libraries");
}
