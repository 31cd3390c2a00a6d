#include "shapes.h"

struct hidden { int value; };
int counter;

static size_t length_of(const char *text) {
    size_t length = 0;
    while (text && text[length]) length++;
    return length;
}

Point middle(Point a, Point b) { return (Point){(a.x + b.x) / 2, (a.y + b.y) / 2}; }
Word negate(Word word) { return (Word){.bits = word.bits ^ FLAG}; }
Colour next_colour(Colour colour) { return colour == RED ? GREEN : BLUE; }
enum sign sign_of(int64_t number) { return number < 0 ? NEGATIVE : POSITIVE; }
size_t joined_length(const char *first, const char *second) { return length_of(first) + length_of(second); }

double fold(double (*step)(double, Point), const Point *points, int count) {
    double total = 0;
    for (int index = 0; index < count; index++) total = step(total, points[index]);
    return total;
}

int sum_list(int count, va_list list) {
    int total = 0;
    while (count--) total += va_arg(list, int);
    return total;
}

int32_t sum(int count, ...) {
    va_list list;
    va_start(list, count);
    int total = sum_list(count, list);
    va_end(list);
    return total;
}

int32_t inspect(struct node *node) {
    return (int)node->corners[1].y + node->grid[1][2] + node->whole + node->in[3] + node->visit(node);
}

struct wire stretch(struct wire wire) { return (struct wire){wire.kind + 1, wire.length * 2}; }
struct flags flip(struct flags flags) {
    return (struct flags){flags.tag + 1, 7 - flags.low, -flags.delta, !flags.on, next_colour(flags.colour)};
}

Hidden *open_hidden(int value) {
    static Hidden only;
    only.value = value;
    return &only;
}

int read_hidden(const Hidden *hidden) { return hidden->value; }
int loop(int new) { return new + 1; }
int renamed(void) { return 9; }
long double precise(long double number) { return number; }
