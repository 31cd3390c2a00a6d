// What an image of a split program tells the loader. passes/images/ is the compiler's side of this file.
#ifndef LARVA_IMAGE_H
#define LARVA_IMAGE_H

#include "../heap/heap.h"

enum { IMAGE_FORMAT = 1 };
enum { IMPORTED = 1, ROOT = 2, CLASS = 4, COLUMN = 8, RUNTIME_VARIABLE = 16 };

// Texts are offsets into `Image.texts`, where 0 is the empty one. Nodes are named by their positions.
typedef struct {
    uint32_t name, file, digest;
} Library;

// A function, static, class, selector or type test. Those with the same key are one, in whichever images they are.
typedef struct {
    uint32_t key;
    uint32_t rank;  // of a static initialiser: sorts it in declaration order
    uint32_t flags;
    uint32_t first_edge, edge_count;  // to what it uses
} Node;

// A cell of a dispatch table.
typedef struct {
    uint32_t row, column, value;
} Cell;

typedef struct {
    uint32_t format, stamp, name, library_count, node_count, entry_count;
    const char *texts;
    const Library *libraries;
    const Node *nodes;
    const uint32_t *edges;
    const Cell *entries;
    void **slots;  // one for each node
    const struct root *roots;
} Image;

// The executable's entry wrappers.
typedef struct {
    int64_t (*entry)(int64_t, int64_t, int64_t, int64_t);
    double (*entry_f64)(int64_t, int64_t, int64_t, int64_t);
    int64_t (*entry_info)(void);
} Wrappers;

// Loads the program's libraries, runs it and ends the process. Windows needs no `arguments`.
int larva_run_main(const Image *program, const Wrappers *wrappers, int count, char **arguments);
// Loads the libraries that `program` names and makes one program of them all.
void larva_join_images(const Image *program);
// The static initialiser to run next, or NULL.
void *larva_next_initializer(void);

#endif
