// As main.c, with a bump arena that is rewound where main.ant has its region.
#include <stdio.h>
#include <stdlib.h>

typedef struct Node { struct Node *left, *right; } Node;

static Node *cursor, *limit;

static Node *build(int depth) {
    Node *left = depth ? build(depth - 1) : NULL, *right = depth ? build(depth - 1) : NULL;
    if (cursor == limit) abort();
    *cursor = (Node){left, right};
    return cursor++;
}

static int count(const Node *node) { return node->left ? 1 + count(node->left) + count(node->right) : 1; }

int main(int argc, char **argv) {
    int deepest = atoi(argv[1]);
    size_t room = (size_t)8 << deepest;
    cursor = malloc(room * sizeof(Node));
    limit = cursor + room;
    printf("%d\n", count(build(deepest + 1)));
    Node *kept = build(deepest), *mark = cursor;
    for (int depth = 4; depth <= deepest; depth += 2) {
        int total = 0;
        for (int i = 0; i < 1 << (deepest - depth + 4); i++, cursor = mark) total += count(build(depth));
        printf("%d\n", total);
    }
    printf("%d\n", count(kept));
}
