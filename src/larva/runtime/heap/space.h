// The heap's memory and the tables that describe it.
//
// One reservation holds, in this order, the pages, their tables and the mark stack. To grow, the heap commits more and
// moves the tables up, so it needs no more address space than it uses, which suits WebAssembly's linear memory too.
#include "heap.h"

enum {
    WORD_SPAN = 64 * GRANULE_SIZE,  // the memory that one word of marks describes
    PAGE_SIZE = 8 << 10,
    WORDS_PER_PAGE = PAGE_SIZE / WORD_SPAN,
    CARDS_PER_PAGE = PAGE_SIZE / CARD_SIZE,
    CHUNK_SIZE = 2 << 20,  // a huge page: the unit in which the heap grows and gives memory back
    PAGES_PER_CHUNK = CHUNK_SIZE / PAGE_SIZE,
    COMMIT_UNIT = 64 << 10,
};

// Marks are sticky: an object is old from the collection that marks it to the next major one. A run of granules that
// are not `used` is a hole, so nothing is ever swept, and young objects fill the gaps between old ones.
typedef struct {
    uint64_t starts;  // the first granule of each marked object
    uint64_t used;    // all their granules
} Marks;

typedef struct {
    char *anchor;           // the start of whatever covers the first byte
    uint16_t occupied;      // the bytes that allocation cannot use
    uint8_t narrowing;      // WORDS_PER_PAGE less the most words in a row that are empty
    bool is_young : 1;      // allocated into since the last collection
    bool is_spent : 1;      // its holes were too small for the program, so it stays shut until a major collection
    bool is_touched : 1;    // it may hold something other than zeros
} Page;

typedef struct {
    Marks *marks;
    Page *pages;
    uint64_t *free;  // a bit for each page that holds nothing
    uint64_t *open;  // a bit for each page with holes worth filling, the free ones included
    uint8_t *cards;
    uint32_t *young_pages;
    uint32_t *dirty_cards;
    char **mark_stack;
} Tables;

struct heap larva_heap;
static Tables tables;

static struct {
    size_t reserved;
    size_t page_count;
    size_t pages_reached;  // no page from here on was ever used
    size_t touched_count;
    size_t young_count;
    char *committed_end;
} space;

INLINE size_t smaller(size_t a, size_t b) { return a < b ? a : b; }
INLINE size_t larger(size_t a, size_t b) { return a > b ? a : b; }
INLINE size_t round_up(size_t size, size_t unit) { return (size + unit - 1) / unit * unit; }

INLINE size_t offset_of(const void *address) { return (uintptr_t)address - (uintptr_t)larva_heap.base; }
INLINE char *page_start(size_t page) { return larva_heap.base + page * PAGE_SIZE; }
INLINE uint64_t granule_bit(size_t offset) { return (uint64_t)1 << (offset / GRANULE_SIZE % 64); }
INLINE bool is_used(size_t offset) { return tables.marks[offset / WORD_SPAN].used & granule_bit(offset); }
INLINE bool is_marked(size_t offset) { return tables.marks[offset / WORD_SPAN].starts & granule_bit(offset); }

INLINE bool has_bit(const uint64_t *bits, size_t index) { return bits[index / 64] >> index % 64 & 1; }
INLINE void set_bit(uint64_t *bits, size_t index) { bits[index / 64] |= (uint64_t)1 << index % 64; }
INLINE void clear_bit(uint64_t *bits, size_t index) { bits[index / 64] &= ~((uint64_t)1 << index % 64); }

// The first page in [from, end) whose bit is `sought`, or `end`.
INLINE size_t find_page(const uint64_t *bits, size_t from, size_t end, bool sought) {
    for (; from < end; from = (from | 63) + 1) {
        uint64_t word = (sought ? bits[from / 64] : ~bits[from / 64]) >> from % 64;
        if (word) return smaller(from + __builtin_ctzll(word), end);
    }
    return end;
}

// The offset of the first granule from `from` on that is used, or is not. `end` is a page's end, and the last resort.
INLINE size_t find_granule(size_t from, size_t end, bool used) {
    for (; from < end; from = (from | (WORD_SPAN - 1)) + 1) {
        uint64_t word = tables.marks[from / WORD_SPAN].used;
        word = (used ? word : ~word) >> (from / GRANULE_SIZE % 64);
        if (word) return from + __builtin_ctzll(word) * GRANULE_SIZE;
    }
    return end;
}

INLINE const Descriptor *descriptor_of(const char *object) { return *(const Descriptor *const *)object; }

INLINE size_t length_of(const char *object, const Descriptor *descriptor) {
    return *(const uint32_t *)(object + descriptor->length_offset);
}

INLINE size_t size_of(const char *object, const Descriptor *descriptor) {
    if (LIKELY(!descriptor->element_size)) return descriptor->size;
    return round_up(descriptor->size + length_of(object, descriptor) * descriptor->element_size, GRANULE_SIZE);
}

static COLD _Noreturn void out_of_memory(void) { larva_panic("out of memory", NULL); }

enum { TABLE_BYTES_PER_PAGE = WORDS_PER_PAGE * sizeof(Marks) + sizeof(Page) + 1 + 4 + CARDS_PER_PAGE * (1 + 4) };

static Tables lay_out_tables(size_t page_count) {
    Tables laid;
    laid.marks = (Marks *)page_start(page_count);
    laid.pages = (Page *)(laid.marks + page_count * WORDS_PER_PAGE);
    laid.free = (uint64_t *)(laid.pages + page_count);
    laid.open = laid.free + page_count / 64;
    laid.cards = (uint8_t *)(laid.open + page_count / 64);
    laid.young_pages = (uint32_t *)(laid.cards + page_count * CARDS_PER_PAGE);
    laid.dirty_cards = laid.young_pages + page_count;
    laid.mark_stack = (char **)(laid.dirty_cards + page_count * CARDS_PER_PAGE);
    return laid;
}

static bool commit_up_to(size_t offset) {
    size_t start = offset_of(space.committed_end), end = round_up(offset, COMMIT_UNIT);
    if (end <= start) return true;
    if (end > space.reserved || !larva_commit(space.committed_end, end - start)) return false;
    space.committed_end = larva_heap.base + end;
    return true;
}

static COLD void reserve_space(void) {
    const uint64_t addressable = (uint64_t)CARD_SIZE << 32;
    size_t size = larva_memory_limit();
    if (size > addressable) size = (size_t)addressable;
    bool is_scarce = false;
    char *start;
    for (;; size -= size / 16, is_scarce = true) {
        size -= size % COMMIT_UNIT;
        if (size < 3 * CHUNK_SIZE) out_of_memory();
        if ((start = larva_reserve(size))) break;
    }
    if (is_scarce && size >= 4 * CHUNK_SIZE) {  // leave some address space to the stack and to C
        larva_unreserve(start, size);
        size = round_up(size - size / 8, COMMIT_UNIT);
        if (!(start = larva_reserve(size))) out_of_memory();
    }
    size_t alignment = sizeof(void *) == 8 ? CHUNK_SIZE : COMMIT_UNIT;
    larva_heap.base = space.committed_end = (char *)round_up((uintptr_t)start, alignment);
    space.reserved = size - (larva_heap.base - start);
    // A huge page takes longer to clear than a small program runs, so the first chunk and its tables go without.
    if (space.reserved > 2 * CHUNK_SIZE)
        larva_prefer_huge_pages(larva_heap.base + 2 * CHUNK_SIZE, space.reserved - 2 * CHUNK_SIZE);
}

static void touch(Page *page) {
    space.touched_count += !page->is_touched;
    page->is_touched = true;
}

static COLD void move_tables(size_t page_count, char *old_end) {
    Tables old = tables;
    size_t old_count = space.page_count, dirty_count = larva_heap.dirty_end - old.dirty_cards;
    tables = lay_out_tables(page_count);
    memcpy(tables.marks, old.marks, space.pages_reached * WORDS_PER_PAGE * sizeof(Marks));
    memcpy(tables.pages, old.pages, old_count * sizeof(Page));
    memcpy(tables.cards, old.cards, space.pages_reached * CARDS_PER_PAGE);
    memcpy(tables.young_pages, old.young_pages, space.young_count * sizeof(uint32_t));
    memcpy(tables.dirty_cards, old.dirty_cards, dirty_count * sizeof(uint32_t));
    for (size_t word = 0; word < page_count / 64; word++) {
        tables.free[word] = word < old_count / 64 ? old.free[word] : UINT64_MAX;
        tables.open[word] = word < old_count / 64 ? old.open[word] : UINT64_MAX;
    }
    if (old_count && !larva_discard(old.marks, old_end - (char *)old.marks))
        for (size_t page = old_count; page_start(page) < old_end; page++) touch(&tables.pages[page]);
    space.page_count = page_count;
    larva_heap.card_count = page_count * CARDS_PER_PAGE;
    larva_heap.cards = tables.cards;
    larva_heap.dirty_end = tables.dirty_cards + dirty_count;
}

// Adds at least `needed` free pages at the end, if the system has them.
static COLD bool grow_space(size_t needed) {
    enum { BYTES_PER_PAGE = PAGE_SIZE + TABLE_BYTES_PER_PAGE, MARK_STACK_ALLOWANCE = PAGE_SIZE / 64 };
    if (!larva_heap.base) reserve_space();
    char *old_end = space.committed_end;
    size_t count = space.page_count;
    size_t most = space.reserved / (BYTES_PER_PAGE + MARK_STACK_ALLOWANCE) / PAGES_PER_CHUNK * PAGES_PER_CHUNK;
    size_t least = round_up(larger(count + needed, offset_of(old_end) / PAGE_SIZE), PAGES_PER_CHUNK);
    if (least > most) return false;
    size_t wanted = count < 16 * PAGES_PER_CHUNK ? 4 * count : round_up(count + count / 2, PAGES_PER_CHUNK);
    wanted = smaller(larger(wanted, least), most);
    if (!commit_up_to(wanted * BYTES_PER_PAGE + COMMIT_UNIT)) {
        wanted = least;
        if (!commit_up_to(wanted * BYTES_PER_PAGE + COMMIT_UNIT)) return false;
    }
    move_tables(wanted, old_end);
    return true;
}

// Gives back the chunks that hold nothing, after the first `spare` bytes of free pages.
static void give_back(size_t spare) {
    for (size_t first = 0; first < space.pages_reached; first += PAGES_PER_CHUNK) {
        size_t free_count = 0, touched_count = 0;
        for (size_t page = first; page < first + PAGES_PER_CHUNK; page++) {
            free_count += has_bit(tables.free, page);
            touched_count += tables.pages[page].is_touched;
        }
        if (spare) {
            spare -= smaller(spare, free_count * PAGE_SIZE);
        } else if (free_count == PAGES_PER_CHUNK && touched_count && larva_discard(page_start(first), CHUNK_SIZE)) {
            for (size_t page = first; page < first + PAGES_PER_CHUNK; page++) tables.pages[page].is_touched = false;
            space.touched_count -= touched_count;
        }
    }
}
