// Marking on several threads. It begins as one thread's job, and others are called in once it has turned out large.
// The mark stack then becomes a pool, which markers take entries from, and give some to when another has run out.

enum {
    WORTH_SHARING = 64 << 10,  // objects that one thread marks before it calls for help
    MOST_DEFAULT_MARKERS = 8,
    MOST_MARKERS = 256,
};

static struct {
    uint32_t lock;
    size_t pooled, busy;
    bool is_hungry;
    Marker model;
    size_t size;  // 0 until it is first needed
} crew;

// An object that waits for its next batch takes two entries. Gives how many to take off the top to leave them together.
static size_t whole_entries(char **top, size_t count) { return count + ((uintptr_t)top[-(ptrdiff_t)count] & 1); }

// Gives away the older half, which leads to more objects than the newer one.
static NOINLINE char **give_to_pool(Helper *helper, char **top) {
    size_t count = top - helper->stack, kept = whole_entries(top, count / 2), given = count - kept;
    lock(&crew.lock);
    if ((char *)(tables.mark_stack + crew.pooled + given + STACK_MARGIN) > space.committed_end)
        grow_mark_stack(tables.mark_stack + crew.pooled + given);
    memcpy(tables.mark_stack + crew.pooled, helper->stack, given * sizeof *top);
    __atomic_store_n(&crew.pooled, crew.pooled + given, __ATOMIC_RELAXED);
    __atomic_store_n(&crew.is_hungry, false, __ATOMIC_RELAXED);
    unlock(&crew.lock);
    memmove(helper->stack, helper->stack + given, kept * sizeof *top);
    return helper->stack + kept;
}

// Works until nobody has anything left. A thread that starts too late for that finds nothing, or the next job.
static void help(void *unused) {
    (void)unused;
    Helper helper;
    memset(&helper, 0, offsetof(Helper, stack));
    for (lock(&crew.lock); crew.pooled || crew.busy; lock(&crew.lock)) {
        if (!crew.pooled) {
            __atomic_store_n(&crew.is_hungry, true, __ATOMIC_RELAXED);
            unlock(&crew.lock);
            do larva_thread_yield();
            while (!__atomic_load_n(&crew.pooled, __ATOMIC_RELAXED) && __atomic_load_n(&crew.busy, __ATOMIC_RELAXED));
            continue;
        }
        char **pool_top = tables.mark_stack + crew.pooled;
        size_t count = whole_entries(pool_top, smaller(crew.pooled / crew.size + 1, HELPER_STACK_SIZE / 4));
        memcpy(helper.stack, pool_top - count, count * sizeof *pool_top);
        crew.pooled -= count;
        crew.busy++;
        Marker marker = crew.model;
        unlock(&crew.lock);
        marker.helper = &helper;
        marker.top = helper.stack + count;
        drain(marker);
        for (size_t i = 0; i < PENDING_WORDS; i++) publish_marks(&helper, &helper.pending[i]);
        lock(&crew.lock);
        work.objects += helper.marked;
        helper.marked = 0;
        crew.busy--;
        unlock(&crew.lock);
    }
    unlock(&crew.lock);
}

static size_t crew_size(void) {
    if (!crew.size) {
        size_t usual = smaller(larva_processor_count(), MOST_DEFAULT_MARKERS);
        crew.size = larger(1, smaller(environment_number("LARVA_GC_THREADS", usual), MOST_MARKERS));
    }
    return crew.size;
}

static void share_work(Marker *marker, Queue *queue) {
    if (marker->top - bottom_of(marker) < 4) return;  // a list cannot be shared
    if (marker->helper) {
        if (__atomic_load_n(&crew.is_hungry, __ATOMIC_RELAXED)) marker->top = give_to_pool(marker->helper, marker->top);
    } else if (queue->left >= (switches.stress ? WORTH_SHARING / 64 : WORTH_SHARING) && crew_size() > 1) {
        reserve_entries(marker);
        while (queue->entered != queue->left) *marker->top++ = queue->objects[--queue->entered % PREFETCH_DEPTH];
        lock(&crew.lock);
        crew.model = *marker;
        crew.pooled = marker->top - tables.mark_stack;
        work.objects += crew.pooled;  // they have their marks, so no helper will count them
        for (char **entry = tables.mark_stack; entry < marker->top; entry++) work.objects -= (uintptr_t)*entry % 2 * 2;
        unlock(&crew.lock);
        for (size_t i = 1; i < crew.size; i++) larva_spawn(help, NULL);  // fewer will do
        help(NULL);
        marker->top = tables.mark_stack;
        statistics.parallel_count++;
    }
}
