#include <stdio.h>
#include <stdlib.h>

typedef struct Node { struct Node *left, *right; } Node;

static Node *build(int depth) {
    Node *node = malloc(sizeof *node);
    node->left = depth ? build(depth - 1) : NULL;
    node->right = depth ? build(depth - 1) : NULL;
    return node;
}

static int count(const Node *node) { return node->left ? 1 + count(node->left) + count(node->right) : 1; }

static void release(Node *node) {
    if (node->left) release(node->left), release(node->right);
    free(node);
}

static int count_once(int depth) {
    Node *tree = build(depth);
    int nodes = count(tree);
    release(tree);
    return nodes;
}

int main(int argc, char **argv) {
    int deepest = atoi(argv[1]);
    printf("%d\n", count_once(deepest + 1));
    Node *kept = build(deepest);
    for (int depth = 4; depth <= deepest; depth += 2) {
        int total = 0;
        for (int i = 0; i < 1 << (deepest - depth + 4); i++) total += count_once(depth);
        printf("%d\n", total);
    }
    printf("%d\n", count(kept));
}
