#include "blocks.h"

enum {
    COMMIT_STEP = sizeof(void *) == 8 ? 2 << 20 : 64 << 10,
    LARGEST_KEPT = 4 << 20,  // the pages of a larger free block go back to the system
    SYSTEM_PAGE = 64 << 10,  // at most
    TAG_SIZE = LARVA_DIAGNOSTICS ? GRANULE : 0,
    QUARANTINE_COUNT = 1 << 18,
    QUARANTINE_BYTES = 64 << 20,
};

struct blocks larva_blocks;

static struct {
    size_t used, committed;
    int64_t made;
    uint32_t lock;
} space;

// In a diagnostics build a freed block waits here, overwritten, so that a late use of it is seen.
static struct {
    struct waiting {
        char *block;
        size_t size;
    } ring[LARVA_DIAGNOSTICS ? QUARANTINE_COUNT : 1];
    size_t first, count, bytes;
} quarantine;

// Before each block of a diagnostics build stands its size, plus these bits.
enum { TAG_IS_FREE = 1, TAG_IS_NATIVE = 2 };

INLINE void retag(char *block, uint64_t bits) {
    if (LARVA_DIAGNOSTICS) ((uint64_t *)block)[-1] = (((uint64_t *)block)[-1] & -GRANULE) | bits;
}

static int32_t (*earlier_exit_work)(int32_t code);

static COLD _Noreturn void out_of_memory(void) {
    unlock(&space.lock);
    larva_panic("out of memory", NULL);
}

INLINE uint64_t round_up(uint64_t number, uint64_t unit) { return (number + unit - 1) & -unit; }

// Also rounds the size up to that of the class.
INLINE size_t class_for(uint64_t *size) {
    if (*size <= LARGEST_EXACT) return (size_t)*size / GRANULE;
    int step = 61 - __builtin_clzll(*size - 1);
    *size = round_up(*size, 1ull << step);
    return EXACT_CLASSES + 4 * (step - 6) + (size_t)(*size >> step) - 5;
}

COLD void larva_report_figure(const char *label, int64_t value) {
    larva_report("larva gc: ");
    larva_report(label);
    larva_report(": ");
    larva_report_number(value);
    larva_report("\n");
}

static COLD int32_t report_statistics(int32_t code) {
    if (earlier_exit_work) code = earlier_exit_work(code);
    size_t peak = space.used;
    larva_report_objects();
    larva_report_figure("peak heap bytes", peak);
    return code;
}

static COLD void start(void) {
    uint64_t limit = larva_memory_limit(), most = 512ull << 30;
    size_t size = (size_t)(limit < most ? limit : most);
    char *base;
    bool is_scarce = false;
    for (; !(base = larva_reserve(size &= -(size_t)COMMIT_STEP)); size -= size / 16, is_scarce = true)
        if (size < 4 * COMMIT_STEP) out_of_memory();
    if (is_scarce) {  // leave some address space to the stack and to C
        larva_unreserve(base, size);
        if (!(base = larva_reserve(size = (size - size / 8) & -(size_t)COMMIT_STEP))) out_of_memory();
    }
    larva_blocks.base = (char *)(uintptr_t)round_up((uintptr_t)base, COMMIT_STEP);
    size = (size - (larva_blocks.base - base)) & -(size_t)COMMIT_STEP;
    __atomic_store_n(&larva_blocks.span, size, __ATOMIC_RELEASE);
    // A huge page takes longer to clear than a small program runs.
    if (size > COMMIT_STEP) larva_prefer_huge_pages(larva_blocks.base + COMMIT_STEP, size - COMMIT_STEP);
    if (LARVA_DIAGNOSTICS && environment_number("LARVA_STATS", 0))
        earlier_exit_work = larva_before_exit, larva_before_exit = report_statistics;
}

static NOINLINE void commit(uint64_t size) {
    if (!larva_blocks.span) start();
    if (size > larva_blocks.span - space.used) out_of_memory();
    size_t end = (size_t)round_up(space.used + size, COMMIT_STEP);
    if (!larva_commit(larva_blocks.base + space.committed, end - space.committed)) out_of_memory();
    space.committed = end;
}

void *larva_block_take(uint64_t size, bool zeroed) {
    uint64_t rounded = size;
    size_t class = class_for(&rounded);
    lock(&space.lock);
    if (UNLIKELY(class >= CLASS_COUNT)) out_of_memory();
    char *block = larva_blocks.free[class];
    if (block) {
        larva_blocks.free[class] = *(char **)block;
        retag(block, 0);
        unlock(&space.lock);
        return zeroed ? memset(block, 0, (size_t)size) : block;
    }
    if (UNLIKELY(TAG_SIZE + rounded > space.committed - space.used)) commit(TAG_SIZE + rounded);
    block = larva_blocks.base + space.used + TAG_SIZE;
    if (LARVA_DIAGNOSTICS) ((uint64_t *)block)[-1] = rounded;
    space.used += TAG_SIZE + (size_t)rounded;
    space.made++;
    unlock(&space.lock);
    return block;
}

static void add_to_free_list(char *block, uint64_t size) {
    size_t class = class_for(&size);
    if (size > LARGEST_KEPT) {
        uintptr_t first = (uintptr_t)round_up((uintptr_t)block, SYSTEM_PAGE);
        larva_discard((void *)first, ((uintptr_t)block + (size_t)size - first) & -(size_t)SYSTEM_PAGE);
    }
    *(char **)block = larva_blocks.free[class];
    larva_blocks.free[class] = block;
}

static void add_to_quarantine(char *block, size_t size) {
    retag(block, TAG_IS_FREE);
    memset(block, POISON, size);
    *(uint64_t *)block = ONE;  // so that giving up a count on it reaches the runtime's check
    while (quarantine.count == QUARANTINE_COUNT || quarantine.bytes > QUARANTINE_BYTES) {
        struct waiting oldest = quarantine.ring[quarantine.first++ % QUARANTINE_COUNT];
        quarantine.count--, quarantine.bytes -= oldest.size;
        add_to_free_list(oldest.block, oldest.size);
    }
    quarantine.ring[(quarantine.first + quarantine.count++) % QUARANTINE_COUNT] = (struct waiting){block, size};
    quarantine.bytes += size;
}

void larva_block_give(void *block, size_t size) {
    lock(&space.lock);
    if (LARVA_DIAGNOSTICS) add_to_quarantine(block, size);
    else add_to_free_list(block, size);
    unlock(&space.lock);
}

#ifdef __wasm__
// The heap owns the end of linear memory, so native memory is a block too. Its start and size stand just before it.
enum { NATIVE_ALIGNMENT = 16 };

void *larva_native_allocate(int64_t size) {
    if (size < 0 || size > INT32_MAX) return NULL;
    size_t whole = (size_t)round_up(size + NATIVE_ALIGNMENT, GRANULE);
    uintptr_t block = (uintptr_t)larva_block_take(whole, true);
    uintptr_t *memory = (uintptr_t *)((block + NATIVE_ALIGNMENT) & -NATIVE_ALIGNMENT);
    memory[-1] = block, memory[-2] = whole;
    retag((char *)block, TAG_IS_NATIVE);
    space.made--;
    return memory;
}

void larva_native_free(void *memory) {
    if (!memory) return;
    larva_block_give((void *)((uintptr_t *)memory)[-1], ((uintptr_t *)memory)[-2]);
    space.made++;
}
#endif

int64_t larva_blocks_in_use(void) {
    lock(&space.lock);
    int64_t count = space.made - quarantine.count;
    for (size_t class = 0; class < CLASS_COUNT; class++)
        for (char *block = larva_blocks.free[class]; block; block = *(char **)block) count--;
    unlock(&space.lock);
    return count;
}

#if LARVA_DIAGNOSTICS
void larva_each_block(void (*visit)(char *block, void *state), void *state) {
    for (char *at = larva_blocks.base, *end = at + space.used; at < end; at += TAG_SIZE + (*(uint64_t *)at & -GRANULE))
        if (*(uint64_t *)at % GRANULE == 0) visit(at + TAG_SIZE, state);
}
#endif

void larva_gc_collect(void) {}

int64_t larva_gc_collection_count(void) { return 0; }
