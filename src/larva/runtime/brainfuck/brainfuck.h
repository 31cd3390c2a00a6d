// What compiled Brainfuck programs call. A cell's address is a byte pointer, whatever the cell's size.
#ifndef LARVA_BRAINFUCK_H
#define LARVA_BRAINFUCK_H

#include "../larva.h"

// The usable bytes. The numbers have 64 bits on every target, since compiled code reads them.
extern struct tape {
    uint64_t start, size;
} larva_bf_tape;

// Makes a tape of so many bytes before the first cell and from it on, between guards. Gives the first cell.
uint8_t *larva_bf_start(int64_t before, int64_t after, int64_t guard);
_Noreturn void larva_bf_off_tape(void);

void larva_bf_put(int8_t byte);
void larva_bf_write(const uint8_t *bytes, int32_t count);
// The next byte of input, or `at_end`.
int32_t larva_bf_get(int32_t at_end);

// WebAssembly has no guard pages.
INLINE void check_on_tape(const uint8_t *address) {
#ifdef __wasm__
    if (UNLIKELY((uintptr_t)address - larva_bf_tape.start >= larva_bf_tape.size)) larva_bf_off_tape();
#else
    (void)address;
#endif
}

#endif
