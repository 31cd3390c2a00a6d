#include <stdbool.h>
#include <stdint.h>

int bounce(int (*callback)(int), int depth) {
    volatile int result = callback(depth);  // keeps this frame on the stack
    return result;
}

// The text must stay valid through the callback.
int with_text(const char *text, void (*callback)(void)) {
    int sum = 0;
    callback();
    while (*text) sum += *text++;
    return sum;
}

static int8_t (*remembered)(uint8_t, bool, float);
void remember(int8_t (*callback)(uint8_t, bool, float)) { remembered = callback; }
int recall(void) { return remembered(200, true, -2.0f); }
