// What compiled code and the collector agree on. passes/heap/layout.py is the compiler's side of this file.
#ifndef LARVA_HEAP_H
#define LARVA_HEAP_H

#include "threads.h"

enum { GRANULE_SIZE = 8, CARD_SIZE = 128 };

// The start of a class's descriptor, to which the first word of each instance points.
typedef struct {
    uint32_t size;          // before any elements; without them, a whole number of granules
    uint32_t element_size;  // 0 if there are none
    uint64_t references;    // bit i is set if word i is a reference
    uint32_t length_offset;
    uint32_t unused;
    // NULL, or two lists, each after its count: the references that lie beyond `references`, and an element's.
    const uint32_t *offsets;
} Descriptor;

// A store into an OLD card makes it DIRTY and lists it, so that a minor collection finds what old objects point to.
enum card { YOUNG, OLD, DIRTY };

extern struct heap {
    char *cursor, *limit;  // the hole that compiled code allocates from, unless it has threads; it is not zeroed
    char *base;
    size_t card_count;
    uint8_t *cards;
    uint32_t *dirty_end;
} larva_heap;

// Runs of references in static memory, up to one with a NULL holder.
extern const struct root {
    char *holder;
    size_t offset, count;
} larva_roots[];

// One more root, for native_memory.c.
extern char *larva_native_blocks;

// Memory for an object, which must get its header, length and references before the next collection.
// The size is a whole number of granules.
void *larva_allocate(uint64_t size);
void *larva_allocate_zeroed(uint64_t size);
// Zeroed too. `destroy` is called on the object some time after its death; if `is_late`, after the others that die with it.
void *larva_allocate_destructible(uint64_t size, void (*destroy)(void *object), bool is_late);
// The write barrier for a block of memory.
void larva_remember(void *start, uint64_t size);

// In a threaded image compiled code calls these instead, which saves finding the thread.
void *larva_allocate_on(uint64_t size, Thread *thread);
void *larva_allocate_zeroed_on(uint64_t size, Thread *thread);

#endif
