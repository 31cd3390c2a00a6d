// Finds room for new objects, lowest addresses first, so that a nursery whose objects died is used again while it is
// still in the cache.
//
// Young objects lie end to end from the start of their hole, up to its end or a NULL header. That lets the collector
// find an object from an address inside it, at no cost to allocation.

enum {
    SMALLEST_HOLE = 4 * GRANULE_SIZE,
    LARGEST_SMALL = 256,
    LARGEST_MEDIUM = PAGE_SIZE / 4,
    SIZE_CLASSES = 32,
};

// Bumps through the holes of one page after another. Medium objects have their own stream, or each would make the
// small ones pass over holes that suit them.
typedef struct {
    char *cursor, *limit;
    char *page_end;  // NULL without a page
    size_t filled;   // the size of the page's holes that took an object
    size_t rover;    // no earlier page suits this stream
} Stream;

// What each thread has to itself. Within a page it needs no lock.
typedef struct {
#if LARVA_THREADED
    Thread thread;
    size_t uncounted_bytes;  // not yet part of `young_bytes`
#endif
    Stream small, medium;
    uint64_t stress_countdown;
    bool is_destroying;
} Allocator;

static size_t young_bytes;     // handed out since the last collection
static size_t occupied_bytes;  // the sum over all pages

#if LARVA_THREADED
_Static_assert(sizeof(Allocator) <= THREAD_SIZE, "");
#define HOLE(allocator) ((allocator)->thread)
#define EACH_ALLOCATOR(each) \
    for (Allocator *each = (Allocator *)larva_threads; each; each = (Allocator *)each->thread.next)
INLINE Allocator *own_allocator(void) { return (Allocator *)larva_current_thread(); }
INLINE void count_young(Allocator *own, size_t size) { own->uncounted_bytes += size; }
INLINE void stop_world(Allocator *own) { larva_stop_world(&own->thread); }
INLINE void restart_world(void) { larva_restart_world(); }
#else
static Allocator only_allocator;
#define HOLE(allocator) larva_heap
#define EACH_ALLOCATOR(each) for (Allocator *each = &only_allocator; each; each = NULL)
INLINE Allocator *own_allocator(void) { return &only_allocator; }
INLINE void count_young(Allocator *own, size_t size) { (void)own, young_bytes += size; }
INLINE void stop_world(Allocator *own) { (void)own; }
INLINE void restart_world(void) {}
#endif

// Compiled code moves the cursor of its hole, so each entry point first copies that to the small stream, and ends here.
INLINE void publish_hole(Allocator *own) {
    HOLE(own).cursor = own->small.cursor;
    HOLE(own).limit = switches.stress ? own->small.cursor : own->small.limit;
}

// Everything but a thread's own streams needs this lock. Another thread may collect before it is had.
INLINE void lock_heap(__attribute__((unused)) Allocator *own) {
#if LARVA_THREADED
    publish_hole(own);
    larva_lock_heap(&own->thread);
    young_bytes += own->uncounted_bytes;
    own->uncounted_bytes = 0;
#endif
}

INLINE void unlock_heap(void) {
    if (LARVA_THREADED) larva_unlock_heap();
}

// Larger objects lie end to end too, across free pages.
static struct {
    char *cursor, *limit;
    size_t rovers[SIZE_CLASSES];  // by log2 of the count of pages
} large;

INLINE void end_hole(char *cursor, char *limit) {
    if (cursor < limit) *(void **)cursor = NULL;
}

INLINE void claim_page(size_t index) {
    clear_bit(tables.free, index);
    clear_bit(tables.open, index);
    tables.young_pages[space.young_count++] = (uint32_t)index;
    tables.pages[index].is_young = true;
    touch(&tables.pages[index]);
    space.pages_reached = larger(space.pages_reached, index + 1);
}

// Moves on to the page's next hole of at least `size` bytes. Without one, the stream leaves the page.
INLINE bool next_hole(Allocator *own, Stream *stream, size_t size) {
    if (!stream->page_end) return false;
    end_hole(stream->cursor, stream->limit);
    size_t end = offset_of(stream->page_end), limit = offset_of(stream->limit);
    for (size_t start; (start = find_granule(limit, end, false)) < end;) {
        limit = find_granule(start, end, true);
        if (limit - start >= size) {
            stream->cursor = larva_heap.base + start;
            stream->limit = larva_heap.base + limit;
            stream->filled += limit - start;
            count_young(own, limit - start);
            return true;
        }
        end_hole(larva_heap.base + start, larva_heap.base + limit);
    }
    if (stream->filled < PAGE_SIZE / 8 && stream == &own->small && size != SIZE_MAX)
        tables.pages[end / PAGE_SIZE - 1].is_spent = true;
    stream->cursor = stream->limit = stream->page_end = NULL;
    return false;
}

// Gives the stream a page, and if that is free, the whole of it as a hole.
INLINE void enter_page(Stream *stream, size_t index) {
    bool is_free = has_bit(tables.free, index);
    char *start = page_start(index);
    claim_page(index);
    if (is_free || !is_used(index * PAGE_SIZE)) tables.pages[index].anchor = start;
    stream->rover = index + 1;
    stream->filled = is_free ? PAGE_SIZE : 0;
    stream->cursor = start;
    stream->limit = start + stream->filled;
    stream->page_end = start + PAGE_SIZE;
    young_bytes += stream->filled;
}

INLINE bool fits(const char *cursor, const char *limit, size_t size) { return (size_t)(limit - cursor) >= size; }

INLINE char *bump(char **cursor, size_t size) {
    char *object = *cursor;
    *cursor += size;
    return object;
}

// Takes room in the stream's own page, or gives NULL.
INLINE char *take_nearby(Allocator *own, Stream *stream, size_t size) {
    bool has_room = fits(stream->cursor, stream->limit, size) || next_hole(own, stream, size);
    return has_room ? bump(&stream->cursor, size) : NULL;
}

INLINE char *take_small(Allocator *own, size_t size) {
    for (char *object;;) {
        size_t index = find_page(tables.open, own->small.rover, space.page_count, true);
        if (index == space.page_count) return NULL;
        enter_page(&own->small, index);
        if ((object = take_nearby(own, &own->small, size))) return object;
    }
}

// Looks at a few pages only: in a fragmented heap the search is spread over many allocations.
static char *take_medium(Allocator *own, size_t size) {
    for (int tries = 0; tries < 16; tries++) {
        size_t index = own->medium.rover = find_page(tables.open, own->medium.rover, space.page_count, true);
        if (index == space.page_count) break;
        if (PAGE_SIZE - tables.pages[index].narrowing * (size_t)WORD_SPAN >= size) {
            enter_page(&own->medium, index);
            return take_nearby(own, &own->medium, size);
        }
        own->medium.rover++;
    }
    return NULL;
}

// The first of `count` free pages in a row, or the count of all pages.
static size_t find_free_run(size_t count) {
    size_t *rover = &large.rovers[63 - __builtin_clzll(count)], end = space.page_count;
    for (size_t first = *rover;;) {
        *rover = first = find_page(tables.free, first, end, true);
        size_t taken = find_page(tables.free, first, smaller(first + count, end), false);
        if (taken == first + count) return first;
        if (taken == end) return end;
        first = taken;
    }
}

static char *take_large(size_t size, bool zeroed) {
    if (!fits(large.cursor, large.limit, size)) {
        size_t first = large.limit ? offset_of(large.limit) / PAGE_SIZE : space.page_count;
        size_t end = first + (size - (large.limit - large.cursor) + PAGE_SIZE - 1) / PAGE_SIZE;
        if (end > space.page_count || find_page(tables.free, first, end, false) < end) {
            size_t count = (size + PAGE_SIZE - 1) / PAGE_SIZE;
            if ((first = find_free_run(count)) == space.page_count) return NULL;
            end = first + count;
            end_hole(large.cursor, large.limit);
            large.cursor = page_start(first);
        }
        large.limit = page_start(end);
        young_bytes += (end - first) * PAGE_SIZE;
        // Untouched pages are zero already, and cost nothing until the program uses them.
        char *unclean = large.cursor;
        for (size_t index = first; index < end; index++) {
            if (zeroed && !tables.pages[index].is_touched) {
                memset(unclean, 0, page_start(index) - unclean);
                unclean = page_start(index + 1);
            }
            claim_page(index);
            tables.pages[index].anchor = large.cursor;
        }
        if (zeroed && unclean < large.cursor + size) memset(unclean, 0, large.cursor + size - unclean);
    } else if (zeroed) {
        memset(large.cursor, 0, size);
    }
    return bump(&large.cursor, size);
}

static void leave_pages(Allocator *own) {
    own->small.cursor = HOLE(own).cursor;
    next_hole(own, &own->small, SIZE_MAX);
    next_hole(own, &own->medium, SIZE_MAX);
    publish_hole(own);
}

// Leaves every young page fit for a walk over its objects. The world is stopped, and every hole published.
static void stop_allocating(void) {
    EACH_ALLOCATOR(each) leave_pages(each);
    end_hole(large.cursor, large.limit);
    large.cursor = large.limit = NULL;
}

static void rewind_to(size_t page) {
    EACH_ALLOCATOR(each) {
        each->small.rover = smaller(each->small.rover, page);
        each->medium.rover = smaller(each->medium.rover, page);
    }
    for (int i = 0; i < SIZE_CLASSES; i++) large.rovers[i] = smaller(large.rovers[i], page);
}

// Works out, from a page's marks, which of its cards are old and what it has to offer.
INLINE void review_page(size_t index) {
    Page *page = &tables.pages[index];
    const Marks *marks = &tables.marks[index * WORDS_PER_PAGE];
    uint32_t *cards = (uint32_t *)(tables.cards + index * CARDS_PER_PAGE);
    uint64_t any = 0, all = UINT64_MAX;
    for (int i = 0; i < WORDS_PER_PAGE; i++) any |= marks[i].used, all &= marks[i].used;

    size_t usable = any ? 0 : PAGE_SIZE, widest = any ? 0 : WORDS_PER_PAGE;
    if (all == UINT64_MAX) {
        __builtin_memset(cards, OLD, CARDS_PER_PAGE);
    } else if (any) {
        for (size_t i = 0, empty_run = 0; i < WORDS_PER_PAGE; i++) {
            _Static_assert(WORD_SPAN / CARD_SIZE == sizeof *cards && SMALLEST_HOLE == 4 * GRANULE_SIZE, "");
            cards[i] = marks[i].used ? OLD * 0x01010101u : YOUNG;
            empty_run = marks[i].used ? 0 : empty_run + 1;
            widest = larger(widest, empty_run);
            uint64_t pairs = ~marks[i].used & ~marks[i].used >> 1, fours = pairs & pairs >> 2;
            if (fours) usable += __builtin_popcountll(fours) * GRANULE_SIZE;
        }
        if (usable < PAGE_SIZE / 4 || page->is_spent) usable = 0;
    }
    if (!any) set_bit(tables.free, index);
    if (usable) set_bit(tables.open, index);
    else clear_bit(tables.open, index);
    occupied_bytes += PAGE_SIZE - usable - page->occupied;
    page->occupied = (uint16_t)(PAGE_SIZE - usable);
    page->narrowing = (uint8_t)(WORDS_PER_PAGE - widest);
    page->is_young = false;
}
