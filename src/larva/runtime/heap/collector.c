// A generational mark-region collector that never moves an object. This file decides when to collect and how much;
// its parts are headers, so that the whole is optimised together and shows only its entry points.
#include "space.h"

#include "holes.h"
#include "mark.h"

#include "destructors.h"
#include "diagnostics.h"

enum {
    SMALLEST_NURSERY = 512 << 10,
    NURSERY_ALLOWANCE = 8 << 20,
    LARGEST_NURSERY = 64 << 20,
    SMALLEST_GROWTH = 4 << 20,  // of the old heap between major collections
    QUARANTINE_SIZE = 64 << 20,
};

static struct {
    size_t nursery;         // collect after allocating this much
    size_t threshold;       // and make it a major collection if more than this is occupied
    size_t live;            // occupied after the last major collection
    uint64_t since_major;   // bytes allocated
    int calm;               // rises with each collection in a row that finds next to nothing alive
    uint64_t stress_countdown;
} policy;

// The nursery may borrow the room that the old heap has not yet grown into.
static size_t nursery_limit(void) {
    size_t unused = policy.threshold - smaller(policy.threshold, occupied_bytes);
    return NURSERY_ALLOWANCE + smaller(unused, LARGEST_NURSERY - NURSERY_ALLOWANCE);
}

// In units of about what marking one object costs.
static size_t work_done(void) { return work.objects + 2 * work.cards + work.stack_words / 8; }

// A small nursery stays in the cache; a large one gives objects time to die. It grows while collecting costs a
// noticeable share of what allocating does, and shrinks again once it has not for a while.
static void resize_nursery(size_t promoted) {
    size_t bytes_per_unit = young_bytes / (work_done() + promoted / 512 + 1);
    policy.calm = bytes_per_unit > 65536 ? policy.calm + 2 : bytes_per_unit > 4096 ? policy.calm + 1 : 0;
    if (bytes_per_unit < 1024) {
        policy.nursery *= bytes_per_unit < 128 ? 4 : 2;
    } else if (policy.calm >= 4) {
        policy.nursery /= 2;
        policy.calm = 0;
    }
    policy.nursery = larger(SMALLEST_NURSERY, smaller(policy.nursery, nursery_limit()));
    if (switches.nursery) policy.nursery = (size_t)switches.nursery;
}

static void set_threshold(size_t growth) {
    growth = switches.threshold ? (size_t)switches.threshold : larger(growth, SMALLEST_GROWTH);
    if (__builtin_add_overflow(policy.live, growth, &policy.threshold)) policy.threshold = SIZE_MAX;
}

static Marker marker_for(size_t first_page, size_t end_page) {
    size_t span = (end_page - first_page) * PAGE_SIZE;
    uintptr_t marks = (uintptr_t)tables.marks - (uintptr_t)larva_heap.base / WORD_SPAN * sizeof(Marks);
    return (Marker){tables.mark_stack, page_start(first_page), span, marks};
}

// Its work depends on the roots, the dirty cards and the young pages, never on the size of the old heap.
static void collect_minor(void *stack_top) {
    size_t before = occupied_bytes, first = space.page_count, last = 0;
    for (size_t i = 0; i < space.young_count; i++) {
        first = smaller(first, tables.young_pages[i]);
        last = larger(last, tables.young_pages[i]);
    }
    Marker marker = marker_for(first, larger(first, last + 1));
    gather_stacks(&marker, stack_top, false);
    visit_roots(&marker);
    visit_dirty_cards(marker);
    if (mortals.find_due) mortals.find_due(&marker, false);
    for (size_t i = 0; i < space.young_count; i++) {
        review_page(tables.young_pages[i]);
        if (switches.verify || switches.quarantine) poison_page(tables.young_pages[i]);
    }
    if (!switches.quarantine) rewind_to(first);
    resize_nursery(occupied_bytes - smaller(before, occupied_bytes));
    statistics.minor_count++;
    if (switches.statistics) statistics.minor_work += statistics.latest_minor_work = work_done() + space.young_count;
}

static void collect_major(void *stack_top) {
    size_t before = occupied_bytes;
    Marker marker = marker_for(0, space.pages_reached);
    gather_stacks(&marker, stack_top, true);
    memset(tables.marks, 0, space.pages_reached * WORDS_PER_PAGE * sizeof(Marks));
    memset(tables.cards, YOUNG, space.pages_reached * CARDS_PER_PAGE);
    visit_roots(&marker);
    if (mortals.find_due) mortals.find_due(&marker, true);
    for (size_t page = 0; page < space.pages_reached; page++) {
        bool was_free = has_bit(tables.free, page);
        tables.pages[page].is_spent = false;
        if (was_free) continue;
        review_page(page);
        if (switches.verify || switches.quarantine) poison_page(page);
    }
    if (!switches.quarantine) rewind_to(0);
    old_count = policy.since_major = 0;
    policy.live = occupied_bytes;
    // Where the heap did not shrink the program is building something, and the next look can wait longer.
    bool is_growing = policy.live >= before;
    set_threshold(is_growing ? policy.live + policy.live / 2 : policy.live);
    if (!switches.nursery) policy.nursery = smaller(policy.nursery, nursery_limit());
    give_back(policy.threshold - policy.live + NURSERY_ALLOWANCE);
    statistics.major_count++;
}

static NOINLINE void collect_from(void *stack_top, bool major) {
    stop_allocating();
    work = (typeof(work)){0};
    policy.since_major += young_bytes;
    if (switches.statistics) statistics.peak_bytes = larger(statistics.peak_bytes, space.touched_count * PAGE_SIZE);
    (major ? collect_major : collect_minor)(stack_top);
    old_count += work.objects;
    space.young_count = young_bytes = 0;
    larva_heap.dirty_end = tables.dirty_cards;
    if (switches.verify) verify_heap();
    size_t furthest = larger(small.rover, larger(medium.rover, large.rovers[0])) * PAGE_SIZE;
    if (switches.quarantine && furthest > 2 * occupied_bytes + QUARANTINE_SIZE) rewind_to(0);
}

// Compiled code moves `larva_heap.cursor`, so each entry point first copies that to the small stream, and ends here.
static void publish_hole(void) {
    larva_heap.cursor = small.cursor;
    larva_heap.limit = switches.stress ? small.cursor : small.limit;
}

// The collector's own frames are left out of the scan: their unused words may hold anything.
static NOINLINE void *just_below_caller(void) { return __builtin_frame_address(0); }

// Puts the registers that calls preserve on the stack, where they are scanned with the rest.
static NOINLINE void collect(bool major) {
#ifndef __wasm__
    __builtin_unwind_init();
#endif
    collect_from(just_below_caller(), major);
    if (mortals.destroy_due) {
        publish_hole();
        mortals.destroy_due();
        small.cursor = larva_heap.cursor;
        stop_allocating();
    }
}

// An old heap that stopped growing is still looked at now and then, in case the program has let go of it.
static bool is_major_due(void) {
    return occupied_bytes > policy.threshold || switches.single_generation ||
           (occupied_bytes > SMALLEST_GROWTH && policy.since_major / 64 > space.touched_count * PAGE_SIZE);
}

static COLD void start(void) {
    read_switches();
    policy.nursery = switches.nursery ? (size_t)switches.nursery : SMALLEST_NURSERY;
    set_threshold(0);
    if (!grow_space(1)) out_of_memory();
}

// The gaps widen with the heap and the stack, so that a large program slows down by a bounded factor.
static void stress(void) {
    if (policy.stress_countdown--) return;
    size_t size = (size_t)old_count + occupied_bytes / 64 + work.stack_words / 8;
    policy.stress_countdown = larger((size_t)switches.stress - 1, size / 256);
    collect(is_major_due() || larva_gc_collection_count() % 8 == 7);
}

INLINE char *cleared(char *object, size_t size, bool zeroed) {
    return object && zeroed ? memset(object, 0, size) : object;
}

static char *take(size_t size, bool zeroed) {
    if (switches.no_small || size > LARGEST_MEDIUM) return take_large(size, zeroed);
    char *object = size <= LARGEST_SMALL ? take_small(size) : take_medium(size);
    return object || size <= LARGEST_SMALL ? cleared(object, size, zeroed) : take_large(size, zeroed);
}

static NOINLINE char *allocate_from_new_pages(uint64_t size, bool zeroed) {
    if (UNLIKELY(!space.page_count)) start();
    if (size > space.reserved) out_of_memory();
    if (young_bytes && young_bytes + size > policy.nursery) collect(is_major_due());
    for (bool collected = false;;) {
        char *object = take((size_t)size, zeroed);
        if (object) return object;
        if (grow_space((size_t)size / PAGE_SIZE + 1)) continue;
        if (collected) out_of_memory();
        collect(collected = true);
    }
}

INLINE void *allocate(uint64_t size, bool zeroed) {
    small.cursor = larva_heap.cursor;
    if (switches.stress) stress();
    char *object = NULL;
    if (size <= LARGEST_SMALL) object = take_nearby(&small, (size_t)size);
    else if (size <= LARGEST_MEDIUM) object = take_nearby(&medium, (size_t)size);
    object = object ? cleared(object, (size_t)size, zeroed) : allocate_from_new_pages(size, zeroed);
    publish_hole();
    return object;
}

void *larva_allocate(uint64_t size) { return allocate(size, false); }

static NOINLINE void *allocate_zeroed(uint64_t size) { return allocate(size, true); }

void *larva_allocate_zeroed(uint64_t size) {
    if (UNLIKELY(size > (size_t)(larva_heap.limit - larva_heap.cursor))) return allocate_zeroed(size);
    return memset(bump(&larva_heap.cursor, (size_t)size), 0, (size_t)size);
}

void larva_remember(void *start, uint64_t size) {
    size_t offset = offset_of(start);
    if (!size || offset / CARD_SIZE >= larva_heap.card_count) return;
    for (size_t card = offset / CARD_SIZE; card <= (offset + (size_t)size - 1) / CARD_SIZE; card++) {
        if (larva_heap.cards[card] != OLD) continue;
        larva_heap.cards[card] = DIRTY;
        *larva_heap.dirty_end++ = (uint32_t)card;
    }
}

void larva_gc_collect(void) {
    if (!space.page_count) start();
    small.cursor = larva_heap.cursor;
    collect(true);
    publish_hole();
}

int64_t larva_gc_collection_count(void) { return statistics.minor_count + statistics.major_count; }

int64_t larva_gc_object_count(void) {
    small.cursor = larva_heap.cursor;
    stop_allocating();
    publish_hole();
    return old_count + count_young_objects();
}
