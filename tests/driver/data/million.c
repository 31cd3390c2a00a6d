// Calls the allocating library a million times, from changing stack depths and, where there are any, several threads.
#include <stdio.h>
#include "mathlib.h"

enum { CALLS = 1000000, THREADS = 4 };

static __attribute__((noinline)) long long at_depth(int depth, int count) {
    volatile char padding[200] = {0};
    return (depth ? at_depth(depth - 1, count) : churn(count)) + padding[0];
}

static void *work(void *wrong) {
    for (int call = 0; call < CALLS / THREADS; call++) {
        int count = call % 20, sum = count * (count + 1) / 2;
        *(int *)wrong += at_depth(call % 37, count) != sum + 1 + (sum > 9) + (sum > 99);
    }
    return 0;
}

#if defined _WIN32
#include <windows.h>
typedef HANDLE Thread;
#define START(thread, argument) (thread = CreateThread(0, 0, (LPTHREAD_START_ROUTINE)work, argument, 0, 0))
#define JOIN(thread) WaitForSingleObject(thread, INFINITE)
#elif defined __wasm__
typedef void *Thread;
#define START(thread, argument) (thread = work(argument))
#define JOIN(thread) (void)thread
#else
#include <pthread.h>
typedef pthread_t Thread;
#define START(thread, argument) pthread_create(&thread, 0, work, argument)
#define JOIN(thread) pthread_join(thread, 0)
#endif

int main(void) {
    Thread threads[THREADS];
    int wrong[THREADS] = {0}, total = 0;
    remember(20);
    for (int i = 1; i < THREADS; i++) START(threads[i], &wrong[i]);
    work(&wrong[0]);
    for (int i = 1; i < THREADS; i++) JOIN(threads[i]);
    for (int i = 0; i < THREADS; i++) total += wrong[i];
    printf("%d wrong, %d %.2f %d\n", total, add_numbers(2, 3), Square(1.5), (int)remember(3));
}
