// Marks what the roots reach. The heap is traced precisely; stacks and registers are scanned conservatively.

enum {
    ELEMENT_BATCH = 256,  // a long array is scanned in turns, so that the mark stack stays short
    STACK_MARGIN = ELEMENT_BATCH + 8,
    PREFETCH_DEPTH = 16,
    SHARING_INTERVAL = 256,  // objects between two looks at whether to share the work
    HELPER_STACK_SIZE = 2048,
    PENDING_WORDS = 256,
};

typedef struct {
    Marks *shared;
    Marks own;
} Pending;

// One of several threads that mark at once. It gathers its marks by the word and publishes them late, since an atomic
// operation for each would cost more than the rest of the work. So two may both scan an object, which does no harm.
typedef struct {
    size_t marked;
    Pending pending[PENDING_WORDS];
    char *stack[HELPER_STACK_SIZE];
} Helper;

// Small enough to live in registers while the marking loop runs.
typedef struct {
    char **top;
    char *low;  // only addresses in [low, low + span) can be unmarked objects
    size_t span;
    uintptr_t marks;  // where the table would start if the heap started at address 0
#if LARVA_THREADED
    Helper *helper;  // NULL while one thread marks alone
#endif
} Marker;

INLINE Marks *marks_of(const Marker *marker, const char *address) {
    return (Marks *)(marker->marks + (uintptr_t)address / WORD_SPAN * sizeof(Marks));
}

#if LARVA_THREADED
INLINE Helper *helper_of(const Marker *marker) { return marker->helper; }
#else
INLINE Helper *helper_of(const Marker *marker) { return (void)marker, NULL; }
#endif

INLINE char **bottom_of(const Marker *marker) {
    return helper_of(marker) ? helper_of(marker)->stack : tables.mark_stack;
}

INLINE char **end_of(const Marker *marker) {
    return helper_of(marker) ? helper_of(marker)->stack + HELPER_STACK_SIZE : (char **)space.committed_end;
}

INLINE void publish_marks(Helper *helper, Pending *pending) {
    Marks own = pending->own;
    if (own.starts) {
        uint64_t known = __atomic_fetch_or(&pending->shared->starts, own.starts, __ATOMIC_RELAXED);
        helper->marked += __builtin_popcountll(own.starts & ~known);
    }
    if (own.used) __atomic_fetch_or(&pending->shared->used, own.used, __ATOMIC_RELAXED);
    pending->own = (Marks){0, 0};
}

// Where a marker sets the bits of a word.
INLINE Marks *writable(const Marker *marker, Marks *marks) {
    Helper *helper = helper_of(marker);
    if (!helper) return marks;
    Pending *pending = &helper->pending[(uintptr_t)marks / sizeof *marks % PENDING_WORDS];
    if (pending->shared != marks) {
        publish_marks(helper, pending);
        pending->shared = marks;
    }
    return &pending->own;
}

char *larva_native_blocks;

// What the latest collection did.
static struct {
    size_t objects, cards, stack_words;
} work;

static NOINLINE COLD void grow_mark_stack(char **top) {
    size_t end = offset_of(top + 2 * STACK_MARGIN);
    if (!commit_up_to(end + (top - tables.mark_stack) * sizeof *top / 2) && !commit_up_to(end)) out_of_memory();
}

#if LARVA_THREADED
static char **give_to_pool(Helper *helper, char **top);
#endif

// Makes room for STACK_MARGIN more entries.
INLINE void reserve_entries(Marker *marker) {
    if (LIKELY(marker->top + STACK_MARGIN <= end_of(marker))) return;
#if LARVA_THREADED
    if (marker->helper) marker->top = give_to_pool(marker->helper, marker->top);
    else
#endif
        grow_mark_stack(marker->top);
}

INLINE void visit(Marker *marker, char *reference) {
    if ((uintptr_t)reference - (uintptr_t)marker->low >= marker->span) return;
    Marks *marks = marks_of(marker, reference);
    if (marks->starts & granule_bit((uintptr_t)reference)) return;
    marks = writable(marker, marks);
    if (helper_of(marker) && marks->starts & granule_bit((uintptr_t)reference)) return;
    marks->starts |= granule_bit((uintptr_t)reference);
    *marker->top++ = reference;
}

INLINE void visit_fields(Marker *marker, char *object, uint64_t references) {
    for (; references; references &= references - 1) visit(marker, ((char **)object)[__builtin_ctzll(references)]);
}

// Visits the references at the listed offsets from `start` that lie in [low, high).
INLINE void visit_listed(Marker *marker, char *start, const uint32_t *list, char *low, char *high) {
    for (uint32_t i = 1; i <= list[0]; i++) {
        char *slot = start + list[i];
        if (slot < low || slot >= high) continue;
        reserve_entries(marker);
        visit(marker, *(char **)slot);
    }
}

INLINE const uint32_t *element_offsets(const Descriptor *descriptor) {
    return descriptor->offsets + descriptor->offsets[0] + 1;
}

// Visits the references in [low, high) of an object's elements. The range spans at most ELEMENT_BATCH words.
INLINE void visit_elements(Marker *marker, char *object, const Descriptor *descriptor, char *low, char *high) {
    size_t stride = descriptor->element_size;
    char *first = object + descriptor->size, *end = first + length_of(object, descriptor) * stride;
    if (low < first) low = first;
    if (high > end) high = end;
    const uint32_t *list = element_offsets(descriptor);
    if (list[0] * sizeof(char *) == stride) {
        for (char **slot = (char **)low; slot < (char **)high; slot++) visit(marker, *slot);
    } else if (list[0] == 1) {
        char *slot = first + list[1];
        if (low > slot) slot += round_up(low - slot, stride);
        for (; slot < high; slot += stride) visit(marker, *(char **)slot);
    } else if (list[0]) {
        for (char *element = low - (low - first) % stride; element < high; element += stride)
            visit_listed(marker, element, list, low, high);
    }
}

// Visits a batch of elements. The rest waits on the stack as its address, under the object's with the low bit set.
INLINE void visit_batch(Marker *shared, char *object, char *from) {
    Marker marker = *shared;
    const Descriptor *descriptor = descriptor_of(object);
    char *until = from + ELEMENT_BATCH * sizeof(char *);
    reserve_entries(&marker);
    if (until < object + size_of(object, descriptor)) {
        *marker.top++ = until;
        *marker.top++ = object + 1;
    }
    visit_elements(&marker, object, descriptor, from, until);
    shared->top = marker.top;
}

INLINE void set_used(const Marker *marker, char *object, size_t size) {
    Marks *marks = marks_of(marker, object);
    size_t first = (uintptr_t)object / GRANULE_SIZE % 64, end = first + size / GRANULE_SIZE;
    uint64_t from_first = UINT64_MAX << first;
#pragma nounroll
    for (; UNLIKELY(end > 64); end -= 64, from_first = UINT64_MAX) writable(marker, marks++)->used |= from_first;
    writable(marker, marks)->used |= from_first & UINT64_MAX >> (64 - end);
}

// Objects pass through this on their way from the stack to being scanned, which gives their prefetches time to arrive.
typedef struct {
    char *objects[PREFETCH_DEPTH];
    size_t entered, left;
} Queue;

// The marking loop. It calls nothing, so that its state stays in registers, and stops at what it cannot handle: a
// waiting batch or a full stack (NULL), or an object whose `offsets` are still to be visited.
INLINE char *scan(Marker marker, Marker *shared, Queue *queue) {
    char **bottom = bottom_of(&marker), **full = end_of(&marker) - STACK_MARGIN, *unusual = NULL;
    size_t entered = queue->entered, left = queue->left;
    while (LIKELY(marker.top <= full)) {
        while (entered - left < PREFETCH_DEPTH && marker.top != bottom && LIKELY(!((uintptr_t)marker.top[-1] & 1))) {
            char *entry = queue->objects[entered++ % PREFETCH_DEPTH] = *--marker.top;
            __builtin_prefetch(entry);
        }
        if (UNLIKELY(left == entered)) break;
        char *object = queue->objects[left++ % PREFETCH_DEPTH];
        const Descriptor *descriptor = descriptor_of(object);
        visit_fields(&marker, object, descriptor->references);
        set_used(&marker, object, size_of(object, descriptor));
        if (UNLIKELY(descriptor->offsets)) {
            unusual = object;
            break;
        }
        if (LARVA_THREADED && UNLIKELY(left % SHARING_INTERVAL == 0)) break;
    }
    queue->entered = entered;
    queue->left = left;
    shared->top = marker.top;
    return unusual;
}

// A loop of its own for each case, so that a thread that marks alone pays nothing for the others.
static NOINLINE char *scan_until_unusual(Marker *marker, Queue *queue) {
    if (helper_of(marker)) return scan(*marker, marker, queue);
    return scan((Marker){.top = marker->top, .low = marker->low, .span = marker->span, .marks = marker->marks}, marker,
                queue);
}

#if LARVA_THREADED
static void share_work(Marker *marker, Queue *queue);
#else
#define share_work(marker, queue) (void)0
#endif

// Empties the mark stack.
static NOINLINE char **drain(Marker marker) {
    Queue queue;
    queue.entered = queue.left = 0;
    do {
        reserve_entries(&marker);
        char *object = scan_until_unusual(&marker, &queue);
        if (object) {
            const Descriptor *descriptor = descriptor_of(object);
            char *elements = object + descriptor->size;
            visit_listed(&marker, object, descriptor->offsets, object, elements);
            if (element_offsets(descriptor)[0]) visit_batch(&marker, object, elements);
        } else if (marker.top != bottom_of(&marker) && (uintptr_t)marker.top[-1] & 1) {
            marker.top -= 2;
            visit_batch(&marker, marker.top[1] - 1, marker.top[0]);
        }
        share_work(&marker, &queue);
    } while (marker.top != bottom_of(&marker) || queue.left != queue.entered);
    if (!helper_of(&marker)) work.objects += queue.left;
    return marker.top;
}

// The last granule of a page, up to the one at `offset`, that starts a marked object or is used; or NULL.
INLINE char *find_backwards(size_t offset, bool start) {
    uint64_t mask = (granule_bit(offset) << 1) - 1;
    for (size_t word = offset / WORD_SPAN;; word--, mask = UINT64_MAX) {
        uint64_t bits = (start ? tables.marks[word].starts : tables.marks[word].used) & mask;
        if (bits) return larva_heap.base + word * WORD_SPAN + (63 - __builtin_clzll(bits)) * GRANULE_SIZE;
        if (word % WORDS_PER_PAGE == 0) return NULL;
    }
}

// The marked object that a used granule belongs to.
INLINE char *old_object_at(size_t offset) {
    char *object = find_backwards(offset, true);
    return object ? object : tables.pages[offset / PAGE_SIZE].anchor;
}

// The young object around an address in a hole of a young page, or NULL. `known` is some young object, or NULL.
static char *young_object_at(size_t offset, char *known) {
    char *address = larva_heap.base + offset, *object = find_backwards(offset, false);
    object = object ? object + GRANULE_SIZE : tables.pages[offset / PAGE_SIZE].anchor;
    if (known > object && known <= address) object = known;
    for (const Descriptor *descriptor; (descriptor = descriptor_of(object));) {
        size_t size = size_of(object, descriptor);
        // Along a run of one class, the next address does not wait for this object's header.
        do {
            if ((size_t)(address - object) < size) return object;
            object += size;
        } while (!descriptor->element_size && descriptor_of(object) == descriptor);
    }
    return NULL;
}

// Lists on the mark stack, without marking them, the objects that words of a stack or saved registers point into.
// This reads the marks of the previous collection, so it comes before any change to them.
__attribute__((no_sanitize("address"))) static void gather(Marker *marker, void *top, void *base, bool old_too) {
    char *known = NULL;
    work.stack_words += (char **)base - (char **)top;
    for (char **word = (char **)base; word-- > (char **)top;) {
        if ((uintptr_t)*word - (uintptr_t)marker->low >= marker->span) continue;
        size_t offset = offset_of(*word);
        char *object = NULL;
        if (is_used(offset)) object = old_too ? old_object_at(offset) : NULL;
        else if (tables.pages[offset / PAGE_SIZE].is_young) object = known = young_object_at(offset, known);
        if (!object) continue;
        reserve_entries(marker);
        *marker->top++ = object;
    }
}

static void gather_stacks(Marker *marker, void *top, bool old_too) {
#if LARVA_THREADED
    // Each suspension lies in its own stretch, and with it the registers that it saved.
    for (Thread *thread = larva_threads; thread; thread = thread->next) {
        void *from = thread->stopped_in ? thread->stopped_in->top : top;
        for (Entry *entry = thread->entry; entry; from = entry->outer_wait->top, entry = entry->outer)
            gather(marker, from, entry, old_too);
    }
#else
    gather(marker, top, larva_stack_base, old_too);
#endif
}

// Marks the gathered objects and those that static memory points to.
static void visit_roots(Marker *marker) {
    char **gathered_end = marker->top;
    marker->top = tables.mark_stack;
    for (char **entry = tables.mark_stack; entry < gathered_end; entry++) visit(marker, *entry);
    reserve_entries(marker);
    visit(marker, larva_native_blocks);
    for (const struct root *root = larva_roots; root->holder; root++) {
        for (size_t i = 0; i < root->count; i++) {
            reserve_entries(marker);
            visit(marker, ((char **)(root->holder + root->offset))[i]);
        }
    }
    marker->top = drain(*marker);
}

INLINE void visit_in_card(Marker *marker, char *object, char *card) {
    const Descriptor *descriptor = descriptor_of(object);
    reserve_entries(marker);
    visit_fields(marker, object, descriptor->references);
    if (!descriptor->offsets) return;
    visit_listed(marker, object, descriptor->offsets, card, card + CARD_SIZE);
    reserve_entries(marker);
    visit_elements(marker, object, descriptor, card, card + CARD_SIZE);
}

// Marks what was stored into old objects since the last collection.
static void visit_dirty_cards(Marker marker) {
    enum { GRANULES_PER_CARD = CARD_SIZE / GRANULE_SIZE, LOOKAHEAD = 8 };
    size_t count = work.cards = larva_heap.dirty_end - tables.dirty_cards;
    for (size_t i = 0; i < count; i++) {
        if (i + LOOKAHEAD < count) {
            size_t later = (size_t)tables.dirty_cards[i + LOOKAHEAD] * CARD_SIZE;
            __builtin_prefetch(larva_heap.base + later);
            __builtin_prefetch(larva_heap.base + later + CARD_SIZE / 2);
            __builtin_prefetch(&tables.marks[later / WORD_SPAN]);
        }
        size_t offset = (size_t)tables.dirty_cards[i] * CARD_SIZE;
        char *card = larva_heap.base + offset;
        tables.cards[offset / CARD_SIZE] = OLD;
        uint64_t starts = tables.marks[offset / WORD_SPAN].starts >> (offset / GRANULE_SIZE % 64);
        starts &= (1 << GRANULES_PER_CARD) - 1;
        if (!(starts & 1) && is_used(offset)) visit_in_card(&marker, old_object_at(offset), card);
        for (; starts; starts &= starts - 1)
            visit_in_card(&marker, card + __builtin_ctzll(starts) * GRANULE_SIZE, card);
        if (marker.top - tables.mark_stack > ELEMENT_BATCH) marker.top = drain(marker);
    }
    drain(marker);
}
