// Files, processes, sockets and the time zone, as the library sees them. Paths end in a NUL. A function that gives a
// handle or a count gives minus the error on failure; the others give the error, or 0.
#ifndef LARVA_SERVICES_H
#define LARVA_SERVICES_H

#include "system.h"

// Errors of the runtime's own, beyond every system's.
enum { ERROR_UNKNOWN_HOST = 1 << 29, ERROR_LOOKUP_FAILED, ERROR_NOT_GRANTED, ERROR_BATCH_FILE, ERROR_NO_MEMORY };
enum { ERROR_TEXT_SIZE = 512 };
enum error_kind { OTHER_ERROR, NOT_FOUND, OUT_OF_HANDLES };

int32_t larva_error_kind(int32_t error);
// Writes the reason and a NUL into ERROR_TEXT_SIZE bytes.
void larva_error_text(int32_t error, char *into);

enum { OPEN_READ = 1, OPEN_WRITE = 2, OPEN_CREATE = 4, OPEN_NEW = 8, OPEN_TRUNCATE = 16, OPEN_APPEND = 32 };
enum path_kind { IS_FILE = 1, IS_DIRECTORY };

// A directory cannot be opened.
int64_t larva_file_open(const char *path, int32_t how);
int32_t larva_file_close(int64_t handle);
// `origin` is 0, 1 or 2 for the start, the present position or the end. Gives the new position.
int64_t larva_file_seek(int64_t handle, int64_t offset, int32_t origin);
int64_t larva_file_size(int64_t handle);
int32_t larva_file_delete(const char *path);
// Gives a path_kind, and the time of the last write in Unix milliseconds. Follows links.
int32_t larva_path_status(const char *path, int64_t *modified);
int32_t larva_directory_create(const char *path);
int32_t larva_directory_delete(const char *path);
// Writes each name and a NUL. Gives the bytes that they take, which if more than `room` were not all written.
int64_t larva_directory_list(const char *path, char *into, int32_t room);

struct listing {
    char *into;
    int64_t room, size;
};

INLINE void list_name(struct listing *listing, const char *name, size_t length) {
    if (name[0] == '.' && (length == 1 || (length == 2 && name[1] == '.'))) return;
    if (listing->size + (int64_t)length < listing->room) {
        memcpy(listing->into + listing->size, name, length);
        listing->into[listing->size + length] = 0;
    }
    listing->size += length + 1;
}

// Bytes on their way to a file or socket. They live outside the heap, so that the exit finds them whatever became of
// their owner, and needs none of the program's code. The library appends to `bytes` by itself.
typedef int32_t Writer(int64_t handle, const uint8_t *bytes, int32_t count);
typedef struct Unwritten {
    int32_t count, capacity;
    uint8_t bytes[(64 << 10) - 1024];
    int64_t handle;
    Writer *write;  // NULL while unused
    struct Unwritten *next, *next_unused;
    char name[960];
} Unwritten;

// NULL if there is no memory.
Unwritten *larva_unwritten_take(int64_t handle, const char *name, int32_t length, Writer *write);
Unwritten *larva_unwritten_for_file(int64_t handle, const char *name, int32_t length);
Unwritten *larva_unwritten_for_socket(int64_t handle, const char *name, int32_t length);
// For a failure that nobody can catch: reports it, and makes the exit code non-zero.
void larva_unwritten_lost(Unwritten *buffer, int32_t error);
void larva_unwritten_release(Unwritten *buffer);
// Clears the flag and gives what it was, so that of two threads only one closes a handle.
bool larva_take_flag(bool *flag);

// WORDS is a program and its arguments; SHELL_LINE is one line for the shell; PROGRAM_AND_LINE is a program and one
// text that holds all its arguments.
enum command_style { WORDS, SHELL_LINE, PROGRAM_AND_LINE };

// `words` is `count` texts, each ending in a NUL, and `scratch` has room for `count` + 4 pointers. Standard output is
// shared if `output` is NULL, and otherwise goes to a pipe whose reading end is stored there.
int64_t larva_process_start(int32_t style, const char *words, int32_t count, const char **scratch, int64_t *output);
struct child {
    int64_t process;
    int32_t code, error;
    bool has_ended, lock;
};

// Waits for the end, fills in the rest of `child`, and releases the process. Several threads may wait at once.
void larva_process_wait(struct child *child);
// Releases a process that may still run.
void larva_process_abandon(int64_t process);

// `address` is 4 or 16 bytes, or none for every address of the machine.
int64_t larva_socket_listen(const uint8_t *address, int32_t length, int32_t port);
int32_t larva_socket_port(int64_t handle);
int64_t larva_socket_accept(int64_t listener);
int64_t larva_socket_connect(const char *host, int32_t port);
int32_t larva_socket_receive(int64_t handle, uint8_t *into, int32_t count);
int32_t larva_socket_send(int64_t handle, const uint8_t *bytes, int32_t count);
// Also wakes the threads that wait on it.
int32_t larva_socket_close(int64_t handle);

// The seconds by which local time is ahead of UTC at a moment.
int32_t larva_zone_offset(int64_t unix_seconds);

// Guards a table that threads share. Nothing that can wait for the collector may happen while it is held.
INLINE void lock_tables(bool *lock) {
#ifdef __wasm__
    (void)lock;
#else
    while (__atomic_test_and_set(lock, __ATOMIC_ACQUIRE)) larva_nap();
#endif
}

INLINE void unlock_tables(bool *lock) { __atomic_clear(lock, __ATOMIC_RELEASE); }

size_t strlen(const char *text);

#endif
