// Standard input and output, a byte at a time.
#include "brainfuck.h"

static _Noreturn COLD void fail(const char *message) {
    larva_report(message);
    larva_exit(1);
}

NOINLINE void larva_bf_put(int8_t byte) {
    if (UNLIKELY(larva_stdout_put(byte))) fail("larva: cannot write standard output\n");
}

void larva_bf_write(const uint8_t *bytes, int32_t count) {
    while (count--) larva_bf_put(*bytes++);
}

static struct {
    int32_t position, count;
    uint8_t bytes[64 << 10];
} input;

int32_t larva_bf_get(int32_t at_end) {
    if (UNLIKELY(input.position == input.count)) {
        input.position = 0;
        input.count = larva_read(larva_standard_handle(STANDARD_INPUT), input.bytes, sizeof input.bytes);
        if (input.count < 0) fail("larva: cannot read standard input\n");
        if (input.count == 0) return at_end;
    }
    return input.bytes[input.position++];
}
