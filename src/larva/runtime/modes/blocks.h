// The allocator under the `refcount`, `manual` and `arena` modes: one range of addresses, cut into blocks, with a list
// of the free blocks of each size. passes/modes/blocks.py is the compiler's side of this file.
#ifndef LARVA_BLOCKS_H
#define LARVA_BLOCKS_H

#include "../heap/threads.h"

enum {
    GRANULE = 8,
    LARGEST_EXACT = 256,  // above it there are four sizes to each doubling
    EXACT_CLASSES = LARGEST_EXACT / GRANULE + 1,
    CLASS_COUNT = EXACT_CLASSES + 4 * 40,
    POISON = 0xDB,
};

extern struct blocks {
    char *base;
    size_t span;
    char *free[CLASS_COUNT];  // the first word of a free block leads to the next
} larva_blocks;

// Compiled code defines this.
void larva_destroy(void *object);

// The start of a class's descriptor, as passes/heap/layout.py writes it.
typedef struct {
    uint32_t size, element_size;
    uint64_t references;
    uint32_t length_offset;
    uint32_t destructor;  // its number, or 0
    const uint32_t *offsets;
} Class;

void *larva_block_take(uint64_t size, bool zeroed);
void larva_block_give(void *block, size_t size);
// How many blocks have been taken and not given back.
int64_t larva_blocks_in_use(void);
// In a diagnostics build: visits each block in use, but for native memory. Nothing else may be running.
void larva_each_block(void (*visit)(char *block, void *state), void *state);
// One line of what LARVA_STATS asks for.
void larva_report_figure(const char *label, int64_t value);
// Each mode's own lines.
void larva_report_objects(void);

// Null, static objects and those on a stack are not.
INLINE bool is_in_heap(const void *address) {
    size_t span = LARVA_THREADED ? __atomic_load_n(&larva_blocks.span, __ATOMIC_ACQUIRE) : larva_blocks.span;
    return (uintptr_t)address - (uintptr_t)larva_blocks.base < span;
}

INLINE const Class *class_of(const char *object) { return *(const Class *const *)object; }

// Whether a diagnostics build has freed it. No descriptor has an odd address.
INLINE bool is_poisoned(const char *object) { return LARVA_DIAGNOSTICS && (uintptr_t)class_of(object) & 1; }

INLINE size_t length_of(const char *object) { return *(const uint32_t *)(object + class_of(object)->length_offset); }

INLINE size_t size_of(const char *object) {
    const Class *class = class_of(object);
    if (LIKELY(!class->element_size)) return class->size;
    return (class->size + length_of(object) * class->element_size + GRANULE - 1) & -(size_t)GRANULE;
}

INLINE void each_reference(char *object, void (*visit)(char **field, void *state), void *state) {
    const Class *class = class_of(object);
    for (uint64_t mask = class->references; mask; mask &= mask - 1)
        visit((char **)object + __builtin_ctzll(mask), state);
    const uint32_t *list = class->offsets;
    if (LIKELY(!list)) return;
    for (uint32_t i = 1; i <= list[0]; i++) visit((char **)(object + list[i]), state);
    list += list[0] + 1;
    char *element = object + class->size;
    for (size_t left = list[0] ? length_of(object) : 0; left; left--, element += class->element_size)
        for (uint32_t i = 1; i <= list[0]; i++) visit((char **)(element + list[i]), state);
}

// A counted or manual object has one word of state before its header: two for each reference, and this bit.
enum { DESTROYED = 1, ONE = 2 };

INLINE uint64_t *state_of(char *object) { return (uint64_t *)object - 1; }

INLINE void free_object(char *object) {
    char *block = (char *)state_of(object);
    size_t size = size_of(object) + sizeof(uint64_t);
    if (LARVA_DIAGNOSTICS || LARVA_THREADED || UNLIKELY(size > LARGEST_EXACT)) return larva_block_give(block, size);
    *(char **)block = larva_blocks.free[size / GRANULE];
    larva_blocks.free[size / GRANULE] = block;
}

#endif
