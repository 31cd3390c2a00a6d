// Where a rewritten binary starts: sets up the injected code, then goes on to the original start.
#include "system.h"

typedef void initializer(int count, char **arguments, char **environment);

// Lists of distances, each ended by a zero. `larva_pointers` holds pairs: a pointer's place, then its target.
LINKED const int32_t larva_pointers[], larva_initializers[], larva_original_start[];

// A hook may run before the start, from another library's constructor, so it calls this too.
void larva_fill_pointers(void) {
    static bool is_done;
    if (is_done) return;
    for (const int32_t *pair = larva_pointers; *pair; pair += 2) {
        char *target = reach(pair + 1);
        __builtin_memcpy(reach(pair), &target, sizeof target);
    }
    is_done = true;
}

// Gives the original start, if there is one.
__attribute__((used)) static initializer *initialize(int count, char **arguments, char **environment) {
    larva_fill_pointers();
    for (const int32_t *next = larva_initializers; *next; next++) {
        ((initializer *)reach(next))(count, arguments, environment);
    }
    return *larva_original_start ? (initializer *)reach(larva_original_start) : NULL;
}

void larva_start_library(int count, char **arguments, char **environment) {
    initializer *original = initialize(count, arguments, environment);
    if (original) original(count, arguments, environment);
}

// The stack holds the count, the arguments and the environment; `rdx` holds the loader's exit function.
__attribute__((naked)) void larva_start_program(void) {
    __asm__("endbr64\n"
            "mov (%rsp), %rdi\n"
            "lea 8(%rsp), %rsi\n"
            "push %rdx\n"
            "push %rdx\n"
            "lea 8(%rsi,%rdi,8), %rdx\n"
            "call initialize\n"
            "pop %rdx\n"
            "pop %rdx\n"
            "jmp *%rax\n");
}
