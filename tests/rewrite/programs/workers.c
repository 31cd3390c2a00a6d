// Usage: workers HOW COUNT CALLS. Each of COUNT threads or processes, and the main one, calls `work` CALLS times.
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static long calls;
static pthread_barrier_t barrier;

#ifdef IN_LIBRARY
void work(void);
#else
__attribute__((noipa)) void work(void) { __asm__ volatile(""); }
#endif

__attribute__((noipa)) void *loop(void *waits) {
    if (waits) pthread_barrier_wait(&barrier);
    for (long i = 0; i < calls; i++) work();
    if (waits) pthread_barrier_wait(&barrier);
    return NULL;
}

__attribute__((noipa)) int tail_fork(void) { return fork(); }

int main(int argument_count, char **arguments) {
    (void)argument_count;
    const char *how = arguments[1];
    int count = atoi(arguments[2]);
    calls = atol(arguments[3]);
    pthread_t threads[count];
    if (strstr(how, "no-files")) setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
    if (chdir("/")) return 1;

    if (strstr(how, "together")) {
        pthread_barrier_init(&barrier, NULL, count + 1);
        for (int i = 0; i < count; i++) pthread_create(&threads[i], NULL, loop, &barrier);
        loop(&barrier);
        for (int i = 0; i < count; i++) pthread_join(threads[i], NULL);
    } else if (strstr(how, "in-turn")) {
        for (int i = 0; i < count; i++) {
            pthread_create(&threads[i], NULL, loop, NULL);
            pthread_join(threads[i], NULL);
        }
        loop(NULL);
    } else {
        for (int i = 0; i < count; i++) {
            if (tail_fork() == 0) {
                loop(NULL);
                _exit(0);
            }
        }
        loop(NULL);
        while (wait(NULL) > 0) continue;
    }
    return 0;
}
