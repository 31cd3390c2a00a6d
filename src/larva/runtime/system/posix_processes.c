// Linux and macOS: starting other programs, and waiting for them.
#include "posix_calls.h"

void *memchr(const void *bytes, int sought, size_t count);

enum { PATH_SIZE = 4096, ENOENT = 2, X_OK = 1, WNOHANG = 1 };

#ifdef __APPLE__
int faccessat(int folder, const char *path, int mode, int flags);
int fcntl(int file, int command, ...);
int pipe(int ends[2]);
int wait4(int process, int *status, int options, void *usage);
int posix_spawn(int *process, const char *path, void **actions, void **options, const char **words, char **variables);
int posix_spawn_file_actions_init(void **actions);
int posix_spawn_file_actions_adddup2(void **actions, int from, int to);
int posix_spawn_file_actions_destroy(void **actions);

static long make_pipe(int ends[2]) {
    long result = CALL(pipe, ends);
    for (int i = 0; !result && i < 2; i++) fcntl(ends[i], F_SETFD, FD_CLOEXEC);
    return result;
}

static long spawn(const char *path, const char **words, int output) {
    void *actions;
    int process, error = posix_spawn_file_actions_init(&actions);
    if (error) return -error;
    if (output >= 0) error = posix_spawn_file_actions_adddup2(&actions, output, STANDARD_OUTPUT);
    if (!error) error = posix_spawn(&process, path, &actions, NULL, words, larva_environment_entries());
    posix_spawn_file_actions_destroy(&actions);
    return error ? -error : process;
}

#else
static long make_pipe(int ends[2]) { return CALL(pipe2, ends, CLOSE_ON_EXEC); }

// Runs in the child, on the waiting parent's stack. Writes to `complaints` why the program could not be started.
static NOINLINE _Noreturn void become(const char *path, const char **words, int output, int complaints) {
    long result = output < 0                  ? 0
                  : output == STANDARD_OUTPUT ? CALL(fcntl, output, F_SETFD, 0)
                                              : CALL(dup3, output, STANDARD_OUTPUT, 0);
    if (result >= 0) result = CALL(execve, path, words, larva_environment_entries());
    sys_write(complaints, &result, sizeof result);
    for (;;) CALL(exit, 127);
}

// The child borrows this process's memory until it runs its program, so a large heap costs nothing.
static NOINLINE long spawn(const char *path, const char **words, int output) {
    enum { CLONE_VM = 0x100, CLONE_VFORK = 0x4000, SIGCHLD = 17 };
    int complaints[2];
    long failure = make_pipe(complaints);
    if (failure) return failure;
    long process = CALL(clone, CLONE_VM | CLONE_VFORK | SIGCHLD);
    if (!process) become(path, words, output, complaints[1]);
    close_descriptor(complaints[1]);
    if (process > 0 && larva_system_read(complaints[0], (uint8_t *)&failure, sizeof failure) > 0)
        CALL_PATIENTLY(wait4, process, NULL, 0, NULL);
    close_descriptor(complaints[0]);
    return failure ? failure : process;
}
#endif

// Puts in `path` the file that a program's name stands for, searching PATH unless the name has a slash.
static long find_program(const char *name, char *path) {
    size_t length = strlen(name);
    const char *folders = memchr(name, '/', length) ? "" : (const char *)larva_environment((const uint8_t *)"PATH");
    long failure = -ENOENT;
    for (const char *folder = folders ?: "/usr/bin:/bin", *end;; folder = end + 1) {
        for (end = folder; *end && *end != ':';) end++;
        size_t at = end - folder;
        if (at + length + 2 <= PATH_SIZE) {
            memcpy(path, folder, at);
            if (at) path[at++] = '/';
            memcpy(path + at, name, length + 1);
            if (larva_path_status(path, &(int64_t){0}) == IS_FILE)
                if (!(failure = CALL(faccessat, CURRENT_FOLDER, path, X_OK, 0))) return 0;
        }
        if (!*end) return failure;
    }
}

// Children that nobody will wait for. Each start collects those that have ended, so they do not pile up.
static struct {
    int processes[4096], count;
    bool lock;
} abandoned;

static void collect_abandoned(int another) {
    lock_tables(&abandoned.lock);
    if (another && abandoned.count < (int)(sizeof abandoned.processes / sizeof(int)))
        abandoned.processes[abandoned.count++] = another;
    for (int i = abandoned.count; i--;)
        if (CALL(wait4, abandoned.processes[i], NULL, WNOHANG, NULL))
            abandoned.processes[i] = abandoned.processes[--abandoned.count];
    unlock_tables(&abandoned.lock);
}

void larva_process_abandon(int64_t process) { collect_abandoned((int)process); }

int64_t larva_process_start(int32_t style, const char *words, int32_t count, const char **scratch, int64_t *output) {
    collect_abandoned(0);
    char path[PATH_SIZE];
    long result = style == SHELL_LINE ? 0 : find_program(words, path);
    if (result) return result;

    const char **next = scratch;
    if (style != WORDS) {
        *next++ = "sh", *next++ = "-c";
        // The program's name reaches the shell as a value, so nothing in it is syntax.
        *next++ = style == SHELL_LINE ? "--" : "eval \"set --; \\\"\\$0\\\" $1\"";
    }
    for (; count--; words += strlen(words) + 1) *next++ = words;
    *next = NULL;

    int ends[2] = {-1, -1};
    if (output && (result = make_pipe(ends))) return result;
    result = spawn(style == WORDS ? path : "/bin/sh", scratch, ends[1]);
    if (!output) return result;
    close_descriptor(ends[1]);
    if (result < 0) close_descriptor(ends[0]);
    *output = ends[0];
    return result;
}

void larva_process_wait(struct child *child) {
    lock_tables(&child->lock);
    if (!child->has_ended) {
        int status = 0;
        long result = CALL_PATIENTLY(wait4, (int)child->process, &status, 0, NULL);
        int signal = status & 0x7F;
        child->code = signal ? 128 + signal : status >> 8 & 0xFF;
        child->error = result < 0 ? (int32_t)-result : 0;
        child->has_ended = true;
    }
    unlock_tables(&child->lock);
}
