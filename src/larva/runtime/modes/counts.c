// Reference counting: what happens when a count runs out, and the atomic counts of a shared heap.
#include "blocks.h"

// Objects that wait to be freed are linked through their state words, so that no shape of data makes this recurse.
// Destructors can: past this depth the objects that they let go wait for one of them to return.
enum { DEEPEST_DESTRUCTOR = 32 };

static struct {
    char *waiting;
    unsigned depth;
    uint32_t lock;
} destructors;

INLINE void push(char **list, char *object) {
    *state_of(object) = (uintptr_t)*list | (*state_of(object) & DESTROYED);
    *list = object;
}

INLINE char *pop(char **list) {
    char *object = *list;
    if (object) *list = (char *)(uintptr_t)(*state_of(object) & ~(uint64_t)DESTROYED);
    return object;
}

// Gives up one count, and says whether it was the last.
INLINE bool is_last(char *object) {
    uint64_t *state = state_of(object);
    if (LARVA_THREADED) return __atomic_fetch_sub(state, ONE, __ATOMIC_ACQ_REL) < 2 * ONE;
    if (*state < 2 * ONE) return true;
    *state -= ONE;
    return false;
}

INLINE void let_go(char **field, void *dead) {
    if (is_in_heap(*field) && is_last(*field)) push(dead, *field);
}

// Gives the list of the dead, which has the object again unless its destructor stored a reference to it.
static NOINLINE char *destroy(char *object, char *dead) {
    lock(&destructors.lock);
    bool must_wait = destructors.depth == DEEPEST_DESTRUCTOR;
    if (must_wait) push(&destructors.waiting, object);
    else destructors.depth++;
    unlock(&destructors.lock);
    if (must_wait) return dead;
    *state_of(object) = ONE | DESTROYED;
    larva_destroy(object);
    lock(&destructors.lock);
    destructors.depth--;
    for (char *waiting; (waiting = pop(&destructors.waiting));) push(&dead, waiting);
    unlock(&destructors.lock);
    if (is_last(object)) push(&dead, object);
    return dead;
}

void larva_release_last(char *object) {
    char *dead = NULL;
    do {
        if (is_poisoned(object)) larva_panic("use of a freed object", NULL);
        if (UNLIKELY(class_of(object)->destructor) && !(*state_of(object) & DESTROYED)) {
            dead = destroy(object, dead);
            continue;
        }
        each_reference(object, let_go, &dead);
        free_object(object);
    } while ((object = pop(&dead)));
}

void larva_retain_shared(char *object) {
    if (is_in_heap(object)) __atomic_fetch_add(state_of(object), ONE, __ATOMIC_RELAXED);
}

void larva_release_shared(char *object) {
    if (is_in_heap(object) && is_last(object)) larva_release_last(object);
}

// Two threads that store into one field must not both give up what it held.
void larva_store_shared(char **field, char *object) {
    larva_release_shared(__atomic_exchange_n(field, object, __ATOMIC_ACQ_REL));
}

int64_t larva_gc_object_count(void) { return larva_blocks_in_use(); }

#if LARVA_DIAGNOSTICS
enum { MOST_NAPS = 1000 };

extern const struct root {
    char *holder;
    size_t offset, count;
} larva_roots[];

typedef struct {
    char **held;
    int64_t held_count, object_count;
    int64_t unexplained;  // counts that no object or static accounts for
} Census;

static void explain(char **field, void *census) { ((Census *)census)->unexplained -= is_in_heap(*field); }

static void examine(char *block, void *state) {
    Census *census = state;
    char *object = block + sizeof(uint64_t);
    census->object_count++;
    census->unexplained += *state_of(object) / ONE;
    each_reference(object, explain, census);
}

static void hold(char **field, void *state) {
    const uint64_t seen = 1ull << 62;
    Census *census = state;
    char *object = *field;
    if (!is_in_heap(object) || *state_of(object) & seen || census->held_count == census->object_count) return;
    *state_of(object) |= seen;
    census->held[census->held_count++] = object;
}

static void each_root(void (*visit)(char **field, void *state), Census *census) {
    for (const struct root *root = larva_roots; root->holder; root++)
        for (size_t i = 0; i < root->count; i++) visit((char **)(root->holder + root->offset) + i, census);
}

// A thread that has been joined may take a moment more to let go of what it holds.
static bool are_others_running(void) {
    int naps = 0;
#if LARVA_THREADED
    for (Thread *thread = larva_threads; thread; thread = thread->next)
        for (; thread != larva_current_thread() && naps < MOST_NAPS; naps++, larva_nap())
            if (!__atomic_load_n(&thread->entry, __ATOMIC_ACQUIRE)) break;
#endif
    return naps >= MOST_NAPS;
}

void larva_report_objects(void) {
    if (are_others_running()) return larva_report_figure("objects while threads still run", larva_blocks_in_use());
    Census census = {0};
    larva_each_block(examine, &census);
    each_root(explain, &census);
    census.held = larva_block_take((census.object_count + 1) * GRANULE, false);
    each_root(hold, &census);
    for (int64_t i = 0; i < census.held_count; i++) each_reference(census.held[i], hold, &census);
    larva_report_figure("objects held by statics", census.held_count);
    larva_report_figure("live objects", census.object_count - census.held_count);
    larva_report_figure("counts held by running code", census.unexplained);
}
#endif
