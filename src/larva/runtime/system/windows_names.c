// Windows: the command line, the environment and libraries, whose names are UTF-16 there and UTF-8 here.
#include "threads.h"
#include "win32.h"

void *larva_native_allocate(int64_t size) {
    enum { HEAP_ZERO_MEMORY = 8 };
    return size < 0 ? NULL : HeapAlloc(GetProcessHeap(), HEAP_ZERO_MEMORY, size);
}

void larva_native_free(void *memory) { HeapFree(GetProcessHeap(), 0, memory); }

static void *allocate(size_t size) {
    void *memory = larva_native_allocate(size);
    if (!memory) larva_panic("out of memory", NULL);
    return memory;
}

static uint8_t *to_utf8(const Wide *text) {
    int size = WideCharToMultiByte(CP_UTF8, 0, text, -1, NULL, 0, NULL, NULL);
    uint8_t *converted = allocate(size);
    WideCharToMultiByte(CP_UTF8, 0, text, -1, converted, size, NULL, NULL);
    return converted;
}

Wide *larva_to_utf16(const uint8_t *text) {
    int size = MultiByteToWideChar(CP_UTF8, 0, text, -1, NULL, 0);
    Wide *converted = allocate(size * sizeof(Wide));
    MultiByteToWideChar(CP_UTF8, 0, text, -1, converted, size);
    return converted;
}

static bool is_blank(uint8_t byte) { return byte == ' ' || byte == '\t'; }

// In the program's name quotes only group, and a backslash is an ordinary character.
static uint8_t *skip_program_name(uint8_t *line) {
    for (bool quoted = false; *line && (quoted || !is_blank(*line)); line++) quoted ^= *line == '"';
    return line;
}

// Unquotes the argument at `line` in place and terminates it. Gives the rest of the line.
static uint8_t *take_argument(uint8_t *line) {
    uint8_t *end = line;
    bool quoted = false;
    while (*line && (quoted || !is_blank(*line))) {
        size_t backslashes = 0;
        while (line[backslashes] == '\\') backslashes++;
        if (line[backslashes] != '"') {
            for (size_t kept = backslashes ? backslashes : 1; kept--;) *end++ = *line++;
            continue;
        }
        for (size_t kept = backslashes / 2; kept--;) *end++ = '\\';
        line += backslashes + 1;
        if (backslashes % 2)
            *end++ = '"';
        else if (quoted && *line == '"')
            *end++ = *line++;
        else
            quoted = !quoted;
    }
    line += *line != 0;
    *end = 0;
    return line;
}

static uint8_t **arguments;
static int32_t argument_count;

static COLD void split_command_line(void) {
    uint8_t *line = skip_program_name(to_utf8(GetCommandLineW()));
    size_t blanks = 0;
    for (uint8_t *at = line; *at; at++) blanks += is_blank(*at);
    arguments = allocate((blanks + 1) * sizeof *arguments);
    for (;; line = take_argument(line)) {
        while (is_blank(*line)) line++;
        if (!*line) return;
        arguments[argument_count++] = line;
    }
}

int32_t larva_argument_count(void) {
    static uint32_t splitting;
    lock(&splitting);
    if (!arguments && !LARVA_LIBRARY) split_command_line();
    unlock(&splitting);
    return argument_count;
}

const uint8_t *larva_argument(int32_t index) { return index < larva_argument_count() ? arguments[index] : NULL; }

const uint8_t *larva_environment(const uint8_t *name) {
#if LARVA_THREADED
    uint8_t *latest = larva_local(LOCAL_VARIABLE);
#else
    static uint8_t *latest;
#endif
    larva_native_free(latest);
    latest = NULL;
    Wide *wide_name = larva_to_utf16(name);
    uint32_t size = GetEnvironmentVariableW(wide_name, NULL, 0);
    if (size) {
        Wide *value = allocate(size * sizeof(Wide));
        GetEnvironmentVariableW(wide_name, value, size);
        latest = to_utf8(value);
        larva_native_free(value);
    }
    larva_native_free(wide_name);
    if (LARVA_THREADED) larva_set_local(LOCAL_VARIABLE, latest, larva_native_free);
    return latest;
}

COLD void *larva_bind_import(const char *name, const char *symbol) {
    Wide *wide_name = larva_to_utf16((const uint8_t *)name);
    void *library = LoadLibraryW(wide_name);
    larva_native_free(wide_name);
    void *address = library ? GetProcAddress(library, symbol) : NULL;
    if (!address) panic_unbound(name, symbol, library, NULL);
    return address;
}
