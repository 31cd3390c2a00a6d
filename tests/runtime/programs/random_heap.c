// Changes a graph of objects of every shape at random, and checks it against a model kept outside the heap.
#include "../../../src/larva/runtime/heap/heap.h"

enum { ROOTS = 64, EDGES = 3, MOST_OBJECTS = 1 << 20, WIDE_WORDS = 200, WORD = sizeof(void *) };

typedef struct Object {
    const Descriptor *descriptor;
    _Alignas(8) uint32_t length;
    uint32_t id;
    char body[];
} Object;

enum shape { NODE, REFERENCES, PAIRS, TRIPLES, BYTES, WIDE, SHAPES };

#define BODY offsetof(Object, body)
static const Descriptor classes[SHAPES] = {
    [NODE] = {BODY + 3 * 8, 0, 7 << BODY / WORD, 0, 0, NULL},
    [REFERENCES] = {BODY, WORD, 0, 8, 0, (const uint32_t[]){0, 1, 0}},
    [PAIRS] = {BODY, 2 * WORD, 0, 8, 0, (const uint32_t[]){0, 1, WORD}},
    [TRIPLES] = {BODY, 3 * WORD, 0, 8, 0, (const uint32_t[]){0, 2, 0, 2 * WORD}},
    [BYTES] = {BODY, 1, 0, 8, 0, NULL},
    [WIDE] = {BODY + WIDE_WORDS * WORD, 0, 1 << BODY / WORD, 0, 0,
              (const uint32_t[]){2, BODY + 100 * WORD, BODY + 199 * WORD, 0}},
};

static struct {
    uint32_t edges[EDGES], length, checked_in;
    uint8_t shape;
} model[MOST_OBJECTS];
static uint32_t object_count = 1;
static uint64_t seed;

static uint32_t below(uint32_t limit) {
    seed = seed * 6364136223846793005u + 1442695040888963407u;
    return (uint32_t)(seed >> 33) % limit;
}

static void require(bool condition, const char *what) {
    if (!condition) larva_panic(what, NULL);
}

static size_t size_for(enum shape shape, size_t length) {
    return (classes[shape].size + length * classes[shape].element_size + 7) / 8 * 8;
}

// An array's three edges are in its first, a middle and its last element.
static Object **edge_of(Object *object, int edge) {
    Object **words = (Object **)object->body;
    size_t element = edge == 0 ? 0 : edge == 2 ? object->length - 1 : 1 + object->id % (object->length - 2);
    switch (model[object->id].shape) {
    case NODE: return words + edge;
    case REFERENCES: return words + element;
    case PAIRS: return words + 2 * element + 1;
    case TRIPLES: return words + 3 * element + (edge == 1 ? 0 : 2);
    case WIDE: return words + (edge == 0 ? 0 : edge == 1 ? 100 : 199);
    default: return NULL;
    }
}

static Object *make(void) {
    enum shape shape = below(3) ? NODE : below(SHAPES);
    uint32_t length = 3 + below(!below(300) ? 40000 : !below(10) ? 600 : 12);
    size_t size = size_for(shape, length);
    Object *object = shape == BYTES ? larva_allocate(size) : larva_allocate_zeroed(size);
    for (size_t i = 0; shape != BYTES && i < size / 8; i++) require(!((uint64_t *)object)[i], "not zeroed");
    *object = (Object){&classes[shape], length, object_count++};
    if (shape == BYTES) memset(object->body, object->id, length);
    model[object->id].shape = shape;
    model[object->id].length = length;
    return object;
}

static void set_edge(Object *from, int edge, Object *to) {
    Object **slot = edge_of(from, edge);
    if (!slot) return;
    *slot = to;
    larva_remember(slot, WORD);
    model[from->id].edges[edge] = to ? to->id : 0;
}

// A root points anywhere inside its object.
typedef struct {
    char *volatile inside;
    volatile uint32_t offset, id;
} Root;

static Object *object_of(Root *root) { return root->id ? (Object *)(root->inside - root->offset) : NULL; }

static void set_root(Root *root, Object *object) {
    root->id = object ? object->id : 0;
    root->offset = object ? below((uint32_t)size_for(model[object->id].shape, object->length)) : 0;
    root->inside = object ? (char *)object + root->offset : NULL;
}

static Object *wander(Root *roots) {
    Object *object = object_of(&roots[below(ROOTS)]);
    for (int steps = below(12); object && steps; steps--) {
        Object **slot = edge_of(object, below(EDGES));
        if (slot && *slot) object = *slot;
    }
    return object;
}

// Gives the count of reachable objects.
static uint32_t check(Root *roots, uint32_t round) {
    static Object *work[MOST_OBJECTS];
    uint32_t count = 0;
    for (int i = 0; i < ROOTS; i++) {
        Object *object = object_of(&roots[i]);
        require(!object || object->id == roots[i].id, "a root lost its object");
        if (object && model[object->id].checked_in != round) model[(work[count++] = object)->id].checked_in = round;
    }
    for (uint32_t done = 0; done < count; done++) {
        Object *object = work[done];
        enum shape shape = model[object->id].shape;
        require(object->descriptor == &classes[shape] && object->length == model[object->id].length, "a bad header");
        for (uint32_t i = 0; shape == BYTES && i < object->length; i++)
            require(object->body[i] == (char)object->id, "changed bytes");
        for (int edge = 0; shape != BYTES && edge < EDGES; edge++) {
            Object *next = *edge_of(object, edge);
            require((next ? next->id : 0) == model[object->id].edges[edge], "an edge lost its object");
            if (next && model[next->id].checked_in != round) model[(work[count++] = next)->id].checked_in = round;
        }
    }
    return count;
}

int32_t exercise(int64_t first_seed, int64_t steps) {
    Root roots[ROOTS] = {0};
    seed = first_seed;
    for (uint32_t step = 1; step <= steps; step++) {
        int64_t before = step % 4096 ? 0 : larva_gc_object_count(), collections = larva_gc_collection_count();
        Object *object = make(), *other = wander(roots);
        if (before && collections == larva_gc_collection_count())
            require(larva_gc_object_count() == before + 1, "a wrong count of objects");
        uint32_t action = below(100), edge = below(EDGES);
        if (!other || action == 0) {
            set_edge(object, edge, other);
            set_root(&roots[below(ROOTS)], object);
        } else if (action < 30 && edge_of(other, edge)) {
            set_edge(object, below(EDGES), *edge_of(other, edge));
            set_edge(other, edge, object);
        } else if (action == 30) {
            set_edge(other, edge, below(2) ? wander(roots) : NULL);
        }
        if (step % 8192 == 0) require(check(roots, step) <= larva_gc_object_count(), "too few objects counted");
    }
    larva_gc_collect();
    uint32_t reachable = check(roots, UINT32_MAX);
    require(larva_gc_object_count() >= reachable, "too few objects left");
    require(larva_gc_object_count() < steps / 3, "garbage was kept");
    return reachable > ROOTS;
}
