// Native memory on WebAssembly. The heap owns the end of linear memory and never moves an object, so each block is an
// object that a list keeps alive until it is freed.
#include "heap.h"

typedef struct Block {
    const Descriptor *descriptor;
    struct Block *next, *previous;
    uint32_t length;  // in granules
} Block;

enum { ALIGNMENT = 16 };

static const Descriptor block_class = {
    .size = sizeof(Block),
    .element_size = GRANULE_SIZE,
    .references = 1 << offsetof(Block, next) / sizeof(void *),
    .length_offset = offsetof(Block, length),
};

static void link_after(Block *previous, Block *next) {
    if (next) next->previous = previous;
    Block **slot = previous ? &previous->next : (Block **)&larva_native_blocks;
    *slot = next;
    larva_remember(slot, sizeof *slot);
}

// The memory is aligned within its block, and the block's address stands just before it.
void *larva_native_allocate(int64_t size) {
    if (size < 0 || size > INT32_MAX) return NULL;
    uint32_t length = (uint32_t)(size + ALIGNMENT + GRANULE_SIZE - 1) / GRANULE_SIZE;
    Block *block = larva_allocate_zeroed(sizeof *block + (uint64_t)length * GRANULE_SIZE);
    *block = (Block){.descriptor = &block_class, .length = length};
    link_after(block, (Block *)larva_native_blocks);
    link_after(NULL, block);
    Block **memory = (Block **)(((uintptr_t)(block + 1) + ALIGNMENT) & -ALIGNMENT);
    memory[-1] = block;
    return memory;
}

void larva_native_free(void *memory) {
    if (!memory) return;
    Block *block = ((Block **)memory)[-1];
    link_after(block->previous, block->next);
}
