// Runs the parts of a very large program that were not compiled. `@` and four digits call a compiled loop.
#include "brainfuck.h"

enum { DIGITS = 4, UNCHANGED = 1 };

typedef uint8_t *Loop(uint8_t *cell);

// Moves the pointer, then does a command. The operand is an amount to add, a partner bracket or a loop's number.
typedef struct {
    int32_t move, operand;
    uint8_t command;
} Step;

static Step *translate(const uint8_t *text, int32_t length) {
    size_t size = ((size_t)length + 1) * sizeof(Step);
    Step *steps = larva_reserve(size);
    if (!steps || !larva_commit(steps, size)) larva_panic("out of memory", NULL);
    int32_t count = 0, open = -1;  // each open bracket's operand is the one around it
    for (const uint8_t *end = text + length; text < end;) {
        Step *step = &steps[count];
        uint8_t command = *text++;
        if (command == '<' || command == '>') {
            step->move += command == '>' ? 1 : -1;
            continue;
        }
        if (command == '+' || command == '-') {
            step->operand = command == '+' ? 1 : -1;
            while (text < end && (*text == '+' || *text == '-')) step->operand += *text++ == '+' ? 1 : -1;
            command = '+';
        } else if (command == '@') {
            for (int digit = 0; digit < DIGITS; digit++) step->operand = step->operand * 10 + *text++ - '0';
        } else if (command == '[') {
            step->operand = open;
            open = count;
        } else if (command == ']') {
            step->operand = open;
            open = steps[open].operand;
            steps[step->operand].operand = count;
        }
        step->command = command;
        count++;
    }
    return steps;
}

INLINE uint32_t get(const uint8_t *cell, int size) {
    check_on_tape(cell);
    return size == 1 ? *cell : size == 2 ? *(const uint16_t *)cell : *(const uint32_t *)cell;
}

INLINE void set(uint8_t *cell, int size, uint32_t value) {
    check_on_tape(cell);
    if (size == 1) *cell = (uint8_t)value;
    else if (size == 2) *(uint16_t *)cell = (uint16_t)value;
    else *(uint32_t *)cell = value;
}

INLINE void run(const Step *steps, Loop *const *loops, uint8_t *cell, int size, int32_t at_end, int32_t exit_code) {
    for (const Step *step = steps;; step++) {
        cell += (intptr_t)step->move * size;
        switch (step->command) {
        case '+': set(cell, size, get(cell, size) + step->operand); break;
        case '[': if (!get(cell, size)) step = steps + step->operand; break;
        case ']': if (get(cell, size)) step = steps + step->operand; break;
        case '@': cell = loops[step->operand](cell); break;
        case '.': larva_bf_put((int8_t)get(cell, size)); break;
        case ',': set(cell, size, larva_bf_get(at_end == UNCHANGED ? (int32_t)get(cell, size) : at_end)); break;
        case 'e': larva_exit(exit_code);
        default: return;
        }
    }
}

// `at_end` is what reading gives at the end of input: 0, -1 or UNCHANGED.
void larva_bf_interpret(const uint8_t *text, int32_t length, Loop *const *loops, uint8_t *cell, int32_t cell_size,
                        int32_t at_end, int32_t exit_code) {
    const Step *steps = translate(text, length);
    if (cell_size == 1) run(steps, loops, cell, 1, at_end, exit_code);
    else if (cell_size == 2) run(steps, loops, cell, 2, at_end, exit_code);
    else run(steps, loops, cell, 4, at_end, exit_code);
}
