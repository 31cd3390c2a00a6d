// Marks what the roots reach. The heap is traced precisely; stacks and registers are scanned conservatively.

enum {
    ELEMENT_BATCH = 256,  // a long array is scanned in turns, so that the mark stack stays short
    STACK_MARGIN = ELEMENT_BATCH + 8,
    PREFETCH_DEPTH = 8,
};

// Small enough to live in registers while the marking loop runs.
typedef struct {
    char **top;
    char *low;  // only addresses in [low, low + span) can be unmarked objects
    size_t span;
    char *base;
    Marks *marks;
} Marker;

char *larva_native_blocks;

// What the latest collection did.
static struct {
    size_t objects, bytes, cards, stack_words;
} work;

static NOINLINE COLD void grow_mark_stack(char **top) {
    size_t end = offset_of(top + 2 * STACK_MARGIN);
    if (!commit_up_to(end + (top - tables.mark_stack) * sizeof *top / 2) && !commit_up_to(end)) out_of_memory();
}

// Makes room for STACK_MARGIN more entries.
INLINE void reserve_entries(Marker *marker) {
    if (UNLIKELY((char *)(marker->top + STACK_MARGIN) > space.committed_end)) grow_mark_stack(marker->top);
}

INLINE void visit(Marker *marker, char *reference) {
    if ((uintptr_t)reference - (uintptr_t)marker->low >= marker->span) return;
    size_t offset = reference - marker->base;
    uint64_t *starts = &marker->marks[offset / WORD_SPAN].starts;
    if (*starts & granule_bit(offset)) return;
    *starts |= granule_bit(offset);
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
static NOINLINE char **visit_batch(Marker marker, char *object, char *from) {
    const Descriptor *descriptor = descriptor_of(object);
    char *until = from + ELEMENT_BATCH * sizeof(char *);
    reserve_entries(&marker);
    if (until < object + size_of(object, descriptor)) {
        *marker.top++ = until;
        *marker.top++ = object + 1;
    }
    visit_elements(&marker, object, descriptor, from, until);
    return marker.top;
}

static NOINLINE char **visit_irregular(Marker marker, char *object) {
    const Descriptor *descriptor = descriptor_of(object);
    char *elements = object + descriptor->size;
    visit_listed(&marker, object, descriptor->offsets, object, elements);
    return element_offsets(descriptor)[0] ? visit_batch(marker, object, elements) : marker.top;
}

INLINE void set_used(Marks *marks, size_t offset, size_t size) {
    size_t first = offset / GRANULE_SIZE % 64, end = first + size / GRANULE_SIZE;
    uint64_t from_first = UINT64_MAX << first;
    marks += offset / WORD_SPAN;
    for (; UNLIKELY(end > 64); end -= 64, from_first = UINT64_MAX) marks++->used |= from_first;
    marks->used |= from_first & UINT64_MAX >> (64 - end);
}

// Empties the mark stack. Objects pass through a short queue, which gives their prefetches time to arrive.
static NOINLINE char **drain(Marker start) {
    Marker marker = start;
    char **bottom = tables.mark_stack, *queue[PREFETCH_DEPTH];
    size_t queued = 0, scanned = 0, bytes = 0;
    for (;;) {
        while (marker.top != bottom && queued - scanned < PREFETCH_DEPTH) {
            char *entry = *--marker.top;
            if (UNLIKELY((uintptr_t)entry & 1)) {
                char *from = *--marker.top;
                start.top = marker.top;
                marker.top = visit_batch(start, entry - 1, from);
            } else {
                __builtin_prefetch(entry);
                queue[queued++ % PREFETCH_DEPTH] = entry;
            }
        }
        if (scanned == queued) break;
        char *object = queue[scanned++ % PREFETCH_DEPTH];
        const Descriptor *descriptor = descriptor_of(object);
        size_t size = descriptor->size;
        reserve_entries(&marker);
        visit_fields(&marker, object, descriptor->references);
        if (descriptor->is_irregular) {
            size = size_of(object, descriptor);
            if (descriptor->offsets) {
                start.top = marker.top;
                marker.top = visit_irregular(start, object);
            }
        }
        set_used(marker.marks, object - marker.base, size);
        bytes += size;
    }
    work.objects += scanned;
    work.bytes += bytes;
    return bottom;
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
    gather(marker, top, larva_stack_base, old_too);
    // Each suspension lies in its own stretch, and with it the registers that it saved.
    for (Suspension *waiting = larva_suspensions; waiting; waiting = waiting->next)
        gather(marker, waiting->top, waiting->base, old_too);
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
            __builtin_prefetch(marker.base + later);
            __builtin_prefetch(marker.base + later + CARD_SIZE / 2);
            __builtin_prefetch(&marker.marks[later / WORD_SPAN]);
        }
        size_t offset = (size_t)tables.dirty_cards[i] * CARD_SIZE;
        char *card = marker.base + offset;
        tables.cards[offset / CARD_SIZE] = OLD;
        uint64_t starts = marker.marks[offset / WORD_SPAN].starts >> (offset / GRANULE_SIZE % 64);
        starts &= (1 << GRANULES_PER_CARD) - 1;
        if (!(starts & 1) && is_used(offset)) visit_in_card(&marker, old_object_at(offset), card);
        for (; starts; starts &= starts - 1) visit_in_card(&marker, card + __builtin_ctzll(starts) * GRANULE_SIZE, card);
        if (marker.top - tables.mark_stack > ELEMENT_BATCH) marker.top = drain(marker);
    }
    drain(marker);
}
