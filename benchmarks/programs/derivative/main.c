#include <stdio.h>
#include <stdlib.h>

// Terms share their parts, so each counts its owners. Every function takes over the references that it is given.
typedef struct Term { enum { FIXED, UNKNOWN, SUM, PRODUCT } kind; int owners; double value; struct Term *a, *b; } Term;

static Term *make(int kind, double value, Term *a, Term *b) {
    Term *t = malloc(sizeof *t);
    *t = (Term){kind, 1, value, a, b};
    return t;
}

static Term *share(Term *t) { return t->owners++, t; }

static void drop(Term *t) {
    if (--t->owners) return;
    if (t->a) drop(t->a), drop(t->b);
    free(t);
}

static int is_zero(Term *t) { return t->kind == FIXED && t->value == 0; }
static Term *plus(Term *a, Term *b) { return is_zero(a) ? (drop(a), b) : is_zero(b) ? (drop(b), a) : make(SUM, 0, a, b); }
static Term *times(Term *a, Term *b) { return is_zero(a) ? (drop(b), a) : is_zero(b) ? (drop(a), b) : make(PRODUCT, 0, a, b); }

static Term *derive(Term *t) {
    switch (t->kind) {
    case SUM: return plus(derive(t->a), derive(t->b));
    case PRODUCT: return plus(times(derive(t->a), share(t->b)), times(share(t->a), derive(t->b)));
    default: return make(FIXED, t->kind == UNKNOWN, NULL, NULL);
    }
}

static double at(Term *t, double x) {
    switch (t->kind) {
    case SUM: return at(t->a, x) + at(t->b, x);
    case PRODUCT: return at(t->a, x) * at(t->b, x);
    default: return t->kind == UNKNOWN ? x : t->value;
    }
}

int main(int argc, char **argv) {
    double total = 0;
    for (int round = 0, rounds = atoi(argv[1]); round < rounds; round++) {
        Term *t = make(UNKNOWN, 0, NULL, NULL);
        for (int i = 0; i < 6; i++) t = times(t, plus(make(UNKNOWN, 0, NULL, NULL), make(FIXED, i + round % 3, NULL, NULL)));
        for (int order = 0; order < 3; order++) {
            Term *next = derive(t);
            drop(t);
            t = next;
        }
        total += at(t, 0.5);
        drop(t);
    }
    printf("%.2f\n", total);
}
