// What the runtime offers to compiled code and to its own parts. An error is a positive operating-system code, and
// text is UTF-8. LARVA_LIBC, LARVA_LIBRARY, LARVA_THREADED and LARVA_DIAGNOSTICS are each defined as 0 or 1.
#ifndef LARVA_H
#define LARVA_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define INLINE static inline __attribute__((always_inline, unused))
#define NOINLINE __attribute__((noinline))
#define COLD __attribute__((cold, minsize))

enum { STANDARD_INPUT, STANDARD_OUTPUT, STANDARD_ERROR };

// The program's start: gives the exit code.
int32_t larva_main(void);
// A library's start.
void larva_initialize(void);
// Flushes standard output and ends the process.
_Noreturn void larva_exit(int32_t code);
// If set, called by larva_exit after the flush. Gives the exit code to use.
extern int32_t (*larva_before_exit)(int32_t code);

// `where` is a source position or NULL.
_Noreturn void larva_panic(const char *reason, const char *where);
_Noreturn void larva_panic_number(const char *reason, int64_t number, const char *where);
_Noreturn void larva_panic_null(const char *where);
_Noreturn void larva_panic_index(int64_t index, int64_t length, const char *where);
// A panic whose reason has several parts: begin it, report the others, end it.
void larva_begin_panic(const char *reason);
_Noreturn void larva_end_panic(const char *where);

// These write to standard error.
void larva_report(const char *text);
void larva_report_number(int64_t number);

// A memory fault inside this range is a panic with the given reason.
extern struct guard {
    void *start;
    size_t size;
    const char *reason;
} larva_guard;

int32_t larva_stdout_write(const uint8_t *bytes, int32_t count);
// The bytes and an LF, with no other thread's output between them.
int32_t larva_stdout_write_line(const uint8_t *bytes, int32_t count);
int32_t larva_stdout_put(uint8_t byte);
int32_t larva_stdout_flush(void);
int64_t larva_standard_handle(int32_t which);
// Gives the count read, 0 at the end, or minus an error.
int32_t larva_read(int64_t handle, uint8_t *into, int32_t count);
// Writes all the bytes.
int32_t larva_write(int64_t handle, const uint8_t *bytes, int32_t count);

// The arguments do not include the program's name.
int32_t larva_argument_count(void);
const uint8_t *larva_argument(int32_t index);
// The variable's value, valid until the thread's next call, or NULL.
const uint8_t *larva_environment(const uint8_t *name);
int64_t larva_monotonic_ns(void);
int64_t larva_wall_clock_ns(void);
int32_t larva_processor_count(void);

// Inaccessible address space, or NULL. On wasm it is the end of memory, so only the latest reservation can be used.
void *larva_reserve(size_t size);
// Makes reserved pages usable. They start as zeros.
bool larva_commit(void *start, size_t size);

// The address of a C function in a shared library. Panics if either is missing.
void *larva_bind_import(const char *library, const char *symbol);
// Zeroed memory that the collector leaves alone, or NULL.
void *larva_native_allocate(int64_t size);
void larva_native_free(void *memory);

void larva_gc_collect(void);
int64_t larva_gc_collection_count(void);
int64_t larva_gc_object_count(void);

// In an image without threads, the running code keeps no reference at or above this stack address.
extern void *larva_stack_base;

void *memcpy(void *restrict to, const void *restrict from, size_t count);
void *memmove(void *to, const void *from, size_t count);
void *memset(void *to, int byte, size_t count);

enum { DECIMAL_SIZE = 20 };

// Writes a number so that it ends at `end`, in at most DECIMAL_SIZE bytes. Gives its start.
INLINE char *put_decimal(char *end, uint64_t number, bool is_signed) {
    bool negative = is_signed && (int64_t)number < 0;
    if (negative) number = -number;
    do *--end = (char)('0' + number % 10);
    while (number /= 10);
    if (negative) *--end = '-';
    return end;
}

#endif
