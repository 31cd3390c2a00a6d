// Buffered standard output, the reads and writes that must stay in order with it, and the exit that flushes it.
#include "system/threads.h"

#if LARVA_LIBC && !defined(_WIN32)
// Sharing the C library's buffer keeps a program's own output in order with that of the C code it calls.
#ifdef __APPLE__
#define stdout __stdoutp
#define __errno_location __error
#else
#define fwrite fwrite_unlocked
#endif
extern void *stdout;
size_t fwrite(const void *bytes, size_t size, size_t count, void *stream);
int fflush(void *stream);
void flockfile(void *stream);
void funlockfile(void *stream);
int *__errno_location(void);

static enum { UNKNOWN, TERMINAL, OTHER } output_kind;

INLINE void lock_output(void) {
    if (LARVA_THREADED) flockfile(stdout);
}

INLINE void unlock_output(void) {
    if (LARVA_THREADED) funlockfile(stdout);
}

static int32_t flush(void) { return fflush(stdout) ? *__errno_location() : 0; }

static int32_t append(const uint8_t *bytes, int32_t count) {
    if (fwrite(bytes, 1, count, stdout) != (size_t)count) return *__errno_location();
    if (UNLIKELY(output_kind == UNKNOWN)) output_kind = larva_output_is_terminal() ? TERMINAL : OTHER;
    // A library cannot count on its host to flush.
    return output_kind == TERMINAL || LARVA_LIBRARY ? flush() : 0;
}

INLINE int32_t put(uint8_t byte) { return append(&byte, 1); }

#else
static struct {
    uint32_t count;
    uint32_t capacity;  // 0 before the first write, and wherever output is not buffered
    uint8_t bytes[64 << 10];
} output;

static uint32_t output_lock;
static int32_t output_holder;

// A thread whose stack overflows in a write comes back to report that.
INLINE void lock_output(void) {
    if (!LARVA_THREADED || __atomic_load_n(&output_holder, __ATOMIC_RELAXED) == larva_thread_id()) return;
    lock(&output_lock);
    output_holder = larva_thread_id();
}

INLINE void unlock_output(void) {
    if (LARVA_THREADED) output_holder = 0;
    unlock(&output_lock);
}

static int32_t write_through(const uint8_t *bytes, int32_t count) {
    return larva_system_write(larva_standard_handle(STANDARD_OUTPUT), bytes, count);
}

static NOINLINE int32_t flush(void) {
    uint32_t count = output.count;
    output.count = 0;
    return count ? write_through(output.bytes, count) : 0;
}

// Empties the buffer. A library has none, since it cannot count on its host to flush.
static COLD int32_t make_room(void) {
    output.capacity = LARVA_LIBRARY || larva_output_is_terminal() ? 0 : sizeof output.bytes;
    return flush();
}

static NOINLINE int32_t append(const uint8_t *bytes, int32_t count) {
    if (UNLIKELY(output.count + count > output.capacity)) {
        int32_t error = make_room();
        if (error) return error;
        if ((uint32_t)count > output.capacity) return write_through(bytes, count);
    }
    uint8_t *end = output.bytes + output.count;
    output.count += count;
    memcpy(end, bytes, count);
    return 0;
}

INLINE int32_t put(uint8_t byte) {
    if (UNLIKELY(output.count == output.capacity)) {
        int32_t error = make_room();
        if (error) return error;
        if (!output.capacity) return write_through(&(uint8_t){byte}, 1);
    }
    output.bytes[output.count++] = byte;
    return 0;
}
#endif

#define LOCKED(work) ({ lock_output(); int32_t error = work; unlock_output(); error; })

int32_t larva_stdout_flush(void) { return LOCKED(flush()); }

int32_t larva_stdout_write(const uint8_t *bytes, int32_t count) { return LOCKED(append(bytes, count)); }

__attribute__((minsize)) int32_t larva_stdout_write_line(const uint8_t *bytes, int32_t count) {
    return LOCKED(append(bytes, count) ?: append((const uint8_t *)"\n", 1));
}

int32_t larva_stdout_put(uint8_t byte) { return LOCKED(put(byte)); }

// A failure to flush on behalf of another stream. Nobody hears of it until the exit.
static int32_t unreported_error;

static NOINLINE COLD void flush_quietly(void) { unreported_error |= larva_stdout_flush(); }

int32_t larva_read(int64_t handle, uint8_t *into, int32_t count) {
    if (handle == larva_standard_handle(STANDARD_INPUT)) flush_quietly();
    return larva_system_read(handle, into, count);
}

int32_t larva_write(int64_t handle, const uint8_t *bytes, int32_t count) {
    if (handle == larva_standard_handle(STANDARD_OUTPUT) || handle == larva_standard_handle(STANDARD_ERROR))
        flush_quietly();
    return larva_system_write(handle, bytes, count);
}

COLD NOINLINE void larva_report(const char *text) {
    int32_t length = 0;
    while (text[length]) length++;
    flush_quietly();
    larva_system_write(larva_standard_handle(STANDARD_ERROR), (const uint8_t *)text, length);
}

int32_t (*larva_before_exit)(int32_t code);

void (*larva_on_last_call)(void);

// A second thread that wants to exit must not cut the first one's flushing short.
INLINE void become_last_thread(void) {
    static uint32_t last;
    uint32_t id = larva_thread_id(), first = 0;
    if (larva_on_last_call) larva_on_last_call();
    __atomic_compare_exchange_n(&last, &first, id, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED);
    while (first && first != id) larva_thread_wait(&last, first, -1);
}

COLD void larva_exit(int32_t code) {
    if (LARVA_THREADED) become_last_thread();
    flush_quietly();
    if (unreported_error) {
        larva_report("larva: cannot write standard output\n");
        code += !code;
    }
    if (larva_before_exit) code = larva_before_exit(code);
    larva_system_exit(code);
}
