// Calls library.lir from several threads at once, from many stack depths, and from inside its own callbacks.
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int64_t triangle(int64_t count);
int64_t triangle_around(int64_t count, int64_t (*callback)(int64_t));
int64_t call_count(void);

enum { THREADS = 4 };
static int rounds;
static _Atomic int faults;

static int64_t nest(int64_t count) { return count % 4 ? triangle_around(count - 1, nest) : triangle(200) - 20100; }

static int64_t expected(int64_t count) { return count * (count + 1) / 2 + (count % 4 ? expected(count - 1) : 0); }

__attribute__((noinline)) static int is_right_at_depth(int depth, int64_t count) {
    volatile char padding[200];
    padding[0] = 0;
    return (depth ? is_right_at_depth(depth - 1, count) : triangle_around(count, nest) == expected(count)) + padding[0];
}

static void *work(void *unused) {
    for (int round = 0; round < rounds; round++) faults += !is_right_at_depth(round % 50, round % 97);
    return unused;
}

#ifdef _WIN32
void *CreateThread(void *, size_t, void *(*)(void *), void *, uint32_t, void *);
uint32_t WaitForSingleObject(void *, uint32_t);
typedef void *pthread_t;
#define pthread_create(thread, settings, function, argument) (*(thread) = CreateThread(0, 0, function, argument, 0, 0))
#define pthread_join(thread, result) WaitForSingleObject(thread, -1)
#else
#include <pthread.h>
#endif

int main(int count, char **arguments) {
    pthread_t threads[THREADS];
    rounds = count > 1 ? atoi(arguments[1]) : 0;
    for (int i = 0; i < THREADS; i++) pthread_create(&threads[i], NULL, work, NULL);
    work(NULL);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    printf("%d faults, %d calls", faults, (int)call_count());
}
