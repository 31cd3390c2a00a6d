// A generational mark-region collector that never moves an object. This file decides when to collect and how much;
// its parts are headers, so that the whole is optimised together and shows only its entry points.
#include "space.h"
#include "switches.h"

#include "holes.h"
#include "mark.h"

#if LARVA_THREADED
#include "crew.h"
#endif
#include "destructors.h"
#include "diagnostics.h"

enum {
    SMALLEST_NURSERY = 512 << 10,
    NURSERY_PER_THREAD = 2 << 20,  // where several allocate, since stopping them takes time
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
    size_t allocating;      // how many threads were at it when the latest collection began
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
    if (LARVA_THREADED && policy.allocating > 1) {
        size_t running = smaller(policy.allocating, larva_processor_count());
        policy.nursery = larger(policy.nursery, smaller(running * NURSERY_PER_THREAD, LARGEST_NURSERY));
    }
    if (switches.nursery) policy.nursery = (size_t)switches.nursery;
}

static void set_threshold(size_t growth) {
    growth = switches.threshold ? (size_t)switches.threshold : larger(growth, SMALLEST_GROWTH);
    if (__builtin_add_overflow(policy.live, growth, &policy.threshold)) policy.threshold = SIZE_MAX;
}

static Marker marker_for(size_t first_page, size_t end_page) {
    size_t span = (end_page - first_page) * PAGE_SIZE;
    uintptr_t marks = (uintptr_t)tables.marks - (uintptr_t)larva_heap.base / WORD_SPAN * sizeof(Marks);
    return (Marker){.top = tables.mark_stack, .low = page_start(first_page), .span = span, .marks = marks};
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
    if (LARVA_THREADED) {
        policy.allocating = 0;
        EACH_ALLOCATOR(each) policy.allocating += each->small.page_end || each == own_allocator();
    }
    stop_allocating();
    work = (typeof(work)){0};
    policy.since_major += young_bytes;
    if (switches.statistics) statistics.peak_bytes = larger(statistics.peak_bytes, space.touched_count * PAGE_SIZE);
    (major ? collect_major : collect_minor)(stack_top);
    old_count += work.objects;
    space.young_count = young_bytes = 0;
    larva_heap.dirty_end = tables.dirty_cards;
    if (switches.verify) verify_heap();
    if (!switches.quarantine) return;
    size_t furthest = large.rovers[0];
    EACH_ALLOCATOR(each) furthest = larger(furthest, larger(each->small.rover, each->medium.rover));
    if (furthest * PAGE_SIZE > 2 * occupied_bytes + QUARANTINE_SIZE) rewind_to(0);
}

// The collector's own frames are left out of the scan: their unused words may hold anything.
static NOINLINE void *just_below_caller(void) { return __builtin_frame_address(0); }

// Puts the registers that calls preserve on the stack, where they are scanned with the rest.
static NOINLINE void collect(Allocator *own, bool major) {
#ifndef __wasm__
    __builtin_unwind_init();
#endif
    publish_hole(own);
    stop_world(own);
    collect_from(just_below_caller(), major);
    restart_world();
    if (mortals.destroy_due) mortals.destroy_due(own);
}

// The tables move, so no other thread may be in a barrier.
static bool grow(Allocator *own, size_t needed) {
    stop_world(own);
    bool has_grown = grow_space(needed);
    restart_world();
    return has_grown;
}

// An old heap that stopped growing is still looked at now and then, in case the program has let go of it.
static bool is_major_due(void) {
    return occupied_bytes > policy.threshold || switches.single_generation ||
           (occupied_bytes > SMALLEST_GROWTH && policy.since_major / 64 > space.touched_count * PAGE_SIZE);
}

static COLD void start(Allocator *own) {
    read_switches();
    policy.nursery = switches.nursery ? (size_t)switches.nursery : SMALLEST_NURSERY;
    set_threshold(0);
    if (!grow(own, 1)) out_of_memory();
}

// The gaps widen with the heap and the stack, so that a large program slows down by a bounded factor.
static void stress(Allocator *own) {
    size_t size = (size_t)old_count + occupied_bytes / 64 + work.stack_words / 8;
    own->stress_countdown = larger((size_t)switches.stress - 1, size / 256);
    collect(own, is_major_due() || larva_gc_collection_count() % 8 == 7);
}

INLINE char *cleared(char *object, size_t size, bool zeroed) {
    return object && zeroed ? memset(object, 0, size) : object;
}

static char *take(Allocator *own, size_t size, bool zeroed) {
    if (switches.no_small || size > LARGEST_MEDIUM) return take_large(size, zeroed);
    char *object = size <= LARGEST_SMALL ? take_small(own, size) : take_medium(own, size);
    return object || size <= LARGEST_SMALL ? cleared(object, size, zeroed) : take_large(size, zeroed);
}

static NOINLINE char *allocate_from_new_pages(Allocator *own, uint64_t size, bool zeroed) {
    if (UNLIKELY(!space.page_count)) start(own);
    if (size > space.reserved) out_of_memory();
    if (young_bytes && young_bytes + size > policy.nursery) collect(own, is_major_due());
    for (bool collected = false;;) {
        char *object = take(own, (size_t)size, zeroed);
        if (object) return object;
        if (grow(own, (size_t)size / PAGE_SIZE + 1)) continue;
        if (collected) out_of_memory();
        collect(own, collected = true);
    }
}

INLINE char *allocate(Allocator *own, uint64_t size, bool zeroed, bool has_lock) {
    own->small.cursor = HOLE(own).cursor;
    if (switches.stress && !own->stress_countdown--) {
        if (!has_lock) lock_heap(own);
        stress(own);
        if (!has_lock) unlock_heap();
    }
    char *object = NULL;
    if (size <= LARGEST_SMALL) object = take_nearby(own, &own->small, (size_t)size);
    else if (size <= LARGEST_MEDIUM) object = take_nearby(own, &own->medium, (size_t)size);
    if (object) {
        cleared(object, (size_t)size, zeroed);
    } else {
        if (!has_lock) lock_heap(own);
        object = allocate_from_new_pages(own, size, zeroed);
        if (!has_lock) unlock_heap();
    }
    publish_hole(own);
    return object;
}

static char *allocate_locked(Allocator *own, uint64_t size, bool zeroed) { return allocate(own, size, zeroed, true); }

static NOINLINE void *allocate_zeroed_elsewhere(Allocator *own, uint64_t size) {
    return allocate(own, size, true, false);
}

INLINE void *allocate_zeroed(Allocator *own, uint64_t size) {
    if (UNLIKELY(size > (size_t)(HOLE(own).limit - HOLE(own).cursor))) return allocate_zeroed_elsewhere(own, size);
    return memset(bump(&HOLE(own).cursor, (size_t)size), 0, (size_t)size);
}

#if LARVA_THREADED
void *larva_allocate_on(uint64_t size, Thread *thread) { return allocate((Allocator *)thread, size, false, false); }

void *larva_allocate_zeroed_on(uint64_t size, Thread *thread) { return allocate_zeroed((Allocator *)thread, size); }
#endif

void *larva_allocate(uint64_t size) { return allocate(own_allocator(), size, false, false); }

void *larva_allocate_zeroed(uint64_t size) { return allocate_zeroed(own_allocator(), size); }

void larva_remember(void *start, uint64_t size) {
    size_t offset = offset_of(start);
    if (!size || offset / CARD_SIZE >= larva_heap.card_count) return;
    for (size_t card = offset / CARD_SIZE; card <= (offset + (size_t)size - 1) / CARD_SIZE; card++) {
        if (larva_heap.cards[card] != OLD) continue;
#if LARVA_THREADED
        if (__atomic_exchange_n(&larva_heap.cards[card], DIRTY, __ATOMIC_RELAXED) == OLD)
            *__atomic_fetch_add(&larva_heap.dirty_end, sizeof(uint32_t), __ATOMIC_RELAXED) = (uint32_t)card;
#else
        larva_heap.cards[card] = DIRTY;
        *larva_heap.dirty_end++ = (uint32_t)card;
#endif
    }
}

static Allocator *take_heap(void) {
    Allocator *own = own_allocator();
    own->small.cursor = HOLE(own).cursor;
    lock_heap(own);
    return own;
}

void larva_gc_collect(void) {
    Allocator *own = take_heap();
    if (!space.page_count) start(own);
    collect(own, true);
    unlock_heap();
}

int64_t larva_gc_collection_count(void) { return statistics.minor_count + statistics.major_count; }

int64_t larva_gc_object_count(void) {
    stop_world(take_heap());
    stop_allocating();
    int64_t count = old_count + count_young_objects();
    restart_world();
    unlock_heap();
    return count;
}
