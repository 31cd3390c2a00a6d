// The tape, with inaccessible memory on both sides.
#include "brainfuck.h"

enum { LARGEST_PAGE = 64 << 10 };

static const char off_tape[] = "the pointer left the tape";

struct tape larva_bf_tape;

static uint64_t whole_pages(uint64_t size) { return (size + LARGEST_PAGE - 1) / LARGEST_PAGE * LARGEST_PAGE; }

COLD uint8_t *larva_bf_start(int64_t before, int64_t after, int64_t guard) {
    uint64_t size = whole_pages(before + after);
#ifdef __wasm__
    guard = 0;
#endif
    guard = whole_pages(guard);
    uint8_t *memory = larva_reserve(size + 2 * guard);
    if (!memory || !larva_commit(memory + guard, size)) larva_panic("out of memory", NULL);
    larva_guard = (struct guard){memory, size + 2 * guard, off_tape};
    larva_bf_tape = (struct tape){(uintptr_t)memory + guard, size};
    // What the rounding added goes to the left, so that the right end is exact.
    return memory + guard + size - after;
}

COLD void larva_bf_off_tape(void) { larva_panic(off_tape, NULL); }
