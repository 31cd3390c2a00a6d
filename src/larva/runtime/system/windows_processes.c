// Windows: starting other programs, and waiting for them.
#include "services.h"
#include "win32.h"

struct startup {
    uint32_t size;
    void *texts[3];
    uint32_t window[7], flags;
    uint16_t show, reserved_size;
    void *reserved, *standard[3], *attributes;
};

struct started {
    void *process, *thread;
    uint32_t process_id, thread_id;
};

KERNEL32 int CloseHandle(void *handle);
KERNEL32 int CreatePipe(void **reading, void **writing, void *security, uint32_t size);
KERNEL32 int CreateProcessW(const Wide *program, Wide *line, void *process_security, void *thread_security, int inherit,
                            uint32_t flags, void *variables, const Wide *folder, struct startup *, struct started *);
KERNEL32 void DeleteProcThreadAttributeList(void *list);
KERNEL32 int DuplicateHandle(void *from, void *handle, void *to, void **copy, uint32_t access, int inherit,
                             uint32_t how);
KERNEL32 int GetExitCodeProcess(void *process, int32_t *code);
KERNEL32 uint32_t GetSystemDirectoryW(Wide *into, uint32_t size);
KERNEL32 int InitializeProcThreadAttributeList(void *list, uint32_t count, uint32_t flags, size_t *size);
KERNEL32 int UpdateProcThreadAttribute(void *list, uint32_t flags, uintptr_t which, void *value, size_t size,
                                       void *previous, size_t *returned);
KERNEL32 uint32_t WaitForSingleObject(void *handle, uint32_t milliseconds);

static char *append(char *end, const char *text) {
    while (*text) *end++ = *text++;
    return end;
}

// Writes a word so that a program's start-up code reads it back unchanged.
static char *append_quoted(char *end, const char *word) {
    bool is_plain = *word;
    for (const char *at = word; *at; at++) is_plain &= (uint8_t)*at > ' ' && *at != '"';
    if (is_plain) return append(end, word);
    *end++ = '"';
    for (size_t backslashes = 0;; *end++ = *word++) {
        if (*word == '"' || !*word)
            for (backslashes += *word == '"'; backslashes; backslashes--) *end++ = '\\';
        if (!*word) return append(end, "\"");
        backslashes = *word == '\\' ? backslashes + 1 : 0;
    }
}

// Windows hands such a file to the shell, which would read its arguments as commands.
static bool is_batch_file(const char *name) {
    size_t length = strlen(name);
    while (length && (name[length - 1] == '.' || name[length - 1] == ' ')) length--;
    if (length < 4 || name[length - 4] != '.') return false;
    int suffix = (name[length - 3] << 16 | name[length - 2] << 8 | name[length - 1]) | 0x202020;
    return suffix == ('b' << 16 | 'a' << 8 | 't') || suffix == ('c' << 16 | 'm' << 8 | 'd');
}

static Wide *command_line(int32_t style, const char *words, int32_t count) {
    const char *after = words;
    for (int32_t i = 0; i < count; i++) after += strlen(after) + 1;
    char *line = larva_native_allocate(3 * (after - words) + 32), *end = line;
    if (!line) larva_panic("out of memory", NULL);
    if (style == SHELL_LINE) append(append(append(end, "cmd.exe /d /s /c \""), words), "\"");
    for (const char *word = words; style != SHELL_LINE && word < after; word += strlen(word) + 1) {
        if (word > words) *end++ = ' ';
        end = style == WORDS || word == words ? append_quoted(end, word) : append(end, word);
    }
    Wide *wide = larva_to_utf16((const uint8_t *)line);
    larva_native_free(line);
    return wide;
}

// The child inherits its three standard handles and no other, whatever other threads start meanwhile.
static int64_t spawn(const Wide *program, Wide *line, void *output) {
    enum { USE_STANDARD_HANDLES = 0x100, EXTENDED_STARTUP = 0x80000, HANDLE_LIST = 0x20002, SAME_ACCESS = 2 };
    struct startup startup = {.size = sizeof startup, .flags = USE_STANDARD_HANDLES};
    void *inherited[3], *attributes[32], *self = (void *)-1;
    size_t count = 0;
    for (int which = STANDARD_INPUT; which <= STANDARD_ERROR; which++) {
        void *handle = which == STANDARD_OUTPUT && output ? output : (void *)larva_standard_handle(which);
        if (handle && handle != self && DuplicateHandle(self, handle, self, inherited + count, 0, true, SAME_ACCESS))
            startup.standard[which] = inherited[count++];
    }
    struct started started;
    startup.attributes = attributes;
    bool has_list = InitializeProcThreadAttributeList(attributes, 1, 0, &(size_t){sizeof attributes});
    bool succeeded =
        has_list &&
        (!count || UpdateProcThreadAttribute(attributes, 0, HANDLE_LIST, inherited, count * sizeof(void *), 0, 0)) &&
        CreateProcessW(program, line, NULL, NULL, count > 0, EXTENDED_STARTUP, NULL, NULL, &startup, &started);
    int64_t result = succeeded ? (int64_t)started.process : -(int64_t)GetLastError();
    if (succeeded) CloseHandle(started.thread);
    if (has_list) DeleteProcThreadAttributeList(attributes);
    while (count) CloseHandle(inherited[--count]);
    return result;
}

int64_t larva_process_start(int32_t style, const char *words, int32_t count, const char **scratch, int64_t *output) {
    enum { FOLDER_SIZE = 260, INVALID_NAME = 123 };
    (void)scratch;
    for (const char *at = words; style != SHELL_LINE && *at; at++)
        if (*at == '"') return -INVALID_NAME;
    if (style == WORDS && is_batch_file(words)) return -ERROR_BATCH_FILE;
    Wide shell[FOLDER_SIZE + sizeof "\\cmd.exe"];
    memcpy(shell + GetSystemDirectoryW(shell, FOLDER_SIZE) % FOLDER_SIZE, u"\\cmd.exe", sizeof u"\\cmd.exe");

    void *reading = NULL, *writing = NULL;
    if (output && !CreatePipe(&reading, &writing, NULL, 64 << 10)) return -(int64_t)GetLastError();
    Wide *line = command_line(style, words, count);
    int64_t result = spawn(style == SHELL_LINE ? shell : NULL, line, writing);
    larva_native_free(line);
    if (!output) return result;
    CloseHandle(writing);
    if (result < 0) CloseHandle(reading);
    *output = (int64_t)reading;
    return result;
}

void larva_process_wait(struct child *child) {
    lock_tables(&child->lock);
    if (!child->has_ended) {
        void *process = (void *)child->process;
        if (WaitForSingleObject(process, UINT32_MAX) || !GetExitCodeProcess(process, &child->code))
            child->error = GetLastError();
        CloseHandle(process);
        child->has_ended = true;
    }
    unlock_tables(&child->lock);
}

void larva_process_abandon(int64_t process) { CloseHandle((void *)process); }
