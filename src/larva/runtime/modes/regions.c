// Arenas. Objects are cut from chunks in order, and a region is a mark in that order: leaving it goes back to the mark.
#include "blocks.h"

enum { CHUNK_SIZE = 256 << 10, LARGEST_IN_CHUNK = CHUNK_SIZE / 8 };

typedef struct Chunk {
    _Alignas(GRANULE) struct Chunk *older;
    size_t size;
} Chunk;

// Stands for an object with a destructor.
typedef struct Mortal {
    _Alignas(GRANULE) struct Mortal *older;
    char *object;
} Mortal;

// Compiled code knows the first three fields. It keeps `objects` only where something will ask.
typedef struct State {
    char *cursor, *limit;
    int64_t objects;
    Chunk *chunks;
    Mortal *mortals[2];  // the ordinary ones, and those whose destructors wait for theirs
    struct State *outside;  // how things stood when the innermost region began; it lies first in that region
} State;

typedef struct Arena {
    State now;
    State aside;  // for what must outlast every region; it changes places with `now` while that is made
    unsigned lasting_depth;
} Arena;

// In a threaded image each thread has one instead, this far into its record.
Arena larva_arena;
enum { ARENA_IN_THREAD = 64 };
_Static_assert(sizeof(Thread) <= ARENA_IN_THREAD && ARENA_IN_THREAD + sizeof(Arena) <= THREAD_SIZE, "no room");

static NOINLINE char *allocate_chunk(State *state, uint64_t size, bool zeroed) {
    bool is_alone = size > LARGEST_IN_CHUNK;
    uint64_t whole = is_alone ? sizeof(Chunk) + size : CHUNK_SIZE;
    Chunk *chunk = larva_block_take(whole, is_alone && zeroed);
    *chunk = (Chunk){state->chunks, (size_t)whole};
    state->chunks = chunk;
    char *memory = (char *)(chunk + 1);
    if (is_alone) return memory;
    state->cursor = memory + size;
    state->limit = (char *)chunk + CHUNK_SIZE;
    return zeroed ? memset(memory, 0, (size_t)size) : memory;
}

INLINE void *allocate(State *state, uint64_t size, bool zeroed) {
    char *memory = state->cursor;
    if (UNLIKELY(size > (size_t)(state->limit - memory))) return allocate_chunk(state, size, zeroed);
    state->cursor += size;
    return zeroed ? memset(memory, 0, (size_t)size) : memory;
}

void *larva_arena_allocate(Arena *arena, uint64_t size, bool zeroed) { return allocate(&arena->now, size, zeroed); }

void larva_arena_add_mortal(Arena *arena, char *object, bool is_late) {
    Mortal *mortal = allocate(&arena->now, sizeof *mortal, false);
    *mortal = (Mortal){arena->now.mortals[is_late], object};
    arena->now.mortals[is_late] = mortal;
}

void larva_region_enter(Arena *arena) {
    State before = arena->now, *mark = allocate(&arena->now, sizeof *mark, false);
    *mark = before;
    arena->now.mortals[0] = arena->now.mortals[1] = NULL;
    arena->now.outside = mark;
}

// The newest object of the innermost region whose destructor has yet to run, or NULL. The late ones come last.
char *larva_region_next_mortal(Arena *arena) {
    Mortal **list = &arena->now.mortals[!arena->now.mortals[0]], *mortal = *list;
    if (!mortal) return NULL;
    *list = mortal->older;
    return mortal->object;
}

void larva_region_leave(Arena *arena) {
    State before = *arena->now.outside;
    for (Chunk *chunk = arena->now.chunks, *older; chunk != before.chunks; chunk = older) {
        older = chunk->older;
        larva_block_give(chunk, chunk->size);
    }
    if (LARVA_DIAGNOSTICS && before.cursor) {
        char *end = arena->now.limit == before.limit ? arena->now.cursor : before.limit;
        memset(before.cursor, POISON, end - before.cursor);
    }
    arena->now = before;
}

static void exchange_states(Arena *arena) {
    State now = arena->now;
    arena->now = arena->aside;
    arena->aside = now;
}

void larva_lasting_begin(Arena *arena) {
    if (!arena->lasting_depth++) exchange_states(arena);
}

void larva_lasting_end(Arena *arena) {
    if (!--arena->lasting_depth) exchange_states(arena);
}

static bool is_in_innermost(const State *state, const char *object) {
    const State *before = state->outside;
    if (object >= before->cursor && object < before->limit) return true;
    for (const Chunk *chunk = state->chunks; chunk != before->chunks; chunk = chunk->older)
        if ((uintptr_t)object - (uintptr_t)chunk < chunk->size) return true;
    return false;
}

// The header of an object that has been moved holds its new address, plus one.
static void rescue(char **field, void *context) {
    Arena *arena = context;
    char *object = *field;
    if (!is_in_innermost(&arena->now, object)) return;
    uintptr_t *header = (uintptr_t *)object;
    if (!(*header & 1)) {
        size_t size = size_of(object);
        char *copy = memcpy(allocate(&arena->aside, size, false), object, size);
        arena->aside.objects++;
        *header = (uintptr_t)copy + 1;
        each_reference(copy, rescue, arena);
    }
    *field = (char *)(*header - 1);
}

// Moves an error that the library made, and its message, out of the region that is about to end.
char *larva_region_rescue(Arena *arena, char *error) {
    rescue(&error, arena);
    return error;
}

INLINE int64_t objects_in(const Arena *arena) { return arena->now.objects + arena->aside.objects; }

int64_t larva_gc_object_count(void) {
    int64_t count = objects_in(&larva_arena);
#if LARVA_THREADED
    for (Thread *thread = larva_threads; thread; thread = thread->next)
        count += objects_in((Arena *)((char *)thread + ARENA_IN_THREAD));
#endif
    return count;
}

#if LARVA_DIAGNOSTICS
void larva_report_objects(void) { larva_report_figure("live objects", larva_gc_object_count()); }
#endif
