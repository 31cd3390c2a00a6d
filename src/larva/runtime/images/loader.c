// Makes one program of several images: checks that they belong together, unifies their nodes by key, builds the
// dispatch tables, and works out which static initialisers run and in what order.
#include "image.h"

#ifdef _WIN32
#define RUNTIME_FILE "larva_rt.dll"
#elif defined __APPLE__
#define RUNTIME_FILE "liblarva_rt.dylib"
#else
#define RUNTIME_FILE "liblarva_rt.so"
#endif

typedef struct Loaded Loaded;
typedef struct Method Method;

// What the nodes with one key stand for.
typedef struct {
    const char *key;
    const Loaded *home;  // the first image that defines it
    const Node *node;    // there
    void *address;
    void **table;     // of a class
    size_t column;    // of a selector or test, counted from 1
    Method *methods;  // of a selector
    size_t seen_by;   // the latest search that met it
    bool is_reached, is_ordered;
} Thing;

struct Method {
    Thing *cls, *function;
    Method *next;
};

struct Loaded {
    const Image *image;
    Thing **things;  // by node
};

typedef struct {
    Descriptor collector;
    void **table;
} SharedDescriptor;

// The collector reads this in place of a whole program's `larva_roots`.
const struct root (*larva_joined_roots)[];

static Loaded *images;
static size_t image_count;
static Thing *things, **stack;
static size_t thing_count, search_count, initializer_count;
static void **initializers;  // in order, then NULL

#define EACH_IMAGE(loaded) for (Loaded *loaded = images; loaded < images + image_count; loaded++)
#define EACH_THING(thing) for (Thing *thing = things; thing < things + thing_count; thing++)

static void *allocate(size_t count, size_t size) {
    void *memory = larva_native_allocate((int64_t)(count * size));
    if (!memory) larva_panic("out of memory", NULL);
    return memory;
}

static int compare(const char *left, const char *right) {
    while (*left && *left == *right) left++, right++;
    return (uint8_t)*left - (uint8_t)*right;
}

static _Noreturn void refuse(const char *file, const char *problem, const char *subject, const char *remedy) {
    const char *parts[] = {"larva: ", file, problem, subject, remedy, "\n"};
    for (size_t i = 0; i < sizeof parts / sizeof *parts; i++) larva_report(parts[i]);
    larva_exit(1);
}

static const Library *library_in(const Image *image, const char *name) {
    for (const Library *library = image->libraries; library < image->libraries + image->library_count; library++)
        if (!compare(image->texts + library->name, name)) return library;
    return NULL;
}

// The program names every library, so they all agree if each agrees with it.
static void check(const Image *program, const Library *wanted, const Image *image) {
    const char *file = program->texts + wanted->file, *name = program->texts + wanted->name;
    const char *remedy = ": build the program and its libraries again";
    if (image->format != IMAGE_FORMAT || compare(image->texts + image->stamp, program->texts + program->stamp))
        refuse(file, " was made by another release or back end of Larva than the program", "", remedy);
    if (compare(image->texts + image->name, name)) refuse(file, " is not the library ", name, "");
    for (const Library *used = image->libraries; used < image->libraries + image->library_count; used++) {
        const char *used_name = image->texts + used->name;
        const Library *known = library_in(program, used_name);
        if (!known) refuse(file, " needs a library that the program was built without, ", used_name, remedy);
        if (compare(image->texts + used->digest, program->texts + known->digest))
            refuse(file, " and the program were built with different versions of the interface of ", used_name, remedy);
    }
}

static void load(const Image *program) {
    if (program->format != IMAGE_FORMAT) refuse(RUNTIME_FILE, " is of another release than the program", "", "");
    images = allocate(program->library_count + 1, sizeof *images);
    for (const Library *library = program->libraries; image_count < program->library_count; library++) {
        const Image *(*describe)(void) = larva_bind_import(program->texts + library->file, "larva_image");
        check(program, library, images[image_count++].image = describe());
    }
    images[image_count++].image = program;
}

// `index` is a hash table of `mask` + 1 places.
static Thing *thing_for(const char *key, Thing **index, size_t mask) {
    if (!*key) return &things[thing_count++];
    uint64_t hash = 0xCBF29CE484222325;
    for (const char *letter = key; *letter; letter++) hash = (hash ^ (uint8_t)*letter) * 0x100000001B3;
    size_t place = hash & mask;
    while (index[place] && compare(index[place]->key, key)) place = (place + 1) & mask;
    if (!index[place]) (index[place] = &things[thing_count++])->key = key;
    return index[place];
}

// Gives the number of columns.
static size_t unify(void) {
    size_t node_count = 0, places = 2, column_count = 0;
    EACH_IMAGE(loaded) node_count += loaded->image->node_count;
    while (places < 2 * node_count) places *= 2;
    Thing **index = allocate(places, sizeof *index);
    things = allocate(node_count, sizeof *things);
    EACH_IMAGE(loaded) {
        const Image *image = loaded->image;
        loaded->things = allocate(image->node_count, sizeof *loaded->things);
        for (size_t i = 0; i < image->node_count; i++) {
            const Node *node = &image->nodes[i];
            Thing *thing = loaded->things[i] = thing_for(image->texts + node->key, index, places - 1);
            if (node->flags & COLUMN && !thing->column) thing->column = ++column_count;
            if (thing->home || node->flags & IMPORTED) continue;
            thing->home = loaded;
            thing->node = node;
            thing->address = image->slots[i];
            if (node->flags & RUNTIME_VARIABLE) thing->address = larva_bind_import(RUNTIME_FILE, thing->key);
        }
    }
    larva_native_free(index);
    EACH_THING(thing) if (!thing->home) refuse("no library", " has the ", thing->key, "");
    return column_count;
}

static void fill_tables(size_t column_count) {
    EACH_IMAGE(loaded) {
        const Image *image = loaded->image;
        Method *method = allocate(image->entry_count, sizeof *method);
        for (const Cell *entry = image->entries; entry < image->entries + image->entry_count; entry++, method++) {
            Thing *cls = loaded->things[entry->row], *column = loaded->things[entry->column];
            Thing *value = loaded->things[entry->value];
            if (value != cls) {
                *method = (Method){cls, value, column->methods};
                column->methods = method;
            }
            if (!column->column) continue;
            if (!cls->table) cls->table = allocate(column_count, sizeof *cls->table);
            cls->table[column->column - 1] = value == cls ? cls : value->address;
        }
    }
}

static void fill_slots(size_t column_count) {
    void **empty_table = allocate(column_count, sizeof *empty_table);
    EACH_IMAGE(loaded) {
        const Image *image = loaded->image;
        for (size_t i = 0; i < image->node_count; i++) {
            const Thing *thing = loaded->things[i];
            if (!(image->nodes[i].flags & CLASS))
                image->slots[i] = thing->column ? (void *)((thing->column - 1) * sizeof(void *)) : thing->address;
            else if (image->slots[i])
                ((SharedDescriptor *)image->slots[i])->table = thing->table ? thing->table : empty_table;
        }
    }
}

static void join_roots(void) {
    size_t count = 0;
    EACH_IMAGE(loaded) for (const struct root *root = loaded->image->roots; root->holder; root++) count++;
    struct root *joined = allocate(count + 1, sizeof *joined);
    larva_joined_roots = (void *)joined;
    EACH_IMAGE(loaded) for (const struct root *root = loaded->image->roots; root->holder; root++) *joined++ = *root;
}

// Pushes what `thing` uses, so that its first use comes off first. A selector uses the methods of reached classes.
static Thing **push_uses(Thing **top, const Thing *thing) {
    const uint32_t *edges = thing->home->image->edges + thing->node->first_edge;
    for (size_t i = thing->node->edge_count; i--;) *top++ = thing->home->things[edges[i]];
    for (const Method *method = thing->methods; method; method = method->next)
        if (method->cls->is_reached) *top++ = method->function;
    return top;
}

static void reach(Thing *start) {
    Thing **top = stack;
    for (*top++ = start; top > stack;) {
        Thing *thing = *--top;
        if (thing->is_reached) continue;
        thing->is_reached = true;
        top = push_uses(top, thing);
    }
}

static void find_reached(void) {
    EACH_IMAGE(loaded) {
        for (size_t i = 0; i < loaded->image->node_count; i++)
            if (loaded->image->nodes[i].flags & ROOT) reach(loaded->things[i]);
    }
    for (bool has_grown = true; has_grown;) {
        has_grown = false;
        EACH_THING(selector) {
            for (Method *method = selector->is_reached ? selector->methods : NULL; method; method = method->next) {
                if (!method->cls->is_reached || method->function->is_reached) continue;
                reach(method->function);
                has_grown = true;
            }
        }
    }
}

// Lists an initialiser after those that it uses. A cycle is cut where it is met again.
static void order(Thing *initializer, size_t most) {
    if (initializer->is_ordered) return;
    initializer->is_ordered = true;
    Thing **used = allocate(most, sizeof *used);
    size_t count = 0, search = ++search_count;
    for (Thing **top = push_uses(stack, initializer); top > stack;) {
        Thing *thing = *--top;
        if (thing->seen_by == search) continue;
        thing->seen_by = search;
        if (thing->node->rank) used[count++] = thing;
        else top = push_uses(top, thing);
    }
    for (size_t i = 0; i < count; i++) order(used[i], most);
    larva_native_free(used);
    initializers[initializer_count++] = initializer->address;
}

static const char *rank_of(const Thing *thing) { return thing->home->image->texts + thing->node->rank; }

static void order_initializers(void) {
    size_t depth = 1, count = 0;
    EACH_THING(thing) depth += thing->node->edge_count;
    EACH_IMAGE(loaded) depth += loaded->image->entry_count;
    stack = allocate(depth, sizeof *stack);
    find_reached();
    Thing **declared = allocate(thing_count, sizeof *declared);
    EACH_THING(thing) {
        if (!thing->is_reached || !thing->node->rank) continue;
        size_t place = count++;
        for (; place && compare(rank_of(declared[place - 1]), rank_of(thing)) > 0; place--)
            declared[place] = declared[place - 1];
        declared[place] = thing;
    }
    initializers = allocate(count + 1, sizeof *initializers);
    for (size_t i = 0; i < count; i++) order(declared[i], count);
    larva_native_free(declared);
    larva_native_free(stack);
}

void larva_join_images(const Image *program) {
    load(program);
    size_t column_count = unify();
    fill_tables(column_count);
    fill_slots(column_count);
    join_roots();
    order_initializers();
}

void *larva_next_initializer(void) { return *initializers++; }
