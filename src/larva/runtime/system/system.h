// What each operating system's file provides to the rest of the runtime, besides its share of larva.h.
#ifndef LARVA_SYSTEM_H
#define LARVA_SYSTEM_H

#include "../larva.h"

// As larva_read and larva_write, without regard for buffered output.
int32_t larva_system_read(int64_t handle, uint8_t *into, int32_t count);
int32_t larva_system_write(int64_t handle, const uint8_t *bytes, int32_t count);
bool larva_output_is_terminal(void);
_Noreturn void larva_system_exit(int32_t code);

// More memory than this cannot be had.
size_t larva_memory_limit(void);
// Undoes a whole reservation.
void larva_unreserve(void *start, size_t size);
// Gives committed pages back to the system, so that they read as zeros again; false where that cannot be done.
bool larva_discard(void *start, size_t size);
void larva_prefer_huge_pages(void *start, size_t size);

// Makes every thread of the process pass a memory fence, where the system can do that.
bool larva_can_fence_threads(void);
void larva_fence_threads(void);
// Sleeps very briefly.
void larva_nap(void);

// On Linux and macOS, the NULL-terminated list of `name=value`.
char **larva_environment_entries(void);

// Gives what follows `name=` in a NULL-terminated list of such entries, or NULL.
INLINE const uint8_t *find_variable(char **entries, const uint8_t *name) {
    for (; entries && *entries; entries++) {
        const uint8_t *entry = (const uint8_t *)*entries;
        size_t at = 0;
        while (name[at] && name[at] == entry[at]) at++;
        if (!name[at] && entry[at] == '=') return entry + at + 1;
    }
    return NULL;
}

// The value of an environment variable that holds a number, with an optional K, M or G.
INLINE uint64_t environment_number(const char *name, uint64_t fallback) {
    const uint8_t *text = larva_environment((const uint8_t *)name);
    if (!text || *text < '0' || *text > '9') return fallback;
    uint64_t number = 0;
    while (*text >= '0' && *text <= '9') number = number * 10 + (*text++ - '0');
    int unit = *text | 0x20;
    return number << (unit == 'k' ? 10 : unit == 'm' ? 20 : unit == 'g' ? 30 : 0);
}

INLINE bool is_guarded(uintptr_t address) { return address - (uintptr_t)larva_guard.start < larva_guard.size; }

INLINE _Noreturn void panic_unbound(const char *library, const char *symbol, bool library_found, const char *detail) {
    larva_begin_panic(library_found ? "cannot find function '" : "cannot load library '");
    larva_report(library_found ? symbol : library);
    larva_report(library_found ? "' in library '" : "' for function '");
    larva_report(library_found ? library : symbol);
    larva_report("'");
    if (detail) {
        larva_report(" (");
        larva_report(detail);
        larva_report(")");
    }
    larva_end_panic(NULL);
}

#endif
