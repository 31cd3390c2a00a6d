// The buffers of files and sockets that are being written, and the exit that empties them.
#include "services.h"

_Static_assert(sizeof(Unwritten) <= 64 << 10, "a buffer should not spill into another page");

// No buffer is ever freed or leaves `all`, so the exit can walk that list at any moment.
static Unwritten *all, *unused;
static bool lock, lost_some;
static int32_t (*earlier_exit_work)(int32_t code);

COLD void larva_unwritten_lost(Unwritten *buffer, int32_t error) {
    char reason[ERROR_TEXT_SIZE];
    larva_error_text(error, reason);
    const char *parts[] = {"larva: cannot write ", buffer->name, ": ", reason, "\n"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) larva_report(parts[i]);
    lost_some = true;
}

// C code may end the process, or unload the library, without passing through larva_exit.
#if LARVA_LIBC && !defined(_WIN32)
__attribute__((destructor))
#endif
static void write_all(void) {
    for (Unwritten *buffer = __atomic_load_n(&all, __ATOMIC_ACQUIRE); buffer; buffer = buffer->next) {
        Writer *write = buffer->write;
        int32_t count = buffer->count;
        buffer->count = 0;
        int32_t error = write && count ? write(buffer->handle, buffer->bytes, count) : 0;
        if (error) larva_unwritten_lost(buffer, error);
    }
}

static int32_t before_exit(int32_t code) {
    write_all();
    if (lost_some) code += !code;
    return earlier_exit_work ? earlier_exit_work(code) : code;
}

#if defined(_WIN32) || defined(__wasm__)
enum { SEES_THE_END = !LARVA_LIBRARY };
#else
enum { SEES_THE_END = true };
#endif

static Unwritten *make_buffer(void) {
#ifdef __wasm__
    Unwritten *buffer = larva_native_allocate(sizeof *buffer);
    if (!buffer) return NULL;
#else
    Unwritten *buffer = larva_reserve(sizeof *buffer);
    if (!buffer || !larva_commit(buffer, sizeof *buffer)) return NULL;
#endif
    buffer->capacity = SEES_THE_END ? sizeof buffer->bytes : 0;
    lock_tables(&lock);
    if (!all) earlier_exit_work = larva_before_exit, larva_before_exit = before_exit;
    buffer->next = all;
    __atomic_store_n(&all, buffer, __ATOMIC_RELEASE);
    unlock_tables(&lock);
    return buffer;
}

Unwritten *larva_unwritten_take(int64_t handle, const char *name, int32_t length, Writer *write) {
    lock_tables(&lock);
    Unwritten *buffer = unused;
    if (buffer) unused = buffer->next_unused;
    unlock_tables(&lock);
    if (!buffer && !(buffer = make_buffer())) return NULL;
    size_t kept = (size_t)length < sizeof buffer->name ? (size_t)length : sizeof buffer->name - 1;
    memcpy(buffer->name, name + length - kept, kept);
    buffer->name[kept] = 0;
    buffer->count = 0;
    buffer->handle = handle;
    buffer->write = write;
    return buffer;
}

Unwritten *larva_unwritten_for_file(int64_t handle, const char *name, int32_t length) {
    return larva_unwritten_take(handle, name, length, larva_system_write);
}

void larva_unwritten_release(Unwritten *buffer) {
    lock_tables(&lock);
    if (buffer->write) buffer->next_unused = unused, unused = buffer;
    buffer->write = NULL;
    unlock_tables(&lock);
}

bool larva_take_flag(bool *flag) { return __atomic_exchange_n(flag, false, __ATOMIC_ACQ_REL); }
