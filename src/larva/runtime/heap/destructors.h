// Objects whose class has a destructor. A collection that finds one dead keeps it, and what it points to, for one more
// round; its destructor runs as soon as that collection is over. Late ones, such as that which closes a file, wait for
// the others, which may still use their objects.

typedef struct {
    char *object;
    void (*destroy)(void *object);
    bool is_due, is_late;
} Mortal;

// The list is itself an object, but one that the collector does not look into.
typedef struct {
    const Descriptor *descriptor;
    uint32_t capacity;
    Mortal entries[];
} MortalList;

// The entries come in three runs: old, due and young. The due ones are taken from their run's end.
static struct {
    MortalList *list;
    size_t old_end, due_end, count;
    size_t running;  // destructors that are under way and not late
    // Set by the first registration, so that other programs link none of this.
    void (*find_due)(Marker *marker, bool major);
    void (*destroy_due)(Allocator *own);
} mortals;

static void find_due(Marker *marker, bool major) {
    Mortal *entries = mortals.list->entries;
    size_t alive = major ? 0 : mortals.old_end;
    for (size_t i = alive; i < mortals.count; i++) {
        Mortal entry = entries[i];
        entries[i].is_due |= !is_marked(offset_of(entry.object));
        if (entries[i].is_due) continue;
        entries[i] = entries[alive];
        entries[alive++] = entry;
    }
    for (size_t i = alive, late_end = alive; i < mortals.count; i++) {
        Mortal entry = entries[i];
        if (!entry.is_late) continue;
        entries[i] = entries[late_end];
        entries[late_end++] = entry;
    }
    mortals.old_end = alive;
    mortals.due_end = mortals.count;
    reserve_entries(marker);
    visit(marker, (char *)mortals.list);
    for (size_t i = alive; i < mortals.count; i++) {
        reserve_entries(marker);
        visit(marker, entries[i].object);
    }
    marker->top = drain(*marker);
}

// Needs the heap's lock, and lets go of it for each destructor.
static void destroy_due(Allocator *own) {
    if (own->is_destroying) return;
    own->is_destroying = true;
    while (mortals.due_end > mortals.old_end) {
        Mortal *entries = mortals.list->entries, due = entries[mortals.due_end - 1];
        if (due.is_late && mortals.running) break;  // the thread that finishes last goes on from here
        entries[--mortals.due_end] = entries[--mortals.count];
        mortals.running += !due.is_late;
        unlock_heap();
        due.destroy(due.object);
        own->small.cursor = HOLE(own).cursor;
        lock_heap(own);
        mortals.running -= !due.is_late;
    }
    own->is_destroying = false;
    leave_pages(own);
}

// Needs the lock, and keeps it from the moment that the memory is taken.
static char *allocate_locked(Allocator *own, uint64_t size, bool zeroed);

static void grow_mortal_list(Allocator *own) {
    static const Descriptor list_class = {
        .size = sizeof(MortalList),
        .element_size = sizeof(Mortal),
        .length_offset = offsetof(MortalList, capacity),
    };
    if (mortals.count > INT32_MAX / 2) out_of_memory();
    uint32_t capacity = (uint32_t)larger(64, 2 * mortals.count);
    MortalList *list = (MortalList *)allocate_locked(own, sizeof *list + (uint64_t)capacity * sizeof(Mortal), false);
    *list = (MortalList){&list_class, capacity};
    if (mortals.count >= capacity) return;  // there are more entries by now
    if (mortals.list) memcpy(list->entries, mortals.list->entries, mortals.count * sizeof(Mortal));
    mortals.list = list;
    mortals.find_due = find_due;
    mortals.destroy_due = destroy_due;
}

void *larva_allocate_destructible(uint64_t size, void (*destroy)(void *object), bool is_late) {
    Allocator *own = own_allocator();
    own->small.cursor = HOLE(own).cursor;
    lock_heap(own);
    for (;;) {
        while (!mortals.list || mortals.count == mortals.list->capacity) grow_mortal_list(own);
        char *object = allocate_locked(own, size, true);
        if (mortals.count < mortals.list->capacity) {
            mortals.list->entries[mortals.count++] = (Mortal){object, destroy, false, is_late};
            unlock_heap();
            return object;
        }
        // The list was filled during the allocation. The memory is left as an object that nothing refers to.
        static const Descriptor filler = {.size = GRANULE_SIZE};
        for (size_t at = 0; at < size; at += GRANULE_SIZE) *(const Descriptor **)(object + at) = &filler;
    }
}
