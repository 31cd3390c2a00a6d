/* One of each thing that a header can declare. */
#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define SHAPES_H
#define ANSWER (6 * 7)
#define FLAG (1u << 31)
#define LOWEST (-9223372036854775807LL - 1)
#define RATIO 0.1f
#define GREETING "h\xc3\xa9" "llo \"you\"\n"
#define TWICE(x) (2 * (x))
#define BEGIN {
#define NOTHING ((void *)0)

enum { FIRST = 1, SECOND };
typedef enum { RED, GREEN = 5, BLUE } Colour;
enum sign { NEGATIVE = -1, POSITIVE = 1 };

typedef struct { double x, y; } Point;
typedef union { uint32_t bits, u32; float number; } Word;
typedef struct hidden Hidden;

struct node {
    struct node *next;
    Point corners[2];
    int16_t grid[2][3];
    union { int32_t whole; float part; };
    int (*visit)(struct node *);
    char in[4];
};

#pragma pack(push, 1)
struct wire { uint8_t kind; uint32_t length; };
#pragma pack(pop)

struct flags { char tag; unsigned low : 3; int delta : 5; bool on : 1; Colour colour : 4; };

Point middle(Point a, Point b);
Word negate(Word word);
Colour next_colour(Colour colour);
enum sign sign_of(int64_t number);
size_t joined_length(const char *first, const char *second);
double fold(double (*step)(double, Point), const Point *points, int count);
int32_t sum(int count, ...);
int32_t inspect(struct node *node);
struct wire stretch(struct wire wire);
struct flags flip(struct flags flags);
Hidden *open_hidden(int value);
int read_hidden(const Hidden *hidden);
int loop(int new);
int renamed(void);
#ifdef __APPLE__
int renamed(void) __asm__("_other_name");
#else
int renamed(void) __asm__("other_name");
#endif

int not_in_the_library(void);
long double precise(long double number);
int sum_list(int count, va_list list);
extern int counter;
