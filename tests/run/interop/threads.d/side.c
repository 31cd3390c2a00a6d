#ifdef _WIN32
#include <windows.h>
#else
#include <pthread.h>
#endif

struct job {
    int (*work)(int);
    int index, result;
};

static void *run(void *given) {
    struct job *job = given;
    job->result = job->work(job->index);
    return 0;
}

#ifdef _WIN32
typedef HANDLE Thread;
static DWORD WINAPI run_on_windows(void *job) { return run(job) != 0; }
static void start(Thread *thread, struct job *job) { *thread = CreateThread(0, 0, run_on_windows, job, 0, 0); }
static void join(Thread thread) { WaitForSingleObject(thread, INFINITE); }
#else
typedef pthread_t Thread;
static void start(Thread *thread, struct job *job) { pthread_create(thread, 0, run, job); }
static void join(Thread thread) { pthread_join(thread, 0); }
#endif

int run_on_threads(int (*work)(int), int count) {
    Thread threads[8];
    struct job jobs[8];
    int total = 0;
    for (int index = 0; index < count; index++) {
        jobs[index] = (struct job){work, index, 0};
        start(&threads[index], &jobs[index]);
    }
    for (int index = 0; index < count; index++) {
        join(threads[index]);
        total += jobs[index].result;
    }
    return total;
}

int bounce(int (*callback)(int), int number) { return callback(number); }
